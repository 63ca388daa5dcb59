//! Reads the module once: puts its pointers in classes, and lists the objects, the accesses and the address arithmetic.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::FieldPremises;
use super::allocators::Allocators;
use super::arrays::MemberArrays;
use super::classes::{Classes, Obstacle, Pointer};
use super::handles::{Handles, Inlet, Usage};
use super::linear::{Linear, Size};
use super::reader::Reader;
use crate::{Function, Global, GlobalId, Initializer, Layout, Linkage, Location, Module, NodeId, SlotId, Ty};

/// A node, with the index of its function.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub function: usize,
    pub node: NodeId,
}

pub(super) struct Object {
    pub start: Pointer,
    pub home: Home,
    pub at: Location,
}

#[derive(Clone, Copy)]
pub(super) enum Home {
    Static(GlobalId),
    Slot(usize, SlotId),
    /// `operand` is the one that holds `size`. For `calloc`, `times` is the other.
    Heap {
        site: Site,
        callee: GlobalId,
        operand: usize,
        size: Size,
        times: Option<NodeId>,
        /// Whether `times` is absent, or 1.
        is_once: bool,
    },
}

/// What an access has to do with the pointers that memory holds.
#[derive(Clone, Copy)]
pub(super) enum Content {
    Pointer(Pointer),
    Zeros,
    Bytes,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub address: Pointer,
    pub bytes: u64,
    pub align: u64,
    /// Whether it reads for the sake of anything but the same bytes, as `p->count++` does not.
    pub is_read: bool,
    /// Whether it may reach to the end of the record.
    pub is_open: bool,
    pub content: Content,
    /// The node and where it takes the address; `None` in an initializer.
    pub site: Option<(Site, Inlet)>,
    pub at: Location,
}

/// A copy or a fill.
pub(super) struct Bulk {
    pub site: Site,
    pub to: Pointer,
    pub from: Option<Pointer>,
    pub size: Size,
    /// What `size` is known to be a multiple of, even if it wraps.
    pub multiple: u64,
    pub align: u64,
    pub content: Content,
    pub at: Location,
}

#[derive(Default)]
pub(super) struct Survey {
    pub classes: Classes,
    pub objects: Vec<Object>,
    pub accesses: Vec<Access>,
    /// Once [`cells`](super::cells) is done, only those of whole records are left.
    pub bulks: Vec<Bulk>,
    /// Each `PtrAdd` with its base and offset.
    pub steps: Vec<(Site, Pointer, Linear)>,
    /// Each division of the distance between two pointers, with one of them and the divisor.
    pub distances: Vec<(Site, Pointer, u64)>,
    pub globals: IndexVec<GlobalId, Pointer>,
}

/// The pointers that enter and leave a function.
pub(super) struct Boundary {
    pub parameters: Vec<(Ty, Pointer, Usage)>,
    pub result: (Option<Ty>, Pointer),
}

/// What the readers of all functions look up.
pub(super) struct Known<'a> {
    pub module: &'a Module,
    pub layout: &'a Layout,
    pub allocators: Allocators,
    pub handles: Handles,
    pub arrays: &'a MemberArrays,
    pub boundaries: FxHashMap<GlobalId, Boundary>,
}

/// The words of all inline assembly, any of which may name a symbol.
fn assembly_words(module: &Module) -> FxHashSet<&str> {
    let texts = module.file_assembly.iter().chain(module.types.assemblies().map(|(_, it)| &it.text));
    let words = texts.flat_map(|text| text.split(|it: char| !it.is_alphanumeric() && it != '_'));
    words.filter(|word| !word.is_empty()).collect()
}

/// Why more than the module's own code may reach a global, if it may.
fn exposure(global: &Global, words: &FxHashSet<&str>) -> Option<&'static str> {
    match global {
        _ if global.linkage != Linkage::Internal && global.callable().is_some() => {
            Some("it passes through a function that is not static")
        }
        _ if global.linkage != Linkage::Internal => Some("it is, or is held by, an object that is not static"),
        _ if global.data().is_some_and(|it| it.thread_local.is_some()) => Some("an object is thread-local"),
        _ if global.used => Some("a symbol is marked as used"),
        _ if global.section.is_some() && global.data().is_some() => Some("an object has a section of its own"),
        _ if global.name.split(['.', '$']).all(|part| part.is_empty() || words.contains(part)) => {
            Some("assembly names a symbol")
        }
        _ if global.callable().is_some_and(|it| !it.duties.is_empty()) => Some("it passes through a special function"),
        _ => None,
    }
}

