"""benchtui run"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from benchtui.cli.options import common_options, run_options

if TYPE_CHECKING:
    from benchtui.launch.options import Options


@click.command()
@click.option("--detach", is_flag=True, help="Print the run directory and return at once.")
@click.option("--rerun-failed", metavar="RUN", help="Run what failed in an earlier run.")
@run_options
@common_options
def command(options: Options, detach: bool, rerun_failed: str | None) -> None:
    """Run benchmarks without the UI.

    The exit code is 0 if all passed, 1 on a failure, 2 on bad input and 130 if stopped.
    `benchtui run -- python train.py` runs one program with no suite file.
    """
    from benchtui.cli.follow import run_and_watch, run_detached
    from benchtui.launch.prepare import make_plan, read_cluster, read_suite

    baseline = options.baseline
    if rerun_failed:
        from benchtui.launch.rerun import rerun_failed as plan_again
        from benchtui.rundir.history import find_run

        earlier = find_run(rerun_failed)
        plan = plan_again(earlier, options)
        if baseline is None:
            baseline = earlier.baseline_option()
        if not plan.benchmarks:
            click.echo(f"Nothing failed in {rerun_failed}, so there is nothing to run.", err=True)
            sys.exit(1)
    else:
        plan = make_plan(options, read_suite(options), read_cluster(options))
    runner = run_detached if detach else run_and_watch
    sys.exit(runner(plan, out=options.out, baseline=baseline))
