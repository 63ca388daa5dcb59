//! Parses a module's header: its types, terms, records, signatures, globals and assumptions.

use rustc_hash::FxHashMap;

use super::check::{Offsets, check};
use super::lexer::{Lexer, Parsed};
use super::words::*;
use super::{VERSION, parse_function};
use crate::{
    Assembly, AssemblyId, AssemblyOperand, Assumption, Binding, Bits, Callable, Claim, Data, DataModel, Global,
    GlobalId, GlobalKind, Image, ImageAddress, Initializer, Layout, Location, Member, Module, Record, RecordId,
    ReservedRegister, Shape, Signature, SignatureId, Term, TermId, Type, TypeId, bind,
};

/// How deep an initializer may nest.
const INITIALIZER_DEPTH: u32 = 1000;

/// Reads a module, and verifies it as far as that can be done without a target.
pub fn parse(text: &[u8]) -> Parsed<Module> {
    read(text).map(|scope| scope.module)
}

/// Reads a module, and checks all of it for a target. One that cannot be bound to that is left for `bind` to refuse.
///
/// A text that lists no source files is its own source, under `name`, so that later messages have its lines too.
pub fn parse_for(name: &str, text: &[u8], model: DataModel, macros: bind::Macros) -> Parsed<Module> {
    let Scope { mut module, offsets, .. } = read(text)?;
    let layout = Layout::new(model, &module.types);
    let is_for_model = module.binding.as_ref().is_none_or(|it| !it.lowered && it.model == layout.model.name);
    if is_for_model && bind::check_assumptions(&module, &layout, macros).is_ok() {
        check(&module, &layout, &offsets).map_err(|(offset, message)| Lexer::new(text).error_at(offset, message))?;
    }
    if module.files.is_empty() {
        module.files.push(name.to_owned());
        place_in_text(&mut module, text, &offsets);
    }
    Ok(module)
}

fn place_in_text(module: &mut Module, text: &[u8], offsets: &Offsets) {
    let ends = text.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(offset, _)| offset + 1);
    let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
    let place = |offset: usize| {
        let line = starts.partition_point(|&start| start <= offset);
        Location { file: 0, line: line as u32, column: (offset - starts[line - 1] + 1).try_into().unwrap_or(u16::MAX) }
    };
    module.globals.iter_mut().zip(&offsets.globals).for_each(|(global, &offset)| global.at = place(offset));
    for (function, (_, nodes)) in module.functions.iter_mut().zip(&offsets.functions) {
        nodes.iter().for_each(|(&id, &offset)| function[id].at = place(offset));
    }
}

fn read(text: &[u8]) -> Parsed<Scope<'_>> {
    let lexer = &mut Lexer::new(text);
    if !lexer.eat("weir") {
        return lexer.expected("`weir`, with which a graph begins");
    }
    let version: u32 = lexer.number()?;
    if !(1..=VERSION).contains(&version) {
        return lexer.reject(format!("this graph has version {version}, but this weir reads versions 1 to {VERSION}"));
    }
    let binding = match lexer.one_of(&[("bound", false), ("lowered", true)]) {
        Some(lowered) => Some(Binding { model: lexer.string()?, lowered }),
        None => lexer.expect("portable").map(|()| None)?,
    };
    let assumptions = if binding.is_none() { implied_assumptions(version) } else { Vec::new() };
    let is_low_level = lexer.eat("low_level");
    let module = Module { binding, assumptions, is_low_level, is_foreign: true, ..Module::default() };
    let mut scope = Scope { version, module, ..Scope::default() };
    while !lexer.eat("end") {
        let start = lexer.offset;
        scope.item(lexer)?;
        let Scope { module, offsets, .. } = &mut scope;
        offsets.definitions.resize(module.types.definitions().len(), start);
        offsets.signatures.resize(module.types.signatures().len(), start);
        offsets.globals.resize(module.globals.len(), start);
    }
    if lexer.at_end() { Ok(scope) } else { lexer.expected("nothing after `end`") }
}

