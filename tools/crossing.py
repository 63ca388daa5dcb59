"""What fuzz-calls and fuzz-classes share: the targets with their peers, the command line, and the search for a culprit.

A seed gives a batch of cases, which are compiled together. If the batch fails, its halves are tried, down to one case.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LEVELS = ["-O2", "-Os", "-O0"]
SECONDS = 120


@dataclass(frozen=True)
class Target:
    gcc: str | None
    clang: str | None
    int_bits: int
    long_bits: int
    # So many cases fit its memory at -O0.
    batch: int


RV32 = "-march=rv32imac -mabi=ilp32"
TARGETS = {
    "x86_64": Target("gcc", "--target=x86_64-linux-gnu", 32, 64, 40),
    "aarch64": Target("aarch64-linux-gnu-gcc", "--target=aarch64-linux-gnu", 32, 64, 40),
    "riscv64": Target("riscv64-linux-gnu-gcc", "--target=riscv64-linux-gnu", 32, 64, 40),
    "riscv32": Target(f"riscv64-unknown-elf-gcc {RV32}", f"--target=riscv32-unknown-elf {RV32}", 32, 32, 40),
    "msp430": Target(None, "--target=msp430", 16, 32, 10),
    "avr": Target("avr-gcc -mmcu=atmega1284p", None, 16, 32, 20),
}


class FaultError(Exception):
    """A step failed, or gave the wrong answer."""


class PeerError(Exception):
    """The peer fails on a case even without weir."""


@dataclass(frozen=True)
class Bench:
    """One folder in which to compile and run."""

    target: str
    weir: str
    peer: list[str]
    level: str
    folder: Path

    def execute(self, *command: str) -> str:
        try:
            done = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=SECONDS, check=False)
        except subprocess.TimeoutExpired as error:
            raise FaultError(f"{' '.join(command)}: out of time") from error
        if done.returncode:
            raise FaultError(f"{' '.join(command)}: status {done.returncode}\n{done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace")

    def with_weir(self, command: str, *words: str) -> str:
        return self.execute(self.weir, command, f"--target={self.target}", *words)

    def compile(self, source: str, output: str) -> None:
        self.with_weir("cc", self.level, "-fverify", "-w", "-c", source, "-o", output)

    def compile_by_peer(self, source: str, output: str, *flags: str) -> None:
        self.execute(*self.peer, "-O1", "-w", *flags, "-c", source, "-o", output)


# Tries the cases with these numbers, and raises one of the two errors if that goes wrong.
Trial = Callable[[Bench, list[int]], None]


def search(trial: Trial, cases: list[int], seed: int, options: argparse.Namespace) -> Counter[str]:
    with tempfile.TemporaryDirectory(prefix="weir-fuzz-") as name:
        bench = Bench(options.target, str(options.weir), options.peer, LEVELS[seed % len(LEVELS)], Path(name))
        try:
            trial(bench, cases)
            return Counter(agreed=len(cases))
        except (FaultError, PeerError) as error:
            if len(cases) == 1:
                verdict = "failed" if isinstance(error, FaultError) else "skipped"
                (bench.folder / "note.txt").write_text(f"at {bench.level}\n{error}\n")
                label = f"{Path(sys.argv[0]).name}-{options.target}-{seed}-{cases[0]}"
                kept = shutil.copytree(name, options.keep / label, dirs_exist_ok=True)
                print(f"seed {seed}, case {cases[0]}: {verdict}, kept in {kept}", file=sys.stderr, flush=True)
                return Counter([verdict])
            fault = error
    half = len(cases) // 2
    counts = search(trial, cases[:half], seed, options) + search(trial, cases[half:], seed, options)
    if counts["agreed"] == len(cases) and isinstance(fault, FaultError):
        print(f"seed {seed}: cases {cases[0]} to {cases[-1]} fail only together: {fault}", file=sys.stderr)
        counts["failed"] += 1
    return counts


def main(description: str, generate: Callable[[int, str, str], Trial]) -> int:
    """`generate` takes a seed, a target and the name of the peer, and makes a batch."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("first", type=int, help="the first seed")
    add("last", type=int, help="the last seed")
    add("--target", choices=list(TARGETS), default="x86_64")
    add("--peer", choices=["gcc", "clang"], help="default: gcc, or clang where there is no gcc")
    add("--weir", type=Path, default=ROOT / "target/release/weir", help="default: target/release/weir")
    add("--keep", type=Path, default=ROOT / "target/fuzz", help="where failures go (default: target/fuzz)")
    options = parser.parse_args()
    target, options.weir = TARGETS[options.target], options.weir.absolute()
    peers = {"gcc": target.gcc, "clang": target.clang and f"clang-19 {target.clang}"}
    name = options.peer or ("gcc" if target.gcc else "clang")
    peer = peers[name]
    if not peer:
        parser.error(f"{name} is no peer for {options.target}")
    options.peer = peer.split()
    for tool in (options.peer[0], options.weir):
        if not shutil.which(tool):
            parser.error(f"cannot find the program {tool}")
    counts: Counter[str] = Counter()
    for seed in range(options.first, options.last + 1):
        counts += search(generate(seed, options.target, name), list(range(target.batch)), seed, options)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in ("agreed", "failed", "skipped")))
    return 1 if counts["failed"] else 0 if counts["agreed"] else 2
