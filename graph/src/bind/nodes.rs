//! Binds the nodes of one function, in place.

use index_vec::IndexVec;

use super::bit_fields::BitField;
use crate::scalar::{bound_op, conversion};
use crate::{
    Alias, AliasKind, Builder, Case, Cases, Diagnostic, Flags, Function, Layout, Location, NodeId, Op, RegionId,
    Scalar, Shape, Ty, Type, TypeId, Types,
};

/// Binds one function of a module whose globals are bound.
pub fn bind_function(function: &mut Function, types: &Types, layout: &Layout) -> Result<(), Diagnostic> {
    let at = function[Function::BODY].first().map_or(Location::NONE, |&node| function[node].at);
    for slot in &mut function.slots {
        slot.shape = super::bind_shape(slot.shape, layout);
        if matches!(slot.shape, Shape::Bytes { size, .. } if size > layout.model.max_object_size()) {
            return Err(Diagnostic { at, message: format!("'{}' is too large for the target", slot.name) });
        }
    }
    let mut binder = Binder { types, layout, scalars: IndexVec::new(), replaced: function.nodes.indices().collect() };
    function.forget_leaves();
    for id in function.nodes.indices() {
        let node = &mut function[id];
        let scalar = match node.ty {
            Ty::Portable(ty) => layout.scalar(ty),
            Ty::Int(bits) => Some(Scalar::Int { bits, signed: false }),
            Ty::Ptr(bits) => Some(Scalar::Pointer(bits)),
            Ty::Float(format) => Some(Scalar::Float(format)),
            Ty::Unit | Ty::State | Ty::Bool | Ty::Vector(_) => None,
        };
        binder.scalars.push(scalar);
        node.ty = match (scalar, node.ty) {
            (Some(scalar), _) => scalar.ty(),
            (None, Ty::Portable(_)) => return Err(fault(node.at, "a value here has a type that is no scalar")),
            (None, ty) => ty,
        };
        if let Op::Term(term) = node.op {
            let constant = layout.value(term).ok_or_else(|| fault(at, "a constant has no value on this target"))?;
            node.op = Op::constant(constant.bits & node.ty.mask());
        }
        if node.op.is_leaf() {
            binder.replaced[id] = function.adopt_leaf(id);
        }
    }
    binder.region(function, Function::BODY)?;
    function.map_all_uses(|value| binder.resolve(value));
    super::dead_arms::empty_dead_arms(function);
    function.thread_state();
    Ok(())
}

fn fault(at: Location, message: &str) -> Diagnostic {
    Diagnostic { at, message: message.into() }
}

struct Binder<'a> {
    types: &'a Types,
    layout: &'a Layout,
    /// The type that each portable node had, with its sign.
    scalars: IndexVec<NodeId, Option<Scalar>>,
    replaced: IndexVec<NodeId, NodeId>,
}

