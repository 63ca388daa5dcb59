//! Functions and their statements, as blocks and jumps.

use rustc_hash::FxHashMap;
use weir_graph::{Case, Cases, Flags, GlobalId, Hint, Names, Op, SlotId, Spelling, Ty};

use super::Lowering;
use super::object::Home;
use crate::c::diagnostic::Result;
use crate::c::source::Place;
use crate::c::tree::{Due, ExpressionId, Form, Function, LabelId, LocalId, Loop, Purpose, Statement, Switch, Symbol};
use crate::c::types::Type;
use crate::flow::{BlockId, Exit, Flow, Variable};

/// The state while one function is lowered.
pub(super) struct Body<'l, 'a> {
    pub(super) unit: &'l mut Lowering<'a>,
    pub(super) function: &'a Function,
    pub(super) flow: Flow,
    pub(super) homes: FxHashMap<LocalId, Home>,
    /// For a debugger: the slots that hold the addresses of indirect locals, and the locals that hold lengths of arrays.
    pub(super) kept_addresses: FxHashMap<LocalId, SlotId>,
    pub(super) lengths: Vec<LocalId>,
    /// The values of the `Form::Shared` expressions met so far.
    pub(super) shared: FxHashMap<ExpressionId, Variable>,
    /// The value that the target of the update being lowered had.
    pub(super) old: Option<Variable>,
    pub(super) refers_to_itself: bool,
    /// Whether this is within the argument of `__builtin_always_select`, whose order holds for each choice there.
    pub(super) is_in_select: bool,
    labels: FxHashMap<LabelId, BlockId>,
    /// How many labels and cases have been lowered.
    labels_met: u32,
    result: Type,
    /// Whether a constant result goes through a slot, which gives a debugger code to stop at.
    shows_returns: bool,
    /// Where an aggregate result goes.
    result_address: Option<Variable>,
    /// The one block that all computed gotos jump to, and the variable that says where to go on.
    dispatch: Option<(BlockId, Variable)>,
}

/// Gives the function's flow, and whether it mentions its own global.
pub(super) fn lower_function<'a>(
    unit: &mut Lowering<'a>,
    symbol: &Symbol,
    function: &'a Function,
    global: GlobalId,
) -> Result<(Flow, bool)> {
    let result = unit.types.prototype(symbol.ty).expect("it is a function").result;
    let scalar = unit.types.is_scalar(result).then(|| Ty::Portable(unit.types.plain_term(result)));
    let shows_returns = !unit.options.optimize && symbol.attributes.duties.is_empty();
    let mut body = Body {
        unit,
        function,
        flow: Flow::new(global, scalar),
        homes: FxHashMap::default(),
        kept_addresses: FxHashMap::default(),
        lengths: Vec::new(),
        shared: FxHashMap::default(),
        old: None,
        refers_to_itself: false,
        is_in_select: false,
        labels: FxHashMap::default(),
        result,
        shows_returns,
        result_address: None,
        labels_met: 0,
        dispatch: None,
    };
    body.flow.names = Names::new(body.unit.options.keep_names);
    body.flow.returns_twice = function.returns_twice;
    body.unit.describer.begin_function(global);
    body.locate(symbol.place);
    if body.unit.types.is_aggregate(result) {
        let pointer = body.pointer();
        body.result_address = Some(body.flow.add_parameter(pointer));
    }
    for &(local, ty) in &function.parameters {
        if body.unit.program.locals[local].ty.has(Type::RESTRICT) {
            body.flow.restricted |= 1u64.unbounded_shl(body.flow.parameters.len() as u32);
        }
        body.receive(local, ty)?;
    }
    body.statement(&function.body)?;
    body.locate(function.end);
    let is_main = body.unit.names.bytes(symbol.name) == b"main" && body.unit.types.is_integer(result);
    let value = scalar.map(|ty| if is_main { body.integer(result, 0) } else { body.flow.declare(ty) });
    body.flow.finish(Exit::Return(value));
    body.finish_dispatch();
    if body.unit.options.debug {
        body.describe(symbol);
    }
    Ok((body.flow, body.refers_to_itself))
}

impl Body<'_, '_> {
    pub(super) fn locate(&mut self, place: Place) {
        self.flow.at = self.unit.location(place);
        self.unit.describer.cover(self.flow.at);
    }

    /// Ends the current block with a jump, and goes on in `next`.
    pub(super) fn jump(&mut self, target: BlockId, next: BlockId) {
        self.flow.finish(Exit::Jump(target));
        self.flow.switch_to(next);
    }

