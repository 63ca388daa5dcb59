//! The functions of the C library that weir knows: `__builtin_NAME` calls each without a declaration, and a few
//! become operations of the graph.

use weir_graph::{Flags, FloatFormat, FloatName, Hint, IntName, Op, Rounding};

use super::Checker;
use crate::c::diagnostic::Result;
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::{Kind as Operator, Token};
use crate::c::tree::{Definition, ExpressionId, Form, Marks, SymbolId, SymbolScope};
use crate::c::types::{Arity, Kind, Prototype, Type};

/// Signatures, the result first, and the functions that have them. `v` is void, `i` int, `l` long, `q` long long, `z`
/// size_t, `p` void *, `k` const void *, `s` char *, `c` const char *, `a` va_list, and `.` an ellipsis.
const FUNCTIONS: &[(&str, &str)] = &[
    ("ppkz", "memcpy memmove mempcpy"),
    ("ppiz", "memset"),
    ("ikkz", "memcmp bcmp"),
    ("pkiz", "memchr"),
    ("vpz", "bzero"),
    ("vkpz", "bcopy"),
    ("zc", "strlen"),
    ("zcz", "strnlen"),
    ("zcc", "strspn strcspn"),
    ("icc", "strcmp strcasecmp"),
    ("iccz", "strncmp strncasecmp"),
    ("ssc", "strcpy strcat stpcpy"),
    ("sscz", "strncpy strncat stpncpy __strcpy_chk __strcat_chk __stpcpy_chk"),
    ("sci", "strchr strrchr index rindex"),
    ("scc", "strstr strpbrk"),
    ("sc", "strdup"),
    ("scz", "strndup"),
    ("pz", "malloc alloca"),
    ("pzz", "calloc aligned_alloc"),
    ("ppz", "realloc"),
    ("vp", "free"),
    ("vpp", "__clear_cache"),
    ("ippl", "__riscv_flush_icache"),
    ("v", "abort"),
    ("vi", "exit _exit _Exit"),
    ("ii", "abs putchar toupper tolower isdigit isalpha isalnum isspace isupper islower isprint isxdigit"),
    ("ii", "isascii toascii isblank iscntrl isgraph ispunct"),
    ("ll", "labs"),
    ("qq", "llabs"),
    ("ic", "puts"),
    ("icp", "fputs"),
    ("iip", "fputc putc"),
    ("zkzzp", "fwrite"),
    ("ipca", "vfprintf"),
    ("ic.", "printf scanf"),
    ("isc.", "sprintf"),
    ("iszc.", "snprintf"),
    ("icc.", "sscanf"),
    ("ipc.", "fprintf"),
    ("ica", "vprintf"),
    ("isca", "vsprintf"),
    ("iszca", "vsnprintf"),
    ("ppkzz", "__memcpy_chk __memmove_chk __mempcpy_chk"),
    ("ppizz", "__memset_chk"),
    ("ssczz", "__strncpy_chk __strncat_chk __stpncpy_chk"),
    ("isizc.", "__sprintf_chk"),
    ("iszizc.", "__snprintf_chk"),
    ("isizca", "__vsprintf_chk"),
    ("iszizca", "__vsnprintf_chk"),
];

