//! Decisions files: the forms that single conditionals are to take, as `weir tune` writes and `-fdecisions` replays them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::Path;

use serde::Deserialize;
use weir_backends::Target;
use weir_graph::{Diagnostic, Function, Location, Module};
use weir_scheduling::{Form, TomlFile};

use crate::report::FunctionReport;
use crate::source::quoted;

const VERSION: u32 = 1;

/// Which conditional is meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    target: String,
    /// Without its folder.
    file: String,
    line: u32,
    column: u16,
    /// The one that holds it after inlining.
    function: String,
}

impl Place {
    pub(crate) fn new(target: &str, report: &FunctionReport, Location { file, line, column }: Location) -> Place {
        let file = last_part(&report.files[&file]).to_owned();
        Place { target: target.to_owned(), file, line, column, function: report.name.clone() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{} in {}", self.file, self.line, self.column, self.function)
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(default)]
    decision: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    target: String,
    function: String,
    file: String,
    line: u32,
    column: u16,
    form: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Decisions(BTreeMap<Place, Form>);

impl Decisions {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An error names the file, the line and the key.
    pub(crate) fn read(path: &Path) -> Result<Decisions, String> {
        crate::source::read_toml(path, |source: TomlFile| {
            let mut decisions = Decisions::default();
            for (nth, entry) in source.read::<Contents>(VERSION)?.decision.into_iter().enumerate() {
                let Entry { target, function, file, line, column, form } = entry;
                let fault = |problem| source.fault(&format!("decision[{nth}].form"), problem);
                let form =
                    [Form::Branch, Form::Select, Form::Arithmetic, Form::Skip].into_iter().find(|it| it.name() == form);
                let form = form.ok_or_else(|| fault("a form is branch, select, arithmetic or skip"))?;
                let target = Target::named(&target).map_or(target, |it| it.name().to_owned());
                let place = Place { target, file: last_part(&file).to_owned(), line, column, function };
                if decisions.0.insert(place, form).is_some_and(|earlier| earlier != form) {
                    return Err(fault("an earlier decision gives this conditional another form"));
                }
            }
            Ok(decisions)
        })
    }

    pub(crate) fn set(&mut self, place: Place, form: Form) {
        self.0.insert(place, form);
    }

    pub(crate) fn and(mut self, later: &Decisions) -> Decisions {
        self.0.extend(later.0.clone());
        self
    }

    pub(crate) fn text(&self) -> String {
        let entry = |(Place { target, function, file, line, column }, form): (&Place, &Form)| {
            let [target, function, file, form] = [target, function, file, form.name()].map(quoted);
            format!(
                "\n[[decision]]\ntarget = {target}\nfunction = {function}\nfile = {file}\n\
                 line = {line}\ncolumn = {column}\nform = {form}\n"
            )
        };
        let entries: String = self.0.iter().map(entry).collect();
        format!("# The forms of single conditionals, for -fdecisions=FILE.\nversion = {VERSION}\n{entries}")
    }

    /// Those that may concern a module on a target.
    pub(crate) fn for_module(&self, target: &str, module: &Module) -> Given {
        let (mut files, mut given) = (HashMap::<&str, Vec<u16>>::new(), Given::default());
        for (index, path) in (0..).zip(&module.files).filter(|_| !self.0.is_empty()) {
            files.entry(last_part(path)).or_default().push(index);
        }
        for (place, &form) in self.0.iter().filter(|(place, _)| place.target == target) {
            for &file in files.get(place.file.as_str()).into_iter().flatten() {
                let at = Location { file, line: place.line, column: place.column };
                given.forms.entry(place.function.clone()).or_default().insert(at, form);
            }
        }
        let strangers =
            self.0.keys().map(|place| &place.target).filter(|it| *it != target && Target::named(it).is_none());
        Given { unknown_targets: strangers.cloned().collect(), ..given }
    }
}

/// The forms for one module, by function and place.
#[derive(Default)]
pub(crate) struct Given {
    forms: BTreeMap<String, BTreeMap<Location, Form>>,
    unknown_targets: BTreeSet<String>,
}

impl Given {
    pub(crate) fn is_empty(&self) -> bool {
        self.forms.is_empty()
    }

    pub(crate) fn in_function<'a>(
        &'a self,
        module: &Module,
        function: &Function,
    ) -> impl Fn(Location) -> Option<Form> + use<'a> {
        let forms = self.forms.get(&module[function.global].name);
        move |at| forms?.get(&at).copied()
    }

    /// A warning for each decision on these functions that no conditional has followed.
    pub(crate) fn warnings(&self, module: &Module, reports: &[FunctionReport]) -> Vec<Diagnostic> {
        let unknown = |at, what: &str, name: &str| Diagnostic {
            at,
            message: format!("the decisions file names the {what} '{name}', and there is none"),
        };
        let mut warnings: Vec<_> =
            self.unknown_targets.iter().map(|it| unknown(Location::NONE, "target", it)).collect();
        let names: HashSet<&str> = module.globals.iter().filter(|_| !self.is_empty()).map(|it| &*it.name).collect();
        for (name, forms) in self.forms.iter().filter(|(name, _)| !names.contains(name.as_str())) {
            // A header's conditional may be in a function of another module.
            warnings.extend(forms.keys().find(|at| at.file == 0).map(|&at| unknown(at, "function", name)));
        }
        for (report, forms) in reports.iter().filter_map(|report| Some((report, self.forms.get(&report.name)?))) {
            let place = |at: Location| (at.line, at.column);
            let met: HashSet<_> = report.decisions.iter().map(|it| place(it.at)).collect();
            let taken: HashSet<_> = report.decisions.iter().map(|it| (place(it.at), it.chosen.name())).collect();
            for (&at, form) in forms.iter().filter(|(at, form)| !taken.contains(&(place(**at), form.name()))) {
                let problem = match met.contains(&place(at)) {
                    true => "this conditional cannot take that form".to_owned(),
                    false => format!("'{}' has no conditional here", report.name),
                };
                let message = format!("the decisions file says '{}', but {problem}", form.name());
                warnings.push(Diagnostic { at, message });
            }
        }
        warnings
    }
}
