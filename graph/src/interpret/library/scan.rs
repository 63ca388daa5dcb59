//! Reads numbers from strings and streams, and the conversions of `scanf`.

use super::ctype::is_space;
use super::math::{Class, classify};
use super::{Call, Run, Value, fault};
use crate::evaluate::parse_float;
use crate::{FloatFormat, Ty};

/// A whole number as it was written. The magnitude stops growing when it is too large for any type.
pub(super) struct Integer {
    is_negative: bool,
    magnitude: u128,
}

impl Integer {
    /// As `strtol` and `strtoul` give it, and whether it was out of range.
    pub(super) fn clamped(&self, ty: Ty, is_signed: bool) -> (u128, bool) {
        let limit = if is_signed { (ty.mask() >> 1) + u128::from(self.is_negative) } else { ty.mask() };
        match self.magnitude {
            magnitude if magnitude > limit => (limit, true),
            magnitude if self.is_negative => (magnitude.wrapping_neg() & ty.mask(), false),
            magnitude => (magnitude, false),
        }
    }
}

/// Bytes, any number of which can be given back.
pub(super) trait Reader {
    fn next(&mut self) -> Option<u8>;

    fn back(&mut self, byte: u8);

    fn back_all(&mut self, bytes: &[u8]) {
        bytes.iter().rev().for_each(|&byte| self.back(byte));
    }

    fn next_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let byte = self.next()?;
        if !wanted(byte) {
            self.back(byte);
        }
        wanted(byte).then_some(byte)
    }

    fn run(&mut self, wanted: impl Fn(u8) -> bool) -> Vec<u8> {
        std::iter::from_fn(|| self.next_if(&wanted)).collect()
    }

    fn skip_space(&mut self) {
        self.run(is_space);
    }

    /// Takes a word in either case, or nothing.
    fn eat(&mut self, word: &[u8]) -> bool {
        let taken: Vec<u8> =
            word.iter().map_while(|wanted| self.next_if(|byte| byte.eq_ignore_ascii_case(wanted))).collect();
        if taken.len() < word.len() {
            self.back_all(&taken);
        }
        taken.len() == word.len()
    }

    /// The letters that give a conversion's type.
    fn length(&mut self) -> Vec<u8> {
        self.run(|byte| b"hljztL".contains(&byte))
    }

    fn digits(&mut self, base: u32) -> Option<u128> {
        let digits = self.run(|byte| char::from(byte).is_digit(base));
        let values = digits.iter().filter_map(|&byte| char::from(byte).to_digit(base)).map(u128::from);
        values.reduce(|number, digit| number.saturating_mul(base.into()).saturating_add(digit))
    }

    /// Takes `0x` if a digit follows it, or a point where that is allowed.
    fn hexadecimal_prefix(&mut self, allows_point: bool) -> bool {
        if !self.eat(b"0x") {
            return false;
        }
        let first = self.next_if(|byte| byte.is_ascii_hexdigit() || allows_point && byte == b'.');
        self.back_all(first.as_ref().map_or(b"0x", std::slice::from_ref));
        first.is_some()
    }

    /// A base of 0 is the one that the prefix says.
    fn integer(&mut self, base: u32) -> Option<Integer> {
        let is_negative = self.next_if(|byte| b"+-".contains(&byte)) == Some(b'-');
        let base = match base {
            0 | 16 if self.hexadecimal_prefix(false) => 16,
            0 => self.next_if(|byte| byte == b'0').map_or(10, |zero| {
                self.back(zero);
                8
            }),
            base => base,
        };
        Some(Integer { is_negative, magnitude: self.digits(base)? })
    }

    /// The bits, and whether the number was out of range.
    fn floating(&mut self, format: FloatFormat) -> Option<(u128, bool)> {
        let sign = u128::from(self.next_if(|byte| b"+-".contains(&byte)) == Some(b'-')) << (format.bits() - 1);
        if let Some(word) = ["infinity", "inf", "nan"].into_iter().find(|word| self.eat(word.as_bytes())) {
            return Some((parse_float(format, &word[..3])? | sign, false));
        }
        let (base, prefix, letter) = if self.hexadecimal_prefix(true) { (16, "0x", b'p') } else { (10, "", b'e') };
        let is_digit = |byte| char::from(byte).is_digit(base);
        let (whole, fraction) = (self.run(is_digit), if self.eat(b".") { self.run(is_digit) } else { Vec::new() });
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let mut exponent = 0;
        if let Some(letter) = self.next_if(|byte| byte.to_ascii_lowercase() == letter) {
            let sign = self.next_if(|byte| b"+-".contains(&byte));
            match self.digits(10) {
                Some(digits) => exponent = digits.min(20_000) as i32 * if sign == Some(b'-') { -1 } else { 1 },
                None => self.back_all(&Vec::from_iter([letter].into_iter().chain(sign))),
            }
        }
        let text =
            format!("{prefix}0{}.{}0{}{exponent}", whole.escape_ascii(), fraction.escape_ascii(), char::from(letter));
        let bits = parse_float(format, &text)?;
        let is_zero = whole.iter().chain(&fraction).all(|&digit| digit == b'0');
        Some((bits | sign, !is_zero && classify(Ty::Float(format), bits) != Class::Normal))
    }
}

