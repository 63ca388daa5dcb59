//! How LLVM IR names the machine, and spells avr-gcc's calls. LLVM keeps an array's bytes together, as a record's are.

use weir_graph::{Duties, Signature, Ty, TypeId};

use super::{Core, abi};
use crate::Backend;
use crate::llvm::{Calling, Dialect, Passing};
use crate::pieces::Part;

pub(super) fn dialect(core: Core) -> Dialect {
    Dialect {
        triple: "avr",
        data_layout: "e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8-a:8",
        processor: format!("avr{}", core.family),
        features: if core.has_short_stack { "+smallstack".into() } else { String::new() },
        has_program_space: true,
        forgets_weak: true,
        sign_word_bits: Some(16),
        handlers: &[(Duties::INTERRUPTIBLE, "avr_intrcc "), (Duties::HANDLER, "avr_signalcc ")],
        builtins: &[
            ("__builtin_avr_nop", "nop"),
            ("__builtin_avr_sei", "sei"),
            ("__builtin_avr_cli", "cli"),
            ("__builtin_avr_sleep", "sleep"),
            ("__builtin_avr_wdr", "wdr"),
        ],
        ..Dialect::default()
    }
}

pub(super) fn calling(backend: &Backend, signature: &Signature) -> Calling {
    let passing = |&ty: &TypeId| match backend.layout.size(ty) {
        _ if !backend.types.is_aggregate(ty) => Passing::plain(backend, ty, 0),
        0 => Passing::Parts(Vec::new()),
        size => Passing::Array((0..size).map(|offset| Part { offset, bytes: 1, ty: Ty::Int(8) }).collect(), None),
    };
    let result = match abi::convention(backend, signature).hidden {
        Some(_) => Passing::plain(backend, signature.result, 0),
        None => passing(&signature.result),
    };
    Calling { result, arguments: signature.parameters.iter().map(passing).collect() }
}
