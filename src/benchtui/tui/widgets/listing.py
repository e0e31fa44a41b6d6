"""A script in a pane. Only the lines in view are coloured."""

from __future__ import annotations

from bisect import bisect_left

from benchtui.tui.draw.code import coloured
from benchtui.tui.draw.line import Line, clean, wrap
from benchtui.tui.widgets.pane import Pane


class Listing(Pane):
    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.text = ""
        self._language = "bash"
        self._lines: list[str] = []
        self._rows: list[tuple[int, int]] = []  # a line, and a row of it once it is wrapped
        self._rows_width = 0
        self._wrapped: dict[int, list[Line]] = {}

    def show(self, text: str, language: str = "bash") -> None:
        if text != self.text:
            self.text, self._language, self._rows_width = text, language, 0
            self._lines = text.splitlines()
        self.redraw()

    def go_to(self, number: int) -> None:
        """Put this line at the top, unless it is in the upper part already."""
        self.count(self.inner_width)
        row = bisect_left(self._rows, (number, 0))
        if not self.top <= row <= self.top + self.room - 6:
            self.top = row
            self.redraw()

    def _wrap(self, number: int, width: int) -> list[Line]:
        if number not in self._wrapped:
            text = self._lines[number]
            indent = len(text) - len(text.lstrip()) + 4
            self._wrapped[number] = wrap(coloured(text, self._language), width, indent)
        return self._wrapped[number]

    def count(self, width: int) -> int:
        if width != self._rows_width:
            self._rows_width, self._wrapped = width, {}
            self._rows = [
                (number, row)
                for number, text in enumerate(map(clean, self._lines))
                for row in range(
                    1 if len(text) <= width and text.isascii() else len(self._wrap(number, width))
                )
            ]
        return len(self._rows)

    def line(self, index: int, width: int) -> Line:
        number, row = self._rows[index]
        return self._wrap(number, width)[row]
