//! Short calls, on a machine that has them, to the functions of the same section that are in their reach.
//!
//! How far apart two functions lie is known only when all are compiled. So a function is emitted both ways, and the
//! long forms' sizes say where the short one will do.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use weir_graph::{GlobalId, Linkage};

use crate::{Backend, Code};

/// A function's code with short calls, and the functions that those call.
#[derive(Clone, Debug)]
pub(crate) struct Near {
    pub code: Code,
    pub callees: Vec<GlobalId>,
    /// How far a short call reaches either way, in bytes.
    pub reach: u64,
}

impl Backend<'_> {
    /// Whether a function will lie in this module's one section of code, whatever the linker finds elsewhere.
    pub(crate) fn is_in_shared_section(&self, function: GlobalId) -> bool {
        let global = &self.globals[function];
        let is_own = matches!(global.linkage, Linkage::Internal | Linkage::Exported) && global.alias_of.is_none();
        is_own && global.section.is_none() && !self.options.function_sections
    }

    /// The functions, each with short calls if all of them reach.
    pub(crate) fn with_short_calls<'c>(&self, functions: &'c [Code]) -> Cow<'c, [Code]> {
        if functions.iter().all(|code| code.near.is_none()) {
            return Cow::Borrowed(functions);
        }
        let (mut spans, mut end) = (FxHashMap::default(), 0);
        for code in functions.iter().filter(|code| self.globals[code.global].section.is_none()) {
            // The function begins within the first two of these offsets.
            let padding = code.alignment - self.target.description().code_alignment;
            spans.insert(code.global, (end, end + padding, end + padding + code.size() as u64));
            end = spans[&code.global].2;
        }
        let chosen = |code: &Code| {
            let near = code.near.as_ref().filter(|near| {
                let (start, _, end) = spans[&code.global];
                let reaches = |callee: &(u64, u64, u64)| end.max(callee.1) - start.min(callee.0) < near.reach;
                near.callees.iter().all(|callee| spans.get(callee).is_some_and(reaches))
            });
            near.map_or(code, |near| &near.code).clone()
        };
        functions.iter().map(chosen).collect()
    }
}
