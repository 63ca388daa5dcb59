//! Writes diagrams in Graphviz's language: whole, with their text and colours, or as bare sizes for a page to fill in.
//!
//! All text goes through [`escaped`], and stands in a table, where no character has a meaning of its own.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::changes::{Change, Mark};
use crate::diagram::{Diagram, Edge, LONGEST_LINE, Part, Shape, clipped};
use crate::sketch::{Item, Key, Link, Look};
use crate::{Changes, Focus};

/// In points: the font, one of its characters, and a line. The page's style sheet agrees with them.
const FONT_SIZE: f32 = 10.0;
const CHARACTER_WIDTH: f32 = 6.02;
const LINE_HEIGHT: f32 = 13.0;
const POINTS_TO_THE_INCH: f32 = 72.0;
const FONT: &str = "DejaVu Sans Mono,Menlo,Consolas,monospace";

/// Past so many edges, Graphviz is told to try less hard.
const MANY_EDGES: usize = 250;
/// The most removed lines that a picture lists.
const MOST_REMOVED: usize = 40;

/// A function at a stage, with what that stage did to it.
pub struct Picture<'a> {
    pub stage: &'a str,
    pub changes: Changes<'a>,
    /// Whether changed nodes name their rules, and removed ones are listed.
    pub in_detail: bool,
}

fn escaped(text: &str) -> String {
    let escape = |sign: char| match sign {
        // Graphviz reads `\N` and its like even in a table.
        '\\' => "\\\\".into(),
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '"' => "&quot;".into(),
        ']' => "&#93;".into(),
        '\u{fffe}' | '\u{ffff}' => "?".into(),
        _ => sign.to_string(),
    };
    clipped(text, LONGEST_LINE).chars().map(escape).collect()
}

fn table(cells: impl IntoIterator<Item = String>) -> String {
    let rows: String = cells.into_iter().map(|cell| format!("\n<tr>{cell}</tr>")).collect();
    format!("<<table border=\"0\" cellspacing=\"0\" cellpadding=\"1\">{rows}</table>>")
}

fn cell(text: &str, fill: Option<&str>) -> String {
    let fill = fill.map_or(String::new(), |colour| format!(" bgcolor=\"{colour}\""));
    format!("<td align=\"left\"{fill}>{}</td>", if text.is_empty() { " ".into() } else { escaped(text) })
}

fn colour_of(mark: Mark) -> &'static str {
    match mark {
        Mark::Added => "#b9f0c1",
        Mark::Changed => "#fff09e",
        Mark::Moved => "#e3d4fb",
        Mark::Removed => "#ffc9c9",
    }
}

const AUXILIARY: &str = "#ffc078";

/// The outline and the filling of an item's box.
fn colours(item: &Item) -> (&'static str, &'static str) {
    match item.look {
        _ if item.is_auxiliary => ("#d9480f", AUXILIARY),
        Look::Value | Look::Exit => ("#868e96", "white"),
        Look::Predicate => ("#1c64d6", "white"),
        Look::Effect => ("#c92a2a", "white"),
        Look::Select | Look::Gamma => ("#1c64d6", "#c5dcfa"),
        Look::Theta | Look::Repeat => ("#0b7f72", "#bfe8e1"),
        Look::Input | Look::Output | Look::Block => ("#495057", "#e9ecef"),
        Look::Arm => ("transparent", "transparent"),
        Look::Folded => ("#868e96", "#f1f3f5"),
    }
}

/// The beginning of a file. `boxes` has the attributes that all boxes share.
fn begin(diagrams: &[Diagram], boxes: &str) -> String {
    let edges: usize = diagrams.iter().map(|diagram| diagram.edges.len()).sum();
    let gap = if diagrams.iter().any(|diagram| diagram.is_blocks) { 0.3 } else { 0.11 };
    let haste = if edges > MANY_EDGES { " nslimit=1 mclimit=0.3 searchsize=10" } else { "" };
    let font = format!("fontname=\"{FONT}\" fontsize={FONT_SIZE}");
    format!(
        "digraph {{\ngraph [ranksep={gap} nodesep=0.14 newrank=true labeljust=l {font}{haste}]\n\
         node [shape=box {font} {boxes}]\nedge [arrowsize=0.45]\n"
    )
}

