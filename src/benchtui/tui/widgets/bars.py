"""The single lines around the panes: the title, notices, tabs and keys."""

from __future__ import annotations

from collections.abc import Sequence

from textual import events
from textual.binding import Binding
from textual.message import Message

from benchtui.tui.draw.line import Line, Span, apart, dotted, length, paragraphs, state
from benchtui.tui.widgets.canvas import Canvas

_KEY_NAMES = {"escape": "esc", "question_mark": "?", "slash": "/"}


def key_name(binding: Binding) -> str:
    key = binding.key.partition(",")[0]
    return binding.key_display or _KEY_NAMES.get(key, key).replace("ctrl+", "^")


class TitleBar(Canvas):
    GROUND = "on-bar"
    _parts: Sequence[Span] = ()
    _right: Sequence[Span] = ()

    def show(self, parts: Sequence[Span], right: Sequence[Span] = ()) -> None:
        self._parts, self._right = parts, right
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        left = [(" benchtui ", "bold back on-accent"), (" ", ""), *dotted(self._parts)]
        return [apart(left, [*dotted(self._right), (" ", "")], width)]


class Notice(Canvas):
    """An error, warning or verdict in place. It takes no room while there is none."""

    MOST_LINES = 6

    def __init__(self, *messages: tuple[str, str]) -> None:
        """Each message is a status and its text."""
        super().__init__()
        self._messages, self.display = messages, bool(messages)

    def show(self, *messages: tuple[str, str]) -> None:
        if messages != self._messages:
            self._messages, self.display = messages, bool(messages)
            self.redraw()
            self.refresh(layout=True)

    def draw(self, width: int, height: int) -> list[Line]:
        lines: list[Line] = []
        for status, text in self._messages:
            symbol, role = state(status)
            lines += paragraphs(text[:2000], width - 1, role, (f" {symbol} ", f"bold {role}"))
        if len(lines) > self.MOST_LINES:
            more = len(lines) - self.MOST_LINES + 1
            lines[self.MOST_LINES - 1 :] = [[(f"   … and {more} more lines", "muted")]]
        return lines

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self.draw(width, 0))


class Tabs(Canvas):
    class Chosen(Message):
        """Another tab is current."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.names = names
        self.current = names[0]

    def choose(self, name: str) -> None:
        self.current = name
        self.redraw()
        self.post_message(self.Chosen())

    def turn(self, step: int) -> None:
        self.choose(self.names[(self.names.index(self.current) + step) % len(self.names)])

    def draw(self, width: int, height: int) -> list[Line]:
        line = [(" ", "")]
        for name in self.names:
            role = "bold back on-accent" if name == self.current else "muted on-bar"
            line += [(f" {name} ", role), (" ", "")]
        return [line]

    def on_click(self, event: events.Click) -> None:
        edge = 1
        for name in self.names:
            if edge <= event.x < edge + len(name) + 2:
                self.choose(name)
            edge += len(name) + 3


class KeyBar(Canvas):
    """The keys that apply now. Where they do not all fit, help and the way out stay."""

    GROUND = "on-bar"
    _LAST = ("escape", "question_mark", "q")
    _targets: Sequence[tuple[range, str]] = ()

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda screen: self.redraw())

    def draw(self, width: int, height: int) -> list[Line]:
        active = self.screen.active_bindings.values()
        unique = {(id(node), b.action): b for node, b, on, _ in reversed(active) if on and b.show}
        shown = [binding for _, binding, _, _ in active if binding in unique.values()]
        last = [binding for key in self._LAST for binding in shown if binding.key == key]
        first = [binding for binding in shown if binding not in last]
        while first and sum(length(_hint(binding)) for binding in first + last) > width + 1:
            # What the whole screen can do matters more than the pane's finer points.
            first.remove(max(reversed(first), key=lambda binding: binding.id == "minor"))
        line: Line = []
        targets = []
        for binding in first + last:
            start = length(line)
            line += _hint(binding)
            targets.append((range(start, length(line)), binding.key))
        self._targets = targets
        return [line[:-1]]

    def on_click(self, event: events.Click) -> None:
        for cells, key in self._targets:
            if event.x in cells:
                self.app.simulate_key(key)


def _hint(binding: Binding) -> Line:
    return [(f" {key_name(binding)}", "bold accent"), (f" {binding.description}", ""), (" ", "")]
