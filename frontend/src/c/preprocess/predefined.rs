//! The predefined macros, as source text: those of the language, of the data model and of the command line.

use rustc_hash::FxHashMap;
use weir_graph::{DataModel, Extensions, FloatFormat, IntName};

use crate::c::{MacroChange, Options, Standard};

/// Macros that the data model decides whether to define.
pub(super) const SOMETIMES_DEFINED: [&str; 11] = [
    "__CHAR_UNSIGNED__",
    "__LP64__",
    "_LP64",
    "__SIZEOF_INT128__",
    "__FLASH",
    "__STDC_NO_ATOMICS__",
    "__STDC_NO_THREADS__",
    "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_1",
    "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_2",
    "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_4",
    "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_8",
];

const fn exact(bits: u8, signed: bool) -> IntName {
    IntName::Exact { bits, signed }
}

/// The integer types that have `__X_MAX__`, `__X_WIDTH__`, `__X_TYPE__` and `__SIZEOF_X__`.
const INTEGERS: [(&str, IntName); 12] = [
    ("SCHAR", IntName::SignedChar),
    ("SHRT", IntName::Short),
    ("INT", IntName::Int),
    ("LONG", IntName::Long),
    ("LONG_LONG", IntName::LongLong),
    ("SIZE", IntName::Size),
    ("PTRDIFF", IntName::PtrDiff),
    ("INTPTR", IntName::IntPtr),
    ("UINTPTR", IntName::UIntPtr),
    ("WCHAR", IntName::WChar),
    ("INTMAX", exact(64, true)),
    ("UINTMAX", exact(64, false)),
];

const SIZES: [(&str, IntName); 9] = [
    ("SHORT", IntName::Short),
    ("INT", IntName::Int),
    ("LONG", IntName::Long),
    ("LONG_LONG", IntName::LongLong),
    ("POINTER", IntName::UIntPtr),
    ("SIZE_T", IntName::Size),
    ("PTRDIFF_T", IntName::PtrDiff),
    ("WCHAR_T", IntName::WChar),
    ("WINT_T", IntName::UnsignedInt),
];

/// What a predefined macro tells of an integer type.
#[derive(Clone, Copy)]
pub(crate) enum Measure {
    Max,
    Size,
    Width,
}

/// The type that a stem such as `LONG`, `UINT16` or `INT_LEAST8` names on every target.
fn integer_named(stem: &str) -> Option<IntName> {
    if let Some(&(_, name)) = INTEGERS.iter().find(|entry| entry.0 == stem) {
        return Some(name);
    }
    let signed = !stem.starts_with('U');
    let rest = stem[usize::from(!signed)..].strip_prefix("INT")?;
    match rest.strip_prefix("_LEAST").unwrap_or(rest) {
        "_FAST8" => Some(IntName::Fast8 { signed }),
        "_FAST16" => Some(if signed { IntName::IntPtr } else { IntName::UIntPtr }),
        "_FAST32" => Some(if signed { IntName::Long } else { IntName::UnsignedLong }),
        bits => Some(exact(bits.strip_prefix("_FAST").unwrap_or(bits).parse().ok()?, signed)),
    }
}

/// What the predefined macro `name` measures, if a term can say it.
pub(crate) fn measured_by(name: &str) -> Option<(Measure, IntName)> {
    let name = name.strip_prefix("__")?.strip_suffix("__")?;
    if let Some(stem) = name.strip_prefix("SIZEOF_") {
        return SIZES.iter().find(|entry| entry.0 == stem).map(|entry| (Measure::Size, entry.1));
    }
    let (stem, measure) = match name.rsplit_once('_')? {
        (stem, "MAX") => (stem, Measure::Max),
        (stem, "WIDTH") => (stem, Measure::Width),
        _ => return None,
    };
    Some((measure, if stem == "CHAR" { IntName::Char } else { integer_named(stem)? }))
}

/// The type that a macro such as `__SIZE_TYPE__` names on every target.
pub(super) fn type_named(name: &str) -> Option<IntName> {
    integer_named(name.strip_prefix("__")?.strip_suffix("_TYPE__")?)
}

