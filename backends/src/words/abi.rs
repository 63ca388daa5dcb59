//! Rewrites a function's graph from source signatures to what a narrow machine's convention passes.
//!
//! A scalar stays whole. A record in registers becomes its words, so that the simplifier can keep it out of memory. A
//! `MachineCall` keeps its signature's number, from which selection works out the same [`Convention`] again.

use rustc_hash::FxHashMap;
use weir_graph::{Alias, Builder, Flags, Function, NodeId, Op, Operands, Shape, Signature, Slot, Ty, TypeId};

use super::Narrow;
use crate::Backend;

const POINTER: Ty = Ty::Ptr(16);
const BYTE: Ty = Ty::Int(8);

/// Where a value travels: its first bytes in registers, and the rest on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Home {
    pub first_register: u8,
    pub register_bytes: u64,
    pub stack_offset: u64,
}

impl Home {
    pub fn in_registers(first_register: u8, register_bytes: u64) -> Home {
        Home { first_register, register_bytes, stack_offset: 0 }
    }

    pub fn on_stack(stack_offset: u64) -> Home {
        Home { first_register: 0, register_bytes: 0, stack_offset }
    }
}

/// Where the values of one signature travel.
pub(crate) struct Convention {
    /// For a record that comes back in memory, where its address goes.
    pub hidden: Option<Home>,
    pub arguments: Vec<Home>,
    /// The first register of the result, or of that address.
    pub result: u8,
    pub stack_bytes: u64,
}

/// One operand of a `MachineCall`, or one parameter.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub home: Home,
    /// The size of a record on the stack, for which the piece is an address.
    pub record: Option<u64>,
    /// Whether that record is aligned to more than a byte.
    pub is_aligned: bool,
    /// For a byte that travels extended to a word, whether it has a sign.
    pub extension: Option<bool>,
}

/// Whether a scalar is narrower than a word, and if so whether it has a sign.
pub(super) fn extension(backend: &Backend, machine: &dyn Narrow, ty: TypeId) -> Option<bool> {
    let scalar = backend.layout.scalar(ty)?;
    (backend.layout.size(ty) < machine.features(backend.target).word_bytes.into()).then(|| scalar.is_signed())
}

impl Convention {
    pub(super) fn pieces(&self, backend: &Backend, machine: &dyn Narrow, signature: &Signature) -> Vec<Piece> {
        let plain = |home| Piece { home, record: None, is_aligned: false, extension: None };
        let mut pieces: Vec<Piece> = self.hidden.map(plain).into_iter().collect();
        for (&ty, &home) in signature.parameters.iter().zip(&self.arguments) {
            match (backend.types.is_aggregate(ty), home.register_bytes as u8) {
                (false, _) => pieces.push(Piece { extension: extension(backend, machine, ty), ..plain(home) }),
                (true, 0) => {
                    let (record, is_aligned) = (Some(backend.layout.size(ty)), backend.layout.align(ty) > 1);
                    pieces.push(Piece { record, is_aligned, ..plain(home) });
                }
                (true, bytes) => {
                    let word = machine.features(backend.target).word_bytes;
                    let piece = |index| plain(Home::in_registers(home.first_register + index, word.into()));
                    pieces.extend((0..bytes / word).map(piece));
                }
            }
        }
        pieces
    }
}

pub(crate) fn lower(backend: &Backend, machine: &dyn Narrow, function: &mut Function) {
    let lowering = Lowering { backend, machine };
    let replacements = lower_effects(&lowering, function, true);
    lowering.boundary(function, replacements);
    function.thread_state();
}

pub(crate) fn lower_va_args(backend: &Backend, machine: &dyn Narrow, function: &mut Function) {
    let replacements = lower_effects(&Lowering { backend, machine }, function, false);
    function.map_all_uses(|value| replacements.get(&value).copied().unwrap_or(value));
    function.thread_state();
}

/// Gives what is to stand for the results of the `va_arg`s.
fn lower_effects(lowering: &Lowering, function: &mut Function, with_calls: bool) -> FxHashMap<NodeId, NodeId> {
    let mut replacements = FxHashMap::default();
    // What stands for the `Result` of the last effect that was lowered.
    let mut pending = None;
    function.replace_nodes(|builder, id| match (builder.function[id].op, pending.take()) {
        (Op::Call(signature), _) if with_calls => {
            builder.function[id].op = Op::MachineCall(signature.index() as u32);
            lowering.call(builder, id, &lowering.backend.types[signature]);
            true
        }
        (Op::VaArg(ty), _) => {
            pending = lowering.next_argument(builder, id, ty);
            true
        }
        (Op::Result(_), Some(address)) => {
            replacements.insert(id, builder.load(builder.function[id].ty, Flags::empty(), address));
            true
        }
        _ => false,
    });
    replacements
}

struct Lowering<'a> {
    backend: &'a Backend<'a>,
    machine: &'a dyn Narrow,
}

fn load_words(builder: &mut Builder, record: NodeId, size: u64, word: Ty) -> Vec<NodeId> {
    let load = |index| {
        let address = builder.offset(record, index * word.bytes());
        builder.load(word, Flags::empty(), address)
    };
    (0..size / word.bytes()).map(load).collect()
}

fn store_words(builder: &mut Builder, record: NodeId, words: Vec<NodeId>) {
    for (index, word) in (0..).zip(words) {
        let address = builder.offset(record, index * builder.function[word].ty.bytes());
        builder.store(Flags::empty(), address, word);
    }
}

