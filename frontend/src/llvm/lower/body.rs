//! One function: its blocks, its jumps and its `phi`s.
//!
//! Blocks are lowered in reverse postorder, so that a value is known before its uses. A `phi` becomes a variable that
//! each edge assigns. Such variables, and values that leave a loop, are declared where their life begins, which keeps
//! them out of the ports of all that encloses that place.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weir_graph::{Case, Cases, Flags, Hint, IntName, Location, Names, Op, SlotId, Spelling, Ty};

use super::Lowering;
use super::constants::sign_extended;
use super::control::{Control, terminator};
use super::data_layout::container;
use crate::flow::{self, BlockId, Exit, Flow, Variable};
use crate::llvm::syntax::{
    self, Attachments, Instruction, Item, LocalId, Marks, Name, Opcode, Operand, Prototype, SymbolId,
};
use crate::llvm::types::{Type, TypeId, Types};
use crate::llvm::{Result, fail, refuse};

/// The leaves of one value.
pub(super) type Values = SmallVec<[Variable; 2]>;

/// The state while one function is lowered.
pub(super) struct Body<'l, 'a> {
    pub unit: &'l mut Lowering<'a>,
    pub types: &'a Types<'a>,
    pub prototype: &'a Prototype<'a>,
    pub flow: Flow,
    /// Where an aggregate result goes.
    pub result_address: Option<Variable>,
    /// The variables that hold an integer constant.
    pub constants: FxHashMap<Variable, u128>,
    /// Those that are all ones if a condition holds, and zero if not.
    pub masks: FxHashMap<Variable, Variable>,
    pub slots: FxHashMap<Variable, SlotId>,
    /// Whether the start or the end of a life was marked through a pointer that may be to any slot.
    pub has_vague_lives: bool,
    /// Whether the value in hand goes into a `freeze`, and so must be one value even where it would be poison.
    pub is_frozen: bool,
    /// The block whose instructions, or whose edges, are being lowered.
    pub block: BlockId,
    /// The same, or on an edge its target.
    destination: BlockId,
    symbol: SymbolId,
    source: &'a syntax::Body<'a>,
    control: Control<'a>,
    frozen: FixedBitSet,
    values: IndexVec<LocalId, Option<Definition>>,
    /// For each variable of a finished block, the head of the innermost loop that it is not yet declared outside of.
    homes: IndexVec<Variable, BlockId>,
    declarations: Vec<(BlockId, Variable)>,
    /// What each edge gives to which `phi`.
    incoming: FxHashMap<[BlockId; 2], Vec<(LocalId, &'a Operand<'a>)>>,
    phi_counts: IndexVec<BlockId, usize>,
}

#[derive(Clone)]
struct Definition {
    ty: TypeId,
    block: BlockId,
    leaves: Values,
}

pub(super) fn lower_function<'a>(
    unit: &mut Lowering<'a>,
    symbol: SymbolId,
    prototype: &'a Prototype<'a>,
    source: &'a syntax::Body<'a>,
) -> Result<Flow> {
    let (control, mut flow) = (Control::new(source)?, Flow::new(unit.own_global(symbol)?, None));
    (flow.at, flow.names) = (unit.program.symbols[symbol].at, Names::new(unit.input.options.keep_names));
    (1..control.blocks.len()).for_each(|_| _ = flow.add_block());
    let frozen = super::poison::frozen_values(source, unit.freezes_from_afar).0;
    let mut body = Body {
        types: unit.types,
        unit,
        prototype,
        flow,
        result_address: None,
        constants: FxHashMap::default(),
        masks: FxHashMap::default(),
        slots: FxHashMap::default(),
        has_vague_lives: false,
        is_frozen: false,
        block: Flow::ENTRY,
        destination: Flow::ENTRY,
        symbol,
        source,
        frozen,
        values: index_vec![None; source.locals.len()],
        homes: IndexVec::new(),
        declarations: Vec::new(),
        incoming: FxHashMap::default(),
        phi_counts: index_vec![0; control.blocks.len()],
        control,
    };
    for ((&local, parameter), leaves) in source.parameters.iter().zip(&prototype.parameters).zip(body.receive()?) {
        body.define(local, parameter.ty, leaves);
    }
    body.homes.resize(body.flow.variables.len(), Flow::ENTRY);
    body.control.blocks.indices().try_for_each(|block| body.declare_phis(block))?;
    body.control.blocks.indices().try_for_each(|block| body.lower_block(block))?;
    Ok(body.finish())
}

