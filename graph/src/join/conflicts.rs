//! Finds the symbols on which modules disagree. Each declaration is compared with the one that stands for them all, by
//! what its types come to under one data model, since the modules may be of different languages.

use rustc_hash::FxHashMap;

use super::symbols::{self, Strength, Symbol, Symbols, strength};
use crate::{
    DataModel, FloatFormat, Function, GlobalId, GlobalKind, Layout, Linkage, Location, Module, Op, RecordId, Scalar,
    Shape, Signature, SignatureId, Type, TypeId, Types,
};

/// Two things that are said of one symbol, and do not go together.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub name: String,
    /// If not, it is a slip that programs commonly get away with, such as a wrong sign.
    pub is_error: bool,
    pub parties: [Party; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Party {
    /// Its position among the modules.
    pub module: usize,
    pub at: Location,
    /// Completes "it is".
    pub says: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Same,
    Doubtful,
    Wrong,
}

fn wrong_unless(holds: bool) -> Fit {
    if holds { Fit::Same } else { Fit::Wrong }
}

pub fn conflicts(modules: &[Module], model: &DataModel) -> Vec<Conflict> {
    let symbols = Symbols::new(modules, model);
    let mut judge = Judge { modules, layouts: &symbols.layouts, records: FxHashMap::default() };
    let mut found = Vec::new();
    let mut named = FxHashMap::default();
    for (index, module) in modules.iter().enumerate() {
        let calls = calls(module);
        for id in module.globals.indices() {
            let (own, chosen) = ((index, id), symbols.chosen(index, id));
            if own != chosen {
                found.extend(judge.compare(own, chosen, calls.get(&id).map_or(&[], Vec::as_slice)));
            }
        }
        let mut ids = Vec::from_iter(super::named_by_assembly(module));
        ids.sort_unstable();
        for id in ids {
            let name = module[id].name.as_str();
            let rival = named.insert(name, (index, id)).or_else(|| symbols.named(name));
            let says = ["static and named by assembly", "declared too"].map(str::to_owned);
            found.extend(rival.map(|rival| judge.conflict((index, id), rival, Fit::Wrong, says)));
        }
    }
    found
}

/// Compares two signatures of which another compiler has lowered one. That has dropped the signs, and may have cut a
/// record into any scalars, so only signatures without records can be seen to differ.
fn widths(sides: [Side; 2], signatures: [&Signature; 2]) -> Fit {
    let [left, right] = [0, 1].map(|index| {
        let (Side { types, layout, .. }, signature) = (sides[index], signatures[index]);
        let all = signature.parameters.iter().chain([&signature.result]);
        let width = |&ty: &TypeId| layout.scalar(ty).map(|it| (it.ty().bits(), it.ty().is_float()));
        let is_plain = !signature.parameters.is_empty() && !all.clone().any(|&ty| types.is_aggregate(ty));
        is_plain.then(|| all.map(width).collect::<Vec<_>>())
    });
    if left.zip(right).is_some_and(|(left, right)| left != right) { Fit::Doubtful } else { Fit::Same }
}

type Call = (SignatureId, Location);

/// For each function that is declared without parameters, the first call with each signature.
fn calls(module: &Module) -> FxHashMap<GlobalId, Vec<Call>> {
    let mut calls: FxHashMap<GlobalId, Vec<Call>> = FxHashMap::default();
    for function in &module.functions {
        for node in function.nodes_in(Function::BODY).into_iter().map(|id| &function[id]) {
            if let Op::Call(signature) = node.op
                && let Op::Global(callee) = function[node.operands[0]].op
                && module[callee].linkage != Linkage::Internal
                && module[callee].callable().is_some_and(|it| module.types[it.signature].parameters.is_empty())
                && let known = calls.entry(callee).or_default()
                && known.iter().all(|call| call.0 != signature)
            {
                known.push((signature, node.at));
            }
        }
    }
    calls
}

struct Judge<'a> {
    modules: &'a [Module],
    layouts: &'a [Layout],
    records: FxHashMap<[(usize, RecordId); 2], Fit>,
}

