//! Carries the plans out: resizes the objects, rescales steps and sizes, and sends each access to its field's new place.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::handles::Inlet;
use super::linear::{Linear, Size, constant};
use super::plan::{Plan, Plans};
use super::survey::{Home, Site, Survey};
use crate::{
    Builder, Flags, Function, Gamma, GammaOutput, GlobalKind, Hint, Image, ImageAddress, Initializer, Layout, Module,
    NodeId, Op, Shape, Spelling, Ty,
};

/// A change to one node.
enum Edit<'a> {
    /// A value that it takes is the address of a field at this new offset, or of one that is gone.
    Field(Inlet, Option<u64>),
    /// A `PtrAdd` from this old offset in a record.
    Step(&'a Plan, u64, &'a Linear),
    Divisor(&'a Plan, u64),
    Bulk(&'a Plan, Size),
    Allocation {
        plan: &'a Plan,
        operand: usize,
        size: Size,
        times: Option<NodeId>,
    },
}

type Edits<'a> = FxHashMap<NodeId, SmallVec<[Edit<'a>; 1]>>;

pub(super) fn apply(survey: &Survey, plans: &Plans, module: &mut Module, functions: &mut [Function], layout: &Layout) {
    if plans.is_empty() {
        return;
    }
    let plan_of = |pointer| plans.of(&survey.classes, pointer);
    let mut edits: Vec<Edits> = functions.iter().map(|_| Edits::default()).collect();
    let mut edit = |site: Site, edit| edits[site.function].entry(site.node).or_default().push(edit);
    for object in &survey.objects {
        match (object.home, plan_of(object.start)) {
            (Home::Slot(function, slot), Some((plan, _))) => resize(&mut functions[function][slot].shape, plan),
            (Home::Heap { site, operand, size, times, .. }, Some((plan, _))) => {
                edit(site, Edit::Allocation { plan, operand, size, times });
            }
            (Home::Static(_), _) | (_, None) => {}
        }
    }
    for access in &survey.accesses {
        if let Some(((site, inlet), (plan, offset))) = access.site.zip(plan_of(access.address)) {
            edit(site, Edit::Field(inlet, plan.moved(offset)));
        }
    }
    for (site, base, form) in &survey.steps {
        plan_of(*base).inspect(|&(plan, offset)| edit(*site, Edit::Step(plan, offset, form)));
    }
    for &(site, pointer, unit) in &survey.distances {
        plan_of(pointer).inspect(|&(plan, _)| edit(site, Edit::Divisor(plan, unit)));
    }
    for bulk in &survey.bulks {
        plan_of(bulk.to).inspect(|&(plan, _)| edit(bulk.site, Edit::Bulk(plan, bulk.size)));
    }
    for (function, edits) in functions.iter_mut().zip(&edits).filter(|it| !it.1.is_empty()) {
        rewrite(function, edits, layout);
    }
    for (global, &start) in module.globals.iter_mut().zip(&survey.globals) {
        let GlobalKind::Data(data) = &mut global.kind else { continue };
        plan_of(start).inspect(|(plan, _)| resize(&mut data.shape, plan));
        let Initializer::Image(image) = &mut data.contents else { continue };
        for held in &mut image.addresses {
            plan_of(survey.globals[held.target])
                .inspect(|(plan, _)| held.addend = plan.scaled(held.addend.into()) as i64);
        }
        plan_of(start).inspect(|(plan, _)| *image = rearranged(image, plan));
    }
}

fn resize(shape: &mut Shape, plan: &Plan) {
    let (size, align) = shape.bytes();
    *shape = Shape::Bytes { size: plan.scaled(size.into()) as u64, align };
}

fn rearranged(image: &Image, plan: &Plan) -> Image {
    let mut bytes = vec![0; image.bytes.len().div_ceil(plan.old_bytes as usize) * plan.new_bytes as usize];
    for (old, new) in image.bytes.chunks(plan.old_bytes as usize).zip(bytes.chunks_mut(plan.new_bytes as usize)) {
        for (field, start) in plan.fields.iter().filter_map(|field| Some((field, field.new_offset?))) {
            let given = old.iter().skip(field.offset as usize).take(field.bytes as usize);
            new[start as usize..].iter_mut().zip(given).for_each(|(to, from)| *to = *from);
        }
    }
    let moved = |held: &ImageAddress| {
        let offset = plan.scaled(held.offset.into()) as u64 + plan.moved(held.offset % plan.old_bytes)?;
        Some(ImageAddress { offset, ..*held })
    };
    let mut addresses: Vec<ImageAddress> = image.addresses.iter().filter_map(moved).collect();
    addresses.sort_by_key(|held| held.offset);
    Image { bytes, addresses }
}

