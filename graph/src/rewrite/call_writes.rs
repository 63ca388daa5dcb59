//! Sums up what a call of each function may write, so that a value in other memory outlives the call.
//!
//! Only the paths on which a function returns count. A summary names hidden objects, so it holds only for the
//! [`Statics`](super::Statics) that it was made with.

use index_vec::IndexVec;
use petgraph::graph::{DiGraph, NodeIndex};

use super::Context;
use super::alias::{Access, Aliasing, Object, Writes};
use crate::{Flags, Function, GlobalId, Linkage, Op, RegionId, StateUse};

/// The functions of `<math.h>` that write nothing but `errno`, without the suffixes `f` and `l`.
const MATHEMATICS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 expm1 fdim fma fmod hypot \
    ldexp log log10 log1p log2 logb lround pow remainder scalbn sin sinh sqrt tan tanh";

/// For each function, its summary if it has one. The default knows of none.
#[derive(Default)]
pub struct CallWrites(IndexVec<GlobalId, Option<Writes>>);

impl CallWrites {
    /// `is_library` says whether a name means what the C library means by it.
    pub fn new(functions: &[Function], context: Context, is_library: &dyn Fn(&str) -> bool) -> CallWrites {
        let module = context.module;
        let sets_errno = |global: &crate::Global| {
            let stems = [Some(&*global.name), global.name.strip_suffix(['f', 'l'])];
            (global.linkage == Linkage::Imported && global.callable().is_some() && global.alias_of.is_none())
                && MATHEMATICS.split(' ').any(|name| stems.contains(&Some(name)))
                && is_library(&global.name)
        };
        let errno = Writes::of_any_int(context.layout.model.int_bits / 8);
        let mut all: IndexVec<GlobalId, _> = module.globals.iter().map(|it| sets_errno(it).then_some(errno)).collect();
        let mut calls = DiGraph::<(), ()>::new();
        module.globals.iter().for_each(|_| _ = calls.add_node(()));
        let aliasing = Aliasing::without_slots(context);
        for function in functions {
            let global = &module[function.global];
            let mut survey = Survey { function, aliasing: &aliasing, writes: Writes::default(), callees: Vec::new() };
            let is_in_view = context.is_exact(function.global)
                && global.linkage.is_defined_here()
                && global.callable().is_some_and(|it| it.duties.is_empty());
            if is_in_view && survey.region(Function::BODY).is_some() {
                all[function.global] = Some(survey.writes.for_callers());
                let ends = |callee: GlobalId| (function.global.raw(), callee.raw());
                calls.extend_with_edges(survey.callees.into_iter().map(ends));
            }
        }
        // Callees come before their callers, and the functions of a cycle share one summary.
        let global = |node: NodeIndex| GlobalId::new(node.index());
        for cycle in petgraph::algo::kosaraju_scc(&calls) {
            let mut reached = cycle.iter().flat_map(|&it| calls.neighbors(it).chain([it]));
            let sum = reached.try_fold(Writes::default(), |mut sum, it| {
                sum.add(all[global(it)]?);
                Some(sum)
            });
            cycle.into_iter().for_each(|it| all[global(it)] = sum);
        }
        CallWrites(all)
    }

    pub(super) fn of(&self, callee: GlobalId) -> Option<Writes> {
        *self.0.get(callee)?
    }
}

struct Survey<'a> {
    function: &'a Function,
    aliasing: &'a Aliasing<'a>,
    writes: Writes,
    callees: Vec<GlobalId>,
}

impl Survey<'_> {
    /// Gives nothing if the region may write anything at all.
    fn region(&mut self, region: RegionId) -> Option<()> {
        let function = self.function;
        if function.ends_unreachable(region) {
            return Some(());
        }
        for &id in &function[region] {
            let node = &function[id];
            function.subregions(id).iter().try_for_each(|&inner| self.region(inner))?;
            match node.op {
                // People wait for a device or a thread in such a function, and then read what that has written.
                Op::Atomic(..) => return None,
                _ if node.flags.contains(Flags::VOLATILE) => return None,
                _ if node.state_use() != StateUse::Replaces => {}
                _ if Access::of(function, node).is_some_and(|it| matches!(it.object, Object::Slot(_))) => {}
                op => match (op, self.aliasing.writes(function, node)) {
                    (_, writes) if !writes.is_unbounded() => self.writes.add(writes),
                    (Op::Call(_), _) if !self.aliasing.gives_record(node) => {
                        let Op::Global(callee) = function[node.operands[0]].op else { return None };
                        self.callees.push(callee);
                    }
                    _ => return None,
                },
            }
        }
        Some(())
    }
}
