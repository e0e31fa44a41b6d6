"""Follows a run to its end and stores its summary, so that the run is judged only once.

A launcher that has watched its run holds nearly all of the verdict by the time it ends. The
supervisor would have to read everything again, and does so only if no launcher does this.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Protocol

from benchtui.launch.spawn import SupervisorProcess
from benchtui.reports.document import pieces
from benchtui.results.follow import Follower
from benchtui.results.summary import Summary
from benchtui.rundir import control
from benchtui.rundir.layout import RunDir, replace_file

# A measurement should be shown within a second of being written.
_REFRESH_SECONDS = 0.5
# A console may share its cores with a benchmark, and judging each sample alone doubles its CPU.
_SAMPLE_DELAY_SECONDS = 5.0


class Display(Protocol):
    """Shows a run while it goes on."""

    def show(self, summary: Summary) -> None:
        """Show a new summary."""

    def tick(self) -> None:
        """Move the clock on, while there is nothing new."""


def follow_own(
    run: RunDir, supervisor: SupervisorProcess, display: Display | None = None
) -> Summary:
    """Follow a run that we started until it is over, and store and return its summary."""
    follower = Follower(run, sample_delay=_SAMPLE_DELAY_SECONDS)
    while not supervisor.ended.is_set():
        changed = follower.poll(_REFRESH_SECONDS)
        _update(display, follower, changed=changed)
        if not follower.behind:
            supervisor.ended.wait(follower.pause(_REFRESH_SECONDS))

    if follower.behind:
        # This pass over the files began before the end, so it may miss the last lines.
        _read_to_the_end(follower, supervisor)
    _read_to_the_end(follower, supervisor)
    summary = follower.summary()
    if summary.verdict == "running":
        # There is no `end` event: the supervisor is dying, or could not write it. Only its lock
        # can tell the judge that the run is over, and it keeps that while it waits for us.
        supervisor.release()
        summary = _follow_while_alive(follower, display)

    store_summary(run, summary, supervisor)
    control.wait_for_lock(run)
    return summary


def follow_other(run: RunDir, display: Display) -> Summary:
    """Follow a run that another process started until it is over, and return its summary."""
    return _follow_while_alive(Follower(run, sample_delay=_SAMPLE_DELAY_SECONDS), display)


def store_summary(run: RunDir, summary: Summary, supervisor: SupervisorProcess) -> None:
    """Write a finished run's summary.json, and let its supervisor mark the run as over."""

    def text() -> Iterator[str]:
        for piece in pieces(summary):
            supervisor.keep_waiting()
            yield piece

    try:
        # It is there already if we were suspended or blocked, and the supervisor gave up on us.
        if not os.path.exists(run.summary):
            with contextlib.suppress(OSError):  # the supervisor will try too
                replace_file(run.summary, text())
    finally:
        supervisor.release()


def _update(display: Display | None, follower: Follower, *, changed: bool) -> None:
    if display is None:
        return
    if changed:
        display.show(follower.summary())
    else:
        display.tick()


def _read_to_the_end(follower: Follower, supervisor: SupervisorProcess) -> None:
    """Complete one pass over the run's files, while the supervisor waits."""
    while True:
        follower.poll(_REFRESH_SECONDS)
        supervisor.keep_waiting()
        if not follower.behind:
            return


def _follow_while_alive(follower: Follower, display: Display | None) -> Summary:
    """Read the run until its supervisor is gone, and return the final summary."""
    unlocked = threading.Event()

    def wait_for_lock() -> None:
        control.wait_for_lock(follower.run)
        unlocked.set()

    threading.Thread(target=wait_for_lock, daemon=True).start()
    while True:
        # A pass is known to be the last only if the run was over before the pass began.
        if not follower.behind:
            alive = control.is_alive(follower.run)
        changed = follower.poll(_REFRESH_SECONDS)
        if not alive and not follower.behind:
            return follower.summary()
        _update(display, follower, changed=changed)
        if not follower.behind and unlocked.wait(follower.pause(_REFRESH_SECONDS)):
            # From another host the lock may look free all along, and must not make us spin.
            unlocked.clear()
