"""The figures of a race: the rows of its table, the ratios between compilers, and their JSON form."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from statistics import geometric_mean

from .contest import Finisher, Results
from .workspace import CompilerError

HEADINGS = "compile s  RSS MiB     .text   run s"
JSON_KEYS = {"compile": "compile_s", "rss": "rss_kib", "text": "text_bytes", "run": "run_s"}


@dataclass(frozen=True)
class Comparison:
    """Geometric means of one compiler's figures over the best of some others'."""

    means: dict[str, float]
    programs: int
    """Those on which both sides worked."""

    def describe(self, out_of: int) -> str:
        figures = "  ".join(f"{name} {mean:.3f}" for name, mean in self.means.items())
        return f"{figures}  ({self.programs} of {out_of} programs)"

    def as_json(self) -> dict[str, float]:
        return {JSON_KEYS[name]: mean for name, mean in self.means.items()} | {"programs": self.programs}


def compare(table: dict[str, Results], first: str, others: list[str]) -> Comparison:
    ratios: defaultdict[str, list[float]] = defaultdict(list)
    programs = 0
    for results in table.values():
        own = results[first]
        peers = [peer.figures() for name in others if isinstance(peer := results[name], Finisher)]
        if not peers or not isinstance(own, Finisher):
            continue
        programs += 1
        for name, figure in own.figures().items():
            best = min(peer[name] for peer in peers)
            if best and figure:
                ratios[name].append(figure / best)
    return Comparison({name: geometric_mean(values) for name, values in ratios.items()}, programs)


def row(result: Finisher | CompilerError, *, check_only: bool) -> str:
    if isinstance(result, CompilerError):
        return "FAILED"
    if check_only:
        return "ok"
    build = result.build
    figures = f"{build.compile_s:9.3f} {build.rss_kib / 1024:8.1f} {build.text_bytes:9d} {min(result.runs_s):7.3f}"
    return figures + ("  (cached build)" if build.cached else "")


def result_as_json(result: Finisher | CompilerError) -> dict[str, object]:
    if isinstance(result, CompilerError):
        return {"error": str(result)}
    return asdict(result.build) | {"runs_s": result.runs_s, "run_s": min(result.runs_s)}
