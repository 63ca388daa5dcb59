//! Checks every row of the instruction table against LLVM's assembler.

use super::abi::{X, Y, Z};
use super::instructions::{Form, ROWS, encode, print};
use crate::emit::Encoding;
use crate::machine::Base;
use crate::oracle;
use crate::words::{Access, Cell, Input, Walk};

const MACHINE: &[&str] = &["-triple=avr", "-mcpu=atmega2560"];

fn through(first: u8, offset: i32, walk: Walk) -> Input {
    let pointer = [first, first + 1].into_iter().map(Cell::physical).collect();
    Input::Memory(Access { pointer, walk, ..Access::at(Base::Zero, offset) })
}

/// Operands that set and clear every bit of every field.
fn operands(form: Form) -> Vec<Vec<Input>> {
    let registers = |numbers: &[u8]| numbers.iter().map(|&it| Input::physical(it)).collect::<Vec<_>>();
    let numbers = |numbers: &[u16]| numbers.iter().map(|&it| Input::Constant(it)).collect::<Vec<_>>();
    let (any, upper, bits) = (registers(&[0, 10, 21]), registers(&[16, 21, 26]), numbers(&[0, 2, 5]));
    let walks = [X, Y, Z]
        .into_iter()
        .flat_map(|it| [Walk::Stays, Walk::UpAfter, Walk::DownBefore].map(|walk| through(it, 0, walk)));
    let pointers: Vec<_> =
        walks.chain([(Y, 21), (Z, 42), (Y, 63)].map(|(it, offset)| through(it, offset, Walk::Stays))).collect();
    let addresses = [0x1234, 0xedcb].map(|it| Input::Memory(Access::at(Base::Zero, it))).to_vec();
    let fields = match form {
        Form::Bare => vec![],
        Form::Register | Form::Doubled => vec![any],
        Form::Registers => vec![any.clone(), any],
        Form::UpperRegisters => vec![upper.clone(), upper],
        Form::Fractions => vec![registers(&[16, 18, 21]); 2],
        Form::Pairs => vec![registers(&[0, 10, 20]); 2],
        Form::Immediate => vec![upper, numbers(&[0, 0x5a, 0xa5])],
        Form::PairImmediate => vec![registers(&[24, 26, 28, 30]), numbers(&[0, 21, 42])],
        Form::RegisterBit => vec![any, bits],
        Form::PortBit => vec![numbers(&[0, 10, 21]), bits],
        Form::In => vec![any, numbers(&[0, 21, 42])],
        Form::Out => vec![numbers(&[0, 21, 42]), any],
        Form::Load => vec![any, pointers],
        Form::Store => vec![pointers, any],
        Form::LoadDirect => vec![any, addresses],
        Form::StoreDirect => vec![addresses, any],
        Form::LoadFlash => vec![any, vec![through(Z, 0, Walk::Stays), through(Z, 0, Walk::UpAfter)]],
        Form::Near | Form::Branch => vec![numbers(&[0, 21, -22i16 as u16])],
        Form::Far => vec![vec![]],
    };
    let extend = |lists: Vec<Vec<Input>>, field: Vec<Input>| {
        lists
            .iter()
            .flat_map(|list| field.iter().map(move |it| [&list[..], std::slice::from_ref(it)].concat()))
            .collect()
    };
    fields.into_iter().fold(vec![vec![]], extend)
}

#[test]
fn every_row_agrees_with_llvm() {
    let (mut plain, mut relative) = (Vec::new(), Vec::new());
    for &(row, name, form, _) in ROWS {
        let steps = if form == Form::Far {
            vec![row.with([])]
        } else {
            operands(form).into_iter().map(|it| row.with(it)).collect()
        };
        assert!(!steps.is_empty(), "{name} has no samples");
        for step in steps {
            let mut encoding = Encoding::default();
            encode(&step, &mut encoding);
            let text = print(&step, &|_| unreachable!()) + if form == Form::Far { " 0" } else { "" };
            if matches!(form, Form::Near | Form::Branch) { &mut relative } else { &mut plain }
                .push((text, encoding.bytes));
        }
    }
    oracle::check_bytes(MACHINE, &plain);
    // It leaves a relative jump to the linker, so those are read back.
    let bytes: Vec<u8> = relative.iter().flat_map(|it| it.1.clone()).collect();
    let read: Vec<String> =
        oracle::disassemble(MACHINE, ';', &bytes).iter().map(|line| line.replace('\t', " ")).collect();
    assert_eq!(read, relative.into_iter().map(|it| it.0).collect::<Vec<_>>());
}
