//! What a run of a program did, and how two runs differ.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};

/// What must not differ between variants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Behaviour {
    pub(crate) ending: Ending,
    pub(crate) output: Output,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(u8),
    /// What happened instead, as the end of a sentence about the program.
    Failed(String),
}

/// What a program printed. Only the beginning is kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Output {
    beginning: Vec<u8>,
    rest: DefaultHasher,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const KEPT: usize = 1 << 16;
        let (kept, rest) = bytes.split_at(bytes.len().min(KEPT - self.beginning.len()));
        self.beginning.extend(kept);
        self.rest.write(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl PartialEq for Output {
    fn eq(&self, other: &Output) -> bool {
        self.beginning == other.beginning && self.rest.finish() == other.rest.finish()
    }
}

impl Eq for Output {}

impl Behaviour {
    /// What is wrong with this, if `expected` is right, as the end of a sentence about the program.
    pub(crate) fn fault(&self, expected: &Behaviour) -> Option<String> {
        match (&self.ending, &expected.ending) {
            (Ending::Failed(how), _) => return Some(how.clone()),
            (Ending::Exited(status), Ending::Exited(other)) if status != other => {
                return Some(format!("exits with {status} instead of {other}"));
            }
            _ if self.output == expected.output => return None,
            _ => {}
        }
        let [mut ours, mut theirs] = [self, expected].map(|it| it.output.beginning.split_inclusive(|&it| it == b'\n'));
        let quoted = |line: Option<&[u8]>| {
            line.map_or("nothing".to_owned(), |it| format!("\"{}\"", it[..it.len().min(200)].escape_ascii()))
        };
        let pairs = std::iter::repeat_with(|| (ours.next(), theirs.next())).take_while(|pair| *pair != (None, None));
        Some(match pairs.enumerate().find(|(_, (ours, theirs))| ours != theirs) {
            Some((index, (ours, theirs))) => {
                format!("prints {} instead of {} on line {}", quoted(ours), quoted(theirs), index + 1)
            }
            None => "prints something else after the first 64 KiB".to_owned(),
        })
    }
}
