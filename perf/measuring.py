"""What the parts of `make bench` share: timing by turns, and rows for the table."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

BENCHTUI = str(Path(sys.executable).with_name("benchtui"))
MB = 1e6


class Row(NamedTuple):
    measure: str
    value: float
    limit: float
    unit: str
    detail: str = ""

    def __str__(self) -> str:
        verdict = "met" if self.value <= self.limit else "MISSED"
        figures = f"{self.value:.3g}{self.unit} | {self.limit:g}{self.unit}"
        return f"| {self.measure} | {figures} | {verdict} | {self.detail} |"


def command(*words: object, cwd: Path, codes: Sequence[int] = (0,)) -> Callable[[], None]:
    def run() -> None:
        result = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
        if result.returncode not in codes:
            sys.exit(f"{words[:2]} exited {result.returncode}:\n{result.stdout}{result.stderr}")

    return run


def by_turns(*tasks: Callable[[], None], rounds: int) -> list[float]:
    """Each task's median seconds. They take turns, after a round that warms the caches."""
    seconds: list[list[float]] = [[] for _ in tasks]
    for _ in range(rounds + 1):
        for times, task in zip(seconds, tasks, strict=True):
            began = time.perf_counter()
            task()
            times.append(time.perf_counter() - began)
    return [statistics.median(times[1:]) for times in seconds]


def ratio(measure: str, ours: float, theirs: float, limit: float) -> Row:
    return Row(measure, ours / theirs, limit, "×", f"{ours:.3g} s against {theirs:.3g} s")
