//! The types and values of numbers, character constants and string literals.

use weir_graph::{self as graph, FloatFormat, FloatName, IntName, Op, Term, TermId};

use super::Checker;
use crate::c::diagnostic::{Fault, Result, fail, refuse};
use crate::c::literal::{self, Encoding, Integer, Number};
use crate::c::names::Name;
use crate::c::preprocess::{Measure, measured_by};
use crate::c::source::Place;
use crate::c::token::Token;
use crate::c::tree::{Definition, ExpressionId, Form, Initializer, SymbolScope};
use crate::c::types::{Kind, Type};

impl Checker<'_> {
    pub(crate) fn number(&mut self, token: Token) -> Result<ExpressionId> {
        let (term, ty) = match self.predefined_number(token).or_else(|| self.numbers.get(&token.name).copied()) {
            Some(known) => known,
            None => {
                let text = self.names.bytes(token.name).to_vec();
                let real = literal::without_imaginary_unit(&text).filter(|real| literal::number(real).is_ok());
                let (term, ty) = match literal::number(real.as_ref().unwrap_or(&text))
                    .map_err(|message| Fault::new(token.place, message))?
                {
                    Number::Integer(integer) => self.integer_literal(integer),
                    Number::Float { digits, suffix } => self.float_literal(digits, suffix, token.place)?,
                };
                if real.is_some() {
                    let value = self.node(Form::Constant(term), ty, token.place);
                    return Ok(self.imaginary_constant(value));
                }
                self.numbers.insert(token.name, (term, ty));
                (term, ty)
            }
        };
        Ok(self.node(Form::Constant(term), ty, token.place))
    }

    pub(crate) fn truth_value(&mut self, holds: bool, place: Place) -> ExpressionId {
        let bool = self.types.make(Kind::Bool);
        self.integer(bool, holds.into(), place)
    }

    pub(crate) fn null_pointer(&mut self, place: Place) -> ExpressionId {
        self.integer(self.types.void_pointer, 0, place)
    }

    /// A number that came from a macro such as `__INT_MAX__` stands for that macro's value on any target.
    pub(super) fn predefined_number(&mut self, token: Token) -> Option<(TermId, Type)> {
        let name = self.sources.expansion(token.place).filter(|_| self.types.pinned.is_none())?.name;
        self.measure(name).filter(|_| self.sources.inclusion(token.place.offset).path.as_os_str() == "<built-in>")
    }

    pub(super) fn measure(&mut self, name: Name) -> Option<(TermId, Type)> {
        let (measure, name) = measured_by(&self.names.text(name))?;
        let measured = self.types.integer_type(name);
        let term = self.types.plain_term(measured);
        let (term, ty) = match measure {
            Measure::Max => (Term::Max(term), self.promoted_type(measured, None)),
            Measure::Size | Measure::Width => (Term::SizeOf(term), self.types.int),
        };
        let (term, result) = (self.types.graph.term(term), self.types.plain_term(ty));
        let mut term = self.types.graph.term(Term::Unary(Op::Convert, result, term));
        if let Measure::Width = measure {
            let eight = self.types.int_term(ty, 8);
            term = self.types.graph.term(Term::Binary(Op::Mul, result, term, eight));
        }
        Some((term, ty))
    }

    fn integer_literal(&mut self, Integer { value, decimal, unsigned, longs }: Integer) -> (TermId, Type) {
        let bits = (u64::BITS - value.leading_zeros()) as u8;
        let name = self.types.layout().literal_type(bits, decimal, unsigned, longs);
        // C promises these widths, so a value that fits them has the same type everywhere.
        let term = match bits < [16, 32, 64][usize::from(longs)] {
            true => graph::Type::Int(name),
            false => graph::Type::Literal { bits, decimal, unsigned, longs },
        };
        let ty = self.types.symbolic(Kind::Int(name), term);
        (self.types.int_term(ty, value.into()), ty)
    }

    fn float_literal(&mut self, digits: &str, suffix: &str, place: Place) -> Result<(TermId, Type)> {
        let name = match suffix.to_ascii_lowercase().as_str() {
            "" => FloatName::Double,
            "f" => FloatName::Float,
            "l" => FloatName::LongDouble,
            "f32" => FloatName::Exact(FloatFormat::Binary32),
            "f64" | "f32x" => FloatName::Exact(FloatFormat::Binary64),
            "f64x" => FloatName::Exact(self.types.model().long_double),
            "f16" | "f128" | "q" | "w" | "df" | "dd" | "dl" => {
                refuse!(place, "floating constants with the suffix '{suffix}'")
            }
            _ => fail!(place, "invalid suffix '{suffix}' on a floating constant"),
        };
        let ty = self.types.make(Kind::Float(name));
        let term = self.float_term(ty, digits);
        if self.types.value(term).is_none() {
            fail!(place, "invalid floating constant");
        }
        Ok((term, ty))
    }

    pub(super) fn float_term(&mut self, ty: Type, text: &str) -> TermId {
        let ty = self.types.plain_term(ty);
        self.types.graph.term(Term::Float(ty, text.into()))
    }

    fn unit_type(&mut self, encoding: Encoding) -> Type {
        self.types.integer_type(match encoding {
            Encoding::Plain | Encoding::Utf8 => IntName::Char,
            Encoding::Utf16 => IntName::Exact { bits: 16, signed: false },
            Encoding::Utf32 => IntName::Exact { bits: 32, signed: false },
            Encoding::Wide => IntName::WChar,
        })
    }

    /// The code units of adjacent literals, and their type.
    fn units(&mut self, tokens: &[Token]) -> Result<(Vec<u32>, Type)> {
        let mut encoding = Encoding::Plain;
        for token in tokens {
            match literal::split_quoted(self.names.bytes(token.name)).0 {
                Encoding::Plain => {}
                prefix if encoding == Encoding::Plain || encoding == prefix => encoding = prefix,
                _ => fail!(token.place, "adjacent string literals have different prefixes"),
            }
        }
        let ty = self.unit_type(encoding);
        let (bits, mut units) = (8 * self.types.size_here(ty) as u32, Vec::new());
        for token in tokens {
            let inside = literal::split_quoted(self.names.bytes(token.name)).1;
            literal::decode(inside, bits, &mut units).map_err(|message| Fault::new(token.place, message))?;
        }
        Ok((units, ty))
    }

    pub(crate) fn character(&mut self, token: Token) -> Result<ExpressionId> {
        let (units, ty) = self.units(&[token])?;
        let (plain, int) = (self.types.kind(ty) == Kind::Int(IntName::Char), self.types.int);
        Ok(match units[..] {
            [] => fail!(token.place, "empty character constant"),
            [unit @ 0..128] if plain => self.integer(int, unit.into(), token.place),
            [unit] if plain => {
                let byte = self.integer(ty, unit.into(), token.place);
                self.convert(byte, int)
            }
            _ if plain => {
                self.integer(int, units.iter().fold(0, |value, &unit| value << 8 | i128::from(unit)), token.place)
            }
            [.., unit] => self.integer(ty, unit.into(), token.place),
        })
    }

    /// The bytes of adjacent literals, where the grammar wants text and not an object.
    pub(crate) fn string_name(&mut self, tokens: &[Token]) -> Result<Name> {
        let bytes: Vec<u8> = self.units(tokens)?.0.into_iter().map(|unit| unit as u8).collect();
        Ok(self.names.intern(&bytes))
    }

    pub(crate) fn string(&mut self, tokens: &[Token]) -> Result<ExpressionId> {
        let (units, unit) = self.units(tokens)?;
        Ok(self.text_object(units.into_iter().map(i64::from).collect(), unit, tokens[0].place))
    }

    /// `__func__`
    pub(crate) fn function_name(&mut self, place: Place) -> ExpressionId {
        let name = self.body.symbol.map_or(Name::EMPTY, |symbol| self.program.symbols[symbol].name);
        let unit = self.types.integer_type(IntName::Char).with(Type::CONST);
        self.text_object(self.names.bytes(name).iter().map(|&byte| byte.into()).collect(), unit, place)
    }

    pub(super) fn text_object(&mut self, mut units: Vec<i64>, unit: Type, place: Place) -> ExpressionId {
        units.push(0);
        let key = (unit, units);
        let symbol = self.strings.get(&key).copied().unwrap_or_else(|| {
            let ty = self.types.fixed_array(unit, key.1.len() as u64);
            let symbol = self.add_symbol(Name::EMPTY, ty, place, SymbolScope::Literal);
            self.program.symbols[symbol].definition = Definition::Object(Initializer::Text(key.1.clone()));
            self.strings.insert(key, symbol);
            symbol
        });
        self.symbol(symbol, place)
    }

    /// The units of a string literal, the final zero included.
    pub(super) fn text_of(&self, expression: ExpressionId) -> Option<&[i64]> {
        let Form::Symbol(symbol) = *self.form(expression) else { return None };
        let symbol = &self.program.symbols[symbol];
        match &symbol.definition {
            Definition::Object(Initializer::Text(units)) if symbol.scope == SymbolScope::Literal => Some(units),
            _ => None,
        }
    }
}
