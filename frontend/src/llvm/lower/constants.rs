//! Constants as terms, and the first values of static objects.

use weir_graph::{self as graph, Bits, FloatFormat, GlobalId, Initializer, IntName, Location, Op, Term, TermId};

use super::data_layout::container;
use super::{Lowering, is_local};
use crate::llvm::syntax::{Cast, Instruction, Opcode, Operand, SymbolId, SymbolKind, Value};
use crate::llvm::types::{Type, TypeId};
use crate::llvm::{Result, fail, refuse};

/// An integer or a pointer that is known when the program is linked.
pub(super) struct Static {
    pub target: Option<GlobalId>,
    /// Of an unsigned type; a `size_t` for a pointer.
    number: TermId,
}

/// What the indices of a `getelementptr` add to its base.
#[derive(Default)]
pub(super) struct Displacement<'a> {
    pub fixed: Option<TermId>,
    /// Each index that is no constant, with the type that it counts.
    pub scaled: Vec<(&'a Operand<'a>, TypeId)>,
}

pub(super) fn sign_extended(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// The magnitude of a floating value as a literal, unless it is a NaN with a payload.
fn spell_magnitude(format: FloatFormat, bits: u128) -> Option<String> {
    let exponent_bits = [(32, 8), (64, 11)].iter().find(|it| it.0 == format.bits()).map_or(15, |it| it.1);
    let stored_bits = format.bits() - 1 - exponent_bits;
    let fraction_bits = stored_bits - u32::from(format == FloatFormat::Extended80);
    let (highest, fraction) = ((1 << exponent_bits) - 1, bits & ((1 << fraction_bits) - 1));
    let exponent = (bits >> stored_bits) as i32 & highest;
    match fraction {
        _ if exponent != highest => {
            let significand = fraction | u128::from(exponent != 0) << fraction_bits;
            let power = exponent.max(1) - highest / 2 - fraction_bits as i32;
            let zeros = significand.trailing_zeros().min(fraction_bits);
            Some(format!("0x{:x}p{}", significand >> zeros, power + zeros as i32))
        }
        0 => Some("inf".to_owned()),
        _ if fraction == 1 << (fraction_bits - 1) => Some("nan".to_owned()),
        _ => (fraction == 1 << (fraction_bits - 2)).then(|| "snan".to_owned()),
    }
}

impl<'a> Lowering<'a> {
    /// `None` for a NaN with a payload, which no term spells.
    pub(super) fn float_term(&mut self, ty: graph::TypeId, format: FloatFormat, bits: u128) -> Option<TermId> {
        let magnitude = self.term(Term::Float(ty, spell_magnitude(format, bits)?.into()));
        Some(if bits >> (format.bits() - 1) == 0 { magnitude } else { self.term(Term::Unary(Op::Neg, ty, magnitude)) })
    }

    /// Checks that the parts of an aggregate constant are those of its type.
    pub(super) fn check_parts(&self, whole: &Operand) -> Result<()> {
        let (types, count) = (self.types, self.types.count(whole.ty));
        let fits = match &whole.value {
            Value::Aggregate(parts) => {
                count == Some(parts.len() as u64)
                    && (0..).zip(parts).all(|(at, it)| types.part(whole.ty, at) == Some(it.ty))
            }
            Value::Bytes(bytes) => {
                let is_of_bytes =
                    matches!(*types.get(whole.ty), Type::Array(_, it) if *types.get(it) == Type::Integer(8));
                is_of_bytes && count == Some(bytes.len() as u64)
            }
            Value::Splat(lane) => lane.ty != whole.ty && types.lane(whole.ty) == lane.ty,
            Value::Expression(expression) => expression.ty == whole.ty,
            _ => true,
        };
        if !fits {
            fail!(whole.at, "this constant does not have the type '{}'", types.spell(whole.ty));
        }
        Ok(())
    }

    pub(super) fn initializer(&mut self, contents: &'a Operand<'a>) -> Result<Initializer> {
        self.check_parts(contents)?;
        let (ty, at) = (self.stored_type(contents.ty, contents.at)?, contents.at);
        Ok(match (&contents.value, self.types.get(contents.ty)) {
            (Value::Zero | Value::Undefined, _) => Initializer::Zero,
            (Value::Bytes(bytes), _) => Initializer::Integers(bytes.iter().map(|&byte| (byte as i8).into()).collect()),
            (Value::Aggregate(parts), Type::Structure { .. }) => Initializer::Members(self.nonzero_parts(parts)?),
            (Value::Aggregate(parts), _) => match self.plain_integers(parts) {
                Some(integers) => Initializer::Integers(integers),
                None => Initializer::Elements(self.nonzero_parts(parts)?),
            },
            (Value::Splat(lane), _) => {
                let (count, lane) = (self.leaves(contents.ty, at)?.len() as u64, self.initializer(lane)?);
                Initializer::Elements((0..count).map(|index| (index, lane.clone())).collect())
            }
            (Value::Bits(bits), &Type::Float(format)) => match self.float_term(ty, format, bits.get()) {
                Some(term) => Initializer::Scalar(term),
                None => refuse!(at, "a NaN with a payload in static data"),
            },
            (&Value::Bits(bits), _) => Initializer::Scalar(self.term(Term::Int(ty, bits))),
            _ => match self.static_value(contents)? {
                Static { target: None, number } => Initializer::Scalar(self.term(Term::Unary(Op::Convert, ty, number))),
                Static { target: Some(target), number } => {
                    Initializer::Address(target, Some(number).filter(|_| !matches!(contents.value, Value::Symbol(_))))
                }
            },
        })
    }

    fn plain_integers(&self, parts: &[Operand]) -> Option<Vec<i64>> {
        let Type::Integer(bits @ ..=64) = *self.types.get(parts.first()?.ty) else { return None };
        parts.iter().map(|part| Some(sign_extended(part.bits()?, container(bits)) as i64)).collect()
    }

    fn nonzero_parts<I: From<u32>>(&mut self, parts: &'a [Operand<'a>]) -> Result<Vec<(I, Initializer)>> {
        let listed =
            (0_u32..).zip(parts).filter(|(_, it)| it.bits() != Some(0) && !matches!(it.value, Value::Undefined));
        listed.map(|(index, part)| Ok((index.into(), self.initializer(part)?))).collect()
    }

    fn number_type(&mut self, ty: TypeId, at: Location) -> Result<graph::TypeId> {
        self.stored_type(ty, at)?;
        match *self.types.get(ty) {
            Type::Pointer(_) => Ok(self.named_integer(IntName::Size)),
            Type::Integer(bits) if bits == container(bits) => Ok(self.integer_type(bits, false)),
            _ => refuse!(at, "an expression of the type '{}' in static data", self.types.spell(ty)),
        }
    }

    pub(super) fn static_value(&mut self, value: &'a Operand<'a>) -> Result<Static> {
        self.check_parts(value)?;
        let ty = self.number_type(value.ty, value.at)?;
        let (target, bits) = match value.value {
            Value::Expression(ref expression) => return self.static_expression(expression, ty),
            Value::Symbol(symbol) => (Some(self.global(symbol)?), 0),
            Value::Undefined => (None, 0),
            Value::Local(_) => fail!(value.at, "a static object cannot hold a local value"),
            _ => (None, value.bits().unwrap_or(0)),
        };
        Ok(Static { target, number: self.term(Term::Int(ty, Bits::new(bits))) })
    }

    fn static_expression(&mut self, expression: &'a Instruction<'a>, ty: graph::TypeId) -> Result<Static> {
        let (at, first) = (expression.at, self.static_value(&expression.operands[0])?);
        let (target, number) = match expression.opcode {
            Opcode::Address(base) if matches!(self.types.get(expression.ty), Type::Pointer(_)) => {
                let Displacement { fixed, scaled } = self.displacement(base, &expression.operands[1..], at)?;
                if let Some((index, _)) = scaled.first() {
                    refuse!(index.at, "an index that is no plain number in static data");
                }
                (first.target, self.add_offsets(Some(first.number), fixed).unwrap_or(first.number))
            }
            Opcode::Cast(Cast::Truncate | Cast::ToPointer | Cast::FromPointer | Cast::Reinterpret) => {
                if let (Some(_), &Type::Integer(bits)) = (first.target, self.types.get(expression.ty)) {
                    if bits != self.input.model.pointer_bits.into() {
                        refuse!(at, "an address as an integer of another width in static data");
                    }
                    let pointer = self.pointer_type();
                    self.assume(Term::SizeOf(pointer), bits / 8, "the size of 'ptr'".to_owned(), at);
                }
                (first.target, self.term(Term::Unary(Op::Convert, ty, first.number)))
            }
            Opcode::Integer(op @ (Op::Add | Op::Sub | Op::Mul | Op::Xor), _) => {
                let second = self.static_value(&expression.operands[1])?;
                let target = match (op, first.target, second.target) {
                    (_, None, None) => None,
                    (Op::Add | Op::Sub, target, None) | (Op::Add, None, target) => target,
                    (Op::Sub, left, right) if left == right => None,
                    _ => refuse!(at, "this arithmetic on addresses in static data"),
                };
                (target, self.term(Term::Binary(op, ty, first.number, second.number)))
            }
            _ => refuse!(at, "this expression in static data"),
        };
        Ok(Static { target, number })
    }

    pub(super) fn displacement(
        &mut self,
        base: TypeId,
        indices: &'a [Operand<'a>],
        at: Location,
    ) -> Result<Displacement<'a>> {
        let (types, mut ty, mut sum) = (self.types, base, Displacement::default());
        self.stored_type(base, at)?;
        for (position, index) in indices.iter().enumerate() {
            let Type::Integer(bits) = *types.get(types.lane(index.ty)) else {
                fail!(index.at, "an index is an integer")
            };
            let known = if let Value::Splat(lane) = &index.value { lane.bits() } else { index.bits() };
            let (known, outer) = (known.map(|it| sign_extended(it, bits)), ty);
            ty = match *types.get(outer) {
                _ if position == 0 => base,
                Type::Array(_, element) | Type::Vector(_, element) => element,
                _ => match known.and_then(|field| types.part(outer, field.try_into().ok()?)) {
                    Some(field) => field,
                    None => fail!(index.at, "this names no field of '{}'", types.spell(outer)),
                },
            };
            let offset = match known {
                Some(count) if position == 0 => self.size_of_many(base, count, at)?,
                Some(index) => self.offset_of(outer, index, at)?,
                None => {
                    sum.scaled.push((index, ty));
                    continue;
                }
            };
            sum.fixed = self.add_offsets(sum.fixed, offset);
        }
        Ok(sum)
    }

    /// For position-independent code LLVM turns a table of addresses into one of their distances from its start, which
    /// only `llvm.load.relative` reads. Given such a table, this gives one of the addresses again.
    pub(super) fn relative_table(&mut self, id: SymbolId) -> Result<Option<GlobalId>> {
        if let Some(&known) = self.relative_tables.get(&id) {
            return Ok(known);
        }
        let (symbol, mut table) = (&self.program.symbols[id], None);
        if let SymbolKind::Variable { is_constant: true, contents: Some(contents), .. } = &symbol.kind
            && let Value::Aggregate(entries) = &contents.value
            && is_local(symbol)
            && let Some(addresses) = entries.iter().map(|it| distant(it, id)).collect::<Option<Vec<_>>>()
        {
            let pointer = self.pointer_type();
            let ty = self.array_type(pointer, addresses.len() as u64);
            let elements = (0..).zip(addresses).map(|(index, it)| Ok((index, self.initializer(it)?)));
            let elements = elements.collect::<Result<_>>()?;
            let global = *table.insert(self.add_unnamed(ty, true, symbol.at));
            self.set_contents(global, Initializer::Elements(elements));
        }
        self.relative_tables.insert(id, table);
        Ok(table)
    }
}

/// The address whose distance from `table` this entry is.
fn distant<'a>(entry: &'a Operand<'a>, table: SymbolId) -> Option<&'a Operand<'a>> {
    let operands = |value: &'a Operand<'a>, is_wanted: fn(&Opcode) -> bool| match &value.value {
        Value::Expression(expression) if is_wanted(&expression.opcode) => Some(&expression.operands),
        _ => None,
    };
    let difference = &operands(entry, |it| matches!(it, Opcode::Cast(Cast::Truncate)))?[0];
    let ends = operands(difference, |it| matches!(it, Opcode::Integer(Op::Sub, _)))?;
    let [end, start] = [0, 1].map(|side| operands(&ends[side], |it| matches!(it, Opcode::Cast(Cast::FromPointer))));
    matches!(start?[0].value, Value::Symbol(symbol) if symbol == table).then_some(&end?[0])
}
