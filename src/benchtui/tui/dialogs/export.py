"""The selection as bash, sbatch, Kubernetes or one command line, to save or copy."""

from __future__ import annotations

import asyncio
import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from benchtui.errors import InputError
from benchtui.export.formats import Batch, render
from benchtui.launch.options import Options
from benchtui.launch.timing import earlier_durations
from benchtui.plan.model import Plan
from benchtui.rundir.layout import file_name
from benchtui.tui.dialogs.frame import Dialog
from benchtui.tui.dialogs.save import Save
from benchtui.tui.widgets.bars import Notice, Tabs
from benchtui.tui.widgets.form import Field, Labelled
from benchtui.tui.widgets.listing import Listing
from benchtui.tui.widgets.work import off_screen, restart

Source = Callable[[], tuple[Plan, Sequence[str]]]  # the plan, and its `benchtui run` words

# tab: format, file suffix, language
_TABS = {
    "bash": ("bash", ".sh", "bash"),
    "sbatch": ("sbatch", ".sbatch", "bash"),
    "Kubernetes": ("k8s", ".k8s.yaml", "yaml"),
    "command": ("", "-run.sh", "bash"),
}


def command_line(plan: Plan, baseline: str | None) -> tuple[str, ...]:
    """The `benchtui run …` of a plan that was read from a run directory."""
    names = [benchmark.repeat_of or benchmark.name for benchmark in plan.benchmarks]
    repeat = max(
        names.count(benchmark.name) for benchmark in plan.runnable[:1] or plan.benchmarks[:1]
    )
    select = tuple(f"name:{name}" for name in dict.fromkeys(names)) if plan.suite_path else ()
    options = Options.from_sources(plan.options)
    return replace(
        options,
        config=options.config or plan.suite_path,
        select=select,
        repeat=repeat,
        profile=plan.profile,
        baseline=baseline and os.path.abspath(baseline),
    ).command_line()


class Export(Dialog[None]):
    AUTO_FOCUS = "Listing"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "turn(-1)", show=False),
        Binding("right", "turn(1)", "format", key_display="←→"),
        Binding("s", "save", "save"),
        Binding("c", "copy", "copy"),
    ]

    def __init__(self, source: Source, baseline: str | None, gpus: Iterable[int]) -> None:
        """`gpus` has the number in use on each node, where the nodes have answered."""
        super().__init__("Export")
        self._source, self._baseline = source, baseline and os.path.abspath(baseline)
        self._tabs, self._listing, self._notice = Tabs(*_TABS), Listing(), Notice()
        self._image = Field(hint="a container image that holds benchtui and torch")
        self._node_count, self._gpus = (
            Field(hint="as now"),
            Field(str(min(gpus, default=0) or ""), "as in this job, else 1"),
        )
        self._sbatch = Field(hint="such as --partition=gpu --time=30")
        self._rows = {
            Labelled("image", self._image): ("Kubernetes",),
            Labelled("nodes", self._node_count): ("sbatch", "Kubernetes"),
            Labelled("GPUs per node", self._gpus): ("sbatch", "Kubernetes"),
            Labelled("sbatch options", self._sbatch): ("sbatch",),
        }
        self._file = ""

    def body(self) -> ComposeResult:
        yield self._tabs
        yield from self._rows
        yield self._notice
        yield self._listing

    def on_mount(self) -> None:
        self.on_tabs_chosen()

    def on_tabs_chosen(self) -> None:
        for row, tabs in self._rows.items():
            row.display = self._tabs.current in tabs
        self.set_focus(self._listing)
        self._listing.top = 0
        self._remake(0)

    def on_input_changed(self) -> None:
        self._remake(0.15)

    def on_input_submitted(self) -> None:
        self.set_focus(self._listing)

    def _remake(self, delay: float) -> None:
        self._file = ""  # what is on the screen is stale, and must not be saved
        restart(self, partial(self._make, delay))

    async def _make(self, delay: float) -> None:
        await asyncio.sleep(delay)
        format, suffix, language = _TABS[self._tabs.current]
        try:
            name, text = await off_screen(partial(self._render_text, format))
        except InputError as error:
            self._notice.show(("warn", str(error)))
            self._listing.show("", language)
        else:
            self._file = file_name(name) + suffix
            self._notice.show()
            self._listing.show(text, language)
        self.refresh_bindings()

    def _render_text(self, format: str) -> tuple[str, str]:
        plan, words = self._source()
        if not format:
            return plan.suite, shlex.join(words) + "\n"
        if format == "bash":
            return plan.suite, render(plan, format, Batch(baseline=self._baseline))
        if format == "k8s" and not self._image.value.strip():
            raise InputError("Kubernetes needs an image. Press tab, and type its name.")
        try:
            options = tuple(shlex.split(self._sbatch.value))
        except ValueError as error:
            raise InputError(f"sbatch options: {error}. Quote words as in a shell.") from None
        batch = Batch(
            num_nodes=_number("nodes", self._node_count.value, 1),
            gpus_per_node=_number("GPUs per node", self._gpus.value, 0),
            sbatch_options=options if format == "sbatch" else (),
            image=self._image.value.strip() or None,
            baseline=self._baseline,
            earlier=earlier_durations(plan.suite),
        )
        return plan.suite, render(plan, format, batch)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._file) if action in ("save", "copy") else True

    def action_turn(self, step: int) -> None:
        self._tabs.turn(step)

    def action_save(self) -> None:
        text, script = self._listing.text, self._tabs.current != "Kubernetes"
        self.app.push_screen(Save(self._file, lambda: text, executable=script))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._listing.text.encode(errors="replace").decode())
        self.notify("Sent to the terminal's clipboard. tmux may drop it; s saves to a file.")


def _number(label: str, text: str, least: int) -> int | None:
    if not text.strip():
        return None
    if not text.strip().isdecimal() or len(text) > 6 or int(text) < least:
        raise InputError(f"{label}: write a whole number from {least} up, or leave it empty.")
    return int(text)
