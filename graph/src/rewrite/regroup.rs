//! Regroups the sums in loops so that their invariant terms are added first, and can then leave the loop.
//!
//! `p + (row + i) * 4` becomes `(p + row * 4) + i * 4`. Only a node with one user is taken apart, so no work is added.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::{Context, Pass};
use crate::{Builder, Flags, Function, Node, NodeId, Op, RegionId, StateUse, Ty};

/// How many operations deep a sum is taken apart.
const DEPTH: u32 = 5;

/// A multiple of a value, which is extended by its sign if it is narrower than the sum.
#[derive(Clone, Copy)]
struct Term {
    value: NodeId,
    factor: u128,
}

/// Leaves dead nodes behind.
pub(super) fn regroup_sums(function: &mut Function, context: Context) {
    // A narrow machine walks a pointer instead, and has no register for one more invariant.
    if function.thetas.is_empty() || !context.prices.has_barrel_shifter || context.prices.for_size {
        return;
    }
    let mut uses = index_vec![0u8; function.nodes.len()];
    for id in function.nodes_in(Function::BODY) {
        function.for_each_use(id, |value| uses[value] = uses[value].saturating_add(1));
    }
    let levels = index_vec![0; function.nodes.len()];
    Regrouper { context, uses, levels }.region(function, Function::BODY, 0);
}

struct Regrouper<'a> {
    context: Context<'a>,
    uses: IndexVec<NodeId, u8>,
    /// How many thetas must lie round each value.
    levels: IndexVec<NodeId, u16>,
}

impl Regrouper<'_> {
    fn region(&mut self, function: &mut Function, region: RegionId, level: u16) {
        let old = std::mem::take(&mut function[region]);
        let mut nodes = Vec::with_capacity(old.len());
        for id in old {
            let is_loop = matches!(function[id].op, Op::Theta(_));
            if let Op::Theta(theta) = function[id].op {
                function[theta].variables.iter().for_each(|it| self.levels[it.port] = level + 1);
            }
            for index in 0..function.subregions(id).len() {
                self.region(function, function.subregions(id)[index], level + u16::from(is_loop));
            }
            function.output_ports(id).into_iter().for_each(|port| self.levels[port] = level);
            self.levels[id] = self.level_of(&function[id], level);
            if level > 0 && self.levels[id] == level && matches!(function[id].op, Op::PtrAdd) {
                self.regroup(&mut Builder { at: function[id].at, function, nodes: &mut nodes }, id, level);
            }
            nodes.push(id);
        }
        function[region] = nodes;
    }

    fn level_of(&self, node: &Node, level: u16) -> u16 {
        match node.state_use() {
            StateUse::None if !matches!(node.op, Op::Result(_)) => {
                node.operands.iter().map(|&it| self.levels[it]).max().unwrap_or(level)
            }
            _ => level,
        }
    }

    fn regroup(&mut self, builder: &mut Builder, id: NodeId, level: u16) {
        let function = &*builder.function;
        let (mut base, mut terms) = (id, SmallVec::new());
        for _ in 0..DEPTH {
            let is_open = base == id || (self.uses[base] == 1 && self.levels[base] == level);
            let Some([from, offset]) = function.operands_of(Op::PtrAdd, base).filter(|_| is_open) else { break };
            // A constant stays outermost, where an access takes it for nothing.
            if function.constant_bits(offset).is_some() {
                break;
            }
            self.collect(function, Term { value: offset, factor: 1 }, level, false, DEPTH, &mut terms);
            base = from;
        }
        let is_fixed = |term: &Term| self.levels[term.value] < level;
        let is_worthwhile = self.levels[base] < level
            && terms.iter().any(|it| is_fixed(it) && function.constant_bits(it.value).is_none())
            && terms.iter().filter(|it| !is_fixed(it)).count() == 1;
        if !is_worthwhile || !self.context.gate.allows(Pass::RegroupSums) {
            return;
        }
        terms.sort_by_key(|it| self.levels[it.value]);
        let (ty, first) = (function[id].ty, builder.nodes.len());
        for (index, &Term { value, factor }) in terms.iter().enumerate() {
            let wide = builder.resize(value, Ty::Int(ty.bits() as u8), true);
            let offset = if factor == 1 { wide } else { builder.with_constant(Op::Mul, wide, factor) };
            match index + 1 == terms.len() {
                true => builder.function[id].operands.copy_from_slice(&[base, offset]),
                false => base = builder.node(Op::PtrAdd, ty, &[base, offset]),
            }
        }
        self.uses.resize(builder.function.nodes.len(), 1);
        self.levels.resize(builder.function.nodes.len(), 0);
        for &new in &builder.nodes[first..] {
            self.levels[new] = self.level_of(&builder.function[new], level);
        }
    }

    /// Adds the terms of `term`. Below an extension, only what does not wrap can be taken apart.
    fn collect(
        &self,
        function: &Function,
        term: Term,
        level: u16,
        is_extended: bool,
        depth: u32,
        terms: &mut SmallVec<[Term; 4]>,
    ) {
        let node = &function[term.value];
        let is_open = depth > 0 && self.uses[term.value] == 1 && self.levels[term.value] == level;
        let is_exact = !is_extended || node.flags.contains(Flags::NO_SIGNED_WRAP);
        let mut part = |index: usize, factor: u128, is_extended: bool| {
            let term = Term { value: node.operands[index], factor: term.factor.wrapping_mul(factor) };
            self.collect(function, term, level, is_extended, depth - 1, terms);
        };
        match (node.op, node.operands.get(1).and_then(|&it| function.constant_signed(it))) {
            _ if !is_open => terms.push(term),
            (Op::SExt, _) if function[node.operands[0]].ty != Ty::Bool => part(0, 1, true),
            (Op::Add | Op::Sub, _) if is_exact => {
                part(0, 1, is_extended);
                part(1, if node.op == Op::Add { 1 } else { u128::MAX }, is_extended);
            }
            (Op::Mul, Some(factor)) if is_exact => part(0, factor as u128, is_extended),
            (Op::Shl, Some(count)) if !is_extended && (0..node.ty.bits().into()).contains(&count) => {
                part(0, 1 << count, false)
            }
            _ => terms.push(term),
        }
    }
}
