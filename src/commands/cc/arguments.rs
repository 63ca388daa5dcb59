//! The part of gcc's command line that says what to make, from which files, and how to link them.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::dependencies::Dependencies;
use crate::options::Action::{self, Flag, Suffixed, Valued};
use crate::options::{self, Options};
use crate::source::Language;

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
    pub(super) list_macros: bool,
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
    ("-o", Valued(|it, path| it.output = Some(path.into()))),
    ("--output=", Valued(|it, path| it.output = Some(path.into()))),
    ("--output", Valued(|it, path| it.output = Some(path.into()))),
    ("-x", Valued(|it, name| it.language = Some(name.to_owned()).filter(|name| name != "none"))),
    ("-P", Flag(|it| it.no_line_markers = true)),
    ("-dM", Flag(|it| it.list_macros = true)),
    ("-v", Flag(|it| it.options.verbose = true)),
    ("-fstack-usage", Flag(|it| it.stack_usage = true)),
    ("-fno-stack-usage", Flag(|it| it.stack_usage = false)),
    ("-M", Flag(|it| it.only_rules(true))),
    ("-MM", Flag(|it| it.only_rules(false))),
    ("-MD", Flag(|it| it.dependencies.enable(true))),
    ("-MMD", Flag(|it| it.dependencies.enable(false))),
    ("-MP", Flag(|it| it.dependencies.phony = true)),
    ("-MF", Valued(|it, path| it.dependencies.file = Some(path.into()))),
    ("-MT", Valued(|it, target| it.dependencies.targets.push(target.to_owned()))),
    ("-MQ", Valued(|it, target| it.dependencies.targets.push(super::dependencies::quote(target)))),
    ("-l", Valued(|it, name| it.link(&[&format!("-l{name}")]))),
    ("-L", Valued(|it, folder| it.link(&[&format!("-L{folder}")]))),
    ("-T", Valued(|it, script| it.add_script(script))),
    ("-e", Valued(|it, symbol| it.link(&["-e", symbol]))),
    ("-u", Valued(|it, symbol| it.link(&["-u", symbol]))),
    ("-z", Valued(|it, keyword| it.link(&["-z", keyword]))),
    ("-Xlinker", Valued(|it, word| it.link(&["-Xlinker", word]))),
    ("-Wl,", Suffixed(|it, words| it.link(&[&format!("-Wl,{words}")]))),
    ("-B", Valued(|it, folder| it.link(&["-B", folder]))),
    ("-fuse-ld=", Suffixed(|it, name| it.link(&[&format!("-fuse-ld={name}")]))),
];

const LINKER_FLAGS: &str = "-shared -static -static-pie -static-libgcc -pie -no-pie -rdynamic -r -s -nostdlib -nostartfiles -nodefaultlibs -nodevicelib";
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
                call.add_input(word.into())?;
            } else if options::is_listed(QUESTIONS, &word) {
                call.question = Some(word);
            } else if LINKER_FLAGS.split(' ').any(|flag| flag == word) {
                call.link(&[&word]);
            } else if !call.options.accept(&word, &mut words)? && !options::apply(TABLE, &mut call, &word, &mut words)?
            {
                return Err(format!("unknown option '{word}'"));
            } else if word == "-pthread" {
                call.link(&[&word]);
            }
        }
        call.options.check().map(|()| call)
    }

    fn stop_at(&mut self, stop: Stop) {
        self.stop = self.stop.min(stop);
    }

    fn only_rules(&mut self, system_headers: bool) {
        self.stop_at(Stop::Rules);
        self.dependencies.enable(system_headers);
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
            let text = crate::source::read(path.as_ref()).map_err(|error| format!("cannot read '{path}': {error}"))?;
            let inside = std::str::from_utf8(&text).ok().and_then(shlex::split);
            let inside = inside.ok_or_else(|| format!("'{path}' is not UTF-8, or has an unclosed quote"))?;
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
