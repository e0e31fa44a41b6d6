"""How long an epoch goes on, such that all ranks take the same number of steps."""

from __future__ import annotations

import sys
import time
from typing import Callable

# An epoch this close to its length is not worth another round of steps.
_CLOSE_ENOUGH = 0.8


class Pace:
    """Bounds epochs by steps, by seconds, or by whichever comes first.

    A process on its own watches the clock. Ranks in lockstep cannot, as their clocks would stop
    them at different steps, and a vote at every step would be measured too. They plan a number of
    steps from the time that the slowest rank took so far, which `agree` tells them all.
    """

    def __init__(
        self,
        steps: int | None,
        seconds: float | None,
        wait: Callable[[], None],
        agree: Callable[[float], float] | None = None,
    ) -> None:
        self._steps = steps or sys.maxsize
        self._seconds = seconds
        self._wait = wait
        self._agree = agree
        self._step_seconds = float("inf")
        self._steps_seen = 0

    def epoch(self, step: Callable[[], object]) -> tuple[int, float]:
        """Take one epoch's steps. Give their number, and the seconds until the device was done."""
        start = time.perf_counter()
        if self._seconds is not None and self._agree is not None:
            done = self._as_planned(step, start, self._seconds, self._agree)
        else:
            deadline = start + (self._seconds or float("inf"))
            done = 0
            while done == 0 or (done < self._steps and time.perf_counter() < deadline):
                step()
                done += 1
            self._wait()
        return done, time.perf_counter() - start

    def _as_planned(
        self,
        step: Callable[[], object],
        start: float,
        seconds: float,
        agree: Callable[[float], float],
    ) -> int:
        done, elapsed = 0, 0.0
        while done < self._steps and elapsed < _CLOSE_ENOUGH * seconds:
            fitting = round((seconds - elapsed) / self._step_seconds)
            if done and not fitting:
                break
            # A few quick steps, as from a loader's full queue, are not trusted far.
            planned = max(1, min(fitting, 4 * self._steps_seen, self._steps - done))
            for _ in range(planned):
                step()
            self._wait()
            before, elapsed = elapsed, agree(time.perf_counter() - start)
            self._step_seconds = max(elapsed - before, 1e-9) / planned
            self._steps_seen += planned
            done += planned
        return done
