//! GNU C's builtin functions, other than those of the library and the overflow checks. Most are spelled out in
//! ordinary checked expressions, so that constants fold and `lower` need not know them.

use weir_graph::{Extensions, Flags, FloatFormat, FloatName, Hint, IntName, Op, Order};

use super::library::{precisions, signature_of};
use super::{Checker, overflow};
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::source::Place;
use crate::c::token::{Kind as Operator, Token};
use crate::c::tree::{ExpressionId, Form};
use crate::c::types::{Kind, Type};

#[derive(Clone, Copy)]
enum Builtin {
    Expect,
    ExpectWithProbability,
    Unpredictable,
    Always(Order),
    /// An operation without operands after which control does not go on.
    Stop(Op),
    Prefetch,
    /// The frame address or the return address.
    OfFrame(Op),
    ExtractReturnAddress,
    AlignedAlloca,
    ConstantP,
    AssumeAligned,
    ObjectSize,
    Line,
    File,
    Function,
    ClassifyType,
    VaStart,
    VaEnd,
    VaCopy,
    ByteSwap(u8),
    Bits(BitCount, IntName),
    Overflow(Op, Option<IntName>, bool),
    FloatConstant(&'static str, FloatName),
    Class(FloatClass),
    Classify,
    Compare(Operator),
    LessGreater,
    Unordered,
    Complex,
    Shuffle,
    ShuffleByConstants,
}

#[derive(Clone, Copy)]
enum BitCount {
    Plain(Op),
    Parity,
    FirstSet,
    RedundantSignBits,
}

#[derive(Clone, Copy)]
enum FloatClass {
    Nan,
    Infinite,
    SignedInfinite,
    Finite,
    Normal,
    Negative,
}

/// How likely `__builtin_expect` makes its outcome.
const EXPECTED: f32 = 0.999;

fn lookup(name: &str) -> Option<Builtin> {
    Some(match name {
        "expect" => Builtin::Expect,
        "expect_with_probability" => Builtin::ExpectWithProbability,
        "unpredictable" => Builtin::Unpredictable,
        "always_select" => Builtin::Always(Order::Select),
        "always_branch" => Builtin::Always(Order::Branch),
        "unreachable" => Builtin::Stop(Op::Unreachable),
        "trap" => Builtin::Stop(Op::Trap),
        "prefetch" => Builtin::Prefetch,
        "frame_address" => Builtin::OfFrame(Op::FrameAddress),
        "return_address" => Builtin::OfFrame(Op::ReturnAddress),
        "extract_return_addr" => Builtin::ExtractReturnAddress,
        "alloca_with_align" => Builtin::AlignedAlloca,
        "constant_p" => Builtin::ConstantP,
        "assume_aligned" => Builtin::AssumeAligned,
        "object_size" | "dynamic_object_size" => Builtin::ObjectSize,
        "LINE" => Builtin::Line,
        "FILE" => Builtin::File,
        "FUNCTION" => Builtin::Function,
        "classify_type" => Builtin::ClassifyType,
        "va_start" => Builtin::VaStart,
        "va_end" => Builtin::VaEnd,
        "va_copy" => Builtin::VaCopy,
        "bswap16" => Builtin::ByteSwap(16),
        "bswap32" => Builtin::ByteSwap(32),
        "bswap64" => Builtin::ByteSwap(64),
        "complex" => Builtin::Complex,
        "shuffle" => Builtin::Shuffle,
        "shufflevector" => Builtin::ShuffleByConstants,
        "fpclassify" => Builtin::Classify,
        "isinf_sign" => Builtin::Class(FloatClass::SignedInfinite),
        "isfinite" => Builtin::Class(FloatClass::Finite),
        "isnormal" => Builtin::Class(FloatClass::Normal),
        "isgreater" => Builtin::Compare(Operator::Greater),
        "isgreaterequal" => Builtin::Compare(Operator::GreaterEqual),
        "isless" => Builtin::Compare(Operator::Less),
        "islessequal" => Builtin::Compare(Operator::LessEqual),
        "islessgreater" => Builtin::LessGreater,
        "isunordered" => Builtin::Unordered,
        _ => {
            let checked = || overflow::lookup(name).map(|(op, ty, stores)| Builtin::Overflow(op, ty, stores));
            return lookup_bits(name).or_else(|| lookup_float(name)).or_else(checked);
        }
    })
}

fn lookup_bits(name: &str) -> Option<Builtin> {
    let widths = [("", IntName::UnsignedInt), ("l", IntName::UnsignedLong), ("ll", IntName::UnsignedLongLong)];
    widths.into_iter().find_map(|(suffix, ty)| {
        let count = match name.strip_suffix(suffix)? {
            "clz" => BitCount::Plain(Op::LeadingZeros),
            "ctz" => BitCount::Plain(Op::TrailingZeros),
            "popcount" => BitCount::Plain(Op::PopCount),
            "parity" => BitCount::Parity,
            "ffs" => BitCount::FirstSet,
            "clrsb" => BitCount::RedundantSignBits,
            _ => return None,
        };
        Some(Builtin::Bits(count, ty))
    })
}

fn lookup_float(name: &str) -> Option<Builtin> {
    let exact = [("f32", FloatFormat::Binary32), ("f64", FloatFormat::Binary64), ("f32x", FloatFormat::Binary64)];
    let exact = exact.map(|(suffix, format)| (suffix, FloatName::Exact(format)));
    let others = exact.into_iter().chain([("f64x", FloatName::LongDouble)]);
    let others = others.filter_map(|(suffix, float)| Some((name.strip_suffix(suffix)?, float)));
    precisions(name).chain(others).find_map(|(family, float)| match family {
        "huge_val" | "inf" => Some(Builtin::FloatConstant("inf", float)),
        "nan" => Some(Builtin::FloatConstant("nan", float)),
        "nans" => Some(Builtin::FloatConstant("snan", float)),
        "isnan" => Some(Builtin::Class(FloatClass::Nan)),
        "isinf" => Some(Builtin::Class(FloatClass::Infinite)),
        "finite" => Some(Builtin::Class(FloatClass::Finite)),
        "signbit" => Some(Builtin::Class(FloatClass::Negative)),
        _ => None,
    })
}

/// The answer of `__has_builtin`.
pub(crate) fn has_builtin(name: &str, extensions: &Extensions) -> bool {
    if extensions.builtins.iter().any(|builtin| builtin.names.contains(&name)) {
        return true;
    }
    if super::atomic_builtin::is_atomic_builtin(name) {
        return !extensions.lacks_atomics;
    }
    let Some(name) = name.strip_prefix("__builtin_") else { return signature_of(name).is_some() };
    let keyword = matches!(name, "va_arg" | "offsetof" | "choose_expr" | "convertvector" | "types_compatible_p");
    keyword || lookup(name).is_some() || signature_of(name).is_some()
}

impl Checker<'_> {
    pub(super) fn operation(&mut self, op: Op, operands: &[ExpressionId], ty: Type, place: Place) -> ExpressionId {
        self.node(Form::Operation(op, Flags::empty(), operands.into()), ty, place)
    }

