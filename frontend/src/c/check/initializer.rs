//! Initializers: from the braces and designators that were written to the value of each part of an object.
//!
//! Each pair of braces keeps a stack of the aggregates that it has descended into, with the next part of each.

use weir_graph::{Op, Term};

use super::Checker;
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::literal::{self, Number};
use crate::c::names::Name;
use crate::c::parts::Parts;
use crate::c::source::Place;
use crate::c::token::{self, Token};
use crate::c::tree::{ExpressionId, Initializer};
use crate::c::types::{Kind, Length, Type};
use crate::c::warning::Warning;

/// The most parts that the ranges of one pair of braces may name.
const MAX_RANGE_PARTS: u64 = 1 << 24;

/// An initializer as written.
pub(crate) enum Written<'t> {
    Expression(ExpressionId),
    List(Box<[Item<'t>]>, Place),
    /// What stands between the braces of a list that has only numbers, each perhaps after a minus.
    Numbers(&'t [Token], Place),
}

pub(crate) struct Item<'t> {
    pub(crate) designators: Box<[Designator]>,
    pub(crate) value: Written<'t>,
}

#[derive(Clone, Copy)]
pub(crate) enum Designator {
    Member(Token),
    /// The first and last index, which are one expression in `[index]`.
    Range(ExpressionId, ExpressionId),
}

/// An aggregate that is being filled, and the parts of it that the current item is for.
#[derive(Clone, Copy)]
struct Level {
    ty: Type,
    first: u64,
    last: u64,
}

impl Level {
    fn at(ty: Type, index: u64) -> Level {
        Level { ty, first: index, last: index }
    }
}

/// Each number of a [`Written::Numbers`], with its minus.
fn signed_numbers(tokens: &[Token]) -> impl Iterator<Item = (Option<Token>, Token)> {
    let items = tokens.split(|token| token.kind == token::Kind::Comma);
    items.filter_map(|item| item.split_last().map(|(&number, before)| (before.first().copied(), number)))
}

impl Checker<'_> {
    /// Checks an initializer, and completes the type of an array of unknown length.
    pub(super) fn initializer(&mut self, ty: Type, written: &Written, place: Place) -> Result<(Initializer, Type)> {
        let open = matches!(self.types.kind(ty), Kind::Array(_, Length::Unknown));
        if self.types.has_variable_size(ty) {
            fail!(place, "a variable-length array cannot have an initializer");
        }
        if !open && !self.types.is_complete(ty) {
            fail!(place, "cannot initialize the incomplete type '{}'", self.describe(ty));
        }
        let initializer = self.whole(ty, written)?;
        let Kind::Array(element, Length::Unknown) = self.types.kind(ty) else { return Ok((initializer, ty)) };
        let ty = self.types.fixed_array(element, initializer.extent());
        self.check_size(ty, place)?;
        Ok((initializer, ty))
    }

    pub(super) fn declared_initializer(
        &mut self,
        ty: Type,
        written: &Written,
        is_constexpr: bool,
        place: Place,
    ) -> Result<(Initializer, Type)> {
        self.wants_exact = is_constexpr;
        let result = self.initializer(ty, written, place);
        self.wants_exact = false;
        result
    }

    /// A `constexpr` must hold the very value that it is given, and an integer one must be given an integer.
    fn check_exact(&mut self, written: ExpressionId, converted: ExpressionId) -> Result<()> {
        let given = self.value(written)?;
        let (from, to, place) = (self.type_of(given), self.type_of(converted), self.place_of(written));
        let (Some(before), Some(after)) = (self.constant(given), self.constant(converted)) else { return Ok(()) };
        let is_exact = match (self.types.is_float(from), self.types.is_float(to)) {
            (false, false) => self.types.peek(before) == self.types.peek(after),
            (true, false) => false,
            (_, true) => {
                let back = self.convert(converted, from);
                let differences = [self.apply(Op::Lt, back, given, place), self.apply(Op::Lt, given, back, place)];
                differences.into_iter().all(|it| self.constant(it).is_some_and(|it| self.types.peek(it) == 0))
            }
        };
        if !is_exact {
            fail!(
                place,
                "a 'constexpr' of type '{}' cannot hold this '{}' exactly",
                self.describe(to),
                self.describe(from)
            );
        }
        Ok(())
    }

    fn whole(&mut self, ty: Type, written: &Written) -> Result<Initializer> {
        match (written, self.types.kind(ty)) {
            (&Written::Expression(value), _) if self.initializes_text(ty, value) => Ok(self.text(ty, value)),
            (&Written::Expression(value), Kind::Array(..)) => {
                fail!(self.place_of(value), "an array of type '{}' needs its initializer in braces", self.describe(ty))
            }
            (&Written::Expression(value), _) => {
                let converted = self.assignable(value, ty, "initialization")?;
                if self.wants_exact {
                    self.check_exact(value, converted)?;
                }
                Ok(Initializer::Value(converted))
            }
            (&Written::Numbers(tokens, place), _) => match self.integers(ty, tokens, place) {
                Some(values) => Ok(Initializer::Text(values)),
                None => {
                    let items = signed_numbers(tokens).map(|(minus, number)| self.number_item(minus, number));
                    let list = Written::List(items.collect::<Result<_>>()?, place);
                    self.whole(ty, &list)
                }
            },
            (&Written::List(_, place), Kind::Unsupported(feature)) => refuse!(place, "{feature}"),
            (Written::List(items, place), Kind::Array(..) | Kind::Record(_)) if !self.is_complex(ty) => {
                match &items[..] {
                    [Item { designators, value: Written::Expression(value) }]
                        if designators.is_empty() && self.initializes_text(ty, *value) =>
                    {
                        Ok(self.text(ty, *value))
                    }
                    _ => self.list(ty, items, *place),
                }
            }
            (Written::List(..), Kind::VaList) => Ok(Initializer::Parts(Parts::default())),
            (&Written::List(ref items, place), _) => match &items[..] {
                [] => {
                    let zero = self.integer(self.types.int, 0, place);
                    Ok(Initializer::Value(self.convert(zero, ty)))
                }
                [first, ..] if !first.designators.is_empty() => {
                    fail!(place, "a designator cannot select a part of '{}'", self.describe(ty))
                }
                [first, rest @ ..] => {
                    if !rest.is_empty() {
                        self.warn(Warning::FORGIVEN, place, "a scalar has more than one initializer".to_owned());
                    }
                    self.whole(ty, &first.value)
                }
            },
        }
    }

    /// The elements of an array of integers, if each has a value that is the same on every target and all have room.
    fn integers(&mut self, ty: Type, tokens: &[Token], place: Place) -> Option<Vec<i64>> {
        if self.wants_exact {
            return None;
        }
        let Kind::Array(element, _) = self.types.kind(ty) else { return None };
        (matches!(self.types.kind(element), Kind::Int(_)) && self.types.size_here(element) <= 8).then_some(())?;
        let value = |(minus, number): (Option<Token>, Token)| {
            let Ok(Number::Integer(integer)) = literal::number(self.names.bytes(number.name)) else { return None };
            let is_signed = integer.decimal && !integer.unsigned && integer.value <= i32::MAX as u64;
            (self.predefined_number(number).is_none() && (minus.is_none() || is_signed)).then_some(())?;
            Some(if minus.is_some() { -(integer.value as i64) } else { integer.value as i64 })
        };
        let values: Vec<i64> = signed_numbers(tokens).map(value).collect::<Option<_>>()?;
        self.has_part(ty, values.len() as u64 - 1, place).then_some(values)
    }

    fn number_item(&mut self, minus: Option<Token>, number: Token) -> Result<Item<'static>> {
        let value = self.number(number)?;
        let value = minus.map_or(Ok(value), |minus| self.unary(minus.kind, value, minus.place))?;
        Ok(Item { designators: Box::default(), value: Written::Expression(value) })
    }

    fn initializes_text(&mut self, ty: Type, value: ExpressionId) -> bool {
        match (self.types.kind(ty), self.kind_of(value)) {
            (Kind::Array(element, _), Kind::Array(unit, _)) if self.text_of(value).is_some() => {
                matches!(self.types.kind(element), Kind::Int(_))
                    && self.types.size_here(element) == self.types.size_here(unit)
            }
            _ => false,
        }
    }

    fn text(&mut self, ty: Type, literal: ExpressionId) -> Initializer {
        let (mut units, place) = (self.text_of(literal).unwrap_or_default().to_vec(), self.place_of(literal));
        if !self.has_part(ty, units.len() as u64 - 1, place)
            && let Kind::Array(_, Length::Fixed(length)) = self.types.kind(ty)
        {
            let length = self.types.answer(length, "the length of this array", place) as usize;
            if length + 1 < units.len() {
                self.warn(Warning::FORGIVEN, place, format!("this string is too long for '{}'", self.describe(ty)));
            }
            units.truncate(length);
        }
        Initializer::Text(units)
    }

    fn has_part(&mut self, ty: Type, index: u64, place: Place) -> bool {
        match self.types.kind(ty) {
            Kind::Array(_, Length::Fixed(length)) if self.types.is_settled(length) => {
                i128::from(index) < self.types.peek(length)
            }
            Kind::Array(_, Length::Fixed(length)) => {
                let (int, wide) =
                    (self.types.plain_term(self.types.int), self.types.integer_type(weir_graph::IntName::LongLong));
                let (index, wide) = (self.types.int_term(wide, index.into()), self.types.plain_term(wide));
                let length = self.types.graph.term(Term::Unary(Op::Convert, wide, length));
                let inside = self.types.graph.term(Term::Binary(Op::Lt, int, index, length));
                self.types.answer(inside, "whether this initializer fits its array", place) != 0
            }
            Kind::Array(..) => true,
            Kind::Record(tag) => index < self.types.tags[tag].members.len() as u64,
            _ => false,
        }
    }

    /// The first part from `index` on that takes an initializer, which an unnamed bit-field does not.
    fn usable_part(&self, ty: Type, index: u64) -> u64 {
        let Kind::Record(tag) = self.types.kind(ty) else { return index };
        let rest = self.types.tags[tag].members.iter().skip(index as usize);
        index + rest.take_while(|member| member.name == Name::EMPTY && member.width.is_some()).count() as u64
    }

    fn is_union(&self, ty: Type) -> bool {
        matches!(self.types.kind(ty), Kind::Record(tag) if self.types.tags[tag].is_union())
    }

    fn step(&self, level: &mut Level) {
        let next = if self.is_union(level.ty) { u64::MAX } else { self.usable_part(level.ty, level.last + 1) };
        *level = Level::at(level.ty, next);
    }

    fn list(&mut self, ty: Type, items: &[Item], place: Place) -> Result<Initializer> {
        let mut object = Initializer::Parts(Parts::default());
        let mut levels = vec![Level::at(ty, self.usable_part(ty, 0))];
        let mut range_parts = 0u64;
        for item in items {
            if !item.designators.is_empty() {
                self.designate(ty, &item.designators, &mut levels)?;
            }
            let Some(mut value) = self.next_value(&item.value, &mut levels, place)? else {
                let place = match item.value {
                    Written::Expression(value) => self.place_of(value),
                    Written::List(_, place) | Written::Numbers(_, place) => place,
                };
                self.warn(Warning::FORGIVEN, place, format!("too many initializers for '{}'", self.describe(ty)));
                continue;
            };
            let copies = levels.iter().fold(1u64, |copies, level| copies.saturating_mul(level.last - level.first + 1));
            if copies > 1 {
                range_parts = range_parts.saturating_add(copies.saturating_mul(self.share_values(&mut value)));
                if range_parts > MAX_RANGE_PARTS {
                    fail!(place, "the ranges of this initializer name more than {MAX_RANGE_PARTS} parts");
                }
            }
            self.put(&mut object, &levels, value, place);
            for level in &mut levels {
                level.first = level.last;
            }
            self.step(levels.last_mut().expect("the outermost level stays"));
        }
        if let Initializer::Parts(parts) = &mut object {
            parts.shrink_to_fit();
        }
        Ok(object)
    }

    /// Moves to the next part that an item fits, leaving full aggregates and entering those whose braces are left out.
    fn next_value(&mut self, written: &Written, levels: &mut Vec<Level>, place: Place) -> Result<Option<Initializer>> {
        loop {
            let level = levels[levels.len() - 1];
            if !self.has_part(level.ty, level.last, place) {
                if levels.len() == 1 {
                    return Ok(None);
                }
                levels.pop();
                self.step(levels.last_mut().expect("the outermost level stays"));
                continue;
            }
            let part = self.types.part(level.ty, level.last);
            let enters = match (written, self.types.kind(part)) {
                (&Written::Expression(value), Kind::Array(..)) => !self.initializes_text(part, value),
                _ if self.is_complex(part) => false,
                (&Written::Expression(value), record @ Kind::Record(_)) => {
                    self.kind_of(value) != record && !self.are_alike_vectors(self.type_of(value), part)
                }
                (Written::Expression(_), Kind::VaList) => return Ok(Some(Initializer::Parts(Parts::default()))),
                _ => false,
            };
            if matches!(self.types.kind(part), Kind::Array(_, Length::Unknown))
                && !self.body.in_initializer
                && self.body.symbol.is_some()
            {
                fail!(place, "only a static object can have its flexible array member initialized");
            }
            if !enters {
                return self.whole(part, written).map(Some);
            }
            // A part that has no parts of its own uses up the item.
            let first = self.usable_part(part, 0);
            if !self.has_part(part, first, place) {
                return Ok(Some(Initializer::Parts(Parts::default())));
            }
            levels.push(Level::at(part, first));
        }
    }

    fn designate(&mut self, mut ty: Type, designators: &[Designator], levels: &mut Vec<Level>) -> Result<()> {
        levels.clear();
        for &designator in designators {
            match designator {
                Designator::Member(name) => loop {
                    let (tag, index) = self.find_member(ty, name)?;
                    levels.push(Level::at(ty, index.into()));
                    let member = self.types.tags[tag].members[index as usize];
                    ty = member.ty;
                    if member.name == name.name {
                        break;
                    }
                },
                Designator::Range(first, last) => {
                    let place = self.place_of(first);
                    let Kind::Array(element, _) = self.types.kind(ty) else {
                        fail!(place, "an index cannot select a part of '{}'", self.describe(ty))
                    };
                    let (first, last) =
                        (self.integer_answer(first, "an index")?, self.integer_answer(last, "an index")?);
                    if first < 0 || last < first || last > i64::MAX.into() || !self.has_part(ty, last as u64, place) {
                        fail!(place, "this index is outside '{}', or the range is empty", self.describe(ty));
                    }
                    levels.push(Level { ty, first: first as u64, last: last as u64 });
                    ty = element;
                }
            }
        }
        Ok(())
    }

    /// Makes each value in a range's initializer evaluate once, and returns the initializer's weight.
    fn share_values(&mut self, initializer: &mut Initializer) -> u64 {
        match initializer {
            Initializer::Value(value) => *value = self.share(*value),
            Initializer::Parts(parts) => {
                return 1 + parts.values_mut().map(|part| self.share_values(part)).sum::<u64>();
            }
            Initializer::Text(units) => return 1 + units.len() as u64 / 8,
            Initializer::Address(..) => {}
        }
        1
    }

    /// Gives `value` to the parts of `object` that the levels lead to.
    fn put(&mut self, object: &mut Initializer, levels: &[Level], value: Initializer, place: Place) {
        let Some((level, deeper)) = levels.split_first() else { return *object = value };
        if !matches!(object, Initializer::Parts(_)) {
            let mut parts = Parts::default();
            if let Initializer::Text(units) = object {
                let unit = self.types.part(level.ty, 0).unqualified();
                parts = units.iter().map(|&code| Initializer::Value(self.integer(unit, code.into(), place))).collect();
            }
            *object = Initializer::Parts(parts);
        }
        let Initializer::Parts(parts) = object else { unreachable!("it was just made so") };
        if self.is_union(level.ty) {
            parts.keep(level.last);
        }
        let empty = || Initializer::Parts(Parts::default());
        for index in level.first..level.last {
            self.put(parts.entry(index, empty), deeper, value.clone(), place);
        }
        self.put(parts.entry(level.last, empty), deeper, value, place);
    }
}