/// Writes a diagram's frames, boxes and edges.
struct Writer<'a> {
    diagram: &'a Diagram<'a>,
    prefix: String,
    /// Gives the attributes of a box.
    dress: &'a dyn Fn(&Shape) -> String,
}

impl Writer<'_> {
    fn write(&self, out: &mut String) {
        self.diagram.parts.iter().for_each(|part| self.part(out, part));
        let is_loop_top = |index: usize| matches!(self.diagram.boxes[index].head().look, Look::Theta | Look::Input);
        // An edge that stands inside a frame would pull its ends into that frame.
        for (number, Edge { from, to, link }) in self.diagram.edges.iter().enumerate() {
            let style = match link {
                // A theta's head and variables cling to what is below them, and not to what is above.
                None if is_loop_top(*to) => "style=invis weight=0",
                None => "style=invis weight=3",
                Some(Link::Value | Link::Jump) => "color=\"#495057\"",
                Some(Link::Predicate | Link::IfTrue) => "color=\"#1c64d6\" penwidth=1.6",
                Some(Link::IfFalse) => "color=\"#1c64d6\" style=dashed",
                Some(Link::State) => "color=\"#c92a2a\" style=dashed",
                Some(Link::Next) => "color=\"#0b7f72\" style=dotted dir=back",
            };
            _ = writeln!(out, "{0}n{from} -> {0}n{to} [id={0}e{number} {style}]", self.prefix);
        }
    }

    fn part(&self, out: &mut String, Part { head, inside }: &Part) {
        let (shape, prefix) = (&self.diagram.boxes[*head], &self.prefix);
        let node = format!("{prefix}n{head} [{}]\n", (self.dress)(shape));
        let Some(inside) = inside else { return out.push_str(&node) };
        let (outline, fill) = match shape.head().look {
            Look::Gamma if shape.head().is_auxiliary => ("#f0a35e", "#fff1e0"),
            Look::Gamma => ("#8db6ee", "#e7f0fd"),
            Look::Theta => ("#74c2b7", "#eaf8f5"),
            _ => ("#7fa8e0", "white"),
        };
        let paint = format!("style=\"rounded,filled\" color=\"{outline}\" fillcolor=\"{fill}\"");
        _ = write!(out, "subgraph cluster_{prefix}f{head} {{\ngraph [label=\"\" margin=3 {paint}]\n{node}");
        inside.iter().for_each(|part| self.part(out, part));
        out.push_str("}\n");
    }
}

/// One file, with a frame for each function. They stand one below the other, which Graphviz lays out far faster.
pub fn dot(pictures: &[Picture], focus: &Focus) -> String {
    let sketches: Vec<_> = pictures.iter().map(|picture| focus.fold(picture.changes.sketch())).collect();
    let diagrams: Vec<Diagram> = sketches.iter().map(Diagram::of).collect();
    let mut out = begin(&diagrams, "width=0 height=0 margin=\"0.03,0\"");
    for (index, (picture, diagram)) in pictures.iter().zip(&diagrams).enumerate() {
        let changes = picture.changes.by_key();
        _ = writeln!(out, "subgraph cluster_f{index} {{\ngraph [color=\"#ced4da\" label={}]", picture.caption());
        Writer { diagram, prefix: format!("f{index}"), dress: &|shape| picture.dress(shape, &changes) }.write(&mut out);
        picture.removed(focus).inspect(|label| _ = writeln!(out, "f{index}removed [style=dashed label={label}]"));
        out.push_str("}\n");
        if let Some(above) = index.checked_sub(1) {
            let lowest = diagrams[above].boxes.len() - 1;
            diagram.tops().for_each(|top| _ = writeln!(out, "f{above}n{lowest} -> f{index}n{top} [style=invis]"));
        }
    }
    out + "}\n"
}

