//! The notation of [`rules`](super::rules), and matching it against nodes.
//!
//! A rule is `pattern => result`, perhaps with `if guard`; all three are nested `(operation operands…)`. A lower-case
//! name is any value, but `t` and `u` are `Bool`s, `m` and `n` are not, and an upper-case name is a constant. Numbers take the type
//! that their place asks for, `ones` is -1, `width` is the number of bits of that type, and `width.x` that of `x`'s. `.nsw` and `.exact` are flags that a
//! pattern demands and a result gets. A cast goes to the type that its place asks for, or with `.x` to the type of `x`
//! (`.it` is the matched node); in a result it may turn out to do nothing, or to cut where it says extend. Commutative
//! operations match either way round. A rule applies only where the values that its result combines have one type.

use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::evaluate::evaluate;
use crate::{Flags, Function, NodeId, Op, Ty};

/// The most names in one rule.
const NAME_LIMIT: usize = 5;

pub(super) struct RuleText {
    pub(super) name: &'static str,
    pub(super) text: &'static str,
}

pub(super) struct Rule {
    pub(super) name: &'static str,
    pub(super) pattern: Expression,
    pub(super) result: Expression,
    pub(super) guard: Option<Expression>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Any,
    Truth,
    Number,
    Constant,
}

pub(super) enum Expression {
    Name(usize, Kind),
    Number(i128),
    /// Of the type that its place asks for, or of that of a name.
    Width(Option<usize>),
    Apply {
        op: Op,
        flags: Flags,
        cast_to: Option<CastTo>,
        operands: Vec<Expression>,
    },
}

#[derive(Clone, Copy)]
pub(super) enum CastTo {
    Name(usize),
    Matched,
}

/// What is quick to see of a value: a number for its operation, which others may share, or else [`PLAIN_CONSTANT`].
type Outline = usize;

/// A constant other than 0, 1 and all ones.
const PLAIN_CONSTANT: Outline = 64;

fn outline_of(op: Op) -> Outline {
    op.number() % PLAIN_CONSTANT
}

#[inline]
fn outline(function: &Function, value: NodeId) -> Outline {
    match function[value].op {
        Op::Const(bits) if bits.get() > 1 && bits.get() != function[value].ty.mask() => PLAIN_CONSTANT,
        op => outline_of(op),
    }
}

/// The rules for one operation, in the order in which they are written.
#[derive(Default)]
struct Group {
    rules: Vec<Rule>,
    /// For each outline, the rules that take it as their first operand and as their last, as bits.
    takers: Vec<[u128; 2]>,
}

/// By the number of the operation at the top of their patterns.
static RULES: LazyLock<Vec<Group>> = LazyLock::new(|| {
    let mut groups: Vec<Group> = Vec::new();
    for rule in texts().map(parse) {
        let Expression::Apply { op, operands, .. } = &rule.pattern else {
            panic!("the pattern of {} is no operation", rule.name)
        };
        groups.resize_with(groups.len().max(op.number() + 1), Group::default);
        let Group { rules, takers } = &mut groups[op.number()];
        let bit = 1u128.checked_shl(rules.len() as u32).expect("an operation has at most 128 rules");
        takers.resize(PLAIN_CONSTANT + 1, [0; 2]);
        for (side, operand) in [&operands[0], &operands[operands.len() - 1]].into_iter().enumerate() {
            operand.for_each_outline(|outline| takers[outline][side] |= bit);
        }
        rules.push(rule);
    }
    groups
});

pub(super) fn texts() -> impl Iterator<Item = &'static RuleText> {
    super::rules::TOPICS.into_iter().flatten()
}

/// The rules that may match an operation, by the outlines of its operands.
#[inline]
pub(super) fn rules_for(
    function: &Function,
    op: Op,
    operands: &[NodeId],
) -> impl Iterator<Item = &'static Rule> + use<> {
    let (rules, mut candidates) = match (RULES.get(op.number()), operands) {
        (Some(Group { rules, takers }), &([left, .., right] | [left @ right])) if !rules.is_empty() => {
            let (left, right) = (takers[outline(function, left)], takers[outline(function, right)]);
            (&rules[..], left[0] & right[1] | if op.is_commutative() { right[0] & left[1] } else { 0 })
        }
        _ => (&[][..], 0),
    };
    std::iter::from_fn(move || {
        let index = (candidates != 0).then(|| candidates.trailing_zeros())?;
        candidates &= candidates - 1;
        Some(&rules[index as usize])
    })
}

