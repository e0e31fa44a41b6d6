"""From the word after --data to a stream of batches."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from harness.batches import Data
from harness.errors import Failure
from harness.host import available_memory
from harness.job import Job
from harness.scratch import write_once
from vision import jpegs, synthetic
from vision.flags import is_fake_imagenet
from vision.folders import FolderImages
from vision.loading import Decoder, Share, batches_from, loader_workers
from vision.models import Images
from vision.shards import ShardImages, shard_names

_HELD_OUT = ("val", "test")


def open_data(job: Job, images: Images) -> Data:
    args = job.args
    source = "synthetic" if args.data is None else args.data
    if not source:
        raise Failure("--data is empty. Leave it out to use synthetic images.")
    job.report.info["data"] = source.partition("?")[0]  # a signed URL's query is a secret
    if source in synthetic.KINDS:
        return synthetic.open_synthetic(job, images, source)
    source = _locate(job, images, source)
    decoder = Decoder(images, augment=True, normalize=not job.tuned("device_normalize"))
    share = Share(job.worker, job.workers, args.seed)
    training = _dataset(_part(source, ("train",)) or source, decoder, share)
    _note_page_cache(job, training.size_on_disk())
    held_out = None
    if args.with_test:
        place = os.path.expanduser(args.test_data or "") or _part(source, _HELD_OUT)
        if not place:
            raise Failure(f"--with-test finds no val or test part in {source}. Give --test-data.")
        held_out = _dataset(place, replace(decoder, augment=False), None, like=training)
    per_pass = None
    if isinstance(training, FolderImages):
        per_pass = max(1, len(training.files) // (args.batch_size * job.workers))
    return Data(
        batches_from(job, training, decoder),
        "img/s",
        None if held_out is None else lambda: batches_from(job, held_out, decoder),
        per_pass,
        queued=2 * loader_workers(job),
    )


def _locate(job: Job, images: Images, source: str) -> str:
    """Give the path or URL of the data, writing it first if it is ours to write."""
    path = os.path.expanduser(source)
    stand_in = is_fake_imagenet(path) and not os.path.exists(path)
    if source not in ("generated", "generated-shards") and not stand_in:
        return path
    count, classes = job.args.images, min(images.classes, jpegs.CLASSES)

    def write(folder: Path) -> None:
        job.report.say(f"writing {count} JPEGs and their shards under {job.scratch}")
        jpegs.write_data_set(folder, count, classes)

    folder = job.scratch / f"jpegs-{count}x{classes}"
    write_once(folder, jpegs.bytes_needed(count), write)
    if stand_in:
        job.report.note(f"{source} does not exist, so {count} generated JPEGs stand in for it.")
    return str(folder / "shards" if source == "generated-shards" else folder)


def _part(source: str, names: tuple[str, ...]) -> str | None:
    """Find a subfolder such as train/, or shards such as train-000.tar."""
    for name in names if os.path.isdir(source) else ():
        if Path(source, name).is_dir():
            return str(Path(source, name))
        if any(Path(source).glob(f"{name}*.tar")):
            return str(Path(source, f"{name}*.tar"))
    return None


def _dataset(
    place: str,
    decoder: Decoder,
    share: Share | None,
    like: FolderImages | ShardImages | None = None,
) -> FolderImages | ShardImages:
    shards = shard_names(place)
    if shards:
        return ShardImages(shards, decoder, share)
    classes = like.classes if isinstance(like, FolderImages) else None
    return FolderImages(Path(place), decoder, share, classes)


def _note_page_cache(job: Job, size: int | None) -> None:
    memory = available_memory()
    if size is None:
        job.report.note("The shards are fetched at every pass; the server may be caching them.")
    elif memory is not None and size < memory:
        job.report.note(
            f"The data ({size / 1e6:,.0f} MB) fits in the page cache, so after the first pass "
            "this measures decoding and not the storage."
        )
