//! Turns a sketch into what Graphviz lays out: boxes, nested frames round them, and edges.
//!
//! A gamma, an arm and a theta are each a frame with a box at its head. Unseen edges keep the head above what is in the
//! frame, and the outputs below it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Sketch;
use crate::sketch::{Form, Item, Key, Link, Look, walk};

/// The most characters on a line of a box.
pub(crate) const LONGEST_LINE: usize = 64;
const LONGEST_PORT: usize = 44;
/// The most nodes of a chain in one box.
const TALLEST_STACK: usize = 6;
/// The most edges into a box. A switch's output can have thousands.
const MOST_INPUTS: usize = 12;
/// The most edges out of a value. Its later users only name it, since long edges are slow to lay out and hard to follow.
const MOST_USES: usize = 8;

pub(crate) struct Diagram<'a> {
    pub is_blocks: bool,
    pub boxes: Vec<Shape<'a>>,
    pub parts: Vec<Part>,
    pub edges: Vec<Edge>,
}

/// A box: one item, a chain of nodes, or a block's label and lines.
pub(crate) struct Shape<'a> {
    pub lines: Vec<&'a Item>,
}

/// A box; with parts of its own, the head of a frame.
pub(crate) struct Part {
    pub head: usize,
    pub inside: Option<Vec<Part>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Edge {
    /// It is drawn downwards from this box, so an edge that goes round a theta starts at the variable.
    pub from: usize,
    pub to: usize,
    /// `None` for an edge that only keeps an order.
    pub link: Option<Link>,
}

impl Look {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Item {
    /// Its text, cut to fit in a box. Ports stand side by side, and so get less room.
    pub(crate) fn clipped(&self) -> String {
        clipped(&self.text, if let Look::Output | Look::Arm = self.look { LONGEST_PORT } else { LONGEST_LINE })
    }
}

pub(crate) fn clipped(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

impl<'a> Shape<'a> {
    pub fn head(&self) -> &'a Item {
        self.lines[0]
    }
}

impl<'a> Diagram<'a> {
    pub fn of(sketch: &'a Sketch) -> Diagram<'a> {
        let mut diagram = Diagram {
            is_blocks: sketch.form != Form::Regions,
            boxes: Vec::new(),
            parts: Vec::new(),
            edges: Vec::new(),
        };
        let mut users = FxHashMap::<Key, FxHashSet<Key>>::default();
        for (_, item) in walk(&sketch.items) {
            item.links.iter().for_each(|link| _ = users.entry(link.0).or_default().insert(item.key));
        }
        let parts = diagram.add_boxes(&sketch.items, &users);
        diagram.add_links(&parts);
        if !diagram.is_blocks {
            let mut orderer = Orderer::new(&diagram);
            parts.iter().for_each(|part| _ = orderer.order(part, None));
            diagram.edges.extend(orderer.edges);
        }
        Diagram { parts, ..diagram }
    }

    /// The boxes that have nothing above them.
    pub fn tops(&self) -> impl Iterator<Item = usize> {
        let below: FxHashSet<usize> = self.edges.iter().filter(|it| it.from < it.to).map(|it| it.to).collect();
        (0..self.boxes.len()).filter(move |index| !below.contains(index))
    }

    /// A node that only the next one uses shares a box with that.
    fn add_boxes(&mut self, items: &'a [Item], users: &FxHashMap<Key, FxHashSet<Key>>) -> Vec<Part> {
        let is_plain = |item: &Item| matches!(item.look, Look::Value | Look::Predicate | Look::Effect | Look::Select);
        let feeds = |first: &Item, second: &Item| {
            let is_only_user = users.get(&first.key).is_some_and(|it| it.len() == 1 && it.contains(&second.key));
            is_plain(first) && is_plain(second) && is_only_user
        };
        let part = |run: &'a [Item]| {
            let (head, item) = (self.boxes.len(), &run[0]);
            self.boxes
                .push(Shape { lines: run.iter().chain(item.children.iter().filter(|_| self.is_blocks)).collect() });
            let is_frame = matches!(item.look, Look::Gamma | Look::Arm | Look::Theta);
            Part { head, inside: is_frame.then(|| self.add_boxes(&item.children, users)) }
        };
        items.chunk_by(feeds).flat_map(|run| run.chunks(TALLEST_STACK)).map(part).collect()
    }

