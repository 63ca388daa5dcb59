//! Gives a slot to each value that is ever out of its register.
//!
//! A block parameter shares a slot with its arguments where their lives allow, hottest edge first, so that a value in
//! memory passes an edge for nothing. Then slots whose lives lie apart are shared, to keep the frame small.

use index_vec::{IndexVec, index_vec};

use super::liveness::{DEAD, LIVE_OUT, Liveness};
use super::spill::{Plan, Residence};
use crate::life::Life;
use crate::machine::{BlockId, Flow, Function, RegisterFile, Slot, Value};

/// How many slots are tried for a value before it gets a new one.
const SHARING_TRIES: usize = 48;
/// The share of the stores of a parameter that must go for it to be worth putting the others on edges.
const WORTH_SPARING: f32 = 0.2;

pub(super) type Slots = IndexVec<Value, Option<Slot>>;

pub(super) fn assign(
    function: &mut Function,
    registers: &RegisterFile,
    flow: &Flow,
    liveness: &Liveness,
    plan: &Plan,
) -> Slots {
    let mut slots: Slots = index_vec![None; function.values.len()];
    if !plan.needs_slot.iter().any(|&needed| needed) {
        return slots;
    }
    let returns_twice = function.returns_twice;
    let shareable = |value: Value| plan.needs_slot[value] && !liveness.pinned[value] && !returns_twice;
    let mut lives = lives(function, liveness, shareable);
    let mut leaders: IndexVec<Value, Value> = function.values.indices().collect();
    for (_, parameter, argument) in copies(function, flow, shareable) {
        let (a, b) = (leader(&mut leaders, parameter), leader(&mut leaders, argument));
        if a != b && !lives[a].overlaps(&lives[b]) {
            let absorbed = std::mem::take(&mut lives[b]);
            lives[a].absorb(absorbed);
            leaders[b] = a;
        }
    }
    let mut shared: Vec<(Slot, Life)> = Vec::new();
    for value in slots.indices().filter(|&value| plan.needs_slot[value]) {
        let web = leader(&mut leaders, value);
        if slots[web].is_none() {
            let bytes = u64::from(registers.class(function.values[value].class).bytes);
            let life = std::mem::take(&mut lives[web]);
            let mut tried = shared.iter_mut().rev().take(if shareable(value) { SHARING_TRIES } else { 0 });
            slots[web] = match tried.find(|(slot, used)| function.slots[*slot].size == bytes && !used.overlaps(&life)) {
                Some((slot, used)) => {
                    used.absorb(life);
                    Some(*slot)
                }
                None => {
                    let slot = function.add_slot(bytes, bytes);
                    shared.extend(shareable(value).then_some((slot, life)));
                    Some(slot)
                }
            };
        }
        slots[value] = slots[web];
    }
    slots
}

/// Moves the store of a parameter to the edges into its block, if many of them bring it in its slot anyway.
pub(super) fn store_on_edges(function: &Function, flow: &Flow, liveness: &Liveness, slots: &Slots, plan: &mut Plan) {
    for (id, block) in function.blocks.iter_enumerated() {
        for (position, (&parameter, entry)) in block.parameters.iter().zip(liveness.of(id)).enumerate() {
            if !plan.stored_at_definition[parameter] || plan.residence[entry] != Residence::Register {
                continue;
            }
            let is_there = |&&source: &&BlockId| {
                let argument = function.blocks[source].arguments[position];
                slots[argument] == slots[parameter]
                    && (plan.stored_at_definition[argument]
                        || !plan.exits(source).contains(&(argument, Residence::Register)))
            };
            let spared: f32 =
                flow.predecessors(id).iter().filter(is_there).map(|&source| function.blocks[source].frequency).sum();
            if spared > WORTH_SPARING * block.frequency {
                plan.residence[entry] = Residence::Both;
            }
        }
    }
}

fn leader(leaders: &mut IndexVec<Value, Value>, mut value: Value) -> Value {
    while leaders[value] != value {
        leaders[value] = leaders[leaders[value]];
        value = leaders[value];
    }
    value
}

/// Each parameter with each of its arguments, the most frequent first.
fn copies(function: &Function, flow: &Flow, shareable: impl Fn(Value) -> bool) -> Vec<(f32, Value, Value)> {
    let mut copies = Vec::new();
    for (id, block) in function.blocks.iter_enumerated() {
        for source in flow.predecessors(id).iter().map(|&source| &function.blocks[source]) {
            let pairs = block.parameters.iter().zip(&source.arguments);
            copies.extend(
                pairs.filter(|&(&a, &b)| shareable(a) && shareable(b)).map(|(&a, &b)| (source.frequency, a, b)),
            );
        }
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));
    copies
}

/// The life of each wanted value. Point `n` of a block lies just before its instruction `n`.
fn lives(function: &Function, liveness: &Liveness, wanted: impl Fn(Value) -> bool) -> IndexVec<Value, Life> {
    let mut ranges: IndexVec<Value, Vec<(u32, u32)>> = index_vec![Vec::new(); function.values.len()];
    let mut start = 0;
    for (id, block) in function.blocks.iter_enumerated() {
        let end = start + block.instructions.len() as u32;
        let mut extend = |value: Value, from: u32, next_use: u32| {
            let to = match next_use {
                DEAD => from + 1,
                LIVE_OUT => end,
                position => start + position + 1,
            };
            match ranges[value].last_mut() {
                Some(last) if last.1 >= from => last.1 = last.1.max(to),
                _ => ranges[value].push((from, to)),
            }
        };
        for entry in liveness.entries[liveness.of(id)].iter().filter(|entry| wanted(entry.value)) {
            extend(entry.value, start, entry.first_use);
        }
        for (point, instruction) in (start..).zip(&block.instructions) {
            for operand in instruction.operands.iter().filter(|operand| wanted(operand.value)) {
                extend(operand.value, point + u32::from(!operand.is_use()), operand.next_use);
            }
        }
        start = end;
    }
    ranges.into_iter().map(Life::from_iter).collect()
}
