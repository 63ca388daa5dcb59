//! Instructions, and the constant expressions that are spelled like them.

use weir_graph::{Flags, Op};

use super::Parser;
use crate::llvm::lexer::Kind;
use crate::llvm::syntax::{
    Attachments, Attributes, Cast, Comparison, InlineAssembly, Instruction, LocalId, Opcode, Outcomes, Parameter,
    Prototype,
};
use crate::llvm::types::{Type, TypeId, Types};
use crate::llvm::{Result, fail, refuse};

fn arithmetic(word: &str) -> Option<Opcode<'static>> {
    Some(match word {
        "add" => Opcode::Integer(Op::Add, true),
        "sub" => Opcode::Integer(Op::Sub, true),
        "mul" => Opcode::Integer(Op::Mul, true),
        "and" => Opcode::Integer(Op::And, false),
        "or" => Opcode::Integer(Op::Or, false),
        "xor" => Opcode::Integer(Op::Xor, false),
        "shl" => Opcode::Integer(Op::Shl, false),
        "lshr" | "ashr" => Opcode::Integer(Op::Shr, word == "ashr"),
        "udiv" | "sdiv" => Opcode::Integer(Op::Div, word == "sdiv"),
        "urem" | "srem" => Opcode::Integer(Op::Rem, word == "srem"),
        "fadd" => Opcode::Float(Op::Add),
        "fsub" => Opcode::Float(Op::Sub),
        "fmul" => Opcode::Float(Op::Mul),
        "fdiv" => Opcode::Float(Op::Div),
        "frem" => Opcode::Float(Op::Rem),
        _ => return None,
    })
}

fn cast(word: &str) -> Option<Cast> {
    Some(match word {
        "trunc" => Cast::Truncate,
        "zext" | "sext" => Cast::Extend { signed: word == "sext" },
        "fptrunc" | "fpext" => Cast::Reformat,
        "uitofp" | "sitofp" => Cast::ToFloat { signed: word == "sitofp" },
        "fptoui" | "fptosi" => Cast::FromFloat { signed: word == "fptosi" },
        "inttoptr" => Cast::ToPointer,
        "ptrtoint" | "ptrtoaddr" => Cast::FromPointer,
        "bitcast" | "addrspacecast" => Cast::Reinterpret,
        _ => return None,
    })
}

/// Whether a constant expression may begin with this word.
pub(super) fn is_in_constants(word: &str) -> bool {
    matches!(word, "getelementptr" | "icmp") || cast(word).is_some() || arithmetic(word).is_some()
}

fn comparison(word: &str) -> Option<Comparison> {
    let (op, is_swapped) = match word.strip_prefix(['s', 'u']).map_or((false, word), |rest| (true, rest)) {
        (false, "eq") => (Op::Eq, false),
        (false, "ne") => (Op::Ne, false),
        (true, "lt") => (Op::Lt, false),
        (true, "le") => (Op::Le, false),
        (true, "gt") => (Op::Lt, true),
        (true, "ge") => (Op::Le, true),
        _ => return None,
    };
    Some(Comparison { op, is_signed: word.starts_with('s'), is_swapped })
}

fn outcomes(word: &str) -> Option<Outcomes> {
    // Each stands at the number of its set.
    const PREDICATES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];
    PREDICATES.iter().position(|&it| it == word).map(|set| Outcomes::from_bits_retain(set as u8))
}

