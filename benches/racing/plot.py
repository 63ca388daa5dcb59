"""Draws named points on two logarithmic axes, as SVG."""

from collections.abc import Iterable
from html import escape
from math import log

WIDTH, HEIGHT = 640, 360
LEFT, RIGHT, TOP, BOTTOM = 64, 620, 16, 308
TICKS = [step * 10.0**power for power in range(-4, 3) for step in (1, 2, 5)]


class Axis:
    def __init__(self, values: Iterable[float], start: int, end: int, margin: float) -> None:
        ordered = sorted(values)
        self.low, self.high = ordered[0] / margin, ordered[-1] * margin
        self.start, self.end = start, end
        self.ticks = [tick for tick in TICKS if self.low <= tick <= self.high]

    def place(self, value: float) -> int:
        return round(self.start + (self.end - self.start) * log(value / self.low) / log(self.high / self.low))


def label(x: int, y: int, words: str, more: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x}" y="{y}" {more}>{escape(words)}</text>'


def scatter(points: dict[str, tuple[float, float]], across: str, up: str) -> str:
    """The points whose names begin like the first one's are coloured."""
    xs = Axis((point[0] for point in points.values()), LEFT, RIGHT, 2.0)
    ys = Axis((point[1] for point in points.values()), BOTTOM, TOP, 1.25)
    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>']
    for tick in xs.ticks:
        parts.append(f'<path d="M{xs.place(tick)} {TOP}V{BOTTOM}" stroke="#ddd"/>')
        parts.append(label(xs.place(tick), BOTTOM + 18, f"{tick:g}"))
    for tick in ys.ticks:
        parts.append(f'<path d="M{LEFT} {ys.place(tick)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(label(LEFT - 14, ys.place(tick) + 4, f"{tick:g}"))
    parts.append(label((LEFT + RIGHT) // 2, BOTTOM + 42, across))
    parts.append(label(-(TOP + BOTTOM) // 2, 22, up, 'text-anchor="middle" transform="rotate(-90)"'))
    own = next(iter(points)).split()[0]
    for number, (name, (x, y)) in enumerate(points.items()):
        colour = "#d95f02" if name.startswith(own) else "#444"
        parts.append(f'<circle cx="{xs.place(x)}" cy="{ys.place(y)}" r="5" fill="{colour}"/>')
        # Neighbours in the list are often neighbours in the plot, so the labels take turns below and above.
        parts.append(label(xs.place(x), ys.place(y) + (-10 if number % 2 else 20), name))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif"'
    return "\n".join([f'{head} font-size="13">', *parts, "</svg>\n"])
