//! Links a program whose graphs are joined first: those of its sources, and those that its objects carry.
//!
//! Graphs that were compiled with the same options become one object, which takes the place of the first of them. One
//! that may not move so far ahead begins another object.
//!
//! With `-flto`, definitions that nothing else names become internal. Only the linker knows all that the system's libraries
//! name, so it is asked to trace those symbols; if it meets one, the program is built again with that one kept.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use weir_frontend::c::Unit;
use weir_graph::Module;
use weir_graph::join::{self, Conflict};

use super::inputs::{Found, Scan, Symbols, has_sections};
use super::order::Passed;
use crate::driver::{compile_object, restructure, temporary_folder};
use crate::failure::Failure;
use crate::options::Options;
use crate::toolchain;

/// A part of a link's command line.
pub(crate) enum LinkInput {
    Source(Box<Unit>),
    /// A file or an option, as gcc takes it.
    Word(OsString),
}

/// Runs the linker on some words.
type Linker<'a> = &'a dyn Fn(Vec<OsString>) -> Result<(), Failure>;

/// Where a graph has come from.
struct Origin {
    /// Its position among the inputs.
    position: usize,
    is_source: bool,
    is_member: bool,
    symbols: Symbols,
}

/// Graphs that become one object.
struct Group {
    options: Options,
    origins: Vec<Origin>,
    modules: Vec<Module>,
    /// The other inputs since its first; `None` once it takes no more.
    passed: Option<Passed>,
}

/// What an input brings into the program.
enum Arrival {
    Source(Box<Unit>, Symbols),
    Found(Found),
}

pub(crate) fn link(inputs: Vec<LinkInput>, options: &Options, linker: Linker) -> Result<(), Failure> {
    let words: Vec<Option<OsString>> =
        inputs.iter().map(|input| if let LinkInput::Word(word) = input { Some(word.clone()) } else { None }).collect();
    let mut scan = Scan::new(words.iter().flatten().map(OsString::as_os_str));
    let (mut arrivals, mut sources, mut is_strict) = (Vec::new(), 0, options.lto == Some(true));
    for (position, input) in inputs.into_iter().enumerate() {
        match input {
            LinkInput::Source(unit) => {
                let symbols = Symbols::of_module(&unit.module);
                scan.add(&symbols);
                sources += 1;
                is_strict |= unit.module.is_foreign;
                arrivals.push((position, Arrival::Source(unit, symbols)));
            }
            LinkInput::Word(word) if options.may_join() && !scan.forbids_joining => {
                arrivals.extend(scan.word(&word).into_iter().map(|it| (position, Arrival::Found(it))));
            }
            LinkInput::Word(_) => {}
        }
    }
    let is_whole = options.lto == Some(true)
        || arrivals.iter().any(|(_, it)| matches!(it, Arrival::Found(Found { carried: Some(_), .. })));
    let joins = options.may_join() && !scan.forbids_joining && (is_whole || sources > 1);
    let folder = temporary_folder()?;
    let mut link = Link { words, folder: folder.path(), groups: Vec::new(), archive: None, scan, linker };
    for (position, arrival) in arrivals {
        match arrival {
            Arrival::Source(unit, symbols) => link.take_source(position, *unit, symbols, joins, options)?,
            Arrival::Found(found) if joins => link.take_found(position, found, options),
            Arrival::Found(_) => {}
        }
    }
    link.join(options, is_strict)?;
    link.finish(is_whole)
}

struct Link<'a> {
    /// By position; `None` for a source that is in a group, or an object that is.
    words: Vec<Option<OsString>>,
    folder: &'a Path,
    groups: Vec<Group>,
    /// The position of the last archive, and its members that are left to the linker. Each group comes before those.
    archive: Option<(usize, Passed)>,
    scan: Scan,
    linker: Linker<'a>,
}

