//! Calls and returns, variable arguments, and `setjmp`.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::execute::Cursor;
use super::library::Arguments;
use super::memory::Kind;
use super::value::Value;
use super::{Entry, Machine, Piece, Place, Run, Scalars, Source, Stop, Unit, fault};
use crate::{FloatFormat, Function, NodeId, Op, SlotId, Ty, TypeId};

/// How deep calls may nest, and how many values they may hold between them.
const CALL_LIMIT: usize = 100_000;
const VALUE_LIMIT: usize = 1 << 25;
/// How deep calls from the library back into the program may nest, each of which takes the interpreter's own stack.
const CALL_BACK_LIMIT: usize = 1000;

pub(super) type Results = SmallVec<[Value; 2]>;

/// A function, with what its convention says of it.
pub(super) struct Body<'a> {
    /// Among all bodies.
    pub(super) number: usize,
    pub(super) unit: usize,
    pub(super) function: &'a Function,
    entry: Entry,
    is_variadic: bool,
    calls: FxHashMap<NodeId, Vec<Piece>>,
}

impl<'a> Body<'a> {
    pub(super) fn all(units: &[Unit<'a>]) -> Vec<Body<'a>> {
        let functions =
            units.iter().enumerate().flat_map(|(unit, it)| it.module.functions.iter().map(move |it| (unit, it)));
        let body = |(number, (unit, function)): (usize, (usize, &'a Function))| {
            let (abi, nodes) = (units[unit].convention(), function.nodes_in(Function::BODY));
            let calls = nodes.iter().filter(|&&it| matches!(function[it].op, Op::Call(_) | Op::MachineCall(_)));
            let calls = calls.map(|&call| (call, abi.pieces(function, &function[call]))).collect();
            let is_variadic = nodes.iter().any(|&it| function[it].op == Op::VaStart);
            Body { number, unit, function, entry: abi.entry(function), is_variadic, calls }
        };
        functions.enumerate().map(body).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    Body(usize),
    /// With the body that a header gave for inlining, which serves if the library lacks the name.
    Library(&'a str, Option<usize>),
}

/// One open call.
pub(super) struct Frame<'a> {
    pub(super) body: &'a Body<'a>,
    pub(super) first_cursor: usize,
    pub(super) first_value: usize,
    pub(super) slots: FxHashMap<SlotId, Value>,
    /// The objects that end with the call, apart from the `alloca`s.
    pub(super) owned: Vec<Value>,
    pub(super) allocas: Vec<Value>,
    /// For a variadic function, its arguments in memory: those from the stack, and those from registers.
    areas: [Value; 2],
    landings: Vec<Landing<'a>>,
}

/// A frame as `setjmp` found it.
struct Landing<'a> {
    buffer: u128,
    /// What `setjmp` wrote there.
    mark: u16,
    cursors: Vec<Cursor<'a>>,
    values: Vec<Value>,
    allocas: usize,
}

impl<'a> Machine<'a> {
    pub(super) fn frame(&self) -> &Frame<'a> {
        self.frames.last().expect("a call is open")
    }

    fn callee(&self, address: Value) -> Run<Callee<'a>> {
        match (self.callees.get(&(address.get("a call")? as u64)), address.bits) {
            (Some(&callee), _) => Ok(callee),
            (None, 0) => fault("null pointer: a call through it"),
            (None, address) => fault(format!("a call goes to {address:#x}, which is no function")),
        }
    }

    /// Either runs a function of the library, or opens a frame.
    pub(super) fn call(&mut self, call: NodeId, operands: &[Value]) -> Run<()> {
        let Body { function, calls, .. } = self.frame().body;
        let (pieces, ty) = (&calls[&call], |piece: &Piece| function[function[call].operands[piece.operand]].ty);
        let body = match self.callee(operands[0])? {
            Callee::Body(body) => body,
            Callee::Library(name, body) => {
                let given = pieces.iter().map(|it| (ty(it), operands[it.operand]));
                let left = match self.units[self.frame().body.unit].convention().scalars(&function[call]) {
                    Some(scalars) => self.call_with_scalars(name, given, scalars, body)?,
                    None => self.call_library(name, Arguments::Given(given.collect()), body)?,
                };
                match left {
                    Some(body) => body,
                    None => return Ok(()),
                }
            }
        };
        let (body, mut owned, mut passed) = (&self.bodies[body], Vec::new(), SmallVec::<[(Place, Value); 8]>::new());
        let mut pairs = pieces.iter().zip(&body.function.parameters).filter(|_| !self.is_lowered());
        if pairs.any(|(piece, &parameter)| ty(piece).is_float() != body.function[parameter].ty.is_float()) {
            return fault("mismatched call: of an argument and its parameter, only one is floating");
        }
        for piece in pieces {
            let mut value = operands[piece.operand];
            if let Some(size) = piece.record_bytes {
                // A size is a multiple of the alignment.
                let copy = self.memory.allocate(Kind::Local(""), size, 1 << size.trailing_zeros().min(8))?;
                self.memory.copy(copy, value, size)?;
                owned.push(copy);
                value = copy;
            }
            passed.push((piece.place, value));
        }
        let mut areas = [Value::default(); 2];
        if body.is_variadic {
            areas = self.spill(body, pieces.iter().map(|piece| (piece, ty(piece), operands[piece.operand])))?;
            owned.extend(areas);
        }
        let argument = |(index, place): (usize, &Place)| {
            passed
                .get(index)
                .filter(|it| it.0 == *place)
                .or_else(|| passed.iter().find(|it| it.0 == *place))
                .map(|it| it.1)
        };
        self.enter(body, body.entry.parameters.iter().enumerate().map(argument), owned, areas)
    }

    /// As [`call_library`](Self::call_library), but puts the scalars together first, and takes the result apart.
    fn call_with_scalars(
        &mut self,
        name: &str,
        mut pieces: impl Iterator<Item = (Ty, Value)>,
        Scalars { result, arguments }: Scalars,
        body: Option<usize>,
    ) -> Run<Option<usize>> {
        let room = result.filter(|it| it.1 == Source::Reference).and_then(|_| pieces.next());
        let join = |(bits, low): (u32, Value), (ty, high): (Ty, Value)| {
            let whole =
                Value { bits: low.bits | high.bits << bits, undefined: low.undefined | high.undefined << bits, ..high };
            (bits + ty.bits(), whole)
        };
        let mut given = Vec::new();
        for (ty, source) in arguments {
            let count = if let Source::Pieces(count) = source { count } else { 1 };
            let whole = pieces.by_ref().take(count).fold((0, Value::default()), join).1;
            given.push((ty, if source == Source::Reference { self.memory.load(whole, ty)? } else { whole }));
        }
        let left = self.call_library(name, Arguments::Given(given), body)?;
        match (result.zip(self.results.first().copied()).filter(|_| left.is_none()), room) {
            (Some(((ty, _), whole)), Some((_, room))) => self.memory.store(room, ty, whole.cut(ty))?,
            (Some(((ty, Source::Pieces(2)), whole)), _) => {
                self.results = smallvec![whole, Value::new(whole.bits >> (ty.bits() / 2))]
            }
            _ => {}
        }
        Ok(left)
    }

    /// Gives a body that is still to be run.
    fn call_library(&mut self, name: &str, arguments: Arguments, body: Option<usize>) -> Run<Option<usize>> {
        match self.library(name, arguments)? {
            Some(results) => self.results = results,
            None if body.is_some() => return Ok(body),
            None => return fault(format!("the interpreter has no function '{name}'")),
        }
        Ok(None)
    }

    /// Calls a function that takes only integers and pointers, and runs it to its end.
    pub(super) fn call_back(&mut self, function: Value, arguments: &[Value]) -> Run<Option<Value>> {
        let given = Arguments::Given(arguments.iter().map(|&value| (self.layout.pointer(), value)).collect());
        let body = match self.callee(function)? {
            Callee::Body(body) => Some(body),
            Callee::Library(name, body) => self.call_library(name, given, body)?,
        };
        if let Some(body) = body {
            if self.library.call_backs == CALL_BACK_LIMIT {
                return fault(format!("calls from the library nest more than {CALL_BACK_LIMIT} deep"));
            }
            let depth = self.frames.len();
            self.enter(&self.bodies[body], arguments.iter().copied().map(Some), Vec::new(), Default::default())?;
            self.library.call_backs += 1;
            let ending = self.run_down_to(depth);
            self.library.call_backs -= 1;
            ending?;
        }
        Ok(self.results.first().copied())
    }

    fn enter(
        &mut self,
        body: &'a Body<'a>,
        mut arguments: impl Iterator<Item = Option<Value>>,
        owned: Vec<Value>,
        areas: [Value; 2],
    ) -> Run<()> {
        let first_value = self.frames.last().map_or(0, |it| it.first_value + it.body.function.nodes.len());
        let (function, end) = (body.function, first_value + body.function.nodes.len());
        if self.frames.len() == CALL_LIMIT || end > VALUE_LIMIT {
            return fault(format!("stack overflow: calls nest {} deep", self.frames.len()));
        }
        self.values.resize(end.max(self.values.len()), Value::default());
        let (first_cursor, slots, allocas, landings) =
            (self.cursors.len(), FxHashMap::default(), Vec::new(), Vec::new());
        self.frames.push(Frame { body, first_cursor, first_value, slots, owned, allocas, areas, landings });
        for &parameter in &function.parameters {
            let ty = function[parameter].ty;
            self.set(parameter, arguments.next().flatten().map_or(Value::undefined(ty), |it| it.cut(ty).arrived()));
        }
        self.open(Function::BODY, None);
        Ok(())
    }

    pub(super) fn leave(&mut self) -> Run<()> {
        self.results = self.frame().body.function.results.iter().map(|&it| self.value(it)).collect::<Run<_>>()?;
        self.drop_frame();
        Ok(())
    }

    fn drop_frame(&mut self) {
        let site = self.site();
        let frame = self.frames.pop().expect("a call is open");
        self.cursors.truncate(frame.first_cursor);
        frame.owned.into_iter().chain(frame.allocas).for_each(|object| self.memory.release(object, site));
    }

    pub(super) fn keep_allocas(&mut self, count: usize) {
        let (site, allocas) = (self.site(), &mut self.frames.last_mut().expect("a call is open").allocas);
        allocas.drain(count.min(allocas.len())..).for_each(|object| self.memory.release(object, site));
    }

    /// Puts the arguments of a variadic function where its `va_list` will look for them.
    fn spill<'p>(
        &mut self,
        body: &Body,
        pieces: impl Iterator<Item = (&'p Piece, Ty, Value)> + Clone,
    ) -> Run<[Value; 2]> {
        let rule = self.units[body.unit].convention().va_list();
        let end = |(piece, ty, _): (&Piece, Ty, Value)| match piece.place {
            Place::Stack(offset) => offset + piece.record_bytes.unwrap_or(ty.bytes()).next_multiple_of(rule.cell),
            Place::Register(_) | Place::Other => 0,
        };
        let stack =
            self.memory.allocate(Kind::Arguments, pieces.clone().map(end).max().unwrap_or(0), rule.max_align)?;
        let registers =
            self.memory.allocate(Kind::Arguments, rule.registers.map_or(0, |it| it.banks[1].end), rule.max_align)?;
        for (piece, ty, value) in pieces {
            let address = match piece.place {
                Place::Stack(offset) => stack.plus(offset),
                Place::Register(offset) if rule.registers.is_some() => registers.plus(offset),
                Place::Register(_) | Place::Other => continue,
            };
            match piece.record_bytes {
                Some(size) => self.memory.copy(address, value, size)?,
                None => self.memory.store(address, ty, value)?,
            }
        }
        Ok([stack, registers])
    }

    pub(super) fn start_list(&mut self, list: Value) -> Run<()> {
        let Frame { body, areas: [stack, registers], .. } = *self.frame();
        let (rule, pointer) = (self.units[body.unit].convention().va_list(), self.layout.pointer());
        self.memory.store(list.plus(rule.stack_member), pointer, stack.plus(body.entry.stack_offset))?;
        let Some(area) = rule.registers else { return Ok(()) };
        for (bank, offset) in area.banks.iter().zip(body.entry.register_offsets) {
            self.memory.store(
                list.plus(bank.member),
                Ty::Int(32),
                Value::new(offset.wrapping_sub(bank.origin) as u32),
            )?;
            self.memory.store(list.plus(bank.pointer_member), pointer, registers.plus(bank.origin))?;
        }
        Ok(())
    }

    /// Steps a list over an argument on the stack, and gives its address.
    fn next_on_stack(&mut self, list: Value, size: u64) -> Run<Value> {
        let (rule, pointer) = (self.units[0].convention().va_list(), self.layout.pointer());
        let next = self.memory.load(list.plus(rule.stack_member), pointer)?;
        let address =
            Value { bits: next.bits.next_multiple_of(size.next_power_of_two().min(rule.max_align).into()), ..next };
        self.memory.store(
            list.plus(rule.stack_member),
            pointer,
            address.plus(size.max(1).next_multiple_of(rule.cell)),
        )?;
        Ok(address)
    }

    pub(super) fn next_scalar(&mut self, list: Value, ty: Ty) -> Run<Value> {
        let area = self.units[0].convention().va_list().registers;
        if let Some(area) = area.filter(|_| ty != Ty::Float(FloatFormat::Extended80)) {
            let bank = area.banks[usize::from(ty.is_float())];
            let offset = self.memory.load(list.plus(bank.member), Ty::Int(32))?.get("a va_list")? as i32 as u64;
            if offset.wrapping_add(bank.origin) < bank.end {
                self.memory.store(
                    list.plus(bank.member),
                    Ty::Int(32),
                    Value::new(offset.wrapping_add(bank.step) as u32),
                )?;
                let registers = self.memory.load(list.plus(bank.pointer_member), self.layout.pointer())?;
                return self.memory.load(registers.plus(offset).cut(self.layout.pointer()), ty);
            }
        }
        let address = self.next_on_stack(list, ty.bytes())?;
        self.memory.load(address, ty)
    }

    /// `va_arg`, before it is lowered. A record goes to `destination`.
    pub(super) fn source_argument(&mut self, list: Value, ty: TypeId, destination: Option<Value>) -> Run<()> {
        let layout = self.units[self.frame().body.unit].layout;
        if let Some(destination) = destination {
            let address = self.next_on_stack(list, layout.size(ty))?;
            return self.memory.copy(destination, address, layout.size(ty));
        }
        let scalar = layout.scalar(ty).map_or(Ty::Int(8), |scalar| scalar.ty());
        self.results = smallvec![self.next_scalar(list, scalar)?];
        Ok(())
    }

    pub(super) fn set_jump(&mut self, buffer: Value) -> Run<()> {
        self.library.jump_marks = self.library.jump_marks.wrapping_add(1);
        let mark = self.library.jump_marks;
        self.memory.store(buffer, Ty::Int(16), Value::new(mark))?;
        let frame = self.frames.last_mut().expect("a call is open");
        let cursors = self.cursors[frame.first_cursor..].to_vec();
        let values = self.values[frame.first_value..][..frame.body.function.nodes.len()].to_vec();
        let is_renewed = |it: &Landing| {
            it.buffer == buffer.bits && it.cursors.last().map(Cursor::running) == cursors.last().map(Cursor::running)
        };
        frame.landings.retain(|landing| !is_renewed(landing));
        frame.landings.push(Landing { buffer: buffer.bits, mark, cursors, values, allocas: frame.allocas.len() });
        Ok(())
    }

    /// The buffer may be a copy of the one that `setjmp` was given.
    pub(super) fn long_jump(&mut self, buffer: Value, result: Value) -> Run<Stop> {
        let mark = self.memory.load(buffer, Ty::Int(16))?.get("a longjmp")? as u16;
        let find =
            |(depth, frame): (usize, &Frame)| Some((depth, frame.landings.iter().rposition(|it| it.mark == mark)?));
        let Some((depth, index)) = self.frames.iter().enumerate().rev().find_map(find) else {
            return fault("longjmp to a setjmp whose function has returned");
        };
        while self.frames.len() > depth + 1 {
            self.drop_frame();
        }
        self.keep_allocas(self.frame().landings[index].allocas);
        let frame = &self.frames[depth];
        let landing = &frame.landings[index];
        self.cursors.splice(frame.first_cursor.., landing.cursors.iter().copied());
        self.values[frame.first_value..][..landing.values.len()].copy_from_slice(&landing.values);
        self.results = smallvec![result];
        Ok(Stop::Jump(depth + 1))
    }
}
