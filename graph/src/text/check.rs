//! Checks a parsed module against one data model, which is when its types can be compared.
//!
//! It binds a copy in which each place is an offset in the text, so that whatever `bind` and the verifier find comes back
//! with its line. What passes is fit for every later stage.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::rewrite::CallGraph;
use crate::{
    Definition, Diagnostic, Flags, FloatFormat, Function, GlobalId, GlobalKind, Initializer, Layout, Linkage, Location,
    Module, NodeId, Op, RecordId, Scalar, Shape, Signature, Term, TermId, Ty, Type, TypeId, Types, bind, verify,
};

/// How deep types and records may nest.
const TYPE_DEPTH: u32 = 20_000;
/// The most members, at any depth, that a record may have which is passed or returned.
const PASSED_MEMBERS: u64 = 1 << 20;

/// Where the parts of a module are in its text.
#[derive(Default)]
pub(super) struct Offsets {
    /// In the order of [`Types::definitions`], of the signatures, and so on.
    pub(super) definitions: Vec<usize>,
    pub(super) signatures: Vec<usize>,
    pub(super) globals: Vec<usize>,
    pub(super) initializers: FxHashMap<GlobalId, usize>,
    /// That of the function's head, and those of its nodes.
    pub(super) functions: Vec<(usize, FxHashMap<NodeId, usize>)>,
}

/// An offset, and what is wrong there.
type Checked = Result<(), (usize, String)>;

fn require(holds: bool, message: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message.to_owned()) }
}

fn as_place(offset: usize) -> Location {
    Location { line: offset as u32, ..Location::NONE }
}

pub(super) fn check(module: &Module, layout: &Layout, offsets: &Offsets) -> Checked {
    let mut definitions = Definitions { types: &module.types, layout, weights: FxHashMap::default() };
    for (&definition, &offset) in module.types.definitions().iter().zip(&offsets.definitions) {
        definitions.definition(definition).map_err(|message| (offset, message))?;
    }
    for ((_, signature), &offset) in module.types.signatures().zip(&offsets.signatures) {
        definitions.signature(signature).map_err(|message| (offset, message))?;
    }
    let mut bound = Module {
        types: module.types.clone(),
        globals: module.globals.clone(),
        binding: module.binding.clone(),
        ..Module::default()
    };
    let with_body: FxHashSet<GlobalId> = module.functions.iter().map(|function| function.global).collect();
    for (id, global) in bound.globals.iter_mut_enumerated() {
        let offset = offsets.initializers.get(&id).copied().unwrap_or(offsets.globals[id.index()]);
        global.at = as_place(offset);
        definitions.global(module, id, with_body.contains(&id)).map_err(|message| (offset, message))?;
    }
    bind::bind_globals(&mut bound, layout).map_err(|fault| (fault.at.line as usize, fault.message))?;
    let calls = CallGraph::new(&bound, module.functions.iter());
    let is_lacking = |&id: &GlobalId| {
        bound[id].linkage == Linkage::Internal && bound[id].data().is_none() && !with_body.contains(&id)
    };
    if let Some(id) = calls.needed(&bound).ones().map(GlobalId::new).find(is_lacking) {
        return Err((offsets.globals[id.index()], "this function has no body".to_owned()));
    }
    for (function, (start, nodes)) in module.functions.iter().zip(&offsets.functions) {
        let mut function = function.clone();
        bound[function.global].at = as_place(*start);
        for (id, node) in function.nodes.iter_mut_enumerated() {
            node.at = as_place(nodes.get(&id).copied().unwrap_or(*start));
        }
        let checked = check_function(&bound, layout, &mut function, module.binding.is_none());
        checked.map_err(|fault| ((fault.at.line as usize).max(*start), fault.message))?;
    }
    Ok(())
}

struct Definitions<'a> {
    types: &'a Types,
    layout: &'a Layout,
    /// How deep each type nests, and how many members it has at any depth.
    weights: FxHashMap<TypeId, (u32, u64)>,
}