/// The same for the functions that come in three precisions, which `r` stands for, or `x` if complex.
const MATHEMATICS: &[(&str, &str)] = &[
    ("rr", "fabs sqrt cbrt floor ceil trunc round rint nearbyint exp exp2 expm1 log log2 log10 log1p logb"),
    ("rr", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma"),
    ("rrr", "pow fmod remainder atan2 hypot fmin fmax fdim copysign nextafter"),
    ("rrrr", "fma"),
    ("rx", "creal cimag cabs carg"),
    ("xx", "conj cproj csqrt cexp clog csin ccos ctan casin cacos catan csinh ccosh ctanh casinh cacosh catanh"),
    ("xxx", "cpow"),
    ("rri", "ldexp scalbn"),
    ("rrp", "frexp modf"),
    ("ir", "ilogb"),
    ("lr", "lround lrint"),
    ("qr", "llround llrint"),
];

/// The name of a family of floating functions, and the precision that its suffix selects.
pub(super) fn precisions(name: &str) -> impl Iterator<Item = (&str, FloatName)> {
    let suffixes = [("", FloatName::Double), ("f", FloatName::Float), ("l", FloatName::LongDouble)];
    suffixes.into_iter().filter_map(move |(suffix, float)| Some((name.strip_suffix(suffix)?, float)))
}

pub(super) fn signature_of(name: &str) -> Option<(&'static str, FloatName)> {
    let find = |table: &[(&'static str, &str)], name| {
        table.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map(|entry| entry.0)
    };
    let plain = find(FUNCTIONS, name).map(|signature| (signature, FloatName::Double));
    plain.or_else(|| precisions(name).find_map(|(family, float)| Some((find(MATHEMATICS, family)?, float))))
}

impl Checker<'_> {
    /// Makes the symbol for a name with linkage, and marks it with what C says of that name.
    pub(super) fn add_linked_symbol(&mut self, name: Name, ty: Type, place: Place, scope: SymbolScope) -> SymbolId {
        let symbol = self.add_symbol(name, ty, place, scope);
        self.linked.insert(name, symbol);
        let text = self.names.bytes(name);
        let bare = text.strip_prefix(b"__").or(text.strip_prefix(b"_")).unwrap_or(text);
        self.program.symbols[symbol].attributes.marks = match (text, bare) {
            _ if scope != SymbolScope::External || !self.types.is_function(ty) => Marks::empty(),
            (b"vfork" | b"getcontext" | b"savectx", _) | (_, b"setjmp" | b"sigsetjmp") => Marks::RETURNS_TWICE,
            (b"abort" | b"exit" | b"_exit" | b"_Exit", _) if !self.options.freestanding => Marks::NO_RETURN,
            _ => Marks::empty(),
        };
        symbol
    }

    /// The library function that `__builtin_NAME` stands for.
    pub(super) fn library_builtin(&mut self, token: Token) -> Option<ExpressionId> {
        let name = self.names.text(token.name).strip_prefix("__builtin_")?.to_owned();
        let symbol = self.library_function(&name, token.place)?;
        Some(self.symbol(symbol, token.place))
    }

    /// A symbol with the library's own prototype. It stands apart from the user's declarations of the name, with which
    /// it shares a global in the end.
    pub(super) fn library_function(&mut self, name: &str, place: Place) -> Option<SymbolId> {
        let (signature, float) = signature_of(name)?;
        let key = self.names.intern(format!("__builtin_{name}").as_bytes());
        if let Some(&symbol) = self.linked.get(&key) {
            return Some(symbol);
        }
        let mut types = signature.trim_end_matches('.').bytes().map(|code| self.coded_type(code, float, place));
        let (result, parameters) = (types.next()?, types.collect());
        let variadic = signature.ends_with('.');
        let ty = self.types.function(Prototype { result, parameters, variadic, declares_parameters: true });
        let name_of_symbol = self.names.intern(name.as_bytes());
        let symbol = self.add_symbol(name_of_symbol, ty, place, SymbolScope::External);
        if matches!(name, "abort" | "exit" | "_exit" | "_Exit") {
            self.program.symbols[symbol].attributes.marks = Marks::NO_RETURN;
        }
        self.linked.insert(key, symbol);
        Some(symbol)
    }

    fn coded_type(&mut self, code: u8, float: FloatName, place: Place) -> Type {
        let types = &mut self.types;
        let target = match code {
            b'v' => return types.void,
            b'i' => return types.int,
            b'l' => return types.integer_type(IntName::Long),
            b'q' => return types.integer_type(IntName::LongLong),
            b'z' => return types.size,
            b'r' => return types.make(Kind::Float(float)),
            b'x' => {
                let element = types.make(Kind::Float(float));
                return self.complex_of(element, place);
            }
            b'a' if !self.has_array_lists => return types.make(Kind::VaList),
            b'a' => types.make(Kind::VaList),
            b'p' => types.void,
            b'k' => types.void.with(Type::CONST),
            b's' => types.integer_type(IntName::Char),
            b'c' => types.integer_type(IntName::Char).with(Type::CONST),
            _ => unreachable!("the tables use no other code"),
        };
        types.pointer_to(target)
    }

    /// Whether a call may be taken for what the library says that it does.
    fn is_library_call(&self, callee: ExpressionId) -> Option<Name> {
        let symbol = self.program.named_function(callee)?;
        let options = self.options;
        let defined_here = !matches!(symbol.definition, Definition::None) && symbol.provides_external;
        if symbol.scope != SymbolScope::External || defined_here || symbol.attributes.assembly_name.is_some() {
            return None;
        }
        let disabled = options.disabled_builtins.iter().any(|name| name.as_bytes() == self.names.bytes(symbol.name));
        let by_plain_name =
            self.linked.get(&symbol.name).is_some_and(|&id| std::ptr::eq(&self.program.symbols[id], symbol));
        (!by_plain_name || !(options.no_builtins || options.freestanding || disabled)).then_some(symbol.name)
    }

    /// The operations that do the work of a call, whose arguments have been converted, if there are any.
    pub(super) fn inline_library_call(
        &mut self,
        callee: ExpressionId,
        arguments: &[ExpressionId],
        result: Type,
        place: Place,
    ) -> Result<Option<ExpressionId>> {
        let Some(name) = self.is_library_call(callee) else { return Ok(None) };
        self.note_rounding(callee, name);
        let pointer = |value| self.types.pointee(self.type_of(value)).is_some();
        let integer = |value| self.types.is_integer(self.type_of(value));
        let gives_pointer = self.types.pointee(result).is_some();
        let keeps_type = |value| self.type_of(value) == result;
        let is_size = |value| self.type_of(value) == self.types.size;
        let is_wrapped = self.options.optimize && self.callee_marks(callee).contains(Marks::ALWAYS_INLINE);
        Ok(Some(match (self.names.bytes(name), arguments) {
            // The library's header wants to check the size first.
            (b"memcpy" | b"memmove" | b"memset", _) if is_wrapped => return Ok(None),
            (text @ (b"__memcpy_chk" | b"__memmove_chk" | b"__memset_chk"), &[to, from, size, room])
                if pointer(to)
                    && (if text == b"__memset_chk" { integer(from) } else { pointer(from) })
                    && is_size(size)
                    && is_size(room)
                    && gives_pointer
                    && self.options.optimize =>
            {
                let operation = match text {
                    b"__memcpy_chk" => (Op::Copy, Flags::empty()),
                    b"__memmove_chk" => (Op::Copy, Flags::OVERLAPPING),
                    _ => (Op::Fill, Flags::empty()),
                };
                self.checked_block_operation(callee, [to, from, size, room], operation, result, place)?
            }
            (text @ (b"memcpy" | b"memmove"), &[to, from, size])
                if pointer(to) && pointer(from) && integer(size) && gives_pointer =>
            {
                let flags = if text == b"memmove" { Flags::OVERLAPPING } else { Flags::empty() };
                self.block_operation(Op::Copy, flags, [to, from, size], result, place)
            }
            (b"memset", &[to, byte, size]) if pointer(to) && integer(byte) && integer(size) && gives_pointer => {
                self.block_operation(Op::Fill, Flags::empty(), [to, byte, size], result, place)
            }
            (b"alloca", &[size]) if integer(size) && gives_pointer => {
                let size = self.convert(size, self.types.size);
                self.body.calls_alloca = true;
                self.operation(Op::Alloca(1), &[size], result, place)
            }
            (b"strlen", &[text]) if self.types.is_integer(result) => {
                let Some(length) = self.literal_text(text).map(<[i64]>::len) else { return Ok(None) };
                self.integer(result, length as i128, place)
            }
            (b"abs" | b"labs" | b"llabs", &[value]) if integer(value) && keeps_type(value) => {
                let (value, zero) = (self.share(value), self.integer(result, 0, place));
                let (negative, negated) =
                    (self.apply(Op::Lt, value, zero, place), self.apply_unary(Op::Neg, value, result, place));
                self.conditional(negative, Some(negated), value, place)?
            }
            (b"fabs" | b"fabsf" | b"fabsl", &[value]) if self.types.is_float(result) && keeps_type(value) => {
                self.apply_unary(Op::FAbs, value, result, place)
            }
            (text @ (b"creal" | b"crealf" | b"creall" | b"cimag" | b"cimagf" | b"cimagl"), &[value])
                if self.types.complex_part(self.type_of(value)) == Some(result) =>
            {
                let part = self.complex_part(value, text[1] == b'i', place)?;
                self.value(part)?
            }
            (b"conj" | b"conjf" | b"conjl", &[value]) if self.is_complex(result) && keeps_type(value) => {
                self.complex_unary(Operator::Tilde, value, place)
            }
            (text @ (b"fmin" | b"fminf" | b"fmax" | b"fmaxf"), &[a, b])
                if self.options.optimize && self.types.is_float(result) && keeps_type(a) && keeps_type(b) =>
            {
                let is_least = text[2] == b'i';
                self.extreme(is_least, a, b, place)?
            }
            (b"copysign" | b"copysignf", &[value, sign])
                if self.options.optimize && self.types.is_float(result) && keeps_type(value) && keeps_type(sign) =>
            {
                let magnitude = self.apply_unary(Op::FAbs, value, result, place);
                let (magnitude, int) = (self.share(magnitude), self.types.int);
                let is_negative = self.node(Form::Test(Op::SignBit, sign), int, place);
                let is_negative = self.node(Form::Comma(magnitude, is_negative), int, place);
                let negated = self.apply_unary(Op::Neg, magnitude, result, place);
                self.conditional(is_negative, Some(negated), magnitude, place)?
            }
            (b"sqrt" | b"sqrtf", &[value]) if keeps_type(value) => return self.square_root(callee, value, place),
            _ => return Ok(None),
        }))
    }

    /// Lets the graph fold the calls of `ceil` and its relatives whose arguments become constants.
    fn note_rounding(&mut self, callee: ExpressionId, name: Name) {
        let rounding = precisions(&self.names.text(name)).find_map(|(family, _)| match family {
            "ceil" => Some(Rounding::Up),
            "floor" => Some(Rounding::Down),
            "trunc" => Some(Rounding::TowardZero),
            "round" => Some(Rounding::Nearest),
            _ => None,
        });
        if let Some((symbol, rounding)) = self.program.named_symbol(callee).zip(rounding) {
            self.program.symbols[symbol].attributes.rounding = Some(rounding);
        }
    }

    pub(super) fn block_operation(
        &mut self,
        op: Op,
        flags: Flags,
        [to, from, size]: [ExpressionId; 3],
        result: Type,
        place: Place,
    ) -> ExpressionId {
        let (to, size) = (self.share(to), self.convert(size, self.types.size));
        let unsigned_char = self.types.integer_type(IntName::UnsignedChar);
        let from = if op == Op::Fill { self.convert(from, unsigned_char) } else { from };
        let effect = self.node(Form::Operation(op, flags, [to, from, size].into()), self.types.void, place);
        self.node(Form::Comma(effect, to), result, place)
    }

    /// An expression whose value nothing reads. A `printf` of one plain line is then a `puts`, which takes less code
    /// to call and a shorter text.
    pub(crate) fn for_effect(&mut self, value: ExpressionId) -> Result<ExpressionId> {
        let Form::Call(call) = self.form(value) else { return Ok(value) };
        let (&[format], Some(name)) = (&call.arguments[..], self.is_library_call(call.callee)) else {
            return Ok(value);
        };
        if !self.options.optimize || self.names.bytes(name) != b"printf" {
            return Ok(value);
        }
        let line = match self.literal_text(format) {
            Some([line @ .., 10]) if !line.contains(&i64::from(b'%')) => line.to_vec(),
            _ => return Ok(value),
        };
        let (puts, place) = (self.names.intern(b"puts"), self.place_of(value));
        let Some(&puts) = self.linked.get(&puts).filter(|&&it| {
            self.types.prototype(self.program.symbols[it].ty).is_some_and(|it| it.parameters.len() == 1)
        }) else {
            return Ok(value);
        };
        let puts = self.symbol(puts, place);
        let callee = self.value(puts)?;
        if self.is_library_call(callee).is_none() {
            return Ok(value);
        }
        let unit = self.types.integer_type(IntName::Char);
        let line = self.text_object(line, unit, place);
        self.call(callee, vec![line], place)
    }

    /// The bytes before the first zero of the string literal that a pointer points to.
    fn literal_text(&mut self, mut pointer: ExpressionId) -> Option<&[i64]> {
        while let Form::Convert(inner) = *self.form(pointer) {
            pointer = inner;
        }
        let Form::Address(array) = *self.form(pointer) else { return None };
        let bytes = self.types.size_here(self.type_of(array));
        self.text_of(array).filter(|units| units.len() as u64 == bytes)?.split(|&unit| unit == 0).next()
    }

    /// The less or the greater of two floating values, where a NaN counts for nothing.
    fn extreme(&mut self, is_least: bool, a: ExpressionId, b: ExpressionId, place: Place) -> Result<ExpressionId> {
        let (a, b) = (self.share(a), self.share(b));
        let is_first = if is_least { self.apply(Op::Lt, a, b, place) } else { self.apply(Op::Lt, b, a, place) };
        let (better, is_missing) =
            (self.conditional(is_first, Some(a), b, place)?, self.apply(Op::Unordered, b, b, place));
        // Both are evaluated before any choice.
        let is_missing = self.node(Form::Comma(a, is_missing), self.type_of(is_missing), place);
        self.conditional(is_missing, Some(a), better, place)
    }

    /// The library is called only for a negative argument, so that it sets `errno`.
    fn square_root(&mut self, callee: ExpressionId, value: ExpressionId, place: Place) -> Result<Option<ExpressionId>> {
        let ty = self.type_of(value);
        let Kind::Float(name) = self.types.kind(ty) else { return Ok(None) };
        if !(self.options.optimize || self.wants_constant) || self.types.model().float(name) > FloatFormat::Binary64 {
            return Ok(None);
        }
        let value = self.share(value);
        let root = self.apply_unary(Op::FSqrt, value, ty, place);
        if self.options.no_math_errno {
            return Ok(Some(root));
        }
        let zero = self.float(ty, "0", place);
        let negative = self.apply(Op::Lt, value, zero, place);
        let negative = self.hinted(negative, Hint { probability: Some(0.001), ..Hint::default() });
        let call = self.call_node(callee, vec![value], ty, Arity::Fixed, place);
        self.conditional(negative, Some(call), root, place).map(Some)
    }
}
