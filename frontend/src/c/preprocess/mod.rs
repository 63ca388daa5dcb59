//! The preprocessor: from files to the tokens that the parser reads, or to the text of `-E`.
//!
//! It is pulled one token at a time. `include` reads files and meets the directives, and `expand` sits above it
//! and replaces macros.

mod condition;
mod directive;
mod embed;
mod expand;
mod include;
mod lexer;
mod macros;
mod predefined;
mod print;
mod target_uses;

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use weir_graph::DataModel;

use super::diagnostic::{Fault, Result, fail};
use super::names::{Name, Names};
use super::source::{Place, Sources, Text};
use super::token::{Keyword, Kind, Token};
use super::warning::Warning;
use super::{Files, Header, Input, Options};
use include::{Found, OpenFile};
use macros::{Computed, Form, Macro, Macros};
pub use predefined::target_macros;
pub(crate) use predefined::{Measure, measured_by};
pub(crate) use target_uses::{Pin, TargetUses};

/// The most tokens that a translation unit may have after preprocessing.
const MAX_TOKENS: usize = 1 << 27;

/// A preprocessed translation unit.
pub(crate) struct Stream {
    /// The last is `Kind::End`.
    pub(crate) tokens: Vec<Token>,
    /// The words of each pragma with a `Kind::End` after them, and the index of the token that it precedes.
    pub(crate) pragmas: Vec<(usize, Vec<Token>)>,
}

type Loaded = Option<(Rc<Path>, Rc<Text>)>;

pub(crate) struct Preprocessor<'a> {
    pub(crate) names: Names,
    pub(crate) sources: Sources,
    pub(crate) warnings: Vec<Fault>,
    pub(crate) headers: Vec<Header>,
    pub(crate) target_uses: TargetUses,
    options: &'a Options,
    model: &'a DataModel,
    files: &'a dyn Files,
    main_path: Rc<Path>,

    file: OpenFile,
    includers: Vec<OpenFile>,
    loaded: FxHashMap<OsString, Loaded>,
    /// Whether each folder that has been asked for may exist.
    folders: FxHashMap<OsString, bool>,
    is_passed_over: Vec<bool>,
    guards: FxHashMap<*const Text, Name>,
    once: FxHashMap<OsString, Vec<Rc<Text>>>,
    in_directive: bool,

    macros: Macros,
    pushed_macros: FxHashMap<Name, Vec<Option<Macro>>>,
    /// Tokens to be read before any more of the file, the next one last.
    pending: Vec<Token>,
    /// Empty buffers, kept for their capacity.
    spare: Vec<Vec<Token>>,
    argument_depth: u32,
    /// The work of expansion since a token was last read from a file.
    produced: usize,
    counter: usize,
    /// For `-dD`: the `#define` and `#undef` lines that have been read and not yet printed.
    pub(crate) definitions: Option<Vec<(Place, Vec<u8>)>>,

    /// The offsets of the definitions that differ between targets.
    target_text: Range<u32>,
}

