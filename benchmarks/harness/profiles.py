"""--profile: where a step's time goes."""

from __future__ import annotations

import cProfile
import io
import pstats
import tempfile
from pathlib import Path
from typing import Callable

import torch

from harness.device import synchronize
from harness.job import Job

_TOP = 20
_TRACED_STEPS = 3


def start_profile(job: Job, step: Callable[[], object]) -> None:
    """Profile all the epochs with cProfile, or a few extra steps with torch's heavier tracer."""
    folder = job.args.output or Path(tempfile.mkdtemp(prefix="profile-", dir=job.scratch))
    if job.args.profile == "cprofile":
        job.report.note("cProfile was on during the measurement, and slows Python code.")
        profile = cProfile.Profile()
        job.cleanup.callback(_save_cprofile, job, profile, folder)
        profile.enable()
        return
    with torch.profiler.profile() as trace:
        for _ in range(_TRACED_STEPS):
            step()
        synchronize(job.device)
    raw = folder / "profile.trace.json.gz"
    trace.export_chrome_trace(str(raw))
    order = "self_device_time_total" if job.on_gpu else "self_cpu_time_total"
    _show(job, trace.key_averages().table(sort_by=order, row_limit=_TOP), raw)


def _save_cprofile(job: Job, profile: cProfile.Profile, folder: Path) -> None:
    profile.disable()
    raw = folder / "profile.prof"
    profile.dump_stats(raw)
    text = io.StringIO()
    pstats.Stats(profile, stream=text).strip_dirs().sort_stats("tottime").print_stats(_TOP)
    _show(job, text.getvalue(), raw)


def _show(job: Job, top: str, raw: Path) -> None:
    raw.with_name("profile.txt").write_text(top, encoding="utf-8")
    job.report.say(f"profile saved as {raw}\n{top.rstrip()}")
