"""A front end for Sprig, a small language of expressions. It writes weir's portable graph, and knows no target.

    python3 sprig.py bounce.sprig > bounce.weir && weir run --target=avr bounce.weir physics.c

    (record NAME (FIELD TYPE)...)    (extern NAME (TYPE...) TYPE)    (define NAME ((NAME TYPE)...) TYPE VALUE)

A type is a record, or one of the graph's: char, int, long, int32, float, double and so on. A value is a number, a name,
(as TYPE X), (OPERATOR X Y), (if TEST X Y), (let NAME X BODY), (until NAME FIRST NEXT TEST), (. X FIELD),
(RECORD X...) or (FUNCTION X...). docs/graph-format.md explains what each becomes.
"""

import itertools
import re
import sys
from pathlib import Path
from typing import Any

Value = tuple[str, str]  # An operand and its type. A record is the address of a slot.
OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "<": "lt", "=": "eq"}
records: dict[str, dict[str, str]] = {}
functions: dict[str, tuple[list[str], str]] = {}
head, bodies = ["weir 3 portable"], []
numbers = itertools.count(1)


def parse(tokens: list[str]) -> Any:  # noqa: ANN401
    token = tokens.pop()
    return token if token != "(" else list(iter(lambda: parse(tokens), ")"))


def term(text: str, ty: str) -> str:
    head.append(f"term c{(number := next(numbers))} = {text}")
    return f"c{number}:{ty}"


def held(ty: str) -> str:
    return "pointer" if ty in records else ty


class Body:
    def __init__(self) -> None:
        self.slots: list[str] = []
        self.lines: list[str] = []
        self.state = "%entry"

    def node(self, ty: str, text: str, kind: str = "") -> str:
        self.lines.append(f"{kind}%{(number := next(numbers))}: {held(ty)} = {text}")
        return f"%{number}"

    def effect(self, text: str) -> None:
        self.state = self.node("state", f"{text} after {self.state}")

    def slot(self, ty: str) -> str:
        self.slots.append(f'slot ${len(self.slots)} "" {ty}')
        return f"${len(self.slots) - 1}:pointer"

    def field(self, record: Value, name: str) -> str:
        offset = term(f"offsetof r_{record[1]} {list(records[record[1]]).index(name)}", "size_t")
        return self.node("pointer", f"ptradd({record[0]}, {offset})")

    def convert(self, value: Value, ty: str) -> str:
        if value[1] != ty and (ty in records or value[1] in records):
            raise TypeError(f"{value[1]} is no {ty}")
        return value[0] if value[1] == ty else self.node(ty, f"convert({value[0]})")

    def store(self, address: str, value: Value, ty: str) -> None:
        operands = f"{address}, {self.convert(value, ty)}"
        self.effect(f"copy({operands}, {term(f'sizeof {ty}', 'size_t')})" if ty in records else f"store({operands})")

    def load(self, address: str, ty: str) -> Value:
        return address if ty in records else self.node(ty, f"load({address}) after {self.state}"), ty

    def value(self, form: Any, names: dict[str, Value]) -> Value:  # noqa: ANN401
        match form:
            case str() if re.fullmatch(r"-?\d+", form):
                return term(f"integer long {form}", "long"), "long"
            case str():
                return names[form] if form in names else (term(f'real double "{float(form)}"', "double"), "double")
            case ["as", ty, operand]:
                return self.convert(self.value(operand, names), ty), ty
            case [operator, left, right] if operator in OPERATORS:
                first, ty = self.value(left, names)
                second, ty = self.convert(self.value(right, names), ty), "bool" if operator in "<=" else ty
                return self.node(ty, f"{OPERATORS[operator]}({first}, {second})"), ty
            case ["let", name, bound, body]:
                return self.value(body, names | {name: self.value(bound, names)})
            case [".", operand, name]:
                record = self.value(operand, names)
                return self.load(self.field(record, name), records[record[1]][name])
            case ["if", test, yes, no]:
                self.lines.append(f"gamma {self.convert(self.value(test, names), 'bool')} {{ arm 0:")
                before, (otherwise, ty) = self.state, self.value(no, names)
                self.lines.append("arm 1:")
                after_no, self.state = self.state, before
                then = self.convert(self.value(yes, names), ty)
                self.lines.append("}")
                if {after_no, self.state} != {before}:
                    self.state = self.node("state", f"(0: {after_no}, 1: {self.state}) default {before}", "output ")
                return self.node(ty, f"(0: {otherwise}, 1: {then}) default undef:{held(ty)}", "output "), ty
            case ["until", name, first, step, test]:
                start, ty = self.value(first, names)
                self.store(home := self.slot(ty), (start, ty), ty)  # weir keeps it in registers, if it fits.
                self.lines.append("theta may_loop_forever {")
                self.state = self.node("state", self.state, "variable ")
                self.store(home, self.value(step, names | {name: self.load(home, ty)}), ty)
                done = self.convert(self.value(test, names | {name: self.load(home, ty)}), "bool")
                self.lines.append(f"repeat {self.node('bool', f'not({done})')} ({self.state}) }}")
                self.state = self.node("state", self.state, "output ")
                return self.load(home, ty)
            case [name, *parts] if name in records:
                record = self.slot(name), name
                for (field, ty), part in zip(records[name].items(), parts, strict=True):
                    self.store(self.field(record, field), self.value(part, names), ty)
                return record
            case [name, *parts]:
                parameters, ty = functions[name]
                given = [self.convert(self.value(x, names), to) for x, to in zip(parts, parameters, strict=True)]
                room = [self.slot(ty)] if ty in records else []
                operands = [f'@"{name}":pointer', *room, *given]
                self.effect(f"call[s_{name}]({', '.join(operands)})")
                return room[0] if room else self.node(ty, f"result[0]({self.state})"), ty
        raise SyntaxError(form)


def translate(kind: str, name: str, *rest: Any) -> None:  # noqa: ANN401
    if kind == "record":
        records[name] = dict(rest)
        members = ", ".join(f'"{field}" {ty}' for field, ty in rest)
        head.extend([f'record r_{name} = struct "{name}" ({members})', f"type {name} = record r_{name}"])
        return
    parameters, result = functions[name] = [it if kind == "extern" else it[1] for it in rest[0]], rest[1]
    head.append(f"signature s_{name} = ({', '.join(parameters)}) {result}")
    head.append(f'global @"{name}" {"imported" if kind == "extern" else "exported"} callable s_{name}')
    if kind == "define":
        body, room = Body(), [result] if result in records else []
        value = body.value(rest[2], {it: (f"%parameter{n}", ty) for n, (it, ty) in enumerate(rest[0], len(room))})
        if room:
            body.store("%parameter0", value, result)
        body.lines.append(f"return ({'' if room else body.convert(value, result)}) after {body.state} }}")
        bodies.extend([f'function @"{name}" ({", ".join(map(held, room + parameters))}) {{', *body.slots, *body.lines])


source = re.findall(r"[()]|[^\s()]+", re.sub(r";.*", "", Path(sys.argv[1]).read_text()))
for definition in parse(["(", *source, ")"][::-1]):
    translate(*definition)
print(*head, *bodies, "end", sep="\n")
