//! GNU attributes: which ones have a meaning, which can be ignored, and which weir must refuse.

use weir_graph::{self as graph, Duties, Extensions, FloatFormat, FloatName, IntName, Op, Term, TermId, Visibility};

use super::{Checker, Declarator};
use crate::c::diagnostic::{Fault, Result, fail};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::{Kind as TokenKind, Token};
use crate::c::tree::{Attributes, ExpressionId, Marks, SymbolId};
use crate::c::types::{Kind, Type};
use crate::c::warning::Warning;

#[derive(Clone, Copy)]
enum Meaning {
    Mark(Marks),
    /// A mark that may come with a message for each use.
    Notice(Marks),
    Aligned,
    VectorSize,
    Constructor,
    Destructor,
    Section,
    Alias,
    WeakReference,
    Visibility,
    ThreadModel,
    Mode,
    Cleanup,
    Duties(Duties),
    /// It asks for warnings, or allows optimizations that weir does not make.
    Harmless,
    Refused,
}

/// What stands in an attribute's parentheses.
#[derive(Clone, Copy)]
pub(crate) enum Argument {
    None,
    Word(Token),
    Text(Name),
    Expression(ExpressionId),
}

/// How the parser is to read that.
pub(crate) enum ArgumentSyntax {
    Skipped,
    Word,
    Text,
    Expression,
}

