//! What complex and vector types share: each is a record without named members, which holds so many *lanes* of one
//! arithmetic type. So it is stored, copied and passed as records are, and an operation takes its operands apart into
//! scalars and puts a result together.

use weir_graph::{self as graph, Traits};

use super::Checker;
use crate::c::diagnostic::{Result, refuse};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::tree::{ExpressionId, Form, Initializer};
use crate::c::types::{Kind, Lanes, Member, Type};

/// The expressions that an operation evaluates first, in order. The rest of it may share their values on any path.
#[derive(Default)]
pub(super) struct Prelude(Vec<ExpressionId>);

impl Checker<'_> {
    /// The same lanes always give the same type.
    pub(super) fn type_with(&mut self, lanes: Lanes, place: Place) -> Type {
        self.types.assume_identity(lanes.element, place);
        let lanes = Lanes { element: self.types.make(self.types.kind(lanes.element)), ..lanes };
        if let Some(&known) = self.lane_types.get(&lanes) {
            return known;
        }
        let Lanes { element, count, is_complex } = lanes;
        let (keyword, name, traits, parts) = match (is_complex, self.describe(element)) {
            (true, name) => ("_Complex", name, Traits::COMPLEX, vec![element; 2]),
            (false, name) => {
                ("vector", format!("of {count} {name}"), Traits::VECTOR, vec![self.types.fixed_array(element, count)])
            }
        };
        let align = (!is_complex).then(|| self.vector_alignment(parts[0], place));
        let member = |&ty: &Type| graph::Member {
            name: String::new(),
            ty: self.types.term(ty),
            width: None,
            align,
            packed: false,
            flexible: false,
            base: false,
        };
        let members = parts.iter().map(member).collect();
        let record = graph::Record { name: format!("{keyword} {name}"), members, traits, ..graph::Record::default() };
        let (record, tag) = (self.types.graph.record(record), self.tag(keyword, None, true).expect("it has no name"));
        let disguised = self.unpassable(lanes);
        let definition = &mut self.types.tags[tag];
        definition.name = self.names.intern(name.as_bytes());
        definition.term = Some(self.types.graph.intern(graph::Type::Record(record)));
        definition.members = parts.into_iter().map(|ty| Member { name: Name::EMPTY, ty, width: None }).collect();
        (definition.lanes, definition.may_alias) = (Some(lanes), !is_complex);
        definition.disguised = disguised.filter(|_| !is_complex);
        let ty = self.types.make(Kind::Record(tag));
        self.lane_types.insert(lanes, ty);
        ty
    }

    /// Names the type, if weir does not know how the platform's other compilers pass it.
    fn unpassable(&mut self, Lanes { element, count, is_complex }: Lanes) -> Option<&'static str> {
        let (rules, each) = (self.options.extensions.lanes, self.types.size_here(element));
        match is_complex {
            true => (!rules.passes_complex).then_some("a complex value on this target"),
            false if !rules.passes_vectors => Some("a vector on this target"),
            false => (count == 1 || each > 8 || count * each < 8).then_some("a vector of this shape"),
        }
    }

    /// As [`Checker::check_passing`], but a function that `is_private` to the file may pass lanes in weir's own way.
    pub(super) fn check_passing_to(&mut self, ty: Type, is_private: bool, place: Place) -> Result<()> {
        let Some(lanes) = self.types.lanes(ty) else { return self.check_passing(ty, place) };
        match self.unpassable(lanes).filter(|_| !is_private) {
            Some(what) => refuse!(place, "passing or returning {what}"),
            None => Ok(()),
        }
    }

    /// Evaluates a scalar in the prelude, and gives an expression that stands for its value.
    pub(super) fn hold(&mut self, value: ExpressionId, prelude: &mut Prelude) -> ExpressionId {
        let shared = self.share(value);
        prelude.0.extend(self.constant(shared).is_none().then_some(shared));
        shared
    }

    pub(super) fn after_prelude(&mut self, prelude: Prelude, value: ExpressionId) -> ExpressionId {
        let (ty, place) = (self.type_of(value), self.place_of(value));
        prelude.0.into_iter().rev().fold(value, |rest, first| self.node(Form::Comma(first, rest), ty, place))
    }

    /// The value with these lanes, which are converted to its element type.
    pub(super) fn assemble(
        &mut self,
        ty: Type,
        lanes: &[ExpressionId],
        prelude: Prelude,
        place: Place,
    ) -> ExpressionId {
        let element = self.types.lanes(ty).expect("the type has lanes").element;
        let lanes = lanes.iter().map(|&lane| self.convert(lane, element)).collect();
        let value = self.node(Form::Lanes(lanes), ty.unqualified(), place);
        self.after_prelude(prelude, value)
    }

    /// The lanes of a value, each held.
    pub(super) fn take_apart(&mut self, value: ExpressionId, prelude: &mut Prelude) -> Vec<ExpressionId> {
        let (ty, place) = (self.type_of(value), self.place_of(value));
        let count = self.types.lanes(ty).expect("the type has lanes").count;
        let (known, qualifiers) = match *self.form(value) {
            Form::Lanes(ref lanes) => (Some(lanes.to_vec()), 0),
            Form::Load(object) => (self.known_lanes(object, count), self.type_of(object).qualifiers),
            _ => (None, 0),
        };
        let lanes = match known {
            Some(lanes) => lanes,
            None => {
                let whole = self.node(Form::Shared(value), ty.with(qualifiers & Type::VOLATILE), place);
                let load = |index: u64| {
                    let index = self.integer(self.types.int, index.into(), place);
                    self.read_lane(whole, index)
                };
                (0..count).map(load).collect()
            }
        };
        lanes.into_iter().map(|lane| self.hold(lane, prelude)).collect()
    }

    /// The parts of a `const` complex object, where a constant is needed.
    fn known_lanes(&mut self, object: ExpressionId, count: u64) -> Option<Vec<ExpressionId>> {
        self.types.complex_part(self.type_of(object)).filter(|_| self.wants_constant)?;
        let known = |index| {
            let part = self.record_part(object, index);
            self.value(part).ok().filter(|&part| self.constant(part).is_some())
        };
        (0..count as u32).map(known).collect()
    }

    /// The index of a part of a complex value is a constant.
    pub(super) fn read_lane(&mut self, whole: ExpressionId, index: ExpressionId) -> ExpressionId {
        let lane = match self.types.complex_part(self.type_of(whole)).and(self.constant(index)) {
            Some(index) => {
                let index = self.types.peek(index) as u32;
                Ok(self.record_part(whole, index))
            }
            None => self.subscript(whole, index, self.place_of(whole)),
        };
        lane.and_then(|lane| self.value(lane)).expect("a lane is a scalar, and its index an integer")
    }

    /// A part of a complex value, or the array in a vector.
    pub(super) fn record_part(&mut self, whole: ExpressionId, index: u32) -> ExpressionId {
        let Kind::Record(tag) = self.kind_of(whole) else { panic!("a type with lanes is a record") };
        let ty = self.types.part(self.type_of(whole), index.into());
        self.node(Form::Member(whole, tag, index), ty, self.place_of(whole))
    }

    pub(super) fn lanes_as_initializer(&self, ty: Type, lanes: &[ExpressionId]) -> Initializer {
        let parts = Initializer::Parts(lanes.iter().map(|&lane| Initializer::Value(lane)).collect());
        if self.types.complex_part(ty).is_some() { parts } else { Initializer::Parts([parts].into_iter().collect()) }
    }
}
