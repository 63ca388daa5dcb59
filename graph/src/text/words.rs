//! The words of the text form, in tables that serve the printer and the parser alike.

use crate::{
    AssemblyKind, AtomicOperation, Duties, Effects, Flags, FloatFormat, FloatName, Inlining, IntName, Linkage,
    MemoryOrder, Op, Rounding, Spelling, ThreadModel, Traits, Ty, Type, Visibility,
};

pub(super) type Words<T> = &'static [(&'static str, T)];

pub(super) fn word_for<T: PartialEq>(words: Words<T>, meaning: &T) -> Option<&'static str> {
    words.iter().find(|entry| entry.1 == *meaning).map(|entry| entry.0)
}

pub(super) fn meaning_of<T: Copy>(words: Words<T>, word: &str) -> Option<T> {
    words.iter().find(|entry| entry.0 == word).map(|entry| entry.1)
}

const fn exact(bits: u8, signed: bool) -> Type {
    Type::Int(IntName::Exact { bits, signed })
}

/// The types that need no definition.
#[rustfmt::skip]
pub(super) const TYPES: Words<Type> = &[
    ("void", Type::Void), ("_Bool", Type::Bool), ("pointer", Type::Pointer), ("va_list", Type::VaList),
    ("char", Type::Int(IntName::Char)), ("schar", Type::Int(IntName::SignedChar)), ("uchar", Type::Int(IntName::UnsignedChar)),
    ("short", Type::Int(IntName::Short)), ("ushort", Type::Int(IntName::UnsignedShort)),
    ("int", Type::Int(IntName::Int)), ("uint", Type::Int(IntName::UnsignedInt)),
    ("long", Type::Int(IntName::Long)), ("ulong", Type::Int(IntName::UnsignedLong)),
    ("llong", Type::Int(IntName::LongLong)), ("ullong", Type::Int(IntName::UnsignedLongLong)),
    ("size_t", Type::Int(IntName::Size)), ("ptrdiff_t", Type::Int(IntName::PtrDiff)), ("wchar_t", Type::Int(IntName::WChar)),
    ("intptr_t", Type::Int(IntName::IntPtr)), ("uintptr_t", Type::Int(IntName::UIntPtr)),
    ("int_fast8_t", Type::Int(IntName::Fast8 { signed: true })), ("uint_fast8_t", Type::Int(IntName::Fast8 { signed: false })),
    ("int8", exact(8, true)), ("int16", exact(16, true)), ("int32", exact(32, true)), ("int64", exact(64, true)),
    ("int128", exact(128, true)), ("uint8", exact(8, false)), ("uint16", exact(16, false)), ("uint32", exact(32, false)),
    ("uint64", exact(64, false)), ("uint128", exact(128, false)),
    ("float", Type::Float(FloatName::Float)), ("double", Type::Float(FloatName::Double)),
    ("ldouble", Type::Float(FloatName::LongDouble)),
    ("float32", Type::Float(FloatName::Exact(FloatFormat::Binary32))), ("float64", Type::Float(FloatName::Exact(FloatFormat::Binary64))),
    ("float80", Type::Float(FloatName::Exact(FloatFormat::Extended80))), ("float128", Type::Float(FloatName::Exact(FloatFormat::Binary128))),
];

#[rustfmt::skip]
pub(super) const VALUE_TYPES: Words<Ty> = &[
    ("state", Ty::State), ("bool", Ty::Bool),
    ("i8", Ty::Int(8)), ("i16", Ty::Int(16)), ("i32", Ty::Int(32)), ("i64", Ty::Int(64)), ("i128", Ty::Int(128)),
    ("p16", Ty::Ptr(16)), ("p32", Ty::Ptr(32)), ("p64", Ty::Ptr(64)),
    ("f32", Ty::Float(FloatFormat::Binary32)), ("f64", Ty::Float(FloatFormat::Binary64)),
    ("f80", Ty::Float(FloatFormat::Extended80)), ("f128", Ty::Float(FloatFormat::Binary128)),
];

/// The operations that are just a word.
#[rustfmt::skip]
pub(super) const OPERATIONS: Words<Op> = &[
    ("add", Op::Add), ("sub", Op::Sub), ("mul", Op::Mul), ("neg", Op::Neg), ("and", Op::And), ("or", Op::Or), ("xor", Op::Xor),
    ("not", Op::Not), ("shl", Op::Shl), ("clz", Op::LeadingZeros), ("ctz", Op::TrailingZeros), ("popcount", Op::PopCount),
    ("bswap", Op::ByteSwap), ("ptradd", Op::PtrAdd), ("eq", Op::Eq), ("ne", Op::Ne), ("fabs", Op::FAbs), ("fsqrt", Op::FSqrt),
    ("unordered", Op::Unordered), ("bitcast", Op::Bitcast), ("is_constant", Op::IsConstant),
    ("div", Op::Div), ("rem", Op::Rem), ("shr", Op::Shr), ("lt", Op::Lt), ("le", Op::Le), ("convert", Op::Convert),
    ("sign_bit", Op::SignBit), ("object_size", Op::ObjectSize),
    ("sdiv", Op::SDiv), ("udiv", Op::UDiv), ("srem", Op::SRem), ("urem", Op::URem), ("ashr", Op::AShr), ("lshr", Op::LShr),
    ("rotl", Op::RotateLeft), ("smulhigh", Op::SMulHigh), ("umulhigh", Op::UMulHigh),
    ("slt", Op::SLt), ("sle", Op::SLe), ("ult", Op::ULt), ("ule", Op::ULe), ("trunc", Op::Trunc), ("zext", Op::ZExt), ("sext", Op::SExt),
    ("fadd", Op::FAdd), ("fsub", Op::FSub), ("fmul", Op::FMul), ("fdiv", Op::FDiv), ("fneg", Op::FNeg),
    ("feq", Op::FEq), ("flt", Op::FLt), ("fle", Op::FLe), ("float_to_float", Op::FloatToFloat),
    ("signed_to_float", Op::SignedToFloat), ("unsigned_to_float", Op::UnsignedToFloat),
    ("float_to_signed", Op::FloatToSigned), ("float_to_unsigned", Op::FloatToUnsigned),
    ("select", Op::Select), ("materialize", Op::Materialize),
    ("copy", Op::Copy), ("fill", Op::Fill), ("stack_save", Op::StackSave), ("stack_restore", Op::StackRestore),
    ("frame_address", Op::FrameAddress), ("return_address", Op::ReturnAddress),
    ("va_start", Op::VaStart), ("barrier", Op::Barrier), ("opaque", Op::Opaque), ("trap", Op::Trap), ("unreachable", Op::Unreachable),
];

