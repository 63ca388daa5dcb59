//! How LLVM IR names the machine, and spells AAPCS64. LLVM keeps an array's elements together, in registers or on the stack.

use weir_graph::{Signature, Ty, TypeId};

use super::abi::{is_doubly_aligned, parts};
use crate::Backend;
use crate::llvm::{Calling, Dialect, Passing};
use crate::pieces::Part;

pub(super) fn dialect() -> Dialect {
    Dialect {
        triple: "aarch64-unknown-linux-gnu",
        data_layout: "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
        flattens_branches: true,
        ..Dialect::default()
    }
}

fn passing(backend: &Backend, ty: TypeId) -> Passing {
    if !backend.types.is_aggregate(ty) {
        return Passing::plain(backend, ty, 0);
    }
    let is_doubly_aligned = is_doubly_aligned(backend, ty);
    match parts(backend, ty).as_deref() {
        None => Passing::Reference,
        Some([]) => Passing::Parts(Vec::new()),
        Some(parts @ [first, ..]) if first.ty.is_float() => {
            Passing::Array(parts.to_vec(), Some(if is_doubly_aligned { 16 } else { 8 }))
        }
        Some([_, _]) if is_doubly_aligned => {
            Passing::Parts(vec![Part { offset: 0, bytes: backend.layout.size(ty), ty: Ty::Int(128) }])
        }
        Some(parts) => Passing::Array(parts.iter().map(|&part| Part { ty: Ty::Int(64), ..part }).collect(), None),
    }
}

pub(super) fn calling(backend: &Backend, signature: &Signature) -> Calling {
    let result = match passing(backend, signature.result) {
        Passing::Reference => Passing::plain(backend, signature.result, 0),
        direct => direct,
    };
    Calling { result, arguments: signature.parameters.iter().map(|&ty| passing(backend, ty)).collect() }
}
