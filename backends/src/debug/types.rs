//! The entries for types.

use gimli::write::{AttributeValue, UnitEntryId};
use rustc_hash::FxHashMap;
use weir_graph::GlobalId;
use weir_graph::debug::{Count, Encoding, Member, Type, TypeId};

use super::Builder;

impl Builder<'_> {
    pub(super) fn reserve_types(&mut self) {
        let (root, types) = (self.dwarf.unit.root(), &self.description.types);
        self.types = types.iter().map(|ty| self.dwarf.unit.add(root, tag(ty))).collect();
    }

    pub(super) fn fill_types(&mut self, functions: &FxHashMap<GlobalId, UnitEntryId>) {
        for (id, ty) in self.description.types.iter_enumerated() {
            self.fill_type(self.types[id], ty, functions);
        }
    }

    pub(super) fn set_type(&mut self, entry: UnitEntryId, ty: Option<TypeId>) {
        if let Some(ty) = ty {
            self.set(entry, gimli::DW_AT_type, AttributeValue::UnitRef(self.types[ty]));
        }
    }

    fn set_size(&mut self, entry: UnitEntryId, size: u64) {
        self.set(entry, gimli::DW_AT_byte_size, AttributeValue::Udata(size));
    }

    fn fill_type(&mut self, entry: UnitEntryId, ty: &Type, functions: &FxHashMap<GlobalId, UnitEntryId>) {
        match *ty {
            Type::Base { ref name, size, encoding } => {
                self.set_text(entry, gimli::DW_AT_name, name);
                self.set_size(entry, size);
                self.set(entry, gimli::DW_AT_encoding, AttributeValue::Encoding(encoding_code(encoding)));
            }
            Type::Pointer(target) => {
                self.set_size(entry, self.backend.layout.pointer().bytes());
                self.set_type(entry, target);
            }
            Type::Const(inner) | Type::Volatile(inner) => self.set_type(entry, inner),
            Type::Typedef(ref name, inner) => {
                self.set_text(entry, gimli::DW_AT_name, name);
                self.set_type(entry, inner);
            }
            Type::Array(element, count) => self.fill_array(entry, element, count, functions),
            Type::Vector(element, count) => {
                self.set_flag(entry, gimli::DW_AT_GNU_vector, true);
                self.fill_array(entry, element, Count::Fixed(count), functions);
            }
            Type::Record { ref name, size, ref members, .. } => {
                self.set_text(entry, gimli::DW_AT_name, name);
                self.set_flag(entry, gimli::DW_AT_declaration, size.is_none());
                size.into_iter().for_each(|size| self.set_size(entry, size));
                members.iter().for_each(|member| self.add_member(entry, member));
            }
            Type::Enum { ref name, size, underlying, ref values } => {
                self.set_text(entry, gimli::DW_AT_name, name);
                self.set_size(entry, size);
                self.set_type(entry, underlying);
                for (name, value) in values {
                    let enumerator = self.add(entry, gimli::DW_TAG_enumerator, name, None);
                    let value =
                        u64::try_from(*value).map_or(AttributeValue::Sdata(*value as i64), AttributeValue::Udata);
                    self.set(enumerator, gimli::DW_AT_const_value, value);
                }
            }
            Type::Function { result, ref parameters, is_variadic, is_prototyped } => {
                self.set_type(entry, result);
                self.set_flag(entry, gimli::DW_AT_prototyped, is_prototyped);
                parameters.iter().for_each(|&ty| _ = self.add(entry, gimli::DW_TAG_formal_parameter, "", ty));
                if is_variadic {
                    self.add(entry, gimli::DW_TAG_unspecified_parameters, "", None);
                }
            }
        }
    }

    fn fill_array(
        &mut self,
        entry: UnitEntryId,
        element: Option<TypeId>,
        count: Count,
        functions: &FxHashMap<GlobalId, UnitEntryId>,
    ) {
        self.set_type(entry, element);
        let range = self.add(entry, gimli::DW_TAG_subrange_type, "", None);
        match count {
            Count::Unknown => {}
            Count::Fixed(count) => self.set(range, gimli::DW_AT_count, AttributeValue::Udata(count)),
            Count::InSlot(function, slot) => {
                // gdb would take the value of an expression for an address, which on AVR it changes.
                let Some((address, &owner)) = self.slot_address(function, slot).zip(functions.get(&function)) else {
                    return;
                };
                let [ty, count] =
                    [gimli::DW_TAG_base_type, gimli::DW_TAG_variable].map(|tag| self.add(owner, tag, "", None));
                let (size, encoding) = (self.backend.layout.pointer().bytes(), Encoding::Integer { signed: false });
                self.fill_type(ty, &Type::Base { name: "__length".into(), size, encoding }, functions);
                self.set(count, gimli::DW_AT_type, AttributeValue::UnitRef(ty));
                self.set(count, gimli::DW_AT_location, AttributeValue::Exprloc(address));
                self.set(range, gimli::DW_AT_count, AttributeValue::UnitRef(count));
            }
        }
    }

    fn add_member(&mut self, record: UnitEntryId, member: &Member) {
        let (entry, offset) = (self.add(record, gimli::DW_TAG_member, &member.name, member.ty), member.layout.offset);
        let Some((first, width)) = member.layout.bit_field else {
            return self.set(entry, gimli::DW_AT_data_member_location, AttributeValue::Udata(offset));
        };
        self.set(entry, gimli::DW_AT_bit_size, AttributeValue::Udata(width.into()));
        self.set(entry, gimli::DW_AT_data_bit_offset, AttributeValue::Udata(offset << 3 | u64::from(first)));
    }
}

fn tag(ty: &Type) -> gimli::DwTag {
    match ty {
        Type::Base { .. } => gimli::DW_TAG_base_type,
        Type::Pointer(_) => gimli::DW_TAG_pointer_type,
        Type::Const(_) => gimli::DW_TAG_const_type,
        Type::Volatile(_) => gimli::DW_TAG_volatile_type,
        Type::Typedef(..) => gimli::DW_TAG_typedef,
        Type::Array(..) | Type::Vector(..) => gimli::DW_TAG_array_type,
        Type::Record { is_union: true, .. } => gimli::DW_TAG_union_type,
        Type::Record { is_union: false, .. } => gimli::DW_TAG_structure_type,
        Type::Enum { .. } => gimli::DW_TAG_enumeration_type,
        Type::Function { .. } => gimli::DW_TAG_subroutine_type,
    }
}

fn encoding_code(encoding: Encoding) -> gimli::DwAte {
    match encoding {
        Encoding::Bool => gimli::DW_ATE_boolean,
        Encoding::Character { signed: true } => gimli::DW_ATE_signed_char,
        Encoding::Character { signed: false } => gimli::DW_ATE_unsigned_char,
        Encoding::Integer { signed: true } => gimli::DW_ATE_signed,
        Encoding::Integer { signed: false } => gimli::DW_ATE_unsigned,
        Encoding::Float => gimli::DW_ATE_float,
        Encoding::Complex => gimli::DW_ATE_complex_float,
    }
}
