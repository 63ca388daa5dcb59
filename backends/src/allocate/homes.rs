//! Gives each value a *home*: the register that is best for it over its whole life, given what the others need.
//!
//! The colourer alone hands out registers in the order of the code, so a value that is seldom read may take the one
//! pointer register that an inner loop wanted. Here the values that moves join are first merged into *webs*, each with
//! a cost for every register, and the webs with most to lose choose first (Chow and Hennessy, 1990). A home is only
//! advice: the colourer takes it if it is free. Each register must be the unit with its number.

use index_vec::{IndexVec, index_vec};

use super::liveness::Liveness;
use super::spill::{ActionKind, Plan, Residence};
use crate::life::Life;
use crate::machine::{
    Function, Instruction, Kind, NO_VALUE, Operand, Register, RegisterFile, Role, Units, Value, Want, set_bits,
};

/// The most registers in a file that has homes.
const REGISTERS: usize = 32;
/// What it costs, in moves for each call, to save and restore a register, if bytes count and if cycles do.
const SAVING: [f32; 2] = [2.0, 4.0];
/// What a value pays for being in the way of an instruction: it moves aside and back.
const IN_THE_WAY: f32 = 2.0;
/// What a move costs for each byte of a pair that moves at once.
const HALF: f32 = 0.5;
/// A pointer that is in place spares more than its move, since its accesses may also step it on.
const POINTING: f32 = 1.5;
const ROUNDS: usize = 3;

type Costs = [f32; REGISTERS];

pub(super) type Homes = IndexVec<Value, Register>;

#[derive(Clone, Default)]
struct Web {
    life: Life,
    costs: Costs,
    /// What it gains by lying beside its partner.
    pairing: f32,
    partner: Option<Value>,
    is_high: bool,
    crosses_call: bool,
    /// The values that moves join it with, and how often.
    neighbours: Vec<(Value, f32)>,
}

/// A move that is spared if both ends have one register.
#[derive(Clone, Copy)]
struct Move {
    weight: f32,
    to: Value,
    from: Value,
    /// The other operand of a step that commutes, which would serve as well.
    rival: Option<Value>,
}

struct Survey<'a> {
    function: &'a Function,
    registers: &'a RegisterFile,
    webs: IndexVec<Value, Web>,
    ranges: IndexVec<Value, Vec<(u32, u32)>>,
    /// The values in registers, each with the point at which it came.
    held: Vec<(Value, u32)>,
    moves: Vec<Move>,
}

pub(super) fn choose(function: &Function, registers: &RegisterFile, liveness: &Liveness, plan: &Plan) -> Homes {
    let count = function.values.len();
    let (webs, ranges) = (index_vec![Web::default(); count], index_vec![Vec::new(); count]);
    let mut survey = Survey { function, registers, webs, ranges, held: Vec::new(), moves: Vec::new() };
    survey.walk(liveness, plan);
    let Survey { mut webs, ranges, mut moves, .. } = survey;
    for ((web, ranges), data) in webs.iter_mut().zip(ranges).zip(&function.values) {
        // Only the first class has homes.
        let ranges = ranges.into_iter().filter(|_| registers.counts_every_move || data.class.0 == 0);
        (web.life, web.is_high) = (ranges.collect(), data.is_high);
        web.partner = Some(data.partner).filter(|&partner| partner != NO_VALUE);
    }
    moves.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let order = registers.classes[0].registers.iter().copied();
    let mut chooser = Chooser {
        order: order.filter(|&register| registers.units(register) & function.reserved == 0).collect(),
        has_pairs: function.values.iter().any(|value| value.partner != NO_VALUE),
        saving: SAVING[usize::from(!function.is_small)],
        saved: registers.preserved | function.given_back,
        leaders: function.values.indices().collect(),
        homes: index_vec![Register::NONE; count],
        taken: Default::default(),
        webs,
    };
    chooser.merge(&moves);
    chooser.assign();
    function
        .values
        .indices()
        .map(|value| chooser.leader(value))
        .collect::<Vec<_>>()
        .into_iter()
        .map(|web| chooser.homes[web])
        .collect()
}

