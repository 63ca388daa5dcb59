//! Carries the types, terms, files and references of one module over into the joined one.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::{
    Alias, AssemblyId, Assumption, Claim, Definition, Function, Global, GlobalId, GlobalKind, Initializer, Location,
    Member, Module, NodeId, Op, Record, RecordId, Shape, SignatureId, Term, TermId, Ty, Type, TypeId,
};

/// What the joined module has already. Equal records, as from one header, become one.
#[derive(Default)]
pub(super) struct Tables {
    files: FxHashMap<String, u16>,
    records: FxHashMap<Record, RecordId>,
}

#[derive(Default)]
pub(super) struct Renumbering {
    pub(super) globals: IndexVec<GlobalId, GlobalId>,
    /// `None` for one past the most that a place can name.
    files: Vec<Option<u16>>,
    types: IndexVec<TypeId, TypeId>,
    terms: IndexVec<TermId, TermId>,
    records: IndexVec<RecordId, RecordId>,
    signatures: IndexVec<SignatureId, SignatureId>,
    assemblies: IndexVec<AssemblyId, AssemblyId>,
}

impl Renumbering {
    /// Adds the files and definitions of `module` to `joined`.
    pub(super) fn new(
        module: &Module,
        globals: IndexVec<GlobalId, GlobalId>,
        joined: &mut Module,
        tables: &mut Tables,
    ) -> Renumbering {
        let (mut it, old, new) = (Renumbering { globals, ..Renumbering::default() }, &module.types, &mut joined.types);
        for file in &module.files {
            if let (false, Ok(next)) = (tables.files.contains_key(file), u16::try_from(joined.files.len())) {
                tables.files.insert(file.clone(), next);
                joined.files.push(file.clone());
            }
            it.files.push(tables.files.get(file).copied());
        }
        for &definition in old.definitions() {
            match definition {
                Definition::Type(id) => _ = it.types.push(new.intern(it.compound_type(old[id]))),
                Definition::Term(id) => _ = it.terms.push(new.term(it.term(&old[id]))),
                Definition::Record(id) => {
                    let known = tables.records.entry(it.record(&old[id]));
                    it.records.push(*known.or_insert_with_key(|record| new.record(record.clone())));
                }
            }
        }
        for mut signature in old.signatures().map(|(_, signature)| signature.clone()) {
            signature.parameters.iter_mut().chain([&mut signature.result]).for_each(|ty| *ty = it.types[*ty]);
            it.signatures.push(new.signature(signature));
        }
        for mut assembly in old.assemblies().map(|(_, assembly)| assembly.clone()) {
            assembly.operands.iter_mut().for_each(|operand| operand.ty = it.types[operand.ty]);
            it.assemblies.push(new.assembly(assembly));
        }
        it
    }

    pub(super) fn ty(&self, ty: TypeId) -> TypeId {
        self.types[ty]
    }

    pub(super) fn place(&self, at: Location) -> Location {
        let file = self.files.get(usize::from(at.file)).copied().flatten().filter(|_| at != Location::NONE);
        file.map_or(Location::NONE, |file| Location { file, ..at })
    }

    fn compound_type(&self, ty: Type) -> Type {
        let Renumbering { types, terms, records, .. } = self;
        match ty {
            Type::Void | Type::Bool | Type::Int(_) | Type::Float(_) | Type::Pointer | Type::VaList => ty,
            Type::Literal { .. } | Type::Enum { .. } => ty,
            Type::Promoted(inner) => Type::Promoted(types[inner]),
            Type::PromotedField(inner, width) => Type::PromotedField(types[inner], width),
            Type::Common(left, right) => Type::Common(types[left], types[right]),
            Type::Unsigned(inner) => Type::Unsigned(types[inner]),
            Type::Sized { bits, signed } => Type::Sized { bits: terms[bits], signed },
            Type::Array(element, count) => Type::Array(types[element], terms[count]),
            Type::Record(record) => Type::Record(records[record]),
            Type::Aligned(inner, align) => Type::Aligned(types[inner], terms[align]),
        }
    }

