"""benchtui export"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from benchtui.cli.options import common_options
from benchtui.errors import InputError

if TYPE_CHECKING:
    from benchtui.export.batch import Batch
    from benchtui.launch.options import Options
    from benchtui.plan.model import Plan

_SIZE = ("num_nodes", "gpus_per_node", "cpus_per_node")
# The batch options that each format takes.
_TAKES = {
    "bash": (),
    "sbatch": (*_SIZE, "partition", "account", "time", "sbatch_options"),
    "k8s": (*_SIZE, "image"),
}
_ONE_OR_MORE = click.IntRange(1, 100_000)


@click.command()
@click.option(
    "--format", "kind", type=click.Choice(list(_TAKES)), default="bash", show_default=True
)
@click.option("-o", "--output", metavar="FILE", type=click.Path(), help="[default: stdout]")
@click.option("--num-nodes", metavar="N", type=_ONE_OR_MORE, help="[default: as many as now]")
@click.option(
    "--gpus-per-node", metavar="N", type=click.IntRange(0, 1000), help="[default: the job's, or 1]"
)
@click.option(
    "--cpus-per-node", metavar="N", type=_ONE_OR_MORE, help="[default: the job's, or all]"
)
@click.option("--partition", metavar="NAME", help="For sbatch. [default: the job's]")
@click.option("--account", metavar="NAME", help="For sbatch. [default: the job's]")
@click.option("--time", metavar="LIMIT", help="For sbatch, as 1:30:00. [default: an estimate]")
@click.option(
    "--sbatch",
    "sbatch_options",
    metavar="OPTION",
    multiple=True,
    help="A further #SBATCH line, as in --sbatch=--qos=high.",
)
@click.option("--image", metavar="IMAGE", help="For k8s: a container image that holds benchtui.")
@click.option("--repeat", metavar="N", type=click.IntRange(1, 10_000), help="Rounds to run.")
@click.option("--baseline", metavar="RUN", type=click.Path(), help="The run to compare with.")
@click.option("--profile", is_flag=True, help="Profile Python commands, as `run` does.")
@common_options
def command(options: Options, kind: str, output: str | None, **given: Any) -> None:
    """Write the selection for bash, sbatch or Kubernetes.

    No node is contacted. A script writes its run directory to $BENCHTUI_OUT, if that is set.
    """
    from benchtui.export.formats import Batch, render
    from benchtui.launch.prepare import make_plan, read_cluster, read_suite
    from benchtui.launch.timing import earlier_durations

    for name, value in given.items():
        if value not in (None, ()) and name not in _TAKES[kind]:
            flag = name.removesuffix("_options").replace("_", "-")
            formats = " or ".join(other for other, takes in _TAKES.items() if name in takes)
            raise InputError(f"--{flag} does not apply to {kind}. Add --format {formats}.")
    plan = make_plan(options, read_suite(options), read_cluster(options))
    earlier = earlier_durations(plan.suite) if kind == "sbatch" else {}
    batch = Batch(**given, baseline=_baseline(options.baseline), earlier=earlier)
    text = render(plan, kind, batch).encode(errors="surrogateescape")
    if output in (None, "-"):
        sys.stdout.buffer.write(text)
    else:
        _write(str(output), text, kind != "k8s", (plan.suite_path, options.system))
    if kind != "bash":
        _mention_guess(plan, batch)


def _baseline(name: str | None) -> str | None:
    if name is None:
        return None
    from benchtui.rundir.history import find_run

    return os.path.abspath(name if os.path.isfile(name) else find_run(name).path)


def _write(path: str, text: bytes, executable: bool, inputs: tuple[str | None, ...]) -> None:
    path = os.path.expanduser(path)
    if any(other and os.path.realpath(other) == os.path.realpath(path) for other in inputs):
        raise InputError(f"-o {path}: the export is made from this file. Choose another name.")
    try:
        with open(path, "wb") as file:
            file.write(text)
        if executable and os.path.isfile(path):
            mode = os.stat(path).st_mode
            os.chmod(path, mode | (mode & 0o444) >> 2)
    except OSError as error:
        raise InputError(f"-o {path}: cannot write it: {error.strerror}. Check the path.") from None


def _mention_guess(plan: Plan, batch: Batch) -> None:
    unknown = all(not (node.job_gpus or node.picked_gpus) for node in plan.cluster.nodes)
    if unknown and batch.gpus_per_node is None and batch.gpus(plan):
        click.echo("This asks for one GPU a node. --gpus-per-node sets their number.", err=True)