impl Link<'_> {
    fn compile(&self, name: &str, unit: Unit, options: &Options) -> Result<OsString, Failure> {
        let main = unit.module.files.first().and_then(|file| Path::new(file).file_stem()).unwrap_or_default();
        let path = self.folder.join(format!("{name}-{}.o", main.display()));
        crate::output::write(&path, &compile_object(unit, options)?.bytes).map_err(Failure::Fault)?;
        Ok(path.into())
    }

    fn compile_apart(&mut self, position: usize, unit: Unit, options: &Options) -> Result<(), Failure> {
        self.words[position] = Some(self.compile(&position.to_string(), unit, options)?);
        Ok(())
    }

    fn take_source(
        &mut self,
        position: usize,
        unit: Unit,
        symbols: Symbols,
        joins: bool,
        options: &Options,
    ) -> Result<(), Failure> {
        if !joins || join::stands_apart(&unit.module) || self.is_assigned(&symbols) {
            self.leave(&symbols);
            return self.compile_apart(position, unit, options);
        }
        let origin = Origin { position, is_source: true, is_member: false, symbols };
        self.add(origin, restructure(unit, options)?, options.clone());
        Ok(())
    }

    fn take_found(&mut self, position: usize, Found { carried, mut symbols, is_member }: Found, options: &Options) {
        let graph = carried.and_then(|it| Some((options.for_carried(&it.words)?, it.module()?)));
        if let Some((_, module)) = &graph {
            symbols.may_have_sections = has_sections(module);
        }
        let mut earlier = self.archive.take().filter(|it| it.0 == position).map(|it| it.1).unwrap_or_default();
        match graph.filter(|_| earlier.lets_by(&symbols) && !self.is_assigned(&symbols)) {
            Some((options, module)) => {
                self.add(Origin { position, is_source: false, is_member, symbols }, module, options)
            }
            None => {
                earlier.add(&symbols);
                self.leave(&symbols);
            }
        }
        self.archive = Some((position, earlier));
    }

    /// Whether a linker script replaces one of the definitions.
    fn is_assigned(&self, symbols: &Symbols) -> bool {
        symbols.defined.iter().any(|name| self.scan.assigned.contains(name))
    }

    /// Notes an input that is in no group.
    fn leave(&mut self, symbols: &Symbols) {
        self.scan.mentioned.extend(symbols.names().cloned());
        self.groups.iter_mut().flat_map(|group| &mut group.passed).for_each(|passed| passed.add(symbols));
    }

    fn add(&mut self, origin: Origin, module: Module, options: Options) {
        let mut own = None;
        for (index, group) in self.groups.iter_mut().enumerate() {
            let Some(passed) = &mut group.passed else { continue };
            if !group.options.compiles_like(&options) {
                passed.add(&origin.symbols);
            } else if passed.lets_by(&origin.symbols) {
                own = Some(index);
            } else {
                group.passed = None;
            }
        }
        let index = own.unwrap_or_else(|| {
            let passed = Some(Passed::default());
            self.groups.push(Group { options: options.clone(), origins: Vec::new(), modules: Vec::new(), passed });
            self.groups.len() - 1
        });
        let group = &mut self.groups[index];
        group.options.also_serve(&options);
        group.origins.push(origin);
        group.modules.push(module);
    }

    /// Leaves each group with one module. Files that conflict are left to the linker, as they would be without graphs,
    /// unless they are sources and the link `is_strict`.
    fn join(&mut self, options: &Options, is_strict: bool) -> Result<(), Failure> {
        for mut group in std::mem::take(&mut self.groups) {
            let (model, modules) = (group.options.data_model(), super::alike(group.modules, &group.options)?);
            let conflicts = join::conflicts(&modules, &model);
            let is_of_sources = |it: &Conflict| it.parties.iter().all(|party| group.origins[party.module].is_source);
            super::report(&conflicts, &modules, options, |it| is_strict && is_of_sources(it))
                .inspect_err(|_| say!("weir: note: with -fno-lto, each file is compiled alone"))?;
            if conflicts.iter().any(|conflict| conflict.is_error) {
                for (origin, module) in group.origins.iter().zip(modules) {
                    self.scan.mentioned.extend(origin.symbols.names().cloned());
                    if origin.is_source {
                        self.compile_apart(origin.position, Unit { module, flows: Vec::new() }, options)?;
                    }
                }
                continue;
            }
            group.origins.iter().filter(|it| !it.is_member).for_each(|origin| self.words[origin.position] = None);
            // No symbol of an executable can be replaced from outside.
            if !self.scan.exports && !group.origins.iter().all(|origin| origin.is_source) {
                group.options.leave_libraries();
            }
            self.groups.push(Group { modules: vec![join::join(modules, &model)], ..group });
        }
        Ok(())
    }

    fn finish(mut self, is_whole: bool) -> Result<(), Failure> {
        const TRIES: usize = 2;
        let may_hide = is_whole && !self.groups.is_empty() && !self.scan.exports;
        for _ in (0..TRIES).filter(|_| may_hide) {
            let mut modules: Vec<Module> = self.groups.iter().map(|group| group.modules[0].clone()).collect();
            let hidden: Vec<String> =
                modules.iter_mut().enumerate().flat_map(|(index, it)| self.internalize(index, it)).collect();
            let mut words = self.words_with(modules)?;
            let list = self.folder.join("traced");
            let traced: String = hidden.iter().map(|name| format!("--trace-symbol={name}\n")).collect();
            crate::output::write(&list, traced.as_bytes()).map_err(Failure::Fault)?;
            words.extend((!hidden.is_empty()).then(|| format!("-Wl,@{}", list.display()).into()));
            let (result, said) = toolchain::holding_output(|| (self.linker)(words));
            let hidden: HashSet<&str> = hidden.iter().map(String::as_str).collect();
            let met: Vec<String> =
                said.lines().filter_map(|line| traced_symbol(&line, &hidden).filter(|_| is_of_file(&line))).collect();
            if result.is_ok() && met.is_empty() {
                said.release(|line| traced_symbol(line, &hidden).is_none());
                return Ok(());
            }
            if met.is_empty() {
                break;
            }
            self.scan.mentioned.extend(met);
        }
        let modules = self.groups.iter_mut().flat_map(|group| group.modules.pop()).collect();
        (self.linker)(self.words_with(modules)?)
    }

    fn internalize(&self, index: usize, module: &mut Module) -> Vec<String> {
        let others = self.groups.iter().enumerate().filter(|other| other.0 != index).flat_map(|other| &other.1.origins);
        let named: HashSet<&str> = others.flat_map(|origin| origin.symbols.names()).map(String::as_str).collect();
        let is_plain =
            |name: &str| !name.starts_with('_') && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        join::internalize(module, |name| !is_plain(name) || named.contains(name) || self.scan.mentioned.contains(name))
    }

    /// Compiles a module for each group, and gives the linker's words.
    fn words_with(&self, modules: Vec<Module>) -> Result<Vec<OsString>, Failure> {
        let mut objects = vec![Vec::new(); self.words.len()];
        for (index, (group, module)) in self.groups.iter().zip(modules).enumerate() {
            let object = self.compile(&format!("joined{index}"), Unit { module, flows: Vec::new() }, &group.options)?;
            objects[group.origins[0].position].push(object);
        }
        Ok(objects
            .into_iter()
            .zip(&self.words)
            .flat_map(|(objects, word)| objects.into_iter().chain(word.clone()))
            .collect())
    }
}

/// The symbol of a line such as `libc.so.6: definition of malloc`.
fn traced_symbol(line: &str, hidden: &HashSet<&str>) -> Option<String> {
    let (start, name) = line.trim_end().rsplit_once(' ')?;
    let is_trace = start.ends_with(" definition of") || start.ends_with(" reference to");
    (is_trace && hidden.contains(name)).then(|| name.to_owned())
}

/// `ld.lld` also traces the members that it leaves in their archives, and the request itself.
fn is_of_file(trace: &str) -> bool {
    !trace.contains(": lazy ") && !trace.starts_with("<internal>")
}
