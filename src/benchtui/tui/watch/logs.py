"""One process's log in full, and the logs of many side by side with their labels."""

from __future__ import annotations

import re

from benchtui.results.summary import BenchmarkResult, ProcessResult
from benchtui.rundir.layout import RunDir
from benchtui.tui.draw.line import Line, fit, paragraphs, widest, wrap
from benchtui.tui.watch import logfile
from benchtui.tui.widgets.pane import FAR, Pane

Labelled = list[tuple[ProcessResult, str]]

_LABEL_ROLES = ("cyan", "violet", "accent", "good")
_ALARM = re.compile(r"Error\b|Traceback|\bERROR\b|\bKilled\b|Segmentation fault")


def marked(text: str, search: str) -> Line:
    role = "bad" if _ALARM.search(text) else ""
    if not search:
        return [(text, role)]
    parts = re.split(f"({re.escape(search)})", text, flags=re.IGNORECASE)
    return [(part, "back on-accent" if n % 2 else role) for n, part in enumerate(parts)]


def tails(run: RunDir, result: BenchmarkResult, room: int, least: int = 1) -> Labelled:
    """The last lines of each process, sharing `room`. Where not all fit, the failed come first."""
    shown = result.processes
    if len(shown) * least > room:
        faulted = {check.where for check in result.problems}
        ordered = sorted(shown, key=lambda p: (p.status != "fail", p.where not in faulted))
        shown = tuple(ordered[: max(1, room // least)])
    each = max(least, room // max(1, len(shown)))
    return [(p, line) for p in shown for line in logfile.last_lines(run, p.id, each)]


def labelled(lines: Labelled, search: str, fold: bool, width: int) -> list[Line]:
    ids = list(dict.fromkeys(process.id for process, _ in lines))
    margin = widest((process.label for process, _ in lines), width // 2)
    roles = {id: _LABEL_ROLES[number % len(_LABEL_ROLES)] for number, id in enumerate(ids)}
    rows: list[Line] = []
    for process, text in lines:
        role = "bad" if process.status == "fail" else roles[process.id]
        line = [(fit(process.label, margin), role), (" │ ", "faint"), *marked(text, search)]
        rows += wrap(line, width, margin + 3) if fold else [line]
    return rows


def latest(lines: Labelled, alone: bool, width: int) -> list[Line]:
    """For a small pane. A benchmark's only process needs no label, and its errors can wrap."""
    if not alone:
        return labelled(lines, "", False, width)
    rows = [marked(text, "") for _, text in lines]
    return [part for row in rows for part in (wrap(row, width, 2) if row[0][1] else [row])]


class LogView(Pane):
    """It follows the end until the user scrolls away, and again after G."""

    def __init__(self) -> None:
        super().__init__(id="log")
        self._data = b""
        self._first = 0  # the offset of the first line in view
        self._skip = 0  # the rows of that line that are above the view
        self._match: int | None = None
        self._search = ""
        self.following = True
        self.name_shown = ""

    def show(self, data: bytes, name: str) -> None:
        if name != self.name_shown:
            self.name_shown, self.following, self._match = name, True, None
        self._data = data
        self._first = logfile.line_start(data, min(self._first, len(data) - 1))
        self._moved()

    def search(self, text: str, step: int = 0) -> None:
        """To the first match from the view on, or by `step` to the next or the one before."""
        self._search = text
        start = self._first if self._match is None or not step else self._match + max(0, step)
        self._match = logfile.find(self._data, text, start, step < 0) if text else None
        if self._match is not None:
            self.following = False
            self._first, self._skip = logfile.line_start(self._data, self._match), 0
            self.action_move(-min(3, self.size.height // 4) if step else 0)
        self._moved()

    def _rows(self, start: int) -> list[Line]:
        text = logfile.line_text(self._data, start, self._match)
        return wrap(marked(text, self._search), self.inner_width, 2)

    def _back(self, start: int, skip: int, rows: int) -> tuple[int, int]:
        while rows > skip and start > 0:
            rows -= skip
            start = logfile.line_start(self._data, start - 1)
            skip = len(self._rows(start))
        return start, max(0, skip - rows)

    def _last_view(self) -> tuple[int, int]:
        last = logfile.line_start(self._data, len(self._data) - 1)
        return self._back(last, len(self._rows(last)), self.size.height)

    def draw(self, width: int, height: int) -> list[Line]:
        if not self._data:
            return paragraphs("This process has printed nothing.", width, "muted", (" ", ""))
        if self.following:
            self._first, self._skip = self._last_view()
        rows: list[Line] = []
        start = self._first
        while start < len(self._data) and len(rows) < self._skip + height:
            rows += self._rows(start)
            start = logfile.line_end(self._data, start) + 1
        return [[(" ", ""), *row] for row in rows[self._skip : self._skip + height]]

    def count(self, width: int) -> int:
        return 0  # no rows to click on

    def action_move(self, step: int) -> None:
        if step == -FAR:
            self._first, self._skip = 0, 0
        elif step < 0:
            self._first, self._skip = self._back(self._first, self._skip, -step)
        elif step < FAR:
            self._skip += step
            while self._first < len(self._data) and self._skip >= (
                n := len(self._rows(self._first))
            ):
                self._skip -= n
                self._first = logfile.line_end(self._data, self._first) + 1
        if step:
            self.following = step == FAR or (
                step > 0 and (self._first, self._skip) >= self._last_view()
            )
        self._moved()

    def _moved(self) -> None:
        where = f"{self._first / max(1, len(self._data)):.0%} · G follows"
        missing = "no match · " if self._search and self._match is None else ""
        self.label("Log", self.name_shown, missing + ("following" if self.following else where))
        self.redraw()