impl Survey<'_> {
    /// Follows the spiller's plan. Instruction `n` reads at point `2n` and writes at `2n + 1`.
    fn walk(&mut self, liveness: &Liveness, plan: &Plan) {
        let mut point = 0;
        for (id, block) in self.function.blocks.iter_enumerated() {
            let runs = block.frequency;
            let weight = if self.function.is_small { 1.0 + 0.1 * runs / (runs + 4.0) } else { runs + 0.02 };
            let entering = liveness.of(id).filter(|&index| plan.residence[index] != Residence::Memory);
            self.held.extend(entering.map(|index| (liveness.entries[index].value, point)));
            let (mut actions, mut pointer) = (plan.actions(id).iter().peekable(), (NO_VALUE, Want::Nothing));
            for (position, instruction) in block.instructions.iter().enumerate() {
                while let Some(action) = actions.next_if(|action| action.position == position as u32) {
                    match action.kind {
                        ActionKind::Reload => self.reload(action.value, point, weight),
                        ActionKind::Evict => self.release(action.value, point),
                        ActionKind::Store => {}
                    }
                }
                // A pointer that is moved into place serves all the accesses that follow.
                let lead =
                    instruction.uses().find(|it| matches!(it.want, Want::Leads(_))).map(|it| (it.value, it.want));
                let is_repeat = lead.is_some_and(|lead| lead == std::mem::replace(&mut pointer, lead));
                self.pass(instruction, point, if is_repeat { 0.1 * weight } else { weight });
                point += 2;
            }
            if let [edge] = block.successors[..] {
                let pairs = self.function.blocks[edge.block].parameters.iter().zip(&block.arguments);
                for (&parameter, &argument) in pairs {
                    self.moves.push(Move { weight, to: parameter, from: argument, rival: None });
                    self.make_in(parameter, argument, weight);
                }
            }
            self.held.drain(..).for_each(|(value, start)| self.ranges[value].push((start, point)));
        }
    }

    fn reload(&mut self, value: Value, point: u32, weight: f32) {
        self.held.push((value, point));
        self.make_in(value, value, weight);
    }

    /// Notes that `made`, if it has a recipe, is made in the register of `value`.
    fn make_in(&mut self, value: Value, made: Value, weight: f32) {
        if let Some(Want::Likes(choice)) = self.function.recipe(made).map(|it| it.instruction.operands[0].want) {
            self.charge(value, !self.registers.choices[usize::from(choice)].liked, weight);
        }
    }

    fn release(&mut self, value: Value, point: u32) {
        if let Some(index) = self.held.iter().position(|held| held.0 == value) {
            self.ranges[value].push((self.held.swap_remove(index).1, point));
        }
    }

    fn charge(&mut self, value: Value, units: Units, cost: f32) {
        set_bits(units & (Units::MAX >> (64 - REGISTERS))).for_each(|unit| self.webs[value].costs[unit] += cost);
    }

    fn pass(&mut self, instruction: &Instruction, point: u32, weight: f32) {
        let unit = |operand: &Operand| if operand.has_register() { 1 << operand.register.0 } else { 0 };
        let claimed = instruction.operands.iter().fold(instruction.clobbers, |all, operand| all | unit(operand));
        let (is_tied, choices) = (instruction.is_tied(), self.registers.choices);
        for (index, operand) in instruction.operands.iter().enumerate() {
            let moving = if self.function.values[operand.value].partner == NO_VALUE { weight } else { HALF * weight };
            let liked = |choice: u8| choices[usize::from(choice)].liked;
            let (wanted, cost) = match operand.want {
                Want::Likes(_) if is_tied && index == 1 => continue,
                Want::Likes(choice) => {
                    let allowed = self.registers.choices[usize::from(choice)].allowed;
                    self.charge(
                        operand.value,
                        allowed & !liked(choice),
                        weight * if self.function.is_small { HALF } else { 0.1 },
                    );
                    (allowed, weight)
                }
                Want::Leads(choice) => (liked(choice), POINTING * moving),
                Want::Follows(choice) => (liked(choice) << 1, POINTING * moving),
                Want::Nothing if operand.has_register() => (unit(operand), moving),
                Want::Nothing if operand.is_use() => continue,
                Want::Nothing => (Units::MAX, 0.1 * weight),
            };
            self.charge(operand.value, !wanted, cost);
            self.webs[operand.value].pairing += if let Want::Likes(_) = operand.want { 0.1 * cost } else { cost };
        }
        for operand in instruction.uses().filter(|operand| operand.last) {
            // The result of a step that overwrites one operand cannot have the register of another.
            let is_kept_apart = is_tied && !instruction.commutes && operand.value != instruction.operands[1].value;
            self.release(operand.value, point + 1 + u32::from(is_kept_apart));
        }
        for index in (0..self.held.len()).filter(|_| claimed != 0) {
            let value = self.held[index].0;
            let own = instruction.uses().filter(|it| it.value == value).fold(0, |all, it| all | unit(it));
            let written = instruction.defs().fold(instruction.clobbers, |all, it| all | unit(it));
            self.charge(value, claimed & !own | written, IN_THE_WAY * weight);
            // Aside from a call is a preserved register, which has its price wherever the home is.
            if instruction.kind == Kind::Call && !std::mem::replace(&mut self.webs[value].crosses_call, true) {
                self.charge(value, !self.registers.preserved, SAVING[usize::from(!self.function.is_small)]);
            }
        }
        if let Some(def) = instruction.operands.first().filter(|def| matches!(def.role, Role::TiedDef | Role::LooseDef))
        {
            let source = |index: usize| instruction.operands[index].value;
            let mut note =
                |share: f32, from, rival| self.moves.push(Move { weight: share * weight, to: def.value, from, rival });
            match instruction.commutes {
                true => {
                    [(1, 2), (2, 1)].into_iter().for_each(|(from, rival)| note(0.9, source(from), Some(source(rival))))
                }
                false => note(if is_tied { 1.0 } else { 0.7 }, source(1), None),
            }
            self.make_in(def.value, instruction.operands[1].value, weight * f32::from(instruction.operands[1].absent));
        }
        for def in instruction.defs() {
            match def.last {
                true => self.ranges[def.value].push((point + 1, point + 2)),
                false => self.held.push((def.value, point + 1)),
            }
        }
    }
}

