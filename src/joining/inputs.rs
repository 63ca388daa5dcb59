//! Reads a link's words as the linker will: which objects and members of archives are in the program, and which symbols
//! are needed by what has no graph.
//!
//! It errs on the safe side. A member that it overlooks is still linked, as the ordinary object that it is. After an input
//! that it cannot read, it no longer knows which members the linker takes, and leaves them all to it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSymbol};
use weir_graph::{Linkage, Module};

use super::carried::Carried;
use super::script::{Script, without_comments};
use crate::source;
use weir_graph::is_listed;

/// With these, what a symbol means is not known before the linker has run.
const FORBID_JOINING: &str = "-r -i -Ur --relocatable --wrap* -wrap --just-symbols* @* --defsym* -defsym* \
    --allow-multiple-definition -allow-multiple-definition muldefs -zmuldefs";
/// The word after one of these is no input, even if a file has that name.
const VALUED: &str = "-u -e -z -o -h -m -y -T --script -dT --default-script -Map --Map -soname --soname --version-script \
    -version-script --dynamic-list --retain-symbols-file -dynamic-linker --dynamic-linker --dependency-file";
/// These only look like `-T` with a script.
const ADDRESSES: &str = "-Ttext -Tdata -Tbss -Ttext-segment -Trodata-segment -Tldata-segment";
/// With these, others may ask the program for any of its symbols.
const EXPORT: &str = "-shared --shared -Bshareable -rdynamic -E --export-dynamic* -export-dynamic* --dynamic-list* \
    --version-script* -version-script* --retain-symbols-file* -q --emit-relocs";

/// The symbols of an object, a module or a library.
#[derive(Default)]
pub(super) struct Symbols {
    pub(super) defined: Vec<String>,
    /// What the members that an archive has kept define.
    pub(super) offered: Vec<String>,
    /// Named sections, such as the table of constructors.
    pub(super) may_have_sections: bool,
    /// The input could not be read, and may have any symbol.
    pub(super) is_unknown: bool,
    /// Those that bring a member out of an archive.
    pub(super) wanted: Vec<String>,
    weakly_wanted: Vec<String>,
}

impl Symbols {
    pub(super) fn of_module(module: &Module) -> Symbols {
        let mut symbols = Symbols { may_have_sections: has_sections(module), ..Symbols::default() };
        for global in &module.globals {
            match global.linkage {
                Linkage::Internal => continue,
                Linkage::Imported if global.alias_of.is_none() => &mut symbols.wanted,
                Linkage::ImportedWeak if global.alias_of.is_none() => &mut symbols.weakly_wanted,
                _ => &mut symbols.defined,
            }
            .push(global.name.clone());
        }
        symbols
    }

    fn of_file(file: &object::File) -> Symbols {
        let mut symbols = Symbols { may_have_sections: file.kind() != ObjectKind::Dynamic, ..Symbols::default() };
        let all = if file.kind() == ObjectKind::Dynamic { file.dynamic_symbols() } else { file.symbols() };
        for symbol in all.filter(|symbol| symbol.is_global()) {
            match (symbol.is_undefined(), symbol.is_weak()) {
                (false, _) => &mut symbols.defined,
                (true, false) => &mut symbols.wanted,
                (true, true) => &mut symbols.weakly_wanted,
            }
            .extend(symbol.name().map(str::to_owned));
        }
        symbols
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.defined.iter().chain(&self.wanted).chain(&self.weakly_wanted)
    }
}

pub(super) fn has_sections(module: &Module) -> bool {
    let in_assembly = module.types.assemblies().any(|(_, assembly)| assembly.text.contains("section"));
    in_assembly || !module.file_assembly.is_empty() || module.globals.iter().any(|global| global.section.is_some())
}

/// An object that is in the program, or what a library has beside such objects.
pub(super) struct Found {
    pub(super) carried: Option<Carried>,
    pub(super) symbols: Symbols,
    /// It is a member of an archive, and so its word must stay.
    pub(super) is_member: bool,
}

#[derive(Default)]
pub(super) struct Scan {
    pub(super) forbids_joining: bool,
    pub(super) exports: bool,
    /// What files without graphs, options and linker scripts name.
    pub(super) mentioned: HashSet<String>,
    /// What linker scripts set, whatever defines it.
    pub(super) assigned: HashSet<String>,
    /// The first archive that has a symbol in a member which it has kept.
    offers: HashMap<String, PathBuf>,
    /// Whether the linker may by now have found a definition that this has not.
    is_lost: bool,
    scripts: HashSet<PathBuf>,
    folders: Vec<PathBuf>,
    defined: HashSet<String>,
    wanted: HashSet<String>,
    is_static: bool,
    takes_whole: bool,
    /// The last word was `-Xlinker`.
    passes_next: bool,
    /// The option whose value comes next.
    previous: String,
}

