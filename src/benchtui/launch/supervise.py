"""The supervisor's process: run the plan in a run directory, then write its summary."""

from __future__ import annotations

import asyncio
import contextlib
import resource
import sys
from pathlib import Path

from benchtui.run.supervisor import Supervisor
from benchtui.rundir.control import Presence
from benchtui.rundir.layout import RunDir, replace_file


def main() -> None:
    """The arguments are the run directory, its lock's descriptor and, if tied, the lifeline's."""
    path, lock, *lifeline = sys.argv[1:]
    supervise(RunDir(Path(path)), int(lock), int(lifeline[0]) if lifeline else None)


def supervise(run: RunDir, lock: int, lifeline: int | None) -> None:
    presence = Presence(run, lock)
    plan = run.read_plan()
    _allow_descriptors(4 * len(plan.cluster.nodes) + 256)

    async def carry_out() -> None:
        await Supervisor(plan, run, presence, lifeline).run()
        # Still inside the loop, whose handlers keep a late signal from cutting this short.
        _write_summary(run)
        presence.close()

    asyncio.run(carry_out())


def _write_summary(run: RunDir) -> None:
    from benchtui.reports.formats import render
    from benchtui.results.follow import judge

    with contextlib.suppress(OSError):  # on a full disk, `benchtui report` can still judge it
        replace_file(run.summary, render(judge(run), "json"))


def _allow_descriptors(needed: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < needed:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (needed if hard < 0 else min(needed, hard), hard)
            )
