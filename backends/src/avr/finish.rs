//! Turns steps into AVR instructions, two at a time where a pair of registers allows it.

use super::abi::{SCRATCH, SPH, SPL, SREG, ZERO_REGISTER};
use super::constants::{counts_up, give_forms};
use super::instructions::{Row, port};
use super::{Avr, Core, features, interrupts, intrinsics, jumps, pointers};
use crate::Backend;
use crate::machine::{Function, Units};
use crate::words::polish::{Polisher, constant_added};
use crate::words::{CARRY, Cell, FLAGS, Input, Operation, Step, Walk, ZERO};

/// How far apart the two halves of a `movw` may stand.
const WINDOW: usize = 8;

pub(super) fn finish(backend: &Backend, function: &mut Function) {
    let core = backend.target.core();
    let mut polisher = Polisher::new(backend, &Avr, function);
    for pointer in pointers::POINTERS {
        polisher.rewrite(|steps, live| pointers::bring_within_reach(core, steps, live, pointer));
    }
    polisher.rewrite(|steps, live| *steps = use_pairs(core, steps, live));
    polisher.rewrite(give_forms);
    if backend.options.optimize {
        polisher.clean();
    }
    let live_out = polisher.live_out();
    polisher.rewrite(|steps, live| {
        let mut code = Vec::with_capacity(steps.len());
        for (step, &live) in steps.iter().zip(live) {
            let start = code.len();
            lower(core, step, live, &mut code);
            step.hand_origin_to(code.get_mut(start..).unwrap_or_default());
        }
        *steps = code;
    });
    polisher.body.iter_mut().for_each(|steps| intrinsics::expand(steps, false));
    polisher.body.iter_mut().filter(|_| core.is_enhanced()).for_each(|steps| {
        join_moves(steps);
        copy_constants(steps);
    });
    interrupts::enclose(&mut polisher, core);
    polisher.share_tails();
    if backend.options.optimize {
        jumps::make_skips(&mut polisher, core, live_out.as_raw_slice());
    }
    polisher.body.iter_mut().for_each(|steps| intrinsics::expand(steps, true));
    polisher.deliver();
}

/// Takes `adiw`, `sbiw` and `or` for sums and comparisons of two bytes.
fn use_pairs(core: Core, steps: &[Step], live: &[Units]) -> Vec<Step> {
    let (mut code, mut index) = (Vec::with_capacity(steps.len()), 0);
    while index < steps.len() {
        let joined = live.get(index + 1).and_then(|&after| on_pair(core, &steps[index..], after));
        code.push(Step { origin: steps[index].origin, ..joined.clone().unwrap_or_else(|| steps[index].clone()) });
        index += 1 + usize::from(joined.is_some());
    }
    code
}

fn on_pair(core: Core, steps: &[Step], live: Units) -> Option<Step> {
    let on = |operation: Operation, first: u8, constant: i32| {
        let [low, high] = [first, first + 1].map(Cell::physical);
        Step::new(operation, 2, [Input::Register(low), Input::Register(high), Input::Constant(constant as u16)])
            .giving(low)
            .giving(high)
    };
    if let Some((constant, first @ 24.., _)) = constant_added(steps, features(core)) {
        return match constant {
            1..64 if live & CARRY == 0 => Some(on(Operation::Add, first, constant)),
            -63..=-1 => Some(on(Operation::Subtract, first, -constant)),
            _ => None,
        };
    }
    let operations = [steps[0].operation, steps[1].operation];
    let (&[Input::Register(low), Input::Constant(constant)], &[Input::Register(high), Input::Constant(0)]) =
        (&steps[0].inputs[..], &steps[1].inputs[..])
    else {
        return None;
    };
    let (first, is_dead) = (low.register.0, |units: Units| units & live == 0);
    let is_pair = first >= 24 && first % 2 == 0 && high.register.0 == first + 1;
    let dying = [(low, high), (high, low)].into_iter().find(|it| is_dead(it.0.unit()));
    match (operations == [Operation::Compare, Operation::CompareCarry]).then_some(dying)? {
        Some((dead, other)) if constant == 0 && live & FLAGS == ZERO => {
            Some(Step::update(Operation::Or, 1, dead.register.0, [Input::Register(other)]))
        }
        _ if is_pair && (constant == 0 || constant < 64 && is_dead(3 << first)) => {
            Some(on(Operation::Subtract, first, constant.into()))
        }
        _ => None,
    }
}

