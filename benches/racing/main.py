"""Build real C programs with several compilers, check their output, and compare their cost.

Without --cc it builds weir in release mode, and races its -O2 against gcc -O2 and clang-19 -O2.
The first compiler is the one under test: it builds the programs on every call, and is the
numerator of every ratio. The others are peers, whose builds are kept in target/race.
The expected output comes from this machine's gcc -O2.

  compile s  user and system time, over one call for each file and the link
  RSS        the peak of the largest compile
  .text      of the executable
  run s      the least CPU time of all runs, the compilers taking turns

Exit status: 0 if all are right, 1 for a failed build or wrong output, 2 for a wrong call.
"""

import argparse
import json
import shlex
import shutil
import signal
import sys
from dataclasses import asdict
from pathlib import Path

from . import report
from .builds import Compiler, build_weir
from .contest import Results, Rules, race
from .predicates import count_predicates
from .programs import Program, load_programs
from .workspace import PROGRAMS, CompilerError, SetupError

PEERS = [Compiler("gcc", ["gcc", "-O2"]), Compiler("clang", ["clang-19", "-O2"])]


def named_compiler(text: str) -> Compiler:
    name, _, command = text.partition("=")
    if not name or not command.strip():
        raise argparse.ArgumentTypeError(f"expected NAME=COMMAND, not {text!r}")
    return Compiler(name, shlex.split(command))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--cc", action="append", type=named_compiler, metavar="'NAME=COMMAND'", help="a compiler; repeat for more")
    add("--only", type=lambda names: names.split(","), metavar="A,B", help="these programs only")
    add("--runs", type=int, default=5, metavar="N", help="timed runs of each build (default: 5)")
    add("--check-only", action="store_true", help="build and check the output once; print no figures")
    add("--rebuild-peers", action="store_true", help="build with the peers again, and time their compiles anew")
    add("--reuse-first", action="store_true", help="let the first compiler use kept builds too")
    add("--runner", type=shlex.split, default=[], metavar="'COMMAND'", help="run the builds under this emulator")
    add("--timeout", type=int, default=600, metavar="S", help="the limit on one compile or run (default: 600)")
    add("--json", type=Path, metavar="FILE", help="also write every figure to this file")
    add("--manifest", type=Path, default=PROGRAMS / "programs.toml", metavar="FILE", help="another set of programs")
    add("--sources", metavar="NAME", help="print a program's folder, flags and files, and stop")
    options = parser.parse_args()
    if options.cc and len({compiler.name for compiler in options.cc}) < len(options.cc):
        parser.error("each --cc needs a name of its own")
    if options.runner and not shutil.which(options.runner[0]):
        parser.error(f"no such runner: {options.runner[0]}")
    if options.runs < 1 or options.timeout < 1:
        parser.error("--runs and --timeout must be at least 1")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"no such folder: {options.json.parent}")
    return options


def print_sources(program: Program) -> None:
    print(f"folder {program.folder}")
    for label, words in (("flags", program.flags), ("libs", program.libraries), ("args", program.arguments)):
        print(label, shlex.join(words))
    for file in program.files:
        print(f"file {file}")


def choose_compilers(options: argparse.Namespace) -> list[Compiler]:
    compilers: list[Compiler] = options.cc or ([] if options.check_only else PEERS)
    for compiler in compilers:
        compiler.binary()  # A missing one is reported before anything is built.
    return compilers if options.cc else [Compiler("weir", [str(build_weir()), "-O2"]), *compilers]


def race_all(programs: list[Program], compilers: list[Compiler], options: argparse.Namespace) -> dict[str, Results]:
    """Print each program's rows as soon as they are known."""
    rules = Rules(
        runs=1 if options.check_only else options.runs,
        timeout=options.timeout,
        runner=options.runner,
        rebuild_first=not options.reuse_first,
        rebuild_peers=options.rebuild_peers,
    )
    width = max(8, *(len(compiler.name) for compiler in compilers))
    if not options.check_only:
        print(f"{'program':10} {'compiler':{width}} {report.HEADINGS}")
    table = {}
    for program in programs:
        table[program.name] = race(program, compilers, rules)
        for name, result in table[program.name].items():
            print(f"{program.name:10} {name:{width}} {report.row(result, check_only=options.check_only)}", flush=True)
    return table


def run(options: argparse.Namespace) -> int:
    if options.sources:
        print_sources(load_programs(options.manifest, [options.sources])[0])
        return 0
    programs = load_programs(options.manifest, options.only)
    compilers = choose_compilers(options)
    table = race_all(programs, compilers, options)
    failed = any(isinstance(result, CompilerError) for results in table.values() for result in results.values())

    first, *others = (compiler.name for compiler in compilers)
    groups = {name: [name] for name in others} | ({"best of others": others} if len(others) > 1 else {})
    comparisons = {label: report.compare(table, first, names) for label, names in groups.items()}
    predicates = None
    if not options.check_only:
        for label, comparison in comparisons.items():
            print(f"geomean {first} / {label}: {comparison.describe(len(programs))}", flush=True)
        if not failed and (predicates := count_predicates(programs, compilers[0], options.timeout)):
            print(predicates.describe())
    if options.json:
        figures = {
            "compilers": {compiler.name: compiler.command for compiler in compilers},
            "runner": options.runner,
            "programs": {
                program: {name: report.result_as_json(result) for name, result in results.items()}
                for program, results in table.items()
            },
            "geomean": {label: comparison.as_json() for label, comparison in comparisons.items()},
            "predicates": predicates and asdict(predicates),
        }
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    return int(failed)


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        return run(parse_options())
    except (SetupError, CompilerError, OSError) as error:
        print(f"race: {error}", file=sys.stderr)
        return 1 if isinstance(error, CompilerError) else 2
    except KeyboardInterrupt:
        return 130
