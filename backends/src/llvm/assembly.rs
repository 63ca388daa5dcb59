//! Writes inline assembly in LLVM's notation, as far as its operands are registers and constants.

use weir_graph::{Assembly, AssemblyKind, AssemblyOperand, Diagnostic, Flags, Node, NodeId, Op, TemplatePiece};

use super::body::Body;
use super::refusal;
use super::spelling::{quoted, type_name};

/// An error names what cannot be written.
fn template(assembly: &Assembly) -> Result<String, String> {
    let piece = |piece: TemplatePiece| match piece {
        TemplatePiece::Text(text) => Ok(text.replace('$', "$$")),
        TemplatePiece::Operand(None, number) => Ok(format!("${{{number}}}")),
        TemplatePiece::Operand(Some(letter @ ('A'..='D' | 'a')), number) => Ok(format!("${{{number}:{letter}}}")),
        TemplatePiece::Unique => Ok("${:uid}".into()),
        TemplatePiece::Operand(Some(sign), _) | TemplatePiece::Sign(sign) => {
            Err(format!("'%{sign}' in inline assembly"))
        }
    };
    assembly.pieces()?.into_iter().map(piece).collect()
}

fn constraint(operand: &AssemblyOperand) -> Result<String, String> {
    if operand.by_address || operand.register.is_some() || operand.constraint.contains(',') {
        let what = if operand.register.is_some() { "in a named register" } else { "in memory, or with alternatives," };
        return Err(format!("an operand of inline assembly {what}"));
    }
    let signs = [(operand.is_output(), '='), (operand.is_early(), '&')].into_iter().filter(|it| it.0).map(|it| it.1);
    Ok(signs.chain(operand.letters()).collect())
}

impl Body<'_> {
    pub(super) fn assembly_call(
        &self,
        ty: &str,
        has_effects: bool,
        text: &str,
        constraints: &str,
        arguments: &str,
    ) -> String {
        let effects = if has_effects { " sideeffect" } else { "" };
        format!(
            "call{} {ty} asm{effects} {}, {}({arguments})",
            if self.writer.dialect.has_program_space { " addrspace(0)" } else { "" },
            quoted(text),
            quoted(constraints)
        )
    }

    /// Writes a statement that has no operands.
    pub(super) fn plain_assembly(&mut self, text: &str, clobbers: &str) {
        self.line(self.assembly_call("void", true, text, clobbers, ""));
    }

    pub(super) fn assembly(&mut self, node: &Node, assembly: &Assembly, results: &[NodeId]) -> Result<(), Diagnostic> {
        let text = match assembly.kind {
            AssemblyKind::Basic => Ok(assembly.text.replace('$', "$$")),
            AssemblyKind::Extended => template(assembly),
            AssemblyKind::Register => Err("a global register variable".into()),
            AssemblyKind::Builtin => {
                let known = self.writer.dialect.builtins.iter().find(|it| it.0 == assembly.text);
                known.map(|it| it.1.to_owned()).ok_or_else(|| format!("'{}'", assembly.text))
            }
        };
        let text = text.map_err(|what| refusal(node.at, &what))?;
        let wide = self
            .writer
            .backend
            .target
            .architecture()
            .speller()
            .filter(|_| self.writer.has_back_end)
            .map(|it| it.inline_dialect());
        let has_choices = wide.is_some_and(|it| it.has_choices());
        // On these machines LLVM spells the other letters in its own way.
        let mut letters = assembly.operands.iter().flat_map(AssemblyOperand::letters);
        if let Some(letter) = letters.find(|&it| wide.is_some() && !it.is_ascii_digit() && !"rin".contains(it)) {
            return Err(refusal(node.at, &format!("the constraint '{letter}' of inline assembly")));
        }
        if has_choices && assembly.kind == AssemblyKind::Extended && assembly.text.contains('{') {
            return Err(refusal(node.at, "braces in inline assembly"));
        }
        let constraints: Result<Vec<String>, String> = assembly.operands.iter().map(constraint).collect();
        let mut constraints = constraints.map_err(|what| refusal(node.at, &what))?;
        let memory = assembly.writes_memory().then_some("memory");
        let clobbers = assembly
            .clobbers
            .iter()
            .map(String::as_str)
            .filter(|&it| it != "memory")
            .chain(memory)
            .chain(has_choices.then_some("flags"));
        constraints.extend(clobbers.map(|name| format!("~{{{name}}}")));

        let layout = self.writer.backend.layout;
        let outputs = assembly.operands.iter().filter(|operand| operand.is_output());
        let outputs: Option<Vec<String>> = outputs.map(|it| Some(type_name(layout.scalar(it.ty)?.ty()))).collect();
        let outputs = outputs.ok_or_else(|| refusal(node.at, "a record as an operand of inline assembly"))?;
        let ty = match &outputs[..] {
            [] => "void".into(),
            [one] => one.clone(),
            several => format!("{{ {} }}", several.join(", ")),
        };
        let arguments: Vec<String> = node.operands.iter().map(|&value| self.typed(value)).collect();
        let has_effects = node.flags.contains(Flags::VOLATILE) || outputs.is_empty();
        let call = self.assembly_call(&ty, has_effects, &text, &constraints.join(","), &arguments.join(", "));
        match (outputs.len(), results) {
            (0, _) => self.line(call),
            (1, &[result]) => self.define(result, call),
            _ => {
                let whole = self.temporary(call);
                for &result in results {
                    let Op::Result(index) = self.function[result].op else { panic!("only results follow an effect") };
                    self.define(result, format_args!("extractvalue {ty} {whole}, {index}"));
                }
            }
        }
        Ok(())
    }
}
