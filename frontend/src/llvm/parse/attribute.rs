//! Attributes of parameters, results and functions, and calling conventions.
//!
//! Most attributes are promises that weir may ignore, and each release of LLVM brings new ones. So an unknown one is
//! passed over, and those that would change how a value travels are listed and refused.

use super::Parser;
use super::value::{begins_type, begins_value};
use crate::llvm::lexer::Kind;
use crate::llvm::syntax::{Attributes, Marks, Parameter, Passing};
use crate::llvm::types::{TypeId, Types};
use crate::llvm::{Result, fail, refuse};

/// The greatest alignment, in bytes.
const ALIGNMENT_LIMIT: u32 = 1 << 28;

impl<'a> Parser<'a> {
    /// `align N`
    pub(super) fn alignment(&mut self) -> Result<u32> {
        self.expect_word("align")?;
        let (is_bracketed, at) = (self.eat(b'(')?, self.token.at);
        let bytes: u32 = self.number()?;
        if !bytes.is_power_of_two() || bytes > ALIGNMENT_LIMIT {
            fail!(at, "an alignment must be a power of two up to {ALIGNMENT_LIMIT}");
        }
        if is_bracketed { self.expect(b')').map(|()| bytes) } else { Ok(bytes) }
    }

    /// `addrspace(N)`, or 0 without one.
    pub(super) fn address_space(&mut self) -> Result<u32> {
        if self.eat_word("addrspace")? { self.bracketed(Self::number) } else { Ok(0) }
    }

    fn bracketed<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let parsed = parse(self)?;
        self.expect(b')').map(|()| parsed)
    }

    pub(super) fn convention(&mut self) -> Result<Option<&'a str>> {
        let word = self.word();
        let is_numbered = word.strip_prefix("cc").is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()));
        let is_for_device = ["amdgpu_", "ptx_", "spir_", "aarch64_", "riscv_"].iter().any(|it| word.starts_with(it));
        if !(word.ends_with("cc") || is_numbered || is_for_device) {
            return Ok(None);
        }
        self.advance()?;
        if word == "cc" {
            self.number::<u32>()?;
        }
        Ok(Some(word).filter(|&word| word != "ccc"))
    }

    /// A result's attributes, and then its type.
    pub(super) fn result(&mut self) -> Result<Parameter> {
        let attributes = self.parameter_attributes(Types::VOID)?;
        Ok(Parameter { ty: self.ty()?, ..attributes })
    }

    pub(super) fn parameter_attributes(&mut self, ty: TypeId) -> Result<Parameter> {
        let mut parameter = Parameter { ty, passing: Passing::Plain, align: None };
        loop {
            match self.word() {
                "align" => parameter.align = Some(self.alignment()?),
                "zeroext" => parameter.passing = self.advance().map(|_| Passing::ZeroExtended)?,
                "signext" => parameter.passing = self.advance().map(|_| Passing::SignExtended)?,
                "byval" => parameter.passing = Passing::Copied(self.advance().and_then(|_| self.bracketed(Self::ty))?),
                "sret" => parameter.passing = Passing::Result(self.advance().and_then(|_| self.bracketed(Self::ty))?),
                word @ ("inreg" | "inalloca" | "preallocated" | "nest" | "swiftself" | "swiftasync" | "swifterror") => {
                    refuse!(self.token.at, "the attribute '{word}'")
                }
                "" if self.token.kind == Kind::Text => _ = self.text_attribute()?,
                word if word.is_empty() || begins_type(word) || begins_value(word) => return Ok(parameter),
                _ => self.skip_attribute()?,
            }
        }
    }

    fn skip_attribute(&mut self) -> Result<()> {
        self.advance()?;
        if self.eat(b'=')? || self.is_at(b'(') { self.skip() } else { Ok(()) }
    }

    fn text_attribute(&mut self) -> Result<(&'a str, &'a str)> {
        Ok((self.text()?.0, if self.eat(b'=')? { self.text()?.0 } else { "" }))
    }

    /// Takes one, if one is next.
    pub(super) fn function_attribute(&mut self, attributes: &mut Attributes<'a>) -> Result<bool> {
        match self.token.kind {
            Kind::Hash => attributes.groups.push(self.number_of(Kind::Hash)?),
            Kind::Text => attributes.texts.push(self.text_attribute()?),
            Kind::Word if self.token.text == "memory" => attributes.marks |= self.memory_effects()?,
            Kind::Word => {
                attributes.marks |= match self.token.text {
                    "noinline" => Marks::NO_INLINE,
                    "alwaysinline" => Marks::ALWAYS_INLINE,
                    "inlinehint" => Marks::INLINE_HINT,
                    "cold" => Marks::COLD,
                    "mustprogress" => Marks::MUST_PROGRESS,
                    "willreturn" => Marks::WILL_RETURN,
                    "returns_twice" => Marks::RETURNS_TWICE,
                    "readonly" => Marks::WRITES_NOTHING,
                    "readnone" => Marks::WRITES_NOTHING | Marks::READS_NOTHING,
                    "naked" => Marks::NAKED,
                    word @ ("presplitcoroutine" | "strictfp") => refuse!(self.token.at, "the attribute '{word}'"),
                    _ => Marks::empty(),
                };
                self.skip_attribute()?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `memory(read, argmem: none)`: what holds for all kinds of memory.
    fn memory_effects(&mut self) -> Result<Marks> {
        self.advance()?;
        self.expect(b'(')?;
        let kinds = self.list(b')', |this| {
            this.take_if(Kind::Label)?;
            Ok(match this.take(Kind::Word, "a kind of access")?.text {
                "none" => Marks::WRITES_NOTHING | Marks::READS_NOTHING,
                "read" => Marks::WRITES_NOTHING,
                _ => Marks::empty(),
            })
        })?;
        Ok(kinds.into_iter().reduce(Marks::intersection).unwrap_or_default())
    }

    pub(super) fn attribute_group(&mut self) -> Result<()> {
        self.advance()?;
        let (number, mut attributes) = (self.number_of(Kind::Hash)?, Attributes::default());
        self.expect(b'=')?;
        self.expect(b'{')?;
        while self.function_attribute(&mut attributes)? {}
        self.program.attribute_groups.insert(number, attributes);
        self.expect(b'}')
    }
}
