//! Writes one function: its slots, its blocks with their phis, and their exits.
//!
//! A node's value is `%vN` and a block is `bN`, by their numbers. Slots are `%sN`, and all else is `%tN`.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use index_vec::IndexVec;
use rustc_hash::FxHashSet;
use weir_graph::{
    Case, Cases, Diagnostic, Duties, Function, GlobalId, Inlining, Location, NodeId, Op, Order, SlotId, StateUse,
};
use weir_scheduling::{Block, BlockId, Blocks, Edge, Exit};

use super::spelling::{constant, quoted, type_name};
use super::{LlvmFunction, LlvmWriter, refusal};

/// A range of cases with more values than this is tested by a comparison.
const LISTED_CASES: i128 = 32;

pub(super) struct Body<'a> {
    pub writer: &'a LlvmWriter<'a>,
    pub function: &'a Function,
    /// The `alloca`s, which go first.
    frame: String,
    text: String,
    slots: BTreeSet<SlotId>,
    temporaries: usize,
    pub named: BTreeSet<GlobalId>,
    pub declarations: BTreeSet<String>,
    /// Whether nothing in its frame can be passed to a callee.
    pub may_tail_call: bool,
    /// For each block, the labels that jump to it, with their edges.
    arrivals: IndexVec<BlockId, Vec<(String, &'a Edge)>>,
}

pub(super) fn write(writer: &LlvmWriter, blocks: &Blocks) -> Result<LlvmFunction, Diagnostic> {
    let function = &blocks.function;
    let uses = |block: &Block| {
        let operands = block.nodes.iter().flat_map(|&id| function[id].operands.iter().copied());
        operands.chain(block.exit.uses()).any(|value| matches!(function[value].op, Op::Slot(_)))
            || block.nodes.iter().any(|&id| matches!(function[id].op, Op::Alloca(_) | Op::VaStart | Op::FrameAddress))
    };
    let mut body = Body {
        writer,
        function,
        frame: String::new(),
        text: String::new(),
        slots: BTreeSet::new(),
        temporaries: 0,
        named: BTreeSet::new(),
        declarations: BTreeSet::new(),
        may_tail_call: writer.backend.options.optimize
            && !writer.backend.options.omissions.tail_calls
            && !function.returns_twice
            && !blocks.blocks.iter().any(uses),
        arrivals: blocks.blocks.iter().map(|_| Vec::new()).collect(),
    };
    let (head, pinned, mut texts) = (body.enter(), pinned_blocks(writer, blocks), Vec::new());
    for (id, block) in blocks.blocks.iter_enumerated() {
        if pinned.contains(&id) {
            // The operand keeps LLVM from merging the statements of two arms.
            body.line(body.assembly_call("void", true, "", "i", &format!("i16 {}", id.index() as i16)));
        }
        block.nodes.iter().enumerate().try_for_each(|(index, &node)| body.node(node, &block.nodes[index + 1..]))?;
        body.exit(id, block);
        texts.push(std::mem::take(&mut body.text));
    }
    for ((id, block), text) in blocks.blocks.iter_enumerated().zip(texts) {
        if id != Blocks::ENTRY {
            _ = writeln!(body.text, "b{}:", id.index());
        }
        body.phis(id, block);
        body.text += &text;
    }
    for &slot in &body.slots {
        let (size, align) = function[slot].shape.bytes();
        _ = writeln!(body.frame, "  %s{} = alloca [{size} x i8], align {}", slot.index(), align.max(1));
    }
    let text = format!("{} {{\nb0:\n{}{}}}\n", first_line(writer, function.global, &head)?, body.frame, body.text);
    Ok(LlvmFunction { global: function.global, text, named: body.named, declarations: body.declarations })
}

