//! One function's graph: nodes in nested regions, with gammas for choices and thetas for loops.
//!
//! A region lists its nodes in an order in which they can run. A node may use any earlier value of its own or of an
//! enclosing region, and any leaf. Values leave a region only through ports. Nodes are never freed, so a node keeps
//! its number across stages; what no region lists is gone. [`verify`](crate::verify) lists the invariants.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Flags, GlobalId, Location, Names, Op, StateUse, Ty, TypeId};

define_index_type! {
    /// A node, and so the one value that it gives.
    pub struct NodeId = u32;
}
define_index_type! { pub struct RegionId = u32; }
define_index_type! { pub struct GammaId = u32; }
define_index_type! { pub struct ThetaId = u32; }
define_index_type! { pub struct SlotId = u32; }

/// How many nodes a question about a value looks through.
const LOOK_THROUGH: usize = 8;

pub type Operands = SmallVec<[NodeId; 4]>;

/// As `Operands::from_slice`, which calls `memcpy`.
#[inline]
pub(crate) fn copy_operands(operands: &[NodeId]) -> Operands {
    if operands.len() > 4 {
        return Operands::from_slice(operands);
    }
    Operands::from_buf_and_len(first_operands(operands), operands.len())
}

/// The entry state fills the places that are left.
#[inline]
pub(crate) fn first_operands(operands: &[NodeId]) -> [NodeId; 4] {
    std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Function::ENTRY))
}

#[derive(Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    pub ty: Ty,
    pub flags: Flags,
    /// Present just if the operation uses the state.
    pub state: Option<NodeId>,
    pub operands: Operands,
    pub at: Location,
}

impl Clone for Node {
    #[inline]
    fn clone(&self) -> Node {
        Node { operands: copy_operands(&self.operands), ..*self }
    }
}

impl Node {
    #[inline]
    pub fn new(op: Op, ty: Ty, operands: &[NodeId], at: Location) -> Node {
        Node { op, ty, flags: Flags::empty(), state: None, operands: copy_operands(operands), at }
    }

    #[must_use]
    pub fn after(self, state: NodeId) -> Node {
        Node { state: Some(state), ..self }
    }

    #[must_use]
    pub fn with(self, flags: Flags) -> Node {
        Node { flags, ..self }
    }

    #[inline]
    pub fn state_use(&self) -> StateUse {
        self.op.state_use(self.flags)
    }

    /// The operands, then the state.
    pub fn inputs(&self) -> impl Iterator<Item = NodeId> {
        self.operands.iter().copied().chain(self.state)
    }
}

/// A choice: the selector says which one arm runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gamma {
    /// Without cases the selector is a `Bool`: arm 0 runs if it is false, and arm 1 if it is true.
    pub arms: SmallVec<[RegionId; 2]>,
    pub cases: Option<Cases>,
    pub outputs: Vec<GammaOutput>,
    pub hint: Hint,
}

impl Gamma {
    /// What a value after the gamma is when that took this arm: the arm's result for one of its ports, or else itself.
    pub(crate) fn through(&self, arm: u32, value: NodeId) -> NodeId {
        self.outputs.iter().find(|output| output.port == value).map_or(value, |output| output.result(arm))
    }
}

/// Which arm each value of an integer selector takes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cases {
    /// Sorted and apart. Before `bind` the bounds are the source's values; after it, they are the selector's bits
    /// read as a signed number.
    pub ranges: Vec<Case>,
    pub default: u32,
    /// How often a profile saw each arm taken, from 0 to 1; or empty.
    pub shares: Vec<f32>,
}

/// The values from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub arm: u32,
}

impl Cases {
    pub fn arm_for(&self, value: i128) -> u32 {
        let index = self.ranges.partition_point(|case| case.high < value);
        self.ranges.get(index).filter(|case| case.low <= value).map_or(self.default, |case| case.arm)
    }
}