    /// Within a frame, parameters are known by name alone, as constants are: their edges would cross the whole picture.
    fn add_links(&mut self, parts: &[Part]) {
        let mut homes = FxHashMap::default();
        for (index, shape) in self.boxes.iter().enumerate() {
            homes.extend(shape.lines.iter().flat_map(|it| it.hidden.iter().chain([&it.key])).map(|&key| (key, index)));
        }
        let outermost: FxHashSet<usize> = parts.iter().map(|part| part.head).collect();
        let is_parameter = |index: usize| self.boxes[index].head().look == Look::Input && outermost.contains(&index);
        let (mut drawn, mut uses) = (FxHashSet::default(), vec![0; self.boxes.len()]);
        for (own, shape) in self.boxes.iter().enumerate() {
            let is_block = shape.head().look == Look::Block;
            let edges = shape.lines.iter().flat_map(|line| &line.links).filter_map(|&(key, link)| {
                let other = *homes.get(&key)?;
                let (from, to) = if self.is_blocks || link == Link::Next { (own, other) } else { (other, own) };
                let is_shown = (other != own || is_block) && (!is_parameter(other) || outermost.contains(&own));
                Some(Edge { from, to, link: Some(link) }).filter(|&edge| is_shown && drawn.insert(edge))
            });
            let is_reader = shape.lines.iter().all(|line| matches!(line.look, Look::Value | Look::Predicate));
            for edge in edges.take(if is_block { usize::MAX } else { MOST_INPUTS }) {
                let is_needed = self.is_blocks || (edge.link == Some(Link::State) && !is_reader);
                uses[edge.from] += usize::from(!is_needed);
                self.edges.extend((is_needed || uses[edge.from] <= MOST_USES).then_some(edge));
            }
        }
    }
}

/// Finds the edges that keep the order within frames. Boxes are numbered in running order, a frame's head first.
struct Orderer<'a> {
    boxes: &'a [Shape<'a>],
    inputs: Vec<Vec<usize>>,
    /// About how far down each box will be.
    ranks: Vec<usize>,
    edges: Vec<Edge>,
}

impl<'a> Orderer<'a> {
    fn new(diagram: &'a Diagram) -> Orderer<'a> {
        let mut inputs = vec![Vec::new(); diagram.boxes.len()];
        diagram.edges.iter().filter(|edge| edge.from < edge.to).for_each(|edge| inputs[edge.to].push(edge.from));
        Orderer { boxes: &diagram.boxes, ranks: vec![0; inputs.len()], inputs, edges: Vec::new() }
    }

    fn look(&self, part: &Part) -> Look {
        self.boxes[part.head].head().look
    }

    fn tie(&mut self, from: usize, to: usize, link: Option<Link>) {
        if !self.inputs[to].contains(&from) {
            self.edges.push(Edge { from, to, link });
            self.inputs[to].push(from);
        }
    }

    fn lower(&self, first: usize, second: usize) -> usize {
        if self.ranks[second] >= self.ranks[first] { second } else { first }
    }

    /// Puts a part below the box `above`, unless something after that feeds it. Gives its lowest box.
    fn order(&mut self, part: &Part, above: Option<usize>) -> usize {
        let head = part.head;
        if let Some(above) = above.filter(|&above| self.inputs[head].iter().all(|&input| input < above)) {
            self.tie(above, head, matches!(self.boxes[head].head().key, Key::Arm(..)).then_some(Link::Predicate));
        }
        self.ranks[head] = self.inputs[head].iter().map(|&input| self.ranks[input] + 1).max().unwrap_or(0);
        let Some(inside) = &part.inside else { return head };
        let variables = inside.iter().take_while(|it| self.look(it) == Look::Input).count();
        let outputs = inside.iter().rev().take_while(|it| matches!(self.look(it), Look::Output | Look::Repeat)).count();
        let (variables, rest) = inside.split_at(variables);
        let (nodes, outputs) = rest.split_at(rest.len() - outputs);

        // To save a row, an arm's label stands beside its first nodes, and a theta's head beside its variables.
        let mut lowest = variables.iter().fold(head, |lowest, it| {
            self.order(it, above);
            self.lower(lowest, it.head)
        });
        if let Some(first) = rest.first().filter(|_| self.look(part) == Look::Theta) {
            variables.iter().chain([part]).for_each(|it| self.tie(it.head, first.head, None));
        }
        let top = if self.look(part) == Look::Arm { above } else { Some(head) };
        for node in nodes {
            let bottom = self.order(node, top);
            lowest = self.lower(lowest, bottom);
        }
        let last_node = lowest;
        for output in outputs {
            self.tie(last_node, output.head, None);
            self.order(output, None);
            lowest = self.lower(lowest, output.head);
        }
        lowest
    }
}
