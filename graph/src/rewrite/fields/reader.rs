//! Reads one function into the [`Survey`]. Any use of a pointer that is not understood here makes its class escape.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::allocators::Allocator;
use super::arrays::Reach;
use super::classes::{Obstacle, Pointer};
use super::handles::{Inlet, Usage, for_each_inlet};
use super::linear::{Linear, Size, constant};
use super::survey::{Access, Boundary, Bulk, Content, Home, Known, Site, Survey};
use crate::{Alias, Flags, Function, GlobalId, Location, Node, NodeId, Op, SignatureId, StateUse, Ty};

fn is_pointer(ty: Ty) -> bool {
    matches!(ty, Ty::Ptr(_))
}

pub(super) struct Reader<'a> {
    survey: &'a mut Survey,
    known: &'a Known<'a>,
    function: &'a Function,
    index: usize,
    nodes: Vec<NodeId>,
    uses: IndexVec<NodeId, u32>,
    pointers: IndexVec<NodeId, Option<Pointer>>,
    /// The addresses that are elements of a member, and go only into accesses.
    elements: FxHashMap<NodeId, Reach>,
    /// The loads that only update their own bytes, and the casts that only measure a distance.
    harmless: FxHashSet<NodeId>,
    /// What each call that is understood gives.
    results: FxHashMap<NodeId, Pointer>,
}

