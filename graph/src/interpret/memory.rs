//! The interpreter's memory: separate objects, whose bytes know whether they are defined and which pointer they hold.
//!
//! A pointer reaches only the object that it came from. One that was made from an integer reaches the living object at
//! its address. Addresses are used again only when they run out, as those of 16 bits do.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::value::{Tag, Value};
use super::{Run, Site, Stop, fault};
use crate::Ty;

/// The most bytes that may be alive at once.
const LIMIT: u64 = 1 << 30;
/// No object lies below this, so that a small offset from a null pointer is seen as one.
const FIRST_ADDRESS: u64 = 256;
/// How many of the objects that have ended are remembered, for messages.
const GRAVES: usize = 4096;

/// What an object is. A name may be empty.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind<'a> {
    Static(&'a str),
    Constant(&'a str),
    Function(&'a str),
    /// A symbol that nothing defines.
    Missing(&'a str),
    Local(&'a str),
    Arguments,
    Heap,
}

impl fmt::Display for Kind<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Kind::Constant(name) if name.is_empty() || name.starts_with(".L") => write!(out, "a literal"),
            Kind::Static(name) if name.is_empty() || name.starts_with(".L") => write!(out, "a static object"),
            Kind::Local("") => write!(out, "a local object"),
            Kind::Static(name) | Kind::Constant(name) | Kind::Local(name) | Kind::Missing(name) => {
                write!(out, "'{name}'")
            }
            Kind::Function(name) => write!(out, "the function '{name}'"),
            Kind::Arguments => write!(out, "the arguments of a call"),
            Kind::Heap => write!(out, "a block from malloc"),
        }
    }
}

struct Object<'a> {
    kind: Kind<'a>,
    start: u64,
    bytes: Vec<u8>,
    undefined: Vec<u8>,
    /// One for each byte, or none while no byte has one.
    tags: Vec<Tag>,
    /// Where the scope of a local was left, until it is entered again.
    left_at: Option<Site>,
}

impl Object<'_> {
    fn set_tags(&mut self, range: Range<usize>, tag: Tag) {
        if tag != Tag::NONE || !self.tags.is_empty() {
            self.tags.resize(self.bytes.len(), Tag::NONE);
            self.tags[range].fill(tag);
        }
    }
}

/// Some bytes, with all that is known of them.
pub(super) struct Block {
    bytes: Vec<u8>,
    undefined: Vec<u8>,
    tags: Vec<Tag>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

pub(super) struct Memory<'a> {
    objects: FxHashMap<Tag, Object<'a>>,
    /// The end and the tag of the object at each address.
    places: BTreeMap<u64, (u64, Tag)>,
    graves: VecDeque<(Tag, Kind<'a>, Site)>,
    last_tag: Tag,
    next_address: u64,
    alive: u64,
    pointer: Ty,
}

fn count(bytes: u64) -> String {
    format!("{bytes} byte{}", if bytes == 1 { "" } else { "s" })
}

impl<'a> Memory<'a> {
    pub(super) fn new(pointer_bits: u8) -> Memory<'a> {
        Memory {
            objects: FxHashMap::default(),
            places: BTreeMap::new(),
            graves: VecDeque::new(),
            last_tag: Tag::NONE,
            next_address: FIRST_ADDRESS,
            alive: 0,
            pointer: Ty::Ptr(pointer_bits),
        }
    }

    /// The first free address from `address` on. A byte is left between any two objects.
    fn room(&self, mut address: u64, size: u64, align: u64) -> Option<u64> {
        loop {
            address = address.checked_next_multiple_of(align)?;
            let end = Some(address + size).filter(|&end| u128::from(end) < self.pointer.mask().min(1 << 47))?;
            match self.places.range(..=end).next_back() {
                Some((_, &(taken, _))) if taken >= address => address = taken + 1,
                _ => return Some(address),
            }
        }
    }

    /// A new object. A static one holds zeros, and any other is undefined.
    pub(super) fn allocate(&mut self, kind: Kind<'a>, size: u64, align: u64) -> Run<Value> {
        let room = || self.room(self.next_address, size, align).or_else(|| self.room(FIRST_ADDRESS, size, align));
        let Some(start) = (size <= LIMIT - self.alive).then(room).flatten() else {
            return fault(format!("the program is out of memory for {kind}, of {}", count(size)));
        };
        self.last_tag = self.last_tag.next_object();
        while self.objects.contains_key(&self.last_tag) {
            self.last_tag = self.last_tag.next_object();
        }
        let unknown = if matches!(kind, Kind::Static(_) | Kind::Constant(_)) { 0 } else { 0xff };
        let (bytes, undefined) = (vec![0; size as usize], vec![unknown; size as usize]);
        self.objects.insert(self.last_tag, Object { kind, start, bytes, undefined, tags: Vec::new(), left_at: None });
        self.places.insert(start, (start + size, self.last_tag));
        (self.next_address, self.alive) = (start + size + 1, self.alive + size);
        Ok(Value { tag: self.last_tag, ..Value::new(start) })
    }

