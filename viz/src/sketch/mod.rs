//! A function at any stage, as people are to see it: a tree of lines of text, with links between them.

mod blocks;
mod flow;
mod machine;
mod regions;
mod spelling;

use std::fmt;
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use weir_graph::{Location, NodeId};

pub(crate) use regions::{Print, prints};

/// Past this depth lines are not indented further, so that the text stays linear in size.
const DEEPEST_INDENT: usize = 40;

#[derive(Clone, Debug)]
pub struct Sketch {
    pub(crate) name: String,
    /// The file that the function is in.
    pub(crate) file: u16,
    pub(crate) form: Form,
    pub(crate) items: Vec<Item>,
}

/// What a stage is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Flow,
    Regions,
    Blocks,
    Machine,
}

/// Names an item within its sketch, and the same item at other stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Node(NodeId),
    Arm(NodeId, u32),
    Repeat(NodeId),
    Return,
    Block(usize),
    Exit(usize),
    /// Any other line, by a hash of what tells it apart.
    Line(u64),
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub key: Key,
    pub text: String,
    pub look: Look,
    /// Whether it carries or tests an auxiliary predicate.
    pub is_auxiliary: bool,
    pub at: Location,
    /// Later than its own line, if others have been folded into it.
    pub last_line: u32,
    /// The node that it is, is a part of, or was selected for.
    pub node: Option<NodeId>,
    /// Two items with one key are compared by this; without it they are alike.
    pub print: Option<Print>,
    pub links: Vec<(Key, Link)>,
    /// A gamma's arms and outputs; a theta's variables, nodes, test and outputs; an arm's nodes; a block's lines.
    pub children: Vec<Item>,
    /// What has been folded into it.
    pub hidden: Vec<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Look {
    Value,
    Predicate,
    Effect,
    Select,
    /// A parameter, or a theta's variable.
    Input,
    /// A gamma's or theta's output, or the return.
    Output,
    Gamma,
    Arm,
    Theta,
    Repeat,
    Block,
    Exit,
    Folded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Link {
    // What an item takes.
    Value,
    Predicate,
    State,
    /// What a theta's variable is in the next lap.
    Next,
    // Where a block goes.
    Jump,
    IfTrue,
    IfFalse,
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Item {
    pub(crate) fn new(key: Key, look: Look, text: String, at: Location) -> Item {
        let node = match key {
            Key::Node(node) | Key::Arm(node, _) | Key::Repeat(node) => Some(node),
            Key::Return | Key::Block(_) | Key::Exit(_) | Key::Line(_) => None,
        };
        let (links, children, hidden) = (Vec::new(), Vec::new(), Vec::new());
        Item { key, text, look, is_auxiliary: false, at, last_line: 0, node, print: None, links, children, hidden }
    }

    /// Of a branch's two targets, the second is taken if the condition holds.
    fn block(number: usize, label: String, lines: Vec<Item>, targets: &[usize], is_branch: bool) -> Item {
        let link = |nth: usize| if is_branch { [Link::IfFalse, Link::IfTrue][nth] } else { Link::Jump };
        let links = targets.iter().enumerate().map(|(nth, &target)| (Key::Block(target), link(nth))).collect();
        Item { links, children: lines, ..Item::new(Key::Block(number), Look::Block, label, Location::NONE) }
    }

    /// Its line in a listing.
    pub(crate) fn listed(&self, depth: usize) -> String {
        let colon = if matches!(self.look, Look::Block | Look::Arm) { ":" } else { "" };
        format!("{:1$}{2}{colon}", "", 2 * depth.min(DEEPEST_INDENT), self.text)
    }
}

/// Some items and all that is in them, each before its children and with its depth.
pub(crate) fn walk(items: &[Item]) -> impl Iterator<Item = (usize, &Item)> {
    let mut open = vec![items.iter()];
    std::iter::from_fn(move || {
        loop {
            let Some(item) = open.last_mut()?.next() else {
                open.pop();
                continue;
            };
            open.push(item.children.iter());
            return Some((open.len() - 2, item));
        }
    })
}

impl Sketch {
    /// How many lines it has.
    pub fn size(&self) -> usize {
        walk(&self.items).count()
    }
}

impl fmt::Display for Sketch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "function {}", self.name)?;
        walk(&self.items).try_for_each(|(depth, item)| writeln!(out, "{}", item.listed(depth)))
    }
}

/// A name with its control characters spelled out, so that it stays on its line.
pub(crate) fn printable(name: &str) -> String {
    name.chars().map(|sign| if sign.is_control() { sign.escape_default().to_string() } else { sign.into() }).collect()
}

impl Sketch {
    fn new(module: &weir_graph::Module, function: weir_graph::GlobalId, form: Form, items: Vec<Item>) -> Sketch {
        Sketch { name: printable(&module[function].name), file: module[function].at.file, form, items }
    }
}
