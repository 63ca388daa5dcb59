//! Inline assembly, built-in functions and global register variables: checks the operands of each against their
//! constraints, and makes it one step.

use smallvec::SmallVec;
use weir_graph::{Assembly, AssemblyId, AssemblyKind, AssemblyOperand, Diagnostic, NodeId, Op, Scalar};

use super::{CLASS, Selector, Word, Words};
use crate::machine::{Units, set_bits};
use crate::words::assembly::place::{Demand, place};
use crate::words::assembly::{self, Argument, BuiltinCall, Detour, Dialect, Statement, extent, units};
use crate::words::{Cell, Input, Operation, Step};

/// The most words whose registers are left to the allocator. It could run out, where [`place`] says so.
const FREE_WORDS: usize = 6;

/// How an operand meets its constraint.
enum Way {
    Known(Argument),
    /// In the registers of the demand with this index.
    Registers(usize),
}

/// The operands of a statement, with the registers that they get.
struct Plan {
    ways: Vec<Way>,
    demands: Vec<Demand>,
    /// For each demand, the register of each word as the allocator sees it; or none, if it may choose.
    registers: Vec<Option<SmallVec<[u8; 8]>>>,
    detours: Vec<Detour>,
    clobbers: Units,
}

type Checked<T> = Result<T, String>;

