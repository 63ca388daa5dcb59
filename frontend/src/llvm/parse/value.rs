//! Types, and values of a given type: names, literals, aggregates and constant expressions.

use weir_graph::evaluate::{evaluate, parse_float};
use weir_graph::{Bits, FloatFormat, Op, Ty};

use super::instruction::is_in_constants;
use super::{Parser, name_of};
use crate::llvm::lexer::{Kind, unescape};
use crate::llvm::syntax::{Operand, Value};
use crate::llvm::types::{Type, TypeId, Types};
use crate::llvm::{Result, fail, refuse};

fn type_named(word: &str) -> Option<Type<'_>> {
    Some(match word {
        "void" => Type::Void,
        "ptr" => Type::Pointer(0),
        "float" => Type::Float(FloatFormat::Binary32),
        "double" => Type::Float(FloatFormat::Binary64),
        "x86_fp80" => Type::Float(FloatFormat::Extended80),
        "fp128" => Type::Float(FloatFormat::Binary128),
        "metadata" => Type::Metadata,
        "half" | "bfloat" | "ppc_fp128" | "x86_mmx" | "x86_amx" | "token" | "label" | "target" => {
            Type::Unsupported(word)
        }
        _ => match word.strip_prefix('i')?.parse().ok()? {
            0 => return None,
            bits @ ..=128 => Type::Integer(bits),
            _ => Type::Unsupported(word),
        },
    })
}

pub(super) fn begins_type(word: &str) -> bool {
    type_named(word).is_some()
}

pub(super) fn begins_value(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer" | "splat" | "asm")
        || matches!(word, "blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth" | "addrspace")
        || word.starts_with("u0x")
        || is_in_constants(word)
}

/// The low bits of an integer literal, unless it is none or has more than 128.
fn integer(text: &str, bits: u32) -> Option<u128> {
    let value = match (text.strip_prefix("u0x"), text.starts_with('-')) {
        (Some(digits), _) => u128::from_str_radix(digits, 16).ok()?,
        (None, true) => text.parse::<i128>().ok()? as u128,
        (None, false) => text.parse().ok()?,
    };
    Some(value & u128::MAX >> (128 - bits))
}

/// The bits of a floating literal. Unless a letter names its format, it is written as a `double`.
fn float(text: &str, format: FloatFormat) -> Option<u128> {
    let hexadecimal = |prefix: &str| u128::from_str_radix(text.strip_prefix(prefix)?, 16).ok();
    let is_decimal = text.contains('.') && text.len() < 1000 && text.parse::<f64>().is_ok();
    let double = match format {
        FloatFormat::Extended80 if text.starts_with("0xK") => return hexadecimal("0xK").filter(|bits| bits >> 80 == 0),
        FloatFormat::Binary128 if text.starts_with("0xL") => return Some(hexadecimal("0xL")?.rotate_left(64)),
        _ if is_decimal => parse_float(FloatFormat::Binary64, text)?,
        _ => hexadecimal("0x").filter(|bits| bits >> 64 == 0)?,
    };
    match format {
        FloatFormat::Binary64 => Some(double),
        // A conversion would make a signalling NaN quiet.
        FloatFormat::Binary32 if f64::from_bits(double as u64).is_nan() => {
            Some(double >> 63 << 31 | 0xff << 23 | (double >> 29) & 0x7f_ffff)
        }
        _ => evaluate(Op::FloatToFloat, Ty::Float(format), Ty::Float(FloatFormat::Binary64), &[double]),
    }
}

impl<'a> Parser<'a> {
    pub(super) fn ty(&mut self) -> Result<TypeId> {
        let ty = self.nested(Self::plain_type)?;
        let mut ty = self.program.types.intern(ty);
        if self.eat(b'(')? {
            let items = self.nested(|this| {
                this.list(b')', |this| if this.eat_word("...")? { Ok(None) } else { this.ty().map(Some) })
            })?;
            let (variadic, parameters) = (items.last() == Some(&None), items.into_iter().flatten().collect());
            ty = self.program.types.intern(Type::Function { result: ty, parameters, variadic });
        }
        if self.is_at(b'*') {
            refuse!(self.token.at, "typed pointers; LLVM 15 and later write 'ptr'");
        }
        Ok(ty)
    }

