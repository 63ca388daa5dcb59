//! Inline assembly: turns LLVM's templates and constraints back into those of GNU C.

use weir_graph::{Assembly, AssemblyKind, AssemblyOperand, Flags, Op, Ty, Type};

use super::body::{Body, Values};
use super::{Lowering, decode};
use crate::flow::Variable;
use crate::llvm::syntax::{InlineAssembly, Instruction};
use crate::llvm::types::Types;
use crate::llvm::{Result, fail, refuse};

/// `$0` is `%0`, `${0:A}` is `%A0`, and `$$` is `$`. Gives `None` for any other `$`, or an operand past `count`.
fn template(text: &str, count: usize) -> Option<String> {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((plain, after)) = rest.split_once('$') {
        out += &escaped(plain);
        let (inside, tail) = match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None if after.starts_with('$') => after.split_at(1),
            None => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
        };
        let (number, letter) = inside.split_once(':').unwrap_or((inside, ""));
        out += &match inside {
            "$" => "$".to_owned(),
            ":uid" => "%=".to_owned(),
            _ if letter.len() > 1 || !letter.bytes().all(|it| it.is_ascii_alphabetic()) => return None,
            _ => format!("%{letter}{}", number.parse::<usize>().ok().filter(|&it| it < count)?),
        };
        rest = tail;
    }
    Some(out + &escaped(rest))
}

fn escaped(text: &str) -> String {
    "%{|}".chars().fold(text.to_owned(), |text, sign| text.replace(sign, &format!("%{sign}")))
}

impl Lowering<'_> {
    pub(super) fn file_assembly(&mut self) -> Result<()> {
        for &(text, at) in self.program.file_assembly.iter().filter(|it| !it.0.trim().is_empty()) {
            if !self.input.options.extensions.assembly {
                refuse!(at, "'module asm' on {}", self.input.model.name);
            }
            self.pin("it has assembly", at);
            self.module.file_assembly.push(decode(text, at)?);
        }
        Ok(())
    }
}

impl<'a> Body<'_, 'a> {
    pub fn assembly(&mut self, it: &'a Instruction<'a>, assembly: &InlineAssembly) -> Result<Values> {
        let (text, constraints) = (decode(assembly.template, it.at)?, decode(assembly.constraints, it.at)?);
        let (clobbers, constraints): (Vec<_>, Vec<_>) =
            constraints.split(',').filter(|it| !it.is_empty()).partition(|it| it.starts_with('~'));
        let clobbers = clobbers.into_iter().map(|it| it.trim_matches(['~', '{', '}']).to_owned()).collect();
        let outputs = if it.ty == Types::VOID { [].into() } else { self.unit.leaves(it.ty, it.at)? };
        let inputs: Values = self.operands(&it.operands)?.into_iter().flatten().collect();
        let mut types = outputs.iter().map(|leaf| self.scalar(leaf.ty)).collect::<Result<Vec<_>>>()?;
        types.extend(inputs.iter().map(|&input| self.flow.variables[input]));
        if !text.trim().is_empty() && !self.unit.input.options.extensions.assembly {
            refuse!(it.at, "inline assembly with instructions on {}", self.unit.input.model.name);
        } else if text.trim().is_empty() && outputs.is_empty() {
            return Ok(self.hide(&inputs, &[]));
        } else if constraints.iter().any(|it| it.contains('*')) {
            refuse!(it.at, "inline assembly with an operand in memory");
        }
        let is_in_order =
            constraints.iter().enumerate().all(|(index, it)| it.starts_with('=') == (index < outputs.len()));
        if constraints.len() != types.len() || !is_in_order {
            fail!(it.at, "these constraints do not fit the operands");
        }
        let mut operands = Vec::new();
        for (constraint, &ty) in constraints.into_iter().zip(&types) {
            let Ty::Portable(ty) = ty else { refuse!(it.at, "an 'i1' as an operand of inline assembly") };
            let (constraint, register) = match constraint.split_once('{') {
                Some((signs, name)) => (format!("{signs}r"), Some(name.trim_end_matches('}').to_owned())),
                None => (constraint.to_owned(), None),
            };
            operands.push(AssemblyOperand { name: String::new(), constraint, register, ty, by_address: false });
        }
        let tied = |output| operands[outputs.len()..].iter().position(|it| it.tied_to() == Some(output));
        // A conversion from or to a floating type would change the bits.
        let is_float = |ty: Ty| matches!(ty, Ty::Portable(id) if matches!(self.unit.module.types[id], Type::Float(_)));
        let keeps_bits = |from: Ty, to: Ty| from == to || !(is_float(from) || is_float(to));
        let source =
            |output: usize| tied(output).filter(|input| keeps_bits(types[outputs.len() + input], types[output]));
        let sources = (0..outputs.len()).map(|output| source(output).map(|input| (input, types[output])));
        if let (true, Some(sources)) = (text.trim().is_empty(), sources.collect::<Option<Vec<_>>>()) {
            return Ok(self.hide(&inputs, &sources));
        } else if !self.unit.input.options.extensions.assembly {
            refuse!(
                it.at,
                "inline assembly with an output that is tied to no input like it on {}",
                self.unit.input.model.name
            );
        } else if operands.iter().filter_map(AssemblyOperand::tied_to).any(|output| output >= outputs.len()) {
            fail!(it.at, "an input here is tied to no output");
        }
        let Some(text) = template(&text, operands.len()) else {
            fail!(it.at, "a '$' in this template names no operand")
        };
        self.unit.pin("it has assembly", it.at);
        let id = self.unit.module.types.assembly(Assembly { kind: AssemblyKind::Extended, text, operands, clobbers });
        self.flow.perform(
            Op::Assembly(id),
            if outputs.is_empty() { Flags::VOLATILE } else { it.flags & Flags::VOLATILE },
            &inputs,
        );
        Ok((0..).zip(&types[..outputs.len()]).map(|(number, &ty)| self.leaf(Op::Result(number), ty)).collect())
    }

    /// An empty statement. Each output is the input with that index, as that type.
    fn hide(&mut self, inputs: &[Variable], outputs: &[(usize, Ty)]) -> Values {
        let byte = self.integer(8, false);
        let hide = |&input: &Variable| {
            let input = if self.flow.variables[input] == Ty::Bool { self.convert(input, byte) } else { input };
            self.unary(Op::Opaque, input)
        };
        let hidden: Values = inputs.iter().map(hide).collect();
        self.flow.perform(Op::Barrier, Flags::empty(), &[]);
        outputs.iter().map(|&(input, ty)| self.convert(hidden[input], ty)).collect()
    }
}
