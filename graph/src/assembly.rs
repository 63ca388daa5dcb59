//! Code that only a back end understands: inline assembly, and a target's built-in functions.
//!
//! The graph knows which values go in and out, and whether memory is touched. What a constraint letter, a register's
//! name or a template means is left to the target, apart from what GNU C fixes for all machines.

use index_vec::define_index_type;

use crate::TypeId;

define_index_type! {
    /// An interned [`Assembly`].
    pub struct AssemblyId = u32;
}

/// What an [`Op::Assembly`](crate::Op::Assembly) node does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assembly {
    pub kind: AssemblyKind,
    pub text: String,
    /// Outputs first. An operand that is both read and written is an output, and an input that is tied to it.
    pub operands: Vec<AssemblyOperand>,
    /// Names of registers, `cc` and `memory`.
    pub clobbers: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AssemblyKind {
    /// The text goes to the assembler as it is.
    Basic,
    /// The text is a template, in which `%` brings in the operands.
    Extended,
    /// The text names one of the target's built-in functions, which the back end encodes itself.
    Builtin,
    /// No text. The one operand is read from a register that the module reserves, or written to it.
    Register,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AssemblyOperand {
    /// What `%[name]` finds; may be empty.
    pub name: String,
    /// As GNU C spells it. That of an output begins with `=`, and that of a tied input is its output's number.
    pub constraint: String,
    /// The register that the source has put the operand in.
    pub register: Option<String>,
    /// The source type of the value, or of the object if it goes by address.
    pub ty: TypeId,
    /// It lies in memory, and the node takes its address, even for an output.
    pub by_address: bool,
}

/// A part of a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplatePiece<'a> {
    Text(&'a str),
    /// An operand by its number, with the letter between the `%` and that.
    Operand(Option<char>, usize),
    /// `%=`: a number that no other copy of any statement in the file has.
    Unique,
    /// A `%` before another sign, which means what the target says.
    Sign(char),
}

impl AssemblyOperand {
    pub fn is_output(&self) -> bool {
        self.constraint.starts_with('=')
    }

    /// Whether it is written before all inputs have been read.
    pub fn is_early(&self) -> bool {
        self.constraint.contains('&')
    }

    /// The output whose place this input shares.
    pub fn tied_to(&self) -> Option<usize> {
        self.letters().collect::<String>().parse().ok()
    }

    /// Whether the node has an operand for it. If not, a `Result` with its number gives its value.
    pub fn is_given(&self) -> bool {
        self.by_address || !self.is_output()
    }

    /// The constraint without the signs that say how the operand is used.
    pub fn letters(&self) -> impl Iterator<Item = char> {
        self.constraint.chars().filter(|sign| !"=&%?!*# ".contains(*sign))
    }

    /// Whether its value must be known when the program is linked, at the latest.
    pub fn wants_constant(&self) -> bool {
        let is_constant = |letter| matches!(letter, 'i' | 'n' | 's' | 'p' | 'C' | 'E'..='P' | 'R');
        !self.by_address && self.letters().all(is_constant)
    }
}

impl Assembly {
    /// The operands that the node has values for, in the node's order.
    pub fn given(&self) -> impl Iterator<Item = &AssemblyOperand> {
        self.operands.iter().filter(|operand| operand.is_given())
    }

    /// Whether it may change any memory that has escaped.
    pub fn writes_memory(&self) -> bool {
        self.clobbers.iter().any(|name| name == "memory")
            || self.operands.iter().any(|operand| operand.by_address && operand.is_output())
    }

    /// Whether only an assembler can turn it into code.
    pub fn needs_assembler(&self) -> bool {
        matches!(self.kind, AssemblyKind::Basic | AssemblyKind::Extended)
    }

    /// Says what is wrong with the operands or the template, if anything is wrong on every target.
    pub fn check(&self) -> Result<(), String> {
        const MAX_OPERANDS: usize = 60;
        if self.operands.len() > MAX_OPERANDS {
            return Err(format!("an 'asm' may have at most {MAX_OPERANDS} operands, of which each '+' makes two"));
        }
        if !self.operands.is_sorted_by_key(|operand| !operand.is_output()) {
            return Err("the constraint of an input cannot begin with '='".into());
        }
        let mut tied = Vec::new();
        for (number, operand) in self.operands.iter().enumerate() {
            if operand.letters().next().is_none() {
                return Err(format!("operand {number} of this 'asm' has an empty constraint"));
            }
            let Some(output) = operand.tied_to() else { continue };
            if operand.is_given() == operand.by_address || self.operands.get(output).is_none_or(|it| it.is_given()) {
                return Err(format!("operand {number} of this 'asm' is tied to no output in a register"));
            }
            if tied.contains(&output) {
                return Err(format!("two inputs of this 'asm' are tied to operand {output}"));
            }
            tied.push(output);
        }
        self.pieces().map(drop)
    }

    /// The template, cut at each `%`.
    pub fn pieces(&self) -> Result<Vec<TemplatePiece<'_>>, String> {
        let (mut pieces, mut rest) = (Vec::new(), self.text.as_str());
        while let Some((before, after)) = rest.split_once('%').filter(|_| self.kind == AssemblyKind::Extended) {
            let (piece, length) = self.escape(after)?;
            pieces.extend([TemplatePiece::Text(before), piece]);
            rest = &after[length..];
        }
        pieces.push(TemplatePiece::Text(rest));
        Ok(pieces)
    }

    /// Reads what follows a `%`, and says how long it is.
    fn escape<'a>(&self, text: &'a str) -> Result<(TemplatePiece<'a>, usize), String> {
        let modifier = match text.chars().next() {
            None => return Err("the template of this 'asm' ends in '%'".into()),
            Some('%' | '{' | '|' | '}') => return Ok((TemplatePiece::Text(&text[..1]), 1)),
            Some('=') => return Ok((TemplatePiece::Unique, 1)),
            Some('[' | '0'..='9') => None,
            Some(letter) if letter.is_ascii_alphabetic() => Some(letter),
            Some(sign) => return Ok((TemplatePiece::Sign(sign), sign.len_utf8())),
        };
        let start = usize::from(modifier.is_some());
        let (number, length) = match text[start..].strip_prefix('[').and_then(|it| it.split_once(']')) {
            Some((name, _)) => {
                let number = self.operands.iter().position(|operand| operand.name == name && !name.is_empty());
                (number.ok_or_else(|| format!("this 'asm' has no operand named '{name}'"))?, name.len() + 2)
            }
            None => {
                let digits = &text[start..][..text[start..].bytes().take_while(u8::is_ascii_digit).count()];
                let number = digits.parse().ok().filter(|&number| number < self.operands.len());
                let written = &text[..start + digits.len()];
                (number.ok_or_else(|| format!("'%{written}' names no operand of this 'asm'"))?, digits.len())
            }
        };
        Ok((TemplatePiece::Operand(modifier, number), start + length))
    }
}
