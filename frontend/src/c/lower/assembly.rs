//! Inline assembly, the target's built-in functions, and accesses to global register variables.

use weir_graph::{self as graph, AssemblyKind, Flags, Op};

use super::statement::Body;
use crate::c::diagnostic::Result;
use crate::c::source::Place;
use crate::c::tree::{Assembly, AssemblyValue, SymbolId};
use crate::c::types::Type;
use crate::flow::Variable;

impl Body<'_, '_> {
    /// Gives the value of a built-in function, which has the type `ty`.
    #[inline(never)]
    pub(super) fn assembly(&mut self, assembly: &Assembly, ty: Type, place: Place) -> Result<Option<Variable>> {
        let (mut given, mut outputs) = (Vec::new(), Vec::new());
        for (number, &value) in assembly.values.iter().enumerate() {
            match value {
                AssemblyValue::Given(value) => given.push(self.value(value).map(|value| self.flow.read(value))?),
                AssemblyValue::Target(target) => {
                    let object = self.object(target)?.pinned(&mut self.flow);
                    outputs.push((number, Some(object), self.unit.program.expressions[target].ty));
                }
                AssemblyValue::Old(output) => {
                    let Some(&(_, Some(object), ty)) = outputs.iter().find(|it| it.0 == output) else {
                        unreachable!("an output comes before what is tied to it")
                    };
                    given.push(self.load(object, ty, place));
                }
                AssemblyValue::Result => outputs.push((number, None, ty)),
            }
        }
        self.locate(place);
        let op = Op::Assembly(self.unit.types.graph.assembly(assembly.described.clone()));
        self.flow.perform(op, if assembly.volatile { Flags::VOLATILE } else { Flags::empty() }, &given);
        let results: Vec<Variable> = outputs.iter().map(|&(number, _, ty)| self.result(number, ty)).collect();
        for (&(_, object, ty), &result) in outputs.iter().zip(&results) {
            let Some(object) = object else { return Ok(Some(result)) };
            self.store(object, result, ty, false);
        }
        Ok(None)
    }

    fn result(&mut self, number: usize, ty: Type) -> Variable {
        let ty = self.ty(ty);
        self.flow.compute(Op::Result(number as u32), ty, Flags::empty(), &[])
    }

    /// Writes `value` to a global register variable, or without one reads the variable. Gives what it then holds.
    pub(super) fn access_register(&mut self, symbol: SymbolId, value: Option<Variable>) -> Variable {
        let symbol = &self.unit.program.symbols[symbol];
        let operand = graph::AssemblyOperand {
            name: String::new(),
            constraint: if value.is_some() { "r" } else { "=r" }.to_owned(),
            register: symbol.named_register().map(|name| self.unit.names.text(name).into_owned()),
            ty: self.unit.types.plain_term(symbol.ty),
            by_address: false,
        };
        let (kind, operands) = (AssemblyKind::Register, vec![operand]);
        let access = graph::Assembly { kind, text: String::new(), operands, clobbers: Vec::new() };
        self.flow.perform(Op::Assembly(self.unit.types.graph.assembly(access)), Flags::VOLATILE, value.as_slice());
        value.unwrap_or_else(|| self.result(0, symbol.ty))
    }
}
