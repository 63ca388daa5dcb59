//! Reads the module once: puts its pointers in classes, and lists the objects, the accesses and the address arithmetic.
//!
//! Any use of a pointer that is not understood here makes its class escape.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::FieldPremises;
use super::allocators::{Allocator, Allocators};
use super::arrays::{MemberArrays, Reach};
use super::classes::{Classes, Obstacle, Pointer};
use super::linear::{Linear, Size, constant};
use crate::{
    Alias, Flags, Function, Global, GlobalId, Initializer, Layout, Linkage, Location, Module, Node, NodeId, Op, SlotId,
    StateUse, Ty,
};

/// A node, with the index of its function.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub function: usize,
    pub node: NodeId,
}

pub(super) struct Object {
    pub start: Pointer,
    pub home: Home,
    pub at: Location,
}

#[derive(Clone, Copy)]
pub(super) enum Home {
    Static(GlobalId),
    Slot(usize, SlotId),
    /// `operand` is the one that holds `size`. For `calloc`, `times` is the other.
    Heap {
        site: Site,
        callee: GlobalId,
        operand: usize,
        size: Size,
        times: Option<NodeId>,
    },
}

/// What an access has to do with the pointers that memory holds.
#[derive(Clone, Copy)]
pub(super) enum Content {
    Pointer(Pointer),
    Zeros,
    Bytes,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub address: Pointer,
    pub bytes: u64,
    pub align: u64,
    /// Whether it reads for the sake of anything but the same bytes, as `p->count++` does not.
    pub is_read: bool,
    /// Whether it may reach to the end of the record.
    pub is_open: bool,
    pub content: Content,
    /// The node and the number of its operand that is the address; `None` in an initializer.
    pub site: Option<(Site, usize)>,
    pub at: Location,
}

/// A copy or a fill.
pub(super) struct Bulk {
    pub site: Site,
    pub to: Pointer,
    pub from: Option<Pointer>,
    pub size: Size,
    /// What `size` is known to be a multiple of, even if it wraps.
    pub multiple: u64,
    pub align: u64,
    pub content: Content,
    pub at: Location,
}

#[derive(Default)]
pub(super) struct Survey {
    pub classes: Classes,
    pub objects: Vec<Object>,
    pub accesses: Vec<Access>,
    /// Once [`cells`](super::cells) is done, only those of whole records are left.
    pub bulks: Vec<Bulk>,
    /// Each `PtrAdd` with its base and offset.
    pub steps: Vec<(Site, Pointer, Linear)>,
    /// Each division of the distance between two pointers, with one of them and the divisor.
    pub distances: Vec<(Site, Pointer, u64)>,
    pub globals: IndexVec<GlobalId, Pointer>,
}

/// The pointers that enter and leave a function.
struct Boundary {
    parameters: Vec<(Ty, Pointer)>,
    result: (Option<Ty>, Pointer),
}

/// What the readers of all functions look up.
struct Known<'a> {
    module: &'a Module,
    layout: &'a Layout,
    allocators: Allocators,
    arrays: &'a MemberArrays,
    boundaries: FxHashMap<GlobalId, Boundary>,
}

fn is_pointer(ty: Ty) -> bool {
    matches!(ty, Ty::Ptr(_))
}

/// The words of all inline assembly, any of which may name a symbol.
fn assembly_words(module: &Module) -> FxHashSet<&str> {
    let texts = module.file_assembly.iter().chain(module.types.assemblies().map(|(_, it)| &it.text));
    let words = texts.flat_map(|text| text.split(|it: char| !it.is_alphanumeric() && it != '_'));
    words.filter(|word| !word.is_empty()).collect()
}

/// Why more than the module's own code may reach a global, if it may.
fn exposure(global: &Global, words: &FxHashSet<&str>) -> Option<&'static str> {
    match global {
        _ if global.linkage != Linkage::Internal && global.callable().is_some() => {
            Some("it passes through a function that is not static")
        }
        _ if global.linkage != Linkage::Internal => Some("it is, or is held by, an object that is not static"),
        _ if global.used => Some("a symbol is marked as used"),
        _ if global.section.is_some() && global.data().is_some() => Some("an object has a section of its own"),
        _ if global.name.split(['.', '$']).all(|part| part.is_empty() || words.contains(part)) => {
            Some("assembly names a symbol")
        }
        _ if global.callable().is_some_and(|it| !it.duties.is_empty()) => Some("it passes through a special function"),
        _ => None,
    }
}

impl Survey {
    pub fn new(module: &Module, functions: &[Function], layout: &Layout, premises: FieldPremises) -> Survey {
        let mut survey = Survey::default();
        let mut known = Known {
            module,
            layout,
            allocators: Allocators::new(module, functions, premises.is_library),
            arrays: premises.arrays,
            boundaries: FxHashMap::default(),
        };
        for function in functions {
            let parameters = function.parameters.iter().map(|&it| (function[it].ty, survey.classes.fresh())).collect();
            let result = (function.results.first().map(|&it| function[it].ty), survey.classes.fresh());
            known.boundaries.insert(function.global, Boundary { parameters, result });
        }
        survey.read_globals(&known);
        for (index, function) in functions.iter().enumerate() {
            Reader::new(&mut survey, &known, function, index).read();
        }
        survey
    }

