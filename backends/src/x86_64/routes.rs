//! Reports where the System V ABI puts each argument and result.

use weir_graph::Signature;

use super::classify::{Bank, Convention, POINTER, Passing, Taken};
use super::registers::FILE;
use super::select::result_register;
use crate::Backend;
use crate::machine::Register;
use crate::pieces::Part;
use crate::routes::{Carrier, Leg, Route, Routes};

fn leg(part: &Part, register: Register) -> Leg {
    Leg { offset: part.offset, bytes: part.bytes, carrier: Carrier::Register(FILE.names[register.index()]) }
}

pub(super) fn routes(backend: &Backend, signature: &Signature) -> Routes {
    let (convention, mut taken) = (Convention::new(backend, signature), Taken::default());
    let result = match &convention.result {
        None => Route::indirect([leg(&Part { offset: 0, bytes: 8, ty: POINTER }, taken.take(POINTER))]),
        Some(parts) => {
            let banks: Vec<_> = parts.iter().map(|part| Some(Bank::of(part.ty))).collect();
            Route::direct(parts.iter().enumerate().map(|(index, part)| match Bank::of(part.ty) {
                Bank::X87 => Leg { offset: 0, bytes: part.ty.bytes(), carrier: Carrier::Register("st0") },
                Bank::Integer | Bank::Sse => leg(part, result_register(&banks, index)),
            }))
        }
    };
    let route = |(passing, &ty): (&Passing, _)| match *passing {
        Passing::Registers(ref parts) => Route::direct(parts.iter().map(|part| leg(part, taken.take(part.ty)))),
        Passing::Stack(at) => {
            Route::direct([Leg { offset: 0, bytes: backend.layout.size(ty), carrier: Carrier::Stack(at) }])
        }
    };
    Routes { arguments: convention.arguments.iter().zip(&signature.parameters).map(route).collect(), result }
}
