//! Floating values: comparisons, conversions, classes, and the routines of the C library that intrinsics stand for.

use weir_graph::{
    Callable, Duties, Effects, Flags, FloatFormat, GlobalKind, Hint, Inlining, Linkage, Op, Rounding, Signature,
    Spelling, Term, Ty,
};

use super::body::Body;
use super::plain_global;
use super::values::ones;
use crate::flow::Variable;
use crate::llvm::syntax::{Name, Operand, Outcomes, SymbolKind};
use crate::llvm::types::{Type, TypeId};
use crate::llvm::{Result, refuse};

impl Body<'_, '_> {
    /// The type of a floating value, or of each of a vector of them.
    pub fn float_lane(&self, operand: &Operand) -> Result<TypeId> {
        let lane = self.types.lane(operand.ty);
        if let Type::Float(_) = self.types.get(lane) { Ok(lane) } else { self.mismatch(operand, "a floating value") }
    }

    fn format_of(&self, ty: TypeId) -> Option<FloatFormat> {
        if let Type::Float(format) = *self.types.get(ty) { Some(format) } else { None }
    }

    /// A literal of the same type as `model`.
    fn real(&mut self, model: Variable, text: &str) -> Variable {
        let ty @ Ty::Portable(id) = self.flow.variables[model] else { unreachable!("a floating type is portable") };
        let term = self.unit.term(Term::Float(id, text.into()));
        self.leaf(Op::Term(term), ty)
    }

    pub fn compare_floats(&mut self, outcomes: Outcomes, left: Variable, right: Variable) -> Variable {
        const UNEQUAL: Outcomes = Outcomes::LESS.union(Outcomes::GREATER);
        let (op, [first, second]) = match outcomes {
            Outcomes::UNORDERED => (Op::Unordered, [left, right]),
            _ if outcomes == Outcomes::EQUAL.complement() => (Op::Ne, [left, right]),
            _ if outcomes.contains(Outcomes::UNORDERED) || outcomes == Outcomes::UNORDERED.complement() => {
                let opposite = self.compare_floats(outcomes.complement(), left, right);
                return self.unary(Op::Not, opposite);
            }
            UNEQUAL => {
                let (is_less, is_more) = (self.binary(Op::Lt, left, right), self.binary(Op::Lt, right, left));
                return self.binary(Op::Or, is_less, is_more);
            }
            _ if outcomes.is_empty() => return self.constant(Ty::Bool, 0),
            Outcomes::EQUAL => (Op::Eq, [left, right]),
            _ => (
                if outcomes.contains(Outcomes::EQUAL) { Op::Le } else { Op::Lt },
                if outcomes.contains(Outcomes::LESS) { [left, right] } else { [right, left] },
            ),
        };
        self.binary(op, first, second)
    }

    pub fn truncate_float(&mut self, value: Variable, bits: u32, signed: bool) -> Variable {
        let ty = self.integer(bits, signed);
        let number = self.convert(value, ty);
        self.wrapped(number, bits)
    }

    /// What lies outside the integer's range goes to its nearer end, and a NaN to 0.
    pub fn truncate_saturating(&mut self, value: Variable, bits: u32, signed: bool) -> Variable {
        let (greatest, least) = if signed { (ones(bits) >> 1, 1 << (bits - 1)) } else { (ones(bits), 0) };
        let (ty, hint) =
            (if bits == 1 { Ty::Bool } else { self.integer(bits, signed) }, Hint::spelled(Spelling::Expression));
        let above = self.real(value, &format!("0x1p{}", bits - u32::from(signed)));
        let lowest = if signed { self.unary(Op::Neg, above) } else { self.real(value, "0.0") };
        let (is_high, is_in_range) = (self.binary(Op::Le, above, value), self.binary(Op::Le, lowest, value));
        let (is_low, zero) = (self.binary(Op::Lt, value, lowest), self.constant(ty, 0));
        let converted = |this: &mut Self| this.truncate_float(value, bits, signed);
        let rest = |this: &mut Self| {
            this.choose(is_in_range, hint, ty, [&converted, &|it| it.constant_if(is_low, least, zero)])
        };
        self.choose(is_high, hint, ty, [&|this| this.constant(ty, greatest), &rest])
    }

