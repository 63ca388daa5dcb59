//! Checks every row of the instruction table against LLVM's assembler: the text must give the bytes, compressed or not.

use super::instructions::{Form, OPCODES, Opcode, mode};
use super::{RiscV, encode, finish, text};
use crate::emit::{Encoding, Jump};
use crate::machine::{Base, Instruction, Memory, Register, Symbol};
use crate::oracle;
use crate::risc::physical;

const WHOLE: &[&str] = &["-triple=riscv64", "-mattr=+m,+d,+zicond"];
const COMPRESSED: &[&str] = &["-triple=riscv64", "-mattr=+m,+d,+zicond,+c"];

/// For each operand, whether it is a floating register.
fn banks(opcode: Opcode) -> [bool; 3] {
    use Opcode::*;
    match opcode {
        Fle | Flt | Feq | ToWord | ToUword | ToLong | ToUlong | FmvXW | FmvXD => [false, true, true],
        FcvtSW | FcvtSWu | FcvtDW | FcvtDWu | FromLong | FromUlong | FmvWX | FmvDX => [true, false, false],
        _ => [opcode.row().mnemonic.starts_with('f'); 3],
    }
}

fn samples(opcode: Opcode) -> Vec<Instruction> {
    let form = opcode.row().form;
    let count = [(Form::Three, 3), (Form::Two, 2), (Form::Truncating, 2), (Form::Immediate, 2)]
        .iter()
        .find(|it| it.0 == form)
        .map_or(1, |it| it.1);
    let numbers: &[i64] = match form {
        Form::Immediate if opcode.row().mnemonic.starts_with(['s']) && !opcode.row().mnemonic.starts_with("slt") => {
            &[1, 31]
        }
        Form::Immediate | Form::Load | Form::Store => {
            &[0, 1, -1, 4, 8, 31, -32, 32, 124, 128, 248, 252, 256, 496, 504, 512, -512, 1020, 2047, -2048]
        }
        Form::Upper => &[1, 31, 32, 0xf_ffe0, 0x8_0000],
        _ => &[0],
    };
    let mut samples = Vec::new();
    for (choice, &number) in [[9, 9, 14], [9, 14, 9], [20, 20, 7], [10, 2, 11], [2, 2, 31], [20, 0, 13], [12, 29, 5]]
        .iter()
        .flat_map(|it| numbers.iter().map(move |number| (it, number)))
    {
        let registers = [0, 1, 2].map(|index| Register(choice[index] + 32 * u8::from(banks(opcode)[index])));
        let plain = physical(opcode.sized(4 << (choice[0] & 1)), 0, &registers[..count]);
        samples.push(match form {
            Form::Load | Form::Store => plain.memory(Memory::at(Base::Fixed(Register(choice[1])), number as i32)),
            Form::Far => plain.memory(Memory::at(Base::Symbol(Symbol::Own), 0)),
            _ => plain.immediate(number),
        });
    }
    samples
}

#[test]
fn every_row_agrees_with_llvm() {
    for (machine, condition) in [(WHOLE, 0), (COMPRESSED, mode::MAY_COMPRESS)] {
        let sample = |instruction: Instruction| {
            let (instruction, mut encoding) = (Instruction { condition, ..instruction }, Encoding::default());
            encode::encode(&instruction, &mut encoding);
            (text::print(&instruction, &|_| "symbol".into()), encoding.bytes)
        };
        let real = OPCODES.iter().filter(|it| it.row().form != Form::Pseudo);
        oracle::check_bytes(machine, &real.flat_map(|&it| samples(it)).map(sample).collect::<Vec<_>>());
    }
}

#[test]
fn every_jump_agrees_with_llvm() {
    let tests = [(0, 9, 0), (1, 20, 0), (4, 10, 11), (6, 0, 5)];
    let branches = tests.map(|(condition, left, right)| Instruction {
        condition,
        ..physical(Opcode::Branch.plain(), 0, &[Register(left), Register(right)])
    });
    let jumps = branches.iter().flat_map(|it| [Jump::If(it), Jump::Unless(it)]).chain([Jump::Always]);
    let sample = |(jump, distance): (Jump, i64)| {
        let (size, start) = (encode::jump_size(jump, distance, true), 1 << 20);
        let mut encoding = Encoding { bytes: vec![0; start], relocations: Vec::new() };
        encode::encode_jump(jump, (start as i64 + distance) as u32, size, &mut encoding);
        (text::print_jump(jump, size, &distance.to_string()), encoding.bytes.split_off(start))
    };
    let near =
        jumps.flat_map(|jump| [-256, 170, 254, 256, -1366, 2046, 2048, -4096, 4094].map(|distance| (jump, distance)));
    let far = [0x5_5554, -0x2_aaaa].map(|distance| (Jump::Always, distance));
    oracle::check_bytes(COMPRESSED, &near.chain(far).map(sample).collect::<Vec<_>>());
}

#[test]
fn each_constant_is_made() {
    let parts = [0, 1, 0x7ff, 0x800, 0x7fff, 0x8000, 0xffff];
    for choice in 0..7usize.pow(4) {
        let value = (0..4).fold(0i64, |all, nth| all << 16 | parts[choice / 7usize.pow(nth) % 7]);
        let run = |before: i64, (opcode, immediate): (Opcode, i64)| match opcode {
            Opcode::Lui => ((immediate << 12) as i32).into(),
            Opcode::Addiw => ((before + immediate) as i32).into(),
            Opcode::Slli => before << immediate,
            Opcode::Srli => (before as u64 >> immediate) as i64,
            _ => before.wrapping_add(immediate),
        };
        assert_eq!(finish::steps(RiscV::RV64, value).into_iter().fold(0, run), value);
        assert_eq!(finish::steps(RiscV::RV32, value).into_iter().fold(0, run) as i32, value as i32);
    }
}