fn new_parameter(function: &mut Function, ty: Ty) -> NodeId {
    let parameter = function.leaf(Op::Parameter(function.parameters.len() as u32), ty);
    function.parameters.push(parameter);
    parameter
}

impl Lowering<'_> {
    fn word(&self) -> Ty {
        Ty::Int(8 * self.machine.features(self.backend.target).word_bytes)
    }

    fn extended(&self, builder: &mut Builder, ty: TypeId, value: NodeId) -> NodeId {
        extension(self.backend, self.machine, ty).map_or(value, |signed| builder.resize(value, Ty::Int(16), signed))
    }

    fn call(&self, builder: &mut Builder, call: NodeId, signature: &Signature) {
        let Backend { types, layout, .. } = self.backend;
        let convention = self.machine.convention(self.backend, signature);
        let mut given = builder.function[call].operands.clone().into_iter();
        let mut operands: Operands = given.next().into_iter().collect();
        let destination = types.is_aggregate(signature.result).then(|| given.next()).flatten();
        operands.extend(destination.filter(|_| convention.hidden.is_some()));
        for ((value, &ty), home) in given.zip(&signature.parameters).zip(&convention.arguments) {
            match types.is_aggregate(ty) && home.register_bytes > 0 {
                true => operands.extend(load_words(builder, value, home.register_bytes, self.word())),
                false => operands.push(self.extended(builder, ty, value)),
            }
        }
        builder.function[call].operands = operands;
        builder.nodes.push(call);
        if let Some(destination) = destination.filter(|_| convention.hidden.is_none()) {
            let indices = 0..layout.size(signature.result) as u32;
            let bytes = indices.map(|index| builder.node(Op::Result(index), BYTE, &[call])).collect();
            store_words(builder, destination, bytes);
        }
    }

    /// Steps over the next variable argument. Gives its address if it is a scalar, and copies it if it is a record.
    fn next_argument(&self, builder: &mut Builder, node: NodeId, ty: TypeId) -> Option<NodeId> {
        let (operands, layout) = (builder.function[node].operands.clone(), self.backend.layout);
        // The step is as far as a call puts two such arguments apart.
        let pair = Signature { parameters: [ty, ty].into(), result: ty, variadic: Some(0), unprototyped: false };
        let homes = self.machine.convention(self.backend, &pair).arguments;
        let address = builder.flagged(Op::Load(Alias::Any), POINTER, Flags::empty(), &[operands[0]]);
        let next = builder.offset(address, homes[1].stack_offset - homes[0].stack_offset);
        builder.store(Flags::empty(), operands[0], next);
        let Some(&destination) = operands.get(1) else { return Some(address) };
        let size = builder.function.constant(Ty::Int(16), layout.size(ty).into());
        builder.node(Op::Copy, Ty::State, &[destination, address, size]);
        None
    }

    fn new_slot(&self, function: &mut Function, ty: TypeId) -> NodeId {
        let shape = Shape::Bytes { size: self.backend.layout.size(ty), align: self.backend.layout.align(ty) };
        let slot = function.slots.push(Slot { name: String::new(), shape });
        function.leaf(Op::Slot(slot), POINTER)
    }

    /// Lowers the parameters and the result, and makes all the replacements.
    fn boundary(&self, function: &mut Function, mut replacements: FxHashMap<NodeId, NodeId>) {
        let Backend { types, layout, globals, .. } = self.backend;
        let global = &globals[function.global];
        let signature = &types[global.callable().expect("a function's symbol is callable").signature];
        let convention = self.machine.convention(self.backend, signature);
        let mut old = std::mem::take(&mut function.parameters).into_iter();
        let mut nodes = Vec::new();
        let builder = &mut Builder { function, nodes: &mut nodes, at: global.at };
        let destination = types.is_aggregate(signature.result).then(|| match convention.hidden {
            Some(_) => new_parameter(builder.function, POINTER),
            None => self.new_slot(builder.function, signature.result),
        });
        replacements.extend(destination.and_then(|new| Some((old.next()?, new))));
        for ((old, &ty), home) in old.zip(&signature.parameters).zip(&convention.arguments) {
            let new = if types.is_aggregate(ty) && home.register_bytes > 0 {
                let slot = self.new_slot(builder.function, ty);
                let count = home.register_bytes / self.word().bytes();
                let words = (0..count).map(|_| new_parameter(builder.function, self.word())).collect();
                store_words(builder, slot, words);
                slot
            } else {
                new_parameter(builder.function, builder.function[old].ty)
            };
            replacements.insert(old, new);
        }
        // The new nodes stay apart meanwhile, since a new parameter may be the same leaf as another's old one.
        function.map_all_uses(|value| replacements.get(&value).copied().unwrap_or(value));
        let returns = !function.ends_unreachable(Function::BODY);
        nodes.append(&mut function[Function::BODY]);
        let builder = &mut Builder { function, nodes: &mut nodes, at: global.at };
        builder.function.results = match (destination, builder.function.results.first()) {
            _ if !returns => Vec::new(),
            (Some(address), _) if convention.hidden.is_some() => vec![address],
            (Some(slot), _) => load_words(builder, slot, layout.size(signature.result), BYTE),
            (None, Some(&value)) => vec![self.extended(builder, signature.result, value)],
            (None, None) => Vec::new(),
        };
        function[Function::BODY] = nodes;
    }
}
