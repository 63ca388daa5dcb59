//! The search path for headers: from the options, the environment and the target.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use weir_frontend::c;

use super::Options;

/// The name of weir's own headers for a build. No such folder exists, but unlike `<weir>` it gets through a shell.
pub(crate) const OWN_FOLDER: &str = "/weir-built-in/include";

#[derive(Clone, Default)]
pub(super) struct Environment {
    /// `CPATH`, which follows `-I`.
    user: Vec<PathBuf>,
    /// `C_INCLUDE_PATH`, which follows `-isystem`.
    system: Vec<PathBuf>,
}

impl Options {
    pub(crate) fn read_environment(&mut self) {
        let folders = |name| {
            let list = std::env::var_os(name).filter(|list| !list.is_empty());
            let paths = list.iter().flat_map(std::env::split_paths);
            paths.map(|path| if path.as_os_str().is_empty() { ".".into() } else { path }).collect()
        };
        self.environment = Environment { user: folders("CPATH"), system: folders("C_INCLUDE_PATH") };
    }

    /// Those of `-I`.
    pub(crate) fn include_directories(&self) -> impl Iterator<Item = PathBuf> {
        self.c.include_directories.iter().map(|folder| self.expanded(folder))
    }

    /// `standard` are the folders that the target brings.
    pub(super) fn complete_search_path(&self, options: &mut c::Options, standard: &[String]) {
        let expanded = |folders: &[PathBuf]| folders.iter().map(|it| self.expanded(it)).collect::<Vec<_>>();
        let standard = standard.iter().filter(|_| !self.no_standard_includes).map(|it| self.under_root(it.as_ref()));
        options.quote_directories = expanded(&self.c.quote_directories);
        options.include_directories = self.include_directories().chain(self.environment.user.clone()).collect();
        options.system_directories = [
            expanded(&self.c.system_directories),
            self.environment.system.clone(),
            standard.collect(),
            expanded(&self.last_directories),
        ]
        .concat();
    }

    /// A folder as an option names it, where a first `=` or `$SYSROOT` stands for the root.
    fn expanded(&self, folder: &Path) -> PathBuf {
        let bytes = folder.as_os_str().as_bytes();
        match bytes.strip_prefix(b"=").or(bytes.strip_prefix(b"$SYSROOT")) {
            Some(rest) => self.under_root(&Path::new("/").join(OsStr::from_bytes(rest))),
            None if folder == Path::new(OWN_FOLDER) => c::OWN_HEADERS.into(),
            None => folder.into(),
        }
    }

    /// A folder of the system's, under the root that was given.
    fn under_root(&self, folder: &Path) -> PathBuf {
        match (self.header_root.as_ref().or(self.system_root.as_ref()), folder.strip_prefix("/")) {
            (Some(root), Ok(rest)) => root.join(rest),
            _ => folder.into(),
        }
    }
}
