"""Finding earlier runs."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from benchtui.errors import InputError
from benchtui.rundir.layout import RunDir

RUNS = Path("runs")


def state_folder() -> Path:
    """Where benchtui remembers things between runs."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "benchtui"


def remember(run: RunDir) -> None:
    """Note a run, so that it is found wherever --out put it. A read-only home is no error."""
    with contextlib.suppress(OSError):
        state_folder().mkdir(parents=True, exist_ok=True)
        with (state_folder() / "runs").open("ab") as file:
            file.write(os.fsencode(run.path.resolve()) + b"\n")


def list_runs() -> list[RunDir]:
    """The runs under ./runs and those started elsewhere by this user, newest first."""
    paths: set[Path] = set()
    with contextlib.suppress(OSError):
        paths.update(path.resolve() for path in RUNS.iterdir())
    with contextlib.suppress(OSError):
        lines = (state_folder() / "runs").read_bytes().splitlines()
        paths.update(Path(os.fsdecode(line)) for line in lines[-500:])
    dated = []
    for path in paths:
        with contextlib.suppress(OSError, ValueError):
            dated.append((RunDir(path).plan.stat().st_mtime_ns, path))
    return [RunDir(path) for _, path in sorted(dated, reverse=True)]


def find_run(name: str | None) -> RunDir:
    """The run at a path or with a name under ./runs; without either, the latest."""
    if name is None:
        runs = list_runs()
        if not runs:
            raise InputError(
                "There is no run yet. Start one with `benchtui run`, or name a folder."
            )
        here = Path.cwd().resolve()
        return next((run for run in runs if run.path.is_relative_to(here)), runs[0])
    for path in (Path(name).expanduser(), RUNS / name):
        if path.is_dir():
            return RunDir(path)
    raise InputError(
        f"{name}: no such run directory. Runs are under ./runs unless --out was given."
    )
