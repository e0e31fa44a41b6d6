"""A JPEG data set of ImageNet's usual image size, whose classes differ in colour."""

from __future__ import annotations

import colorsys
import io
import random
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from harness.host import thread_count

CLASSES = 10
_SIZE = (500, 375)
_PER_SHARD = 64
_MOST_BYTES = 130_000  # of one image


def bytes_needed(count: int) -> int:
    return 2 * (count + _held_out(count)) * _MOST_BYTES


def write_data_set(root: Path, count: int, classes: int, per_shard: int = _PER_SHARD) -> None:
    """Write train/ and val/ with a folder for each class, and the same images under shards/."""
    (root / "shards").mkdir(parents=True)
    # Pillow releases the GIL while it resizes and encodes.
    with ThreadPoolExecutor(thread_count(1)) as pool:
        writes = [
            pool.submit(_write_shard, root, part, shard, range(total)[first:][:per_shard], classes)
            for part, total in (("train", count), ("val", _held_out(count)))
            for shard, first in enumerate(range(0, total, per_shard))
        ]
        for write in writes:
            write.result()


def _held_out(count: int) -> int:
    return max(1, count // 8)


def _write_shard(root: Path, part: str, shard: int, numbers: range, classes: int) -> None:
    with tarfile.open(root / "shards" / f"{part}-{shard:06}.tar", "w") as archive:
        for number in numbers:
            label = number % classes
            encoded = _draw(random.Random(f"{part}{number}"), label / classes)
            folder = root / part / f"{label:04}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number:08}.jpg").write_bytes(encoded)
            for suffix, content in (("jpg", encoded), ("cls", str(label).encode())):
                member = tarfile.TarInfo(f"{number:08}.{suffix}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def _draw(chance: random.Random, hue: float) -> bytes:
    """Add grain to a colour, so that the file is about as large as a photograph's."""
    width, height = _SIZE[0] // 2, _SIZE[1] // 2
    grain = Image.frombytes("RGB", (width, height), chance.randbytes(3 * width * height))
    colour = colorsys.hsv_to_rgb(hue, 0.8, chance.uniform(0.6, 1))
    tint = Image.new("RGB", grain.size, tuple(int(255 * part) for part in colour))
    encoded = io.BytesIO()
    Image.blend(tint, grain, 0.5).resize(_SIZE).save(encoded, "JPEG", quality=90)
    return encoded.getvalue()
