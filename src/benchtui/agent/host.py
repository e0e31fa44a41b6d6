"""The node's cores, memory and addresses."""

from __future__ import annotations

import os
import re
import sys

from benchtui.agent.linux import read
from benchtui.agent.network import addresses
from benchtui.agent.protocol import Message

_NUMA = "/sys/devices/system/node"


def inventory(most_cores: int | None) -> Message:
    """`most_cores` is the allocation's count, for nodes that do not confine a job to its cores."""
    cores = by_physical_core(sorted(os.sched_getaffinity(0)))[:most_cores]
    domains = (set(_numbers(f"{_NUMA}/node{n}/cpulist")) for n in _numbers(f"{_NUMA}/online"))
    numa = [[core for core in cores if core in domain] for domain in domains]
    memory = re.search(r"MemTotal:\s*([0-9]+)", read("/proc/meminfo"))
    return {
        "hostname": os.uname().nodename,
        "addresses": addresses(),
        "cores": cores,
        "numa": [domain for domain in numa if domain] or [cores],
        "cpu": _cpu_model(),
        "memory": int(memory[1]) // 1024 if memory else None,
        "kernel": os.uname().release,
        "versions": {"python": sys.version.split()[0]},
    }


def by_physical_core(cores: list[int]) -> list[int]:
    """Put a core's hardware threads side by side, so that an even split does not part them."""

    def first_sibling(core: int) -> int:
        path = f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list"
        return min(_numbers(path), default=core)

    return sorted(cores, key=first_sibling)


def _numbers(path: str) -> list[int]:
    spans = re.findall(r"([0-9]+)(?:-([0-9]+))?", read(path))
    return [n for first, last in spans for n in range(int(first), int(last or first) + 1)]


def _cpu_model() -> str | None:
    try:
        with open("/proc/cpuinfo", errors="replace") as file:  # slow to read whole on big nodes
            match = re.search(r"model name\s*: (.*)", file.read(2048))
    except OSError:
        return None
    return match[1] if match else None
