//! Addresses, loads and stores, and the stack.

use rustc_hash::FxHashSet;
use weir_graph::{self as graph, Alias, Flags, FloatFormat, IntName, Op, Shape, Slot, Term, TermId, Ty};

use super::body::{Body, Values};
use super::data_layout::container;
use crate::flow::{self, Flow, Variable};
use crate::llvm::syntax::{Instruction, Item, Operand, Value};
use crate::llvm::types::{Type, TypeId};
use crate::llvm::{Result, fail, refuse};

/// The accesses that make up an integer of an odd width: the offset and the size of each, in bytes.
fn pieces(bits: u32) -> impl Iterator<Item = (u32, u32)> {
    let bytes = bits.div_ceil(8);
    [16, 8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0).map(move |size| (bytes & !(2 * size - 1), size))
}

impl<'a> Body<'_, 'a> {
    pub fn offset_by(&mut self, base: Variable, bytes: Variable) -> Variable {
        self.flow.compute(Op::PtrAdd, self.flow.variables[base], Flags::empty(), &[base, bytes])
    }

    pub fn displaced(&mut self, base: Variable, offset: Option<TermId>) -> Variable {
        let Some(offset) = offset else { return base };
        let bytes = self.size(offset);
        self.offset_by(base, bytes)
    }

    /// `getelementptr`: a pointer plus bytes, with each multiplication a node of its own.
    pub fn address(&mut self, it: &'a Instruction<'a>, base: TypeId) -> Result<Values> {
        let (types, start) = (self.types, &it.operands[0]);
        if !matches!(types.get(types.lane(start.ty)), Type::Pointer(_)) {
            return self.mismatch(start, "a pointer");
        } else if let Some(odd) =
            it.operands.iter().find(|one| types.count(one.ty).is_some_and(|it_has| Some(it_has) != types.count(it.ty)))
        {
            return self.mismatch(odd, "a vector of the same length");
        }
        let (lanes, offset_type) = (self.unit.leaves(it.ty, it.at)?.len(), self.named_integer(IntName::PtrDiff));
        let mut addresses: Values = self.operand(start)?.into_iter().cycle().take(lanes).collect();
        let displacement = self.unit.displacement(base, &it.operands[1..], it.at)?;
        let flags = if self.is_frozen { Flags::empty() } else { it.flags & Flags::NO_SIGNED_WRAP };
        for (index, element) in displacement.scaled {
            let (bits, stored) = (self.width_of(index)?, self.unit.stored_type(element, it.at)?);
            for (address, index) in addresses.iter_mut().zip(self.operand(index)?.into_iter().cycle()) {
                let index = self.number(index, bits, true);
                let mut bytes = self.convert(index, offset_type);
                if *types.get(element) != Type::Integer(8) {
                    let stride = self.unit.term(Term::SizeOf(stored));
                    let stride = self.size(stride);
                    bytes = self.flagged(Op::Mul, flags, bytes, stride);
                }
                *address = self.offset_by(*address, bytes);
            }
        }
        Ok(addresses.into_iter().map(|address| self.displaced(address, displacement.fixed)).collect())
    }

    /// A slot without a name, by its address.
    pub fn temporary(&mut self, ty: graph::TypeId) -> Variable {
        let slot = self.flow.slots.push(Slot { name: String::new(), shape: Shape::Typed(ty) });
        self.address_of(Op::Slot(slot))
    }

    pub fn temporary_for(&mut self, ty: TypeId) -> Result<Variable> {
        self.unit.stored_type(ty, self.at()).map(|ty| self.temporary(ty))
    }

    pub fn allocate(&mut self, it: &'a Instruction<'a>, ty: TypeId) -> Result<Variable> {
        let (element, count) = (self.unit.stored_type(ty, it.at)?, it.operands.first());
        let fixed = count.map_or(Some(1), |count| self.width_of(count).ok().and(count.bits()));
        if let Some(count) = fixed.and_then(|it| u64::try_from(it).ok()).filter(|_| self.block == Flow::ENTRY) {
            let whole = if count == 1 { element } else { self.unit.array_type(element, count) };
            let name = it.result.and_then(|local| self.name_of(local)).unwrap_or_default().to_owned();
            let slot = self.flow.slots.push(Slot { name, shape: Shape::Typed(self.unit.aligned(whole, it.align)) });
            let address = self.address_of(Op::Slot(slot));
            self.slots.insert(address, slot);
            return Ok(address);
        }
        let each = self.unit.term(Term::SizeOf(element));
        let (mut bytes, pointer) = (self.size(each), self.address_type());
        if let Some(count) = count {
            let count = self.count(count, self.flow.variables[bytes])?;
            bytes = self.binary(Op::Mul, count, bytes);
        }
        Ok(self.unary_as(Op::Alloca(it.align.unwrap_or(1)), bytes, pointer))
    }

    /// `llvm.lifetime.start` or `llvm.lifetime.end`.
    pub fn mark_life(&mut self, object: &'a Operand<'a>, starts: bool) -> Result<()> {
        let address = self.pointer(object)?;
        match self.slots.get(&address) {
            Some(&slot) => {
                self.flow.perform(if starts { Op::SlotStart(slot) } else { Op::SlotEnd(slot) }, Flags::empty(), &[])
            }
            None => self.has_vague_lives |= !matches!(object.value, Value::Undefined),
        }
        Ok(())
    }

    /// Drops the marks of lives that cannot be relied on, or that nothing would read.
    pub fn settle_lives(&mut self) {
        let op = |instruction: &flow::Instruction| match *instruction {
            flow::Instruction::Compute { op, .. } => Some(op),
            flow::Instruction::Assign { .. } => None,
        };
        let keeps = self.unit.input.options.optimize && !self.flow.returns_twice && !self.has_vague_lives;
        let all = self.flow.blocks.iter().flat_map(|block| &block.instructions);
        let starts: FxHashSet<Op> = all.filter_map(op).filter(|op| keeps && matches!(op, Op::SlotStart(_))).collect();
        for block in &mut self.flow.blocks {
            block.instructions.retain(|instruction| match op(instruction) {
                Some(Op::SlotStart(slot) | Op::SlotEnd(slot)) => starts.contains(&Op::SlotStart(slot)),
                _ => true,
            });
        }
    }

    /// `FLASH`, for a pointer into program memory.
    pub fn space_flags(&self, pointer: &Operand) -> Flags {
        if let Type::Pointer(1..) = self.types.get(pointer.ty) { Flags::FLASH } else { Flags::empty() }
    }

    pub fn written_pointer(&mut self, pointer: &'a Operand<'a>) -> Result<Variable> {
        if !self.space_flags(pointer).is_empty() {
            fail!(pointer.at, "program memory cannot be written");
        }
        self.pointer(pointer)
    }

    fn alignment_flags(&self, scalar: &Type, align: Option<u32>) -> Flags {
        if align.is_some_and(|bytes| bytes < self.unit.natural_alignment(scalar)) {
            Flags::UNALIGNED
        } else {
            Flags::empty()
        }
    }

    /// The flags for a leaf of an access. A field of a packed structure may lie anywhere.
    fn leaf_flags(&self, it: &Instruction, whole: TypeId, leaf: TypeId) -> (Flags, Option<u32>) {
        let align = if self.is_packed(whole) { Some(1) } else { it.align };
        (it.flags & Flags::VOLATILE | self.alignment_flags(self.types.get(leaf), align), align)
    }

    fn is_packed(&self, ty: TypeId) -> bool {
        match *self.types.get(ty) {
            Type::Structure { ref fields, packed } => packed || fields.iter().any(|&field| self.is_packed(field)),
            Type::Array(1.., element) => self.is_packed(element),
            _ => false,
        }
    }

    /// The class of an access whose `!tbaa` tag names a scalar type of C, and which reads or writes it as that.
    fn alias(&mut self, it: &Instruction, ty: TypeId, own: Ty) -> Alias {
        let program = self.unit.program;
        let parent = |node: &[Item]| match node {
            &[_, Item::Node(parent), ..] => program.tuple(Some(parent)),
            _ => &[],
        };
        let accessed = parent(program.tuple(it.attachments.alias_tag));
        let is_of_c = parent(accessed).first() == Some(&Item::Text("omnipotent char"))
            && matches!(parent(parent(accessed)), [Item::Text("Simple C/C++ TBAA" | "Simple C++ TBAA")]);
        let (Some(&Item::Text(name)), Ty::Portable(id), true) = (accessed.first(), own, is_of_c) else {
            return Alias::Any;
        };
        let model = self.unit.input.model;
        let fits = match (name, self.types.get(ty)) {
            ("short", &Type::Integer(bits)) => bits == model.short_bits.into(),
            ("int", &Type::Integer(bits)) => bits == model.int_bits.into(),
            ("long", &Type::Integer(bits)) => bits == model.long_bits.into(),
            ("long long", &Type::Integer(bits)) => bits == model.long_long_bits.into(),
            ("float", &Type::Float(format)) => format == FloatFormat::Binary32,
            ("double", &Type::Float(format)) => format == model.double,
            (_, ty) => name == "any pointer" && matches!(ty, Type::Pointer(_)),
        };
        if fits && !self.unit.input.options.no_strict_aliasing { Alias::Typed(id) } else { Alias::Any }
    }

    fn odd_width(&self, ty: TypeId) -> Option<u32> {
        if let Type::Integer(bits) = *self.types.get(ty) { Some(bits).filter(|&it| it != container(it)) } else { None }
    }

    /// A relaxed atomic access is a volatile one, where the target makes it with one instruction.
    fn check_access(&mut self, it: &Instruction, ty: TypeId) -> Result<()> {
        self.unit.stored_type(ty, it.at)?;
        let model = self.unit.input.model;
        let bits = match *self.types.get(ty) {
            Type::Integer(bits) if bits == container(bits) => bits,
            Type::Float(format) => format.bits(),
            Type::Pointer(_) => model.pointer_bits.into(),
            _ => u32::MAX,
        };
        let is_indivisible = u64::from(bits) <= u64::from(model.pointer_bits).min(8 * model.max_align);
        if it.is_relaxed && !(is_indivisible && it.align >= Some(bits / 8)) {
            refuse!(it.at, "atomics of the type '{}' with this alignment on {}", self.types.spell(ty), model.name);
        }
        Ok(())
    }

    pub fn load(&mut self, it: &'a Instruction<'a>) -> Result<Values> {
        self.check_access(it, it.ty)?;
        let (base, space, mut values) =
            (self.pointer(&it.operands[0])?, self.space_flags(&it.operands[0]), Values::new());
        for leaf in self.unit.leaves(it.ty, it.at)?.iter() {
            let (address, ty) = (self.displaced(base, leaf.offset), self.scalar(leaf.ty)?);
            let (flags, align) = self.leaf_flags(it, it.ty, leaf.ty);
            values.push(match self.odd_width(leaf.ty) {
                Some(bits) => self.load_odd(address, bits, flags | space, align),
                None => {
                    let alias = self.alias(it, it.ty, ty);
                    self.flow.compute(Op::Load(alias), ty, flags | space, &[address])
                }
            });
        }
        Ok(values)
    }

    pub fn store(&mut self, it: &'a Instruction<'a>) -> Result<()> {
        let whole = it.operands[0].ty;
        self.check_access(it, whole)?;
        let (values, base) = (self.operand(&it.operands[0])?, self.written_pointer(&it.operands[1])?);
        for (leaf, value) in self.unit.leaves(whole, it.at)?.iter().zip(values) {
            let (address, ty) = (self.displaced(base, leaf.offset), self.scalar(leaf.ty)?);
            let (flags, align) = self.leaf_flags(it, whole, leaf.ty);
            match self.odd_width(leaf.ty) {
                Some(bits) => self.store_odd(address, value, bits, flags, align),
                None => {
                    let alias = self.alias(it, whole, ty);
                    self.flow.perform(Op::Store(alias), flags, &[address, value]);
                }
            }
        }
        Ok(())
    }

    pub fn load_plain(&mut self, address: Variable, ty: Ty, flags: Flags) -> Variable {
        self.flow.compute(Op::Load(Alias::Any), ty, flags, &[address])
    }

    pub fn store_plain(&mut self, address: Variable, value: Variable, flags: Flags) {
        self.flow.perform(Op::Store(Alias::Any), flags, &[address, value]);
    }

    /// The address, the type and the flags of one of the [`pieces`].
    fn piece(
        &mut self,
        base: Variable,
        (offset, size): (u32, u32),
        flags: Flags,
        align: Option<u32>,
    ) -> (Variable, Ty, Flags) {
        let offset = (offset > 0).then(|| self.unit.size_term(offset.into()));
        let flags = (flags - Flags::UNALIGNED) | self.alignment_flags(&Type::Integer(8 * size), align);
        (self.displaced(base, offset), self.integer(8 * size, false), flags)
    }

    pub fn load_odd(&mut self, base: Variable, bits: u32, flags: Flags, align: Option<u32>) -> Variable {
        let (wide, mut whole) = (self.integer(bits, false), None);
        for piece in pieces(bits) {
            let (address, ty, flags) = self.piece(base, piece, flags, align);
            let part = self.load_plain(address, ty, flags);
            let part = self.convert(part, wide);
            let part = self.shift(Op::Shl, part, 8 * piece.0);
            whole = Some(whole.map_or(part, |whole| self.binary(Op::Or, whole, part)));
        }
        let whole = whole.expect("an integer has a byte");
        if bits.is_multiple_of(8) { whole } else { self.wrapped(whole, bits) }
    }

    pub fn store_odd(&mut self, base: Variable, value: Variable, bits: u32, flags: Flags, align: Option<u32>) {
        let whole = self.retyped(value, bits, false);
        for piece in pieces(bits) {
            let (address, ty, flags) = self.piece(base, piece, flags, align);
            let part = self.shift(Op::Shr, whole, 8 * piece.0);
            let part = self.convert(part, ty);
            self.store_plain(address, part, flags);
        }
    }
}
