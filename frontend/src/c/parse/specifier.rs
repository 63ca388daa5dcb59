//! Declaration specifiers, with the bodies of structures, unions and enumerations.

use super::{HEAVY, Parser};
use crate::c::check::{BaseType, Enumeration, Field, Specifiers, Storage};
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::token::{Keyword, Kind, Token};
use crate::c::tree::{Attributes, Marks};
use crate::c::types::Type;
use crate::c::warning::Warning;

fn is_type_word(keyword: Keyword) -> bool {
    use Keyword::*;
    matches!(keyword, Void | Bool | Char | Short | Int | Long | Int128 | Signed | Unsigned | Float | Double | Complex)
        || matches!(keyword, Float32 | Float64 | Float32x | Float64x | OtherFloat)
}

pub(super) fn qualifier(kind: Kind) -> Option<u8> {
    match kind {
        Kind::Keyword(Keyword::Const) => Some(Type::CONST),
        Kind::Keyword(Keyword::Volatile) => Some(Type::VOLATILE),
        Kind::Keyword(Keyword::Restrict) => Some(Type::RESTRICT),
        Kind::Keyword(Keyword::Flash) => Some(Type::FLASH),
        _ => None,
    }
}

fn storage_class(keyword: Keyword) -> Option<Storage> {
    match keyword {
        Keyword::Typedef => Some(Storage::Typedef),
        Keyword::Extern => Some(Storage::Extern),
        Keyword::Static => Some(Storage::Static),
        Keyword::Auto => Some(Storage::Auto),
        Keyword::Register => Some(Storage::Register),
        _ => None,
    }
}

impl Parser<'_, '_> {
    pub(super) fn begins_specifiers(&self, token: Token) -> bool {
        use Keyword::*;
        match token.kind {
            Kind::Identifier => self.check.scopes.typedef(token.name).is_some(),
            Kind::Keyword(
                Struct | Union | Enum | Typeof | TypeofUnqual | Constexpr | AutoType | Atomic | Alignas | Attribute,
            ) => true,
            Kind::Keyword(Inline | Noreturn | ThreadLocal | Const | Volatile | Restrict | Flash | Refused) => true,
            Kind::Keyword(keyword) => is_type_word(keyword) || storage_class(keyword).is_some(),
            _ => false,
        }
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let place = self.place();
        let (mut base, mut attributes) = (BaseType::default(), Attributes::default());
        let (mut storage, mut qualifiers, mut inferred, mut atomic) = (None, 0, false, false);
        let mut says_auto = false;
        loop {
            self.attributes(&mut attributes)?;
            let token = self.peek();
            let keyword = match token.kind {
                Kind::Keyword(keyword) if keyword == Keyword::Extension || self.begins_specifiers(token) => keyword,
                Kind::Identifier if base.is_empty() && !inferred => {
                    base.named = self.check.scopes.typedef(token.name);
                    if base.named.is_some() {
                        self.take();
                        continue;
                    }
                    if matches!(self.ahead(1).kind, Kind::Identifier | Kind::Star) {
                        fail!(token.place, "unknown type name '{}'", self.check.names.text(token.name));
                    }
                    break;
                }
                _ => break,
            };
            self.take();
            qualifiers |= qualifier(token.kind).unwrap_or(0);
            match keyword {
                Keyword::Atomic if !self.is(Kind::LeftParen) => atomic = true,
                Keyword::Struct
                | Keyword::Union
                | Keyword::Enum
                | Keyword::Typeof
                | Keyword::TypeofUnqual
                | Keyword::Atomic => {
                    if !base.is_empty() {
                        fail!(token.place, "the declaration has two types; is a ';' missing before this?");
                    }
                    base.named = Some(self.nested(HEAVY, |parser| parser.compound_specifier(keyword))?);
                }
                Keyword::Inline => attributes.marks |= Marks::INLINE,
                Keyword::Noreturn => attributes.marks |= Marks::NO_RETURN,
                Keyword::ThreadLocal => attributes.marks |= Marks::THREAD_LOCAL,
                Keyword::AutoType => inferred = true,
                Keyword::Auto if self.check.options.standard.is_c23() => says_auto = true,
                Keyword::Constexpr => {
                    (attributes.marks, qualifiers) = (attributes.marks | Marks::CONSTEXPR, qualifiers | Type::CONST)
                }
                Keyword::Refused => refuse!(token.place, "'{}'", self.check.names.text(token.name)),
                Keyword::Alignas => {
                    attributes.marks |= Marks::ALIGNAS;
                    self.nested(HEAVY, |parser| parser.parenthesized(|parser| parser.alignas(&mut attributes)))?
                }
                _ if is_type_word(keyword) => base.add(token, keyword)?,
                _ => {
                    if storage_class(keyword).is_some_and(|class| storage.replace(class).is_some()) {
                        fail!(token.place, "the declaration has two storage classes");
                    }
                }
            }
        }
        inferred |= says_auto && base.is_empty();
        if attributes.marks.contains(Marks::CONSTEXPR) && self.check.scopes.depth() == 0 {
            storage = storage.or(Some(Storage::Static));
        }
        if base.is_empty() && !inferred && self.is(Kind::Identifier) && self.check.options.standard.year >= 1999 {
            self.check.warn(Warning::IMPLICIT_INT, place, "the declaration has no type, and gets 'int'".to_owned());
        }
        let ty = self.check.base_type(&base, place)?;
        let says_signed = base.signed == Some(true) || self.check.types.entry(ty).says_signed;
        attributes.marks.set(Marks::SAYS_SIGNED, says_signed && self.check.options.unsigned_bit_fields);
        let ty = if atomic { self.check.atomic(ty, place)? } else { ty };
        Ok(Specifiers { storage, ty: ty.with(qualifiers), inferred, attributes, place })
    }

