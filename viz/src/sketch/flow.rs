//! Sketches the source's jumps. The front end gives each constant and each read of a variable an instruction of its own;
//! here a value that is used once is written into its user, so that a line is about a statement of the source.

use rustc_hash::FxHashMap;
use weir_frontend::flow::{Block, BlockId, Exit, Flow, Instruction, Variable};
use weir_graph::{Location, Module, Op, StateUse, Ty};

use super::spelling::{Words, switch};
use super::{Form, Item, Key, Look, Sketch, hash, printable};

/// The longest expression that is written into its user.
const LONGEST: usize = 36;

impl Sketch {
    pub fn of_flow(module: &Module, flow: &Flow) -> Sketch {
        let mut lister = Lister::new(module, flow);
        let blocks = lister.order.clone();
        let items = blocks.into_iter().map(|id| lister.block(id)).collect();
        Sketch::new(module, flow.global, Form::Flow, items)
    }
}

/// `target = text`, or an effect.
struct Line {
    target: Option<Variable>,
    text: String,
    is_effect: bool,
    at: Location,
}

struct Lister<'a> {
    words: Words<'a>,
    flow: &'a Flow,
    /// The blocks that are shown; one that only jumps on is not.
    order: Vec<BlockId>,
    numbers: FxHashMap<BlockId, usize>,
    /// How often each variable is written and read.
    counts: Vec<(u32, u32)>,
    constants: FxHashMap<Variable, String>,
    /// Those of the present block.
    lines: Vec<Line>,
}

fn parts(instruction: &Instruction) -> (Option<Variable>, &[Variable]) {
    match instruction {
        Instruction::Compute { result, operands, .. } => (*result, operands),
        Instruction::Assign { target, value, .. } => (Some(*target), std::slice::from_ref(value)),
    }
}

fn operand(exit: &Exit) -> Option<Variable> {
    match *exit {
        Exit::Branch { condition: value, .. } | Exit::Switch { selector: value, .. } => Some(value),
        Exit::Return(value) => value,
        Exit::Jump(_) | Exit::Unreachable => None,
    }
}

