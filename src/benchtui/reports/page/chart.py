"""Line charts as inline SVG."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from benchtui.reports.page.markup import Markup, tag
from benchtui.text import duration

_WIDTH, _HEIGHT = 480, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 18, 10, 26
_MOST_PLAIN = 32
_MOST_MARKED = 6


class Line(NamedTuple):
    label: str
    points: Sequence[tuple[float, float]]
    style: str = "plain"  # plain, ideal, or a check's status


def thinned(statuses: Sequence[str]) -> list[int]:
    """Which of many lines to draw: those in trouble, over an even sample of the others."""
    marked = [at for at, status in enumerate(statuses) if status == "fail"]
    marked += [at for at, status in enumerate(statuses) if status == "warn"]
    marked = marked[:_MOST_MARKED]
    plain = [at for at in range(len(statuses)) if at not in marked]
    return plain[:: math.ceil(len(plain) / _MOST_PLAIN) or 1] + marked[::-1]


def chart(
    title: str,
    lines: Sequence[Line],
    *,
    caption: str = "",
    x_ticks: Sequence[float] | None = None,
) -> Markup | None:
    """Over time, unless there are `x_ticks`. The y axis starts at zero, so no gap is magnified."""
    lines = [line for line in lines if line.points]
    if not lines:
        return None
    low = min(0.0, *(y for line in lines for _, y in line.points))
    y_ticks = _ticks(low, max(y for line in lines for _, y in line.points))
    x_end = max(x for line in lines for x, _ in line.points)
    x_label: Callable[[float], str] = _short if x_ticks else duration
    x_ticks, x_end = x_ticks or _time_ticks(x_end), max(x_end, 1.0)

    def px(x: float) -> float:
        return round(_LEFT + max(0.0, x) / x_end * (_WIDTH - _LEFT - _RIGHT), 1)

    def py(y: float) -> float:
        share = (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0])
        return round(_HEIGHT - _BOTTOM - share * (_HEIGHT - _TOP - _BOTTOM), 1)

    parts = []
    for y in y_ticks:
        parts.append(tag("line.grid", x1=_LEFT, x2=_WIDTH - _RIGHT, y1=py(y), y2=py(y)))
        parts.append(tag("text", _short(y), x=_LEFT - 7, y=py(y) + 4, text_anchor="end"))
    free = 0.0
    for x in x_ticks:
        if px(x) >= free:
            parts.append(tag("text", x_label(x), x=px(x), y=_HEIGHT - 7, text_anchor="middle"))
            free = px(x) + 24
    for line in lines:
        spots = [(px(x), py(y)) for x, y in line.points]
        path = tag("polyline", points=" ".join(f"{x},{y}" for x, y in spots))
        dotted = line.style != "ideal" and (len(spots) == 1 or len(spots) * len(lines) <= 48)
        dots = [tag("circle", cx=x, cy=y, r=2.6) for x, y in spots] if dotted else []
        parts.append(tag(f"g.{line.style}", tag("title", line.label), path, dots))
    named = [line for line in reversed(lines) if line.style != "plain"][:_MOST_MARKED]
    return tag(
        "figure",
        tag("h4", title),
        tag("svg", parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title),
        tag("figcaption", [tag(f"span.key.{line.style}", line.label) for line in named], caption),
    )


def _ticks(low: float, high: float) -> list[float]:
    span = (high - low) if high - low > 1e-200 else 1.0
    power = 10 ** math.floor(math.log10(span / 5))
    step = next(power * m for m in (1, 2, 2.5, 5, 10, 20) if power * m * 5 >= span * 0.999999)
    first = math.floor(low / step)
    return [step * at for at in range(first, max(first + 1, math.ceil(high / step - 1e-9)) + 1)]


def _time_ticks(end: float) -> list[float]:
    steps = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200)
    step = next((step for step in steps if end / step <= 6), end / 6)
    return [step * at for at in range(int(max(end, 1) / step) + 1)]


def _short(value: float) -> str:
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.4g}{prefix}"
    return f"{value:.4g}"
