//! One function's JSON: for each target its frames, its conditionals and its assembly.
//!
//! Most lines and many pictures are the same from stage to stage, so each is stored once and named by its number.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Map, Value, json};
use weir_backends::ListedLine;
use weir_scheduling::Decision;

use super::{Compilation, Skeletons, Sources, Subject, layout};
use crate::changes::Mark;
use crate::diagram::Diagram;
use crate::sketch::{Item, Key, Look, printable, walk};
use crate::{Blame, Changes, Focus, dot};

/// Values that are stored once each.
struct Pool<T> {
    values: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    fn new() -> Pool<T> {
        Pool { values: Vec::new(), numbers: FxHashMap::default() }
    }

    fn number(&mut self, value: T) -> usize {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}

/// Its text, look, whether it is auxiliary, file, line, last line, node and key.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Line(String, String, bool, usize, u32, u32, Option<usize>, usize);

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Picture {
    layout: usize,
    /// The lines of each.
    boxes: Vec<Vec<usize>>,
    /// Each with its two boxes and its kind, unless it only keeps an order.
    edges: Vec<(usize, usize, Option<String>)>,
}

pub(super) struct FunctionData {
    /// What the page's index says of it.
    pub heading: Value,
    body: Value,
    /// The page's number for each of its layouts.
    layouts: Vec<usize>,
}

impl FunctionData {
    pub fn finish(mut self, layouts: &[Option<Value>]) -> Value {
        self.body["layouts"] = self.layouts.iter().map(|&it| layouts[it].as_ref().and_then(layout::digest)).collect();
        self.body
    }
}

pub(super) struct Builder<'a> {
    focus: &'a Focus,
    has_steps: bool,
    skeletons: &'a mut Skeletons,
    sources: &'a mut Sources,
    /// Those of the target at hand.
    files: &'a [String],
    keys: Pool<Key>,
    lines: Pool<Line>,
    pictures: Pool<Picture>,
    layouts: Pool<usize>,
}

impl<'a> Builder<'a> {
    pub fn new(focus: &'a Focus, has_steps: bool, skeletons: &'a mut Skeletons, sources: &'a mut Sources) -> Self {
        let (keys, lines, pictures, layouts) = (Pool::new(), Pool::new(), Pool::new(), Pool::new());
        Builder { focus, has_steps, skeletons, sources, files: &[], keys, lines, pictures, layouts }
    }

    /// `subjects` has the function for each compilation, if it is there.
    pub fn build(mut self, compilations: &'a [Compilation], subjects: &[Option<&Subject>]) -> FunctionData {
        let (mut heading, mut targets) = (None, Vec::new());
        for (compilation, subject) in compilations.iter().zip(subjects) {
            self.files = &compilation.files;
            heading = heading.or_else(|| subject.map(|it| self.heading(it)));
            targets.push(subject.map(|it| self.subject(it)));
        }
        let body = json!({ "targets": targets, "lines": self.lines.values, "pictures": self.pictures.values });
        FunctionData { heading: heading.unwrap_or_default(), body, layouts: self.layouts.values }
    }

    fn heading(&mut self, Subject { name, at, frames, .. }: &Subject) -> Value {
        let places = frames.iter().take(1).flat_map(|frame| walk(&frame.sketch.items)).map(|(_, item)| item.at);
        let last = places.filter(|it| it.file == at.file).map(|it| it.line).fold(at.line, u32::max);
        json!({ "name": printable(name), "file": self.sources.name(self.files, *at), "first": at.line, "last": last })
    }

    fn subject(&mut self, subject: &Subject) -> Value {
        let (mut frames, mut before) = (Vec::new(), None);
        for frame in &subject.frames {
            let mut data = self.frame(&Changes::between(before, &frame.sketch, &frame.blame, frame.pass));
            let mut steps = Vec::new();
            for step in frame.steps.iter().filter(|_| self.has_steps).collect::<Vec<_>>() {
                let rule = if step.rules.is_empty() { frame.pass.into() } else { step.rules.join(", ") };
                let mut data = self.frame(&Changes::between(before, &step.sketch, &Blame::default(), &rule));
                data["rule"] = rule.into();
                steps.push(data);
                before = Some(&step.sketch);
            }
            (data["stage"], data["about"], data["steps"]) = (frame.stage.into(), frame.about.into(), steps.into());
            frames.push(data);
            before = Some(&frame.sketch);
        }
        let decisions: Value = subject.decisions.iter().map(|it| self.decision(it)).collect();
        json!({ "frames": frames, "decisions": decisions, "assembly": self.assembly(&subject.assembly) })
    }

