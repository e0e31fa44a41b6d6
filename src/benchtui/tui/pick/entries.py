"""The list of benchmarks to tick."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from textual.binding import Binding, BindingType

from benchtui.plan.estimate import estimate
from benchtui.plan.planner import skip_reason
from benchtui.suite.model import Entry
from benchtui.text import count
from benchtui.tui.draw import words
from benchtui.tui.draw.line import Line, fit, fit_name, widest
from benchtui.tui.pick.draft import Draft
from benchtui.tui.pick.outline import Branch, Outline, Row
from benchtui.tui.pick.ticks import Change, TickList, tick_mark
from benchtui.tui.widgets.keys import key


class EntryList(TickList):
    HELP = "Benchmarks"
    empty = "No name or tag has that. Esc clears the filter."
    BINDINGS: ClassVar[list[BindingType]] = [
        key("space", "tick", "pick", "Tick or untick a benchmark, matrix or group"),
        key("a", "tick_all(True)", "all", "Tick all that the filter shows", minor=True),
        key("n", "tick_all(False)", "none", "Untick all that the filter shows", minor=True),
        key("i", "invert", "invert", "Invert the ticks", minor=True),
        key("enter", "fold", "", "Fold or unfold a matrix or group; so do ← and →"),
        Binding("left", "fold(False)", show=False),
        Binding("right", "fold(True)", show=False),
    ]

    def __init__(self, draft: Draft, change: Change) -> None:
        super().__init__(draft, change, id="entries")
        self.earlier: Mapping[str, float] = {}
        self.placed_skips: Mapping[str, str] = {}  # those that only the nodes' answers tell
        self._read_suite()

    def _read_suite(self) -> None:
        self._suite = suite = self.draft.suite
        self.outline = Outline(suite.entries)
        self._name_width = widest((entry.name for entry in suite.entries), 48) + 4

    def show(self, draft: Draft) -> None:
        self.draft = draft
        if draft.suite is not self._suite:
            text = self.outline.filter
            self._read_suite()
            self.outline.narrow(text)
        shown, total = len(self.outline.matches), len(draft.suite.entries)
        foot = f"{shown:,} match" if self.outline.filter else ""
        self.label("Benchmarks", f"{len(draft.ticked):,} of {total:,}", foot)
        self.redraw()

    def narrow(self, text: str) -> None:
        self.outline.narrow(text)
        self.cursor = 0
        self.show(self.draft)

    @property
    def row(self) -> Row | None:
        rows = self.outline.rows
        return rows[min(self.cursor, len(rows) - 1)] if rows else None

    def skip(self, entry: Entry) -> str | None:
        if not entry.enabled:
            return "disabled in the suite"
        nodes = len(self.draft.cluster.nodes) - len(self.draft.nodes_off)
        return skip_reason(entry.benchmark, max(1, nodes)) or self.placed_skips.get(entry.name)

    def count(self, width: int) -> int:
        return len(self.outline.rows)

    def line(self, index: int, width: int) -> Line:
        row = self.outline.rows[index]
        indent = "  " * self.outline.depth(row)
        room = min(self._name_width, max(width - 20, width // 2)) - len(indent)
        if isinstance(row, Branch):
            return [(indent, ""), *self._branch(row, room)]
        ticked, skip = row.name in self.draft.ticked, self.skip(row)
        mark, role = tick_mark(ticked, 1)
        if skip:
            name = fit_name(row.name, room)
            return [(f"{indent}{mark} {name}  ", "muted"), (skip, "muted")]
        seconds = estimate(row.benchmark, self.earlier)
        line = [
            (f"{indent}{mark} ", role),
            (fit_name(row.name, room) + "  ", "bold" if ticked else ""),
            (fit(words.spread(row.benchmark.spread), 10), "muted"),
            (("" if seconds is None else f"~{words.rough(seconds)}").rjust(6), "muted"),
        ]
        if width - room - len(indent) > 28:
            line.append(("  stand-in" if row.benchmark.stand_in else "", "warn"))
            line.append(("  " + " ".join(row.benchmark.tags), "violet"))
        return line

    def _branch(self, branch: Branch, room: int) -> Line:
        ticked = len(branch.enabled & self.draft.ticked)
        mark, role = tick_mark(ticked, len(branch.enabled))
        arrow = "▾" if self.outline.is_open(branch) else "▸"
        name = fit_name(branch.name, room - 2).rstrip()
        size = count(len(branch.entries), "case" if branch.kind == "matrix" else "benchmark")
        if branch.kind == "group" and self.outline.is_open(branch):
            size = ""
        return [
            (f"{mark} ", role),
            (fit(f"{name} {arrow}", room) + "  ", "bold cyan" if branch.kind == "group" else ""),
            (f"{ticked:,} of {size}" if ticked and size else size, "muted"),
        ]

    def action_tick(self) -> None:
        row = self.row
        if isinstance(row, Branch):
            self.change(self.draft.toggle(row.enabled))
        elif row is not None and row.enabled:
            self.change(self.draft.toggle([row.name]))
        elif row is not None:
            self.notify(f"{row.name} is disabled in the suite. Press e to enable it for this run.")

    def _shown(self) -> frozenset[str]:
        return frozenset(entry.name for entry in self.outline.matches if entry.enabled)

    def action_tick_all(self, on: bool) -> None:
        ticked, shown = self.draft.ticked, self._shown()
        self.change(replace(self.draft, ticked=ticked | shown if on else ticked - shown))

    def action_invert(self) -> None:
        self.change(replace(self.draft, ticked=self.draft.ticked ^ self._shown()))

    def action_fold(self, unfold: bool | None = None) -> None:
        row, outline = self.row, self.outline
        if isinstance(row, Branch) and unfold != outline.is_open(row):
            outline.turn(row)
            self.redraw()
        elif row is not None and unfold is None:
            self.action_tick()
        elif row is not None and not unfold and outline.depth(row):
            above = range(self.cursor, -1, -1)
            parent = next(i for i in above if outline.depth(outline.rows[i]) < outline.depth(row))
            self.action_move(parent - self.cursor)
