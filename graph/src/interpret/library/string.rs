//! `string.h`. A function reads no byte that C does not allow it to.

use super::{Answer, Call, Run, Value, fault};
use crate::Ty;

fn found(start: Value, index: Option<usize>) -> Value {
    index.map_or(Value::default(), |index| start.plus(index as u64))
}

pub(super) fn error_text(code: i128) -> &'static str {
    match code {
        0 => "Success",
        2 => "No such file or directory",
        12 => "Cannot allocate memory",
        22 => "Invalid argument",
        33 => "Numerical argument out of domain",
        34 => "Numerical result out of range",
        _ => "Unknown error",
    }
}

impl Call<'_, '_> {
    pub(super) fn string_h(&mut self, name: &str) -> Answer {
        Ok(Some(match name {
            "memcpy" | "mempcpy" | "memmove" => {
                let (to, from, size) = (self.pointer()?, self.pointer()?, self.size()?);
                let memory = &mut self.machine.memory;
                if name == "memmove" {
                    memory.copy(to, from, size)?
                } else {
                    memory.copy_apart(to, from, size)?
                }
                if name == "mempcpy" { to.plus(size) } else { to }
            }
            "memset" => {
                let (to, byte, size) = (self.pointer()?, self.take(self.int_type())?, self.size()?);
                self.machine.memory.fill(to, byte, size).map(|()| to)?
            }
            "memcmp" | "bcmp" => {
                let (left, right, size) = (self.pointer()?, self.pointer()?, self.size()?);
                let (left, right) = (self.machine.memory.read(left, size)?, self.machine.memory.read(right, size)?);
                Value::signed(
                    left.iter()
                        .zip(right)
                        .map(|(&left, right)| i16::from(left) - i16::from(right))
                        .find(|&it| it != 0)
                        .unwrap_or(0),
                )
            }
            "memchr" => {
                let (start, wanted, size) = (self.pointer()?, self.int()? as u8, self.size()?);
                let index = self.machine.memory.until(start, size, |byte| byte == wanted)?.len();
                found(start, Some(index).filter(|&index| (index as u64) < size))
            }
            "strlen" => Value::new(self.text()?.len() as u64),
            "strnlen" => Value::new(self.bounded_text()?.0.len() as u64),
            "strcmp" | "strcoll" | "strncmp" | "strcasecmp" | "strncasecmp" => self.compare(name)?,
            "strcpy" | "stpcpy" | "strcat" | "strncpy" | "strncat" => self.copy_string(name)?,
            "strchr" | "strrchr" => {
                let (start, wanted) = (self.pointer()?, self.int()? as u8);
                let text = [self.machine.memory.string(start)?, vec![0]].concat();
                let mut places = (0..text.len()).filter(|&index| text[index] == wanted);
                found(start, if name == "strchr" { places.next() } else { places.next_back() })
            }
            "strstr" => {
                let (start, part) = (self.pointer()?, self.text()?);
                let text = self.machine.memory.string(start)?;
                found(start, (0..=text.len()).find(|&index| text[index..].starts_with(&part)))
            }
            "strspn" | "strcspn" => {
                let (start, set) = (self.pointer()?, self.text()?);
                Value::new(self.span(start, &set, name == "strspn")?)
            }
            "strpbrk" => {
                let (start, set) = (self.pointer()?, self.text()?);
                let end = start.plus(self.span(start, &set, false)?);
                if self.byte(end)? == 0 { Value::default() } else { end }
            }
            "strtok" | "strtok_r" => self.token(name == "strtok_r")?,
            "strdup" | "strndup" => {
                let text = if name == "strdup" { self.text()? } else { self.bounded_text()?.0 };
                let copy = self.allocate(text.len() as u64 + 1, 1)?;
                if copy.bits != 0 {
                    self.machine.memory.write_string(copy, &text)?;
                }
                copy
            }
            "strerror" => {
                let text = error_text(self.int()?);
                self.constant(text, || [text.as_bytes(), &[0]].concat())?
            }
            _ => return Ok(None),
        }))
    }

    fn byte(&mut self, address: Value) -> Run<u8> {
        self.machine.memory.load(address, Ty::Int(8))?.get("the end of a string").map(|bits| bits as u8)
    }

    /// Takes a string and the most bytes to read of it.
    fn bounded_text(&mut self) -> Run<(Vec<u8>, u64)> {
        let (start, most) = (self.pointer()?, self.size()?);
        Ok((self.machine.memory.until(start, most, |byte| byte == 0)?, most))
    }

    fn span(&mut self, start: Value, set: &[u8], is_within: bool) -> Run<u64> {
        let ends = |byte| byte == 0 || set.contains(&byte) != is_within;
        self.machine.memory.until(start, u64::MAX, ends).map(|bytes| bytes.len() as u64)
    }

    fn compare(&mut self, name: &str) -> Run<Value> {
        let (left, right) = (self.pointer()?, self.pointer()?);
        let most = if name.starts_with("strn") { self.size()? } else { u64::MAX };
        let fold = |byte: u8| if name.ends_with("casecmp") { byte.to_ascii_lowercase() } else { byte };
        for index in 0..most {
            let (left, right) = (fold(self.byte(left.plus(index))?), fold(self.byte(right.plus(index))?));
            if left != right || left == 0 {
                return Ok(Value::signed(i16::from(left) - i16::from(right)));
            }
        }
        Ok(Value::default())
    }

    fn copy_string(&mut self, name: &str) -> Run<Value> {
        let start = self.pointer()?;
        let (from, most) = (self.pointer()?, if name.starts_with("strn") { self.size()? } else { u64::MAX });
        let memory = &mut self.machine.memory;
        let text = memory.until(from, most, |byte| byte == 0)?;
        let length = text.len() as u64;
        let to = start.plus(if name.ends_with("cat") { memory.string(start)?.len() as u64 } else { 0 });
        if (1..length.into()).contains(&to.bits.abs_diff(from.bits)) {
            return fault(format!("overlapping copy by {name}"));
        }
        if name == "strncpy" {
            memory.fill(to, Value::default(), most)?;
            memory.write(to, &text)?;
        } else {
            memory.write_string(to, &text)?;
        }
        Ok(if name == "stpcpy" { to.plus(length) } else { start })
    }

    fn token(&mut self, is_reentrant: bool) -> Run<Value> {
        let (given, set, pointer) = (self.pointer()?, self.text()?, self.machine.layout.pointer());
        let holder = is_reentrant.then(|| self.pointer()).transpose()?;
        let from = match holder {
            _ if given.bits != 0 => given,
            Some(holder) => self.machine.memory.load(holder, pointer)?,
            None => self.machine.library.token,
        };
        let start = from.plus(self.span(from, &set, true)?);
        let mut rest = start.plus(self.span(start, &set, false)?);
        let is_empty = rest.bits == start.bits;
        if self.byte(rest)? != 0 {
            self.machine.memory.write(rest, &[0])?;
            rest = rest.plus(1);
        }
        match holder {
            Some(holder) => self.machine.memory.store(holder, pointer, rest)?,
            None => self.machine.library.token = rest,
        }
        Ok(if is_empty { Value::default() } else { start })
    }
}
