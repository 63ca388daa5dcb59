//! `stdlib.h`: the heap, the program's end, sorting, and numbers from text.

use std::collections::VecDeque;

use super::ctype::is_space;
use super::scan::{Reader, Text};
use super::{Answer, Arguments, Call, ERANGE, Kind, Results, Run, Value, fault};
use crate::interpret::Stop;
use crate::interpret::value::overflows;
use crate::{FloatFormat, Op, Ty};

/// The additive generator with lags 3 and 31, seeded as glibc seeds it, so that a program prints the same as on the host.
pub(super) struct Random(VecDeque<u32>);

impl Random {
    pub(super) fn new(seed: u32) -> Random {
        let step = |&last: &i64| Some((last * 16807).rem_euclid(0x7fff_ffff));
        let seeds = std::iter::successors(Some(i64::from(seed.max(1) as i32)), step);
        let mut random = Random(seeds.take(31).map(|it| it as u32).collect());
        random.0.rotate_left(3);
        (0..310).for_each(|_| _ = random.next());
        random
    }

    fn next(&mut self) -> u32 {
        let sum = self.0[0].wrapping_add(self.0[28]);
        self.0.pop_front();
        self.0.push_back(sum);
        sum >> 1
    }
}

impl Call<'_, '_> {
    pub(super) fn stdlib_h(&mut self, name: &str) -> Answer {
        let model = &self.machine.layout.model;
        let [int, long, longest] = [model.int_bits, model.long_bits, model.long_long_bits].map(Ty::Int);
        Ok(Some(match name {
            "exit" => return Err(self.int().map(|status| self.machine.exit(status as i32))?),
            "_exit" | "_Exit" => return Err(Stop::Exit(self.int()? as i32)),
            "abort" => return fault("the program aborted"),
            "atexit" => {
                self.pointer().map(|function| self.machine.library.at_exit.push(function)).map(|()| Value::default())?
            }
            "getenv" => self.text().map(|_| Value::default())?,
            "malloc" => self.size().and_then(|size| self.allocate(size, 1))?,
            "aligned_alloc" => {
                let (align, size) = (self.size()?, self.size()?);
                if align.is_power_of_two() { self.allocate(size, align)? } else { Value::default() }
            }
            "calloc" => {
                let size = self.size()?.saturating_mul(self.size()?);
                let block = self.allocate(size, 1)?;
                self.machine
                    .memory
                    .fill(block, Value::default(), if block.bits == 0 { 0 } else { size })
                    .map(|()| block)?
            }
            "realloc" => self.reallocate()?,
            "free" => self.pointer().and_then(|block| self.free(block))?,
            "abs" => self.magnitude(int)?,
            "labs" => self.magnitude(long)?,
            "llabs" | "imaxabs" => self.magnitude(longest)?,
            "atoi" | "atol" | "atoll" => {
                let ty = if name == "atoll" { longest } else { long };
                Value::new(self.number_text()?.1.integer(10).map_or(0, |number| number.clamped(ty, true).0))
            }
            "atof" => Value::new(self.number_text()?.1.floating(model.double).map_or(0, |number| number.0)),
            "strtol" => self.parse_integer(long, true)?,
            "strtoul" => self.parse_integer(long, false)?,
            "strtoll" | "strtoimax" => self.parse_integer(longest, true)?,
            "strtoull" | "strtoumax" => self.parse_integer(longest, false)?,
            "strtof" => self.parse_floating(FloatFormat::Binary32)?,
            "strtod" => self.parse_floating(model.double)?,
            "strtold" => self.parse_floating(model.long_double)?,
            "rand" => Value::new(u128::from(self.machine.library.random.next()) & int.mask() >> 1),
            "random" => Value::new(self.machine.library.random.next()),
            "srand" | "srandom" => {
                self.machine.library.random = Random::new(self.bits(int)? as u32);
                Value::default()
            }
            "qsort" => self.sort()?,
            "bsearch" => self.search()?,
            _ => return Ok(None),
        }))
    }

    /// Null if there is no room.
    pub(super) fn allocate(&mut self, size: u64, align: u64) -> Run<Value> {
        const ENOMEM: u8 = 12;
        let block = self.machine.memory.allocate(Kind::Heap, size, align.max(self.machine.layout.model.max_align));
        block.or_else(|_| self.set_errno(ENOMEM).map(|()| Value::default()))
    }

    fn free(&mut self, pointer: Value) -> Run<Value> {
        if pointer.bits != 0 {
            let (block, _) = self.machine.memory.heap_block(pointer)?;
            self.machine.memory.release(block, self.machine.site());
        }
        Ok(Value::default())
    }

    /// The block always moves, so that a pointer which is kept to the old one is caught.
    fn reallocate(&mut self) -> Run<Value> {
        let (old, size) = (self.pointer()?, self.size()?);
        if old.bits == 0 {
            return self.allocate(size, 1);
        }
        let (old, old_size) = self.machine.memory.heap_block(old)?;
        if size == 0 {
            return self.free(old);
        }
        let new = self.allocate(size, 1)?;
        if new.bits != 0 {
            self.machine.memory.copy(new, old, size.min(old_size))?;
            self.free(old)?;
        }
        Ok(new)
    }

    fn magnitude(&mut self, ty: Ty) -> Run<Value> {
        match self.signed(ty)? {
            number if overflows(Op::Neg, ty, number, 0) => fault(format!("signed overflow: the magnitude of {number}")),
            number => Ok(Value::signed(number.abs())),
        }
    }

