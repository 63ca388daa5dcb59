//! Which bits of each value may be set, and which of them anything reads.
//!
//! Selection computes a value exactly on the bits that are *demanded*, and may leave anything in the others. That is
//! how arithmetic stays narrow despite C's promotions.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use weir_graph::{Function, NodeId, Op, StateUse, Ty};
use weir_scheduling::{BlockId, Blocks};

/// After so many rounds, nothing is known of a value that goes round a loop.
const ROUNDS: u32 = 6;

/// What is known of a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Known {
    /// The bits that may be set.
    pub possible: u64,
    /// The bits that it needs as a signed number.
    pub signed_width: u32,
}

/// The bits up to the highest that is set.
pub(super) fn filled(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

pub(super) fn width(bits: u64) -> u32 {
    64 - bits.leading_zeros()
}

impl Known {
    pub fn nothing(ty: Ty) -> Known {
        Known { possible: ty.mask() as u64, signed_width: ty.bits() }
    }

    pub fn constant(ty: Ty, bits: u64) -> Known {
        let signed = ty.signed(bits.into()) as i64;
        Known { possible: bits, signed_width: 1 + width((signed ^ signed >> 63) as u64) }
    }

    fn either(self, other: Known) -> Known {
        Known { possible: self.possible | other.possible, signed_width: self.signed_width.max(other.signed_width) }
    }

    /// The same, as far as whole words of so many bits say it.
    fn coarse(self, ty: Ty, bits: u32) -> Known {
        let possible = Ty::Int(width(self.possible).next_multiple_of(bits) as u8).mask() as u64;
        Known { possible, signed_width: u32::MAX }.within(ty)
    }

    fn within(self, ty: Ty) -> Known {
        let possible = self.possible & ty.mask() as u64;
        Known { possible, signed_width: self.signed_width.min(width(possible) + 1).min(ty.bits()) }
    }
}

pub(super) struct Bits {
    known: IndexVec<NodeId, Known>,
    pub demanded: IndexVec<NodeId, u64>,
    /// Whether anything uses the value other than as the address of an access.
    pub is_kept: IndexVec<NodeId, bool>,
    /// For a block's parameter, whether some edge leaves it undefined.
    pub may_be_undefined: IndexVec<NodeId, bool>,
    /// For a pointer that accesses are made through, the least of their offsets from it.
    pub least_offsets: FxHashMap<NodeId, i64>,
    /// Whether a block has an edge from itself or from a later one.
    pub is_entered_from_behind: IndexVec<BlockId, bool>,
    pub uses: IndexVec<NodeId, u32>,
    pub homes: IndexVec<NodeId, BlockId>,
}

impl Bits {
    pub fn new(blocks: &Blocks, word_bits: u32) -> Bits {
        let graph = &blocks.function;
        let leaf = |node: &weir_graph::Node| match node.op {
            Op::Const(bits) => Known::constant(node.ty, bits.get() as u64),
            _ => Known::nothing(node.ty),
        };
        let mut bits = Bits {
            known: graph.nodes.iter().map(leaf).collect(),
            demanded: index_vec![0; graph.nodes.len()],
            is_kept: index_vec![false; graph.nodes.len()],
            may_be_undefined: index_vec![false; graph.nodes.len()],
            least_offsets: FxHashMap::default(),
            is_entered_from_behind: index_vec![false; blocks.blocks.len()],
            uses: index_vec![0; graph.nodes.len()],
            homes: index_vec![Blocks::ENTRY; graph.nodes.len()],
        };
        let mut arguments: IndexVec<NodeId, Vec<(NodeId, bool)>> = index_vec![Vec::new(); graph.nodes.len()];
        for (id, block) in blocks.blocks.iter_enumerated() {
            block.parameters.iter().chain(&block.nodes).for_each(|&node| bits.homes[node] = id);
            block.exit.uses().for_each(|value| bits.is_kept[value] = true);
            let operands = block.nodes.iter().flat_map(|&node| &graph[node].operands).copied();
            operands.chain(block.exit.uses()).for_each(|value| bits.uses[value] += 1);
            for &node in &block.nodes {
                let addresses = usize::from(matches!(graph[node].op, Op::Load(_) | Op::Store(_)));
                for (pointer, offset) in graph[node].operands[..addresses].iter().map(|&it| graph.base_and_offset(it)) {
                    bits.least_offsets.entry(pointer).and_modify(|least| *least = offset.min(*least)).or_insert(offset);
                }
                graph[node].operands[addresses..].iter().for_each(|&value| bits.is_kept[value] = true);
            }
            for edge in block.exit.edges() {
                bits.is_entered_from_behind[edge.target] |= edge.target <= id;
                for (&parameter, &argument) in blocks.blocks[edge.target].parameters.iter().zip(&edge.arguments) {
                    match graph.is_undef(argument) {
                        true => bits.may_be_undefined[parameter] = true,
                        false => arguments[parameter].push((argument, edge.target <= id)),
                    }
                }
            }
        }
        bits.find_known(blocks, &arguments, word_bits);
        bits.find_demanded(blocks, &arguments, word_bits);
        bits
    }

    /// What holds of the value that the source means. Its words are sure to agree only on the demanded bits.
    pub fn known(&self, node: NodeId) -> Known {
        self.known[node]
    }

    /// The bits that are both demanded and perhaps set.
    pub fn needed(&self, node: NodeId) -> u64 {
        self.demanded[node] & self.known[node].possible
    }

    /// Begins by hoping that no loop makes a value wider, and gives way in steps: to whole bytes, then altogether.
    fn find_known(&mut self, blocks: &Blocks, arguments: &IndexVec<NodeId, Vec<(NodeId, bool)>>, word_bits: u32) {
        let graph = &blocks.function;
        let has_loops = arguments.iter().flatten().any(|argument| argument.1);
        for round in 0..=ROUNDS {
            let mut changed = round == 0 && has_loops;
            for block in &blocks.blocks {
                for &parameter in &block.parameters {
                    let (ty, old) = (graph[parameter].ty, self.known[parameter]);
                    let seen = arguments[parameter].iter().filter(|argument| round > 0 || !argument.1);
                    let mut new = seen.fold(Known::constant(ty, 0), |all, it| all.either(self.known[it.0]));
                    if self.may_be_undefined[parameter] {
                        new = new.coarse(ty, word_bits);
                    }
                    let goes_round = arguments[parameter].iter().any(|argument| argument.1);
                    new = match round {
                        _ if round == 0 || !goes_round => new,
                        ROUNDS => Known::nothing(ty),
                        _ if old.either(new) == old => old,
                        1 => old.either(new).coarse(ty, 8),
                        _ => Known::nothing(ty),
                    };
                    changed |= round > 0 && new != old;
                    self.known[parameter] = new;
                }
                for &node in &block.nodes {
                    self.known[node] = self.derive(graph, node).within(graph[node].ty);
                }
            }
            if !changed {
                return;
            }
        }
    }

    fn derive(&self, graph: &Function, id: NodeId) -> Known {
        let node = &graph[id];
        let nothing = Known::nothing(node.ty);
        let operand = |index: usize| node.operands.get(index).map_or(nothing, |&it| self.known[it]);
        let (a, b) = (operand(0), operand(1));
        let count =
            node.operands.get(1).and_then(|&it| graph.constant_bits(it)).filter(|&it| it < node.ty.bits().into());
        let (widest, bits) = (a.signed_width.max(b.signed_width), node.ty.bits());
        let (possible, signed_width) = match (node.op, count.map(|count| count as u32)) {
            (Op::And, _) => (a.possible & b.possible, widest),
            (Op::Or | Op::Xor, _) => (a.possible | b.possible, widest),
            (Op::Not, _) => (u64::MAX, a.signed_width),
            (Op::Add, _) => {
                let aligned = u64::MAX.checked_shl((a.possible | b.possible).trailing_zeros()).unwrap_or(0);
                (filled(a.possible.saturating_add(b.possible)) & aligned, widest + 1)
            }
            (Op::Sub, _) => (u64::MAX, widest + 1),
            (Op::Neg, _) => (u64::MAX, a.signed_width + 1),
            (Op::Mul, _) => (filled(a.possible.saturating_mul(b.possible)), a.signed_width + b.signed_width),
            (Op::Shl, Some(count)) => (a.possible << count, a.signed_width + count),
            (Op::LShr, Some(count)) => (a.possible >> count, bits),
            (Op::AShr, Some(count)) => {
                ((node.ty.signed(a.possible.into()) >> count) as u64, a.signed_width.saturating_sub(count).max(1))
            }
            (Op::UDiv, _) => (filled(a.possible), bits),
            (Op::URem, _) => (filled(a.possible.min(b.possible)), bits),
            (Op::SDiv | Op::SRem, _) if width(a.possible | b.possible) < bits => (filled(a.possible), bits),
            (Op::ZExt, _) => (a.possible, bits),
            (Op::SExt, _) => (graph[node.operands[0]].ty.signed(a.possible.into()) as u64, a.signed_width),
            (Op::Trunc | Op::Bitcast | Op::Materialize, _) => (a.possible, a.signed_width),
            (Op::Select, _) => return b.either(operand(2)),
            _ => return nothing,
        };
        Known { possible, signed_width }
    }

    /// The word that an extension only gives back, after a cut that took nothing from it.
    pub fn undone_cut(&self, graph: &Function, id: NodeId, word_bits: u32) -> Option<NodeId> {
        let cut = &graph[*graph[id].operands.first().filter(|_| graph[id].op == Op::SExt)?];
        let whole = *cut.operands.first().filter(|_| cut.op == Op::Trunc)?;
        let fits = self.known[whole].signed_width <= cut.ty.bits();
        (fits && graph[whole].ty == graph[id].ty && graph[id].ty.bits() == word_bits).then_some(whole)
    }

    fn find_demanded(&mut self, blocks: &Blocks, arguments: &IndexVec<NodeId, Vec<(NodeId, bool)>>, word_bits: u32) {
        let graph = &blocks.function;
        let mut work: Vec<(NodeId, u64)> = Vec::new();
        for block in &blocks.blocks {
            let effects = block.nodes.iter().filter(|&&node| graph[node].state_use() == StateUse::Replaces);
            let roots = effects.flat_map(|&node| &graph[node].operands).chain(block.exit.operands());
            work.extend(roots.map(|&value| (value, u64::MAX)));
        }
        while let Some((node, bits)) = work.pop() {
            let demanded = self.demanded[node] | bits & graph[node].ty.mask() as u64;
            if demanded != std::mem::replace(&mut self.demanded[node], demanded) {
                work.extend(arguments[node].iter().map(|argument| (argument.0, demanded)));
                work.extend(self.undone_cut(graph, node, word_bits).map(|whole| (whole, demanded)));
                let operands = graph[node].operands.iter().enumerate();
                work.extend(operands.map(|(index, &operand)| (operand, demand(graph, node, index, demanded))));
            }
        }
    }
}

/// The value of which a comparison reads only the sign, and whether it holds if that is set.
pub(super) fn sign_test(graph: &Function, node: NodeId) -> Option<(NodeId, bool)> {
    let &[left, right] = &graph[node].operands[..] else { return None };
    let top = 1 << (graph[left].ty.bits().max(1) - 1);
    let [low, high] = [left, right].map(|it| graph.constant_bits(it));
    match (graph[node].op, graph.constant_signed(left), graph.constant_signed(right)) {
        (Op::SLt, _, Some(0)) | (Op::SLe, _, Some(-1)) => Some((left, true)),
        (Op::SLe, Some(0), _) | (Op::SLt, Some(-1), _) => Some((right, false)),
        (Op::ULt, ..) if high == Some(top) => Some((left, false)),
        (Op::ULe, ..) if high == Some(top - 1) => Some((left, false)),
        (Op::ULe, ..) if low == Some(top) => Some((right, true)),
        (Op::ULt, ..) if low == Some(top - 1) => Some((right, true)),
        _ => None,
    }
}

/// The bits of an operand on which these bits of a node depend.
fn demand(graph: &Function, id: NodeId, index: usize, bits: u64) -> u64 {
    let node = &graph[id];
    let ty = graph[node.operands[index]].ty;
    let sign = 1u64.checked_shl(ty.bits().wrapping_sub(1)).unwrap_or(0);
    let constant = node.operands.get(1).and_then(|&it| graph.constant_bits(it)).filter(|_| index == 0);
    let count = constant.filter(|&count| count < ty.bits().into()).map(|count| count as u32);
    match (node.op, constant.map(|bits| bits as u64), count) {
        (Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::PtrAdd, ..) => filled(bits),
        (Op::And, Some(mask), _) => bits & mask,
        (Op::Or, Some(mask), _) => bits & !mask,
        (Op::And | Op::Or | Op::Xor | Op::Not | Op::Trunc | Op::ZExt | Op::Bitcast | Op::Materialize, ..) => bits,
        (Op::Select, ..) if index > 0 => bits,
        (Op::SExt, ..) => bits | if width(bits) > ty.bits() { sign } else { 0 },
        (Op::Shl, _, Some(count)) => bits >> count,
        (Op::LShr, _, Some(count)) => bits << count,
        (Op::AShr, _, Some(count)) => bits << count | if width(bits) + count > ty.bits() { sign } else { 0 },
        _ if sign_test(graph, id).is_some() => sign,
        _ => u64::MAX,
    }
}
