"""Write a JPEG data set (DIR/train, DIR/val) and its WebDataset shards (DIR/shards)."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.entry import require
from harness.errors import Failure
from harness.flags import count, folder
from harness.scratch import require_space, writable_folder


def make_data(args: argparse.Namespace) -> None:
    require("PIL")
    from vision import jpegs

    if any(writable_folder(args.dir, "DIR").iterdir()):
        raise Failure(f"{args.dir} is not empty. Choose a new folder.")
    require_space(args.dir, jpegs.bytes_needed(args.images), "the data set")
    jpegs.write_data_set(args.dir, args.images, args.classes, args.per_shard)
    last = (args.images - 1) // args.per_shard
    print(f"images: --data {args.dir}")
    print(f"shards: --data '{args.dir}/shards/train-{{000000..{last:06}}}.tar'")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make_data", description=__doc__)
    parser.add_argument("dir", type=folder, metavar="DIR")
    parser.add_argument("--images", type=count, default=2048, help="default: 2048")
    parser.add_argument("--classes", type=count, default=10, help="default: 10")
    parser.add_argument("--per-shard", type=count, default=64, help="default: 64")
    try:
        make_data(parser.parse_args())
    except (Failure, OSError) as failure:
        sys.exit(f"make_data: error: {failure}")
