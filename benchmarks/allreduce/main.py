"""Time all-reduces of several sizes, check their sums, and report nccl-tests' bus bandwidth."""

import argparse
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.entry import start
from harness.flags import count, positive, workload_parser

_UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}


def sizes(text: str) -> dict[str, int]:
    """Read "4K,1MiB" as {"4KiB": 4096, "1MiB": 1048576}."""
    found = {}
    for word in text.split(","):
        match = re.fullmatch(r"(\d+) ?(?:([KMG])(?:i?B)?|B?)", word.strip(), re.IGNORECASE)
        unit = (match[2] or "").upper() if match else ""
        size = int(match[1]) * _UNITS[unit] if match else 0
        if size == 0 or size % 4:
            raise argparse.ArgumentTypeError(
                f"expected a size such as 4KiB or 256MiB, in whole 4-byte numbers, not {word!r}"
            )
        found[f"{size // _UNITS[unit]}{unit}{'iB' if unit else 'B'}"] = size
    return found


def parser() -> argparse.ArgumentParser:
    flags = workload_parser("allreduce", __doc__)
    add = flags.add_argument_group("messages").add_argument
    add("--sizes", type=sizes, default="4KiB,1MiB,16MiB,256MiB", help="default: %(default)s")
    add("--repeat", type=count, default=5, metavar="N", help="timings of each size (default: 5)")
    add("--number", type=count, metavar="N", help="all-reduces in a timing")
    add("--seconds", type=positive, default=0.5, help="a timing's length without --number")
    return flags


if __name__ == "__main__":
    start(parser(), "allreduce.workload")
