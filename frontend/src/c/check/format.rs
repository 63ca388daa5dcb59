//! Checks the arguments of `printf` and its relatives against their format.

use weir_graph::{FloatName, IntName};

use super::Checker;
use crate::c::source::Place;
use crate::c::tree::{Definition, ExpressionId, Form, Initializer, SymbolScope};
use crate::c::types::{Kind, Type};
use crate::c::warning::{Severity, Warning};

/// What a conversion takes.
#[derive(Clone, Copy)]
enum Wanted {
    /// Of this rank, with or without a sign.
    Integer(IntName),
    Float(FloatName),
    Text,
    Pointer,
}

/// The numbers, from 1, of the format and of the first argument for it, in the C library. 0 stands for a `va_list`.
fn in_library(name: &[u8]) -> Option<(u8, u8)> {
    Some(match name.strip_prefix(b"__builtin_").unwrap_or(name) {
        b"printf" => (1, 2),
        b"fprintf" | b"sprintf" => (2, 3),
        b"snprintf" => (3, 4),
        _ => return None,
    })
}

impl Checker<'_> {
    /// The arguments have been converted.
    pub(super) fn check_format(&mut self, callee: ExpressionId, arguments: &[ExpressionId]) -> Option<()> {
        if self.warning_levels.severity(Warning::FORMAT) == Severity::Off {
            return None;
        }
        let symbol = self.program.named_function(callee)?;
        let is_library =
            symbol.scope == SymbolScope::External && !self.options.no_builtins && !self.options.freestanding;
        let (format, first) =
            symbol.attributes.format.or_else(|| in_library(self.names.bytes(symbol.name)).filter(|_| is_library))?;
        let (mut format, given) = (
            *arguments.get(usize::from(format).checked_sub(1)?)?,
            arguments.get(usize::from(first).checked_sub(1)?..)?,
        );
        while let Form::Convert(inner) = *self.form(format) {
            format = inner;
        }
        let place = self.place_of(format);
        let (Form::Address(object) | Form::Load(object)) = *self.form(format) else { return None };
        if let Form::Symbol(symbol) = *self.form(object)
            && let (SymbolScope::Literal, Definition::Object(Initializer::Text(units))) =
                (self.program.symbols[symbol].scope, &self.program.symbols[symbol].definition)
        {
            let text: Vec<u8> = units.iter().map(|&unit| unit as u8).take_while(|&byte| byte != 0).collect();
            return self.check_conversions(&text, given, place);
        }
        if given.is_empty() && !self.type_of(object).has(Type::CONST) {
            self.warn(Warning::FORMAT_SECURITY, place, "the format is no literal, and has no arguments".to_owned());
        }
        None
    }

    fn check_conversions(&mut self, mut text: &[u8], given: &[ExpressionId], place: Place) -> Option<()> {
        let mut given = given.iter().copied();
        while let Some(start) = text.iter().position(|&byte| byte == b'%') {
            let rest = &text[start + 1..];
            let (flags, rest) =
                rest.split_at(rest.iter().take_while(|byte| b"-+ #'I.*0123456789".contains(byte)).count());
            let (length, rest) = rest.split_at(rest.iter().take_while(|byte| b"hlLqjzZt".contains(byte)).count());
            let spelling =
                String::from_utf8_lossy(&text[start..text.len() - rest.len().saturating_sub(1)]).into_owned();
            let integer = match length {
                b"l" => IntName::Long,
                b"ll" | b"L" | b"q" => IntName::LongLong,
                b"j" => IntName::Exact { bits: 64, signed: true },
                b"z" | b"Z" | b"t" => self.types.integer(self.types.size)?,
                _ => IntName::Int,
            };
            let wanted = match rest.first() {
                // Numbered arguments are not followed.
                Some(b'$') => return None,
                Some(b'%' | b'm') => None,
                Some(b'c' | b'C') => Some(Wanted::Integer(IntName::Int)),
                Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'b' | b'B') => Some(Wanted::Integer(integer)),
                Some(b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G') => {
                    Some(Wanted::Float(if length == b"L" { FloatName::LongDouble } else { FloatName::Double }))
                }
                Some(b's') if length.is_empty() => Some(Wanted::Text),
                Some(b's' | b'S' | b'p' | b'n') => Some(Wanted::Pointer),
                _ => {
                    self.warn(Warning::FORMAT, place, format!("'{}' is no conversion", spelling.escape_debug()));
                    return None;
                }
            };
            let widths = flags.iter().filter(|&&byte| byte == b'*').map(|_| Wanted::Integer(IntName::Int));
            for wanted in widths.chain(wanted) {
                let Some(argument) = given.next() else {
                    self.warn(Warning::FORMAT, place, format!("'{spelling}' has no argument"));
                    return None;
                };
                if let Some(wanted) = self.mismatch(wanted, argument) {
                    let message =
                        format!("'{spelling}' takes {wanted}, not '{}'", self.describe(self.type_of(argument)));
                    self.warn(Warning::FORMAT, self.place_of(argument), message);
                }
            }
            text = &rest[1..];
        }
        let extra = given.next()?;
        self.warn(Warning::FORMAT_EXTRA, self.place_of(extra), "the format has no conversion for this".to_owned());
        None
    }

    /// Describes what is wanted, unless the argument is that.
    fn mismatch(&mut self, wanted: Wanted, argument: ExpressionId) -> Option<String> {
        let ty = self.type_of(argument);
        let (fits, wanted) = match wanted {
            Wanted::Integer(name) => {
                let name = self.types.model().standard_name(name);
                (self.types.integer(ty).is_some_and(|own| own.rank() == name.rank()), self.types.integer_type(name))
            }
            Wanted::Float(name) => (self.types.kind(ty) == Kind::Float(name), self.types.make(Kind::Float(name))),
            Wanted::Text => {
                let is_text = self
                    .types
                    .pointee(ty)
                    .and_then(|it| self.types.integer(it))
                    .is_some_and(|it| it.rank() == IntName::Char.rank());
                return (!is_text).then(|| "a string".to_owned());
            }
            Wanted::Pointer => return self.types.pointee(ty).is_none().then(|| "a pointer".to_owned()),
        };
        (!fits).then(|| format!("'{}'", self.describe(wanted)))
    }
}
