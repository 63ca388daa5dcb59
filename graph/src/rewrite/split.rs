//! Splits slots into scalars by the byte offsets at which they are accessed, and keeps those in values and ports.
//!
//! A slot is split if its address goes nowhere but into accesses at constant offsets. First the copies and fills that
//! touch it become loads and stores. Then it is cut wherever an access begins or ends; an access that covers several
//! pieces joins or parts them with shifts. Where a variable index is in the way, [`peel`](super::peel) first takes out the
//! members that it cannot reach.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use super::peel::peel_members;
use super::{Context, Pass};
use crate::variables::{ArmWrites, Lifetimes, Variables};
use crate::{Builder, Flags, Function, Layout, NodeId, Op, RegionId, SlotId, Ty};

/// The most loads and stores that one copy or fill becomes.
const CHUNK_LIMIT: usize = 16;

define_index_type! { struct Piece = u32; }

/// Says whether any slot was split.
pub(super) fn split_aggregates(function: &mut Function, context: Context) -> bool {
    if function.slots.is_empty() || function.returns_twice {
        return false;
    }
    peel_members(function, context) | split_whole(function, context)
}

fn split_whole(function: &mut Function, context: Context) -> bool {
    let word = u64::from(context.prices.word_bits / 8);
    let mut survey = Survey::new(function, word);
    for usage in &mut survey.slots {
        usage.splittable &= usage.accessed && context.gate.allows(Pass::SplitAggregates);
    }
    if !survey.slots.iter().any(|usage| usage.splittable) {
        return false;
    }
    if !survey.bulk.is_empty() {
        let allowed: IndexVec<SlotId, bool> = survey.slots.iter().map(|usage| usage.splittable).collect();
        survey.expand_bulk(function, context.layout);
        survey = Survey::new(function, word);
        for (slot, usage) in survey.slots.iter_mut_enumerated() {
            usage.splittable &= allowed[slot] && !usage.in_bulk;
        }
    }
    promote(function, &survey);
    function.thread_state();
    true
}

#[derive(Clone, Default)]
struct Usage {
    splittable: bool,
    accessed: bool,
    in_bulk: bool,
    /// Its loads and stores by offset, sorted.
    scalars: Vec<(u64, Ty)>,
    /// Where an access begins or ends, sorted.
    cuts: Vec<u64>,
}

struct Survey {
    word: u64,
    /// The slot and offset of each address that is a slot's plus a constant.
    places: FxHashMap<NodeId, (SlotId, u64)>,
    slots: IndexVec<SlotId, Usage>,
    /// The copies and fills that touch a slot.
    bulk: Vec<NodeId>,
}

impl Survey {
    fn new(function: &Function, word: u64) -> Survey {
        let slots = function.slots.iter().map(|_| Usage { splittable: true, ..Usage::default() }).collect();
        let mut survey = Survey { word, places: FxHashMap::default(), slots, bulk: Vec::new() };
        let nodes = function.nodes_in(Function::BODY);
        for &id in nodes.iter().filter(|&&id| function[id].op == Op::PtrAdd) {
            let operands = &function[id].operands;
            if let Some(((slot, offset), step)) =
                survey.place(function, operands[0]).zip(function.constant_signed(operands[1]))
            {
                survey.places.insert(id, (slot, offset.wrapping_add(step as u64)));
            }
        }
        for id in nodes {
            let (mut index, understood) = (0, survey.note_access(function, id));
            function.for_each_use(id, |value| {
                if index >= understood {
                    survey.forbid(function, value);
                }
                index += 1;
            });
        }
        function.results.iter().for_each(|&value| survey.forbid(function, value));
        for usage in &mut survey.slots {
            usage.scalars.sort_by_key(|&(offset, ty)| (offset, !matches!(ty, Ty::Ptr(_) | Ty::Float(_))));
            usage.cuts.sort_unstable();
            usage.cuts.dedup();
        }
        survey
    }

    fn place(&self, function: &Function, address: NodeId) -> Option<(SlotId, u64)> {
        match function[address].op {
            Op::Slot(slot) => Some((slot, 0)),
            Op::PtrAdd => self.places.get(&address).copied(),
            _ => None,
        }
    }

    fn forbid(&mut self, function: &Function, address: NodeId) {
        if let Some((slot, _)) = self.place(function, address) {
            self.slots[slot].splittable = false;
        }
    }

