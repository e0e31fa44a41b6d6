"""NVML, asked so that one bad GPU or field never blanks or blocks the others."""

from __future__ import annotations

import functools
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pynvml

from benchtui.agent.host import by_physical_core
from benchtui.agent.protocol import Message

T = TypeVar("T")

_SURVEY_SECONDS = 5.0
_INIT_SECONDS = 20.0  # without persistence mode, the driver starts each GPU first
_MIB = 2**20
_NEVER_ANSWERS = (
    pynvml.NVML_ERROR_NOT_SUPPORTED,
    pynvml.NVML_ERROR_NO_PERMISSION,
    pynvml.NVML_ERROR_FUNCTION_NOT_FOUND,
)
_LOST = (pynvml.NVML_ERROR_GPU_IS_LOST, pynvml.NVML_ERROR_RESET_REQUIRED)
_INIT_PROBLEMS = {
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: "the NVIDIA library is installed, but its kernel "
    "driver is not loaded; see nvidia-smi and dmesg",
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: "the NVIDIA library and kernel driver have "
    "mismatched versions, as after an update; reload the driver or reboot the node",
    pynvml.NVML_ERROR_NO_PERMISSION: "this user may not open the NVIDIA devices",
}


def _optional(query: Callable[..., Any], *arguments: object) -> Any:
    try:
        return query(*arguments)
    except pynvml.NVMLError:
        return None


def _either(first: Callable[[Any], Any], second: Callable[[Any], Any], handle: Any) -> Any:
    """Older drivers lack the newer query."""
    try:
        return first(handle)
    except pynvml.NVMLError as error:
        if error.value in _LOST:
            raise
        return second(handle)


# The first version of the query counts the driver's own reserve as used.
_memory = functools.partial(
    _either,
    lambda handle: pynvml.nvmlDeviceGetMemoryInfo(handle, pynvml.nvmlMemory_v2),
    pynvml.nvmlDeviceGetMemoryInfo,
)

