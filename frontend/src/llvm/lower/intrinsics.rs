//! The intrinsics: which there are, what operands each takes, and the few steps that each becomes.

use smallvec::smallvec;
use weir_graph::{self as graph, Flags, IntName, Op, Term, Ty};

use super::body::{Body, Values};
use crate::flow::Variable;
use crate::llvm::syntax::{Instruction, Operand, Prototype, Value};
use crate::llvm::types::{Type, Types};
use crate::llvm::{Result, fail, refuse};

/// Those that only inform LLVM's own passes.
const IGNORED: [&str; 10] = [
    "assume",
    "donothing",
    "dbg.declare",
    "dbg.value",
    "dbg.label",
    "dbg.assign",
    "experimental.noalias.scope.decl",
    "invariant.end",
    "var.annotation",
    "va_end",
];

/// Those of one floating operand that `<math.h>` has under the same name.
const LIBRARY: [&str; 22] = [
    "floor",
    "ceil",
    "trunc",
    "round",
    "roundeven",
    "rint",
    "nearbyint",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "exp",
    "exp2",
    "exp10",
    "log",
    "log2",
    "log10",
];

/// A name without the types that it is overloaded on, as `i32`, `p0` or `v4f32`.
fn family(mut name: &str) -> &str {
    let is_type = |word: &str| matches!(word.as_bytes(), [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..]);
    while let Some((rest, _)) = name.rsplit_once('.').filter(|parts| is_type(parts.1)) {
        name = rest;
    }
    name
}

/// The sign and the operation in a word such as `uadd`.
fn signed_operation(word: &str) -> Option<(Op, bool)> {
    let operations = [("add", Op::Add), ("sub", Op::Sub), ("mul", Op::Mul)];
    let stem = word.strip_prefix(['s', 'u'])?;
    operations.into_iter().find(|it| it.0 == stem).map(|it| (it.1, word.starts_with('s')))
}

