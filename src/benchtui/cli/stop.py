"""benchtui stop"""

from __future__ import annotations

import sys
import time

import click

_PATIENCE_SECONDS = 90


@click.command()
@click.argument("run", required=False, type=click.Path(readable=False))
def command(run: str | None) -> None:
    """Stop a run, and wait until its nodes are clean. [default: the latest]"""
    from benchtui.rundir.control import is_alive, request_stop
    from benchtui.rundir.history import find_run, list_runs
    from benchtui.text import one_line

    found = find_run(run)
    name = one_line(str(found.path))
    if not is_alive(found):
        found.read_plan()
        click.echo(f"{name} is not running.")
        for other in filter(is_alive, list_runs() if run is None else ()):
            click.echo(f"{one_line(str(other.path))} still is: name it to stop it.")
        return
    request_stop(found)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while is_alive(found):
        if time.monotonic() > deadline:
            click.echo(
                f"{name} has not stopped in {_PATIENCE_SECONDS} s. It may be suspended; "
                "the first line of events.jsonl has its supervisor's host and pid.",
                err=True,
            )
            sys.exit(1)
        time.sleep(0.05)
    click.echo(f"{name} is stopped. All that it measured is kept: see `benchtui report`.")