impl<'a> Body<'_, 'a> {
    pub fn at(&self) -> Location {
        self.flow.at
    }

    /// The name of a value, if it has more than a number.
    pub fn name_of(&self, local: LocalId) -> Option<&'a str> {
        if let Name::Text(text) = self.source.locals[local] { Some(text) } else { None }
    }

    fn define(&mut self, local: LocalId, ty: TypeId, leaves: Values) {
        if let (true, &[only]) = (self.flow.names.is_on(), &leaves[..]) {
            self.flow.names.give(only, self.name_of(local).map(Into::into));
        }
        self.values[local] = Some(Definition { ty, block: self.block, leaves });
    }

    /// A use of a local value.
    pub fn local(&mut self, local: LocalId, ty: TypeId, at: Location) -> Result<Values> {
        let (name, control) = (self.source.locals[local], &self.control);
        let is_in_reach = |it: &Definition| !control.is_exact || control.dominators.encloses(it.block, self.block);
        let Some(definition) = self.values[local].clone().filter(is_in_reach) else {
            fail!(at, "'%{name}' is not a value whose definition dominates this use")
        };
        if definition.ty != ty {
            fail!(at, "'%{name}' has the type '{}', not '{}'", self.types.spell(definition.ty), self.types.spell(ty));
        }
        for &variable in &definition.leaves {
            let Some(&home) = self.homes.get(variable) else { continue };
            let left = control.loops_left(home, self.destination).inspect(|&it| self.declarations.push((it, variable)));
            if let Some(outermost) = left.last() {
                self.declarations.push((control.dominators.parent(outermost), variable));
                self.homes[variable] = control.loops.parent(outermost);
            }
        }
        Ok(definition.leaves)
    }

    fn declare_phis(&mut self, block: BlockId) -> Result<()> {
        let (control, instructions) = (&self.control, &self.control.blocks[block].instructions);
        let dominator = control.dominators.parent(block);
        let outermost = control.loops_left(control.loop_of(dominator), block).last();
        let birth = outermost.map_or(dominator, |head| control.dominators.parent(head));
        self.block = block;
        for phi in instructions.iter().take_while(|it| matches!(it.opcode, Opcode::Phi)) {
            self.flow.at = phi.at;
            let (Some(local), false) = (phi.result, block == Flow::ENTRY) else {
                fail!(phi.at, "no 'phi' can stand here")
            };
            let mut leaves = Values::new();
            for leaf in self.unit.leaves(phi.ty, phi.at)?.iter() {
                let ty = self.scalar(leaf.ty)?;
                leaves.push(self.flow.add_variable(ty));
            }
            self.declarations.extend(leaves.iter().map(|&variable| (birth, variable)));
            self.define(local, phi.ty, leaves);
            self.phi_counts[block] += 1;
            for (operand, &label) in phi.operands.iter().zip(&phi.labels) {
                let Some(from) = self.control.by_label[label] else { continue };
                let given = self.incoming.entry([from, block]).or_default();
                if given.last().is_none_or(|last| last.0 != local) {
                    given.push((local, operand));
                }
            }
        }
        self.homes.resize(self.flow.variables.len(), self.control.loops.parent(block));
        Ok(())
    }

    fn lower_block(&mut self, block: BlockId) -> Result<()> {
        let instructions = &self.control.blocks[block].instructions;
        (self.block, self.destination) = (block, block);
        self.flow.switch_to(block);
        self.flow.blocks[block].loop_must_end = self.must_end(block);
        for instruction in &instructions[self.phi_counts[block]..] {
            self.flow.at = instruction.at;
            self.is_frozen = instruction.result.is_some_and(|local| self.frozen.contains(local.index()));
            if instruction.opcode.is_terminator() {
                let exit = self.exit(instruction)?;
                self.flow.finish(exit);
            } else {
                let leaves = self.instruction(instruction)?;
                instruction.result.into_iter().for_each(|local| self.define(local, instruction.ty, leaves.clone()));
            }
        }
        self.homes.resize(self.flow.variables.len(), self.control.loop_of(block));
        Ok(())
    }

    /// Whether a block is the head of a loop that the function, or each jump back, marks as making progress.
    fn must_end(&self, head: BlockId) -> bool {
        let (program, control) = (self.unit.program, &self.control);
        let says_so = |item: &Item| match *item {
            Item::Node(node) => program.tuple(Some(node)) == [Item::Text("llvm.loop.mustprogress")],
            _ => false,
        };
        let is_marked = |latch: &BlockId| {
            let properties = program.tuple(terminator(control.blocks[*latch]).attachments.loop_properties);
            control.dominators.encloses(head, *latch) && properties.iter().any(says_so)
        };
        let mut latches = control.predecessors[head].iter().filter(|&&source| source >= head).peekable();
        let promises =
            || program.marks(&self.prototype.attributes).intersects(Marks::MUST_PROGRESS | Marks::WILL_RETURN);
        latches.peek().is_some() && (promises() || latches.all(is_marked))
    }

    fn finish(mut self) -> Flow {
        self.settle_lives();
        self.declarations.sort_unstable();
        self.declarations.dedup();
        for group in self.declarations.chunk_by(|a, b| a.0 == b.0) {
            let declare = |&(_, variable): &(BlockId, Variable)| flow::Instruction::Compute {
                result: Some(variable),
                op: Op::Undef,
                flags: Flags::empty(),
                operands: SmallVec::new(),
                at: Location::NONE,
            };
            self.flow.blocks[group[0].0].instructions.splice(..0, group.iter().map(declare));
        }
        self.flow
    }

    pub fn hint(&self, attachments: &Attachments, spelling: Spelling) -> Hint {
        let probability = match *self.unit.program.tuple(attachments.weights) {
            [Item::Text("branch_weights"), Item::Number(yes), Item::Number(no)]
            | [Item::Text("branch_weights"), Item::Text(_), Item::Number(yes), Item::Number(no)] => {
                Some(yes as u32 as f32 / (yes as u32 as f32 + no as u32 as f32)).filter(|it| it.is_finite())
            }
            _ => None,
        };
        Hint { probability, predictability: attachments.is_unpredictable.then_some(0.5), ..Hint::spelled(spelling) }
    }

    fn exit(&mut self, exit: &'a Instruction<'a>) -> Result<Exit> {
        match (&exit.opcode, exit.operands.first()) {
            (Opcode::Return, value) => self.give_result(value).map(Exit::Return),
            (Opcode::Branch, None) => self.assign_phis(exit.labels[0]).map(Exit::Jump),
            (Opcode::Branch, Some(condition)) => {
                let condition = self.scalar_of_type(condition, Types::TRUTH)?;
                if exit.labels[0] == exit.labels[1] {
                    return self.assign_phis(exit.labels[0]).map(Exit::Jump);
                }
                let targets = [self.edge(exit.labels[1])?, self.edge(exit.labels[0])?];
                Ok(Exit::Branch { condition, targets, hint: self.hint(&exit.attachments, Spelling::Statement) })
            }
            (Opcode::Switch, Some(selector)) => self.switch(exit, selector),
            (Opcode::IndirectBranch, Some(address)) => {
                let (address, ty) = (self.pointer(address)?, self.named_integer(IntName::UIntPtr));
                let (selector, numbers) = (self.convert(address, ty), &self.unit.program.label_numbers);
                let numbered = |&label: &LocalId| {
                    Some((i128::from(*numbers.get(&(self.symbol, self.source.locals[label]))?), label))
                };
                let mut cases: Vec<_> = exit.labels.iter().filter_map(numbered).collect();
                cases.sort_unstable();
                cases.dedup();
                let nowhere = self.flow.add_block();
                self.choose_among(selector, &cases, None, nowhere)
            }
            (Opcode::Resume, _) => refuse!(exit.at, "exceptions ('resume')"),
            _ => Ok(Exit::Unreachable),
        }
    }

    fn switch(&mut self, exit: &'a Instruction<'a>, selector: &'a Operand<'a>) -> Result<Exit> {
        let Type::Integer(bits) = *self.types.get(selector.ty) else { fail!(selector.at, "a switch takes an integer") };
        let mut cases = Vec::with_capacity(exit.labels.len());
        for (case, &label) in exit.operands.iter().zip(&exit.labels).skip(1) {
            let Some(value) = case.bits().filter(|_| case.ty == selector.ty) else {
                fail!(case.at, "a case must be a number of the selector's type")
            };
            cases.push((sign_extended(value, container(bits)), label));
        }
        cases.sort_unstable();
        if let Some(pair) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            fail!(exit.at, "this switch has the case {} twice", pair[0].0);
        }
        let value = self.operand(selector)?[0];
        let (value, default) = (self.retyped(value, bits, true), self.edge(exit.labels[0])?);
        self.choose_among(value, &cases, Some(exit.labels[0]), default)
    }

    /// The cases are sorted and differ.
    fn choose_among(
        &mut self,
        selector: Variable,
        listed: &[(i128, LocalId)],
        default_label: Option<LocalId>,
        default: BlockId,
    ) -> Result<Exit> {
        let (mut targets, mut cases, mut arms) = (vec![default], Cases::default(), FxHashMap::default());
        for &(value, label) in listed.iter().filter(|case| Some(case.1) != default_label) {
            let arm = *arms.entry(label).or_insert(targets.len() as u32);
            if arm as usize == targets.len() {
                targets.push(self.edge(label)?);
            }
            match cases.ranges.last_mut() {
                Some(last) if last.arm == arm && last.high + 1 == value => last.high = value,
                _ => cases.ranges.push(Case { low: value, high: value, arm }),
            }
        }
        let hint = Hint::spelled(Spelling::Statement);
        Ok(if targets.len() == 1 {
            Exit::Jump(default)
        } else {
            Exit::Switch { selector, cases: Box::new(cases), targets, hint }
        })
    }

    fn target(&self, label: LocalId) -> BlockId {
        self.control.by_label[label].expect("a block that is reached leads only to such")
    }

    /// Where one of several ways out leads: to its target, or to a block that first assigns the target's `phi`s.
    fn edge(&mut self, label: LocalId) -> Result<BlockId> {
        if self.phi_counts[self.target(label)] == 0 {
            return Ok(self.target(label));
        }
        let (from, edge) = (self.flow.current(), self.flow.add_block());
        self.flow.switch_to(edge);
        let target = self.assign_phis(label)?;
        self.flow.finish(Exit::Jump(target));
        self.flow.switch_to(from);
        Ok(edge)
    }

    /// All the operands are read before any `phi` is assigned, since one may be the operand of another.
    fn assign_phis(&mut self, label: LocalId) -> Result<BlockId> {
        let target = self.target(label);
        let given = self.incoming.remove(&[self.block, target]).unwrap_or_default();
        if given.len() != self.phi_counts[target] {
            fail!(self.at(), "a 'phi' of '%{}' has no value for this jump", self.source.locals[label]);
        }
        let mut assignments = Vec::with_capacity(given.len());
        self.destination = target;
        for (phi, operand) in given {
            self.is_frozen = self.frozen.contains(phi.index());
            let variables = self.values[phi].as_ref().map(|it| it.leaves.clone()).unwrap_or_default();
            for (variable, value) in variables.into_iter().zip(self.operand(operand)?) {
                let ty: Ty = self.flow.variables[variable];
                let value = self.convert(value, ty);
                assignments.push((variable, if target <= self.block { self.flow.read(value) } else { value }));
            }
        }
        assignments.into_iter().for_each(|(variable, value)| self.flow.assign(variable, value));
        Ok(target)
    }
}
