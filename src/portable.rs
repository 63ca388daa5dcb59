//! Makes sure that a graph which is to be stored means on each target what its source means there.
//!
//! The front end records what it knows that it has assumed. This checks its work: it translates the source again for
//! each other target, and compares. A target that the assumptions let through, but whose graph differs, is ruled out.
//! For one that they refuse, but whose graph is the same, they are waived. If no graph differs, they go.

use std::collections::HashSet;

use weir_backends::Target;
use weir_frontend::c::MacroChange;
use weir_graph::text::Printer;
use weir_graph::{Assumption, Claim, Layout, Location, Module, bind};

use crate::options::Options;
use crate::pipeline;
use crate::source::{self, Language, Source};

/// The options for each target but the one in hand.
pub(crate) fn other_targets(options: &Options) -> impl Iterator<Item = Options> {
    let others = Target::all().filter(|target| target.name() != options.machine());
    others.filter_map(|target| options.for_one_of_several(target.name()).ok())
}

pub(crate) fn binds(module: &Module, options: &Options) -> bool {
    bind::check_assumptions(module, &Layout::new(options.data_model(), &module.types), &options.target_macros()).is_ok()
}

/// `module` is what `source` came to under `options`.
pub(crate) fn settle_assumptions(module: &mut Module, source: &Source, options: &Options) {
    if !options.has_back_end() || module.assumptions.iter().any(|it| matches!(it.claim, Claim::Model(_))) {
        return;
    }
    let assumptions = std::mem::take(&mut module.assumptions);
    let (own, mut exclusions, mut any_differs) = (body(module), Vec::new(), false);
    module.assumptions = assumptions;
    for other in other_targets(options) {
        let (name, is_refused) = (other.machine().to_owned(), !binds(module, &other));
        let found = difference(module, &own, source, options, &other);
        any_differs |= found.is_some();
        match found {
            Some((at, about)) if !is_refused => exclusions.push(Assumption::new(Claim::NotModel(name), about, at)),
            None if is_refused => {
                let of_model = module.assumptions.iter_mut().filter(|it| !matches!(it.claim, Claim::Macro(..)));
                of_model.for_each(|it| it.waived.push(name.clone()));
            }
            _ => {}
        }
    }
    module.assumptions.extend(exclusions);
    // Another part of the same target may define a macro that no target's usual part does.
    let is_everywhere = |it: &Assumption| match &it.claim {
        Claim::Macro(name, body) => {
            body.is_some() && other_targets(options).all(|it| it.target_macros()(name) == *body)
        }
        _ => true,
    };
    if !any_differs && module.assumptions.iter().all(is_everywhere) {
        module.assumptions.clear();
        let nodes = module.functions.iter().flat_map(|function| &function.nodes).map(|node| node.at);
        let last = module.globals.iter().map(|global| global.at).chain(nodes).map(|at| at.file).max();
        module.files.truncate(usize::from(last.unwrap_or(0)) + 1);
    }
}

/// The lines of a module without assumptions, from the first after its list of files.
fn body(module: &Module) -> Vec<String> {
    let text = Printer { module }.whole();
    text.lines().skip(1 + module.files.len()).map(|line| line.trim_start().to_owned()).collect()
}

/// Where and how the source means something else for another target, if it does.
fn difference(
    module: &mut Module,
    own: &[String],
    source: &Source,
    options: &Options,
    other: &Options,
) -> Option<(Location, String)> {
    let machine = options.machine();
    let unit = match source.translate(other).result {
        Ok(unit) => unit,
        Err(error) => {
            let at = error.place.map_or(Location::NONE, |(file, line, column)| locate(module, file, line, column));
            return Some((at, format!("it compiles for {machine}, but there it is an error: {}", error.message)));
        }
    };
    // What a macro that only the other target has read would say on another of its parts is not known.
    let is_known =
        |name: &String| module.assumptions.iter().any(|it| matches!(&it.claim, Claim::Macro(own, _) if own == name));
    for Assumption { claim, at, .. } in &unit.module.assumptions {
        if let Claim::Macro(name, _) = claim
            && !is_known(name)
        {
            let file = unit.module.files[usize::from(at.file)].clone();
            let about = format!("there it reads the macro {name}, and for {machine} it does not");
            return Some((locate(module, file, at.line, at.column.into()), about));
        }
    }
    let theirs = match pipeline::restructured(unit.module, unit.flows, other) {
        Ok(theirs) => body(&Module { assumptions: Vec::new(), ..theirs }),
        Err(error) => return Some((Location::NONE, error.message)),
    };
    let first = own.iter().zip(&theirs).position(|(own, theirs)| own != theirs)?;
    if let Some(found) = position_macro(module, source, options, other) {
        return Some(found);
    }
    if let Some(found) = sought_header(module, source, options, other) {
        return Some(found);
    }
    let [here, there] = [&own[first], &theirs[first]].map(|line| line.chars().take(100).collect::<String>());
    Some((place_of(own, first), format!("it became `{here}` for {machine}, but becomes `{there}` there")))
}

