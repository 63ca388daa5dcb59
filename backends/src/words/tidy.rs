//! Improves the steps of a function while they are in SSA form.
//!
//! It removes the steps and block parameters that nothing needs, lets branches read the flags that arithmetic has set
//! anyway, and folds loads and stores into the steps between them.

use index_vec::{IndexVec, index_vec};

use super::{Access, Body, Condition, FLAGS, Features, Input, Narrow, Operation, Step};
use crate::machine::{Base, BlockId, Function, Value};

/// How far apart two steps may stand that are to become one.
const WINDOW: usize = 16;

type Uses = IndexVec<Value, u32>;

pub(super) fn tidy(function: &mut Function, body: &mut Body, machine: &dyn Narrow, features: Features) {
    let mut uses = remove_dead(function, body);
    for steps in body.iter_mut() {
        join_chains(steps, &mut uses, function);
        reuse_flags(steps, &mut uses, function, features);
        delay_constants(steps);
        drop_results(steps, &uses, features);
        fold_memory(steps, &uses, machine);
    }
}

#[derive(Clone, Copy)]
enum Origin {
    Recipe,
    Step(BlockId, usize),
    Parameter(BlockId, usize),
}

/// Marks what the effects need, sweeps the rest, and counts the uses that are left.
fn remove_dead(function: &mut Function, body: &mut Body) -> Uses {
    let mut origins: IndexVec<Value, Origin> = index_vec![Origin::Recipe; function.values.len()];
    let mut sources: IndexVec<BlockId, Vec<BlockId>> = index_vec![Vec::new(); body.len()];
    let mut work = Vec::new();
    for (id, block) in function.blocks.iter_enumerated() {
        block.targets().for_each(|target| sources[target].push(id));
        block.parameters.iter().enumerate().for_each(|(index, &it)| origins[it] = Origin::Parameter(id, index));
        for (index, step) in body[id].iter().enumerate() {
            step.results.iter().for_each(|result| origins[result.value] = Origin::Step(id, index));
            work.extend(step.has_effect().then_some(Origin::Step(id, index)));
        }
    }
    let mut uses: Uses = index_vec![0; function.values.len()];
    let mut kept: IndexVec<BlockId, Vec<bool>> = body.iter().map(|steps| vec![false; steps.len()]).collect();
    while let Some(origin) = work.pop() {
        let mut read = |value: Value, work: &mut Vec<Origin>| {
            uses[value] += 1;
            work.extend((uses[value] == 1).then_some(origins[value]));
        };
        match origin {
            Origin::Step(block, index) if !std::mem::replace(&mut kept[block][index], true) => {
                body[block][index].uses().for_each(|cell| read(cell.value, &mut work));
                if body[block][index].reads_flags(0) != 0 {
                    let setter = body[block][..index].iter().rposition(Step::sets_flags);
                    work.push(Origin::Step(block, setter.expect("flags are read in the block that sets them")));
                }
            }
            Origin::Parameter(block, index) => {
                sources[block].iter().for_each(|&source| read(function.blocks[source].arguments[index], &mut work));
            }
            Origin::Step(..) | Origin::Recipe => {}
        }
    }
    for id in body.indices() {
        let mut kept = kept[id].iter();
        body[id].retain(|_| kept.next() == Some(&true));
        let needed: Vec<bool> = function.blocks[id].parameters.iter().map(|&parameter| uses[parameter] > 0).collect();
        if needed.contains(&false) {
            function.blocks[id].parameters.retain(|&parameter| uses[parameter] > 0);
            for &source in &sources[id] {
                let mut needed = needed.iter();
                function.blocks[source].arguments.retain(|_| needed.next() == Some(&true));
            }
        }
    }
    uses
}

/// Moves the chain of steps that ends at `last` to just before `to`, so that its flags are still there. Gives where
/// the chain then begins.
fn bring_flags(steps: &mut [Step], last: usize, to: usize) -> Option<usize> {
    let first = steps[..=last].iter().rposition(|step| step.sets_flags() && step.reads_flags(0) == 0)?;
    let (chain, between) = steps[first..to].split_at(last + 1 - first);
    let Some(setter) = between.iter().position(Step::sets_flags) else { return Some(first) };
    let gives = |value: Value| chain.iter().any(|step| step.results.iter().any(|result| result.value == value));
    let is_free = between.len() <= WINDOW
        && between[..=setter].iter().all(|step| step.reads_flags(0) == 0)
        && chain.iter().all(|step| !step.has_effect() && step.accesses().next().is_none())
        && !between.iter().any(|step| step.is_barrier() || step.uses().any(|cell| gives(cell.value)));
    let length = chain.len();
    is_free.then(|| {
        steps[first..to].rotate_left(length);
        to - length
    })
}