    fn alignas(&mut self, attributes: &mut Attributes) -> Result<()> {
        if !self.begins_specifiers(self.peek()) {
            let bytes = self.constant_expression()?;
            return self.check.align_to(bytes, attributes);
        }
        let (place, ty) = (self.place(), self.type_name()?);
        let bytes = self.check.alignment(ty, place)?;
        self.check.raise_alignment(bytes, attributes);
        Ok(())
    }

    /// What follows `struct`, `union`, `enum`, `typeof` or `_Atomic`.
    fn compound_specifier(&mut self, keyword: Keyword) -> Result<Type> {
        match keyword {
            Keyword::Struct => self.tagged("struct"),
            Keyword::Union => self.tagged("union"),
            Keyword::Enum => self.tagged("enum"),
            Keyword::Atomic => {
                let (place, ty) = (self.place(), self.parenthesized(Self::type_name)?);
                self.check.atomic(ty, place)
            }
            Keyword::TypeofUnqual => self.compound_specifier(Keyword::Typeof).map(Type::unqualified),
            _ if self.begins_specifiers(self.ahead(1)) => self.parenthesized(Self::type_name),
            _ => {
                let operand = self.unevaluated(|parser| parser.parenthesized(Self::expression))?;
                self.check.type_of_operand(operand)
            }
        }
    }

    fn tagged(&mut self, keyword: &'static str) -> Result<Type> {
        let mut attributes = Attributes::default();
        let stands_first = self.at < 2
            || matches!(self.tokens[self.at - 2].kind, Kind::Semicolon | Kind::LeftBrace | Kind::RightBrace);
        self.attributes(&mut attributes)?;
        let place = self.place();
        let name = if self.is(Kind::LeftBrace) || self.is(Kind::Colon) { None } else { Some(self.identifier()?) };
        let is_typed = keyword == "enum" && self.is(Kind::Colon) && self.begins_specifiers(self.ahead(1));
        let underlying = if is_typed && self.eat(Kind::Colon) { Some(self.specifiers()?.ty) } else { None };
        let declares = self.is(Kind::LeftBrace) || ((stands_first || is_typed) && self.is(Kind::Semicolon));
        let tag = self.check.tag(keyword, name, declares)?;
        let fixed = underlying.map(|ty| self.check.fix_enumeration(tag, ty, place)).transpose()?;
        if self.eat(Kind::LeftBrace) {
            self.check.begin_definition(tag, place)?;
            if keyword == "enum" {
                let list = self.enumerators(Enumeration::of(fixed))?;
                self.attributes(&mut attributes)?;
                self.check.define_enumeration(tag, list, &attributes, place)?;
            } else {
                let mut fields = Vec::new();
                while !self.is(Kind::RightBrace) {
                    self.member_declaration(&mut fields)?;
                }
                self.apply_pragmas()?;
                self.take();
                self.attributes(&mut attributes)?;
                self.check.define_record(tag, fields, attributes, self.pack, place)?;
            }
        }
        Ok(self.check.tagged_type(tag))
    }

    fn enumerators(&mut self, mut list: Enumeration) -> Result<Enumeration> {
        loop {
            let name = self.identifier()?;
            self.attributes(&mut Attributes::default())?;
            let value = if self.eat(Kind::Assign) { Some(self.constant_expression()?) } else { None };
            self.check.enumerator(&mut list, name, value)?;
            if !self.eat(Kind::Comma) || self.is(Kind::RightBrace) {
                return self.expect(Kind::RightBrace).map(|()| list);
            }
        }
    }

    fn member_declaration(&mut self, fields: &mut Vec<Field>) -> Result<()> {
        while self.eat_keyword(Keyword::Extension) {}
        if self.eat(Kind::Semicolon) || self.static_assertion()? {
            return Ok(());
        }
        let start = self.at;
        let specifiers = self.specifiers()?;
        if self.at == start {
            return Err(self.unexpected("the type of a member, or '}',"));
        }
        if specifiers.storage.is_some() || specifiers.inferred {
            fail!(specifiers.place, "a member cannot have a storage class");
        }
        let has_body = self.tokens[start..self.at].iter().any(|token| token.kind == Kind::LeftBrace);
        let anonymous = has_body && self.check.is_anonymous_record(specifiers.ty);
        if !anonymous && self.eat(Kind::Semicolon) {
            return Ok(());
        }
        loop {
            let unnamed = self.is(Kind::Colon) || (anonymous && self.is(Kind::Semicolon));
            let mut declarator = self.declarator(&specifiers, !unnamed)?;
            self.attributes(&mut declarator.attributes)?;
            let width = if self.eat(Kind::Colon) { Some(self.constant_expression()?) } else { None };
            self.attributes(&mut declarator.attributes)?;
            fields.push(self.check.field(specifiers.ty, &declarator, width)?);
            if !self.eat(Kind::Comma) {
                return if self.is(Kind::RightBrace) { Ok(()) } else { self.expect(Kind::Semicolon) };
            }
        }
    }
}