impl Picture<'_> {
    /// The counts of the changes are the key to their colours.
    fn caption(&self) -> String {
        let summary = self.changes.summary();
        let marks = [Mark::Added, Mark::Changed, Mark::Moved, Mark::Removed];
        let count = |part: &str| {
            cell(
                &format!("\u{a0}{part}\u{a0}"),
                marks.into_iter().find(|mark| part.split(' ').nth(1) == Some(mark.name())).map(colour_of),
            )
        };
        let (name, stage) = (cell(&self.changes.sketch().name, None), cell(&format!("\u{a0}at {}:", self.stage), None));
        table([name + &stage + &summary.split(", ").map(count).collect::<String>()])
    }

    fn dress(&self, shape: &Shape, changes: &FxHashMap<Key, &Change>) -> String {
        let change = |line: &Item| changes.get(&line.key).filter(|_| !matches!(line.look, Look::Folded | Look::Arm));
        let fill = |line: &Item| change(line).map_or(colours(line).1, |it| colour_of(it.mark));
        let line = |line: &&Item| {
            let rules = change(line).filter(|_| self.in_detail).map(|it| escaped(&it.rules));
            let rules =
                rules.map(|rules| format!("<td align=\"right\"><font point-size=\"8\"><i> {rules}</i></font></td>"));
            cell(&line.clipped(), Some(fill(line)).filter(|&it| shape.lines.len() > 1 && it != "white"))
                + &rules.unwrap_or_default()
        };
        let style = match shape.head().look {
            Look::Input | Look::Output => "filled,rounded",
            Look::Folded => "filled,dashed",
            _ => "filled",
        };
        let last = shape.lines[shape.lines.len() - 1];
        let (outline, fill) =
            if shape.lines.len() > 1 { (colours(last).0, "white") } else { (colours(last).0, fill(last)) };
        let (label, width) = (table(shape.lines.iter().map(line)), if last.is_auxiliary { 2 } else { 1 });
        format!("style=\"{style}\" color=\"{outline}\" fillcolor=\"{fill}\" penwidth={width} label={label}")
    }

    fn removed(&self, focus: &Focus) -> Option<String> {
        let rows =
            self.changes.rows.iter().filter(|row| self.in_detail && focus.takes_in(self.changes.sketch(), row.item));
        let gone = rows.filter_map(|row| Some((row.item, row.change.as_ref().filter(|it| it.mark == Mark::Removed)?)));
        let line = |(item, change): (&Item, &Change)| {
            cell(&item.text, Some(colour_of(Mark::Removed))) + &cell(&change.rules, None)
        };
        let mut lines: Vec<String> = gone.filter(|it| it.0.look != Look::Arm).map(line).collect();
        if let Some(rest @ 1..) = lines.len().checked_sub(MOST_REMOVED) {
            lines.splice(MOST_REMOVED.., [cell(&format!("⋯ {rest} more"), None)]);
        }
        (!lines.is_empty()).then(|| table([cell("removed", None)].into_iter().chain(lines)))
    }
}

/// A diagram with only the sizes of its boxes. Diagrams that differ in nothing else share a layout.
pub(crate) fn skeleton(diagram: &Diagram) -> String {
    let dress = |Shape { lines }: &Shape| {
        let longest = lines.iter().map(|line| line.clipped().chars().count()).max().unwrap_or(0);
        let (width, height) = (longest as f32 * CHARACTER_WIDTH + 8.0, lines.len() as f32 * LINE_HEIGHT + 2.0);
        format!("width={:.2} height={:.3}", width / POINTS_TO_THE_INCH, height / POINTS_TO_THE_INCH)
    };
    let mut out = begin(std::slice::from_ref(diagram), "label=\"\" fixedsize=true");
    Writer { diagram, prefix: String::new(), dress: &dress }.write(&mut out);
    out + "}\n"
}
