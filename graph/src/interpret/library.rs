//! The part of the C library that the interpreter has: memory, strings, `exit`, and `printf` of integers and text.

use super::{Machine, Run, Stop, fault};
use crate::Ty;

impl Machine<'_> {
    pub(super) fn library(&mut self, name: &str, arguments: &[u128]) -> Run<u128> {
        let word = |index: usize| arguments.get(index).map_or(0, |&it| it as u64);
        let memory = &mut self.memory;
        let align = self.layout.model.max_align;
        let result: i128 = match name {
            "exit" | "_exit" | "_Exit" => return Err(Stop::Exit(word(0) as i32)),
            "abort" | "__assert_fail" => return fault("the program aborted"),
            "malloc" => memory.allocate(word(0), align).unwrap_or(0).into(),
            "calloc" => memory.allocate(word(0).saturating_mul(word(1)), align).unwrap_or(0).into(),
            "free" if word(0) == 0 => 0,
            "free" => memory.free(word(0)).map(|()| 0)?,
            "realloc" => {
                let new = memory.allocate(word(1), align)?;
                if word(0) != 0 {
                    memory.copy(new, word(0), memory.size(word(0))?.min(word(1)))?;
                    memory.free(word(0))?;
                }
                new.into()
            }
            "memcpy" | "memmove" => memory.copy(word(0), word(1), word(2)).map(|()| word(0).into())?,
            "memset" => {
                memory.bytes(word(0), word(2)).map(|bytes| bytes.fill(word(1) as u8)).map(|()| word(0).into())?
            }
            "memcmp" => {
                memory.bytes(word(0), word(2))?.to_vec().as_slice().cmp(memory.bytes(word(1), word(2))?) as i128
            }
            "strlen" => memory.string(word(0), u64::MAX)?.len() as i128,
            "strcmp" => memory.string(word(0), u64::MAX)?.cmp(&memory.string(word(1), u64::MAX)?) as i128,
            "strncmp" => memory.string(word(0), word(2))?.cmp(&memory.string(word(1), word(2))?) as i128,
            "strcpy" => {
                let length = memory.string(word(1), u64::MAX)?.len() as u64;
                memory.copy(word(0), word(1), length + 1).map(|()| word(0).into())?
            }
            "putchar" => self.print(&[word(0) as u8]).map(|_| word(0).into())?,
            "puts" => {
                let line = [memory.string(word(0), u64::MAX)?, vec![b'\n']].concat();
                self.print(&line)?
            }
            "printf" => self.format(arguments).and_then(|text| self.print(&text))?,
            _ => return fault(format!("the interpreter has no function '{name}'")),
        };
        Ok(result as u128)
    }

    fn print(&mut self, bytes: &[u8]) -> Run<i128> {
        self.output
            .write_all(bytes)
            .map_or_else(|error| fault(format!("cannot write the output: {error}")), |()| Ok(bytes.len() as i128))
    }

    fn format(&mut self, arguments: &[u128]) -> Run<Vec<u8>> {
        let mut arguments = arguments.iter().copied();
        let mut next = || arguments.next().map_or_else(|| fault("printf has too few arguments"), Ok);
        let mut format = self.memory.string(next()? as u64, u64::MAX)?.into_iter().peekable();
        let mut out = Vec::new();
        while let Some(byte) = format.next() {
            if byte != b'%' || format.next_if_eq(&b'%').is_some() {
                out.push(byte);
                continue;
            }
            let mut run = |set: &str| {
                std::iter::from_fn(|| format.next_if(|it| set.as_bytes().contains(it)))
                    .map(char::from)
                    .collect::<String>()
            };
            let (flags, width, length) = (run("-0"), run("0123456789").parse::<u16>().unwrap_or(0), run("hlzjt"));
            let model = &self.layout.model;
            let ty = Ty::Int(match length.as_str() {
                "hh" => 8,
                "h" => model.short_bits,
                "l" => model.long_bits,
                "ll" | "j" => model.long_long_bits,
                "z" | "t" => model.pointer_bits,
                _ => model.int_bits,
            });
            let value = next()?;
            let mut text = match format.next() {
                Some(b'd' | b'i') => ty.signed(value).to_string().into_bytes(),
                Some(b'u') => (value & ty.mask()).to_string().into_bytes(),
                Some(b'x') => format!("{:x}", value & ty.mask()).into_bytes(),
                Some(b'X') => format!("{:X}", value & ty.mask()).into_bytes(),
                Some(b'o') => format!("{:o}", value & ty.mask()).into_bytes(),
                Some(b'c') => vec![value as u8],
                Some(b's') => self.memory.string(value as u64, u64::MAX)?,
                _ => return fault("the interpreter's printf has only %d %i %u %x %X %o %c and %s, with a width"),
            };
            let (at, filler) = match (flags.contains('-'), flags.contains('0')) {
                (true, _) => (text.len(), b' '),
                (_, true) => (usize::from(text.starts_with(b"-")), b'0'),
                _ => (0, b' '),
            };
            text.splice(at..at, std::iter::repeat_n(filler, usize::from(width).saturating_sub(text.len())));
            out.append(&mut text);
        }
        Ok(out)
    }
}
