"""Whether a plan fits in the time that the allocation has left."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Mapping

from benchtui.errors import InputError
from benchtui.plan.estimate import estimate
from benchtui.plan.model import Plan
from benchtui.rundir.history import list_runs
from benchtui.rundir.layout import read_document
from benchtui.text import count, duration

_RUNS_CONSULTED = 20


def earlier_durations(suite_name: str) -> dict[str, float]:
    """The seconds that each benchmark took when it last passed."""
    durations: dict[str, float] = {}
    for run in list_runs()[:_RUNS_CONSULTED]:
        with contextlib.suppress(InputError):
            if (read_document(run.plan) or {}).get("suite") != suite_name:
                continue
            for result in (read_document(run.summary) or {}).get("benchmarks", ()):
                if result.get("status") == "pass" and result.get("seconds"):
                    durations.setdefault(result["name"], result["seconds"])
    return durations


def time_warning(plan: Plan, earlier: Mapping[str, float]) -> str | None:
    allocation = plan.cluster.allocation
    if allocation is None or allocation.ends_at is None:
        return None
    left = allocation.ends_at - time.time()
    estimates = [(benchmark, estimate(benchmark, earlier)) for benchmark in plan.runnable]
    known = sum(seconds for _, seconds in estimates if seconds)
    limits = [benchmark.max_duration or 0 for benchmark, seconds in estimates if seconds is None]
    if known > left:
        need = f"will not fit: it needs about {duration(known)}"
    elif known + sum(limits) > left:
        need = (
            f"may not fit: with {count(len(limits), 'benchmark')} of unknown length it can take "
            f"up to {duration(known + sum(limits))}"
        )
    else:
        return None
    return (
        f"The plan {need}, and job {allocation.job_id} has {duration(left)} left. "
        "The run will be stopped shortly before the job ends."
    )
