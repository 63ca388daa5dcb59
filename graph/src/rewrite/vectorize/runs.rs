//! Makes one vector store of a run of like stores to neighbouring places. Their values must be constants, one value, or
//! the same arithmetic on neighbouring loads. When optimizing for size, they must be zeros or plain loads.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::registers::Registers;
use crate::rewrite::alias::{Access, Aliasing, Object};
use crate::rewrite::{Context, Pass};
use crate::{Alias, Flags, Function, LaneOp, NodeId, Op, RegionId, Shift, StateUse, Ty, VectorUnit};

/// How many nodes a run may be spread over, and how deep its arithmetic may be.
const WINDOW: usize = 192;
const DEPTH: u32 = 8;

type Row = SmallVec<[NodeId; 16]>;

/// Says whether any run was found.
pub(in crate::rewrite) fn vectorize_runs(function: &mut Function, context: Context) -> bool {
    let Some(how) = context.prices.vectors else { return false };
    let mut runs = Vec::new();
    find_runs(function, Function::BODY, &mut runs);
    if runs.is_empty() {
        return false;
    }
    let (aliasing, mut uses, mut is_changed) = (Aliasing::new(context, function), vec![0; function.nodes.len()], false);
    for id in function.nodes_in(Function::BODY) {
        function.for_each_use(id, |it| uses[it.index()] += 1);
    }
    function.results.iter().for_each(|it| uses[it.index()] += 1);
    for runs in runs.chunk_by(|a, b| a.0 == b.0) {
        let region = runs[0].0;
        let nodes = function[region].clone();
        let places = nodes.iter().copied().zip(0..).collect();
        let mut merger =
            Merger { context, aliasing: &aliasing, uses: &uses, nodes, places, made: FxHashMap::default() };
        runs.iter().for_each(|it| merger.merge_all(function, how.unit, &it.1));
        is_changed |= !merger.made.is_empty();
        let each = merger.nodes.iter().map(|id| merger.made.get(id).map_or(std::slice::from_ref(id), |it| &it.0[..]));
        function[region] = each.flatten().copied().collect();
    }
    if is_changed {
        function.thread_state();
    }
    is_changed
}

/// The base, the offset and the type of a plain load or store of a lane.
fn place(function: &Function, id: NodeId) -> Option<(NodeId, i64, Ty)> {
    let node = &function[id];
    let ty = match node.op {
        Op::Load(_) => node.ty,
        Op::Store(_) => function[node.operands[1]].ty,
        _ => return None,
    };
    let is_lane = matches!(ty, Ty::Int(_) | Ty::Ptr(_) | Ty::Float(_)) && ty.bits() <= 64;
    let (base, offset) = function.base_and_offset(node.operands[0]);
    (is_lane && !node.flags.contains(Flags::VOLATILE)).then_some((base, offset, ty))
}

/// Lists the stores of one size that follow each other in memory for 16 bytes or more, each run with its region.
fn find_runs(function: &Function, region: RegionId, runs: &mut Vec<(RegionId, Vec<NodeId>)>) {
    let (mut stores, mut stretch) = (SmallVec::<[_; 16]>::new(), 0);
    for &id in &function[region] {
        match function[id].op {
            Op::Store(_) => {
                stores.extend(place(function, id).map(|(base, offset, ty)| ((stretch, base, ty.bytes()), offset, id)))
            }
            Op::Gamma(_) | Op::Theta(_) | Op::Call(_) => stretch += 1,
            _ => {}
        }
    }
    stores.sort_unstable();
    let all = stores.chunk_by(|a, b| a.0 == b.0 && a.1.checked_add(a.0.2 as i64) == Some(b.1));
    runs.extend(
        all.filter(|it| it.len() as u64 * it[0].0.2 >= 16).map(|it| (region, it.iter().map(|it| it.2).collect())),
    );
    for &id in &function[region] {
        function.subregions(id).iter().for_each(|&inner| find_runs(function, inner, runs));
    }
}