    pub(super) fn float(&mut self, ty: Type, text: &str, place: Place) -> ExpressionId {
        let term = self.float_term(ty, text);
        self.node(Form::Constant(term), ty, place)
    }

    pub(super) fn hinted(&mut self, value: ExpressionId, hint: Hint) -> ExpressionId {
        match self.constant(value) {
            Some(_) => value,
            None => self.node(Form::Hinted(value, Box::new(hint)), self.type_of(value), self.place_of(value)),
        }
    }

    /// `value`, after `ignored` has been evaluated for its effects.
    pub(super) fn after(&mut self, ignored: ExpressionId, value: ExpressionId) -> Result<ExpressionId> {
        if self.is_harmless(ignored) { Ok(value) } else { self.comma(ignored, value, self.place_of(value)) }
    }

    /// The meaning of a call, if it is of a builtin.
    pub(super) fn builtin(&mut self, name: Token, arguments: &[ExpressionId]) -> Result<Option<ExpressionId>> {
        if let Some(result) = self.target_builtin(name, arguments)? {
            return Ok(Some(result));
        }
        if let Some(result) = self.atomic_builtin(name, arguments)? {
            return Ok(Some(result));
        }
        if !self.names.bytes(name.name).starts_with(b"__builtin_") {
            return Ok(None);
        }
        let Some(builtin) = lookup(&self.names.text(name.name)["__builtin_".len()..]) else { return Ok(None) };
        let (place, int, void) = (name.place, self.types.int, self.types.void);
        Ok(Some(match (builtin, arguments) {
            (Builtin::Expect, &[value, expected]) => self.expect(value, expected, EXPECTED)?,
            (Builtin::ExpectWithProbability, &[value, expected, probability]) => {
                let probability = self.probability(probability)?;
                self.expect(value, expected, probability)?
            }
            (Builtin::Unpredictable, &[value]) => {
                let value = self.condition(value)?;
                self.hinted(value, Hint { predictability: Some(0.5), ..Hint::default() })
            }
            (Builtin::Always(order), &[value]) => {
                let value = self.condition(value)?;
                self.hinted(value, Hint { order: Some(order), ..Hint::default() })
            }
            (Builtin::Stop(op), []) => self.operation(op, &[], void, place),
            (Builtin::Prefetch, &[address, ref rest @ ..]) if rest.len() <= 2 => self.prefetch(address, rest, place)?,
            (Builtin::OfFrame(op), &[level]) => {
                if self.integer_answer(level, "the number of frames")? != 0 {
                    refuse!(place, "asking about the frame of a caller");
                }
                self.operation(op, &[], self.types.void_pointer, place)
            }
            (Builtin::ExtractReturnAddress, &[address]) => {
                self.assignable(address, self.types.void_pointer, "an argument")?
            }
            (Builtin::AlignedAlloca, &[size, bits]) => {
                let bytes = match u32::try_from(self.integer_answer(bits, "an alignment")?) {
                    Ok(bits @ 8..) if bits.is_power_of_two() => bits / 8,
                    _ => fail!(place, "this alignment counts bits, and must be a power of two from 8 up"),
                };
                let size = self.assignable(size, self.types.size, "an argument")?;
                self.body.calls_alloca = true;
                self.operation(Op::Alloca(bytes), &[size], self.types.void_pointer, place)
            }
            (Builtin::ConstantP, &[operand]) => self.constant_p(operand, place)?,
            (Builtin::AssumeAligned, &[pointer, _] | &[pointer, _, _]) => {
                self.cast(self.types.void_pointer, pointer, place)?
            }
            (Builtin::ObjectSize, &[pointer, kind]) => self.object_size(pointer, kind, place)?,
            (Builtin::Line, []) => {
                self.integer(int, self.sources.position(self.sources.root(place)).line.into(), place)
            }
            (Builtin::File, []) => {
                let path = self.sources.position(self.sources.root(place)).path;
                let units = self.options.mapped_path(path).into_encoded_bytes().into_iter().map(i64::from).collect();
                let unit = self.types.integer_type(IntName::Char).with(Type::CONST);
                let text = self.text_object(units, unit, place);
                self.value(text)?
            }
            (Builtin::Function, []) => {
                let name = self.function_name(place);
                self.value(name)?
            }
            (Builtin::ClassifyType, &[operand]) => {
                let operand = self.value(operand)?;
                let class = match self.kind_of(operand) {
                    Kind::Pointer(_) => 5,
                    Kind::Float(_) => 8,
                    Kind::Record(_) if self.is_complex(self.type_of(operand)) => 9,
                    Kind::Record(_) if self.vector(self.type_of(operand)).is_some() => -1,
                    Kind::Record(tag) => 12 + i128::from(self.types.tags[tag].is_union()),
                    _ => 1,
                };
                self.integer(int, class, place)
            }
            (Builtin::VaStart, &[list] | &[list, _]) => {
                if !self.body.variadic {
                    fail!(place, "'va_start' is used in a function without '...'");
                }
                let list = self.list_address(list)?;
                self.operation(Op::VaStart, &[list], void, place)
            }
            (Builtin::VaEnd, &[list]) => {
                let list = self.list_address(list)?;
                self.convert(list, void)
            }
            (Builtin::VaCopy, &[to, from]) => {
                let list = self.types.make(Kind::VaList);
                let operands = [self.list_address(to)?, self.list_address(from)?, self.size(list, place)];
                self.operation(Op::Copy, &operands, void, place)
            }
            (Builtin::ByteSwap(bits), &[value]) => {
                let ty = self.types.integer_type(IntName::Exact { bits, signed: false });
                let value = self.assignable(value, ty, "an argument")?;
                self.apply_unary(Op::ByteSwap, value, ty, place)
            }
            (Builtin::Bits(count, ty), &[value]) => self.count_bits(count, ty, value, place)?,
            (Builtin::Overflow(op, ty, stores), &[left, right, result]) => {
                self.overflow(op, ty, stores, [left, right, result], place)?
            }
            (Builtin::FloatConstant(text, float), _) if arguments.len() == usize::from(text != "inf") => {
                if arguments.first().is_some_and(|&payload| !matches!(self.text_of(payload), Some([0] | [48, 0]))) {
                    refuse!(place, "a NaN with a payload");
                }
                let ty = self.types.make(Kind::Float(float));
                self.float(ty, text, place)
            }
            (Builtin::Class(class), &[value]) => {
                let value = self.float_argument(value)?;
                self.float_class(class, value, place)?
            }
            (Builtin::Classify, &[nan, infinite, normal, subnormal, zero, value]) => {
                let value = self.float_argument(value)?;
                let mut result = self.conditional(value, Some(subnormal), zero, place)?;
                for (class, answer) in
                    [(FloatClass::Normal, normal), (FloatClass::Infinite, infinite), (FloatClass::Nan, nan)]
                {
                    let holds = self.float_class(class, value, place)?;
                    result = self.conditional(holds, Some(answer), result, place)?;
                }
                result
            }
            (Builtin::Complex, &[real, imaginary]) => self.make_complex([real, imaginary], place)?,
            (Builtin::Shuffle, &[ref sources @ .., mask]) if matches!(sources.len(), 1 | 2) => {
                self.shuffle(sources, mask, place)?
            }
            (Builtin::ShuffleByConstants, [_, _, _, ..]) => self.shuffle_by_constants(arguments, place)?,
            (Builtin::Compare(operator), &[left, right]) => self.binary(operator, left, right, place)?,
            (Builtin::LessGreater | Builtin::Unordered, &[left, right]) => {
                self.compare_floats(builtin, left, right, place)?
            }
            _ => fail!(place, "wrong number of arguments to '{}'", self.names.text(name.name)),
        }))
    }

