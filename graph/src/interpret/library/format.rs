//! The conversions of `printf`.

use super::decimal::{Magnitude, spell};
use super::math::widened;
use super::scan::{Reader, Text};
use super::{Call, Run, Value, fault};
use crate::Ty;

/// The largest width or precision.
const LIMIT: u128 = 1 << 24;

/// What stands between a `%` and its letter.
struct Conversion {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    length: Vec<u8>,
}

impl Conversion {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")].iter().find(|it| it.0).map_or("", |it| it.1)
    }

    /// Zeros, if they are asked for and allowed, go between the prefix and the body.
    fn padded(&self, prefix: &str, body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let (prefix, gap) = (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        match (self.has(b'-'), self.has(b'0') && takes_zeros) {
            (true, _) => [prefix, body, &vec![b' '; gap]].concat(),
            (false, true) => [prefix, &vec![b'0'; gap], body].concat(),
            (false, false) => [&vec![b' '; gap], prefix, body].concat(),
        }
    }
}

impl Call<'_, '_> {
    pub(super) fn format(&mut self, format: &[u8]) -> Run<Vec<u8>> {
        let (mut format, mut out) = (Text { bytes: format.to_vec(), at: 0 }, Vec::new());
        while let Some(byte) = format.next() {
            if byte != b'%' {
                out.push(byte);
                continue;
            }
            let conversion = self.conversion(&mut format)?;
            match format.next() {
                Some(b'%') => out.push(b'%'),
                Some(letter @ (b'd' | b'i' | b'u' | b'o' | b'x' | b'X')) => {
                    out.extend(self.integer(&conversion, letter)?)
                }
                Some(letter) if b"aefg".contains(&letter.to_ascii_lowercase()) => {
                    out.extend(self.floating(&conversion, letter)?)
                }
                Some(b'c') => out.extend(conversion.padded("", &[self.int()? as u8], false)),
                Some(b's') if conversion.length.is_empty() => {
                    let (start, most) = (self.pointer()?, conversion.precision.map_or(u64::MAX, |it| it as u64));
                    out.extend(conversion.padded(
                        "",
                        &self.machine.memory.until(start, most, |byte| byte == 0)?,
                        false,
                    ));
                }
                Some(b'p') => {
                    let address = self.pointer()?.bits;
                    let text = if address == 0 { "(nil)".to_owned() } else { format!("{address:#x}") };
                    out.extend(conversion.padded("", text.as_bytes(), false));
                }
                Some(b'n') => {
                    let (holder, ty) = (self.pointer()?, self.integer_type(&conversion.length));
                    self.machine.memory.store(holder, ty, Value::new(out.len() as u64))?;
                }
                letter => {
                    let written = [conversion.length, Vec::from_iter(letter)].concat();
                    return fault(format!("the interpreter's printf has no conversion '%{}'", written.escape_ascii()));
                }
            }
        }
        Ok(out)
    }

    fn conversion(&mut self, format: &mut Text) -> Run<Conversion> {
        let mut flags = format.run(|byte| b"-+ #0'".contains(&byte));
        let mut number = |format: &mut Text| {
            let number =
                if format.eat(b"*") { self.int()? } else { format.digits(10).unwrap_or(0).min(LIMIT + 1) as i128 };
            if number.unsigned_abs() > LIMIT {
                fault(format!("a width or a precision is above {LIMIT}"))
            } else {
                Ok(number)
            }
        };
        let width = number(format)?;
        flags.extend((width < 0).then_some(b'-'));
        let precision = if format.eat(b".") { usize::try_from(number(format)?).ok() } else { None };
        Ok(Conversion { flags, width: width.unsigned_abs() as usize, precision, length: format.length() })
    }

    pub(super) fn integer_type(&self, length: &[u8]) -> Ty {
        let model = &self.machine.layout.model;
        Ty::Int(match length {
            b"hh" => 8,
            b"h" => model.short_bits,
            b"l" => model.long_bits,
            b"ll" | b"j" | b"L" => model.long_long_bits,
            b"z" | b"t" => model.pointer_bits,
            _ => model.int_bits,
        })
    }

    fn integer(&mut self, conversion: &Conversion, letter: u8) -> Run<Vec<u8>> {
        let ty = self.integer_type(&conversion.length);
        let bits = self.bits(if ty.bits() < self.int_type().bits() { self.int_type() } else { ty })? & ty.mask();
        let is_marked = conversion.has(b'#') && bits != 0;
        let (prefix, mut digits) = match letter {
            b'd' | b'i' => (conversion.sign(ty.signed(bits) < 0), ty.signed(bits).unsigned_abs().to_string()),
            b'o' => ("", format!("{bits:o}")),
            b'x' => (if is_marked { "0x" } else { "" }, format!("{bits:x}")),
            b'X' => (if is_marked { "0X" } else { "" }, format!("{bits:X}")),
            _ => ("", bits.to_string()),
        };
        if bits == 0 {
            digits.clear();
        }
        let octal_zero = usize::from(letter == b'o' && conversion.has(b'#'));
        let zeros = conversion.precision.unwrap_or(1).saturating_sub(digits.len()).max(octal_zero);
        Ok(conversion.padded(prefix, ("0".repeat(zeros) + &digits).as_bytes(), conversion.precision.is_none()))
    }

    fn floating(&mut self, conversion: &Conversion, letter: u8) -> Run<Vec<u8>> {
        let model = &self.machine.layout.model;
        let ty = Ty::Float(if conversion.length == b"L" { model.long_double } else { model.double });
        let (bits, style) = (widened(ty, self.bits(ty)?), letter.to_ascii_lowercase());
        let (exponent, fraction) = ((bits >> 112) as i32 & 0x7fff, bits & ((1 << 112) - 1));
        let mut prefix = conversion.sign(bits >> 127 != 0).to_owned();
        let body = if exponent == 0x7fff {
            if fraction == 0 { "inf" } else { "nan" }.to_owned()
        } else {
            prefix += if style == b'a' { "0x" } else { "" };
            let magnitude = Magnitude {
                significand: fraction | u128::from(exponent > 0) << 112,
                exponent: exponent.max(1) - 16383 - 112,
            };
            spell(magnitude, style, conversion.precision, conversion.has(b'#'))
        };
        let text = conversion.padded(&prefix, body.as_bytes(), exponent != 0x7fff);
        Ok(if letter == style { text } else { text.to_ascii_uppercase() })
    }
}
