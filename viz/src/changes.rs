//! Compares a function's sketches at two stages. Nodes keep their numbers, so no search for a match is needed.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::sketch::{Form, Item, Key, Look, walk};
use crate::{Blame, Focus, Sketch};

/// How many unchanged lines stand on either side of a change.
const CONTEXT: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mark {
    Added,
    Changed,
    Moved,
    Removed,
}

impl Mark {
    pub(crate) fn name(self) -> &'static str {
        ["added", "changed", "moved", "removed"][self as usize]
    }

    fn sign(self) -> char {
        ['+', '~', '>', '-'][self as usize]
    }
}

/// A line of the later sketch, or one that was removed from the earlier.
pub(crate) struct Row<'a> {
    pub depth: usize,
    pub item: &'a Item,
    pub change: Option<Change<'a>>,
}

pub(crate) struct Change<'a> {
    pub mark: Mark,
    pub rules: String,
    /// The earlier text, if that was another.
    pub was: Option<&'a str>,
}

/// What a stage did to a function.
pub struct Changes<'a> {
    after: &'a Sketch,
    pub(crate) rows: Vec<Row<'a>>,
    /// Whether the two sketches have items in common. Instructions are not nodes, nor are the lines of the flow.
    is_comparable: bool,
}

impl<'a> Changes<'a> {
    /// `pass` is blamed for what no rule is.
    pub fn between(before: Option<&'a Sketch>, after: &'a Sketch, blame: &Blame, pass: &str) -> Changes<'a> {
        let is_comparable = |before: &&Sketch| before.form == after.form || after.form == Form::Blocks;
        let Some(before) = before.filter(is_comparable) else {
            let rows = walk(&after.items).map(|(depth, item)| Row { depth, item, change: None }).collect();
            return Changes { after, rows, is_comparable: false };
        };
        let change = |item: &Item, mark, was| Some(Change { mark, rules: blame.rules(item.key, mark, pass), was });
        // Across reconstruction, only nodes are followed: that regions and ports give way to blocks is no news.
        // Nor is it that the state's ports are made anew.
        let counts = |item: &Item| match item.look {
            Look::Input | Look::Output if item.print.is_none() => false,
            Look::Arm
            | Look::Block
            | Look::Exit
            | Look::Input
            | Look::Output
            | Look::Repeat
            | Look::Gamma
            | Look::Theta => before.form == after.form,
            Look::Value | Look::Predicate | Look::Effect | Look::Select | Look::Folded => true,
        };
        let kept: FxHashSet<Key> = walk(&after.items).map(|(_, item)| item.key).collect();
        let (mut earlier, mut removed, mut last_kept) =
            (FxHashMap::default(), FxHashMap::<_, Vec<Row>>::default(), None);
        for (depth, item) in walk(&before.items) {
            if kept.contains(&item.key) {
                earlier.insert(item.key, item);
                last_kept = Some(item.key);
            } else if counts(item) {
                removed.entry(last_kept).or_default().push(Row {
                    depth,
                    item,
                    change: change(item, Mark::Removed, None),
                });
            }
        }
        let mut rows = removed.remove(&None).unwrap_or_default();
        for (depth, item) in walk(&after.items) {
            let change = match earlier.get(&item.key).map(|old| (old, old.print.zip(item.print))) {
                None if counts(item) => change(item, Mark::Added, None),
                Some((old, Some((was, is)))) if was.content != is.content => {
                    change(item, Mark::Changed, Some(old.text.as_str()).filter(|&text| text != item.text))
                }
                Some((_, Some((was, is)))) if was.home != is.home && before.form == after.form => {
                    change(item, Mark::Moved, None)
                }
                _ => None,
            };
            rows.push(Row { depth, item, change });
            rows.extend(removed.remove(&Some(item.key)).unwrap_or_default());
        }
        Changes { after, rows, is_comparable: before.form == after.form }
    }

    pub fn sketch(&self) -> &'a Sketch {
        self.after
    }

    fn changed(&self) -> impl Iterator<Item = (&'a Item, &Change<'a>)> {
        self.rows.iter().filter_map(|row| Some((row.item, row.change.as_ref()?)))
    }

    pub(crate) fn by_key(&self) -> FxHashMap<Key, &Change<'a>> {
        self.changed().map(|(item, change)| (item.key, change)).collect()
    }

    /// Whether the function is just as it was.
    pub(crate) fn is_idle(&self) -> bool {
        self.is_comparable && self.after.form != Form::Machine && self.changed().next().is_none()
    }

    /// Such as `2 added, 5 removed`.
    pub(crate) fn summary(&self) -> String {
        let count =
            |mark: Mark| (self.changed().filter(|it| it.1.mark == mark && it.0.look != Look::Arm).count(), mark.name());
        let counts = [Mark::Added, Mark::Changed, Mark::Moved, Mark::Removed].map(count);
        let parts: Vec<String> =
            counts.iter().filter(|it| it.0 > 0).map(|(count, name)| format!("{count} {name}")).collect();
        match self.after.form {
            _ if self.is_idle() => "no change".into(),
            _ if !parts.is_empty() => parts.join(", "),
            Form::Flow => "the source's jumps".into(),
            Form::Regions => "now a graph".into(),
            Form::Blocks => "now blocks".into(),
            Form::Machine if self.is_comparable => "now with registers".into(),
            Form::Machine => "now instructions".into(),
        }
    }

    /// The text diff, of the changes that the focus takes in. Where all is new, it has every line.
    pub fn text(&self, stage: &str, focus: &Focus) -> String {
        let mut text = format!("function {} at {stage}: {}\n", self.after.name, self.summary());
        let is_all_new = !self.is_comparable && self.changed().next().is_none();
        let is_wanted = |row: &Row| (is_all_new || row.change.is_some()) && focus.takes_in(self.after, row.item);
        let mut has_skipped = false;
        for (index, Row { depth, item, change }) in self.rows.iter().enumerate() {
            let near = &self.rows[index.saturating_sub(CONTEXT)..self.rows.len().min(index + CONTEXT + 1)];
            if !near.iter().any(is_wanted) {
                has_skipped = true;
                continue;
            }
            text += if std::mem::take(&mut has_skipped) { "  …\n" } else { "" };
            let line = item.listed(*depth);
            let Some(Change { mark, rules, was }) = change else {
                _ = writeln!(text, "  {line}");
                continue;
            };
            let place = if item.at.line > 0 { format!(", line {}", item.at.line) } else { String::new() };
            _ = writeln!(text, "{} {line:<56} [{rules}{place}]", mark.sign());
            was.inspect(|was| _ = writeln!(text, "  {:1$}was {was}", "", line.len() - line.trim_start().len()));
        }
        text
    }
}