impl Definitions<'_> {
    fn is_integer(&self, ty: TypeId) -> bool {
        matches!(self.layout.scalar(ty), Some(Scalar::Int { .. } | Scalar::Bool))
    }

    fn is_void(&self, ty: TypeId) -> bool {
        self.types.unaligned(ty) == Type::Void
    }

    fn count(&self, term: TermId) -> Option<i128> {
        let value = self.layout.value(term).filter(|it| matches!(it.scalar, Scalar::Int { .. } | Scalar::Bool))?;
        Some(value.integer()).filter(|&count| count >= 0)
    }

    fn alignment(&self, term: Option<TermId>) -> Result<(), String> {
        let is_fit = |term| self.count(term).is_some_and(|bytes| bytes.count_ones() == 1 && bytes <= 1 << 28);
        require(term.is_none_or(is_fit), "an alignment must be a power of two, at most 268435456")
    }

    fn definition(&mut self, definition: Definition) -> Result<(), String> {
        match definition {
            Definition::Type(id) => self.ty(id),
            Definition::Term(id) => self.term(id),
            Definition::Record(id) => self.record(id),
        }
    }

    fn ty(&mut self, id: TypeId) -> Result<(), String> {
        let is_number = |ty| self.is_integer(ty) || matches!(self.layout.scalar(ty), Some(Scalar::Float(_)));
        let parts = match self.types[id] {
            Type::Promoted(ty) | Type::PromotedField(ty, _) | Type::Unsigned(ty) => {
                require(self.is_integer(ty), "this needs an integer type").map(|()| vec![ty])?
            }
            Type::Common(a, b) => {
                require(is_number(a) && is_number(b), "this needs two numeric types").map(|()| vec![a, b])?
            }
            Type::Sized { bits, .. } => {
                require(self.count(bits).is_some(), "this needs a number of bits").map(|()| vec![])?
            }
            Type::Array(element, count) => {
                require(!self.is_void(element), "an array cannot have elements of the type `void`")?;
                require(self.count(count).is_some(), "the length of an array must be an integer, and not negative")?;
                vec![element]
            }
            Type::Aligned(ty, align) => self.alignment(Some(align)).map(|()| vec![ty])?,
            Type::Record(record) => self.types[record].members.iter().map(|member| member.ty).collect(),
            _ => Vec::new(),
        };
        let weights = parts.iter().map(|part| self.weights[part]);
        let weight = weights.fold((1, 1u64), |sum, part| (sum.0.max(part.0 + 1), sum.1.saturating_add(part.1)));
        self.weights.insert(id, weight);
        require(weight.0 <= TYPE_DEPTH, &format!("types nest more than {TYPE_DEPTH} deep"))
    }

    /// A term may lack a value, as a division by zero does, so long as nothing needs it.
    fn term(&self, id: TermId) -> Result<(), String> {
        let has_value = self.layout.value(id).is_some();
        let width = |term| self.layout.value(term).map(|it| it.scalar.ty());
        match self.types[id] {
            Term::Int(ty, _) => require(
                has_value && !matches!(self.layout.scalar(ty), Some(Scalar::Float(_))),
                "this needs an integer type or `pointer`",
            ),
            Term::Float(..) => require(has_value, "this needs a floating type and a floating literal"),
            Term::Min(ty) | Term::Max(ty) => require(self.is_integer(ty), "this needs an integer type"),
            Term::Unary(_, _, operand) => {
                require(has_value || width(operand).is_none(), "this operation does not fit its types")
            }
            Term::Binary(op, _, left, right) => {
                let may_trap = matches!(op, Op::Div | Op::Rem) && width(left) == width(right);
                let is_fit = has_value || may_trap || width(left).and(width(right)).is_none();
                require(is_fit, "this operation does not fit its types")
            }
            Term::Choose(_, yes, no) => {
                require(width(yes).zip(width(no)).is_none_or(|(a, b)| a == b), "the two choices have different types")
            }
            Term::SizeOf(_) | Term::DataSizeOf(_) | Term::AlignOf(_) | Term::OffsetOf(..) => Ok(()),
        }
    }

    fn record(&self, id: RecordId) -> Result<(), String> {
        let record = &self.types[id];
        require(record.pack.is_none_or(u32::is_power_of_two), "`pack` takes a power of two")?;
        self.alignment(record.align)?;
        record.members.iter().try_for_each(|member| {
            let fits =
                |width| self.count(width).is_some_and(|bits| bits <= 8 * i128::from(self.layout.size(member.ty)));
            require(!self.is_void(member.ty), "a member cannot have the type `void`")?;
            require(
                member.width.is_none_or(|width| self.is_integer(member.ty) && fits(width)),
                "a bit-field needs an integer type, and a width that fits it",
            )?;
            self.alignment(member.align)
        })
    }

    fn signature(&self, signature: &Signature) -> Result<(), String> {
        require(signature.parameters.iter().all(|&ty| !self.is_void(ty)), "a parameter cannot have the type `void`")?;
        require(
            signature.variadic.is_some() || !signature.unprototyped,
            "only a variadic signature is `unprototyped`",
        )?;
        signature.parameters.iter().chain([&signature.result]).try_for_each(|&ty| {
            require(
                !matches!(self.types.unaligned(ty), Type::Array(..)),
                "an array is passed by pointer, or in a record",
            )?;
            require(self.layout.size(ty) <= self.layout.model.max_object_size(), "this passes too large an object")?;
            require(self.weights[&ty].1 <= PASSED_MEMBERS, &format!("this passes more than {PASSED_MEMBERS} members"))
        })
    }

    fn global(&self, module: &Module, id: GlobalId, has_body: bool) -> Result<(), String> {
        let (global, pointer) = (&module[id], self.layout.pointer().bytes());
        let is_name = |name: &String| !name.is_empty() && !name.contains('\0');
        require(global.section.as_ref().is_none_or(is_name), "this is no name for a section")?;
        let is_like = |target: GlobalId| module[target].data().is_some() == global.data().is_some();
        require(
            global.alias_of.is_none_or(is_like),
            "an alias and what it names must both be functions, or both data",
        )?;
        let GlobalKind::Data(data) = &global.kind else {
            require(global.linkage != Linkage::Common, "a function cannot be `common`")?;
            require(!has_body || global.alias_of.is_none(), "an alias cannot have a body")?;
            // An internal function that nothing needs loses its body.
            let may_lack = global.linkage == Linkage::Internal;
            return require(has_body || may_lack || !global.linkage.is_defined_here(), "this function has no body");
        };
        let may_have_contents = global.linkage.is_defined_here() && global.linkage != Linkage::Common;
        require(
            may_have_contents || data.contents == Initializer::Zero,
            "an imported or common object has no initializer",
        )?;
        match (data.shape, &data.contents) {
            (Shape::Typed(ty), contents) => self.initializer(ty, contents, false),
            (Shape::Bytes { .. }, _) if module.binding.is_none() => self
                .shape(data.shape)
                .and(require(data.contents == Initializer::Zero, "an object needs a type to have an initializer")),
            (Shape::Bytes { .. }, Initializer::Zero) => self.shape(data.shape),
            (Shape::Bytes { size, .. }, Initializer::Image(image)) => {
                let starts = image.addresses.iter().map(|it| it.offset).chain([image.bytes.len() as u64]);
                let is_apart = starts.is_sorted_by(|a, b| a.saturating_add(pointer) <= *b);
                require(
                    is_apart && image.bytes.len() as u64 <= size,
                    "an image and its addresses must lie in order within the object",
                )?;
                self.shape(data.shape)
            }
            _ => Err("a bound object is initialized by an `image`".to_owned()),
        }
    }

    fn shape(&self, shape: Shape) -> Result<(), String> {
        let (size, align) = shape.bytes();
        require(
            size <= self.layout.model.max_object_size() && align <= 1 << 28,
            "this object is too large for the target",
        )
    }

    /// What `bind` does not see for itself. An array of no length that `is_last` in its record takes any number of elements.
    fn initializer(&self, ty: TypeId, contents: &Initializer, is_last: bool) -> Result<(), String> {
        let scalar = self.layout.scalar(ty).map(Scalar::ty);
        let holds = |count: TermId, last: Option<u64>| {
            let count = self.count(count).unwrap_or(0);
            require(
                last.is_none_or(|it| i128::from(it) < count) || (count == 0 && is_last),
                "this element is outside its array",
            )
        };
        match (contents, self.types.unaligned(ty)) {
            (&Initializer::Scalar(term), _) => require(
                self.layout.value(term).map(|it| it.scalar.ty()) == scalar,
                "this term has no value of the object's type",
            ),
            (&Initializer::Address(_, addend), _) => {
                let is_whole = |term| self.layout.value(term).is_some_and(|it| !it.scalar.ty().is_float());
                let fits = scalar.is_some_and(|it| !it.is_float() && it.bits() == self.layout.pointer().bits());
                require(
                    fits && addend.is_none_or(is_whole),
                    "an address needs a pointer to hold it, and an integer to add",
                )
            }
            (Initializer::Integers(values), Type::Array(element, count)) => {
                require(self.is_integer(element), "`integers` needs an array of integers")?;
                holds(count, (values.len() as u64).checked_sub(1))
            }
            (Initializer::Elements(parts), Type::Array(element, count)) => {
                require(parts.is_sorted_by(|a, b| a.0 < b.0), "the elements must be in order")?;
                holds(count, parts.last().map(|part| part.0))?;
                parts.iter().try_for_each(|(_, part)| self.initializer(element, part, false))
            }
            (Initializer::Members(parts), Type::Record(record)) => {
                let record = &self.types[record];
                require(parts.is_sorted_by(|a, b| a.0 < b.0), "the members must be in order")?;
                require(!record.union || parts.len() <= 1, "a union holds one member")?;
                parts.iter().try_for_each(|&(index, ref part)| {
                    let member = record.members.get(index as usize).ok_or("there is no such member")?;
                    self.initializer(member.ty, part, index as usize + 1 == record.members.len())
                })
            }
            _ => Ok(()),
        }
    }
}