fn first_line(writer: &LlvmWriter, id: GlobalId, head: &super::calls::Head) -> Result<String, Diagnostic> {
    let global = &writer.backend.globals[id];
    let callable = global.callable().expect("a function's symbol is callable");
    for (duty, name) in [(Duties::WAKES, "wakeup"), (Duties::CRITICAL, "critical")] {
        if callable.duties.contains(duty) {
            return Err(refusal(global.at, &format!("a function with the attribute '{name}'")));
        }
    }
    let convention = match writer.dialect.handlers.iter().find(|it| callable.duties.contains(it.0)) {
        None if callable.duties.contains(Duties::HANDLER) => return Err(refusal(global.at, "an interrupt handler")),
        found => found.map_or("", |it| it.1),
    };
    let (linkage, name, space) = (writer.linkage(id), writer.symbol(id), writer.program_space());
    let mut line = format!("define {linkage}{convention}{} {name}({}){space} #0", head.result, head.list());
    let words = [
        (callable.duties.contains(Duties::NAKED), " naked"),
        (callable.inlining == Inlining::Never || !callable.duties.is_empty(), " noinline"),
        (callable.cold, " cold"),
    ];
    line.extend(words.into_iter().filter(|it| it.0).map(|it| it.1));
    line.extend(global.section.as_ref().map(|name| format!(" section {}", quoted(name))));
    line.extend(callable.align.map(|bytes| format!(" align {bytes}")));
    Ok(line)
}

/// The arms that get an empty `asm`, which is the one way to tell LLVM that a branch must stay.
fn pinned_blocks(writer: &LlvmWriter, blocks: &Blocks) -> FxHashSet<BlockId> {
    let function = &blocks.function;
    let ordered = function.nodes.indices().filter(|&id| function.order(id) == Some(Order::Branch));
    let ordered: FxHashSet<Location> = ordered.map(|id| function[id].at).collect();
    let is_flat = |block: &Block| {
        let effects = block.nodes.iter().filter(|&&id| function[id].state_use() == StateUse::Replaces);
        matches!(block.exit, Exit::Jump(_) | Exit::Return(_)) && effects.count() == 0
    };
    let mut pinned = FxHashSet::default();
    for block in &blocks.blocks {
        let Exit::Branch { edges, .. } = &block.exit else { continue };
        let targets = edges.iter().map(|edge| edge.target);
        if ordered.contains(&block.at) {
            pinned.extend(targets);
        } else if writer.dialect.flattens_branches {
            pinned.extend(targets.filter(|&target| is_flat(&blocks.blocks[target])));
        }
    }
    pinned
}

fn weights(edges: impl Iterator<Item = f32>) -> String {
    let weights = edges.map(|probability| format!(", i32 {}", ((probability * 10_000.0) as u32).clamp(1, 10_000)));
    format!(", !prof !{{!\"branch_weights\"{}}}", weights.collect::<String>())
}

impl<'a> Body<'a> {
    pub fn line(&mut self, text: impl Display) {
        _ = writeln!(self.text, "  {text}");
    }

    /// Gives a node its value.
    pub fn define(&mut self, node: NodeId, text: impl Display) {
        self.line(format_args!("%v{} = {text}", node.index()));
    }

    pub fn fresh_name(&mut self) -> String {
        self.temporaries += 1;
        format!("%t{}", self.temporaries)
    }

    /// Gives the name of a value that no node stands for.
    pub fn temporary(&mut self, text: impl Display) -> String {
        let name = self.fresh_name();
        self.line(format_args!("{name} = {text}"));
        name
    }

    /// Makes room in the frame under a name.
    pub fn reserve(&mut self, name: &str, size: u64, align: u64) {
        _ = writeln!(self.frame, "  {name} = alloca [{size} x i8], align {}", align.max(1));
    }

    pub fn slot(&mut self, slot: SlotId) -> String {
        self.slots.insert(slot);
        format!("%s{}", slot.index())
    }

