//! Profiles: [`generate`] makes a program write one, and [`apply`] reads one back into the graph.
//!
//! `docs/studying.md` has the format. The program itself writes it, by `runtime/profile.c`.

mod generate;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use weir_graph::profile::{self, Site, SiteKind};
use weir_graph::{Diagnostic, Function, Location, Module};
use weir_scheduling::{TomlError, TomlFile};

pub(crate) use generate::generate;

const VERSION: u32 = 1;

/// What `-fprofile-generate` or `-fprofile-use` asks for.
#[derive(Clone, Debug, Default)]
pub(crate) enum Profiling {
    #[default]
    Off,
    Generate(PathBuf),
    Use(PathBuf),
}

impl Profiling {
    pub(crate) fn stop_generating(&mut self) {
        if let Profiling::Generate(_) = self {
            *self = Profiling::Off;
        }
    }

    pub(crate) fn stop_using(&mut self) {
        if let Profiling::Use(_) = self {
            *self = Profiling::Off;
        }
    }
}

/// The file that a `PATH` means: itself, or `weir.profile` if it is a folder or empty.
pub(crate) fn file_for(path: &str) -> PathBuf {
    let is_folder = path.is_empty() || path.ends_with('/') || Path::new(path).is_dir();
    if is_folder { Path::new(path).join("weir.profile") } else { path.into() }
}

/// What a profile calls a module: the whole path of its main file.
fn source_of(module: &Module) -> PathBuf {
    let path = Path::new(module.files.first().map_or("", String::as_str));
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn checksum(function: &Function, sites: &[Site]) -> String {
    format!("{:016x}", profile::checksum(function, sites))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Profile {
    #[serde(default)]
    function: Vec<Counts>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Counts {
    file: PathBuf,
    name: String,
    checksum: String,
    calls: u64,
    conditionals: Vec<Conditional>,
    loops: Vec<Loop>,
}

/// The places are for people to read.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Conditional {
    #[serde(rename = "line")]
    _line: u32,
    #[serde(rename = "column")]
    _column: u32,
    ways: Vec<u64>,
    #[serde(default)]
    misses: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Loop {
    #[serde(rename = "line")]
    _line: u32,
    #[serde(rename = "column")]
    _column: u32,
    entries: u64,
    trips: u64,
}

/// Gives the functions what the profile at `path` knows of them, and returns the warnings. An error is a message.
pub(crate) fn apply(path: &Path, module: &Module, functions: &mut [Function]) -> Result<Vec<Diagnostic>, String> {
    let (name, source) = (path.display().to_string(), source_of(module));
    let warning = |message: String| Ok(vec![Diagnostic { at: Location::NONE, message }]);
    if !path.exists() {
        return warning(format!("there is no profile '{name}'; run a program built with -fprofile-generate"));
    }
    let profile: Profile = crate::source::read_toml(path, Profile::read)?;
    let known = profile.functions_of(&source);
    if known.is_empty() && !functions.is_empty() {
        return warning(format!("the profile '{name}' has nothing on '{}'", source.display()));
    }
    let (unit, mut warnings) = (profile.highest_count() as f32 / 1000.0, Vec::new());
    for function in functions {
        let (global, sites) = (&module[function.global], profile::sites(function));
        match known.get(global.name.as_str()).filter(|counts| counts.fits(function, &sites)) {
            Some(counts) => counts.annotate(function, &sites, unit),
            None if global.linkage.is_defined_here() => {
                let message = format!("the profile '{name}' is stale for '{}', and is not used there", global.name);
                warnings.push(Diagnostic { at: global.at, message });
            }
            None => {}
        }
    }
    Ok(warnings)
}

impl Profile {
    fn read(file: TomlFile) -> Result<Profile, TomlError> {
        let profile: Profile = file.read(VERSION)?;
        for (index, function) in profile.function.iter().enumerate() {
            for (nth, Conditional { ways, misses, .. }) in function.conditionals.iter().enumerate() {
                let fault = |key, problem| file.fault(&format!("function[{index}].conditionals[{nth}].{key}"), problem);
                // Threads may lose counts of the ways, but not by far.
                if u128::from(*misses) > 2 * ways.iter().map(|&count| u128::from(count)).sum::<u128>() {
                    return Err(fault("misses", "these are more than the conditional's runs"));
                }
            }
        }
        Ok(profile)
    }

    /// A source that has moved is known by the file whose path ends most like its own.
    fn functions_of(&self, source: &Path) -> HashMap<&str, &Counts> {
        let likeness = |it: &Counts| it.file.iter().rev().zip(source.iter().rev()).take_while(|(a, b)| a == b).count();
        let nearest = self.function.iter().filter(|it| likeness(it) > 0).max_by_key(|it| likeness(it));
        let own = self.function.iter().filter(|it| nearest.is_some_and(|nearest| nearest.file == it.file));
        own.map(|counts| (counts.name.as_str(), counts)).collect()
    }

    fn highest_count(&self) -> u64 {
        let counts = self.function.iter().flat_map(|it| it.loops.iter().map(|it| it.trips).chain([it.calls]));
        counts.fold(1, u64::max)
    }
}

impl Counts {
    fn fits(&self, function: &Function, sites: &[Site]) -> bool {
        let ways = |site: &Site| match site.kind {
            SiteKind::Branch => 2,
            SiteKind::Switch(arms) => arms,
            SiteKind::Loop => 0,
        };
        let stored = self.conditionals.iter().map(|it| it.ways.len()).chain(self.loops.iter().map(|_| 0));
        self.checksum == checksum(function, sites) && sites.iter().map(ways).eq(stored)
    }

    fn annotate(&self, function: &mut Function, sites: &[Site], unit: f32) {
        function.heat = Some(self.calls as f32 / unit);
        let (conditionals, loops) = sites.split_at(self.conditionals.len());
        for (site, counts) in conditionals.iter().zip(&self.conditionals) {
            profile::note_ways(function, site, &counts.ways, counts.misses);
        }
        for (site, counts) in loops.iter().zip(&self.loops) {
            profile::note_trips(function, site, counts.entries, counts.trips);
        }
    }
}
