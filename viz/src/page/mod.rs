//! The page that `weir view` writes: one HTML file, with its style, its script and each function as JSON.
//!
//! Graphviz gives only places and curves. The script draws them and sets every text as text, so nothing of the user's is
//! ever markup. A function's JSON is read when it is first shown.

mod function;
mod layout;
mod sources;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use weir_backends::ListedLine;
use weir_graph::Location;
use weir_scheduling::Decision;

use crate::{Blame, Focus, Sketch, Step};
use function::FunctionData;
use sources::Sources;

/// The most boxes in all of a page's pictures. The single rewrites are left out first, and then pictures fold further.
const PAGE_BUDGET: usize = 30_000;
/// No picture is folded to fewer boxes for the page's sake.
const LEAST_BUDGET: usize = 20;

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 4] =
    [include_str!("dom.js"), include_str!("viewport.js"), include_str!("panes.js"), include_str!("page.js")];

/// A function at one stage.
pub struct Frame {
    pub stage: &'static str,
    /// What the stage shows, and the name of its own pass.
    pub about: &'static str,
    pub pass: &'static str,
    pub sketch: Sketch,
    pub blame: Blame,
    /// The rewrites that led here, if the function is small.
    pub steps: Vec<Step>,
}

/// A function on its way through one compilation, as far as it came.
#[derive(Default)]
pub struct Subject {
    pub name: String,
    pub at: Location,
    pub frames: Vec<Frame>,
    pub decisions: Vec<Decision>,
    pub assembly: Vec<ListedLine>,
}

pub struct Compilation {
    pub target: String,
    /// The files that its places name.
    pub files: Vec<String>,
    pub subjects: Vec<Subject>,
}

/// The graphs that Graphviz is to lay out, each once.
#[derive(Default)]
struct Skeletons {
    texts: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

/// A page that lacks only its layouts and its source text.
pub struct Page {
    title: String,
    targets: Vec<String>,
    functions: Vec<FunctionData>,
    skeletons: Skeletons,
    sources: Sources,
}

/// The budget for each picture, and what that leaves of the page's.
fn share_budget(compilations: &[Compilation], asked: Option<usize>) -> (Option<usize>, usize) {
    let subjects = compilations.iter().flat_map(|it| &it.subjects);
    // Neighbouring stages of one size mostly share a layout.
    let sizes = |subject: &Subject| subject.frames.iter().map(|it| it.sketch.size()).collect::<BTreeSet<_>>();
    let sizes: Vec<usize> = subjects.flat_map(sizes).collect();
    let total = |budget: usize| sizes.iter().map(|&size| size.min(budget)).sum::<usize>();
    let mut budget = asked.unwrap_or(usize::MAX);
    while asked.is_some() && budget > LEAST_BUDGET && total(budget) > PAGE_BUDGET {
        budget = (budget / 4 * 3).max(LEAST_BUDGET);
    }
    (asked.map(|_| budget), PAGE_BUDGET.saturating_sub(total(budget)))
}

impl Page {
    pub fn new(title: &str, compilations: &[Compilation], focus: &Focus) -> Page {
        let (budget, mut spare) = share_budget(compilations, focus.budget);
        let focus = Focus { budget, ..focus.clone() };
        let (mut order, mut by_name) = (Vec::new(), FxHashMap::<&str, Vec<Option<&Subject>>>::default());
        for (column, compilation) in compilations.iter().enumerate() {
            for subject in &compilation.subjects {
                order.extend((!by_name.contains_key(subject.name.as_str())).then_some(subject.name.as_str()));
                by_name.entry(&subject.name).or_insert_with(|| vec![None; compilations.len()])[column] = Some(subject);
            }
        }
        let (mut skeletons, mut sources, mut functions) = (Skeletons::default(), Sources::default(), Vec::new());
        for subjects in order.into_iter().map(|name| &by_name[name]) {
            let steps = subjects.iter().flatten().flat_map(|it| &it.frames).flat_map(|frame| &frame.steps);
            let rest = spare.checked_sub(steps.map(|step| step.sketch.size()).sum());
            spare = rest.unwrap_or(spare);
            let builder = function::Builder::new(&focus, rest.is_some(), &mut skeletons, &mut sources);
            functions.push(builder.build(compilations, subjects));
        }
        let targets = compilations.iter().map(|it| it.target.clone()).collect();
        Page { title: title.into(), targets, functions, skeletons, sources }
    }

    /// The graphs that [`write`](Self::write) needs the layouts of.
    pub fn graphs(&self) -> &[String] {
        &self.skeletons.texts
    }

    /// `layouts` has what `dot -Tjson0` made of each graph, if anything. `read` gives the text of a source file.
    pub fn write(self, layouts: &[Option<Value>], read: impl Fn(&str) -> Option<Vec<u8>>) -> String {
        let index = json!({
            "title": self.title,
            "targets": self.targets,
            "files": self.sources.excerpts(read),
            "functions": self.functions.iter().map(|it| &it.heading).collect::<Vec<_>>(),
        });
        let mut data = embedded("index", &index);
        for (number, function) in self.functions.into_iter().enumerate() {
            data += &embedded(&format!("function-{number}"), &function.finish(layouts));
        }
        let filled = |line: &str| match line.trim() {
            "/* style */" => STYLE.into(),
            "/* script */" => SCRIPTS.join("\n"),
            "<!-- data -->" => std::mem::take(&mut data),
            _ => format!("{line}\n"),
        };
        TEMPLATE.lines().map(filled).collect()
    }
}

/// Without a `<`, no text can end the element or begin a comment.
fn embedded(id: &str, value: &Value) -> String {
    format!("<script type=\"application/json\" id=\"{id}\">{}</script>\n", value.to_string().replace('<', "\\u003c"))
}
