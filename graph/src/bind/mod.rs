//! Binds a portable module to a data model: types become widths, terms become constants, portable operations become
//! signed, unsigned or floating ones, bit-field accesses become shifts and masks, and initializers become bytes.
//!
//! It is one linear pass. Conversions that do nothing on this target disappear, and so does what is in an arm
//! that cannot run on it.

mod assumptions;
mod bit_fields;
mod data;
mod dead_arms;
mod nodes;

pub use assumptions::{Macros, check_assumptions};
pub use nodes::bind_function;

use crate::{
    Assembly, AssemblyOperand, Binding, Diagnostic, Effects, Function, GlobalKind, Layout, Location, Module, NodeId,
    Op, Scalar, Shape, Signature, SignatureId, Ty,
};

/// Binds the static objects of a module whose assumptions hold. Each function is then bound by [`bind_function`].
pub fn bind_globals(module: &mut Module, layout: &Layout) -> Result<(), Diagnostic> {
    let model = &layout.model.name;
    expose_references(module);
    if let Some(binding) = &module.binding {
        let message = match binding.lowered {
            true => "this graph has been lowered to an ABI; only the stages up to `optimized` can be compiled".into(),
            false if binding.model == *model => return Ok(()),
            false => format!("this graph is bound to {}, and cannot be compiled for {model}", binding.model),
        };
        return Err(Diagnostic { at: Location::NONE, message });
    }
    module.binding = Some(Binding { model: model.clone(), lowered: false });
    if layout.model.va_list.is_array {
        module.types.decay_lists();
    }
    module.globals.iter_mut().try_for_each(|global| data::bind_global(global, &module.types, layout))
}

/// A non-trivial record travels by invisible reference on every target: from here on, as a pointer.
fn expose_references(module: &mut Module) {
    let types = &mut module.types;
    for global in &mut module.globals {
        if let GlobalKind::Function(callable) = &mut global.kind
            && types[callable.signature].parameters.iter().any(|&ty| types.is_nontrivial(ty))
        {
            callable.effects = Effects::Unknown;
        }
    }
    types.expose_references();
}

/// For a target with one space of addresses: what was to lie in program memory lies with all the rest. The caller
/// clears the accesses' `FLASH`.
pub fn drop_flash(module: &mut Module) {
    for global in &mut module.globals {
        if let GlobalKind::Data(data) = &mut global.kind {
            data.in_flash = false;
        }
    }
}

/// Checks that a bound function and its calls take and give what their signatures say.
pub fn check_signatures(module: &Module, layout: &Layout, function: &Function) -> Result<(), Diagnostic> {
    let types = &module.types;
    let fits = |signature: SignatureId, given: &[NodeId], result: Option<NodeId>| {
        let Signature { parameters, result: returned, .. } = &types[signature];
        let passed =
            |&ty| if types.is_aggregate(ty) { Some(layout.pointer()) } else { layout.scalar(ty).map(Scalar::ty) };
        let taken = [returned].into_iter().filter(|&&ty| types.is_aggregate(ty)).chain(parameters).map(passed);
        let ty = |&value: &NodeId| Some::<Ty>(function[value].ty);
        taken.eq(given.iter().map(ty)) && result.is_none_or(|it| ty(&it) == layout.scalar(*returned).map(Scalar::ty))
    };
    let require = |holds: bool, at, what: &str| match holds {
        true => Ok(()),
        false => Err(Diagnostic {
            at,
            message: format!("{what} '{}' does not fit its signature", module[function.global].name),
        }),
    };
    let global = &module[function.global];
    let own = global.callable().expect("a body belongs to a function").signature;
    let gives = usize::from(layout.scalar(types[own].result).is_some());
    require(
        function.results.len() == gives && fits(own, &function.parameters, function.results.first().copied()),
        global.at,
        "the function",
    )?;
    function.nodes_in(Function::BODY).into_iter().try_for_each(|id| {
        let (call, result) = match function[id].op {
            Op::Result(_) => (&function[function[id].operands[0]], Some(id)),
            _ => (&function[id], None),
        };
        let holds = match call.op {
            Op::Assembly(assembly) => {
                return require(fits_assembly(&types[assembly], layout, function, id), call.at, "an 'asm' in");
            }
            Op::Call(signature) => fits(signature, &call.operands[1..], result),
            Op::MachineCall(_) | Op::Routine { .. } => false,
            _ => true,
        };
        require(holds && !matches!(function[id].op, Op::Result(1..)), call.at, "a call in")
    })
}

/// Whether an `Assembly` node, or one of its results, has the types of the operands that it stands for.
fn fits_assembly(assembly: &Assembly, layout: &Layout, function: &Function, id: NodeId) -> bool {
    let fits = |operand: &AssemblyOperand, value: NodeId| {
        let ty = if operand.by_address { Some(layout.pointer()) } else { layout.scalar(operand.ty).map(Scalar::ty) };
        ty == Some(function[value].ty)
    };
    match function[id].op {
        Op::Result(number) => assembly.operands.get(number as usize).is_some_and(|it| !it.is_given() && fits(it, id)),
        _ => {
            assembly.operands.iter().all(|operand| operand.by_address || layout.scalar(operand.ty).is_some())
                && assembly.given().zip(&function[id].operands).all(|(operand, &value)| fits(operand, value))
        }
    }
}

fn bind_shape(shape: Shape, layout: &Layout) -> Shape {
    match shape {
        Shape::Typed(ty) => Shape::Bytes { size: layout.size(ty), align: layout.align(ty) },
        Shape::Bytes { .. } => shape,
    }
}
