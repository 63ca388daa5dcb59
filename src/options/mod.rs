//! The options that every command takes, spelled as gcc spells them: the preprocessor's, the target's, `-O` and `-f`.

mod folders;
mod inert;
mod joining;
mod machine;
mod spelling;
mod vectors;

use std::path::PathBuf;
use std::sync::LazyLock;

use weir_backends::{Omissions, StackProtection, Target};
use weir_frontend::c::{self, MacroChange};
use weir_graph::{DataModel, Visibility};
use weir_scheduling::{Choose, Goal, Policy, Reconstruction};

pub(crate) use folders::OWN_FOLDER;
pub(crate) use inert::refusal;
use machine::CostFile;
pub(crate) use spelling::{Action, apply};
use spelling::{OTHERS, PARTING, SHARED};

use crate::decisions::Decisions;
use crate::jobs::Threads;
use crate::profile::Profiling;
use crate::toolchain::{self, Part};

/// Policies, each with its name for `-fchoose`.
pub(crate) type Policies = &'static [(&'static str, &'static dyn Policy)];

/// What the code must be fit for. Each serves for those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    /// `-fno-PIC` and `-fno-PIE` change only the predefined macros: the code is still fit for any address.
    Dependent,
    Executable,
    Shared,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum DebugLevel {
    None,
    /// `-g1`
    Lines,
    Full,
}

#[derive(Clone)]
pub struct Options {
    /// It has no say if the cost file describes a machine: see `has_back_end`.
    pub target: Target,
    pub goal: Goal,
    pub policy: &'static dyn Policy,
    /// Those that the program which runs weir has added.
    pub(crate) added_policies: Policies,
    decisions_file: Option<PathBuf>,
    /// They take precedence over that file's, and those over the policy.
    pub(crate) decisions: Decisions,
    /// Whether the reports are to hold the decisions, whatever else is made.
    pub(crate) keeps_decisions: bool,
    pub(crate) profiling: Profiling,
    pub reconstruction: Reconstruction,
    costs: CostFile,
    pub verify: bool,
    pub disabled_rules: Vec<String>,
    pub opt_limit: Option<u64>,
    pub time_report: bool,
    pub(crate) threads: Threads,
    position: Position,
    debug: DebugLevel,
    omissions: Omissions,
    /// `-funwind-tables`
    unwinds_calls: bool,
    pub stack_protection: StackProtection,
    pub frame_pointer: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Whether the target is one of `all`, and is left out if it cannot take the source.
    pub(crate) may_be_refused: bool,
    /// `-flto` or `-fno-lto`, if either was given.
    pub(crate) lto: Option<bool>,
    /// The options that shape the code, as they were spelled, for an object to keep with its graph.
    pub(crate) code_words: Vec<String>,
    pub(crate) warnings: c::Warnings,
    /// For debugging data: what a path may begin with, and what is to stand in its place. The last that fits counts.
    pub(crate) prefix_maps: Vec<(String, String)>,
    /// `--sysroot`, and `-isysroot`, which is for headers alone.
    pub(crate) system_root: Option<PathBuf>,
    header_root: Option<PathBuf>,
    /// `-v`: shows how each tool is run.
    pub(crate) verbose: bool,
    /// From `-Wa,`.
    pub(crate) assembler_flags: Vec<String>,
    /// `-mmcu=`
    pub(crate) named_part: Option<Part>,
    /// `--target=`, which must agree with the part.
    named_target: Option<Target>,
    /// The other `-m` options, which only the target can judge.
    machine_flags: Vec<String>,
    vectors: vectors::Wishes,
    environment: folders::Environment,
    no_standard_includes: bool,
    /// `-idirafter`
    last_directories: Vec<PathBuf>,
    /// As far as the command line gives them.
    c: c::Options,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            target: Target::host(),
            goal: Goal::Nothing,
            policy: &Choose::Auto,
            added_policies: &[],
            decisions_file: None,
            decisions: Decisions::default(),
            keeps_decisions: false,
            profiling: Profiling::Off,
            reconstruction: Reconstruction::Predicative,
            costs: CostFile::BuiltIn,
            verify: false,
            disabled_rules: Vec::new(),
            opt_limit: None,
            time_report: false,
            threads: Threads::AtMost(1),
            position: Position::Executable,
            debug: DebugLevel::None,
            omissions: Omissions::default(),
            unwinds_calls: false,
            stack_protection: StackProtection::None,
            frame_pointer: false,
            function_sections: false,
            data_sections: false,
            may_be_refused: false,
            lto: None,
            code_words: Vec::new(),
            warnings: c::Warnings::default(),
            prefix_maps: Vec::new(),
            system_root: None,
            header_root: None,
            verbose: false,
            assembler_flags: Vec::new(),
            named_part: None,
            named_target: None,
            machine_flags: Vec::new(),
            vectors: vectors::Wishes::default(),
            environment: folders::Environment::default(),
            no_standard_includes: false,
            last_directories: Vec::new(),
            c: c::Options::default(),
        }
    }
}