fn rewrite(function: &mut Function, edits: &Edits, layout: &Layout) {
    let mut gone = FxHashMap::default();
    function.replace_nodes(|builder, id| {
        for edit in edits.get(&id).into_iter().flatten() {
            let operands = builder.function[id].operands.clone();
            let number = |builder: &mut Builder, value: i128| builder.function.constant(layout.offset(), value as u128);
            let (operand, value) = match *edit {
                Edit::Field(_, None) => {
                    if let Op::Load(_) = builder.function[id].op {
                        gone.insert(id, builder.function.constant(builder.function[id].ty, 0));
                    }
                    return true;
                }
                Edit::Field(inlet, Some(offset)) => {
                    displace(builder, id, inlet, offset);
                    continue;
                }
                Edit::Step(plan, offset, form) => (1, step(builder, plan, offset, form, layout.offset())),
                Edit::Divisor(plan, unit) => (1, number(builder, plan.scaled(unit.into()))),
                Edit::Bulk(plan, size) => {
                    if operands.len() > 3 {
                        let align = builder.function.bulk_alignment(id).min(plan.align);
                        builder.function[id].operands[3] = number(builder, align.into());
                    }
                    (2, bulk_size(builder, plan, size, operands[2]))
                }
                Edit::Allocation { plan, operand, size, times } => {
                    (operand, allocation_size(builder, plan, size, operands[operand], times, layout))
                }
            };
            builder.function[id].operands[operand] = value;
        }
        false
    });
    if !gone.is_empty() {
        function.map_all_uses(|value| gone.get(&value).copied().unwrap_or(value));
    }
    function.thread_state();
}

fn displace(builder: &mut Builder, node: NodeId, inlet: Inlet, offset: u64) {
    let (&mut record, region) = inlet.find(builder.function, node);
    let field = match region {
        None => builder.offset(record, offset),
        Some(region) if builder.function.ends_unreachable(region) => return,
        Some(region) => {
            let mut nodes = Vec::new();
            let field =
                Builder { function: builder.function, nodes: &mut nodes, at: builder.at }.offset(record, offset);
            builder.function[region].extend(nodes);
            field
        }
    };
    *inlet.find(builder.function, node).0 = field;
}

fn step(builder: &mut Builder, plan: &Plan, offset: u64, form: &Linear, ty: Ty) -> NodeId {
    let constant = plan.scaled(i128::from(offset) + form.constant);
    let mut sum = (constant != 0 || form.terms.is_empty()).then(|| builder.function.constant(ty, constant as u128));
    for &(value, scale) in &form.terms {
        let scale = builder.function.constant(ty, plan.scaled(scale.into()) as u128);
        let flags = if form.terms.len() == 1 && form.constant == 0 { Flags::NO_SIGNED_WRAP } else { Flags::empty() };
        let term = builder.flagged(Op::Mul, ty, flags, &[value, scale]);
        sum = Some(sum.map_or(term, |sum| builder.binary(Op::Add, sum, term)));
    }
    sum.expect("there is a term or a constant")
}

/// The new size, where the old one does not wrap.
fn rescaled(builder: &mut Builder, plan: &Plan, size: Size, old: NodeId) -> NodeId {
    let unit = builder.function.constant(builder.function[old].ty, plan.scaled(size.unit.into()) as u128);
    size.count.map_or(unit, |count| builder.binary(Op::Mul, count, unit))
}

fn bulk_size(builder: &mut Builder, plan: &Plan, size: Size, old: NodeId) -> NodeId {
    if !size.may_wrap(builder.function) {
        return rescaled(builder, plan, size, old);
    }
    // Only a power of two is known to divide such a size, so the stride is one.
    let count = builder.shift(Op::LShr, old, plan.old_bytes.ilog2());
    builder.with_constant(Op::Mul, count, plan.new_bytes.into())
}

/// A request that is larger than any object, or that wraps, stays as it is: it fails as before, or has room to spare.
fn allocation_size(
    builder: &mut Builder,
    plan: &Plan,
    size: Size,
    old: NodeId,
    times: Option<NodeId>,
    layout: &Layout,
) -> NodeId {
    let (ty, mut most) = (layout.offset(), layout.model.max_object_size() / size.unit.max(1));
    let count = match (size.count, times) {
        (Some(count), None) | (None, Some(count)) => count,
        (None, None) => builder.function.constant(ty, 1),
        (Some(count), Some(times)) => {
            let Some(times) = constant(builder.function, times) else { return old };
            most /= (times as u64).max(1);
            count
        }
    };
    let (new, fits) = (rescaled(builder, plan, size, old), builder.with_constant(Op::ULe, count, most.into()));
    let port = builder.function.add_port(ty, builder.at);
    let gamma = Gamma {
        arms: smallvec![builder.function.add_region(), builder.function.add_region()],
        cases: None,
        outputs: vec![GammaOutput { port, default: old, results: smallvec![(1, new)] }],
        hint: Hint::spelled(Spelling::Expression),
    };
    let gamma = builder.function.gammas.push(gamma);
    builder.node(Op::Gamma(gamma), Ty::Unit, &[fits]);
    port
}
