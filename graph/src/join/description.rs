//! Adds what `-g` says of one module to what it says of the joined one.

use index_vec::IndexVec;

use super::renumber::Renumbering;
use crate::GlobalId;
use crate::debug::{Count, Description, Type, TypeId};

/// `places` has the new number of each global that stays.
pub(super) fn absorb(
    joined: &mut Description,
    other: Description,
    places: &IndexVec<GlobalId, Option<GlobalId>>,
    renumbering: &Renumbering,
) {
    let earlier = joined.types.len();
    let shift = |ty: &mut Option<TypeId>| *ty = ty.map(|ty| ty + earlier);
    for mut ty in other.types {
        match &mut ty {
            Type::Base { .. } => {}
            Type::Array(element, count) => {
                shift(element);
                if let Count::InSlot(function, slot) = *count {
                    *count = places[function].map_or(Count::Unknown, |function| Count::InSlot(function, slot));
                }
            }
            Type::Pointer(inner)
            | Type::Const(inner)
            | Type::Volatile(inner)
            | Type::Typedef(_, inner)
            | Type::Vector(inner, _)
            | Type::Enum { underlying: inner, .. } => shift(inner),
            Type::Record { members, .. } => members.iter_mut().for_each(|member| shift(&mut member.ty)),
            Type::Function { result, parameters, .. } => parameters.iter_mut().chain([result]).for_each(shift),
        }
        joined.types.push(ty);
    }
    for (global, mut function) in other.functions {
        shift(&mut function.result);
        function.end = renumbering.place(function.end);
        for span in function.scopes.iter_mut().filter_map(|scope| scope.span.as_mut()) {
            *span = (renumbering.place(span.0), renumbering.place(span.1));
        }
        for variable in function.scopes.iter_mut().flat_map(|it| &mut it.variables).chain(&mut function.parameters) {
            shift(&mut variable.ty);
            variable.at = renumbering.place(variable.at);
        }
        joined.functions.extend(places[global].map(|global| (global, function)));
    }
    for mut object in other.objects {
        let Some(global) = places[object.global] else { continue };
        shift(&mut object.ty);
        (object.global, object.owner) = (global, object.owner.and_then(|owner| places[owner]));
        joined.objects.push(object);
    }
}
