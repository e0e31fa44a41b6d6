"""Places to type in."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from benchtui.text import printable


class Field(Input):
    changed: Callable[[str], None] | None = None  # called at once, where a message would be late

    def __init__(self, value: str = "", hint: str = "", *, id: str | None = None) -> None:
        super().__init__(value, hint, id=id, compact=True, select_on_focus=False)
        self.cursor_blink = False  # it would keep an idle screen, and its link, busy

    def watch_value(self, value: str) -> None:
        if self.changed is not None:
            self.changed(value)

    def validate_value(self, value: str) -> str:
        return printable(value).replace("\n", " ")


class Labelled(Horizontal):
    def __init__(self, label: str, field: Field) -> None:
        super().__init__(Label(label), field, classes="field")


class Search(Horizontal):
    """A `/` line under a pane, in view while it is typed in or holds something."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "keep", "done", priority=True),
        Binding("down,up", "keep", show=False),
        Binding("escape", "clear", "clear"),
    ]

    def __init__(self, hint: str, back_to: str, changed: Callable[[str], None]) -> None:
        super().__init__(classes="prompt")
        self.field = Field(hint=hint)
        self._back_to, self._changed = back_to, changed

    def on_mount(self) -> None:
        self.field.changed = self._changed

    def compose(self) -> ComposeResult:
        yield Label("/")
        yield self.field

    def open(self) -> None:
        self.display = True
        self.screen.set_focus(self.field)

    def action_keep(self) -> None:
        self.screen.set_focus(self.screen.query_one(self._back_to))
        self.display = bool(self.field.value)

    def action_clear(self) -> None:
        self.field.value = ""
        self.action_keep()