    /// Ends an object that `allocate` gave.
    pub(super) fn release(&mut self, object: Value, site: Site) {
        let Some(Object { kind, start, bytes, .. }) = self.objects.remove(&object.tag) else { return };
        self.places.remove(&start);
        self.alive -= bytes.len() as u64;
        if self.graves.len() == GRAVES {
            self.graves.pop_front();
        }
        self.graves.push_back((object.tag, kind, site));
    }

    /// Makes a static object that has got its first value a constant.
    pub(super) fn seal(&mut self, object: Value, name: &'a str) {
        self.objects.entry(object.tag).and_modify(|object| object.kind = Kind::Constant(name));
    }

    pub(super) fn enter_scope(&mut self, local: Value) {
        if let Some(object) = self.objects.get_mut(&local.tag) {
            object.undefined.fill(0xff);
            object.tags.clear();
            object.left_at = None;
        }
    }

    pub(super) fn leave_scope(&mut self, local: Value, site: Site) {
        self.objects.entry(local.tag).and_modify(|object| object.left_at = Some(site));
    }

    pub(super) fn is_out_of_scope(&self, pointer: Value) -> bool {
        self.objects.get(&pointer.tag).is_some_and(|object| object.left_at.is_some())
    }

    fn tag_of(&self, pointer: Value) -> Tag {
        if pointer.tag.is_object() {
            return pointer.tag;
        }
        let below = self.places.range(..=pointer.bits as u64).next_back();
        below.filter(|(_, (end, _))| pointer.bits <= u128::from(*end)).map_or(Tag::NONE, |(_, &(_, tag))| tag)
    }

    /// The block that `free` or `realloc` is given, and its size.
    pub(super) fn heap_block(&self, pointer: Value) -> Run<(Value, u64)> {
        let tag = self.tag_of(pointer);
        match self.objects.get(&tag) {
            Some(Object { kind: Kind::Heap, start, bytes, .. }) if u128::from(*start) == pointer.bits => {
                Ok((Value { tag, ..pointer }, bytes.len() as u64))
            }
            Some(Object { kind: Kind::Heap, .. }) => fault("invalid free: the pointer is not the start of its block"),
            Some(Object { kind, .. }) => fault(format!("invalid free of {kind}, which is not from malloc")),
            None => Err(match self.graves.iter().rfind(|grave| grave.0 == tag) {
                Some(&(_, Kind::Heap, site)) => {
                    Stop::Consequence("double free".into(), site, "it was first freed here")
                }
                _ => Stop::Fault("invalid free, or double free: the pointer is to no living block".into()),
            }),
        }
    }

    fn reach(&mut self, pointer: Value, size: u64, access: Access) -> Run<(&mut Object<'a>, Range<usize>)> {
        let (address, tag) = (pointer.get("an address")? & self.pointer.mask(), self.tag_of(pointer));
        let what = || format!("a {} of {}", if access == Access::Read { "read" } else { "write" }, count(size));
        let Some(object) = self.objects.get_mut(&tag) else {
            return Err(match self.graves.iter().rfind(|grave| grave.0 == tag) {
                Some(&(_, Kind::Heap, site)) => {
                    Stop::Consequence(format!("use after free: {}", what()), site, "the block was freed here")
                }
                Some(&(_, kind, site)) => {
                    Stop::Consequence(format!("use after scope: {} of {kind}", what()), site, "its life ended here")
                }
                None if tag.is_object() => Stop::Fault(format!("use after free or after scope: {}", what())),
                None if address < FIRST_ADDRESS.into() => {
                    Stop::Fault(format!("null pointer: {} at {address:#x}", what()))
                }
                None => Stop::Fault(format!("out of bounds: {} at {address:#x}, in no living object", what())),
            });
        };
        let (offset, kind) = (self.pointer.signed(address.wrapping_sub(object.start.into())), object.kind);
        // On a 16-bit machine an object may be larger than the largest positive offset.
        let start = offset as u128 & self.pointer.mask();
        match (kind, object.left_at) {
            (_, Some(site)) => {
                Err(Stop::Consequence(format!("use after scope: {} of {kind}", what()), site, "its life ended here"))
            }
            (Kind::Missing(_), _) => fault(format!("{kind} is defined in none of the files")),
            (Kind::Constant(_), _) if access == Access::Write => fault(format!("write to a constant: {kind}")),
            _ if start + u128::from(size) > object.bytes.len() as u128 => fault(format!(
                "out of bounds: {} at offset {offset} of {kind}, of {}",
                what(),
                count(object.bytes.len() as u64)
            )),
            _ => Ok((object, start as usize..start as usize + size as usize)),
        }
    }

