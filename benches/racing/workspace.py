"""Where the race keeps things, and the two ways in which it stops."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "benches/programs"
CACHE = ROOT / "target/race"


class SetupError(Exception):
    """The call is wrong, or something that the race needs is missing."""


class CompilerError(Exception):
    """A compiler did not produce a working program."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a cache folder, and hold it against other races."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
