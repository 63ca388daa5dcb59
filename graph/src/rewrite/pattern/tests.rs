//! Checks every rule against [`evaluate`], for every type that fits its pattern and every value.

use super::*;
use crate::{GlobalId, Location, Node};

/// All ways to give a pattern's names and casts their types, for a whole pattern of the type `ty`.
fn build(
    function: &mut Function,
    pattern: &Expression,
    ty: Ty,
    names: &mut [Option<NodeId>; NAME_LIMIT],
    choices: &mut impl Iterator<Item = Ty>,
) -> Option<NodeId> {
    match pattern {
        Expression::Name(name, kind) => {
            let node =
                *names[*name].get_or_insert_with(|| function.add(Node::new(Op::constant(0), ty, &[], Location::NONE)));
            (function[node].ty == ty && (*kind != Kind::Truth || ty == Ty::Bool)).then_some(node)
        }
        Expression::Number(number) => Some(function.constant(ty, *number as u128)),
        Expression::Width(_) => None,
        Expression::Apply { op, flags, operands, .. } => {
            let from = if is_cast(*op) || op.is_comparison() { choices.next()? } else { ty };
            let is_int = |ty: Ty| matches!(ty, Ty::Int(_));
            let fits = match op {
                Op::Trunc => is_int(ty) && is_int(from) && from.bits() > ty.bits(),
                Op::ZExt | Op::SExt => is_int(ty) && (is_int(from) || from == Ty::Bool) && from.bits() < ty.bits(),
                Op::Bitcast => from != ty && from.bits() == ty.bits(),
                Op::PtrAdd => matches!(ty, Ty::Ptr(_)),
                Op::ByteSwap => ty == Ty::Int(8),
                Op::And | Op::Or | Op::Xor | Op::Not => is_int(ty) || ty == Ty::Bool,
                Op::Eq | Op::Ne => ty == Ty::Bool,
                _ if op.is_comparison() => ty == Ty::Bool && from != Ty::Bool,
                _ => is_int(ty),
            };
            let types = [from, if *op == Op::PtrAdd { Ty::Int(ty.bits() as u8) } else { from }];
            let operands: Option<Vec<NodeId>> =
                operands.iter().zip(types).map(|(it, ty)| build(function, it, ty, names, choices)).collect();
            fits.then_some(function.add(Node::new(*op, ty, &operands?, Location::NONE).with(*flags)))
        }
    }
}

/// How many types [`build`] takes from its choices.
fn open_types(pattern: &Expression) -> u32 {
    let Expression::Apply { op, operands, .. } = pattern else { return 0 };
    u32::from(is_cast(*op) || op.is_comparison()) + operands.iter().map(open_types).sum::<u32>()
}

/// An operation's value, or `None` where it is undefined or breaks the promise of a flag.
fn defined(op: Op, flags: Flags, ty: Ty, from: Ty, values: &[u128]) -> Option<u128> {
    let result = evaluate(op, ty, from, values)?;
    let (left, right) = (from.signed(values[0]), values.get(1).map_or(0, |&it| from.signed(it)));
    let kept = match op {
        Op::Shl | Op::LShr | Op::AShr if values[1] >= ty.bits().into() => false,
        Op::LeadingZeros | Op::TrailingZeros => left != 0,
        Op::Add if !flags.is_empty() => left + right == ty.signed(result),
        Op::Sub if !flags.is_empty() => left - right == ty.signed(result),
        Op::SDiv if !flags.is_empty() => left % right == 0,
        Op::UDiv if !flags.is_empty() => values[0].is_multiple_of(values[1]),
        Op::Mul if !flags.is_empty() => left * right == ty.signed(result),
        Op::AShr | Op::LShr if !flags.is_empty() => left % (1 << right) == 0,
        _ => true,
    };
    kept.then_some(result)
}

fn value_of(function: &Function, id: NodeId) -> Option<u128> {
    let node = &function[id];
    function.constant_bits(id).or_else(|| {
        let values: Option<SmallVec<[u128; 2]>> = node.operands.iter().map(|&it| value_of(function, it)).collect();
        defined(node.op, node.flags, node.ty, function[node.operands[0]].ty, &values?)
    })
}

fn result_of(function: &Function, bindings: &Bindings, expression: &Expression, ty: Ty) -> Option<u128> {
    let Expression::Apply { op, flags, operands, .. } = expression else {
        return bindings.constant(function, expression, ty);
    };
    let types = bindings.operand_types(function, *op, operands, ty);
    let values: Option<SmallVec<[u128; 2]>> =
        operands.iter().zip(types).map(|(it, ty)| result_of(function, bindings, it, ty)).collect();
    defined(*op, *flags, ty, types[0], &values?)
}

/// Gives how many cases the rule applied to.
fn check(rule: &Rule, bits: u8, most_bits: u32) -> Option<usize> {
    let types = [Ty::Bool, Ty::Int(2), Ty::Int(bits / 2), Ty::Int(bits), Ty::Ptr(bits)];
    let mut applied = 0;
    let mut seen = std::collections::HashSet::new();
    let places = 1 + open_types(&rule.pattern);
    for number in 0..5usize.pow(places) {
        let mut choices = (0..places).map(|place| types[number / 5usize.pow(place) % 5]);
        let (mut function, mut names) = (Function::new(GlobalId::new(0)), [None; NAME_LIMIT]);
        let ty = choices.next()?;
        let Some(root) = build(&mut function, &rule.pattern, ty, &mut names, &mut choices) else { continue };
        if !seen.insert(function.nodes.iter().map(|node| node.ty).collect::<Vec<_>>()) {
            continue;
        }
        let names: Vec<NodeId> = names.into_iter().flatten().collect();
        let total: u32 = names.iter().map(|&name| function[name].ty.bits()).sum();
        if total > most_bits {
            return None;
        }
        for mut all in 0..1u128 << total {
            for &name in &names {
                function[name].op = Op::constant(all & function[name].ty.mask());
                all >>= function[name].ty.bits();
            }
            let Some(before) = value_of(&function, root) else { continue };
            let Some(bindings) = rule.matches(&function, ty, function[root].flags, &function[root].operands) else {
                continue;
            };
            let values: Vec<(Op, Ty)> = names.iter().map(|&name| (function[name].op, function[name].ty)).collect();
            assert_eq!(result_of(&function, &bindings, &rule.result, ty), Some(before), "{} on {values:?}", rule.name);
            applied += 1;
        }
    }
    Some(applied)
}

/// At 8 bits, or at 4 if a rule's names would have more than 16 together. `WEIR_RULE_BITS` raises that limit.
#[test]
fn every_rule_keeps_the_value() {
    let most_bits = std::env::var("WEIR_RULE_BITS").map_or(16, |bits| bits.parse().expect("a number of bits"));
    for rule in texts().map(parse) {
        let applied = check(&rule, 8, most_bits).or_else(|| check(&rule, 4, u32::MAX));
        assert!(applied.is_some_and(|count| count > 0), "{} never applied", rule.name);
    }
}