impl<'a> Lister<'a> {
    fn new(module: &'a Module, flow: &'a Flow) -> Lister<'a> {
        let (reachable, mut counts) = (flow.reachable(), vec![(0, 0); flow.variables.len()]);
        for block in reachable.iter().map(|&id| &flow.blocks[id]) {
            for (written, read) in block.instructions.iter().map(parts) {
                written.iter().for_each(|it| counts[it.index()].0 += 1);
                read.iter().for_each(|it| counts[it.index()].1 += 1);
            }
            operand(&block.exit).iter().for_each(|it| counts[it.index()].1 += 1);
        }
        // Only a jump forwards is skipped, so that a ring of empty blocks keeps one.
        let positions: FxHashMap<BlockId, usize> = reachable.iter().copied().zip(0..).collect();
        let onward = |id: BlockId| match flow.blocks[id] {
            Block { exit: Exit::Jump(next), ref instructions, .. } if instructions.is_empty() && id != Flow::ENTRY => {
                Some(next).filter(|next| positions[next] > positions[&id])
            }
            _ => None,
        };
        let order: Vec<BlockId> = reachable.iter().copied().filter(|&id| onward(id).is_none()).collect();
        let mut numbers: FxHashMap<BlockId, usize> = order.iter().copied().zip(0..).collect();
        for (id, next) in reachable.iter().rev().filter_map(|&id| Some((id, onward(id)?))) {
            numbers.insert(id, numbers[&next]);
        }
        Lister {
            words: Words { module },
            flow,
            order,
            numbers,
            counts,
            constants: FxHashMap::default(),
            lines: Vec::new(),
        }
    }

    fn name(&self, variable: Variable) -> String {
        let name = self.flow.names.get(variable).map(|name| printable(name));
        name.or_else(|| self.constants.get(&variable).cloned()).unwrap_or_else(|| format!("v{}", variable.index()))
    }

    fn is_temporary(&self, variable: Variable) -> bool {
        self.counts[variable.index()].0 == 1 && self.flow.names.get(variable).is_none()
    }

    /// Takes back the last line if it gives this value for this use alone. The order of evaluation is kept.
    fn take(&mut self, variable: Variable, longest: usize) -> Option<Line> {
        let is_private = self.is_temporary(variable) && self.counts[variable.index()].1 == 1;
        self.lines.pop_if(|last| is_private && last.target == Some(variable) && last.text.len() <= longest)
    }

    fn operands(&mut self, operands: &[Variable]) -> Vec<String> {
        let mut texts = Vec::new();
        for &operand in operands.iter().rev() {
            texts.push(self.take(operand, LONGEST).map_or_else(|| self.name(operand), |line| line.text));
        }
        texts.reverse();
        texts
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let slots = &self.flow.slots.raw;
        let line = match *instruction {
            Instruction::Assign { target, value, at } => {
                // A read of a variable has no place of its own.
                let at = if self.is_temporary(target) { Location::NONE } else { at };
                let plain = Line { target: None, text: self.name(value), is_effect: false, at };
                Line { target: Some(target), ..self.take(value, usize::MAX).unwrap_or(plain) }
            }
            Instruction::Compute { result: Some(result), op, .. } if op.is_leaf() => {
                let text = self.words.leaf(op, self.flow.variables[result], slots);
                if self.is_temporary(result) {
                    self.constants.insert(result, text);
                    return;
                }
                Line { target: Some(result), text, is_effect: false, at: Location::NONE }
            }
            Instruction::Compute { result, op, flags, ref operands, at } => {
                let text = match (op, &self.operands(operands)[..], result.map(|it| self.flow.variables[it])) {
                    (Op::Call(_), [callee, rest @ ..], _) => format!("{callee}({})", rest.join(", ")),
                    (Op::Convert, [value], Some(ty)) if ty != Ty::Bool => format!("({}){value}", self.words.ty(ty)),
                    (_, [], _) => self.words.operation(op, flags, slots),
                    (_, texts, _) => format!("{}({})", self.words.operation(op, flags, slots), texts.join(", ")),
                };
                Line { target: result, text, is_effect: op.state_use(flags) == StateUse::Replaces, at }
            }
        };
        // A declaration does nothing, nor does the copy of a parameter or a value that is read for nothing.
        let is_unused = line.target.is_some_and(|it| self.is_temporary(it) && self.counts[it.index()].1 == 0);
        let is_idle = line.text == "undef" || line.target.is_some_and(|it| self.name(it) == line.text);
        if !is_idle && (!is_unused || line.text.contains('(')) {
            self.lines.push(Line { target: line.target.filter(|_| !is_unused), ..line });
        }
    }

    fn block(&mut self, id: BlockId) -> Item {
        let (block, number) = (&self.flow.blocks[id], self.numbers[&id]);
        block.instructions.iter().for_each(|instruction| self.instruction(instruction));
        let targets: Vec<usize> = block.exit.targets().iter().map(|target| self.numbers[target]).collect();
        let value = self.operands(operand(&block.exit).as_slice()).concat();
        let text = match &block.exit {
            Exit::Jump(_) => format!("jump b{}", targets[0]),
            Exit::Branch { .. } => format!("if {value} b{} else b{}", targets[1], targets[0]),
            Exit::Switch { cases, .. } => switch(&value, cases, targets.len(), |arm| format!("b{}", targets[arm])),
            Exit::Return(_) => format!("return {value}").trim_end().to_owned(),
            Exit::Unreachable => "unreachable".into(),
        };
        let lines = std::mem::take(&mut self.lines).into_iter().enumerate().map(|(position, line)| {
            let target = line.target.map_or(String::new(), |it| format!("{} = ", self.name(it)));
            let look = if line.is_effect { Look::Effect } else { Look::Value };
            Item::new(Key::Line(hash((number, position))), look, target + &line.text, line.at)
        });
        let at = if targets.len() == 1 { Location::NONE } else { block.at };
        let lines = lines.chain([Item::new(Key::Exit(number), Look::Exit, text, at)]).collect();
        let parameters: Vec<String> = self.flow.parameters.iter().map(|&it| self.name(it)).collect();
        let label = if id == Flow::ENTRY { format!("b0({})", parameters.join(", ")) } else { format!("b{number}") };
        Item::block(number, label, lines, &targets, matches!(block.exit, Exit::Branch { .. }))
    }
}
