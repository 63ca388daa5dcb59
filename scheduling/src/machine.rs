//! The `[model]` table, with which a cost file describes a processor that has no back end.

use serde::Deserialize;
use weir_graph::{BitFieldRule, DataModel, FloatFormat, IntName, VaListShape};

/// A `short` has 16 bits and a `long long` 64, as on every target.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Model {
    name: String,
    int_bits: u8,
    long_bits: u8,
    pointer_bits: u8,
    char_is_signed: Option<bool>,
    double_bits: Option<u8>,
    long_double_bits: Option<u8>,
    max_align: Option<u8>,
    bit_fields: Option<BitFields>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum BitFields {
    WithinUnit,
    Contiguous,
}

impl Model {
    fn double_bits(&self) -> u8 {
        self.double_bits.unwrap_or(64)
    }

    fn long_double_bits(&self) -> u8 {
        self.long_double_bits.unwrap_or(self.double_bits())
    }

    fn max_align(&self) -> u8 {
        self.max_align.unwrap_or(self.pointer_bits / 8)
    }

    /// The first key that C or weir cannot work with, and what it must be.
    pub(crate) fn fault(&self) -> Option<(&'static str, &'static str)> {
        let Model { name, int_bits, long_bits, pointer_bits, .. } = self;
        let is_word = name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        let is_name = is_word && name.len() <= 24 && name.starts_with(|it: char| it.is_ascii_alphabetic());
        let long_double = self.long_double_bits();
        let rules = [
            (is_name, "model.name", "a name is a letter and then up to 23 letters, digits and underscores"),
            ([16, 32].contains(int_bits), "model.int_bits", "an int has 16 or 32 bits"),
            (
                *long_bits == 32 || (*int_bits, *long_bits) == (32, 64),
                "model.long_bits",
                "a long has 32 bits, or 64 where an int has 32",
            ),
            (
                [16, 32, 64].contains(pointer_bits) && pointer_bits >= int_bits,
                "model.pointer_bits",
                "a pointer has 16, 32 or 64 bits, and no fewer than an int",
            ),
            ([32, 64].contains(&self.double_bits()), "model.double_bits", "a double has 32 or 64 bits"),
            (
                [32, 64, 128].contains(&long_double) && long_double >= self.double_bits(),
                "model.long_double_bits",
                "a long double has 32, 64 or 128 bits, and no fewer than a double",
            ),
            ([1, 2, 4, 8, 16].contains(&self.max_align()), "model.max_align", "an alignment is 1, 2, 4, 8 or 16"),
        ];
        rules.into_iter().find(|rule| !rule.0).map(|(_, key, rule)| (key, rule))
    }

    pub(crate) fn data_model(&self) -> DataModel {
        let format = |bits| match bits {
            32 => FloatFormat::Binary32,
            64 => FloatFormat::Binary64,
            _ => FloatFormat::Binary128,
        };
        let (pointer_bytes, max_align) = (u64::from(self.pointer_bits / 8), u64::from(self.max_align()));
        DataModel {
            name: self.name.clone(),
            char_is_signed: self.char_is_signed.unwrap_or(true),
            short_bits: 16,
            int_bits: self.int_bits,
            long_bits: self.long_bits,
            long_long_bits: 64,
            pointer_bits: self.pointer_bits,
            size_type: match self.pointer_bits {
                bits if bits == self.int_bits => IntName::UnsignedInt,
                bits if bits == self.long_bits => IntName::UnsignedLong,
                _ => IntName::UnsignedLongLong,
            },
            wchar_type: IntName::Int,
            fast8_bits: 8,
            has_int128: false,
            double: format(self.double_bits()),
            long_double: format(self.long_double_bits()),
            max_align,
            va_list: VaListShape { size: pointer_bytes, align: pointer_bytes.min(max_align), is_array: false },
            bit_fields: match self.bit_fields {
                Some(BitFields::Contiguous) => BitFieldRule::Contiguous,
                Some(BitFields::WithinUnit) | None => BitFieldRule::WithinUnit,
            },
        }
    }
}