/// Whether a step adds a constant to zero, or puts it in zero's place.
fn fills_nought(step: &Step, constant: u16, function: &Function) -> bool {
    let recipe = step.inputs[0].cell().and_then(|cell| function.recipe(cell.value)?.instruction.step.as_deref());
    step.inputs[1] == Input::Constant(constant) && recipe.is_some_and(|it| it.inputs[..] == [Input::Constant(0)])
}

/// Leaves the carry in the flags where it is put in a word only to be taken out again by the next sum.
fn join_chains(steps: &mut Vec<Step>, uses: &mut Uses, function: &Function) {
    let setters: Vec<usize> = (0..steps.len()).filter(|&it| steps[it].sets_flags()).collect();
    let mut idle = vec![false; steps.len()];
    for window in setters.windows(3) {
        let [capture, restore, sum] = [0, 1, 2].map(|index| &steps[window[index]]);
        let restores = match restore.operation {
            Operation::Test => restore.inputs[1] == Input::Constant(1),
            other => other == Operation::ShiftRight && restore.results.iter().all(|it| uses[it.value] == 0),
        };
        if restores
            && matches!(sum.operation, Operation::AddCarry | Operation::SubtractCarry | Operation::Borrow)
            && capture.operation == Operation::AddCarry
            && fills_nought(capture, 0, function)
            && restore.inputs[0].cell().is_some_and(|it| it.value == capture.results[0].value && uses[it.value] == 1)
        {
            (idle[window[0]], idle[window[1]], uses[capture.results[0].value]) = (true, true, 0);
        }
    }
    let mut idle = idle.into_iter();
    steps.retain(|_| idle.next() == Some(false));
}

fn reuse_flags(steps: &mut Vec<Step>, uses: &mut Uses, function: &Function, features: Features) {
    let exit = steps.len() - 1;
    match (steps[exit].operation, steps[exit].inputs.first().and_then(Input::cell)) {
        (Operation::Branch(Condition::Bit(bit, set)), Some(cell)) => {
            if let Some(condition) = bit_in_flags(steps, cell.value, bit, uses[cell.value] == 1, function, features) {
                uses[cell.value] -= 1;
                steps.pop();
                steps.push(Step::bare(Operation::Branch(if set { condition } else { condition.negated() })));
            } else if !features.has_bit_operations {
                let (operation, constant, condition) = match bit % 8 {
                    7 => (Operation::Compare, 0, Condition::Less(set)),
                    _ => (Operation::Test, 1 << bit, Condition::Equal(!set)),
                };
                steps[exit] = Step::new(operation, bit / 8 + 1, [Input::Register(cell), Input::Constant(constant)]);
                steps.push(Step::bare(Operation::Branch(condition)));
            }
        }
        (Operation::Branch(Condition::Equal(_)), _) => _ = drop_zero_test(steps, uses, features),
        _ => {}
    }
}

/// The condition under which a bit is set, if the block has it in its flags or can bring it there for nothing.
fn bit_in_flags(
    steps: &mut Vec<Step>,
    value: Value,
    bit: u8,
    is_sole: bool,
    function: &Function,
    features: Features,
) -> Option<Condition> {
    let exit = steps.len() - 1;
    let first_input = |step: &Step| step.inputs.first().and_then(Input::cell).map(|cell| cell.value);
    let shifts_out = |step: &Step| match step.operation {
        Operation::ShiftLeft | Operation::RotateLeft => bit == 8 * step.size - 1,
        Operation::ShiftRight | Operation::ShiftRightSigned | Operation::RotateRight => bit == 0,
        _ => false,
    };
    let shift = steps.iter().rposition(|step| first_input(step) == Some(value) && shifts_out(step));
    if shift.and_then(|shift| bring_flags(steps, shift, exit)).is_some() {
        return Some(Condition::Carry(true));
    }
    let maker = steps.iter().rposition(|step| step.results.first().is_some_and(|result| result.value == value))?;
    let step = &steps[maker];
    if let Operation::MoveIf(condition @ Condition::Overflow(_)) = step.operation {
        let is_last = steps[maker..].iter().all(|it| !it.sets_flags());
        (is_sole && is_last && bit == 0 && fills_nought(step, 1, function)).then(|| steps.remove(maker))?;
        return Some(condition);
    }
    if step.operation == Operation::AddCarry && fills_nought(step, 0, function) {
        bring_flags(steps, maker, exit).filter(|_| is_sole && bit == 0)?;
        steps.remove(steps.iter().rposition(Step::sets_flags)?);
        return Some(Condition::Carry(true));
    }
    let shows_sign = features.has_bit_operations
        && bit == 7
        && (shows_zero(step, features) || step.operation == Operation::SubtractCarry);
    shows_sign.then(|| bring_flags(steps, maker, exit))?.map(|_| Condition::Negative(true))
}

