//! Checks what is decided against all values of a narrow type.

use super::*;
use crate::evaluate::evaluate;
use crate::{GlobalId, Location, Node, Ty};

const COMPARISONS: [Op; 6] = [Op::Eq, Op::Ne, Op::SLt, Op::SLe, Op::ULt, Op::ULe];

/// Whatever follows from one comparison with a constant holds for every value that passes it.
#[test]
fn what_is_decided_is_true() {
    let ty = Ty::Int(4);
    let mut function = Function::new(GlobalId::new(0));
    let x = function.add(Node::new(Op::Port, ty, &[], Location::NONE));
    let constants: Vec<NodeId> = (0..16).map(|bits| function.constant(ty, bits)).collect();
    let tests: Vec<(Op, [NodeId; 2])> = COMPARISONS
        .iter()
        .flat_map(|&op| constants.iter().flat_map(move |&it| [(op, [x, it]), (op, [it, x])]))
        .collect();
    let holds = |(op, operands): (Op, [NodeId; 2]), value: u128| {
        evaluate(op, Ty::Bool, ty, &operands.map(|it| function.constant_bits(it).unwrap_or(value))) == Some(1)
    };
    let mut decided = 0;
    for (&known, outcome) in tests.iter().flat_map(|test| [(test, false), (test, true)]) {
        let mut facts = Facts::new();
        facts.assume(&function, known.0, known.1[0], known.1[1], outcome);
        for &asked in &tests {
            let Some(answer) = facts.decide(&function, asked.0, asked.1[0], asked.1[1]) else { continue };
            decided += 1;
            assert!((0..16).all(|value| holds(known, value) != outcome || holds(asked, value) == answer));
        }
    }
    assert!(decided > 20_000, "only {decided} comparisons were decided");
}

/// After any two comparisons among three values and what is computed from them, each answer is the true one.
#[test]
fn what_chains_decide_is_true() {
    let (ty, mut function) = (Ty::Int(3), Function::new(GlobalId::new(0)));
    let [x, y, z] = [(); 3].map(|()| function.add_port(ty, Location::NONE));
    let [zero, one, two, back, far_back] = [0, 1, 2, 7, 6].map(|bits| function.constant(ty, bits));
    let mut terms = vec![x, y, z, zero, two];
    let mut add = |op: Op, operands: [NodeId; 2]| function.add(Node::new(op, ty, &operands, Location::NONE));
    terms.extend([one, two, back, far_back, y].map(|step| add(Op::Add, [x, step])));
    terms.extend([one, back].map(|step| add(Op::Add, [y, step])));
    terms.extend([Op::Sub, Op::And, Op::URem, Op::UDiv, Op::Mul].map(|op| add(op, [x, y])));
    terms.push(add(Op::LShr, [x, one]));
    let value = |id: NodeId, case: u128| {
        let plain =
            |id: NodeId| function.constant_bits(id).unwrap_or_else(|| case >> (3 * (id.index() - x.index())) & 7);
        match function[id].operands[..] {
            [left, right] => evaluate(function[id].op, ty, ty, &[plain(left), plain(right)]),
            _ => Some(plain(id)),
        }
    };
    // The cases in which a comparison is defined and fails, and those in which it holds.
    let cases = |op: Op, left: NodeId, right: NodeId| {
        let mut cases = [[0u128; 4]; 2];
        for case in 0..512 {
            let outcome =
                value(left, case).zip(value(right, case)).and_then(|it| evaluate(op, Ty::Bool, ty, &[it.0, it.1]));
            outcome.into_iter().for_each(|it| cases[it as usize][case as usize / 128] |= 1 << (case % 128));
        }
        cases
    };
    let pairs = || terms.iter().flat_map(|&left| terms.iter().map(move |&right| (left, right)));
    let tests: Vec<_> = pairs().flat_map(|(l, r)| COMPARISONS.map(|op| (op, l, r, cases(op, l, r)))).collect();
    let (mut seed, mut decided) = (1u64, 0);
    let mut random = |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    for _ in 0..400 {
        let (mut facts, mut left) = (Facts::new(), [u128::MAX; 4]);
        for _ in 0..2 {
            let (op, a, b, cases) = tests[random(tests.len())];
            facts.assume(&function, op, a, b, true);
            (0..4).for_each(|word| left[word] &= cases[1][word]);
        }
        for &(op, a, b, cases) in &tests {
            let Some(answer) = facts.decide(&function, op, a, b) else { continue };
            decided += 1;
            assert!((0..4).all(|word| left[word] & cases[usize::from(!answer)][word] == 0), "{op:?} {a:?} {b:?}");
        }
    }
    assert!(decided > 50_000, "only {decided} comparisons were decided");
}