/// The bodies of the macros that differ between targets, by name, in any dialect.
pub fn target_macros(options: &Options, model: &DataModel) -> FxHashMap<String, String> {
    let text = target(&Options { standard: Standard::default(), ..options.clone() }, model);
    let definitions = text.lines().filter_map(|line| {
        let (name, body) = line.strip_prefix("#define ")?.split_once(' ')?;
        Some((name.split('(').next()?.to_owned(), body.trim_end_matches(" /**/").to_owned()))
    });
    definitions.collect()
}

fn define(text: &mut String, name: &str, body: impl std::fmt::Display) {
    use std::fmt::Write;
    writeln!(text, "#define {name} {body}").expect("a string takes any text");
}

fn define_option(text: &mut String, option: &str) {
    let (name, body) = option.lines().next().unwrap_or_default().split_once('=').unwrap_or((option, "1"));
    // The comment keeps a final backslash from joining the next line.
    define(text, name, format_args!("{body} /**/"));
}

pub(super) fn command_line(options: &Options) -> Vec<u8> {
    let mut text = String::new();
    for change in &options.macros {
        match change {
            MacroChange::Define(option) => define_option(&mut text, option),
            MacroChange::Undefine(name) => text += &format!("#undef {name}\n"),
        }
    }
    let mut text = text.into_bytes();
    let include = |path: &std::path::PathBuf| [b"#include \"", path.as_os_str().as_encoded_bytes(), b"\"\n"].concat();
    if !options.macro_files.is_empty() {
        text.extend(options.macro_files.iter().flat_map(include).chain(END_OF_MACROS.iter().copied()).chain([b'\n']));
    }
    text.extend(options.forced_includes.iter().flat_map(include));
    text
}

/// Stands after the files of `-imacros`, whose other text is dropped.
pub(super) const END_OF_MACROS: &[u8] = b"__weir_end_of_macros";

const ALWAYS: &str = "__STDC__ __STDC_UTF_16__ __STDC_UTF_32__ \
    __weir__ __GNUC__=12 __GNUC_MINOR__=2 __GNUC_PATCHLEVEL__=0 __CHAR_BIT__=8 \
    __ORDER_LITTLE_ENDIAN__=1234 __ORDER_BIG_ENDIAN__=4321 __ORDER_PDP_ENDIAN__=3412 \
    __BYTE_ORDER__=__ORDER_LITTLE_ENDIAN__ __FLOAT_WORD_ORDER__=__ORDER_LITTLE_ENDIAN__ __FLT_RADIX__=2 \
    __FLT_EVAL_METHOD__=0 __FINITE_MATH_ONLY__=0 __GCC_IEC_559=2 __GCC_IEC_559_COMPLEX=2 __USER_LABEL_PREFIX__= \
    __STDC_EMBED_NOT_FOUND__=0 __STDC_EMBED_FOUND__=1 __STDC_EMBED_EMPTY__=2 \
    __REGISTER_PREFIX__= __ATOMIC_RELAXED=0 __ATOMIC_CONSUME=1 __ATOMIC_ACQUIRE=2 __ATOMIC_RELEASE=3 __ATOMIC_ACQ_REL=4 \
    __ATOMIC_SEQ_CST=5 __GCC_ATOMIC_TEST_AND_SET_TRUEVAL=1";

pub(super) fn language(options: &Options) -> String {
    let mut text = String::new();
    for option in ALWAYS.split_whitespace() {
        define_option(&mut text, option);
    }
    define(&mut text, "__VERSION__", concat!("\"weir ", env!("CARGO_PKG_VERSION"), "\""));
    define(&mut text, "__STDC_HOSTED__", u8::from(!options.freestanding));
    let versions = [(1999, "199901L"), (2011, "201112L"), (2017, "201710L"), (2023, "202311L")];
    if let Some((_, version)) = versions.iter().find(|version| version.0 == options.standard.year) {
        define(&mut text, "__STDC_VERSION__", version);
    }
    if !options.standard.gnu {
        define(&mut text, "__STRICT_ANSI__", 1);
    }
    define(&mut text, if options.has_gnu_inline() { "__GNUC_GNU_INLINE__" } else { "__GNUC_STDC_INLINE__" }, 1);
    define(&mut text, if options.optimize { "__OPTIMIZE__" } else { "__NO_INLINE__" }, 1);
    date_and_time(&mut text, options.time);
    float(&mut text, "FLT", FloatFormat::Binary32, "F");
    text
}