const POLICIES: Policies =
    &[("auto", &Choose::Auto), ("branch", &Choose::Branch), ("select", &Choose::Select), ("source", &Choose::Source)];

impl Options {
    /// Takes `word`, and its value from `rest` if it needs one. Gives `false` if it is none of the shared options.
    pub fn accept(&mut self, word: &str, rest: &mut dyn Iterator<Item = String>) -> Result<bool, String> {
        if let "--target" | "-target" | "--param" | "--std" = word {
            let value = rest.next().ok_or_else(|| format!("'{word}' needs a value"))?;
            return self.accept(&format!("--{}={value}", word.trim_start_matches('-')), rest);
        }
        if let Some(name) =
            word.strip_prefix("-W").filter(|it| !matches!(it.as_bytes(), [b'a' | b'l' | b'p', b',', ..]))
        {
            return self
                .warnings
                .accept(name)
                .map(|()| true)
                .map_err(|problem| format!("unknown option '{word}': {problem}"));
        }
        self.note_code_word(word);
        let table = [PARTING, SHARED, OTHERS].into_iter().find(|table| spelling::has_row(table, word));
        table.map_or_else(|| Ok(inert::is_without_effect(word)), |table| apply(table, self, word, rest))
    }

    /// What `-fchoose=` takes.
    pub(crate) fn policy_names(&self) -> Vec<&str> {
        self.policies().iter().map(|policy| policy.0).collect()
    }

    fn policies(&self) -> Vec<(&'static str, &'static dyn Policy)> {
        [POLICIES, self.added_policies].concat()
    }

    /// Whether the code is for a shared library.
    pub(crate) fn is_pic(&self) -> bool {
        self.position == Position::Shared
    }

    pub(crate) fn has_debugging(&self) -> bool {
        self.debug != DebugLevel::None
    }

    /// `-MG`
    pub(crate) fn allow_missing_headers(&mut self) {
        self.c.allows_missing_headers = true;
    }

    fn map_file_prefix(&mut self, map: &str) -> Result<(), String> {
        let map = spelling::prefix_map(map)?;
        self.c.macro_prefix_maps.push(map.clone());
        self.prefix_maps.push(map);
        Ok(())
    }

    fn disable_rule(&mut self, name: &str) -> Result<(), String> {
        if !weir_graph::rewrite::is_rule_name(name) {
            return Err("no rule or pass has this name".to_owned());
        }
        self.disabled_rules.push(name.to_owned());
        Ok(())
    }

    fn with_char_sign(&self, model: DataModel) -> DataModel {
        DataModel { char_is_signed: self.c.signed_char.unwrap_or(model.char_is_signed), ..model }
    }

    pub fn data_model(&self) -> DataModel {
        self.with_char_sign(self.costs.model().cloned().unwrap_or_else(|| self.target.data_model()))
    }

    pub(crate) fn all_decisions(&self) -> Result<Decisions, String> {
        let stored = self.decisions_file.as_deref().map(Decisions::read).transpose()?;
        Ok(stored.unwrap_or_default().and(&self.decisions))
    }

    pub(crate) fn for_backend(&self) -> weir_backends::Options {
        weir_backends::Options {
            optimize: self.goal != Goal::Nothing,
            small: self.goal == Goal::Bytes,
            pic: self.is_pic(),
            omissions: Omissions {
                unwind_tables: self.omissions.unwind_tables && !self.unwinds_calls && !self.c.exceptions,
                red_zone: self
                    .machine_flags
                    .iter()
                    .rfind(|it| it.ends_with("red-zone"))
                    .is_some_and(|it| it == "-mno-red-zone"),
                ..self.omissions
            },
            stack_protection: self.stack_protection,
            verify: self.verify,
            frame_pointer: self.frame_pointer,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            assembly: false,
            listings: false,
            debug: self.has_debugging(),
        }
    }

    /// Whether a function of this name may be taken for the C library's.
    pub(crate) fn is_builtin(&self, name: &str) -> bool {
        !self.c.no_builtins && !self.c.freestanding && !self.c.disabled_builtins.iter().any(|it| it == name)
    }

    /// The same, but values keep the source's names, for pictures.
    pub(crate) fn keeping_names(&self) -> Options {
        Options { c: c::Options { keep_names: true, ..self.c.clone() }, ..self.clone() }
    }

