"""Counts the auxiliary predicates that restructuring adds, and those that reconstruction leaves in registers."""

import json
from dataclasses import dataclass

from .builds import Compiler
from .meter import measure
from .programs import Program


@dataclass
class Predicates:
    auxiliary: int = 0
    leftover: int = 0

    def describe(self) -> str:
        share = self.leftover / max(self.auxiliary, 1)
        return f"auxiliary predicates left in registers: {self.leftover} of {self.auxiliary} ({share:.2%})"


def explain_command(compiler: Compiler) -> list[str] | None:
    """`weir explain` with the flags of a compiler, if that is weir."""
    binary, flags = compiler.binary(), compiler.command[1:]
    if binary.name == "weir" and flags[:1] == ["cc"]:
        return [str(binary), "explain", "--json", *flags[1:]]
    if binary.name == "weir-cc" and binary.with_name("weir").exists():
        return [str(binary.with_name("weir")), "explain", "--json", *flags]
    return None


def count_predicates(programs: list[Program], compiler: Compiler, timeout: int) -> Predicates | None:
    command = explain_command(compiler)
    if not command:
        return None
    total = Predicates()
    for program in programs:
        for source in program.files:
            explained = measure([*command, *program.flags, source], f"explaining {source}", timeout)
            for function in json.loads(explained.output)["functions"]:
                total.auxiliary += function["auxiliary_predicates"]
                total.leftover += function["leftover_predicates"]
    return total
