//! Prints modules, functions and single nodes.

use std::fmt::Write;

use super::VERSION;
use super::words::*;
use crate::{
    Alias, AliasKind, Assembly, Assumption, Binding, Claim, Definition, Flags, Function, Global, GlobalKind,
    Initializer, Location, Module, NodeId, Op, RecordId, RegionId, Shape, Term, TermId, Ty, Type, TypeId,
};

/// Past this depth lines are not indented further, so that the text stays linear in size.
const DEEPEST_INDENT: usize = 40;

/// Spells the parts of a module.
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub module: &'a Module,
}

fn quoted(bytes: impl AsRef<[u8]>) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02x}"),
    };
    format!("\"{}\"", bytes.as_ref().iter().map(escape).collect::<String>())
}

/// A word with a space before it, if there is one.
fn spaced(word: Option<impl AsRef<str>>) -> String {
    word.map_or(String::new(), |word| format!(" {}", word.as_ref()))
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn place(at: Location) -> String {
    spaced((at != Location::NONE).then(|| format!("at {}:{}:{}", at.file, at.line, at.column)))
}

fn flags(flags: Flags) -> String {
    FLAGS.iter().filter(|flag| flags.contains(flag.1)).map(|flag| format!(".{}", flag.0)).collect()
}

fn term(term: TermId) -> String {
    format!("c{}", term.index())
}

impl Printer<'_> {
    /// The whole text of the module.
    pub fn whole(self) -> String {
        let Module {
            files, types, globals, functions, assumptions, binding, file_assembly, reserved_registers, ..
        } = self.module;
        let bound = |it: &Binding| format!("{} {}", if it.lowered { "lowered" } else { "bound" }, quoted(&it.model));
        let mut head = vec![format!("weir {VERSION} {}", binding.as_ref().map_or("portable".into(), bound))];
        if self.module.is_low_level {
            head[0] += " low_level";
        }
        head.extend(files.iter().map(|file| format!("file {}", quoted(file))));
        let mut definitions: Vec<String> =
            types.definitions().iter().filter_map(|&definition| self.definition(definition)).collect();
        for (id, signature) in types.signatures() {
            let parameters = listed(signature.parameters.iter().map(|&ty| self.type_name(ty)));
            let variadic = spaced(signature.variadic.map(|named| format!("variadic {named}")))
                + &spaced(signature.unprototyped.then_some("unprototyped"));
            definitions.push(format!(
                "signature s{} = ({parameters}) {}{variadic}",
                id.index(),
                self.type_name(signature.result)
            ));
        }
        definitions
            .extend(types.assemblies().map(|(id, it)| format!("assembly a{} = {}", id.index(), self.assembly(it))));
        let mut lines: Vec<String> =
            file_assembly.iter().map(|text| format!("file_assembly {}", quoted(text))).collect();
        for it in reserved_registers {
            lines.push(format!("reserve {} {}{}", quoted(&it.name), self.type_name(it.ty), place(it.at)));
        }
        lines.extend(globals.iter().map(|global| self.global(global)));
        for global in globals {
            let contents = global.data().map(|data| &data.contents).filter(|&it| *it != Initializer::Zero);
            lines.extend(contents.map(|it| format!("initialize @{} = {}", quoted(&global.name), self.initializer(it))));
        }
        lines.extend(assumptions.iter().map(|assumption| self.assumption(assumption)));
        lines.extend(functions.iter().map(|function| format!("\n{}", self.function(function).trim_end())));
        lines.push("end\n".into());
        head.join("\n") + "\n" + &super::prune::prune(&definitions, &lines.join("\n"))
    }

    fn assumption(self, Assumption { at, claim, about, waived }: &Assumption) -> String {
        let claim = match claim {
            Claim::Equals(id, answer) => format!("{} = {}", term(*id), answer.get() as i128),
            Claim::Standard(ty, name) => {
                let word = word_for(TYPES, &Type::Int(*name)).expect("each named integer has a word");
                format!("type {} = {word}", self.type_name(*ty))
            }
            Claim::Macro(name, Some(body)) => format!("macro {} = {}", quoted(name), quoted(body)),
            Claim::Macro(name, None) => format!("macro {} undefined", quoted(name)),
            Claim::Model(name) => format!("model {}", quoted(name)),
            Claim::NotModel(name) => format!("not model {}", quoted(name)),
        };
        let about = spaced((!about.is_empty()).then(|| format!("about {}", quoted(about))));
        let waived = spaced((!waived.is_empty()).then(|| format!("waived ({})", listed(waived.iter().map(quoted)))));
        format!("assume {claim}{about}{waived}{}", place(*at))
    }

    fn type_name(self, ty: TypeId) -> String {
        word_for(TYPES, &self.module.types[ty]).map_or_else(|| format!("t{}", ty.index()), String::from)
    }

    pub fn ty(self, ty: Ty) -> String {
        match ty {
            Ty::Portable(ty) => self.type_name(ty),
            Ty::Vector(_) => format!("v{}", ty.bits()),
            _ => word_for(VALUE_TYPES, &ty).unwrap_or("none").into(),
        }
    }

    /// `None` for a type that has a word of its own.
    fn definition(self, definition: Definition) -> Option<String> {
        Some(match definition {
            Definition::Type(id) => format!("type {} = {}", self.type_name(id), self.compound_type(id)?),
            Definition::Term(id) => format!("term {} = {}", term(id), self.term_text(id)),
            Definition::Record(id) => format!("record r{} = {}", id.index(), self.record(id)),
        })
    }

    fn compound_type(self, id: TypeId) -> Option<String> {
        let name = |ty| self.type_name(ty);
        Some(match self.module.types[id] {
            Type::Void | Type::Bool | Type::Int(_) | Type::Float(_) | Type::Pointer | Type::VaList => return None,
            Type::Promoted(ty) => format!("promoted {}", name(ty)),
            Type::PromotedField(ty, width) => format!("promoted_field {} {width}", name(ty)),
            Type::Common(left, right) => format!("common {} {}", name(left), name(right)),
            Type::Unsigned(ty) => format!("unsigned {}", name(ty)),
            Type::Literal { bits, decimal, unsigned, longs } => {
                format!(
                    "literal {bits} {longs}{}{}",
                    spaced(decimal.then_some("decimal")),
                    spaced(unsigned.then_some("unsigned"))
                )
            }
            Type::Enum { bits, negative, packed } => {
                format!("enum {bits}{}{}", spaced(negative.then_some("negative")), spaced(packed.then_some("packed")))
            }
            Type::Sized { bits, signed } => format!("sized {}{}", term(bits), spaced((!signed).then_some("unsigned"))),
            Type::Array(element, count) => format!("array {} {}", name(element), term(count)),
            Type::Record(record) => format!("record r{}", record.index()),
            Type::Aligned(ty, align) => format!("aligned {} {}", name(ty), term(align)),
        })
    }

    fn term_text(self, id: TermId) -> String {
        let name = |ty| self.type_name(ty);
        match self.module.types[id] {
            Term::Int(ty, bits) => format!("integer {} {}", name(ty), bits.get() as i128),
            Term::Float(ty, ref text) => format!("real {} {}", name(ty), quoted(&**text)),
            Term::SizeOf(ty) => format!("sizeof {}", name(ty)),
            Term::DataSizeOf(ty) => format!("data_sizeof {}", name(ty)),
            Term::AlignOf(ty) => format!("alignof {}", name(ty)),
            Term::OffsetOf(record, member) => format!("offsetof r{} {member}", record.index()),
            Term::Min(ty) => format!("min {}", name(ty)),
            Term::Max(ty) => format!("max {}", name(ty)),
            Term::Unary(op, ty, operand) => format!("{} {} {}", self.op(op), name(ty), term(operand)),
            Term::Binary(op, ty, left, right) => {
                format!("{} {} {}, {}", self.op(op), name(ty), term(left), term(right))
            }
            Term::Choose(condition, yes, no) => format!("choose {} {} {}", term(condition), term(yes), term(no)),
        }
    }

    fn record(self, id: RecordId) -> String {
        let record = &self.module.types[id];
        let key = |key: &str, value: Option<TermId>| spaced(value.map(|value| format!("{key} {}", term(value))));
        let members = listed(record.members.iter().map(|it| {
            let marks = [(it.packed, "packed"), (it.flexible, "flexible"), (it.base, "base")]
                .map(|(is, word)| spaced(is.then_some(word)))
                .concat();
            format!(
                "{} {}{}{}{marks}",
                quoted(&it.name),
                self.type_name(it.ty),
                key("width", it.width),
                key("align", it.align)
            )
        }));
        let (kind, pack) =
            (if record.union { "union" } else { "struct" }, spaced(record.pack.map(|pack| format!("pack {pack}"))));
        let traits: String = TRAITS.iter().map(|it| spaced(record.traits.contains(it.1).then_some(it.0))).collect();
        format!("{kind} {}{pack}{}{traits} ({members})", quoted(&record.name), key("align", record.align))
    }

    fn assembly(self, assembly: &Assembly) -> String {
        let operands = listed(assembly.operands.iter().map(|it| {
            let words = [
                (!it.name.is_empty()).then(|| format!("named {}", quoted(&it.name))),
                it.register.as_ref().map(|register| format!("in {}", quoted(register))),
                it.by_address.then(|| "by_address".into()),
            ];
            format!("{} {}{}", quoted(&it.constraint), self.type_name(it.ty), words.map(spaced).concat())
        }));
        let kind = word_for(ASSEMBLY_KINDS, &assembly.kind).expect("each kind has a word");
        let clobbers = listed(assembly.clobbers.iter().map(quoted));
        format!("{kind} {} ({operands}) clobbers ({clobbers})", quoted(&assembly.text))
    }

    fn shape(self, shape: Shape) -> String {
        match shape {
            Shape::Typed(ty) => self.type_name(ty),
            Shape::Bytes { size, align } => format!("bytes {size} {align}"),
        }
    }

    fn global(self, global: &Global) -> String {
        let kind = match &global.kind {
            GlobalKind::Function(it) => {
                let words =
                    [word_for(INLININGS, &it.inlining), it.cold.then_some("cold"), word_for(EFFECTS, &it.effects)];
                let align = spaced(it.align.map(|bytes| format!("align {bytes}")));
                let unguarded = spaced(it.unguarded.then_some("unguarded"));
                let duties: String = it.duties.iter().map(|duty| spaced(word_for(DUTIES, &duty))).collect();
                let rounding = spaced(it.rounding.and_then(|rounding| word_for(ROUNDINGS, &rounding)));
                format!(
                    "callable s{}{}{align}{duties}{rounding}{unguarded}",
                    it.signature.index(),
                    words.map(spaced).concat()
                )
            }
            GlobalKind::Data(data) => {
                let words = [
                    data.constant.then_some("constant"),
                    data.in_flash.then_some("flash"),
                    data.thread_local.and_then(|it| word_for(THREAD_MODELS, &it)),
                ];
                format!("data {}{}", self.shape(data.shape), words.map(spaced).concat())
            }
        };
        let words = [
            word_for(LINKAGES, &global.linkage),
            word_for(VISIBILITIES, &global.visibility),
            global.used.then_some("used"),
        ];
        let section = spaced(global.section.as_ref().map(|name| format!("section {}", quoted(name))));
        let alias = spaced(global.alias_of.map(|it| format!("alias @{}", quoted(&self.module.globals[it].name))));
        let (name, words) = (quoted(&global.name), words.map(spaced).concat());
        format!("global @{name}{words}{section}{alias} {kind}{}", place(global.at))
    }

    fn initializer(self, initializer: &Initializer) -> String {
        let symbol = |global| format!("@{}", quoted(&self.module.globals[global as crate::GlobalId].name));
        match initializer {
            Initializer::Zero => "zero".into(),
            Initializer::Scalar(id) => term(*id),
            Initializer::Address(global, addend) => {
                format!("{}{}", symbol(*global), spaced(addend.map(|it| format!("plus {}", term(it)))))
            }
            Initializer::Integers(values) => format!("integers ({})", listed(values.iter().map(i64::to_string))),
            Initializer::Elements(parts) => {
                format!("elements ({})", listed(parts.iter().map(|(at, it)| format!("{at}: {}", self.initializer(it)))))
            }
            Initializer::Members(parts) => {
                format!("members ({})", listed(parts.iter().map(|(at, it)| format!("{at}: {}", self.initializer(it)))))
            }
            Initializer::Image(image) => {
                let addresses =
                    image.addresses.iter().map(|it| format!("{}: {} plus {}", it.offset, symbol(it.target), it.addend));
                format!("image {} ({})", quoted(&image.bytes), listed(addresses))
            }
        }
    }

    fn alias(self, alias: Alias) -> String {
        match alias {
            Alias::Any => String::new(),
            Alias::Typed(ty) => format!("[{}]", self.type_name(ty)),
            Alias::Member(record, index) => format!("[member r{} {index}]", record.index()),
            Alias::Class { kind, member_offset } => {
                let kind = match kind {
                    AliasKind::Int(bytes) => format!("integers {bytes}"),
                    AliasKind::Float(bytes) => format!("reals {bytes}"),
                    AliasKind::Pointer => "addresses".into(),
                };
                format!("[{kind}{}]", spaced(member_offset.map(|offset| format!("offset {offset}"))))
            }
        }
    }

    /// An operation without its operands; for a leaf, the leaf without its type.
    pub fn op(self, op: Op) -> String {
        match op {
            Op::Const(bits) => bits.get().to_string(),
            Op::Term(id) => term(id),
            Op::Undef => "undef".into(),
            Op::Global(global) => format!("@{}", quoted(&self.module[global].name)),
            Op::Slot(slot) => format!("${}", slot.index()),
            Op::Parameter(index) => format!("%parameter{index}"),
            Op::Entry => "%entry".into(),
            Op::Gamma(_) => "gamma".into(),
            Op::Theta(_) => "theta".into(),
            Op::Port => "port".into(),
            Op::Result(index) => format!("result[{index}]"),
            Op::Routine { number, word, may_trap } => {
                format!("routine[{number} {word}{}]", spaced(may_trap.then_some("may_trap")))
            }
            Op::Lanes(op, bits) => {
                let words = format!("{op:?}").to_lowercase().replace("true", "signed").replace("false", "unsigned");
                format!("lanes[{} {bits}]", words.replace('(', " ").replace([',', ')'], ""))
            }
            Op::MaskedLoad(bits) => format!("masked_load[{bits}]"),
            Op::MaskedStore(bits) => format!("masked_store[{bits}]"),
            Op::Load(alias) => format!("load{}", self.alias(alias)),
            Op::Store(alias) => format!("store{}", self.alias(alias)),
            Op::LoadField(record, index) => format!("load_field[r{} {index}]", record.index()),
            Op::StoreField(record, index) => format!("store_field[r{} {index}]", record.index()),
            Op::Call(signature) => format!("call[s{}]", signature.index()),
            Op::Assembly(assembly) => format!("assembly[a{}]", assembly.index()),
            Op::Atomic(operation, order) => {
                let words = [word_for(ATOMIC_OPERATIONS, &operation), word_for(MEMORY_ORDERS, &order)];
                format!("atomic[{}]", words.map(Option::unwrap_or_default).join(" "))
            }
            Op::MachineCall(number) => format!("machine_call[{number}]"),
            Op::SlotStart(slot) => format!("slot_start[${}]", slot.index()),
            Op::SlotEnd(slot) => format!("slot_end[${}]", slot.index()),
            Op::Alloca(align) => format!("alloca[{align}]"),
            Op::VaArg(ty) => format!("va_arg[{}]", self.type_name(ty)),
            Op::Prefetch { write, locality } => format!("prefetch[{locality}{}]", spaced(write.then_some("write"))),
            _ => word_for(OPERATIONS, &op).expect("every other operation has a word").into(),
        }
    }

    /// An operation with its flags.
    pub fn flagged(self, op: Op, set: Flags) -> String {
        self.op(op) + &flags(set)
    }

    /// A value as an operand, with its own number.
    pub fn value(self, function: &Function, value: NodeId) -> String {
        FunctionPrinter { printer: self, function, out: String::new() }.value(value)
    }

    /// A simple node without its state and place.
    pub fn node(self, function: &Function, id: NodeId) -> String {
        FunctionPrinter { printer: self, function, out: String::new() }.node(id)
    }

    pub fn function(self, function: &Function) -> String {
        let mut it = FunctionPrinter { printer: self, function, out: String::new() };
        let parameters = listed((0..).zip(&function.parameters).map(|(index, &parameter)| {
            let is_restricted = function.restricted.unbounded_shr(index) & 1 == 1;
            self.ty(function[parameter].ty) + &spaced(is_restricted.then_some("restrict"))
        }));
        let twice = spaced(function.returns_twice.then_some("returns_twice"));
        it.line(0, format!("function {} ({parameters}){twice} {{", self.op(Op::Global(function.global))));
        for (id, slot) in function.slots.iter_enumerated() {
            it.line(1, format!("slot ${} {} {}", id.index(), quoted(&slot.name), self.shape(slot.shape)));
        }
        it.region(Function::BODY, 1);
        let (results, exit) =
            (listed(function.results.iter().map(|&result| it.value(result))), it.value(function.exit));
        it.line(1, format!("return ({results}) after {exit}"));
        it.line(0, "}".into());
        it.out
    }
}

