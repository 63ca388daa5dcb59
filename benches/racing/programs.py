"""From a manifest to the files and flags of each program. Cargo fetches the crates that hold the sources."""

import json
import subprocess
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from .workspace import CACHE, PROGRAMS, SetupError, digest, locked


@dataclass(frozen=True)
class Entry:
    """One table of a manifest."""

    crate: str
    version: str
    folder: str
    files: list[str]
    driver: str
    exclude: list[str] = field(default_factory=list)
    include: list[str] = field(default_factory=lambda: ["."])
    flags: list[str] = field(default_factory=list)
    libs: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    files: list[Path]
    flags: list[str]
    libraries: list[str]
    arguments: list[str]
    key: str
    """Changes whenever the program must be built again."""


def crate_folder(crate: str, version: str) -> Path:
    project = CACHE / "crates" / f"{crate}-{version}"
    with locked(project):
        found = project / "folder"
        if found.exists() and Path(found.read_text()).is_dir():
            return Path(found.read_text())
        (project / "lib.rs").write_text("")
        (project / "Cargo.toml").write_text(
            '[package]\nname = "sources"\nversion = "0.0.0"\nedition = "2021"\n'
            '[lib]\npath = "lib.rs"\n[workspace]\n[dependencies]\n'
            f'{crate} = {{ version = "={version}", default-features = false }}\n'
        )
        command = ["cargo", "metadata", "--format-version", "1"]
        cargo = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
        if cargo.returncode:
            raise SetupError(f"cargo could not get {crate} {version}:\n{cargo.stderr}")
        package = next(package for package in json.loads(cargo.stdout)["packages"] if package["name"] == crate)
        folder = Path(package["manifest_path"]).parent
        found.write_text(str(folder))
        return folder


def load_program(name: str, entry: Entry, base: Path) -> Program:
    folder = crate_folder(entry.crate, entry.version) / entry.folder
    files: list[Path] = []
    for pattern in entry.files:
        matches = sorted(folder.glob(pattern))
        if not matches:
            raise SetupError(f"{name}: nothing matches {pattern} in {folder}")
        files += [file for file in matches if file.name not in entry.exclude]
    driver = base / entry.driver
    own_folders = list(dict.fromkeys([driver.parent, PROGRAMS / "drivers"]))
    own_files = [driver, *(header for place in own_folders for header in sorted(place.glob("*.h")))]
    searched = [(folder / place).resolve() for place in entry.include] + own_folders
    return Program(
        name=name,
        folder=folder,
        files=[*files, driver],
        flags=entry.flags + [f"-I{place}" for place in searched],
        libraries=entry.libs,
        arguments=[str(base / file) for file in entry.inputs],
        key=digest(entry, [file.read_bytes() for file in own_files]),
    )


def load_programs(manifest: Path, names: list[str] | None) -> list[Program]:
    """The programs with these names, or else all."""
    try:
        entries = {name: Entry(**table) for name, table in tomllib.loads(manifest.read_text()).items()}
    except (OSError, TypeError, ValueError) as error:
        raise SetupError(f"cannot read the manifest {manifest}: {error}") from None
    if not entries:
        raise SetupError(f"the manifest {manifest} names no program")
    for name in names or []:
        if name not in entries:
            raise SetupError(f"no program {name}; there are {', '.join(entries)}")
    return [load_program(name, entries[name], manifest.resolve().parent) for name in names or entries]
