//! How LLVM IR names the machine, and spells the psABI.

use weir_graph::{Signature, Ty, TypeId};

use super::RiscV;
use super::abi::{alignment, convention};
use crate::llvm::{Calling, Dialect, Passing};
use crate::pieces::Part;
use crate::{Backend, risc};

pub(super) fn dialect(machine: RiscV) -> Dialect {
    let features = [
        (true, "+m,+a"),
        (machine.is_wide(), "+f,+d"),
        (!machine.features.is_uncompressed, "+c"),
        (machine.features.has_zicond, "+zicond"),
        (!machine.features.is_unrelaxed, "+relax"),
        (machine.takes_unaligned(), "+unaligned-scalar-mem"),
    ];
    let (triple, data_layout, abi) = match machine.is_wide() {
        true => ("riscv64-unknown-linux-gnu", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128", "lp64d"),
        false => ("riscv32-unknown-unknown-elf", "e-m:e-p:32:32-i64:64-n32-S128", "ilp32"),
    };
    let features = features.into_iter().filter(|it| it.0).map(|it| it.1).collect::<Vec<_>>().join(",");
    Dialect { triple, data_layout, abi, features, ..Dialect::default() }
}

pub(super) fn calling(machine: RiscV, backend: &Backend, signature: &Signature) -> Calling {
    let (convention, word) = (convention(machine, backend, signature), u64::from(machine.word));
    let passing = |(passing, &ty): (&risc::Passing, &TypeId)| match (passing, backend.layout.scalar(ty)) {
        (_, Some(scalar)) => Passing::Scalar(scalar.ty(), passing.pieces()[0].extension),
        (risc::Passing::Reference(_), None) => Passing::Reference,
        (risc::Passing::Direct(pieces), None) => {
            let is_pair = pieces.len() == 2 && !pieces.iter().any(|piece| piece.part.ty.is_float());
            // LLVM aligns a pair of registers, or of cells on the stack, only for one integer of two words.
            let whole = Part { offset: 0, bytes: backend.layout.size(ty), ty: Ty::Int(16 * machine.word) };
            let is_whole = is_pair && alignment(backend, ty, word) > word;
            Passing::Parts(if is_whole { vec![whole] } else { pieces.iter().map(|piece| piece.part).collect() })
        }
    };
    let result = match passing((&convention.result, &signature.result)) {
        Passing::Reference => Passing::plain(backend, signature.result, 0),
        direct => direct,
    };
    Calling { result, arguments: convention.arguments.iter().zip(&signature.parameters).map(passing).collect() }
}
