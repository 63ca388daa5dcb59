//! Gathers what each stay of a value in a register would like, by walking the spilled code backwards.
//!
//! A *stay* begins at a definition, at a reload or at the start of a block. It would like the register in which it
//! will be wanted next, to be out of the way of instructions that need fixed registers, and a preserved register if it
//! lives through a call.

use index_vec::{IndexVec, index_vec};

use super::liveness::Liveness;
use super::spill::{ActionKind, Plan, Residence};
use crate::machine::{
    BlockId, ENTRY, Flow, Function, Instruction, Kind, Operand, Register, RegisterFile, Role, Units, Value, Want,
};

/// Where a value is headed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Goal {
    #[default]
    None,
    Register(Register),
    /// Whichever register one of liveness's entries gets.
    Entry(u32),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Wish {
    /// The next join or fixed use.
    pub near: Goal,
    /// What comes after the joins: a fixed use, or the head of the innermost loop.
    pub far: Goal,
    /// The same for the way out of that loop.
    pub beyond: Goal,
    /// The chance of getting to `near`.
    pub weight: f32,
    /// The chance of living through a call.
    pub crossing: f32,
    pub avoid: Units,
    /// The units in which it would be in place for a group.
    pub among: Units,
    /// The position in the block at which the stay ends, or `u32::MAX`.
    pub end: u32,
}

pub(super) struct Wishes {
    /// For each of liveness's entries.
    pub entries: Vec<Wish>,
    /// The position and wish of each reload and definition, the last block and the last position first.
    stays: Vec<(u32, Wish)>,
    /// Where the stays of each block begin; they end where those of the block before it begin.
    starts: IndexVec<BlockId, usize>,
}

impl Wishes {
    pub fn stays(&self, block: BlockId) -> &[(u32, Wish)] {
        &self.stays[self.starts[block]..if block == ENTRY { self.stays.len() } else { self.starts[block - 1] }]
    }
}

pub(super) fn gather(
    function: &Function,
    registers: &RegisterFile,
    flow: &Flow,
    liveness: &Liveness,
    plan: &Plan,
) -> Wishes {
    let mut gatherer = Gatherer {
        function,
        registers,
        flow,
        liveness,
        plan,
        current: index_vec![Wish::default(); function.values.len()],
        held: Vec::new(),
        wishes: Wishes {
            entries: vec![Wish::default(); liveness.entries.len()],
            stays: Vec::with_capacity(function.values.len()),
            starts: index_vec![0; function.blocks.len()],
        },
    };
    for _ in 0..if flow.has_loops { 2 } else { 1 } {
        gatherer.wishes.stays.clear();
        function.blocks.indices().rev().for_each(|block| gatherer.walk(block));
    }
    gatherer.wishes
}

struct Gatherer<'a> {
    function: &'a Function,
    registers: &'a RegisterFile,
    flow: &'a Flow,
    liveness: &'a Liveness,
    plan: &'a Plan,
    current: IndexVec<Value, Wish>,
    held: Vec<Value>,
    wishes: Wishes,
}

