"""`repeat` timings of `number` calls each, for workloads that time one operation."""

from __future__ import annotations

import time
from typing import Callable

from harness.device import synchronize
from harness.job import Job

# Calibration trusts a timing once it is this share of the length that it aims for.
_TRUSTED = 0.25


def time_calls(job: Job, call: Callable[[], object], number: int) -> float:
    """Give the seconds from an idle device until it has finished `number` calls."""
    synchronize(job.device)
    start = time.perf_counter()
    for _ in range(number):
        call()
    synchronize(job.device)
    return time.perf_counter() - start


def warm_up(
    job: Job,
    call: Callable[[], object],
    seconds: float,
    agree: Callable[[float], float] = float,
) -> int:
    """Get past start-up costs, and give --number, or else the calls that fill `seconds`."""
    time_calls(job, call, 1)
    asked: int | None = job.args.number
    if asked:
        return asked
    number = 1
    while (taken := agree(time_calls(job, call, number))) < _TRUSTED * seconds:
        number *= 4
    return max(1, round(number * seconds / taken))
