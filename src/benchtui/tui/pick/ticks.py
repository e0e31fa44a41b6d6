"""What the lists of benchmarks and of nodes have in common."""

from __future__ import annotations

from textual.message import Message

from benchtui.tui.draw.line import Span, plain
from benchtui.tui.pick.draft import Draft
from benchtui.tui.widgets.pane import Rows


def tick_mark(ticked: int, of: int) -> Span:
    if not ticked:
        return ("○", "muted")
    return ("●" if ticked == of else "◐", "accent")


class TickList(Rows):
    class Changed(Message):
        def __init__(self, draft: Draft) -> None:
            super().__init__()
            self.draft = draft

    def __init__(self, draft: Draft, *, id: str) -> None:
        super().__init__(id=id)
        self.draft = draft

    def change(self, draft: Draft) -> None:
        self.draft = draft
        self.post_message(self.Changed(draft))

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