    pub(super) fn load(&mut self, pointer: Value, ty: Ty) -> Run<Value> {
        let is_pointer_sized = ty.bits() == self.pointer.bits();
        let (object, range) = self.reach(pointer, ty.bytes(), Access::Read)?;
        let gather = |bytes: &[u8]| {
            let mut all = [0; 16];
            all[..bytes.len()].copy_from_slice(bytes);
            u128::from_le_bytes(all) & ty.mask()
        };
        let (bits, undefined) = (gather(&object.bytes[range.clone()]), gather(&object.undefined[range.clone()]));
        let tag = match object.tags.get(range) {
            Some(tags @ [first, ..]) if (is_pointer_sized || undefined != 0) && tags.iter().all(|it| it == first) => {
                *first
            }
            _ => Tag::NONE,
        };
        Ok(Value { bits, undefined, tag, is_foregone: false })
    }

    pub(super) fn store(&mut self, pointer: Value, ty: Ty, value: Value) -> Run<()> {
        let (object, range) = self.reach(pointer, ty.bytes(), Access::Write)?;
        object.bytes[range.clone()].copy_from_slice(&value.bits.to_le_bytes()[..range.len()]);
        object.undefined[range.clone()].copy_from_slice(&value.undefined.to_le_bytes()[..range.len()]);
        object.set_tags(range, value.tag);
        Ok(())
    }

    pub(super) fn fill(&mut self, pointer: Value, byte: Value, size: u64) -> Run<()> {
        if size > 0 {
            let (object, range) = self.reach(pointer, size, Access::Write)?;
            object.bytes[range.clone()].fill(byte.bits as u8);
            object.undefined[range.clone()].fill(byte.undefined as u8);
            object.set_tags(range, Tag::NONE);
        }
        Ok(())
    }

    pub(super) fn block(&mut self, pointer: Value, size: u64) -> Run<Block> {
        let (object, range) = self.reach(pointer, size, Access::Read)?;
        let tags = object.tags.get(range.clone()).unwrap_or_default().to_vec();
        Ok(Block { bytes: object.bytes[range.clone()].to_vec(), undefined: object.undefined[range].to_vec(), tags })
    }

    pub(super) fn put(&mut self, pointer: Value, block: &Block) -> Run<()> {
        let (object, range) = self.reach(pointer, block.bytes.len() as u64, Access::Write)?;
        object.bytes[range.clone()].copy_from_slice(&block.bytes);
        object.undefined[range.clone()].copy_from_slice(&block.undefined);
        if block.tags.is_empty() {
            object.set_tags(range, Tag::NONE);
        } else {
            object.tags.resize(object.bytes.len(), Tag::NONE);
            object.tags[range].copy_from_slice(&block.tags);
        }
        Ok(())
    }

    /// The two places may overlap.
    pub(super) fn copy(&mut self, destination: Value, source: Value, size: u64) -> Run<()> {
        if size == 0 { Ok(()) } else { self.block(source, size).and_then(|block| self.put(destination, &block)) }
    }

    /// The two places must be the same or apart.
    pub(super) fn copy_apart(&mut self, destination: Value, source: Value, size: u64) -> Run<()> {
        self.copy(destination, source, size)?;
        match (1..size.into()).contains(&destination.bits.abs_diff(source.bits)) {
            true => fault(format!("overlapping copy of {}", count(size))),
            false => Ok(()),
        }
    }

    /// The bytes whether they are defined or not, as padding may not be.
    pub(super) fn read(&mut self, pointer: Value, size: u64) -> Run<Vec<u8>> {
        if size == 0 { Ok(Vec::new()) } else { self.block(pointer, size).map(|block| block.bytes) }
    }

    pub(super) fn write(&mut self, pointer: Value, bytes: &[u8]) -> Run<()> {
        let block = Block { bytes: bytes.to_vec(), undefined: vec![0; bytes.len()], tags: Vec::new() };
        if bytes.is_empty() { Ok(()) } else { self.put(pointer, &block) }
    }

    pub(super) fn write_string(&mut self, pointer: Value, text: &[u8]) -> Run<()> {
        self.write(pointer, &[text, &[0]].concat())
    }

    /// The bytes before the first that `ends` holds for, or `most` of them. All must be defined.
    pub(super) fn until(&mut self, pointer: Value, most: u64, mut ends: impl FnMut(u8) -> bool) -> Run<Vec<u8>> {
        if most == 0 {
            return Ok(Vec::new());
        }
        let (object, range) = self.reach(pointer, 1, Access::Read)?;
        let rest = object.bytes[range.start..].iter().zip(&object.undefined[range.start..]).take(most as usize);
        let bytes: Vec<u8> =
            rest.take_while(|&(&byte, &undefined)| undefined == 0 && !ends(byte)).map(|it| *it.0).collect();
        if (bytes.len() as u64) < most {
            self.load(pointer.plus(bytes.len() as u64), Ty::Int(8))?.get("the end of a string")?;
        }
        Ok(bytes)
    }

    pub(super) fn string(&mut self, pointer: Value) -> Run<Vec<u8>> {
        self.until(pointer, u64::MAX, |byte| byte == 0)
    }
}
