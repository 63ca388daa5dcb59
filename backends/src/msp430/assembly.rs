//! Inline assembly as gcc spells it for MSP430: the modifiers and the names of registers. Of the constraint letters
//! it has only those that every target has.

use super::intrinsics;
use crate::machine::Units;
use crate::words::assembly::{BuiltinCall, Detour, Dialect, Spelled, Spelling, units};
use crate::words::{Input, Step};

pub(super) struct Msp430Dialect;

const ONE_WORD: &str =
    "jmp jc jnc jhs jlo jeq jne jz jnz jn jge jl nop ret reti clrc clrn clrz setc setn setz dint eint";
const TWO_WORDS: &str = "rra rrc swpb sxt push call br pop adc sbc dadc clr dec decd inc incd inv tst";
const THREE_WORDS: &str = "mov add addc sub subc cmp dadd bit bic bis xor and rla rlc";

impl Dialect for Msp430Dialect {
    fn registers(&self) -> &'static [u8] {
        &[12, 13, 14, 15, 11, 10, 9, 8, 7, 6, 5, 4, 1]
    }

    fn register_named(&self, name: &str) -> Option<u8> {
        let name = name.to_ascii_lowercase();
        let special = ["pc", "sp", "sr", "cg"].iter().position(|&it| it == name).map(|number| number as u8);
        special.or_else(|| name.strip_prefix('r').unwrap_or(&name).parse().ok().filter(|&number| number < 16))
    }

    fn register_letter(&self, letter: char) -> Option<Units> {
        (letter == 'r').then(|| self.pointers())
    }

    fn constant_letter(&self, _: char) -> Option<&'static [(i64, i64)]> {
        None
    }

    fn pointers(&self) -> Units {
        units(4..16)
    }

    fn keeps_words_together(&self) -> bool {
        false
    }

    fn spell(&self, operand: &Spelled, modifier: Option<char>) -> Option<String> {
        let word = match modifier {
            None | Some('A' | 'L') => 0,
            Some('B' | 'H') => 1,
            Some('C') => 2,
            Some('D') => 3,
            Some(letter) => {
                return match (letter, &operand.value) {
                    ('c', Spelling::Constant(value)) => Some(value.to_string()),
                    ('c', Spelling::Address { text, .. }) => Some(text.clone()),
                    ('n', Spelling::Constant(value)) => Some(value.wrapping_neg().to_string()),
                    _ => None,
                };
            }
        };
        match (&operand.value, operand.described.by_address) {
            (Spelling::Registers(registers), false) => registers.get(word).map(|register| format!("r{register}")),
            (Spelling::Registers(registers), true) => Some(format!("{}(r{})", 2 * word, registers[0])),
            (Spelling::Constant(value), false) if modifier.is_none() => Some(format!("#{value}")),
            (Spelling::Constant(value), false) => Some(format!("#{}", (value >> (16 * word)) as i16)),
            (Spelling::Constant(address), true) => Some(format!("&{}", address + 2 * word as i64)),
            (Spelling::Address { text, .. }, false) => (word == 0).then(|| format!("#{text}")),
            (Spelling::Address { text, .. }, true) if word == 0 => Some(format!("&{text}")),
            (Spelling::Address { text, .. }, true) => Some(format!("&{text}+{}", 2 * word)),
        }
    }

    fn detour(&self, &Detour { register, is_kept, from, to }: &Detour) -> [Vec<String>; 2] {
        let before =
            [is_kept.then(|| format!("push r{register}")), from.map(|from| format!("mov r{from}, r{register}"))];
        let after = [to.map(|to| format!("mov r{register}, r{to}")), is_kept.then(|| format!("pop r{register}"))];
        [before, after].map(|lines| lines.into_iter().flatten().collect())
    }

    fn builtin(&self, call: BuiltinCall) -> Result<Step, String> {
        intrinsics::select(call)
    }

    fn access_reserved(&self, register: u8, source: Option<Input>) -> Step {
        intrinsics::access_reserved(register, source)
    }

    fn separator(&self) -> char {
        '{'
    }

    fn instruction_bytes(&self, mnemonic: &str) -> Option<u32> {
        let stem = mnemonic.strip_suffix(".b").or(mnemonic.strip_suffix(".w")).unwrap_or(mnemonic);
        let lists = [(2, ONE_WORD), (4, TWO_WORDS), (6, THREE_WORDS)];
        lists.into_iter().find(|(_, list)| list.split_whitespace().any(|known| known == stem)).map(|it| it.0)
    }
}