impl<'a> Preprocessor<'a> {
    /// With a pin it reads natively, and without one portably: see [`target_uses`].
    pub(crate) fn new(input: Input<'a>, pin: Option<Pin>) -> Result<Preprocessor<'a>> {
        let Input { options, model, files, .. } = input;
        let unusable = |problem: &str| Fault::nowhere(format!("'{}' {problem}", input.path.display()));
        let text = Rc::new(Text::new(input.text, options.trigraphs).map_err(unusable)?);
        let (path, mut sources) = (Rc::<Path>::from(input.path), Sources::default());
        let start =
            sources.add(path.clone(), text.clone(), None, false).ok_or_else(|| unusable("is larger than 1 GiB"))?;
        let main = Found { path: path.clone(), text, resume: None, system: false };
        let mut target_uses = TargetUses::default();
        target_uses.pinned = pin;
        Ok(Preprocessor {
            names: Names::new(),
            sources,
            warnings: Vec::new(),
            headers: Vec::new(),
            target_uses,
            options,
            model,
            files,
            main_path: path,
            file: OpenFile::new(main, start, options.standard),
            includers: Vec::new(),
            loaded: FxHashMap::default(),
            folders: FxHashMap::default(),
            is_passed_over: include::passed_over(options),
            guards: FxHashMap::default(),
            once: FxHashMap::default(),
            in_directive: false,
            macros: Macros::default(),
            pushed_macros: FxHashMap::default(),
            pending: Vec::new(),
            spare: Vec::new(),
            argument_depth: 0,
            produced: 0,
            counter: 0,
            definitions: None,
            target_text: 0..0,
        })
    }

    /// Arranges for the predefined macros and the command line to be read before the main file.
    pub(crate) fn start(&mut self) -> Result<()> {
        if self.options.preprocessed {
            return Ok(());
        }
        for (name, computed) in Computed::ALL {
            let definition = Macro { form: Form::Computed(computed), body: 0..0, place: Place::default() };
            self.macros.set(self.names.intern(name.as_bytes()), Some(definition));
        }
        self.learn_machine_names();
        self.enter_text("<command line>", &predefined::command_line(self.options))?;
        let (mut language, mut target) =
            (predefined::language(self.options), predefined::target(self.options, self.model));
        if self.options.only_standard_macros {
            language = language.split_inclusive('\n').filter(|line| line.starts_with("#define __STDC")).collect();
            target.clear();
        }
        self.enter_text("<built-in>", language.as_bytes())?;
        self.enter_text("<built-in>", target.as_bytes())?;
        let start = self.file.lexer.place().offset;
        self.target_text = start..start + target.len() as u32;
        while !self.options.macro_files.is_empty() {
            let token = self.next()?;
            if token.kind == Kind::End || token.spelling(&self.names) == predefined::END_OF_MACROS {
                break;
            }
        }
        Ok(())
    }

    fn warn(&mut self, kind: Warning, place: Place, message: String) -> Option<&mut Fault> {
        self.warnings.push(Fault::warning(kind, self.options.warnings.severity(kind), place, message)?);
        self.warnings.last_mut()
    }

    fn enter_text(&mut self, name: &str, text: &[u8]) -> Result<()> {
        let text = Text::new(text, false).map_err(|problem| Fault::nowhere(format!("{name} {problem}")))?;
        self.enter_file(Found { path: Path::new(name).into(), text: Rc::new(text), resume: None, system: false }, None)
    }

    /// Reads the whole input, and tells keywords from other identifiers.
    pub(crate) fn tokens(&mut self) -> Result<Stream> {
        let keywords = self.keywords();
        let mut stream = Stream { tokens: Vec::new(), pragmas: Vec::new() };
        loop {
            let mut token = self.next()?;
            match token.kind {
                Kind::Identifier => {
                    if let Some(&Some(keyword)) = keywords.get(token.name.index()) {
                        token.kind = Kind::Keyword(keyword);
                    }
                }
                Kind::Pragma => {
                    let text = self.names.bytes(token.name).to_vec();
                    let mut words = self.pragma_tokens(&text, token.place);
                    words.push(Token { kind: Kind::End, ..token });
                    stream.pragmas.push((stream.tokens.len(), words));
                    continue;
                }
                Kind::Stray => match self.names.bytes(token.name) {
                    [byte] if !b"\"'".contains(byte) => {
                        fail!(token.place, "stray '{}' in the program", byte.escape_ascii())
                    }
                    _ => fail!(token.place, "this quote is never closed"),
                },
                _ if stream.tokens.len() >= MAX_TOKENS => {
                    fail!(token.place, "the file has more than {MAX_TOKENS} tokens")
                }
                Kind::End => {
                    stream.tokens.push(token);
                    break;
                }
                _ => {}
            }
            stream.tokens.push(token);
        }
        self.blame_header();
        Ok(stream)
    }

    /// For each of the first names, the keyword that it spells in this dialect.
    fn keywords(&mut self) -> Vec<Option<Keyword>> {
        let standard = self.options.standard;
        let mut keywords = Vec::new();
        let refused = self.options.extensions.refused_words.iter().map(|&text| (text, Keyword::Refused));
        for (text, keyword) in Keyword::SPELLINGS.iter().copied().chain(refused) {
            let reserved = match text {
                "asm" => standard.gnu,
                "typeof" => standard.gnu || standard.is_c23(),
                "alignas" | "alignof" | "bool" | "constexpr" | "false" | "nullptr" | "static_assert"
                | "thread_local" | "true" | "typeof_unqual" => standard.is_c23(),
                "inline" => standard.gnu || standard.year >= 1999,
                "restrict" => standard.year >= 1999,
                "__flash" => self.options.extensions.flash,
                _ => true,
            };
            let name = self.names.intern(text.as_bytes());
            keywords.resize(self.names.len(), None);
            keywords[name.index()] = reserved.then_some(keyword);
        }
        keywords
    }
}
