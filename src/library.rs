//! Compiles C from memory, for programs that use weir as a library.

use std::fmt;

use crate::driver::{late_fault, object_by, placed};
use crate::options::Options;
use crate::pipeline::{self, STACK_SIZE};
use crate::source::{Language, Source};

/// Why [`compile`] gave no object. It displays as the message that the command line would print.
#[derive(Clone, Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Compiles one C source to an ELF object, and drops its warnings.
///
/// `options` are the preprocessor, target, `-O`, `-W` and `-f` options of `weir cc`. Headers are read from disk. A source with
/// inline assembly needs the platform's assembler.
///
/// ```
/// let object = weir::compile("int twice(int x) { return 2 * x; }", &["-Os", "--target=avr"])?;
/// assert!(object.starts_with(b"\x7fELF"));
///
/// let error = weir::compile("int f(void) { return y; }", &[]).unwrap_err();
/// assert!(error.to_string().contains("'y' is not declared"));
/// # Ok::<(), weir::Error>(())
/// ```
pub fn compile(source: &str, options: &[&str]) -> Result<Vec<u8>, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || object(source, options));
        let thread = thread.map_err(|error| format!("cannot make a thread with a large stack: {error}"))?;
        thread.join().unwrap_or_else(|_| Err(crate::crash::message("in the front end")))
    })
    .map_err(Error)
}

fn object(text: &str, words: &[&str]) -> Result<Vec<u8>, String> {
    let (mut options, mut words) = (Options::default(), words.iter().map(|&word| word.to_owned()));
    while let Some(word) = words.next() {
        if !options.accept(&word, &mut words)? {
            return Err(crate::options::refusal(&word));
        }
    }
    options.check()?;
    let outcome = Source { path: "<source>".into(), text: text.into(), language: Language::C }.translate(&options);
    if let Some(error) = outcome.warnings.iter().find(|it| it.is_error) {
        return Err(error.to_string());
    }
    let unit = outcome.result.map_err(|error| error.to_string())?;
    let files = unit.module.files.clone();
    let compiled = object_by(unit, &options, |unit, product| {
        pipeline::compile(unit.module, unit.flows, &options, product, &()).map_err(|it| late_fault(it, &files))
    });
    let compiled = compiled.map_err(|failure| failure.message().unwrap_or_default().to_owned())?;
    match compiled.warnings.first().filter(|_| options.warnings.are_errors && !options.warnings.are_silenced) {
        Some(warning) => Err(placed(warning, &files)),
        None => Ok(compiled.bytes),
    }
}