/// Makes one `movw` of two moves that stand near each other.
fn join_moves(steps: &mut Vec<Step>) {
    let registers = |step: &Step| match (Row::of(step), &step.inputs[..]) {
        (Some(Row::Mov | Row::Movw), [Input::Register(to), Input::Register(from)]) => {
            Some((to.register.0, from.register.0))
        }
        _ => None,
    };
    let is_single = |step: &Step| Row::of(step) == Some(Row::Mov);
    let is_free = |step: &Step, (to, from): (u8, u8)| {
        let is_simple = matches!(Row::of(step), Some(Row::Mov | Row::Movw | Row::Ldi | Row::Ld | Row::Lds | Row::Clr));
        is_simple && step.uses().all(|cell| ![to / 2, from / 2].contains(&(cell.register.0 / 2)))
    };
    // Three copies of one byte fill its own pair first, and then copy that.
    for at in 2..steps.len() {
        let copies: Option<Vec<_>> =
            steps[at - 2..=at].iter().map(|it| registers(it).filter(|_| is_single(it))).collect();
        let Some(mut copies) =
            copies.filter(|_| at == 2 || !matches!(steps[at - 3].operation, Operation::Own { guards: true, .. }))
        else {
            continue;
        };
        let from = copies[0].1;
        copies.sort_by_key(|copy| (copy.0 != from ^ 1, copy.0));
        if from > ZERO_REGISTER && copies == [(from ^ 1, from), (copies[1].0 & !1, from), (copies[1].0 | 1, from)] {
            let moves = [(from ^ 1, from), (copies[1].0, from & !1), (copies[2].0, from | 1)];
            steps[at - 2..=at]
                .clone_from_slice(&moves.map(|(to, from)| Row::Mov.with([to, from].map(Input::physical))));
        }
    }
    let mut code: Vec<Step> = Vec::with_capacity(steps.len());
    for step in steps.drain(..) {
        let own = registers(&step).filter(|it| is_single(&step) && it.0 % 2 == it.1 % 2);
        let partner = own.and_then(|own| {
            let at =
                code.len().checked_sub(1 + code.iter().rev().take(WINDOW).take_while(|it| is_free(it, own)).count())?;
            let is_guarded = at > 0 && matches!(code[at - 1].operation, Operation::Own { guards: true, .. });
            (is_single(&code[at]) && !is_guarded && registers(&code[at]) == Some((own.0 ^ 1, own.1 ^ 1)))
                .then_some((at, own))
        });
        match partner {
            Some((at, (to, from))) => code[at] = Row::Movw.with([to & !1, from & !1].map(Input::physical)),
            None => code.push(step),
        }
    }
    *steps = code;
}

/// Makes one `movw` of two loads of constants, if the pair before them has just been given the same.
fn copy_constants(steps: &mut Vec<Step>) {
    let pair = |steps: &[Step]| {
        let byte = |step: &Step| match (Row::of(step)?, step.inputs.first()?.cell()?, step.inputs.get(1)?) {
            (Row::Ldi, to, &Input::Constant(bits)) => Some((to.register.0, bits)),
            (Row::Mov, to, from) if *from == Input::physical(ZERO_REGISTER) && to.register.0 > 1 => {
                Some((to.register.0, 0))
            }
            _ => None,
        };
        let mut bytes = [byte(steps.first()?)?, byte(steps.get(1)?)?];
        bytes.sort_unstable();
        (bytes[0].0 ^ 1 == bytes[1].0).then_some((bytes[0].0, [bytes[0].1, bytes[1].1]))
    };
    let (old, mut at, mut known) = (std::mem::take(steps), 0, None);
    while at < old.len() {
        let is_guarded = at > 0 && matches!(old[at - 1].operation, Operation::Own { guards: true, .. });
        // The high byte of a product is in the zero register for a moment.
        let is_product =
            old[at.saturating_sub(2)..at].iter().any(|it| matches!(Row::of(it), Some(Row::Mul | Row::Muls)));
        let loaded = pair(&old[at..]).filter(|_| !is_guarded && !is_product);
        match (loaded, known) {
            (Some((to, bytes)), Some((from, same))) if bytes == same => {
                steps.push(Row::Movw.with([to, from].map(Input::physical)))
            }
            (Some(_), _) => steps.extend_from_slice(&old[at..at + 2]),
            (None, _) => steps.push(old[at].clone()),
        }
        (at, known) = (at + 1 + usize::from(loaded.is_some()), loaded);
    }
}

