"""Figures and findings, worded alike on the screen and in every report."""

from __future__ import annotations

from collections.abc import Iterable

from benchtui.results.summary import Finding
from benchtui.text import one_line


def rate(value: float | None, unit: str | None = None) -> str:
    """2,903, 725.8 or 0.01230, with the unit if there is one."""
    if value is None:
        return "n/a"
    figure = f"{value:,.0f}" if 999.95 <= abs(value) < 1e15 else f"{value:#.4g}"
    return f"{figure} {unit}" if unit else figure


def percent(share: float | None) -> str:
    """31% or 0.4%."""
    if share is None:
        return "n/a"
    return f"{share:.1%}" if 0 < abs(share) < 0.0995 else f"{share:.0%}"


def listed(names: Iterable[str], most: int = 4) -> str:
    """a, b, c, d and 3 more."""
    items = list(names)
    if len(items) > most + 1:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def finding_line(finding: Finding) -> str:
    """resnet50: peers: node3/gpu1: 30% slower than …"""
    check = finding.check
    parts = (listed(finding.benchmarks, 2), check.name, check.where, check.message)
    return one_line(": ".join(filter(None, parts)))
