//! What the ABIs of the machines with wide registers share: the graph code that takes records apart into the pieces
//! that travel, puts them together again, and fetches the arguments for `...`.

use smallvec::{SmallVec, smallvec};
use weir_graph::{
    Alias, Builder, Flags, Function, Gamma, GammaOutput, Hint, NodeId, Op, Shape, Slot, Spelling, Ty, TypeId,
};

use crate::Backend;

/// The part of a value that travels in one register. Its type says in which kind.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub offset: u64,
    pub bytes: u64,
    pub ty: Ty,
}

/// Has `lower` build what stands for each effect that `is_lowered`. It is given that node and its `Result`.
pub(crate) fn lower_effects(
    function: &mut Function,
    is_lowered: fn(Op) -> bool,
    lower: impl Fn(&mut Builder, NodeId, Option<NodeId>),
) {
    let mut regions = vec![Function::BODY];
    while let Some(region) = regions.pop() {
        function[region].iter().for_each(|&node| regions.extend(function.subregions(node)));
        if !function[region].iter().any(|&node| is_lowered(function[node].op)) {
            continue;
        }
        let mut old = std::mem::take(&mut function[region]).into_iter().peekable();
        let mut nodes = Vec::with_capacity(old.len());
        while let Some(node) = old.next() {
            if is_lowered(function[node].op) {
                let result = old.next_if(|&next| matches!(function[next].op, Op::Result(_)));
                lower(&mut Builder { at: function[node].at, function, nodes: &mut nodes }, node, result);
            } else {
                nodes.push(node);
            }
        }
        function[region] = nodes;
    }
}

pub(crate) fn is_va_arg(op: Op) -> bool {
    matches!(op, Op::VaArg(_))
}

pub(crate) fn is_call_or_va_arg(op: Op) -> bool {
    matches!(op, Op::Call(_) | Op::VaArg(_))
}

fn access_flags(ty: Ty, multiple: u64) -> Flags {
    if multiple.is_multiple_of(ty.bytes().next_power_of_two()) { Flags::empty() } else { Flags::UNALIGNED }
}

/// Makes an old node, which others use, stand for the one that was just made.
pub(crate) fn take_over(builder: &mut Builder, old: NodeId) {
    let new = builder.nodes.pop().expect("a node was just made");
    builder.function[old] = builder.function[new].clone();
    builder.nodes.push(old);
}

pub(crate) fn new_slot(function: &mut Function, pointer: Ty, size: u64, align: u64) -> NodeId {
    let slot = function.slots.push(Slot { name: String::new(), shape: Shape::Bytes { size, align } });
    function.leaf(Op::Slot(slot), pointer)
}

/// The offsets and types of the accesses that cover a part and nothing beyond it.
fn accesses(part: Part) -> SmallVec<[(u64, Ty); 3]> {
    if part.ty.is_float() || part.bytes == part.ty.bytes() {
        return smallvec![(0, part.ty)];
    }
    let sizes = [4, 2, 1].into_iter().filter(|size| part.bytes & size != 0);
    sizes.map(|size| (part.bytes & !(2 * size - 1), Ty::Int(8 * size as u8))).collect()
}

/// `align` is what the record's address is known to be a multiple of.
pub(crate) fn load_part(builder: &mut Builder, base: NodeId, align: u64, part: Part) -> NodeId {
    let mut whole = None;
    for (offset, ty) in accesses(part) {
        let address = builder.offset(base, part.offset + offset);
        let loaded = builder.load(ty, access_flags(ty, align | (part.offset + offset)), address);
        let widened = builder.resize(loaded, part.ty, false);
        let placed = builder.shift(Op::Shl, widened, 8 * offset as u32);
        whole = Some(whole.map_or(placed, |whole| builder.binary(Op::Or, whole, placed)));
    }
    whole.expect("a part has bytes")
}

pub(crate) fn store_part(builder: &mut Builder, base: NodeId, align: u64, part: Part, value: NodeId) {
    for (offset, ty) in accesses(part) {
        let address = builder.offset(base, part.offset + offset);
        let shifted = builder.shift(Op::LShr, value, 8 * offset as u32);
        let narrowed = builder.resize(shifted, ty, false);
        builder.store(access_flags(ty, align | (part.offset + offset)), address, narrowed);
    }
}

pub(crate) fn new_parameter(function: &mut Function, ty: Ty) -> NodeId {
    let parameter = function.leaf(Op::Parameter(function.parameters.len() as u32), ty);
    function.parameters.push(parameter);
    parameter
}

/// Steps the pointer at `cursor` over an argument that takes whole cells, and gives the argument's address.
pub(crate) fn step_over(builder: &mut Builder, cursor: NodeId, size: u64, align: u64, cell: u64) -> NodeId {
    let pointer = builder.function[cursor].ty;
    let (mut address, word) = (builder.load(pointer, Flags::empty(), cursor), Ty::Int(pointer.bits() as u8));
    if align > cell {
        let bits = builder.reinterpret(address, word);
        let negated = builder.node(Op::Neg, word, &[bits]);
        let padding = builder.with_constant(Op::And, negated, (align - 1).into());
        address = builder.node(Op::PtrAdd, pointer, &[address, padding]);
    }
    let next = builder.offset(address, size.next_multiple_of(cell));
    builder.store(Flags::empty(), cursor, next);
    address
}

/// The address of an argument that lies among the saved registers if it `fits` there, and else on the stack.
pub(crate) fn in_registers_if(
    builder: &mut Builder,
    fits: NodeId,
    in_registers: impl FnOnce(&mut Builder) -> NodeId,
    on_stack: impl FnOnce(&mut Builder) -> NodeId,
) -> NodeId {
    let (function, at, mut arms) = (&mut *builder.function, builder.at, [Vec::new(), Vec::new()]);
    let on_stack = on_stack(&mut Builder { function, nodes: &mut arms[0], at });
    let in_registers = in_registers(&mut Builder { function, nodes: &mut arms[1], at });
    let pointer = function[on_stack].ty;
    let port = function.add_port(pointer, at);
    let output =
        GammaOutput { port, default: function.undef(pointer), results: smallvec![(0, on_stack), (1, in_registers)] };
    let arms = arms.into_iter().map(|nodes| function.regions.push(nodes)).collect();
    let hint = Hint { probability: Some(0.8), ..Hint::spelled(Spelling::Statement) };
    let gamma = function.gammas.push(Gamma { arms, cases: None, outputs: vec![output], hint });
    builder.node(Op::Gamma(gamma), Ty::Unit, &[fits]);
    port
}

/// Ends a `va_arg` whose argument has been found at `address`.
pub(crate) fn fetch_argument(
    backend: &Backend,
    builder: &mut Builder,
    va_arg: NodeId,
    ty: TypeId,
    address: NodeId,
    result: Option<NodeId>,
) {
    if let Some(&destination) = builder.function[va_arg].operands.get(1) {
        let size = builder.function.constant(backend.layout.offset(), backend.layout.size(ty).into());
        builder.flagged(Op::Copy, Ty::State, Flags::UNALIGNED, &[destination, address, size]);
    } else if let Some(result) = result {
        builder.node(Op::Load(Alias::Any), builder.function[result].ty, &[address]);
        take_over(builder, result);
    }
}