#[rustfmt::skip]
pub(super) const FLAGS: Words<Flags> = &[
    ("nsw", Flags::NO_SIGNED_WRAP), ("exact", Flags::EXACT), ("volatile", Flags::VOLATILE), ("unaligned", Flags::UNALIGNED),
    ("overlapping", Flags::OVERLAPPING), ("auxiliary", Flags::AUXILIARY), ("flash", Flags::FLASH), ("ahead", Flags::AHEAD),
    ("musttail", Flags::MUST_TAIL),
];

#[rustfmt::skip]
pub(super) const LINKAGES: Words<Linkage> = &[
    ("internal", Linkage::Internal), ("exported", Linkage::Exported), ("weak", Linkage::Weak), ("common", Linkage::Common),
    ("imported", Linkage::Imported), ("imported_weak", Linkage::ImportedWeak),
];

#[rustfmt::skip]
pub(super) const ASSEMBLY_KINDS: Words<AssemblyKind> = &[
    ("basic", AssemblyKind::Basic), ("extended", AssemblyKind::Extended), ("builtin", AssemblyKind::Builtin),
    ("register", AssemblyKind::Register),
];

#[rustfmt::skip]
pub(super) const DUTIES: Words<Duties> = &[
    ("handler", Duties::HANDLER), ("interruptible", Duties::INTERRUPTIBLE), ("naked", Duties::NAKED),
    ("keeps_nothing", Duties::KEEPS_NOTHING), ("wakes", Duties::WAKES), ("critical", Duties::CRITICAL),
];

#[rustfmt::skip]
pub(super) const TRAITS: Words<Traits> = &[
    ("class", Traits::CLASS), ("non_pod", Traits::NON_POD), ("nontrivial_copy", Traits::NONTRIVIAL_COPY),
    ("nontrivial_destroy", Traits::NONTRIVIAL_DESTROY), ("on_stack", Traits::ON_STACK), ("complex", Traits::COMPLEX),
    ("vector", Traits::VECTOR),
];

#[rustfmt::skip]
pub(super) const ROUNDINGS: Words<Rounding> = &[
    ("rounds_up", Rounding::Up), ("rounds_down", Rounding::Down), ("rounds_toward_zero", Rounding::TowardZero),
    ("rounds_to_nearest", Rounding::Nearest),
];

#[rustfmt::skip]
pub(super) const ATOMIC_OPERATIONS: Words<AtomicOperation> = &[
    ("load", AtomicOperation::Load), ("store", AtomicOperation::Store), ("exchange", AtomicOperation::Exchange),
    ("add", AtomicOperation::Add), ("and", AtomicOperation::And), ("or", AtomicOperation::Or), ("xor", AtomicOperation::Xor),
    ("compare_exchange", AtomicOperation::CompareExchange), ("fence", AtomicOperation::Fence),
];

#[rustfmt::skip]
pub(super) const MEMORY_ORDERS: Words<MemoryOrder> = &[
    ("relaxed", MemoryOrder::Relaxed), ("acquire", MemoryOrder::Acquire), ("release", MemoryOrder::Release),
    ("acq_rel", MemoryOrder::AcquireRelease), ("seq_cst", MemoryOrder::Sequential),
];

pub(super) const THREAD_MODELS: Words<ThreadModel> =
    &[("thread_local", ThreadModel::General), ("thread_local_initial", ThreadModel::Initial)];

// In the tables below, the default has no word.
pub(super) const VISIBILITIES: Words<Visibility> =
    &[("hidden", Visibility::Hidden), ("protected", Visibility::Protected)];
pub(super) const INLININGS: Words<Inlining> =
    &[("inline", Inlining::Hinted), ("always_inline", Inlining::Always), ("never_inline", Inlining::Never)];
pub(super) const EFFECTS: Words<Effects> = &[("no_effects", Effects::None), ("only_reads", Effects::Reads)];
pub(super) const SPELLINGS: Words<Spelling> =
    &[("expression", Spelling::Expression), ("auxiliary", Spelling::Auxiliary)];

pub(super) const ORDERS: Words<crate::Order> =
    &[("always_select", crate::Order::Select), ("always_branch", crate::Order::Branch)];

/// The operation that rules and the text form know by this word.
pub(crate) fn operation_named(word: &str) -> Option<Op> {
    meaning_of(OPERATIONS, word)
}
