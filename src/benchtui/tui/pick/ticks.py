"""What the lists of benchmarks and of nodes have in common."""

from __future__ import annotations

from collections.abc import Callable

from benchtui.tui.draw.line import Span, plain
from benchtui.tui.pick.draft import Draft
from benchtui.tui.widgets.pane import Rows

Change = Callable[[Draft], None]


def tick_mark(ticked: int, of: int) -> Span:
    if not ticked:
        return ("○", "muted")
    return ("●" if ticked == of else "◐", "accent")


class TickList(Rows):
    def __init__(self, draft: Draft, change: Change, *, id: str) -> None:
        """`change` gets each new draft at once, so that the very next key acts on it."""
        super().__init__(id=id)
        self.draft, self.change = draft, change

    def action_tick(self) -> None:
        raise NotImplementedError

    def action_fold(self, unfold: bool | None = None) -> None:
        raise NotImplementedError

    def clicked(self, index: int, x: int, twice: bool) -> None:
        """A click on the mark ticks; a double click elsewhere does as enter."""
        self.action_move(index - self.cursor)
        text = plain(self.line(index, self.inner_width))
        if x <= len(text) - len(text.lstrip()) + 1:
            self.action_tick()
        elif twice:
            self.action_fold()
