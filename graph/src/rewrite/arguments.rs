//! Takes into a static function the arguments that all its calls have in common, and spares the calls those that it
//! does not use. Signatures stay as they are: such an argument becomes undefined, which costs no instruction.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{CallGraph, Context, Pass};
use crate::{Function, GlobalId, Inlining, Linkage, NodeId, Op, Ty};

/// A constant or a global's address, plus an offset.
type Fixed = (Op, Ty, i64);

/// What the calls of a function give it.
#[derive(Clone, Default)]
struct Calls {
    count: u32,
    /// The type of each argument, and its value if that is fixed and the same in all.
    arguments: Vec<(Ty, Option<Fixed>)>,
}

/// `functions` are all that the module has left after inlining.
pub fn share_arguments(functions: &mut [Function], context: Context) {
    if !context.optimizing {
        return;
    }
    let (calls, uses) = (survey(functions, context), CallGraph::new(context.module, functions.iter()).uses);
    let mut spared: FxHashMap<GlobalId, Vec<usize>> = FxHashMap::default();
    for function in functions.iter_mut() {
        let (calls, global) = (&calls[function.global], &context.module[function.global]);
        let is_plain = global.callable().is_some_and(|it| {
            let (types, signature) = (&context.module.types, &context.module.types[it.signature]);
            let has_records = signature.parameters.iter().chain([&signature.result]).any(|&ty| types.is_aggregate(ty));
            it.duties.is_empty() && it.inlining != Inlining::Never && !has_records && !signature.has_ellipsis()
        });
        let fits = function.parameters.iter().map(|&it| function[it].ty).eq(calls.arguments.iter().map(|it| it.0));
        if global.linkage == Linkage::Internal
            && !global.used
            && is_plain
            && fits
            && calls.count == uses[function.global]
        {
            spared.insert(function.global, take_in(function, calls, context));
        }
    }
    for function in functions {
        for (id, callee) in direct_calls(function) {
            for &index in spared.get(&callee).into_iter().flatten() {
                function[id].operands[1 + index] = function.undef(function[function[id].operands[1 + index]].ty);
            }
        }
    }
}

fn direct_calls(function: &Function) -> Vec<(NodeId, GlobalId)> {
    let callee = |id: NodeId| match (function[id].op, function[id].operands.first().map(|&it| function[it].op)) {
        (Op::Call(_), Some(Op::Global(callee))) => Some((id, callee)),
        _ => None,
    };
    function.nodes_in(Function::BODY).into_iter().filter_map(callee).collect()
}

/// A call whose types differ from the first one's is not counted.
fn survey(functions: &[Function], context: Context) -> IndexVec<GlobalId, Calls> {
    let mut all: IndexVec<GlobalId, Calls> = context.module.globals.iter().map(|_| Calls::default()).collect();
    for function in functions {
        for (id, callee) in direct_calls(function) {
            let given = function[id].operands[1..].iter().map(|&argument| {
                let ((base, offset), ty) = (function.base_and_offset(argument), function[argument].ty);
                (
                    ty,
                    matches!(function[base].op, Op::Const(_) | Op::Global(_)).then_some((
                        function[base].op,
                        ty,
                        offset,
                    )),
                )
            });
            let calls = &mut all[callee];
            if calls.count == 0 {
                calls.arguments = given.clone().collect();
            }
            calls.count += u32::from(given.clone().map(|it| it.0).eq(calls.arguments.iter().map(|it| it.0)));
            calls
                .arguments
                .iter_mut()
                .zip(given)
                .for_each(|(known, given)| known.1 = known.1.filter(|&it| Some(it) == given.1));
        }
    }
    all
}

/// Gives the numbers of the parameters that the function does without afterwards.
fn take_in(function: &mut Function, calls: &Calls, context: Context) -> Vec<usize> {
    // How many uses each parameter has, itself or at an offset.
    let mut uses = vec![0; function.parameters.len()];
    let mut count = |value: NodeId| {
        if let Op::Parameter(index) = function[function.base_and_offset(value).0].op {
            uses[index as usize] += 1;
        }
    };
    function.nodes_in(Function::BODY).into_iter().for_each(|id| function.for_each_use(id, &mut count));
    function.results.iter().copied().for_each(count);

    let (mut spared, mut values, mut nodes) = (Vec::new(), FxHashMap::default(), Vec::new());
    for (index, (&(_, fixed), uses)) in calls.arguments.iter().zip(uses).enumerate() {
        // An access to an address takes more bytes than one through a pointer, if offsets are short.
        let is_dear = |ty: Ty| context.prices.for_size && matches!(ty, Ty::Ptr(_)) && context.prices.words(ty) > 1;
        let fixed = fixed.filter(|it| !is_dear(it.1) || uses <= 4 * calls.count);
        if (uses > 0 && fixed.is_none()) || !context.gate.allows(Pass::ShareArguments) {
            continue;
        }
        spared.push(index);
        if let Some((op, ty, offset)) = fixed {
            let (base, at) = (function.leaf(op, ty), context.module[function.global].at);
            let value = crate::Builder { function, nodes: &mut nodes, at }.offset(base, offset as u64);
            values.insert(function.parameters[index], value);
        }
    }
    if !values.is_empty() {
        function.map_all_uses(|value| values.get(&value).copied().unwrap_or(value));
        function[Function::BODY].splice(..0, nodes);
    }
    spared
}
