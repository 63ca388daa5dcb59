//! The part of gcc's command line that says what to make, from which files, and how to link them.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::dependencies::{Dependencies, Headers};
use crate::options::Action::{self, Flag, Suffixed, Valued};
use crate::options::{self, Options};
use crate::source::Language;
use crate::words;

/// Where to stop. If several are asked for, the earliest wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stop {
    Rules,
    Preprocessed,
    Checked,
    Graph,
    Llvm,
    Assembly,
    Object,
    #[default]
    Linked,
}

/// What `-E` shows of the macros.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum ShownMacros {
    #[default]
    None,
    /// `-dD`
    AmongText,
    /// `-dM`
    Alone,
}

/// The inputs and the linker's options, whose order matters.
pub(super) enum Item {
    Source(PathBuf, Language),
    /// An object or a library.
    Linked(PathBuf),
    LinkerOption(String),
}

#[derive(Default)]
pub(super) struct Call {
    pub(super) options: Options,
    pub(super) stop: Stop,
    pub(super) items: Vec<Item>,
    pub(super) output: Option<PathBuf>,
    pub(super) dependencies: Dependencies,
    pub(super) no_line_markers: bool,
    pub(super) macros: ShownMacros,
    /// The sources that are headers, of which gcc would make precompiled ones.
    pub(super) headers: Vec<PathBuf>,
    /// `-MG`
    makes_headers: bool,
    /// `-fpreprocessed`
    is_preprocessed: bool,
    pub(super) stack_usage: bool,
    /// An option that asks about the compiler, and for nothing to be compiled.
    pub(super) question: Option<String>,
    /// From `-x`.
    language: Option<String>,
}

const TABLE: &[(&str, Action<Call>)] = &[
    ("-c", Flag(|it| it.stop_at(Stop::Object))),
    ("-S", Flag(|it| it.stop_at(Stop::Assembly))),
    ("-E", Flag(|it| it.stop_at(Stop::Preprocessed))),
    ("-fsyntax-only", Flag(|it| it.stop_at(Stop::Checked))),
    ("--emit=graph", Flag(|it| it.stop_at(Stop::Graph))),
    ("--emit=llvm", Flag(|it| it.stop_at(Stop::Llvm))),
    ("-o", Valued(|it, path| it.output = Some(words::path(path)))),
    ("--output=", Valued(|it, path| it.output = Some(words::path(path)))),
    ("--output", Valued(|it, path| it.output = Some(words::path(path)))),
    ("-x", Valued(|it, name| it.language = Some(name.to_owned()).filter(|name| name != "none"))),
    ("-P", Flag(|it| it.no_line_markers = true)),
    ("-dM", Flag(|it| it.macros = ShownMacros::Alone)),
    ("-dD", Flag(|it| it.macros = ShownMacros::AmongText)),
    ("-fpreprocessed", Flag(|it| it.is_preprocessed = true)),
    ("-fno-preprocessed", Flag(|it| it.is_preprocessed = false)),
    ("--verbose", Flag(|it| it.options.verbose = true)),
    ("-v", Flag(|it| it.options.verbose = true)),
    ("-fstack-usage", Flag(|it| it.stack_usage = true)),
    ("-fno-stack-usage", Flag(|it| it.stack_usage = false)),
    ("-M", Flag(|it| it.only_rules(Headers::All))),
    ("-MM", Flag(|it| it.only_rules(Headers::User))),
    ("-MD", Flag(|it| it.dependencies.listed = Some(Headers::All))),
    ("-MMD", Flag(|it| it.dependencies.listed = Some(Headers::User))),
    ("-MG", Flag(|it| it.makes_headers = true)),
    ("-MP", Flag(|it| it.dependencies.phony = true)),
    ("-MF", Valued(|it, path| it.dependencies.file = Some(words::path(path)))),
    ("-MT", Valued(|it, target| it.dependencies.targets.push(target.to_owned()))),
    ("-MQ", Valued(|it, target| it.dependencies.targets.push(super::dependencies::quote(target)))),
    ("-l", Valued(|it, name| it.link(&[&format!("-l{name}")]))),
    ("-L", Valued(|it, folder| it.link(&[&format!("-L{folder}")]))),
    ("-T", Valued(|it, script| it.add_script(script))),
    ("--shared", Flag(|it| it.link(&["-shared"]))),
    ("--static", Flag(|it| it.link(&["-static"]))),
    ("-export-dynamic", Flag(|it| it.link(&["-rdynamic"]))),
    ("--entry=", Suffixed(|it, symbol| it.link(&["-e", symbol]))),
    ("-e", Valued(|it, symbol| it.link(&["-e", symbol]))),
    ("-u", Valued(|it, symbol| it.link(&["-u", symbol]))),
    ("-z", Valued(|it, keyword| it.link(&["-z", keyword]))),
    ("-Xlinker", Valued(|it, word| it.link(&["-Xlinker", word]))),
    ("-Wl,", Suffixed(|it, words| it.link(&[&format!("-Wl,{words}")]))),
    ("-B", Valued(|it, folder| it.link(&["-B", folder]))),
    ("-fuse-ld=", Suffixed(|it, name| it.link(&[&format!("-fuse-ld={name}")]))),
];

