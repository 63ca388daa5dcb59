//! What the options say about joining graphs, and which of them an object keeps with its graph for the link.

use super::spelling::{PARTING, SHARED, has_row};
use super::{Options, Position};
use crate::profile::Profiling;

impl Options {
    /// Keeps an option that shapes the code, and is not in the graph.
    pub(super) fn note_code_word(&mut self, word: &str) {
        if (has_row(PARTING, word) || has_row(SHARED, word)) && !word.contains([' ', '\n']) {
            self.code_words.push(word.to_owned());
        }
    }

    /// Profiles and decisions name a function by its file, so with them each file is compiled alone.
    pub(crate) fn may_join(&self) -> bool {
        self.lto != Some(false) && matches!(self.profiling, Profiling::Off) && self.decisions_file.is_none()
    }

    /// Whether an object is to have its graph in it. A link could not repeat a cost file or the assembler's options.
    pub(crate) fn carries_graph(&self) -> bool {
        self.lto == Some(true) && self.may_join() && !self.has_own_costs() && self.assembler_flags.is_empty()
    }

    /// The options for the graph of an object, from its target's name and its own options. Where those say nothing, the
    /// link's hold. `None` if this link cannot compile it.
    pub(crate) fn for_carried(&self, words: &[String]) -> Option<Options> {
        let (target, words) = words.split_first()?;
        let mut options = self.clone();
        // A graph spells out a sign that was chosen for it.
        options.c.signed_char = None;
        let takes_all = words.iter().all(|word| options.accept(word, &mut std::iter::empty()) == Ok(true));
        (takes_all && options.machine() == target && options.check().is_ok()).then_some(options)
    }

    pub(crate) fn compiles_like(&self, other: &Options) -> bool {
        fn parting(options: &Options) -> Vec<&String> {
            let words = options.code_words.iter().enumerate().filter(|(_, word)| has_row(PARTING, word));
            let last = words.filter(|&(index, word)| !options.code_words[index + 1..].contains(word));
            let mut words: Vec<&String> = last.map(|(_, word)| word).collect();
            words.sort_by_key(|word| word.split('=').next());
            words
        }
        (self.goal, self.c.signed_char, parting(self)) == (other.goal, other.c.signed_char, parting(other))
    }

    /// For code that turns out to be part of an executable.
    pub(crate) fn leave_libraries(&mut self) {
        self.position = self.position.min(Position::Executable);
    }

    /// Makes the code fit for a file with these other options too.
    pub(crate) fn also_serve(&mut self, other: &Options) {
        self.position = self.position.max(other.position);
        self.frame_pointer |= other.frame_pointer;
        self.function_sections |= other.function_sections;
        self.data_sections |= other.data_sections;
    }
}
