//! Checks every row of the instruction table against LLVM's assembler: the text must mean what the bytes do.

use super::instructions::{AVX, Form, OPCODES, Opcode, Sizing, Width};
use super::{encode, text};
use crate::emit::Encoding;
use crate::machine::{Base, Instruction, Memory, Operand, Register, Role};
use crate::oracle;

const MACHINE: &[&str] = &["-triple=x86_64"];

fn register(width: Width, number: u8) -> Operand {
    Operand::physical(Role::Use, Register(number + if matches!(width, Width::X | Width::V) { 16 } else { 0 }))
}

/// Every special case of the addressing bytes, each with its registers.
fn addresses() -> Vec<(Memory, Vec<u8>)> {
    let memory = |base, scale, offset| Memory { base, scale, offset };
    let mut all = vec![(memory(Base::Zero, 4, 8), vec![9]), (memory(Base::Fixed(Register(4)), 2, -300), vec![12])];
    for base in [0, 4, 5, 12, 13] {
        all.extend([0, -128, 128].map(|offset| (memory(Base::Register, 0, offset), vec![base])));
        all.push((memory(Base::Register, 8, 0), vec![base, 13]));
    }
    all
}

fn samples(opcode: Opcode, is_avx: bool) -> Vec<Instruction> {
    let row = opcode.row();
    let sizes: &[u8] = match opcode {
        Opcode::Broadcasti128 | Opcode::Permq | Opcode::Perm2i128 | Opcode::Inserti128 | Opcode::Extracti128 => &[32],
        _ if [row.reg, row.rm].contains(&Width::V) => &[16, 32][..1 + usize::from(is_avx)],
        _ if row.sizing == Sizing::Any => &[1, 2, 4, 8],
        _ => &[4, 8],
    };
    let immediates: &[i64] = match row.form {
        Form::RmImm(_) | Form::RegRmImm => &[0x73, 0x1234, -3, -0x1234],
        Form::RmImm8(_) | Form::RegRmImm8 | Form::UnaryImm8 | Form::RmRegImm8 => &[1, 7],
        Form::RegImm if row.reg == Width::Q => &[0x1234_5678_9abc],
        _ => &[0x1234],
    };
    let is_stored = matches!(row.form, Form::RmReg | Form::RmRegImm8);
    let mut samples = Vec::new();
    for (&size, &immediate) in sizes.iter().flat_map(|size| immediates.iter().map(move |it| (size, it))) {
        if immediate < 0 && size < 8 {
            continue;
        }
        let condition = if opcode.is_sse() { AVX * u8::from(is_avx) } else { samples.len() as u8 % 16 };
        let plain = Instruction { condition, ..opcode.sized(size).immediate(immediate) };
        // The operands that come before the `r/m` field.
        let with_reg = |number: u8| {
            let count = match row.form {
                Form::Blend => 3,
                Form::RegRm | Form::RegRmImm8 | Form::Masked if is_avx || opcode == Opcode::Andn => 2,
                Form::RmImm8(_) | Form::Rm(_) => u8::from(is_avx || opcode == Opcode::Blsr),
                _ => u8::from(row.reg != Width::M),
            };
            let width = if row.reg == Width::M { row.rm } else { row.reg };
            (0..count).fold(plain.clone(), |it, nth| it.with(register(width, (number + 5 * nth) % 16)))
        };
        for (reg, rm) in [(0, 6), (7, 9), (14, 3), (2, 0)] {
            match row.form {
                Form::Bare | Form::Reg | Form::RegImm => samples.push(with_reg(reg)),
                _ if row.rm == Width::M => {}
                _ if is_stored => samples.push(plain.clone().with(register(row.rm, rm)).with(register(row.reg, reg))),
                Form::RegRmCount => samples.push(with_reg(reg).with(register(row.rm, rm)).with(register(row.rm, 10))),
                _ => samples.push(with_reg(reg).with(register(row.rm, rm))),
            }
        }
        let has_memory = !matches!(row.form, Form::Bare | Form::Reg | Form::RegImm | Form::Relative | Form::RegRmCount)
            && (!opcode.is_sse() || row.reg != Width::M);
        for (memory, numbers) in addresses().into_iter().filter(|_| has_memory) {
            let instruction = with_reg(5 + 3 * (numbers[0] % 2)).memory(memory);
            samples.push(numbers.into_iter().fold(instruction, |it, number| it.with(register(Width::Q, number))));
        }
    }
    // Between registers, a scalar move has another form with AVX, which nothing selects.
    samples.retain(|it| !(is_avx && opcode == Opcode::Movs && !it.memory.is_present()));
    samples
}

#[test]
fn every_row_agrees_with_llvm() {
    let plain = OPCODES.iter().filter(|&&it| it < Opcode::Pbroadcastb).flat_map(|&opcode| samples(opcode, false));
    let avx = OPCODES.iter().filter(|it| it.is_sse()).flat_map(|&opcode| samples(opcode, true));
    let samples: Vec<_> = plain.chain(avx).collect();
    let texts: Vec<_> = samples.iter().map(|sample| text::print(sample, &|_| unreachable!())).collect();
    let mut encoding = Encoding::default();
    samples.iter().for_each(|sample| encode::encode(sample, &mut encoding));
    let assembled = oracle::lines(MACHINE, '#', texts.join("\n"));
    let disassembled = oracle::disassemble(MACHINE, '#', &encoding.bytes);
    for ((text, assembled), disassembled) in texts.iter().zip(&assembled).zip(&disassembled) {
        assert_eq!(assembled.replace("$1, ", ""), disassembled.replace("$1, ", ""), "for `{text}`");
    }
    assert_eq!((assembled.len(), disassembled.len()), (texts.len(), texts.len()));
}

#[test]
fn padding_is_only_nops() {
    let mut bytes = Vec::new();
    (0..=24).for_each(|count| encode::pad(count, &mut bytes));
    assert_eq!(bytes.len(), (0..=24).sum::<usize>());
    let lines = oracle::disassemble(MACHINE, '#', &bytes);
    assert!(lines.iter().all(|line| line.starts_with("nop")), "{lines:?}");
}