    /// Notes what a node accesses, and gives how many of its first operands are accounted for by that.
    fn note_access(&mut self, function: &Function, id: NodeId) -> usize {
        let node = &function[id];
        let (count, ty) = match node.op {
            Op::PtrAdd => return self.places.contains_key(&id).into(),
            _ if node.flags.contains(Flags::VOLATILE) => return 0,
            Op::Load(_) if node.ty.is_vector() => return 0,
            Op::Store(_) if function[node.operands[1]].ty.is_vector() => return 0,
            Op::Load(_) => (1, Some(node.ty)),
            Op::Store(_) => (1, Some(function[node.operands[1]].ty)),
            Op::Fill => (1, None),
            Op::Copy => (2, None),
            _ => return 0,
        };
        let Some(size) = ty.map(Ty::bytes).or_else(|| function.constant_bits(node.operands[2]).map(|size| size as u64))
        else {
            return 0;
        };
        for &address in &node.operands[..count] {
            let Some((slot, offset)) = self.place(function, address) else { continue };
            let usage = &mut self.slots[slot];
            usage.splittable &= offset.checked_add(size).is_some_and(|end| end <= function[slot].shape.bytes().0);
            usage.splittable &= ty.is_some() || size <= self.word * CHUNK_LIMIT as u64;
            usage.accessed = true;
            usage.cuts.extend([offset, offset.wrapping_add(size)]);
            usage.scalars.extend(ty.map(|ty| (offset, ty)));
            usage.in_bulk |= ty.is_none();
            if ty.is_none() && self.bulk.last() != Some(&id) {
                self.bulk.push(id);
            }
        }
        count
    }

    /// The splittable slots that a copy or fill touches.
    fn sides(&self, function: &Function, id: NodeId) -> Vec<(SlotId, u64)> {
        let places = function[id].operands[..2].iter().filter_map(|&address| self.place(function, address));
        places.filter(|&(slot, _)| self.slots[slot].splittable).collect()
    }

    /// The scalars that a copy or fill is made of, each with its offset from the start.
    fn chunks(&self, function: &Function, id: NodeId) -> Vec<(u64, Ty)> {
        let (sides, size) =
            (self.sides(function, id), function.constant_bits(function[id].operands[2]).unwrap_or(0) as u64);
        let (mut chunks, mut done) = (Vec::new(), 0);
        while done < size && !sides.is_empty() {
            let next_cut = |&(slot, start): &(SlotId, u64)| self.slots[slot].cut_after(start + done) - start - done;
            let room = sides.iter().map(next_cut).min().unwrap_or(size).min(size - done);
            let known = sides.iter().find_map(|&(slot, start)| self.slots[slot].type_at(start + done, room));
            let ty = known
                .filter(|ty| function[id].op == Op::Copy || ty.bytes() <= self.word)
                .unwrap_or(Ty::Int(8 << room.min(self.word).ilog2()));
            chunks.push((done, ty));
            done += ty.bytes();
        }
        chunks
    }

    fn expand_bulk(&mut self, function: &mut Function, layout: &Layout) {
        // A slot that is only passed through learns its fields from its partners.
        for _ in 0..2 {
            for id in self.bulk.clone() {
                let chunks = self.chunks(function, id);
                for (slot, start) in self.sides(function, id) {
                    self.slots[slot].splittable &= chunks.len() <= CHUNK_LIMIT;
                    chunks.iter().for_each(|&(offset, ty)| self.slots[slot].learn(start + offset, ty));
                }
            }
        }
        let plans: FxHashMap<NodeId, Vec<(u64, Ty)>> =
            self.bulk.iter().map(|&id| (id, self.chunks(function, id))).collect();
        function.replace_nodes(|builder, id| {
            let Some(chunks) = plans.get(&id).filter(|chunks| !chunks.is_empty()) else { return false };
            let (op, operands) = (builder.function[id].op, builder.function[id].operands.clone());
            let (space, align) = (builder.function[id].flags & Flags::FLASH, builder.function.bulk_alignment(id));
            let mut read = |&(offset, ty): &(u64, Ty)| {
                if op == Op::Fill {
                    return builder.repeat_byte(operands[1], ty);
                }
                let address = builder.offset(operands[1], offset);
                builder.load(ty, space | layout.alignment_flags(ty, align, offset), address)
            };
            let values: Vec<NodeId> = chunks.iter().map(&mut read).collect();
            for (&(offset, ty), value) in chunks.iter().zip(values) {
                let address = builder.offset(operands[0], offset);
                builder.store(layout.alignment_flags(ty, align, offset), address, value);
            }
            true
        });
    }
}

