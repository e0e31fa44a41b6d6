"""Bordered panes that scroll. They ask only for the lines in view, so length costs nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from benchtui.tui.draw.line import Line, cut, paragraphs
from benchtui.tui.widgets.canvas import Canvas

FAR = 10**9  # a move that reaches either end
_WHEEL = 3


class Pane(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown,ctrl+d", "page(1)", show=False),
        Binding("pageup,ctrl+u", "page(-1)", show=False),
        Binding("home,g", f"move({-FAR})", show=False),
        Binding("end,G", f"move({FAR})", show=False),
    ]

    top = 0
    empty = ""  # what to say, and what to do next, while there is nothing to show

    def count(self, width: int) -> int:
        raise NotImplementedError

    def line(self, index: int, width: int) -> Line:
        raise NotImplementedError

    def heading(self, width: int) -> list[Line]:
        """Lines that stay above those that scroll."""
        return []

    @property
    def inner_width(self) -> int:
        """Without the margin on the left and the scroll bar on the right."""
        return max(1, self.size.width - 2)

    @property
    def room(self) -> int:
        return max(1, self.size.height - len(self.heading(self.inner_width)))

    def draw(self, width: int, height: int) -> list[Line]:
        width = self.inner_width
        lines = [[(" ", ""), *line] for line in self.heading(width)]
        total, room = self.count(width), max(1, height - len(lines))
        if not total:
            return lines + [[(" ", ""), *line] for line in paragraphs(self.empty, width, "muted")]
        self.top = max(0, min(self.first_in_view(room), total - room))
        thumb = range(0)
        if total > room:
            size = max(1, room * room // total)
            start = round((room - size) * self.top / (total - room))
            thumb = range(start, start + size)
        for y, index in enumerate(range(self.top, min(total, self.top + room))):
            line = self.with_margins(index, cut(self.line(index, width), width))
            lines.append([*line[:-1], ("▐", "faint")] if y in thumb else line)
        return lines

    def first_in_view(self, room: int) -> int:
        return self.top

    def with_margins(self, index: int, line: Line) -> Line:
        return [(" ", ""), *line, (" ", "")]

    def action_move(self, step: int) -> None:
        self.top = max(0, self.top + step)
        self.redraw()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.room - 1))

    def on_mouse_scroll_down(self) -> None:
        self.action_move(_WHEEL)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-_WHEEL)

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is None:
            return
        y = at.y - len(self.heading(self.inner_width))
        total = self.count(self.inner_width)
        if at.x > self.inner_width and total > self.room:
            self.action_move(-FAR)
            self.action_move(total * max(0, y) // max(1, self.room - 1))
        elif 0 <= y < total - self.top:
            self.clicked(self.top + y, at.x - 1, twice=event.chain > 1)

    def clicked(self, index: int, x: int, twice: bool) -> None:
        """A click on a line."""

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.redraw()


class Page(Pane):
    """Text that is laid out once for each width."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._layout_text: Callable[[int], Sequence[Line]] = lambda width: []
        self._lines: Sequence[Line] = []
        self._lines_size = (0, 0)

    def show(self, layout: Callable[[int], Sequence[Line]], *, rewind: bool = False) -> None:
        self._layout_text, self._lines_size = layout, (0, 0)
        if rewind:
            self.top = 0
        self.redraw()

    def count(self, width: int) -> int:
        if (width, self.size.height) != self._lines_size:
            self._lines_size, self._lines = (width, self.size.height), self._layout_text(width)
        return len(self._lines)

    def line(self, index: int, width: int) -> Line:
        return self._lines[index]


class Rows(Pane):
    """A list with a cursor."""

    class Moved(Message):
        """The user moved the cursor."""

    class Opened(Message):
        """A row was double-clicked."""

    cursor = 0

    def first_in_view(self, room: int) -> int:
        self.cursor = max(0, min(self.cursor, self.count(self.inner_width) - 1))
        return min(self.cursor, max(self.top, self.cursor - room + 1))

    def with_margins(self, index: int, line: Line) -> Line:
        if index != self.cursor:
            return super().with_margins(index, line)
        if not self.has_focus:
            return [("›", "muted"), *line, (" ", "")]
        spans = [("›", "accent"), *line, (" ", "")]
        return [(text, f"on-cursor {role}") for text, role in spans]

    def action_move(self, step: int) -> None:
        self.cursor = max(0, min(self.cursor + step, self.count(self.inner_width) - 1))
        self.redraw()
        self.post_message(self.Moved())

    def clicked(self, index: int, x: int, twice: bool) -> None:
        self.action_move(index - self.cursor)
        if twice:
            self.post_message(self.Opened())
