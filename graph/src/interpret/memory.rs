//! The interpreter's memory: objects with gaps between them, so that an access outside any object is caught.

use std::collections::BTreeMap;

use super::{Run, fault};
use crate::Ty;

/// The most bytes that may be alive at once.
const LIMIT: u64 = 1 << 30;

pub(super) struct Memory {
    objects: BTreeMap<u64, Vec<u8>>,
    alive: u64,
    /// The first address that a pointer cannot hold.
    end: u128,
}

impl Memory {
    pub(super) fn new(pointer_bits: u8) -> Memory {
        Memory { objects: BTreeMap::new(), alive: 0, end: 1 << pointer_bits }
    }

    /// A new object, full of zeros, above all the others.
    pub(super) fn allocate(&mut self, size: u64, align: u64) -> Run<u64> {
        let free = self.objects.last_key_value().map_or(256, |(start, bytes)| start + bytes.len() as u64 + 1);
        let address = free.next_multiple_of(align);
        if size > LIMIT - self.alive || u128::from(address + size) >= self.end {
            return fault("the program is out of memory");
        }
        self.alive += size;
        self.objects.insert(address, vec![0; size as usize]);
        Ok(address)
    }

    pub(super) fn size(&self, address: u64) -> Run<u64> {
        self.objects
            .get(&address)
            .map_or_else(|| fault("this address is not the start of a living object"), |bytes| Ok(bytes.len() as u64))
    }

    pub(super) fn free(&mut self, address: u64) -> Run<()> {
        self.alive -= self.size(address)?;
        self.objects.remove(&address);
        Ok(())
    }

    pub(super) fn bytes(&mut self, address: u64, size: u64) -> Run<&mut [u8]> {
        let object = self.objects.range_mut(..=address).next_back();
        let bytes =
            object.and_then(|(start, bytes)| bytes.get_mut((address - start) as usize..)?.get_mut(..size as usize));
        bytes
            .or((size == 0).then_some(&mut []))
            .map_or_else(|| fault(format!("{size} bytes at {address:#x} lie in no living object")), Ok)
    }

    pub(super) fn load(&mut self, address: u64, ty: Ty) -> Run<u128> {
        Ok(self.bytes(address, ty.bytes())?.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
    }

    pub(super) fn store(&mut self, address: u64, ty: Ty, value: u128) -> Run<()> {
        self.bytes(address, ty.bytes())?.copy_from_slice(&value.to_le_bytes()[..ty.bytes() as usize]);
        Ok(())
    }

    pub(super) fn copy(&mut self, destination: u64, source: u64, size: u64) -> Run<()> {
        let bytes = self.bytes(source, size)?.to_vec();
        self.bytes(destination, size)?.copy_from_slice(&bytes);
        Ok(())
    }

    /// The bytes up to a zero, or `most` of them.
    pub(super) fn string(&mut self, address: u64, most: u64) -> Run<Vec<u8>> {
        let bytes = (0..most).map(|index| self.load(address + index, Ty::Int(8)).map(|byte| byte as u8));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }
}
