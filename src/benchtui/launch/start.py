"""Creating a run directory and starting its supervisor."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Literal

from benchtui.errors import InputError
from benchtui.plan.model import Plan
from benchtui.rundir import history
from benchtui.rundir.control import claim
from benchtui.rundir.layout import RunDir, file_name, replace_file
from benchtui.rundir.writer import document

# What ends the run unless it is detached: the caller's death, its terminal's hang-up, or nothing.
Tie = Literal["parent", "terminal", "none"]

# Not `-m`, which would let a user's own select.py or random.py hide the standard library's.
_ENTRY = """import sys; sys.path[:] = filter(None, sys.path)
from benchtui.launch.supervise import main; main()"""


def start(plan: Plan, *, out: str | None, baseline: str | None, tie: Tie) -> RunDir:
    from benchtui.export import bash

    earlier = _baseline(baseline)
    script = bash.render(plan)
    wanted = Path(out).expanduser() if out else history.RUNS
    try:
        run = RunDir(_given_folder(wanted) if out else _new_folder(plan.suite))
        lock = claim(run)
        try:
            if earlier:
                replace_file(run.baseline, earlier)
            replace_file(run.plan, document(plan))
            replace_file(run.script, script)
            run.script.chmod(run.script.stat().st_mode | 0o100)
            _spawn(run, lock, tie)
        finally:
            os.close(lock)
    except OSError as error:
        raise InputError(
            f"{wanted}: cannot write the run directory: {error.strerror}. "
            "Choose another folder with --out."
        ) from None
    history.remember(run)
    return run


def _baseline(name: str | None) -> str | None:
    if name is None:
        return None
    from benchtui.reports.document import load

    return json.dumps(load(name), indent=1) + "\n"


def _given_folder(path: Path) -> Path:
    path.mkdir(parents=True, exist_ok=True)
    if any(path.iterdir()):
        raise InputError(f"{path}: the folder is not empty. Give --out a new or empty one.")
    return path


def _new_folder(suite: str) -> Path:
    history.RUNS.mkdir(exist_ok=True)
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{file_name(suite)}"
    for suffix in itertools.chain([""], map("-{}".format, itertools.count(2))):
        with contextlib.suppress(FileExistsError):
            (path := history.RUNS / f"{stem}{suffix}").mkdir()
            break
    return path


def _spawn(run: RunDir, lock: int, tie: Tie) -> None:
    lifeline = None
    if tie == "terminal" and os.isatty(0):
        lifeline = os.dup(0)
    elif tie != "none":
        lifeline, _held_until_we_die = os.pipe()
    descriptors = [lock] if lifeline is None else [lock, lifeline]
    try:
        supervisor = subprocess.Popen(
            [sys.executable, "-c", _ENTRY, run.path.resolve(), *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=descriptors,
            start_new_session=True,
        )
    finally:
        if lifeline is not None:
            os.close(lifeline)
    threading.Thread(target=supervisor.wait, daemon=True).start()  # leaves no zombie