    /// The options in force that change a layout or a meaning, but only as C is read.
    pub(crate) fn for_source_only(&self) -> Vec<&'static str> {
        let c = &self.c;
        let all = [
            (c.short_enums, "-fshort-enums"),
            (c.pack_records || c.pack.is_some(), "-fpack-struct"),
            (c.unsigned_bit_fields, "-funsigned-bitfields"),
            (c.wrapping, "-fwrapv"),
            (c.no_strict_aliasing, "-fno-strict-aliasing"),
            (c.common, "-fcommon"),
            (c.gnu89_inline, "-fgnu89-inline"),
            (c.no_builtins || !c.disabled_builtins.is_empty(), "-fno-builtin"),
            (c.freestanding, "-ffreestanding"),
            (c.visibility != Visibility::Default, "-fvisibility"),
        ];
        all.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).collect()
    }

    /// The same, but the front end records where the source asks for one of these macros and finds none.
    pub(crate) fn watching(&self, macros: &[&str]) -> Options {
        let mut options = self.clone();
        options.c.foreign_macros.extend(macros.iter().map(|&name| name.to_owned()));
        options
    }

    /// All that the C front end is to know.
    pub fn c(&self) -> c::Options {
        let mut options = self.c.clone();
        options.optimize = self.goal != Goal::Nothing;
        options.warnings = self.warnings;
        options.debug = self.debug == DebugLevel::Full;
        options.trigraphs |= !options.standard.gnu;
        let mut folders = vec![c::OWN_HEADERS.to_owned()];
        if self.has_back_end() {
            options.extensions = self.target.extensions();
            folders.extend(self.target.include_folders().iter().map(|&folder| folder.to_owned()));
            folders.extend(toolchain::include_folders(self.target));
            // A root of its own has the layout of a native system.
            if self.header_root.is_some() || self.system_root.is_some() {
                folders.extend([format!("/usr/include/{}", self.target.triple()), "/usr/include".to_owned()]);
            }
            options.target_macros = self
                .target
                .macros()
                .iter()
                .chain(&self.target.feature_macros())
                .map(|(name, value)| format!("{name}={value}"))
                .collect();
            options.target_macros.extend(self.part().iter().flat_map(|part| part.macros(options.standard.gnu)));
        } else {
            folders.extend(toolchain::interpreter_headers());
            options.target_macros = vec![format!("__{}__=1", self.machine()), "__STDC_NO_COMPLEX__=1".to_owned()];
        }
        self.complete_search_path(&mut options, &folders);
        for other in Target::all().filter(|other| other.name() != self.machine()) {
            options.other_models.push(self.with_char_sign(other.data_model()));
            options.foreign_macros.extend(other.macros().iter().map(|&(name, _)| name.to_owned()));
            let macros = Part::default_of(other).map(|part| part.macros(false)).unwrap_or_default();
            options.foreign_macros.extend(macros.iter().filter_map(|it| Some(it.split_once('=')?.0.to_owned())));
        }
        let independent =
            self.position != Position::Dependent && options.target_macros.iter().any(|it| it.starts_with("__linux__="));
        let implied = [
            (self.goal == Goal::Bytes, "__OPTIMIZE_SIZE__"),
            (options.optimize && self.disabled_rules.iter().any(|rule| rule == "inline"), "__NO_INLINE__"),
            (self.stack_protection == StackProtection::Large, "__SSP__=1"),
            (self.stack_protection == StackProtection::Strong, "__SSP_STRONG__=3"),
            (self.stack_protection == StackProtection::All, "__SSP_ALL__=2"),
            (independent, "__PIC__=2"),
            (independent, "__pic__=2"),
            (independent && !self.is_pic(), "__PIE__=2"),
            (independent && !self.is_pic(), "__pie__=2"),
        ];
        options.macros.splice(..0, implied.iter().filter(|it| it.0).map(|it| MacroChange::Define(it.1.to_owned())));
        options.time = *TIME;
        options
    }

    /// The macros that this machine predefines and another does not, or not so, by name.
    pub(crate) fn target_macros(&self) -> impl Fn(&str) -> Option<String> + '_ {
        let bodies = std::cell::LazyCell::new(|| {
            let in_gnu_c =
                Options { c: c::Options { standard: c::Standard::default(), ..self.c.clone() }, ..self.clone() };
            c::target_macros(&in_gnu_c.c(), &self.data_model())
        });
        move |name| bodies.get(name).cloned()
    }
}

/// What `__DATE__` and `__TIME__` tell, however often a source is read.
static TIME: LazyLock<u64> = LazyLock::new(|| {
    let now = || Some(std::time::UNIX_EPOCH.elapsed().ok()?.as_secs());
    std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|text| text.parse().ok()).or_else(now).unwrap_or(0)
});