/// A value that leaves a gamma. Only the arms that differ from the default are listed, which keeps wide gammas small.
#[derive(Clone, Debug, PartialEq)]
pub struct GammaOutput {
    pub port: NodeId,
    /// A value from outside the gamma.
    pub default: NodeId,
    pub results: ArmResults,
}

/// Values by arm, sorted.
pub type ArmResults = SmallVec<[(u32, NodeId); 2]>;

impl GammaOutput {
    #[inline]
    pub fn result(&self, arm: u32) -> NodeId {
        self.results.binary_search_by_key(&arm, |&(arm, _)| arm).map_or(self.default, |index| self.results[index].1)
    }

    pub fn set_result(&mut self, arm: u32, value: NodeId) {
        match self.results.binary_search_by_key(&arm, |&(arm, _)| arm) {
            Ok(index) => self.results[index].1 = value,
            Err(index) => self.results.insert(index, (arm, value)),
        }
    }

    /// The default, then the listed results.
    pub fn values(&self) -> impl Iterator<Item = NodeId> {
        std::iter::once(self.default).chain(self.results.iter().map(|&(_, value)| value))
    }
}

/// What the source says about a choice.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hint {
    pub spelling: Spelling,
    /// How often a two-way condition holds, from 0 to 1.
    pub probability: Option<f32>,
    /// How often a branch predictor gets it right, from 0 to 1.
    pub predictability: Option<f32>,
    /// Whether those two come from a profile.
    pub is_measured: bool,
    pub order: Option<Order>,
}

/// The form that the source demands for a choice. No rewrite fuses such a gamma or moves code into it, and `decide`
/// obeys or fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Select,
    Branch,
}

impl Hint {
    pub fn spelled(spelling: Spelling) -> Hint {
        Hint { spelling, ..Hint::default() }
    }

    /// The same hint for the opposite condition.
    #[must_use]
    pub fn negated(self) -> Hint {
        Hint { probability: self.probability.map(|holds| 1.0 - holds), ..self }
    }
}

/// How a choice was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// An `if`, a `switch`, or the test of a loop.
    #[default]
    Statement,
    /// A `?:`, or a `&&` or `||` whose value is kept.
    Expression,
    /// The source has no such choice: restructuring made it, to dispatch on an auxiliary predicate.
    Auxiliary,
}

/// A loop whose body runs once, and again while `repeat` holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Theta {
    pub body: RegionId,
    pub variables: Vec<ThetaVariable>,
    pub outputs: Vec<ThetaOutput>,
    /// A `Bool`, as at the end of the body.
    pub repeat: NodeId,
    /// Whether never ending is defined behaviour. Such a theta replaces the state even if it writes nothing.
    pub may_loop_forever: bool,
    /// How often a profile saw the body run for each time that the loop was reached.
    pub trips: Option<f32>,
}

/// A value that goes round a theta. Its port is visible in the body only.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ThetaVariable {
    pub port: NodeId,
    pub initial: NodeId,
    /// As at the end of the body; read only if the loop repeats.
    pub next: NodeId,
}

/// A value that leaves a theta: `value` as at the end of the last iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ThetaOutput {
    pub port: NodeId,
    pub value: NodeId,
}

/// A local in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// For people; may be empty.
    pub name: String,
    pub shape: Shape,
}

/// The room that an object needs: by its type before `bind`, and in bytes after.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Typed(TypeId),
    Bytes { size: u64, align: u64 },
}

