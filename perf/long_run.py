"""The supervisor's memory over a day, and the time that `report` takes on large runs.

For the day, this file stands in for a node's Python and replays an agent's messages at full speed.
"""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import psutil

from benchtui.agent.protocol import inventory, orders, reports, wire
from benchtui.cluster.model import Cluster, Node
from benchtui.launch.start import start
from benchtui.plan.model import Environment, Plan
from benchtui.rundir.control import is_alive
from benchtui.suite.model import Benchmark
from perf.measuring import BENCHTUI, MB, Row, by_turns, command
from perf.synthetic_run import Shape, write_run

T = TypeVar("T")

_DAY = 86_400
_GPUS = 8


def rows(folder: Path) -> Iterator[Row]:
    yield _day(folder)
    for hours in (1, 10):
        write_run(folder / f"{hours}h", Shape(seconds=3600 * hours))
    commands = (command(BENCHTUI, "report", f"{h}h", cwd=folder, codes=(1,)) for h in (1, 10))
    short, long = by_turns(*commands, rounds=3)
    shutil.rmtree(folder / "10h")
    yield Row("`report` on 64 nodes × 8 GPUs × 1 hour", short, 10, " s")
    yield Row(
        "The same on 10 hours, of that (linear is 10)", long / short, 11, "×", f"{long:.0f} s"
    )


def _day(folder: Path) -> Row:
    python = folder / "replay"
    python.write_text(f"#!/bin/sh\ncd '{Path.cwd()}' && exec '{sys.executable}' -m {__name__}\n")
    python.chmod(0o755)
    benchmark = Benchmark("simulated", ("true",), max_duration=None)
    cluster, environment = Cluster((Node("here", "local"),)), Environment(str(python), "/nowhere")
    plan = Plan("simulated", None, (benchmark,), cluster, environment)
    run = start(plan, out=str(folder / "day"), baseline=None, tie="parent")
    (supervisor,) = psutil.Process().children()
    sizes = []
    while is_alive(run):
        if run.telemetry("here").exists():
            sizes.append(supervisor.memory_info().rss / MB)
        time.sleep(0.05)
    assert run.telemetry("here").read_bytes().count(b"\n") == _DAY
    detail = f"{sizes[len(sizes) // 10]:.0f} MB early on; the peak includes the final judging"
    return Row("The supervisor's peak over a replayed day", max(sizes), 150, " MB", detail)


def _replay() -> None:
    """Speak as an agent does that runs one benchmark on each GPU for a day."""
    cards = tuple(inventory.Gpu(n, str(n), name="Simulated", memory=80000) for n in range(_GPUS))
    host = inventory.Host("here", (), (0,), (), None, None, kernel="", python="")
    found = inventory.Inventory(host, inventory.Driver(), cards)
    _say(reports.PythonFound(bytecode="", has_nvml=False))
    _hear_second_stage()
    _say(reports.Hello(found, needs_workloads=False, may_have_other_gpus=False))

    ids = [_hear(orders.Start).id for _ in cards]
    for name in ids:
        _say(reports.Started(name, pid=0, clock=0))
    readings = {"load": [0.97] * _GPUS, "mem_used": [60000] * _GPUS, "power": [600] * _GPUS}
    for second in range(_DAY):
        _say(reports.Sample(wire.compact_json({"t": second, "gpus": readings})))
        if second % 10 == 9:
            for name in ids:
                _say(reports.Records(name, f'{{"items":7200,"seconds":10,"t":{second}}}\n'))
    for name in ids:
        _say(reports.Ended(name, exit=0, clock=_DAY))
    _hear(orders.Quit)


def _say(report: reports.Report) -> None:
    sys.stdout.buffer.write(wire.encode(report))


def _hear_second_stage() -> None:
    """Pass over the three lines that hold the agent's code, its folder and its settings."""
    sys.stdout.flush()
    for _ in range(3):
        sys.stdin.buffer.readline()


def _hear(kind: type[T]) -> T:
    """Wait for the next order of this kind."""
    sys.stdout.flush()
    heard = map(wire.decode_order, sys.stdin.buffer)
    return next(order for order in heard if isinstance(order, kind))


if __name__ == "__main__":
    _replay()