    fn expect(&mut self, value: ExpressionId, expected: ExpressionId, probability: f32) -> Result<ExpressionId> {
        let long = self.types.integer_type(IntName::Long);
        let (value, expected) =
            (self.assignable(value, long, "an argument")?, self.assignable(expected, long, "an argument")?);
        let Some(term) = self.constant(expected) else { return self.after(expected, value) };
        let probability = if self.types.peek(term) != 0 { probability } else { 1.0 - probability };
        Ok(self.hinted(value, Hint { probability: Some(probability), ..Hint::default() }))
    }

    fn probability(&mut self, argument: ExpressionId) -> Result<f32> {
        let float = self.types.make(Kind::Float(FloatName::Float));
        let value = self.assignable(argument, float, "an argument")?;
        match self.constant(value).and_then(|term| self.types.value(term)).map(|it| f32::from_bits(it.bits as u32)) {
            Some(probability @ 0.0..=1.0) => Ok(probability),
            _ => fail!(self.place_of(value), "a probability must be a constant from 0 to 1"),
        }
    }

    fn prefetch(&mut self, address: ExpressionId, rest: &[ExpressionId], place: Place) -> Result<ExpressionId> {
        let address = self.cast(self.types.void_pointer, address, place)?;
        let mut options = [0, 3];
        for (option, &argument) in options.iter_mut().zip(rest) {
            *option = self.integer_answer(argument, "this argument of '__builtin_prefetch'")?.clamp(0, 3) as u8;
        }
        Ok(self.operation(
            Op::Prefetch { write: options[0] != 0, locality: options[1] },
            &[address],
            self.types.void,
            place,
        ))
    }

