//! Objects: where each local lives, what an lvalue designates, and loads and stores with their alias classes.

use weir_graph::{Alias, Flags, Layout, Op, RecordId, Slot, SlotId, Term, TermId};

use super::statement::Body;
use crate::c::diagnostic::Result;
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::tree::{ExpressionId, Form, Initializer, LocalId, SymbolId};
use crate::c::types::{Kind, TagId, Type};
use crate::flow::{Flow, Variable};

/// Where a local lives.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Variable(Variable),
    Slot(SlotId),
    /// At the address that this holds: a variable-length array, or a record that is a parameter.
    Indirect(Variable),
}

/// What an lvalue designates.
#[derive(Clone, Copy)]
pub(super) enum Object {
    Variable(Variable),
    Memory(Memory),
    /// A bit-field of the record at this address.
    Field(Memory, RecordId, u32),
    /// A global register variable.
    Register(SymbolId),
}

#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub(super) address: Variable,
    /// What the access path says, which the parts of the object inherit; or nothing, if only the type counts.
    alias: Option<Alias>,
    flags: Flags,
}

impl Memory {
    pub(super) fn at(address: Variable) -> Memory {
        Memory { address, alias: None, flags: Flags::empty() }
    }
}

impl Object {
    pub(super) fn memory(self) -> Memory {
        match self {
            Object::Memory(memory) | Object::Field(memory, ..) => memory,
            Object::Variable(_) | Object::Register(_) => {
                panic!("an aggregate, or a local whose address is taken, lives in memory")
            }
        }
    }

    pub(super) fn address(self) -> Variable {
        self.memory().address
    }

    pub(super) fn flags(self) -> Flags {
        self.memory().flags
    }

    /// The same object, even if the variable that held its address is assigned to.
    pub(super) fn pinned(mut self, flow: &mut Flow) -> Object {
        if let Object::Memory(memory) | Object::Field(memory, ..) = &mut self {
            memory.address = flow.read(memory.address);
        }
        self
    }
}

impl Body<'_, '_> {
    fn slot_address(&mut self, slot: SlotId) -> Variable {
        let pointer = self.pointer();
        self.flow.compute(Op::Slot(slot), pointer, Flags::empty(), &[])
    }

    pub(super) fn temporary(&mut self, ty: Type) -> Variable {
        let slot = self.flow.slots.push(Slot { name: String::new(), shape: self.unit.shape(ty, None) });
        self.slot_address(slot)
    }

    fn home(&mut self, id: LocalId) -> Home {
        if let Some(&home) = self.homes.get(&id) {
            return home;
        }
        let (local, types) = (&self.unit.program.locals[id], &self.unit.types);
        let unoptimized = !self.unit.options.optimize && (local.name != Name::EMPTY || local.is_length);
        self.lengths.extend((unoptimized && local.is_length).then_some(id));
        let in_memory = unoptimized || self.function.returns_twice || local.addressed || local.ty.has(Type::VOLATILE);
        let home = if types.has_variable_size(local.ty) {
            let pointer = self.pointer();
            Home::Indirect(self.flow.add_variable(pointer))
        } else if in_memory || !types.is_scalar(local.ty) {
            let name = self.unit.names.text(local.name).into_owned();
            Home::Slot(self.flow.slots.push(Slot { name, shape: self.unit.shape(local.ty, local.align) }))
        } else {
            let ty = self.ty(local.ty);
            Home::Variable(self.flow.add_variable(ty))
        };
        if let Home::Variable(variable) | Home::Indirect(variable) = home {
            self.name(variable, id);
        }
        self.homes.insert(id, home);
        home
    }

    fn name(&mut self, variable: Variable, local: LocalId) {
        let name = self.flow.names.is_on().then(|| self.unit.names.text(self.unit.program.locals[local].name).into());
        self.flow.names.give(variable, name);
    }

    fn local(&mut self, id: LocalId) -> Object {
        let address = match self.home(id) {
            Home::Variable(variable) => return Object::Variable(variable),
            Home::Slot(slot) => self.slot_address(slot),
            Home::Indirect(address) => address,
        };
        Object::Memory(self.typed(Memory::at(address), self.unit.program.locals[id].ty))
    }

    /// Takes the next parameter, which arrives as the type `ty`.
    pub(super) fn receive(&mut self, local: LocalId, ty: Type) -> Result<()> {
        let (own, arriving) = (self.unit.program.locals[local].ty, self.ty(ty));
        let value = self.flow.add_parameter(arriving);
        self.name(value, local);
        if self.unit.types.is_aggregate(ty) {
            self.homes.insert(local, Home::Indirect(value));
            self.keep_address(local, value);
        } else if self.unit.types.is_aggregate(own) {
            // A transparent union arrives as its first member.
            let memory = Memory { alias: Some(Alias::Any), ..self.local(local).memory() };
            self.store(Object::Memory(memory), value, ty, false);
        } else {
            let (object, value) = (self.local(local), self.convert(value, own));
            self.store(object, value, own, false);
        }
        Ok(())
    }

