//! Turns a panic into a message that names the function and the stage, and says how to report it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use weir_graph::{Diagnostic, GlobalId, Location, Module};

use crate::stage::Stage;

pub(crate) const ADVICE: &str = "This is a bug in weir, not in the input. Please report it to weir's maintainers, with \
    the command line, the output of `weir-cc --version` and the source as `-E` writes it. `-O0` or `-fno-rule=NAME` may get \
    round it.";

/// What the first panic said, and where it was.
static CAUSE: Mutex<Option<String>> = Mutex::new(None);

/// What unwinds out of the work on one function.
struct Crash(Stage, GlobalId);

/// Keeps a panic's words for the message. With `RUST_BACKTRACE` they are also printed as usual.
pub(crate) fn listen() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map_or(String::new(), |it| format!(" ({}:{})", it.file(), it.line()));
        let payload = panic.payload();
        let words = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        if let Ok(mut cause) = CAUSE.lock() {
            cause.get_or_insert(format!("{}{place}", words.unwrap_or_default()));
        }
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|it| it != "0") {
            usual(panic);
        }
    }));
}

/// The message for a panic. `when` follows "internal error".
pub(crate) fn message(when: &str) -> String {
    let cause = CAUSE.lock().ok().and_then(|mut cause| cause.take()).unwrap_or_default();
    format!("internal error {when}: {cause}\n{ADVICE}")
}

/// Runs one stage of one function.
pub(crate) fn during<T>(stage: Stage, function: GlobalId, work: impl FnOnce() -> T) -> T {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| panic::resume_unwind(Box::new(Crash(stage, function))))
}

/// Runs the stages of a module.
pub(crate) fn guarded<T>(
    module: &mut Module,
    work: impl FnOnce(&mut Module) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    panic::catch_unwind(AssertUnwindSafe(|| work(module))).unwrap_or_else(|payload| {
        let Some(&Crash(stage, function)) = payload.downcast_ref() else {
            return Err(Diagnostic { at: Location::NONE, message: message("in a stage of the whole module") });
        };
        let when = format!("in '{}' at the stage `{}`", module[function].name, stage.name());
        Err(Diagnostic { at: module[function].at, message: message(&when) })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_names_its_function_and_stage() {
        let text =
            "weir 4 portable\nfile \"a.c\"\nsignature s0 = () void\nglobal @\"f\" imported callable s0 at 0:3:6\nend\n";
        let mut module = weir_graph::text::parse(text.as_bytes()).unwrap();
        let crash =
            |_: &mut Module| during(Stage::Decided, GlobalId::new(0), || -> Result<(), Diagnostic> { panic!() });
        let fault = guarded(&mut module, crash).unwrap_err();
        assert!(
            fault.message.starts_with("internal error in 'f' at the stage `decided`")
                && fault.message.ends_with(ADVICE)
        );
        assert_eq!(fault.at.line, 3);
    }
}