    fn read_globals(&mut self, known: &Known) {
        let (module, words) = (known.module, assembly_words(known.module));
        self.globals = module.globals.iter().map(|_| self.classes.fresh()).collect();
        for (id, global) in module.globals.iter_enumerated() {
            let (start, at) = (self.globals[id], global.at);
            let exposure = exposure(global, &words).map(|reason| (reason, at));
            let Some(data) = global.data() else {
                self.classes.escape(start, ("it may be the address of a function", at));
                let wraps = known.allocators.contains(id).then_some(("it is allocated for a caller", at));
                exposure.or(wraps).inspect(|&obstacle| self.open(known, id, obstacle));
                continue;
            };
            exposure.inspect(|&obstacle| self.classes.escape(start, obstacle));
            if global.linkage.is_defined_here() {
                self.add_object(start, Home::Static(id), data.shape.bytes().0, at);
            }
            let Initializer::Image(image) = &data.contents else { continue };
            for held in &image.addresses {
                self.open(known, held.target, ("it passes through a function whose address is taken", at));
                let (pointer, address) = (known.layout.pointer(), start.plus(held.offset.into()));
                let content = Content::Pointer(self.globals[held.target].plus(held.addend.into()));
                let (bytes, site) = (pointer.bytes(), None);
                self.accesses.push(Access {
                    address,
                    bytes,
                    align: 1,
                    is_read: false,
                    is_open: false,
                    content,
                    site,
                    at,
                });
            }
        }
    }

    fn add_object(&mut self, start: Pointer, home: Home, unit: u64, at: Location) {
        self.classes.begin_record(start, at);
        // An object of no bytes is given a stride all the same, so that every class with objects has places.
        self.classes.divide(start, unit.max(1).into(), at);
        self.objects.push(Object { start, home, at });
    }

    /// Notes that a function has callers that are not in view. Does nothing for other globals.
    fn open(&mut self, known: &Known, global: GlobalId, obstacle: Obstacle) {
        if let Some(Boundary { parameters, result }) = known.boundaries.get(&global) {
            parameters.iter().map(|it| it.1).chain([result.1]).for_each(|it| self.classes.escape(it, obstacle));
        }
    }
}

/// Reads one function.
struct Reader<'a> {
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
    fn new(survey: &'a mut Survey, known: &'a Known<'a>, function: &'a Function, index: usize) -> Reader<'a> {
        let (nodes, mut uses) = (function.nodes_in(Function::BODY), IndexVec::from_vec(vec![0; function.nodes.len()]));
        nodes.iter().for_each(|&id| function.for_each_use(id, |value| uses[value] += 1));
        function.results.iter().for_each(|&value| uses[value] += 1);
        let pointers = IndexVec::from_vec(vec![None; function.nodes.len()]);
        let (elements, harmless, results) = Default::default();
        Reader { survey, known, function, index, nodes, uses, pointers, elements, harmless, results }
    }

    fn read(mut self) {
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
        for (&(_, parameter), _) in boundary.parameters.iter().zip(self.by_value(signature)).filter(|it| it.1) {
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
            let is_start = |reach: &Reach| reach.offset == 0 || offset == Some(reach.offset.into());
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
            Op::Gamma(gamma) => {
                let outputs = function[gamma].outputs.iter().filter(|it| is_pointer(function[it.port].ty));
                return outputs.for_each(|it| it.values().for_each(|value| self.unify(it.port, value, at)));
            }
            Op::Theta(theta) => {
                let variables =
                    function[theta].variables.iter().flat_map(|it| [(it.port, it.initial), (it.port, it.next)]);
                let outputs = function[theta].outputs.iter().map(|it| (it.port, it.value));
                return variables.chain(outputs).for_each(|(port, value)| self.unify(port, value, at));
            }
            _ => "a pointer to it has a use that weir does not follow",
        };
        operands.iter().for_each(|&value| self.escape(value, (reason, at)));
    }

    fn access(&mut self, id: NodeId, alias: Alias) {
        let node = &self.function[id];
        let (address, ty, at) = (self.address(node.operands[0], node.at), self.moved(node), node.at);
        let value = node.operands.get(1).copied().unwrap_or(id);
        let content = match self.pointer(value, at) {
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
        let (reach, natural) = (self.elements.get(&node.operands[0]), ty.bytes().next_power_of_two());
        self.survey.accesses.push(Access {
            address,
            bytes: reach.map_or(ty.bytes(), |reach| reach.bytes),
            align: if node.flags.contains(Flags::UNALIGNED) {
                1
            } else {
                natural.min(self.known.layout.model.max_align)
            },
            is_read: value == id && self.uses[id] > 0 && !self.harmless.contains(&id),
            is_open: reach.is_some_and(|reach| reach.is_last),
            content,
            site: Some((self.site(id), 0)),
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
    fn by_value(&self, signature: crate::SignatureId) -> impl Iterator<Item = bool> + use<'a> {
        let types = &self.known.module.types;
        let result = types.is_aggregate(types[signature].result).then_some(true);
        result.into_iter().chain(types[signature].parameters.iter().map(|&ty| types.is_aggregate(ty)))
    }

    fn call(&mut self, id: NodeId, signature: crate::SignatureId) {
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
        arguments.iter().zip(parameters).for_each(|(&argument, parameter)| self.flow(argument, parameter.1, at));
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
        let home = Home::Heap { site: self.site(id), callee, operand, size: size(operand), times };
        if self.known.allocators.contains(function.global) {
            self.survey.classes.escape(start, ("it is allocated for a caller", *at));
        } else {
            self.survey.add_object(start, home, size(operand).unit, *at);
        }
        self.results.insert(id, start);
    }
}
