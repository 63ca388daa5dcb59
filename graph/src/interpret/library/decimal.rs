//! Floating values as text, for `%e`, `%f`, `%g` and `%a`. The digits are exact in every format, and round to even.

/// A finite magnitude: `significand` times two to the `exponent`.
#[derive(Clone, Copy)]
pub(super) struct Magnitude {
    pub(super) significand: u128,
    pub(super) exponent: i32,
}

/// `0.digits` times ten to the `point`. The first digit is not zero; zero has none.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    /// Dividing by two is multiplying by five and moving the point.
    fn new(Magnitude { significand, exponent }: Magnitude) -> Decimal {
        if significand == 0 {
            return Decimal { digits: Vec::new(), point: 1 };
        }
        let exponent = exponent + significand.trailing_zeros() as i32;
        let mut digits: Vec<u8> =
            (significand >> significand.trailing_zeros()).to_string().bytes().rev().map(|it| it - b'0').collect();
        let (base, mut left) = (if exponent < 0 { 5u64 } else { 2 }, exponent.unsigned_abs());
        while left > 0 {
            let (factor, mut carry) = (base.pow(left.min(24)), 0);
            for digit in &mut digits {
                carry += u64::from(*digit) * factor;
                (*digit, carry) = ((carry % 10) as u8, carry / 10);
            }
            while carry > 0 {
                digits.push((carry % 10) as u8);
                carry /= 10;
            }
            left -= left.min(24);
        }
        digits.reverse();
        Decimal { point: digits.len() as i64 + i64::from(exponent.min(0)), digits }
    }

    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.digits.get(index)).map_or(0, |&digit| digit)
    }

    /// Keeps so many digits, which may be none or fewer.
    fn round(&mut self, kept: i64) {
        let is_beyond_half = self.digits.iter().skip((kept + 1).max(0) as usize).any(|&digit| digit != 0);
        let goes_up =
            self.digit(kept) > 5 || self.digit(kept) == 5 && (is_beyond_half || self.digit(kept - 1) % 2 == 1);
        self.digits.truncate(kept.max(0) as usize);
        if goes_up {
            while self.digits.pop_if(|digit| *digit == 9).is_some() {}
            match self.digits.last_mut() {
                Some(digit) => *digit += 1,
                None => (self.digits, self.point) = (vec![1], self.point + 1),
            }
        }
    }

    /// With so many digits before the point, and after it.
    fn spell(&self, before: i64, after: i64, keeps_point: bool) -> String {
        let run =
            |range: std::ops::Range<i64>| range.map(|index| char::from(b'0' + self.digit(index))).collect::<String>();
        let point = if after > 0 || keeps_point { "." } else { "" };
        format!("{}{point}{}", run(before.min(1) - 1..before), run(before..before + after))
    }
}

/// `style` is one of `efga`, and `is_alternate` is the flag `#`.
pub(super) fn spell(magnitude: Magnitude, style: u8, precision: Option<usize>, is_alternate: bool) -> String {
    if style == b'a' {
        return hexadecimal(magnitude, precision, is_alternate);
    }
    let (mut decimal, precision) = (Decimal::new(magnitude), precision.unwrap_or(6) as i64);
    let significant = match style {
        b'f' => decimal.point + precision,
        b'e' => precision + 1,
        _ => precision.max(1),
    };
    decimal.round(significant);
    let is_plain = style == b'f' || style == b'g' && (-3..=significant).contains(&decimal.point);
    let before = if is_plain { decimal.point } else { 1 };
    let after = match style {
        b'g' if is_alternate => significant - before,
        b'g' => {
            (decimal.digits.iter().rposition(|&digit| digit != 0).map_or(0, |last| last as i64 + 1) - before).max(0)
        }
        _ => precision,
    };
    let digits = decimal.spell(before, after, is_alternate);
    if is_plain { digits } else { format!("{digits}e{:+03}", decimal.point - 1) }
}

/// Without the `0x`.
fn hexadecimal(Magnitude { significand, exponent }: Magnitude, precision: Option<usize>, keeps_point: bool) -> String {
    const DIGITS: usize = 28;
    let shift = significand.checked_ilog2().map_or(0, |top| 4 * DIGITS as u32 - top);
    let (mut bits, exponent) =
        (significand << shift, if significand == 0 { 0 } else { exponent - shift as i32 + 4 * DIGITS as i32 });
    if let Some(dropped) = precision.filter(|&it| it < DIGITS).map(|it| 4 * (DIGITS - it)) {
        bits = (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped << dropped;
    }
    let all = format!("{bits:029x}");
    let fraction = format!("{:0<1$}", all[1..].trim_end_matches('0'), precision.unwrap_or(0).min(u16::MAX.into()));
    let point = if fraction.is_empty() && !keeps_point { "" } else { "." };
    format!("{}{point}{fraction}p{exponent:+}", &all[..1])
}