    /// Ends the current block. What follows is dead, until a label.
    pub(super) fn stop(&mut self, exit: Exit) {
        self.flow.finish(exit);
        let dead = self.flow.add_block();
        self.flow.switch_to(dead);
    }

    fn block_of(&mut self, label: LabelId) -> BlockId {
        *self.labels.entry(label).or_insert_with(|| self.flow.add_block())
    }

    /// Goes on at a label that only earlier statements can jump to, which needs no block if none did.
    fn rejoin(&mut self, label: LabelId) {
        if let Some(&block) = self.labels.get(&label) {
            self.jump(block, block);
        }
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            &Statement::Expression(expression) => self.discard(expression)?,
            Statement::Block(statements, locals) => {
                let is_scope =
                    self.unit.options.debug && (!locals.is_empty() || std::ptr::eq(statement, &self.function.body));
                if is_scope {
                    self.unit.describer.open_scope(locals);
                }
                statements.iter().try_for_each(|statement| self.statement(statement))?;
                if is_scope {
                    self.unit.describer.close_scope();
                }
                for local in locals.iter().rev() {
                    self.end_life(*local);
                }
            }
            Statement::Declare(local, initializer) => self.declare(*local, initializer.as_deref())?,
            &Statement::Allocate(local, size) => self.allocate(local, size)?,
            Statement::If(condition, yes, no) => self.if_statement(*condition, yes, no.as_deref())?,
            Statement::Loop(repeated) => self.loop_statement(repeated)?,
            Statement::Switch(switch) => self.switch(switch)?,
            &Statement::Label(label) => {
                self.labels_met += 1;
                let block = self.block_of(label);
                if block != self.flow.current() {
                    self.jump(block, block);
                }
            }
            &Statement::Goto(label, due, place) => {
                self.leave(due, self.unit.program.labels[label])?;
                self.locate(place);
                let target = self.block_of(label);
                self.stop(Exit::Jump(target));
            }
            &Statement::ComputedGoto { address, index } => {
                self.computed_goto(index.filter(|_| self.function.label_table.is_some()).unwrap_or(address))?;
            }
            &Statement::Return(value, due, place) => self.return_from(value, due, place)?,
            &Statement::Leave(from, to) => self.leave(from, to)?,
        }
        Ok(())
    }

    fn leave(&mut self, from: Due, to: Due) -> Result<()> {
        let program = self.unit.program;
        let mut left = program.cleanups_between(from, to).0;
        left.retain(|&id| program.cleanups[id].purpose != Purpose::Lengths);
        for (index, cleanup) in left.iter().map(|&id| &program.cleanups[id]).enumerate() {
            let freed_by_next =
                left.get(index + 1).is_some_and(|&next| program.cleanups[next].purpose == Purpose::Array);
            if !(cleanup.purpose == Purpose::Array && (self.function.calls_alloca || freed_by_next)) {
                self.discard(cleanup.action)?;
            }
        }
        Ok(())
    }

    fn if_statement(&mut self, condition: ExpressionId, yes: &Statement, no: Option<&Statement>) -> Result<()> {
        let (yes_block, no_block) = (self.flow.add_block(), self.flow.add_block());
        let end = if no.is_some() { self.flow.add_block() } else { no_block };
        self.branch(condition, yes_block, no_block, Hint::spelled(Spelling::Statement))?;
        self.flow.switch_to(yes_block);
        self.statement(yes)?;
        self.jump(end, no_block);
        if let Some(no) = no {
            self.statement(no)?;
            self.jump(end, end);
        }
        Ok(())
    }

    fn loop_statement(&mut self, repeated: &Loop) -> Result<()> {
        let &Loop { test_first, condition, step, ref body, next, end, place } = repeated;
        if !test_first && condition.is_some_and(|condition| self.known_truth(condition) == Some(false)) {
            self.statement(body)?;
            self.rejoin(next);
            self.rejoin(end);
            return Ok(());
        }
        self.locate(place);
        let (head, exit, hint) = (self.flow.add_block(), self.block_of(end), Hint::spelled(Spelling::Statement));
        // C11 lets a loop be assumed to end unless its condition is a constant.
        let varies = condition
            .is_some_and(|condition| !matches!(self.unit.program.expressions[condition].form, Form::Constant(_)));
        let labels_before = self.labels_met;
        self.jump(head, head);
        if let Some(condition) = condition.filter(|_| test_first) {
            let inside = self.flow.add_block();
            self.branch(condition, inside, exit, hint)?;
            self.flow.switch_to(inside);
        }
        self.statement(body)?;
        // With a label in it, the loop may be part of a cycle of gotos, of which C promises nothing.
        let is_closed = self.labels_met == labels_before;
        self.flow.blocks[head].loop_must_end = varies && is_closed && self.unit.options.standard.year >= 2011;
        self.rejoin(next);
        step.map(|step| self.discard(step)).transpose()?;
        match condition.filter(|_| !test_first) {
            Some(condition) => self.branch(condition, head, exit, hint)?,
            None => self.flow.finish(Exit::Jump(head)),
        }
        self.flow.switch_to(exit);
        Ok(())
    }

    fn switch(&mut self, switch: &Switch) -> Result<()> {
        self.share_blocks_of_adjacent_labels(&switch.body);
        let mut targets = vec![self.block_of(switch.default)];
        let mut arms = FxHashMap::from_iter([(targets[0], 0)]);
        let mut cases = Cases { ranges: Vec::with_capacity(switch.cases.len()), ..Cases::default() };
        for case in &switch.cases {
            let block = self.block_of(case.label);
            let arm = *arms.entry(block).or_insert_with(|| {
                targets.push(block);
                targets.len() as u32 - 1
            });
            match cases.ranges.last_mut() {
                _ if arm == 0 => {}
                Some(last) if last.arm == arm && last.high + 1 == case.low => last.high = case.high,
                _ => cases.ranges.push(Case { low: case.low, high: case.high, arm }),
            }
        }
        let exit = match self.unit.program.expressions[switch.selector].form {
            Form::Constant(term) if self.unit.types.is_settled(term) => {
                Exit::Jump(targets[cases.arm_for(self.unit.types.peek(term)) as usize])
            }
            _ => {
                let selector = self.value(switch.selector)?;
                let hint = Hint::spelled(Spelling::Statement);
                if targets.len() == 1 {
                    Exit::Jump(targets[0])
                } else {
                    Exit::Switch { selector, cases: Box::new(cases), targets, hint }
                }
            }
        };
        self.stop(exit);
        self.statement(&switch.body)?;
        self.rejoin(switch.end);
        Ok(())
    }

    /// Makes `case 1: case 2:` one arm.
    fn share_blocks_of_adjacent_labels(&mut self, body: &Statement) {
        let Statement::Block(statements, _) = body else { return };
        for pair in statements.windows(2) {
            if let [Statement::Label(first), Statement::Label(second)] = *pair
                && !self.labels.contains_key(&second)
            {
                let block = self.block_of(first);
                self.labels.insert(second, block);
            }
        }
    }

    fn computed_goto(&mut self, address: ExpressionId) -> Result<()> {
        let address = self.value(address)?;
        let ty = self.flow.variables[address];
        let (block, selector) =
            *self.dispatch.get_or_insert_with(|| (self.flow.add_block(), self.flow.add_variable(ty)));
        self.flow.assign(selector, address);
        self.stop(Exit::Jump(block));
        Ok(())
    }

    fn finish_dispatch(&mut self) {
        let Some((block, selector)) = self.dispatch else { return };
        let mut targets: Vec<BlockId> =
            self.function.addressed_labels.iter().map(|&label| self.block_of(label)).collect();
        let case = |(value, arm): (u64, u32)| Case { low: value.into(), high: value.into(), arm };
        let ranges = match &self.function.label_table {
            Some(table) => table.iter().copied().map(case).collect(),
            None => (1..).zip(0..targets.len() as u32).map(case).collect(),
        };
        let cases = Cases { ranges, default: targets.len() as u32, shares: Vec::new() };
        targets.push(self.flow.add_block());
        self.flow.switch_to(block);
        if targets.len() > 1 {
            self.flow.finish(Exit::Switch {
                selector,
                cases: Box::new(cases),
                targets,
                hint: Hint::spelled(Spelling::Statement),
            });
        }
    }

    fn return_from(&mut self, value: Option<ExpressionId>, due: Due, place: Place) -> Result<()> {
        let result = match (value, self.result_address, self.flow.result) {
            (Some(value), Some(address), _) => {
                self.fill_fresh(address, value, self.result, Flags::empty()).map(|()| None)?
            }
            (Some(expression), _, Some(_)) => {
                let mut value = self.value(expression)?;
                if self.shows_returns && matches!(self.unit.program.expressions[expression].form, Form::Constant(_)) {
                    value = self.through_memory(value, self.result, place);
                }
                Some(if due.is_some() { self.flow.read(value) } else { value })
            }
            (Some(value), ..) => self.discard(value).map(|()| None)?,
            (None, _, ty) => ty.map(|ty| self.flow.compute(Op::Undef, ty, Flags::empty(), &[])),
        };
        self.leave(due, None)?;
        self.locate(place);
        self.stop(Exit::Return(result));
        Ok(())
    }
}
