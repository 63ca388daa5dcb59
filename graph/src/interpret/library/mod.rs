//! The C library of the interpreter, for any data model. It answers to the names that the headers of glibc, of
//! avr-libc and of weir itself give to each function. Each file here serves a header.

mod ctype;
mod decimal;
mod format;
mod math;
mod scan;
mod stdio;
mod stdlib;
mod string;

use std::io::{BufRead, Write};

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::calls::Results;
use super::memory::Kind;
use super::value::Value;
use super::{Machine, Run, fault};
use crate::Ty;
pub(super) use math::{fits, wide_root};

const EDOM: u8 = 33;
const ERANGE: u8 = 34;

pub(super) struct State<'a> {
    streams: stdio::Streams<'a>,
    errno: Value,
    /// The tables and texts that have been made on demand.
    made: FxHashMap<&'static str, Value>,
    random: stdlib::Random,
    /// Where `strtok` goes on.
    token: Value,
    pub(super) at_exit: Vec<Value>,
    pub(super) is_exiting: bool,
    pub(super) call_backs: usize,
    pub(super) jump_marks: u16,
}

impl<'a> State<'a> {
    pub(super) fn new(input: &'a mut dyn BufRead, output: &'a mut dyn Write, errors: &'a mut dyn Write) -> State<'a> {
        State {
            streams: stdio::Streams::new(input, output, errors),
            errno: Value::default(),
            made: FxHashMap::default(),
            random: stdlib::Random::new(1),
            token: Value::default(),
            at_exit: Vec::new(),
            is_exiting: false,
            call_backs: 0,
            jump_marks: 0,
        }
    }
}

/// The arguments that a function has not yet taken.
pub(super) enum Arguments {
    /// A convention may have put those of one kind before those of another, so each kind is taken in its own order.
    Given(Vec<(Ty, Value)>),
    /// The address of a `va_list`.
    Listed(Value),
}

/// A call of a library function, as it goes on.
struct Call<'m, 'a> {
    machine: &'m mut Machine<'a>,
    arguments: Arguments,
}

/// `None` if a file has no function of the name.
type Answer = Run<Option<Value>>;

impl<'a> Machine<'a> {
    pub(super) fn start_library(&mut self) -> Run<()> {
        let bytes = u64::from(self.layout.model.int_bits / 8);
        self.memory.allocate(Kind::Static("errno"), bytes, bytes).map(|errno| self.library.errno = errno)
    }

    pub(super) fn library_object(&mut self, name: &'a str) -> Run<Option<Value>> {
        let streams: &[u8] = match name {
            "errno" => return Ok(Some(self.library.errno)),
            "_ctype_" => {
                let table = ctype::picolibc_table();
                let object = self.memory.allocate(Kind::Static(name), table.len() as u64, 1)?;
                return self.memory.write(object, &table).map(|()| Some(object));
            }
            "stdin" => &[stdio::INPUT],
            "stdout" => &[stdio::OUTPUT],
            "stderr" => &[stdio::ERRORS],
            "__iob" => &[stdio::INPUT, stdio::OUTPUT, stdio::ERRORS],
            _ => return Ok(None),
        };
        let pointer = self.layout.pointer();
        let object =
            self.memory.allocate(Kind::Static(name), streams.len() as u64 * pointer.bytes(), pointer.bytes())?;
        for (index, &stream) in (0..).zip(streams) {
            self.memory.store(object.plus(index * pointer.bytes()), pointer, Value::new(stream))?;
        }
        Ok(Some(object))
    }

    /// `None` if there is no such function.
    pub(super) fn library(&mut self, name: &str, arguments: Arguments) -> Run<Option<Results>> {
        let name = ["__isoc99_", "__isoc23_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        let mut call = Call { machine: self, arguments };
        if let "div" | "ldiv" | "lldiv" | "__divmodhi4" | "__divmodsi4" = name {
            return call.divide(name).map(Some);
        }
        for header in [Call::string_h, Call::stdio_h, Call::stdlib_h, Call::ctype_h, Call::math_h, Call::others] {
            if let Some(result) = header(&mut call, name)? {
                return Ok(Some(smallvec![result]));
            }
        }
        Ok(None)
    }
}

impl Call<'_, '_> {
    /// `assert.h`, `errno.h`, `setjmp.h` and `time.h`.
    fn others(&mut self, name: &str) -> Answer {
        Ok(Some(match name {
            "__assert_fail" => return fault(format!("assertion failed: {}", String::from_utf8_lossy(&self.text()?))),
            "__assert_failed" => {
                let text = String::from_utf8_lossy(&self.text()?).into_owned();
                return fault(text.find("assertion failed").map_or(&text[..], |start| &text[start..]));
            }
            "__errno_location" => self.machine.library.errno,
            "setjmp" | "_setjmp" | "__sigsetjmp" => {
                let buffer = self.pointer()?;
                self.machine.set_jump(buffer).map(|()| Value::default())?
            }
            "longjmp" | "_longjmp" | "siglongjmp" => {
                let (buffer, result) = (self.pointer()?, self.int()?);
                return Err(self.machine.long_jump(buffer, Value::signed(if result == 0 { 1 } else { result }))?);
            }
            // C's way to say that there is no clock.
            "clock" | "time" => Value::signed(-1),
            _ => return Ok(None),
        }))
    }