/// Whether a step's zero flag tells of its result alone.
fn shows_zero(step: &Step, features: Features) -> bool {
    use Operation::*;
    match step.operation {
        Add | AddCarry | Subtract | And | Xor | Negate | SignExtend => true,
        ShiftLeft | RotateLeft | ShiftRight | ShiftRightSigned | RotateRight => true,
        Or => features.has_bit_operations,
        SubtractCarry => !features.has_bit_operations,
        _ => false,
    }
}

/// Drops the comparison with zero before a branch, if the steps that made its words can set the flags.
fn drop_zero_test(steps: &mut Vec<Step>, uses: &mut Uses, features: Features) -> Option<()> {
    let exit = steps.len() - 1;
    let start = steps.iter().rposition(|step| step.operation == Operation::Compare)?;
    let word = |step: &Step| {
        let is_test = matches!(step.operation, Operation::Compare | Operation::CompareCarry);
        step.inputs.first()?.cell().filter(|_| is_test && step.inputs[1] == Input::Constant(0)).map(|cell| cell.value)
    };
    let words: Vec<Value> = steps[start..exit].iter().map(word).collect::<Option<_>>()?;
    let gives = |step: &Step, word: Value| step.results.first().is_some_and(|result| result.value == word);
    let first = steps[..start].iter().rposition(|step| gives(step, words[0]))?;
    let chain = steps[..start].get(first..first + words.len())?;
    let is_right = match chain {
        [only] => shows_zero(only, features) && only.size <= steps[start].size,
        _ => chain.iter().zip(&words).enumerate().all(|(index, (step, &word))| {
            gives(step, word)
                && step.operation == if index == 0 { Operation::Subtract } else { Operation::SubtractCarry }
        }),
    };
    is_right.then(|| bring_flags(steps, first + words.len() - 1, start))??;
    steps.drain(start..exit);
    words.into_iter().for_each(|word| uses[word] -= 1);
    Some(())
}

/// Puts the constants that only later blocks read after the comparison, whose registers may be free by then.
fn delay_constants(steps: &mut [Step]) {
    let exit = steps.len() - 1;
    for at in (exit.saturating_sub(WINDOW)..exit).rev() {
        let is_constant = steps[at].operation == Operation::Move
            && matches!(steps[at].inputs[0], Input::Constant(_) | Input::Link(_));
        if is_constant
            && steps[at + 1..].iter().flat_map(Step::uses).all(|cell| cell.value != steps[at].results[0].value)
        {
            steps[at..exit].rotate_left(1);
        }
    }
}

/// Takes from each step the results that nothing reads, where it has a form without them.
fn drop_results(steps: &mut [Step], uses: &Uses, features: Features) {
    for step in steps.iter_mut().filter(|step| step.results.iter().any(|result| uses[result.value] == 0)) {
        step.operation = match step.operation {
            Operation::Subtract => Operation::Compare,
            Operation::SubtractCarry if features.has_bit_operations => Operation::CompareCarry,
            Operation::And if features.has_memory_operands => Operation::Test,
            Operation::Multiply { .. } if step.results.last().is_some_and(|high| uses[high.value] == 0) => {
                step.results.pop();
                continue;
            }
            Operation::Call { .. } => step.operation,
            Operation::Define if step.inputs.is_empty() => step.operation,
            _ => continue,
        };
        step.results.retain(|result| uses[result.value] > 0);
    }
}

fn are_apart(a: &Access, a_size: u8, b: &Access, b_size: u8) -> bool {
    let is_object =
        |access: &Access| access.pointer.is_empty() && matches!(access.base, Base::Symbol(_) | Base::Slot(_));
    match a.base == b.base && a.pointer == b.pointer {
        true => a.offset + i32::from(a_size) <= b.offset || b.offset + i32::from(b_size) <= a.offset,
        false => is_object(a) && is_object(b) && (a.is_in_frame() != b.is_in_frame()),
    }
}