const LINKER_FLAGS: &str = "-shared -static -static-pie -static-libgcc -shared-libgcc -pie -no-pie -rdynamic -r -s -nostdlib -nostartfiles -nodefaultlibs -nodevicelib";
const QUESTIONS: &str = "--help --version -dumpversion -dumpfullversion -dumpmachine -print-* --print-*";
/// The extensions of sources that weir must not pass to the linker's driver, which would compile them itself.
const OTHER_SOURCES: &str = "cc cp cpp CPP cxx c++ C ii hh hpp hxx H hp h++ HPP tcc m mi mm mii M f F for FOR \
    ftn FTN fpp FPP f90 F90 f95 F95 f03 F03 f08 F08 d di dd go ads adb ll";

impl Call {
    /// An error is a message about a wrong call.
    pub(super) fn parse(arguments: Vec<String>, options: Options) -> Result<Call, String> {
        let mut call = Call { options, ..Call::default() };
        let mut words = expand(arguments)?.into_iter();
        while let Some(word) = words.next() {
            if word == "-" || !word.starts_with('-') {
                call.add_input(words::path(&word))?;
            } else if weir_graph::is_listed(QUESTIONS, &word) {
                call.question = Some(word);
            } else if LINKER_FLAGS.split(' ').any(|flag| flag == word) {
                call.link(&[&word]);
            } else if is_no_symbol(&word)
                || !call.options.accept(&word, &mut words)? && !options::apply(TABLE, &mut call, &word, &mut words)?
            {
                return Err(options::refusal(&word));
            } else if word == "-pthread" {
                call.link(&[&word]);
            }
        }
        call.settle().map(|()| call)
    }

    /// Carries out the options that depend on others, wherever they stood.
    fn settle(&mut self) -> Result<(), String> {
        if self.makes_headers {
            if self.stop != Stop::Rules {
                return Err("'-MG' needs '-M' or '-MM'".to_owned());
            }
            self.options.allow_missing_headers();
        }
        for item in self.items.iter_mut().filter(|_| self.is_preprocessed) {
            if let Item::Source(_, language @ Language::C) = item {
                *language = Language::Preprocessed;
            }
        }
        let files = self.items.iter().filter(|item| !matches!(item, Item::LinkerOption(_)));
        if !self.headers.is_empty() && self.headers.len() == files.count() {
            self.stop_at(Stop::Object);
        }
        self.options.check()
    }

    fn stop_at(&mut self, stop: Stop) {
        self.stop = self.stop.min(stop);
    }

    fn only_rules(&mut self, headers: Headers) {
        self.stop_at(Stop::Rules);
        self.dependencies.listed = Some(headers);
    }

    fn link(&mut self, words: &[&str]) {
        self.items.extend(words.iter().map(|&word| Item::LinkerOption(word.to_owned())));
    }

    /// `-Ttext=ADDRESS` and its kin name no script.
    fn add_script(&mut self, script: &str) {
        match script.split_once('=') {
            Some(("text" | "data" | "bss", _)) => self.link(&[&format!("-Wl,-T{script}")]),
            _ => self.link(&["-T", script]),
        }
    }

    fn add_input(&mut self, path: PathBuf) -> Result<(), String> {
        let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
        if self.language.as_deref().map_or(extension == "h", |name| name == "c-header") {
            self.headers.push(path.clone());
        }
        let item = match self.language.as_deref().map(Language::named).transpose()?.or_else(|| Language::of(&path)) {
            Some(language) => Item::Source(path, language),
            None if OTHER_SOURCES.split_whitespace().any(|other| other == extension) => {
                return Err(format!(
                    "weir cannot compile '{}': it takes .c, .i, .s, .S, .weir and .ll files",
                    path.display()
                ));
            }
            None => Item::Linked(path),
        };
        self.items.push(item);
        Ok(())
    }
}

/// Whether a word begins as `-eSYMBOL` or `-uSYMBOL` does, but is the name of some other option, such as `-emit-llvm`.
fn is_no_symbol(word: &str) -> bool {
    let symbol = word.strip_prefix("-e").or(word.strip_prefix("-u"));
    symbol.is_some_and(|it| it.contains(['-', '='])) && word != "-export-dynamic"
}

/// Replaces each `@FILE` by the words in it, and each `-Wp,` by the options that it passes.
fn expand(arguments: Vec<String>) -> Result<Vec<String>, String> {
    const MAX_FILES: u32 = 1000;
    let (mut pending, mut words, mut files) = (VecDeque::from(arguments), Vec::new(), 0);
    while let Some(word) = pending.pop_front() {
        if let Some(path) = word.strip_prefix('@') {
            files += 1;
            if files > MAX_FILES {
                return Err(format!("more than {MAX_FILES} '@' files are named; does '{path}' name itself?"));
            }
            let text =
                crate::source::read(&words::path(path)).map_err(|error| format!("cannot read '{path}': {error}"))?;
            let inside = shlex::split(&words::from_bytes(&text));
            let inside = inside.ok_or_else(|| format!("'{path}' has an unclosed quote"))?;
            inside.into_iter().rev().for_each(|word| pending.push_front(word));
        } else if let Some(list) = word.strip_prefix("-Wp,") {
            for passed in list.split(',') {
                words.push(passed.to_owned());
                words.extend(matches!(passed, "-MD" | "-MMD").then(|| "-MF".to_owned()));
            }
        } else if word != "-Xpreprocessor" {
            words.push(word);
        }
    }
    Ok(words)
}
