//! Spells values and operations for people: with the source's names, and with constants written into their users.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use weir_graph::text::Printer;
use weir_graph::{
    Cases, Flags, FloatFormat, Function, GlobalId, Initializer, Module, NodeId, Op, Slot, Term, TermId, Ty, Type,
    TypeId,
};

use super::{Link, Look, printable};

/// How many levels of a portable type or constant are spelled out.
const DEEPEST: u32 = 3;
/// How much of a string literal is shown.
const LONGEST_STRING: usize = 24;

#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    pub module: &'a Module,
}

impl Words<'_> {
    fn printer(&self) -> Printer<'_> {
        Printer { module: self.module }
    }

    pub fn ty(self, ty: Ty) -> String {
        if let Ty::Portable(id) = ty { self.source_type(id, DEEPEST) } else { self.printer().ty(ty) }
    }

    fn source_type(self, id: TypeId, depth: u32) -> String {
        let inner = |id| self.source_type(id, depth.saturating_sub(1));
        match self.module.types[id] {
            Type::Promoted(ty) | Type::PromotedField(ty, _) if depth > 0 => format!("+{}", inner(ty)),
            Type::Common(left, right) if depth > 1 => format!("({}|{})", inner(left), inner(right)),
            Type::Aligned(ty, _) if depth > 0 => inner(ty),
            Type::Array(ty, count) if depth > 0 => format!("{}[{}]", inner(ty), self.term(count, depth - 1)),
            Type::Record(record) if !self.module.types[record].name.is_empty() => {
                printable(&self.module.types[record].name)
            }
            Type::Literal { .. } => "literal".into(),
            Type::Enum { .. } => "enum".into(),
            Type::Sized { .. } => "sized".into(),
            _ => self.printer().ty(Ty::Portable(id)),
        }
    }

    fn term(self, id: TermId, depth: u32) -> String {
        let (inner, ty) = (|id| self.term(id, depth.saturating_sub(1)), |id| self.source_type(id, depth));
        match self.module.types[id] {
            Term::Int(_, bits) => (bits.get() as i128).to_string(),
            Term::Float(_, ref text) => printable(text),
            Term::SizeOf(of) => format!("sizeof({})", ty(of)),
            Term::DataSizeOf(of) => format!("data_sizeof({})", ty(of)),
            Term::AlignOf(of) => format!("alignof({})", ty(of)),
            Term::OffsetOf(record, member) => {
                format!("offsetof({})", printable(&self.module.types[record].members[member as usize].name))
            }
            Term::Min(of) => format!("min({})", ty(of)),
            Term::Max(of) => format!("max({})", ty(of)),
            _ if depth == 0 => "…".into(),
            Term::Unary(Op::Convert, _, operand) => inner(operand),
            Term::Unary(Op::Neg, _, operand) => format!("-{}", inner(operand)),
            Term::Unary(op, _, operand) => format!("{}({})", self.printer().op(op), inner(operand)),
            Term::Binary(op, _, left, right) => format!("{}({}, {})", self.printer().op(op), inner(left), inner(right)),
            Term::Choose(condition, yes, no) => format!("({} ? {} : {})", inner(condition), inner(yes), inner(no)),
        }
    }

    /// A symbol, or the beginning of a string literal.
    fn global(self, id: GlobalId) -> String {
        let global = &self.module[id];
        let literal = global.data().filter(|data| data.constant && global.name.starts_with(".L"));
        let bytes: Vec<i64> = match literal.map(|data| &data.contents) {
            Some(Initializer::Integers(values)) => values.iter().copied().take(LONGEST_STRING + 1).collect(),
            Some(Initializer::Image(image)) => {
                image.bytes.iter().map(|&it| it.into()).take(LONGEST_STRING + 1).collect()
            }
            _ => Vec::new(),
        };
        let signs = bytes.strip_suffix(&[0]).unwrap_or(&bytes);
        if signs.is_empty() || !signs.iter().all(|sign| matches!(sign, 9 | 10 | 13 | 32..127)) {
            return format!("@{}", printable(&global.name));
        }
        let text: String = signs.iter().take(LONGEST_STRING).map(|&sign| char::from(sign as u8)).collect();
        format!("{text:?}{}", if signs.len() > LONGEST_STRING { "…" } else { "" })
    }

    pub fn leaf(self, op: Op, ty: Ty, slots: &[Slot]) -> String {
        match (op, ty) {
            (Op::Const(bits), Ty::Bool) => (bits.get() != 0).to_string(),
            (Op::Const(bits), Ty::Float(FloatFormat::Binary32)) => format!("{:?}", f32::from_bits(bits.get() as u32)),
            (Op::Const(bits), Ty::Float(FloatFormat::Binary64)) => format!("{:?}", f64::from_bits(bits.get() as u64)),
            (Op::Const(bits), Ty::Int(_)) if ty.signed(bits.get()).unsigned_abs() <= 1 << 24 => {
                ty.signed(bits.get()).to_string()
            }
            (Op::Const(bits), _) => format!("{:#x}", bits.get()),
            (Op::Term(term), _) => self.term(term, DEEPEST),
            (Op::Global(global), _) => self.global(global),
            (Op::Slot(slot), _) if !slots[slot.index()].name.is_empty() => {
                format!("&{}", printable(&slots[slot.index()].name))
            }
            _ => self.printer().op(op),
        }
    }

    /// An operation with its flags, and without what only the optimizer needs.
    pub fn operation(self, op: Op, flags: Flags, slots: &[Slot]) -> String {
        let full = self.printer().flagged(op, flags);
        let flags = full.rsplit_once(']').map_or("", |parts| parts.1);
        match op {
            Op::Load(_) | Op::Store(_) | Op::Call(_) if full.contains('[') => {
                format!("{}{flags}", full.split('[').next().unwrap_or_default())
            }
            Op::MachineCall(_) => format!("call{flags}"),
            Op::Result(0) => "result".into(),
            Op::SlotStart(slot) => format!("begin {}", self.leaf(Op::Slot(slot), Ty::Unit, slots)),
            Op::SlotEnd(slot) => format!("end {}", self.leaf(Op::Slot(slot), Ty::Unit, slots)),
            _ => full,
        }
    }
}