/// A release records no assumption where all the targets that it knows agree, so its files are for those alone.
fn implied_assumptions(version: u32) -> Vec<Assumption> {
    let claims = match version {
        1 => vec![Claim::Model("x86_64".into())],
        2 => ["aarch64", "riscv64", "riscv32"].map(|name| Claim::NotModel(name.into())).into(),
        _ => Vec::new(),
    };
    let about = format!("a graph of version {version} is older than that target, so emit it again");
    claims.into_iter().map(|claim| Assumption::new(claim, about.clone(), Location::NONE)).collect()
}

/// Definitions of one kind by their names.
pub(super) struct Names<'a, T>(FxHashMap<&'a str, T>);

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Names(FxHashMap::default())
    }
}

impl<'a, T: Copy> Names<'a, T> {
    pub(super) fn get(&self, lexer: &mut Lexer) -> Parsed<T> {
        let name = lexer.word()?;
        self.0.get(name).map_or_else(|| lexer.reject(format!("`{name}` is not defined before this")), |&it| Ok(it))
    }

    pub(super) fn define(&mut self, lexer: &Lexer, name: &'a str, value: T) -> Parsed<()> {
        self.0.insert(name, value).map_or(Ok(()), |_| lexer.reject(format!("`{name}` is defined twice")))
    }
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    version: u32,
    pub(super) module: Module,
    types: Names<'a, TypeId>,
    pub(super) terms: Names<'a, TermId>,
    pub(super) records: Names<'a, RecordId>,
    pub(super) signatures: Names<'a, SignatureId>,
    pub(super) assemblies: Names<'a, AssemblyId>,
    globals: FxHashMap<String, GlobalId>,
    pub(super) offsets: Offsets,
    with_body: rustc_hash::FxHashSet<GlobalId>,
}

impl<'a> Scope<'a> {
    fn item(&mut self, lexer: &mut Lexer<'a>) -> Parsed<()> {
        let kind = lexer.word().or_else(|_| lexer.expected("a definition or `end`"))?;
        match kind {
            "file" => self.module.files.push(lexer.string()?),
            "type" | "term" | "record" | "signature" | "assembly" => self.definition(kind, lexer)?,
            "file_assembly" => self.module.file_assembly.push(lexer.string()?),
            "reserve" => {
                let (name, ty, at) = (lexer.string()?, self.ty(lexer)?, lexer.place(self.module.files.len())?);
                self.module.reserved_registers.push(ReservedRegister { name, ty, at });
            }
            "global" => self.global(lexer)?,
            "initialize" => {
                let (start, global) = (lexer.last, self.symbol(lexer)?);
                if self.offsets.initializers.insert(global, start).is_some() {
                    return lexer.reject("this is initialized twice");
                }
                lexer.expect("=")?;
                let contents = self.initializer(lexer, INITIALIZER_DEPTH)?;
                let GlobalKind::Data(data) = &mut self.module[global].kind else {
                    return lexer.reject("a function has no initializer");
                };
                data.contents = contents;
            }
            "assume" => {
                let (claim, about) = (self.claim(lexer)?, lexer.keyed("about", Lexer::string)?.unwrap_or_default());
                let waived = lexer.keyed("waived", |it| it.list(Lexer::string))?.unwrap_or_default();
                self.module.assumptions.push(Assumption {
                    claim,
                    about,
                    waived,
                    at: lexer.place(self.module.files.len())?,
                });
            }
            "function" => {
                let global = self.symbol(lexer)?;
                if self.module[global].callable().is_none() || !self.with_body.insert(global) {
                    return lexer.reject("this is no function, or has a body already");
                }
                let function = parse_function::parse(self, lexer, global)?;
                self.module.functions.push(function);
            }
            _ => return lexer.reject(format!("`{kind}` begins no definition")),
        }
        Ok(())
    }