    fn line(&mut self, item: &Item, text: String) -> usize {
        let (file, key) = (self.sources.name(self.files, item.at), self.keys.number(item.key));
        let node = item.node.map(|node| node.index());
        self.lines.number(Line(
            text,
            item.look.name(),
            item.is_auxiliary,
            file,
            item.at.line,
            item.last_line,
            node,
            key,
        ))
    }

    /// `changes` is by the number of the row, and `marks` by key, for the picture.
    fn frame(&mut self, changes: &Changes) -> Value {
        let (mut rows, mut changed) = (Vec::new(), Map::new());
        for (number, row) in changes.rows.iter().enumerate() {
            rows.push(self.line(row.item, row.item.listed(row.depth)));
            changed
                .extend(row.change.as_ref().map(|it| (number.to_string(), json!([it.mark.name(), it.rules, it.was]))));
        }
        let (folded, by_key) = (self.focus.fold(changes.sketch()), changes.by_key());
        let mark = |item: &Item| match item.look {
            Look::Folded => item.hidden.iter().any(|key| by_key.contains_key(key)).then_some((Mark::Changed, "")),
            Look::Arm => None,
            _ => by_key.get(&item.key).map(|change| (change.mark, change.rules.as_str())),
        };
        let marked = walk(&folded.items).filter_map(|(_, item)| Some((item.key, mark(item)?)));
        let marks: Map<_, _> = marked
            .map(|(key, (mark, rules))| (self.keys.number(key).to_string(), json!([mark.name(), rules])))
            .collect();
        json!({
            "summary": changes.summary(),
            "idle": changes.is_idle(),
            "rows": rows,
            "changes": changed,
            "picture": self.picture(&Diagram::of(&folded)),
            "marks": marks,
        })
    }

    fn picture(&mut self, diagram: &Diagram) -> usize {
        let Skeletons { texts, numbers } = &mut *self.skeletons;
        let layout = *numbers.entry(dot::skeleton(diagram)).or_insert_with_key(|text| {
            texts.push(text.clone());
            texts.len() - 1
        });
        let boxes =
            diagram.boxes.iter().map(|shape| shape.lines.iter().map(|it| self.line(it, it.clipped())).collect());
        let edges = diagram.edges.iter().map(|it| (it.from, it.to, it.link.map(|it| format!("{it:?}").to_lowercase())));
        let (boxes, edges) = (boxes.collect(), edges.collect());
        self.pictures.number(Picture { layout: self.layouts.number(layout), boxes, edges })
    }

    fn decision(&mut self, decision: &Decision) -> Value {
        let forms =
            decision.options.iter().map(|it| json!([it.form.name(), format!("{:.2}", it.cycles), it.bytes.round()]));
        json!({
            "file": self.sources.name(self.files, decision.at),
            "line": decision.at.line,
            "column": decision.at.column,
            "chosen": decision.chosen.name(),
            "forms": forms.collect::<Value>(),
            "reason": decision.reason,
        })
    }

    /// Moves and spills have no node; they count to the line of the instruction before them, up to a label.
    fn assembly(&mut self, assembly: &[ListedLine]) -> Vec<usize> {
        let (mut numbers, mut at) = (Vec::new(), Default::default());
        for line in
            assembly.iter().filter(|line| !line.text.starts_with("\t.cfi_") && !line.text.starts_with("\t.balign"))
        {
            let is_label = !line.text.starts_with('\t');
            at = if line.at.line > 0 || is_label { line.at } else { at };
            let look = if is_label { Look::Block } else { Look::Value };
            let item = Item { node: line.node, ..Item::new(Key::Line(0), look, String::new(), at) };
            numbers
                .push(self.line(&item, line.text.replace("\n\t", "\n  ").replacen('\t', "  ", 1).replace('\t', " ")));
        }
        numbers
    }
}
