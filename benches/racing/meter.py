"""Runs one command, and measures its CPU time and peak memory by way of `meter.c`."""

import functools
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .workspace import CACHE, PROGRAMS, CompilerError, SetupError, digest, locked


@dataclass(frozen=True)
class Measured:
    seconds: float
    rss_kib: int
    output: bytes


@functools.cache
def meter_program() -> Path:
    source = PROGRAMS / "meter.c"
    folder = CACHE / f"meter-{digest(source.read_bytes())}"
    meter = folder / "meter"
    with locked(folder):
        if not meter.exists() and subprocess.run(["gcc", "-O2", source, "-o", meter], check=False).returncode:
            raise SetupError(f"gcc could not compile {source}")
    return meter


def measure(command: Sequence[str | Path], what: str, timeout: int | None) -> Measured:
    """Run a command, which must succeed. `what` begins the message if it does not."""
    words, meter = [str(word) for word in command], meter_program()
    with tempfile.NamedTemporaryFile("r", dir=CACHE) as report:
        child = subprocess.Popen(
            [meter, report.name, *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        )
        try:
            output, errors = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise CompilerError(f"{what}: still running after {timeout} s") from None
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()
        if child.returncode:
            tail = "\n".join(errors.decode(errors="replace").splitlines()[-10:])
            raise CompilerError(f"{what}: exit status {child.returncode}\n{shlex.join(words)}\n{tail}")
        microseconds, rss_kib = map(int, report.read().split())
    return Measured(microseconds / 1e6, rss_kib, output)
