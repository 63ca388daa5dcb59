//! Reports where a narrow machine's convention puts each argument and result.

use weir_graph::Signature;

use super::Narrow;
use super::abi::Home;
use crate::Backend;
use crate::routes::{Carrier, Leg, Route, Routes};

pub(crate) fn routes(backend: &Backend, machine: &dyn Narrow, signature: &Signature) -> Routes {
    let (convention, layout) = (machine.convention(backend, signature), backend.layout);
    let (word, names) = (u64::from(machine.features(backend.target).word_bytes), machine.registers().names);
    let legs = |Home { first_register, register_bytes, stack_offset }, size: u64| {
        let in_register =
            move |(offset, &name)| Leg { offset, bytes: word.min(size - offset), carrier: Carrier::Register(name) };
        let rest = Leg { offset: register_bytes, bytes: size - register_bytes, carrier: Carrier::Stack(stack_offset) };
        (0..register_bytes).step_by(word as usize).zip(&names[first_register.into()..]).map(in_register).chain([rest])
    };
    let result = match convention.hidden {
        Some(home) => Route::indirect(legs(home, layout.pointer().bytes())),
        None if layout.scalar(signature.result).is_none() && !backend.types.is_aggregate(signature.result) => {
            Route::default()
        }
        None => {
            let size = layout.size(signature.result);
            Route::direct(legs(Home::in_registers(convention.result, size), size))
        }
    };
    let arguments = convention.arguments.iter().zip(&signature.parameters);
    Routes { arguments: arguments.map(|(&home, &ty)| Route::direct(legs(home, layout.size(ty)))).collect(), result }
}