impl<'a> Judge<'a> {
    fn side(&self, module: usize) -> Side<'a> {
        Side { module, types: &self.modules[module].types, layout: &self.layouts[module] }
    }

    fn conflict(&self, own: Symbol, other: Symbol, fit: Fit, [first, second]: [String; 2]) -> Conflict {
        let party = |(module, id): Symbol, says| Party { module, at: self.modules[module][id].at, says };
        let name = self.modules[own.0][own.1].name.clone();
        Conflict { name, is_error: fit == Fit::Wrong, parties: [party(own, first), party(other, second)] }
    }

    fn compare(&mut self, own: Symbol, chosen: Symbol, calls: &[Call]) -> Option<Conflict> {
        let ([a, b], sides) =
            ([own, chosen].map(|it| &self.modules[it.0][it.1]), [own, chosen].map(|it| self.side(it.0)));
        let verb = |global| if strength(global) == Strength::Declared { "declared" } else { "defined" };
        let theirs = format!("{} as '{}'", verb(b), sides[1].kind(&b.kind));
        let is_low_level = self.modules[own.0].is_low_level || self.modules[chosen.0].is_low_level;
        let mut fit = match (&a.kind, &b.kind) {
            _ if strength(a) == Strength::Strong => {
                return Some(self.conflict(own, chosen, Fit::Wrong, ["defined", "defined too"].map(str::to_owned)));
            }
            (GlobalKind::Data(_), GlobalKind::Data(_)) if is_low_level => Fit::Same,
            (GlobalKind::Function(x), GlobalKind::Function(y)) if is_low_level => {
                widths(sides, [&sides[0].types[x.signature], &sides[1].types[y.signature]])
            }
            (GlobalKind::Data(x), GlobalKind::Data(y)) => self.shapes(sides, [x.shape, y.shape]),
            (GlobalKind::Function(x), GlobalKind::Function(y)) => {
                let (mine, other) = (&sides[0].types[x.signature], &sides[1].types[y.signature]);
                let is_open =
                    |global, it: &Signature| strength(global) == Strength::Declared && it.parameters.is_empty();
                if !is_open(a, mine) && !is_open(b, other) {
                    self.signatures(sides, [mine, other])
                } else {
                    // C's `f()` says nothing of the parameters, but its calls do.
                    for &(signature, at) in calls.iter().filter(|_| !is_open(b, other)) {
                        let call = &sides[0].types[signature];
                        if self.signatures(sides, [call, other]) != Fit::Same {
                            let says = [format!("called as '{}'", sides[0].signature(call)), theirs];
                            let fit = self.results(sides, [call, other]).max(Fit::Doubtful);
                            let mut conflict = self.conflict(own, chosen, fit, says);
                            conflict.parties[0].at = at;
                            return Some(conflict);
                        }
                    }
                    self.results(sides, [mine, other])
                }
            }
            _ => Fit::Wrong,
        };
        // A linker takes the larger of two common objects, and drops a weak definition unread. Two mere declarations
        // share nothing but an address.
        let is_harmless = matches!(strength(a), Strength::Common | Strength::Weak) || strength(b) == Strength::Declared;
        if is_harmless && a.data().is_some() == b.data().is_some() {
            fit = fit.min(Fit::Doubtful);
        }
        (fit != Fit::Same)
            .then(|| self.conflict(own, chosen, fit, [format!("{} as '{}'", verb(a), sides[0].kind(&a.kind)), theirs]))
    }

    fn results(&mut self, sides: [Side; 2], [a, b]: [&Signature; 2]) -> Fit {
        let in_memory = sides[0].types.is_aggregate(a.result) || sides[1].types.is_aggregate(b.result);
        let is_void = sides[0].types[a.result] == Type::Void || sides[1].types[b.result] == Type::Void;
        let fit = self.types(sides, [a.result, b.result]);
        if is_void && !in_memory { fit.min(Fit::Doubtful) } else { fit }
    }

    fn signatures(&mut self, sides: [Side; 2], [a, b]: [&Signature; 2]) -> Fit {
        let counts_agree = match a.unprototyped && b.has_ellipsis() {
            true => a.parameters.len() >= b.parameters.len(),
            false => a.parameters.len() == b.parameters.len() && a.has_ellipsis() == b.has_ellipsis(),
        };
        let mut fit = wrong_unless(counts_agree).max(self.results(sides, [a, b]));
        for (&x, &y) in a.parameters.iter().zip(&b.parameters) {
            if !(sides[0].is_passed_as_pointer(x) && sides[1].is_passed_as_pointer(y)) {
                fit = fit.max(self.types(sides, [x, y]));
            }
        }
        fit
    }

    fn shapes(&mut self, sides: [Side; 2], shapes: [Shape; 2]) -> Fit {
        match shapes {
            [Shape::Typed(a), Shape::Typed(b)] if sides[0].is_opaque(a) || sides[1].is_opaque(b) => Fit::Same,
            [Shape::Typed(a), Shape::Typed(b)] => self.types(sides, [a, b]),
            _ => wrong_unless(
                symbols::size(shapes[0], sides[0].layout) <= symbols::size(shapes[1], sides[1].layout).max(1),
            ),
        }
    }

    fn types(&mut self, sides @ [left, right]: [Side; 2], [a, b]: [TypeId; 2]) -> Fit {
        let sizes = [left.layout.size(a), right.layout.size(b)];
        if let (Some(x), Some(y)) = (left.layout.scalar(a), right.layout.scalar(b)) {
            return if x == y || x.ty() != y.ty() { wrong_unless(x == y) } else { Fit::Doubtful };
        }
        match (left.types.unaligned(a), right.types.unaligned(b)) {
            (Type::Array(x, _), Type::Array(y, _)) => {
                wrong_unless(sizes[0] == sizes[1] || sizes.contains(&0)).max(self.types(sides, [x, y]))
            }
            (Type::Record(x), Type::Record(y)) => {
                let key = [(left.module, x), (right.module, y)];
                let fit = self.records.get(&key).copied().unwrap_or_else(|| self.members(sides, [x, y]));
                self.records.insert(key, fit);
                fit.max(wrong_unless(sizes[0] == sizes[1]))
            }
            (Type::Array(x, _), Type::VaList) => wrong_unless(left.types.unaligned(x) == Type::VaList),
            (Type::VaList, Type::Array(y, _)) => wrong_unless(right.types.unaligned(y) == Type::VaList),
            (Type::VaList, Type::VaList) | (Type::Void, Type::Void) => Fit::Same,
            _ => Fit::Wrong,
        }
    }

    fn members(&mut self, sides @ [left, right]: [Side; 2], [a, b]: [RecordId; 2]) -> Fit {
        let (x, y) = (&left.types[a], &right.types[b]);
        let is_alike =
            (x.union, x.members.len(), left.types.traits(a)) == (y.union, y.members.len(), right.types.traits(b));
        let places = left.layout.record(a).members.iter().zip(&right.layout.record(b).members);
        let mut fit = wrong_unless(is_alike);
        for ((m, n), (p, q)) in x.members.iter().zip(&y.members).zip(places) {
            let named =
                if m.name == n.name || m.name.is_empty() || n.name.is_empty() { Fit::Same } else { Fit::Doubtful };
            let placed = wrong_unless((p.offset, p.bit_field, m.base) == (q.offset, q.bit_field, n.base));
            fit = fit.max(named).max(placed).max(self.types(sides, [m.ty, n.ty]));
        }
        fit
    }
}

