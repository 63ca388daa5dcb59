//! What the command line and the target tell the C front end.

use std::path::PathBuf;

use weir_graph::{DataModel, Extensions, Visibility};

/// The dialect, as `-std=` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standard {
    /// 1989, 1999, 2011, 2017 or 2023.
    pub year: u16,
    pub gnu: bool,
}

impl Default for Standard {
    fn default() -> Standard {
        Standard { year: 2017, gnu: true }
    }
}

impl Standard {
    pub(crate) fn is_c23(self) -> bool {
        self.year >= 2023
    }

    pub(crate) fn has_line_comments(self) -> bool {
        self.gnu || self.year >= 1999
    }
}

/// A `-D` or a `-U`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroChange {
    /// `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`.
    Define(String),
    Undefine(String),
}

/// The default is gcc's, apart from the search path, which is empty.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub standard: Standard,
    pub trigraphs: bool,
    pub warnings: super::Warnings,
    /// For `__FILE__`: what a path may begin with, and what is to stand in its place. The last that fits counts.
    pub macro_prefix_maps: Vec<(String, String)>,
    /// `-fexceptions`, under which a `cleanup` would have to run when the stack is unwound.
    pub exceptions: bool,
    /// Values get the names of their variables, for pictures.
    pub keep_names: bool,
    /// The text has been through the preprocessor, so no macro is predefined.
    pub preprocessed: bool,
    /// The text is assembly, in which a line that begins with `#` and is no directive is a comment.
    pub assembly: bool,
    pub macros: Vec<MacroChange>,
    /// `-include`
    pub forced_includes: Vec<PathBuf>,
    /// `-imacros`
    pub macro_files: Vec<PathBuf>,
    /// `-undef`: only the macros of standard C are predefined.
    pub only_standard_macros: bool,
    /// `-MG`: a header that is not found counts as one that the build will make.
    pub allows_missing_headers: bool,
    /// `-ftls-model=`, with a model for objects that exist from the start of the program.
    pub initial_exec: bool,
    /// `-iquote`
    pub quote_directories: Vec<PathBuf>,
    /// `-I`
    pub include_directories: Vec<PathBuf>,
    /// `-isystem`, then [`OWN_HEADERS`](super::OWN_HEADERS), then the target's.
    pub system_directories: Vec<PathBuf>,
    /// The macros that name the machine and its system, each as a `-D` would give it.
    pub target_macros: Vec<String>,
    /// The names of such macros on other targets. A source that tests one is tied to this data model.
    pub foreign_macros: Vec<String>,
    /// The data models of the other targets. Where they all agree with this one, no assumption is recorded.
    pub other_models: Vec<DataModel>,
    /// Seconds since 1970, for `__DATE__` and `__TIME__`.
    pub time: u64,
    /// Defines `__OPTIMIZE__`. Without it every named local lives in memory.
    pub optimize: bool,
    /// `-g`: the module gets a description of its types and variables.
    pub debug: bool,
    /// `-fwrapv`
    pub wrapping: bool,
    pub no_strict_aliasing: bool,
    /// `-fcommon`
    pub common: bool,
    pub no_builtins: bool,
    /// `-fno-builtin-NAME`
    pub disabled_builtins: Vec<String>,
    pub no_math_errno: bool,
    pub freestanding: bool,
    /// `-fgnu89-inline`
    pub gnu89_inline: bool,
    /// `-fshort-enums`
    pub short_enums: bool,
    /// `-funsigned-bitfields`
    pub unsigned_bit_fields: bool,
    /// `-fpack-struct`
    pub pack_records: bool,
    /// `-fpack-struct=N`: what `#pragma pack` starts from.
    pub pack: Option<u32>,
    /// `-fsigned-char` or `-funsigned-char`. The module then spells out the sign, and keeps it on every target.
    pub signed_char: Option<bool>,
    pub extensions: Extensions,
    /// Of the symbols defined here.
    pub visibility: Visibility,
}

impl Options {
    /// A path as `__FILE__` gives it.
    pub(crate) fn mapped_path(&self, path: &std::path::Path) -> std::ffi::OsString {
        let mut maps = self.macro_prefix_maps.iter().rev();
        let mapped = maps.find_map(|(old, new)| Some(format!("{new}{}", path.to_str()?.strip_prefix(old)?)));
        mapped.map_or_else(|| path.into(), Into::into)
    }

    pub(crate) fn has_gnu_inline(&self) -> bool {
        self.gnu89_inline || self.standard.year < 1999
    }
}
