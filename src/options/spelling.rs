//! How each shared option is spelled, and what it sets.

use weir_backends::StackProtection;
use weir_frontend::c::{MacroChange, Standard};
use weir_graph::Visibility;
use weir_scheduling::{Goal, Reconstruction};

use super::machine::CostFile;
use super::{DebugLevel, Options, Position};
use crate::jobs::Threads;
use crate::profile::{Profiling, file_for};
use crate::toolchain::Part;
use crate::words;

/// How an option is written, and what it does to `T`. An error is a message about a wrong call.
pub(crate) enum Action<T> {
    /// The name alone.
    Flag(fn(&mut T)),
    /// The name, then a value in the same word.
    Joined(fn(&mut T, &str) -> Result<(), String>),
    /// The same, for a value that cannot be wrong.
    Suffixed(fn(&mut T, &str)),
    /// The name, then a value in the same word or the next.
    Valued(fn(&mut T, &str)),
}

impl<T> Action<T> {
    /// What follows `name` in a word that this row takes.
    fn value<'a>(&self, name: &str, word: &'a str) -> Option<&'a str> {
        word.strip_prefix(name).filter(|value| value.is_empty() || !matches!(self, Action::Flag(_)))
    }
}

pub(super) fn has_row<T>(table: &[(&str, Action<T>)], word: &str) -> bool {
    table.iter().any(|(name, action)| action.value(name, word).is_some())
}

/// Applies the first row of `table` that `word` matches, and says whether there was one.
pub(crate) fn apply<T>(
    table: &[(&str, Action<T>)],
    to: &mut T,
    word: &str,
    rest: &mut dyn Iterator<Item = String>,
) -> Result<bool, String> {
    for (name, action) in table {
        match (action, action.value(name, word)) {
            (Action::Flag(set), Some(_)) => set(to),
            (Action::Joined(set), Some(value)) => set(to, value).map_err(|problem| format!("'{word}': {problem}"))?,
            (Action::Valued(set), Some("")) => set(to, &rest.next().ok_or_else(|| format!("'{word}' needs a value"))?),
            (Action::Valued(set) | Action::Suffixed(set), Some(value)) => set(to, value),
            (_, None) => continue,
        }
        return Ok(true);
    }
    Ok(false)
}

fn one_of<T: Copy>(value: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let names = || choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
    choices
        .iter()
        .find(|choice| choice.0 == value)
        .map(|choice| choice.1)
        .ok_or_else(|| format!("expected one of {}", names()))
}

use Action::{Flag, Joined, Suffixed, Valued};

/// The options that shape the code, and that two files must have alike for their graphs to be joined.
pub(super) const PARTING: &[(&str, Action<Options>)] = &[
    ("-mmcu=", Joined(|it, value| Part::named(value).map(|part| it.set_machine(None, Some(part))))),
    ("-m", Suffixed(|it, name| it.add_machine_flag(format!("-m{name}")))),
    ("-ffast-math", Flag(|it| it.set_fast_math(true))),
    ("-fno-fast-math", Flag(|it| it.set_fast_math(false))),
    ("-ftrapping-math", Flag(|it| it.vectors.may_trap = true)),
    ("-fno-trapping-math", Flag(|it| it.vectors.may_trap = false)),
    ("-fassociative-math", Flag(|it| it.vectors.reassociates = true)),
    ("-fno-associative-math", Flag(|it| it.vectors.reassociates = false)),
    ("-funsafe-math-optimizations", Flag(|it| it.vectors.reassociates = true)),
    ("-fno-unsafe-math-optimizations", Flag(|it| it.vectors.reassociates = false)),
    ("-ffinite-math-only", Flag(|it| it.vectors.assumes_finite = true)),
    ("-fno-finite-math-only", Flag(|it| it.vectors.assumes_finite = false)),
    ("-ftree-vectorize", Flag(|it| it.vectors.asked = Some(true))),
    ("-fno-tree-vectorize", Flag(|it| it.vectors.asked = Some(false))),
    ("-fvectorize", Flag(|it| it.vectors.asked = Some(true))),
    ("-fno-vectorize", Flag(|it| it.vectors.asked = Some(false))),
    ("-fstack-protector", Flag(|it| it.stack_protection = StackProtection::Large)),
    ("-fstack-protector-strong", Flag(|it| it.stack_protection = StackProtection::Strong)),
    ("-fstack-protector-all", Flag(|it| it.stack_protection = StackProtection::All)),
    ("-fno-stack-protector", Flag(|it| it.stack_protection = StackProtection::None)),
    ("-fchoose=", Joined(|it, value| one_of(value, &it.policies()).map(|policy| it.set_policy(policy, value)))),
    ("-freconstruct=", Joined(|it, value| one_of(value, RECONSTRUCTIONS).map(|how| it.reconstruction = how))),
    ("-fno-rule=", Joined(Options::disable_rule)),
    ("-Ofast", Flag(|it| it.set_level(Goal::Cycles, "fast"))),
    ("-finline", Flag(|it| it.disabled_rules.retain(|rule| rule != "inline"))),
    ("-fno-inline", Flag(|it| it.disabled_rules.push("inline".to_owned()))),
    ("-foptimize-sibling-calls", Flag(|it| it.omissions.tail_calls = false)),
    ("-fno-optimize-sibling-calls", Flag(|it| it.omissions.tail_calls = true)),
    ("-fjump-tables", Flag(|it| it.omissions.jump_tables = false)),
    ("-fno-jump-tables", Flag(|it| it.omissions.jump_tables = true)),
    ("-fasynchronous-unwind-tables", Flag(|it| it.omissions.unwind_tables = false)),
    ("-fno-asynchronous-unwind-tables", Flag(|it| it.omissions.unwind_tables = true)),
    ("-funwind-tables", Flag(|it| it.unwinds_calls = true)),
    ("-fno-unwind-tables", Flag(|it| it.unwinds_calls = false)),
];