/// Binds a function, unless it is bound, and checks it before and after.
fn check_function(
    module: &Module,
    layout: &Layout,
    function: &mut Function,
    is_portable: bool,
) -> Result<(), Diagnostic> {
    let each_node = |function: &Function, check: &dyn Fn(NodeId) -> Result<(), String>| {
        let mut nodes = function.nodes_in(Function::BODY).into_iter().chain(function.results.iter().copied());
        nodes.try_for_each(|id| check(id).map_err(|message| Diagnostic { at: function[id].at, message }))
    };
    each_node(function, &|id| {
        let mut verdict = leaf(layout, function, id);
        function.for_each_use(id, |value| verdict = verdict.clone().and_then(|()| leaf(layout, function, value)));
        verdict.and_then(|()| before_binding(module, layout, function, id))
    })?;
    if is_portable {
        bind::bind_function(function, &module.types, layout)?;
    }
    let start = module[function.global].at;
    let shapes = Definitions { types: &module.types, layout, weights: FxHashMap::default() };
    function
        .slots
        .iter()
        .try_for_each(|slot| shapes.shape(slot.shape))
        .map_err(|message| Diagnostic { at: start, message })?;
    verify(module, function).map_err(|it| Diagnostic { at: function[it.node].at, message: it.message })?;
    bind::check_signatures(module, layout, function)?;
    each_node(function, &|id| after_binding(layout, function, id))
}

