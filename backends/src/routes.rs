//! Where the arguments and the result of a signature travel, in terms that mean the same on every target.
//!
//! It is a report, which each target derives from the convention that it compiles by.

use weir_graph::{Signature, SignatureId};

use crate::Backend;

#[derive(Clone, Debug, PartialEq)]
pub struct Routes {
    pub arguments: Vec<Route>,
    pub result: Route,
}

/// The way of one value. It has no legs if the value has no bytes, or only padding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    /// Whether the legs carry the value's address. For a result, that is an address which the caller passes.
    pub by_reference: bool,
    /// By ascending offset.
    pub legs: Vec<Leg>,
}

/// Some bytes of a value, and what carries them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leg {
    pub offset: u64,
    pub bytes: u64,
    pub carrier: Carrier,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Carrier {
    /// By the assembler's name.
    Register(&'static str),
    /// By its offset from the first argument on the stack.
    Stack(u64),
}

impl Route {
    pub(crate) fn direct(legs: impl IntoIterator<Item = Leg>) -> Route {
        Route { by_reference: false, legs: legs.into_iter().filter(|leg| leg.bytes > 0).collect() }
    }

    /// For a value whose address travels in these legs.
    pub(crate) fn indirect(legs: impl IntoIterator<Item = Leg>) -> Route {
        Route { by_reference: true, ..Route::direct(legs) }
    }
}

impl Backend<'_> {
    /// Where the values of a signature travel. The module must have had its references exposed, as `bind` does, and
    /// `declared` is the signature as it was before that.
    pub fn routes(&self, signature: SignatureId, declared: &Signature) -> Routes {
        let mut routes = self.target.architecture().routes(self, &self.types[signature]);
        for (route, &ty) in routes.arguments.iter_mut().zip(&declared.parameters) {
            route.by_reference |= self.types.is_nontrivial(ty);
        }
        routes
    }
}
