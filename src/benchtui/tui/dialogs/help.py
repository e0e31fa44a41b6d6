"""Every key of the screen underneath."""

from __future__ import annotations

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.screen import Screen

from benchtui.tui.dialogs.frame import Dialog
from benchtui.tui.draw.line import Line, paragraphs, state
from benchtui.tui.widgets.bars import key_name
from benchtui.tui.widgets.pane import Page, Pane

_MOVING = (
    ("↑ ↓ j k", "Move; so does the mouse wheel"),
    ("g G", "Go to the first or the last line"),
    ("pgup pgdn", "Move by a page; so do ^u and ^d"),
    ("tab", "Go to the next pane"),
    ("^p", "Find any command by its name"),
)
_STATES = ("pass", "warn", "fail", "running", "stopped", "skip")


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,q", "dismiss(None)", show=False)
    ]

    def __init__(self, screen: Screen[Any]) -> None:
        super().__init__("Keys")
        owners: list[DOMNode] = [screen, *screen.query(Pane)]
        self._sections = [(owner.HELP, _keys(owner)) for owner in owners if owner.HELP]
        self._sections.append(("Everywhere", [*_MOVING, *_keys(screen.app)]))

    def body(self) -> ComposeResult:
        page = Page()
        page.show(self._lines)
        yield page

    def _lines(self, width: int) -> list[Line]:
        lines: list[Line] = []
        for title, keys in self._sections:
            lines.append([(title, "bold")])
            for name, sentence in keys:
                lines += paragraphs(sentence, width, lead=(f"  {name:<11}", "bold accent"))
            lines.append([])
        return [*lines, [span for name in _STATES for span in (state(name), (f" {name}   ", ""))]]


def _keys(owner: DOMNode) -> list[tuple[str, str]]:
    bindings = Binding.make_bindings(owner.BINDINGS)
    keys: dict[str, list[str]] = {}
    for binding in bindings:
        if binding.tooltip:
            keys.setdefault(binding.tooltip, []).append(key_name(binding))
    return [(" ".join(names), sentence) for sentence, names in keys.items()]
