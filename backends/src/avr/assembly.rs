//! Inline assembly as avr-gcc spells it: the constraint letters, the modifiers and the names of registers.

use super::intrinsics;
use crate::Target;
use crate::machine::Units;
use crate::words::assembly::{BuiltinCall, Detour, Dialect, Spelled, Spelling, units};
use crate::words::{Input, Step};

pub(super) struct AvrDialect;

/// The names that avr-gcc gives every file, and that inline assembly counts on.
const PREAMBLE: &str = "__SP_H__ = 0x3e\n__SP_L__ = 0x3d\n__SREG__ = 0x3f\n__RAMPZ__ = 0x3b\n\
    __tmp_reg__ = 0\n__zero_reg__ = 1\n";

/// How far the I/O addresses lie into data memory.
const IO_OFFSET: i64 = 0x20;

const SHORT_INSTRUCTIONS: &str = "adc add adiw and andi asr bclr bld brbc brbs brcc brcs break breq brge brhc brhs brid \
    brie brlo brlt brmi brne brpl brsh brtc brts brvc brvs bset bst cbi cbr clc clh cli cln clr cls clt clv clz com cp \
    cpc cpi cpse dec eicall eijmp elpm eor fmul fmuls fmulsu icall ijmp in inc ld ldd ldi lpm lsl lsr mov movw mul muls \
    mulsu neg nop or ori out pop push rcall ret reti rjmp rol ror sbc sbci sbi sbic sbis sbiw sbr sbrc sbrs sec seh sei \
    sen ser ses set sev sez sleep spm st std sub subi swap tst wdr";

/// The bytes that the modifiers `A` to `D` name, with the assembler's operators for them.
const BYTES: [(char, &str); 4] = [('A', "lo8"), ('B', "hi8"), ('C', "hlo8"), ('D', "hhi8")];

/// The number that stands for the low byte of the stack pointer. It is no neighbour of r31.
const STACK: u8 = 34;

fn register_name(register: u8) -> String {
    match register.wrapping_sub(STACK) {
        0 => "__SP_L__".to_owned(),
        1 => "__SP_H__".to_owned(),
        _ => format!("r{register}"),
    }
}

fn pointer_name(first: u8) -> Option<&'static str> {
    [(26, "X"), (28, "Y"), (30, "Z")].into_iter().find(|it| it.0 == first).map(|it| it.1)
}

