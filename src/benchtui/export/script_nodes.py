"""The nodes of an exported script: those that it names, or those of the job it runs in."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from benchtui.cluster.choose import choose, this_host
from benchtui.cluster.model import Cluster, Node
from benchtui.errors import InputError
from benchtui.export import calls
from benchtui.export.notes import Note, parse


def script_nodes(notes: Sequence[Note], allocated: Cluster | None) -> Cluster:
    script = notes[0].where.rpartition(":")[0] if notes else "the script"
    named = [
        parse(Node, note, note.words[1:], name=note.words[0])
        for note in notes
        if note.function == "node" and note.words
    ]
    call = next((note for note in notes if note.function == "allocation"), None)
    if call is not None:
        if allocated is None:
            raise InputError(
                f"{call.where}: this script takes its nodes from a job, and is not in one. "
                "Use salloc or sbatch."
            )
        return _from_job(parse(calls.FromAllocation, call, call.words), named, allocated)
    if not named:
        raise InputError(f"{script}: there are no nodes. Add a line such as: node gpu01 via=ssh")
    if allocated is None and any(node.via == "srun" for node in named):
        raise InputError(f"{script}: a node with via=srun needs a job. Use salloc or sbatch.")
    if len(_held(named, allocated)) < len(named):
        raise InputError(
            f"{script}: this job does not have all the nodes that the script names. "
            "Edit its node lines, or export it with --format sbatch."
        )
    return choose(allocated, named, None, None)


def _held(named: Sequence[Node], allocated: Cluster | None) -> Sequence[Node]:
    with contextlib.suppress(InputError):  # the job has none of them
        return choose(allocated, named, None, None).nodes if named else ()
    return ()


def _from_job(wanted: calls.FromAllocation, named: Sequence[Node], allocated: Cluster) -> Cluster:
    assert allocated.allocation is not None
    usual = Node(
        this_host(),
        "local",
        picked_gpus=wanted.picked_gpus,
        python=wanted.python,
        setup=wanted.setup,
        wrap=wanted.wrap,
    )
    if wanted.via == "local":
        return choose(allocated, [usual], None, "local")
    held = _held([replace(node, via="ssh") for node in named], allocated)
    own = {node.slurm_name or node.name: node for node in held}
    nodes = []
    for node in choose(allocated, (), None, None).nodes:
        if node.name in own or wanted.job != allocated.allocation.job_id or not named:
            ours = replace(own.get(node.name) or replace(usual, name=node.name), via=node.via)
            if wanted.max_gpus is not None and node.job_gpus and ours.picked_gpus is None:
                # The node may number the job's GPUs anew, so only a surplus is cut off.
                surplus = len(node.job_gpus) > wanted.max_gpus
                picked = node.job_gpus[: wanted.max_gpus] if surplus else None
                ours = replace(ours, picked_gpus=picked)
            nodes.append(ours)
    if not nodes:
        raise InputError(f"Job {wanted.job} has none of the nodes that the script names.")
    if wanted.job == allocated.allocation.job_id:
        order = {node.name: place for place, node in enumerate(named)}
        nodes.sort(key=lambda node: order.get(node.name, 0))
    return choose(allocated, nodes, None, wanted.via)