/// Works on one region.
struct Merger<'a> {
    context: Context<'a>,
    aliasing: &'a Aliasing<'a>,
    uses: &'a [u32],
    nodes: Vec<NodeId>,
    places: FxHashMap<NodeId, usize>,
    /// For each store that has been merged, the nodes that take its place, and the accesses that have come to be there.
    made: FxHashMap<NodeId, (Vec<NodeId>, Vec<NodeId>)>,
}

impl Merger<'_> {
    fn merge_all(&mut self, function: &mut Function, unit: VectorUnit, mut run: &[NodeId]) {
        let size = function[function[run[0]].operands[1]].ty.bytes() as usize;
        while !run.is_empty() {
            // A wide register is not worth the clearing of its upper half that follows.
            let merged = run
                .get(..16 / size)
                .filter(|stores| self.merge(function, VectorUnit { bytes: 16, ..unit }, stores).is_some());
            run = &run[merged.map_or(1, <[NodeId]>::len)..];
        }
    }

    /// The vector code stands where the last of the stores did.
    fn merge(&mut self, function: &mut Function, unit: VectorUnit, stores: &[NodeId]) -> Option<()> {
        let last = *stores.iter().max_by_key(|it| self.places[it])?;
        let (values, at): (Row, _) = (stores.iter().map(|&it| function[it].operands[1]).collect(), function[last].at);
        let is_short = values.iter().all(|&it| function.constant_bits(it) == Some(0))
            || values.iter().all(|&it| matches!(function[it].op, Op::Load(_))) && values[0] != values[1];
        (is_short || !self.context.prices.for_size).then_some(())?;
        let mut tree =
            Tree { registers: Registers::new(function, unit, at), uses: self.uses, loads: Vec::new(), gain: 0 };
        let vector = tree.vector(&values, DEPTH)?;
        let address = tree.registers.function[stores[0]].operands[0];
        tree.registers.node(Op::Store(Alias::Any), Ty::State, &[address, vector]);
        let Tree { registers: Registers { mut before, body, has_failed: false, .. }, loads, gain, .. } = tree else {
            return None;
        };
        let moved: Vec<NodeId> = loads.iter().chain(stores).copied().collect();
        let is_legal = moved.iter().all(|&it| self.can_wait(function, it, last, stores));
        (gain + stores.len() as i32 > 1 && is_legal && self.context.gate.allows(Pass::VectorizeRuns)).then_some(())?;
        before.extend(body);
        self.made.extend(stores.iter().map(|&it| (it, Default::default())));
        self.made.insert(last, (before, moved));
        Some(())
    }

    /// Whether an access can be made where `last` is: a load before all the stores of the run, and a store after it.
    fn can_wait(&self, function: &Function, id: NodeId, last: NodeId, stores: &[NodeId]) -> bool {
        let (Some(&from), to) = (self.places.get(&id), self.places[&last]) else { return false };
        let Some(access) = Access::of(function, &function[id]).filter(|_| to - from <= WINDOW) else { return false };
        let is_store = function[id].ty == Ty::State;
        let is_harmless = |other: NodeId| match function[other].state_use() {
            _ if !is_store && stores.contains(&other) => true,
            StateUse::None => function.subregions(other).is_empty(),
            StateUse::Reads if !is_store => true,
            _ => place(function, other).and_then(|_| Access::of(function, &function[other])).is_some_and(|it| {
                // Memory may change its type between two stores.
                let it = if is_store && function[other].ty == Ty::State { it.of_any_class() } else { it };
                !self.aliasing.may_overlap(&access, &it)
            }),
        };
        self.nodes[from + 1..=to].iter().all(|other| match self.made.get(other) {
            Some((_, moved)) => moved.iter().all(|&it| is_harmless(it)),
            None => is_harmless(*other),
        })
    }
}

/// Builds the vector for a row of values.
struct Tree<'a> {
    registers: Registers<'a>,
    uses: &'a [u32],
    /// The scalar loads that it makes anew.
    loads: Vec<NodeId>,
    /// How many instructions fewer there will be.
    gain: i32,
}

