//! Finding, entering and leaving files. A file is read once; one that is wholly inside an include guard, or that
//! says `#pragma once`, is not scanned again.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use weir_graph::is_listed;

use super::Preprocessor;
use super::directive::Conditional;
use super::lexer::Lexer;
use super::target_uses::is_foreign;
use crate::c::diagnostic::{Fault, Result, fail};
use crate::c::names::Name;
use crate::c::source::{Place, Sources, Text};
use crate::c::token::{Kind, Token};
use crate::c::{OWN_HEADERS, Options, Standard};

const MAX_INCLUDE_DEPTH: usize = 200;
const MAX_INCLUSIONS: usize = 1 << 20;
/// The headers of machine instructions that gcc brings, besides those whose names end in `intrin.h`.
const INTRINSICS: &str = "mm3dnow.h arm_neon.h arm_sve.h arm_acle.h arm_fp16.h arm_bf16.h riscv_vector.h";

/// How far a file has matched the pattern `#ifndef NAME ... #endif`, with nothing round it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Guard {
    Start,
    Open(Name),
    Closed(Name),
    Absent,
}

/// A file that is being read.
pub(super) struct OpenFile {
    pub(super) lexer: Lexer,
    pub(super) conditionals: Vec<Conditional>,
    pub(super) guard: Guard,
    found: Found,
}

impl OpenFile {
    pub(super) fn new(found: Found, start: u32, standard: Standard) -> OpenFile {
        let lexer = Lexer::new(found.text.clone(), start, standard);
        OpenFile { lexer, conditionals: Vec::new(), guard: Guard::Start, found }
    }

    pub(super) fn just_entered(&self) -> bool {
        self.guard == Guard::Start
    }
}

/// The result of a search for a header.
#[derive(Clone)]
pub(super) struct Found {
    pub(super) path: Rc<Path>,
    pub(super) text: Rc<Text>,
    /// The position in the search path at which `#include_next` goes on.
    pub(super) resume: Option<usize>,
    pub(super) system: bool,
}

pub(super) struct HeaderName {
    path: PathBuf,
    angled: bool,
    place: Place,
}

pub(super) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// For each directory of the search path, whether it is skipped. As in gcc, `-I` of a system one does not move it forward.
pub(super) fn passed_over(options: &Options) -> Vec<bool> {
    let user = options.quote_directories.iter().chain(&options.include_directories);
    let system = options.system_directories.iter().map(|_| false);
    user.map(|directory| options.system_directories.contains(directory)).chain(system).collect()
}

fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory)
}