fn bare(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

fn meaning(name: &str, extensions: &Extensions) -> Option<Meaning> {
    if let Some(&(_, duties)) = extensions.attributes.iter().find(|known| known.0 == bare(name)) {
        return Some(Meaning::Duties(duties));
    }
    Some(match bare(name) {
        "progmem" if extensions.flash => Meaning::Mark(Marks::IN_FLASH),
        "gnu_inline" => Meaning::Mark(Marks::GNU_INLINE),
        "always_inline" => Meaning::Mark(Marks::ALWAYS_INLINE),
        "noinline" | "noipa" => Meaning::Mark(Marks::NO_INLINE),
        "noreturn" | "_Noreturn" => Meaning::Mark(Marks::NO_RETURN),
        "returns_twice" => Meaning::Mark(Marks::RETURNS_TWICE),
        "cold" => Meaning::Mark(Marks::COLD),
        "const" | "__const" => Meaning::Mark(Marks::CONST),
        "pure" => Meaning::Mark(Marks::PURE),
        "weak" => Meaning::Mark(Marks::WEAK),
        "used" => Meaning::Mark(Marks::USED),
        "unused" | "maybe_unused" => Meaning::Mark(Marks::UNUSED),
        "common" => Meaning::Mark(Marks::COMMON),
        "nocommon" => Meaning::Mark(Marks::NO_COMMON),
        "packed" => Meaning::Mark(Marks::PACKED),
        "may_alias" => Meaning::Mark(Marks::MAY_ALIAS),
        "transparent_union" => Meaning::Mark(Marks::TRANSPARENT_UNION),
        "no_stack_protector" => Meaning::Mark(Marks::UNGUARDED),
        "musttail" => Meaning::Mark(Marks::MUST_TAIL),
        "deprecated" => Meaning::Notice(Marks::DEPRECATED),
        "unavailable" => Meaning::Notice(Marks::UNAVAILABLE),
        "tls_model" => Meaning::ThreadModel,
        "aligned" => Meaning::Aligned,
        "vector_size" => Meaning::VectorSize,
        "constructor" => Meaning::Constructor,
        "destructor" => Meaning::Destructor,
        "alias" => Meaning::Alias,
        "weakref" => Meaning::WeakReference,
        "section" => Meaning::Section,
        "visibility" => Meaning::Visibility,
        "mode" => Meaning::Mode,
        "cleanup" => Meaning::Cleanup,
        "nothrow"
        | "leaf"
        | "nonnull"
        | "access"
        | "alloc_align"
        | "alloc_size"
        | "artificial"
        | "assume_aligned"
        | "designated_init"
        | "error"
        | "externally_visible"
        | "fallthrough"
        | "flatten"
        | "format"
        | "format_arg"
        | "gcc_struct"
        | "hot"
        | "malloc"
        | "no_icf"
        | "no_instrument_function"
        | "no_sanitize"
        | "no_profile_instrument_function"
        | "no_sanitize_address"
        | "no_sanitize_thread"
        | "no_sanitize_undefined"
        | "no_address_safety_analysis"
        | "no_split_stack"
        | "noclone"
        | "nonstring"
        | "noplt"
        | "optimize"
        | "returns_nonnull"
        | "sentinel"
        | "sysv_abi"
        | "cdecl"
        | "target"
        | "warn_unused_result"
        | "warning"
        | "nodiscard"
        | "reproducible"
        | "unsequenced"
        | "warn_if_not_aligned" => Meaning::Harmless,
        "ifunc"
        | "symver"
        | "naked"
        | "OS_main"
        | "OS_task"
        | "critical"
        | "wakeup"
        | "reentrant"
        | "io"
        | "io_low"
        | "address"
        | "interrupt"
        | "signal"
        | "progmem"
        | "ms_abi"
        | "ms_struct"
        | "regparm"
        | "scalar_storage_order"
        | "target_clones"
        | "copy"
        | "noinit"
        | "persistent"
        | "retain"
        | "no_caller_saved_registers"
        | "force_align_arg_pointer"
        | "ext_vector_type" => Meaning::Refused,
        _ => return None,
    })
}

/// The answer of `__has_attribute`.
pub(crate) fn has_attribute(name: &str, extensions: &Extensions) -> bool {
    let is_idle = matches!(bare(name), "target" | "error" | "warning")
        || (bare(name) == "musttail" && extensions.lacks_tail_calls);
    !is_idle && !matches!(meaning(name, extensions), None | Some(Meaning::Refused))
}

impl Checker<'_> {
    pub(crate) fn argument_syntax(&self, name: Token) -> ArgumentSyntax {
        match meaning(&self.names.text(name.name), &self.options.extensions) {
            Some(Meaning::Duties(Duties::HANDLER)) if self.options.extensions.vectors.is_some() => {
                ArgumentSyntax::Expression
            }
            Some(
                Meaning::Aligned | Meaning::VectorSize | Meaning::Constructor | Meaning::Destructor | Meaning::Cleanup,
            ) => ArgumentSyntax::Expression,
            Some(
                Meaning::Section
                | Meaning::Alias
                | Meaning::WeakReference
                | Meaning::Visibility
                | Meaning::ThreadModel
                | Meaning::Notice(_),
            ) => ArgumentSyntax::Text,
            Some(Meaning::Mode) => ArgumentSyntax::Word,
            _ => ArgumentSyntax::Skipped,
        }
    }

    pub(crate) fn attribute(&mut self, name: Token, argument: Argument, into: &mut Attributes) -> Result<()> {
        let Some(meaning) = meaning(&self.names.text(name.name), &self.options.extensions) else {
            self.warn(
                Warning::ATTRIBUTES,
                name.place,
                format!("the unknown attribute '{}' is ignored", self.names.text(name.name)),
            );
            return Ok(());
        };
        match (meaning, argument) {
            (Meaning::Notice(mark), Argument::Text(text)) => {
                (into.marks, into.notice) = (into.marks | mark, Some(text))
            }
            (Meaning::Mark(mark) | Meaning::Notice(mark), _) => into.marks |= mark,
            (Meaning::Harmless, _) => {}
            (Meaning::Duties(_), Argument::Expression(vector)) => self.add_vector(vector, into)?,
            (Meaning::Duties(duties), _) => into.duties |= duties,
            (Meaning::Refused, _) => {
                if bare(&self.names.text(name.name)) == "ifunc" {
                    into.marks |= Marks::DEFINES;
                }
                into.refused = Some(Fault::unsupported(
                    name.place,
                    &format!("the attribute '{}'", bare(&self.names.text(name.name))),
                ));
            }
            (Meaning::Aligned, Argument::Expression(bytes)) => self.align_to(bytes, into)?,
            (Meaning::Aligned, _) => {
                let widest = self.types.graph.intern(graph::Type::Int(IntName::Exact { bits: 128, signed: true }));
                let bytes = self.types.graph.term(Term::AlignOf(widest));
                self.raise_alignment(bytes, into);
            }
            (Meaning::VectorSize, Argument::Expression(bytes)) => {
                into.vector_size = Some(self.integer_term(bytes, "a vector's size")?)
            }
            (Meaning::Constructor, _) => into.constructor = Some(self.table_section(".init_array", argument)?),
            (Meaning::Destructor, _) => into.destructor = Some(self.table_section(".fini_array", argument)?),
            (Meaning::Section, Argument::Text(section)) => into.section = Some(section),
            (Meaning::Alias, Argument::Text(target)) => into.alias = Some(target),
            (Meaning::WeakReference, _) => {
                into.marks |= Marks::WEAK | Marks::WEAK_REFERENCE;
                if let Argument::Text(target) = argument {
                    into.alias = Some(target);
                }
            }
            (Meaning::Visibility, Argument::Text(word)) => into.visibility = Some(self.visibility(word, name.place)?),
            (Meaning::ThreadModel, Argument::Text(word)) => match self.names.bytes(word) {
                b"global-dynamic" | b"local-dynamic" => {}
                b"initial-exec" | b"local-exec" => into.marks |= Marks::INITIAL_EXEC,
                _ => fail!(name.place, "\"{}\" is no model of thread-local storage", self.names.text(word)),
            },
            (Meaning::Mode, Argument::Word(mode)) => into.mode = Some(mode.name),
            (Meaning::Cleanup, _) if self.options.exceptions => {
                return Err(Fault::unsupported(name.place, "the attribute 'cleanup' under '-fexceptions'"));
            }
            (Meaning::Cleanup, Argument::Expression(function)) => into.cleanup = Some(function),
            _ => fail!(name.place, "the attribute '{}' needs an argument", self.names.text(name.name)),
        }
        Ok(())
    }

    /// Objects to the use of a function or a static object that is deprecated or unavailable.
    pub(super) fn check_use(&mut self, symbol: SymbolId, name: Token) -> Result<()> {
        let Attributes { marks, notice, .. } = self.program.symbols[symbol].attributes;
        if marks.intersects(Marks::DEPRECATED | Marks::UNAVAILABLE) {
            let (text, why) =
                (self.names.text(name.name), notice.map(|it| format!(": {}", self.names.text(it))).unwrap_or_default());
            if marks.contains(Marks::UNAVAILABLE) {
                fail!(name.place, "'{text}' is unavailable{why}");
            }
            self.warn(Warning::DEPRECATED, name.place, format!("'{text}' is deprecated{why}"));
        }
        Ok(())
    }

    /// Heeds those options of an `optimize` attribute or pragma that give undefined code a meaning.
    pub(crate) fn optimize_options(&mut self, name: Token, arguments: &[Token]) {
        if bare(&self.names.text(name.name)) != "optimize" {
            return;
        }
        for argument in arguments.iter().filter(|argument| argument.kind == TokenKind::String) {
            for option in self.names.text(argument.name).split(['"', ',', ' ']) {
                match option.strip_prefix("-f").unwrap_or(option) {
                    "no-strict-aliasing" => self.program.no_strict_aliasing = true,
                    "wrapv" | "no-strict-overflow" => self.program.wrapping = true,
                    _ => {}
                }
            }
        }
    }

    /// Heeds `format(printf, FORMAT, FIRST)`. Other archetypes are not checked.
    pub(crate) fn note_format(&self, name: Token, arguments: &[Token], into: &mut Attributes) {
        let word = |token: &Token| bare(&self.names.text(token.name)).to_owned();
        if let [_, archetype, _, format, _, first, _] = arguments
            && word(&name) == "format"
            && matches!(word(archetype).as_str(), "printf" | "gnu_printf")
        {
            into.format = word(format).parse().ok().zip(word(first).parse().ok());
        }
    }

    /// Enforces C's constraints on `_Alignas`. `forbidden` names what is declared, if that cannot have one.
    pub(super) fn check_alignas(&mut self, ty: Type, declarator: &Declarator, forbidden: Option<&str>) -> Result<()> {
        let Declarator { place, ref attributes, .. } = *declarator;
        if !attributes.marks.contains(Marks::ALIGNAS) {
            return Ok(());
        }
        if let Some(what) = forbidden {
            fail!(place, "{what} cannot have '_Alignas'");
        }
        let Some(asked) = attributes.align.filter(|_| self.types.is_complete(ty)) else { return Ok(()) };
        let natural = self.alignment(ty, place)?;
        if self.types.peek(asked) < self.types.peek(natural) {
            fail!(place, "'_Alignas' cannot lower the alignment of '{}'", self.describe(ty));
        }
        Ok(())
    }

    fn table_section(&mut self, table: &str, priority: Argument) -> Result<Name> {
        let Argument::Expression(priority) = priority else { return Ok(self.names.intern(table.as_bytes())) };
        match self.integer_answer(priority, "a priority")? {
            priority @ 0..=65535 => Ok(self.names.intern(format!("{table}.{priority:05}").as_bytes())),
            _ => fail!(self.place_of(priority), "a priority must be from 0 to 65535"),
        }
    }

    pub(crate) fn visibility(&self, word: Name, place: Place) -> Result<Visibility> {
        match self.names.bytes(word) {
            b"default" => Ok(Visibility::Default),
            b"hidden" | b"internal" => Ok(Visibility::Hidden),
            b"protected" => Ok(Visibility::Protected),
            _ => fail!(place, "a visibility must be 'default', 'hidden', 'protected' or 'internal'"),
        }
    }

    /// `aligned(bytes)` or `_Alignas(bytes)`.
    pub(crate) fn align_to(&mut self, bytes: ExpressionId, into: &mut Attributes) -> Result<()> {
        const MAX_ALIGNMENT: i128 = 1 << 28;
        let term = self.integer_term(bytes, "an alignment")?;
        match self.types.peek(term) {
            0 => {}
            value @ 1..=MAX_ALIGNMENT if value.count_ones() == 1 => {
                let size = self.types.plain_term(self.types.size);
                let term = self.types.graph.term(Term::Unary(Op::Convert, size, term));
                self.raise_alignment(term, into);
            }
            _ => fail!(self.place_of(bytes), "an alignment must be a power of two, at most {MAX_ALIGNMENT}"),
        }
        Ok(())
    }

    pub(crate) fn raise_alignment(&mut self, bytes: TermId, into: &mut Attributes) {
        into.align = Some(into.align.map_or(bytes, |earlier| self.types.larger(earlier, bytes)));
    }

    /// Adds what `more` says to `into`.
    pub(crate) fn merge_attributes(&mut self, into: &mut Attributes, more: &Attributes) {
        into.marks |= more.marks;
        into.duties |= more.duties;
        into.vectors |= more.vectors;
        if let Some(bytes) = more.align {
            self.raise_alignment(bytes, into);
        }
        into.visibility = into.visibility.or(more.visibility);
        into.section = more.section.or(into.section);
        into.assembly_name = more.assembly_name.or(into.assembly_name);
        into.alias = more.alias.or(into.alias);
        into.notice = more.notice.or(into.notice);
        into.constructor = more.constructor.or(into.constructor);
        into.destructor = more.destructor.or(into.destructor);
        into.cleanup = more.cleanup.or(into.cleanup);
        into.format = more.format.or(into.format);
        into.mode = more.mode.or(into.mode);
        into.vector_size = more.vector_size.or(into.vector_size);
        into.refused = into.refused.take().or_else(|| more.refused.clone());
    }

    /// Applies `mode` and `vector_size`, which replace the type that they are given.
    pub(super) fn retype(&mut self, ty: Type, attributes: &Attributes, place: Place) -> Result<Type> {
        if let Some(bytes) = attributes.vector_size {
            let element = self.retype(ty, &Attributes { mode: attributes.mode, ..Attributes::default() }, place)?;
            return self.vector_of_size(element, bytes, place);
        }
        let Some(mode) = attributes.mode else { return Ok(ty) };
        let signed = self.types.integer(ty).map(|name| self.types.model().integer(name).1);
        let exact = |bits, signed| IntName::Exact { bits, signed };
        let name = match (bare(&self.names.text(mode)), signed, self.types.kind(ty)) {
            (.., Kind::Unsupported(_)) => return Ok(ty),
            ("QI" | "byte", Some(signed), _) => exact(8, signed),
            ("HI", Some(signed), _) => exact(16, signed),
            ("SI", Some(signed), _) => exact(32, signed),
            ("DI", Some(signed), _) => exact(64, signed),
            ("TI", Some(signed), _) if self.types.model().has_int128 => exact(128, signed),
            ("word" | "pointer" | "unwind_word", Some(signed), _) => {
                if signed {
                    IntName::IntPtr
                } else {
                    IntName::UIntPtr
                }
            }
            ("SF", _, Kind::Float(_)) => return Ok(self.types.make(Kind::Float(FloatName::Float))),
            ("DF", _, Kind::Float(_)) if self.types.model().double == FloatFormat::Binary64 => {
                return Ok(self.types.make(Kind::Float(FloatName::Double)));
            }
            (mode, ..) => {
                return Err(Fault::unsupported(place, &format!("the mode '{mode}' for '{}'", self.describe(ty))));
            }
        };
        Ok(self.types.integer_type(name).with(ty.qualifiers))
    }

    /// Applies the attributes that a typedef or a type name passes on to its type.
    pub(super) fn decorate(&mut self, ty: Type, attributes: &Attributes) -> Type {
        if attributes.refused.is_some() {
            let term = self.types.term(ty);
            return self.types.symbolic(Kind::Unsupported("an attribute of this type"), self.types.graph[term]);
        }
        if let (Kind::Record(tag), true) = (self.types.kind(ty), attributes.marks.contains(Marks::TRANSPARENT_UNION)) {
            self.types.tags[tag].transparent = self.types.tags[tag].is_union();
        }
        let may_alias = attributes.marks.contains(Marks::MAY_ALIAS);
        let (in_flash, says_signed) =
            (attributes.marks.contains(Marks::IN_FLASH), attributes.marks.contains(Marks::SAYS_SIGNED));
        if attributes.align.is_none() && !may_alias && !in_flash && !says_signed {
            return ty;
        }
        self.types.variant(ty, |entry| {
            (entry.align, entry.may_alias) = (attributes.align.or(entry.align), entry.may_alias | may_alias);
            (entry.in_flash, entry.says_signed) = (entry.in_flash | in_flash, entry.says_signed | says_signed);
        })
    }
}
