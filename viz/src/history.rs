//! Follows one function through the rewrites of a stage, to tell which rules touched each node.

use rustc_hash::FxHashMap;
use weir_graph::{Function, Module};

use crate::Sketch;
use crate::changes::Mark;
use crate::sketch::{Key, Print, prints};

/// The most rules that are named for one node.
const MOST_RULES: usize = 3;

/// For each item, the rules that added, changed or removed it, in order. `None` is the stage's own pass.
#[derive(Clone, Debug, Default)]
pub struct Blame(FxHashMap<(Key, Mark), Vec<Option<&'static str>>>);

/// A function after one rewrite. Rewrites that left nothing to see are not steps.
#[derive(Clone, Debug)]
pub struct Step {
    /// Empty for the stage's own pass.
    pub rules: Vec<&'static str>,
    pub sketch: Sketch,
}

#[derive(Default)]
pub struct History {
    prints: FxHashMap<Key, Print>,
    blame: Blame,
    steps: Vec<Step>,
}

impl History {
    /// Notes what has become of the function, and by which rules. With `keep`, that is a step.
    pub fn note(&mut self, module: &Module, function: &Function, rules: &[&'static str], keep: bool) {
        let before = std::mem::replace(&mut self.prints, prints(function));
        let mark = |(&key, is): (&Key, &Print)| match before.get(&key) {
            None => Some((key, Mark::Added)),
            Some(was) if was.content != is.content => Some((key, Mark::Changed)),
            Some(was) => (was.home != is.home).then_some((key, Mark::Moved)),
        };
        let removed = before.keys().filter(|key| !self.prints.contains_key(key)).map(|&key| (key, Mark::Removed));
        let touched: Vec<(Key, Mark)> = self.prints.iter().filter_map(mark).chain(removed).collect();
        let mut distinct = Vec::new();
        rules.iter().for_each(|&rule| distinct.extend((!distinct.contains(&rule)).then_some(rule)));
        for &change in &touched {
            let known = self.blame.0.entry(change).or_default();
            for rule in distinct.iter().copied().map(Some).chain(rules.is_empty().then_some(None)) {
                known.extend((!known.contains(&rule)).then_some(rule));
            }
        }
        if keep && !touched.is_empty() {
            self.steps.push(Step { rules: distinct, sketch: Sketch::of_graph(module, function) });
        }
    }

    /// Gives what has been noted since the last stage ended.
    pub fn end_stage(&mut self) -> (Blame, Vec<Step>) {
        (std::mem::take(&mut self.blame), std::mem::take(&mut self.steps))
    }
}

impl Blame {
    /// The rules that did this to an item. `pass` is the name of the stage's own.
    pub(crate) fn rules(&self, key: Key, mark: Mark, pass: &str) -> String {
        let key = if let Key::Arm(gamma, _) = key { Key::Node(gamma) } else { key };
        let Some(rules) = self.0.get(&(key, mark)) else { return pass.into() };
        let named = rules.iter().take(MOST_RULES).map(|rule| rule.unwrap_or(pass));
        named.chain((rules.len() > MOST_RULES).then_some("…")).collect::<Vec<_>>().join(", ")
    }
}
