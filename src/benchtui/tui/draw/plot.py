"""Line plots in Braille dots: two across and four up in each cell."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from benchtui.tui.draw.line import Line

_DOTS = ((0x40, 0x04, 0x02, 0x01), (0x80, 0x20, 0x10, 0x08))  # [across][up]

Point = tuple[float, float]


@dataclass(frozen=True)
class Curve:
    points: Sequence[Point]
    role: str = "accent"


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def plot(
    curves: Sequence[Curve],
    width: int,
    height: int,
    *,
    x_label: Callable[[float], str] = _short,
    x_name: str = "",
    top: float | None = None,
    limit: float | None = None,
) -> list[Line]:
    """`height` lines, axes included. The y axis takes in zero, so noise is not blown up.

    Later curves are drawn over earlier ones, and `limit` is a dashed rule.
    """
    drawn = [[p for p in curve.points if math.isfinite(p[0] + p[1])] for curve in curves]
    points = list(itertools.chain.from_iterable(drawn))
    if not points or height < 4 or width < 20:
        return []
    left, right = min(x for x, _ in points), max(x for x, _ in points)
    low, high = min(0.0, *(y for _, y in points)), max(limit or 0.0, *(y for _, y in points))
    high = top if top and top >= high else _round_up(high)
    rows = height - 2
    labels = {rows // 2: _short((high + low) / 2)} if rows % 2 and rows > 4 else {}
    labels |= {0: _short(low), rows - 1: _short(high)}
    margin = max(4, *map(len, labels.values()))
    columns = width - margin - 2

    def dot(point: Point) -> tuple[int, int]:
        across = (point[0] - left) / (right - left) if right > left else 0.0
        up = (point[1] - low) / (high - low) if math.isfinite(high - low) else 0.0
        return round(across * (columns * 2 - 1)), round(up * (rows * 4 - 1))

    cells: dict[tuple[int, int], tuple[int, str]] = {}
    for curve, finite in zip(curves, drawn, strict=True):
        for x, y in _joined([dot(point) for point in finite]):
            bits, role = cells.get((x // 2, y // 4), (0, ""))
            bits *= role == curve.role  # a cell has one colour, which must not claim others' dots
            cells[x // 2, y // 4] = (bits | _DOTS[x % 2][y % 4], curve.role)

    rule = None if limit is None else dot((left, limit))[1] // 4
    lines: list[Line] = []
    for row in reversed(range(rows)):
        label = labels.get(row, "")
        line = [(label.rjust(margin), "muted"), (" ┤" if label else " │", "faint")]
        found = (cells.get((column, row), (0, "faint")) for column in range(columns))
        blank = "╌" if row == rule else " "
        for role, run in itertools.groupby(found, key=lambda cell: cell[1]):
            line.append(("".join(chr(0x2800 + bits) if bits else blank for bits, _ in run), role))
        lines.append(line)
    first, last = x_label(left), x_label(right) if right > left else ""
    between = x_name.center(max(0, columns - len(first) - len(last)))
    return [
        *lines,
        [(" " * margin + " ╰" + "─" * columns, "faint")],
        [(" " * (margin + 2) + first + between + last, "muted")],
    ]


def _round_up(value: float) -> float:
    if not 1e-300 < value < 1e300:
        return max(1.0, value)
    power = 10.0 ** math.floor(math.log10(value))
    return next(
        step * power for step in (1.2, 1.6, 2, 3, 4, 5, 6, 8, 10, 12) if step * power > value
    )


def _joined(dots: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    yield from dots[:1]
    for (x0, y0), (x1, y1) in itertools.pairwise(dots):
        steps = max(abs(x1 - x0), abs(y1 - y0))
        for step in range(1, steps + 1):
            yield x0 + round((x1 - x0) * step / steps), y0 + round((y1 - y0) * step / steps)
