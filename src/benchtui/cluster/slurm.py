"""The Slurm allocation that we are in, if any."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from benchtui.cluster import hostlist
from benchtui.cluster.model import Allocation, Cluster, Node
from benchtui.errors import InputError

_DETAIL = re.compile(r"^\s+Nodes=(\S+) CPU_IDs=\S* Mem=\S* GRES=(.*)$", re.MULTILINE)
_GPU_INDICES = re.compile(r"(?:^|,)gpu[^(]*\(IDX:([0-9,-]+)\)")


def discover(environ: Mapping[str, str]) -> Cluster | None:
    cluster = from_environment(environ)
    if cluster is None or cluster.allocation is None:
        return None
    # One question, asked once: sites resent polling.
    job = _ask(environ, "scontrol", "--details", "show", "job", cluster.allocation.job_id)
    if job is None:
        return replace(cluster, gpus_known=False)
    cluster = with_job_details(cluster, job)
    without = [node.name for node in cluster.nodes if node.job_gpus == ()]
    if without:
        # Where Slurm does not schedule GPUs at all, they come with the node.
        listing = _ask(environ, "sinfo", "-hNa", "-n", hostlist.compress(without), "-o", "%N %G")
        rows = (line.partition(" ") for line in (listing or "").splitlines())
        free = {name for name, _, gres in rows if "gpu" not in gres}
        nodes = (replace(n, job_gpus=None) if n.name in free else n for n in cluster.nodes)
        cluster = replace(cluster, nodes=tuple(nodes))
    return cluster


def why_over(environ: Mapping[str, str], job_id: str, nodes: Iterable[Node]) -> str | None:
    """None while the job runs, and where Slurm does not tell."""
    job = _job_now(environ, job_id)
    if job is None or "JobState=RUNNING" in job:
        return None
    if re.search(r"JobState=NODE_FAIL|Reason=NodeDown", job):
        return f"Slurm ended job {job_id} because {_failed_nodes(environ, job, nodes)}"
    if "JobState=PREEMPTED" in job:
        return f"job {job_id} was preempted"
    return f"job {job_id} was cancelled or has ended"


def _failed_nodes(environ: Mapping[str, str], job: str, nodes: Iterable[Node]) -> str:
    held = hostlist.compress(node.slurm_name or node.name for node in nodes)
    down = _ask(environ, "sinfo", "-hNa", "-t", "down", "-n", held, "-o", "%N %E") or ""
    reasons = {name: f" ({why})" for name, why in re.findall(r"(\S+) (.*)", down)}
    # Newer versions of Slurm name the node. With older ones it is the one that is down now.
    names = re.findall(r"\bFailedNode=(\S+)", job) or reasons
    failed = ", ".join(f"{name} failed{reasons.get(name, '')}" for name in names)
    return failed or "one of its nodes failed (`sinfo -R` may say which)"


def current_end(environ: Mapping[str, str], job_id: str) -> float | None:
    """When the job ends, as Slurm says now: infinite with no limit, None if it does not tell."""
    job = _job_now(environ, job_id) or ""
    return float("inf") if "TimeLimit=UNLIMITED" in job else _end(job)


def _job_now(environ: Mapping[str, str], job_id: str) -> str | None:
    """Empty for a job that Slurm has forgotten; None if it does not answer."""
    try:
        return _ask(environ, "scontrol", "show", "job", job_id)
    except InputError:
        return ""


def from_environment(environ: Mapping[str, str]) -> Cluster | None:
    job_id = environ.get("SLURM_JOB_ID")
    if not job_id:
        return None
    size = environ.get("SLURM_HET_SIZE", "")
    groups: list[int | None] = list(range(int(size))) if size.isdecimal() else [None]
    nodes: dict[str, Node] = {}
    for group in groups:
        suffix = "" if group is None else f"_HET_GROUP_{group}"
        listed = environ.get(f"SLURM_JOB_NODELIST{suffix}") or environ.get("SLURM_NODELIST")
        if not listed:
            raise InputError(
                f"SLURM_JOB_ID is {job_id}, but SLURM_JOB_NODELIST{suffix} is not set. "
                "Start benchtui from salloc, srun or sbatch, or unset SLURM_JOB_ID."
            )
        cores = _counts(environ.get(f"SLURM_JOB_CPUS_PER_NODE{suffix}", ""))
        for place, name in enumerate(hostlist.expand(listed)):
            count = cores[place] if place < len(cores) else None
            nodes.setdefault(name, Node(name, "srun", cores=count, het_group=group))
    first = "" if groups == [None] else "_HET_GROUP_0"
    ends_at = environ.get("SLURM_JOB_END_TIME", "")
    allocation = Allocation(
        "slurm",
        environ.get(f"SLURM_JOB_ID{first}", job_id),
        ends_at=float(ends_at) if ends_at.isdecimal() else None,
        partition=environ.get(f"SLURM_JOB_PARTITION{first}"),
        account=environ.get(f"SLURM_JOB_ACCOUNT{first}"),
    )
    return Cluster(tuple(nodes.values()), allocation)


def with_job_details(cluster: Cluster, job: str) -> Cluster:
    """Add what `scontrol --details show job` tells: the job's end and its GPUs on each node."""
    assert cluster.allocation is not None
    state = re.search(r"\bJobState=(\w+)", job)
    if state and state[1] not in ("RUNNING", "CONFIGURING"):
        raise _over(cluster.allocation.job_id, f"is {state[1].lower()}")
    gpus: dict[str, tuple[int, ...]] = {}
    for names, gres in _DETAIL.findall(job):
        spans = ",".join(_GPU_INDICES.findall(gres))
        indices = tuple(sorted(map(int, hostlist.expand(f"[{spans}]")))) if spans else ()
        gpus.update(dict.fromkeys(hostlist.expand(names), indices))
    ends_at = None if "TimeLimit=UNLIMITED" in job else _end(job)
    return replace(
        cluster,
        nodes=tuple(replace(node, job_gpus=gpus.get(node.name)) for node in cluster.nodes),
        allocation=replace(cluster.allocation, ends_at=ends_at),
    )


def _end(job: str) -> float | None:
    return min(map(float, re.findall(r"\bEndTime=([0-9]+)\b", job)), default=None)


def _counts(text: str) -> list[int]:
    """4(x2),1 is 4, 4, 1."""
    pairs = re.findall(r"([0-9]+)(?:\(x([0-9]+)\))?", text)
    return [int(value) for value, times in pairs for _ in range(int(times or 1))]


def _ask(environ: Mapping[str, str], *command: str) -> str | None:
    import subprocess

    try:
        answer = subprocess.run(
            command,
            env={"PATH": os.defpath, **environ, "SLURM_TIME_FORMAT": "%s"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=20,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    if "Invalid job id" in answer.stderr:
        raise _over(command[-1], "is unknown to Slurm")
    return answer.stdout if answer.returncode == 0 else None


def _over(job_id: str, state: str) -> InputError:
    return InputError(
        f"Job {job_id}, which SLURM_JOB_ID names, {state}. "
        "Get a new allocation, or unset SLURM_JOB_ID to run outside one."
    )