    fn has_life_marks(&self, local: LocalId) -> bool {
        self.unit.program.locals[local].scoped && self.unit.options.optimize && !self.function.returns_twice
    }

    pub(super) fn declare(&mut self, id: LocalId, initializer: Option<&Initializer>) -> Result<()> {
        let local = &self.unit.program.locals[id];
        self.locate(local.place);
        match self.home(id) {
            Home::Variable(variable) => {
                let nothing = self.flow.declare(self.flow.variables[variable]);
                self.flow.assign(variable, nothing);
            }
            Home::Slot(slot) if self.has_life_marks(id) => self.flow.perform(Op::SlotStart(slot), Flags::empty(), &[]),
            Home::Slot(_) | Home::Indirect(_) => {}
        }
        let Some(initializer) = initializer else { return Ok(()) };
        let object = self.local(id);
        self.initialize(object, local.ty, initializer, !local.addressed)
    }

    pub(super) fn end_life(&mut self, local: LocalId) {
        if let Some(&Home::Slot(slot)) = self.homes.get(&local).filter(|_| self.has_life_marks(local)) {
            self.flow.perform(Op::SlotEnd(slot), Flags::empty(), &[]);
        }
    }

    pub(super) fn allocate(&mut self, id: LocalId, size: ExpressionId) -> Result<()> {
        let (local, size, pointer) = (&self.unit.program.locals[id], self.value(size)?, self.pointer());
        let types = &mut self.unit.types;
        let term = types.term(local.ty);
        let natural = types.graph.term(Term::AlignOf(term));
        let align = local.align.map_or(natural, |asked| types.larger(natural, asked));
        // The stack's own alignment suits every scalar, on any target.
        let is_unusual =
            |layout: &Layout| layout.value(align).is_some_and(|it| it.bits > layout.model.max_align.into());
        let is_unusual = types.everywhere(is_unusual).any(|it| it);
        let align = if is_unusual { types.answer(align, "this alignment", local.place) } else { 1 };
        let address = self.flow.compute(Op::Alloca(align as u32), pointer, Flags::empty(), &[size]);
        if let Home::Indirect(home) = self.home(id) {
            self.flow.assign(home, address);
        }
        self.keep_address(id, address);
        Ok(())
    }

    /// Without optimization, puts the address of an indirect local where a debugger finds it. `-g` has no say in this.
    fn keep_address(&mut self, local: LocalId, address: Variable) {
        if !self.unit.options.optimize {
            let ty = self.unit.types.void_pointer;
            let slot = self.flow.slots.push(Slot { name: String::new(), shape: self.unit.shape(ty, None) });
            let memory = Memory::at(self.slot_address(slot));
            self.store(Object::Memory(memory), address, ty, false);
            self.kept_addresses.insert(local, slot);
        }
    }

    /// Stores a scalar in a temporary, and loads it again.
    pub(super) fn through_memory(&mut self, value: Variable, ty: Type, place: Place) -> Variable {
        self.locate(place);
        let object = Object::Memory(Memory::at(self.temporary(ty)));
        self.store(object, value, ty, false);
        self.load(object, ty, place)
    }

    /// Adds what the type of an object says about accesses to it.
    fn typed(&self, mut memory: Memory, ty: Type) -> Memory {
        let types = &self.unit.types;
        let entry = types.entry(ty);
        if entry.may_alias || matches!(entry.kind, Kind::Record(tag) if types.tags[tag].may_alias) {
            memory.alias = Some(Alias::Any);
        }
        memory.flags.set(Flags::VOLATILE, ty.has(Type::VOLATILE));
        memory.flags.set(Flags::FLASH, ty.has(Type::FLASH));
        memory.flags |= if entry.align.is_some() { Flags::UNALIGNED } else { Flags::empty() };
        memory
    }

