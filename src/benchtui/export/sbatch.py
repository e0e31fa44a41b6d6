"""The plan as a Slurm job: the bash script under #SBATCH lines."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from benchtui.errors import InputError
from benchtui.export import bash, calls
from benchtui.export.batch import Batch
from benchtui.plan.estimate import estimate
from benchtui.plan.model import Plan
from benchtui.plan.planner import skip_reason
from benchtui.text import count

# For starting the agents, and for ending cleanly before the job does.
_MARGIN_SECONDS = 300
_GRES_GPUS = re.compile(r"[=, ]gpu(?::[^:,]+)??(?::([0-9]+))?(?=,|$)")


def render(plan: Plan, batch: Batch) -> str:
    gpus, cores = batch.gpus(plan), batch.cores(plan)
    lines = [f"#SBATCH {option}\n" for option in _options(plan, batch)]
    if not any(line.startswith(("#SBATCH --time=", "#SBATCH -t")) for line in lines):
        lines.append("# A benchmark has no time limit, so the partition's default applies.\n")
    # The new job's GPUs have other indices, so a choice among them only sets their number.
    nodes = tuple(replace(node, picked_gpus=None) for node in plan.cluster.nodes)
    cap = ' max_gpus="${SLURM_GPUS_PER_NODE##*:}"' if gpus else ""
    if cores is None and not gpus and batch.gpus_per_node == 0:
        cap = " max_gpus=0"
    for option in map(_passed, batch.sbatch_options):
        if option.startswith("--gres") and (asked := _GRES_GPUS.findall(option)):
            cap = f" max_gpus={sum(int(number or 1) for number in asked)}"
    return bash.script(
        plan,
        batch,
        where=f"a Slurm job of {count(batch.nodes(plan), 'node')}. Submit it with sbatch",
        nodes="# The job's own, found when it runs.\n"
        + bash.allocation_calls(replace(plan.cluster, nodes=nodes), calls.FromAllocation(), cap),
        directives="".join(lines),
    )


def time_limit(plan: Plan, batch: Batch) -> str | None:
    """Twice each estimate and a minute, within `max_duration`; None if there is no bound."""
    seconds = 0.0
    for benchmark in calls.one_round(plan):
        if skip_reason(benchmark, batch.nodes(plan)):
            continue
        expected = estimate(benchmark, batch.earlier)
        seconds += min(
            math.inf if expected is None else 2 * expected + 60, benchmark.max_duration or math.inf
        )
    if math.isinf(seconds):
        return None
    total = seconds * calls.settings_of(plan).repeat + _MARGIN_SECONDS
    hours, minutes = divmod(math.ceil(total / 60), 60)
    return f"{hours}:{minutes:02}:00"


def _options(plan: Plan, batch: Batch) -> Iterator[str]:
    allocation, cores = plan.cluster.allocation, batch.cores(plan)
    own = {
        "job-name": "benchtui-" + re.sub(r"[^A-Za-z0-9._-]+", "-", plan.suite)[:40],
        "nodes": batch.nodes(plan),
        "ntasks-per-node": 1,
        "gpus-per-node": batch.gpus(plan),
        "cpus-per-task": cores,
        "time": batch.time or time_limit(plan, batch),
        "partition": batch.partition or (allocation and allocation.partition),
        "account": batch.account or (allocation and allocation.account),
    }
    passed = [_passed(option) for option in batch.sbatch_options]
    replaced = {re.split("[= ]", option)[0].removeprefix("--") for option in passed}
    if any(re.match(r"--gres[= ].*gpu|--gpus\b|-G", option) for option in passed):
        replaced.add("gpus-per-node")
    if "cpus-per-gpu" in replaced:
        replaced.add("cpus-per-task")
    for name, value in own.items():
        if value and name not in replaced:
            yield f"--{name}={_quoted(str(value))}"
    # Without a number of cores Slurm gives one, which would starve the GPUs.
    if cores is None and not replaced & {"cpus-per-task", "cpus-per-gpu", "exclusive"}:
        yield "--exclusive"
    # Else one node's failure ends the job, or queues it again, and the others do not go on.
    if not replaced & {"no-kill", "-k"}:
        yield "--no-kill"
    yield from passed


def _passed(option: str) -> str:
    """`--qos=high`, `-q high`, `qos=high` or `--comment=two words`."""
    option = option if option.startswith("-") else f"--{option}"
    match = re.fullmatch(r"(--[\w-]+=|--[\w-]+ |-\w ?|--[\w-]+$)(.*)", option, re.DOTALL)
    if not match:
        raise InputError(
            f"--sbatch {option!r} is not an option. Write it like --sbatch=--qos=high."
        )
    name, value = match.groups()
    if value[:1] in ("'", '"') and value.endswith(value[0]) and len(value) > 1:
        value = value[1:-1]
    return name + (_quoted(value) if value else "")


def _quoted(value: str) -> str:
    """sbatch has a parser of its own, in which a # starts a comment."""
    if not value.isprintable():
        raise InputError(
            f"{value!r} cannot stand on an #SBATCH line. Remove its control characters."
        )
    if shlex.quote(value) == value:
        return value
    return '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'
