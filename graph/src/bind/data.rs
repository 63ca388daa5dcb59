//! Turns the initializer of a static object into bytes and addresses.

use crate::{
    Diagnostic, Global, GlobalKind, Image, ImageAddress, Initializer, Layout, Shape, TermId, Type, TypeId, Types,
};

/// The most bytes that an object may have up to its last initialized one.
const IMAGE_LIMIT: u64 = 1 << 31;

pub(super) fn bind_global(global: &mut Global, types: &Types, layout: &Layout) -> Result<(), Diagnostic> {
    let GlobalKind::Data(data) = &mut global.kind else { return Ok(()) };
    let Shape::Typed(ty) = data.shape else { return Ok(()) };
    let fault = |cause: &str| Diagnostic { at: global.at, message: format!("'{}' {cause}", global.name) };
    if layout.size(ty) > layout.model.max_object_size() {
        return Err(fault("is too large for the target"));
    }
    let mut writer = Writer { types, layout, image: Image::default(), end: layout.size(ty) };
    writer.object(ty, 0, &data.contents).map_err(fault)?;
    let Writer { mut image, end, .. } = writer;
    image.addresses.sort_by_key(|address| address.offset);
    data.shape = Shape::Bytes { size: end, align: layout.align(ty) };
    let is_zero = image.addresses.is_empty() && image.bytes.iter().all(|&byte| byte == 0);
    data.contents = if is_zero { Initializer::Zero } else { Initializer::Image(image) };
    Ok(())
}

struct Writer<'a> {
    types: &'a Types,
    layout: &'a Layout,
    image: Image,
    /// The object's size, which a flexible array member makes larger than its type's.
    end: u64,
}

type Written<T = ()> = Result<T, &'static str>;

const MISMATCH: &str = "has an initializer that does not fit its type";

impl Writer<'_> {
    fn object(&mut self, ty: TypeId, offset: u64, contents: &Initializer) -> Written {
        let layout = self.layout;
        self.end = self.end.max(offset.saturating_add(layout.data_size(ty)));
        match (contents, self.types.unaligned(ty)) {
            (Initializer::Zero, _) => {}
            (&Initializer::Scalar(term), _) => {
                let width = layout.scalar(ty).ok_or(MISMATCH)?.ty().bits();
                self.bits(offset, 0, width, self.value(term)? as u128)?;
            }
            (&Initializer::Address(target, addend), _) => {
                let addend = addend.map_or(Ok(0), |term| self.value(term))?;
                let addend = layout.offset().signed(addend as u128) as i64;
                self.room(offset, layout.pointer().bytes())?;
                self.image.addresses.push(ImageAddress { offset, target, addend });
            }
            (Initializer::Integers(values), Type::Array(element, _)) => {
                let size = layout.scalar(element).ok_or(MISMATCH)?.ty().bytes();
                let room = self.room(offset, size * values.len() as u64)?;
                for (place, &value) in room.chunks_mut(size as usize).zip(values) {
                    place.copy_from_slice(&i128::from(value).to_le_bytes()[..size as usize]);
                }
            }
            (Initializer::Elements(elements), Type::Array(element, _)) => {
                for (index, contents) in elements {
                    let place = index.saturating_mul(layout.size(element)).saturating_add(offset);
                    self.object(element, place, contents)?;
                }
            }
            (Initializer::Members(members), Type::Record(record)) => {
                for (index, contents) in members {
                    let member = layout.record(record).members.get(*index as usize).ok_or(MISMATCH)?;
                    let place = offset.saturating_add(member.offset);
                    match (member.bit_field, contents) {
                        (None, _) => self.object(self.types[record].members[*index as usize].ty, place, contents)?,
                        (Some((first, width)), &Initializer::Scalar(term)) => {
                            self.bits(place, first, width, self.value(term)? as u128)?;
                        }
                        (Some(_), Initializer::Zero) => {}
                        (Some(_), _) => return Err(MISMATCH),
                    }
                }
            }
            (
                Initializer::Integers(_) | Initializer::Elements(_) | Initializer::Members(_) | Initializer::Image(_),
                _,
            ) => {
                return Err(MISMATCH);
            }
        }
        Ok(())
    }

    fn value(&self, term: TermId) -> Written<i128> {
        Ok(self.layout.value(term).ok_or("has an initializer with no value on this target")?.integer())
    }

    fn room(&mut self, offset: u64, size: u64) -> Written<&mut [u8]> {
        let end = offset.saturating_add(size);
        if end > IMAGE_LIMIT {
            return Err("has more than 2 GiB of initialized data");
        }
        self.end = self.end.max(end);
        if self.image.bytes.len() < end as usize {
            self.image.bytes.resize(end as usize, 0);
        }
        Ok(&mut self.image.bytes[offset as usize..end as usize])
    }

    /// Writes the low `width` bits of `value`, from the bit `first` of a byte on.
    fn bits(&mut self, offset: u64, first: u32, width: u32, value: u128) -> Written {
        let value = value & u128::MAX.checked_shr(128 - width).unwrap_or(0);
        if value != 0 {
            for (index, byte) in (0..).zip(self.room(offset, (first + width).div_ceil(8).into())?) {
                let part = if index == 0 { value << first } else { value.checked_shr(8 * index - first).unwrap_or(0) };
                *byte |= part as u8;
            }
        }
        Ok(())
    }
}
