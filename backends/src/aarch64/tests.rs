//! Checks every row of the instruction table against LLVM's assembler: the text must give the bytes.

use super::instructions::{Field, OPCODES, Opcode, mask_fields, mode};
use super::{encode, finish, text};
use crate::emit::{Encoding, Jump};
use crate::machine::{Base, Instruction, Memory, Operand, Register, Role};
use crate::oracle;

const MACHINE: &[&str] = &["-triple=aarch64"];

fn sample(instruction: &Instruction) -> (String, Vec<u8>) {
    let mut encoding = Encoding::default();
    encode::encode(instruction, &mut encoding);
    (text::print(instruction, &|_| "symbol".into()), encoding.bytes)
}

fn with_register(instruction: Instruction, number: u8) -> Instruction {
    instruction.with(Operand::physical(Role::Use, Register(number)))
}

/// An instruction with one more field, in each way that is encoded differently.
fn variants(it: Instruction, field: Field) -> Vec<Instruction> {
    let (opcode, size, nth) = (Opcode::of(&it), i32::from(it.size), it.operands.len() as u8);
    let each = |pairs: &[(i64, u8)]| {
        pairs.iter().map(|&(immediate, condition)| Instruction { immediate, condition, ..it.clone() }).collect()
    };
    let at = |offset, condition| Instruction {
        condition,
        ..it.clone().memory(Memory::at(Base::Fixed(Register(31)), offset))
    };
    let symbol = Memory::at(Base::Symbol(crate::machine::Symbol::Own), 0);
    match field {
        Field::R(_) | Field::W(_) | Field::X(_) | Field::Sp(_) => vec![with_register(it, 3 + 7 * nth)],
        Field::Data(_) if opcode.row().bits & 1 << 26 == 0 => vec![with_register(it, 3 + 7 * nth)],
        Field::F(_) | Field::S(_) | Field::D(_) | Field::V(_) | Field::Data(_) => vec![with_register(it, 37 + 9 * nth)],
        Field::T(_) | Field::Low(_) | Field::Wide(_) | Field::Lane(_) | Field::Table(_) => {
            vec![with_register(it, 37 + 9 * nth)]
        }
        Field::Bytes | Field::LanesLeft | Field::LanesRight => each(&[(1, 0), (7, 0)]),
        Field::Shift => each(&[(0, 0), (3, 0), (17, 1), (31, 2)]),
        Field::Extended => {
            [0, 2, 5, 6].map(|condition| Instruction { condition, ..with_register(it.clone(), 9).immediate(2) }).into()
        }
        Field::Sum => each(&[(1, 0), (0xfff, 0), (0x12_3000, 0)]),
        Field::Mask => each(&[(0xff, 0), (-16, 0), (0x5555_5555_5555_5555, 0), (0x0f00, 0)]),
        Field::Quarter => each(&[(0x1234, 0), (0xffff, 1)]),
        Field::Left | Field::Right | Field::Rotation => each(&[(1, 0), (31, 0)]),
        Field::Extract | Field::Insert => each(&[(0, 8), (5, 27), (31, 1)]),
        Field::If | Field::Unless => (0..14).map(|condition| Instruction { condition, ..it.clone() }).collect(),
        Field::Compared => each(&[(31 << 4, 0)]),
        Field::Flags => vec![it.clone().immediate(it.immediate | 10)],
        Field::Real => (0..=255).map(|bits| it.clone().immediate(bits)).collect(),
        Field::Hint => each(&[(0, 0), (20, 0)]),
        Field::Access if opcode == Opcode::Prefetch => vec![at(0, 0)],
        Field::Access => {
            let indexed = |(scale, how)| with_register(at(0, how).memory(Memory { scale, ..at(0, 0).memory }), 9);
            let indices =
                [(1, mode::LSL), (size as u8, mode::LSL), (1, mode::UXTW), (size as u8, mode::SXTW)].map(indexed);
            let plain =
                [at(0, 0), at(4095 * size, 0), at(-256, 0), at(3, 0), at(-16, mode::BEFORE), at(255, mode::AFTER)];
            [&plain[..], &indices, &[with_register(it.memory(symbol), 16)]].concat()
        }
        Field::Pair => vec![at(63 * size, 0), at(-64 * size, mode::BEFORE), at(size, mode::AFTER)],
        Field::Page | Field::PageOffset | Field::Callee => vec![it.memory(symbol)],
        Field::RealZero | Field::Size | Field::SmallSize | Field::Precision | Field::Element => vec![it],
    }
}