    fn int_type(&self) -> Ty {
        Ty::Int(self.machine.layout.model.int_bits)
    }

    /// The next argument of a type, whether it is defined or not.
    fn take(&mut self, ty: Ty) -> Run<Value> {
        let is_lowered = self.machine.is_lowered();
        let given = match &mut self.arguments {
            Arguments::Listed(list) => return self.machine.next_scalar(*list, ty),
            Arguments::Given(given) => given,
        };
        let is_same_kind = |it: &(Ty, Value)| if ty.is_float() { it.0 == ty } else { !it.0.is_float() };
        match given
            .iter()
            .position(is_same_kind)
            .filter(|&index| index == 0 || is_lowered)
            .map(|index| given.remove(index))
        {
            Some((given, value)) if given.bits() >= ty.bits() => Ok(value.cut(ty)),
            Some((given, _)) => fault(format!(
                "the library needs an argument of {} bits, and is given one of {}",
                ty.bits(),
                given.bits()
            )),
            None if ty.is_float() => {
                fault(format!("the library needs a floating argument of {} bits, and the next is none", ty.bits()))
            }
            None => fault("the library needs an integer or a pointer as an argument, and the next is none"),
        }
    }

    fn bits(&mut self, ty: Ty) -> Run<u128> {
        self.take(ty)?.get("an argument for the library")
    }

    fn signed(&mut self, ty: Ty) -> Run<i128> {
        self.bits(ty).map(|bits| ty.signed(bits))
    }

    fn int(&mut self) -> Run<i128> {
        self.signed(self.int_type())
    }

    fn size(&mut self) -> Run<u64> {
        self.bits(self.machine.layout.offset()).map(|bits| bits as u64)
    }

    fn pointer(&mut self) -> Run<Value> {
        let pointer = self.take(self.machine.layout.pointer())?;
        pointer.get("an argument for the library").map(|_| pointer)
    }

    /// The string that the next argument points to.
    fn text(&mut self) -> Run<Vec<u8>> {
        let pointer = self.pointer()?;
        self.machine.memory.string(pointer)
    }

    /// Runs `work` on the arguments in the `va_list` that is the last argument.
    fn with_list<T>(&mut self, work: impl FnOnce(&mut Self) -> Run<T>) -> Run<T> {
        let (pointer, shape) = (self.machine.layout.pointer(), self.machine.layout.model.va_list);
        let copy = self.machine.memory.allocate(Kind::Arguments, shape.size, shape.align)?;
        match std::mem::replace(&mut self.arguments, Arguments::Listed(copy)) {
            Arguments::Given(given) if given.first().is_some_and(|it| it.0 == pointer) => {
                self.machine.memory.copy(copy, given[0].1, shape.size)?;
            }
            // A lowered call passes a small list as its words.
            Arguments::Given(words) => {
                (0..).zip(words).try_for_each(|(index, (ty, word))| {
                    self.machine.memory.store(copy.plus(index * ty.bytes()), ty, word)
                })?;
            }
            Arguments::Listed(_) => panic!("a list holds no list"),
        }
        let result = work(self);
        self.machine.memory.release(copy, self.machine.site());
        result
    }

    fn set_errno(&mut self, code: u8) -> Run<()> {
        self.machine.memory.store(self.machine.library.errno, self.int_type(), Value::new(code))
    }

    /// A constant of the library's own, made when it is first asked for.
    fn constant(&mut self, name: &'static str, contents: impl FnOnce() -> Vec<u8>) -> Run<Value> {
        if let Some(&object) = self.machine.library.made.get(name) {
            return Ok(object);
        }
        let (bytes, memory) = (contents(), &mut self.machine.memory);
        let object = memory.allocate(Kind::Static(""), bytes.len() as u64, 8)?;
        memory.write(object, &bytes)?;
        memory.seal(object, "");
        self.machine.library.made.insert(name, object);
        Ok(object)
    }
}
