"""WebDataset shards: tar files of NAME.jpg and NAME.cls pairs, streamed from disk or HTTP."""

from __future__ import annotations

import glob
import http.client
import os
import re
import tarfile
import urllib.request
from collections.abc import Iterator
from typing import IO

from torch.utils.data import IterableDataset

from harness.errors import Failure
from vision.folders import IMAGE_SUFFIXES, reading_order
from vision.loading import Decoder, Sample, Share

_HTTP_TIMEOUT = 30
_MOST_SHARDS = 1_000_000


class ShardImages(IterableDataset[Sample]):
    """Readers divide the shards between them, and take each one's samples in order."""

    def __init__(self, shards: list[str], decoder: Decoder, share: Share | None) -> None:
        for shard in shards:
            if not _is_url(shard) and not os.path.isfile(shard):
                raise Failure(f"the shard {shard} does not exist. Check the range in --data.")
        self._shards, self._decoder, self._share = shards, decoder, share

    def size_on_disk(self) -> int | None:
        return None if _is_url(self._shards[0]) else sum(map(os.path.getsize, self._shards))

    def __iter__(self) -> Iterator[Sample]:
        for index in reading_order(self._share, len(self._shards)):
            shard = self._shards[index]
            shown = shard.partition("?")[0]
            try:
                with _open(shard) as stream:
                    for name, encoded, label in _samples(stream, shown):
                        yield self._decoder(encoded, label, f"{name} in {shown}")
            except (OSError, tarfile.TarError, http.client.HTTPException) as error:
                raise Failure(f"cannot read the shard {shown}: {error}") from error


def shard_names(place: str) -> list[str]:
    """List the shards that `place` names; none, if it is to be read as a folder of images."""
    if os.path.isdir(place):
        return sorted(glob.glob(os.path.join(glob.escape(place), "*.tar")))
    if _is_url(place):
        return _expand(place)
    if "://" in place:
        raise Failure(f"cannot read {place}: give the object store's http:// or https:// address")
    if not place.endswith((".tar", ".tar.gz", ".tgz")):
        return []
    folder, name = os.path.split(place)
    return sorted(glob.glob(os.path.join(glob.escape(folder), name))) or _expand(place)


def _expand(pattern: str) -> list[str]:
    match = re.search(r"\{(\d+)\.\.(\d+)\}", pattern)
    if not match:
        return [pattern]
    first, last = match.groups()
    if not 0 <= int(last) - int(first) < _MOST_SHARDS:
        raise Failure(f"the range {match[0]} must rise, and name at most {_MOST_SHARDS:,} shards")
    head, tails = pattern[: match.start()], _expand(pattern[match.end() :])
    numbers = range(int(first), int(last) + 1)
    return [f"{head}{number:0{len(first)}}{tail}" for number in numbers for tail in tails]


def _is_url(shard: str) -> bool:
    return shard.startswith(("http://", "https://"))


def _open(shard: str) -> IO[bytes]:
    if _is_url(shard):
        response: IO[bytes] = urllib.request.urlopen(shard, timeout=_HTTP_TIMEOUT)
        return response
    return open(shard, "rb")


def _samples(stream: IO[bytes], shard: str) -> Iterator[tuple[str, bytes, int]]:
    """Pair each image with the .cls file of the same name, which lies next to it."""
    key, image, label, pairs = "", None, None, 0
    with tarfile.open(fileobj=stream, mode="r|*", bufsize=1 << 16) as archive:
        for member in archive:
            folder, _, name = member.name.rpartition("/")
            content = archive.extractfile(member) if member.isfile() else None
            if content is None or name.startswith("."):
                continue
            stem = f"{folder}/{name.partition('.')[0]}"
            if stem != key:
                key, image, label = stem, None, None
            if name.lower().endswith(IMAGE_SUFFIXES):
                image = content.read()
            elif name.endswith(".cls"):
                label = content.read().strip()
            if image is not None and label is not None:
                if not label.isdigit():
                    raise Failure(f"{key.lstrip('/')}.cls in {shard} must hold a class number")
                yield key.lstrip("/"), image, int(label)
                image, label, pairs = None, None, pairs + 1
    if not pairs:
        raise Failure(f"{shard} holds no samples. Expected pairs like 001.jpg and 001.cls in it.")