#[test]
fn every_row_agrees_with_llvm() {
    let mut samples = Vec::new();
    for &opcode in &OPCODES[Opcode::Add as usize..] {
        let sizes: &[u8] = match opcode {
            Opcode::Load | Opcode::Store => &[1, 2, 4, 8],
            Opcode::LoadSigned32 => &[1, 2],
            Opcode::LoadSigned64 => &[1, 2, 4],
            Opcode::LoadFloat | Opcode::StoreFloat | Opcode::LoadFloats | Opcode::StoreFloats => &[4, 8, 16],
            Opcode::Prefetch | Opcode::DupLong => &[8],
            Opcode::Fcvtl | Opcode::Fcvtn | Opcode::Sxtl => &[4],
            Opcode::DupWord => &[1, 2, 4],
            _ if opcode.row().fields.contains(&Field::SmallSize) => &[1, 2, 4],
            _ if matches!(opcode.row().fields.last(), Some(Field::Size | Field::LanesLeft | Field::LanesRight)) => {
                &[1, 2, 4, 8]
            }
            _ => &[4, 8],
        };
        let add = |all: Vec<Instruction>, &field: &Field| all.into_iter().flat_map(|it| variants(it, field)).collect();
        let bare = sizes.iter().map(|&size| opcode.sized(size)).collect();
        samples.extend(opcode.row().fields.iter().fold(bare, add).iter().map(sample));
    }
    oracle::check_bytes(MACHINE, &samples);
}

#[test]
fn every_jump_agrees_with_llvm() {
    let tests =
        [(Opcode::BranchIf, 11, 0), (Opcode::BranchZero, 1, 0), (Opcode::BranchBit, 0, 45), (Opcode::BranchBit, 1, 7)];
    let branches = tests
        .map(|(opcode, condition, bit)| Instruction { condition, ..with_register(opcode.sized(8), 9).immediate(bit) });
    let jumps = branches.iter().flat_map(|it| [Jump::If(it), Jump::Unless(it)]).chain([Jump::Always]);
    let sample = |(jump, distance): (Jump, i64)| {
        let (size, mut bytes) = (encode::jump_size(jump, distance), Vec::new());
        encode::encode_jump(jump, distance, size, &mut bytes);
        (text::print_jump(jump, size, &format!(".{:+}", distance + 4 - i64::from(size))), bytes)
    };
    let samples = jumps.flat_map(|jump| [-8, 32764, 32768, -(1 << 20), 1 << 20].map(|distance| (jump, distance)));
    oracle::check_bytes(MACHINE, &samples.map(sample).collect::<Vec<_>>());
}

#[test]
fn every_mask_is_found_and_agrees_with_llvm() {
    let mut masks = std::collections::BTreeSet::new();
    for (element, ones) in (1..=6).flat_map(|log| (1..1u32 << log).map(move |ones| (1u32 << log, ones))) {
        let repeated = (0..64).step_by(element as usize).fold(0u64, |all, at| all | ((1 << ones) - 1) << at);
        masks.extend((0..element).map(|places| repeated.rotate_right(places)));
    }
    let others = masks.iter().flat_map(|it| [it ^ 1 << 17, it.wrapping_mul(3)]).chain([0, u64::MAX]);
    assert!(others.filter(|it| !masks.contains(it)).all(|it| mask_fields(it, 8).is_none()));
    let test = |&mask: &u64| sample(&with_register(Opcode::TstImm.sized(8), 1).immediate(mask as i64));
    oracle::check_bytes(MACHINE, &masks.iter().map(test).collect::<Vec<_>>());
}

#[test]
fn each_constant_is_made() {
    let quarters = [0, 1, 0x8000, 0xfffe, 0xffff];
    for choice in 0..625 {
        let (value, mut code) =
            ((0..4).fold(0u64, |all, nth| all << 16 | quarters[choice / 5usize.pow(nth) % 5]), Vec::new());
        finish::load_constant(Register(0), value, &mut code);
        let run = |before: u64, it: &Instruction| {
            let (shift, all) = (16 * it.condition, u64::MAX >> (64 - 8 * it.size));
            let bits = (it.immediate as u64) << shift;
            all & match Opcode::of(it) {
                Opcode::Movn => !bits,
                Opcode::Movk => before & !(0xffff << shift) | bits,
                _ => bits,
            }
        };
        assert_eq!(code.iter().fold(0, run), value);
    }
}