    fn plain_type(&mut self) -> Result<Type<'a>> {
        if let Some(ty) = type_named(self.word()) {
            self.advance()?;
            return Ok(match ty {
                Type::Pointer(_) => Type::Pointer(self.address_space()?),
                Type::Unsupported("target") => self.skip().map(|()| ty)?,
                _ => ty,
            });
        } else if let Some(name) = self.take_if(Kind::Local)? {
            return Ok(Type::Named(name.text));
        } else if self.eat(b'{')? {
            return Ok(Type::Structure { fields: self.list(b'}', Self::ty)?, packed: false });
        } else if self.eat(b'[')? {
            return self.elements(b']').map(|(count, element)| Type::Array(count, element));
        } else if !self.eat(b'<')? {
            return self.expected("a type");
        } else if self.eat(b'{')? {
            let fields = self.list(b'}', Self::ty)?;
            return self.expect(b'>').map(|()| Type::Structure { fields, packed: true });
        } else if self.word() == "vscale" {
            refuse!(self.token.at, "scalable vectors");
        }
        let (at, (count, element)) = (self.token.at, self.elements(b'>')?);
        let types = &self.program.types;
        if count == 0 || !(types.is_scalar(element) || matches!(types.get(element), Type::Unsupported(_))) {
            fail!(at, "a vector holds one scalar or more");
        }
        Ok(Type::Vector(count, element))
    }

    fn elements(&mut self, close: u8) -> Result<(u64, TypeId)> {
        let count = self.number()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(close).map(|()| (count, element))
    }

    /// A type and a value.
    pub(super) fn operand(&mut self) -> Result<Operand<'a>> {
        let ty = self.ty()?;
        self.value(ty)
    }

    pub(super) fn value(&mut self, ty: TypeId) -> Result<Operand<'a>> {
        let at = self.token.at;
        let value = match self.token.kind {
            _ if *self.program.types.get(ty) == Type::Metadata => {
                self.nested(Self::metadata_operand).map(|_| Value::Undefined)?
            }
            Kind::Local => Value::Local(self.local()?),
            _ => self.nested(|this| this.constant(ty))?,
        };
        Ok(Operand { ty, value, at })
    }

    fn constant(&mut self, ty: TypeId) -> Result<Value<'a>> {
        let is_pointer = matches!(self.program.types.get(ty), Type::Pointer(_));
        let value = match (self.token.kind, self.token.text) {
            (Kind::Global, _) if is_pointer => return self.symbol().map(Value::Symbol),
            (Kind::Word, "dso_local_equivalent" | "no_cfi") if is_pointer => {
                return self.advance().and_then(|_| self.symbol()).map(Value::Symbol);
            }
            (Kind::Word, "blockaddress") if is_pointer => return self.block_address(),
            (Kind::Word, "null") if is_pointer => Value::Zero,
            (Kind::Word, "zeroinitializer") => Value::Zero,
            (Kind::Word, "undef" | "poison") => Value::Undefined,
            (Kind::Word, word @ ("true" | "false")) if ty == Types::TRUTH => {
                Value::Bits(Bits::new((word == "true").into()))
            }
            (Kind::Word, "splat") => {
                self.advance().and_then(|_| self.expect(b'('))?;
                let lane = self.operand()?;
                return self.expect(b')').map(|()| Value::Splat(Box::new(lane)));
            }
            (Kind::Word, word) if is_in_constants(word) => return Ok(Value::Expression(Box::new(self.expression()?))),
            (Kind::Bytes, text) => Value::Bytes(unescape(text).into()),
            (Kind::Sign(b'[' | b'{' | b'<'), _) => return self.aggregate(),
            _ => Value::Bits(Bits::new(self.literal(ty)?)),
        };
        self.advance().map(|_| value)
    }

    fn literal(&self, ty: TypeId) -> Result<u128> {
        let text = if matches!(self.token.kind, Kind::Number | Kind::Word) { self.token.text } else { "" };
        let bits = match *self.program.types.get(ty) {
            Type::Integer(bits) => integer(text, bits),
            Type::Float(format) => float(text, format),
            Type::Unsupported(name) => refuse!(self.token.at, "the type '{name}'"),
            _ => None,
        };
        bits.map_or_else(|| self.expected(&format!("a value of the type '{}'", self.program.types.spell(ty))), Ok)
    }

    fn aggregate(&mut self) -> Result<Value<'a>> {
        let parts = match self.advance()?.kind {
            Kind::Sign(b'[') => self.list(b']', Self::operand)?,
            Kind::Sign(b'{') => self.list(b'}', Self::operand)?,
            _ if self.eat(b'{')? => self.list(b'}', Self::operand).and_then(|it| self.expect(b'>').map(|()| it))?,
            _ => self.list(b'>', Self::operand)?,
        };
        Ok(Value::Aggregate(parts.into()))
    }

    fn block_address(&mut self) -> Result<Value<'a>> {
        self.advance().and_then(|_| self.expect(b'('))?;
        let function = self.symbol()?;
        self.expect(b',')?;
        let label = name_of(self.take(Kind::Local, "the name of a block")?);
        let number = *self.program.label_numbers.entry((function, label)).or_insert_with(|| {
            let count = self.label_counts.entry(function).or_default();
            *count += 1;
            *count
        });
        self.expect(b')').map(|()| Value::Bits(Bits::new(number.into())))
    }
}
