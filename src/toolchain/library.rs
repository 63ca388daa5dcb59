//! The sources in `runtime/` that are linked with a program, and their objects, which weir builds on first use and
//! keeps in the user's cache folder.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use crate::driver::{object_of, temporary_folder};
use crate::failure::Failure;
use crate::options::Options;
use crate::source::{Language, Source};

/// The folder that the files seem to be in.
pub(crate) const FOLDER: &str = "<runtime>";

/// The cache keeps so many builds.
const KEPT: usize = 64;

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../runtime/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files!(
    "profile.c" "avr/console.c" "library/format.c" "library/format.h" "library/floating.c" "library/public.h"
    "msp430/start.s" "msp430/watchdog.s" "msp430/helpers.s" "msp430/integers.c" "msp430/soft_float.h" "msp430/float.c"
    "msp430/double.c" "msp430/string.c" "msp430/stdlib.c" "msp430/heap.c" "msp430/streams.c"
    "msp430/no_part.ld" "msp430/sections.ld" "msp430/information.ld" "msp430/symbols.ld"
    "msp430/include/assert.h" "msp430/include/ctype.h" "msp430/include/errno.h" "msp430/include/inttypes.h"
    "msp430/include/math.h" "msp430/include/setjmp.h" "msp430/include/stdio.h" "msp430/include/stdlib.h"
    "msp430/include/string.h"
    "riscv32/start.s" "riscv32/system.c" "riscv32/qemu.ld"
    "interpreter/alloca.h" "interpreter/inttypes.h" "interpreter/math.h" "interpreter/stdio.h" "interpreter/stdlib.h"
    "interpreter/string.h"
);

/// By its path within [`FOLDER`].
pub(crate) fn file(path: &Path) -> Option<&'static str> {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    FILES.iter().find(|file| plain == Path::new(file.0)).map(|file| file.1)
}

pub(super) fn text(name: &str) -> &'static str {
    file(Path::new(name)).expect("the file is in the list")
}

pub(super) struct Library {
    folder: PathBuf,
    sources: &'static [&'static str],
    /// Holds the objects if there is no cache.
    _draft: Option<TempDir>,
}

impl Library {
    /// `machine` is the option that names the target or the part.
    pub(super) fn build(machine: &str, sources: &'static [&'static str]) -> Result<Library, Failure> {
        let home = cached_place(machine, sources);
        let at = |folder: &Path| Library { folder: folder.to_owned(), sources, _draft: None };
        let cached = || home.as_deref().map(at).filter(|library| library.objects().all(|object| object.is_file()));
        if let Some(library) = cached() {
            return Ok(library);
        }
        let beside = |home: &PathBuf| tempfile::Builder::new().prefix(".draft").tempdir_in(home.parent()?).ok();
        let draft = home.as_ref().and_then(beside).map_or_else(temporary_folder, Ok)?;
        at(draft.path()).compile(machine)?;
        // A folder appears whole. If another run has put its own there meanwhile, the renaming fails, which is as good.
        if let Some(home) = &home {
            prune(home);
            _ = fs::rename(draft.path(), home);
        }
        Ok(cached().unwrap_or_else(|| Library { folder: draft.path().to_owned(), sources, _draft: Some(draft) }))
    }

    /// In the order of the sources.
    pub(super) fn objects(&self) -> impl Iterator<Item = PathBuf> {
        self.sources.iter().map(|name| self.folder.join(name.replace('/', "-")).with_extension("o"))
    }

    fn compile(&self, machine: &str) -> Result<(), Failure> {
        let mut options = Options::default();
        for flag in [machine, "-Os", "-fno-builtin", "-ffunction-sections", "-fdata-sections"] {
            options.accept(flag, &mut std::iter::empty()).map_err(Failure::Fault)?;
        }
        for (name, object) in self.sources.iter().zip(self.objects()) {
            let path = Path::new(FOLDER).join(name);
            let language = Language::of(&path).expect("the runtime is C and assembly");
            let bytes = object_of(&Source { path, text: text(name).into(), language }, &options)?;
            crate::output::write(&object, &bytes).map_err(Failure::Fault)?;
        }
        Ok(())
    }
}

/// Where this very build of weir keeps its objects for a machine.
fn cached_place(machine: &str, sources: &[&str]) -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("weir");
    fs::create_dir_all(&cache).ok()?;
    let (program, mut hasher) = (std::env::current_exe().ok()?, DefaultHasher::new());
    let metadata = program.metadata().ok()?;
    (program, metadata.len(), metadata.modified().ok()?, FILES, sources).hash(&mut hasher);
    Some(cache.join(format!("{}-{:016x}", machine.split_once('=')?.1, hasher.finish())))
}

/// Removes the oldest of a folder's neighbours.
fn prune(home: &Path) {
    let entries = home.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let mut builds: Vec<_> = entries.filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path()))).collect();
    builds.sort();
    builds.iter().rev().skip(KEPT).for_each(|build| _ = fs::remove_dir_all(&build.1));
}
