//! What selection needs to know of a function before it walks it backwards.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use weir_graph::{Function, LaneOp, Node, NodeId, Op, Operands, StateUse, Ty};
use weir_scheduling::{BlockId, Blocks};

use super::Isa;
use crate::carries::Carries;

/// After this many rounds, no block parameter is taken to have clear upper bits.
const MAX_ROUNDS: usize = 4;

pub(crate) struct Facts {
    pub uses: IndexVec<NodeId, u32>,
    /// The block of each node, and how many of its effects come before the node.
    pub places: IndexVec<NodeId, (BlockId, u32)>,
    pub exit_epochs: IndexVec<BlockId, u32>,
    /// Whether a node is passed back to the head of a loop.
    pub is_carried: IndexVec<NodeId, bool>,
    /// The node's whole register is below two to this power.
    pub width: IndexVec<NodeId, u8>,
    /// It holds a signed number of so many bits. Only a machine that keeps signs knows this.
    pub signed_width: IndexVec<NodeId, u8>,
    pub results: FxHashMap<(NodeId, u32), NodeId>,
    /// Nodes that one instruction or call computes together, each with the other, and whether it comes first.
    partners: FxHashMap<NodeId, (NodeId, bool)>,
    pub carries: Carries,
    pub has_dynamic_stack: bool,
    /// Whether a callee could be given an address in the frame.
    pub has_locals: bool,
}

/// For a node that shares its work with another, what both have in common and which of the two results it is.
fn shared_work(node: &Node) -> Option<(Op, usize)> {
    let op = node.op;
    match op {
        Op::Mul if node.ty == Ty::Int(64) => Some((op, 0)),
        Op::SMulHigh | Op::UMulHigh if node.ty == Ty::Int(64) => Some((Op::Mul, 1)),
        Op::SDiv | Op::UDiv => Some((op, 0)),
        Op::SRem => Some((Op::SDiv, 1)),
        Op::URem => Some((Op::UDiv, 1)),
        Op::Routine { number, word, may_trap } => {
            Some((Op::Routine { number, word: word & !1, may_trap }, (word & 1).into()))
        }
        _ => None,
    }
}

impl Facts {
    pub fn new<I: Isa>(isa: &I, blocks: &Blocks, optimize: bool) -> Facts {
        let (graph, count) = (&blocks.function, blocks.function.nodes.len());
        let mut facts = Facts {
            uses: index_vec![0; count],
            places: index_vec![(Blocks::ENTRY, 0); count],
            exit_epochs: IndexVec::new(),
            is_carried: index_vec![false; count],
            width: index_vec![64; count],
            signed_width: index_vec![64; count],
            results: FxHashMap::default(),
            partners: FxHashMap::default(),
            carries: Carries::default(),
            has_dynamic_stack: false,
            has_locals: false,
        };
        let mut unpaired: FxHashMap<(BlockId, Op, usize, &Operands), NodeId> = FxHashMap::default();
        for (id, block) in blocks.blocks.iter_enumerated() {
            let mut epoch = 0;
            block.parameters.iter().for_each(|&parameter| facts.places[parameter] = (id, 0));
            for &node in &block.nodes {
                let (op, operands) = (graph[node].op, &graph[node].operands);
                facts.places[node] = (id, epoch);
                let is_mark = matches!(op, Op::SlotStart(_) | Op::SlotEnd(_));
                epoch += u32::from(graph[node].state_use() == StateUse::Replaces && !is_mark);
                operands.iter().for_each(|&operand| facts.count_use(isa, graph, operand));
                facts.note(graph, node);
                if let Some((work, index)) = shared_work(&graph[node]) {
                    match unpaired.remove(&(id, work, 1 - index, operands)) {
                        Some(first) => facts.partners.extend([(first, (node, true)), (node, (first, false))]),
                        None => _ = unpaired.insert((id, work, index, operands), node),
                    }
                }
            }
            facts.exit_epochs.push(epoch);
            block.exit.uses().for_each(|value| facts.count_use(isa, graph, value));
            let back_edges = block.exit.edges().iter().filter(|edge| edge.target <= id);
            back_edges.flat_map(|edge| &edge.arguments).for_each(|&argument| facts.is_carried[argument] = true);
        }
        if let Some(flagged) = I::FLAGGED.filter(|_| optimize) {
            facts.carries = Carries::find(blocks, flagged, &mut facts.uses);
            let sums = &facts.carries.sums;
            facts.partners.retain(|node, (partner, _)| !sums.contains_key(node) && !sums.contains_key(partner));
        }
        facts.find_widths(isa, blocks);
        facts
    }

    fn count_use(&mut self, isa: &impl Isa, graph: &Function, node: NodeId) {
        self.uses[node] += 1;
        self.has_locals |= matches!(graph[node].op, Op::Slot(_));
        if graph[node].op.is_leaf() && self.uses[node] == 1 {
            (self.width[node], self.signed_width[node]) = isa.widths(self, graph, node);
        }
    }

    fn note(&mut self, graph: &Function, node: NodeId) {
        let operands = &graph[node].operands;
        match graph[node].op {
            Op::Result(index) => _ = self.results.insert((operands[0], index), node),
            Op::Alloca(_) | Op::StackRestore | Op::FrameAddress | Op::ReturnAddress => {
                (self.has_dynamic_stack, self.has_locals) = (true, true)
            }
            Op::VaStart => self.has_locals = true,
            _ => {}
        }
    }