pub(super) fn look_of(op: Op, ty: Ty) -> Look {
    match (op, ty) {
        (Op::Select, _) => Look::Select,
        (_, Ty::State) => Look::Effect,
        (_, Ty::Bool) => Look::Predicate,
        _ => Look::Value,
    }
}

/// For each of a switch's arms, the values that take it.
pub(super) fn case_labels(cases: &Cases, arms: usize) -> Vec<String> {
    let mut labels = vec![Vec::new(); arms];
    for case in &cases.ranges {
        let range = if case.low == case.high { case.low.to_string() } else { format!("{}…{}", case.low, case.high) };
        labels[case.arm as usize].push(range);
    }
    labels[cases.default as usize].push("default".into());
    labels.into_iter().map(|values| values.join(" ")).collect()
}

/// The exit of a block that ends in a switch. `target` names where an arm goes.
pub(super) fn switch(selector: &str, cases: &Cases, arms: usize, target: impl Fn(usize) -> String) -> String {
    let arms = case_labels(cases, arms).into_iter().enumerate().map(|(arm, label)| format!("{label}: {}", target(arm)));
    format!("switch {selector} {}", arms.collect::<Vec<_>>().join(", "))
}

/// Spells the nodes of one function.
pub(super) struct Speller<'a> {
    pub words: Words<'a>,
    pub function: &'a Function,
    /// Names for the ports and selects that rewrites made, from the values that flow into them.
    guessed: FxHashMap<NodeId, Arc<str>>,
}

impl<'a> Speller<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> Speller<'a> {
        Speller { words: Words { module }, function, guessed: FxHashMap::default() }
    }

    fn name(&self, value: NodeId) -> Option<&Arc<str>> {
        self.function.names.get(value).or_else(|| self.guessed.get(&value))
    }

    /// Names a value that has no name after its sources, if those that have one agree.
    pub fn guess_name(&mut self, value: NodeId, sources: impl IntoIterator<Item = NodeId>) {
        let is_shared = |source: NodeId| self.function[source].op.is_leaf();
        let mut names = sources.into_iter().filter(|&it| !is_shared(it)).filter_map(|it| self.name(it));
        let name = names.next().filter(|&first| names.all(|name| name == first)).cloned();
        self.guessed.extend(name.map(|name| (value, name)));
    }

    pub fn is_auxiliary(&self, value: NodeId) -> bool {
        self.function[value].flags.contains(Flags::AUXILIARY)
    }

    pub fn value(&self, value: NodeId) -> String {
        let node = &self.function[value];
        match (node.op, self.name(value)) {
            (Op::Parameter(_), Some(name)) => format!("%{}", printable(name)),
            (op, _) if op.is_leaf() => self.words.leaf(op, node.ty, &self.function.slots.raw),
            _ if self.is_auxiliary(value) => format!("%aux.{}", value.index()),
            (_, Some(name)) => format!("%{}.{}", printable(name), value.index()),
            (_, None) => format!("%{}", value.index()),
        }
    }

    pub fn values(&self, values: &[NodeId]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    /// A node that is no gamma, theta or port.
    pub fn node(&self, id: NodeId) -> String {
        let node = &self.function[id];
        let operation = self.words.operation(node.op, node.flags, &self.function.slots.raw);
        let ty = match (node.op, node.ty) {
            (Op::PtrAdd, _) | (_, Ty::Bool | Ty::State) => String::new(),
            (_, ty) => format!(" {}", self.words.ty(ty)),
        };
        let operands = match (node.op, &node.operands[..]) {
            (Op::Call(_) | Op::MachineCall(_), [callee, rest @ ..]) => {
                format!("{}({})", self.value(*callee), self.values(rest))
            }
            (Op::Select, &[condition, yes, no]) => {
                format!("{} ? {} : {}", self.value(condition), self.value(yes), self.value(no))
            }
            (_, operands) => self.values(operands),
        };
        let sign = if node.ty == Ty::State { ":" } else { " =" };
        format!("{}{sign} {operation}{ty} {operands}", self.value(id)).trim_end().to_owned()
    }

    pub fn link(&self, value: NodeId) -> Link {
        match self.function[value].ty {
            Ty::State => Link::State,
            Ty::Bool => Link::Predicate,
            _ if self.is_auxiliary(value) => Link::Predicate,
            _ => Link::Value,
        }
    }
}
