"""Who this process is among its ranks, read from torchrun's, Open MPI's or Slurm's variables."""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from harness.errors import Failure

Env = Mapping[str, str]

# Rank, number of ranks, rank on this node and number of ranks on this node.
_VARIABLES = {
    "torchrun": ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"),
    "mpirun": (
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "OMPI_COMM_WORLD_LOCAL_SIZE",
    ),
    "srun": ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", ""),
}


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    launcher: str | None = None


def read_ranks(env: Env) -> Ranks:
    launcher = _launcher(env)
    if launcher is None:
        return Ranks()
    *needed, on_node = _VARIABLES[launcher]
    rank, size, local_rank = (_integer(env, name) for name in needed)
    if rank >= size:
        raise Failure(f"{needed[0]}={rank} does not fit {needed[1]}={size}: ranks count from 0")
    local_size = _integer(env, on_node) if on_node in env else _slurm_local_size(env)
    return Ranks(rank, size, local_rank, max(local_size, local_rank + 1), launcher)


def master_of(ranks: Ranks, env: Env) -> tuple[str, int]:
    """Find where rank 0 listens. Only torchrun says so; under the others every rank derives it."""
    host = env.get("MASTER_ADDR") or _first_node(ranks, env)
    if not host:
        raise Failure(
            "MASTER_ADDR is not set. Set it to the host of rank 0 "
            "(with mpirun: -x MASTER_ADDR=HOST)."
        )
    if "MASTER_PORT" in env or ranks.launcher == "torchrun":
        port = _integer(env, "MASTER_PORT")
        if not 0 < port < 65536:
            raise Failure(f"MASTER_PORT={port} is not a port: use 1 to 65535")
        return host, port
    names = ("SLURM_JOB_ID", "SLURM_STEP_ID") if ranks.launcher == "srun" else ("PMIX_NAMESPACE",)
    job = ".".join(env.get(name, "") for name in names)
    return host, 20000 + zlib.crc32(job.encode()) % 10000  # under the kernel's ephemeral ports


def _launcher(env: Env) -> str | None:
    if "RANK" in env or "WORLD_SIZE" in env:
        return "torchrun"
    if "OMPI_COMM_WORLD_RANK" in env:
        return "mpirun"
    # A batch script has no step, `srun --pty` is one shell, and the step around a process that
    # benchtui started belongs to its agents.
    own_step = not ("SLURM_PTY_PORT" in env or "BENCHTUI_METRICS" in env)
    # Slurm numbers its special steps (interactive, extern) from the top of 32 bits.
    step = env.get("SLURM_STEP_ID", "")
    return "srun" if own_step and step.isdecimal() and int(step) < 2**31 else None


def _integer(env: Env, name: str) -> int:
    if name not in env:
        raise Failure(
            f"{name} is not set. A rank needs RANK, WORLD_SIZE, LOCAL_RANK, MASTER_ADDR and "
            "MASTER_PORT; torchrun sets them all."
        )
    if not env[name].isdecimal():
        raise Failure(f"{name} must be a whole number, not {env[name]!r}")
    return int(env[name])


def _slurm_local_size(env: Env) -> int:
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", env.get("SLURM_STEP_TASKS_PER_NODE", ""))
    counts = [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))]
    node = int(env.get("SLURM_NODEID", 0))
    return counts[node] if node < len(counts) else 1


def _first_node(ranks: Ranks, env: Env) -> str | None:
    if ranks.launcher == "torchrun":
        return None
    if ranks.local_size == ranks.size:
        return "127.0.0.1"
    # Under mpirun the step is that of its daemons, which leaves out mpirun's own node.
    nodes = env.get("SLURM_STEP_NODELIST" if ranks.launcher == "srun" else "SLURM_JOB_NODELIST", "")
    return re.sub(r"\[(\d+)[^\]]*\]", r"\1", nodes).split(",")[0]