impl Selector<'_> {
    pub(super) fn select_assembly(&mut self, id: NodeId, assembly: AssemblyId) -> Result<(), Diagnostic> {
        let described = &self.backend.types[assembly];
        let mut given = self.graph[id].operands.iter().copied();
        let values: Vec<Option<NodeId>> =
            described.operands.iter().map(|it| it.is_given().then(|| given.next())?).collect();
        let selected = match described.kind {
            AssemblyKind::Basic | AssemblyKind::Extended => self.select_statement(id, assembly, &values),
            AssemblyKind::Builtin => self.select_builtin(id, described, &values),
            AssemblyKind::Register => self.select_reserved(id, described, &values),
        };
        selected.map_err(|message| Diagnostic { at: self.graph[id].at, message })
    }

    fn dialect(&self) -> &'static dyn Dialect {
        self.machine.dialect().expect("a narrow machine has inline assembly")
    }

    fn words_of(&self, operand: &AssemblyOperand) -> usize {
        let bytes = if operand.by_address { 2 } else { self.backend.layout.size(operand.ty) };
        bytes.div_ceil(self.word_bytes().into()).min(32) as usize
    }

    /// New values for an output, which its `Result` has if there is one.
    fn output_words(&mut self, id: NodeId, number: usize, operand: &AssemblyOperand) -> Vec<Cell> {
        let cells: Vec<Cell> = (0..self.words_of(operand)).map(|_| Cell::of(self.fresh())).collect();
        for result in self.results.get(&id).cloned().unwrap_or_default() {
            if self.graph[result].op == Op::Result(number as u32) {
                self.define(result, cells.iter().map(|cell| Word::Value(cell.value)).collect());
            }
        }
        cells
    }

    fn select_builtin(&mut self, id: NodeId, described: &Assembly, values: &[Option<NodeId>]) -> Checked<()> {
        let (name, target) = (described.text.as_str(), self.backend.target);
        let builtin = target.extensions().builtins.iter().find(|builtin| builtin.names[0] == name);
        let builtin = builtin.ok_or_else(|| format!("{} has no built-in function '{name}'", target.name()))?;
        let mut constraints = builtin.result.map(|_| "=r").into_iter().chain(builtin.parameters.iter().map(|it| it.1));
        if !described.operands.iter().map(|operand| operand.constraint.as_str()).eq(&mut constraints) {
            return Err(format!("the operands of '{name}' are wrong"));
        }
        let mut call = BuiltinCall {
            name,
            target,
            duties: self.function.duties,
            inputs: SmallVec::new(),
            results: SmallVec::new(),
        };
        for (number, (operand, &value)) in described.operands.iter().zip(values).enumerate() {
            let Some(value) = value else {
                call.results.extend(self.output_words(id, number, operand));
                continue;
            };
            let is_constant = self.graph.constant_bits(value).is_some() && operand.constraint.contains(['i', 'n']);
            if operand.wants_constant() && !is_constant {
                return Err(format!("the argument of '{name}' must be a constant, once the function is inlined"));
            }
            for word in self.words(value) {
                call.inputs.push(if is_constant { word.input() } else { self.in_register(word) });
            }
        }
        let step = self.dialect().builtin(call)?;
        self.emit(step);
        Ok(())
    }

    fn select_reserved(&mut self, id: NodeId, described: &Assembly, values: &[Option<NodeId>]) -> Checked<()> {
        let ([operand @ AssemblyOperand { register: Some(name), .. }], &[value]) = (&described.operands[..], values)
        else {
            return Err("an access to a register variable has one operand, which names its register".into());
        };
        let registers = assembly::named_registers(self.dialect(), name, self.words_of(operand))?;
        if units(registers.clone()) & !self.function.reserved != 0 {
            return Err(format!("no global variable lies in '{name}'"));
        }
        let Some(value) = value else {
            for (register, cell) in registers.zip(self.output_words(id, 0, operand)) {
                self.emit(self.dialect().access_reserved(register, None).giving(cell));
            }
            return Ok(());
        };
        for (register, word) in registers.zip(self.words(value)) {
            let source = if word == super::NOUGHT { word.input() } else { self.in_register(word) };
            self.emit(self.dialect().access_reserved(register, Some(source)));
        }
        Ok(())
    }

    fn select_statement(&mut self, id: NodeId, assembly: AssemblyId, values: &[Option<NodeId>]) -> Checked<()> {
        let described = &self.backend.types[assembly];
        let words: Vec<Words> = values.iter().map(|value| value.map(|it| self.words(it)).unwrap_or_default()).collect();
        let Plan { ways, registers, detours, clobbers, .. } = self.plan(described, values, &words)?;
        let mut step = Step { clobbers, ..Step::bare(Operation::Assembly(self.function.statements.len() as u32)) };
        let mut arguments = vec![Argument::Constant(0); ways.len()];
        let (outputs, inputs): (Vec<usize>, Vec<usize>) = (0..ways.len()).partition(|&number| values[number].is_none());
        for number in outputs.into_iter().chain(inputs) {
            let fixed = match &ways[number] {
                Way::Known(argument) => {
                    arguments[number] = argument.clone();
                    continue;
                }
                &Way::Registers(demand) => &registers[demand],
            };
            let cells: Vec<Cell> = match values[number] {
                Some(_) => words[number].iter().map(|&word| Cell::of(self.register(word))).collect(),
                None => self.output_words(id, number, &described.operands[number]),
            };
            let first = (step.results.len() + step.inputs.len()) as u8;
            arguments[number] = Argument::Registers((first..).take(cells.len()).collect());
            for (index, cell) in cells.into_iter().enumerate() {
                let cell = fixed.as_ref().map_or(cell, |registers| Cell::fixed(cell.value, registers[index]));
                if values[number].is_some() { step.inputs.push(Input::Register(cell)) } else { step.results.push(cell) }
            }
        }
        let mut statement = Statement { assembly, arguments, detours, bytes: 0 };
        statement.bytes =
            extent::most_bytes(self.dialect(), &statement.text(self.backend, self.dialect(), &step, "0")?);
        self.function.statements.push(statement);
        self.emit(step);
        self.forget_at_call();
        Ok(())
    }

    fn plan(&self, described: &Assembly, values: &[Option<NodeId>], words: &[Words]) -> Checked<Plan> {
        let (dialect, clobbers) = (self.dialect(), self.clobbers(described)?);
        let mut plan =
            Plan { ways: Vec::new(), demands: Vec::new(), registers: Vec::new(), detours: Vec::new(), clobbers };
        for (number, (operand, &value)) in described.operands.iter().zip(values).enumerate() {
            let way = self.way(operand, value, &mut plan);
            plan.ways.push(way.map_err(|problem| format!("operand {number} of this 'asm' {problem}"))?);
        }
        let firsts = place(dialect, &plan.demands).map_err(|demand| {
            let number = plan.ways.iter().position(|way| matches!(*way, Way::Registers(own) if own == demand));
            let (number, operand) = number.map(|number| (number, &described.operands[number])).expect("each has one");
            let named = operand.register.as_ref().map_or(String::new(), |name| format!(" in '{name}'"));
            let AssemblyOperand { constraint, .. } = operand;
            format!("no register of the constraint \"{constraint}\" can hold operand {number} of this 'asm'{named}")
        })?;
        let run = |(demand, first): (&Demand, u8)| Some((first..first + demand.words).collect());
        plan.registers = plan.demands.iter().zip(firsts).map(run).collect();
        self.make_detours(&mut plan)?;
        if plan.clobbers == 0 && plan.detours.is_empty() {
            self.leave_to_allocator(&mut plan, words);
        }
        Ok(plan)
    }

    fn clobbers(&self, described: &Assembly) -> Checked<Units> {
        described.clobbers.iter().filter(|name| !matches!(name.as_str(), "memory" | "cc")).try_fold(0, |all, name| {
            let register = self.dialect().register_named(name);
            register.map(|register| all | 1 << register).ok_or_else(|| format!("there is no register named '{name}'"))
        })
    }

    /// The units that the allocator hands out, if no frame pointer is needed.
    fn allocatable(&self) -> Units {
        self.machine.registers().class_units(CLASS) & !self.function.reserved
    }

    /// An error goes on from "operand N of this 'asm'".
    fn way(&self, operand: &AssemblyOperand, value: Option<NodeId>, plan: &mut Plan) -> Checked<Way> {
        let (dialect, words) = (self.dialect(), self.words_of(operand));
        if let Some(output) = operand.tied_to() {
            let Way::Registers(demand) = plan.ways[output] else { unreachable!("an output is in registers") };
            plan.demands[demand].is_read = true;
            return match usize::from(plan.demands[demand].words) == words {
                true => Ok(Way::Registers(demand)),
                false => Err("is not as wide as the output that it is tied to".into()),
            };
        }
        let known = value.and_then(|value| self.known_argument(operand, value)).filter(|_| operand.register.is_none());
        let mut allowed = 0;
        for letter in operand.letters() {
            let (takes_known, registers) = self.meaning(letter, operand, known.as_ref())?;
            if let Some(known) = known.clone().filter(|_| takes_known) {
                return Ok(Way::Known(known));
            }
            allowed |= registers;
        }
        if allowed == 0 {
            let constraint = &operand.constraint;
            return Err(match known {
                Some(Argument::Constant(value)) => {
                    format!("is {value}, which the constraint \"{constraint}\" does not allow")
                }
                Some(_) => format!("is an address, which the constraint \"{constraint}\" does not allow"),
                None => format!("must be a constant for the constraint \"{constraint}\", once the function is inlined"),
            });
        }
        match &operand.register {
            Some(name) => {
                let own = assembly::named_registers(dialect, name, words).map(units).unwrap_or(0);
                let is_general = allowed & self.allocatable() == self.allocatable();
                allowed = if is_general { own } else { allowed & own };
            }
            None => allowed &= !self.function.reserved,
        }
        let (is_read, is_written) = (value.is_some() || operand.is_early(), value.is_none());
        plan.demands.push(Demand { words: words as u8, allowed: allowed & !plan.clobbers, is_read, is_written });
        Ok(Way::Registers(plan.demands.len() - 1))
    }

    /// Whether a constraint letter takes what is known of an operand, and the registers that it takes.
    fn meaning(&self, letter: char, operand: &AssemblyOperand, known: Option<&Argument>) -> Checked<(bool, Units)> {
        let (dialect, number) =
            (self.dialect(), if let Some(&Argument::Constant(value)) = known { Some(value) } else { None });
        let is_own_memory = self.backend.target.extensions().memory_constraints.contains(letter);
        Ok(match letter {
            _ if operand.by_address => (!is_own_memory, dialect.pointers()),
            'm' | 'o' | 'V' | '<' | '>' => (false, 0),
            _ if is_own_memory => (false, 0),
            'i' => (true, 0),
            'n' | 'E' | 'F' => (number.is_some(), 0),
            's' => (number.is_none(), 0),
            'g' | 'X' | 'p' => (true, self.allocatable()),
            _ => match (dialect.register_letter(letter), dialect.constant_letter(letter)) {
                (Some(registers), _) => (false, registers),
                (_, Some(ranges)) => {
                    (number.is_some_and(|it| ranges.iter().any(|range| (range.0..=range.1).contains(&it))), 0)
                }
                (None, None) => {
                    return Err(format!("has the constraint '{letter}', which {} lacks", self.backend.target.name()));
                }
            },
        })
    }

    /// A value that the assembler or the linker can work out.
    fn known_argument(&self, operand: &AssemblyOperand, mut value: NodeId) -> Option<Argument> {
        if let Some(bits) = self.graph.constant_bits(value) {
            let is_signed =
                !operand.by_address && self.backend.layout.scalar(operand.ty).is_some_and(Scalar::is_signed);
            return Some(Argument::Constant(if is_signed { self.ty(value).signed(bits) as i64 } else { bits as i64 }));
        }
        let mut offset = 0i64;
        loop {
            let node = &self.graph[value];
            let constant = node.operands.get(1).and_then(|&it| self.graph.constant_signed(it)).map(|it| it as i64);
            offset = match (node.op, constant) {
                (Op::Global(global), _) => return Some(Argument::Address(global, offset)),
                (Op::Bitcast | Op::Materialize | Op::ZExt, _) => offset,
                (Op::PtrAdd | Op::Add, Some(step)) => offset.wrapping_add(step),
                (Op::Sub, Some(step)) => offset.wrapping_sub(step),
                _ => return None,
            };
            value = node.operands[0];
        }
    }

    /// Finds a stand-in for each register of an operand that the allocator may not have.
    fn make_detours(&self, plan: &mut Plan) -> Checked<()> {
        let pointer = assembly::frame_pointer(self.backend, self.function.has_dynamic_stack);
        let available = self.allocatable() & !pointer;
        let taken = plan.registers.iter().flatten().flatten().fold(plan.clobbers, |all, register| all | 1 << register);
        let mut spare = self.dialect().registers().iter().copied().filter(|it| (available & !taken) >> it & 1 == 1);
        for register in set_bits(taken & !available & !(plan.clobbers & !pointer)).map(|unit| unit as u8) {
            let mut detour = Detour { register, is_kept: pointer >> register & 1 == 1, from: None, to: None };
            for (demand, registers) in plan.demands.iter().zip(plan.registers.iter_mut().flatten()) {
                let Some(place) = registers.iter_mut().find(|it| **it == register) else { continue };
                let stand_in = detour.from.or(detour.to).or_else(|| spare.next());
                *place = stand_in.ok_or("the operands of this 'asm' need more registers than there are")?;
                detour.from = detour.from.or(stand_in.filter(|_| demand.is_read));
                detour.to = detour.to.or(stand_in.filter(|_| demand.is_written));
            }
            plan.detours.push(detour);
        }
        plan.clobbers &= available;
        Ok(())
    }

    /// Lets the allocator choose for the operands that any register will do for, and that are tied to no other.
    fn leave_to_allocator(&self, plan: &mut Plan, words: &[Words]) {
        let mut values: Vec<Word> = words.iter().flatten().copied().filter(|word| word.is_value()).collect();
        let repeats = std::iter::from_fn(|| values.pop().map(|word| values.contains(&word))).any(|repeats| repeats);
        let total: usize = plan.demands.iter().map(|demand| usize::from(demand.words)).sum();
        if repeats || total > FREE_WORDS {
            return;
        }
        for (index, demand) in plan.demands.iter().enumerate() {
            let users = plan.ways.iter().filter(|way| matches!(**way, Way::Registers(own) if own == index)).count();
            let is_loose = demand.words == 1 || !self.dialect().keeps_words_together();
            if is_loose && users == 1 && demand.allowed == self.allocatable() {
                plan.registers[index] = None;
            }
        }
    }
}
