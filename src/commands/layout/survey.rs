//! Measures an outline for one target. The facts are what `--json` prints, key for key.

use std::collections::BTreeMap;

use serde::Serialize;
use weir_backends::{Backend, Carrier, Route};
use weir_frontend::c::{Origin, Outline, OutlinedFunction, OutlinedRecord};
use weir_graph::{Layout, Module, Record, RecordId, Signature, Traits, Type, TypeId, Types};

use crate::failure::Failure;
use crate::options::Options;

pub(super) struct Survey {
    pub target: String,
    pub records: Vec<RecordFacts>,
    /// None for a machine that has no back end.
    pub functions: Vec<FunctionFacts>,
}

#[derive(Serialize)]
pub(super) struct Source {
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Serialize)]
pub(super) struct RecordFacts {
    pub target: String,
    pub name: String,
    pub kind: &'static str,
    #[serde(flatten)]
    pub source: Source,
    pub size: u64,
    pub data_size: u64,
    pub align: u64,
    pub pod: bool,
    pub nontrivial: bool,
    pub members: Vec<MemberFacts>,
    pub holes: Vec<Span>,
}

#[derive(Serialize)]
pub(super) struct MemberFacts {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    /// How many anonymous members it lies in.
    pub depth: usize,
    pub base: bool,
    pub bit_field: bool,
    #[serde(flatten)]
    pub span: Span,
}

/// Some bits of a record: the bytes that they touch, where they begin in the first, and how many they are.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Span {
    pub offset: u64,
    pub size: u64,
    pub bit: u64,
    pub bits: u64,
}

impl Span {
    fn new(start: u64, bits: u64) -> Span {
        let size = if bits == 0 { 0 } else { (start % 8 + bits).div_ceil(8) };
        Span { offset: start / 8, size, bit: start % 8, bits }
    }

    pub(super) fn start(self) -> u64 {
        8 * self.offset + self.bit
    }

    pub(super) fn end(self) -> u64 {
        self.start() + self.bits
    }
}

#[derive(Serialize)]
pub(super) struct FunctionFacts {
    pub target: String,
    pub name: String,
    #[serde(flatten)]
    pub source: Source,
    pub variadic: bool,
    /// Why nothing can be said of it. It then has no arguments and no result.
    pub unknown: Option<String>,
    pub arguments: Vec<ValueFacts>,
    pub result: Option<ValueFacts>,
}

#[derive(Serialize)]
pub(super) struct ValueFacts {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub size: u64,
    pub by_reference: bool,
    pub pieces: Vec<Piece>,
}

#[derive(Serialize)]
pub(super) struct Piece {
    pub offset: u64,
    pub size: u64,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Place {
    Register(&'static str),
    Stack(u64),
}

pub(super) fn keyword(record: &Record) -> &'static str {
    if record.union { "union" } else { "struct" }
}

pub(super) fn title(keyword: &str, name: &str) -> String {
    format!("{keyword} {}", if name.is_empty() { "<anonymous>" } else { name })
}

fn source(origin: &Option<Origin>) -> Source {
    Source { file: origin.as_ref().map(|it| it.file.display().to_string()), line: origin.as_ref().map(|it| it.line) }
}

/// `shown` says for each of the outline's records whether it is wanted.
pub(super) fn survey((outline, shown): (Outline, Vec<bool>), options: &Options) -> Result<Survey, Failure> {
    let Outline { mut types, records, functions } = outline;
    if options.data_model().va_list.is_array {
        types.decay_lists();
    }
    let (layout, target) = (Layout::new(options.data_model(), &types), options.machine());
    let surveyor = Surveyor { target, types: &types, layout: &layout, inner: inner_records(&types, &records) };
    let shown = records.iter().zip(shown).filter(|(record, shown)| *shown && !surveyor.inner.contains_key(&record.id));
    let records = shown.map(|(record, _)| surveyor.record(record)).collect::<Result<_, _>>()?;

    let mut module = Module { types: types.clone(), ..Module::default() };
    module.types.expose_references();
    let backend = Backend::new(options.target, &module, &layout, options.for_backend());
    let functions = functions.iter().filter(|_| options.has_back_end());
    let functions = functions.map(|function| surveyor.function(function, &backend)).collect::<Result<_, _>>()?;
    Ok(Survey { target: target.to_owned(), records, functions })
}

/// The records that have no name and serve as one anonymous member, within which they are shown.
fn inner_records<'a>(types: &Types, records: &'a [OutlinedRecord]) -> BTreeMap<RecordId, &'a OutlinedRecord> {
    let mut uses = BTreeMap::<RecordId, usize>::new();
    for member in records.iter().flat_map(|record| &types[record.id].members) {
        if let Type::Record(inner) = types[member.ty] {
            *uses.entry(inner).or_default() += if member.name.is_empty() && !member.base { 1 } else { 2 };
        }
    }
    records.iter().filter(|it| it.name.is_empty() && uses.get(&it.id) == Some(&1)).map(|it| (it.id, it)).collect()
}

