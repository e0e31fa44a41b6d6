"""Bars and sparklines."""

from __future__ import annotations

import math
from collections.abc import Sequence

from benchtui.tui.draw.line import Line

_LEVELS = "▁▂▃▄▅▆▇"


def bar(share: float | None, width: int, role: str, mark: float | None = None) -> Line:
    """A meter from 0 to 1, with a tick at the threshold `mark`. An unknown one is dotted."""
    if share is None or not math.isfinite(share):
        return [("┄" * width, "faint")]
    filled = min(width, max(math.ceil(share) if share > 0.01 else 0, round(share * width)))
    if mark is None or not 0 < mark <= 1 or width < 4:
        return [("━" * filled, role), ("─" * (width - filled), "faint")]
    at = min(width - 1, int(mark * width))
    if at < filled:
        return [
            ("━" * at, role),
            ("┿", role),
            ("━" * (filled - at - 1), role),
            ("─" * (width - filled), "faint"),
        ]
    return [
        ("━" * filled, role),
        ("─" * (at - filled), "faint"),
        ("┼", "muted"),
        ("─" * (width - at - 1), "faint"),
    ]


def level(share: float | None) -> str:
    """One cell as high as a share from 0 to 1."""
    if share is None or not math.isfinite(share):
        return "·"
    return _LEVELS[round(min(1.0, max(0.0, share)) * (len(_LEVELS) - 1))]


def sparkline(values: Sequence[float], width: int) -> str:
    """The newest values, from zero up, so that a steady rate looks steady."""
    shown = values[-width:] if width > 0 else []
    top = max((value for value in shown if math.isfinite(value)), default=0.0)
    return "".join(level(0.85 * value / top if top > 0 else 0.0) for value in shown).ljust(width)
