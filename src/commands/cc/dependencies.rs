//! The rules for `make` that the `-M` options write.

use std::path::{Path, PathBuf};

use weir_frontend::c::{Header, OWN_HEADERS};

use crate::toolchain::LIBRARY_FOLDER;
use crate::words;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Headers {
    /// Not the system's.
    User,
    All,
}

#[derive(Default)]
pub(super) struct Dependencies {
    /// Present if rules are wanted.
    pub(super) listed: Option<Headers>,
    /// Also give each header an empty rule, so that deleting it does not stop `make`.
    pub(super) phony: bool,
    pub(super) file: Option<PathBuf>,
    /// Already quoted.
    pub(super) targets: Vec<String>,
}

/// A name as `make` reads it.
pub(super) fn quote(name: &str) -> String {
    name.replace('$', "$$").replace(' ', "\\ ").replace('\t', "\\\t").replace('#', "\\#")
}

impl Dependencies {
    pub(super) fn rule(&self, object: &Path, source: &Path, headers: &[Header]) -> Vec<u8> {
        let quoted = |path: &Path| {
            quote(&words::from_bytes(path.strip_prefix(".").unwrap_or(path).as_os_str().as_encoded_bytes()))
        };
        let is_built_in = |header: &Header| [OWN_HEADERS, LIBRARY_FOLDER].iter().any(|it| header.path.starts_with(it));
        let listed = headers
            .iter()
            .filter(|header| (self.listed == Some(Headers::All) || !header.system) && !is_built_in(header));
        let headers: Vec<String> = listed.map(|header| quoted(&header.path)).collect();
        let mut rule = if self.targets.is_empty() { quoted(object) } else { self.targets.join(" ") };
        rule.push(':');
        if source != Path::new("-") {
            rule += &format!(" {}", quoted(source));
        }
        rule.extend(headers.iter().map(|header| format!(" \\\n {header}")));
        rule.push('\n');
        rule.extend(headers.iter().filter(|_| self.phony).map(|header| format!("{header}:\n")));
        words::bytes(&rule)
    }
}
