"""Races the compilers on one program: builds it with each, then runs the builds in turns and checks every output."""

import sys
from dataclasses import dataclass, field
from itertools import zip_longest

from .builds import Build, Compiler, cached_build
from .meter import measure
from .programs import Program
from .workspace import CompilerError, SetupError

REFERENCE = Compiler("reference", ["gcc", "-O2"])


@dataclass(frozen=True)
class Rules:
    runs: int
    timeout: int
    runner: list[str]
    rebuild_first: bool
    rebuild_peers: bool


@dataclass
class Finisher:
    """A build that has given the right output every time."""

    build: Build
    runs_s: list[float] = field(default_factory=list)

    def figures(self) -> dict[str, float]:
        build = self.build
        return {"compile": build.compile_s, "rss": build.rss_kib, "text": build.text_bytes, "run": min(self.runs_s)}


Results = dict[str, Finisher | CompilerError]
"""By the compiler's name."""


def expected_output(program: Program) -> bytes:
    try:
        executable = cached_build(program, REFERENCE, rebuild=False, timeout=None).executable
        return measure([executable, *program.arguments], f"running {executable}", None).output
    except CompilerError as error:
        raise SetupError(f"the reference compiler failed: {error}") from None


def timed_run(program: Program, executable: str, expected: bytes, rules: Rules) -> float:
    run = measure([*rules.runner, executable, *program.arguments], f"running {executable}", rules.timeout)
    lines = zip_longest(expected.splitlines(keepends=True), run.output.splitlines(keepends=True), fillvalue=b"")
    for number, (wanted, found) in enumerate(lines, start=1):
        if wanted != found:
            difference = f"  expected {wanted[:200]!r}\n  found    {found[:200]!r}"
            raise CompilerError(f"wrong output from {executable}, line {number}:\n{difference}")
    return run.seconds


def race(program: Program, compilers: list[Compiler], rules: Rules) -> Results:
    results: Results = {}

    def fail(name: str, error: CompilerError) -> None:
        results[name] = error
        print(f"FAIL {program.name} with {name}: {error}", file=sys.stderr, flush=True)

    for index, compiler in enumerate(compilers):
        rebuild = rules.rebuild_peers if index else rules.rebuild_first
        try:
            results[compiler.name] = Finisher(cached_build(program, compiler, rebuild=rebuild, timeout=rules.timeout))
        except CompilerError as error:
            fail(compiler.name, error)
    expected = expected_output(program)
    for turn in range(rules.runs):
        running = [(name, result) for name, result in results.items() if isinstance(result, Finisher)]
        for name, finisher in reversed(running) if turn % 2 else running:
            try:
                finisher.runs_s.append(timed_run(program, finisher.build.executable, expected, rules))
            except CompilerError as error:
                fail(name, error)
    return results