/// Those that shape the code, but of which one object can serve files that differ.
pub(super) const SHARED: &[(&str, Action<Options>)] = &[
    ("-O", Joined(|it, value| level(value).map(|goal| it.set_level(goal, value)))),
    ("-g", Flag(|it| it.debug = DebugLevel::Full)),
    ("-ggdb", Flag(|it| it.debug = DebugLevel::Full)),
    ("-gdwarf", Flag(|it| it.debug = DebugLevel::Full)),
    ("-gdwarf-2", Flag(|it| it.debug = DebugLevel::Full)),
    ("-gdwarf-3", Flag(|it| it.debug = DebugLevel::Full)),
    ("-gdwarf-4", Flag(|it| it.debug = DebugLevel::Full)),
    ("-gdwarf-5", Flag(|it| it.debug = DebugLevel::Full)),
    ("-g0", Flag(|it| it.debug = DebugLevel::None)),
    ("-g1", Flag(|it| it.debug = DebugLevel::Lines)),
    ("-g2", Flag(|it| it.debug = DebugLevel::Full)),
    ("-g3", Flag(|it| it.debug = DebugLevel::Full)),
    ("-ggdb0", Flag(|it| it.debug = DebugLevel::None)),
    ("-ggdb1", Flag(|it| it.debug = DebugLevel::Lines)),
    ("-ggdb2", Flag(|it| it.debug = DebugLevel::Full)),
    ("-ggdb3", Flag(|it| it.debug = DebugLevel::Full)),
    ("-fPIC", Flag(|it| it.position = Position::Shared)),
    ("-fpic", Flag(|it| it.position = Position::Shared)),
    ("-fPIE", Flag(|it| it.position = Position::Executable)),
    ("-fpie", Flag(|it| it.position = Position::Executable)),
    ("-fno-PIC", Flag(|it| it.position = Position::Dependent)),
    ("-fno-pic", Flag(|it| it.position = Position::Dependent)),
    ("-fno-PIE", Flag(|it| it.position = Position::Dependent)),
    ("-fno-pie", Flag(|it| it.position = Position::Dependent)),
    ("-fomit-frame-pointer", Flag(|it| it.frame_pointer = false)),
    ("-fno-omit-frame-pointer", Flag(|it| it.frame_pointer = true)),
    ("-ffunction-sections", Flag(|it| it.function_sections = true)),
    ("-fno-function-sections", Flag(|it| it.function_sections = false)),
    ("-fdata-sections", Flag(|it| it.data_sections = true)),
    ("-fno-data-sections", Flag(|it| it.data_sections = false)),
];