fn date_and_time(text: &mut String, time: u64) {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    const LAST_DAY_OF_9999: u64 = 2_932_896;
    let (mut day, mut month, mut year) = ((time / 86400).min(LAST_DAY_OF_9999), 0, 1970u64);
    loop {
        let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let length = [31, 28 + u64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        if day < length {
            break;
        }
        (day, month, year) = (day - length, (month + 1) % 12, year + u64::from(month == 11));
    }
    let date = format!("{} {:2}", MONTHS[month], day + 1);
    let clock = format!("{:02}:{:02}:{:02}", time / 3600 % 24, time / 60 % 60, time % 60);
    let weekday = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"][(time / 86400 % 7) as usize];
    define(text, "__DATE__", format_args!("\"{date} {year}\""));
    define(text, "__TIME__", format_args!("\"{clock}\""));
    define(text, "__TIMESTAMP__", format_args!("\"{weekday} {date} {clock} {year}\""));
}

fn float(text: &mut String, stem: &str, format: FloatFormat, suffix: &str) {
    let (digits, max_exponent, fraction): (i32, i32, _) = match format {
        FloatFormat::Binary32 => (24, 128, "fffffe"),
        FloatFormat::Binary64 => (53, 1024, "fffffffffffff"),
        FloatFormat::Extended80 => (64, 16384, "fffffffffffffffe"),
        FloatFormat::Binary128 => (113, 16384, "ffffffffffffffffffffffffffff"),
    };
    let decimal = |exponent: i32| (f64::from(exponent) * std::f64::consts::LOG10_2) as i32;
    let mut put = |name: &str, body: String| define(text, &format!("__{stem}_{name}__"), body);
    put("MANT_DIG", digits.to_string());
    put("DIG", decimal(digits - 1).to_string());
    put("DECIMAL_DIG", (decimal(digits) + 2).to_string());
    put("MAX_EXP", max_exponent.to_string());
    put("MIN_EXP", format!("({})", 3 - max_exponent));
    put("MAX_10_EXP", decimal(max_exponent).to_string());
    put("MIN_10_EXP", format!("({})", decimal(2 - max_exponent)));
    put("MAX", format!("0x1.{fraction}p{}{suffix}", max_exponent - 1));
    put("MIN", format!("0x1p{}{suffix}", 2 - max_exponent));
    put("EPSILON", format!("0x1p{}{suffix}", 1 - digits));
    put("DENORM_MIN", format!("0x1p{}{suffix}", 3 - max_exponent - digits));
    for has in ["HAS_DENORM", "HAS_INFINITY", "HAS_QUIET_NAN"] {
        put(has, "1".to_owned());
    }
}

/// Defines the macros of one integer type.
fn integer(text: &mut String, model: &DataModel, stem: &str, name: IntName) {
    let (bits, signed) = model.integer(name);
    let (spelling, suffix) = match model.standard_name(name) {
        IntName::SignedChar => ("signed char", ""),
        IntName::UnsignedChar => ("unsigned char", ""),
        IntName::Short => ("short int", ""),
        IntName::UnsignedShort => ("short unsigned int", if bits < model.int_bits { "" } else { "U" }),
        IntName::Int => ("int", ""),
        IntName::UnsignedInt => ("unsigned int", "U"),
        IntName::Long => ("long int", "L"),
        IntName::UnsignedLong => ("long unsigned int", "UL"),
        IntName::LongLong => ("long long int", "LL"),
        IntName::UnsignedLongLong => ("long long unsigned int", "ULL"),
        _ => ("char", ""),
    };
    define(text, &format!("__{stem}_MAX__"), format_args!("{:#x}{suffix}", u64::MAX >> (64 - bits + u8::from(signed))));
    define(text, &format!("__{stem}_WIDTH__"), bits);
    define(text, &format!("__{stem}_TYPE__"), spelling);
    if matches!(name, IntName::Exact { .. }) && !stem.contains('_') {
        define(
            text,
            &format!("__{stem}_C(c)"),
            if suffix.is_empty() { "c".to_owned() } else { format!("c ## {suffix}") },
        );
    }
    if ["WCHAR", "WINT", "SIG_ATOMIC"].contains(&stem) {
        let least = if signed { format!("(-__{stem}_MAX__ - 1)") } else { format!("0{suffix}") };
        define(text, &format!("__{stem}_MIN__"), least);
    }
}

pub(super) fn target(options: &Options, model: &DataModel) -> String {
    let mut text = String::new();
    let Extensions { wide_integer, signal_atomic, .. } = options.extensions;
    let by_target =
        [("WINT", wide_integer.unwrap_or(IntName::UnsignedInt)), ("SIG_ATOMIC", signal_atomic.unwrap_or(IntName::Int))];
    for (stem, name) in INTEGERS.into_iter().chain(by_target).chain([("CHAR", IntName::Char)]) {
        integer(&mut text, model, stem, name);
    }
    for family in ["INT", "UINT", "INT_LEAST", "UINT_LEAST", "INT_FAST", "UINT_FAST"] {
        for stem in [8, 16, 32, 64].map(|bits| format!("{family}{bits}")) {
            integer(&mut text, model, &stem, integer_named(&stem).expect("each family has these widths"));
        }
    }
    for (stem, name) in SIZES {
        define(&mut text, &format!("__SIZEOF_{stem}__"), model.integer(name).0 / 8);
    }
    for (stem, format) in
        [("FLOAT", FloatFormat::Binary32), ("DOUBLE", model.double), ("LONG_DOUBLE", model.long_double)]
    {
        define(&mut text, &format!("__SIZEOF_{stem}__"), (format.bits() / 8).next_power_of_two());
    }
    float(&mut text, "DBL", model.double, "");
    float(&mut text, "LDBL", model.long_double, "L");
    define(&mut text, "__DECIMAL_DIG__", "__LDBL_DECIMAL_DIG__");
    define(&mut text, "__CHAR16_TYPE__", "__UINT16_TYPE__");
    define(&mut text, "__CHAR32_TYPE__", "__UINT32_TYPE__");
    define(&mut text, "__BIGGEST_ALIGNMENT__", model.max_align);
    let lp64 = (model.int_bits, model.long_bits, model.pointer_bits) == (32, 64, 64);
    let lock_free_bits = if options.extensions.lacks_atomics { 0 } else { model.pointer_bits };
    let widths =
        [("BOOL", 8), ("CHAR", 8), ("CHAR16_T", 16), ("CHAR32_T", 32), ("WCHAR_T", model.integer(IntName::WChar).0)];
    let others = [
        ("SHORT", model.short_bits),
        ("INT", model.int_bits),
        ("LONG", model.long_bits),
        ("LLONG", model.long_long_bits),
    ];
    for (stem, bits) in widths.into_iter().chain(others).chain([("POINTER", model.pointer_bits)]) {
        define(&mut text, &format!("__GCC_ATOMIC_{stem}_LOCK_FREE"), 1 + u8::from(bits <= lock_free_bits));
    }
    let values = [
        u8::from(!model.char_is_signed),
        u8::from(lp64),
        u8::from(lp64),
        16 * u8::from(model.has_int128),
        u8::from(options.extensions.flash),
        u8::from(options.extensions.lacks_atomics),
        u8::from(!options.target_macros.iter().any(|it| it.starts_with("__linux__"))),
        u8::from(lock_free_bits >= 8),
        u8::from(lock_free_bits >= 16),
        u8::from(lock_free_bits >= 32),
        u8::from(lock_free_bits >= 64),
    ];
    for (name, value) in SOMETIMES_DEFINED.into_iter().zip(values).filter(|&(_, value)| value != 0) {
        define(&mut text, name, value);
    }
    // As in gcc, each `__builtin_TARGET_NAME` has a macro that says so.
    for builtin in options.extensions.builtins.iter().filter(|it| it.names[0].starts_with("__builtin_")) {
        define(&mut text, &builtin.names[0].to_uppercase(), 1);
    }
    // Strict dialects leave names such as `linux` to the user.
    for option in options.target_macros.iter().filter(|option| options.standard.gnu || option.starts_with('_')) {
        define_option(&mut text, option);
    }
    text
}
