"""The report for a terminal or a log: the results first, and the verdict next to the prompt."""

from __future__ import annotations

import shlex
import unicodedata
from collections.abc import Iterable, Iterator

from benchtui.reports import tables
from benchtui.reports.tables import Table
from benchtui.results.summary import BenchmarkResult, Summary
from benchtui.results.wording import rate
from benchtui.text import one_line, printable

_IN_SUBTITLE = ("suite", "started", "job")
_HARDWARE = {"nodes": "{}", "gpus": "{}", "power limit": "limit {}", "cpu": "{}"}
_HARDWARE |= {"cores": "{} cores", "memory": "{}"}


def render(summary: Summary) -> str:
    failing = [result for result in summary.benchmarks if result.failing]
    blocks = [
        columns(tables.benchmarks(summary)),
        *(
            _titled(table.title, columns(table))
            for table in (
                tables.series(summary.benchmarks),
                tables.scaling(summary),
                tables.subtotals(summary.benchmarks, most_nodes=4),
            )
        ),
        _setup(summary),
        _titled("Notes", tables.notes(summary)),
        _titled("Warnings", tables.warning_lines(summary)),
        _titled(
            "Failures",
            [*tables.run_failure_lines(summary), *(line for r in failing for line in account(r))],
        ),
        [*_score(summary), f"{summary.verdict.upper()}: {summary.headline}"],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _setup(summary: Summary) -> list[str]:
    facts = {key: value for key, value in summary.provenance.items() if key not in _IN_SUBTITLE}
    hardware = [form.format(facts.pop(key)) for key, form in _HARDWARE.items() if key in facts]
    rows = {
        "Run": [summary.plan.suite, tables.subtitle(summary)],
        "Hardware": ["1 core" if fact == "1 cores" else fact for fact in hardware],
        "Software": [f"{key} {value}" for key, value in facts.items()],
        "Options": [shlex.join(summary.plan.options)],
        "Folder": [summary.path],
    }
    return [f"{name:<10}{one_line(' · '.join(row))}" for name, row in rows.items() if any(row)]


def _score(summary: Summary) -> list[str]:
    if len(summary.benchmarks) > 1:
        return [tables.score_line(summary)]
    return [f"Score {rate(summary.score)}"]  # a mean of one needs no explaining


def account(result: BenchmarkResult) -> Iterator[str]:
    """A failed benchmark: what failed, a hint, the log's end and how to run it again."""
    yield from tables.failure_lines(result)
    if failure := result.failure:
        if failure.hint:
            yield f"  hint: {one_line(failure.hint)}"
        if failure.log:
            yield f"  the log of {one_line(failure.process or '')} ends:"
            yield from (f"  | {line}" for line in failure.log)
        yield f"  rerun: {printable(failure.rerun)}"


def columns(table: Table) -> list[str]:
    if not table.rows:
        return []
    rows = [table.header, *table.rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            " " * (width - _width(cell)) + cell if right else cell + " " * (width - _width(cell))
            for cell, width, right in zip(row, widths, table.figures, strict=True)
        ).rstrip()
        for row in rows
    ]


def _width(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    wide = sum(unicodedata.east_asian_width(sign) in "WF" for sign in cell)
    return len(cell) + wide - sum(bool(unicodedata.combining(sign)) for sign in cell)


def _titled(title: str, lines: Iterable[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return [title, *body] if body else []
