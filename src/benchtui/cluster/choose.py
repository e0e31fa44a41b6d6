"""The nodes of a run, from the allocation, the system file and the options."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from benchtui.cluster import hostlist
from benchtui.cluster.model import Cluster, Node, Via
from benchtui.errors import InputError, did_you_mean


def this_host() -> str:
    return os.uname().nodename.partition(".")[0]


def choose(
    allocated: Cluster | None, listed: Sequence[Node], names: str | None, via: Via | None
) -> Cluster:
    """`listed` are the system file's nodes, and `names` is the host list of --nodes."""
    if via == "srun" and not (allocated and allocated.nodes[0].via == "srun"):
        raise InputError("--via srun needs a Slurm allocation. Run salloc first, or use --via ssh.")
    nodes = list(listed)
    if names is not None:
        known = {node.name: node for node in listed}
        wanted = dict.fromkeys(hostlist.expand(names))
        for name in wanted:
            if known and name not in known:
                raise InputError(
                    f'--nodes: the system file has no node "{name}".{did_you_mean(name, known)}'
                )
        nodes = [known.get(name) or _named(name) for name in wanted]
    if via == "local":
        return _local(allocated, nodes)
    if allocated:
        nodes = _within(allocated, nodes, strict=names is not None)
    nodes = [replace(node, via=via) if via else node for node in nodes or [_named(this_host())]]
    return replace(allocated or Cluster(()), nodes=tuple(nodes))


def narrow(cluster: Cluster, names: str | None, gpus: Sequence[str]) -> Cluster:
    """Keep the named nodes, and on them the GPUs that --gpus picks."""
    nodes = {node.name: node for node in cluster.nodes}
    if names is not None:
        nodes = {name: nodes[name] for name in hostlist.expand(names) if name in nodes}
    for choice in gpus:
        hosts, _, indices = choice.rpartition(":")
        if not re.fullmatch(r"[0-9]{1,3}(-[0-9]{1,3})?(,[0-9]{1,3}(-[0-9]{1,3})?)*", indices):
            raise InputError(f"--gpus {choice}: write NVML's indices, like 0,1 or node1:0-3.")
        picked = tuple(sorted({int(index) for index in hostlist.expand(f"[{indices}]")}))
        for name in hostlist.expand(hosts) if hosts else list(nodes):
            if name in nodes:
                nodes[name] = replace(nodes[name], picked_gpus=picked)
            elif names is None:
                raise InputError(f'--gpus {choice}: no node "{name}".{did_you_mean(name, nodes)}')
    return replace(cluster, nodes=tuple(nodes.values()))


def _is_here(name: str) -> bool:
    return name in ("localhost", this_host(), os.uname().nodename)


def _named(name: str) -> Node:
    return Node(name, "local" if _is_here(name) else "ssh")


def _local(allocated: Cluster | None, nodes: Sequence[Node]) -> Cluster:
    if len(nodes) > 1 or (nodes and nodes[0].via != "local" and not _is_here(nodes[0].name)):
        raise InputError(
            "--via local runs on this machine only, but other nodes are named. "
            "Leave out --via, or --nodes and --system."
        )
    node = replace(nodes[0], via="local") if nodes else _named(this_host())
    if allocated is None:
        return Cluster((node,))
    own = _own(allocated, node)
    if own is None:
        raise _outside(allocated, f"--via local: this machine, {this_host()}, is")
    return Cluster((replace(node, cores=own.cores, job_gpus=own.job_gpus),), allocated.allocation)


def _within(allocated: Cluster, nodes: Sequence[Node], *, strict: bool) -> list[Node]:
    if not nodes:
        # PBS has no srun, and sites often forbid ssh to oneself.
        return [
            replace(node, via="local") if node.via == "ssh" and _is_here(node.name) else node
            for node in allocated.nodes
        ]
    kept = []
    for node in nodes:
        own = _own(allocated, node)
        if own is None and strict:
            raise _outside(allocated, f"--nodes: {node.name} is")
        if own is not None:
            kept.append(
                replace(
                    node,
                    via="srun" if own.via == "srun" else node.via,
                    slurm_name=own.name if own.name != node.name else None,
                    cores=own.cores,
                    job_gpus=own.job_gpus,
                    het_group=own.het_group,
                )
            )
    if not kept:
        raise _outside(allocated, "The system file's nodes are")
    return kept


def _own(allocated: Cluster, node: Node) -> Node | None:
    """The allocation's node that this is, also under a name like node1-ib or node1.site.org."""
    names = [this_host()] if node.via == "local" else [node.name, node.address or node.name]
    for own in allocated.nodes:
        if own.name in names:
            return own
    for own in allocated.nodes:
        suffixed = re.compile(re.escape(own.name.partition(".")[0]) + r"([.-][A-Za-z].*)?")
        if any(suffixed.fullmatch(name) for name in names):
            return own
    return None


def _outside(allocated: Cluster, subject: str) -> InputError:
    assert allocated.allocation is not None
    variable = "SLURM_JOB_ID" if allocated.allocation.scheduler == "slurm" else "PBS_NODEFILE"
    return InputError(
        f"{subject} not in job {allocated.allocation.job_id}, which has "
        f"{hostlist.compress(node.name for node in allocated.nodes)}. "
        f"Use those nodes, or unset {variable} to work outside the job."
    )