    /// `div` and its kin, whose record goes to an address that comes first, or else comes back in words.
    pub(super) fn divide(&mut self, name: &str) -> Run<Results> {
        let (model, pointer) = (&self.machine.layout.model, self.machine.layout.pointer());
        let ty = Ty::Int(match name {
            "div" | "__divmodhi4" => model.int_bits,
            "ldiv" | "__divmodsi4" => model.long_bits,
            _ => model.long_long_bits,
        });
        let has_address =
            matches!(&self.arguments, Arguments::Given(given) if given.first().is_some_and(|it| it.0 == pointer));
        let destination = has_address.then(|| self.pointer()).transpose()?;
        let (dividend, divisor) = (self.signed(ty)?, self.signed(ty)?);
        if divisor == 0 {
            return fault("division by zero");
        }
        let [quotient, remainder] = [dividend / divisor, dividend % divisor].map(|it| it as u128 & ty.mask());
        let (record, whole) = (quotient | remainder << ty.bits(), Ty::Int(2 * ty.bits() as u8));
        if let Some(destination) = destination {
            return self
                .machine
                .memory
                .store(destination, whole, Value::new(record))
                .map(|()| [destination].into_iter().collect());
        }
        let word = self.machine.result_bits().unwrap_or(whole.bits());
        Ok((0..whole.bits()).step_by(word as usize).map(|shift| Value::new(record >> shift)).collect())
    }

    /// Takes a string, and reads as much of it as could be a number.
    fn number_text(&mut self) -> Run<(Value, Text)> {
        let (start, mut has_begun) = (self.pointer()?, false);
        let ends = |byte: u8| {
            has_begun |= !is_space(byte);
            has_begun && !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte)
        };
        let mut text = Text { bytes: self.machine.memory.until(start, u64::MAX, ends)?, at: 0 };
        text.skip_space();
        Ok((start, text))
    }

    /// Tells the caller where a number ended, and whether it was out of range.
    fn conclude_number(
        &mut self,
        holder: Value,
        start: Value,
        length: usize,
        number: Option<(u128, bool)>,
    ) -> Run<Value> {
        if holder.bits != 0 {
            let end = start.plus(if number.is_some() { length as u64 } else { 0 });
            self.machine.memory.store(holder, self.machine.layout.pointer(), end)?;
        }
        if number.is_some_and(|(_, is_out_of_range)| is_out_of_range) {
            self.set_errno(ERANGE)?;
        }
        Ok(Value::new(number.map_or(0, |number| number.0)))
    }

    fn parse_integer(&mut self, ty: Ty, is_signed: bool) -> Run<Value> {
        let ((start, mut text), holder, base) = (self.number_text()?, self.pointer()?, self.int()?);
        let number = matches!(base, 0 | 2..=36).then(|| text.integer(base as u32)).flatten();
        self.conclude_number(holder, start, text.at, number.map(|number| number.clamped(ty, is_signed)))
    }

    fn parse_floating(&mut self, format: FloatFormat) -> Run<Value> {
        let ((start, mut text), holder) = (self.number_text()?, self.pointer()?);
        let number = text.floating(format);
        self.conclude_number(holder, start, text.at, number)
    }

    fn order(&mut self, comparison: Value, left: Value, right: Value) -> Run<i128> {
        let result = self.machine.call_back(comparison, &[left, right])?.unwrap_or_default().cut(self.int_type());
        result.get("the result of a comparison function").map(|bits| self.int_type().signed(bits))
    }

    /// A merge sort, which keeps equal elements in their order and ends whatever the comparison answers.
    fn sort(&mut self) -> Run<Value> {
        let (base, count, size, comparison) = (self.pointer()?, self.size()?, self.size()?, self.pointer()?);
        let element = |index: usize| base.plus(index as u64 * size);
        if count < 2 || size == 0 {
            return Ok(Value::default());
        }
        let blocks = (0..count as usize)
            .map(|index| self.machine.memory.block(element(index), size))
            .collect::<Run<Vec<_>>>()?;
        let (mut order, mut width) = ((0..blocks.len()).collect::<Vec<_>>(), 1);
        while width < order.len() {
            let mut merged = Vec::with_capacity(order.len());
            for pair in order.chunks(2 * width) {
                let (mut left, mut right) = pair.split_at(width.min(pair.len()));
                while let (Some(&first), Some(&second)) = (left.first(), right.first()) {
                    let side = if self.order(comparison, element(first), element(second))? <= 0 {
                        &mut left
                    } else {
                        &mut right
                    };
                    merged.extend(side.split_off_first());
                }
                merged.extend(left.iter().chain(right));
            }
            (order, width) = (merged, 2 * width);
        }
        order.iter().enumerate().try_for_each(|(to, &from)| self.machine.memory.put(element(to), &blocks[from]))?;
        Ok(Value::default())
    }

    fn search(&mut self) -> Run<Value> {
        let (key, base, count, size) = (self.pointer()?, self.pointer()?, self.size()?, self.size()?);
        let (comparison, mut low, mut high) = (self.pointer()?, 0, count);
        while low < high {
            let middle = low.midpoint(high);
            let element = base.plus(middle.wrapping_mul(size));
            match self.order(comparison, key, element)? {
                0 => return Ok(element),
                ..0 => high = middle,
                1.. => low = middle + 1,
            }
        }
        Ok(Value::default())
    }
}