struct Chooser {
    /// The registers that may be homes, the best first.
    order: Vec<Register>,
    has_pairs: bool,
    saving: f32,
    /// The units that cost `saving` if anything has them.
    saved: Units,
    /// Only the entries of leaders count.
    webs: IndexVec<Value, Web>,
    leaders: IndexVec<Value, Value>,
    homes: Homes,
    /// Where each register is taken.
    taken: [Life; REGISTERS],
}

impl Chooser {
    fn leader(&mut self, mut value: Value) -> Value {
        while self.leaders[value] != value {
            self.leaders[value] = self.leaders[self.leaders[value]];
            value = self.leaders[value];
        }
        value
    }

    fn least(&self, cost: impl Fn(usize) -> f32) -> f32 {
        self.order.iter().map(|register| cost(register.index())).fold(f32::MAX, f32::min)
    }

    /// What two webs would lose by having one register, if they can.
    fn loss(&self, a: Value, b: Value) -> Option<f32> {
        let (first, second) = (&self.webs[a], &self.webs[b]);
        (a != b && !first.life.is_empty() && !second.life.is_empty() && !first.life.overlaps(&second.life)).then(|| {
            let apart = self.least(|it| first.costs[it]) + self.least(|it| second.costs[it]);
            self.least(|it| first.costs[it] + second.costs[it]) - apart
        })
    }

    /// Merges the two ends of each move, the most frequent first, unless they live at once or want different things.
    fn merge(&mut self, moves: &[Move]) {
        for &Move { weight, to, from, rival } in moves {
            let (a, b, rival) = (self.leader(to), self.leader(from), rival.map(|rival| self.leader(rival)));
            let Some(loss) = self.loss(a, b) else { continue };
            let are_paired = self.webs[a].partner.is_some() && self.webs[b].partner.is_some();
            let is_outdone =
                rival.is_some_and(|rival| rival == a || self.loss(a, rival).is_some_and(|other| other < loss));
            if loss <= if are_paired { HALF * weight } else { weight } && !is_outdone {
                let (absorbed, web) = (std::mem::take(&mut self.webs[b]), &mut self.webs[a]);
                web.life.absorb(absorbed.life);
                web.costs.iter_mut().zip(absorbed.costs).for_each(|(cost, more)| *cost += more);
                if absorbed.partner.is_some() && (web.partner.is_none() || absorbed.pairing > web.pairing) {
                    (web.partner, web.is_high) = (absorbed.partner, absorbed.is_high);
                }
                web.pairing += absorbed.pairing;
                self.leaders[b] = a;
            }
        }
        for &Move { weight, to, from, rival } in moves {
            let (a, b) = (self.leader(to), self.leader(from));
            if rival.is_some_and(|rival| self.leader(rival) == a) {
                continue;
            }
            for (own, other) in [(a, b), (b, a)].into_iter().filter(|_| a != b) {
                let moving = if self.webs[own].partner.is_some() { HALF * weight } else { weight };
                self.webs[own].neighbours.push((other, moving));
                self.webs[own].pairing += HALF * moving;
            }
        }
    }

