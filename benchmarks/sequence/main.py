"""Train a stacked LSTM or a translation model, and report tokens a second without padding."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.entry import start
from harness.flags import count, trainer_parser


def parser() -> argparse.ArgumentParser:
    flags = trainer_parser("sequence", __doc__)
    flags.set_defaults(optimizer="adam", lr=1e-3)
    add = flags.add_argument_group("model").add_argument
    add("--model", choices=("lstm", "translation"), default="lstm")
    add("--hidden", type=count, metavar="N", help="width (default: 1024, or 256 on a CPU)")
    add("--layers", type=count, metavar="N", help="depth (default: 4, or 2 on a CPU)")
    add("--vocabulary", type=count, metavar="N", help="default: 8192, or 512 on a CPU")
    add("--max-length", type=count, metavar="N", help="default: 128, or 32 on a CPU")
    return flags


if __name__ == "__main__":
    start(parser(), "sequence.workload")