_FIELDS: dict[str, Callable[[Any], Any]] = {
    "load": lambda h: pynvml.nvmlDeviceGetUtilizationRates(h).gpu / 100,
    "mem_used": lambda h: _memory(h).used // _MIB,
    "temp": lambda h: pynvml.nvmlDeviceGetTemperature(h, pynvml.NVML_TEMPERATURE_GPU),
    "power": lambda h: round(pynvml.nvmlDeviceGetPowerUsage(h) / 1000),
    "power_limit": lambda h: round(pynvml.nvmlDeviceGetEnforcedPowerLimit(h) / 1000),
    "sm_clock": lambda h: pynvml.nvmlDeviceGetClockInfo(h, pynvml.NVML_CLOCK_SM),
    "reasons": functools.partial(
        _either,
        pynvml.nvmlDeviceGetCurrentClocksEventReasons,
        pynvml.nvmlDeviceGetCurrentClocksThrottleReasons,
    ),
    "pcie_width": pynvml.nvmlDeviceGetCurrPcieLinkWidth,
    "ecc": lambda h: pynvml.nvmlDeviceGetTotalEccErrors(
        h, pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC
    ),
    "processes": lambda h: [
        (p.pid, None if p.usedGpuMemory is None else p.usedGpuMemory // _MIB)
        for p in pynvml.nvmlDeviceGetComputeRunningProcesses(h)
    ],
}


class Meter:
    def __init__(self, index: int, handle: Any) -> None:
        self._index = index
        self._handle = handle
        self._fields = dict(_FIELDS)

    def read(self, reading: Message) -> None:
        """Fills `reading` as it goes, so that a slow field does not hide the earlier ones."""
        try:
            if self._handle is None:
                self._handle = pynvml.nvmlDeviceGetHandleByIndex(self._index)
        except pynvml.NVMLError:
            reading["error"] = "lost"
            return
        for name, query in list(self._fields.items()):
            try:
                reading[name] = query(self._handle)
            except pynvml.NVMLError as error:
                if error.value in _LOST:
                    reading["error"] = "lost"
                elif error.value in _NEVER_ANSWERS:
                    del self._fields[name]
        if not reading and self._fields.keys() >= {"temp", "mem_used"}:
            reading["error"] = "lost"  # a GPU that drops off the bus may only say "unknown error"


def survey() -> tuple[Message, list[tuple[Message, Meter]]]:
    """The node's facts, and each GPU or MIG slice with its meter."""
    facts = _at_once([_start], _INIT_SECONDS)[0]
    if facts is None:
        return {"gpu_problem": f"the NVIDIA driver did not answer in {_INIT_SECONDS:.0f} s"}, []
    indices = range(facts.get("gpus_installed", 0))
    cards = _at_once([functools.partial(_card, index) for index in indices], _SURVEY_SECONDS)
    found = []
    for index, card in zip(indices, cards):
        found += [_broken(index, "hung")] if card is None else card
    return facts, found


def _at_once(tasks: Sequence[Callable[[], T]], seconds: float) -> list[T | None]:
    """Each task's result, or None where it has not returned in time."""
    results: list[T | None] = [None] * len(tasks)

    def work(place: int) -> None:
        results[place] = tasks[place]()

    threads = [threading.Thread(target=work, args=(n,), daemon=True) for n in range(len(tasks))]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return list(results)


def _start() -> Message:
    try:
        pynvml.nvmlInit()
        installed = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        return {"gpu_problem": _INIT_PROBLEMS.get(error.value, f"NVML does not start: {error}")}
    cuda = _optional(pynvml.nvmlSystemGetCudaDriverVersion)
    return {
        "gpus_installed": installed,
        "driver": _optional(pynvml.nvmlSystemGetDriverVersion),
        "driver_cuda": cuda and f"{cuda // 1000}.{cuda % 1000 // 10}",
    }


def _broken(index: int, error: str) -> tuple[Message, Meter]:
    return {"index": index, "id": str(index), "error": error}, Meter(index, None)


def _card(index: int) -> list[tuple[Message, Meter]]:
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
    except pynvml.NVMLError as error:
        forbidden = error.value == pynvml.NVML_ERROR_NO_PERMISSION
        return [_broken(index, "closed to this user" if forbidden else "lost")]
    limit = _optional(_FIELDS["power_limit"], handle)
    default = _optional(pynvml.nvmlDeviceGetPowerManagementDefaultLimit, handle)
    card = {
        "index": index,
        "id": str(index),
        **_identity(handle),
        "power_limit": limit,
        "power_limit_default": default and round(default / 1000),
        "sm_clock_max": _optional(pynvml.nvmlDeviceGetMaxClockInfo, handle, pynvml.NVML_CLOCK_SM),
        "pcie_width_max": _optional(pynvml.nvmlDeviceGetMaxPcieLinkWidth, handle),
        "cores": _near_cores(handle),
    }
    mode = _optional(pynvml.nvmlDeviceGetMigMode, handle)
    if not mode or mode[0] != pynvml.NVML_DEVICE_MIG_ENABLE:
        return [(card, Meter(index, handle))]
    unsliced = {**card, "error": "in MIG mode with no slices"}, Meter(index, handle)
    return _slices(card, handle) or [unsliced]


def _slices(card: Message, handle: Any) -> list[tuple[Message, Meter]]:
    slices = []
    for number in range(_optional(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle) or 0):
        part = _optional(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, number)
        if part is None:
            continue
        instances = (pynvml.nvmlDeviceGetGpuInstanceId, pynvml.nvmlDeviceGetComputeInstanceId)
        old_name = "/".join([f"MIG-{card['uuid']}", *(str(_optional(q, part)) for q in instances)])
        gpu = {**card, **_identity(part), "mig": number, "card_uuid": card["uuid"]}
        gpu.update(id=gpu["uuid"] or old_name, old_mig_name=old_name)
        slices.append((gpu, Meter(card["index"], part)))
    return slices


def _identity(handle: Any) -> Message:
    memory = _optional(_memory, handle)
    return {
        "name": _optional(pynvml.nvmlDeviceGetName, handle),
        "uuid": _optional(pynvml.nvmlDeviceGetUUID, handle),
        "memory": None if memory is None else memory.total // _MIB,
    }


def _near_cores(handle: Any) -> list[int]:
    words = _optional(pynvml.nvmlDeviceGetCpuAffinity, handle, ((os.cpu_count() or 1) + 63) // 64)
    mask = sum(word << 64 * place for place, word in enumerate(words or ()))
    return by_physical_core([core for core in sorted(os.sched_getaffinity(0)) if mask >> core & 1])
