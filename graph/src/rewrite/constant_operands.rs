//! Finds the inline assembly and built-in functions that need constants. Such a node can be compiled only once its
//! operands have been inlined and folded and the arms that do not run are gone, so it forces those rewrites.

use crate::{Duties, Function, Module, NodeId, Op};

/// The values that must become constants.
fn wanted<'a>(module: &'a Module, function: &'a Function) -> impl Iterator<Item = NodeId> + 'a {
    let nodes = if module.types.assemblies().next().is_some() { function.nodes_in(Function::BODY) } else { Vec::new() };
    nodes.into_iter().flat_map(move |id| {
        let assembly = if let Op::Assembly(assembly) = function[id].op { Some(&module.types[assembly]) } else { None };
        let operands = assembly.into_iter().flat_map(|assembly| assembly.given()).zip(&function[id].operands);
        operands.filter(|(operand, _)| operand.wants_constant()).map(|(_, &value)| value)
    })
}

/// Whether a function must be simplified even when nothing else is. A naked one has no frame for its locals, and
/// the arms of an ordered select must not store to them.
pub(super) fn needs_folding(module: &Module, function: &Function) -> bool {
    module[function.global].callable().is_some_and(|it| it.duties.contains(Duties::NAKED))
        || function.has_ordered_select()
        || wanted(module, function).next().is_some()
}

/// Whether a simplified function can be compiled only as a part of its callers.
pub(super) fn needs_arguments(module: &Module, function: &Function) -> bool {
    let is_constant = |value| matches!(function[function.base_and_offset(value).0].op, Op::Const(_) | Op::Global(_));
    !function.parameters.is_empty() && !wanted(module, function).all(is_constant)
}
