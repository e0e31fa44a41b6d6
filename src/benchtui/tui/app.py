"""The application: themes, what works on every screen, and the way in and out."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.filter import LineFilter
from textual.screen import Screen

from benchtui.launch.options import Options
from benchtui.rundir.layout import RunDir
from benchtui.text import printable
from benchtui.tui import memory, theme
from benchtui.tui.ascii import AsciiOnly, to_ascii
from benchtui.tui.session import Session
from benchtui.tui.widgets.bars import key_name
from benchtui.tui.widgets.form import Field
from benchtui.tui.widgets.keys import key


class BenchApp(App[None]):
    TITLE = "benchtui"
    CSS_PATH = "app.tcss"
    ALLOW_SELECT = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        key("t", "switch_theme", "", "Switch between the dark and the light theme"),
        key("question_mark", "help", "help", "Show the keys"),
        key("q", "quit", "quit", "Quit; during a run, ask whether to stop or detach"),
        Binding("ctrl+c,ctrl+q", "quit", show=False, priority=True),
    ]

    def __init__(self, options: Options, *, ascii_only: bool = False, attach: RunDir | None = None):
        """Raises InputError if the suite, the nodes or the run cannot be read."""
        # With NO_COLOR Textual would paint in greys; this way it leaves the terminal's own.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.session = Session(options.out, attach)
        self._first = _first_screen(options, self.session)
        self._ascii = [AsciiOnly()] if ascii_only else []
        self.animation_level = "none"
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        self.theme = theme.LIGHT.name if memory.theme() == "light" else theme.DARK.name

    def on_mount(self) -> None:
        self.push_screen(self._first())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            closed = not self.screen_stack  # keys can still be queued behind the one that quit
            if closed or (self.app_focus and await self._act(event)):
                return
        await super().on_event(event)

    async def _act(self, event: events.Key) -> bool:
        """Finish one key before the next is routed.

        Textual queues keys at the widget that has the focus when they arrive. A slow link delivers
        them in bursts, and the r of "/resnet" would then start a run.
        """
        if isinstance(field := self.focused, Field) and event.is_printable and event.character:
            field.replace(event.character, *field.selection)
            return True
        if event.key in ("pageup", "pagedown") and isinstance(self.screen, CommandPalette):
            return True  # Textual 8.2 raises KeyError on these while the palette's list is empty
        found = self.screen.active_bindings.get(event.key)
        if found is None or not found.enabled:
            return False
        return await self.run_action(found.binding.action, found.node)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    def notify(self, message: str, **how: Any) -> None:
        super().notify(printable(message), **{**how, "markup": False})

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        found = {binding.tooltip: (node, binding) for node, binding, on, _ in
                 reversed(screen.active_bindings.values()) if on and binding.tooltip}  # fmt: skip
        for sentence, (node, binding) in found.items():
            if binding.action != "command_palette":
                action = partial(self.run_action, binding.action, node)
                yield SystemCommand(sentence, f"key: {key_name(binding)}", action)

    def action_switch_theme(self) -> None:
        dark = not self.current_theme.dark
        self.theme = (theme.DARK if dark else theme.LIGHT).name
        memory.keep_theme("dark" if dark else "light")

    def action_history(self) -> None:
        from benchtui.tui.history.screen import HistoryScreen

        self.push_screen(HistoryScreen(self.session))

    def action_help(self) -> None:
        from benchtui.tui.dialogs.help import Help

        self.push_screen(Help(self.screen))

    async def action_quit(self) -> None:
        from benchtui.tui.dialogs.ask import Ask

        if not self.session.busy:
            self.exit()
        elif not isinstance(self.screen, Ask):
            answers = {
                "w": "Keep watching",
                "s": "Stop the run and quit; what was measured is kept",
                "d": "Detach: quit and let the run go on",
            }
            self.push_screen(Ask("The run is still going", answers), self._leave)
        else:
            self._leave("s")  # Ctrl-C twice means stop, as everywhere

    def _leave(self, answer: str | None) -> None:
        if answer == "d":
            self.session.detach()
        if answer in ("s", "d"):
            self.exit()


def _first_screen(options: Options, session: Session) -> Callable[[], Screen[None]]:
    if session.run is not None:
        from benchtui.tui.watch.screen import RunScreen

        session.run.read_plan()
        return partial(RunScreen, session.run, session)
    from benchtui.tui.pick.draft import open_draft
    from benchtui.tui.pick.screen import PickScreen

    return partial(PickScreen, open_draft(options), session)


def run_tui(
    options: Options,
    *,
    ascii_only: bool = False,
    attach: RunDir | None = None,
    remark: str | None = None,
) -> int:
    """Show the TUI until the user leaves it. The result is the last run's exit code, or 0."""
    ascii_only = ascii_only or "utf" not in (sys.stdout.encoding or "").lower()
    for name in ("COLUMNS", "LINES"):  # if exported, Textual would take them over the real size
        os.environ.pop(name, None)
    app = BenchApp(options, ascii_only=ascii_only, attach=attach)

    def hang_up(number: int, frame: object) -> None:
        # There is no terminal left to restore or print to, and writing to it can block.
        app.session.stop()
        os._exit(128 + number)

    async def show() -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, app.exit)
        if remark:
            app.call_later(app.notify, remark, severity="warning", timeout=20, markup=False)
        await app.run_async()

    signal.signal(signal.SIGHUP, hang_up)
    sys.setswitchinterval(0.001)  # a key must not queue behind a thread that reads or plans
    gc.freeze()  # nor behind a collection that walks a suite of 10,000 entries
    asyncio.run(show())
    words, code = app.session.close(crashed=bool(app.return_code))
    with contextlib.suppress(OSError):
        print(to_ascii(words) if ascii_only else words, end="", flush=True)
    return code or app.return_code or 0