pub(super) struct Text {
    pub(super) bytes: Vec<u8>,
    pub(super) at: usize,
}

impl Reader for Text {
    fn next(&mut self) -> Option<u8> {
        self.bytes.get(self.at).copied().inspect(|_| self.at += 1)
    }

    fn back(&mut self, _: u8) {
        self.at -= 1;
    }
}

/// What `scanf` reads: a string, or else the standard input. It ends early at the end of a field.
struct Scanner<'c, 'm, 'a> {
    call: &'c mut Call<'m, 'a>,
    string: Option<Text>,
    taken: usize,
    field_end: usize,
}

impl Reader for Scanner<'_, '_, '_> {
    fn next(&mut self) -> Option<u8> {
        let byte = match &mut self.string {
            _ if self.taken >= self.field_end => None,
            Some(string) => string.next(),
            None => self.call.machine.library.streams.next(),
        };
        byte.inspect(|_| self.taken += 1)
    }

    fn back(&mut self, byte: u8) {
        self.taken -= 1;
        match &mut self.string {
            Some(string) => string.back(byte),
            None => self.call.machine.library.streams.back(byte),
        }
    }
}

/// What a conversion read.
enum Field {
    Scalar(Ty, u128),
    Bytes(Vec<u8>),
}

impl Call<'_, '_> {
    /// Gives the number of fields that were assigned, or -1 if the input ended before the first.
    pub(super) fn scan(&mut self, string: Option<Text>, format: &[u8]) -> Run<Value> {
        let mut scanner = Scanner { call: self, string, taken: 0, field_end: usize::MAX };
        let (mut format, mut assigned) = (Text { bytes: format.to_vec(), at: 0 }, 0);
        while let Some(byte) = format.next() {
            if is_space(byte) {
                scanner.skip_space();
                continue;
            }
            let is_literal = byte != b'%' || format.eat(b"%");
            let (is_kept, width, length, letter) = match is_literal {
                true => (false, None, Vec::new(), None),
                false => (!format.eat(b"*"), format.digits(10), format.length(), format.next()),
            };
            if byte == b'%' && !matches!(letter, Some(b'c' | b'[' | b'n')) {
                scanner.skip_space();
            }
            if letter != Some(b'n') && scanner.next().map(|byte| scanner.back(byte)).is_none() {
                return Ok(Value::signed(if assigned == 0 { -1 } else { assigned }));
            }
            let width = width.or((letter == Some(b'c')).then_some(1));
            scanner.field_end = width.map_or(usize::MAX, |width| scanner.taken.saturating_add(width as usize));
            let field = match letter {
                Some(letter) => scanner.field(letter, &length, &mut format)?,
                None => scanner.next_if(|it| it == byte).map(|_| Field::Bytes(Vec::new())),
            };
            scanner.field_end = usize::MAX;
            let Some(field) = field else { break };
            if is_kept {
                let (holder, memory) = (scanner.call.pointer()?, &mut scanner.call.machine.memory);
                match field {
                    Field::Scalar(ty, bits) => memory.store(holder, ty, Value::new(bits))?,
                    Field::Bytes(bytes) => memory.write(holder, &bytes)?,
                }
                assigned += i32::from(letter != Some(b'n'));
            }
        }
        Ok(Value::signed(assigned))
    }
}

impl Scanner<'_, '_, '_> {
    /// `None` if the input does not match.
    fn field(&mut self, letter: u8, length: &[u8], format: &mut Text) -> Run<Option<Field>> {
        let (model, integer) = (&self.call.machine.layout.model, self.call.integer_type(length));
        let string = |bytes: Vec<u8>| (!bytes.is_empty()).then(|| Field::Bytes([bytes, vec![0]].concat()));
        Ok(match letter.to_ascii_lowercase() {
            b'n' => Some(Field::Scalar(integer, self.taken as u128)),
            b'c' => Some(Field::Bytes(self.run(|_| true))),
            b's' => string(self.run(|byte| !is_space(byte))),
            b'[' => {
                let is_negated = format.eat(b"^");
                let set = [Vec::from_iter(format.next()), format.run(|byte| byte != b']')].concat();
                format.next();
                let in_range = |byte| set.windows(3).any(|it| it[1] == b'-' && (it[0]..=it[2]).contains(&byte));
                let is_listed =
                    |byte| (0..set.len()).any(|at| set[at] == byte && (byte != b'-' || at == 0 || at == set.len() - 1));
                string(self.run(|byte| (in_range(byte) || is_listed(byte)) != is_negated))
            }
            b'a' | b'e' | b'f' | b'g' => {
                let format = match length {
                    b"L" => model.long_double,
                    b"l" => model.double,
                    _ => FloatFormat::Binary32,
                };
                self.floating(format).map(|number| Field::Scalar(Ty::Float(format), number.0))
            }
            letter => {
                let bases = [(b'd', 10), (b'u', 10), (b'i', 0), (b'o', 8), (b'x', 16)];
                let Some((_, base)) = bases.into_iter().find(|it| it.0 == letter) else {
                    return fault(format!("the interpreter's scanf has no conversion '%{}'", letter.escape_ascii()));
                };
                self.integer(base)
                    .map(|number| Field::Scalar(integer, number.clamped(Ty::Int(64), b"di".contains(&letter)).0))
            }
        })
    }
}
