"""Short wordings that several screens share."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from benchtui.cluster.model import Cluster, Gpu
from benchtui.suite.model import Spread
from benchtui.text import duration
from benchtui.tui.draw.line import Span


def rough(seconds: float) -> str:
    """An estimate, with no more digits than it deserves: 40s, 3m, 1.5h."""
    if seconds < 57:
        return f"{max(1, round(seconds)) if seconds < 10 else round(seconds / 5) * 5}s"
    return f"{seconds / 60:.0f}m" if seconds < 5400 else f"{seconds / 3600:.1f}h"


def time_left(cluster: Cluster) -> Span:
    """Of the allocation: in minutes, and to the second once that matters."""
    job = cluster.allocation
    if job is None or job.ends_at is None:
        return ("", "")
    left = job.ends_at - time.time()
    if left < 0:
        return ("", "")  # the job is over, or has been given more time
    if left < 600:
        return (f"job ends in {duration(left)}", "bold warn")
    hours, minutes = divmod(int(left // 60), 60)
    return (f"{hours}h {minutes:02}m left" if hours else f"{minutes}m left", "")


def gibibytes(used: float | None, total: float | None) -> str:
    """From MiB: 41/80G."""
    if used is None:
        return "n/a"
    digits = 1 if total and total < 9.5 * 1024 else 0
    whole = f"/{total / 1024:.{digits}f}" if total else ""
    return f"{used / 1024:.{digits}f}{whole}G"


def reading(value: float | None, unit: str) -> str:
    return "n/a" if value is None else f"{value:.0f}{unit}"


def share(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.0%}"


def part(used: float | None, total: float | None) -> float | None:
    return used / total if used is not None and total else None


def gpu_model(gpu: Gpu) -> str:
    """NVIDIA H100 80GB HBM3 is H100."""
    return _short_model(gpu.name or "GPU")


@lru_cache(maxsize=64)
def _short_model(name: str) -> str:
    name = re.sub(r"^(NVIDIA|Tesla|GeForce|AMD|Instinct| )+", "", name)
    return re.sub(r"[ -](SXM\d?|PCIE|\d+GB|HBM\w*)\b", "", name, flags=re.IGNORECASE) or "GPU"


def gpu_census(gpus: Iterable[Gpu]) -> str:
    models = Counter(map(gpu_model, gpus))
    return " + ".join(f"{number}× {model}" for model, number in models.most_common())


def spread(plan: Spread) -> str:
    if plan.method == "per_gpu":
        return "per GPU"
    if plan.method == "njobs":
        return "per node" if plan.n == 1 else f"{plan.n} per node"
    scale = re.sub(r"^1_(\d+)_node", r"1/\1 node", plan.scale).replace("_", " ")
    scale = "all nodes" if scale == "all" else scale.replace("gpu", "GPU")
    return f"each {scale.removeprefix('1 ')}" if plan.each else scale