/// Whether an access may change places with these steps.
fn may_pass(access: &Access, size: u8, is_write: bool, steps: &[Step]) -> bool {
    steps.iter().all(|step| {
        let conflicts = |other: &Access| {
            (access.is_volatile && other.is_volatile)
                || (is_write || step.written_memory().is_some()) && !are_apart(access, size, other, step.size)
        };
        !step.is_barrier() && !step.accesses().any(conflicts)
    })
}

/// The position of the load that may move into one input of the step at `user`.
fn foldable_load(steps: &[Step], user: usize, input: usize, uses: &Uses) -> Option<usize> {
    let value = steps[user].inputs.get(input)?.cell().filter(|cell| uses[cell.value] == 1)?.value;
    let start = user.saturating_sub(WINDOW);
    let load =
        start + steps[start..user].iter().position(|step| step.results.first().is_some_and(|it| it.value == value))?;
    let (access, size) = (steps[load].inputs.first()?.access()?, steps[load].size);
    let fits = size == steps[user].size || size > steps[user].size && !access.is_volatile;
    let shares_frame = access.is_in_frame() && steps[user].accesses().any(Access::is_in_frame);
    let reorders = access.is_volatile
        && steps[user].operation != Operation::Store
        && steps[user].accesses().any(|it| it.is_volatile);
    // An access that passes the change of its pointer would keep the old one alive.
    let overwrites =
        |step: &Step| step.overwrites_input() && step.inputs[0].cell().is_some_and(|it| access.pointer.contains(&it));
    if steps[load + 1..user].iter().any(overwrites) {
        return None;
    }
    let is_load = steps[load].operation == Operation::Move && !access.in_flash;
    (is_load && fits && !shares_frame && !reorders && may_pass(access, size, false, &steps[load + 1..user]))
        .then_some(load)
}

/// The position of the store that takes the result of the step at `user` back to where its load found it.
fn store_back(steps: &[Step], user: usize, access: &Access, uses: &Uses) -> Option<usize> {
    let result = Input::Register(*steps[user].results.first().filter(|result| uses[result.value] == 1)?);
    let is_store = |step: &Step| step.operation == Operation::Store && step.inputs[1] == result;
    let store = user + steps[user..].iter().take(WINDOW).position(is_store)?;
    let is_same = steps[store].inputs[0].access() == Some(access) && steps[store].size == steps[user].size;
    (is_same && may_pass(access, steps[user].size, true, &steps[user + 1..store])).then_some(store)
}

fn fold_memory(steps: &mut Vec<Step>, uses: &Uses, machine: &dyn Narrow) {
    // What has been folded becomes a step without inputs or effects, until the end.
    let gone = Step::bare(Operation::Move);
    for user in 0..steps.len() {
        let commutes = steps[user].commutes();
        let flags_are_read = |steps: &[Step]| {
            let next = steps[user + 1..].iter().find(|step| step.sets_flags() || step.reads_flags(0) != 0);
            next.is_some_and(|step| step.reads_flags(FLAGS) != 0)
        };
        for side in 0..1 + usize::from(commutes) {
            let Some(load) = foldable_load(steps, user, side, uses).filter(|_| steps[user].overwrites_input()) else {
                continue;
            };
            let memory = steps[load].inputs[0].clone();
            let Some(store) = memory.access().and_then(|access| store_back(steps, user, access, uses)) else {
                continue;
            };
            let mut update = Step { results: Default::default(), ..steps[user].clone() };
            update.inputs[side] = memory;
            update.inputs.swap(0, side);
            if machine.can_fold(&update, flags_are_read(steps)) {
                (steps[load], steps[store], steps[user]) = (gone.clone(), gone.clone(), update);
                break;
            }
        }
        for input in (0..steps[user].inputs.len().min(2)).rev() {
            let Some(load) = foldable_load(steps, user, input, uses) else { continue };
            let mut folded = steps[user].clone();
            folded.inputs[input] = steps[load].inputs[0].clone();
            if input == 0 && folded.overwrites_input() {
                if !folded.commutes() || folded.inputs[1].cell().is_none_or(|cell| uses[cell.value] > 1) {
                    continue;
                }
                folded.inputs.swap(0, 1);
            }
            if machine.can_fold(&folded, false) {
                (steps[load], steps[user]) = (gone.clone(), folded);
            }
        }
    }
    steps.retain(|step| *step != gone);
}
