//! The meaning of numbers, character constants and string literals, from their spelling. Nothing here knows types.

/// An integer constant as written.
#[derive(Clone, Copy)]
pub(crate) struct Integer {
    pub(crate) value: u64,
    pub(crate) decimal: bool,
    pub(crate) unsigned: bool,
    /// How many `l`s the suffix has.
    pub(crate) longs: u8,
}

pub(crate) enum Number<'a> {
    Integer(Integer),
    Float { digits: &'a str, suffix: &'a str },
}

/// A number without the `i` or `j` among the last letters that makes it imaginary, if it has one.
pub(crate) fn without_imaginary_unit(text: &[u8]) -> Option<Vec<u8>> {
    let at = text.iter().rposition(|byte| b"ijIJ".contains(byte)).filter(|at| text.len() - at <= 5)?;
    Some([&text[..at], &text[at + 1..]].concat())
}

pub(crate) fn number(text: &[u8]) -> Result<Number<'_>, String> {
    let text = std::str::from_utf8(text).map_err(|_| "invalid byte in a number".to_owned())?;
    let (radix, start) = match text.as_bytes() {
        [b'0', b'x' | b'X', next, ..] if next.is_ascii_hexdigit() || *next == b'.' => (16, 2),
        [b'0', b'b' | b'B', b'0' | b'1', ..] => (2, 2),
        [b'0', ..] => (8, 0),
        _ => (10, 0),
    };
    let end = skip_digits(text, start, radix.max(10));
    let exponent = if radix == 16 { ['p', 'P'] } else { ['e', 'E'] };
    let suffix = &text[end..];
    if radix != 2 && (suffix.starts_with('.') || suffix.starts_with(exponent)) {
        return float(text, end, radix.max(10), exponent);
    }
    let value = u64::from_str_radix(&text[start..end], radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => "integer constant is too large for any type".to_owned(),
        _ => format!("invalid digit in the base-{radix} constant '{text}'"),
    })?;
    let length = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U']));
    let longs = match length.unwrap_or(suffix) {
        "" => 0,
        "l" | "L" => 1,
        "ll" | "LL" => 2,
        _ => return Err(format!("invalid suffix '{suffix}' on an integer constant")),
    };
    Ok(Number::Integer(Integer { value, decimal: radix == 10, unsigned: length.is_some(), longs }))
}

fn skip_digits(text: &str, start: usize, radix: u32) -> usize {
    start + text[start..].bytes().take_while(|&byte| (byte as char).is_digit(radix)).count()
}

fn float(text: &str, mut end: usize, radix: u32, exponent: [char; 2]) -> Result<Number<'_>, String> {
    if text[end..].starts_with('.') {
        end = skip_digits(text, end + 1, radix);
    }
    if text[end..].starts_with(exponent) {
        let digits = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        end = skip_digits(text, digits, 10);
        if end == digits {
            return Err("the exponent has no digits".to_owned());
        }
    } else if radix == 16 {
        return Err("a hexadecimal floating constant needs an exponent".to_owned());
    }
    Ok(Number::Float { digits: &text[..end], suffix: &text[end..] })
}

/// The prefix of a character constant or a string literal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Plain,
    Utf8,
    Utf16,
    Utf32,
    Wide,
}

/// Splits a quoted literal into its prefix and what lies between the quotes.
pub(crate) fn split_quoted(text: &[u8]) -> (Encoding, &[u8]) {
    let (encoding, prefix) = match text {
        [b'u', b'8', ..] => (Encoding::Utf8, 2),
        [b'u', ..] => (Encoding::Utf16, 1),
        [b'U', ..] => (Encoding::Utf32, 1),
        [b'L', ..] => (Encoding::Wide, 1),
        _ => (Encoding::Plain, 0),
    };
    (encoding, &text[prefix + 1..text.len() - 1])
}

/// Appends the code units, each of `bits` bits, that the inside of a literal stands for. Narrow literals keep the
/// source's bytes, whatever their encoding; in wide ones a byte that is not UTF-8 is read as Latin-1.
pub(crate) fn decode(mut rest: &[u8], bits: u32, units: &mut Vec<u32>) -> Result<(), String> {
    while let [first, tail @ ..] = rest {
        if *first == b'\\' {
            rest = escape(tail, bits, units)?;
        } else if bits > 8
            && let Some(character) =
                rest[..rest.len().min(4)].utf8_chunks().next().and_then(|it| it.valid().chars().next())
        {
            encode(character, bits, units);
            rest = &rest[character.len_utf8()..];
        } else {
            units.push(u32::from(*first));
            rest = tail;
        }
    }
    Ok(())
}

fn encode(character: char, bits: u32, units: &mut Vec<u32>) {
    match bits {
        8 => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
        16 => units.extend(character.encode_utf16(&mut [0; 2]).iter().map(|&unit| u32::from(unit))),
        _ => units.push(character as u32),
    }
}

/// Reads at most `limit` digits, and returns their value, wrapped, and their number.
fn digits(text: &[u8], radix: u32, limit: usize) -> (u32, usize) {
    let values = text.iter().take(limit).map_while(|&byte| (byte as char).to_digit(radix));
    values.fold((0, 0), |(value, count), digit| (value.wrapping_mul(radix).wrapping_add(digit), count + 1))
}

/// Decodes the escape whose backslash precedes `text`, and returns what follows it.
fn escape<'a>(text: &'a [u8], bits: u32, units: &mut Vec<u32>) -> Result<&'a [u8], String> {
    let Some(&first) = text.first() else { return Err("a backslash ends the literal".to_owned()) };
    let (value, length) = match first {
        b'0'..=b'7' => digits(text, 8, 3),
        b'x' => match digits(&text[1..], 16, usize::MAX) {
            (_, 0) => return Err("'\\x' has no hexadecimal digits after it".to_owned()),
            (value, count) => (value, count + 1),
        },
        b'u' | b'U' => {
            let wanted = if first == b'u' { 4 } else { 8 };
            let (value, count) = digits(&text[1..], 16, wanted);
            let character = char::from_u32(value).filter(|_| count == wanted);
            encode(character.ok_or("invalid universal character name")?, bits, units);
            return Ok(&text[1 + count..]);
        }
        b'a' => (7, 1),
        b'b' => (8, 1),
        b't' => (9, 1),
        b'n' => (10, 1),
        b'v' => (11, 1),
        b'f' => (12, 1),
        b'r' => (13, 1),
        b'e' | b'E' => (27, 1),
        other => (u32::from(other), 1),
    };
    units.push(value & (u32::MAX >> (32 - bits)));
    Ok(&text[length..])
}

/// Appends `text` as the inside of a string literal.
pub(crate) fn quote(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            _ => out.push(byte),
        }
    }
}
