//! `stdio.h`, on the three standard streams. There are no files.

use std::io::{BufRead, Write};

use super::scan::{Reader, Text};
use super::string::error_text;
use super::{Answer, Call, Run, Value, fault};

/// What the pointers to the streams hold. The last two are constants in weir's own `stdio.h`.
pub(super) const INPUT: u8 = 3;
pub(super) const OUTPUT: u8 = 1;
pub(super) const ERRORS: u8 = 2;

pub(super) struct Streams<'a> {
    input: &'a mut dyn BufRead,
    output: &'a mut dyn Write,
    errors: &'a mut dyn Write,
    /// Bytes that were given back to the input, the next one last.
    returned: Vec<u8>,
    has_ended: bool,
}

impl<'a> Streams<'a> {
    pub(super) fn new(input: &'a mut dyn BufRead, output: &'a mut dyn Write, errors: &'a mut dyn Write) -> Streams<'a> {
        Streams { input, output, errors, returned: Vec::new(), has_ended: false }
    }
}

impl Reader for Streams<'_> {
    fn next(&mut self) -> Option<u8> {
        self.returned.pop().or_else(|| {
            // A prompt is to be seen before its answer is awaited.
            _ = self.output.flush();
            let byte = self.input.fill_buf().ok().and_then(|bytes| bytes.first().copied());
            self.input.consume(byte.iter().len());
            self.has_ended |= byte.is_none();
            byte
        })
    }

    fn back(&mut self, byte: u8) {
        self.returned.push(byte);
    }
}

impl Call<'_, '_> {
    pub(super) fn stdio_h(&mut self, name: &str) -> Answer {
        let name = name.strip_suffix("_unlocked").unwrap_or(name);
        let (stem, has_list) = name.strip_prefix('v').map_or((name, false), |stem| (stem, true));
        Ok(Some(match (name, stem) {
            (_, "printf" | "fprintf") => {
                let stream = if stem == "printf" { OUTPUT } else { self.stream()? };
                let text = self.formatted(has_list)?;
                self.print(stream, &text)?
            }
            (_, "sprintf" | "snprintf") => {
                let (buffer, room) = (self.pointer()?, if stem == "sprintf" { u64::MAX } else { self.size()? });
                let text = self.formatted(has_list)?;
                if room > 0 {
                    self.machine.memory.write_string(buffer, &text[..text.len().min(room as usize - 1)])?;
                }
                Value::new(text.len() as u64)
            }
            (_, "scanf" | "fscanf" | "sscanf") => {
                let source = (stem == "sscanf").then(|| self.text()).transpose()?.map(|bytes| Text { bytes, at: 0 });
                if stem == "fscanf" {
                    self.input_stream()?;
                }
                let format = self.text()?;
                if has_list { self.with_list(|call| call.scan(source, &format))? } else { self.scan(source, &format)? }
            }
            ("putchar" | "putc" | "fputc", _) => {
                let (byte, stream) = (self.int()? as u8, if name == "putchar" { OUTPUT } else { self.stream()? });
                self.print(stream, &[byte]).map(|_| Value::new(byte))?
            }
            ("puts", _) => self.text().and_then(|text| self.print(OUTPUT, &[&text[..], b"\n"].concat()))?,
            ("fputs", _) => {
                let (text, stream) = (self.text()?, self.stream()?);
                self.print(stream, &text).map(|_| Value::new(true))?
            }
            ("fwrite", _) => {
                let (start, size, count, stream) = (self.pointer()?, self.size()?, self.size()?, self.stream()?);
                let bytes = self.machine.memory.read(start, size.saturating_mul(count))?;
                self.print(stream, &bytes).map(|_| Value::new(if size == 0 { 0 } else { count }))?
            }
            ("perror", _) => {
                let start = self.pointer()?;
                let subject = if start.bits == 0 { Vec::new() } else { self.machine.memory.string(start)? };
                let code = self.machine.memory.load(self.machine.library.errno, self.int_type())?.bits;
                let colon = if subject.is_empty() { "" } else { ": " };
                self.print(ERRORS, &[subject, format!("{colon}{}\n", error_text(code as i128)).into_bytes()].concat())?
            }
            ("fflush", _) => Value::signed(-i8::from(self.machine.library.streams.output.flush().is_err())),
            ("setbuf" | "setvbuf" | "ferror" | "fclose", _) => self.stream().map(|_| Value::default())?,
            _ => return self.input(name),
        }))
    }

    fn input(&mut self, name: &str) -> Answer {
        let end_of_file = Value::signed(-1);
        Ok(Some(match name {
            "getchar" => self.machine.library.streams.next().map_or(end_of_file, Value::new),
            "getc" | "fgetc" => self.input_stream()?.next().map_or(end_of_file, Value::new),
            "ungetc" => {
                let (character, input) = (self.int()?, self.input_stream()?);
                if character == -1 {
                    return Ok(Some(end_of_file));
                }
                input.back(character as u8);
                input.has_ended = false;
                Value::new(character as u8)
            }
            "fgets" => {
                let (buffer, room, input, mut line) = (self.pointer()?, self.int()?, self.input_stream()?, Vec::new());
                while (line.len() as i128) < room - 1 && line.last() != Some(&b'\n') {
                    let Some(byte) = input.next() else { break };
                    line.push(byte);
                }
                if line.is_empty() && room != 1 {
                    return Ok(Some(Value::default()));
                }
                self.machine.memory.write_string(buffer, &line).map(|()| buffer)?
            }
            "fread" => {
                let (buffer, size, count, input) = (self.pointer()?, self.size()?, self.size()?, self.input_stream()?);
                let bytes: Vec<u8> =
                    std::iter::from_fn(|| input.next()).take(size.saturating_mul(count) as usize).collect();
                self.machine.memory.write(buffer, &bytes)?;
                Value::new(bytes.len() as u64 / size.max(1))
            }
            "feof" => Value::new(self.stream()? == INPUT && self.machine.library.streams.has_ended),
            "clearerr" => {
                let is_input = self.stream()? == INPUT;
                self.machine.library.streams.has_ended &= !is_input;
                Value::default()
            }
            _ => return Ok(None),
        }))
    }

    fn formatted(&mut self, has_list: bool) -> Run<Vec<u8>> {
        let format = self.text()?;
        if has_list { self.with_list(|call| call.format(&format)) } else { self.format(&format) }
    }

    fn stream(&mut self) -> Run<u8> {
        match u8::try_from(self.pointer()?.bits) {
            Ok(stream @ (INPUT | OUTPUT | ERRORS)) => Ok(stream),
            _ => fault("the interpreter has no streams but stdin, stdout and stderr"),
        }
    }

    /// Gives the number of bytes.
    fn print(&mut self, stream: u8, bytes: &[u8]) -> Run<Value> {
        let Streams { output, errors, .. } = &mut self.machine.library.streams;
        let written = match stream {
            OUTPUT => output.write_all(bytes),
            ERRORS => errors.write_all(bytes),
            _ => return fault("stdin cannot be written"),
        };
        written.map_or_else(
            |error| fault(format!("cannot write the output: {error}")),
            |()| Ok(Value::new(bytes.len() as u64)),
        )
    }
}

impl<'a> Call<'_, 'a> {
    fn input_stream(&mut self) -> Run<&mut Streams<'a>> {
        if self.stream()? == INPUT { Ok(&mut self.machine.library.streams) } else { fault("only stdin can be read") }
    }
}
