"""What all dialogs share: a titled box with its keys at the foot."""

from __future__ import annotations

from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen

from benchtui.tui.draw.line import clean
from benchtui.tui.widgets.bars import KeyBar
from benchtui.tui.widgets.keys import key

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer | None]):
    """Answers None when it is closed with escape."""

    BINDINGS: ClassVar[list[BindingType]] = [key("escape", "dismiss(None)", "close", "Close")]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(classes="box") as box:
            box.border_title = Content(clean(self._heading))
            yield from self.body()
            yield KeyBar()