/// Where the source asks for a macro such as `__PIC__` that only one of the two targets has. Options set these too, so
/// the front end does not count them among the target's.
fn position_macro(module: &mut Module, source: &Source, own: &Options, other: &Options) -> Option<(Location, String)> {
    let body = |options: &Options, name: &str| {
        options.c().macros.iter().find_map(|change| match change {
            MacroChange::Define(text) => Some(format!("'{}'", text.strip_prefix(name)?.strip_prefix('=')?)),
            MacroChange::Undefine(_) => None,
        })
    };
    let mut names = vec!["__PIC__", "__pic__", "__PIE__", "__pie__"];
    names.retain(|name| body(own, name) != body(other, name));
    let without = if body(own, names.first()?).is_none() { own } else { other };
    let watched = source.translate(&without.watching(&names)).result.ok()?.module;
    let (name, at) = watched.assumptions.iter().find_map(|it| match &it.claim {
        Claim::Macro(name, _) if names.contains(&name.as_str()) => Some((name, it.at)),
        _ => None,
    })?;
    let [here, there] = [own, other].map(|options| body(options, name).unwrap_or("undefined".to_owned()));
    let at = locate(module, watched.files[usize::from(at.file)].clone(), at.line, at.column.into());
    Some((at, format!("the macro {name} was taken to be {here}, but is {there} there")))
}

/// Where the text has `__has_include` of a header that only one of the two targets has.
fn sought_header(module: &mut Module, source: &Source, own: &Options, other: &Options) -> Option<(Location, String)> {
    const OPERATOR: &str = "__has_include";
    let is_found = |header: &str, options: &Options| {
        let text = format!("#if !{OPERATOR}({header})\n#error\n#endif\n").into_bytes();
        Source { path: source.path.clone(), text, language: Language::C }.translate(options).result.is_ok()
    };
    let in_line = |line: &str| {
        line.match_indices(OPERATOR).find_map(|(start, _)| {
            let header = line[start + OPERATOR.len()..].trim_start().strip_prefix('(')?.split_once(')')?.0.trim();
            let [here, there] = [own, other].map(|options| if is_found(header, options) { 1 } else { 0 });
            (here != there)
                .then(|| (start, format!("{OPERATOR}({header}) was taken to be {here}, but is {there} there")))
        })
    };
    module.files.iter().enumerate().find_map(|(index, file)| {
        let text = if index == 0 { source.text.clone() } else { source::read(file.as_ref()).ok()? };
        let (line, (start, about)) =
            (1..).zip(String::from_utf8_lossy(&text).lines()).find_map(|(number, it)| Some((number, in_line(it)?)))?;
        Some((Location { file: index.try_into().ok()?, line, column: (start + 1).try_into().ok()? }, about))
    })
}

fn locate(module: &mut Module, file: String, line: u32, column: u32) -> Location {
    let index = module.files.iter().position(|it| *it == file).unwrap_or_else(|| {
        module.files.push(file);
        module.files.len() - 1
    });
    Location { file: index.try_into().unwrap_or(0), line, column: column.try_into().unwrap_or(u16::MAX) }
}

/// The place in the source that a line of the text comes from. That of a definition is its first use.
fn place_of(lines: &[String], mut index: usize) -> Location {
    fn defined(line: &str) -> Option<&str> {
        let (kind, rest) = line.split_once(' ')?;
        ["type", "term", "record", "signature"].contains(&kind).then(|| rest.split(' ').next())?
    }
    let mut names: HashSet<&str> = defined(&lines[index]).into_iter().collect();
    while !names.is_empty() && index + 1 < lines.len() {
        index += 1;
        if lines[index].split(|it: char| !it.is_ascii_alphanumeric()).any(|word| names.contains(word)) {
            let Some(name) = defined(&lines[index]) else { break };
            names.insert(name);
        }
    }
    let stated = |line: &String| {
        let mut numbers = line.trim_end_matches(" {").rsplit_once(" at ")?.1.split(':');
        let (file, line, column) = (numbers.next()?, numbers.next()?, numbers.next()?);
        Some(Location { file: file.parse().ok()?, line: line.parse().ok()?, column: column.parse().ok()? })
    };
    let of_symbol = |line: &String| {
        let symbol = line.strip_prefix("initialize ").or(line.strip_prefix("function "))?.split(' ').next()?;
        let start = format!("global {symbol} ");
        lines.iter().find(|it| it.starts_with(&start)).and_then(stated)
    };
    lines[..=index].iter().rev().find_map(|line| stated(line).or_else(|| of_symbol(line))).unwrap_or(Location::NONE)
}