struct FunctionPrinter<'a> {
    printer: Printer<'a>,
    function: &'a Function,
    out: String,
}

impl FunctionPrinter<'_> {
    fn line(&mut self, depth: usize, text: String) {
        writeln!(self.out, "{:1$}{text}", "", 2 * depth.min(DEEPEST_INDENT)).expect("a string takes any text");
    }

    fn value(&self, value: NodeId) -> String {
        let node = &self.function[value];
        match node.op {
            Op::Parameter(_) | Op::Entry => self.printer.op(node.op),
            Op::Const(bits) if matches!(node.ty, Ty::Int(_)) => {
                format!("{}:{}", node.ty.signed(bits.get()), self.printer.ty(node.ty))
            }
            op if op.is_leaf() => format!("{}:{}", self.printer.op(op), self.printer.ty(node.ty)),
            _ => format!("%{}", value.index()),
        }
    }

    fn defined(&self, value: NodeId) -> String {
        format!("{}: {}", self.value(value), self.printer.ty(self.function[value].ty))
    }

    fn port(&self, kind: &str, port: NodeId) -> String {
        format!("{kind}{} {}", flags(self.function[port].flags), self.defined(port))
    }

    fn node(&self, id: NodeId) -> String {
        let node = &self.function[id];
        let operands = listed(node.operands.iter().map(|&operand| self.value(operand)));
        format!("{} = {}({operands})", self.defined(id), self.printer.flagged(node.op, node.flags))
    }

    fn region(&mut self, region: RegionId, depth: usize) {
        let function = self.function;
        for &id in &function[region] {
            let node = &function[id];
            match node.op {
                Op::Gamma(gamma) => self.gamma(id, &function[gamma], depth),
                Op::Theta(theta) => self.theta(id, &function[theta], depth),
                _ => {
                    let text = self.node(id) + &spaced(node.state.map(|state| format!("after {}", self.value(state))));
                    self.line(depth, text + &place(node.at));
                }
            }
        }
    }

    fn gamma(&mut self, id: NodeId, gamma: &crate::Gamma, depth: usize) {
        let share =
            |key: &str, value: Option<f32>| spaced(value.map(|value| format!("{key} {}", quoted(value.to_string()))));
        let hint = spaced(word_for(SPELLINGS, &gamma.hint.spelling))
            + &spaced(gamma.hint.order.and_then(|order| word_for(ORDERS, &order)))
            + &share("probability", gamma.hint.probability);
        let cases = gamma.cases.as_ref().map(|cases| {
            let range = |it: &crate::Case| {
                format!("{}{}: {}", it.low, spaced((it.high != it.low).then(|| format!("to {}", it.high))), it.arm)
            };
            format!("cases ({}) default {}", listed(cases.ranges.iter().map(range)), cases.default)
        });
        let node = &self.function[id];
        let head = format!(
            "gamma {}{hint}{}{}",
            self.value(node.operands[0]),
            share("predictability", gamma.hint.predictability),
            spaced(cases)
        );
        self.line(depth, format!("{head}{} {{", place(node.at)));
        for (index, &arm) in gamma.arms.iter().enumerate() {
            self.line(depth, format!("arm {index}:"));
            self.region(arm, depth + 1);
        }
        self.line(depth, "}".into());
        for output in &gamma.outputs {
            let results = listed(output.results.iter().map(|&(arm, value)| format!("{arm}: {}", self.value(value))));
            let text =
                format!("{} = ({results}) default {}", self.port("output", output.port), self.value(output.default));
            self.line(depth, text);
        }
    }

    fn theta(&mut self, id: NodeId, theta: &crate::Theta, depth: usize) {
        self.line(
            depth,
            format!(
                "theta{}{} {{",
                spaced(theta.may_loop_forever.then_some("may_loop_forever")),
                place(self.function[id].at)
            ),
        );
        for variable in &theta.variables {
            let text = format!("{} = {}", self.port("variable", variable.port), self.value(variable.initial));
            self.line(depth + 1, text);
        }
        self.region(theta.body, depth + 1);
        let next = listed(theta.variables.iter().map(|variable| self.value(variable.next)));
        let text = format!("repeat {} ({next})", self.value(theta.repeat));
        self.line(depth + 1, text);
        self.line(depth, "}".into());
        for output in &theta.outputs {
            let text = format!("{} = {}", self.port("output", output.port), self.value(output.value));
            self.line(depth, text);
        }
    }
}
