"""Compares every step with an answer that Pillow cuts and pads from the source, on one process.

It shares neither the writer's slicing nor its split of the rows.
"""

import itertools
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageSequence
from tqdm import tqdm

import stepwell as sw
from demo_job.job import Job
from demo_job.samples import Samples
from stepwell._images.files import Pixels, is_deep_grey, open_image
from stepwell._images.layout import image_name


class WrongError(Exception):
    """What was read is not what should have been written."""


class Tally(NamedTuple):
    patches: int
    distinct: int
    size: int  # in bytes, as read
    seconds: float  # spent in reading alone


def crop(image: Image.Image, top: int, left: int, size: int) -> Pixels:
    pixels = np.asarray(image.crop((left, top, left + size, top + size)))
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def pages_of(path: Path) -> list[Image.Image]:
    try:
        with open_image(path) as image:
            return [
                page.copy() if is_deep_grey(page) else page.convert("RGBA").convert("RGB")
                for page in ImageSequence.Iterator(image)
            ]
    except Exception:  # The writer has reported it. Had it stored the file, the steps would differ.
        return []


def answers(job: Job) -> Iterator[tuple[str, Pixels]]:
    if job.folder is None:
        samples = Samples(job.size)
        for name, photo, top, left in map(samples.locate, range(job.images)):
            yield f"{name}/0_0", crop(samples.photos[photo], top, left, job.size)
        return
    for file in job.files:
        for index, page in enumerate(pages_of(job.folder / file)):
            name = image_name(file, index)
            starts = (range(0, length, job.size) for length in (page.height, page.width))
            for top, left in itertools.product(*starts):
                yield f"{name}/{top}_{left}", crop(page, top, left, job.size)


def is_same(got: Pixels, answer: Pixels) -> bool:
    answer = answer.astype(answer.dtype.newbyteorder("="), copy=False)
    return (got.shape, got.dtype, got.tobytes()) == (answer.shape, answer.dtype, answer.tobytes())


def check(job: Job) -> Tally:
    size, seconds, digests = 0, 0.0, set()
    with (
        sw.open(job.dataset) as ds,
        tqdm(ds.steps, desc="check", unit=" patches", disable=not job.watched) as steps,
    ):
        for step, expected in itertools.zip_longest(steps, answers(job)):
            if expected is None:
                raise WrongError(f"there should be {step.index} steps, not {len(ds.steps)}")
            name, answer = expected
            if step is None or list(step) != [name]:
                raise WrongError(f"{name!r} is missing from its step, or not alone there")
            start = time.perf_counter()
            got = step[name][...]
            seconds += time.perf_counter() - start
            if not is_same(got, answer):
                raise WrongError(f"step {step.index}, {name!r}, differs from its source")
            size += got.nbytes
            digests.add((zlib.crc32(got), zlib.adler32(got)))
        return Tally(len(ds.steps), len(digests), size, seconds)
