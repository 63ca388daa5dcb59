"""Builds a program with one compiler, and keeps the executable with what it cost to make."""

import json
import shutil
import struct
import subprocess
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from .meter import measure
from .programs import Program
from .workspace import CACHE, ROOT, CompilerError, SetupError, digest, locked


@dataclass(frozen=True)
class Compiler:
    name: str
    command: list[str]

    def binary(self) -> Path:
        found = shutil.which(self.command[0])
        if not found:
            raise SetupError(f"no such compiler: {self.command[0]}; install it, or name the compilers with --cc")
        return Path(found).absolute()

    def version(self) -> tuple[bytes, int, int]:
        """Its banner, and the size and date of its binary."""
        banner = subprocess.run([self.binary(), "--version"], capture_output=True, check=False).stdout
        status = self.binary().stat()
        return banner, status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Build:
    compile_s: float
    """CPU time over all the files and the link."""
    link_s: float
    file_s: dict[str, float]
    rss_kib: int
    text_bytes: int
    executable: str
    cached: bool = False


def build_weir() -> Path:
    """Build this checkout in release mode, and return its `weir-cc`."""
    command = ["cargo", "build", "--release", "--bins", "--message-format=json-render-diagnostics"]
    cargo = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    made = [Path(path) for line in cargo.stdout.splitlines() if (path := json.loads(line).get("executable"))]
    if cargo.returncode:
        raise SetupError("cargo could not build weir")
    return next(path for path in made if path.name == "weir-cc")


def text_bytes(executable: Path) -> int:
    """The size of the .text sections of a 64-bit little-endian ELF file."""
    image = executable.read_bytes()
    if not image.startswith(b"\x7fELF\x02\x01"):
        raise CompilerError(f"{executable} is not a 64-bit little-endian ELF file")
    (table,) = struct.unpack_from("<Q", image, 0x28)
    stride, count, names_index = struct.unpack_from("<HHH", image, 0x3A)
    # The name, offset and size of each section.
    sections = [struct.unpack_from("<I20xQQ", image, table + index * stride) for index in range(count)]
    names = sections[names_index][1]
    return sum(size for name, _, size in sections if image.startswith(b".text", names + name))


def build(program: Program, compiler: Compiler, folder: Path, timeout: int | None) -> Build:
    executable = folder / program.name
    objects = [folder / f"{index}-{source.stem}.o" for index, source in enumerate(program.files)]
    for stale in [executable, *objects]:
        stale.unlink(missing_ok=True)
    costs = {
        output.stem: measure([*compiler.command, *program.flags, "-c", source, "-o", output], str(source), timeout)
        for source, output in zip(program.files, objects, strict=True)
    }
    linking = f"linking {executable}"
    link = measure([*compiler.command, *objects, "-o", executable, *program.libraries], linking, timeout)
    if not executable.exists():
        raise CompilerError(f"{linking}: no file was written")
    return Build(
        compile_s=sum(cost.seconds for cost in costs.values()) + link.seconds,
        link_s=link.seconds,
        file_s={name: cost.seconds for name, cost in costs.items()},
        rss_kib=max(cost.rss_kib for cost in costs.values()),
        text_bytes=text_bytes(executable),
        executable=str(executable),
    )


def cached_build(program: Program, compiler: Compiler, *, rebuild: bool, timeout: int | None) -> Build:
    folder = CACHE / "builds" / f"{program.name}-{digest(str(compiler.binary()), compiler.command)}"
    with locked(folder):
        record = folder / f"{digest(program.key, compiler.version(), str(folder))}.json"
        if record.exists() and not rebuild:
            return replace(Build(**json.loads(record.read_text())), cached=True)
        for stale in folder.glob("*.json"):
            stale.unlink()
        result = build(program, compiler, folder, timeout)
        record.write_text(json.dumps(asdict(result)))
        return result
