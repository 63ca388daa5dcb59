//! Calls, parameters and results: moves values into the forms that [`signatures`](super::signatures) chose, and back.

use smallvec::smallvec;
use weir_graph::{Flags, Op, Term, Ty};

use super::body::{Body, Values};
use super::data_layout::container;
use super::signatures::{Wrapping, check_convention};
use crate::flow::Variable;
use crate::llvm::syntax::{Instruction, Marks, Name, Operand, Parameter, Passing, Prototype, SymbolKind, Value};
use crate::llvm::types::{Type, TypeId, Types};
use crate::llvm::{Result, fail};

impl<'a> Body<'_, 'a> {
    fn travelling_type(&mut self, piece: TypeId, passing: Passing) -> Result<Ty> {
        self.unit.piece_type(piece, passing, self.at()).map(Ty::Portable)
    }

    /// The variables in which the pieces of a value travel.
    fn pack(&mut self, ty: TypeId, passing: Passing, mut leaves: &[Variable]) -> Result<Values> {
        let mut packed = Values::new();
        for piece in self.unit.pieces(ty, self.at())? {
            let (travelling, own) = (self.travelling_type(piece, passing)?, leaves);
            leaves = &leaves[self.types.count(piece).unwrap_or(1) as usize..];
            let value = match *self.types.get(piece) {
                Type::Integer(bits) if passing == Passing::SignExtended => self.number(own[0], bits, true),
                Type::Vector(count, lane) => {
                    let lanes =
                        own[..count as usize].iter().map(|&it| self.bits_of(it, lane)).collect::<Result<Values>>()?;
                    let whole = self.regroup(&lanes, 64 / count as u32, 64)[0];
                    self.unary_as(Op::Bitcast, whole, travelling)
                }
                _ => own[0],
            };
            packed.push(self.convert(value, travelling));
        }
        Ok(packed)
    }

    /// The leaves of a value, whose pieces `fetch` gives by their number and type.
    fn unpack(
        &mut self,
        ty: TypeId,
        passing: Passing,
        mut fetch: impl FnMut(&mut Self, u32, Ty) -> Variable,
    ) -> Result<Values> {
        let mut leaves = Values::new();
        for (index, piece) in (0..).zip(self.unit.pieces(ty, self.at())?) {
            let travelling = self.travelling_type(piece, passing)?;
            let value = fetch(self, index, travelling);
            match *self.types.get(piece) {
                Type::Integer(1) if passing == Passing::ZeroExtended => leaves.push(self.convert(value, Ty::Bool)),
                Type::Integer(bits) if bits != container(bits) => leaves.push(self.wrapped(value, bits)),
                Type::Vector(count, lane) => {
                    let twin = self.integer(64, false);
                    let whole = self.unary_as(Op::Bitcast, value, twin);
                    for bits in self.regroup(&[whole], 64, 64 / count as u32) {
                        leaves.push(self.with_bits(bits, lane)?);
                    }
                }
                _ => leaves.push(value),
            }
        }
        Ok(leaves)
    }

    fn store_wrapped(&mut self, address: Variable, ty: TypeId, wrapping: Wrapping, leaves: &[Variable]) -> Result<()> {
        let record = self.unit.wrapper(ty, wrapping, self.at())?;
        for (index, piece) in (0..).zip(self.pack(ty, Passing::Plain, leaves)?) {
            let offset = (index > 0).then(|| self.unit.term(Term::OffsetOf(record, index)));
            let member = self.displaced(address, offset);
            self.store_plain(member, piece, Flags::empty());
        }
        Ok(())
    }

    fn load_wrapped(&mut self, address: Variable, ty: TypeId, wrapping: Wrapping) -> Result<Values> {
        let record = self.unit.wrapper(ty, wrapping, self.at())?;
        self.unpack(ty, Passing::Plain, |this, index, travelling| {
            let offset = (index > 0).then(|| this.unit.term(Term::OffsetOf(record, index)));
            let member = this.displaced(address, offset);
            this.load_plain(member, travelling, Flags::empty())
        })
    }

    fn room_for(&mut self, ty: TypeId, wrapping: Wrapping) -> Result<Variable> {
        self.unit.wrapper_type(ty, wrapping, self.at()).map(|record| self.temporary(record))
    }

    /// Gives the flow its result and its parameters, and gives the leaves of each of the function's.
    pub fn receive(&mut self) -> Result<Vec<Values>> {
        let (Prototype { result, parameters, .. }, pointer) = (self.prototype, self.address_type());
        if self.unit.is_aggregate(result.ty) {
            self.result_address = Some(self.flow.add_parameter(pointer));
        } else if result.ty != Types::VOID {
            self.flow.result = Some(self.travelling_type(result.ty, result.passing)?);
        }
        let receive = |&Parameter { ty, passing, .. }: &Parameter| match self.types.get(ty) {
            Type::Array(..) => {
                let address = self.flow.add_parameter(pointer);
                self.load_wrapped(address, ty, Wrapping::Argument)
            }
            _ => self.unpack(ty, passing, |this, _, travelling| this.flow.add_parameter(travelling)),
        };
        parameters.iter().map(receive).collect()
    }

    /// Gives what a `Return` takes.
    pub fn give_result(&mut self, value: Option<&'a Operand<'a>>) -> Result<Option<Variable>> {
        let Parameter { ty, passing, .. } = self.prototype.result;
        if value.map_or(Types::VOID, |value| value.ty) != ty {
            fail!(self.at(), "this function returns '{}'", self.types.spell(ty));
        }
        let Some(leaves) = value.map(|value| self.operand(value)).transpose()? else { return Ok(None) };
        match self.result_address {
            Some(address) => self.store_wrapped(address, ty, Wrapping::Result, &leaves).map(|()| None),
            None => Ok(Some(self.pack(ty, passing, &leaves)?[0])),
        }
    }

    pub fn call(&mut self, it: &'a Instruction<'a>, prototype: &'a Prototype<'a>) -> Result<Values> {
        let (callee, arguments) = it.operands.split_last().expect("a call has a callee");
        let program = self.unit.program;
        let symbol = if let Value::Symbol(symbol) = callee.value { Some(&program.symbols[symbol]) } else { None };
        if let Some(Name::Text(name)) = symbol.map(|symbol| symbol.name)
            && let Some(name) = name.strip_prefix("llvm.")
        {
            return self.intrinsic(name, it, prototype, arguments);
        }
        let (mut result, mut parameters) = (prototype.result, prototype.parameters.clone());
        let mut marks = program.marks(&prototype.attributes);
        if let Some(SymbolKind::Function { prototype: declared, .. }) = symbol.map(|symbol| &symbol.kind) {
            marks |= program.marks(&declared.attributes);
            // An attribute counts whether the call has it or the declaration.
            for (own, declared) in
                parameters.iter_mut().zip(&declared.parameters).chain([(&mut result, &declared.result)])
            {
                if own.ty == declared.ty && own.passing == Passing::Plain {
                    *own = *declared;
                }
            }
        } else if symbol.is_none() {
            check_convention(prototype, it.at)?;
        }
        if marks.contains(Marks::RETURNS_TWICE) {
            self.flow.returns_twice = true;
            self.unit.pin("it keeps registers in a 'jmp_buf'", it.at);
        }
        let op = Op::Call(self.unit.signature_of(result, &parameters, prototype.variadic, it.at)?);
        let mut operands = vec![self.pointer(callee)?];
        let room = self.unit.is_aggregate(result.ty).then(|| self.room_for(result.ty, Wrapping::Result)).transpose()?;
        operands.extend(room);
        for (argument, parameter) in arguments.iter().zip(&parameters) {
            operands.extend(self.argument(argument, parameter.passing)?);
        }
        if room.is_none() && result.ty != Types::VOID {
            return self
                .unpack(result.ty, result.passing, |this, _, ty| this.flow.compute(op, ty, Flags::empty(), &operands));
        }
        self.flow.perform(op, Flags::empty(), &operands);
        room.map_or(Ok(Values::new()), |room| self.load_wrapped(room, result.ty, Wrapping::Result))
    }

    fn argument(&mut self, argument: &'a Operand<'a>, passing: Passing) -> Result<Values> {
        let leaves = self.operand(argument)?;
        if !matches!(self.types.get(argument.ty), Type::Array(..)) {
            return self.pack(argument.ty, passing, &leaves);
        }
        let room = self.room_for(argument.ty, Wrapping::Argument)?;
        self.store_wrapped(room, argument.ty, Wrapping::Argument, &leaves).map(|()| smallvec![room])
    }

    /// `va_arg`
    pub fn next_argument(&mut self, list: &'a Operand<'a>, ty: TypeId) -> Result<Values> {
        let list = self.pointer(list)?;
        if !self.unit.is_aggregate(ty) {
            return self.unpack(ty, Passing::Plain, |this, _, travelling| {
                let Ty::Portable(id) = travelling else { unreachable!("a piece has a portable type") };
                this.unary_as(Op::VaArg(id), list, travelling)
            });
        }
        let stored = self.unit.wrapper_type(ty, Wrapping::Argument, self.at())?;
        let room = self.temporary(stored);
        self.flow.perform(Op::VaArg(stored), Flags::empty(), &[list, room]);
        self.load_wrapped(room, ty, Wrapping::Argument)
    }
}