impl<'a> Parser<'a> {
    pub(super) fn instruction(&mut self) -> Result<Instruction<'a>> {
        let name = self.take_if(Kind::Local)?;
        if name.is_some() {
            self.expect(b'=')?;
        }
        if matches!(self.word(), "tail" | "notail") {
            self.advance()?;
        }
        let (word, mut instruction) = self.opening()?;
        instruction.opcode = self.operation(word, &mut instruction, false)?;
        if instruction.is_relaxed {
            if self.eat_word("syncscope")? {
                self.skip()?;
            }
            if !(self.eat_word("unordered")? || self.eat_word("monotonic")?) {
                refuse!(instruction.at, "atomics ('{word} atomic') but for the orderings 'unordered' and 'monotonic'");
            }
        }
        while self.eat(b',')? {
            match self.word() {
                "align" => instruction.align = Some(self.alignment()?),
                _ if self.token.kind == Kind::Metadata => self.attachment(&mut instruction.attachments)?,
                "addrspace" => refuse!(self.token.at, "a stack in another address space"),
                _ => return self.expected("an alignment or metadata"),
            }
        }
        match name {
            Some(name) if instruction.ty == Types::VOID => fail!(name.at, "this instruction gives no value to name"),
            _ if instruction.ty == Types::VOID => {}
            _ => instruction.result = Some(self.define_local(name)?),
        }
        Ok(instruction)
    }

    pub(super) fn expression(&mut self) -> Result<Instruction<'a>> {
        let (word, mut instruction) = self.opening()?;
        if word != "icmp" {
            self.expect(b'(')?;
        }
        instruction.opcode = self.operation(word, &mut instruction, true)?;
        self.expect(b')').map(|()| instruction)
    }

    /// The name of an operation, and an instruction that has its place and its flags.
    fn opening(&mut self) -> Result<(&'a str, Instruction<'a>)> {
        let (token, mut flags, mut is_relaxed) = (self.take(Kind::Word, "an instruction")?, Flags::empty(), false);
        loop {
            match self.word() {
                "nsw" | "inbounds" | "nusw" => flags |= Flags::NO_SIGNED_WRAP,
                "exact" => flags |= Flags::EXACT,
                "volatile" => flags |= Flags::VOLATILE,
                "nuw" | "disjoint" | "nneg" | "samesign" => {}
                "fast" | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn" | "reassoc" => {}
                "inrange" => _ = self.advance()?,
                "atomic" => is_relaxed = true,
                "inalloca" => refuse!(self.token.at, "'inalloca'"),
                _ => break,
            }
            self.skip()?;
        }
        let instruction = Instruction {
            result: None,
            opcode: Opcode::Unreachable,
            ty: Types::VOID,
            flags: if is_relaxed { flags | Flags::VOLATILE } else { flags },
            is_relaxed,
            align: None,
            operands: Vec::new(),
            labels: Vec::new(),
            attachments: Attachments::default(),
            at: token.at,
        };
        Ok((token.text, instruction))
    }

    /// Takes a comma, if another operand follows it.
    fn eat_comma_before_operand(&mut self) -> Result<bool> {
        if !self.is_at(b',') {
            return Ok(false);
        }
        let next = self.peek()?;
        let is_trailer =
            next.kind == Kind::Metadata || next.kind == Kind::Word && matches!(next.text, "align" | "addrspace");
        if is_trailer { Ok(false) } else { self.eat(b',') }
    }

    /// Adds so many operands with commas between them, and gives the type of the first.
    fn operands(&mut self, instruction: &mut Instruction<'a>, count: usize) -> Result<TypeId> {
        instruction.operands.reserve_exact(count);
        instruction.operands.push(self.operand()?);
        for _ in 1..count {
            self.expect(b',')?;
            instruction.operands.push(self.operand()?);
        }
        Ok(instruction.operands[0].ty)
    }

    /// Two operands of one type, which only a constant expression states twice.
    fn pair(&mut self, instruction: &mut Instruction<'a>, is_constant: bool) -> Result<TypeId> {
        let first = self.operand()?;
        self.expect(b',')?;
        let (ty, second) = (first.ty, if is_constant { self.operand()? } else { self.value(first.ty)? });
        if second.ty != ty {
            fail!(second.at, "both operands must have the type '{}'", self.program.types.spell(ty));
        }
        instruction.operands = vec![first, second];
        Ok(ty)
    }

    fn type_and_comma(&mut self) -> Result<TypeId> {
        let ty = self.ty()?;
        self.expect(b',').map(|()| ty)
    }

    /// Fills in the operands and the type.
    fn operation(&mut self, word: &'a str, it: &mut Instruction<'a>, is_constant: bool) -> Result<Opcode<'a>> {
        let opcode;
        (opcode, it.ty) = match word {
            "load" => {
                let ty = self.type_and_comma()?;
                self.operands(it, 1).map(|_| (Opcode::Load, ty))?
            }
            "store" => self.operands(it, 2).map(|_| (Opcode::Store, Types::VOID))?,
            "getelementptr" => return self.address(it),
            "call" => return self.call(it),
            "phi" => return self.phi(it),
            "icmp" | "fcmp" => return self.compare(word, it, is_constant),
            "br" | "ret" | "switch" | "indirectbr" | "unreachable" => return self.terminator(word, it),
            "extractvalue" | "insertvalue" => return self.field_access(word, it),
            "alloca" => {
                let ty = self.ty()?;
                if self.eat_comma_before_operand()? {
                    self.operands(it, 1)?;
                }
                (Opcode::Alloca(ty), Types::POINTER)
            }
            "select" => self.operands(it, 3).map(|_| (Opcode::Select, it.operands[1].ty))?,
            "resume" => self.operands(it, 1).map(|_| (Opcode::Resume, Types::VOID))?,
            "freeze" => (Opcode::Freeze, self.operands(it, 1)?),
            "fneg" => (Opcode::Float(Op::Neg), self.operands(it, 1)?),
            "extractelement" => self.operands(it, 2).map(|ty| (Opcode::ExtractElement, self.program.types.lane(ty)))?,
            "insertelement" => (Opcode::InsertElement, self.operands(it, 3)?),
            "shufflevector" => {
                let ty = self.operands(it, 3)?;
                let types = &mut self.program.types;
                (Opcode::Shuffle, types.shaped_like(it.operands[2].ty, types.lane(ty)))
            }
            "va_arg" => (Opcode::VaArg, self.operands(it, 1).and_then(|_| self.expect(b',')).and_then(|()| self.ty())?),
            "invoke" | "landingpad" | "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret" => {
                refuse!(it.at, "exceptions ('{word}'); compile with -fno-exceptions, or with -C panic=abort")
            }
            "fence" | "atomicrmw" | "cmpxchg" => refuse!(it.at, "atomics ('{word}')"),
            "callbr" | "musttail" => refuse!(it.at, "'{word}'"),
            _ => match (arithmetic(word), cast(word)) {
                (Some(opcode), _) => (opcode, self.pair(it, is_constant)?),
                (_, Some(cast)) => {
                    self.operands(it, 1)?;
                    self.expect_word("to")?;
                    (Opcode::Cast(cast), self.ty()?)
                }
                _ => fail!(it.at, "expected an instruction, not '{word}'"),
            },
        };
        Ok(opcode)
    }

    fn address(&mut self, it: &mut Instruction<'a>) -> Result<Opcode<'a>> {
        let base = self.type_and_comma()?;
        it.ty = self.operands(it, 1)?;
        while self.eat_comma_before_operand()? {
            let index = self.operand()?;
            it.ty = match self.program.types.is_scalar(it.ty) {
                true => self.program.types.shaped_like(index.ty, it.ty),
                false => it.ty,
            };
            it.operands.push(index);
        }
        Ok(Opcode::Address(base))
    }

    fn compare(&mut self, word: &str, it: &mut Instruction<'a>, is_constant: bool) -> Result<Opcode<'a>> {
        let opcode = match word {
            "icmp" => comparison(self.word()).map(Opcode::Compare),
            _ => outcomes(self.word()).map(Opcode::CompareFloats),
        };
        let Some(opcode) = opcode else { return self.expected("a predicate") };
        self.advance()?;
        if is_constant {
            self.expect(b'(')?;
        }
        let ty = self.pair(it, is_constant)?;
        it.ty = self.program.types.shaped_like(ty, Types::TRUTH);
        Ok(opcode)
    }

    fn phi(&mut self, it: &mut Instruction<'a>) -> Result<Opcode<'a>> {
        it.ty = self.ty()?;
        while self.eat(b'[')? {
            it.operands.push(self.value(it.ty)?);
            self.expect(b',')?;
            it.labels.push(self.local()?);
            self.expect(b']')?;
            self.eat_comma_before_operand()?;
        }
        Ok(Opcode::Phi)
    }

    fn field_access(&mut self, word: &str, it: &mut Instruction<'a>) -> Result<Opcode<'a>> {
        let inserts = word == "insertvalue";
        let whole = self.operands(it, 1 + usize::from(inserts))?;
        let (mut part, mut path) = (whole, Vec::new());
        while self.eat_comma_before_operand()? {
            let (at, index) = (self.token.at, self.number()?);
            let Some(inner) = self.program.types.part(part, index) else {
                fail!(at, "'{}' has no part {index}", self.program.types.spell(part))
            };
            part = inner;
            path.push(index);
        }
        if inserts && it.operands[1].ty != part {
            fail!(it.operands[1].at, "this part has the type '{}'", self.program.types.spell(part));
        }
        it.ty = if inserts { whole } else { part };
        Ok(if inserts { Opcode::InsertValue(path.into()) } else { Opcode::ExtractValue(path.into()) })
    }

    fn label(&mut self) -> Result<LocalId> {
        self.expect_word("label")?;
        self.local()
    }

    fn next_label(&mut self, it: &mut Instruction<'a>) -> Result<()> {
        self.expect(b',')?;
        self.label().map(|label| it.labels.push(label))
    }

    fn terminator(&mut self, word: &str, it: &mut Instruction<'a>) -> Result<Opcode<'a>> {
        match word {
            "unreachable" => return Ok(Opcode::Unreachable),
            "ret" if self.eat_word("void")? => return Ok(Opcode::Return),
            "br" if self.word() == "label" => {
                it.labels.push(self.label()?);
                return Ok(Opcode::Branch);
            }
            _ => self.operands(it, 1)?,
        };
        match word {
            "ret" => Ok(Opcode::Return),
            "br" => self.next_label(it).and_then(|()| self.next_label(it)).map(|()| Opcode::Branch),
            "switch" => {
                self.next_label(it)?;
                self.expect(b'[')?;
                while !self.eat(b']')? {
                    it.operands.push(self.operand()?);
                    self.next_label(it)?;
                }
                Ok(Opcode::Switch)
            }
            _ => {
                self.expect(b',').and_then(|()| self.expect(b'['))?;
                it.labels = self.list(b']', Self::label)?;
                Ok(Opcode::IndirectBranch)
            }
        }
    }

    fn call(&mut self, it: &mut Instruction<'a>) -> Result<Opcode<'a>> {
        let (convention, attributes) = (self.convention()?, self.parameter_attributes(Types::VOID)?);
        let (space, stated) = (self.address_space()?, self.ty()?);
        let (result, variadic) = match self.program.types.get(stated) {
            Type::Function { result, parameters, variadic } => (*result, variadic.then_some(parameters.len() as u32)),
            _ => (stated, None),
        };
        let pointer = self.program.types.intern(Type::Pointer(space));
        let assembly = self.eat_word("asm")?.then(|| self.inline_assembly(it)).transpose()?;
        let callee = assembly.is_none().then(|| self.value(pointer)).transpose()?;
        self.expect(b'(')?;
        let parameters = self.list(b')', |this| {
            let ty = this.ty()?;
            let parameter = this.parameter_attributes(ty)?;
            this.value(ty).map(|argument| it.operands.push(argument)).map(|()| parameter)
        })?;
        if variadic.is_some_and(|named| named as usize > parameters.len()) {
            fail!(it.at, "this call has fewer arguments than its type");
        }
        it.ty = result;
        it.operands.extend(callee);
        let result = Parameter { ty: result, ..attributes };
        let mut prototype = Prototype { convention, result, parameters, variadic, attributes: Attributes::default() };
        while self.is_on_same_line() && self.function_attribute(&mut prototype.attributes)? {}
        if self.is_at(b'[') {
            self.operand_bundles()?;
        }
        Ok(assembly.map_or_else(|| Opcode::Call(Box::new(prototype)), |it| Opcode::Assembly(Box::new(it))))
    }

    /// Those of `llvm.assume` say nothing that the code needs.
    fn operand_bundles(&mut self) -> Result<()> {
        let tag = self.peek()?;
        match tag.text {
            "align" | "nonnull" | "dereferenceable" | "noundef" | "separate_storage" | "cold" | "ignore" => self.skip(),
            name => refuse!(tag.at, "the operand bundle '{name}'"),
        }
    }

    fn inline_assembly(&mut self, it: &mut Instruction<'a>) -> Result<InlineAssembly<'a>> {
        while let Some(word) = self.take_if(Kind::Word)? {
            if matches!(word.text, "inteldialect" | "unwind") {
                refuse!(word.at, "inline assembly with '{}'", word.text);
            }
            it.flags |= if word.text == "sideeffect" { Flags::VOLATILE } else { Flags::empty() };
        }
        let template = self.text()?.0;
        self.expect(b',')?;
        Ok(InlineAssembly { template, constraints: self.text()?.0 })
    }
}
