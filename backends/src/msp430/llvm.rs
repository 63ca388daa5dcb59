//! How LLVM IR names the machine, and spells the calls of TI's EABI.

use weir_graph::{Duties, Signature, Type};

use crate::Backend;
use crate::llvm::{Calling, Dialect, Passing};
use crate::pieces::Part;

pub(super) fn dialect() -> Dialect {
    Dialect {
        triple: "msp430",
        data_layout: "e-m:e-p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16-S16",
        handlers: &[(Duties::HANDLER, "msp430_intrcc ")],
        builtins: &[
            ("__no_operation", "nop"),
            ("__enable_interrupt", "nop\neint\nnop"),
            ("__disable_interrupt", "dint\nnop"),
        ],
        ..Dialect::default()
    }
}

pub(super) fn calling(backend: &Backend, signature: &Signature) -> Calling {
    let mut calling = Calling::plain(backend, signature, 16);
    for (passing, &ty) in calling.arguments.iter_mut().zip(&signature.parameters) {
        if backend.types[ty] == Type::VaList {
            *passing = Passing::Parts(vec![Part { offset: 0, bytes: 2, ty: backend.layout.pointer() }]);
        }
    }
    calling
}