struct Surveyor<'a> {
    target: &'a str,
    types: &'a Types,
    layout: &'a Layout,
    inner: BTreeMap<RecordId, &'a OutlinedRecord>,
}

impl Surveyor<'_> {
    fn check_size(&self, size: u64, what: impl FnOnce() -> String) -> Result<(), Failure> {
        match size <= self.layout.model.max_object_size() {
            true => Ok(()),
            false => Err(Failure::Fault(format!("{} is too large for {}", what(), self.target))),
        }
    }

    fn record(&self, record: &OutlinedRecord) -> Result<RecordFacts, Failure> {
        let (placed, traits) = (self.layout.record(record.id), self.types.traits(record.id));
        let kind = keyword(&self.types[record.id]);
        self.check_size(placed.size, || format!("'{}'", title(kind, &record.name)))?;
        let (mut members, mut filled) = (Vec::new(), Vec::new());
        self.list_members(record, 0, 0, &mut members, &mut filled);
        Ok(RecordFacts {
            target: self.target.to_owned(),
            name: record.name.clone(),
            kind,
            source: source(&record.origin),
            size: placed.size,
            data_size: placed.data_size,
            align: placed.align,
            pod: !traits.contains(Traits::NON_POD),
            nontrivial: traits.intersects(Traits::NONTRIVIAL_COPY | Traits::NONTRIVIAL_DESTROY),
            members,
            holes: holes(filled, placed.size),
        })
    }

    /// Lists the members of a record that lies at an offset in the one that is shown, and the spans that hold data.
    fn list_members(
        &self,
        record: &OutlinedRecord,
        offset: u64,
        depth: usize,
        members: &mut Vec<MemberFacts>,
        filled: &mut Vec<Span>,
    ) {
        let places = self.layout.record(record.id).members.iter().zip(&record.member_types);
        for (member, (place, ty)) in self.types[record.id].members.iter().zip(places) {
            let size = if member.base { self.layout.data_size(member.ty) } else { self.layout.size(member.ty) };
            let (bit, bits) = place.bit_field.map_or((0, 8 * size), |(bit, width)| (bit.into(), width.into()));
            let span = Span::new(8 * (offset + place.offset) + bit, bits);
            let (name, ty, bit_field) = (member.name.clone(), ty.clone(), place.bit_field.is_some());
            members.push(MemberFacts { name, ty, depth, base: member.base, bit_field, span });
            match self.types[member.ty] {
                Type::Record(inner) if self.inner.contains_key(&inner) => {
                    self.list_members(self.inner[&inner], span.offset, depth + 1, members, filled);
                }
                _ => filled.push(span),
            }
        }
    }

    fn function(&self, function: &OutlinedFunction, backend: &Backend) -> Result<FunctionFacts, Failure> {
        let mut facts = FunctionFacts {
            target: self.target.to_owned(),
            name: function.name.clone(),
            source: source(&function.origin),
            variadic: false,
            unknown: function.signature.clone().err(),
            arguments: Vec::new(),
            result: None,
        };
        let Ok(id) = function.signature else { return Ok(facts) };
        let signature @ Signature { parameters, result, .. } = &self.types[id];
        let total = parameters.iter().map(|&ty| self.layout.size(ty)).fold(0, u64::saturating_add);
        self.check_size(total.max(self.layout.size(*result)), || format!("what '{}' takes or gives", function.name))?;
        let routes = backend.routes(id, signature);
        let arguments = function.parameters.iter().zip(parameters).zip(routes.arguments);
        facts.arguments =
            arguments.map(|(((name, spelled), &ty), route)| self.value(name, spelled, ty, route)).collect();
        facts.result = (self.types.unaligned(*result) != Type::Void)
            .then(|| self.value("", &function.result, *result, routes.result));
        Ok(FunctionFacts { variadic: signature.has_ellipsis(), ..facts })
    }

    fn value(&self, name: &str, spelled: &str, ty: TypeId, route: Route) -> ValueFacts {
        let place = |carrier| match carrier {
            Carrier::Register(name) => Place::Register(name),
            Carrier::Stack(offset) => Place::Stack(offset),
        };
        ValueFacts {
            name: name.to_owned(),
            ty: spelled.to_owned(),
            size: self.layout.size(ty),
            by_reference: route.by_reference,
            pieces: route
                .legs
                .iter()
                .map(|leg| Piece { offset: leg.offset, size: leg.bytes, place: place(leg.carrier) })
                .collect(),
        }
    }
}

/// What is left of a record of this size.
fn holes(mut filled: Vec<Span>, size: u64) -> Vec<Span> {
    filled.retain(|span| span.bits > 0);
    filled.sort_by_key(|span| span.start());
    let (mut holes, mut end) = (Vec::new(), 0);
    for span in filled.into_iter().chain([Span::new(8 * size, 0)]) {
        holes.extend((span.start() > end).then(|| Span::new(end, span.start() - end)));
        end = end.max(span.end());
    }
    holes
}
