//! `asm goto`, as an `asm` with one more output and the jumps that follow from it.
//!
//! Each label in the template becomes a place at the end of the text, where the output gets that label's number. So the
//! graph and the allocator see no jump out of an instruction, and the other outputs are good on every path.

use std::fmt::Write;

use weir_graph::{Jumps, Op};

use super::{Asm, AsmOperand, Checker};
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::names::Name;
use crate::c::token::Token;
use crate::c::tree::Statement;

/// The text that sets the output `number` on the way from each label.
fn landings(jumps: Jumps, number: usize, labels: usize) -> String {
    let set = |value: usize| jumps.set.replace('@', &number.to_string()).replace('#', &value.to_string());
    let mut text = format!("\n\t{}", set(0));
    for label in 0..labels {
        _ = write!(text, "\n\t{} .Lgoto%=_end\n.Lgoto%=_{label}:\n\t{}", jumps.jump, set(label + 1));
    }
    text + "\n.Lgoto%=_end:"
}

impl Checker<'_> {
    pub(crate) fn assembly_goto(&mut self, mut asm: Asm, labels: &[Token]) -> Result<Statement> {
        let (place, int) = (asm.place, self.types.int);
        let Some(jumps) = self.options.extensions.jumps else { refuse!(place, "'asm goto' on this target") };
        let text = self.with_places(&asm, labels)? + &landings(jumps, asm.outputs.len(), labels.len());
        let taken = self.temporary(int, place);
        asm.outputs.push(AsmOperand { name: Name::EMPTY, constraint: self.names.intern(b"=r"), value: taken });
        let asm = Asm { template: self.names.intern(text.as_bytes()), volatile: true, basic: false, ..asm };
        let mut statements = vec![self.assembly(&asm)?];
        for (number, &label) in (1..).zip(labels) {
            let (taken, number) = (self.read(taken), self.integer(int, number, place));
            statements.push(Statement::If(self.apply(Op::Eq, taken, number, place), Box::new(self.goto(label)), None));
        }
        Ok(Statement::Block(statements, Vec::new()))
    }

    /// The template with a place for each label, and with the inputs numbered after the new output.
    fn with_places(&self, asm: &Asm, labels: &[Token]) -> Result<String> {
        let both = asm.outputs.iter().filter(|it| self.names.bytes(it.constraint).contains(&b'+')).count();
        let (template, first_label) = (self.names.text(asm.template), asm.outputs.len() + asm.inputs.len() + both);
        let (mut text, mut rest) = (String::new(), &*template);
        while let Some((before, after)) = rest.split_once('%') {
            let (modifier, after) =
                after.split_at(usize::from(after.starts_with(|it: char| it.is_ascii_alphabetic() || it == '%')));
            let digits = if modifier == "%" { 0 } else { after.bytes().take_while(u8::is_ascii_digit).count() };
            let (number, named) =
                (after[..digits].parse::<usize>().ok(), after.strip_prefix('[').and_then(|it| it.split_once(']')));
            (text, rest) = (text + before, &after[digits..]);
            if modifier != "l" {
                let number = number.map(|it| it.saturating_add(usize::from(it >= asm.outputs.len())).to_string());
                _ = write!(text, "%{modifier}{}", number.as_deref().unwrap_or(&after[..digits]));
                continue;
            }
            let by_name = named.and_then(|(name, _)| labels.iter().position(|it| self.names.text(it.name) == name));
            let by_number = number.and_then(|it| it.checked_sub(first_label)).filter(|&it| it < labels.len());
            let Some(label) = by_name.or(by_number) else {
                fail!(asm.place, "a '%l' names no label of this 'asm goto'")
            };
            _ = write!(text, ".Lgoto%=_{label}");
            rest = named.map_or(rest, |it| it.1);
        }
        Ok(text + rest)
    }
}