    fn claim(&mut self, lexer: &mut Lexer) -> Parsed<Claim> {
        // Before these words had a meaning, each could name a term.
        let mut after = *lexer;
        let (word, names_term) = (after.word()?, after.eat("="));
        if names_term {
            let term = self.terms.get(lexer)?;
            return Ok(Claim::Equals(term, Bits::new(lexer.expect("=").and_then(|()| lexer.bits())?)));
        }
        *lexer = after;
        Ok(match word {
            "model" => Claim::Model(lexer.string()?),
            "not" => Claim::NotModel(lexer.expect("model").and_then(|()| lexer.string())?),
            "macro" => match (lexer.string()?, lexer.keyed("=", Lexer::string)?) {
                (name, None) => lexer.expect("undefined").map(|()| Claim::Macro(name, None))?,
                (name, body) => Claim::Macro(name, body),
            },
            "type" => match (self.ty(lexer)?, lexer.expect("=").map(|()| lexer.one_of(TYPES))?) {
                (ty, Some(Type::Int(name))) => Claim::Standard(ty, name),
                _ => return lexer.reject("expected an integer type"),
            },
            _ => return lexer.reject("expected a term and `=`, `type`, `macro`, `model` or `not model`"),
        })
    }

    fn definition(&mut self, kind: &str, lexer: &mut Lexer<'a>) -> Parsed<()> {
        let name = lexer.word()?;
        let named_at = *lexer;
        lexer.expect("=")?;
        match kind {
            "type" => {
                let ty = self.compound_type(lexer)?;
                self.types.define(&named_at, name, self.module.types.intern(ty))
            }
            "term" => {
                let term = self.term(lexer)?;
                self.terms.define(&named_at, name, self.module.types.term(term))
            }
            "record" => {
                let record = self.record(lexer)?;
                self.module.types.check_bases(&record).or_else(|message| named_at.reject(message))?;
                self.records.define(&named_at, name, self.module.types.record(record))
            }
            "assembly" => {
                let assembly = self.assembly(lexer)?;
                assembly.check().or_else(|message| named_at.reject(message))?;
                self.assemblies.define(&named_at, name, self.module.types.assembly(assembly))
            }
            _ => {
                let (parameters, result) = (lexer.list(|it| self.ty(it))?, self.ty(lexer)?);
                let variadic = lexer.keyed("variadic", Lexer::number::<u32>)?;
                if variadic.is_some_and(|named| named as usize > parameters.len()) {
                    return lexer.reject("there are not so many parameters");
                }
                self.signatures.define(
                    &named_at,
                    name,
                    self.module.types.signature(Signature {
                        parameters,
                        result,
                        variadic,
                        unprototyped: lexer.eat("unprototyped"),
                    }),
                )
            }
        }
    }

    pub(super) fn ty(&mut self, lexer: &mut Lexer) -> Parsed<TypeId> {
        lexer.one_of(TYPES).map_or_else(|| self.types.get(lexer), |ty| Ok(self.module.types.intern(ty)))
    }

    fn compound_type(&mut self, lexer: &mut Lexer) -> Parsed<Type> {
        Ok(match lexer.word()? {
            "promoted" => Type::Promoted(self.ty(lexer)?),
            "promoted_field" => Type::PromotedField(self.ty(lexer)?, lexer.number()?),
            "common" => Type::Common(self.ty(lexer)?, self.ty(lexer)?),
            "unsigned" => Type::Unsigned(self.ty(lexer)?),
            "literal" => Type::Literal {
                bits: lexer.number()?,
                longs: lexer.number()?,
                decimal: lexer.eat("decimal"),
                unsigned: lexer.eat("unsigned"),
            },
            "enum" => {
                Type::Enum { bits: lexer.number()?, negative: lexer.eat("negative"), packed: lexer.eat("packed") }
            }
            "sized" => Type::Sized { bits: self.terms.get(lexer)?, signed: !lexer.eat("unsigned") },
            "array" => Type::Array(self.ty(lexer)?, self.terms.get(lexer)?),
            "record" => Type::Record(self.records.get(lexer)?),
            "aligned" => Type::Aligned(self.ty(lexer)?, self.terms.get(lexer)?),
            other => return lexer.reject(format!("`{other}` is no kind of type")),
        })
    }

    /// A record, and the number of one of its members.
    pub(super) fn member(&self, lexer: &mut Lexer) -> Parsed<(RecordId, u32)> {
        let (record, index) = (self.records.get(lexer)?, lexer.number::<u32>()?);
        if (index as usize) < self.module.types[record].members.len() {
            Ok((record, index))
        } else {
            lexer.reject("there is no such member")
        }
    }