fn lower(core: Core, step: &Step, live: Units, code: &mut Vec<Step>) {
    use Operation::*;
    let [scratch, zero] = [SCRATCH, ZERO_REGISTER].map(Input::physical);
    let input =
        |index: usize| if step.inputs[index] == Input::Constant(0) { zero.clone() } else { step.inputs[index].clone() };
    let result = |index: usize| step.results.get(index).map_or(scratch.clone(), |&cell| Input::Register(cell));
    let binary = |[plain, immediate]: [Row; 2]| {
        (if input(1).cell().is_some() { plain } else { immediate }).with([input(0), input(1)])
    };
    let number = |bits: u8| Input::Constant(bits.into());
    let far = |[near, far]: [Row; 2]| (if core.has_long_jumps() { far } else { near }).with([input(0)]);
    let extended = |[plain, extended]: [Row; 2]| (if core.counter_bytes() == 3 { extended } else { plain }).with([]);
    match step.operation {
        Move => load(core, result(0), &step.inputs[0], code),
        Store => code.push(match input(0).access().map(|access| (port(access, 64), access.pointer.is_empty())) {
            Some((Some(port), _)) => Row::Out.with([Input::Constant(port), input(1)]),
            Some((None, true)) => Row::Sts.with([input(0), input(1)]),
            _ => Row::St.with([input(0), input(1)]),
        }),
        And | Or if step.written_memory().is_some() => {
            let (row, bit) = super::single_bit(step).expect("only a change of one bit is folded");
            code.push(row.with([Input::Constant(bit.0), number(bit.1)]));
        }
        Add if step.size == 2 => code.push(Row::Adiw.with([input(0), step.inputs[2].clone()])),
        Subtract if step.size == 2 => code.push(Row::Sbiw.with([input(0), step.inputs[2].clone()])),
        Subtract => code.push(match counts_up(step, live) {
            Some(up) => (if up { Row::Inc } else { Row::Dec }).with([input(0)]),
            None => binary([Row::Sub, Row::Subi]),
        }),
        Xor if step.inputs[1] == Input::Constant(0xff) => code.push(Row::Com.with([input(0)])),
        Add => code.push(binary([Row::Add; 2])),
        AddCarry => code.push(binary([Row::Adc; 2])),
        SubtractCarry => code.push(binary([Row::Sbc, Row::Sbci])),
        And => code.push(binary([Row::And, Row::Andi])),
        Or => code.push(binary([Row::Or, Row::Ori])),
        Xor => code.push(binary([Row::Eor; 2])),
        Compare => code.push(binary([Row::Cp, Row::Cpi])),
        CompareCarry => code.push(binary([Row::Cpc; 2])),
        ShiftLeft => code.push(Row::Lsl.with([input(0)])),
        RotateLeft => code.push(Row::Rol.with([input(0)])),
        ShiftRight => code.push(Row::Lsr.with([input(0)])),
        ShiftRightSigned => code.push(Row::Asr.with([input(0)])),
        RotateRight => code.push(Row::Ror.with([input(0)])),
        Swap => code.push(Row::Swap.with([input(0)])),
        Negate => code.push(Row::Neg.with([input(0)])),
        Borrow => code.push(Row::Sbc.with([result(0), result(0)])),
        CopyBit { from, to } => {
            code.push(Row::Bst.with([input(1), number(from)]));
            if !step.overwrites_input() {
                load(core, result(0), &step.inputs[0], code);
            }
            code.push(Row::Bld.with([result(0), number(to)]));
        }
        MoveIf(condition) => {
            code.extend(Row::branch_if(condition.negated()).map(|row| row.with([number(1)])));
            load(core, input(0), &step.inputs[1], code);
        }
        Multiply { .. } | MultiplyAdd => {
            // The zero register need not be cleared between two products.
            code.pop_if(|last| *last == Row::Clr.with([zero.clone()]));
            let row = if step.operation == (Multiply { signed: true }) { Row::Muls } else { Row::Mul };
            code.push(row.with(step.inputs[step.inputs.len() - 2..].iter().cloned()));
            code.push(
                (if step.operation == MultiplyAdd { Row::Add } else { Row::Mov }).with([result(0), scratch.clone()]),
            );
            code.extend((step.results.len() == 2).then(|| Row::Mov.with([result(1), zero.clone()])));
            code.push(Row::Clr.with([zero.clone()]));
        }
        Push => code.push(Row::Push.with([input(0)])),
        Pop => code.push(Row::Pop.with([result(0)])),
        ReadStack => code.extend([
            Row::In.with([result(0), Input::Constant(SPL)]),
            if core.has_short_stack {
                Row::Mov.with([result(1), zero.clone()])
            } else {
                Row::In.with([result(1), Input::Constant(SPH)])
            },
        ]),
        WriteStack => {
            // An interrupt is taken no sooner than one instruction after the status is restored.
            let guarded = [
                Row::In.with([scratch.clone(), Input::Constant(SREG)]),
                Row::Cli.with([]),
                Row::Out.with([Input::Constant(SPH), input(1)]),
                Row::Out.with([Input::Constant(SREG), scratch.clone()]),
            ];
            code.extend(guarded.into_iter().filter(|_| !core.has_short_stack));
            code.push(Row::Out.with([Input::Constant(SPL), input(0)]));
        }
        Call { is_direct: true, .. } => code.push(far([Row::Rcall, Row::Call])),
        Call { is_direct: false, .. } => code.push(extended([Row::Icall, Row::Eicall])),
        TailCall { is_direct: true } => code.extend([far([Row::Rjmp, Row::Jmp]), Step::bare(Unreachable)]),
        TailCall { is_direct: false } => code.extend([extended([Row::Ijmp, Row::Eijmp]), Step::bare(Unreachable)]),
        Dispatch(_) => code.push(Step::new(step.operation, core.counter_bytes(), [])),
        Return => code.push(Step::bare(Return)),
        Define => {}
        Own { .. } => code.push(Step { results: Default::default(), ..step.clone() }),
        Assembly(_) | Builtin(_) | Jump | Branch(_) | Unreachable => code.push(step.clone()),
        AndNot | Test | SignExtend | Locate => panic!("AVR has no {:?}", step.operation),
    }
}

fn load(core: Core, to: Input, from: &Input, code: &mut Vec<Step>) {
    let is_upper = to.cell().is_some_and(|cell| cell.register.0 >= 16);
    let (row, from) = match from {
        Input::Constant(0) if !is_upper => (Row::Mov, Input::physical(ZERO_REGISTER)),
        Input::Constant(_) | Input::Link(_) => (Row::Ldi, from.clone()),
        Input::Register(_) => (Row::Mov, from.clone()),
        Input::Memory(access) if access.in_flash && !core.is_enhanced() => {
            debug_assert_eq!(access.walk, Walk::Stays);
            code.push(Row::LpmScratch.with([]));
            (Row::Mov, Input::physical(SCRATCH))
        }
        Input::Memory(access) if access.in_flash => (Row::Lpm, from.clone()),
        Input::Memory(access) => match port(access, 64) {
            Some(port) => (Row::In, Input::Constant(port)),
            None => (if access.pointer.is_empty() { Row::Lds } else { Row::Ld }, from.clone()),
        },
    };
    code.push(row.with([to, from]));
}