/// Those that have done their work once there is a graph, or that an object does not keep.
pub(super) const OTHERS: &[(&str, Action<Options>)] = &[
    ("-D", Valued(|it, value| it.c.macros.push(MacroChange::Define(value.to_owned())))),
    ("-U", Valued(|it, value| it.c.macros.push(MacroChange::Undefine(value.to_owned())))),
    ("-I", Valued(|it, value| it.c.include_directories.push(words::path(value)))),
    ("-iquote", Valued(|it, value| it.c.quote_directories.push(words::path(value)))),
    ("-isystem", Valued(|it, value| it.c.system_directories.push(words::path(value)))),
    ("-idirafter", Valued(|it, value| it.last_directories.push(words::path(value)))),
    ("-include", Valued(|it, value| it.c.forced_includes.push(words::path(value)))),
    ("-nostdinc", Flag(|it| it.no_standard_includes = true)),
    ("-trigraphs", Flag(|it| it.c.trigraphs = true)),
    ("-pthread", Flag(|it| it.c.macros.push(MacroChange::Define("_REENTRANT".to_owned())))),
    ("-ansi", Flag(|it| it.c.standard = Standard { year: 1989, gnu: false })),
    ("-std=", Joined(|it, value| standard(value).map(|standard| it.c.standard = standard))),
    ("--target=", Joined(Options::set_target)),
    ("-Wa,", Suffixed(|it, list| it.assembler_flags.extend(list.split(',').map(str::to_owned)))),
    ("-Xassembler", Valued(|it, word| it.assembler_flags.push(word.to_owned()))),
    ("-w", Flag(|it| it.warnings.are_silenced = true)),
    ("--sysroot=", Valued(|it, folder| it.system_root = Some(words::path(folder)))),
    ("--sysroot", Valued(|it, folder| it.system_root = Some(words::path(folder)))),
    ("-isysroot", Valued(|it, folder| it.header_root = Some(words::path(folder)))),
    ("-fmacro-prefix-map=", Joined(|it, map| prefix_map(map).map(|map| it.c.macro_prefix_maps.push(map)))),
    ("-fdebug-prefix-map=", Joined(|it, map| prefix_map(map).map(|map| it.prefix_maps.push(map)))),
    ("-ffile-prefix-map=", Joined(Options::map_file_prefix)),
    ("-fexceptions", Flag(|it| it.c.exceptions = true)),
    ("-fno-exceptions", Flag(|it| it.c.exceptions = false)),
    ("-fwrapv", Flag(|it| it.c.wrapping = true)),
    ("-fno-wrapv", Flag(|it| it.c.wrapping = false)),
    ("-fno-strict-overflow", Flag(|it| it.c.wrapping = true)),
    ("-fstrict-overflow", Flag(|it| it.c.wrapping = false)),
    ("-fstrict-aliasing", Flag(|it| it.c.no_strict_aliasing = false)),
    ("-fno-strict-aliasing", Flag(|it| it.c.no_strict_aliasing = true)),
    ("-fsigned-char", Flag(|it| it.c.signed_char = Some(true))),
    ("-fno-unsigned-char", Flag(|it| it.c.signed_char = Some(true))),
    ("-funsigned-char", Flag(|it| it.c.signed_char = Some(false))),
    ("-fno-signed-char", Flag(|it| it.c.signed_char = Some(false))),
    ("-fsigned-bitfields", Flag(|it| it.c.unsigned_bit_fields = false)),
    ("-fno-unsigned-bitfields", Flag(|it| it.c.unsigned_bit_fields = false)),
    ("-funsigned-bitfields", Flag(|it| it.c.unsigned_bit_fields = true)),
    ("-fno-signed-bitfields", Flag(|it| it.c.unsigned_bit_fields = true)),
    ("-fpack-struct", Flag(|it| it.c.pack_records = true)),
    ("-fno-pack-struct", Flag(|it| it.c.pack_records = false)),
    ("-fpack-struct=", Joined(|it, value| one_of(value, PACKINGS).map(|bytes| it.c.pack = Some(bytes)))),
    ("-fcommon", Flag(|it| it.c.common = true)),
    ("-fno-common", Flag(|it| it.c.common = false)),
    ("-fbuiltin", Flag(|it| it.c.no_builtins = false)),
    ("-fno-builtin", Flag(|it| it.c.no_builtins = true)),
    ("-fno-builtin-", Suffixed(|it, name| it.c.disabled_builtins.push(name.to_owned()))),
    ("-fmath-errno", Flag(|it| it.c.no_math_errno = false)),
    ("-fno-math-errno", Flag(|it| it.c.no_math_errno = true)),
    ("-ffreestanding", Flag(|it| it.c.freestanding = true)),
    ("-fhosted", Flag(|it| it.c.freestanding = false)),
    ("-fgnu89-inline", Flag(|it| it.c.gnu89_inline = true)),
    ("-fshort-enums", Flag(|it| it.c.short_enums = true)),
    ("-fno-short-enums", Flag(|it| it.c.short_enums = false)),
    ("-fvisibility=", Joined(|it, value| one_of(value, VISIBILITIES).map(|visibility| it.c.visibility = visibility))),
    ("-fdecisions=", Valued(|it, path| it.decisions_file = Some(path.into()))),
    ("-fprofile-generate", Flag(|it| it.profiling = Profiling::Generate(file_for("")))),
    ("-fprofile-generate=", Valued(|it, path| it.profiling = Profiling::Generate(file_for(path)))),
    ("-fprofile-use", Flag(|it| it.profiling = Profiling::Use(file_for("")))),
    ("-fprofile-use=", Valued(|it, path| it.profiling = Profiling::Use(file_for(path)))),
    ("-fno-profile-generate", Flag(|it| it.profiling.stop_generating())),
    ("-fno-profile-use", Flag(|it| it.profiling.stop_using())),
    ("-fcosts=", Suffixed(|it, path| it.costs = CostFile::read(path, false))),
    ("-flto", Flag(|it| it.lto = Some(true))),
    ("-flto=", Suffixed(|it, _jobs| it.lto = Some(true))),
    ("-fno-lto", Flag(|it| it.lto = Some(false))),
    ("-fverify", Flag(|it| it.verify = true)),
    ("-fopt-limit=", Joined(|it, value| number(value, 0..=u64::MAX).map(|limit| it.opt_limit = Some(limit)))),
    ("-ftime-report", Flag(|it| it.time_report = true)),
    (
        "-fthreads=",
        Joined(|it, value| number(value, 1..=256).map(|threads| it.threads = Threads::AtMost(threads as usize))),
    ),
    ("-fno-gnu89-inline", Flag(|it| it.c.gnu89_inline = false)),
    ("-ftls-model=", Joined(|it, value| one_of(value, THREAD_MODELS).map(|is_early| it.c.initial_exec = is_early))),
    ("-imacros", Valued(|it, value| it.c.macro_files.push(words::path(value)))),
    ("-undef", Flag(|it| it.c.only_standard_macros = true)),
    ("-pedantic-errors", Flag(|it| it.warnings.breaches_are_errors = true)),
    ("--pedantic-errors", Flag(|it| it.warnings.breaches_are_errors = true)),
    ("--std=", Joined(|it, value| standard(value).map(|standard| it.c.standard = standard))),
];