/// The static objects of a pointer's size that no initializer names, and that hold null or the start of an object.
fn static_pointers(module: &Module, layout: &Layout) -> FxHashSet<GlobalId> {
    let (words, mut pointers, mut named) = (assembly_words(module), FxHashSet::default(), FxHashSet::default());
    for (id, global) in module.globals.iter_enumerated() {
        let Some(data) = global.data() else { continue };
        let held = if let Initializer::Image(image) = &data.contents { &image.addresses[..] } else { &[] };
        named.extend(held.iter().map(|it| it.target));
        let is_plain = exposure(global, &words).is_none() && held.iter().all(|it| it.addend == 0);
        pointers.extend((is_plain && data.shape.bytes().0 == layout.pointer().bytes()).then_some(id));
    }
    &pointers - &named
}

impl Survey {
    /// Notes that a field's true address goes to a handle, whose class has records of that one field. The field is given
    /// as an access, and `holds_pointer` says what kind it is.
    pub fn point_handle(&mut self, handle: Pointer, field: Access, holds_pointer: bool) {
        self.classes.begin_record(handle, field.at);
        self.classes.divide(handle, field.bytes.into(), field.at);
        let field = Access {
            content: if holds_pointer { Content::Pointer(self.classes.fresh()) } else { Content::Bytes },
            ..field
        };
        self.accesses.extend([field, Access { address: handle, site: None, ..field }]);
    }

    pub fn new(module: &Module, functions: &[Function], layout: &Layout, premises: FieldPremises) -> Survey {
        let mut survey = Survey::default();
        let allocators = Allocators::new(module, functions, premises.is_library);
        let mut known = Known {
            module,
            layout,
            handles: Handles::new(module, functions, &allocators, static_pointers(module, layout)),
            allocators,
            arrays: premises.arrays,
            boundaries: FxHashMap::default(),
        };
        for function in functions {
            let parameters = function
                .parameters
                .iter()
                .map(|&it| (function[it].ty, survey.classes.fresh(), known.handles.usage(function, it)))
                .collect();
            let result = (function.results.first().map(|&it| function[it].ty), survey.classes.fresh());
            known.boundaries.insert(function.global, Boundary { parameters, result });
        }
        survey.read_globals(&known);
        for (index, function) in functions.iter().enumerate() {
            Reader::new(&mut survey, &known, function, index).read();
        }
        survey
    }

    fn read_globals(&mut self, known: &Known) {
        let (module, words) = (known.module, assembly_words(known.module));
        self.globals = module.globals.iter().map(|_| self.classes.fresh()).collect();
        for (id, global) in module.globals.iter_enumerated() {
            let (start, at) = (self.globals[id], global.at);
            let exposure = exposure(global, &words).map(|reason| (reason, at));
            let Some(data) = global.data() else {
                self.classes.escape(start, ("it may be the address of a function", at));
                let wraps = known.allocators.contains(id).then_some(("it is allocated for a caller", at));
                exposure.or(wraps).inspect(|&obstacle| self.open(known, id, obstacle));
                continue;
            };
            exposure.inspect(|&obstacle| self.classes.escape(start, obstacle));
            if global.linkage.is_defined_here() {
                self.add_object(start, Home::Static(id), data.shape.bytes().0, at);
            }
            let Initializer::Image(image) = &data.contents else { continue };
            for held in &image.addresses {
                self.open(known, held.target, ("it passes through a function whose address is taken", at));
                let (pointer, address) = (known.layout.pointer(), start.plus(held.offset.into()));
                let mut target = self.globals[held.target].plus(held.addend.into());
                if let Usage::Handle(ty, _) = known.handles.held_by(id) {
                    // An open access at the start leaves the whole record as it is, and so this address too.
                    let (address, bytes, content) = (target, ty.bytes(), Content::Bytes);
                    let field =
                        Access { address, bytes, align: 1, is_read: true, is_open: true, content, site: None, at };
                    target = self.classes.fresh();
                    self.point_handle(target, field, matches!(ty, Ty::Ptr(_)));
                }
                let content = Content::Pointer(target);
                let (bytes, site) = (pointer.bytes(), None);
                self.accesses.push(Access {
                    address,
                    bytes,
                    align: 1,
                    is_read: false,
                    is_open: false,
                    content,
                    site,
                    at,
                });
            }
        }
    }

    pub fn add_object(&mut self, start: Pointer, home: Home, unit: u64, at: Location) {
        self.classes.begin_record(start, at);
        // An object of no bytes is given a stride all the same, so that every class with objects has places.
        self.classes.divide(start, unit.max(1).into(), at);
        self.objects.push(Object { start, home, at });
    }

    /// Notes that a function has callers that are not in view. Does nothing for other globals.
    pub fn open(&mut self, known: &Known, global: GlobalId, obstacle: Obstacle) {
        if let Some(Boundary { parameters, result }) = known.boundaries.get(&global) {
            parameters.iter().map(|it| it.1).chain([result.1]).for_each(|it| self.classes.escape(it, obstacle));
        }
    }
}