    /// The nodes for the two results of a division, product or routine; `None` if an earlier node computes this one.
    pub fn pair(&self, graph: &Function, node: NodeId) -> Option<[Option<NodeId>; 2]> {
        let (_, index) = shared_work(&graph[node])?;
        let mut pair = match self.partners.get(&node) {
            Some((_, false)) => return None,
            partner => [partner.map(|&(partner, _)| partner); 2],
        };
        pair[index] = Some(node);
        Some(pair)
    }

    pub fn has_partner(&self, node: NodeId) -> bool {
        self.partners.contains_key(&node)
    }

    /// The operand whose register already holds a node's value.
    pub fn same_register(&self, graph: &Function, node: NodeId) -> Option<NodeId> {
        let &operand = graph[node].operands.first()?;
        let (from, width) = (graph[operand].ty, u32::from(self.width[operand]));
        let is_same = match graph[node].op {
            Op::Trunc | Op::Lanes(LaneOp::Lower, _) => true,
            Op::Bitcast => from.is_float() == graph[node].ty.is_float(),
            Op::ZExt => width <= from.bits(),
            Op::SExt => width < from.bits() || u32::from(self.signed_width[operand]) <= from.bits(),
            _ => false,
        };
        is_same.then_some(operand)
    }

    /// Takes each narrow parameter to fit its type, until one of its arguments shows otherwise.
    fn find_widths<I: Isa>(&mut self, isa: &I, blocks: &Blocks) {
        let graph = &blocks.function;
        let parameters = || blocks.blocks.iter().flat_map(|block| &block.parameters).copied();
        for parameter in parameters() {
            self.width[parameter] = graph[parameter].ty.bits().min(64) as u8;
            self.signed_width[parameter] = if I::KEEPS_SIGNS { self.width[parameter].max(2) } else { 64 };
        }
        for round in 0..=MAX_ROUNDS {
            let mut must_repeat = false;
            for (id, block) in blocks.blocks.iter_enumerated() {
                for &node in &block.nodes {
                    (self.width[node], self.signed_width[node]) = isa.widths(self, graph, node);
                }
                for edge in block.exit.edges() {
                    for (&parameter, &argument) in blocks.blocks[edge.target].parameters.iter().zip(&edge.arguments) {
                        for widths in [&mut self.width, &mut self.signed_width] {
                            if widths[argument] > widths[parameter] {
                                widths[parameter] = if widths[argument] <= 32 { 32 } else { 64 };
                                must_repeat |= edge.target <= id;
                            }
                        }
                    }
                }
            }
            if !must_repeat {
                return;
            }
            for parameter in parameters().filter(|&it| round + 1 == MAX_ROUNDS && graph[it].ty != Ty::Bool) {
                (self.width[parameter], self.signed_width[parameter]) = (64, 64);
            }
        }
    }

    /// The width on a machine whose 32-bit operations clear the upper half of their register.
    pub fn width_of(&self, graph: &Function, id: NodeId) -> u8 {
        let node = &graph[id];
        let bits = node.ty.bits().min(64) as u8;
        let written = if bits <= 32 { 32 } else { 64 };
        let width = |index: usize| self.width[node.operands[index]];
        let constant = |index: usize| {
            let operand = &graph[node.operands[index]];
            graph.constant_signed(if operand.op == Op::Materialize {
                operand.operands[0]
            } else {
                node.operands[index]
            })
        };
        // An immediate is sign-extended.
        let extended = |index: usize| if constant(index).is_some_and(|value| value < 0) { 64 } else { width(index) };
        let count = || constant(1).filter(|count| (0..bits.into()).contains(count)).map(|count| count as u8);
        match node.op {
            Op::Const(bits) => (128 - bits.get().leading_zeros()).min(64) as u8,
            Op::Undef if bits < 64 => 0,
            _ if node.ty == Ty::Bool => 1,
            _ if node.ty.is_float() => 64,
            // To set the flags, these work at the size of their type and leave the rest of the register.
            Op::Add | Op::Sub if bits < 32 && self.carries.sums.contains_key(&id) => 64,
            Op::Load(_) => bits,
            Op::Result(_) if matches!(graph[node.operands[0]].op, Op::Load(_)) => bits,
            Op::Materialize | Op::Trunc => width(0),
            Op::ZExt => width(0).min(graph[node.operands[0]].ty.bits() as u8),
            Op::SExt if self.same_register(graph, id).is_some() => width(0),
            Op::And => width(0).min(width(1)).min(written),
            Op::Or | Op::Xor => extended(0).max(extended(1)).min(written),
            Op::Add => (extended(0).max(extended(1)) + 1).min(written),
            Op::Mul => (extended(0) + extended(1)).min(written),
            Op::Shl => count().map_or(written, |count| (width(0) + count).min(written)),
            Op::LShr => width(0).min(bits).saturating_sub(count().unwrap_or(0)),
            Op::Select => width(1).max(width(2)).min(written),
            Op::UDiv | Op::URem => bits,
            Op::LeadingZeros | Op::TrailingZeros => 7,
            Op::SExt | Op::Sub | Op::Neg | Op::Not | Op::AShr | Op::SDiv | Op::SRem => written,
            Op::RotateLeft | Op::ByteSwap if bits == 32 => 32,
            Op::Bitcast if graph[node.operands[0]].ty.is_float() => bits,
            _ => 64,
        }
    }
}
