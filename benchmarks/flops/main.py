"""Multiply an m×n matrix by an n×n one, check the product, and report TFLOP/s."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.entry import start
from harness.flags import count, positive, workload_parser


def parser() -> argparse.ArgumentParser:
    flags = workload_parser("flops", __doc__)
    add = flags.add_argument_group("products").add_argument
    add("--m", type=count, help="default: 8192, or 1024 on a CPU")
    add("--n", type=count, help="default: 8192, or 1024 on a CPU")
    add(
        "--dtype",
        "--precision",
        choices=("fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "auto"),
        default="fp32",
        help="default: fp32; auto is fp16 on a GPU and fp32 on a CPU",
    )
    add("--tf32", action="store_true", help="with fp32, the same as --dtype tf32")
    add("--repeat", type=count, default=10, metavar="N", help="timings (default: 10)")
    add("--number", type=count, metavar="N", help="a timing is 2 × N products")
    add("--seconds", type=positive, default=1.0, help="a timing's length without --number")
    return flags


if __name__ == "__main__":
    start(parser(), "flops.workload")
