//! Data models: all that the graph needs to know of a machine to give its types sizes.

use crate::{FloatFormat, FloatName, IntName};

/// Widths are in bits, sizes and alignments in bytes. A `char` has 8 bits, and every target is little-endian.
#[derive(Clone, Debug, PartialEq)]
pub struct DataModel {
    pub name: String,
    pub char_is_signed: bool,
    pub short_bits: u8,
    pub int_bits: u8,
    pub long_bits: u8,
    pub long_long_bits: u8,
    pub pointer_bits: u8,
    /// The standard type that `size_t` and `uintptr_t` name; `ptrdiff_t` and `intptr_t` are its signed twin.
    pub size_type: IntName,
    pub wchar_type: IntName,
    /// Of `int_fast8_t`.
    pub fast8_bits: u8,
    pub has_int128: bool,
    pub double: FloatFormat,
    pub long_double: FloatFormat,
    /// A scalar is aligned to its size, or to this if that is less.
    pub max_align: u64,
    pub va_list: VaListShape,
    pub bit_fields: BitFieldRule,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VaListShape {
    pub size: u64,
    pub align: u64,
    /// Whether `va_list` is an array of one such object, which decays to a pointer when it is passed.
    pub is_array: bool,
}

/// Where an ABI puts bit-fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitFieldRule {
    /// Each lies within an aligned unit of its declared type. Unnamed ones do not align the record.
    WithinUnit,
    /// The same, but unnamed ones align the record too.
    WithinUnitAllAlign,
    /// Each follows the last, whatever its type.
    Contiguous,
}

impl DataModel {
    /// The width of an integer type, and whether it is signed.
    pub fn integer(&self, name: IntName) -> (u8, bool) {
        match name {
            IntName::Char => (8, self.char_is_signed),
            IntName::SignedChar => (8, true),
            IntName::UnsignedChar => (8, false),
            IntName::Short => (self.short_bits, true),
            IntName::UnsignedShort => (self.short_bits, false),
            IntName::Int => (self.int_bits, true),
            IntName::UnsignedInt => (self.int_bits, false),
            IntName::Long => (self.long_bits, true),
            IntName::UnsignedLong => (self.long_bits, false),
            IntName::LongLong => (self.long_long_bits, true),
            IntName::UnsignedLongLong => (self.long_long_bits, false),
            IntName::Exact { bits, signed } => (bits, signed),
            IntName::Size | IntName::UIntPtr => (self.pointer_bits, false),
            IntName::PtrDiff | IntName::IntPtr => (self.pointer_bits, true),
            IntName::Fast8 { signed } => (self.fast8_bits, signed),
            IntName::WChar => self.integer(self.wchar_type),
        }
    }

    /// The standard type that `size_t`, `int32_t` and the like are.
    pub fn standard_name(&self, name: IntName) -> IntName {
        match name {
            IntName::Size | IntName::UIntPtr => self.size_type,
            IntName::PtrDiff | IntName::IntPtr => self.size_type.with_sign(true),
            IntName::Fast8 { signed } => self.standard_name(IntName::Exact { bits: self.fast8_bits, signed }),
            IntName::WChar => self.wchar_type,
            IntName::Exact { bits, signed } => {
                let preferred = [IntName::Int, IntName::SignedChar, IntName::Short, IntName::Long, IntName::LongLong];
                let found = preferred.into_iter().find(|&candidate| self.integer(candidate).0 == bits);
                found.map_or(name, |found| found.with_sign(signed))
            }
            _ => name,
        }
    }

    /// The standard type after the integer promotions, of a value or of a bit-field of some width.
    pub fn promoted_name(&self, name: IntName, width: Option<u8>) -> IntName {
        let (bits, signed) = self.integer(name);
        match width.unwrap_or(bits) {
            bits if bits < self.int_bits => IntName::Int,
            bits if bits == self.int_bits && (width.is_some() || name.rank() < IntName::Int.rank()) => {
                IntName::Int.with_sign(signed)
            }
            _ => name,
        }
    }

    /// The standard type that two promoted ones are brought to.
    pub fn common_name(&self, left: IntName, right: IntName) -> IntName {
        let (low, high) = if left.rank() < right.rank() { (left, right) } else { (right, left) };
        let ((low_bits, low_signed), (high_bits, high_signed)) = (self.integer(low), self.integer(high));
        high.with_sign(high_signed && (low_signed || high_bits > low_bits))
    }

    pub fn float(&self, name: FloatName) -> FloatFormat {
        match name {
            FloatName::Float => FloatFormat::Binary32,
            FloatName::Double => self.double,
            FloatName::LongDouble => self.long_double,
            FloatName::Exact(format) => format,
        }
    }

    /// The size of the largest object.
    pub fn max_object_size(&self) -> u64 {
        (u64::MAX >> (65 - self.pointer_bits)).min(1 << 47)
    }

    /// A model with 32-bit `int` and 64-bit `long` and pointers, for the tests of members that know no target.
    pub fn lp64() -> DataModel {
        DataModel {
            name: "lp64".into(),
            char_is_signed: true,
            short_bits: 16,
            int_bits: 32,
            long_bits: 64,
            long_long_bits: 64,
            pointer_bits: 64,
            size_type: IntName::UnsignedLong,
            wchar_type: IntName::Int,
            fast8_bits: 8,
            has_int128: true,
            double: FloatFormat::Binary64,
            long_double: FloatFormat::Extended80,
            max_align: 16,
            va_list: VaListShape { size: 24, align: 8, is_array: true },
            bit_fields: BitFieldRule::WithinUnit,
        }
    }
}
