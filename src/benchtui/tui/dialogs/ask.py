"""A question with a few answers, each on a key."""

from __future__ import annotations

from textual import events
from textual.app import ComposeResult

from benchtui.tui.dialogs.frame import Dialog
from benchtui.tui.draw.line import Line
from benchtui.tui.widgets.bars import Notice
from benchtui.tui.widgets.pane import Rows


class _Answers(Rows):
    def __init__(self, answers: dict[str, str]) -> None:
        super().__init__()
        self.answers = list(answers.items())
        self.styles.height = len(answers)

    def count(self, width: int) -> int:
        return len(self.answers)

    def line(self, index: int, width: int) -> Line:
        letter, text = self.answers[index]
        return [(f" {letter}  ", "bold accent"), (text, "")]

    def clicked(self, index: int, x: int, twice: bool) -> None:
        super().clicked(index, x, twice=True)


class Ask(Dialog[str]):
    """Answers with the key of the choice. Enter takes the first, so put the safe one there."""

    def __init__(self, heading: str, answers: dict[str, str], warning: str = "") -> None:
        super().__init__(heading)
        self._answers = _Answers(answers)
        self._warning = warning

    def body(self) -> ComposeResult:
        if self._warning:
            yield Notice(("warn", self._warning))
        yield self._answers

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.stop()
            self.on_rows_opened()
        elif event.key in dict(self._answers.answers):
            event.stop()
            self.dismiss(event.key)

    def on_rows_opened(self) -> None:
        if self.is_active:
            self.dismiss(self._answers.answers[self._answers.cursor][0])
