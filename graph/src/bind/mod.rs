//! Binds a portable module to a data model: types become widths, terms become constants, portable operations become
//! signed, unsigned or floating ones, bit-field accesses become shifts and masks, and initializers become bytes.
//!
//! It is one linear pass. Conversions that do nothing on this target disappear.

mod bit_fields;
mod data;
mod nodes;

pub use nodes::bind_function;

use crate::{Assumption, Claim, Diagnostic, Layout, Module, Shape};

/// Checks the module's assumptions and binds its static objects. Each function is then bound by [`bind_function`].
pub fn bind_globals(module: &mut Module, layout: &Layout) -> Result<(), Diagnostic> {
    module.assumptions.iter().try_for_each(|assumption| check(assumption, layout))?;
    module.globals.iter_mut().try_for_each(|global| data::bind_global(global, &module.types, layout))
}

fn check(assumption: &Assumption, layout: &Layout) -> Result<(), Diagnostic> {
    let target = &layout.model.name;
    let message = match &assumption.claim {
        Claim::Model(name) if name == target => return Ok(()),
        Claim::Model(name) => format!("this was compiled for {name}, and cannot be bound to {target}"),
        Claim::Equals(term, answer) => {
            let answer = answer.get() as i128;
            match layout.value(*term).map(|constant| constant.integer()) {
                Some(value) if value == answer => return Ok(()),
                Some(value) => format!("a constant here was taken to be {answer}, but is {value} on {target}"),
                None => format!("a constant here was taken to be {answer}, but has no value on {target}"),
            }
        }
    };
    Err(Diagnostic { at: assumption.at, message })
}

fn bind_shape(shape: Shape, layout: &Layout) -> Shape {
    match shape {
        Shape::Typed(ty) => Shape::Bytes { size: layout.size(ty), align: layout.align(ty) },
        Shape::Bytes { .. } => shape,
    }
}