    fn term(&self, term: &Term) -> Term {
        let Renumbering { types, terms, records, .. } = self;
        match *term {
            Term::Int(ty, bits) => Term::Int(types[ty], bits),
            Term::Float(ty, ref text) => Term::Float(types[ty], text.clone()),
            Term::SizeOf(ty) => Term::SizeOf(types[ty]),
            Term::DataSizeOf(ty) => Term::DataSizeOf(types[ty]),
            Term::AlignOf(ty) => Term::AlignOf(types[ty]),
            Term::OffsetOf(record, member) => Term::OffsetOf(records[record], member),
            Term::Min(ty) => Term::Min(types[ty]),
            Term::Max(ty) => Term::Max(types[ty]),
            Term::Unary(op, ty, operand) => Term::Unary(op, types[ty], terms[operand]),
            Term::Binary(op, ty, left, right) => Term::Binary(op, types[ty], terms[left], terms[right]),
            Term::Choose(condition, yes, no) => Term::Choose(terms[condition], terms[yes], terms[no]),
        }
    }

    fn record(&self, record: &Record) -> Record {
        let term = |term: Option<TermId>| term.map(|term| self.terms[term]);
        let member =
            |it: &Member| Member { ty: self.types[it.ty], width: term(it.width), align: term(it.align), ..it.clone() };
        let Record { ref name, union, ref members, pack, align, traits } = *record;
        Record {
            name: name.clone(),
            union,
            members: members.iter().map(member).collect(),
            pack,
            align: term(align),
            traits,
        }
    }

    fn shape(&self, shape: Shape) -> Shape {
        if let Shape::Typed(ty) = shape { Shape::Typed(self.types[ty]) } else { shape }
    }

    pub(super) fn assumption(&self, assumption: Assumption) -> Assumption {
        let claim = match assumption.claim {
            Claim::Equals(term, answer) => Claim::Equals(self.terms[term], answer),
            Claim::Standard(ty, name) => Claim::Standard(self.types[ty], name),
            claim @ (Claim::Macro(..) | Claim::Model(_) | Claim::NotModel(_)) => claim,
        };
        Assumption { claim, at: self.place(assumption.at), ..assumption }
    }

    /// All but what it is an alias of.
    pub(super) fn global(&self, global: &mut Global) {
        global.at = self.place(global.at);
        match &mut global.kind {
            GlobalKind::Function(callable) => callable.signature = self.signatures[callable.signature],
            GlobalKind::Data(data) => {
                data.shape = self.shape(data.shape);
                self.initializer(&mut data.contents);
            }
        }
    }

    fn initializer(&self, initializer: &mut Initializer) {
        match initializer {
            Initializer::Zero | Initializer::Integers(_) => {}
            Initializer::Scalar(term) => *term = self.terms[*term],
            Initializer::Address(target, addend) => {
                (*target, *addend) = (self.globals[*target], addend.map(|term| self.terms[term]));
            }
            Initializer::Elements(parts) => parts.iter_mut().for_each(|(_, part)| self.initializer(part)),
            Initializer::Members(parts) => parts.iter_mut().for_each(|(_, part)| self.initializer(part)),
            Initializer::Image(image) => image.addresses.iter_mut().for_each(|it| it.target = self.globals[it.target]),
        }
    }

    fn alias(&self, alias: Alias) -> Alias {
        match alias {
            Alias::Any | Alias::Class { .. } => alias,
            Alias::Typed(ty) => Alias::Typed(self.types[ty]),
            Alias::Member(record, index) => Alias::Member(self.records[record], index),
        }
    }

    fn op(&self, op: Op) -> Op {
        match op {
            Op::Term(term) => Op::Term(self.terms[term]),
            Op::Global(global) => Op::Global(self.globals[global]),
            Op::Load(alias) => Op::Load(self.alias(alias)),
            Op::Store(alias) => Op::Store(self.alias(alias)),
            Op::LoadField(record, index) => Op::LoadField(self.records[record], index),
            Op::StoreField(record, index) => Op::StoreField(self.records[record], index),
            Op::Call(signature) => Op::Call(self.signatures[signature]),
            Op::VaArg(ty) => Op::VaArg(self.types[ty]),
            Op::Assembly(assembly) => Op::Assembly(self.assemblies[assembly]),
            _ => op,
        }
    }

    /// All but its own global. Leaves that have become equal are made one.
    pub(super) fn function(&self, function: &mut Function) {
        function.slots.iter_mut().for_each(|slot| slot.shape = self.shape(slot.shape));
        function.forget_leaves();
        let mut heirs: IndexVec<NodeId, NodeId> = function.nodes.indices().collect();
        for id in function.nodes.indices() {
            let node = &mut function[id];
            (node.op, node.at) = (self.op(node.op), self.place(node.at));
            if let Ty::Portable(ty) = &mut node.ty {
                *ty = self.types[*ty];
            }
            if node.op.is_leaf() {
                heirs[id] = function.adopt_leaf(id);
            }
        }
        function.map_all_uses(|value| heirs[value]);
    }
}
