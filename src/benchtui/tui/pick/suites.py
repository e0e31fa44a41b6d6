"""Opening another suite, and editing this one's file."""

from __future__ import annotations

import glob
import os
import shlex
import shutil
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App, ComposeResult, SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.widgets import Input

from benchtui.builtin import suites_folder
from benchtui.errors import InputError
from benchtui.suite.load import DEFAULT_FILE, builtin_suites
from benchtui.tui.dialogs.frame import Dialog
from benchtui.tui.dialogs.save import Save
from benchtui.tui.draw.line import Line
from benchtui.tui.pick.draft import Draft
from benchtui.tui.widgets.bars import Notice
from benchtui.tui.widgets.form import Field
from benchtui.tui.widgets.pane import Rows
from benchtui.tui.widgets.work import off_screen, restart


async def own_copy(app: App[Any], draft: Draft) -> Draft | None:
    """The draft on a file that is the user's: an upgrade would undo a change to a built-in one."""
    path = Path(draft.suite.path or "")
    if path.parent != suites_folder():
        return draft
    heading = "This suite is built in. Save a copy to edit as"
    copy = await app.push_screen_wait(
        Save(DEFAULT_FILE, partial(path.read_text, "utf-8"), heading=heading)
    )
    if copy is None:
        return None
    return await off_screen(replace(draft, given=replace(draft.given, config=copy)).reloaded)


def edit_file(app: App[Any], path: str | None) -> None:
    """Hands the terminal to the user's editor until it ends."""
    if path is None:
        raise InputError("A command given after -- has no suite file. Press e to edit it.")
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        words = shlex.split(editor)
    except ValueError:
        words = []
    if not words or not shutil.which(words[0]):
        raise InputError(
            f"The editor `{editor}` was not found. Set $EDITOR, or edit {path} and press R."
        )
    try:
        with app.suspend():
            subprocess.run([*words, path], check=False)
    except SuspendNotSupported:
        raise InputError(f"This terminal cannot be handed over. Edit {path} and press R.") from None


def _offers(typed: str) -> list[tuple[str, str]]:
    """The built-in suites, files and folders that begin as typed, each with its kind."""
    offers = [(name, "built in") for name in builtin_suites() if name.startswith(typed)]
    for path in sorted(glob.glob(glob.escape(os.path.expanduser(typed)) + "*"))[:500]:
        if os.path.isdir(path):
            offers.append((path + "/", "folder"))
        elif path.endswith((".yaml", ".yml")):
            offers.append((path, "file"))
    return sorted(offers, key=lambda offer: offer[1] == "folder")


class _Offers(Rows, can_focus=False):
    offers: tuple[tuple[str, str], ...] = ()
    empty = "Nothing begins so. Enter tries it as it is."

    def count(self, width: int) -> int:
        return len(self.offers)

    def line(self, index: int, width: int) -> Line:
        name, kind = self.offers[index]
        return [(name, "bold accent" if index == self.cursor else ""), (f"  {kind}", "muted")]


class Open(Dialog[Draft]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", priority=True),
        Binding("down", "choose(1)", "choose", key_display="↑↓"),
        Binding("up", "choose(-1)", show=False),
    ]

    def __init__(self, draft: Draft) -> None:
        super().__init__("Open a suite")
        self._draft = draft
        self._field = Field(hint="a file, or a built-in suite's name")
        self._offers, self._notice = _Offers(), Notice()
        self._offered_for: str | None = None

    def body(self) -> ComposeResult:
        yield self._field
        yield self._offers
        yield self._notice

    def on_mount(self) -> None:
        restart(self, self._offer)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._notice.show()
        restart(self, self._offer)

    async def _offer(self) -> None:
        typed = self._field.value
        self._offers.offers = tuple(await off_screen(lambda: _offers(typed)))
        self._offers.cursor, self._offered_for = 0, typed
        self._offers.redraw()

    def action_choose(self, step: int) -> None:
        self._offers.action_move(step)

    def on_rows_opened(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        name, kind = self._field.value.strip(), ""
        if self._offers.offers and self._offered_for == self._field.value:
            name, kind = self._offers.offers[self._offers.cursor]
        if kind == "folder":
            self._field.value = name
            self._field.action_end()
        elif name:
            self.run_worker(self._open(name), exclusive=True, group="open")

    async def _open(self, name: str) -> None:
        try:
            self.dismiss(await off_screen(lambda: self._draft.switched(name)))
        except InputError as error:
            self._notice.show(("fail", str(error)))
