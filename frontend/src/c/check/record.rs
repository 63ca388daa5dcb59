//! Tags, and the definitions of structures, unions and enumerations.

use rustc_hash::FxHashMap;
use weir_graph::{self as graph, IntName};

use super::{Checker, Declarator, Entity};
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::Token;
use crate::c::tree::{Attributes, ExpressionId, Marks};
use crate::c::types::{Kind, Length, Member, Tag, TagId, Type};

/// A member as declared.
pub(crate) struct Field {
    member: Member,
    layout: graph::Member,
    place: Place,
}

/// An enumeration whose list is being read.
#[derive(Default)]
pub(crate) struct Enumeration {
    values: Vec<(Name, i128)>,
    /// The enumeration, if its specifier names the type under it.
    fixed: Option<Type>,
}

impl Enumeration {
    pub(crate) fn of(fixed: Option<Type>) -> Enumeration {
        Enumeration { values: Vec::new(), fixed }
    }
}

impl Checker<'_> {
    /// The tag that a specifier names. If it `declares` one, only the innermost scope is searched.
    pub(crate) fn tag(&mut self, keyword: &'static str, name: Option<Token>, declares: bool) -> Result<TagId> {
        if let Some(token) = name
            && let Some((Entity::Tag(tag), innermost)) = self.scopes.find(token.name, true)
            && (innermost || !declares)
        {
            if self.types.tags[tag].keyword != keyword {
                fail!(
                    token.place,
                    "'{}' is already the tag of a {}",
                    self.names.text(token.name),
                    self.types.tags[tag].keyword
                );
            }
            return Ok(tag);
        }
        let tag = self.types.tags.push(Tag {
            keyword,
            name: name.map_or(Name::EMPTY, |token| token.name),
            term: None,
            being_defined: false,
            underlying: IntName::UnsignedInt,
            members: Vec::new(),
            enumerators: Vec::new(),
            by_name: FxHashMap::default(),
            member_qualifiers: 0,
            disguised: None,
            lanes: None,
            transparent: false,
            may_alias: false,
        });
        if let Some(token) = name {
            self.scopes.bind(token.name, Entity::Tag(tag));
        }
        Ok(tag)
    }

    pub(crate) fn tagged_type(&mut self, tag: TagId) -> Type {
        self.types.make(if self.types.tags[tag].keyword == "enum" { Kind::Enum(tag) } else { Kind::Record(tag) })
    }

    pub(crate) fn begin_definition(&mut self, tag: TagId, place: Place) -> Result<()> {
        if std::mem::replace(&mut self.types.tags[tag].being_defined, true) {
            let ty = self.tagged_type(tag);
            fail!(place, "'{}' is defined twice", self.describe(ty));
        }
        Ok(())
    }

    /// Whether a member declaration without a declarator is an anonymous structure or union.
    pub(crate) fn is_anonymous_record(&self, ty: Type) -> bool {
        matches!(self.types.kind(ty), Kind::Record(tag) if self.types.tags[tag].name == Name::EMPTY)
    }

    pub(crate) fn field(&mut self, base: Type, declarator: &Declarator, width: Option<ExpressionId>) -> Result<Field> {
        let Declarator { name, place, ref attributes, .. } = *declarator;
        declarator.check_outside_parameters()?;
        let mut ty = self.declared_type(base, declarator)?;
        self.check_outside_flash(ty, "a member", place)?;
        if let Kind::Int(name) = self.types.kind(ty)
            && width.is_some()
            && self.options.unsigned_bit_fields
            && !attributes.marks.contains(Marks::SAYS_SIGNED)
        {
            let unsigned = graph::Type::Unsigned(self.types.plain_term(ty));
            ty = self.types.symbolic(Kind::Int(name.with_sign(false)), unsigned).with(ty.qualifiers);
        }
        if let Some(refusal) = &attributes.refused {
            return Err(refusal.clone());
        }
        if !self.types.is_complete(ty) && !matches!(self.types.kind(ty), Kind::Array(..)) {
            fail!(place, "a member cannot have the type '{}', which has no size", self.describe(ty));
        }
        if self.types.has_variable_size(ty) {
            refuse!(place, "a variable-length array as a member");
        }
        self.check_alignas(ty, declarator, width.map(|_| "a bit-field"))?;
        let width = width.map(|width| self.field_width(ty, name, width)).transpose()?;
        let layout = graph::Member {
            name: self.names.text(name).into_owned(),
            ty: self.types.term(ty),
            width: width.map(|width| self.types.int_term(self.types.int, width.into())),
            align: attributes.align,
            packed: attributes.marks.contains(Marks::PACKED),
            flexible: matches!(self.types.kind(ty), Kind::Array(_, Length::Unknown)),
            base: false,
        };
        Ok(Field { member: Member { name, ty, width }, layout, place })
    }

    fn field_width(&mut self, ty: Type, name: Name, width: ExpressionId) -> Result<u8> {
        let place = self.place_of(width);
        let bits = match (self.types.kind(ty), self.types.integer(ty)) {
            (Kind::Bool, _) => 1,
            (_, Some(name)) => self.types.model().integer(name).0,
            _ => fail!(place, "a bit-field cannot have the type '{}'", self.describe(ty)),
        };
        match u8::try_from(self.integer_answer(width, "the width of a bit-field")?) {
            Ok(0) if name != Name::EMPTY => fail!(place, "a bit-field of width 0 cannot have a name"),
            Ok(width) if width <= bits => {
                if width > 16 {
                    let size = self.types.size_term(ty);
                    let (int, bytes) = (
                        self.types.plain_term(self.types.int),
                        self.types.int_term(self.types.size, width.div_ceil(8).into()),
                    );
                    let fits = self.types.graph.term(graph::Term::Binary(graph::Op::Le, int, bytes, size));
                    self.types.answer(fits, "whether this bit-field fits its type", place);
                }
                Ok(width)
            }
            _ => fail!(place, "the width of this bit-field must be from 0 to {bits}"),
        }
    }

    pub(crate) fn define_record(
        &mut self,
        tag: TagId,
        fields: Vec<Field>,
        attributes: Attributes,
        pack: Option<u32>,
        place: Place,
    ) -> Result<()> {
        if let Some(refusal) = attributes.refused {
            return Err(refusal);
        }
        let (union, count) = (self.types.tags[tag].is_union(), fields.len());
        let name = self.names.text(self.types.tags[tag].name).into_owned();
        let mut record = graph::Record { name, union, pack, align: attributes.align, ..graph::Record::default() };
        let mut by_name = FxHashMap::with_capacity_and_hasher(count, Default::default());
        for (index, Field { member, mut layout, place }) in fields.into_iter().enumerate() {
            let mut names = smallvec::SmallVec::<[Name; 1]>::new();
            match self.types.kind(member.ty) {
                Kind::Array(_, Length::Unknown) if union || index == 0 || index + 1 < count => {
                    fail!(place, "a flexible array member must follow the other members of a structure")
                }
                _ if member.name != Name::EMPTY => names.push(member.name),
                Kind::Record(inner) => names.extend(self.types.tags[inner].by_name.keys().copied()),
                _ => {}
            }
            names.sort_unstable_by_key(|name| name.0);
            if let Some(twice) = names.into_iter().find(|&name| by_name.insert(name, index as u32).is_some()) {
                fail!(place, "there are two members named '{}'", self.names.text(twice));
            }
            let qualifiers = self.types.qualifiers_within(member.ty);
            self.types.tags[tag].member_qualifiers |= qualifiers;
            self.types.tags[tag].disguised = self.types.tags[tag].disguised.or(self.disguised_within(member.ty));
            self.types.tags[tag].members.push(member);
            layout.packed |= attributes.marks.contains(Marks::PACKED) || self.options.pack_records;
            record.members.push(layout);
        }
        let record = self.types.graph.record(record);
        let definition = &mut self.types.tags[tag];
        definition.term = Some(self.types.graph.intern(graph::Type::Record(record)));
        definition.by_name = by_name;
        definition.transparent = union && attributes.marks.contains(Marks::TRANSPARENT_UNION);
        definition.may_alias = attributes.marks.contains(Marks::MAY_ALIAS);
        self.note_record(tag, place);
        let ty = self.tagged_type(tag);
        self.check_size(ty, place)
    }

    fn disguised_within(&self, ty: Type) -> Option<&'static str> {
        match self.types.kind(ty) {
            Kind::Array(element, _) => self.disguised_within(element),
            Kind::Record(tag) => self.types.tags[tag].disguised,
            Kind::Unsupported(feature) if feature != "_Atomic" => Some(feature),
            _ => None,
        }
    }

    /// Refuses a record that may travel in registers, if weir would pick the wrong ones.
    pub(super) fn check_passing(&mut self, ty: Type, place: Place) -> Result<()> {
        const LARGEST_IN_REGISTERS: u64 = 64;
        if self.types.lanes(ty).is_some() {
            return self.check_passing_to(ty, false, place);
        }
        if let Kind::Record(tag) = self.types.kind(ty)
            && let Some(feature) = self.types.tags[tag].disguised
            && self.types.size_here(ty) <= LARGEST_IN_REGISTERS
        {
            refuse!(place, "passing or returning a record that holds {feature}");
        }
        Ok(())
    }

    /// The member of `ty` that has the name, or the anonymous one that holds it.
    pub(super) fn find_member(&self, ty: Type, name: Token) -> Result<(TagId, u32)> {
        let text = || self.names.text(name.name);
        match self.types.kind(ty) {
            Kind::Record(tag) if self.types.is_complete(ty) => match self.types.tags[tag].by_name.get(&name.name) {
                Some(&index) => Ok((tag, index)),
                None => fail!(name.place, "'{}' has no member named '{}'", self.describe(ty), text()),
            },
            Kind::Record(_) => {
                fail!(name.place, "'{}' is incomplete, so it has no member '{}'", self.describe(ty), text())
            }
            Kind::Unsupported(feature) => refuse!(name.place, "{feature}"),
            _ => fail!(
                name.place,
                "'{}' is not a structure or union, so it has no member '{}'",
                self.describe(ty),
                text()
            ),
        }
    }

    /// `enum tag : underlying`, which completes the type. Gives that.
    pub(crate) fn fix_enumeration(&mut self, tag: TagId, underlying: Type, place: Place) -> Result<Type> {
        let Kind::Int(name) = self.types.kind(underlying) else {
            refuse!(place, "an enumeration of the type '{}'", self.describe(underlying))
        };
        if self.types.tags[tag].term.is_some() && self.types.tags[tag].underlying != name {
            fail!(place, "this enumeration was declared with another type");
        }
        (self.types.tags[tag].underlying, self.types.tags[tag].term) = (name, Some(self.types.plain_term(underlying)));
        Ok(self.tagged_type(tag))
    }

    pub(crate) fn enumerator(
        &mut self,
        list: &mut Enumeration,
        name: Token,
        value: Option<ExpressionId>,
    ) -> Result<()> {
        let value = match value {
            Some(value) => self.integer_answer(value, "the value of an enumerator")?,
            None => match list.values.last() {
                Some(&(_, last)) if list.fixed.is_none() && self.fits_int(last) && !self.fits_int(last + 1) => {
                    fail!(name.place, "the value of this enumerator overflows 'int'")
                }
                last => last.map_or(0, |last| last.1 + 1),
            },
        };
        if let Some(ty) = list.fixed {
            let term = self.types.int_term(ty, value);
            if self.types.peek(term) != value {
                fail!(name.place, "the value of this enumerator does not fit the type of its enumeration");
            }
            list.values.push((name.name, value));
            return self.bind_new(name.name, Entity::Enumerator(term, ty), name.place);
        }
        if !(i128::from(i64::MIN)..=i128::from(u64::MAX)).contains(&value) {
            fail!(name.place, "the value of this enumerator does not fit any type");
        }
        if i16::try_from(value).is_err() {
            let int_size = self.types.size_term(self.types.int);
            self.types.answer(int_size, "the size of 'int', which decides the type of this enumerator,", name.place);
        }
        let ty = match self.fits_int(value) {
            true => self.types.int,
            false => self.types.integer_type(IntName::Exact {
                bits: bits_for(value, value < 0).max(32).next_power_of_two(),
                signed: value < 0,
            }),
        };
        list.values.push((name.name, value));
        let term = self.types.int_term(ty, value);
        self.bind_new(name.name, Entity::Enumerator(term, ty), name.place)
    }

    fn fits_int(&self, value: i128) -> bool {
        bits_for(value, true) <= self.types.model().int_bits
    }

    pub(crate) fn define_enumeration(
        &mut self,
        tag: TagId,
        list: Enumeration,
        attributes: &Attributes,
        place: Place,
    ) -> Result<()> {
        if list.fixed.is_some() {
            return Ok(());
        }
        let negative = list.values.iter().any(|&(_, value)| value < 0);
        let mut bits = list.values.iter().map(|&(_, value)| bits_for(value, negative)).max().unwrap_or(0);
        let mut packed = attributes.marks.contains(Marks::PACKED) || self.options.short_enums;
        if attributes.mode.is_some() {
            let ty = self.retype(self.types.int, attributes, place)?;
            (bits, packed) = (bits.max(8 * self.types.size_here(ty) as u8), true);
        }
        if bits > 64 {
            fail!(place, "the values of this enumeration do not fit any one type");
        }
        let term = self.types.graph.intern(graph::Type::Enum { bits, negative, packed });
        let exact = IntName::Exact { bits: 8 * self.types.layout().size(term) as u8, signed: negative };
        self.types.tags[tag].underlying = self.types.model().standard_name(exact);
        self.types.tags[tag].term = Some(term);
        let ty = self.tagged_type(tag);
        self.types.tags[tag].enumerators.clone_from(&list.values);
        for (name, value) in list.values {
            if !self.fits_int(value) {
                let term = self.types.int_term(ty, value);
                self.scopes.bind(name, Entity::Enumerator(term, ty));
            }
        }
        Ok(())
    }
}

/// The bits that a value needs, with or without a sign.
fn bits_for(value: i128, signed: bool) -> u8 {
    (128 - (value ^ (value >> 127)).leading_zeros()) as u8 + u8::from(signed)
}
