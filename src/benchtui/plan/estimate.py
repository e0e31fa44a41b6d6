"""How long a benchmark will take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from benchtui.suite.model import Benchmark

# Importing torch, building the model and warming up.
_START_UP_SECONDS = 15.0


def estimate(benchmark: Benchmark, earlier: Mapping[str, float]) -> float | None:
    """Seconds, from an earlier run or a built-in workload's own bounds; None if unknown."""
    if benchmark.skip:
        return 0.0
    seconds = earlier.get(benchmark.repeat_of or benchmark.name)
    if seconds is None and benchmark.workload:
        epochs, each = (_option(benchmark.command, flag) for flag in ("--epochs", "--seconds"))
        if epochs and each:
            seconds = _START_UP_SECONDS + epochs * each
    if seconds is None or benchmark.max_duration is None:
        return seconds
    return min(seconds, benchmark.max_duration)


def _option(command: Sequence[str], flag: str) -> float | None:
    try:
        return float(command[command.index(flag) + 1])
    except (ValueError, IndexError):
        return None