impl Dialect for AvrDialect {
    fn registers(&self) -> &'static [u8] {
        &[
            24,
            22,
            20,
            18,
            25,
            23,
            21,
            19,
            30,
            26,
            31,
            27,
            16,
            17,
            14,
            15,
            12,
            13,
            10,
            11,
            8,
            9,
            6,
            7,
            4,
            5,
            2,
            3,
            28,
            29,
            0,
            STACK,
            STACK + 1,
        ]
    }

    fn register_named(&self, name: &str) -> Option<u8> {
        match name.to_ascii_lowercase().as_str() {
            "x" | "xl" => Some(26),
            "xh" => Some(27),
            "y" | "yl" => Some(28),
            "yh" => Some(29),
            "z" | "zl" => Some(30),
            "zh" => Some(31),
            "__sp_l__" => Some(STACK),
            "__sp_h__" => Some(STACK + 1),
            "__tmp_reg__" => Some(0),
            "__zero_reg__" => Some(1),
            name => name.strip_prefix('r').unwrap_or(name).parse().ok().filter(|&number| number < 32),
        }
    }

    fn register_letter(&self, letter: char) -> Option<Units> {
        Some(units(match letter {
            'r' => 2..32,
            't' => 0..1,
            'q' => STACK..STACK + 2,
            'l' => 2..16,
            'a' => 16..24,
            'd' => 16..32,
            'w' => 24..32,
            'e' => 26..32,
            'b' => 28..32,
            'x' => 26..28,
            'y' => 28..30,
            'z' => 30..32,
            _ => return None,
        }))
    }

    fn constant_letter(&self, letter: char) -> Option<&'static [(i64, i64)]> {
        Some(match letter {
            'I' => &[(0, 63)],
            'J' => &[(-63, 0)],
            'K' => &[(2, 2)],
            'L' | 'G' => &[(0, 0)],
            'M' => &[(0, 255)],
            'N' => &[(-1, -1)],
            'O' => &[(8, 8), (16, 16), (24, 24)],
            'P' => &[(1, 1)],
            'R' => &[(-6, 5)],
            _ => return None,
        })
    }

    fn pointers(&self) -> Units {
        units(28..32)
    }

    fn keeps_words_together(&self) -> bool {
        true
    }

    fn spell(&self, operand: &Spelled, modifier: Option<char>) -> Option<String> {
        let byte = BYTES.iter().position(|it| Some(it.0) == modifier);
        let further =
            |text: &str| byte.filter(|&byte| byte > 0).map_or(text.to_owned(), |byte| format!("{text}+{byte}"));
        let (text, is_code) = match &operand.value {
            Spelling::Registers(registers) => {
                return match modifier {
                    None | Some('A') if operand.described.by_address && operand.described.constraint.contains('Q') => {
                        pointer_name(registers[0]).map(|name| format!("{name}+0"))
                    }
                    _ if operand.described.by_address => {
                        pointer_name(registers[0]).filter(|_| modifier.is_none() || byte.is_some()).map(further)
                    }
                    None | Some('A'..='D') => registers.get(byte.unwrap_or(0)).copied().map(register_name),
                    Some('a') => pointer_name(registers[0]).filter(|_| registers.len() == 2).map(str::to_owned),
                    Some('r') => Some(registers[0].to_string()),
                    Some(_) => None,
                };
            }
            &Spelling::Constant(value) if modifier == Some('n') => return Some(value.wrapping_neg().to_string()),
            &Spelling::Constant(value) if modifier == Some('i') => {
                return Some(value.wrapping_sub(IO_OFFSET).to_string());
            }
            Spelling::Constant(value) => (&value.to_string(), false),
            Spelling::Address { text, is_code } => (text, *is_code),
        };
        let value = if is_code { format!("gs({text})") } else { text.clone() };
        match modifier {
            None | Some('A'..='D') if operand.described.by_address => Some(further(text)),
            None => Some(value),
            Some('A'..='D') => byte.map(|byte| format!("{}({value})", BYTES[byte].1)),
            Some('x' | 'a' | 'c' | 'm') => Some(text.clone()),
            Some('i') => Some(format!("{text}-{IO_OFFSET}")),
            Some(_) => None,
        }
    }

    fn sign(&self, target: Target, sign: char) -> Option<&'static str> {
        match sign {
            '~' => Some(if target.core().has_long_jumps() { "" } else { "r" }),
            '!' => Some(if target.core().counter_bytes() == 3 { "e" } else { "" }),
            _ => None,
        }
    }

    fn detour(&self, &Detour { register, is_kept, from, to }: &Detour) -> [Vec<String>; 2] {
        let (name, [write, read]) =
            (register_name(register), if register >= STACK { ["out", "in"] } else { ["mov"; 2] });
        let before = [is_kept.then(|| format!("push {name}")), from.map(|from| format!("{write} {name}, r{from}"))];
        let after = [to.map(|to| format!("{read} r{to}, {name}")), is_kept.then(|| format!("pop {name}"))];
        [before, after].map(|lines| lines.into_iter().flatten().collect())
    }

    fn preamble(&self) -> &'static str {
        PREAMBLE
    }

    fn builtin(&self, call: BuiltinCall) -> Result<Step, String> {
        intrinsics::select(call)
    }

    fn access_reserved(&self, register: u8, source: Option<Input>) -> Step {
        intrinsics::access_reserved(register, source)
    }

    fn separator(&self) -> char {
        '$'
    }

    fn instruction_bytes(&self, mnemonic: &str) -> Option<u32> {
        match mnemonic {
            "lds" | "sts" | "jmp" | "call" => Some(4),
            _ => SHORT_INSTRUCTIONS.split_whitespace().any(|known| known == mnemonic).then_some(2),
        }
    }
}
