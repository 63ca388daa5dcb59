//! The register allocator: takes machine code in SSA and normal form, and gives every operand a register.
//!
//! It spills first, so that the values in registers fit at every point (Braun and Hack, 2009), and then colours by
//! preference (Braun, Mallon and Hack, 2010). SSA is not rebuilt in between. Every value that is live into a block has
//! a place of its own there, as if it were a parameter, and each edge gets the parallel move that its two ends need.

mod arrival;
mod check;
mod colour;
mod homes;
mod liveness;
mod moves;
mod pressure;
mod repeats;
mod slots;
mod spill;
mod tactics;
#[cfg(test)]
mod tests;
mod wishes;

pub(crate) use tactics::Tactic;

use crate::machine::{Flow, Function, Machine};

/// Allocates registers.
///
/// # Panics
/// With `verify`, if the independent checker finds the result wrong.
pub(crate) fn allocate(function: &mut Function, machine: &dyn Machine, tactic: Tactic, verify: bool) {
    if tactic.exponent != 1.0 {
        function.blocks.iter_mut().for_each(|block| block.frequency = block.frequency.powf(tactic.exponent));
    }
    let flow = Flow::new(function);
    let mut liveness = liveness::Liveness::new(function, &flow);
    liveness.weigh(function, &flow);
    let mut plan = spill::plan(function, machine, tactic, &flow, &liveness);
    let slots = slots::assign(function, machine.registers(), &flow, &liveness, &plan);
    slots::store_on_edges(function, &flow, &liveness, &slots, &mut plan);
    let wishes = wishes::gather(function, machine.registers(), &flow, &liveness, &plan);
    let demands = verify.then(|| check::demands(function));
    let registers = machine.registers();
    let homes = tactic.homes.map(|_| homes::choose(function, registers, &liveness, &plan));
    let inputs = colour::Inputs {
        machine,
        tactic,
        flow: &flow,
        liveness: &liveness,
        plan: &plan,
        slots: &slots,
        homes: homes.as_ref(),
    };
    colour::colour(function, inputs, &wishes);
    repeats::drop_repeats(function, machine.registers(), &liveness);
    if let Some(demands) = demands
        && let Err(fault) = check::check(function, machine.registers(), &liveness, &demands)
    {
        panic!("the register allocation is wrong: {fault}");
    }
    for block in &mut function.blocks {
        block.parameters.clear();
        block.arguments.clear();
    }
    function.recipes.clear();
}
