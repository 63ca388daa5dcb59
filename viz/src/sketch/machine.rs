//! Sketches machine code, before or after it has registers.

use rustc_hash::FxHashMap;
use weir_backends::ListedBlock;
use weir_graph::{GlobalId, Module};

use super::{Form, Item, Key, Look, Sketch, hash, printable};

impl Sketch {
    /// An instruction is known again after allocation by its block, its node and its mnemonic.
    pub fn of_machine_code(module: &Module, function: GlobalId, blocks: &[ListedBlock]) -> Sketch {
        let mut seen = FxHashMap::default();
        let mut block = |(number, block): (usize, &ListedBlock)| {
            let lines = block.lines.iter().enumerate().map(|(position, line)| {
                let mnemonic = line.text.split_once(" = ").map_or(&*line.text, |parts| parts.1).split(' ').next();
                let count: &mut u32 = seen.entry(hash((number, line.node, mnemonic))).or_default();
                *count += 1;
                let key = Key::Line(hash((number, line.node, mnemonic, *count)));
                let look = if position + 1 == block.lines.len() { Look::Exit } else { Look::Value };
                Item { node: line.node, ..Item::new(key, look, printable(&line.text), line.at) }
            });
            Item::block(number, block.label.clone(), lines.collect(), &block.successors, block.successors.len() == 2)
        };
        Sketch::new(module, function, Form::Machine, blocks.iter().enumerate().map(&mut block).collect())
    }
}
