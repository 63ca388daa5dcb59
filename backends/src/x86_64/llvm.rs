//! How LLVM IR names the machine, and spells the System V ABI.

use weir_graph::{Signature, Ty, TypeId};

use super::classify::{self, Convention, stack_alignment};
use crate::Backend;
use crate::llvm::{Calling, Dialect, Passing};

pub(super) fn dialect() -> Dialect {
    Dialect {
        triple: "x86_64-unknown-linux-gnu",
        data_layout: "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
        processor: "x86-64".into(),
        is_unprototyped_variadic: true,
        ..Dialect::default()
    }
}

pub(super) fn calling(backend: &Backend, signature: &Signature) -> Calling {
    let Convention { result, arguments, .. } = Convention::new(backend, signature);
    let argument = |(passing, &ty): (classify::Passing, &TypeId)| match (passing, backend.layout.scalar(ty)) {
        (classify::Passing::Registers(parts), None) => Passing::Parts(parts.into_vec()),
        // LLVM may part a wide integer between the last register and the stack.
        (classify::Passing::Stack(_), scalar) if scalar.is_none_or(|it| it.ty() == Ty::Int(128)) => {
            Passing::Memory(stack_alignment(backend, ty))
        }
        _ => Passing::plain(backend, ty, 32),
    };
    let result = match result {
        Some(parts) if backend.types.is_aggregate(signature.result) => Passing::Parts(parts.into_vec()),
        _ => Passing::plain(backend, signature.result, 32),
    };
    Calling { result, arguments: arguments.into_iter().zip(&signature.parameters).map(argument).collect() }
}
