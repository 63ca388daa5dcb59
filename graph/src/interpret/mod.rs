//! Runs bound graphs directly. This is what the graph means: a rewrite is right if it changes nothing seen here.
//!
//! The modules may be bound to any data model, and be at any stage up to the last that is a graph. Each region's nodes
//! run in their stored order. A value knows which of its bits are undefined and a pointer which object it came from, so
//! that undefined behaviour is reported where it happens.

mod abi;
mod calls;
mod execute;
mod library;
mod link;
mod memory;
mod tally;
mod value;
mod vectors;

use std::io::{BufRead, Write};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::{GlobalId, Layout, Location, Module, Ty};
pub use abi::{Abi, Entry, Piece, Place, RegisterArea, RegisterBank, Scalars, Source, VaList};
use calls::{Body, Callee, Frame};
use execute::Cursor;
use memory::Memory;
pub use tally::{Tally, Test};
use value::{Tag, Value};

/// One module of a program.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub module: &'a Module,
    pub layout: &'a Layout,
    /// Present if its calls have been lowered.
    pub abi: Option<&'a dyn Abi>,
}

/// The whole result of the helper routine with a number, on these words; or `None` if it traps.
pub type RoutineMeaning = fn(u8, &[(Ty, u128)]) -> Option<u128>;

/// What surrounds a program.
pub struct Setting<'a> {
    pub arguments: &'a [String],
    pub input: &'a mut dyn BufRead,
    pub output: &'a mut dyn Write,
    pub errors: &'a mut dyn Write,
    /// Whether rewrites may have moved nodes out of their guards. A wrong shift, or a load from a local that is out of
    /// scope, is then a fault only if its value is used.
    pub is_rewritten: bool,
    pub routine: RoutineMeaning,
}

#[derive(Debug)]
pub struct Ending {
    pub status: i32,
    /// For each function of each unit, in order.
    pub tallies: Vec<Tally>,
}

/// Undefined behaviour, or something that the interpreter cannot do.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    /// Begins with the file, line and column, if it has a place.
    pub message: String,
    /// Each begins with a place: where the object ended or the value was used, and the calls that are open.
    pub notes: Vec<String>,
}

/// Links the units and runs their `main`. There must be at least one.
pub fn run(units: &[Unit], setting: Setting) -> Result<Ending, Fault> {
    let bodies = Body::all(units);
    let Setting { arguments, input, output, errors, is_rewritten, routine } = setting;
    let is_low_level = units.iter().any(|unit| unit.module.is_low_level);
    let mut machine = Machine {
        units,
        bodies: &bodies,
        layout: units[0].layout,
        is_rewritten: is_rewritten || is_low_level,
        is_low_level,
        routine,
        memory: Memory::new(units[0].layout.model.pointer_bits),
        addresses: Vec::new(),
        second_blocks: FxHashMap::default(),
        callees: FxHashMap::default(),
        frames: Vec::new(),
        cursors: Vec::new(),
        values: Vec::new(),
        results: Default::default(),
        causes: Vec::new(),
        cause_tags: FxHashMap::default(),
        library: library::State::new(input, output, errors),
        tallies: bodies.iter().map(|body| Tally::new(body.function)).collect(),
        main: Site::default(),
    };
    match machine.link().and_then(|()| machine.start(arguments)) {
        Ok(status) | Err(Stop::Exit(status)) => Ok(Ending { status, tallies: machine.tallies }),
        Err(stop) => Err(machine.explain(stop)),
    }
}