    fn term(&mut self, lexer: &mut Lexer) -> Parsed<Term> {
        Ok(match lexer.word()? {
            "integer" => Term::Int(self.ty(lexer)?, Bits::new(lexer.bits()?)),
            "real" => Term::Float(self.ty(lexer)?, lexer.string()?.into()),
            "sizeof" => Term::SizeOf(self.ty(lexer)?),
            "data_sizeof" => Term::DataSizeOf(self.ty(lexer)?),
            "alignof" => Term::AlignOf(self.ty(lexer)?),
            "offsetof" => self.member(lexer).map(|(record, index)| Term::OffsetOf(record, index))?,
            "min" => Term::Min(self.ty(lexer)?),
            "max" => Term::Max(self.ty(lexer)?),
            "choose" => Term::Choose(self.terms.get(lexer)?, self.terms.get(lexer)?, self.terms.get(lexer)?),
            other => {
                let Some(op) = operation_named(other) else {
                    return lexer.reject(format!("`{other}` is no kind of term"));
                };
                let (ty, first) = (self.ty(lexer)?, self.terms.get(lexer)?);
                lexer
                    .keyed(",", |it| self.terms.get(it))?
                    .map_or(Term::Unary(op, ty, first), |second| Term::Binary(op, ty, first, second))
            }
        })
    }

    fn record(&mut self, lexer: &mut Lexer) -> Parsed<Record> {
        let Some(union) = lexer.one_of(&[("struct", false), ("union", true)]) else {
            return lexer.expected("`struct` or `union`");
        };
        let (name, pack, align) =
            (lexer.string()?, lexer.keyed("pack", Lexer::number)?, lexer.keyed("align", |it| self.terms.get(it))?);
        let traits = std::iter::from_fn(|| lexer.one_of(TRAITS)).collect();
        let members = lexer.list(|lexer| {
            let (name, ty) = (lexer.string()?, self.ty(lexer)?);
            let (width, align) =
                (lexer.keyed("width", |it| self.terms.get(it))?, lexer.keyed("align", |it| self.terms.get(it))?);
            Ok(Member {
                name,
                ty,
                width,
                align,
                packed: lexer.eat("packed"),
                flexible: lexer.eat("flexible") || self.was_flexible(ty, lexer),
                base: lexer.eat("base"),
            })
        })?;
        Ok(Record { name, union, members, pack, align, traits })
    }

    /// Before version 3 nothing marked a flexible array member, and any empty array at the end was passed as one.
    fn was_flexible(&self, ty: TypeId, lexer: &Lexer) -> bool {
        let (types, is_last) = (&self.module.types, lexer.peek() == ")");
        let is_zero = |count: TermId| matches!(types[count], Term::Int(_, bits) if bits.get() == 0);
        self.version < 3 && is_last && matches!(types[ty], Type::Array(_, count) if is_zero(count))
    }

    fn assembly(&mut self, lexer: &mut Lexer) -> Parsed<Assembly> {
        let Some(kind) = lexer.one_of(ASSEMBLY_KINDS) else { return lexer.expected("a kind of assembly") };
        let text = lexer.string()?;
        let operands = lexer.list(|lexer| {
            Ok(AssemblyOperand {
                constraint: lexer.string()?,
                ty: self.ty(lexer)?,
                name: lexer.keyed("named", Lexer::string)?.unwrap_or_default(),
                register: lexer.keyed("in", Lexer::string)?,
                by_address: lexer.eat("by_address"),
            })
        })?;
        lexer.expect("clobbers")?;
        Ok(Assembly { kind, text, operands, clobbers: lexer.list(Lexer::string)? })
    }

    pub(super) fn shape(&mut self, lexer: &mut Lexer) -> Parsed<Shape> {
        match lexer.keyed("bytes", |it| Ok((it.number()?, it.number::<u64>()?)))? {
            Some((size, align)) if align.is_power_of_two() => Ok(Shape::Bytes { size, align }),
            Some(_) => lexer.reject("an alignment is a power of two"),
            None if self.module.binding.is_some() => lexer.expected("`bytes`, since the graph is bound"),
            None => self.ty(lexer).map(Shape::Typed),
        }
    }

    pub(super) fn symbol(&self, lexer: &mut Lexer) -> Parsed<GlobalId> {
        lexer.expect("@")?;
        let name = lexer.string()?;
        self.globals
            .get(&name)
            .map_or_else(|| lexer.reject(format!("`{name}` is not declared before this")), |&it| Ok(it))
    }