fn parse(rule: &RuleText) -> Rule {
    let mut parser = Parser { rest: rule.text, names: Vec::new() };
    let (pattern, result) = (parser.expression(), parser.expression());
    Rule { name: rule.name, pattern, result, guard: (!parser.rest.trim().is_empty()).then(|| parser.expression()) }
}

struct Parser {
    rest: &'static str,
    names: Vec<&'static str>,
}

impl Parser {
    fn eat(&mut self, sign: char) -> bool {
        self.rest.trim_ascii_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'static str {
        let text = self.rest.trim_ascii_start();
        let (word, rest) = text.split_at(text.bytes().position(|it| !it.is_ascii_alphanumeric()).unwrap_or(text.len()));
        assert!(!word.is_empty(), "a rule has no word at: {text}");
        self.rest = rest;
        word
    }

    fn name(&mut self, word: &'static str) -> usize {
        self.names.iter().position(|&name| name == word).unwrap_or_else(|| {
            self.names.push(word);
            self.names.len() - 1
        })
    }

    fn expression(&mut self) -> Expression {
        if self.eat('(') {
            let word = self.word();
            let op = crate::text::operation_named(word).unwrap_or_else(|| panic!("no operation {word}"));
            let (flags, cast_to) = match self.eat('.').then(|| self.word()) {
                None => (Flags::empty(), None),
                Some("nsw") => (Flags::NO_SIGNED_WRAP, None),
                Some("exact") => (Flags::EXACT, None),
                Some("it") => (Flags::empty(), Some(CastTo::Matched)),
                Some(name) => (Flags::empty(), Some(CastTo::Name(self.name(name)))),
            };
            let operands = std::iter::from_fn(|| (!self.eat(')')).then(|| self.expression())).collect();
            return Expression::Apply { op, flags, cast_to, operands };
        }
        let sign = if self.eat('-') { -1 } else { 1 };
        match self.word() {
            "ones" => Expression::Number(-1),
            "width" => Expression::Width(self.eat('.').then(|| self.word()).map(|name| self.name(name))),
            word if word.starts_with(|it: char| it.is_ascii_digit()) => {
                Expression::Number(sign * word.parse::<i128>().expect("a number"))
            }
            word if word.starts_with(|it: char| it.is_ascii_uppercase()) => {
                Expression::Name(self.name(word), Kind::Constant)
            }
            word @ ("t" | "u") => Expression::Name(self.name(word), Kind::Truth),
            word @ ("m" | "n") => Expression::Name(self.name(word), Kind::Number),
            word => Expression::Name(self.name(word), Kind::Any),
        }
    }
}

/// What a pattern's names stand for, and the type of the node that it matched.
#[derive(Clone, Copy)]
pub(super) struct Bindings {
    values: [Option<NodeId>; NAME_LIMIT],
    matched: Ty,
}

pub(super) fn is_cast(op: Op) -> bool {
    matches!(op, Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast)
}

impl Expression {
    /// Visits those of the values that it may match.
    fn for_each_outline(&self, mut visit: impl FnMut(Outline)) {
        let special = outline_of(Op::constant(0));
        match *self {
            Expression::Number(-1..=1) => visit(special),
            Expression::Number(_) | Expression::Name(_, Kind::Constant) => {
                [special, PLAIN_CONSTANT].into_iter().for_each(visit)
            }
            Expression::Name(..) | Expression::Width(_) => (0..=PLAIN_CONSTANT).for_each(visit),
            Expression::Apply { op, .. } => visit(outline_of(op)),
        }
    }

    pub(super) fn mentions(&self, wanted: Op) -> bool {
        matches!(self, Expression::Apply { op, operands, .. } if *op == wanted || operands.iter().any(|it| it.mentions(wanted)))
    }
}

impl Rule {
    /// Matches a node that may not exist yet; its operation is the pattern's.
    pub(super) fn matches(&self, function: &Function, ty: Ty, flags: Flags, operands: &[NodeId]) -> Option<Bindings> {
        let mut bindings = Bindings { values: [None; NAME_LIMIT], matched: ty };
        let applies = bindings.operation(function, &self.pattern, flags, operands)
            && bindings.is_well_typed(function, &self.result, ty)
            && self.guard.as_ref().is_none_or(|guard| bindings.constant(function, guard, Ty::Bool) == Some(1));
        applies.then_some(bindings)
    }
}

impl Bindings {
    pub(super) fn get(&self, name: usize) -> NodeId {
        self.values[name].expect("a rule's result uses only the names of its pattern")
    }