impl Binder<'_> {
    fn resolve(&self, value: NodeId) -> NodeId {
        self.replaced.get(value).copied().unwrap_or(value)
    }

    fn region(&mut self, function: &mut Function, region: RegionId) -> Result<(), Diagnostic> {
        let old = std::mem::take(&mut function[region]);
        let mut nodes = Vec::with_capacity(old.len());
        for id in old {
            for index in 0..function.subregions(id).len() {
                self.region(function, function.subregions(id)[index])?;
            }
            let at = function[id].at;
            let mut builder = Builder { function, nodes: &mut nodes, at };
            let value =
                self.node(&mut builder, id).ok_or_else(|| fault(at, "an operation here does not fit its types"))?;
            if value == id {
                nodes.push(id);
            }
            self.replaced[id] = self.resolve(value);
        }
        function[region] = nodes;
        Ok(())
    }

    /// Binds a node in place and gives it, or builds and gives what stands for it.
    fn node(&self, builder: &mut Builder, id: NodeId) -> Option<NodeId> {
        let node = builder.function[id].clone();
        let operand = |index: usize| node.operands.get(index).copied();
        let first = operand(0).and_then(|operand| self.scalars[operand]);
        match node.op {
            Op::Convert => return self.convert(builder, operand(0)?, id),
            Op::SignBit => return Some(sign_bit(builder, operand(0)?, node.ty)),
            Op::LoadField(record, index) => {
                return Some(
                    BitField::new(self.types, self.layout, record, index, node.flags)?.load(builder, operand(0)?),
                );
            }
            Op::StoreField(record, index) => {
                let field = BitField::new(self.types, self.layout, record, index, node.flags)?;
                field.store(builder, operand(0)?, operand(1)?);
                return Some(Function::ENTRY);
            }
            Op::Result(_) => {
                let effect = builder.function[operand(0)?].clone();
                return Some(match effect.op {
                    Op::LoadField(..) => operand(0)?,
                    Op::StoreField(record, index) => {
                        BitField::new(self.types, self.layout, record, index, effect.flags)?
                            .extend(builder, effect.operands[1])
                    }
                    _ => id,
                });
            }
            Op::VaArg(ty) if self.types.is_nontrivial(ty) => return None,
            Op::Load(alias) => builder.function[id].op = Op::Load(self.alias(alias)),
            Op::Store(alias) => builder.function[id].op = Op::Store(self.alias(alias)),
            Op::Gamma(gamma) => {
                if let Some(cases) = &mut builder.function[gamma].cases {
                    bind_cases(cases, first?);
                }
            }
            Op::Shl | Op::Shr => self.resize_operand(builder, id, 1, node.ty)?,
            Op::PtrAdd => self.resize_operand(builder, id, 1, self.layout.offset())?,
            Op::Fill if builder.function.constant_bits(self.resolve(operand(2)?)) == Some(0) => {
                return Some(Function::ENTRY);
            }
            Op::Fill => self.resize_operand(builder, id, 1, Ty::Int(8))?,
            _ => {}
        }
        let Some(first) = first else { return Some(id) };
        let node = &mut builder.function[id];
        let (op, negated) = bound_op(node.op, first);
        node.op = op;
        if !first.is_signed() {
            node.flags.remove(Flags::NO_SIGNED_WRAP);
        }
        if negated {
            let operands = node.operands.clone();
            let opposite = builder.node(op, Ty::Bool, &operands);
            return Some(builder.node(Op::Not, Ty::Bool, &[opposite]));
        }
        Some(id)
    }

    fn resize_operand(&self, builder: &mut Builder, id: NodeId, index: usize, ty: Ty) -> Option<()> {
        let operand = *builder.function[id].operands.get(index)?;
        let scalar = self.scalars[operand]?;
        builder.function[id].operands[index] =
            self.apply(builder, operand, &conversion(scalar, Scalar::Int { bits: ty.bits() as u8, signed: false }));
        Some(())
    }

    /// Applies the steps of a conversion; to a constant at once, so that even unoptimized code has plain operands.
    fn apply(&self, builder: &mut Builder, value: NodeId, steps: &[(Op, Ty)]) -> NodeId {
        steps.iter().fold(self.resolve(value), |value, &(op, ty)| {
            let from = builder.function[value].ty;
            let folded =
                builder.function.constant_bits(value).and_then(|bits| crate::evaluate::evaluate(op, ty, from, &[bits]));
            match folded {
                Some(bits) => builder.function.constant(ty, bits),
                None => builder.node(op, ty, &[value]),
            }
        })
    }

    fn convert(&self, builder: &mut Builder, value: NodeId, id: NodeId) -> Option<NodeId> {
        let byte = Scalar::Int { bits: 8, signed: false };
        Some(match (self.scalars[value], self.scalars[id]) {
            (None, None) | (Some(Scalar::Bool), Some(Scalar::Bool)) => value,
            (Some(_), None) => is_nonzero(builder, value),
            (Some(_), Some(Scalar::Bool)) => {
                let truth = is_nonzero(builder, value);
                builder.node(Op::ZExt, byte.ty(), &[truth])
            }
            (None, Some(to @ (Scalar::Bool | Scalar::Int { .. }))) => {
                self.apply(builder, value, &[(Op::ZExt, to.ty())])
            }
            (None, Some(to)) => {
                let number = builder.node(Op::ZExt, byte.ty(), &[value]);
                self.apply(builder, number, &conversion(byte, to))
            }
            (Some(from), Some(to)) => self.apply(builder, value, &conversion(from, to)),
        })
    }

    fn alias(&self, alias: Alias) -> Alias {
        match alias {
            Alias::Any | Alias::Class { .. } => alias,
            Alias::Typed(ty) => match self.alias_kind(ty) {
                None | Some(AliasKind::Int(1)) => Alias::Any,
                Some(kind) => Alias::Class { kind, member_offset: None },
            },
            Alias::Member(record, index) => {
                let Some(member) = self.types[record].members.get(index as usize) else { return Alias::Any };
                let offset = self.layout.record(record).members[index as usize].offset;
                match self.alias_kind(member.ty) {
                    // An array of bytes may be storage for anything.
                    Some(AliasKind::Int(1)) if self.types.is_aggregate(member.ty) => Alias::Any,
                    Some(kind) => Alias::Class { kind, member_offset: Some(offset as u16) },
                    None => Alias::Any,
                }
            }
        }
    }

    fn alias_kind(&self, mut ty: TypeId) -> Option<AliasKind> {
        while let Type::Array(element, _) = self.types.unaligned(ty) {
            ty = element;
        }
        let scalar = self.layout.scalar(ty)?;
        let bytes = scalar.ty().bytes() as u8;
        Some(match scalar {
            Scalar::Bool | Scalar::Int { .. } => AliasKind::Int(bytes),
            Scalar::Float(_) => AliasKind::Float(bytes),
            Scalar::Pointer(_) => AliasKind::Pointer,
        })
    }
}

