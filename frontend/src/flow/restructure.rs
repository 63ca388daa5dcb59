//! Turns flow into the graph, after Bahmann, Reissmann, Jahre and Meyer (2015). No code is copied, even for
//! irreducible flow.
//!
//! [`loops`](super::loops) gives each loop one head and one tail, [`branches`](super::branches) nests what is left by
//! its dominator tree, and [`ports`](super::ports) makes the nodes and turns variables into ports.

use rustc_hash::FxHashMap;
use weir_graph::tree::reverse_postorder;
use weir_graph::{Diagnostic, Flags, Function, Location, Op, Order, Ty};

use super::{BlockId, Exit, Flow, Variable, branches, loops, ports};

/// The narrowest type for an auxiliary predicate that names one of so many things.
pub(super) fn predicate_type(count: usize) -> Ty {
    Ty::Int([8, 16].into_iter().find(|bits| count <= 1 << (bits - 1)).unwrap_or(32))
}

/// Builds the portable graph of a function. Fails past the limits on nesting, and for an ordered select whose arms do not
/// meet again.
pub fn restructure(mut flow: Flow) -> Result<Function, Diagnostic> {
    skip_empty_blocks(&mut flow);
    let selects = ordered_selects(&flow);
    let (exit, result) = join_returns(&mut flow);
    let loops = loops::restructure_loops(&mut flow, exit, result)?;
    let structure = branches::restructure_branches(&flow, &loops, exit)?;
    let function = ports::build(flow, &loops, &structure, result);
    check_arms_meet(&function, selects).map(|()| function)
}

/// The places of the choices that must be selects.
fn ordered_selects(flow: &Flow) -> Vec<Location> {
    let is_ordered = |exit: &Exit| matches!(exit, Exit::Branch { hint, .. } if hint.order == Some(Order::Select));
    if !flow.blocks.iter().any(|block| is_ordered(&block.exit)) {
        return Vec::new();
    }
    flow.reachable().into_iter().map(|id| &flow.blocks[id]).filter(|it| is_ordered(&it.exit)).map(|it| it.at).collect()
}

/// Where the arms of a choice go on to different places, a later jump tests its outcome, whatever form it takes itself.
fn check_arms_meet(function: &Function, selects: Vec<Location>) -> Result<(), Diagnostic> {
    if selects.is_empty() {
        return Ok(());
    }
    let mut closed: FxHashMap<Location, u32> = FxHashMap::default();
    for id in function.nodes_in(Function::BODY).into_iter().filter(|&id| function.order(id) == Some(Order::Select)) {
        let is_closed = function.output_ports(id).iter().all(|&it| !function[it].flags.contains(Flags::AUXILIARY));
        *closed.entry(function[id].at).or_default() += u32::from(is_closed);
    }
    for at in selects {
        let left = closed.entry(at).or_default();
        let message = || "'__builtin_always_select' cannot be obeyed: the arms go on to different places".to_owned();
        *left = left.checked_sub(1).ok_or_else(|| Diagnostic { at, message: message() })?;
    }
    Ok(())
}

impl Flow {
    /// The blocks that the entry reaches, in reverse postorder.
    pub fn reachable(&self) -> Vec<BlockId> {
        reverse_postorder(Flow::ENTRY, self.blocks.len(), |block, nth| {
            self.blocks[block].exit.targets().get(nth).copied()
        })
    }

    /// Adds a block that sets auxiliary predicates to constants and jumps on.
    pub(super) fn add_setter(&mut self, settings: &[(Variable, u32)], target: BlockId) -> BlockId {
        let block = self.add_block();
        self.switch_to(block);
        for &(predicate, value) in settings {
            let constant = self.compute(Op::constant(value.into()), self.variables[predicate], Flags::empty(), &[]);
            self.assign(predicate, constant);
        }
        self.finish(Exit::Jump(target));
        block
    }
}

/// Sends jumps past blocks that only jump on, and lists each target of a switch once. So `case 1: case 2:` is one arm.
fn skip_empty_blocks(flow: &mut Flow) {
    let mut destination: index_vec::IndexVec<BlockId, Option<BlockId>> = flow.blocks.iter().map(|_| None).collect();
    let (mut path, must_end) = (Vec::new(), |block: BlockId| flow.blocks[block].loop_must_end);
    for start in flow.blocks.indices() {
        let mut block = start;
        while destination[block].is_none() {
            // Until the path's end is known, a block stands for itself: that ends a ring of empty blocks.
            destination[block] = Some(block);
            path.push(block);
            // The head of a loop that must end is never shared with a loop round it, which may not have to.
            match flow.blocks[block].exit {
                Exit::Jump(next)
                    if flow.blocks[block].instructions.is_empty() && !must_end(block) && !must_end(next) =>
                {
                    block = next
                }
                _ => {}
            }
        }
        let end = destination[block];
        path.drain(..).for_each(|passed| destination[passed] = end);
    }
    for block in &mut flow.blocks {
        block.exit.targets_mut().iter_mut().for_each(|target| *target = destination[*target].unwrap_or(*target));
        if let Exit::Switch { cases, targets, .. } = &mut block.exit {
            let mut unique = Vec::new();
            let mut arms = FxHashMap::default();
            for arm in cases.ranges.iter_mut().map(|case| &mut case.arm).chain([&mut cases.default]) {
                let target = targets[*arm as usize];
                *arm = *arms.entry(target).or_insert_with(|| {
                    unique.push(target);
                    unique.len() as u32 - 1
                });
            }
            *targets = unique;
        }
    }
}

/// Makes every return a jump to one last block. Gives that block, and the variable that then holds the result.
fn join_returns(flow: &mut Flow) -> (BlockId, Option<Variable>) {
    let exit = flow.add_block();
    let result = flow.result.map(|ty| flow.add_variable(ty));
    for block in flow.blocks.indices() {
        if let Exit::Return(value) = flow.blocks[block].exit {
            flow.switch_to(block);
            if let Some((result, value)) = result.zip(value) {
                flow.assign(result, value);
            }
            flow.blocks[block].exit = Exit::Jump(exit);
        }
    }
    (exit, result)
}
