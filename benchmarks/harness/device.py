"""Choosing the device and its precision, and saying what they are."""

from __future__ import annotations

import os
import platform
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from harness.errors import Failure, Skip
from harness.ranks import Ranks

# The compute capability from which NVIDIA's GPUs have each format in hardware.
_SINCE = {"fp16": (5, 3), "tf32": (8, 0), "bf16": (8, 0), "fp8": (8, 9)}


@dataclass(frozen=True)
class Precision:
    name: str
    half: torch.dtype | None

    def autocast(self, device: torch.device) -> torch.autocast:
        return torch.autocast(device.type, self.half, enabled=self.half is not None)


def choose_device(asked: str, ranks: Ranks) -> torch.device:
    if asked == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "")
        if asked == "auto" and not re.match(r"\s*(\d|GPU-|MIG-)", visible):
            return torch.device("cpu")
        wish = "--device cuda was given" if asked == "cuda" else f"CUDA_VISIBLE_DEVICES={visible}"
        raise Failure(
            f"{wish}, but torch {torch.__version__} in {sys.executable} cannot use a GPU. "
            "Check the driver and torch's build, or pass --device cpu to measure the CPU."
        )
    gpus = torch.cuda.device_count()
    # srun --gpus-per-task shows every rank its own GPU as device 0; torchrun never does.
    index = 0 if gpus == 1 and "TORCHELASTIC_RUN_ID" not in os.environ else ranks.local_rank
    if index >= gpus:
        raise Failure(
            f"local rank {index} has no GPU: this node shows {gpus}. Start one rank for each GPU."
        )
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def synchronize(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def require_format(name: str, device: torch.device) -> None:
    """Skip where a number format would be emulated or ignored, and so mislabelled."""
    if name not in _SINCE:
        return
    if device.type == "cpu":
        if name != "bf16":
            raise Skip(f"{name} needs a GPU")
        if not _cpu_has_bf16():
            raise Skip("this CPU has no bf16 instructions")
    elif not _gpu_has(name, device):
        raise Skip(f"{torch.cuda.get_device_name(device)} has no {name}")


def choose_precision(name: str, device: torch.device) -> Precision:
    if name == "auto" and device.type == "cpu":
        name = "fp32"
    elif name == "auto":
        name = "tf32-fp16" if _gpu_has("tf32", device) else "fp16"
    for part in name.split("-"):
        require_format(part, device)
    allow_tf32("tf32" in name)
    return Precision(name, {"fp16": torch.float16, "bf16": torch.bfloat16}.get(name[-4:]))


def allow_tf32(allowed: bool) -> None:
    # cuDNN's default is on, which would make "fp32" convolutions TF32.
    torch.backends.cudnn.allow_tf32 = allowed
    torch.backends.cuda.matmul.allow_tf32 = allowed


def describe(device: torch.device) -> dict[str, str | None]:
    facts: dict[str, str | None] = dict.fromkeys(("cuda", "cudnn", "nccl"))
    facts.update(torch=str(torch.__version__), python=platform.python_version())
    if device.type == "cpu":
        models = re.findall(r"model name\s*: (.*)", _cpuinfo())
        return {**facts, "device": models[0] if models else platform.machine()}
    facts.update(device=torch.cuda.get_device_name(device), cuda=torch.version.cuda)
    with suppress(AttributeError, RuntimeError):  # either may be missing from a build
        facts["cudnn"] = str(torch.backends.cudnn.version() or "") or None  # type: ignore[no-untyped-call]
        facts["nccl"] = ".".join(map(str, torch.cuda.nccl.version()))  # type: ignore[no-untyped-call]
    return facts


def _gpu_has(name: str, device: torch.device) -> bool:
    if torch.version.hip:
        return name in ("fp16", "bf16")
    return torch.cuda.get_device_capability(device) >= _SINCE[name]


def _cpu_has_bf16() -> bool:
    return re.search(r"\b(avx512_|amx_)?bf16\b", _cpuinfo()) is not None


def _cpuinfo() -> str:
    try:
        return Path("/proc/cpuinfo").read_text()
    except OSError:
        return ""
