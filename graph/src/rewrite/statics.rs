//! Finds the static objects whose addresses go nowhere but into accesses, so that all their accesses are in view.
//!
//! One that is never written keeps its initial value. One that is reached only at constant offsets is *hidden*: no
//! pointer leads to it. Later rewrites keep that true, since they make pointers only of addresses that vary.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::{Flags, Function, GlobalId, Initializer, Linkage, Module, NodeId, Op};

/// The default knows nothing.
#[derive(Default)]
pub struct Statics {
    unwritten: FixedBitSet,
    hidden: FixedBitSet,
}

impl Statics {
    /// `functions` are all of the module's, bound.
    pub fn new(module: &Module, functions: &[Function]) -> Statics {
        let mut own = FixedBitSet::with_capacity(module.globals.len());
        // Assembly outside functions may name any symbol.
        if module.file_assembly.is_empty() {
            let globals = module.globals.iter().enumerate();
            let is_own = |it: &crate::Global| it.linkage == Linkage::Internal && !it.used && it.section.is_none();
            own.extend(globals.filter(|(_, it)| is_own(it) && it.data().is_some()).map(|(index, _)| index));
        }
        let mut statics = Statics { unwritten: own.clone(), hidden: own };
        for data in module.globals.iter().filter_map(|it| it.data()) {
            if let Initializer::Image(image) = &data.contents {
                image.addresses.iter().for_each(|address| statics.escape(address.target));
            }
        }
        if !statics.hidden.is_clear() {
            functions.iter().for_each(|function| statics.survey(function));
        }
        statics
    }

    pub(super) fn is_unwritten(&self, global: GlobalId) -> bool {
        self.unwritten.contains(global.index())
    }

    pub(super) fn is_hidden(&self, global: GlobalId) -> bool {
        self.hidden.contains(global.index())
    }

    fn escape(&mut self, global: GlobalId) {
        self.unwritten.remove(global.index());
        self.hidden.remove(global.index());
    }

    fn survey(&mut self, function: &Function) {
        let mut derived: FxHashMap<NodeId, GlobalId> = FxHashMap::default();
        let object = |derived: &FxHashMap<NodeId, GlobalId>, value: NodeId| match function[value].op {
            Op::Global(global) => Some(global),
            Op::PtrAdd => derived.get(&value).copied(),
            _ => None,
        };
        let nodes = function.nodes_in(Function::BODY);
        for &id in nodes.iter().filter(|&&id| function[id].op == Op::PtrAdd) {
            derived.extend(object(&derived, function[id].operands[0]).map(|global| (id, global)));
        }
        for id in nodes {
            let (node, mut nth) = (&function[id], 0);
            function.for_each_use(id, |value| {
                match (object(&derived, value), node.op, nth) {
                    (None, ..) => {}
                    (Some(global), ..) if node.flags.contains(Flags::VOLATILE) => self.escape(global),
                    (Some(_), Op::Load(_), 0) => {}
                    (Some(global), Op::Store(_), 0) => self.unwritten.remove(global.index()),
                    (Some(_), Op::PtrAdd, 0) if function.constant_bits(node.operands[1]).is_some() => {}
                    (Some(global), Op::PtrAdd, 0) | (Some(global), Op::Copy, 1) => self.hidden.remove(global.index()),
                    (Some(global), ..) => self.escape(global),
                }
                nth += 1;
            });
        }
        function.results.iter().filter_map(|&value| object(&derived, value)).for_each(|global| self.escape(global));
    }
}