/// Why the running node does not give a value.
enum Stop {
    Exit(i32),
    /// The calls up to this depth have been put back as `setjmp` found them.
    Jump(usize),
    Fault(String),
    /// A fault, with an earlier place that led to it and what happened there.
    Consequence(String, Site, &'static str),
    /// An undefined value, and what was to be done with it.
    Undefined(Tag, &'static str),
}

type Run<T> = Result<T, Stop>;

fn fault<T>(message: impl Into<String>) -> Run<T> {
    Err(Stop::Fault(message.into()))
}

/// A place in the source of a unit.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Site {
    unit: usize,
    at: Location,
}

struct Machine<'a> {
    units: &'a [Unit<'a>],
    bodies: &'a [Body<'a>],
    /// For what depends on the data model alone.
    layout: &'a Layout,
    is_rewritten: bool,
    /// Whether a signed overflow spoils only its value, as in a module that another compiler has optimized.
    is_low_level: bool,
    routine: RoutineMeaning,
    memory: Memory<'a>,
    /// By unit.
    addresses: Vec<IndexVec<GlobalId, Value>>,
    callees: FxHashMap<u64, Callee<'a>>,
    frames: Vec<Frame<'a>>,
    /// The open regions of all frames, and the values of their nodes.
    cursors: Vec<Cursor<'a>>,
    values: Vec<Value>,
    /// For those of them that are vectors of 32 bytes, by their places.
    second_blocks: FxHashMap<usize, Value>,
    /// What the last effect gave, for the `Result`s that follow it.
    results: calls::Results,
    /// What made values undefined, other than a missing initializer.
    causes: Vec<(Site, &'static str)>,
    cause_tags: FxHashMap<(Site, &'static str), Tag>,
    library: library::State<'a>,
    tallies: Vec<Tally>,
    /// The place of what happens while no call is open.
    main: Site,
}

impl Machine<'_> {
    /// Where the frame at a depth has got to.
    fn site_of(&self, depth: usize) -> Site {
        let Frame { body, first_cursor, .. } = self.frames[depth];
        let end = self.frames.get(depth + 1).map_or(self.cursors.len(), |callee| callee.first_cursor);
        let running = self.cursors[first_cursor..end].iter().rev().filter_map(Cursor::running);
        let at = running.map(|node| body.function[node].at).find(|at| at.line > 0);
        Site { unit: body.unit, at: at.unwrap_or(self.units[body.unit].module[body.function.global].at) }
    }

    fn is_lowered(&self) -> bool {
        self.units[0].abi.is_some()
    }

    fn site(&self) -> Site {
        self.frames.len().checked_sub(1).map_or(self.main, |depth| self.site_of(depth))
    }

    /// A value of which nothing is known, because of what the running node did.
    fn spoiled(&mut self, ty: Ty, cause: &'static str) -> Value {
        let cause = (self.site(), cause);
        let tag = *self.cause_tags.entry(cause).or_insert_with(|| {
            self.causes.push(cause);
            Tag::cause(self.causes.len() - 1)
        });
        Value { tag, ..Value::undefined(ty) }
    }

    fn explain(&self, stop: Stop) -> Fault {
        const SHOWN_CALLS: usize = 8;
        let say = |Site { unit, at }: Site, text: &str| match self.units[unit].module.files.get(usize::from(at.file)) {
            Some(file) if at.line > 0 => format!("{file}:{}:{}: {text}", at.line, at.column),
            _ => text.to_owned(),
        };
        let here = self.site();
        let (message, note) = match stop {
            Stop::Fault(message) => (say(here, &message), None),
            Stop::Consequence(message, earlier, event) => (say(here, &message), Some(say(earlier, event))),
            Stop::Undefined(tag, usage) => match tag.as_cause().map(|index| self.causes[index]) {
                Some((site, cause)) => (say(site, cause), Some(say(here, &format!("{usage} depends on it here")))),
                None => (say(here, &format!("{usage} depends on an uninitialized value")), None),
            },
            Stop::Exit(_) | Stop::Jump(_) => panic!("only a fault is explained"),
        };
        let calls = (1..self.frames.len()).rev().take(SHOWN_CALLS).map(|depth| {
            let body = self.frames[depth].body;
            let name = &self.units[body.unit].module[body.function.global].name;
            say(self.site_of(depth - 1), &format!("'{name}' was called here"))
        });
        Fault { message, notes: note.into_iter().chain(calls).collect() }
    }
}
