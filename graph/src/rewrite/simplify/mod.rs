//! One forward walk that folds constants, applies the rules, numbers values, forwards loads and carries the facts of
//! the enclosing gammas. It leaves dead nodes behind.

mod arithmetic;
mod calls;
mod gammas;
mod invariants;
mod joins;
mod memory;
mod thetas;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::alias::{Aliasing, Writes};
use super::facts::{Facts, Scoped};
use super::pattern::{Bindings, Expression, is_cast, rules_for};
use super::{Context, Pass};
use crate::evaluate::evaluate;
use crate::function::{copy_operands, first_operands};
use crate::{Builder, Flags, Function, Location, Names, Node, NodeId, Op, Operands, RegionId, StateUse, ThetaId, Ty};

/// How far the pipeline has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Inlining may yet bring constants.
    Early,
    /// It is over: what is not constant now never will be.
    Late,
    /// The graph is legal for the target, and gets no operation that a target may lack.
    Legal,
}

/// How many rewrites deep one node may be taken.
const REWRITE_DEPTH: u32 = 12;

/// Whether a walk first looks for what holds on every trip of each theta, which takes a walk of its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Loops {
    Studied,
    Unstudied,
}

/// Says whether it leaves the states as [`Function::thread_state`] would.
pub(super) fn simplify(function: &mut Function, context: Context, phase: Phase, loops: Loops) -> bool {
    let aliasing = Aliasing::new(context, function);
    let mut simplifier = Simplifier {
        loop_writes: aliasing.loop_writes(function),
        claims: if loops == Loops::Studied { invariants::find_claims(function) } else { FxHashMap::default() },
        needed_whole: if context.prices.has_barrel_shifter { FixedBitSet::new() } else { needed_whole(function) },
        values: function.nodes.indices().map(Value::new).collect(),
        constants: Vec::new(),
        numbers: Scoped::new(),
        contents: Scoped::new(),
        facts: Facts::for_function(function),
        joins: Scoped::new(),
        joining_gammas: Scoped::new(),
        here: Rebuilt {
            nodes: Vec::new(),
            state: Function::ENTRY,
            writes: Writes::default(),
            depth: 0,
            stopped: false,
        },
        at: Location::NONE,
        rewrites: 0,
        is_threaded: true,
        aliasing,
        function,
        context,
        phase,
    };
    simplifier.visit_all(Function::BODY);
    for index in 0..simplifier.function.results.len() {
        simplifier.function.results[index] = simplifier.result(simplifier.function.results[index]);
    }
    let mut names = std::mem::replace(&mut simplifier.function.names, Names::new(false));
    names.hand_on(|value| simplifier.replacement(value));
    simplifier.function.names = names;
    let Simplifier { here: Rebuilt { nodes, state, .. }, is_threaded, .. } = simplifier;
    (function[Function::BODY], function.exit) = (nodes, state);
    is_threaded
}

fn needed_whole(function: &Function) -> FixedBitSet {
    let mut needed = FixedBitSet::with_capacity(function.nodes.len());
    let is_arithmetic =
        |it: &Node| matches!(it.op, Op::Add | Op::Sub | Op::Mul) && function.constant_bits(it.operands[1]).is_none();
    // A test for equality may be an overflow check, which the rules know only in its narrow form.
    for id in function
        .nodes_in(Function::BODY)
        .into_iter()
        .filter(|&id| !matches!(function[id].op, Op::Trunc | Op::Eq | Op::Ne))
    {
        function.for_each_use(id, |value| needed.extend(is_arithmetic(&function[value]).then_some(value.index())));
    }
    needed
}

/// What the walk has found out about a value.
#[derive(Clone, Copy)]
struct Value {
    /// What stands for it.
    replacement: NodeId,
    /// The constant that it is in the present arm.
    constant: Option<NodeId>,
    /// How many regions lie round its definition.
    depth: u32,
}

impl Value {
    fn new(node: NodeId) -> Value {
        Value { replacement: node, constant: None, depth: 0 }
    }
}

#[inline]
fn operand_for(values: &IndexVec<NodeId, Value>, mut value: NodeId) -> NodeId {
    loop {
        match values.get(value) {
            Some(known) if known.replacement != value => value = known.replacement,
            known => return known.and_then(|it| it.constant).unwrap_or(value),
        }
    }
}

/// The region that is being rebuilt.
struct Rebuilt {
    nodes: Vec<NodeId>,
    state: NodeId,
    writes: Writes,
    depth: u32,
    /// Whether it has come to an `Unreachable`.
    stopped: bool,
}

/// An operation with its operands; unused places hold the entry state.
type Computation = (Op, Ty, [NodeId; 4]);