    /// What an expression designates. A record that is no lvalue is the object that holds its value.
    pub(super) fn object(&mut self, id: ExpressionId) -> Result<Object> {
        let expression = &self.unit.program.expressions[id];
        let memory = match expression.form {
            Form::Local(local) => return Ok(self.local(local)),
            Form::CompoundLiteral(local, ref initializer) => {
                let object = self.local(local);
                return self.initialize(object, expression.ty, initializer, false).map(|()| object);
            }
            Form::Member(record, tag, index) => {
                let record = self.object(record)?.memory();
                return Ok(self.member(record, tag, index, expression.ty));
            }
            Form::Symbol(symbol) if self.unit.program.symbols[symbol].named_register().is_some() => {
                return Ok(Object::Register(symbol));
            }
            Form::Symbol(symbol) => {
                let (global, pointer) = (self.unit.global(symbol)?, self.pointer());
                self.refers_to_itself |= global == self.flow.global;
                Memory::at(self.flow.compute(Op::Global(global), pointer, Flags::empty(), &[]))
            }
            Form::Dereference(pointer) => self.pointee(pointer)?,
            _ => Memory::at(self.value(id)?),
        };
        Ok(Object::Memory(self.typed(memory, expression.ty)))
    }

    /// What a pointer points to. An element of an array that is named outright inherits that array's access path.
    fn pointee(&mut self, pointer: ExpressionId) -> Result<Memory> {
        match self.unit.program.expressions[pointer].form {
            Form::Address(object)
                if matches!(self.unit.types.kind(self.unit.program.expressions[object].ty), Kind::Array(..)) =>
            {
                Ok(self.object(object)?.memory())
            }
            Form::Address(object) => {
                let memory = self.object(object)?.memory();
                Ok(Memory { alias: memory.alias.filter(|&alias| alias == Alias::Any), ..memory })
            }
            Form::Binary(Op::PtrAdd, _, base, bytes) => {
                let (base, bytes) = (self.pointee(base)?, self.value(bytes)?);
                self.locate(self.unit.program.expressions[pointer].place);
                Ok(self.displaced(base, bytes))
            }
            _ => self.value(pointer).map(Memory::at),
        }
    }

    pub(super) fn displaced(&mut self, base: Memory, bytes: Variable) -> Memory {
        let pointer = self.pointer();
        Memory { address: self.flow.compute(Op::PtrAdd, pointer, Flags::empty(), &[base.address, bytes]), ..base }
    }

    pub(super) fn member(&mut self, mut memory: Memory, tag: TagId, index: u32, ty: Type) -> Object {
        let types = &mut self.unit.types;
        let id = types.record(tag);
        let record = &types.graph[id];
        let (union, member) = (record.union, &record.members[index as usize]);
        if member.packed || record.pack.is_some() {
            memory.flags |= Flags::UNALIGNED;
        }
        memory.alias =
            Some(if union || memory.alias == Some(Alias::Any) { Alias::Any } else { Alias::Member(id, index) });
        if member.width.is_some() {
            return Object::Field(self.typed(memory, ty), id, index);
        }
        if !union && index > 0 {
            let offset = types.graph.term(Term::OffsetOf(id, index));
            let offset = self.constant(offset, self.unit.types.size);
            memory = self.displaced(memory, offset);
        }
        Object::Memory(self.typed(memory, ty))
    }

    pub(super) fn element(&mut self, array: Memory, index: u64, ty: Type) -> Object {
        let types = &mut self.unit.types;
        let (size, index, each) = (types.size, types.int_term(types.size, index.into()), types.size_term(ty));
        let result = types.plain_term(size);
        let offset = types.graph.term(Term::Binary(Op::Mul, result, index, each));
        let offset = self.constant(offset, size);
        let memory = self.displaced(array, offset);
        Object::Memory(self.typed(memory, ty))
    }

    /// Makes a complex or vector value in a temporary, and gives its address.
    #[inline(never)]
    pub(super) fn lanes(&mut self, lanes: &[ExpressionId], ty: Type, place: Place) -> Result<Variable> {
        let Kind::Record(tag) = self.unit.types.kind(ty) else { panic!("a type with lanes is a record") };
        let address = self.temporary(ty);
        let whole = self.typed(Memory::at(address), ty);
        for (index, &lane) in (0..).zip(lanes) {
            let (value, element) = (self.value(lane)?, self.unit.program.expressions[lane].ty);
            self.locate(place);
            let part = match self.unit.types.complex_part(ty) {
                Some(_) => self.member(whole, tag, index, element),
                None => self.element(whole, index.into(), element),
            };
            self.store(part, value, element, false);
        }
        Ok(address)
    }

    fn alias(&mut self, memory: Memory, ty: Type) -> Alias {
        match memory.alias {
            _ if self.unit.options.no_strict_aliasing || self.unit.program.no_strict_aliasing => Alias::Any,
            Some(alias) => alias,
            None => Alias::Typed(self.unit.types.plain_term(ty)),
        }
    }

