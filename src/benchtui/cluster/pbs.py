"""The PBS or Torque job that we are in, if any."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from benchtui.cluster import hostlist
from benchtui.cluster.model import Allocation, Cluster, Node
from benchtui.errors import InputError


def discover(environ: Mapping[str, str]) -> Cluster | None:
    if not environ.get("PBS_NODEFILE"):
        return None
    # A node has a line for each of its slots. A single line says nothing about its cores.
    slots = Counter(hostlist.expand(_read(environ, "PBS_NODEFILE")))
    gpus: dict[str, list[int]] | None = None
    if environ.get("PBS_GPUFILE"):
        gpus = {}
        for line in _read(environ, "PBS_GPUFILE").split():
            host, _, index = line.rpartition("-gpu")
            if index.isdecimal():
                gpus.setdefault(host, []).append(int(index))
    nodes = tuple(
        Node(
            name,
            cores=count if count > 1 else None,
            job_gpus=None if gpus is None else tuple(sorted(gpus.get(name, ()))),
        )
        for name, count in slots.items()
    )
    visible = environ.get("CUDA_VISIBLE_DEVICES") if gpus is None else None
    here = None if visible is None else len([*filter(None, visible.split(","))])
    return Cluster(nodes, Allocation("pbs", environ.get("PBS_JOBID", "n/a"), gpus_here=here))


def _read(environ: Mapping[str, str], variable: str) -> str:
    try:
        return Path(environ[variable]).read_text(errors="replace")
    except OSError as error:
        raise InputError(
            f"{environ[variable]}: cannot read the file that {variable} names: {error.strerror}. "
            f"Start benchtui inside the job, or unset {variable}."
        ) from None
