//! What a debugger needs to know of the source beyond the places of nodes: types, variables and scopes.
//!
//! It lies beside the graph and no stage reads it, so it cannot change the code. Its sizes are those of one data model.
//! The text form leaves it out.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use crate::{GlobalId, Location, MemberLayout, SlotId};

define_index_type! { pub struct TypeId = u32; }

#[derive(Clone, Debug, Default)]
pub struct Description {
    pub types: IndexVec<TypeId, Type>,
    pub functions: FxHashMap<GlobalId, Function>,
    /// The static objects that are defined here.
    pub objects: Vec<Object>,
}

/// A type as the source has it. A missing type stands for `void`, and a missing name is empty.
#[derive(Clone, Debug)]
pub enum Type {
    Base {
        name: String,
        size: u64,
        encoding: Encoding,
    },
    Pointer(Option<TypeId>),
    Const(Option<TypeId>),
    Volatile(Option<TypeId>),
    Typedef(String, Option<TypeId>),
    Array(Option<TypeId>, Count),
    Vector(Option<TypeId>, u64),
    /// Without a size it is incomplete.
    Record {
        name: String,
        is_union: bool,
        size: Option<u64>,
        members: Vec<Member>,
    },
    Enum {
        name: String,
        size: u64,
        underlying: Option<TypeId>,
        values: Vec<(String, i128)>,
    },
    Function {
        result: Option<TypeId>,
        parameters: Vec<Option<TypeId>>,
        is_variadic: bool,
        is_prototyped: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Bool,
    Character { signed: bool },
    Integer { signed: bool },
    Float,
    Complex,
}

/// How many elements an array has.
#[derive(Clone, Copy, Debug)]
pub enum Count {
    Unknown,
    Fixed(u64),
    /// A slot of this function holds the number, as a `size_t`.
    InSlot(GlobalId, SlotId),
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub ty: Option<TypeId>,
    pub layout: MemberLayout,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub result: Option<TypeId>,
    pub is_variadic: bool,
    /// The closing brace.
    pub end: Location,
    pub parameters: Vec<Variable>,
    /// In the order in which they open. The first is the body.
    pub scopes: Vec<Scope>,
}

/// A block that declares variables.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub parent: usize,
    /// The first and the last place in it that has code.
    pub span: Option<(Location, Location)>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Option<TypeId>,
    pub at: Location,
    pub home: Home,
}

/// Where a variable is for all of its life.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    /// In no one place.
    Unknown,
    Slot(SlotId),
    /// At the address that the slot holds.
    Behind(SlotId),
}

#[derive(Clone, Debug)]
pub struct Object {
    pub global: GlobalId,
    pub name: String,
    pub ty: Option<TypeId>,
    /// The function that declares it.
    pub owner: Option<GlobalId>,
}
