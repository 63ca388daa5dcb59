//! What the options say about joining graphs, and which of them an object keeps with its graph for the link.

use super::{Options, is_listed};
use crate::profile::Profiling;

/// Graphs are joined only if they were compiled with the same of these, and for the same goal.
const PARTING: &str = "-m* -fchoose=* -freconstruct=* -fno-rule=* -fstack-protector* -fno-stack-protector \
    -ffast-math -fno-fast-math -Ofast -fassociative-math -fno-associative-math -funsafe-math-optimizations \
    -fno-unsafe-math-optimizations -ffinite-math-only -fno-finite-math-only -ftree-vectorize -fno-tree-vectorize \
    -fvectorize -fno-vectorize";
/// One object can serve files that differ in these.
const SHARED: &str = "-O* -fPIC -fpic -fPIE -fpie -fno-PIC -fno-pic -fno-PIE -fno-pie -fomit-frame-pointer \
    -fno-omit-frame-pointer -ffunction-sections -fno-function-sections -fdata-sections -fno-data-sections -g -g1 -g2 -g3 \
    -g0 -ggdb* -gdwarf*";

impl Options {
    /// Keeps an option that shapes the code, and is not in the graph.
    pub(super) fn note_code_word(&mut self, word: &str) {
        if (is_listed(PARTING, word) || is_listed(SHARED, word)) && !word.contains([' ', '\n']) {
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
            let words = options.code_words.iter().enumerate().filter(|(_, word)| is_listed(PARTING, word));
            let last = words.filter(|&(index, word)| !options.code_words[index + 1..].contains(word));
            let mut words: Vec<&String> = last.map(|(_, word)| word).collect();
            words.sort_by_key(|word| word.split('=').next());
            words
        }
        (self.goal, self.c.signed_char, parting(self)) == (other.goal, other.c.signed_char, parting(other))
    }

    /// Makes the code fit for a file with these other options too.
    pub(crate) fn also_serve(&mut self, other: &Options) {
        self.pic |= other.pic;
        self.frame_pointer |= other.frame_pointer;
        self.function_sections |= other.function_sections;
        self.data_sections |= other.data_sections;
    }
}
