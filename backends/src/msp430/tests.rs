//! Checks every row of the instruction table against LLVM's assembler.

use super::instructions::{Form, ROWS, Row, encode, print};
use crate::emit::Encoding;
use crate::machine::Base;
use crate::oracle;
use crate::words::{Access, Cell, Input, Walk};

fn through(register: u8, offset: i32, walk: Walk) -> Input {
    Input::Memory(Access {
        pointer: [Cell::physical(register)].into_iter().collect(),
        walk,
        ..Access::at(Base::Zero, offset)
    })
}

fn destinations() -> Vec<Input> {
    let absolute = Input::Memory(Access::at(Base::Zero, 0x1234));
    vec![Input::physical(5), Input::physical(10), through(1, 6, Walk::Stays), through(15, -2, Walk::Stays), absolute]
}

fn operands(row: Row, form: Form) -> Vec<Vec<Input>> {
    let constants = [0, 1, 2, 4, 8, 0xffff, 3, 0x5a].map(Input::Constant);
    let indirect = [through(12, 0, Walk::Stays), through(7, 0, Walk::UpAfter)];
    let sources = || destinations().into_iter().chain(indirect.clone()).chain(constants.clone());
    let singles = |inputs: Vec<Input>| inputs.into_iter().map(|it| vec![it]).collect();
    match (form, row) {
        (Form::Double, _) => {
            let targets = || destinations().into_iter().chain([through(9, 0, Walk::Stays)]);
            sources().flat_map(|source| targets().map(move |target| vec![source.clone(), target])).collect()
        }
        (Form::Pop, _) | (_, Row::Push) => singles(vec![Input::physical(5), Input::physical(10)]),
        (Form::Branch, _) | (_, Row::Call) => singles(sources().filter(|it| !constants[..6].contains(it)).collect()),
        (Form::Single, _) => singles([destinations(), indirect[..1].to_vec()].concat()),
        (Form::Bare, _) => vec![vec![]],
        (Form::Jump, _) => singles([0, 0x155, 0xfeaa].map(Input::Constant).to_vec()),
    }
}

#[test]
fn every_row_agrees_with_llvm() {
    let mut samples = Vec::new();
    for &(row, _, form, _) in ROWS {
        let has_bytes = form == Form::Double || matches!(row, Row::Rrc | Row::Rra);
        for size in if has_bytes { 1..=2 } else { 2..=2 } {
            for step in operands(row, form).into_iter().map(|it| row.with(size, it)) {
                let mut encoding = Encoding::default();
                encode(&step, &mut encoding);
                samples.push((print(&step, &|_| unreachable!()), encoding.bytes));
            }
        }
    }
    oracle::check_bytes(&["-triple=msp430"], &samples);
}
