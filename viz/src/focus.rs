//! Folds away the parts of a sketch that lie outside some source lines, too deep, or past a budget.
//!
//! Regions open from the outside in, so the budget goes to a function's outline before its details.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use crate::Sketch;
use crate::sketch::{Form, Item, Key, Look, walk};

/// Graphviz's parser fails on clusters that nest much deeper.
const DEEPEST_PICTURE: usize = 100;

/// In a picture that is past its budget, the most arms or ports that stand side by side.
const WIDEST_ROW: usize = 8;

/// What a box costs, in the units in which the line of a block costs one.
const BOX: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Focus {
    /// In the file that the function is in.
    pub lines: Option<RangeInclusive<u32>>,
    /// How many gammas and thetas deep regions are open.
    pub depth: Option<usize>,
    /// The most boxes in a picture. A block counts as two, and each of its lines as a quarter.
    pub budget: Option<usize>,
}

fn cost(form: Form, item: &Item) -> usize {
    match (form, item.look) {
        (Form::Regions, _) => BOX,
        (_, Look::Block) => 2 * BOX,
        _ => 1,
    }
}

impl Focus {
    pub(crate) fn takes_in(&self, sketch: &Sketch, item: &Item) -> bool {
        self.lines.as_ref().is_none_or(|lines| item.at.file == sketch.file && lines.contains(&item.at.line))
    }

    /// Whether any of a sketch lies within the lines.
    pub fn meets(&self, sketch: &Sketch) -> bool {
        self.lines.is_none() || walk(&sketch.items).any(|(_, item)| self.takes_in(sketch, item))
    }

    /// Whether the budget folds nothing that the lines and the depth leave.
    pub fn affords(&self, sketch: &Sketch) -> bool {
        let wanted = self.wanted(sketch);
        self.choose(sketch, &wanted).len() == Focus { budget: None, ..self.clone() }.choose(sketch, &wanted).len()
    }

    pub fn fold(&self, sketch: &Sketch) -> Sketch {
        let items = Folder { shown: self.choose(sketch, &self.wanted(sketch)), file: sketch.file }.items(&sketch.items);
        Sketch { name: sketch.name.clone(), items, ..*sketch }
    }

    fn wanted(&self, sketch: &Sketch) -> FxHashSet<Key> {
        let mut wanted = FxHashSet::default();
        sketch.items.iter().for_each(|item| _ = self.find_wanted(sketch, item, &mut wanted));
        wanted
    }

    /// Notes the items that lie within the lines, or hold one that does. All arms and exits go with their owner.
    fn find_wanted(&self, sketch: &Sketch, item: &Item, wanted: &mut FxHashSet<Key>) -> bool {
        let inner = item.children.iter().filter(|child| self.find_wanted(sketch, child, wanted)).count();
        let is_wanted = inner > 0 || self.takes_in(sketch, item);
        if is_wanted {
            let is_pair = item.children.iter().filter(|child| child.look == Look::Arm).count() <= 2;
            let belongs = |child: &&Item| child.look == Look::Exit || (child.look == Look::Arm && is_pair);
            wanted.extend(item.children.iter().filter(belongs).chain([item]).map(|it| it.key));
        }
        is_wanted
    }

    fn choose(&self, sketch: &Sketch, wanted: &FxHashSet<Key>) -> FxHashSet<Key> {
        let budget = self.budget.map_or(usize::MAX, |budget| budget.saturating_mul(BOX));
        let deepest = self.depth.unwrap_or(usize::MAX).min(self.budget.map_or(usize::MAX, |_| DEEPEST_PICTURE));
        let all = walk(&sketch.items).map(|(_, item)| item).filter(|item| wanted.contains(&item.key));
        let is_tight = all.map(|item| cost(sketch.form, item)).sum::<usize>() > budget;
        let (mut shown, mut left) = (FxHashSet::default(), budget);
        let mut closed = VecDeque::from([(&sketch.items, 0)]);
        while let Some((items, depth)) = closed.pop_front() {
            let mut items: Vec<&Item> = items.iter().filter(|item| wanted.contains(&item.key)).collect();
            if is_tight {
                for look in [Look::Arm, Look::Input, Look::Output] {
                    let mut count = 0;
                    items.retain(|item| {
                        count += usize::from(item.look == look);
                        item.look != look || count <= WIDEST_ROW
                    });
                }
            }
            // A short region opens whole or not at all; of a long one, the beginning is better than nothing.
            let total: usize = items.iter().map(|item| cost(sketch.form, item)).sum();
            if total > left && total <= budget / 8 {
                continue;
            }
            for item in items {
                let Some(rest) = left.checked_sub(cost(sketch.form, item)) else { break };
                left = rest;
                shown.insert(item.key);
                let depth = depth + usize::from(matches!(item.look, Look::Gamma | Look::Theta));
                closed.extend((depth <= deepest && !item.children.is_empty()).then_some((&item.children, depth)));
            }
        }
        shown
    }
}

struct Folder {
    shown: FxHashSet<Key>,
    file: u16,
}

impl Folder {
    fn items(&self, items: &[Item]) -> Vec<Item> {
        let is_hidden = |item: &Item| !self.shown.contains(&item.key);
        let together =
            |a: &Item, b: &Item| is_hidden(a) && is_hidden(b) && (a.look == Look::Arm) == (b.look == Look::Arm);
        let fold = |run: &[Item]| match run {
            [item] if !is_hidden(item) && item.children.iter().any(|child| !is_hidden(child)) => {
                Item { children: self.items(&item.children), ..without_children(item) }
            }
            [item] if item.children.is_empty() && !is_hidden(item) => item.clone(),
            [item] if !is_hidden(item) => {
                let folded = self.summarize(run, &item.children);
                Item {
                    text: format!("{} {}", item.text, folded.text),
                    node: item.node,
                    is_auxiliary: item.is_auxiliary,
                    ..folded
                }
            }
            _ => self.summarize(run, run),
        };
        items.chunk_by(together).map(fold).collect()
    }

    /// One item that stands for a run of them, and says how much is in `counted`.
    fn summarize(&self, run: &[Item], counted: &[Item]) -> Item {
        let all = || walk(run).map(|(_, item)| item);
        let places = || all().map(|item| item.at).filter(|at| at.file == self.file && at.line > 0);
        let span = match places().min().zip(places().max()) {
            Some((first, last)) if first.line < last.line => format!(", lines {}-{}", first.line, last.line),
            Some((only, _)) => format!(", line {}", only.line),
            None => String::new(),
        };
        let text = format!("⋯ {} more{span}", walk(counted).count());
        Item {
            node: None,
            last_line: places().max().map_or(0, |last| last.line),
            links: all().flat_map(|item| item.links.iter().copied()).collect(),
            hidden: all().map(|item| item.key).collect(),
            ..Item::new(run[0].key, Look::Folded, text, places().min().unwrap_or_default())
        }
    }
}

fn without_children(item: &Item) -> Item {
    Item { text: item.text.clone(), links: item.links.clone(), children: Vec::new(), hidden: Vec::new(), ..*item }
}
