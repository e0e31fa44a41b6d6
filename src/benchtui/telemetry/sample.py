"""One line of a node's telemetry, as typed values.

The file may be damaged, so nothing in a line is trusted: what cannot be true is left out.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from benchtui.telemetry.meters import GPU_METERS, HOST_METERS

# A line as JSON gives it. docs/run-directory.md describes its fields.
RawSample = Mapping[str, Any]

_XID_LIMIT = 1000  # NVIDIA's catalog has under 200
_NO_METERS: Mapping[str, float] = MappingProxyType({})


class ForeignProcess(NamedTuple):
    """A compute process on a GPU that benchtui did not start."""

    pid: object
    memory: float | None  # MiB
    name: str | None


class Xid(NamedTuple):
    """An error that the NVIDIA driver has reported, by its number."""

    number: int
    at: float  # on the node's clock


class GpuReading(NamedTuple):
    """What one GPU showed at one moment. A meter that is unknown is absent."""

    meters: Mapping[str, float] = _NO_METERS
    foreign: tuple[ForeignProcess, ...] = ()
    error: str | None = None  # "lost" or "hung"


class Sample(NamedTuple):
    """What a node showed at one moment."""

    host: Mapping[str, float]
    gpus: tuple[GpuReading, ...]  # in the order of the node's inventory


def parse_sample(raw: RawSample, gpu_count: int) -> Sample:
    """Return the readings in a line, with one for each GPU whatever the line holds."""
    host = {}
    for name, meter in HOST_METERS.items():
        if meter.is_possible(raw.get(name)):
            host[name] = raw[name]

    meters: list[dict[str, float]] = [{} for _ in range(gpu_count)]
    for name in section(raw, "gpus").keys() & GPU_METERS.keys():
        is_possible = GPU_METERS[name].is_possible
        for own, value in zip(meters, _gpu_array(raw, name, gpu_count), strict=True):
            if is_possible(value):
                own[name] = value

    foreign = map(parse_foreign, _gpu_array(raw, "foreign", gpu_count))
    errors = map(parse_word, _gpu_array(raw, "error", gpu_count))
    return Sample(host, tuple(map(GpuReading, meters, foreign, errors)))


def section(raw: RawSample, key: str) -> RawSample:
    """Return the JSON object under a key, or an empty one if something else is there."""
    value = raw.get(key)
    if type(value) is dict:
        return value
    return {}


def _gpu_array(raw: RawSample, name: str, gpu_count: int) -> list[Any]:
    """Return one of a line's arrays under `gpus`, with an item for each GPU."""
    values = section(raw, "gpus").get(name)
    if type(values) is list and len(values) == gpu_count:
        return values
    return [None] * gpu_count


def parse_foreign(listed: object) -> tuple[ForeignProcess, ...]:
    """Read one GPU's list of `[pid, MiB, name]`."""
    if type(listed) is not list:
        return ()
    processes = []
    for item in listed:
        match item:
            case [pid, memory, name]:
                if not GPU_METERS["mem_used"].is_possible(memory):
                    memory = None
                processes.append(ForeignProcess(pid, memory, parse_word(name)))
    return tuple(processes)


def parse_xids(listed: object) -> list[Xid]:
    """Read one GPU's list of `[number, time]`."""
    if type(listed) is not list:
        return []
    xids = []
    for item in listed:
        match item:
            case [int(number), int(at) | float(at)] if 0 < number < _XID_LIMIT and abs(at) < 1e300:
                xids.append(Xid(number, at))
    return xids


def parse_word(value: object) -> str | None:
    """Read a field that holds a word, or nothing."""
    if not value:
        return None
    return str(value)


def has_news(raw: RawSample) -> bool:
    """Tell whether a line reports something that should be judged at once, such as a lost GPU."""
    arrays = section(raw, "gpus")
    return "error" in arrays or "xids" in arrays