impl Usage {
    fn cut_after(&self, offset: u64) -> u64 {
        self.cuts.get(self.cuts.partition_point(|&cut| cut <= offset)).copied().unwrap_or(u64::MAX)
    }

    /// The type of an access of just these bytes.
    fn type_at(&self, offset: u64, size: u64) -> Option<Ty> {
        let from = &self.scalars[self.scalars.partition_point(|it| it.0 < offset)..];
        from.iter().take_while(|it| it.0 == offset).map(|it| it.1).find(|ty| ty.bytes() == size)
    }

    fn learn(&mut self, offset: u64, ty: Ty) {
        if let Err(index) = self.cuts.binary_search(&offset) {
            self.cuts.insert(index, offset);
        }
        if !matches!(ty, Ty::Int(_)) && self.type_at(offset, ty.bytes()).is_none() {
            self.scalars.insert(self.scalars.partition_point(|it| it.0 < offset), (offset, ty));
        }
    }

    /// The pieces that its loads and stores are made of, unless a wide float would have to be taken apart.
    fn pieces(&self, word: u64) -> Option<Vec<(u64, Ty)>> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for &(start, ty) in &self.scalars {
            done = done.max(start);
            while done < start + ty.bytes() {
                let room = self.cut_after(done) - done;
                let ty = self.type_at(done, room).unwrap_or(Ty::Int(8 << room.min(word).ilog2()));
                pieces.push((done, ty));
                done += ty.bytes();
            }
        }
        let is_wide_float = |ty: Ty| ty.is_float() && ty.bits() > 64;
        let is_whole = |access: &(u64, Ty)| {
            pieces.binary_search_by_key(&access.0, |it| it.0).is_ok_and(|index| pieces[index] == *access)
        };
        let any_wide = self.scalars.iter().any(|it| is_wide_float(it.1));
        (!any_wide || self.scalars.iter().all(is_whole)).then_some(pieces)
    }
}

fn promote(function: &mut Function, survey: &Survey) {
    let mut pieces: IndexVec<Piece, (u64, Ty)> = IndexVec::new();
    let mut ranges = IndexVec::new();
    for usage in &survey.slots {
        let first = pieces.len();
        let own = usage.splittable.then(|| usage.pieces(survey.word)).flatten();
        ranges.push(own.map(|own| {
            pieces.extend(own);
            first..pieces.len()
        }));
    }
    let mut promoter = Promoter {
        survey,
        lifetimes: Lifetimes::new(pieces.len()),
        variables: Variables::new(pieces.iter().map(|piece| piece.1).collect()),
        pieces,
        ranges,
        gamma_ends: FxHashMap::default(),
        loops_entered: 0,
        loaded: FxHashMap::default(),
    };
    promoter.find_lifetimes(function, Function::BODY);
    promoter.lifetimes.settle();
    promoter.region(function, Function::BODY);
    function.map_all_uses(|value| promoter.loaded.get(&value).copied().unwrap_or(value));
}

struct Promoter<'a> {
    survey: &'a Survey,
    pieces: IndexVec<Piece, (u64, Ty)>,
    /// The pieces of each slot that is split.
    ranges: IndexVec<SlotId, Option<std::ops::Range<usize>>>,
    lifetimes: Lifetimes<Piece>,
    gamma_ends: FxHashMap<NodeId, u32>,
    loops_entered: usize,
    variables: Variables<Piece>,
    /// What stands for each load that is gone.
    loaded: FxHashMap<NodeId, NodeId>,
}

