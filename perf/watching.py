"""CPU and memory of the supervisor and agent, beside a sleeping benchmark and a flooding one."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import psutil

from perf.measuring import BENCHTUI, MB, Row
from tests.testbed import nvml

_WATCHED_SECONDS = 30
_RECORDS = 1_000_000
_PRINTER = f"""
import os, time
lines = b'{{"items": 1, "seconds": 1}}\\n' * 1000
began = time.monotonic()
with open(os.environ["BENCHTUI_METRICS"], "ab", buffering=0) as file:
    for turn in range({_RECORDS} // 1000):
        time.sleep(max(0, began + turn / 100 - time.monotonic()))
        file.write(lines)
"""


def rows(folder: Path) -> Iterator[Row]:
    yield from _sleeping(folder)
    line = "x" * 99
    yield from _flood(folder, "1 GB of output", f"head -c 1000000000 < <(yes {line})", 0)
    yield from _flood(folder, "100,000 records a second", ["python", "-c", _PRINTER], _RECORDS)


@contextlib.contextmanager
def _running(
    folder: Path, out: str, command: object, env: dict[str, str]
) -> Iterator[tuple[subprocess.Popen[bytes], dict[str, psutil.Process]]]:
    entry = {"command": command, "metrics": "none", "validation": {"gpu_mem": False}}
    (folder / "benchtui.yaml").write_text(json.dumps({"b": entry}))
    arguments = [BENCHTUI, "run", "--out", out]
    with subprocess.Popen(
        arguments, cwd=folder, env={**os.environ, **env}, stdout=subprocess.DEVNULL
    ) as launcher:
        ours = [psutil.Process(launcher.pid)]
        while len(ours) < 4:
            ours += ours[-1].children()[:1]
            time.sleep(0.01)
        yield launcher, dict(zip(("console", "supervisor", "guard", "agent"), ours, strict=True))


def _cpu_seconds(process: psutil.Process) -> float:
    tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")  # finer than the clock's ticks
    return sum(int(path.read_text().split()[0]) for path in tasks) / 1e9


def _sleeping(folder: Path) -> Iterator[Row]:
    (folder / "gpus.txt").write_text("gpus = 8\n")
    env = {"LD_LIBRARY_PATH": str(nvml.build(folder)), "FAKE_NVML": str(folder / "gpus.txt")}
    with _running(folder, "sleeping", ["sleep", str(_WATCHED_SECONDS + 8)], env) as (_, ours):
        time.sleep(5)
        before = {name: _cpu_seconds(process) for name, process in ours.items()}
        time.sleep(_WATCHED_SECONDS)
        share = {n: 100 * (_cpu_seconds(p) - before[n]) / _WATCHED_SECONDS for n, p in ours.items()}
        memory = {name: process.memory_info().rss / MB for name, process in ours.items()}
    parts = ", ".join(f"{name} {value:.2f}%" for name, value in share.items())
    yield Row("CPU beside a sleeping benchmark, 8 GPUs", sum(share.values()), 1, "%", parts)
    agent = memory["agent"] + memory["guard"]
    yield Row(
        "Memory of the agent with its guard", agent, 40, " MB", f"guard {memory['guard']:.0f} MB"
    )
    yield Row("Memory of the supervisor", memory["supervisor"], 150, " MB")


def _flood(folder: Path, name: str, command: object, records: int) -> Iterator[Row]:
    peak: Counter[str] = Counter()
    began, out = time.monotonic(), f"flood-{records}"
    with _running(folder, out, command, {}) as (launcher, ours):
        while launcher.poll() is None:
            for role, process in ours.items():
                with contextlib.suppress(psutil.Error):
                    peak[role] = max(peak[role], process.memory_info().rss)
            time.sleep(0.05)
    (files,) = (folder / out / "procs").iterdir()
    kept = (files / "metrics.jsonl").read_bytes().count(b"\n")
    detail = (
        f"supervisor {peak['supervisor'] / MB:.0f} MB, console {peak['console'] / MB:.0f} MB, log "
        f"{(files / 'output.log').stat().st_size / MB:.1f} MB, {time.monotonic() - began:.1f} s"
    )
    yield Row(f"{name}: the agent's peak", (peak["agent"] + peak["guard"]) / MB, 40, " MB", detail)
    if records:
        yield Row(f"{name}: records lost", records - kept, 0, "", f"of {records:,}")