/// One module's types.
#[derive(Clone, Copy)]
struct Side<'a> {
    module: usize,
    types: &'a Types,
    layout: &'a Layout,
}

impl Side<'_> {
    fn is_passed_as_pointer(self, ty: TypeId) -> bool {
        let is_list = self.types.unaligned(ty) == Type::VaList && self.layout.model.va_list.is_array;
        is_list || self.types.is_nontrivial(ty) || matches!(self.layout.scalar(ty), Some(Scalar::Pointer(_)))
    }

    /// Whether an object so declared may be anything: its type is incomplete, or it is any number of bytes.
    fn is_opaque(self, ty: TypeId) -> bool {
        match self.types.unaligned(ty) {
            Type::Array(element, _) => self.layout.size(ty) == 0 && self.layout.size(element) == 1,
            ty => ty == Type::Void,
        }
    }

    fn kind(self, kind: &GlobalKind) -> String {
        match kind {
            GlobalKind::Function(callable) => self.signature(&self.types[callable.signature]),
            GlobalKind::Data(data) => match data.shape {
                Shape::Typed(ty) => self.ty(ty, true),
                Shape::Bytes { size, .. } => format!("{size} bytes"),
            },
        }
    }

    fn signature(self, signature: &Signature) -> String {
        let named = signature.parameters.iter().map(|&ty| self.ty(ty, true));
        let parameters: Vec<String> = named.chain(signature.has_ellipsis().then(|| "...".into())).collect();
        format!("{} ({})", self.ty(signature.result, true), parameters.join(", "))
    }

    /// In C's words. `in_full` lists the first members of a record.
    fn ty(self, ty: TypeId, in_full: bool) -> String {
        const SHOWN_MEMBERS: usize = 8;
        match (self.types.unaligned(ty), self.layout.scalar(ty)) {
            (_, Some(Scalar::Bool)) => "_Bool".into(),
            (_, Some(Scalar::Int { .. })) => self.layout.standard_name(ty).map_or("int".into(), |it| it.spelling()),
            (_, Some(Scalar::Float(FloatFormat::Binary32))) => "float".into(),
            (_, Some(Scalar::Float(FloatFormat::Binary64))) => "double".into(),
            (_, Some(Scalar::Float(_))) => "long double".into(),
            (_, Some(Scalar::Pointer(_))) => "pointer".into(),
            (Type::Array(element, count), _) => {
                let count =
                    self.layout.value(count).filter(|it| it.bits > 0).map_or(String::new(), |it| it.bits.to_string());
                format!("{}[{count}]", self.ty(element, in_full))
            }
            (Type::Record(id), _) => {
                let record = &self.types[id];
                let name = format!("{} {}", if record.union { "union" } else { "struct" }, record.name);
                if !in_full {
                    return name.trim_end().to_owned();
                }
                let shown = record
                    .members
                    .iter()
                    .take(SHOWN_MEMBERS)
                    .map(|it| format!("{} {}; ", self.ty(it.ty, false), it.name));
                let more = if record.members.len() > SHOWN_MEMBERS { "... " } else { "" };
                format!(
                    "{} {{ {}{more}}} of {} bytes",
                    name.trim_end(),
                    shown.collect::<String>(),
                    self.layout.size(ty)
                )
            }
            (Type::VaList, _) => "va_list".into(),
            _ => "void".into(),
        }
    }
}
