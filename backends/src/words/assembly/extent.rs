//! Bounds the size of a piece of assembly text from above, so that the jumps across it can be chosen without an
//! assembler. What cannot be measured, such as the use of a macro, counts as farther than any short jump reaches.

use super::Dialect;

/// More than the reach of every jump but the longest, on each narrow machine.
const UNBOUNDED: u32 = 8192;

/// Directives that make no bytes where they stand.
const SILENT: &str = ".global .globl .weak .local .hidden .extern .set .equ .type .size .if .ifdef .ifndef .ifc .ifnc \
    .else .elseif .endif .error .warning .err .print .file .loc .section .pushsection .popsection .previous .text .data";

/// An even number of bytes.
pub(crate) fn most_bytes(dialect: &dyn Dialect, text: &str) -> u32 {
    measure(dialect, text).map_or(UNBOUNDED, |bytes| bytes.min(UNBOUNDED).next_multiple_of(2))
}

fn measure(dialect: &dyn Dialect, text: &str) -> Option<u32> {
    // The bytes so far of the whole and of each open repetition, with how often it is repeated.
    let mut open = vec![(0u32, 1u32)];
    for statement in text.lines().flat_map(|line| statements(line, dialect.separator())) {
        let statement = without_labels(statement);
        let (word, rest) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
        let (word, commas) = (word.to_ascii_lowercase(), rest.matches(',').count() as u32);
        let count = || number(rest.split(',').next()?);
        let bytes = match word.as_str() {
            ".rept" | ".irp" => {
                open.push((
                    0,
                    if word == ".rept" { count()? } else { commas + rest.split_whitespace().count() as u32 },
                ));
                0
            }
            ".endr" => open.pop().map(|(bytes, times)| bytes.saturating_mul(times))?,
            ".byte" => commas + 1,
            ".word" | ".short" | ".2byte" | ".long" | ".4byte" | ".quad" | ".8byte" => 8 * (commas + 1),
            ".ascii" | ".asciz" | ".string" => rest.len() as u32,
            ".space" | ".skip" | ".zero" | ".balign" => count()?,
            word if word.is_empty() || SILENT.split_whitespace().any(|silent| silent == word) => 0,
            word => dialect.instruction_bytes(word)?,
        };
        let total = &mut open.last_mut()?.0;
        *total = total.saturating_add(bytes);
    }
    if let [(bytes, _)] = open[..] { Some(bytes) } else { None }
}

/// The statements of a line. A comment is dropped only where no quote could have hidden its `;`.
fn statements(line: &str, separator: char) -> impl Iterator<Item = &str> {
    let code = line.split_once(';').filter(|(before, _)| !before.contains(['"', '\''])).map_or(line, |it| it.0);
    code.split(separator)
}

fn without_labels(mut statement: &str) -> &str {
    let is_name = |text: &str| text.trim().chars().all(|it| it.is_ascii_alphanumeric() || "_.$".contains(it));
    while let Some((_, rest)) = statement.split_once(':').filter(|(label, _)| is_name(label)) {
        statement = rest;
    }
    statement.trim()
}

fn number(text: &str) -> Option<u32> {
    let text = text.trim();
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| u32::from_str_radix(digits, 16).ok())
}
