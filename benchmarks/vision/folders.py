"""Images in a folder, with a subfolder for each class."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from torch.utils.data import IterableDataset

from harness.errors import Failure
from vision.loading import Decoder, Sample, Share

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp")
_SIZE_SAMPLE = 256


class FolderImages(IterableDataset[Sample]):
    """Endless and shuffled with a `share`; without, one pass in order."""

    def __init__(
        self, root: Path, decoder: Decoder, share: Share | None, classes: list[str] | None
    ) -> None:
        if not root.is_dir():
            raise Failure(
                f"{root} is not a folder. --data takes synthetic, generated, generated-shards, "
                "a folder of images, or .tar shards."
            )
        found = _images_by_class(root)
        if not found:
            raise Failure(f"{root} holds no images. Expected files like CLASS/NAME.jpg in it.")
        self.classes = classes or sorted(found)
        unknown = sorted(set(found) - set(self.classes))
        if unknown:
            raise Failure(f"{root / unknown[0]} is a class that the training data does not have")
        if len(self.classes) > decoder.images.classes:
            raise Failure(
                f"{root} has {len(self.classes)} classes, and the model "
                f"{decoder.images.classes}. Pass --classes {len(self.classes)}."
            )
        self.files = [
            (path, label) for label, name in enumerate(self.classes) for path in found.get(name, ())
        ]
        self._decoder, self._share = decoder, share

    def size_on_disk(self) -> int:
        """Estimate from a sample, as a million stat calls would strain a shared file system."""
        sample = self.files[:: max(1, len(self.files) // _SIZE_SAMPLE)]
        size = sum(os.path.getsize(path) for path, _ in sample if os.path.exists(path))
        return size * len(self.files) // len(sample)

    def __iter__(self) -> Iterator[Sample]:
        for index in reading_order(self._share, len(self.files)):
            path, label = self.files[index]
            try:
                encoded = Path(path).read_bytes()
            except OSError as error:
                raise Failure(f"cannot read {path}: {error.strerror}") from error
            yield self._decoder(encoded, label, path)


def reading_order(share: Share | None, count: int) -> Iterable[int]:
    if share is not None:
        return share.of_worker().endless(count)
    worker = Share(0, 1, 0).of_worker()
    return range(worker.index, count, worker.readers)


def _images_by_class(root: Path) -> dict[str, list[str]]:
    """Images that lie in `root` itself form one class. Hidden files and folders are passed over."""
    found: dict[str, list[str]] = {}
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        label = os.path.relpath(folder, root).split(os.sep)[0]
        for name in sorted(names):
            if name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith("."):
                found.setdefault(label, []).append(os.path.join(folder, name))
    return found
