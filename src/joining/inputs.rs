//! Reads a link's words as the linker will: which objects and members of archives are in the program, and which symbols
//! are needed by what has no graph.
//!
//! It errs on the safe side. A member that it overlooks is still linked, as the ordinary object that it is.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSymbol};
use weir_graph::{Linkage, Module};

use super::carried::Carried;
use crate::options::is_listed;
use crate::source;

/// With these, what a symbol means is not known before the linker has run.
const FORBID_JOINING: &str = "-r -i -Ur --relocatable --wrap* -wrap --just-symbols* @*";
/// With these, others may ask the program for any of its symbols.
const EXPORT: &str = "-shared --shared -Bshareable -rdynamic -E --export-dynamic* -export-dynamic* --dynamic-list* \
    --version-script* -version-script* --retain-symbols-file* -q --emit-relocs";

/// The symbols of an object or a module.
#[derive(Default)]
pub(super) struct Symbols {
    defined: Vec<String>,
    /// Those that bring a member out of an archive.
    wanted: Vec<String>,
    weakly_wanted: Vec<String>,
}

impl Symbols {
    pub(super) fn of_module(module: &Module) -> Symbols {
        let mut symbols = Symbols::default();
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
        let mut symbols = Symbols::default();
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

/// An object with a graph that is in the program.
pub(super) struct Found {
    pub(super) carried: Carried,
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
    folders: Vec<PathBuf>,
    defined: HashSet<String>,
    wanted: HashSet<String>,
    is_static: bool,
    takes_whole: bool,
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
        for part in words.filter_map(OsStr::to_str).flat_map(parts) {
            scan.forbids_joining |= is_listed(FORBID_JOINING, part);
            scan.exports |= is_listed(EXPORT, part);
            scan.is_static |= part == "-static" || part == "-static-pie";
            scan.folders.extend(part.strip_prefix("-L").map(PathBuf::from));
        }
        scan
    }

    pub(super) fn add(&mut self, symbols: &Symbols) {
        self.defined.extend(symbols.defined.iter().cloned());
        self.wanted.extend(symbols.wanted.iter().cloned());
    }

    /// Takes the next word, and gives the graphs that it brings in.
    pub(super) fn word(&mut self, word: &OsStr) -> Vec<Found> {
        let text = word.to_string_lossy();
        if let Some(name) = text.strip_prefix("-l") {
            return self.library(name).map_or(Vec::new(), |path| self.file(&path));
        }
        if !text.starts_with('-') && !matches!(&*self.previous, "-u" | "-e" | "-z" | "-T" | "-Xlinker") {
            return self.file(Path::new(word));
        }
        parts(&text).into_iter().for_each(|part| self.option(part));
        Vec::new()
    }

    fn option(&mut self, part: &str) {
        let previous = std::mem::replace(&mut self.previous, part.to_owned());
        match part {
            "-Bstatic" | "-dn" => self.is_static = true,
            "-Bdynamic" | "-dy" => self.is_static = false,
            "--whole-archive" | "-whole-archive" => self.takes_whole = true,
            "--no-whole-archive" | "-no-whole-archive" => self.takes_whole = false,
            _ if part.starts_with("-L") => return,
            _ => {}
        }
        self.mention(part);
        self.mention(part.strip_prefix("-u").or(part.strip_prefix("-e")).unwrap_or_default());
        let is_value_of = |options: &[&str]| options.contains(&previous.as_str()).then_some(part);
        self.wanted.extend(is_value_of(&["-u", "-e"]).or(part.strip_prefix("--undefined=")).map(str::to_owned));
        let script = is_value_of(&["-T", "--script"]).or(part.strip_prefix("--script=")).or(part.strip_prefix("-T"));
        if let Some(script) = script.filter(|script| !script.is_empty() && !script.contains('=')) {
            let mut places = [PathBuf::from(script)].into_iter().chain(self.folders.iter().map(|it| it.join(script)));
            let text = places.find_map(|path| source::read(&path).ok());
            self.script(text.as_deref().unwrap_or(b"INCLUDE"));
        }
    }

    fn mention(&mut self, text: &str) {
        self.mentioned.extend(text.split(|it: char| !it.is_alphanumeric() && it != '_').map(str::to_owned));
    }

    fn script(&mut self, text: &[u8]) {
        self.mention(&String::from_utf8_lossy(text));
        self.exports |= self.mentioned.contains("INCLUDE");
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
        let Some(bytes) = path.is_file().then(|| source::read(path).ok()).flatten() else { return Vec::new() };
        if let Ok(archive) = ArchiveFile::parse(&*bytes) {
            return self.archive(&archive, &bytes, path);
        }
        let Some((symbols, carried)) = read_object(&bytes) else {
            self.script(&bytes);
            return Vec::new();
        };
        self.take(symbols, carried, false).into_iter().collect()
    }

    fn take(&mut self, symbols: Symbols, carried: Option<Carried>, is_member: bool) -> Option<Found> {
        self.add(&symbols);
        if carried.is_none() {
            self.mentioned.extend(symbols.names().cloned());
        }
        Some(Found { carried: carried?, symbols, is_member })
    }

    fn archive(&mut self, archive: &ArchiveFile, bytes: &[u8], path: &Path) -> Vec<Found> {
        let read = |member: object::read::archive::ArchiveMember| match member.is_thin() {
            true => read_object(&source::read(&path.with_file_name(std::str::from_utf8(member.name()).ok()?)).ok()?),
            false => read_object(member.data(bytes).ok()?),
        };
        let mut waiting: Vec<_> = archive.members().map_while(Result::ok).filter_map(read).map(Some).collect();
        let (mut found, mut is_growing) = (Vec::new(), true);
        while std::mem::take(&mut is_growing) {
            for member in &mut waiting {
                let is_wanted = |name: &String| self.wanted.contains(name) && !self.defined.contains(name);
                let taken = member.take_if(|(symbols, _)| self.takes_whole || symbols.defined.iter().any(is_wanted));
                if let Some((symbols, carried)) = taken {
                    // The linker will take each member of a whole archive, so none can be replaced.
                    found.extend(self.take(symbols, carried.filter(|_| !self.takes_whole), true));
                    is_growing = true;
                }
            }
        }
        found
    }
}

fn read_object(bytes: &[u8]) -> Option<(Symbols, Option<Carried>)> {
    let file = object::File::parse(bytes).ok()?;
    Some((Symbols::of_file(&file), (file.kind() == ObjectKind::Relocatable).then(|| Carried::of(&file)).flatten()))
}