    pub(super) fn load(&mut self, object: Object, ty: Type, place: Place) -> Variable {
        let (op, memory) = match object {
            Object::Variable(variable) => return variable,
            Object::Register(symbol) => return self.access_register(symbol, None),
            Object::Memory(memory) if !self.unit.types.is_scalar(ty) => {
                if self.is_plain(memory, ty) {
                    return memory.address;
                }
                let copy = self.temporary(ty);
                self.copy(copy, memory.address, ty, memory.flags);
                return copy;
            }
            Object::Memory(memory) => (Op::Load(self.alias(memory, ty)), memory),
            Object::Field(memory, record, index) => (Op::LoadField(record, index), memory),
        };
        self.locate(place);
        let ty = self.ty(ty);
        self.flow.compute(op, ty, memory.flags, &[memory.address])
    }

    /// Whether the address of an aggregate can stand for its value: it is in RAM, and aligned as its type is.
    fn is_plain(&mut self, memory: Memory, ty: Type) -> bool {
        let types = &mut self.unit.types;
        let term = types.plain_term(ty);
        let align = types.graph.term(Term::AlignOf(term));
        let is_aligned =
            !memory.flags.contains(Flags::UNALIGNED) || (types.is_settled(align) && types.peek(align) == 1);
        is_aligned && !memory.flags.contains(Flags::FLASH)
    }

    /// Stores a scalar. If it is `wanted`, the result is the value that the object then has.
    pub(super) fn store(&mut self, object: Object, value: Variable, ty: Type, wanted: bool) -> Variable {
        match object {
            Object::Variable(variable) => self.flow.assign(variable, value),
            Object::Register(symbol) => _ = self.access_register(symbol, Some(value)),
            Object::Memory(memory) => {
                let op = Op::Store(self.alias(memory, ty));
                self.flow.perform(op, memory.flags, &[memory.address, value]);
            }
            Object::Field(memory, record, index) if wanted => {
                let ty = self.ty(ty);
                return self.flow.compute(Op::StoreField(record, index), ty, memory.flags, &[memory.address, value]);
            }
            Object::Field(memory, record, index) => {
                self.flow.perform(Op::StoreField(record, index), memory.flags, &[memory.address, value])
            }
        }
        value
    }

    /// The value of an expression that is about to be stored, and the flags of a copy from it. Unlike any other value
    /// of an aggregate, this one may be unaligned or lie in program memory.
    pub(super) fn source(&mut self, value: ExpressionId) -> Result<(Variable, Flags)> {
        let expressions = &self.unit.program.expressions;
        match expressions[value].form {
            Form::Load(object) if self.unit.types.is_aggregate(expressions[value].ty) => {
                let Memory { address, mut flags, .. } = self.object(object)?.memory();
                flags.set(
                    Flags::VOLATILE,
                    self.unit.types.qualifiers_within(expressions[object].ty) & Type::VOLATILE != 0,
                );
                Ok((address, flags))
            }
            _ => Ok((self.value(value)?, Flags::empty())),
        }
    }

    pub(super) fn copy(&mut self, to: Variable, from: Variable, ty: Type, flags: Flags) {
        self.in_bulk(Op::Copy, [to, from], ty, flags);
    }

    /// A `Copy` or a `Fill` of a whole object.
    pub(super) fn in_bulk(&mut self, op: Op, [first, second]: [Variable; 2], ty: Type, flags: Flags) {
        let size = self.unit.types.size_term(ty);
        self.in_bulk_of(op, [first, second], (ty, size), flags);
    }

    /// The same for the first `size` bytes.
    pub(super) fn in_bulk_of(
        &mut self,
        op: Op,
        [first, second]: [Variable; 2],
        (ty, size): (Type, TermId),
        flags: Flags,
    ) {
        let mut operands = vec![first, second, self.constant(size, self.unit.types.size)];
        if !flags.contains(Flags::UNALIGNED) {
            let term = self.unit.types.term(ty);
            let align = self.unit.types.graph.term(Term::AlignOf(term));
            operands.push(self.constant(align, self.unit.types.size));
        }
        self.flow.perform(op, flags, &operands);
    }

    /// Puts an aggregate value in memory that nothing else can reach, so that a call can fill it directly.
    pub(super) fn fill_fresh(&mut self, address: Variable, value: ExpressionId, ty: Type, flags: Flags) -> Result<()> {
        let expression = &self.unit.program.expressions[value];
        if let Form::Call(call) = &expression.form {
            return self.call(call, ty, Some(address), expression.place).map(drop);
        }
        let (source, source_flags) = self.source(value)?;
        self.copy(address, source, ty, flags | source_flags);
        Ok(())
    }
}
