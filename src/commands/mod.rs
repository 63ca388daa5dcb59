//! The commands of the `weir` program, and how they start and write.

pub mod cc;
mod explain;
mod graph;
mod interpret;
mod layout;
mod manual;
mod run;
mod simulate;
mod sweep;
mod targets;
mod tune;
mod view;
mod weir;

pub use weir::dispatch;
pub(crate) use weir::dispatch_with;

use std::path::Path;
use std::process::ExitCode;

pub use crate::failure::Failure;
use crate::pipeline;

/// Runs a command on the program's arguments, on a stack that is deep enough for the compiler.
pub fn main(command: impl FnOnce(Vec<String>) -> Result<(), Failure> + Send + 'static) -> ExitCode {
    // SAFETY: this is the first thing that a program does.
    unsafe { crate::jobs::Budget::inherit() };
    crate::crash::listen();
    let run = move || {
        command(std::env::args_os().skip(1).map(|it| crate::words::from_bytes(it.as_encoded_bytes())).collect())
    };
    let result = match std::thread::Builder::new().stack_size(pipeline::STACK_SIZE).spawn(run) {
        Ok(thread) => thread
            .join()
            .unwrap_or_else(|_| Err(Failure::Fault(crate::crash::message("in the front end or the command")))),
        Err(error) => Err(Failure::Fault(format!("cannot make a thread with a large stack: {error}"))),
    };
    ExitCode::from(result.map_or_else(|failure| failure.report(), |()| 0))
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    crate::output::write(path, bytes).map_err(Failure::Fault)
}

fn check_is_no_input<'a>(output: Option<&Path>, inputs: impl IntoIterator<Item = &'a Path>) -> Result<(), Failure> {
    let Some((output, real)) = output.and_then(|it| Some((it, it.canonicalize().ok().filter(|real| real.is_file())?)))
    else {
        return Ok(());
    };
    match inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|it| it == real)) {
        true => Err(Failure::Usage(format!("the output '{}' is also an input", output.display()))),
        false => Ok(()),
    }
}
