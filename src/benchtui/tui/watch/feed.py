"""Summaries of a run as it grows, read off the thread that draws."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import AsyncIterator

from benchtui.results.follow import Follower
from benchtui.results.summary import Summary
from benchtui.rundir.control import is_alive
from benchtui.rundir.layout import RunDir
from benchtui.tui.widgets.work import off_screen

# A measurement is on screen within a second. Inside that bound, a run that is costly to read is
# read less often.
_SHORTEST_PAUSE = 0.4
_USUAL_PAUSE = 0.85
_PAUSE_PER_SECOND_OF_WORK = 60
# Hundreds of GPUs cannot be read that often within this share of a core, and so wait longer.
_MOST_SHARE_OF_A_CORE = 0.03
_LONGEST_PAUSE = 4.0
_CLOCK_TICK = 1.0  # the elapsed time moves on this often, even where nothing else does


async def summaries(run: RunDir) -> AsyncIterator[Summary]:
    """Yield a summary whenever there is news, up to the final one. Raises InputError."""
    reader = await off_screen(lambda: _Reader(run))
    follower = reader.follower
    while True:
        summary = await off_screen(reader.read)
        if summary is not None:
            yield summary
            if summary.verdict != "running" and not follower.behind:
                return
        if not follower.behind:
            await asyncio.sleep(reader.pause())


class _Reader:
    """Reads a run in steps, and keeps track of what that costs."""

    def __init__(self, run: RunDir) -> None:
        self.follower = Follower(run)
        self._was_alive = is_alive(run)
        self._summarised_at = 0.0
        self._work_seconds = 0.0  # the CPU time of the last step that made a summary

    def read(self) -> Summary | None:
        """Read what is new, and return a summary if one is due."""
        began = time.thread_time()
        if self._was_alive:
            changed = self.follower.poll()
        else:
            changed = self.follower.poll(math.inf)  # half of it would look like a running run
        while self.follower.behind and not self._clock_has_ticked():
            self.follower.poll()

        if not changed and not self._clock_has_ticked():
            return None
        summary = self.follower.summary()
        if self._summarised_at:  # the first one reads all that came before, and so says little
            self._work_seconds = time.thread_time() - began
        self._summarised_at = time.monotonic()
        return summary

    def pause(self) -> float:
        """Return the seconds to wait before the next step."""
        work = self._work_seconds
        within_a_second = min(_USUAL_PAUSE, work * _PAUSE_PER_SECOND_OF_WORK)
        within_the_share = min(_LONGEST_PAUSE, work / _MOST_SHARE_OF_A_CORE)
        return self.follower.pause(max(_SHORTEST_PAUSE, within_a_second, within_the_share))

    def _clock_has_ticked(self) -> bool:
        return time.monotonic() - self._summarised_at >= _CLOCK_TICK
