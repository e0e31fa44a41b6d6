"""Which GPUs are this run's: what NVML shows, within what the allocation and the user allow."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from benchtui.agent.protocol import Message

if TYPE_CHECKING:
    from benchtui.agent.nvml import Meter


class Gpus(NamedTuple):
    inventory: Message
    meters: Sequence[Meter | None]  # in the order of inventory["gpus"]
    may_have_others: bool  # whether torch might see GPUs that NVML does not


def discover(settings: Message) -> Gpus:
    if settings["device"] == "cpu":
        return Gpus({}, [], False)
    facts: Message = {}
    found: list[tuple[Message, Meter | None]] = []
    if "pynvml" in settings["modules"]:
        from benchtui.agent.nvml import survey

        facts, surveyed = survey()
        found += surveyed
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    job: list[int] | None = settings["job_gpus"]
    if settings["via"] == "ssh" and job is not None:
        visible = None  # a login script's value says nothing about the job
    if not found:
        found = [(gpu, None) for gpu in _unmetered(visible, job, settings["allocated"])]
    elif visible is not None and job != []:
        found = _named(found, visible)
    elif job is not None and len(found) != len(job):
        # With as many as the job has, the node hides the others already, and renumbers.
        found = [pair for place, pair in enumerate(found) if place in job]
    picked = settings["picked_gpus"]
    found = [pair for pair in found if picked is None or pair[0]["index"] in picked]
    hints = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
    others = settings["device"] == "cuda" or os.path.exists("/dev/kfd")
    others = others or any(os.environ.get(name) for name in hints)
    return Gpus(
        {**facts, "gpus": [gpu for gpu, _ in found]},
        [meter for _, meter in found],
        others and not found,
    )


def _entries(visible: str) -> list[str]:
    return [entry.strip() for entry in visible.split(",")]


def _named(
    found: list[tuple[Message, Meter | None]], visible: str
) -> list[tuple[Message, Meter | None]]:
    """Read CUDA_VISIBLE_DEVICES as CUDA does: the list ends at its first invalid entry."""
    chosen: dict[int, tuple[Message, Meter | None]] = {}
    for entry in _entries(visible):
        places = [place for place, (gpu, _) in enumerate(found) if _is_named(gpu, entry)]
        if not places and entry.startswith("GPU-"):  # a lost GPU does not tell its UUID
            nameless = (
                p for p, (gpu, _) in enumerate(found) if gpu.get("error") and not gpu.get("uuid")
            )
            places = [place for place in nameless if place not in chosen][:1]
        cards = {found[place][0]["index"] for place in places}
        if len(cards) != 1 or places[0] in chosen:
            break
        for place in places:
            gpu, meter = found[place]
            chosen[place] = ({**gpu, "id": entry} if gpu.get("mig") is None else gpu, meter)
    return list(chosen.values())


def _is_named(gpu: Message, entry: str) -> bool:
    if entry.isdecimal():
        return bool(gpu["index"] == int(entry))
    names = (gpu.get("uuid"), gpu.get("card_uuid"), gpu.get("old_mig_name"))
    return len(entry) > 4 and any(name and name.startswith(entry) for name in names)


def _unmetered(visible: str | None, job: list[int] | None, allocated: bool) -> list[Message]:
    """Without NVML, the allocation's word is taken for it."""
    if not allocated or job == []:
        return []
    ids = []
    for entry in _entries(visible) if visible is not None else map(str, job or ()):
        if not (entry.isdecimal() or entry.startswith(("GPU-", "MIG-"))):
            break
        ids.append(entry)
    return [
        {"index": int(entry) if entry.isdecimal() else place, "id": entry, "source": "allocation"}
        for place, entry in enumerate(ids)
    ]
