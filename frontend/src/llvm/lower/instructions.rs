//! The instructions that are no terminators: which file lowers each, and comparisons, casts, aggregates and vectors.

use smallvec::smallvec;
use weir_graph::{Flags, IntName, Op, Spelling, Ty};

use super::body::{Body, Values};
use crate::flow::Variable;
use crate::llvm::syntax::{Cast, Comparison, Instruction, Opcode, Operand, Value};
use crate::llvm::types::{Type, TypeId, Types};
use crate::llvm::{Result, fail, refuse};

impl<'a> Body<'_, 'a> {
    pub fn instruction(&mut self, it: &'a Instruction<'a>) -> Result<Values> {
        let operands = &it.operands[..];
        match it.opcode {
            Opcode::Integer(op, signed) => {
                let bits = self.width_of(&operands[0])?;
                let flags = if self.is_frozen { Flags::empty() } else { it.flags };
                self.by_lane(operands, |this, lane| Ok(this.arithmetic(op, signed, flags, bits, [lane[0], lane[1]])))
            }
            Opcode::Float(op) => {
                let ty = self.float_lane(&operands[0])?;
                self.by_lane(operands, |this, lane| match (op, lane) {
                    (Op::Rem, _) => this.call_library("fmod", ty, lane),
                    (_, &[left, right]) => Ok(this.binary(op, left, right)),
                    _ => Ok(this.unary(op, lane[0])),
                })
            }
            Opcode::Compare(comparison) => self.comparison(comparison, operands),
            Opcode::CompareFloats(outcomes) => {
                self.float_lane(&operands[0])?;
                self.by_lane(operands, |this, lane| Ok(this.compare_floats(outcomes, lane[0], lane[1])))
            }
            Opcode::Cast(cast) => self.cast(cast, &operands[0], it.ty),
            Opcode::Select => self.selection(it),
            Opcode::Freeze => self.operand(&operands[0]),
            Opcode::Address(base) => self.address(it, base),
            Opcode::Alloca(ty) => Ok(smallvec![self.allocate(it, ty)?]),
            Opcode::Load => self.load(it),
            Opcode::Store => self.store(it).map(|()| Values::new()),
            Opcode::ExtractValue(ref path) => {
                let whole = self.operand(&operands[0])?;
                Ok(whole[self.unit.leaves_along(operands[0].ty, path, it.at)?].into())
            }
            Opcode::InsertValue(ref path) => {
                let (mut whole, part) = (self.operand(&operands[0])?, self.operand(&operands[1])?);
                whole[self.unit.leaves_along(it.ty, path, it.at)?].copy_from_slice(&part);
                Ok(whole)
            }
            Opcode::ExtractElement => self.extract_element(&operands[0], &operands[1]),
            Opcode::InsertElement => self.insert_element(operands),
            Opcode::Shuffle => self.shuffle(operands),
            Opcode::Call(ref prototype) => self.call(it, prototype),
            Opcode::Assembly(ref assembly) => self.assembly(it, assembly),
            Opcode::VaArg => self.next_argument(&operands[0], it.ty),
            Opcode::Phi => fail!(it.at, "a 'phi' must stand at the start of its block"),
            Opcode::Return
            | Opcode::Branch
            | Opcode::Switch
            | Opcode::IndirectBranch
            | Opcode::Unreachable
            | Opcode::Resume => {
                unreachable!("a terminator becomes an exit")
            }
        }
    }

    fn comparison(
        &mut self,
        Comparison { op, is_signed, is_swapped }: Comparison,
        operands: &'a [Operand<'a>],
    ) -> Result<Values> {
        let is_pointer = matches!(self.types.get(self.types.lane(operands[0].ty)), Type::Pointer(_));
        let bits = if is_pointer { None } else { Some(self.width_of(&operands[0])?) };
        self.by_lane(operands, |this, lane| {
            let sides = if is_swapped { [lane[1], lane[0]] } else { [lane[0], lane[1]] };
            if let Some(bits) = bits {
                return Ok(this.compare(op, is_signed, bits, sides));
            }
            let ty = if is_signed { this.named_integer(IntName::IntPtr) } else { this.address_type() };
            let left = this.convert(sides[0], ty);
            Ok(this.binary(op, left, sides[1]))
        })
    }

    fn selection(&mut self, it: &'a Instruction<'a>) -> Result<Values> {
        let (types, condition) = (self.types, &it.operands[0]);
        let is_by_lane = types.lane(it.ty) != it.ty && types.count(condition.ty) == types.count(it.ty);
        if condition.ty != Types::TRUTH && !(is_by_lane && types.lane(condition.ty) == Types::TRUTH) {
            return self.mismatch(condition, "'i1'");
        }
        let (conditions, hint) = (self.operand(condition)?, self.hint(&it.attachments, Spelling::Expression));
        let mut conditions = conditions.into_iter().cycle();
        self.by_lane(&it.operands[1..], |this, lane| {
            let condition = conditions.next().expect("there is one condition or more");
            Ok(this.choose(condition, hint, this.flow.variables[lane[0]], [&|_| lane[0], &|_| lane[1]]))
        })
    }

    fn cast(&mut self, cast: Cast, source: &'a Operand<'a>, ty: TypeId) -> Result<Values> {
        let (types, values) = (self.types, self.operand(source)?);
        self.unit.leaves(ty, self.at())?;
        let (from, to) = (types.get(types.lane(source.ty)), types.get(types.lane(ty)));
        let converted = match cast {
            Cast::Reinterpret if !matches!(from, Type::Pointer(_)) => self.reinterpret(&values, source.ty, ty)?,
            _ if types.count(source.ty) != types.count(ty) || !types.is_scalar(types.lane(ty)) => None,
            _ => {
                let target = self.scalar(types.lane(ty))?;
                values.into_iter().map(|value| self.cast_scalar(cast, value, [from, to], target)).collect()
            }
        };
        let Some(converted) = converted else {
            fail!(self.at(), "this cannot turn '{}' into '{}'", types.spell(source.ty), types.spell(ty))
        };
        Ok(converted)
    }

    fn cast_scalar(&mut self, cast: Cast, value: Variable, [from, to]: [&Type; 2], target: Ty) -> Option<Variable> {
        Some(match (cast, from, to) {
            (Cast::Truncate, &Type::Integer(from), &Type::Integer(to)) if to < from => self.wrapped(value, to),
            (Cast::Extend { signed }, &Type::Integer(from), &Type::Integer(to)) if to > from => {
                self.extend(value, from, to, signed)
            }
            (Cast::Reformat, Type::Float(_), Type::Float(_)) => self.convert(value, target),
            (Cast::ToFloat { signed }, &Type::Integer(bits), Type::Float(_)) => {
                let number = self.number(value, bits, signed);
                self.convert(number, target)
            }
            (Cast::FromFloat { signed }, Type::Float(_), &Type::Integer(bits)) => {
                self.truncate_float(value, bits, signed)
            }
            (Cast::ToPointer, &Type::Integer(bits), Type::Pointer(_)) => {
                let number = self.number(value, bits, false);
                self.convert(number, target)
            }
            (Cast::FromPointer, Type::Pointer(_), &Type::Integer(bits)) => self.wrapped(value, bits),
            (Cast::Reinterpret, Type::Pointer(_), Type::Pointer(_)) => value,
            _ => return None,
        })
    }

    /// The bits in each lane of an integer or floating type, and the number of lanes.
    pub fn lanes_of(&self, ty: TypeId) -> Option<(u32, u32)> {
        let count = self.types.count(ty).unwrap_or(1).try_into().ok()?;
        match *self.types.get(self.types.lane(ty)) {
            Type::Integer(bits) => Some((bits, count)),
            Type::Float(format) => Some((format.bits(), count)),
            _ => None,
        }
    }

    /// The same bits as another type, if that has as many.
    fn reinterpret(&mut self, values: &[Variable], from: TypeId, to: TypeId) -> Result<Option<Values>> {
        let (Some((from_bits, from_count)), Some((to_bits, to_count))) = (self.lanes_of(from), self.lanes_of(to))
        else {
            return Ok(None);
        };
        if from_bits * from_count != to_bits * to_count {
            return Ok(None);
        }
        let (from, to) = (self.types.lane(from), self.types.lane(to));
        let integers = values.iter().map(|&value| self.bits_of(value, from)).collect::<Result<Values>>()?;
        let regrouped = self.regroup(&integers, from_bits, to_bits);
        regrouped.into_iter().map(|bits| self.with_bits(bits, to)).collect::<Result<_>>().map(Some)
    }

    /// Cuts the bits of some integers, lowest first, into integers of another width.
    pub fn regroup(&mut self, values: &[Variable], from: u32, to: u32) -> Values {
        if from == to {
            return values.into();
        }
        let wide = self.integer(to, false);
        let group = |start: u32| {
            let mut whole = None;
            for index in start / from..(start + to).div_ceil(from) {
                let part = self.retyped(values[index as usize], from, false);
                let part = self.shift(Op::Shr, part, start.saturating_sub(index * from));
                let part = self.convert(part, wide);
                let part = self.shift(Op::Shl, part, (index * from).saturating_sub(start));
                whole = Some(whole.map_or(part, |whole| self.binary(Op::Or, whole, part)));
            }
            self.wrapped(whole.expect("a group has a bit"), to)
        };
        (0..from * values.len() as u32).step_by(to as usize).map(group).collect()
    }

    fn vector(&mut self, operand: &'a Operand<'a>) -> Result<Values> {
        if self.types.lane(operand.ty) == operand.ty {
            self.mismatch(operand, "a vector")
        } else {
            self.operand(operand)
        }
    }

    fn extract_element(&mut self, vector: &'a Operand<'a>, index: &'a Operand<'a>) -> Result<Values> {
        let (lanes, ty) = (self.vector(vector)?, self.integer(16, false));
        if let Some(known) = index.bits() {
            return Ok(smallvec![lanes[known as usize % lanes.len()]]);
        }
        let (index, mut chosen) = (self.count(index, ty)?, lanes[0]);
        for (number, &lane) in (0..).zip(&lanes).skip(1) {
            let is_meant = self.with_constant(Op::Eq, index, number);
            chosen = self.select(is_meant, lane, chosen);
        }
        Ok(smallvec![chosen])
    }

    fn insert_element(&mut self, operands: &'a [Operand<'a>]) -> Result<Values> {
        let (mut lanes, ty) = (self.vector(&operands[0])?, self.integer(16, false));
        let (new, index) =
            (self.scalar_of_type(&operands[1], self.types.lane(operands[0].ty))?, self.count(&operands[2], ty)?);
        for (number, lane) in (0..).zip(&mut lanes) {
            *lane = match operands[2].bits() {
                Some(known) if known == number => new,
                Some(_) => *lane,
                None => {
                    let is_meant = self.with_constant(Op::Eq, index, number);
                    self.select(is_meant, new, *lane)
                }
            };
        }
        Ok(lanes)
    }

    fn shuffle(&mut self, operands: &'a [Operand<'a>]) -> Result<Values> {
        self.check_type(&operands[1], operands[0].ty)?;
        let (mask, lanes) = (&operands[2], [self.vector(&operands[0])?, self.vector(&operands[1])?].concat());
        let count = self.vector(mask)?.len();
        let lane = |index: usize| {
            let entry = match &mask.value {
                Value::Aggregate(entries) => &entries[index],
                Value::Splat(entry) => entry,
                _ => mask,
            };
            let number = if let Value::Undefined = entry.value { Some(0) } else { entry.bits() };
            match number.and_then(|number| lanes.get(usize::try_from(number).ok()?)) {
                Some(&lane) => Ok(lane),
                None => refuse!(entry.at, "a shuffle by anything but the number of a lane"),
            }
        };
        (0..count).map(lane).collect()
    }
}
