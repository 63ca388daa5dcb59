//! LLVM's types, interned, so that equal types have one id. A named structure is its own type, whatever its fields.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use weir_graph::{FloatFormat, Location};

use super::{Result, fail, refuse};

define_index_type! { pub struct TypeId = u32; }

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Type<'a> {
    Void,
    Integer(u32),
    Float(FloatFormat),
    /// Into an address space.
    Pointer(u32),
    Array(u64, TypeId),
    Vector(u64, TypeId),
    Structure {
        fields: Vec<TypeId>,
        packed: bool,
    },
    Named(&'a str),
    Function {
        result: TypeId,
        parameters: Vec<TypeId>,
        variadic: bool,
    },
    Metadata,
    /// A type that is an error only where it is needed.
    Unsupported(&'a str),
}

pub(super) struct Types<'a> {
    types: IndexVec<TypeId, Type<'a>>,
    ids: FxHashMap<Type<'a>, TypeId>,
    /// What each named type is. None is named itself.
    bodies: FxHashMap<TypeId, TypeId>,
}

impl<'a> Types<'a> {
    pub const VOID: TypeId = TypeId::from_raw_unchecked(0);
    pub const TRUTH: TypeId = TypeId::from_raw_unchecked(1);
    pub const POINTER: TypeId = TypeId::from_raw_unchecked(2);

    pub fn new() -> Types<'a> {
        let mut types = Types { types: IndexVec::new(), ids: FxHashMap::default(), bodies: FxHashMap::default() };
        for ty in [Type::Void, Type::Integer(1), Type::Pointer(0)] {
            types.intern(ty);
        }
        types
    }

    pub fn len(&self) -> usize {
        self.types.len()
    }

    pub fn intern(&mut self, ty: Type<'a>) -> TypeId {
        *self.ids.entry(ty).or_insert_with_key(|ty| self.types.push(ty.clone()))
    }

    pub fn define(&mut self, name: &'a str, body: TypeId, at: Location) -> Result<()> {
        let named = self.intern(Type::Named(name));
        if !matches!(self.types[body], Type::Structure { .. } | Type::Unsupported(_)) {
            refuse!(at, "a name for a type that is no structure");
        } else if self.bodies.insert(named, body).is_some() {
            fail!(at, "the type '%{name}' is defined twice");
        }
        Ok(())
    }

    /// The type itself, or for a name what that stands for. Only a name without a definition stays one.
    pub fn get(&self, id: TypeId) -> &Type<'a> {
        match self.types[id] {
            Type::Named(_) => &self.types[self.bodies.get(&id).copied().unwrap_or(id)],
            ref ty => ty,
        }
    }

    pub fn name(&self, id: TypeId) -> Option<&'a str> {
        if let Type::Named(name) = self.types[id] { Some(name) } else { None }
    }

    /// How many elements or fields an aggregate or a vector has.
    pub fn count(&self, id: TypeId) -> Option<u64> {
        match *self.get(id) {
            Type::Array(count, _) | Type::Vector(count, _) => Some(count),
            Type::Structure { ref fields, .. } => Some(fields.len() as u64),
            _ => None,
        }
    }

    /// The type of an element or a field, if there is one with that index.
    pub fn part(&self, id: TypeId, index: u64) -> Option<TypeId> {
        match *self.get(id) {
            Type::Array(count, element) | Type::Vector(count, element) => (index < count).then_some(element),
            Type::Structure { ref fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// The element of a vector, and any other type itself.
    pub fn lane(&self, id: TypeId) -> TypeId {
        if let Type::Vector(_, element) = self.types[id] { element } else { id }
    }

    /// A vector of `lane` that is as long as `shape`, or if that is no vector `lane` itself.
    pub fn shaped_like(&mut self, shape: TypeId, lane: TypeId) -> TypeId {
        if let Type::Vector(count, _) = self.types[shape] { self.intern(Type::Vector(count, lane)) } else { lane }
    }

    pub fn is_scalar(&self, id: TypeId) -> bool {
        matches!(self.types[id], Type::Integer(_) | Type::Float(_) | Type::Pointer(_))
    }

    /// As LLVM writes it, cut short where it is long.
    pub fn spell(&self, id: TypeId) -> String {
        self.spell_to_depth(id, 3)
    }

    fn spell_to_depth(&self, id: TypeId, depth: u32) -> String {
        const SHOWN: usize = 8;
        let inner = |id| if depth == 0 { "…".to_owned() } else { self.spell_to_depth(id, depth - 1) };
        let list = |ids: &[TypeId]| {
            let shown = ids.iter().take(SHOWN).map(|&id| inner(id));
            shown.chain((ids.len() > SHOWN).then(|| "…".to_owned())).collect::<Vec<_>>().join(", ")
        };
        match self.types[id] {
            Type::Void => "void".to_owned(),
            Type::Integer(bits) => format!("i{bits}"),
            Type::Float(FloatFormat::Binary32) => "float".to_owned(),
            Type::Float(FloatFormat::Binary64) => "double".to_owned(),
            Type::Float(FloatFormat::Extended80) => "x86_fp80".to_owned(),
            Type::Float(FloatFormat::Binary128) => "fp128".to_owned(),
            Type::Pointer(0) => "ptr".to_owned(),
            Type::Pointer(space) => format!("ptr addrspace({space})"),
            Type::Array(count, element) => format!("[{count} x {}]", inner(element)),
            Type::Vector(count, element) => format!("<{count} x {}>", inner(element)),
            Type::Structure { ref fields, packed: false } => format!("{{ {} }}", list(fields)),
            Type::Structure { ref fields, packed: true } => format!("<{{ {} }}>", list(fields)),
            Type::Named(name) => format!("%{name}"),
            Type::Function { result, ref parameters, .. } => format!("{} ({})", inner(result), list(parameters)),
            Type::Metadata => "metadata".to_owned(),
            Type::Unsupported(name) => name.to_owned(),
        }
    }
}