    fn constant_p(&mut self, operand: ExpressionId, place: Place) -> Result<ExpressionId> {
        let (value, int) = (self.value(operand)?, self.types.int);
        let known = self.constant(value).is_some() || self.text_of(operand).is_some();
        let may_become =
            self.options.optimize && self.types.is_arithmetic(self.type_of(value)) && self.is_harmless(value);
        Ok(match known || self.wants_constant || !may_become {
            true => self.integer(int, known.into(), place),
            false => self.node(Form::Test(Op::IsConstant, value), int, place),
        })
    }

    /// The address of the object that a `va_list` keeps its place in.
    fn list_address(&mut self, list: ExpressionId) -> Result<ExpressionId> {
        let place = self.place_of(list);
        let address = if self.kind_of(list) == Kind::VaList { self.address(list, place)? } else { self.value(list)? };
        if self.types.pointee(self.type_of(address)).map(|target| self.types.kind(target)) != Some(Kind::VaList) {
            fail!(place, "expected a 'va_list', not '{}'", self.describe(self.type_of(list)));
        }
        Ok(address)
    }

    pub(crate) fn va_arg(&mut self, list: ExpressionId, ty: Type, place: Place) -> Result<ExpressionId> {
        let (list, ty) = (self.list_address(list)?, ty.unqualified());
        self.check_passing(ty, place)?;
        match self.types.kind(ty) {
            Kind::Unsupported(feature) => refuse!(place, "{feature}"),
            Kind::Array(..) => fail!(place, "'va_arg' cannot read an array"),
            Kind::VaList if self.types.model().va_list.is_array => fail!(place, "'va_arg' cannot read an array"),
            _ if !self.types.is_complete(ty) => {
                fail!(place, "'va_arg' cannot read the incomplete type '{}'", self.describe(ty))
            }
            _ => {}
        }
        let passed = self.argument_type(ty);
        let term = self.types.plain_term(passed);
        let value = self.operation(Op::VaArg(term), &[list], passed, place);
        Ok(self.convert(value, ty))
    }