/// The linker's own words within one of its driver's.
fn parts(word: &str) -> Vec<&str> {
    word.strip_prefix("-Wl,").map_or(vec![word], |list| list.split(',').collect())
}

impl Scan {
    /// Takes the options that hold wherever they stand.
    pub(super) fn new<'a>(words: impl Iterator<Item = &'a OsStr>) -> Scan {
        let mut scan = Scan::default();
        scan.wanted.insert("main".to_owned());
        scan.mentioned.insert("main".to_owned());
        let words: Vec<&str> = words.filter_map(OsStr::to_str).collect();
        // The folders that go straight to the linker come after the system's, so they are not searched here.
        let own = words.iter().enumerate().filter(|&(index, _)| !words[..index].ends_with(&["-Xlinker"]));
        scan.folders.extend(own.filter_map(|(_, word)| word.strip_prefix("-L")).map(PathBuf::from));
        for part in words.into_iter().flat_map(parts) {
            scan.forbids_joining |= is_listed(FORBID_JOINING, part);
            scan.exports |= is_listed(EXPORT, part);
            scan.is_static |= part == "-static" || part == "-static-pie";
        }
        scan
    }

    pub(super) fn add(&mut self, symbols: &Symbols) {
        self.defined.extend(symbols.defined.iter().cloned());
        self.wanted.extend(symbols.wanted.iter().cloned());
    }

    /// Takes the next word, and gives what it brings in.
    pub(super) fn word(&mut self, word: &OsStr) -> Vec<Found> {
        let text = word.to_string_lossy();
        if text == "-Xlinker" {
            self.passes_next = true;
            return Vec::new();
        }
        if !std::mem::take(&mut self.passes_next) {
            if let Some(name) = text.strip_prefix("-l") {
                let Some(path) = self.library(name) else { return self.unknown() };
                return self.file(&path);
            }
            if !text.starts_with('-') && !matches!(&*self.previous, "-u" | "-e" | "-z" | "-T") {
                return self.file(Path::new(word));
            }
        }
        let has_inputs = parts(&text).into_iter().filter(|part| self.option(part)).count() > 0;
        if has_inputs { self.unknown() } else { Vec::new() }
    }

    fn unknown(&mut self) -> Vec<Found> {
        self.is_lost = true;
        vec![Found { carried: None, symbols: Symbols { is_unknown: true, ..Symbols::default() }, is_member: false }]
    }

    /// Takes one of the linker's own words, and says whether it brings in any input.
    fn option(&mut self, part: &str) -> bool {
        let previous = std::mem::replace(&mut self.previous, part.to_owned());
        match part {
            "-Bstatic" | "-dn" => self.is_static = true,
            "-Bdynamic" | "-dy" => self.is_static = false,
            "--whole-archive" | "-whole-archive" => self.takes_whole = true,
            "--no-whole-archive" | "-no-whole-archive" => self.takes_whole = false,
            _ if part.starts_with("-L") => return false,
            _ => {}
        }
        self.mention(part);
        self.mention(part.strip_prefix("-u").or(part.strip_prefix("-e")).unwrap_or_default());
        let is_value_of = |options: &[&str]| options.contains(&previous.as_str()).then_some(part);
        self.wanted.extend(is_value_of(&["-u", "-e"]).or(part.strip_prefix("--undefined=")).map(str::to_owned));
        let attached = ["--script=", "--default-script=", "-T"].iter().find_map(|option| part.strip_prefix(option));
        let script = is_value_of(&["-T", "--script", "-dT", "--default-script"]).or(attached);
        if let Some(script) = script.filter(|it| !it.contains('=') && !it.is_empty() && !is_listed(ADDRESSES, part)) {
            return self.script_named(script);
        }
        if is_listed(VALUED, &previous) || !Path::new(part).is_file() {
            return is_listed("-l* --library --library=*", part);
        }
        if let Ok(bytes) = source::read(Path::new(part))
            && ArchiveFile::parse(&*bytes).is_err()
            && object::File::parse(&*bytes).is_err()
        {
            self.script(&bytes);
        }
        true
    }

    fn mention(&mut self, text: &str) {
        self.mentioned.extend(text.split(|it: char| !it.is_alphanumeric() && it != '_').map(str::to_owned));
    }

    /// As [`Self::script`]. One that is not found may set any symbol.
    fn script_named(&mut self, name: &str) -> bool {
        if !self.scripts.insert(name.into()) {
            return false;
        }
        let mut places = [PathBuf::from(name)].into_iter().chain(self.folders.iter().map(|it| it.join(name)));
        let text = places.find_map(|path| source::read(&path).ok());
        self.forbids_joining |= text.is_none();
        self.script(&text.unwrap_or_default())
    }

    /// Takes a linker script, and says whether it brings in any input.
    fn script(&mut self, text: &[u8]) -> bool {
        let text = String::from_utf8_lossy(text);
        self.mention(&text);
        let text = without_comments(&text);
        let script = Script::of(&text);
        self.assigned.extend(script.assigned.into_iter().map(str::to_owned));
        script.included.into_iter().filter(|name| self.script_named(name)).count() > 0 || script.has_inputs
    }

    /// Only the folders of `-L` are searched: the system's libraries have no graphs.
    fn library(&self, name: &str) -> Option<PathBuf> {
        let names = match name.strip_prefix(':') {
            Some(whole) => vec![whole.to_owned()],
            None if self.is_static => vec![format!("lib{name}.a")],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        self.folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|path| path.is_file())
    }

    fn file(&mut self, path: &Path) -> Vec<Found> {
        let Some(bytes) = path.is_file().then(|| source::read(path).ok()).flatten() else { return self.unknown() };
        if let Ok(archive) = ArchiveFile::parse(&*bytes) {
            return self.archive(&archive, &bytes, path);
        }
        let Some((symbols, carried)) = read_object(&bytes) else {
            if object::File::parse(&*bytes).is_err() {
                self.script(&bytes);
            }
            return self.unknown();
        };
        vec![self.take(symbols, carried, false)]
    }

    fn take(&mut self, symbols: Symbols, carried: Option<Carried>, is_member: bool) -> Found {
        self.add(&symbols);
        Found { carried, symbols, is_member }
    }

    fn archive(&mut self, archive: &ArchiveFile, bytes: &[u8], path: &Path) -> Vec<Found> {
        let read = |member: object::read::archive::ArchiveMember| match member.is_thin() {
            true => read_object(&source::read(&path.with_file_name(std::str::from_utf8(member.name()).ok()?)).ok()?),
            false => read_object(member.data(bytes).ok()?),
        };
        let mut waiting: Vec<_> = archive.members().map_while(Result::ok).map(read).collect();
        let mut found = if waiting.iter().any(Option::is_none) { self.unknown() } else { Vec::new() };
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            for member in &mut waiting {
                let is_wanted = |name: &String| self.wanted.contains(name) && !self.defined.contains(name);
                let taken = member.take_if(|(symbols, _)| self.takes_whole || symbols.defined.iter().any(is_wanted));
                if let Some((symbols, carried)) = taken {
                    // Within `--start-group`, and always in `ld.lld`, an earlier archive is asked again.
                    let is_elsewhere = |name| self.offers.get(name).is_some_and(|first| first != path);
                    self.is_lost |= symbols.defined.iter().any(|name| is_wanted(name) && is_elsewhere(name));
                    // The linker will take each member of a whole archive, so none can be replaced.
                    let carried = carried.filter(|_| !self.takes_whole && !self.is_lost);
                    found.push(self.take(symbols, carried, true));
                    is_growing = true;
                }
            }
        }
        let kept = waiting.into_iter().flatten().flat_map(|(symbols, _)| symbols.defined);
        let offered: Vec<String> = kept.filter(|name| !self.defined.contains(name)).collect();
        for name in &offered {
            self.offers.entry(name.clone()).or_insert_with(|| path.to_owned());
        }
        found.push(Found { carried: None, symbols: Symbols { offered, ..Symbols::default() }, is_member: true });
        found
    }
}

/// `None` too for an object of gcc's `-flto`, whose symbols only gcc can read.
fn read_object(bytes: &[u8]) -> Option<(Symbols, Option<Carried>)> {
    let file = object::File::parse(bytes).ok().filter(|file| file.symbol_by_name("__gnu_lto_slim").is_none())?;
    Some((Symbols::of_file(&file), (file.kind() == ObjectKind::Relocatable).then(|| Carried::of(&file)).flatten()))
}