    pub fn value(&mut self, value: NodeId) -> String {
        let node = &self.function[value];
        match node.op {
            Op::Const(bits) => constant(node.ty, bits.get()),
            Op::Undef => "undef".into(),
            Op::Slot(slot) => self.slot(slot),
            Op::Materialize => self.value(node.operands[0]),
            Op::Global(global) => {
                self.named.insert(global);
                self.writer.address(global)
            }
            _ => format!("%v{}", value.index()),
        }
    }

    /// A value after its type.
    pub fn typed(&mut self, value: NodeId) -> String {
        format!("{} {}", type_name(self.function[value].ty), self.value(value))
    }

    fn phis(&mut self, id: BlockId, block: &Block) {
        let arrivals = std::mem::take(&mut self.arrivals[id]);
        for (index, &port) in block.parameters.iter().enumerate() {
            let entries =
                arrivals.iter().map(|(from, edge)| format!("[ {}, %{from} ]", self.value(edge.arguments[index])));
            let entries = entries.collect::<Vec<_>>().join(", ");
            self.define(port, format_args!("phi {} {entries}", type_name(self.function[port].ty)));
        }
    }

    /// The label for an edge. One with arguments that `is_shared` by cases gets a block, so that a phi lists it once.
    fn label(
        &mut self,
        from: BlockId,
        (number, edge): (usize, &'a Edge),
        is_shared: bool,
        later: &mut String,
    ) -> String {
        let (mut source, target) = (format!("b{}", from.index()), format!("%b{}", edge.target.index()));
        let mut label = target.clone();
        if is_shared && !edge.arguments.is_empty() {
            source = format!("{source}.{number}");
            _ = writeln!(later, "{source}:\n  br label {target}");
            label = format!("%{source}");
        }
        self.arrivals[edge.target].push((source, edge));
        format!("label {label}")
    }

    fn exit(&mut self, id: BlockId, block: &'a Block) {
        let (edges, mut later) = (block.exit.edges(), String::new());
        let is_shared = matches!(block.exit, Exit::Switch { .. }) || matches!(edges, [a, b] if a.target == b.target);
        let labels: Vec<String> =
            edges.iter().enumerate().map(|it| self.label(id, it, is_shared, &mut later)).collect();
        match &block.exit {
            Exit::Jump(_) => self.line(format_args!("br {}", labels[0])),
            Exit::Branch { condition, edges } => {
                let (condition, weights) =
                    (self.typed(*condition), weights(edges.iter().rev().map(|it| it.probability)));
                self.line(format_args!("br {condition}, {}, {}{weights}", labels[1], labels[0]));
            }
            Exit::Switch { selector, cases, .. } => self.switch(id, *selector, cases, &labels),
            Exit::Return(values) => self.leave(values.first().copied()),
            Exit::Unreachable => self.line("unreachable"),
        }
        self.text += &later;
    }

    fn switch(&mut self, id: BlockId, selector: NodeId, cases: &Cases, labels: &[String]) {
        let (ty, selector) = (type_name(self.function[selector].ty), self.typed(selector));
        let (listed, wide): (Vec<Case>, Vec<Case>) =
            cases.ranges.iter().partition(|case| case.high.abs_diff(case.low) < LISTED_CASES as u128);
        for (number, Case { low, high, arm }) in wide.into_iter().enumerate() {
            let above = self.temporary(format_args!("sub {selector}, {low}"));
            let within = self.temporary(format_args!("icmp ule {ty} {above}, {}", high.abs_diff(low)));
            let next = format!("b{}.range{number}", id.index());
            _ = writeln!(self.text, "  br i1 {within}, {}, label %{next}\n{next}:", labels[arm as usize]);
        }
        self.line(format_args!("switch {selector}, {} [", labels[cases.default as usize]));
        for case in listed {
            (case.low..=case.high)
                .for_each(|value| self.line(format_args!("  {ty} {value}, {}", labels[case.arm as usize])));
        }
        self.line("]");
    }
}
