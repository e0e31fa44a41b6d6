"""Which run this TUI answers for, from its start to the words printed after the screen closes."""

from __future__ import annotations

import contextlib
import shlex
import threading
import time
from typing import TYPE_CHECKING

from benchtui.errors import InputError
from benchtui.rundir import control
from benchtui.rundir.layout import RunDir
from benchtui.text import printable

if TYPE_CHECKING:
    from benchtui.plan.model import Plan
    from benchtui.results.summary import Summary


class Session:
    def __init__(self, out: str | None = None, attached: RunDir | None = None) -> None:
        self.run = attached  # the last one that was started here, or the one attached to
        self.tied = False  # whether it ends with us
        self.ending: Summary | None = None  # its verdict, if a screen has read it
        self._out = out
        self._starting = threading.Lock()

    @property
    def busy(self) -> bool:
        """Whether quitting now would stop a run."""
        return self.tied and self.run is not None and control.is_alive(self.run)

    def start(self, plan: Plan, baseline: str | None) -> RunDir:
        """Blocks until the supervisor is up."""
        from benchtui.launch.start import start

        with self._starting:
            if self.busy:
                raise InputError("A run is still going. Stop it or let it end first.")
            run = start(plan, out=self._out, baseline=baseline, tie="terminal")
            self.run, self.tied, self.ending, self._out = run, True, None, None
            return run

    def detach(self) -> None:
        if self.run is not None and self.tied:
            control.request_detach(self.run)
            self.tied = False

    def stop(self) -> None:
        if self.run is not None and self.tied:
            with contextlib.suppress(InputError):
                control.request_stop(self.run)

    def close(self, *, crashed: bool = False) -> tuple[str, int]:
        """Stop what ends with us. The result is how the last run stands, and its exit code."""
        with self._starting:
            if not crashed:  # a fault of the screen must not cost the measurement
                self.stop()
                self._wait_for_end()
        if self.run is None:
            return "", 0
        if control.is_alive(self.run):
            path = printable(shlex.quote(str(self.run.path)))
            return f"The run goes on.\n  benchtui attach {path}\n  benchtui stop {path}\n", 0
        from benchtui.reports.formats import render
        from benchtui.results.follow import judge

        try:
            summary = self.ending or judge(self.run)
        except InputError as error:
            return f"{printable(str(error))}\n", 2
        return render(summary, "text"), summary.exit_code

    def _wait_for_end(self) -> None:
        with contextlib.suppress(KeyboardInterrupt):
            while self.busy:
                time.sleep(0.05)