    pub(super) fn width(&self, function: &Function, of: Option<usize>, ty: Ty) -> u128 {
        u128::from(of.map_or(ty, |name| function[self.get(name)].ty).bits()) & ty.mask()
    }

    fn operation(&mut self, function: &Function, pattern: &Expression, has: Flags, values: &[NodeId]) -> bool {
        let Expression::Apply { op, flags, operands, .. } = pattern else { return false };
        let before = self.values;
        has.contains(*flags)
            && match (&operands[..], values) {
                ([only], &[value]) => self.value(function, only, value),
                ([first, second], &[left, right]) => {
                    (self.value(function, first, left) && self.value(function, second, right))
                        || (op.is_commutative() && {
                            self.values = before;
                            self.value(function, first, right) && self.value(function, second, left)
                        })
                }
                _ => false,
            }
    }

    fn value(&mut self, function: &Function, pattern: &Expression, value: NodeId) -> bool {
        let node = &function[value];
        match *pattern {
            Expression::Name(name, kind) => {
                let fits = match kind {
                    Kind::Any => true,
                    Kind::Truth => node.ty == Ty::Bool,
                    Kind::Number => node.ty != Ty::Bool,
                    Kind::Constant => matches!(node.op, Op::Const(_)),
                };
                fits && *self.values[name].get_or_insert(value) == value
            }
            Expression::Number(number) => {
                function.constant_bits(value).is_some_and(|bits| bits == number as u128 & node.ty.mask())
            }
            Expression::Width(_) => false,
            Expression::Apply { op, .. } => {
                std::mem::discriminant(&op) == std::mem::discriminant(&node.op)
                    && self.operation(function, pattern, node.flags, &node.operands)
            }
        }
    }

    /// The type of an expression, unless its place decides that.
    fn type_of(&self, function: &Function, expression: &Expression) -> Option<Ty> {
        match expression {
            Expression::Name(name, _) | Expression::Apply { cast_to: Some(CastTo::Name(name)), .. } => {
                Some(function[self.get(*name)].ty)
            }
            Expression::Apply { cast_to: Some(CastTo::Matched), .. } => Some(self.matched),
            Expression::Apply { op, .. } if op.is_comparison() => Some(Ty::Bool),
            Expression::Apply { op, operands, .. } if !is_cast(*op) => {
                operands.iter().find_map(|it| self.type_of(function, it))
            }
            Expression::Apply { .. } | Expression::Number(_) | Expression::Width(_) => None,
        }
    }

    /// The types of an operation's operands, if its result has the type `ty`.
    pub(super) fn operand_types(&self, function: &Function, op: Op, operands: &[Expression], ty: Ty) -> [Ty; 2] {
        if op == Op::PtrAdd {
            return [ty, Ty::Int(ty.bits() as u8)];
        }
        let own =
            || operands.iter().find_map(|it| self.type_of(function, it)).expect("an operand has a type of its own");
        [if op.is_comparison() || is_cast(op) { own() } else { ty }; 2]
    }

    fn is_well_typed(&self, function: &Function, expression: &Expression, ty: Ty) -> bool {
        match expression {
            Expression::Name(name, _) => function[self.get(*name)].ty == ty,
            Expression::Number(_) | Expression::Width(_) => true,
            Expression::Apply { op, operands, .. } => {
                let types = self.operand_types(function, *op, operands, ty);
                // An `Int` is never cut down to a `Bool`, except as a constant.
                let cuts_to_bool =
                    is_cast(*op) && ty == Ty::Bool && self.constant(function, &operands[0], types[0]).is_none();
                !cuts_to_bool
                    && operands.iter().zip(types).all(|(operand, ty)| self.is_well_typed(function, operand, ty))
            }
        }
    }

    /// The value of an expression that has only constants in it.
    pub(super) fn constant(&self, function: &Function, expression: &Expression, ty: Ty) -> Option<u128> {
        match expression {
            Expression::Name(name, _) => function.constant_bits(self.get(*name)),
            Expression::Number(number) => Some(*number as u128 & ty.mask()),
            Expression::Width(of) => Some(self.width(function, *of, ty)),
            Expression::Apply { op, operands, .. } => {
                let types = self.operand_types(function, *op, operands, ty);
                let values = operands.iter().zip(types).map(|(operand, ty)| self.constant(function, operand, ty));
                evaluate(*op, ty, types[0], &values.collect::<Option<SmallVec<[u128; 2]>>>()?)
            }
        }
    }
}

#[cfg(test)]
mod tests;