    fn count_bits(
        &mut self,
        count: BitCount,
        name: IntName,
        value: ExpressionId,
        place: Place,
    ) -> Result<ExpressionId> {
        let ty = self.types.integer_type(name);
        let (value, one) = (self.assignable(value, ty, "an argument")?, self.integer(ty, 1, place));
        let result = match count {
            BitCount::Plain(op) => self.apply_unary(op, value, ty, place),
            BitCount::Parity => {
                let ones = self.apply_unary(Op::PopCount, value, ty, place);
                self.apply(Op::And, ones, one, place)
            }
            BitCount::FirstSet => {
                let (value, zero) = (self.share(value), self.integer(ty, 0, place));
                let zeros = self.apply_unary(Op::TrailingZeros, value, ty, place);
                let position = self.apply(Op::Add, zeros, one, place);
                self.conditional(value, Some(position), zero, place)?
            }
            BitCount::RedundantSignBits => {
                // The highest bit that differs from the one below it ends the run of sign bits.
                let value = self.share(value);
                let shifted = self.apply(Op::Shl, value, one, place);
                let changes = self.apply(Op::Xor, value, shifted, place);
                let changes = self.apply(Op::Or, changes, one, place);
                self.apply_unary(Op::LeadingZeros, changes, ty, place)
            }
        };
        Ok(self.convert(result, self.types.int))
    }

    fn float_argument(&mut self, argument: ExpressionId) -> Result<ExpressionId> {
        let value = self.value(argument)?;
        if !self.types.is_float(self.type_of(value)) {
            fail!(self.place_of(value), "expected a floating value, not '{}'", self.describe(self.type_of(value)));
        }
        Ok(self.share(value))
    }

    fn float_class(&mut self, class: FloatClass, value: ExpressionId, place: Place) -> Result<ExpressionId> {
        let (ty, int) = (self.type_of(value), self.types.int);
        let (magnitude, infinity) = (self.apply_unary(Op::FAbs, value, ty, place), self.float(ty, "inf", place));
        Ok(match class {
            FloatClass::Nan => self.apply(Op::Unordered, value, value, place),
            FloatClass::Infinite => self.apply(Op::Eq, magnitude, infinity, place),
            FloatClass::Finite => self.apply(Op::Lt, magnitude, infinity, place),
            FloatClass::SignedInfinite => {
                let lowest = self.apply_unary(Op::Neg, infinity, ty, place);
                let (above, below) =
                    (self.apply(Op::Eq, value, infinity, place), self.apply(Op::Eq, value, lowest, place));
                self.apply(Op::Sub, above, below, place)
            }
            FloatClass::Normal => {
                let mut least = self.float_term(ty, "0x1p-16382");
                for (bytes, text) in [(8, "0x1p-1022"), (4, "0x1p-126")] {
                    let (size, bytes) = (self.types.size_term(ty), self.types.int_term(self.types.size, bytes));
                    let (is_so_wide, own) = (self.types.comparison(Op::Eq, size, bytes), self.float_term(ty, text));
                    least = self.types.graph.term(weir_graph::Term::Choose(is_so_wide, own, least));
                }
                let least = self.node(Form::Constant(least), ty, place);
                let (large, finite) =
                    (self.apply(Op::Le, least, magnitude, place), self.apply(Op::Lt, magnitude, infinity, place));
                self.apply(Op::And, large, finite, place)
            }
            FloatClass::Negative if self.constant(value).is_some() => self.apply_unary(Op::SignBit, value, int, place),
            FloatClass::Negative => self.node(Form::Test(Op::SignBit, value), int, place),
        })
    }

    fn compare_floats(
        &mut self,
        builtin: Builtin,
        left: ExpressionId,
        right: ExpressionId,
        place: Place,
    ) -> Result<ExpressionId> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        let (a, b) = (self.type_of(left), self.type_of(right));
        if !(self.types.is_arithmetic(a)
            && self.types.is_arithmetic(b)
            && (self.types.is_float(a) || self.types.is_float(b)))
        {
            fail!(place, "expected floating values, not '{}' and '{}'", self.describe(a), self.describe(b));
        }
        let (left, right) = self.balance(left, right);
        if let Builtin::Unordered = builtin {
            return Ok(self.apply(Op::Unordered, left, right, place));
        }
        let (left, right) = (self.share(left), self.share(right));
        let (less, greater) = (self.apply(Op::Lt, left, right, place), self.apply(Op::Lt, right, left, place));
        Ok(self.apply(Op::Or, less, greater, place))
    }
}
