//! One DOT file, with a cluster for each function. All text reaches it through [`label`].

use dot_writer::{Attributes, DotWriter};
use weir_graph::{Function, GlobalId, Module};

use crate::Listing;

/// A function at one stage.
#[derive(Clone, Debug)]
pub enum Subject {
    Graph(Box<Function>),
    Blocks(GlobalId, Listing),
}

impl Subject {
    pub fn global(&self) -> GlobalId {
        match self {
            Subject::Graph(function) => function.global,
            Subject::Blocks(global, _) => *global,
        }
    }
}

/// Graphviz refuses longer strings, and nobody reads them.
const LONGEST_LINE: usize = 200;

/// Gives an item a label that Graphviz shows as it is, each line flush left if there are several.
pub(crate) fn label<'a>(item: &mut impl Attributes, lines: impl IntoIterator<Item = &'a str>) {
    let escape = |sign: char| match sign {
        '"' | '\\' => format!("\\{sign}"),
        '&' => "&amp;".into(),
        _ if sign.is_control() => format!("\\\\x{:02x}", u32::from(sign)),
        _ => sign.into(),
    };
    let line = |line: &str| line.chars().take(LONGEST_LINE).map(escape).collect::<String>();
    let lines: Vec<String> = lines.into_iter().map(line).collect();
    // Joining with `+` keeps each quoted string short, however many lines there are.
    item.set("label", &if lines.len() == 1 { lines.concat() } else { lines.join("\\l\" + \"") + "\\l" }, true);
}

pub fn dot(module: &Module, subjects: &[Subject]) -> String {
    DotWriter::write_string(|writer| {
        let mut picture = writer.digraph();
        picture
            .graph_attributes()
            .set_font("Helvetica")
            .set_font_size(11.0)
            .set("compound", "true", false)
            .set("ranksep", "0.3", false);
        picture
            .node_attributes()
            .set_font("Helvetica")
            .set_font_size(10.0)
            .set("shape", "box", false)
            .set("height", "0.25", false);
        picture.edge_attributes().set_font("Helvetica").set_font_size(8.0).set_arrow_size(0.6);
        for (index, subject) in subjects.iter().enumerate() {
            let (mut cluster, prefix) = (picture.cluster(), format!("f{index}_"));
            label(&mut cluster, [module[subject.global()].name.as_str()]);
            match subject {
                Subject::Graph(function) => crate::graph::draw(&mut cluster, module, function, &prefix),
                Subject::Blocks(_, listing) => listing.draw(&mut cluster, &prefix),
            }
        }
    })
}
