//! Carries a scalar at an invariant address round a loop in a value, where nothing in the loop reaches it but its own loads and stores.
//!
//! The scalar gets a slot that is filled before the loop, and that the loop's loads read; splitting then makes a variable
//! of the slot. Stores go to both, unless one of them runs on every trip: then a single store follows the loop. So no
//! path gets a store that it did not have.

use super::alias::{Access, Aliasing, Object};
use super::counters::{Loop, Study, rewrite_loops};
use super::{Context, Pass};
use crate::estimate::Frequencies;
use crate::{Builder, Flags, Function, Node, NodeId, Op, Shape, Slot, StateUse, Ty};

/// How many scalars of a loop are looked at, and how many accesses one may have.
const CANDIDATE_LIMIT: usize = 8;
const ACCESS_LIMIT: usize = 64;
/// How many accesses a trip must be spared, for the registers to be worth it.
const LEAST_SAVED: f32 = 0.45;

/// Says whether any scalar has got a slot.
pub(super) fn carry_scalars(function: &mut Function, context: Context) -> bool {
    if context.prices.for_size || function.returns_twice || function.thetas.is_empty() {
        return false;
    }
    let (aliasing, frequencies) = (Aliasing::new(context, function), Frequencies::new(context.module, function));
    rewrite_loops(function, Study::Shape, |builder, found| {
        let mut scalars =
            if found.is_innermost { scalars(builder.function, found, context, &aliasing) } else { Vec::new() };
        let share = |region| frequencies.of(region) / frequencies.of(builder.function[found.theta].body);
        scalars.retain(|scalar| scalar.spared(builder.function).map(|it| share(it.1)).sum::<f32>() >= LEAST_SAVED);
        // Half of the registers may go to such scalars, less those of the variables.
        let words =
            |ty: Ty| if ty.is_float() && context.prices.register_bits >= 32 { 0 } else { context.prices.words(ty) };
        let variables = builder.function[found.theta].variables.iter().map(|it| builder.function[it.port].ty);
        let variables: u32 = variables.map(words).sum();
        let mut room = (u32::from(context.prices.registers) / 2).checked_sub(variables);
        scalars.retain(|scalar| {
            room = room.and_then(|room| room.checked_sub(words(scalar.ty)));
            room.is_some() && context.gate.allows(Pass::CarryScalars)
        });
        scalars.iter().for_each(|scalar| scalar.carry(builder, found, context));
        !scalars.is_empty()
    })
}

struct Scalar {
    access: Access,
    ty: Ty,
    /// A load or store of it, as a model for the new ones.
    model: Node,
    /// Its loads and stores.
    accesses: Vec<(NodeId, crate::RegionId)>,
    /// Whether its stores can wait until the loop is over.
    is_stored_after: bool,
}

/// The type that a plain load or store of memory moves.
fn moved_type(function: &Function, node: &Node) -> Option<Ty> {
    match node.op {
        _ if node.flags.intersects(Flags::VOLATILE | Flags::FLASH) => None,
        Op::Load(_) => Some(node.ty),
        Op::Store(_) => Some(function[node.operands[1]].ty),
        _ => None,
    }
}

fn scalars(function: &Function, found: &Loop, context: Context, aliasing: &Aliasing) -> Vec<Scalar> {
    let mut scalars: Vec<Scalar> = Vec::new();
    // Whether the first trip is sure to have come this far, and so to show that an address can be read.
    let mut is_reached = true;
    let marks_slots = found.nodes.iter().any(|it| matches!(function[it.0].op, Op::SlotStart(_) | Op::SlotEnd(_)));
    for &(id, region) in &found.nodes {
        is_reached &= !aliasing.writes(function, &function[id]).may_stop;
        let Some((ty, access)) = moved_type(function, &function[id]).zip(Access::of(function, &function[id])) else {
            continue;
        };
        let is_certain = is_reached && region == function[found.theta].body;
        let is_readable = match function[access.base].op {
            Op::Global(_) if !is_certain => {
                let size = function.readable_bytes(context.module, access.base).unwrap_or(0);
                access.offset >= 0 && access.offset as u64 + ty.bytes() <= size
            }
            // Its life may begin in the loop.
            _ if matches!(access.object, Object::Slot(_)) => is_certain && !marks_slots,
            _ => is_certain,
        };
        let is_candidate = is_readable && !found.defined.contains(&access.base);
        let is_same = |it: &Scalar| (it.access.base, it.access.offset, it.ty) == (access.base, access.offset, ty);
        match scalars.iter().position(is_same) {
            Some(index) => scalars[index].accesses.push((id, region)),
            None if is_candidate && scalars.len() < CANDIDATE_LIMIT => scalars.push(Scalar {
                access,
                ty,
                model: function[id].clone(),
                accesses: vec![(id, region)],
                is_stored_after: false,
            }),
            None => {}
        }
    }
    scalars.retain_mut(|scalar| {
        scalar.accesses.len() <= ACCESS_LIMIT && scalar.survey(function, found, aliasing).is_some()
    });
    scalars
}