const VISIBILITIES: &[(&str, Visibility)] = &[
    ("default", Visibility::Default),
    ("hidden", Visibility::Hidden),
    ("internal", Visibility::Hidden),
    ("protected", Visibility::Protected),
];
/// Each with whether it is for objects that exist from the start of the program.
const THREAD_MODELS: &[(&str, bool)] =
    &[("global-dynamic", false), ("local-dynamic", false), ("initial-exec", true), ("local-exec", true)];
const PACKINGS: &[(&str, u32)] = &[("1", 1), ("2", 2), ("4", 4), ("8", 8), ("16", 16)];

const RECONSTRUCTIONS: &[(&str, Reconstruction)] =
    &[("predicative", Reconstruction::Predicative), ("structured", Reconstruction::Structured)];

pub(super) fn prefix_map(map: &str) -> Result<(String, String), String> {
    map.rsplit_once('=').map(|(old, new)| (old.to_owned(), new.to_owned())).ok_or_else(|| "expected OLD=NEW".to_owned())
}

fn standard(name: &str) -> Result<Standard, String> {
    let (gnu, version) = match name.strip_prefix("gnu") {
        Some(version) => (true, version),
        None => (false, name.strip_prefix("iso9899:").or(name.strip_prefix('c')).unwrap_or_default()),
    };
    let year = match version {
        "89" | "90" | "1990" | "199409" => 1989,
        "99" | "9x" | "1999" => 1999,
        "11" | "1x" | "2011" => 2011,
        "17" | "18" | "2017" | "2018" => 2017,
        "2x" | "23" | "2024" => 2023,
        _ => return Err("expected c89, c99, c11, c17 or c23, or the same with 'gnu' for 'c'".to_owned()),
    };
    Ok(Standard { year, gnu })
}

fn level(name: &str) -> Result<Goal, String> {
    match (name, name.parse::<u32>()) {
        (_, Ok(0)) => Ok(Goal::Nothing),
        ("" | "g", _) | (_, Ok(_)) => Ok(Goal::Cycles),
        ("s" | "z", _) => Ok(Goal::Bytes),
        _ => Err("expected -O0 to -O3, -Os, -Oz, -Og or -Ofast".to_owned()),
    }
}

fn number(text: &str, range: std::ops::RangeInclusive<u64>) -> Result<u64, String> {
    let expected = || format!("expected a number from {} to {}", range.start(), range.end());
    text.parse().ok().filter(|number| range.contains(number)).ok_or_else(expected)
}
