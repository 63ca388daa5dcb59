//! The library routines that compiled code may call, under the names that libgcc and compiler-rt give them.

use weir_graph::{Builder, FloatFormat, Function, NodeId, Op, Ty};

const QUAD: Ty = Ty::Float(FloatFormat::Binary128);

/// The names that `Op::Routine` numbers.
#[rustfmt::skip]
pub const ROUTINES: &[&str] = &[
    "memcpy", "memmove", "memset",
    "__divti3", "__udivti3", "__modti3", "__umodti3",
    "__floattisf", "__floattidf", "__floattixf", "__floattitf", "__floatditf",
    "__floatuntisf", "__floatuntidf", "__floatuntixf", "__floatuntitf", "__floatunditf",
    "__fixsfti", "__fixdfti", "__fixxfti", "__fixtfti", "__fixtfdi",
    "__fixunssfti", "__fixunsdfti", "__fixunsxfti", "__fixunstfti", "__fixunstfdi",
    "__addtf3", "__subtf3", "__multf3", "__divtf3", "sqrtf128",
    "__eqtf2", "__lttf2", "__letf2", "__unordtf2",
    "__extendsftf2", "__extenddftf2", "__extendxftf2", "__trunctfsf2", "__trunctfdf2", "__trunctfxf2",
];

/// The number of one of the [`ROUTINES`].
///
/// # Panics
/// If it is not among them.
pub fn routine_number(name: &str) -> u8 {
    ROUTINES.iter().position(|&known| known == name).unwrap_or_else(|| panic!("{name} is no known routine")) as u8
}

/// A type as the routines' names spell it.
fn mode(ty: Ty) -> &'static str {
    match ty {
        Ty::Float(FloatFormat::Binary32) => "sf",
        Ty::Float(FloatFormat::Binary64) => "df",
        Ty::Float(FloatFormat::Extended80) => "xf",
        Ty::Float(FloatFormat::Binary128) => "tf",
        _ => ["qi", "hi", "si", "di", "ti"][ty.bytes().ilog2() as usize],
    }
}

/// The routine for an operation from one type to another.
pub(super) fn routine(op: Op, from: Ty, to: Ty, word: u8) -> Op {
    let (source, result) = (mode(from), mode(to));
    let name = match op {
        Op::SDiv | Op::FDiv => format!("__div{source}3"),
        Op::UDiv => format!("__udiv{source}3"),
        Op::SRem => format!("__mod{source}3"),
        Op::URem => format!("__umod{source}3"),
        Op::FAdd => format!("__add{source}3"),
        Op::FSub => format!("__sub{source}3"),
        Op::FMul => format!("__mul{source}3"),
        Op::FSqrt => format!("sqrtf{}", from.bits()),
        Op::FEq => format!("__eq{source}2"),
        Op::FLt => format!("__lt{source}2"),
        Op::FLe => format!("__le{source}2"),
        Op::Unordered => format!("__unord{source}2"),
        Op::SignedToFloat => format!("__float{source}{result}"),
        Op::UnsignedToFloat => format!("__floatun{source}{result}"),
        Op::FloatToSigned => format!("__fix{source}{result}"),
        Op::FloatToUnsigned => format!("__fixuns{source}{result}"),
        Op::FloatToFloat if from.bits() < to.bits() => format!("__extend{source}{result}2"),
        Op::FloatToFloat => format!("__trunc{source}{result}2"),
        _ => panic!("no routine does {op:?}"),
    };
    Op::Routine {
        number: routine_number(&name),
        word,
        may_trap: matches!(op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem),
    }
}

/// Whether a node is arithmetic on a floating type that no target has in hardware.
pub(super) fn is_soft_float(function: &Function, node: NodeId) -> bool {
    use Op::*;
    let node = &function[node];
    let is_conversion =
        matches!(node.op, FloatToFloat | SignedToFloat | UnsignedToFloat | FloatToSigned | FloatToUnsigned);
    (is_conversion || matches!(node.op, FAdd | FSub | FMul | FDiv | FSqrt | FEq | FLt | FLe | Unordered))
        && (node.ty == QUAD || function[node.operands[0]].ty == QUAD)
}

/// Gives the last node that it makes.
pub(super) fn call_soft_float(builder: &mut Builder, node: NodeId) -> NodeId {
    let (op, ty, mut operands) =
        (builder.function[node].op, builder.function[node].ty, builder.function[node].operands.clone());
    let long = Ty::Int(64);
    if matches!(op, Op::SignedToFloat | Op::UnsignedToFloat) {
        operands[0] = builder.resize(operands[0], long, op == Op::SignedToFloat);
    }
    let given = match ty {
        Ty::Bool => Ty::Int(32),
        Ty::Int(_) => long,
        _ => ty,
    };
    let result = builder.node(routine(op, builder.function[operands[0]].ty, given, 0), given, &operands);
    match op {
        Op::FEq => builder.with_constant(Op::Eq, result, 0),
        Op::FLt => builder.with_constant(Op::SLt, result, 0),
        Op::FLe => builder.with_constant(Op::SLe, result, 0),
        Op::Unordered => builder.with_constant(Op::Ne, result, 0),
        _ => builder.resize(result, ty, false),
    }
}
