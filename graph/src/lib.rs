//! The demand-dependence graph of the weir compiler: its types and layout, its meaning, and its rewrites.

/// Lets an owner be indexed by the ids of one of its arenas.
#[doc(hidden)]
#[macro_export]
macro_rules! index_by {
    (mut $owner:ty, $field:ident, $id:ty => $item:ty) => {
        index_by!($owner, $field, $id => $item);
        impl std::ops::IndexMut<$id> for $owner {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id]
            }
        }
    };
    ($owner:ty, $field:ident, $id:ty => $item:ty) => {
        impl std::ops::Index<$id> for $owner {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$field[id]
            }
        }
    };
}

mod assembly;
mod atomic;
pub mod bind;
mod builder;
pub mod debug;
pub mod estimate;
pub mod evaluate;
mod extensions;
mod function;
pub mod interpret;
pub mod join;
mod lanes;
mod layout;
mod listed;
mod model;
mod module;
mod names;
mod op;
mod overflow;
pub mod profile;
mod readable;
pub mod rewrite;
pub mod scalar;
mod state;
pub mod text;
pub mod tree;
mod types;
pub mod variables;
mod verify;

pub use assembly::{Assembly, AssemblyId, AssemblyKind, AssemblyOperand, TemplatePiece};
pub use atomic::{AtomicOperation, MemoryOrder};
pub use builder::Builder;
pub use extensions::{Builtin, BuiltinMeaning, BuiltinType, Extensions, Jumps, LaneRules, Vectors};
pub use function::{
    ArmResults, Case, Cases, Function, Gamma, GammaId, GammaOutput, Hint, Node, NodeId, Operands, Order, RegionId,
    Shape, Slot, SlotId, Spelling, Theta, ThetaId, ThetaOutput, ThetaVariable,
};
pub use lanes::{LaneOp, Shift, VectorUnit};
pub use layout::{Layout, MemberLayout, RecordLayout};
pub use listed::is_listed;
pub use model::{BitFieldRule, DataModel, VaListShape};
pub use module::{
    Assumption, Binding, Callable, Claim, Data, Diagnostic, Duties, Effects, Global, GlobalId, GlobalKind, Image,
    ImageAddress, Initializer, Inlining, Linkage, Location, Module, ReservedRegister, Rounding, ThreadModel,
    Visibility,
};
pub use names::Names;
pub use op::{Alias, AliasKind, Bits, Flags, Op, StateUse, Ty};
pub use overflow::{CarriedSum, OverflowCheck};
pub use readable::Readable;
pub use scalar::{Constant, Scalar};
pub use types::{
    Definition, FloatFormat, FloatName, IntName, Member, Record, RecordId, Signature, SignatureId, Term, TermId,
    Traits, Type, TypeId, Types,
};
pub use verify::{Violation, verify};