    fn global(&mut self, lexer: &mut Lexer) -> Parsed<()> {
        lexer.expect("@")?;
        let name = lexer.string()?;
        if name.is_empty()
            || name.contains('\0')
            || self.globals.insert(name.clone(), self.module.globals.next_idx()).is_some()
        {
            return lexer.reject("this is no name for a symbol, or is declared twice");
        }
        let Some(linkage) = lexer.one_of(LINKAGES) else { return lexer.expected("a linkage") };
        let (visibility, used) = (lexer.one_of(VISIBILITIES).unwrap_or_default(), lexer.eat("used"));
        let section = lexer.keyed("section", Lexer::string)?;
        let alias_of = lexer.keyed("alias", |it| self.symbol(it))?;
        let is_fit = |it: &Global| it.used && it.linkage.is_defined_here() && it.linkage != crate::Linkage::Common;
        if alias_of.is_some_and(|it| linkage.is_defined_here() || !self.module.globals.get(it).is_some_and(is_fit)) {
            return lexer.reject("an alias must be imported, and name an earlier global that is defined and used");
        }
        let kind = if lexer.eat("callable") {
            let (signature, inlining) = (self.signatures.get(lexer)?, lexer.one_of(INLININGS).unwrap_or_default());
            GlobalKind::Function(Callable {
                signature,
                inlining,
                cold: lexer.eat("cold"),
                effects: lexer.one_of(EFFECTS).unwrap_or_default(),
                align: match lexer.keyed("align", Lexer::number::<u32>)? {
                    Some(bytes) if !bytes.is_power_of_two() || bytes > 1 << 28 => {
                        return lexer.reject("an alignment must be a power of two, at most 268435456");
                    }
                    align => align,
                },
                duties: std::iter::from_fn(|| lexer.one_of(DUTIES)).collect(),
                rounding: lexer.one_of(ROUNDINGS),
                unguarded: lexer.eat("unguarded"),
            })
        } else {
            lexer.expect("data")?;
            GlobalKind::Data(Data {
                shape: self.shape(lexer)?,
                constant: lexer.eat("constant"),
                in_flash: lexer.eat("flash"),
                thread_local: lexer.one_of(THREAD_MODELS),
                contents: Initializer::Zero,
            })
        };
        if linkage == crate::Linkage::Common && matches!(kind, GlobalKind::Data(Data { thread_local: Some(_), .. })) {
            return lexer.reject("a thread-local object cannot be common");
        }
        let at = lexer.place(self.module.files.len())?;
        self.module.globals.push(Global { name, linkage, visibility, section, used, alias_of, at, kind });
        Ok(())
    }

    fn initializer(&self, lexer: &mut Lexer, depth: u32) -> Parsed<Initializer> {
        let Some(depth) = depth.checked_sub(1) else {
            return lexer.reject(format!("initializers nest more than {INITIALIZER_DEPTH} deep"));
        };
        Ok(if lexer.peek() == "@" {
            Initializer::Address(self.symbol(lexer)?, lexer.keyed("plus", |it| self.terms.get(it))?)
        } else if lexer.eat("zero") {
            Initializer::Zero
        } else if lexer.eat("integers") {
            Initializer::Integers(lexer.list(Lexer::number)?)
        } else if lexer.eat("elements") {
            Initializer::Elements(lexer.list(|it| it.pair(|it| self.initializer(it, depth)))?)
        } else if lexer.eat("members") {
            Initializer::Members(lexer.list(|it| it.pair(|it| self.initializer(it, depth)))?)
        } else if self.module.binding.is_some() && lexer.eat("image") {
            let bytes = lexer.bytes()?;
            let addresses = lexer.list(|lexer| {
                let (offset, target) = lexer.pair(|it| self.symbol(it))?;
                Ok(ImageAddress { offset, target, addend: lexer.keyed("plus", Lexer::number)?.unwrap_or(0) })
            })?;
            Initializer::Image(Image { bytes, addresses })
        } else {
            Initializer::Scalar(self.terms.get(lexer)?)
        })
    }
}
