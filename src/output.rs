//! Output files, which appear whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Writes a file, or the standard output for `-`. An error is a message.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let written = if path == Path::new("-") { send(io::stdout().lock(), bytes) } else { replace(path, bytes, 0o666) };
    written.map_err(|error| cannot_write(path, &error))
}

/// A reader that has gone is no fault.
fn send(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// The descriptor that a path such as `/dev/stdout` names.
fn descriptor(path: &Path) -> Option<u32> {
    match path.to_str()? {
        "/dev/stdout" => Some(1),
        "/dev/stderr" => Some(2),
        other => other.strip_prefix("/dev/fd/").or(other.strip_prefix("/proc/self/fd/"))?.parse().ok(),
    }
}

/// Copies a file, with its permissions.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<(), String> {
    let copy = || replace(to, &fs::read(from)?, fs::metadata(from)?.permissions().mode());
    copy().map_err(|error| cannot_write(to, &error))
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    if path == Path::new("-") {
        format!("cannot write the output: {error}")
    } else {
        format!("cannot write '{}': {error}", path.display())
    }
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    // Others write to the file behind a descriptor too.
    match descriptor(path) {
        Some(1) => return send(io::stdout().lock(), bytes),
        Some(2) => return send(io::stderr().lock(), bytes),
        Some(_) => return send(fs::File::options().append(true).open(path)?, bytes),
        None => {}
    }
    // A device or a pipe is written to, and never replaced.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(io::Error::other("its folder does not exist"));
    }
    #[cfg(target_os = "linux")]
    if write_unnamed(folder, &path, bytes, mode)? {
        return Ok(());
    }
    let mut file =
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(mode)).prefix(".weir").tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// Writes a file that gets a name only once it is whole, so that even a kill leaves nothing. Says whether the file system
/// has such files.
#[cfg(target_os = "linux")]
fn write_unnamed(folder: &Path, path: &Path, bytes: &[u8], mode: u32) -> io::Result<bool> {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
    let Ok(file) = open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from_bits_truncate(mode))
    else {
        return Ok(false);
    };
    let mut file = fs::File::from(file);
    file.write_all(bytes)?;
    let own = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
    let name = |path: &Path| linkat(CWD, &own, CWD, path, AtFlags::SYMLINK_FOLLOW).map_err(io::Error::from);
    if name(path).is_ok() {
        return Ok(true);
    }
    // A link cannot replace a file, but a rename can.
    let Ok(named) = tempfile::Builder::new().prefix(".weir").make_in(folder, name) else { return Ok(false) };
    named.persist(path).map(|()| true).map_err(|failure| failure.error)
}
