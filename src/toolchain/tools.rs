//! Finds and runs outside programs, and says which package holds one that is missing.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::failure::Failure;

/// Set for each tool, so that one that is weir under another name does not run itself for ever.
const GUARD: &str = "WEIR_IS_LINKING";

/// A program, or a file that a package brings.
pub(crate) struct Tool {
    pub(crate) name: String,
    /// Completes "needed for".
    pub(crate) job: &'static str,
    /// Debian's.
    pub(crate) package: &'static str,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    Program,
    /// A program that may have a version after its name, as `ld.lld-19` has.
    Versioned,
    File,
}

/// A tool that failed, with what it said. That has been passed on already.
pub(super) struct Failed {
    pub(super) failure: Failure,
    pub(super) messages: String,
}

/// What tools have written to the standard output and to the standard error.
#[derive(Default)]
pub(crate) struct Held([Vec<u8>; 2]);

thread_local! {
    static HELD: RefCell<Option<Held>> = const { RefCell::new(None) };
}

/// Keeps back what the tools say that `work` runs on this thread.
pub(crate) fn holding_output<T>(work: impl FnOnce() -> T) -> (T, Held) {
    HELD.set(Some(Held::default()));
    (work(), HELD.take().unwrap_or_default())
}

impl Held {
    pub(crate) fn lines(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.0.iter().flat_map(|bytes| bytes.split(|&byte| byte == b'\n')).map(String::from_utf8_lossy)
    }

    /// Passes on the lines that are wanted.
    pub(crate) fn release(&self, is_wanted: impl Fn(&str) -> bool) {
        let streams: [&mut dyn Write; 2] = [&mut std::io::stdout(), &mut std::io::stderr()];
        for (bytes, stream) in self.0.iter().zip(streams) {
            let lines = bytes.split_inclusive(|&byte| byte == b'\n');
            lines.filter(|line| is_wanted(&String::from_utf8_lossy(line))).for_each(|line| _ = stream.write_all(line));
        }
    }
}

/// Whether a program is this one, or a link to one of weir's.
fn is_weir(program: &Path) -> bool {
    let real = program.canonicalize().unwrap_or_default();
    real.ends_with("weir") || real.ends_with("weir-cc") || std::env::current_exe().is_ok_and(|own| own == real)
}

impl Tool {
    pub(super) fn program(name: impl Into<String>, job: &'static str, package: &'static str) -> Tool {
        Tool { name: name.into(), job, package, kind: Kind::Program }
    }

    pub(super) fn versioned(name: &str, job: &'static str, package: &'static str) -> Tool {
        Tool { name: name.to_owned(), job, package, kind: Kind::Versioned }
    }

    pub(super) fn file(path: &str, job: &'static str, package: &'static str) -> Tool {
        Tool { name: path.to_owned(), job, package, kind: Kind::File }
    }

    /// A program is taken from the first folder of `PATH` that has it, in its highest version there.
    pub(crate) fn find(&self) -> Option<PathBuf> {
        if self.kind == Kind::File {
            return Some(PathBuf::from(&self.name)).filter(|path| path.exists());
        }
        let version =
            |path: &Path| path.file_name()?.to_str()?.strip_prefix(&self.name)?.strip_prefix('-')?.parse::<u32>().ok();
        let newest = |folder: &Path| {
            let paths = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
            paths.filter(|path| version(path).is_some()).max_by_key(|path| version(path))
        };
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into())).find_map(|folder| {
            let versioned = if self.kind == Kind::Versioned { newest(&folder) } else { None };
            versioned.into_iter().chain([folder.join(&self.name)]).find(|path| path.is_file() && !is_weir(path))
        })
    }

    /// An error is a message.
    pub(crate) fn require(&self) -> Result<PathBuf, String> {
        let Tool { name, job, package, .. } = self;
        self.find()
            .ok_or_else(|| format!("cannot find '{name}', which is needed for {job}; install the package {package}"))
    }

    pub(super) fn run(&self, words: Vec<OsString>, verbose: bool) -> Result<(), Failure> {
        self.attempt(words, verbose).map_err(|failed| failed.failure)
    }

    pub(super) fn attempt(&self, words: Vec<OsString>, verbose: bool) -> Result<(), Failed> {
        let Tool { name, job, .. } = self;
        let not_run = |message: String| Failed { failure: Failure::Fault(message), messages: String::new() };
        if std::env::var_os(GUARD).is_some() {
            return Err(not_run(format!("'{name}' is weir itself; it must be another program, for {job}")));
        }
        let mut command = Command::new(self.require().map_err(not_run)?);
        command.args(words).env(GUARD, "1").stdin(Stdio::inherit()).stdout(Stdio::inherit());
        if HELD.with_borrow(Option::is_some) {
            command.stdout(Stdio::piped());
        }
        if verbose {
            say!("{command:?}");
        }
        let output = command.output().map_err(|error| not_run(format!("cannot run '{name}': {error}")))?;
        HELD.with_borrow_mut(|held| match held {
            Some(Held([data, messages])) => _ = (data.extend(&output.stdout), messages.extend(&output.stderr)),
            None => _ = std::io::stderr().write_all(&output.stderr),
        });
        if output.status.success() {
            return Ok(());
        }
        Err(Failed {
            failure: Failure::Fault(format!("{job} with '{name}' failed ({})", output.status)),
            messages: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }
}