struct Simplifier<'a> {
    function: &'a mut Function,
    context: Context<'a>,
    phase: Phase,
    aliasing: Aliasing<'a>,
    loop_writes: IndexVec<ThetaId, Writes>,
    claims: FxHashMap<ThetaId, Vec<invariants::Claim>>,
    /// Where registers are narrow: the sums and products that stay, so that cutting them is cheaper than making a narrow one.
    needed_whole: FixedBitSet,
    values: IndexVec<NodeId, Value>,
    /// The values that have a `constant`, innermost last.
    constants: Vec<NodeId>,
    numbers: Scoped<Computation, NodeId>,
    /// For an address, a value that was there and the state in which it was.
    contents: Scoped<NodeId, (NodeId, NodeId)>,
    facts: Facts,
    /// For a state port, the state before its gamma or theta and what may have been written since.
    joins: Scoped<NodeId, (NodeId, Writes)>,
    /// For the state port of a gamma, that gamma.
    joining_gammas: Scoped<NodeId, NodeId>,
    here: Rebuilt,
    at: Location,
    /// How many rewrites are under way.
    rewrites: u32,
    is_threaded: bool,
}

impl Simplifier<'_> {
    /// The constant that a value is here, or else what stands for it.
    fn operand(&self, value: NodeId) -> NodeId {
        operand_for(&self.values, value)
    }

    /// An output that was merged with its twin follows it, if that is then replaced too.
    fn replacement(&self, mut value: NodeId) -> NodeId {
        while let Some(next) = self.values.get(value).map(|it| it.replacement).filter(|&next| next != value) {
            value = next;
        }
        value
    }

    /// What a region gives for a value at its end. A number is not traded for a constant that it equals only here,
    /// since the port could then no longer be seen to pass it on unchanged.
    fn result(&mut self, value: NodeId) -> NodeId {
        match self.function[value].ty {
            ty if self.here.stopped => self.function.undef(ty),
            Ty::Bool => self.operand(value),
            _ => self.replacement(value),
        }
    }

    #[inline]
    fn value_mut(&mut self, value: NodeId) -> &mut Value {
        if self.values.len() <= value.index() {
            self.add_values();
        }
        &mut self.values[value]
    }

    #[cold]
    fn add_values(&mut self) {
        self.values.extend((self.values.len()..self.function.nodes.len()).map(|index| Value::new(NodeId::new(index))));
    }

    /// Whether a value is defined in the present region or round it.
    fn is_outside(&self, value: NodeId) -> bool {
        self.values.get(value).is_none_or(|it| it.depth <= self.here.depth)
    }

    fn define(&mut self, value: NodeId) {
        self.value_mut(value).depth = self.here.depth;
    }

    fn emit(&mut self, node: NodeId) {
        self.define(node);
        self.here.nodes.push(node);
    }

    /// Rebuilds a region within the present one. What `inside` learns is forgotten afterwards.
    fn nested<T>(&mut self, region: RegionId, state: NodeId, inside: impl FnOnce(&mut Self) -> T) -> (T, Rebuilt) {
        let marks = (self.numbers.mark(), self.contents.mark(), self.facts.mark(), self.constants.len());
        let nodes = Vec::with_capacity(self.function[region].len());
        let place = Rebuilt { nodes, state, writes: Writes::default(), depth: self.here.depth + 1, stopped: false };
        let outer = std::mem::replace(&mut self.here, place);
        let found = inside(self);
        let mut place = std::mem::replace(&mut self.here, outer);
        self.function[region] = std::mem::take(&mut place.nodes);
        self.numbers.reset(marks.0);
        self.contents.reset(marks.1);
        self.facts.reset(marks.2);
        self.constants.drain(marks.3..).for_each(|value| self.values[value].constant = None);
        (found, place)
    }

    /// Moves the nodes of a region into the present one.
    fn visit_all(&mut self, region: RegionId) {
        for id in std::mem::take(&mut self.function[region]) {
            if self.here.stopped {
                break;
            }
            self.visit(id);
        }
    }

    fn visit(&mut self, id: NodeId) {
        for operand in &mut self.function.nodes[id].operands {
            *operand = operand_for(&self.values, *operand);
        }
        let node = &self.function[id];
        self.at = node.at;
        let value = match (node.op, node.state_use()) {
            (Op::Gamma(gamma), _) => return self.gamma(id, gamma),
            (Op::Theta(theta), _) => return self.theta(id, theta),
            (Op::Result(_), _) => match self.known_result(id) {
                Some(value) => value,
                None => return self.emit(id),
            },
            (Op::Materialize, _) => return self.emit(id),
            (_, StateUse::Replaces) => return self.effect(id),
            (_, StateUse::Reads) => self.load(id),
            (_, StateUse::None | StateUse::LowerBound) => {
                let operands = copy_operands(&node.operands);
                self.compute(node.op, node.ty, node.flags, operands, Some(id))
            }
        };
        self.value_mut(id).replacement = value;
    }

    fn allows(&self, pass: Pass) -> bool {
        self.context.gate.allows(pass)
    }

    /// The simplest value that an operation has here. Emits what is needed for that.
    fn build(&mut self, op: Op, ty: Ty, operands: &[NodeId]) -> NodeId {
        self.compute(op, ty, Flags::empty(), copy_operands(operands), None)
    }

    /// As [`build`](Self::build); if a node is needed, `spare` becomes it.
    fn compute(&mut self, op: Op, ty: Ty, flags: Flags, mut operands: Operands, spare: Option<NodeId>) -> NodeId {
        let function = &*self.function;
        let is_constant = |value: NodeId| matches!(function[value].op, Op::Const(_));
        if op.is_commutative() && is_constant(operands[0]) {
            operands.swap(0, 1);
        }
        if operands.iter().all(|&operand| is_constant(operand)) && !operands.is_empty() {
            let bits: SmallVec<[u128; 3]> = operands.iter().filter_map(|&it| function.constant_bits(it)).collect();
            let folded = if op == Op::IsConstant { Some(1) } else { evaluate(op, ty, function[operands[0]].ty, &bits) };
            if let Some(bits) = folded.filter(|_| op == Op::IsConstant || self.allows(Pass::Fold)) {
                return self.function.constant(ty, bits);
            }
        }
        if self.rewrites < REWRITE_DEPTH {
            self.rewrites += 1;
            let simpler = self.by_rule(op, ty, flags, &operands).or_else(|| self.by_facts(op, ty, flags, &operands));
            self.rewrites -= 1;
            if let Some(value) = simpler {
                return value;
            }
        }
        let mut computation: Computation = (op, ty, first_operands(&operands));
        if op.is_commutative() && computation.2[0] > computation.2[1] {
            computation.2.swap(0, 1);
        }
        if let Some(known) =
            self.numbers.get(&computation).filter(|_| operands.len() <= 4 && self.allows(Pass::NumberValues))
        {
            self.function[known].flags &= flags;
            return known;
        }
        let bits = self.facts.bits_of(self.function, op, ty, &operands);
        if bits == 0 && self.allows(Pass::Facts) {
            return self.function.constant(ty, 0);
        }
        let state = (op.state_use(flags) != StateUse::None).then_some(self.here.state);
        let node = Node { op, ty, flags, state, operands, at: self.at };
        let id = match spare {
            Some(id) => {
                self.function[id] = node;
                id
            }
            None => self.function.add(node),
        };
        self.facts.set_possible_bits(id, bits);
        self.numbers.insert(computation, id);
        self.emit(id);
        id
    }

    fn by_rule(&mut self, op: Op, ty: Ty, flags: Flags, operands: &[NodeId]) -> Option<NodeId> {
        if op == Op::Trunc && self.needed_whole.contains(operands[0].index()) {
            return None;
        }
        let (rule, bindings) = rules_for(self.function, op, operands).find_map(|rule| {
            let bindings = rule.matches(self.function, ty, flags, operands)?;
            let is_legal = match self.phase {
                Phase::Legal => {
                    ![Op::RotateLeft, Op::UMulHigh, Op::URem, Op::SRem].iter().any(|&it| rule.result.mentions(it))
                }
                Phase::Early | Phase::Late => {
                    self.context.prices.has_barrel_shifter || !rule.result.mentions(Op::UMulHigh)
                }
            };
            (is_legal && self.context.gate.allows_rule(rule.name)).then_some((rule, bindings))
        })?;
        Some(self.instantiate(&rule.result, &bindings, ty))
    }

    fn instantiate(&mut self, expression: &Expression, bindings: &Bindings, ty: Ty) -> NodeId {
        match *expression {
            Expression::Name(name, _) => bindings.get(name),
            Expression::Number(number) => self.function.constant(ty, number as u128),
            Expression::Width(of) => self.function.constant(ty, bindings.width(self.function, of, ty)),
            Expression::Apply { op, flags, ref operands, .. } => {
                let types = bindings.operand_types(self.function, op, operands, ty);
                let values: Operands =
                    operands.iter().zip(types).map(|(it, ty)| self.instantiate(it, bindings, ty)).collect();
                if is_cast(op) && types[0] == ty {
                    return values[0];
                }
                let op = if is_cast(op) && types[0].bits() > ty.bits() { Op::Trunc } else { op };
                self.compute(op, ty, flags, values, None)
            }
        }
    }

    /// Visits the nodes that `make` builds, and gives what stands for the value that it returns.
    fn expand(&mut self, make: impl FnOnce(&mut Builder) -> NodeId) -> NodeId {
        let mut nodes = Vec::new();
        let value = make(&mut Builder { function: self.function, nodes: &mut nodes, at: self.at });
        nodes.into_iter().for_each(|node| self.visit(node));
        self.replacement(value)
    }
}
