"""The places on a node where a rank can sit, each with its GPU and its own cores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from benchtui.cluster.model import Inventory


@dataclass(frozen=True)
class Slot:
    node: Inventory
    gpu: int | None  # a position in node.gpus
    cores: tuple[int, ...]


def usable_gpus(node: Inventory) -> list[int]:
    """If all are broken they stay, so that the process fails and does not move to the CPU."""
    every = range(len(node.gpus))
    return [place for place in every if node.gpus[place].error is None] or list(every)


def slots(node: Inventory, procs_per_node: int | None) -> list[Slot]:
    """One for each GPU, or else for each NUMA node; `procs_per_node` sets their number."""
    if node.gpus:
        places = usable_gpus(node)[:procs_per_node]
        shares = _share(node.cores, [node.gpus[place].cores for place in places])
        return [Slot(node, place, share) for place, share in zip(places, shares, strict=True)]
    domains = node.numa or (node.cores,)
    total = procs_per_node or len(domains)
    near = [domains[rank * len(domains) // total] for rank in range(total)]
    if total % len(domains):
        near = [node.cores] * total
    return [Slot(node, None, share) for share in _share(node.cores, near)]


def _share(cores: Sequence[int], near: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    """Give each taker cores of its own among those near it, or else among all."""
    allowed = set(cores)
    takers: dict[tuple[int, ...], list[int]] = {}
    for taker, wanted in enumerate(near):
        takers.setdefault(tuple(core for core in wanted if core in allowed), []).append(taker)
    overlap = sum(map(len, takers)) > len(set().union(*takers))
    if overlap or any(len(pool) < len(group) for pool, group in takers.items()):
        takers = {tuple(cores): list(range(len(near)))}
    shares: list[tuple[int, ...]] = [()] * len(near)
    for pool, group in takers.items():
        # Equal shares, so that ranks can be compared; only too few cores are ever shared.
        size = max(1, len(pool) // len(group))
        for turn, taker in enumerate(group):
            start = turn * size % max(1, len(pool))
            shares[taker] = pool[start : start + size]
    return shares