impl Shape {
    /// The size and alignment of a bound object.
    pub fn bytes(self) -> (u64, u64) {
        match self {
            Shape::Bytes { size, align } => (size, align),
            Shape::Typed(_) => panic!("the size of an object is not known before bind"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    /// The function's name, signature and attributes.
    pub global: GlobalId,
    pub nodes: IndexVec<NodeId, Node>,
    pub regions: IndexVec<RegionId, Vec<NodeId>>,
    pub gammas: IndexVec<GammaId, Gamma>,
    pub thetas: IndexVec<ThetaId, Theta>,
    pub slots: IndexVec<SlotId, Slot>,
    /// The `Parameter` leaves, by number.
    pub parameters: Vec<NodeId>,
    /// What it returns: a scalar or nothing, and after `abi` the pieces.
    pub results: Vec<NodeId>,
    /// The state in which it returns.
    pub exit: NodeId,
    /// Whether it calls something like `setjmp`. If so it keeps its locals in memory, shares no slots and is not inlined.
    pub returns_twice: bool,
    /// The parameters, as bits by their numbers, that are `restrict`: what is written during a call and reached through
    /// one of them is reached through nothing else. The rewrites end by clearing it, since `abi` numbers them anew.
    pub restricted: u64,
    pub names: Names<NodeId>,
    /// How often a profile saw it called, in thousandths of the profile's highest count.
    pub heat: Option<f32>,
    leaves: FxHashMap<(Op, Ty), NodeId>,
}

impl Function {
    /// The region that is the function's body.
    pub const BODY: RegionId = RegionId::from_raw_unchecked(0);
    /// The state on entry.
    pub const ENTRY: NodeId = NodeId::from_raw_unchecked(0);
    /// How deep regions may nest, as they do once for each early return. Whatever makes a graph refuses more.
    pub const DEPTH_LIMIT: u32 = 250_000;
    /// How deep thetas may nest, likewise.
    pub const LOOP_DEPTH_LIMIT: u32 = 1000;

    /// A function that does nothing.
    pub fn new(global: GlobalId) -> Function {
        let mut function = Function {
            global,
            nodes: IndexVec::new(),
            regions: IndexVec::from_vec(vec![Vec::new()]),
            gammas: IndexVec::new(),
            thetas: IndexVec::new(),
            slots: IndexVec::new(),
            parameters: Vec::new(),
            results: Vec::new(),
            exit: Function::ENTRY,
            returns_twice: false,
            restricted: 0,
            names: Names::new(false),
            heat: None,
            leaves: FxHashMap::default(),
        };
        function.leaf(Op::Entry, Ty::State);
        function
    }

    /// Makes a node, which the caller then lists in a region.
    #[inline]
    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node)
    }

    /// Makes a node at the end of a region.
    pub fn append(&mut self, region: RegionId, node: Node) -> NodeId {
        let id = self.add(node);
        self.regions[region].push(id);
        id
    }

    pub fn add_region(&mut self) -> RegionId {
        self.regions.push(Vec::new())
    }

    pub fn add_port(&mut self, ty: Ty, at: Location) -> NodeId {
        self.add(Node::new(Op::Port, ty, &[], at))
    }

    pub fn leaf(&mut self, op: Op, ty: Ty) -> NodeId {
        debug_assert!(op.is_leaf());
        *self.leaves.entry((op, ty)).or_insert_with(|| self.nodes.push(Node::new(op, ty, &[], Location::NONE)))
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Ty, bits: u128) -> NodeId {
        self.leaf(Op::constant(bits & ty.mask()), ty)
    }

    pub fn boolean(&mut self, value: bool) -> NodeId {
        self.constant(Ty::Bool, value.into())
    }

    pub fn undef(&mut self, ty: Ty) -> NodeId {
        self.leaf(Op::Undef, ty)
    }

    /// The zero-extended bits of a constant.
    #[inline]
    pub fn constant_bits(&self, node: NodeId) -> Option<u128> {
        match self[node].op {
            Op::Const(bits) => Some(bits.get()),
            _ => None,
        }
    }

    /// The value of a constant, read as two's complement.
    #[inline]
    pub fn constant_signed(&self, node: NodeId) -> Option<i128> {
        self.constant_bits(node).map(|bits| self[node].ty.signed(bits))
    }

    /// Whether a node is the `Result` of a volatile load. It stays even if nothing uses it, since it tells the width.
    #[inline]
    pub fn is_volatile_result(&self, node: NodeId) -> bool {
        matches!(self[node].op, Op::Result(_)) && matches!(self[self[node].operands[0]].op, Op::Load(_))
    }

    #[inline]
    pub fn is_undef(&self, node: NodeId) -> bool {
        self[node].op == Op::Undef
    }

    /// An address as another plus a constant number of bytes.
    #[inline]
    pub fn base_and_offset(&self, address: NodeId) -> (NodeId, i64) {
        let (mut base, mut offset) = (address, 0i64);
        for _ in 0..LOOK_THROUGH {
            let node = &self[base];
            let Some(step) = (node.op == Op::PtrAdd).then(|| self.constant_signed(node.operands[1])).flatten() else {
                break;
            };
            (base, offset) = (node.operands[0], offset.wrapping_add(step as i64));
        }
        (base, offset)
    }

    /// The alignment in bytes that the addresses of a bound `Copy` or `Fill` are known to have.
    pub fn bulk_alignment(&self, node: NodeId) -> u64 {
        let bytes = self[node].operands.get(3).and_then(|&bytes| self.constant_bits(bytes));
        1 << bytes.filter(|&bytes| bytes > 0).map_or(0, |bytes| bytes.trailing_zeros().min(30))
    }

    /// The one value that decides `value`, through comparisons with constants, masks, negations and changes of width.
    pub fn deciding_value(&self, mut value: NodeId) -> NodeId {
        for _ in 0..LOOK_THROUGH {
            let node = &self[value];
            let tests = node.op.is_comparison() || node.op == Op::And;
            value = match node.operands[..] {
                [operand] if matches!(node.op, Op::Not | Op::ZExt | Op::SExt | Op::Trunc) => operand,
                [left, right] if tests && self.constant_bits(right).is_some() => left,
                [left, right] if tests && self.constant_bits(left).is_some() => right,
                _ => break,
            };
        }
        value
    }

    /// The regions that a gamma or theta node holds.
    #[inline(always)]
    pub fn subregions(&self, node: NodeId) -> &[RegionId] {
        match self[node].op {
            Op::Gamma(gamma) => &self[gamma].arms,
            Op::Theta(theta) => std::slice::from_ref(&self[theta].body),
            _ => &[],
        }
    }

    /// What the source demands of a node, if that is a gamma.
    #[inline]
    pub fn order(&self, node: NodeId) -> Option<Order> {
        if let Op::Gamma(gamma) = self[node].op { self[gamma].hint.order } else { None }
    }

    /// Whether it has, or had before `decide`, a gamma that must be a select. No stage may then make up a jump of its own
    /// to compute a condition's value.
    pub fn has_ordered_select(&self) -> bool {
        self.gammas.iter().any(|gamma| gamma.hint.order == Some(Order::Select))
    }

    /// Whether control never comes out at the end of a region.
    #[inline]
    pub fn ends_unreachable(&self, region: RegionId) -> bool {
        self[region].last().is_some_and(|&last| self[last].op == Op::Unreachable)
    }

    /// Every node in a region at any depth, in running order, a gamma or theta before its contents.
    pub fn nodes_in(&self, region: RegionId) -> Vec<NodeId> {
        let mut found =
            Vec::with_capacity(if region == Function::BODY { self.nodes.len() } else { self[region].len() });
        self.for_each_node(region, &mut |node| found.push(node));
        found
    }

    /// Visits what [`nodes_in`](Self::nodes_in) gives.
    pub fn for_each_node(&self, region: RegionId, visit: &mut impl FnMut(NodeId)) {
        for &node in &self[region] {
            visit(node);
            self.subregions(node).iter().for_each(|&inner| self.for_each_node(inner, visit));
        }
    }

    /// Visits all that a node uses: its inputs and, for a gamma or theta, what its ports are given.
    #[inline]
    pub fn for_each_use(&self, node: NodeId, mut visit: impl FnMut(NodeId)) {
        let node = &self[node];
        node.operands.iter().for_each(|&operand| visit(operand));
        node.state.into_iter().for_each(&mut visit);
        if let Op::Gamma(_) | Op::Theta(_) = node.op {
            self.for_each_given(node.op, &mut visit);
        }
    }

    fn for_each_given(&self, op: Op, visit: &mut dyn FnMut(NodeId)) {
        match op {
            Op::Gamma(gamma) => {
                for output in &self[gamma].outputs {
                    visit(output.default);
                    output.results.iter().for_each(|&(_, value)| visit(value));
                }
            }
            Op::Theta(theta) => {
                let theta = &self[theta];
                theta.variables.iter().flat_map(|variable| [variable.initial, variable.next]).for_each(&mut *visit);
                theta.outputs.iter().map(|output| output.value).chain([theta.repeat]).for_each(visit);
            }
            _ => {}
        }
    }

    /// Replaces all that [`for_each_use`](Self::for_each_use) visits.
    pub fn map_uses(&mut self, node: NodeId, mut map: impl FnMut(NodeId) -> NodeId) {
        let mut update = |value: &mut NodeId| *value = map(*value);
        let node = &mut self.nodes[node];
        node.operands.iter_mut().for_each(&mut update);
        node.state.iter_mut().for_each(&mut update);
        match node.op {
            Op::Gamma(gamma) => {
                for output in &mut self.gammas[gamma].outputs {
                    update(&mut output.default);
                    output.results.iter_mut().for_each(|(_, value)| update(value));
                }
            }
            Op::Theta(theta) => {
                let theta = &mut self.thetas[theta];
                for variable in &mut theta.variables {
                    update(&mut variable.initial);
                    update(&mut variable.next);
                }
                theta.outputs.iter_mut().for_each(|output| update(&mut output.value));
                update(&mut theta.repeat);
            }
            _ => {}
        }
    }

    /// Replaces every use in the whole function, in one walk.
    pub fn map_all_uses(&mut self, mut map: impl FnMut(NodeId) -> NodeId) {
        for node in self.nodes_in(Function::BODY) {
            self.map_uses(node, &mut map);
        }
        self.results.iter_mut().chain([&mut self.exit]).for_each(|value| *value = map(*value));
    }

    /// The ports that a gamma or theta node gives to the region that it is in.
    #[inline]
    pub fn output_ports(&self, node: NodeId) -> SmallVec<[NodeId; 8]> {
        match self[node].op {
            Op::Gamma(gamma) => self[gamma].outputs.iter().map(|output| output.port).collect(),
            Op::Theta(theta) => self[theta].outputs.iter().map(|output| output.port).collect(),
            _ => SmallVec::new(),
        }
    }

    /// Makes room for so many more nodes, with the usual share of leaves.
    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
        self.leaves.reserve(nodes / 8 + 8);
    }

    /// Gives back the room that it has for growing, before it waits for a later stage.
    pub fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.regions.shrink_to_fit();
        self.gammas.shrink_to_fit();
    }

    /// Forgets the leaves made so far, so that a stage can change their types in place and list them again.
    pub(crate) fn forget_leaves(&mut self) {
        self.leaves.clear();
    }

    /// Lists an existing leaf node, unless an equal one is listed already; gives the listed one.
    pub(crate) fn adopt_leaf(&mut self, leaf: NodeId) -> NodeId {
        *self.leaves.entry((self.nodes[leaf].op, self.nodes[leaf].ty)).or_insert(leaf)
    }
}

index_by!(mut Function, nodes, NodeId => Node);
index_by!(mut Function, regions, RegionId => Vec<NodeId>);
index_by!(mut Function, gammas, GammaId => Gamma);
index_by!(mut Function, thetas, ThetaId => Theta);
index_by!(mut Function, slots, SlotId => Slot);
