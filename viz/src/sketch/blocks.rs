//! Sketches the blocks that reconstruction gives. Their lines are the graph's nodes, under the same numbers.

use weir_graph::{Module, NodeId, Op};
use weir_scheduling::{Block, Blocks, Edge, Exit};

use super::regions::content;
use super::spelling::{Speller, look_of, switch};
use super::{Form, Item, Key, Look, Print, Sketch};

impl Sketch {
    pub fn of_blocks(module: &Module, Blocks { function, blocks }: &Blocks) -> Sketch {
        let mut speller = Speller::new(module, function);
        for block in blocks {
            let selects = block.nodes.iter().filter(|&&id| function[id].op == Op::Select);
            selects.for_each(|&id| speller.guess_name(id, function[id].operands[1..].iter().copied()));
            for edge in block.exit.edges() {
                let passed = blocks[edge.target].parameters.iter().zip(&edge.arguments);
                passed.for_each(|(&parameter, &argument)| speller.guess_name(parameter, [argument]));
            }
        }
        let items = blocks.iter().enumerate().map(|(number, it)| block(&speller, number, it)).collect();
        Sketch::new(module, function.global, Form::Blocks, items)
    }
}

fn with_values(speller: &Speller, block: usize, values: &[NodeId]) -> String {
    if values.is_empty() { format!("b{block}") } else { format!("b{block}({})", speller.values(values)) }
}

fn block(speller: &Speller, number: usize, block: &Block) -> Item {
    let function = speller.function;
    let line = |(position, &id): (u64, &NodeId)| {
        let node = &function[id];
        let print = Print { content: content(function, Some(id), node.operands.iter().copied()), home: position };
        Item { print: Some(print), ..Item::new(Key::Node(id), look_of(node.op, node.ty), speller.node(id), node.at) }
    };
    let edge = |edge: &Edge| with_values(speller, edge.target.index(), &edge.arguments);
    let (operands, first) = (speller.values(block.exit.operands()), block.exit.operands().first().copied());
    let text = match &block.exit {
        Exit::Jump(only) => format!("jump {}", edge(only)),
        Exit::Branch { edges: [no, yes], .. } => format!("if {operands} {} else {}", edge(yes), edge(no)),
        Exit::Switch { cases, edges, .. } => switch(&operands, cases, edges.len(), |arm| edge(&edges[arm])),
        Exit::Return(_) => format!("return {operands}").trim_end().to_owned(),
        Exit::Unreachable => "unreachable".into(),
    };
    let chooses = block.exit.edges().len() > 1;
    let test = first.map(|it| &function[it]).filter(|it| it.op.is_comparison());
    let exit = Item {
        is_auxiliary: chooses && first.is_some_and(|it| speller.is_auxiliary(function.deciding_value(it))),
        ..Item::new(
            Key::Exit(number),
            Look::Exit,
            text,
            if chooses { test.map_or(block.at, |it| it.at) } else { Default::default() },
        )
    };
    let targets: Vec<usize> = block.exit.edges().iter().map(|edge| edge.target.index()).collect();
    let lines = (0..).zip(&block.nodes).map(line).chain([exit]).collect();
    let label = with_values(speller, number, &block.parameters);
    Item::block(number, label, lines, &targets, matches!(block.exit, Exit::Branch { .. }))
}
