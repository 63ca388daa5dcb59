//! The options that every command takes, spelled as gcc spells them: the preprocessor's, the target's, `-O` and `-f`.

use std::path::PathBuf;

use weir_backends::Target;
use weir_frontend::c::{self, MacroChange, Standard};
use weir_graph::{DataModel, Visibility};
use weir_scheduling::{Choose, Costs, Goal, Policy, Reconstruction, TomlFile};

use crate::decisions::Decisions;
use crate::profile::{Profiling, file_for};
use crate::toolchain::{self, Part};

/// Policies, each with its name for `-fchoose`.
pub(crate) type Policies = &'static [(&'static str, &'static dyn Policy)];

#[derive(Clone)]
pub struct Options {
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
    /// The name and the text of a cost file.
    pub costs: Option<(String, String)>,
    /// The processor that the cost file describes, if it has a data model. `target` then has no say.
    described: Option<DataModel>,
    /// Whether `--target=` named the cost file.
    is_target_file: bool,
    pub verify: bool,
    pub disabled_rules: Vec<String>,
    pub opt_limit: Option<u64>,
    pub time_report: bool,
    pub threads: usize,
    /// Code for a shared library.
    pub pic: bool,
    pub frame_pointer: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Whether the target is one of `all`, and is left out if it cannot take the source.
    pub(crate) may_be_refused: bool,
    /// `-w`
    pub no_warnings: bool,
    /// `-Werror`
    pub warnings_are_errors: bool,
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
    /// `-fno-PIC` and `-fno-PIE` change only the predefined macros: the code is still fit for any address.
    position_dependent: bool,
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
            costs: None,
            described: None,
            is_target_file: false,
            verify: false,
            disabled_rules: Vec::new(),
            opt_limit: None,
            time_report: false,
            threads: 1,
            pic: false,
            frame_pointer: false,
            function_sections: false,
            data_sections: false,
            may_be_refused: false,
            no_warnings: false,
            warnings_are_errors: false,
            verbose: false,
            assembler_flags: Vec::new(),
            named_part: None,
            named_target: None,
            machine_flags: Vec::new(),
            position_dependent: false,
            no_standard_includes: false,
            last_directories: Vec::new(),
            c: c::Options::default(),
        }
    }
}

/// How an option is written, and what it does to `T`. An error is a message about a wrong call.
pub(crate) enum Action<T> {
    /// The name alone.
    Flag(fn(&mut T)),
    /// The name, then a value in the same word.
    Joined(fn(&mut T, &str) -> Result<(), String>),
    /// The name, then a value in the same word or the next.
    Valued(fn(&mut T, &str)),
}

