//! The machine that the options name: a target with its part and its `-m` options, or a cost file that describes one.

use weir_backends::Target;
use weir_frontend::c::MacroChange;
use weir_graph::DataModel;
use weir_scheduling::{Costs, TomlFile};

use super::Options;
use crate::profile::Profiling;
use crate::toolchain::{self, Part, Platform};

#[derive(Clone)]
pub(super) enum CostFile {
    BuiltIn,
    /// With a data model, it describes a machine that has no back end.
    Given {
        name: String,
        text: String,
        model: Option<DataModel>,
    },
    /// The fault is one of the input and not of the call, so it waits until the costs are needed.
    Faulty {
        name: String,
        fault: String,
    },
}

impl CostFile {
    pub(super) fn read(path: &str, is_target: bool) -> CostFile {
        let read = crate::source::read_toml(path.as_ref(), |file| match Costs::parse(file)?.data_model() {
            None if is_target => Err(file.fault("model", "this table is missing, and a target needs it")),
            Some(model) if Target::named(&model.name).is_some() => {
                Err(file.fault("model.name", "a built-in target has this name"))
            }
            model => Ok(CostFile::Given { name: path.to_owned(), text: file.text.to_owned(), model }),
        });
        read.unwrap_or_else(|fault| CostFile::Faulty { name: path.to_owned(), fault })
    }

    fn name(&self) -> Option<&str> {
        match self {
            CostFile::BuiltIn => None,
            CostFile::Given { name, .. } | CostFile::Faulty { name, .. } => Some(name),
        }
    }

    pub(super) fn model(&self) -> Option<&DataModel> {
        if let CostFile::Given { model, .. } = self { model.as_ref() } else { None }
    }
}

fn target(name: &str) -> Result<Target, String> {
    let known = || Target::all().map(Target::name).collect::<Vec<_>>().join(", ");
    Target::named(name)
        .ok_or_else(|| format!("unknown target; weir has {}, and takes a cost file whose name ends in .toml", known()))
}

impl Options {
    /// Checks what depends on the target, once all the options are in. An error is a message about a wrong call.
    pub(crate) fn check(&self) -> Result<(), String> {
        self.check_description()?;
        for MacroChange::Define(text) | MacroChange::Undefine(text) in &self.c.macros {
            crate::words::require_text(text)?;
        }
        if let Some(named) = self.named_target.filter(|named| named.name() != self.target.name()) {
            return Err(format!("'-mmcu' names a part of {}, but the target is {}", self.target.name(), named.name()));
        }
        let is_bare = Platform::of(self.target) != Platform::Hosted;
        if self.stack_protection != weir_backends::StackProtection::None && is_bare {
            return Err(format!("weir does not support -fstack-protector on {}", self.target.name()));
        }
        if self.is_pic() && is_bare {
            return Err(format!("there is no position-independent code for {}", self.target.name()));
        }
        if let (Profiling::Generate(_), true) = (&self.profiling, is_bare) {
            let target = self.target.name();
            return Err(format!(
                "a program for {target} cannot write a profile; one made on the host serves for it too"
            ));
        }
        self.machine_flags.iter().try_for_each(|flag| toolchain::check_machine_flag(self.target, flag))
    }

    fn check_description(&self) -> Result<(), String> {
        match self.costs.model().filter(|_| self.named_target.is_some() || self.named_part.is_some()) {
            Some(model) => {
                let (file, target) = (self.costs.name().unwrap_or_default(), self.target.name());
                Err(format!("'{file}' describes the machine {}, but the target is {target}", model.name))
            }
            None => Ok(()),
        }
    }

    pub(super) fn set_target(&mut self, name: &str) -> Result<(), String> {
        if !name.ends_with(".toml") {
            return target(name).map(|target| self.set_machine(Some(target), None));
        }
        if self.costs.name().is_some_and(|given| given != name) {
            return Err("this is a cost file, and '-fcosts' gives another".to_owned());
        }
        self.costs = CostFile::read(name, true);
        Ok(())
    }

    /// The name of the target, or of the processor that the cost file describes.
    pub(crate) fn machine(&self) -> &str {
        self.costs.model().map_or(self.target.name(), |model| &model.name)
    }

    pub(crate) fn has_back_end(&self) -> bool {
        self.costs.model().is_none()
    }

    /// An error is a message about a fault in the input.
    pub(crate) fn require_back_end(&self) -> Result<(), String> {
        let file = self.cost_file()?;
        if self.has_back_end() {
            return Ok(());
        }
        Err(format!(
            "there is no back end for {}, which '{}' describes; 'weir explain', 'graph', 'view' and 'run --interpret' \
             work without one, as does 'cc --emit=llvm'",
            self.machine(),
            file.name
        ))
    }

    pub(super) fn set_machine(&mut self, target: Option<Target>, part: Option<Part>) {
        (self.named_target, self.named_part) = (target.or(self.named_target), part.or(self.named_part.take()));
        let implied =
            self.machine_flags.iter().rev().find_map(|flag| Target::named(flag.strip_prefix("-march=")?.get(..4)?));
        let plain =
            self.named_part.as_ref().map(Part::target).or(self.named_target).or(implied).unwrap_or(Target::host());
        // A flag that the target does not take is reported by `check`.
        self.target =
            self.machine_flags.iter().fold(plain, |it, flag| it.with_flag(flag).and_then(Result::ok).unwrap_or(it));
    }

    /// `-march=rv64…` and `-march=rv32…` imply their targets.
    pub(super) fn add_machine_flag(&mut self, flag: String) {
        self.machine_flags.push(flag);
        self.set_machine(None, None);
    }

    /// The options for one target of several, without the part and the `-m` options of the others.
    pub(crate) fn for_one_of_several(&self, name: &str) -> Result<Options, String> {
        let (mut options, unknown) = (self.clone(), |problem| format!("'{name}': {problem}"));
        if name.ends_with(".toml") {
            (options.named_part, options.machine_flags, options.costs) = (None, Vec::new(), CostFile::BuiltIn);
            return options.set_target(name).map(|()| options).map_err(unknown);
        }
        let target = target(name).map_err(unknown)?;
        options.named_part.take_if(|part| part.target().name() != target.name());
        options.machine_flags.retain(|flag| toolchain::check_machine_flag(target, flag).is_ok());
        options.set_machine(Some(target), None);
        options.check_description().map(|()| options)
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

    pub(crate) fn has_own_costs(&self) -> bool {
        self.costs.name().is_some()
    }

    /// The cost file that was given, or else the target's. An error is a message about a fault in the input.
    pub(crate) fn cost_file(&self) -> Result<TomlFile<'_>, String> {
        match &self.costs {
            CostFile::BuiltIn => Ok(TomlFile { name: "the built-in costs", text: self.target.costs() }),
            CostFile::Given { name, text, .. } => Ok(TomlFile { name, text }),
            CostFile::Faulty { fault, .. } => Err(fault.clone()),
        }
    }

    pub(crate) fn costs(&self) -> Result<Costs, String> {
        Costs::parse(self.cost_file()?).map_err(|error| error.to_string())
    }

    /// Other prices for the same machine.
    pub(crate) fn set_costs(&mut self, name: String, text: String) {
        self.costs = CostFile::Given { name, text, model: self.costs.model().cloned() };
    }
}
