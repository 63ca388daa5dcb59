//! What the preprocessor learns of the target on the source's behalf, and so what the module must assume.
//!
//! A file is first read *portably*: weir's own `<stdint.h>` and `<limits.h>` do not go on to the C library's, and a
//! macro such as `__SIZE_TYPE__` stays a name, which the checker knows as a typedef. That reading is given up at the
//! first system header, or if the source wants more of those two headers than C promises. The file is then read
//! *natively*, as any compiler would, and is tied to its target.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use weir_graph::IntName;

use super::{Preprocessor, predefined};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::{Keyword, Kind, Token};
use crate::c::{Input, OWN_HEADERS};

/// Where and why a source became specific to its machine.
#[derive(Clone, Copy)]
pub(crate) struct Pin {
    pub(crate) place: Place,
    pub(crate) reason: &'static str,
}

#[derive(Default)]
pub(crate) struct TargetUses {
    /// Present just if the file is read natively.
    pub(crate) pinned: Option<Pin>,
    /// The macros, such as `__INT_MAX__`, whose values an `#if` has read.
    pub(crate) measures: Vec<(Name, Place)>,
    /// The target's other macros that were tested or expanded, with their bodies.
    pub(crate) macros: Vec<(Name, Option<String>, Place)>,
    /// The macros that were left as the names of types.
    pub(crate) types: Vec<(Name, IntName)>,
    /// Whether this portable reading is not what the source means.
    pub(crate) is_given_up: bool,
    /// The C library's headers that this portable reading has left out.
    pub(super) left_out: Vec<PathBuf>,
    /// The macros that only some targets define.
    machine_names: FxHashSet<Name>,
    /// The names that were tested while they were no macros.
    sought: FxHashSet<Name>,
    noted: FxHashSet<Name>,
    bodies: Option<FxHashMap<String, String>>,
}

/// The macros that name one part or one extension of a machine begin so.
const FAMILIES: [&str; 4] = ["__AVR", "__MSP430", "__riscv", "__ARM_"];