    /// The webs that choose together: one, or a pair with the low byte first. Those with most to lose come first.
    fn parties(&mut self) -> Vec<Vec<Value>> {
        let mut parties = Vec::new();
        for value in self.webs.indices() {
            let partner = self.webs[value].partner.map(|partner| self.leader(partner));
            let back = partner.and_then(|partner| self.webs[partner].partner).map(|back| self.leader(back));
            let is_pair =
                |&partner: &Value| back == Some(value) && self.webs[partner].is_high != self.webs[value].is_high;
            match partner.filter(|_| self.leaders[value] == value).filter(is_pair) {
                Some(_) if self.webs[value].is_high => {}
                Some(partner) => parties.push(vec![value, partner]),
                None if self.webs[value].life.is_empty() => {}
                None => parties.push(vec![value]),
            }
        }
        let stake = |&value: &Value| {
            let web = &self.webs[value];
            let mut costs: Vec<f32> = self.order.iter().map(|register| web.costs[register.index()]).collect();
            costs.sort_by(f32::total_cmp);
            // What it loses with the worst register that does not put it in anything's way, for each point that it takes.
            (costs[costs.len() / 2] - costs[0] + 0.01) / (web.life.points() as f32 + 8.0).sqrt()
        };
        let mut ranked: Vec<_> =
            parties.into_iter().map(|party| (party.iter().map(stake).sum::<f32>(), party)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.into_iter().map(|(_, party)| party).collect()
    }

    fn assign(&mut self) {
        let parties = self.parties();
        // Later rounds know where the neighbours are, and which registers are saved anyway.
        for party in (0..ROUNDS).flat_map(|_| &parties) {
            party.iter().for_each(|&value| self.vacate(value));
            let paired = if let [low, high] = party[..] { self.best_pair(low, high) } else { None };
            let mut apart = 0.0;
            for &value in party {
                let (best, pairing) = (self.best(value), self.webs[value].pairing);
                apart += best.map_or(f32::MAX, |best| best.1 + pairing.min(0.6 * best.1 + 0.15 * pairing));
                best.into_iter().for_each(|(register, _)| self.occupy(value, register));
            }
            if let Some((first, _)) = paired.filter(|paired| paired.1 <= apart) {
                party.iter().for_each(|&value| self.vacate(value));
                party.iter().zip(first.0..).for_each(|(&value, number)| self.occupy(value, Register(number)));
            }
        }
    }

    fn cost(&self, value: Value, register: Register) -> Option<f32> {
        let (web, taken) = (&self.webs[value], &self.taken[register.index()]);
        let is_saved = self.saved >> register.0 & 1 != 0;
        let moves = web.neighbours.iter().filter(|it| self.homes[it.0] != register).map(|it| it.1).sum::<f32>();
        let saving = if is_saved && taken.is_empty() { self.saving } else { 0.0 };
        (!web.life.overlaps(taken)).then_some(web.costs[register.index()] + moves + saving)
    }

    fn best(&self, value: Value) -> Option<(Register, f32)> {
        // A lone byte had better not break up a free pair.
        let breaking = |register: Register| {
            0.01 * f32::from(self.has_pairs && self.cost(value, Register(register.0 ^ 1)).is_some())
        };
        let priced = self.order.iter().filter_map(|&it| Some((it, self.cost(value, it)? + breaking(it))));
        priced.reduce(|best, it| if it.1 < best.1 { it } else { best })
    }

    fn best_pair(&self, low: Value, high: Value) -> Option<(Register, f32)> {
        let firsts = self.order.iter().filter(|first| first.0 % 2 == 0 && self.order.contains(&Register(first.0 + 1)));
        let priced = firsts.filter_map(|&it| Some((it, self.cost(low, it)? + self.cost(high, Register(it.0 + 1))?)));
        priced.reduce(|best, it| if it.1 < best.1 { it } else { best })
    }

    fn occupy(&mut self, value: Value, register: Register) {
        self.homes[value] = register;
        self.taken[register.index()].absorb(self.webs[value].life.clone());
    }

    fn vacate(&mut self, value: Value) {
        let register = std::mem::replace(&mut self.homes[value], Register::NONE);
        if register != Register::NONE {
            self.taken[register.index()].give_up(&self.webs[value].life);
        }
    }
}