/// The type that a value has on the target, if it is a scalar.
fn bound_type(layout: &Layout, ty: Ty) -> Option<Ty> {
    match ty {
        Ty::Portable(ty) => layout.scalar(ty).map(Scalar::ty),
        Ty::Int(_) | Ty::Ptr(_) | Ty::Float(_) => Some(ty),
        Ty::Unit | Ty::State | Ty::Bool | Ty::Vector(_) => None,
    }
}

fn leaf(layout: &Layout, function: &Function, value: NodeId) -> Result<(), String> {
    let ty = bound_type(layout, function[value].ty);
    require(
        !matches!(ty, Some(Ty::Ptr(bits)) if bits != layout.model.pointer_bits),
        "a pointer here has another target's width",
    )?;
    match function[value].op {
        Op::Term(term) => {
            let own = layout.value(term).ok_or("a constant here has no value on this target")?;
            require(Some(own.scalar.ty()) == ty, "a term here is used with a type that is not its own")
        }
        Op::Global(_) | Op::Slot(_) => require(ty == Some(layout.pointer()), "an address must have the type `pointer`"),
        _ => Ok(()),
    }
}

/// What `bind` takes for granted, or would hide.
fn before_binding(module: &Module, layout: &Layout, function: &Function, id: NodeId) -> Result<(), String> {
    let (node, types) = (&function[id], &module.types);
    let (ty, operand) = (bound_type(layout, node.ty), |index: usize| node.operands.get(index).map(|&it| &function[it]));
    let operand_type = |index| operand(index).and_then(|it| bound_type(layout, it.ty));
    let (pointer, is_integer) = (Some(layout.pointer()), |ty| matches!(ty, Some(Ty::Int(_))));
    let field = |record: RecordId, index: u32| layout.scalar(types[record].members[index as usize].ty).map(Scalar::ty);
    require(
        !matches!(node.ty, Ty::Portable(_)) || ty.is_some(),
        "a value cannot have this type; a record is handled by its address",
    )?;
    let is_access =
        matches!(node.op, Op::Load(_) | Op::Store(_) | Op::LoadField(..) | Op::StoreField(..) | Op::Copy | Op::Fill);
    require(
        !node.flags.contains(Flags::MUST_TAIL) || matches!(node.op, Op::Call(_) | Op::Result(_)),
        "only a call can be `musttail`",
    )?;
    require(!node.flags.contains(Flags::AHEAD), "only `decide` sets the flag `ahead`")?;
    require(
        !node.flags.contains(Flags::VOLATILE) || is_access || matches!(node.op, Op::Assembly(_) | Op::Result(_)),
        "this cannot be `volatile`",
    )?;
    let fits = match node.op {
        Op::Select | Op::Materialize | Op::Routine { .. } | Op::MachineCall(_) => {
            return Err("only the later stages make this operation".to_owned());
        }
        Op::Shl | Op::Shr | Op::PtrAdd | Op::Fill => is_integer(operand_type(1)),
        Op::SignBit => operand_type(0).is_some_and(Ty::is_float),
        Op::Convert => !matches!(
            (operand_type(0), ty),
            (Some(Ty::Ptr(_)), Some(Ty::Float(_))) | (Some(Ty::Float(_)), Some(Ty::Ptr(_)))
        ),
        Op::LoadField(record, index) => {
            operand_type(0) == pointer && (node.ty == Ty::State || ty == field(record, index))
        }
        Op::StoreField(record, index) => operand_type(0) == pointer && operand_type(1) == field(record, index),
        Op::Gamma(gamma) => function[gamma].cases.is_none() || is_integer(operand_type(0)),
        Op::Alloca(align) => align.is_power_of_two() && align <= 1 << 28,
        Op::Prefetch { locality, .. } => locality <= 3,
        Op::VaStart => {
            let own = module[function.global].callable().expect("a body belongs to a function").signature;
            return require(types[own].has_ellipsis(), "`va_start` is for a variadic function");
        }
        Op::VaArg(read) => match (types.unaligned(read), layout.scalar(read)) {
            (_, Some(_)) => node.operands.len() == 1,
            (Type::Record(_) | Type::VaList, _) => {
                node.operands.len() == 2 && layout.size(read) <= layout.model.max_object_size()
            }
            _ => false,
        },
        Op::Result(number) => {
            let effect = &function[node.operands[0]];
            let first = effect.operands.first().and_then(|&it| bound_type(layout, function[it].ty));
            let given = match effect.op {
                Op::Assembly(_) => return Ok(()),
                Op::Call(_) | Op::Load(_) => ty,
                Op::LoadField(record, index) | Op::StoreField(record, index) => field(record, index),
                Op::Alloca(_) | Op::StackSave | Op::FrameAddress | Op::ReturnAddress => pointer,
                Op::VaArg(read) => layout.scalar(read).map(Scalar::ty),
                Op::Opaque => first,
                Op::Atomic(operation, _) if operation.has_result() => {
                    effect.operands.get(1).and_then(|&it| bound_type(layout, function[it].ty))
                }
                _ => None,
            };
            return require(number == 0 && ty.is_some() && ty == given, "its effect gives no such result");
        }
        _ => true,
    };
    require(fits, "this operation does not fit its types")
}

/// What is asked of the nodes that can run on this target.
fn after_binding(layout: &Layout, function: &Function, id: NodeId) -> Result<(), String> {
    let (node, model) = (&function[id], &layout.model);
    let exists = |ty: Ty| match ty {
        Ty::Float(format) => [FloatFormat::Binary32, model.double, model.long_double].contains(&format),
        Ty::Int(bits) => bits <= 64 || model.has_int128,
        _ => true,
    };
    let has_all = node.inputs().chain([id]).all(|value| exists(function[value].ty));
    require(has_all, &format!("this needs a type that {} does not have", model.name))?;
    let sizes = match node.op {
        Op::Copy | Op::Fill => &node.operands[2..],
        Op::Alloca(_) => &node.operands[..],
        _ => &[],
    };
    require(sizes.iter().all(|&size| function[size].ty == layout.offset()), "a size must have the type `size_t`")?;
    require(node.op != Op::Fill || function[node.operands[1]].ty == Ty::Int(8), "`fill` takes a byte")?;
    require(node.op != Op::ByteSwap || node.ty.bits() > 8, "`bswap` needs more than a byte")?;
    Ok(())
}