impl Preprocessor<'_> {
    pub(super) fn is_portable(&self) -> bool {
        self.target_uses.pinned.is_none()
    }

    pub(super) fn learn_machine_names(&mut self) {
        let own = self.options.target_macros.iter().map(|text| text.split(['=', '(']).next().unwrap_or_default());
        let foreign = self.options.foreign_macros.iter().map(String::as_str).chain(predefined::SOMETIMES_DEFINED);
        self.target_uses.machine_names = own.chain(foreign).map(|name| self.names.intern(name.as_bytes())).collect();
    }

    pub(super) fn is_defined(&mut self, name: Token) -> bool {
        let is_own = self.macros.get(name.name).map(|it| self.target_text.contains(&it.place.offset));
        let is_machine = self.target_uses.machine_names.contains(&name.name);
        let matters = match is_own {
            Some(is_own) => is_own && is_machine,
            // A native module is tied to its target already, and what is defined tells its part.
            None if !self.is_portable() => false,
            None => is_machine || FAMILIES.iter().any(|it| self.names.bytes(name.name).starts_with(it.as_bytes())),
        };
        if is_own.is_none() && self.is_portable() {
            self.target_uses.sought.insert(name.name);
        }
        if matters {
            self.note_macro(name.name, name.place);
        }
        is_own.is_some()
    }

    pub(super) fn note_char_sign(&mut self, place: Place) {
        let name = self.names.intern(b"__CHAR_UNSIGNED__");
        self.note_macro(name, place);
    }

    fn note_macro(&mut self, name: Name, place: Place) {
        let (text, uses) = (self.names.text(name), &mut self.target_uses);
        // The module spells out a sign that an option has chosen.
        if !(text == "__CHAR_UNSIGNED__" && self.options.signed_char.is_some()) && uses.noted.insert(name) {
            let bodies = uses.bodies.get_or_insert_with(|| predefined::target_macros(self.options, self.model));
            uses.macros.push((name, bodies.get(&*text).cloned(), place));
        }
    }

    /// Notes the use of one of the target's macros, and says whether to expand it.
    pub(super) fn use_target_macro(&mut self, name: Token) -> bool {
        let text = self.names.text(name.name);
        if !self.is_portable() {
            self.is_defined(name);
        } else if let Some(integer) = predefined::type_named(&text) {
            if self.target_uses.noted.insert(name.name) {
                self.target_uses.types.push((name.name, integer));
            }
            return false;
        } else if predefined::measured_by(&text).is_none() {
            self.note_macro(name.name, name.place);
        }
        true
    }

    /// Notes what a token reveals of the target, where its value or its spelling is read at once.
    pub(super) fn note_read(&mut self, token: Token) {
        if !self.is_portable() {
            return;
        }
        if token.kind == Kind::Identifier {
            self.target_uses.is_given_up |= self.target_uses.types.iter().any(|kept| kept.0 == token.name);
        } else if self.target_text.contains(&token.place.offset) {
            self.target_uses.measures.extend(self.sources.expansion(token.place).map(|it| (it.name, token.place)));
        }
    }

    /// Whether this portable reading has anything that a native one would have otherwise.
    pub(crate) fn has_abstracted(&self) -> bool {
        let uses = &self.target_uses;
        !uses.types.is_empty() || !uses.left_out.is_empty() || self.names.find(b"__builtin_va_list").is_some()
    }

    /// Whether the source names a macro, such as `PATH_MAX`, that only the headers which were left out define.
    pub(crate) fn misses_library(&self, input: Input<'_>) -> bool {
        if self.target_uses.left_out.is_empty() {
            return false;
        }
        let includes = self.target_uses.left_out.iter().map(|header| format!("#include <{}>\n", header.display()));
        let text = format!("#undef _GNU_SOURCE\n#define _GNU_SOURCE\n{}", includes.collect::<String>());
        let pin = Some(Pin { place: Place::default(), reason: "" });
        let Ok(mut library) = Preprocessor::new(Input { text: text.as_bytes(), ..input }, pin) else { return true };
        if library.start().and_then(|()| library.tokens()).is_err() {
            return true;
        }
        let is_users = |path: &Path| !path.starts_with(OWN_HEADERS) && path != Path::new("<built-in>");
        let is_missed = |name: Name| match self.macros.get(name) {
            Some(_) if self.names.bytes(name) == b"MB_LEN_MAX" => self.sources.has_expanded(name),
            // The source's own definition would hide the library's, unless it asked first.
            Some(own) => {
                is_users(&self.sources.inclusion(own.place.offset).path) && self.target_uses.sought.contains(&name)
            }
            None => self
                .sources
                .inclusions
                .iter()
                .any(|it| is_users(&it.path) && has_word(&it.text.bytes, self.names.bytes(name))),
        };
        library.macros.iter().any(|(name, definition)| {
            let (file, spelling) = (library.sources.inclusion(definition.place.offset), library.names.bytes(name));
            // A library may define a keyword away, for older compilers.
            let is_keyword = || Keyword::SPELLINGS.iter().any(|keyword| keyword.0.as_bytes() == spelling);
            is_foreign(&file.path, file.system)
                && self.names.find(spelling).is_some_and(|it| !is_keyword() && is_missed(it))
        })
    }

    /// Makes a native module point to the line of the user's that brought in the first system header.
    pub(super) fn blame_header(&mut self) {
        let first = self.sources.inclusions.iter().find(|it| is_foreign(&it.path, it.system));
        let includers = std::iter::successors(first.and_then(|it| it.included_at), |place| {
            let includer = self.sources.inclusion(place.offset);
            includer.included_at.filter(|_| includer.system)
        });
        if let Some(place) = includers.last() {
            self.target_uses.pinned = Some(Pin { place, reason: "it needs a system header" });
        }
    }
}

fn has_word(text: &[u8], word: &[u8]) -> bool {
    let continues = |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
    memchr::memmem::find_iter(text, word)
        .any(|at| !continues(text[..at].last()) && !continues(text.get(at + word.len())))
}

/// Whether a header is one of the target's, as opposed to the user's or weir's own.
pub(super) fn is_foreign(path: &Path, is_system: bool) -> bool {
    is_system && !path.starts_with(OWN_HEADERS)
}