fn is_nonzero(builder: &mut Builder, value: NodeId) -> NodeId {
    if !builder.function[value].ty.is_float() {
        return builder.with_constant(Op::Ne, value, 0);
    }
    let zero = builder.with_constant(Op::FEq, value, 0);
    builder.node(Op::Not, Ty::Bool, &[zero])
}

fn sign_bit(builder: &mut Builder, mut value: NodeId, ty: Ty) -> NodeId {
    // Narrowing keeps the sign, of zeros and NaNs too, and gives a format that has an integer twin.
    if builder.function[value].ty.bits() > 64 {
        value = builder.node(Op::FloatToFloat, Ty::Float(crate::FloatFormat::Binary64), &[value]);
    }
    let bits = builder.reinterpret(value, Ty::Int(builder.function[value].ty.bits() as u8));
    let negative = builder.with_constant(Op::SLt, bits, 0);
    builder.resize(negative, ty, false)
}

/// Drops the values that the selector cannot have, and reads the others as signed.
fn bind_cases(cases: &mut Cases, selector: Scalar) {
    let ty = selector.ty();
    let max = (ty.mask() >> 1) as i128;
    let mut ranges = Vec::with_capacity(cases.ranges.len());
    for &Case { low, high, arm } in &cases.ranges {
        if selector.is_signed() || ty.bits() == 128 {
            ranges.push(Case { low: low.max(-max - 1), high: high.min(max), arm });
        } else {
            let wrap = 2 * (max + 1);
            ranges.push(Case { low: low.max(0), high: high.min(max), arm });
            ranges.push(Case { low: low.max(max + 1) - wrap, high: high.clamp(0, wrap - 1) - wrap, arm });
        }
    }
    ranges.retain(|case| case.low <= case.high);
    ranges.sort_by_key(|case| case.low);
    cases.ranges = ranges;
}