/// Applies the first row of `table` that `word` matches, and says whether there was one.
pub(crate) fn apply<T>(
    table: &[(&str, Action<T>)],
    to: &mut T,
    word: &str,
    rest: &mut dyn Iterator<Item = String>,
) -> Result<bool, String> {
    for (name, action) in table {
        match (action, word.strip_prefix(name)) {
            (Action::Flag(set), Some("")) => set(to),
            (Action::Joined(set), Some(value)) => set(to, value).map_err(|problem| format!("'{word}': {problem}"))?,
            (Action::Valued(set), Some("")) => set(to, &rest.next().ok_or_else(|| format!("'{word}' needs a value"))?),
            (Action::Valued(set), Some(value)) => set(to, value),
            _ => continue,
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

use Action::{Flag, Joined, Valued};

const TABLE: &[(&str, Action<Options>)] = &[
    ("-D", Valued(|it, value| it.c.macros.push(MacroChange::Define(value.to_owned())))),
    ("-U", Valued(|it, value| it.c.macros.push(MacroChange::Undefine(value.to_owned())))),
    ("-I", Valued(|it, value| it.c.include_directories.push(value.into()))),
    ("-iquote", Valued(|it, value| it.c.quote_directories.push(value.into()))),
    ("-isystem", Valued(|it, value| it.c.system_directories.push(value.into()))),
    ("-idirafter", Valued(|it, value| it.last_directories.push(value.into()))),
    ("-include", Valued(|it, value| it.c.forced_includes.push(value.into()))),
    ("-nostdinc", Flag(|it| it.no_standard_includes = true)),
    ("-trigraphs", Flag(|it| it.c.trigraphs = true)),
    ("-pthread", Flag(|it| it.c.macros.push(MacroChange::Define("_REENTRANT".to_owned())))),
    ("-ansi", Flag(|it| it.c.standard = Standard { year: 1989, gnu: false })),
    ("-std=", Joined(|it, value| standard(value).map(|standard| it.c.standard = standard))),
    ("-O", Joined(|it, value| level(value).map(|goal| it.goal = goal))),
    ("--target=", Joined(Options::set_target)),
    ("-mmcu=", Joined(|it, value| Part::named(value).map(|part| it.set_machine(None, Some(part))))),
    ("-m", Joined(|it, name| Ok(name).map(|name| it.machine_flags.push(format!("-m{name}"))))),
    ("-Wa,", Joined(|it, list| Ok(list).map(|list| it.assembler_flags.extend(list.split(',').map(str::to_owned))))),
    ("-Xassembler", Valued(|it, word| it.assembler_flags.push(word.to_owned()))),
    ("-w", Flag(|it| it.no_warnings = true)),
    ("-Werror", Flag(|it| it.warnings_are_errors = true)),
    ("-Wno-error", Flag(|it| it.warnings_are_errors = false)),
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
    ("-fno-builtin-", Joined(|it, name| Ok(name).map(|name| it.c.disabled_builtins.push(name.to_owned())))),
    ("-fmath-errno", Flag(|it| it.c.no_math_errno = false)),
    ("-fno-math-errno", Flag(|it| it.c.no_math_errno = true)),
    ("-ffast-math", Flag(|it| it.c.no_math_errno = true)),
    ("-fno-fast-math", Flag(|it| it.c.no_math_errno = false)),
    ("-ffreestanding", Flag(|it| it.c.freestanding = true)),
    ("-fhosted", Flag(|it| it.c.freestanding = false)),
    ("-fgnu89-inline", Flag(|it| it.c.gnu89_inline = true)),
    ("-fshort-enums", Flag(|it| it.c.short_enums = true)),
    ("-fno-short-enums", Flag(|it| it.c.short_enums = false)),
    ("-fvisibility=", Joined(|it, value| one_of(value, VISIBILITIES).map(|visibility| it.c.visibility = visibility))),
    ("-fPIC", Flag(|it| it.set_position(true, false))),
    ("-fpic", Flag(|it| it.set_position(true, false))),
    ("-fPIE", Flag(|it| it.set_position(false, false))),
    ("-fpie", Flag(|it| it.set_position(false, false))),
    ("-fno-PIC", Flag(|it| it.set_position(false, true))),
    ("-fno-pic", Flag(|it| it.set_position(false, true))),
    ("-fno-PIE", Flag(|it| it.set_position(false, true))),
    ("-fno-pie", Flag(|it| it.set_position(false, true))),
    ("-fomit-frame-pointer", Flag(|it| it.frame_pointer = false)),
    ("-fno-omit-frame-pointer", Flag(|it| it.frame_pointer = true)),
    ("-ffunction-sections", Flag(|it| it.function_sections = true)),
    ("-fno-function-sections", Flag(|it| it.function_sections = false)),
    ("-fdata-sections", Flag(|it| it.data_sections = true)),
    ("-fno-data-sections", Flag(|it| it.data_sections = false)),
    ("-fchoose=", Joined(|it, value| one_of(value, &it.policies()).map(|policy| it.policy = policy))),
    ("-fdecisions=", Valued(|it, path| it.decisions_file = Some(path.into()))),
    ("-fprofile-generate", Flag(|it| it.profiling = Profiling::Generate(file_for("")))),
    ("-fprofile-generate=", Valued(|it, path| it.profiling = Profiling::Generate(file_for(path)))),
    ("-fprofile-use", Flag(|it| it.profiling = Profiling::Use(file_for("")))),
    ("-fprofile-use=", Valued(|it, path| it.profiling = Profiling::Use(file_for(path)))),
    ("-fno-profile-generate", Flag(|it| it.profiling = Profiling::Off)),
    ("-fno-profile-use", Flag(|it| it.profiling = Profiling::Off)),
    ("-freconstruct=", Joined(|it, value| one_of(value, RECONSTRUCTIONS).map(|how| it.reconstruction = how))),
    ("-fcosts=", Joined(Options::read_costs)),
    ("-fverify", Flag(|it| it.verify = true)),
    ("-fno-rule=", Joined(Options::disable_rule)),
    ("-fopt-limit=", Joined(|it, value| number(value, 0..=u64::MAX).map(|limit| it.opt_limit = Some(limit)))),
    ("-ftime-report", Flag(|it| it.time_report = true)),
    ("-fthreads=", Joined(|it, value| number(value, 1..=256).map(|threads| it.threads = threads as usize))),
];

const VISIBILITIES: &[(&str, Visibility)] = &[
    ("default", Visibility::Default),
    ("hidden", Visibility::Hidden),
    ("internal", Visibility::Hidden),
    ("protected", Visibility::Protected),
];
const PACKINGS: &[(&str, u32)] = &[("1", 1), ("2", 2), ("4", 4), ("8", 8), ("16", 16)];

const POLICIES: Policies =
    &[("auto", &Choose::Auto), ("branch", &Choose::Branch), ("select", &Choose::Select), ("source", &Choose::Source)];
const RECONSTRUCTIONS: &[(&str, Reconstruction)] =
    &[("predicative", Reconstruction::Predicative), ("structured", Reconstruction::Structured)];

/// Options that ask for diagnostics or debugging data, tune the code, allow what weir does not do, or ask for what it
/// does anyway. The opposite of one may change what a program means. A final `*` stands for any ending.
const WITHOUT_EFFECT: &str = "-g -g0 -g1 -g2 -g3 -ggdb* -gdwarf* -gstabs* -gz* -gstrict-dwarf -pipe -pedantic \
    -pedantic-errors --param=* -fmessage-length=* -fmax-errors=* -ftrack-macro-expansion* -fdebug-prefix-map=* -frandom-seed=* \
    -ffp-contract=* -fexcess-precision=* -fno-stack-protector -fno-stack-clash-protection -fno-stack-check \
    -fcf-protection=none -fno-exceptions -fdollars-in-identifiers \
    -fdelete-null-pointer-checks";

/// What may follow both `-f` and `-fno-`, since a correct program means the same either way.
const WITHOUT_EFFECT_EITHER_WAY: &str = "diagnostics-* show-column inline* unroll-* peel-loops tree-* vectorize \
    slp-vectorize align-* gcse* ipa-* schedule-* reorder-* crossjumping expensive-optimizations strength-reduce \
    optimize-sibling-calls merge-constants defer-pop jump-tables plt lto* fat-lto-objects semantic-interposition \
    asynchronous-unwind-tables unwind-tables ident verbose-asm var-tracking* trapping-math signed-zeros \
    finite-math-only unsafe-math-optimizations split-wide-types move-loop-invariants caller-saves ivopts \
    if-conversion* peephole* cse-* dse dce web rename-registers partial-inlining early-inlining section-anchors \
    merge-all-constants use-linker-plugin threadsafe-statics devirtualize ira-* sched-* \
    profile-correction guess-branch-probability thread-jumps forward-propagate branch-count-reg eliminate-unused-debug-*";

/// Whether a word is in a list, in which a final `*` stands for any ending.
pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace()
        .any(|pattern| pattern.strip_suffix('*').map_or(word == pattern, |stem| word.starts_with(stem)))
}

fn is_without_effect(word: &str) -> bool {
    let is_warning = word.starts_with("-W") && !["-Wl,", "-Wp,"].iter().any(|tool| word.starts_with(tool));
    let feature = word.strip_prefix("-fno-").or(word.strip_prefix("-f"));
    is_warning
        || is_listed(WITHOUT_EFFECT, word)
        || feature.is_some_and(|name| is_listed(WITHOUT_EFFECT_EITHER_WAY, name))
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
        "2x" => 2023,
        _ => return Err("expected c89, c99, c11, c17 or c2x, or the same with 'gnu' for 'c'".to_owned()),
    };
    Ok(Standard { year, gnu })
}

fn level(name: &str) -> Result<Goal, String> {
    match (name, name.parse::<u32>()) {
        (_, Ok(0)) => Ok(Goal::Nothing),
        ("" | "g" | "fast", _) | (_, Ok(_)) => Ok(Goal::Cycles),
        ("s" | "z", _) => Ok(Goal::Bytes),
        _ => Err("expected -O0 to -O3, -Os, -Oz, -Og or -Ofast".to_owned()),
    }
}

fn target(name: &str) -> Result<Target, String> {
    let known = || Target::all().map(Target::name).collect::<Vec<_>>().join(", ");
    Target::named(name)
        .ok_or_else(|| format!("unknown target; weir has {}, and takes a cost file whose name ends in .toml", known()))
}

fn number(text: &str, range: std::ops::RangeInclusive<u64>) -> Result<u64, String> {
    let expected = || format!("expected a number from {} to {}", range.start(), range.end());
    text.parse().ok().filter(|number| range.contains(number)).ok_or_else(expected)
}

impl Options {
    /// Takes `word`, and its value from `rest` if it needs one. Gives `false` if it is none of the shared options.
    pub fn accept(&mut self, word: &str, rest: &mut dyn Iterator<Item = String>) -> Result<bool, String> {
        if let "--target" | "-target" | "--param" = word {
            let value = rest.next().ok_or_else(|| format!("'{word}' needs a value"))?;
            return self.accept(&format!("--{}={value}", word.trim_start_matches('-')), rest);
        }
        Ok(apply(TABLE, self, word, rest)? || is_without_effect(word))
    }

    /// Checks what depends on the target, once all the options are in. An error is a message about a wrong call.
    pub(crate) fn check(&self) -> Result<(), String> {
        self.check_description()?;
        if let Some(named) = self.named_target.filter(|named| named.name() != self.target.name()) {
            return Err(format!("'-mmcu' names a part of {}, but the target is {}", self.target.name(), named.name()));
        }
        if self.pic && self.part().is_some() {
            return Err(format!("there is no position-independent code for {}", self.target.name()));
        }
        if let (Profiling::Generate(_), Some(_)) = (&self.profiling, self.part()) {
            let target = self.target.name();
            return Err(format!(
                "a program for {target} cannot write a profile; one made on the host serves for it too"
            ));
        }
        self.machine_flags.iter().try_for_each(|flag| toolchain::check_machine_flag(self.target, flag))
    }

    fn check_description(&self) -> Result<(), String> {
        match self.described.as_ref().filter(|_| self.named_target.is_some() || self.named_part.is_some()) {
            Some(model) => {
                let (file, target) = (self.cost_file().name, self.target.name());
                Err(format!("'{file}' describes the machine {}, but the target is {target}", model.name))
            }
            None => Ok(()),
        }
    }

    fn set_target(&mut self, name: &str) -> Result<(), String> {
        if !name.ends_with(".toml") {
            return target(name).map(|target| self.set_machine(Some(target), None));
        }
        if self.costs.as_ref().is_some_and(|costs| costs.0 != name) {
            return Err("this is a cost file, and '-fcosts' gives another".to_owned());
        }
        self.read_costs(name).map(|()| self.is_target_file = true)
    }

    /// The name of the target, or of the processor that the cost file describes.
    pub(crate) fn machine(&self) -> &str {
        self.described.as_ref().map_or(self.target.name(), |model| &model.name)
    }

    pub(crate) fn has_back_end(&self) -> bool {
        self.described.is_none() && !self.is_target_file
    }

    /// An error is a message about a fault in the input.
    pub(crate) fn require_back_end(&self) -> Result<(), String> {
        if self.has_back_end() {
            return Ok(());
        }
        self.costs()?;
        Err(format!(
            "there is no back end for {}, which '{}' describes; 'weir explain', 'graph', 'view' and 'run --interpret' \
             work without one",
            self.machine(),
            self.cost_file().name
        ))
    }

    fn set_machine(&mut self, target: Option<Target>, part: Option<Part>) {
        (self.named_target, self.named_part) = (target.or(self.named_target), part.or(self.named_part.take()));
        self.target = self.named_part.as_ref().map(Part::target).or(self.named_target).unwrap_or(self.target);
    }

    /// The options for one target of several, without the part and the `-m` options of the others.
    pub(crate) fn for_one_of_several(&self, name: &str) -> Result<Options, String> {
        let (mut options, unknown) = (self.clone(), |problem| format!("'{name}': {problem}"));
        if name.ends_with(".toml") {
            (options.named_part, options.machine_flags, options.costs) = (None, Vec::new(), None);
            return options.set_target(name).map(|()| options).map_err(unknown);
        }
        let target = target(name).map_err(unknown)?;
        options.named_part.take_if(|part| part.target().name() != target.name());
        options.machine_flags.retain(|flag| toolchain::check_machine_flag(target, flag).is_ok());
        options.set_machine(Some(target), None);
        options.check_description().map(|()| options)
    }

    /// What `-fchoose=` takes.
    pub(crate) fn policy_names(&self) -> Vec<&str> {
        self.policies().iter().map(|policy| policy.0).collect()
    }

    fn policies(&self) -> Vec<(&'static str, &'static dyn Policy)> {
        [POLICIES, self.added_policies].concat()
    }

    pub(crate) fn machine_flags(&self) -> &[String] {
        &self.machine_flags
    }

    /// `None` unless the target is a microcontroller.
    pub(crate) fn part(&self) -> Option<Part> {
        self.named_part.clone().or_else(|| Part::default_of(self.target))
    }

    /// Whether the linker is to shorten calls and jumps.
    pub(crate) fn relaxes(&self) -> bool {
        self.machine_flags.iter().rfind(|flag| flag.ends_with("relax")).is_some_and(|flag| flag == "-mrelax")
    }

    pub(crate) fn include_directories(&self) -> &[PathBuf] {
        &self.c.include_directories
    }

    fn set_position(&mut self, pic: bool, dependent: bool) {
        (self.pic, self.position_dependent) = (pic, dependent);
    }

    fn read_costs(&mut self, path: &str) -> Result<(), String> {
        let bytes = crate::source::read(path.as_ref()).map_err(|error| error.to_string())?;
        let text = TomlFile::from_bytes(path, &bytes).map_err(|error| error.to_string())?.text;
        // A fault in the file is one of the input, and `costs` reports it.
        self.described = Costs::parse(TomlFile { name: path, text }).ok().and_then(|costs| costs.data_model());
        self.costs = Some((path.to_owned(), text.to_owned()));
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
        self.with_char_sign(self.described.clone().unwrap_or_else(|| self.target.data_model()))
    }

    /// The cost file that was given, or else the target's.
    pub(crate) fn cost_file(&self) -> TomlFile<'_> {
        let (name, text) =
            self.costs.as_ref().map_or(("the built-in costs", self.target.costs()), |(name, text)| (name, text));
        TomlFile { name, text }
    }

    pub(crate) fn costs(&self) -> Result<Costs, String> {
        let file = self.cost_file();
        let costs = Costs::parse(file).and_then(|costs| match costs.data_model() {
            None if self.is_target_file => Err(file.fault("model", "this table is missing, and a target needs it")),
            Some(model) if Target::named(&model.name).is_some() => {
                Err(file.fault("model.name", "a built-in target has this name"))
            }
            _ => Ok(costs),
        });
        costs.map_err(|error| error.to_string())
    }

    pub(crate) fn all_decisions(&self) -> Result<Decisions, String> {
        let stored = self.decisions_file.as_deref().map(Decisions::read).transpose()?;
        Ok(stored.unwrap_or_default().and(&self.decisions))
    }

    pub(crate) fn for_backend(&self) -> weir_backends::Options {
        weir_backends::Options {
            optimize: self.goal != Goal::Nothing,
            small: self.goal == Goal::Bytes,
            pic: self.pic,
            verify: self.verify,
            frame_pointer: self.frame_pointer,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            assembly: false,
            listings: false,
        }
    }

    /// The same, but values keep the source's names, for pictures.
    pub(crate) fn keeping_names(&self) -> Options {
        Options { c: c::Options { keep_names: true, ..self.c.clone() }, ..self.clone() }
    }

    /// All that the C front end is to know.
    pub fn c(&self) -> c::Options {
        let mut options = self.c.clone();
        options.optimize = self.goal != Goal::Nothing;
        options.trigraphs |= !options.standard.gnu;
        let mut folders = vec![c::OWN_HEADERS.to_owned()];
        if self.has_back_end() {
            options.extensions = self.target.extensions();
            folders.extend(self.target.include_folders().iter().map(|&folder| folder.to_owned()));
            folders.extend(toolchain::include_folders(self.target));
            options.target_macros =
                self.target.macros().iter().map(|(name, value)| format!("{name}={value}")).collect();
            options.target_macros.extend(self.part().iter().flat_map(|part| part.macros(options.standard.gnu)));
        } else {
            folders.extend(toolchain::interpreter_headers());
            options.target_macros = vec![format!("__{}__=1", self.machine())];
        }
        options.system_directories.extend(folders.iter().filter(|_| !self.no_standard_includes).map(PathBuf::from));
        options.system_directories.extend_from_slice(&self.last_directories);
        for other in Target::all().filter(|other| other.name() != self.machine()) {
            options.other_models.push(self.with_char_sign(other.data_model()));
            options.foreign_macros.extend(other.macros().iter().map(|&(name, _)| name.to_owned()));
            let macros = Part::default_of(other).map(|part| part.macros(false)).unwrap_or_default();
            options.foreign_macros.extend(macros.iter().filter_map(|it| Some(it.split_once('=')?.0.to_owned())));
        }
        let independent =
            !self.position_dependent && options.target_macros.iter().any(|it| it.starts_with("__linux__="));
        let implied = [
            (self.goal == Goal::Bytes, "__OPTIMIZE_SIZE__"),
            (independent, "__PIC__=2"),
            (independent, "__pic__=2"),
            (independent && !self.pic, "__PIE__=2"),
            (independent && !self.pic, "__pie__=2"),
        ];
        options.macros.splice(..0, implied.iter().filter(|it| it.0).map(|it| MacroChange::Define(it.1.to_owned())));
        let now = || Some(std::time::UNIX_EPOCH.elapsed().ok()?.as_secs());
        options.time =
            std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|text| text.parse().ok()).or_else(now).unwrap_or(0);
        options
    }
}