impl Tree<'_> {
    fn vector(&mut self, row: &[NodeId], depth: u32) -> Option<NodeId> {
        let function = &*self.registers.function;
        let (first, bits) = (function[row[0]].clone(), (128 / row.len()) as u8);
        if let Some(values) = row.iter().map(|&it| function.constant_bits(it)).collect::<Option<SmallVec<[_; 16]>>>() {
            self.gain -= i32::from(values.iter().any(|&it| it != 0));
            return Some(self.registers.constants(bits, |lane| values[lane as usize % row.len()] as i128));
        } else if row.iter().all(|&it| it == row[0]) {
            self.gain -= if first.ty.is_float() { 1 } else { 2 };
            let is_pointer = matches!(first.ty, Ty::Ptr(_));
            return (!is_pointer && first.op != Op::Undef).then(|| self.registers.raw(LaneOp::Splat, bits, &row[..1]));
        }
        self.gain += row.iter().filter(|it| self.uses.get(it.index()) == Some(&1)).count() as i32 - 1;
        if let Some((base, offset, ty)) = place(function, row[0]) {
            let places = (0..)
                .zip(row)
                .map(|(index, &it)| (place(function, it), offset.wrapping_add(index * ty.bytes() as i64)));
            let is_run = places.into_iter().all(|(own, at)| own.is_some_and(|it| (it.0, it.1) == (base, at)));
            // A local has probably just been written in pieces, and a load of them all would wait for that.
            let is_local = matches!(Access::of(function, &first)?.object, Object::Slot(_));
            self.loads.extend_from_slice(row);
            return (is_run && !is_local)
                .then(|| self.registers.node(Op::Load(Alias::Any), Ty::Vector(16), &first.operands));
        }
        let op = lane_operation(first.op).filter(|_| depth > 0 && row.iter().all(|&it| function[it].op == first.op))?;
        let mut columns: SmallVec<[Row; 2]> = first.operands.iter().map(|_| Row::new()).collect();
        for &member in row {
            let mut operands = function[member].operands.clone();
            let likeness = |id: NodeId| (std::mem::discriminant(&function[id].op), place(function, id).map(|it| it.0));
            if first.op.is_commutative() && likeness(operands[0]) != likeness(first.operands[0]) {
                operands.swap(0, 1);
            }
            columns.iter_mut().zip(operands).for_each(|(column, operand)| column.push(operand));
        }
        if let LaneOp::Shift(shift, _) = op {
            let count = function.constant_bits(columns[1][0]).filter(|&it| it < bits.into())?;
            let value =
                self.vector(&columns[0], depth - 1).filter(|_| columns[1].iter().all(|&it| it == columns[1][0]))?;
            return Some(self.registers.shift(shift, bits, value, count as u8));
        }
        let operands: Row = columns.iter().map(|it| self.vector(it, depth - 1)).collect::<Option<_>>()?;
        let bits = if matches!(op, LaneOp::And | LaneOp::Or | LaneOp::Xor) { 8 } else { bits };
        Some(self.registers.raw(op, bits, &operands))
    }
}

fn lane_operation(op: Op) -> Option<LaneOp> {
    Some(match op {
        Op::Add => LaneOp::Add,
        Op::Sub => LaneOp::Sub,
        Op::Mul => LaneOp::Mul,
        Op::And => LaneOp::And,
        Op::Or => LaneOp::Or,
        Op::Xor => LaneOp::Xor,
        Op::Shl => LaneOp::Shift(Shift::Left, 0),
        Op::LShr => LaneOp::Shift(Shift::Right, 0),
        Op::AShr => LaneOp::Shift(Shift::RightSigned, 0),
        Op::FAdd => LaneOp::FAdd,
        Op::FSub => LaneOp::FSub,
        Op::FMul => LaneOp::FMul,
        Op::FDiv => LaneOp::FDiv,
        Op::FSqrt => LaneOp::FSqrt,
        _ => return None,
    })
}