    /// A scalar as the integer that has its bits.
    pub fn bits_of(&mut self, value: Variable, ty: TypeId) -> Result<Variable> {
        Ok(match self.format_of(ty) {
            Some(FloatFormat::Extended80) => {
                let slot = self.temporary_for(ty)?;
                self.store_plain(slot, value, Flags::empty());
                self.load_odd(slot, 80, Flags::empty(), None)
            }
            Some(format) => {
                let twin = self.integer(format.bits(), false);
                self.unary_as(Op::Bitcast, value, twin)
            }
            None => value,
        })
    }

    /// The scalar that has the bits of an integer.
    pub fn with_bits(&mut self, bits: Variable, ty: TypeId) -> Result<Variable> {
        let own = self.scalar(ty)?;
        Ok(match self.format_of(ty) {
            Some(FloatFormat::Extended80) => {
                let slot = self.temporary_for(ty)?;
                self.store_odd(slot, bits, 80, Flags::empty(), None);
                self.load_plain(slot, own, Flags::empty())
            }
            Some(_) => self.unary_as(Op::Bitcast, bits, own),
            None => bits,
        })
    }

    pub fn copy_sign(&mut self, magnitude: Variable, sign: Variable) -> Variable {
        let (is_negative, positive) = (self.unary_as(Op::SignBit, sign, Ty::Bool), self.unary(Op::FAbs, magnitude));
        let negative = self.unary(Op::Neg, positive);
        self.select(is_negative, negative, positive)
    }

    /// The lesser or the greater. A NaN either spreads, and then -0 is below +0, or yields to a number.
    pub fn float_extreme(&mut self, is_greatest: bool, spreads: bool, [left, right]: [Variable; 2]) -> Variable {
        let mut takes_right =
            if is_greatest { self.binary(Op::Lt, left, right) } else { self.binary(Op::Lt, right, left) };
        let tested = if spreads { right } else { left };
        let is_nan = self.binary(Op::Unordered, tested, tested);
        takes_right = self.binary(Op::Or, takes_right, is_nan);
        let is_negative = self.unary_as(Op::SignBit, if is_greatest { left } else { right }, Ty::Bool);
        let is_tie = self.binary(Op::Eq, left, right);
        let breaks_tie = self.binary(Op::And, is_tie, is_negative);
        takes_right = self.binary(Op::Or, takes_right, breaks_tie);
        self.select(takes_right, right, left)
    }

    /// `llvm.is.fpclass`. From its lowest bit up, the set has the two kinds of NaN, the four negative classes from infinity
    /// to zero, and the positive ones from zero on.
    pub fn is_in_classes(&mut self, value: Variable, ty: TypeId, classes: u128) -> Result<Variable> {
        let (least_normal, quiet_bit) = match self.format_of(ty) {
            Some(FloatFormat::Binary32) => ("0x1p-126", 22),
            Some(FloatFormat::Binary64) => ("0x1p-1022", 51),
            Some(FloatFormat::Extended80) => ("0x1p-16382", 62),
            _ => ("0x1p-16382", 111),
        };
        let [zero, normal, infinity] = ["0.0", least_normal, "inf"].map(|text| self.real(value, text));
        let (magnitude, mut holds) = (self.unary(Op::FAbs, value), self.constant(Ty::Bool, 0));
        let pairs = [[0, 1], [2, 9], [3, 8], [4, 7], [5, 6]].map(|pair| pair.map(|bit| classes >> bit & 1 == 1));
        for (class, [first, second]) in pairs.into_iter().enumerate().filter(|it| it.1 != [false; 2]) {
            let tests: &[_] = match class {
                0 => &[(Op::Unordered, value, value)],
                1 => &[(Op::Eq, magnitude, infinity)],
                2 => &[(Op::Le, normal, magnitude), (Op::Lt, magnitude, infinity)],
                3 => &[(Op::Lt, zero, magnitude), (Op::Lt, magnitude, normal)],
                _ => &[(Op::Eq, magnitude, zero)],
            };
            let mut is_member = self.constant(Ty::Bool, 1);
            if first != second {
                let is_first = if class == 0 {
                    let bits = self.bits_of(value, ty)?;
                    let quiet = self.with_constant(Op::And, bits, 1 << quiet_bit);
                    self.with_constant(Op::Eq, quiet, 0)
                } else {
                    self.unary_as(Op::SignBit, value, Ty::Bool)
                };
                is_member = if first { is_first } else { self.unary(Op::Not, is_first) };
            }
            for &(op, left, right) in tests {
                let passes = self.binary(op, left, right);
                is_member = self.binary(Op::And, is_member, passes);
            }
            holds = self.binary(Op::Or, holds, is_member);
        }
        Ok(holds)
    }