impl<'a> Reader<'a> {
    pub fn new(survey: &'a mut Survey, known: &'a Known<'a>, function: &'a Function, index: usize) -> Reader<'a> {
        let (nodes, mut uses) = (function.nodes_in(Function::BODY), IndexVec::from_vec(vec![0; function.nodes.len()]));
        nodes.iter().for_each(|&id| function.for_each_use(id, |value| uses[value] += 1));
        function.results.iter().for_each(|&value| uses[value] += 1);
        let pointers = IndexVec::from_vec(vec![None; function.nodes.len()]);
        let (elements, harmless, results) = Default::default();
        Reader { survey, known, function, index, nodes, uses, pointers, elements, harmless, results }
    }

    pub fn read(mut self) {
        let (function, nodes) = (self.function, std::mem::take(&mut self.nodes));
        self.find_elements(&nodes);
        nodes.iter().filter(|&&id| function[id].op == Op::PtrAdd).for_each(|&id| self.step(id));
        for &id in &nodes {
            match function[id].op {
                Op::Store(_) => self.find_update(&function[id]),
                Op::SDiv => _ = self.distance(id),
                _ => {}
            }
        }
        nodes.iter().for_each(|&id| self.node(id));

        let (boundary, global) = (&self.known.boundaries[&function.global], &self.known.module[function.global]);
        function.results.iter().for_each(|&value| self.flow(value, boundary.result.1, global.at));
        let signature = global.callable().expect("a function's symbol is callable").signature;
        for (&(_, parameter, _), _) in boundary.parameters.iter().zip(self.by_value(signature)).filter(|it| it.1) {
            self.survey.classes.escape(parameter, ("a record is passed or returned by value", global.at));
        }
    }

    fn site(&self, node: NodeId) -> Site {
        Site { function: self.index, node }
    }

    /// `None` for what is null, undefined or no pointer.
    fn pointer(&mut self, value: NodeId, at: Location) -> Option<Pointer> {
        let node = &self.function[value];
        if !is_pointer(node.ty) || self.pointers[value].is_some() {
            return self.pointers[value];
        }
        let pointer = match node.op {
            Op::Undef => return None,
            Op::Global(global) => {
                self.survey.open(self.known, global, ("it passes through a function whose address is taken", at));
                self.survey.globals[global]
            }
            Op::Parameter(index) => self.known.boundaries[&self.function.global].parameters[index as usize].1,
            Op::Slot(slot) => {
                let start = self.survey.classes.fresh();
                self.survey.add_object(start, Home::Slot(self.index, slot), self.function[slot].shape.bytes().0, at);
                start
            }
            Op::Port | Op::Load(_) | Op::Result(_) => self.survey.classes.fresh(),
            _ if constant(self.function, value) == Some(0) => return None,
            _ => self.unknown(("a pointer to it may be made from an integer", at)),
        };
        self.pointers[value] = Some(pointer);
        Some(pointer)
    }

    fn unknown(&mut self, obstacle: Obstacle) -> Pointer {
        let pointer = self.survey.classes.fresh();
        self.survey.classes.escape(pointer, obstacle);
        pointer
    }

    /// As [`pointer`](Self::pointer), for one that is accessed or added to.
    fn address(&mut self, value: NodeId, at: Location) -> Pointer {
        self.pointer(value, at).unwrap_or_else(|| self.unknown(("a pointer to it may be made from an integer", at)))
    }

    fn flow(&mut self, value: NodeId, to: Pointer, at: Location) {
        self.pointer(value, at).inspect(|&from| self.survey.classes.unify(to, from, at));
    }

    /// Gives a value to a port or a parameter.
    fn hand_on(&mut self, value: NodeId, (node, inlet): (NodeId, Inlet), to: Pointer, usage: Usage) {
        let at = self.function[node].at;
        let (ty, flags) = match usage {
            Usage::Unused => return,
            Usage::Handle(ty, flags) if self.known.handles.usage(self.function, value) != usage => (ty, flags),
            Usage::Handle(..) | Usage::Other => return self.flow(value, to, at),
        };
        let Some(address) = self.pointer(value, at) else { return };
        let (bytes, align, site) = (ty.bytes(), self.alignment(ty, flags), Some((self.site(node), inlet)));
        let field = Access { address, bytes, align, is_read: true, is_open: false, content: Content::Bytes, site, at };
        self.survey.point_handle(to, field, is_pointer(ty));
    }

    fn alignment(&self, ty: Ty, flags: Flags) -> u64 {
        let natural = ty.bytes().next_power_of_two().min(self.known.layout.model.max_align);
        if flags.contains(Flags::UNALIGNED) { 1 } else { natural }
    }

    fn unify(&mut self, left: NodeId, right: NodeId, at: Location) {
        self.pointer(left, at).inspect(|&left| self.flow(right, left, at));
    }

    fn escape(&mut self, value: NodeId, obstacle: Obstacle) {
        self.pointer(value, obstacle.1).inspect(|&pointer| self.survey.classes.escape(pointer, obstacle));
    }

    /// The type that a plain load or store moves.
    fn moved(&self, node: &Node) -> Ty {
        node.operands.get(1).map_or(node.ty, |&value| self.function[value].ty)
    }

    fn find_elements(&mut self, nodes: &[NodeId]) {
        let (function, mut found) = (self.function, FxHashMap::default());
        for &id in nodes.iter().filter(|&&id| matches!(function[id].op, Op::Load(_) | Op::Store(_))) {
            let (address, step) = (function[id].operands[0], &function[function[id].operands[0]]);
            if step.op != Op::PtrAdd || constant(function, step.operands[1]).is_some() {
                continue;
            }
            let member = &function[step.operands[0]];
            let offset = (member.op == Op::PtrAdd).then(|| constant(function, member.operands[1])).flatten();
            // A short constant step may have been taken within the array.
            let is_start = |reach: &Reach| {
                let distance = |bits| function[member.operands[1]].ty.signed(bits).unsigned_abs();
                !reach.is_first || offset.is_none_or(|bits| distance(bits) > reach.bytes.into())
            };
            if let Some(reach) = self.known.arrays.reach(function, id).filter(is_start) {
                let (known, count) = found.entry(address).or_insert((reach, 0));
                *count += u32::from(*known == reach);
            }
        }
        let all_direct = found.into_iter().filter(|&(address, (_, count))| count == self.uses[address]);
        self.elements = all_direct.map(|(address, (reach, _))| (address, reach)).collect();
    }

    fn step(&mut self, id: NodeId) {
        let Node { operands, at, .. } = &self.function[id];
        let base = self.address(operands[0], *at);
        if self.elements.contains_key(&id) || self.survey.classes.of(base).escape.is_some() {
            self.pointers[id] = Some(base);
            return;
        }
        let form = Linear::of(self.function, operands[1]);
        for &(_, scale) in &form.terms {
            self.survey.classes.divide(base, scale.into(), *at);
            self.survey.classes.of_mut(base).is_indexed = true;
        }
        self.pointers[id] = Some(base.plus(form.constant));
        self.survey.steps.push((self.site(id), base, form));
    }

    /// Finds the load whose value goes nowhere but, through a few operations, into a store to the same address.
    fn find_update(&mut self, store: &Node) {
        let (function, mut value) = (self.function, store.operands[1]);
        for _ in 0..4 {
            let node = &function[value];
            match node.op {
                _ if self.uses[value] != 1 => return,
                Op::Load(_) if node.operands[0] == store.operands[0] => {
                    self.harmless.insert(value);
                    return;
                }
                Op::Result(_) => return,
                _ if node.state_use() != StateUse::None || node.operands.is_empty() => return,
                _ => value = node.operands[0],
            }
        }
    }

    /// Understands C's difference of two pointers.
    fn distance(&mut self, id: NodeId) -> Option<()> {
        let (function, node) = (self.function, &self.function[id]);
        let only =
            |value: NodeId, op: Op| (function[value].op == op && self.uses[value] == 1).then(|| &function[value]);
        let casts = &only(node.operands[0], Op::Sub).filter(|_| node.flags.contains(Flags::EXACT))?.operands;
        let (left, right) = (only(casts[0], Op::Bitcast)?.operands[0], only(casts[1], Op::Bitcast)?.operands[0]);
        let unit = u64::try_from(node.ty.signed(constant(function, node.operands[1])?)).ok().filter(|&it| it > 0)?;
        let (left, right) = (self.pointer(left, node.at)?, self.pointer(right, node.at)?);
        self.survey.classes.unify(left, right, node.at);
        self.survey.classes.divide(left, unit.into(), node.at);
        self.survey.distances.push((self.site(id), left, unit));
        self.harmless.extend(casts);
        Some(())
    }

    fn node(&mut self, id: NodeId) {
        let (function, node) = (self.function, &self.function[id]);
        let (operands, at) = (&node.operands, node.at);
        let reason = match node.op {
            Op::Assembly(_) | Op::Opaque => "inline assembly uses it",
            _ if node.flags.contains(Flags::VOLATILE) => "an access is volatile",
            Op::PtrAdd | Op::Prefetch { .. } | Op::IsConstant => return,
            Op::Bitcast if self.harmless.contains(&id) => return,
            Op::Bitcast => "a pointer to it becomes an integer",
            Op::Load(alias) | Op::Store(alias) => return self.access(id, alias),
            Op::Copy | Op::Fill => return self.bulk(id),
            Op::Call(signature) => return self.call(id, signature),
            Op::Eq | Op::Ne | Op::ULt | Op::ULe => return self.unify(operands[0], operands[1], at),
            Op::Result(_) => {
                return match self.results.get(&operands[0]) {
                    Some(&given) if is_pointer(node.ty) => self.flow(id, given, at),
                    Some(&given) => self.survey.classes.escape(given, ("a pointer to it becomes an integer", at)),
                    None => self.escape(id, ("a pointer to it may come from outside", at)),
                };
            }
            Op::Gamma(_) | Op::Theta(_) => {
                return for_each_inlet(function, id, |inlet, value, port| {
                    let to = self.address(port, at);
                    self.hand_on(value, (id, inlet), to, self.known.handles.usage(function, port));
                });
            }
            _ => "a pointer to it has a use that weir does not follow",
        };
        operands.iter().for_each(|&value| self.escape(value, (reason, at)));
    }

    fn access(&mut self, id: NodeId, alias: Alias) {
        let node = &self.function[id];
        let (address, ty, at) = (self.address(node.operands[0], node.at), self.moved(node), node.at);
        let value = node.operands.get(1).copied().unwrap_or(id);
        let variable = match self.function[node.operands[0]].op {
            Op::Global(global) if value != id => self.known.handles.held_by(global),
            _ => Usage::Other,
        };
        let content = match self.pointer(value, at) {
            Some(_) if variable != Usage::Other => {
                let held = self.survey.classes.fresh();
                self.hand_on(value, (id, Inlet::Operand(1)), held, variable);
                Content::Pointer(held)
            }
            Some(pointer) => Content::Pointer(pointer),
            None if is_pointer(ty) || self.function.constant_bits(value) == Some(0) => Content::Zeros,
            None => Content::Bytes,
        };
        let class = self.survey.classes.of_mut(address);
        class.has_members |= self.elements.contains_key(&node.operands[0])
            || matches!(alias, Alias::Class { member_offset: Some(_), .. });
        if class.escape.is_some() && !matches!(content, Content::Pointer(_)) {
            return;
        }
        let (reach, align) = (self.elements.get(&node.operands[0]), self.alignment(ty, node.flags));
        self.survey.accesses.push(Access {
            address,
            bytes: reach.map_or(ty.bytes(), |reach| reach.bytes),
            align,
            is_read: value == id && self.uses[id] > 0 && !self.harmless.contains(&id),
            is_open: reach.is_some_and(|reach| reach.is_last),
            content,
            site: Some((self.site(id), Inlet::Operand(0))),
            at,
        });
    }

    fn bulk(&mut self, id: NodeId) {
        let (function, Node { op, operands, at, .. }) = (self.function, &self.function[id]);
        let (to, from) = (self.address(operands[0], *at), (*op == Op::Copy).then(|| self.address(operands[1], *at)));
        let size = Size::of(function, operands[2]);
        let multiple = if size.may_wrap(function) { 1 << size.unit.trailing_zeros() } else { size.unit };
        let is_zero = *op == Op::Fill && constant(function, operands[1]) == Some(0);
        let (content, align) = (if is_zero { Content::Zeros } else { Content::Bytes }, function.bulk_alignment(id));
        self.survey.bulks.push(Bulk { site: self.site(id), to, from, size, multiple, align, content, at: *at });
    }

    /// For each argument of a call in the graph, whether it is the address of a record that travels by value.
    fn by_value(&self, signature: SignatureId) -> impl Iterator<Item = bool> + use<'a> {
        let types = &self.known.module.types;
        let result = types.is_aggregate(types[signature].result).then_some(true);
        result.into_iter().chain(types[signature].parameters.iter().map(|&ty| types.is_aggregate(ty)))
    }

    fn call(&mut self, id: NodeId, signature: SignatureId) {
        let (function, known, at) = (self.function, self.known, self.function[id].at);
        let (callee, arguments) = (function[id].operands[0], &function[id].operands[1..]);
        for (&argument, _) in arguments.iter().zip(self.by_value(signature)).filter(|it| it.1) {
            self.escape(argument, ("a record is passed or returned by value", at));
        }
        let has_records = self.by_value(signature).any(|it| it);
        if let Some((global, allocator)) = known.allocators.called_by(function, id).filter(|_| !has_records) {
            return self.allocation(id, global, allocator);
        }
        let boundary = if let Op::Global(global) = function[callee].op { known.boundaries.get(&global) } else { None };
        let fits = |it: &&Boundary| it.parameters.iter().map(|it| it.0).eq(arguments.iter().map(|&it| function[it].ty));
        let Some(Boundary { parameters, result }) = boundary.filter(fits) else {
            let obstacle = ("it is passed to a function that is not in view", at);
            return function[id].operands.iter().for_each(|&value| self.escape(value, obstacle));
        };
        for (nth, (&argument, &(_, parameter, usage))) in (1..).zip(arguments.iter().zip(parameters)) {
            self.hand_on(argument, (id, Inlet::Operand(nth)), parameter, usage);
        }
        if result.0.is_some_and(is_pointer) {
            self.results.insert(id, result.1);
        }
    }

    fn allocation(&mut self, id: NodeId, callee: GlobalId, allocator: Allocator) {
        let (function, Node { operands, at, .. }) = (self.function, &self.function[id]);
        let start = self.survey.classes.fresh();
        self.survey.classes.begin_record(start, *at);
        if let Allocator::Realloc | Allocator::Free = allocator {
            self.flow(operands[1], start, *at);
        }
        let size = |operand: usize| Size::of(function, operands[operand]);
        let (operand, times) = match allocator {
            Allocator::Free => return,
            Allocator::Malloc => (1, None),
            Allocator::Realloc => (2, None),
            Allocator::Calloc if size(2).unit == 1 => (1, Some(operands[2])),
            Allocator::Calloc => (2, Some(operands[1])),
        };
        let is_once = times.is_none_or(|it| matches!(Size::of(function, it), Size { count: None, unit: 1 }));
        let home = Home::Heap { site: self.site(id), callee, operand, size: size(operand), times, is_once };
        if self.known.allocators.contains(function.global) {
            self.survey.classes.escape(start, ("it is allocated for a caller", *at));
        } else {
            self.survey.add_object(start, home, size(operand).unit, *at);
        }
        self.results.insert(id, start);
    }
}
