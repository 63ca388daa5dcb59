//! What build systems ask of a compiler: its version, its machine, and where it finds things.

use std::path::Path;

use weir_frontend::c::OWN_HEADERS;

use crate::commands::{Failure, write};
use crate::options::Options;
use crate::toolchain;
use weir_graph::is_listed;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Those about files and programs, which only the platform's linker can answer.
const FOR_THE_LINKER: &str = "-print-file-name=* -print-prog-name=* -print-search-dirs -print-libgcc-file-name \
    -print-multiarch -print-multi-directory -print-multi-lib -print-multi-os-directory -print-sysroot";

/// Meson picks its flags by the name of gcc's maker.
fn banner(options: &Options) -> String {
    let target = options.target.triple();
    format!("weir {VERSION}\nTarget: {target}\nIt takes the options of the Free Software Foundation's gcc 12.\n")
}

pub(super) fn answer(question: &str, options: &Options) -> Result<(), Failure> {
    let answer = match question.strip_prefix('-').filter(|it| it.starts_with("-print")).unwrap_or(question) {
        "--help" => include_str!("help.txt").to_owned(),
        "--version" => banner(options),
        "-dumpversion" | "-dumpfullversion" => format!("{VERSION}\n"),
        "-dumpmachine" => format!("{}\n", options.target.triple()),
        "-print-file-name=include" => format!("{}\n", crate::options::OWN_FOLDER),
        other if is_listed(FOR_THE_LINKER, other) => return toolchain::ask_linker(other, options),
        _ => return Err(Failure::Usage(format!("unknown option '{question}'"))),
    };
    write(Path::new("-"), answer.as_bytes())
}

/// What `-v` prints first. Build systems find the folders of headers by these very lines.
pub(super) fn introduce(options: &Options, has_sources: bool) {
    say!("{}", banner(options).trim_end());
    if has_sources {
        let c = options.c();
        let angled = c.include_directories.iter().chain(&c.system_directories);
        say!("#include \"...\" search starts here:");
        c.quote_directories.iter().for_each(|folder| say!(" {}", folder.display()));
        say!("#include <...> search starts here:");
        angled.filter(|it| it.is_dir() && !it.starts_with(OWN_HEADERS)).for_each(|it| say!(" {}", it.display()));
        say!("End of search list.");
    }
}
