//! The commands of the `weir` program, and what they share: how they fail, and how they report on the source.

pub mod cc;

use std::ffi::OsString;
use std::process::ExitCode;

use weir_frontend::c::Outcome;

use crate::options::Options;
use crate::pipeline;

/// Why a command did not succeed.
#[derive(Debug)]
pub enum Failure {
    /// A wrong call.
    Usage(String),
    /// A fault in the input, or a tool that failed.
    Fault(String),
    /// The same, when the message has been printed already.
    Reported,
}

impl Failure {
    /// Prints the message, and gives the exit status.
    fn report(&self) -> u8 {
        if let Failure::Usage(message) | Failure::Fault(message) = self {
            eprintln!("weir: error: {message}");
        }
        if let Failure::Usage(_) = self { 2 } else { 1 }
    }
}

/// Runs a command on the program's arguments, on a stack that is deep enough for the compiler.
pub fn main(command: fn(Vec<String>) -> Result<(), Failure>) -> ExitCode {
    let run = move || {
        let arguments = std::env::args_os().skip(1).map(OsString::into_string).collect::<Result<_, _>>();
        command(arguments.map_err(|word| Failure::Usage(format!("the argument '{}' is not UTF-8", word.display())))?)
    };
    let result = match std::thread::Builder::new().stack_size(pipeline::STACK_SIZE).spawn(run) {
        Ok(thread) => {
            thread.join().unwrap_or_else(|_| Err(Failure::Fault("this is a bug in weir, not in the input".to_owned())))
        }
        Err(error) => Err(Failure::Fault(format!("cannot make a thread with a large stack: {error}"))),
    };
    ExitCode::from(result.map_or_else(|failure| failure.report(), |()| 0))
}

/// The `weir` program: its first argument names the command.
pub fn dispatch(mut arguments: Vec<String>) -> Result<(), Failure> {
    match arguments.first().map(String::as_str) {
        Some("cc") => cc::run(arguments.split_off(1)),
        Some("--version" | "--help") => cc::run(arguments),
        Some(unknown) => Err(Failure::Usage(format!("unknown command '{unknown}'; try 'weir cc --help'"))),
        None => Err(Failure::Usage("no command is given; try 'weir cc --help'".to_owned())),
    }
}

/// Prints the front end's diagnostics, and gives its result.
pub(crate) fn conclude<T>(outcome: Outcome<T>, options: &Options) -> Result<T, Failure> {
    let warnings = if options.no_warnings { &[][..] } else { &outcome.warnings };
    for diagnostic in warnings.iter().chain(outcome.result.as_ref().err()) {
        eprintln!("{diagnostic}");
    }
    match outcome.result {
        Ok(_) if options.warnings_are_errors && !warnings.is_empty() => {
            Err(Failure::Fault("-Werror makes these warnings errors".to_owned()))
        }
        result => result.map_err(|_| Failure::Reported),
    }
}

/// A fault that a stage after the front end found. `files` are the module's.
pub(crate) fn late_fault(diagnostic: weir_graph::Diagnostic, files: &[String]) -> Failure {
    let weir_graph::Diagnostic { at, message } = diagnostic;
    Failure::Fault(match files.get(usize::from(at.file)) {
        Some(file) if at.line > 0 => format!("{file}:{}:{}: {message}", at.line, at.column),
        _ => message,
    })
}