impl Promoter<'_> {
    /// The pieces that a node reads or writes, if it is a load, store or mark of a slot that is split.
    fn touched(&self, function: &Function, id: NodeId) -> Option<impl Iterator<Item = Piece> + Clone + use<>> {
        let node = &function[id];
        let range = match node.op {
            Op::SlotStart(slot) | Op::SlotEnd(slot) => self.ranges[slot].clone()?,
            Op::Load(_) | Op::Store(_) => {
                let (slot, offset) = self.survey.place(function, node.operands[0])?;
                let own = self.ranges[slot].clone()?;
                let size = node.operands.get(1).map_or(node.ty, |&value| function[value].ty).bytes();
                let index = |at: u64| own.start + self.pieces.raw[own.clone()].partition_point(|piece| piece.0 < at);
                index(offset)..index(offset + size)
            }
            _ => return None,
        };
        Some(range.map(Piece::new))
    }

    fn find_lifetimes(&mut self, function: &Function, region: RegionId) {
        for &id in &function[region] {
            match (function[id].op, self.touched(function, id)) {
                (Op::Gamma(gamma), _) => {
                    for &arm in &function[gamma].arms {
                        self.lifetimes.enter_region();
                        self.find_lifetimes(function, arm);
                        self.gamma_ends.insert(id, self.lifetimes.leave_region());
                    }
                }
                (Op::Theta(theta), _) => {
                    self.lifetimes.enter_loop();
                    self.find_lifetimes(function, function[theta].body);
                    self.lifetimes.leave_loop();
                }
                (Op::Load(_), Some(pieces)) => pieces.for_each(|piece| self.lifetimes.read(piece)),
                (Op::Store(_) | Op::SlotStart(_), Some(pieces)) => pieces.for_each(|piece| self.lifetimes.write(piece)),
                _ => {}
            }
        }
    }

    fn region(&mut self, function: &mut Function, region: RegionId) {
        let old = std::mem::take(&mut function[region]);
        let mut nodes = Vec::with_capacity(old.len());
        for id in old {
            let at = function[id].at;
            match (function[id].op, self.touched(function, id)) {
                (_, Some(pieces)) => {
                    self.access(&mut Builder { function, nodes: &mut nodes, at }, id, pieces);
                    continue;
                }
                (Op::Gamma(gamma), _) => {
                    let (mut writes, end) = (ArmWrites::default(), self.gamma_ends[&id]);
                    for (arm, region) in (0..).zip(function[gamma].arms.clone()) {
                        let mark = self.variables.mark();
                        self.region(function, region);
                        self.variables.leave_arm(mark, arm, &mut writes, |piece| self.lifetimes.outlives(piece, end));
                    }
                    self.variables.join(function, gamma, at, writes, |_, _, _| {});
                }
                (Op::Theta(theta), _) => {
                    let ((carried, given), mark) =
                        (self.lifetimes.loop_variables(self.loops_entered), self.variables.mark());
                    self.loops_entered += 1;
                    self.variables.enter_loop(function, theta, at, &carried);
                    self.region(function, function[theta].body);
                    self.variables.leave_loop(function, theta, at, mark, &carried, &given);
                }
                _ => {}
            }
            nodes.push(id);
        }
        function[region] = nodes;
    }

    fn name_after_slot(&self, function: &mut Function, value: NodeId, address: NodeId) {
        if function.names.is_on() {
            let name = self.survey.place(function, address).map(|(slot, _)| function[slot].name.as_str().into());
            function.names.give(value, name);
        }
    }

    fn access(&mut self, builder: &mut Builder, id: NodeId, pieces: impl Iterator<Item = Piece> + Clone) {
        let as_int = |ty: Ty| Ty::Int(ty.bits() as u8);
        let (start, single) =
            (pieces.clone().next().map_or(0, |first| self.pieces[first].0), pieces.clone().count() == 1);
        let node = builder.function[id].clone();
        let mut whole = None;
        for piece in pieces {
            let (shift, ty) = (8 * (self.pieces[piece].0 - start) as u32, self.pieces[piece].1);
            match node.op {
                Op::SlotStart(_) => self.variables.write(piece, builder.function.undef(ty)),
                Op::Store(_) => {
                    let mut value = self.loaded.get(&node.operands[1]).copied().unwrap_or(node.operands[1]);
                    if !single {
                        value = builder.reinterpret(value, as_int(builder.function[value].ty));
                        value = builder.shift(Op::LShr, value, shift);
                        value = builder.resize(value, as_int(ty), false);
                    }
                    value = builder.reinterpret(value, ty);
                    self.name_after_slot(builder.function, value, node.operands[0]);
                    self.variables.write(piece, value);
                }
                Op::Load(_) => {
                    let mut value = self.variables.read(builder.function, piece);
                    if builder.function.is_undef(value) {
                        continue;
                    }
                    if !single {
                        value = builder.reinterpret(value, as_int(ty));
                        value = builder.resize(value, as_int(node.ty), false);
                        value = builder.shift(Op::Shl, value, shift);
                    }
                    whole = Some(whole.map_or(value, |lower| builder.binary(Op::Or, lower, value)));
                }
                _ => {}
            }
        }
        if let Op::Load(_) = node.op {
            let value = whole.map(|whole| builder.reinterpret(whole, node.ty));
            self.loaded.insert(id, value.unwrap_or_else(|| builder.function.undef(node.ty)));
        }
    }
}