impl<'a> Body<'_, 'a> {
    /// `name` is what follows `llvm.`.
    pub fn intrinsic(
        &mut self,
        name: &str,
        it: &'a Instruction<'a>,
        prototype: &Prototype,
        arguments: &'a [Operand<'a>],
    ) -> Result<Values> {
        let (family, first) = (family(name), arguments.first().map(|first| self.types.get(self.types.lane(first.ty))));
        let answer = self.query(family, it, arguments)?;
        let values = match (it.ty, first) {
            (Types::VOID, _) => self.effect(family, prototype, arguments)?.then(Values::new),
            _ if answer.is_some() => answer,
            (_, Some(&Type::Integer(bits))) => self.on_integers(family, it, bits, arguments)?,
            (_, Some(Type::Float(_))) => self.on_floats(family, it, arguments)?,
            _ => None,
        };
        let Some(values) = values else { refuse!(it.at, "the intrinsic 'llvm.{name}', or these operands of it") };
        if it.ty != Types::VOID && !self.have_type(&values, it)? {
            fail!(it.at, "'llvm.{name}' does not give '{}' here", self.types.spell(it.ty));
        }
        Ok(values)
    }

    /// Whether some variables can be the leaves of an instruction's result.
    fn have_type(&mut self, values: &[Variable], it: &Instruction) -> Result<bool> {
        let leaves = self.unit.leaves(it.ty, it.at)?;
        let mut fits = leaves.len() == values.len();
        for (leaf, &value) in leaves.iter().zip(values) {
            let ty = self.flow.variables[value];
            fits &= match *self.types.get(leaf.ty) {
                Type::Integer(bits @ 2..) => [true, false].into_iter().any(|signed| ty == self.integer(bits, signed)),
                _ => ty == self.scalar(leaf.ty)?,
            };
        }
        Ok(fits)
    }

    /// Those that give no value. Says whether it was one.
    fn effect(&mut self, family: &str, prototype: &Prototype, arguments: &'a [Operand<'a>]) -> Result<bool> {
        let (op, operands): (Op, Values) = match (family, arguments) {
            _ if IGNORED.contains(&family) => return Ok(true),
            ("lifetime.start" | "lifetime.end", [.., object]) => {
                return self.mark_life(object, family == "lifetime.start").map(|()| true);
            }
            ("memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline", [_, _, _, _]) => {
                return self.in_bulk(family, prototype, arguments).map(|()| true);
            }
            ("trap" | "debugtrap" | "ubsantrap", _) => {
                self.stop_with_trap();
                return Ok(true);
            }
            ("sideeffect", []) => (Op::Barrier, smallvec![]),
            ("stackrestore", [saved]) => (Op::StackRestore, smallvec![self.pointer(saved)?]),
            ("prefetch", [address, write, locality, _]) => {
                let locality = locality.bits().unwrap_or(3).min(3) as u8;
                (Op::Prefetch { write: write.bits() == Some(1), locality }, smallvec![self.pointer(address)?])
            }
            ("va_start", [_]) if self.prototype.variadic.is_none() => fail!(self.at(), "this function has no '...'"),
            ("va_start", [list]) => (Op::VaStart, smallvec![self.list(list)?]),
            ("va_copy", [to, from]) => {
                let list = self.unit.module.types.intern(graph::Type::VaList);
                let size = self.unit.term(Term::SizeOf(list));
                (Op::Copy, smallvec![self.list(to)?, self.list(from)?, self.size(size)])
            }
            _ => return Ok(false),
        };
        self.flow.perform(op, Flags::empty(), &operands);
        Ok(true)
    }

    fn stop_with_trap(&mut self) {
        self.flow.perform(Op::Trap, Flags::empty(), &[]);
        self.flow.finish(crate::flow::Exit::Unreachable);
        let dead = self.flow.add_block();
        self.flow.switch_to(dead);
    }

    fn list(&mut self, list: &'a Operand<'a>) -> Result<Variable> {
        self.unit.pin("it knows the layout of a 'va_list'", self.at());
        self.pointer(list)
    }

    fn in_bulk(&mut self, family: &str, prototype: &Prototype, arguments: &'a [Operand<'a>]) -> Result<()> {
        let (fills, size, byte) =
            (family.starts_with("memset"), self.named_integer(IntName::Size), self.integer(8, false));
        let mut flags = self.space_flags(&arguments[1]);
        flags.set(Flags::OVERLAPPING, family == "memmove");
        flags.set(Flags::VOLATILE, arguments[3].bits() != Some(0));
        let source = if fills { self.count(&arguments[1], byte)? } else { self.pointer(&arguments[1])? };
        let mut operands = vec![self.written_pointer(&arguments[0])?, source, self.count(&arguments[2], size)?];
        let alignments = prototype.parameters[..if fills { 1 } else { 2 }].iter().map(|it| it.align.unwrap_or(1));
        if let Some(align @ 2..) = alignments.min() {
            operands.push(self.constant(size, align.min(16).into()));
        }
        self.flow.perform(if fills { Op::Fill } else { Op::Copy }, flags, &operands);
        Ok(())
    }

    /// Those that ask about the stack, an address or what the optimizer knows, and those that give back their operand.
    fn query(&mut self, family: &str, it: &Instruction, arguments: &'a [Operand<'a>]) -> Result<Option<Values>> {
        let value = match (family, arguments) {
            ("expect" | "expect.with.probability" | "ssa.copy" | "annotation" | "ptr.annotation", [value, ..])
            | ("launder.invariant.group" | "strip.invariant.group" | "threadlocal.address", [value])
            | ("invariant.start", [_, value]) => return self.operand(value).map(Some),
            ("is.constant", [value]) => self.constant(Ty::Bool, value.bits().is_some().into()),
            ("objectsize", [_, least, ..]) => {
                let Type::Integer(bits) = *self.types.get(it.ty) else { return Ok(None) };
                self.literal(it.ty, if least.bits() == Some(0) { super::values::ones(bits) } else { 0 })?
            }
            ("stacksave", []) => self.address_of(Op::StackSave),
            ("frameaddress", [level]) if level.bits() == Some(0) => self.address_of(Op::FrameAddress),
            ("returnaddress", [level]) if level.bits() == Some(0) => self.address_of(Op::ReturnAddress),
            ("ptrmask", [pointer, mask]) => {
                // A step back, so that the pointer keeps its object.
                let number = self.named_integer(IntName::UIntPtr);
                let (pointer, mask) = (self.pointer(pointer)?, self.count(mask, number)?);
                let masked = self.binary(Op::And, mask, pointer);
                let step = self.binary(Op::Sub, masked, pointer);
                self.offset_by(pointer, step)
            }
            ("load.relative", [table, offset]) => self.load_relative(table, offset)?,
            _ => return Ok(None),
        };
        Ok(Some(smallvec![value]))
    }

    fn load_relative(&mut self, table: &'a Operand<'a>, offset: &'a Operand<'a>) -> Result<Variable> {
        let (size, pointer) = (self.named_integer(IntName::Size), self.unit.pointer_type());
        let offset = self.count(offset, size)?;
        let restored = if let Value::Symbol(symbol) = table.value { self.unit.relative_table(symbol)? } else { None };
        let Some(restored) = restored else {
            let (start, distance) = (self.pointer(table)?, self.integer(32, true));
            let entry = self.offset_by(start, offset);
            let distance = self.load_plain(entry, distance, Flags::empty());
            return Ok(self.offset_by(start, distance));
        };
        let each = self.unit.term(Term::SizeOf(pointer));
        let (start, each, index) =
            (self.address_of(Op::Global(restored)), self.size(each), self.shift(Op::Shr, offset, 2));
        let bytes = self.binary(Op::Mul, index, each);
        let entry = self.offset_by(start, bytes);
        Ok(self.load_plain(entry, Ty::Portable(pointer), Flags::empty()))
    }

    fn on_integers(
        &mut self,
        family: &str,
        it: &Instruction,
        bits: u32,
        arguments: &'a [Operand<'a>],
    ) -> Result<Option<Values>> {
        let (word, rest) = family.split_once('.').unwrap_or((family, ""));
        let (signed, types) = (word.starts_with('s'), self.types);
        let result = if let Type::Integer(bits) = *types.get(types.lane(it.ty)) { bits } else { 0 };
        let may_be_zero = arguments.get(1).and_then(Operand::bits) != Some(1) || self.is_frozen;
        type Apply<'f, B> = &'f dyn Fn(&mut B, &[Variable]) -> Variable;
        let (count, apply): (usize, Apply<Self>) = match (word, rest, arguments.len()) {
            (_, "with.overflow", 2) => {
                let Some((op, signed)) = signed_operation(word) else { return Ok(None) };
                let mut flags = Values::new();
                let outcomes = self.by_lane(arguments, |this, lane| {
                    let [outcome, overflows] = this.checked(op, signed, bits, [lane[0], lane[1]]);
                    flags.push(overflows);
                    Ok(outcome)
                })?;
                return Ok(Some(outcomes.into_iter().chain(flags).collect()));
            }
            ("vector", _, 1) => return self.reduce(rest, bits, &arguments[0]),
            ("sadd" | "uadd", "sat", 2) => {
                (2, &|this, lane| this.saturating(Op::Add, signed, bits, [lane[0], lane[1]]))
            }
            ("ssub" | "usub", "sat", 2) => {
                (2, &|this, lane| this.saturating(Op::Sub, signed, bits, [lane[0], lane[1]]))
            }
            ("smin" | "umin" | "smax" | "umax", "", 2) => {
                (2, &|this, lane| this.extreme(word.ends_with("max"), signed, bits, [lane[0], lane[1]]))
            }
            ("scmp" | "ucmp", "", 2) if result > 1 => {
                (2, &|this, lane| this.order(signed, bits, [lane[0], lane[1]], result))
            }
            ("abs", "", 2) => (1, &|this, lane| this.absolute(lane[0], bits)),
            ("ctpop", "", 1) => (1, &|this, lane| this.count_bits(Op::PopCount, lane[0], bits, false)),
            ("ctlz", "", 2) => (1, &|this, lane| this.count_bits(Op::LeadingZeros, lane[0], bits, may_be_zero)),
            ("cttz", "", 2) => (1, &|this, lane| this.count_bits(Op::TrailingZeros, lane[0], bits, may_be_zero)),
            ("bswap", "", 1) if bits.is_multiple_of(16) => (1, &|this, lane| this.swap_bytes(lane[0], bits)),
            ("bitreverse", "", 1) => (1, &|this, lane| this.reverse_bits(lane[0], bits)),
            ("fshl", "", 3) => (3, &|this, lane| this.funnel_shift(Op::Shl, bits, [lane[0], lane[1], lane[2]])),
            ("fshr", "", 3) => (3, &|this, lane| this.funnel_shift(Op::Shr, bits, [lane[0], lane[1], lane[2]])),
            _ => return Ok(None),
        };
        self.by_lane(&arguments[..count], |this, lane| Ok(apply(this, lane))).map(Some)
    }

    fn reduce(&mut self, name: &str, bits: u32, vector: &'a Operand<'a>) -> Result<Option<Values>> {
        let operations = [("add", Op::Add), ("mul", Op::Mul), ("and", Op::And), ("or", Op::Or), ("xor", Op::Xor)];
        let word = name.strip_prefix("reduce.").unwrap_or_default();
        let op = operations.into_iter().find(|it| it.0 == word).map(|it| it.1);
        if op.is_none() && !matches!(word, "smin" | "umin" | "smax" | "umax") {
            return Ok(None);
        }
        let reduced = self.operand(vector)?.into_iter().reduce(|left, right| match op {
            Some(op) => self.arithmetic(op, false, Flags::empty(), bits, [left, right]),
            None => self.extreme(word.ends_with("max"), word.starts_with('s'), bits, [left, right]),
        });
        Ok(reduced.map(|value| smallvec![value]))
    }

    fn on_floats(&mut self, family: &str, it: &Instruction, arguments: &'a [Operand<'a>]) -> Result<Option<Values>> {
        let (ty, types) = (self.float_lane(&arguments[0])?, self.types);
        let result = if let Type::Integer(bits) = *types.get(types.lane(it.ty)) { Some(bits) } else { None };
        type Apply<'f, B> = &'f dyn Fn(&mut B, &[Variable]) -> Result<Variable>;
        let (count, apply): (usize, Apply<Self>) = match (family, arguments, result) {
            ("fabs", [_], _) => (1, &|this, lane| Ok(this.unary(Op::FAbs, lane[0]))),
            ("sqrt", [_], _) => (1, &|this, lane| Ok(this.unary(Op::FSqrt, lane[0]))),
            ("canonicalize" | "arithmetic.fence", [_], _) => (1, &|_, lane| Ok(lane[0])),
            ("copysign", [_, _], _) => (2, &|this, lane| Ok(this.copy_sign(lane[0], lane[1]))),
            ("fmuladd", [_, _, _], _) => (3, &|this, lane| {
                let product = this.binary(Op::Mul, lane[0], lane[1]);
                Ok(this.binary(Op::Add, product, lane[2]))
            }),
            ("minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum", [_, _], _) => {
                (2, &|this, lane| {
                    Ok(this.float_extreme(family.starts_with("max"), !family.ends_with("num"), [lane[0], lane[1]]))
                })
            }
            ("is.fpclass", [_, classes], _) if classes.bits().is_some() => {
                (1, &move |this, lane| this.is_in_classes(lane[0], ty, classes.bits().unwrap_or(0)))
            }
            ("fptosi.sat" | "fptoui.sat", [_], Some(bits)) if bits <= 64 || self.unit.input.model.has_int128 => {
                (1, &move |this, lane| Ok(this.truncate_saturating(lane[0], bits, family == "fptosi.sat")))
            }
            ("lround" | "llround" | "lrint" | "llrint", [_], Some(bits)) => (1, &move |this, lane| {
                let long = this.named_integer(if family.starts_with("ll") { IntName::LongLong } else { IntName::Long });
                this.call_library_for(family, ty, lane, long).map(|number| this.wrapped(number, bits))
            }),
            ("powi" | "ldexp", [_, exponent], _) => (1, &move |this, lane| {
                let (bits, int) = (this.width_of(exponent)?, this.named_integer(IntName::Int));
                let value = this.scalar_of_type(exponent, types.lane(exponent.ty))?;
                let number = this.number(value, bits, true);
                let operands = [lane[0], this.convert(number, int)];
                if family == "powi" {
                    this.integer_power(ty, &operands)
                } else {
                    this.call_library(family, ty, &operands)
                }
            }),
            ("pow" | "atan2", [_, _], _) | ("fma", [_, _, _], _) => {
                (arguments.len(), &|this, lane| this.call_library(family, ty, lane))
            }
            (_, [_], _) if LIBRARY.contains(&family) => (1, &|this, lane| this.call_library(family, ty, lane)),
            _ => return Ok(None),
        };
        self.by_lane(&arguments[..count], apply).map(Some)
    }
}