impl Gatherer<'_> {
    fn walk(&mut self, block: BlockId) {
        self.leave(block);
        let mut stays = std::mem::take(&mut self.wishes.stays);
        self.wishes.starts[block] = stays.len();
        let mut actions = self.plan.actions(block).iter().rev().peekable();
        for (position, instruction) in self.function.blocks[block].instructions.iter().enumerate().rev() {
            let position = position as u32;
            self.pass(instruction, position, &mut stays);
            while let Some(action) = actions.next_if(|action| action.position == position) {
                match action.kind {
                    ActionKind::Reload => stays.push((position, self.begin(action.value))),
                    ActionKind::Evict => self.end(action.value, position),
                    ActionKind::Store => {}
                }
            }
        }
        self.wishes.stays = stays;
        for index in self.liveness.of(block).filter(|&index| self.plan.residence[index] != Residence::Memory) {
            self.wishes.entries[index] = self.current[self.liveness.entries[index].value];
        }
    }

    /// Merges the wishes of a block's successors.
    fn leave(&mut self, block: BlockId) {
        self.held.clear();
        for &(value, _) in self.plan.exits(block) {
            self.end(value, u32::MAX);
        }
        for edge in &self.function.blocks[block].successors {
            let (is_join, is_head) = (self.flow.predecessors(edge.block).len() > 1, self.flow.is_head(edge.block));
            let exits_loop = self.flow.depth[edge.block] < self.flow.depth[block];
            for (index, value) in self.liveness.arrivals(self.function, block, edge.block) {
                if self.plan.residence[index] == Residence::Memory {
                    continue;
                }
                let (mut next, entry) = (self.wishes.entries[index], Goal::Entry(index as u32));
                if is_head && edge.block <= block {
                    (next.far, next.beyond) = (entry, Goal::None);
                } else if is_head && next.beyond != Goal::None {
                    (next.far, next.beyond) = (next.beyond, Goal::None);
                } else if exits_loop {
                    next.beyond = next.far;
                }
                if is_join {
                    (next.near, next.weight) = (entry, 1.0);
                }
                let wish = &mut self.current[value];
                wish.crossing = (wish.crossing + edge.probability * next.crossing).min(1.0);
                wish.avoid |= if edge.probability > 0.3 { next.avoid } else { 0 };
                wish.among = if wish.among == 0 && edge.probability > 0.1 { next.among } else { wish.among };
                let weight = edge.probability * next.weight;
                if next.near == wish.near {
                    wish.weight = (wish.weight + weight).min(1.0);
                } else if weight > wish.weight {
                    (wish.near, wish.far, wish.weight) = (next.near, next.far, weight);
                }
                if wish.beyond == Goal::None {
                    wish.beyond = next.beyond;
                }
            }
        }
    }

    fn end(&mut self, value: Value, end: u32) {
        self.current[value] = Wish { end, ..Wish::default() };
        self.held.push(value);
    }

    fn begin(&mut self, value: Value) -> Wish {
        if let Some(index) = self.held.iter().rposition(|&held| held == value) {
            self.held.swap_remove(index);
        }
        self.current[value]
    }

    fn disliked(&self, operand: &Operand) -> Units {
        if let Want::Likes(choice) = operand.want { !self.registers.choices[usize::from(choice)].liked } else { 0 }
    }

    fn pass(&mut self, instruction: &Instruction, position: u32, stays: &mut Vec<(u32, Wish)>) {
        let mut fixed = instruction.clobbers;
        let mut result = Wish::default();
        for operand in instruction.operands.iter().rev() {
            fixed |= if operand.has_register() { self.registers.units(operand.register) } else { 0 };
            if !operand.is_use() {
                result =
                    if operand.last { Wish { end: position, ..Wish::default() } } else { self.begin(operand.value) };
                result.avoid |= self.disliked(operand);
                stays.push((position, result));
            }
        }
        if fixed != 0 {
            for &value in &self.held {
                match instruction.kind {
                    Kind::Call => self.current[value].crossing = 1.0,
                    _ => self.current[value].avoid |= fixed,
                }
            }
        }
        let follows =
            instruction.operands.first().is_some_and(|def| matches!(def.role, Role::TiedDef | Role::LooseDef));
        for (index, operand) in instruction.operands.iter().enumerate() {
            if !operand.is_use() || operand.absent {
                continue;
            }
            if operand.last && !instruction.operands[..index].iter().any(|other| other.value == operand.value) {
                self.end(operand.value, position);
                if follows && (index == 1 || (index == 2 && instruction.commutes && !instruction.operands[1].last)) {
                    let strength = if instruction.is_tied() { 0.95 } else { 0.3 };
                    let (weight, crossing) = (result.weight * strength, result.crossing * strength);
                    self.current[operand.value] = Wish { weight, crossing, end: position, ..result };
                }
            }
            self.current[operand.value].avoid |= self.disliked(operand);
            let wish = &mut self.current[operand.value];
            if let Want::Leads(choice) | Want::Follows(choice) = operand.want {
                let liked = self.registers.choices[usize::from(choice)].liked
                    << u8::from(operand.want == Want::Follows(choice));
                wish.among = if wish.among & liked == 0 { liked } else { wish.among & liked };
            } else if !operand.has_register() {
                wish.avoid |= if instruction.kind == Kind::Call { fixed & !instruction.clobbers } else { fixed };
            } else if operand.last || instruction.kind != Kind::Call {
                let goal = Goal::Register(operand.register);
                (wish.near, wish.far, wish.weight) = (goal, goal, 1.0);
                wish.avoid &= !self.registers.units(operand.register);
            }
        }
    }
}
