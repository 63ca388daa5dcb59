//! How LLVM IR spells types, constants, strings and symbols.

use std::fmt::Write;

use weir_graph::{FloatFormat, GlobalId, Linkage, Ty, Visibility};

use super::LlvmWriter;

pub(super) fn type_name(ty: Ty) -> String {
    match ty {
        Ty::Bool | Ty::Int(_) => format!("i{}", ty.bits()),
        Ty::Ptr(_) => "ptr".into(),
        Ty::Float(FloatFormat::Binary32) => "float".into(),
        Ty::Float(FloatFormat::Binary64) => "double".into(),
        Ty::Float(FloatFormat::Extended80) => "x86_fp80".into(),
        Ty::Float(FloatFormat::Binary128) => "fp128".into(),
        Ty::Unit | Ty::State | Ty::Portable(_) | Ty::Vector(_) => panic!("{ty:?} is no type of a bound value"),
    }
}

/// A type as part of an intrinsic's name.
pub(super) fn suffix(ty: Ty) -> String {
    format!("{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits())
}

pub(super) fn constant(ty: Ty, bits: u128) -> String {
    match ty {
        Ty::Bool => (bits != 0).to_string(),
        Ty::Ptr(_) if bits == 0 => "null".into(),
        Ty::Ptr(width) => format!("inttoptr (i{width} {} to ptr)", ty.signed(bits)),
        Ty::Float(FloatFormat::Binary32) => {
            let single = f32::from_bits(bits as u32);
            // A float is written as the double of the same value. A conversion might change a NaN's bits.
            let nan = (bits as u64 >> 31) << 63 | 0x7ff << 52 | (bits as u64 & 0x7f_ffff) << 29;
            format!("0x{:016X}", if single.is_nan() { nan } else { f64::from(single).to_bits() })
        }
        Ty::Float(FloatFormat::Binary64) => format!("0x{bits:016X}"),
        Ty::Float(FloatFormat::Extended80) => format!("0xK{bits:020X}"),
        Ty::Float(FloatFormat::Binary128) => format!("0xL{:032X}", bits.rotate_left(64)),
        _ => ty.signed(bits).to_string(),
    }
}

/// Any bytes as one string.
pub(super) fn quoted(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::from('"');
    for &byte in bytes.as_ref() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}

impl LlvmWriter<'_> {
    pub(super) fn symbol(&self, global: GlobalId) -> String {
        let name = &self.backend.globals[global].name;
        let is_word = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_.".contains(&it));
        if name.starts_with("llvm.") || name.starts_with('\u{1}') {
            // After a byte 1, LLVM takes a name as it is, and sees no meaning in it.
            format!("@{}", quoted(format!("\u{1}{name}")))
        } else if is_word && name.starts_with(|it: char| !it.is_ascii_digit()) {
            format!("@{name}")
        } else {
            format!("@{}", quoted(name))
        }
    }

    /// The words that follow `ptr`, `call` or a parameter list where code is meant.
    pub(super) fn program_space(&self) -> &'static str {
        if self.dialect.has_program_space { " addrspace(1)" } else { "" }
    }

    pub(super) fn space_of(&self, global: GlobalId) -> &'static str {
        if self.backend.globals[global].callable().is_some() { self.program_space() } else { "" }
    }

    /// A symbol as a plain `ptr`.
    pub(super) fn address(&self, global: GlobalId) -> String {
        match self.space_of(global) {
            "" => self.symbol(global),
            space => format!("addrspacecast (ptr{space} {} to ptr)", self.symbol(global)),
        }
    }

    /// Linkage, locality, visibility and storage, each with a blank after it.
    pub(super) fn linkage(&self, id: GlobalId) -> String {
        let has_threads = !self.has_back_end || self.backend.thread_access(id).is_some();
        let storage = match self.backend.globals[id].data().and_then(|it| it.thread_local).filter(|_| has_threads) {
            Some(weir_graph::ThreadModel::General) => "thread_local ",
            Some(weir_graph::ThreadModel::Initial) => "thread_local(initialexec) ",
            None => "",
        };
        self.binding(id) + storage
    }

    fn binding(&self, id: GlobalId) -> String {
        let global = &self.backend.globals[id];
        let is_alias = global.alias_of.is_some();
        let linkage = match global.linkage {
            Linkage::Internal if global.name.starts_with(".L") => return "private ".into(),
            Linkage::Internal => return "internal ".into(),
            Linkage::Imported if global.data().is_some() && !is_alias => "external ",
            Linkage::Exported | Linkage::Imported => "",
            Linkage::ImportedWeak if !is_alias || self.dialect.forgets_weak => "extern_weak ",
            Linkage::Weak | Linkage::ImportedWeak => "weak ",
            Linkage::Common => "common ",
        };
        let is_local = self.has_back_end && self.backend.is_near(id) && global.linkage != Linkage::ImportedWeak;
        let visibility = match global.visibility {
            Visibility::Default if is_local => "dso_local ",
            Visibility::Default => "",
            Visibility::Hidden => "hidden ",
            Visibility::Protected => "protected ",
        };
        format!("{linkage}{visibility}")
    }
}
