"""Writing a file where the user says, never over another without asking."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from benchtui.errors import InputError
from benchtui.tui.dialogs.ask import Ask
from benchtui.tui.dialogs.frame import Dialog
from benchtui.tui.widgets.bars import Notice
from benchtui.tui.widgets.form import Field
from benchtui.tui.widgets.work import off_screen


class Save(Dialog[str]):
    """Answers with the path that was written."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "save", "save", priority=True)]

    def __init__(
        self,
        name: str,
        contents: Callable[[], str],
        *,
        executable: bool = False,
        heading: str = "Save as",
    ) -> None:
        super().__init__(heading)
        self._field = Field(name)
        self._notice = Notice()
        self._contents = contents
        self._permissions = 0o777 if executable else 0o666

    def body(self) -> ComposeResult:
        yield self._field
        yield self._notice

    def on_input_changed(self) -> None:
        self._notice.show()

    def action_save(self) -> None:
        if path := os.path.expanduser(self._field.value.strip()):
            self.run_worker(self._save(path), exclusive=True)

    async def _save(self, path: str) -> None:
        try:
            text = await off_screen(self._contents)
            try:
                await off_screen(lambda: self._write(path, text, "x"))
            except FileExistsError:
                answers = {"n": "No, choose another name", "y": "Yes, overwrite it"}
                question = Ask("Overwrite?", answers, f"{path} exists already.")
                if await self.app.push_screen_wait(question) != "y":
                    return
                await off_screen(lambda: self._write(path, text, "w"))
        except InputError as error:
            self._notice.show(("fail", str(error)))
        except OSError as error:
            self._notice.show(("fail", f"{path}: {error.strerror}. Choose another place."))
        else:
            self.notify(f"Saved {os.path.abspath(path)}")
            self.dismiss(path)

    def _write(self, path: str, text: str, mode: str) -> None:
        def opener(name: str, flags: int) -> int:
            return os.open(name, flags, self._permissions)

        with open(path, mode, encoding="utf-8", errors="surrogateescape", opener=opener) as file:
            file.write(text)
