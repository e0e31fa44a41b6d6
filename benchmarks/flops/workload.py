"""Timed matrix products, each timing's last one compared with the product in fp64."""

from __future__ import annotations

import math
from typing import Any

import torch

from harness.device import allow_tf32, require_format
from harness.errors import Failure, Skip
from harness.job import Job
from harness.report import format_rate
from harness.timings import time_calls, warm_up

# The inputs' type, and the error allowed in any element. The elements are of size 1, and the
# reference uses the same rounded inputs, so only accumulation and the output's rounding count.
_FORMATS = {
    "fp64": (torch.float64, 1e-10),
    "fp32": (torch.float32, 2e-4),
    "tf32": (torch.float32, 1e-2),
    "fp16": (torch.float16, 2e-2),
    "bf16": (torch.bfloat16, 1e-1),
    "fp8": (torch.float8_e4m3fn, 2.5e-1),
}
_LONGEST_CPU_TIMING = 30
_PROBE = 512


class Product:
    def __init__(self, name: str, m: int, n: int, device: torch.device) -> None:
        dtype, self._tolerance = _FORMATS[name]
        self._name = name
        self.teraflops = 2 * m * n * n / 1e12
        # Random values, since zeros draw less power and so run at higher clocks.
        self._left = torch.randn(m, n, device=device).to(dtype)
        self._right = torch.randn(n, n, device=device)
        # fp8 has no room for small values, so its kernel scales them; it wants columns.
        self._scales = torch.ones((), device=device), torch.full((), n**-0.5, device=device)
        scale = self._scales[1] if name == "fp8" else 1
        self._right = (
            self._right.to(dtype).t() if name == "fp8" else (self._right / n**0.5).to(dtype)
        )
        self._expected = (self._left.double() @ self._right.double()) * scale
        self.result = torch.empty(
            m, n, dtype=torch.bfloat16 if name == "fp8" else dtype, device=device
        )

    def multiply(self) -> None:
        if self._name == "fp8":
            scale_a, scale_b = self._scales
            product: Any = torch._scaled_mm(
                self._left, self._right, scale_a=scale_a, scale_b=scale_b, out_dtype=torch.bfloat16
            )
            self.result = product[0] if isinstance(product, tuple) else product  # as in torch 2.4
        else:
            torch.mm(self._left, self._right, out=self.result)

    def check(self) -> None:
        error = (self.result - self._expected).abs_().max().item()
        if not error <= self._tolerance:  # so written that NaN fails
            raise Failure(
                f"wrong result: an element of the {self._name} product is off by {error:.3g}, "
                f"where rounding explains {self._tolerance:g}. Suspect the device or its memory."
            )
        self.result.fill_(math.nan)  # a later product that writes nothing must not pass


def run(job: Job) -> None:
    if job.is_server:
        return
    args, report = job.args, job.report
    name = _format(job)
    m, n = (size or (8192 if job.on_gpu else 1024) for size in (args.m, args.n))
    if name == "fp8" and n % 16:
        raise Failure(f"fp8 needs an --n that is a multiple of 16, not {n}")
    if not job.on_gpu:
        _skip_if_hopeless(job, name, m, n)
    report.info.update(precision=name, m=m, n=n)
    report.send_info()
    product = Product(name, m, n, job.device)

    def pair() -> None:  # milabench's unit of work
        product.multiply()
        product.multiply()

    number = warm_up(job, pair, args.seconds)
    items = 2 * number * product.teraflops
    for timing in range(args.repeat + 1):  # the first lets the clocks settle
        seconds = time_calls(job, pair, number)
        report.record(
            items=items,
            seconds=seconds,
            unit="TFLOP/s",
            warmup=timing == 0,
            epoch=timing or None,
            epochs=args.repeat,
        )
        product.check()
        label = f"timing {timing}/{args.repeat}" if timing else "warm-up"
        report.say(f"{label}: {format_rate(items / seconds)} TFLOP/s in {seconds:.2f} s")
    report.say(f"rate: {format_rate(report.rates()[None])} TFLOP/s in {name}; products are right")


def _format(job: Job) -> str:
    name: str = job.args.dtype
    if name == "auto":
        name = "fp16" if job.on_gpu else "fp32"
    if name == "fp32" and job.args.tf32:
        name = "tf32"
    require_format(name, job.device)
    allow_tf32(name == "tf32")
    return name


def _skip_if_hopeless(job: Job, name: str, m: int, n: int) -> None:
    probe = Product(name, _PROBE, _PROBE, job.device)
    fastest = min(time_calls(job, probe.multiply, 1) for _ in range(5))
    seconds = fastest * m * n * n / _PROBE**3 * 2 * (job.args.number or 1)
    if seconds > _LONGEST_CPU_TIMING:
        raise Skip(
            f"one timing would take about {seconds:.0f} s on this CPU; lower --m, --n or --number"
        )