impl Scalar {
    /// Gives nothing if something else in the loop may write the scalar, or if nothing does.
    fn survey(&mut self, function: &Function, found: &Loop, aliasing: &Aliasing) -> Option<()> {
        let (theta, mut own) = (&function[found.theta], self.accesses.iter().peekable());
        let mut is_unseen = !theta.may_loop_forever;
        for &(id, _) in &found.nodes {
            let node = &function[id];
            if own.next_if(|it| it.0 == id).is_some() {
                (node.op == Op::Store(self.alias()) || node.op == Op::Load(self.alias())).then_some(())?;
                continue;
            }
            if node.state_use() == StateUse::Replaces && aliasing.clobbers(function, node, &self.access) {
                return None;
            }
            is_unseen &= match (node.op, node.state_use()) {
                (Op::Load(_), _) => {
                    Access::of(function, node).is_some_and(|it| !aliasing.may_overlap(&it, &self.access))
                }
                // Unless the scalar has a declared type, a store of another class may change that.
                (Op::Store(_), _) => Access::of(function, node).is_some_and(|it| {
                    let is_declared = matches!(self.access.object, Object::Global(_) | Object::Slot(_));
                    !aliasing.may_overlap(&if is_declared { it } else { it.of_any_class() }, &self.access)
                }),
                (_, usage) => usage != StateUse::Replaces,
            };
        }
        let mut stores = self.accesses.iter().filter(|it| function[it.0].ty == Ty::State).peekable();
        stores.peek()?;
        self.is_stored_after = is_unseen && stores.any(|it| it.1 == theta.body);
        Some(())
    }

    fn alias(&self) -> crate::Alias {
        let (Op::Load(alias) | Op::Store(alias)) = self.model.op else { panic!("a scalar is found by its accesses") };
        alias
    }

    /// The accesses to the scalar that the loop does without.
    fn spared(&self, function: &Function) -> impl Iterator<Item = (NodeId, crate::RegionId)> {
        self.accesses.iter().copied().filter(|it| self.is_stored_after || function[it.0].ty != Ty::State)
    }

    fn carry(&self, builder: &mut Builder, found: &Loop, context: Context) {
        let (bytes, flags, alias) = (self.ty.bytes(), self.model.flags, self.alias());
        let shape = Shape::Bytes { size: bytes, align: bytes.next_power_of_two() };
        let slot = builder.function.slots.push(Slot { name: String::new(), shape });
        let copy = builder.function.leaf(Op::Slot(slot), context.layout.pointer());
        let address = builder.offset(self.access.base, self.access.offset as u64);
        builder.node(Op::SlotStart(slot), Ty::State, &[]);
        let first = builder.flagged(Op::Load(alias), self.ty, flags, &[address]);
        builder.node(Op::Store(alias), Ty::State, &[copy, first]);

        let function = &mut *builder.function;
        for &(id, region) in &self.accesses {
            if function[id].ty == Ty::State && !self.is_stored_after {
                let (twin, place) =
                    (function.add(function[id].clone()), function[region].iter().position(|&it| it == id));
                function[region].insert(place.expect("it is listed there"), twin);
            }
            function[id].operands[0] = copy;
        }
        let mut after = found.after.borrow_mut();
        let mut builder = Builder { function, nodes: &mut after, at: builder.at };
        if self.is_stored_after {
            let last = builder.node(Op::Load(alias), self.ty, &[copy]);
            builder.flagged(Op::Store(alias), Ty::State, flags, &[address, last]);
        }
        builder.node(Op::SlotEnd(slot), Ty::State, &[]);
    }
}
