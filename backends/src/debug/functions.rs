//! The entries for functions, their scopes and variables, and static objects.
//!
//! The graph has no scopes. A stretch of code lies in the innermost one whose span in the source holds its place.

use gimli::write::{AttributeValue, Expression, UnitEntryId};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use weir_graph::debug::{Function, Home, Scope, Variable};
use weir_graph::{GlobalId, Linkage, SlotId};

use super::{Builder, Referent};
use crate::Code;

impl Builder<'_> {
    pub(super) fn add_function(&mut self, code: &Code) -> UnitEntryId {
        let (global, described) = (&self.backend.globals[code.global], self.description.functions.get(&code.global));
        let (name, result) = described.map_or((&global.name, None), |it| (&it.name, it.result));
        let entry = self.add(self.dwarf.unit.root(), gimli::DW_TAG_subprogram, name, result);
        self.set_flag(entry, gimli::DW_AT_external, global.linkage != Linkage::Internal);
        self.set_place(entry, global.at);
        for (name, offset) in [(gimli::DW_AT_low_pc, 0), (gimli::DW_AT_high_pc, code.size() as u32)] {
            let address = self.address(Referent::Code(code.global, offset));
            self.set(entry, name, AttributeValue::Address(address));
        }
        let mut base = Expression::new();
        match code.trace.base {
            Some(register) => base.op_breg(gimli::Register(register), 0),
            None => base.op(gimli::DW_OP_call_frame_cfa),
        }
        self.set(entry, gimli::DW_AT_frame_base, AttributeValue::Exprloc(base));
        if let Some(described) = described {
            self.set_flag(entry, gimli::DW_AT_prototyped, true);
            self.add_locals(entry, code, described);
        }
        entry
    }

    fn add_locals(&mut self, entry: UnitEntryId, code: &Code, function: &Function) {
        self.add_variables(entry, gimli::DW_TAG_formal_parameter, code.global, &function.parameters);
        if function.is_variadic {
            self.add(entry, gimli::DW_TAG_unspecified_parameters, "", None);
        }
        let mut entries = Vec::new();
        for (scope, stretches) in function.scopes.iter().zip(stretches(code, &function.scopes)) {
            let parent = entries.get(scope.parent).copied();
            let mut own = parent.unwrap_or(entry);
            if parent.is_some() && !stretches.is_empty() {
                own = self.add(own, gimli::DW_TAG_lexical_block, "", None);
                self.set_ranges(own, stretches.iter().map(|&(from, to)| (code.global, from, to)));
            }
            if parent.is_none() || !stretches.is_empty() {
                self.add_variables(own, gimli::DW_TAG_variable, code.global, &scope.variables);
            }
            entries.push(own);
        }
    }

    fn add_variables(&mut self, parent: UnitEntryId, tag: gimli::DwTag, function: GlobalId, variables: &[Variable]) {
        for variable in variables {
            let entry = self.add(parent, tag, &variable.name, variable.ty);
            self.set_place(entry, variable.at);
            let location = match variable.home {
                Home::Unknown => None,
                Home::Slot(slot) => self.slot_address(function, slot),
                Home::Behind(slot) => self.slot_contents(function, slot),
            };
            location.into_iter().for_each(|it| self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(it)));
        }
    }

    pub(super) fn slot_address(&self, function: GlobalId, slot: SlotId) -> Option<Expression> {
        let (offset, align) = (*self.traces.get(&function)?.slots.get(slot.index())?)?;
        let mut address = Expression::new();
        address.op_fbreg(offset);
        // Such a local lies at the first address in its room that suits it.
        if align > crate::select::STACK_ALIGNMENT {
            address.op_plus_uconst(align - 1);
            address.op_consts(-(align as i64));
            address.op(gimli::DW_OP_and);
        }
        Some(address)
    }

    /// The pointer in a slot.
    fn slot_contents(&self, function: GlobalId, slot: SlotId) -> Option<Expression> {
        let mut contents = self.slot_address(function, slot)?;
        contents.op_deref_size(self.backend.layout.pointer().bytes() as u8);
        Some(contents)
    }

    pub(super) fn add_objects(
        &mut self,
        functions: &FxHashMap<GlobalId, UnitEntryId>,
        wanted: &IndexVec<GlobalId, bool>,
    ) {
        for object in &self.description.objects {
            let parent = object.owner.map_or(Some(self.dwarf.unit.root()), |owner| functions.get(&owner).copied());
            let (Some(parent), global) = (parent, &self.backend.globals[object.global]) else { continue };
            let entry = self.add(parent, gimli::DW_TAG_variable, &object.name, object.ty);
            self.set_flag(entry, gimli::DW_AT_external, global.linkage != Linkage::Internal);
            self.set_place(entry, global.at);
            if self.backend.thread_access(object.global).is_some() {
                // It has no one address. gdb finds an external object that has no location by its symbol.
                self.set_flag(entry, gimli::DW_AT_external, wanted[object.global]);
                self.set_text(
                    entry,
                    gimli::DW_AT_linkage_name,
                    if global.name == object.name { "" } else { &global.name },
                );
            } else if wanted[object.global] {
                let mut location = Expression::new();
                location.op_addr(self.address(Referent::Object(object.global)));
                self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(location));
            }
        }
    }
}

/// For each scope but the first, the offsets at which its code begins and ends.
fn stretches(code: &Code, scopes: &[Scope]) -> Vec<Vec<(u32, u32)>> {
    let mut stretches = vec![Vec::<(u32, u32)>::new(); scopes.len()];
    let mut starts: Vec<_> = scopes.iter().enumerate().filter_map(|(index, it)| Some((it.span?.0, index))).collect();
    starts.sort_unstable();
    let ends = code.trace.rows.iter().skip(1).map(|row| row.0).chain([code.size() as u32]);
    for (&(from, at), to) in code.trace.rows.iter().zip(ends).filter(|(row, to)| row.0 < *to) {
        let mut scope = starts[..starts.partition_point(|start| start.0 <= at)].last().map_or(0, |start| start.1);
        while scope > 0 && scopes[scope].span.is_none_or(|span| span.1 < at) {
            scope = scopes[scope].parent;
        }
        while scope > 0 {
            match stretches[scope].last_mut() {
                Some(last) if last.1 == from => last.1 = to,
                _ => stretches[scope].push((from, to)),
            }
            scope = scopes[scope].parent;
        }
    }
    stretches
}