    /// Calls the function of a family in `<math.h>` that takes and gives `ty`.
    pub fn call_library(&mut self, family: &str, ty: TypeId, arguments: &[Variable]) -> Result<Variable> {
        let result = self.scalar(ty)?;
        self.call_library_for(family, ty, arguments, result)
    }

    pub fn call_library_for(
        &mut self,
        family: &str,
        ty: TypeId,
        arguments: &[Variable],
        result: Ty,
    ) -> Result<Variable> {
        let suffix = match self.format_of(ty) {
            format if format == Some(self.unit.input.model.double) => "",
            Some(FloatFormat::Binary32) => "f",
            _ => "l",
        };
        let roundings = [
            ("ceil", Rounding::Up),
            ("floor", Rounding::Down),
            ("trunc", Rounding::TowardZero),
            ("round", Rounding::Nearest),
        ];
        let rounding = roundings.into_iter().find(|it| it.0 == family).map(|it| it.1);
        self.call_routine(format!("{family}{suffix}"), rounding, arguments, result)
    }

    /// `llvm.powi`, whose routine is in the compiler's library and is named for the machine mode.
    pub fn integer_power(&mut self, ty: TypeId, arguments: &[Variable]) -> Result<Variable> {
        let modes = [(FloatFormat::Binary32, "sf"), (FloatFormat::Binary64, "df"), (FloatFormat::Extended80, "xf")];
        let mode = modes.into_iter().find(|it| Some(it.0) == self.format_of(ty)).map_or("tf", |it| it.1);
        self.call_routine(format!("__powi{mode}2"), None, arguments, self.flow.variables[arguments[0]])
    }

    fn call_routine(
        &mut self,
        name: String,
        rounding: Option<Rounding>,
        arguments: &[Variable],
        result: Ty,
    ) -> Result<Variable> {
        let id = |ty| if let Ty::Portable(id) = ty { id } else { unreachable!("a routine takes numbers") };
        let parameters = arguments.iter().map(|&argument| id(self.flow.variables[argument])).collect();
        let signature = Signature { parameters, result: id(result), variadic: None, unprototyped: false };
        let (signature, program) = (self.unit.module.types.signature(signature), self.unit.program);
        let global = match program.symbol_ids.get(&Name::Text(&name)) {
            Some(&own) if matches!(program.symbols[own].kind, SymbolKind::Function { .. }) => self.unit.global(own)?,
            Some(_) => refuse!(self.at(), "a call of the library's '{name}' beside a variable of that name"),
            None => {
                let (inlining, effects, duties) = (Inlining::Allowed, Effects::None, Duties::empty());
                let callable = Callable {
                    signature,
                    inlining,
                    cold: false,
                    align: None,
                    effects,
                    duties,
                    rounding,
                    unguarded: false,
                };
                self.unit.add_global(plain_global(
                    name,
                    Linkage::Imported,
                    GlobalKind::Function(callable),
                    self.at(),
                ))?
            }
        };
        let operands = [&[self.address_of(Op::Global(global))], arguments].concat();
        Ok(self.flow.compute(Op::Call(signature), result, Flags::empty(), &operands))
    }
}
