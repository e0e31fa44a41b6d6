"""Starting a run, and following it without the UI."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable

from benchtui.launch.start import start
from benchtui.plan.model import Plan
from benchtui.rundir import control
from benchtui.rundir.layout import RunDir
from benchtui.text import one_line

_REFRESH_SECONDS = 0.5


def run_and_watch(plan: Plan, *, out: str | None = None, baseline: str | None = None) -> int:
    _check(plan)
    run: RunDir | None = None
    early: list[Callable[[RunDir], None]] = []

    def on_signal(number: int, _: object) -> None:
        request = control.request_hang_up if number == signal.SIGHUP else control.request_stop
        if run is None:
            early.append(request)
            return
        request(run)
        with contextlib.suppress(OSError):
            os.write(2, b"\nStopping: ending the processes on every node.\n")

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, on_signal)
    run = start(plan, out=out, baseline=baseline, tie="parent")
    for request in early:
        request(run)
    return watch(run)


def run_detached(plan: Plan, *, out: str | None = None, baseline: str | None = None) -> int:
    _check(plan)
    path = one_line(str(start(plan, out=out, baseline=baseline, tie="none").path))
    print(path)
    name = shlex.quote(path)
    hint = f"Watch it with `benchtui attach {name}`; end it with `benchtui stop {name}`."
    print(hint, file=sys.stderr)
    return 0


def watch(run: RunDir) -> int:
    """Show progress until the run is over, then its report. Returns the exit code."""
    from benchtui.cli.progress import Progress
    from benchtui.reports.text import render
    from benchtui.results.follow import Follower

    follower, progress, over = Follower(run), Progress(sys.stdout), threading.Event()

    def wake_at_the_end() -> None:
        control.wait_for_lock(run)
        over.set()

    threading.Thread(target=wake_at_the_end, daemon=True).start()
    while True:
        alive = control.is_alive(run)
        changed = follower.poll(_REFRESH_SECONDS)
        if not (alive or follower.behind):
            break
        if changed:
            progress.show(follower.summary())
        if not follower.behind and over.wait(_REFRESH_SECONDS):
            over.clear()
    summary = follower.summary()
    progress.finish(render(summary))
    return summary.exit_code


def _check(plan: Plan) -> None:
    if not plan.benchmarks:
        print("Nothing is selected: `benchtui list` shows what is enabled.", file=sys.stderr)
        sys.exit(1)
    if plan.cluster.allocation:
        if task := _spare_task(plan):
            print(f"Task {task} has nothing to do: task 0 runs on all the nodes.", file=sys.stderr)
            sys.exit(0)
        from benchtui.launch.timing import earlier_durations, time_warning

        if warning := time_warning(plan, earlier_durations(plan.suite)):
            print(f"warning: {warning}", file=sys.stderr, flush=True)


def _spare_task(plan: Plan) -> str | None:
    """`srun benchtui run` starts one for each task, and they would all share the same GPUs."""
    task, nodes = os.environ.get("SLURM_PROCID", "0"), plan.cluster.nodes
    first_here = os.environ.get("SLURM_LOCALID", "0") == "0"
    if task == "0" or (len(nodes) == 1 and (first_here or nodes[0].via == "local")):
        return None
    return task
