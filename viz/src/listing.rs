//! Stages that are blocks of text lines with jumps between them: flow, reconstructed blocks and machine code.

use std::fmt;

use dot_writer::{Attributes, Scope};
use weir_graph::text::Printer;
use weir_graph::{Module, NodeId};
use weir_scheduling::{Blocks, Edge, Exit};

use crate::picture::label;

#[derive(Clone, Debug)]
pub struct Listing {
    pub blocks: Vec<ListedBlock>,
}

#[derive(Clone, Debug)]
pub struct ListedBlock {
    pub label: String,
    pub lines: Vec<String>,
    /// Indices into the listing. Of a branch's two, the second is taken if the condition holds.
    pub successors: Vec<usize>,
}

impl Listing {
    pub fn of_blocks(module: &Module, Blocks { function, blocks }: &Blocks) -> Listing {
        let printer = Printer { module };
        let values =
            |values: &[NodeId]| values.iter().map(|&it| printer.value(function, it)).collect::<Vec<_>>().join(", ");
        let edge = |edge: &Edge| format!("b{}({})", edge.target.index(), values(&edge.arguments));
        let list = |(id, block): (weir_scheduling::BlockId, &weir_scheduling::Block)| {
            let operands = values(block.exit.operands());
            let exit = match &block.exit {
                Exit::Jump(only) => format!("jump {}", edge(only)),
                Exit::Branch { edges: [no, yes], .. } => format!("if {operands} {} else {}", edge(yes), edge(no)),
                Exit::Switch { cases, edges, .. } => {
                    format!("switch {operands} {}", Listing::cases(cases, |arm| edge(&edges[arm])))
                }
                Exit::Return(_) => format!("return ({operands})"),
                Exit::Unreachable => "unreachable".into(),
            };
            ListedBlock {
                label: format!("b{}({})", id.index(), values(&block.parameters)),
                lines: block.nodes.iter().map(|&node| printer.node(function, node)).chain([exit]).collect(),
                successors: block.exit.edges().iter().map(|edge| edge.target.index()).collect(),
            }
        };
        Listing { blocks: blocks.iter_enumerated().map(list).collect() }
    }

    /// The cases of a switch, where `target` names the block of an arm.
    pub fn cases(cases: &weir_graph::Cases, target: impl Fn(usize) -> String) -> String {
        let range = |it: &weir_graph::Case| {
            if it.low == it.high { it.low.to_string() } else { format!("{} to {}", it.low, it.high) }
        };
        let listed: String =
            cases.ranges.iter().map(|case| format!("{}: {}, ", range(case), target(case.arm as usize))).collect();
        format!("{listed}default: {}", target(cases.default as usize))
    }

    pub(crate) fn draw(&self, scope: &mut Scope, prefix: &str) {
        for (index, block) in self.blocks.iter().enumerate() {
            let lines = [&block.label].into_iter().chain(&block.lines).map(String::as_str);
            label(scope.node_named(format!("{prefix}{index}")).set_font("Courier"), lines);
            for (nth, target) in block.successors.iter().enumerate() {
                let mut edge = scope.edge(format!("{prefix}{index}"), format!("{prefix}{target}")).attributes();
                edge.set("style", if block.successors.len() == 2 && nth == 0 { "dashed" } else { "solid" }, false);
            }
        }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for block in &self.blocks {
            writeln!(out, "{}:", block.label)?;
            block.lines.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
        }
        Ok(())
    }
}