impl Preprocessor<'_> {
    /// The next token of the text, with directives carried out and included files entered and left.
    #[inline(always)]
    pub(super) fn next_from_file(&mut self) -> Result<Token> {
        loop {
            let token = self.file.lexer.next(&mut self.names, self.in_directive)?;
            match token.kind {
                _ if self.in_directive => return Ok(token),
                Kind::Hash if token.has(Token::LINE_START) => {
                    if let Some(pragma) = self.directive()? {
                        return Ok(pragma);
                    }
                }
                Kind::End => {
                    if !self.leave_file()? {
                        return Ok(token);
                    }
                }
                _ => {
                    self.note_content();
                    return Ok(token);
                }
            }
        }
    }

    /// Anything outside all conditionals shows that the file has no include guard.
    #[inline]
    pub(super) fn note_content(&mut self) {
        if self.file.conditionals.is_empty() {
            self.file.guard = Guard::Absent;
        }
    }

    /// Goes back to the including file, if there is one.
    fn leave_file(&mut self) -> Result<bool> {
        if let Some(conditional) = self.file.conditionals.last() {
            fail!(conditional.place, "this conditional has no '#endif'");
        }
        if let Guard::Closed(name) = self.file.guard {
            self.guards.insert(Rc::as_ptr(&self.file.found.text), name);
        }
        let Some(includer) = self.includers.pop() else { return Ok(false) };
        self.file = includer;
        Ok(true)
    }

    pub(super) fn include(&mut self, place: Place, next: bool) -> Result<()> {
        let header = self.header_name()?;
        self.expand_to_end(&mut Vec::new())?;
        let Some(found) = self.find_header(&header, next)? else {
            if self.options.allows_missing_headers {
                if self.headers.iter().all(|it| it.path != header.path) {
                    self.headers.push(crate::c::Header { path: header.path, system: false });
                }
                return Ok(());
            }
            if header.path.to_str().is_some_and(|name| name.ends_with("intrin.h") || is_listed(INTRINSICS, name)) {
                fail!(header.place, "weir does not support the intrinsics of <{}>", header.path.display());
            }
            fail!(header.place, "cannot find the header '{}'", header.path.display())
        };
        self.enter_file(found, Some(place))
    }

    pub(super) fn enter_file(&mut self, found: Found, included_at: Option<Place>) -> Result<()> {
        let guarded = self.guards.get(&Rc::as_ptr(&found.text)).is_some_and(|&name| self.macros.get(name).is_some());
        // One file may be reached by many paths, so it is known by its name and its contents.
        let same = |texts: &Vec<Rc<Text>>| texts.iter().any(|text| text.bytes == found.text.bytes);
        let is_once = || found.path.file_name().and_then(|name| self.once.get(name)).is_some_and(same);
        if guarded || (!self.once.is_empty() && is_once()) {
            return Ok(());
        }
        let place = included_at.unwrap_or_default();
        if self.is_portable() && is_foreign(&found.path, found.system) {
            self.target_uses.is_given_up = true;
            fail!(place, "a portable module cannot have a system header");
        }
        if self.includers.len() >= MAX_INCLUDE_DEPTH {
            fail!(place, "includes are nested more than {MAX_INCLUDE_DEPTH} deep");
        }
        if self.sources.inclusions.len() >= MAX_INCLUSIONS {
            fail!(place, "this file includes others more than {MAX_INCLUSIONS} times");
        }
        let Some(start) = self.sources.add(found.path.clone(), found.text.clone(), included_at, found.system) else {
            fail!(place, "the source and its headers exceed {} bytes", Sources::MAX_BYTES)
        };
        let file = OpenFile::new(found, start, self.options.standard);
        self.includers.push(std::mem::replace(&mut self.file, file));
        Ok(())
    }

    pub(super) fn include_only_once(&mut self) {
        let Found { path, text, .. } = &self.file.found;
        self.once.entry(path.file_name().unwrap_or_default().to_owned()).or_default().push(text.clone());
    }

    /// Reads a header's name, written out or given by macros.
    pub(super) fn header_name(&mut self) -> Result<HeaderName> {
        if self.pending.is_empty() {
            let cursor = self.file.lexer.cursor;
            let place = self.directive_token()?.place;
            self.file.lexer.cursor = cursor;
            if let Some((name, angled)) = self.file.lexer.header_name()? {
                return Ok(HeaderName { path: path_from_bytes(&name), angled, place });
            }
        }
        let first = self.next()?;
        let mut name = Vec::new();
        match (first.kind, first.spelling(&self.names)) {
            (Kind::String, [b'"', inside @ .., b'"']) => name.extend_from_slice(inside),
            (Kind::Less, _) => loop {
                let token = self.next()?;
                match token.kind {
                    Kind::Greater => break,
                    Kind::End => fail!(first.place, "the header's name has no closing '>'"),
                    _ if token.has(Token::SPACE) && !name.is_empty() => name.push(b' '),
                    _ => {}
                }
                name.extend_from_slice(token.spelling(&self.names));
            },
            _ => fail!(first.place, "expected \"name\" or <name>"),
        }
        Ok(HeaderName { path: path_from_bytes(&name), angled: first.kind == Kind::Less, place: first.place })
    }

    pub(super) fn find_header(&mut self, header: &HeaderName, next: bool) -> Result<Option<Found>> {
        let Found { path: current, resume, system, .. } = self.file.found.clone();
        let options = self.options;
        if next && self.is_portable() && current.starts_with(OWN_HEADERS) {
            self.target_uses.left_out.extend((!options.freestanding).then(|| header.path.clone()));
            return Ok(None);
        }
        let resume = resume.filter(|_| next);
        if header.path.is_absolute() || (!header.angled && resume.is_none()) {
            let path = current.parent().unwrap_or(Path::new("")).join(&header.path);
            if let Some((path, text)) = self.load(path, header.place, system)? {
                return Ok(Some(Found { path, text, resume: Some(0), system }));
            }
        }
        let first = resume.unwrap_or(0).max(if header.angled { options.quote_directories.len() } else { 0 });
        let user = options.quote_directories.iter().chain(&options.include_directories).map(|path| (path, false));
        let directories = user.chain(options.system_directories.iter().map(|path| (path, true)));
        for (index, (directory, system_directory)) in directories.enumerate().skip(first) {
            if self.is_passed_over[index] || !self.may_hold(directory, &header.path) {
                continue;
            }
            let system = system || system_directory;
            if let Some((path, text)) = self.load(directory.join(&header.path), header.place, system)? {
                return Ok(Some(Found { path, text, resume: Some(index + 1), system }));
            }
        }
        Ok(None)
    }

    /// Whether a directory may have the folder that a header's name begins with. Most lack that of most headers.
    fn may_hold(&mut self, directory: &Path, header: &Path) -> bool {
        let name = header.as_os_str().as_encoded_bytes();
        let Some(slash @ 1..) = memchr::memchr(b'/', name) else { return true };
        let folder = directory.join(path_from_bytes(&name[..slash])).into_os_string();
        *self.folders.entry(folder).or_insert_with_key(|folder| self.files.may_exist(Path::new(folder)))
    }

    /// The bytes of a file that is to be embedded. It is looked for as a header is.
    pub(super) fn find_resource(&mut self, header: &HeaderName) -> Result<Option<Vec<u8>>> {
        let beside = self
            .file
            .found
            .path
            .parent()
            .into_iter()
            .chain(self.options.quote_directories.iter().map(PathBuf::as_path));
        let others =
            self.options.include_directories.iter().chain(&self.options.system_directories).map(PathBuf::as_path);
        for path in beside.filter(|_| !header.angled).chain(others).map(|folder| folder.join(&header.path)) {
            match self.files.read(&path) {
                Ok(bytes) => {
                    self.headers.push(crate::c::Header { path, system: false });
                    return Ok(Some(bytes));
                }
                Err(error) if is_absent(&error) => {}
                Err(error) => fail!(header.place, "cannot read '{}': {error}", path.display()),
            }
        }
        Ok(None)
    }

    fn load(&mut self, path: PathBuf, place: Place, system: bool) -> Result<Option<(Rc<Path>, Rc<Text>)>> {
        if let Some(known) = self.loaded.get(path.as_os_str()) {
            return Ok(known.clone());
        }
        let loaded = match self.files.read(&path) {
            Ok(raw) => {
                let text = Text::new(&raw, self.options.trigraphs)
                    .map_err(|problem| Fault::new(place, format!("'{}' {problem}", path.display())))?;
                self.headers.push(crate::c::Header { path: path.clone(), system });
                Some((Rc::from(&*path), Rc::new(text)))
            }
            Err(error) if is_absent(&error) => None,
            Err(error) => fail!(place, "cannot read '{}': {error}", path.display()),
        };
        self.loaded.insert(path.into_os_string(), loaded.clone());
        Ok(loaded)
    }
}
