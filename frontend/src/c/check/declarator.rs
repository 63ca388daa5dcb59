//! From specifiers and a declarator to a type.

use smallvec::SmallVec;
use weir_graph::{self as graph, FloatFormat, FloatName, IntName};

use super::{Checker, Entity};
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::{Keyword, Kind as TokenKind, Token};
use crate::c::tree::{Attributes, ExpressionId, Form, LocalId};
use crate::c::types::{Kind, Length, Prototype, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

/// The type specifiers read so far.
#[derive(Default)]
pub(crate) struct BaseType {
    /// A typedef name, a tagged type or a `typeof`.
    pub(crate) named: Option<Type>,
    word: Option<Token>,
    pub(crate) signed: Option<bool>,
    shorts: u32,
    longs: u32,
    complex: bool,
}

impl BaseType {
    pub(crate) fn is_empty(&self) -> bool {
        self.named.is_none()
            && self.word.is_none()
            && self.signed.is_none()
            && self.shorts + self.longs == 0
            && !self.complex
    }

    pub(crate) fn add(&mut self, token: Token, keyword: Keyword) -> Result<()> {
        match keyword {
            Keyword::Short => self.shorts += 1,
            Keyword::Long => self.longs += 1,
            Keyword::Complex => self.complex = true,
            Keyword::Signed | Keyword::Unsigned if self.signed.is_none() => {
                self.signed = Some(keyword == Keyword::Signed)
            }
            Keyword::Signed | Keyword::Unsigned => fail!(token.place, "the declaration has two signs"),
            _ if self.word.is_none() => self.word = Some(token),
            _ => fail!(token.place, "the declaration has two types"),
        }
        Ok(())
    }
}

/// What the declarators of one declaration share.
pub(crate) struct Specifiers {
    pub(crate) storage: Option<Storage>,
    pub(crate) ty: Type,
    /// `__auto_type`: each initializer gives the type.
    pub(crate) inferred: bool,
    pub(crate) attributes: Attributes,
    pub(crate) place: Place,
}

pub(crate) struct Declarator {
    /// Empty in an abstract declarator.
    pub(crate) name: Name,
    pub(crate) place: Place,
    /// From the name outwards.
    pub(crate) derivations: SmallVec<[Derivation; 2]>,
    /// The specifiers' too.
    pub(crate) attributes: Attributes,
}

impl Declarator {
    /// Refuses the forms of array that only a parameter may have.
    pub(crate) fn check_outside_parameters(&self) -> Result<()> {
        let special = |it: &Derivation| matches!(*it, Derivation::Array { star, qualifiers, at_least, .. } if star || at_least || qualifiers != 0);
        if self.derivations.iter().any(special) {
            fail!(self.place, "only a parameter can have '*', 'static' or a qualifier between '[' and ']'");
        }
        Ok(())
    }
}

pub(crate) enum Derivation {
    Pointer(u8),
    Array { length: Option<ExpressionId>, star: bool, qualifiers: u8, at_least: bool },
    Function(Box<Parameters>),
}

#[derive(Default)]
pub(crate) struct Parameters {
    pub(crate) list: Vec<Parameter>,
    pub(crate) variadic: bool,
    /// The names of an old-style definition.
    pub(crate) names: Vec<Token>,
    pub(crate) declared: bool,
    /// What the list declared, and the array lengths that it computes, for the body if one follows.
    pub(crate) scope: Vec<(Name, Entity)>,
    pub(crate) lengths: Vec<ExpressionId>,
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub(crate) local: LocalId,
    pub(crate) ty: Type,
    /// Its declarator has a `[*]`.
    pub(crate) has_star: bool,
}

impl Checker<'_> {
    pub(crate) fn base_type(&mut self, base: &BaseType, place: Place) -> Result<Type> {
        let word = base.word.map(|token| if let TokenKind::Keyword(word) = token.kind { word } else { Keyword::Int });
        let integer = |name: IntName| Kind::Int(name.with_sign(base.signed != Some(false)));
        let exact = |format| Kind::Float(FloatName::Exact(format));
        let kind = match (word, base.shorts, base.longs, base.signed) {
            (None, 0, 0, None) if !base.complex => return Ok(base.named.unwrap_or(self.types.int)),
            _ if base.named.is_some() => fail!(place, "the declaration has two types"),
            (None, 0, 0, None) | (Some(Keyword::Double), 0, 0, None) => Kind::Float(FloatName::Double),
            (None | Some(Keyword::Int), 0, 0, _) => integer(IntName::Int),
            (None | Some(Keyword::Int), 1, 0, _) => integer(IntName::Short),
            (None | Some(Keyword::Int), 0, 1, _) => integer(IntName::Long),
            (None | Some(Keyword::Int), 0, 2, _) => integer(IntName::LongLong),
            (Some(Keyword::Char), 0, 0, None) => Kind::Int(IntName::Char),
            (Some(Keyword::Char), 0, 0, _) => integer(IntName::SignedChar),
            (Some(Keyword::Int128), ..) if !self.types.model().has_int128 => {
                refuse!(place, "'__int128' on this target")
            }
            (Some(Keyword::Int128), 0, 0, _) => integer(IntName::Exact { bits: 128, signed: true }),
            (Some(Keyword::Void), 0, 0, None) => Kind::Void,
            (Some(Keyword::Bool), 0, 0, None) => Kind::Bool,
            (Some(Keyword::Float), 0, 0, None) => Kind::Float(FloatName::Float),
            (Some(Keyword::Double), 0, 1, None) => Kind::Float(FloatName::LongDouble),
            (Some(Keyword::Float32), 0, 0, None) => exact(FloatFormat::Binary32),
            (Some(Keyword::Float64 | Keyword::Float32x), 0, 0, None) => exact(FloatFormat::Binary64),
            (Some(Keyword::Float64x), 0, 0, None) => exact(self.types.model().long_double),
            (Some(Keyword::OtherFloat), 0, 0, None) => return Ok(self.other_float(base)),
            _ => fail!(place, "these type specifiers do not go together"),
        };
        let ty = self.types.make(kind);
        if base.complex && !matches!(kind, Kind::Int(_) | Kind::Float(_)) {
            fail!(place, "these type specifiers do not go together");
        }
        Ok(if base.complex { self.complex_of(ty, place) } else { ty })
    }

    fn other_float(&mut self, base: &BaseType) -> Type {
        let (feature, bits) = match self.names.bytes(base.word.map_or(Name::EMPTY, |word| word.name)) {
            b"_Float16" => ("_Float16", 16),
            b"_Decimal32" => ("_Decimal32", 32),
            b"_Decimal64" => ("_Decimal64", 64),
            b"_Decimal128" => ("_Decimal128", 128),
            _ => ("_Float128", 128),
        };
        let ty =
            self.types.symbolic(Kind::Unsupported(feature), graph::Type::Int(IntName::Exact { bits, signed: false }));
        if !base.complex {
            return ty;
        }
        let (part, two) = (self.types.term(ty), self.types.int_term(self.types.int, 2));
        self.types.symbolic(Kind::Unsupported(feature), graph::Type::Array(part, two))
    }

    /// An aggregate of the size of an integer gets that integer's alignment.
    pub(crate) fn atomic(&mut self, mut ty: Type, place: Place) -> Result<Type> {
        if matches!(self.types.kind(ty), Kind::Array(..) | Kind::Function(_)) {
            fail!(place, "'{}' cannot be atomic", self.describe(ty));
        }
        if self.types.is_aggregate(ty) && self.types.is_complete(ty) {
            let term = self.types.term(ty);
            let (size, int) = (self.types.size_term(ty), self.types.plain_term(self.types.int));
            let own = self.types.graph.term(graph::Term::AlignOf(term));
            let align = [16, 32, 64, 128].into_iter().fold(own, |otherwise, bits| {
                let graph = &mut self.types.graph;
                let integer = graph.intern(graph::Type::Int(IntName::Exact { bits, signed: false }));
                let [bytes, align] = [graph::Term::SizeOf, graph::Term::AlignOf].map(|of| graph.term(of(integer)));
                let is_alike = graph.term(graph::Term::Binary(graph::Op::Eq, int, size, bytes));
                graph.term(graph::Term::Choose(is_alike, align, otherwise))
            });
            let align = self.types.larger(own, align);
            ty = self.types.variant(ty, |entry| entry.align = Some(align));
        }
        Ok(ty.with(Type::ATOMIC))
    }

    /// The type that a declarator gives its name.
    pub(crate) fn declared_type(&mut self, base: Type, declarator: &Declarator) -> Result<Type> {
        let place = declarator.place;
        let mut ty = self.retype(base, &declarator.attributes, place)?;
        if ty.has(Type::RESTRICT) && !matches!(self.types.kind(ty), Kind::Pointer(_) | Kind::Array(..)) {
            fail!(place, "'restrict' is only for pointers");
        }
        for derivation in declarator.derivations.iter().rev() {
            ty = match derivation {
                Derivation::Pointer(qualifiers) => self.types.pointer_to(ty).with(*qualifiers),
                Derivation::Array { length, star, .. } => self.array_type(ty, *length, *star, place)?,
                Derivation::Function(parameters) => {
                    if let Kind::Array(..) | Kind::Function(_) = self.types.kind(ty) {
                        fail!(place, "a function cannot return '{}'", self.describe(ty));
                    }
                    self.types.function(Prototype {
                        result: ty.unqualified(),
                        parameters: parameters.list.iter().map(|parameter| parameter.ty).collect(),
                        variadic: parameters.variadic,
                        declares_parameters: parameters.declared,
                    })
                }
            };
        }
        Ok(ty)
    }

    pub(crate) fn type_name(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Result<Type> {
        if specifiers.storage.is_some() || declarator.name != Name::EMPTY {
            fail!(declarator.place, "a type name can have neither a storage class nor an identifier");
        }
        declarator.check_outside_parameters()?;
        let ty = self.declared_type(specifiers.ty, declarator)?;
        Ok(self.decorate(ty, &declarator.attributes))
    }

    fn array_type(&mut self, element: Type, length: Option<ExpressionId>, star: bool, place: Place) -> Result<Type> {
        if !self.types.is_complete(element) {
            fail!(place, "an array cannot have elements of the type '{}', which has no size", self.describe(element));
        }
        let length = match length {
            None if star => Length::Variable(self.add_local(Name::EMPTY, self.types.size, place)),
            None => Length::Unknown,
            Some(length) => self.array_length(length)?,
        };
        let ty = self.types.array_of(element, length);
        self.check_size(ty, place)?;
        Ok(ty)
    }

    fn array_length(&mut self, length: ExpressionId) -> Result<Length> {
        let (length, place) = (self.value(length)?, self.place_of(length));
        if !self.types.is_integer(self.type_of(length)) {
            fail!(place, "the length of an array must be an integer");
        }
        if let Some(term) = self.constant(length) {
            if self.types.peek(term) < 0 {
                fail!(place, "the length of this array is negative");
            }
            let zero = self.types.int_term(self.type_of(length), 0);
            let is_negative = self.types.comparison(graph::Op::Lt, term, zero);
            self.types.answer(is_negative, "whether the length of this array is negative", place);
            return Ok(Length::Fixed(term));
        }
        if self.scopes.depth() == 0 {
            fail!(place, "the length of an array outside a function must be constant");
        }
        let size = self.types.size;
        let local = self.add_local(Name::EMPTY, size, place);
        self.program.locals[local].is_length = true;
        let (target, length) = (self.local(local, place), self.convert(length, size));
        let assignment = self.node(Form::Assign(target, length), size, place);
        self.lengths.push(assignment);
        Ok(Length::Variable(local))
    }

    pub(super) fn check_size(&mut self, ty: Type, place: Place) -> Result<()> {
        let limit = self.types.model().max_object_size();
        if self.types.size_here(ty) > limit {
            fail!(place, "this type is larger than the {limit} bytes that an object may have");
        }
        Ok(())
    }

    /// Declares one parameter in the current scope.
    pub(crate) fn parameter(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Result<Parameter> {
        let Declarator { name, place, .. } = *declarator;
        if specifiers.storage.is_some_and(|storage| storage != Storage::Register) {
            fail!(specifiers.place, "a parameter can have no storage class but 'register'");
        }
        let ty = self.declared_type(specifiers.ty, declarator)?;
        let ty = match (self.types.kind(ty), declarator.derivations.first()) {
            (Kind::Array(element, _), Some(&Derivation::Array { qualifiers, .. })) => {
                self.types.pointer_to(element).with(qualifiers)
            }
            (Kind::Array(element, _), _) => self.types.pointer_to(element),
            (Kind::Function(_), _) => self.types.pointer_to(ty),
            _ => ty,
        };
        self.check_outside_flash(ty, "a parameter", place)?;
        let local = self.add_local(name, ty, place);
        self.program.locals[local].register = specifiers.storage.is_some();
        self.excuse_local(local, &declarator.attributes);
        if name != Name::EMPTY {
            self.bind_new(name, Entity::Local(local), place)?;
        }
        self.check_alignas(ty, declarator, Some("a parameter"))?;
        let has_star = declarator.derivations.iter().any(|it| matches!(it, Derivation::Array { star: true, .. }));
        Ok(Parameter { local, ty: ty.unqualified(), has_star })
    }

    /// Closes the scope of a parameter list. `lengths` is how many array lengths were pending when it opened.
    pub(crate) fn end_parameters(&mut self, parameters: &mut Parameters, lengths: usize) -> Result<()> {
        parameters.scope = self.scopes.innermost().collect();
        parameters.lengths = self.lengths.split_off(lengths);
        self.scopes.close();
        if let Some(void) = parameters.list.iter().find(|parameter| self.types.is_void(parameter.ty)) {
            let local = &self.program.locals[void.local];
            if parameters.list.len() > 1 || parameters.variadic || local.name != Name::EMPTY || local.ty.qualifiers != 0
            {
                fail!(local.place, "'void' must be the only parameter, and have no name or qualifier");
            }
            parameters.list.clear();
        }
        Ok(())
    }
}
