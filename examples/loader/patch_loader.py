"""Feed shuffled patches to a training loop from several worker processes.

    python patch_loader.py patches.sw --workers 4 --start spawn

The dataset is one that examples/images wrote. `Patches` is all that PyTorch needs:

    torch.utils.data.DataLoader(Patches("patches.sw"), batch_size=32, shuffle=True, num_workers=4)

`Loader` stands in for that DataLoader, so that this program runs without PyTorch.
"""

import argparse
import collections
import multiprocessing
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor

import numpy as np
from numpy.typing import NDArray

import stepwell as sw

Batch = tuple[NDArray[np.float32], list[str]]


class Patches:
    """Item i is the i-th patch, as 3 x rows x columns, and its name. Integers become 0 to 1.

    The reader is opened once. A forked worker goes on using it, and a spawned one opens it again
    when it is unpickled. No list of names is built, so any size of dataset is ready at once.
    """

    def __init__(self, path: str) -> None:
        self.ds = sw.open(path)
        self.steps = range(self.ds.first_step, len(self.ds.steps))  # Older ones were dropped.

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> tuple[NDArray[np.float32], str]:
        (patch,) = self.ds.steps[self.steps[index]].values()
        pixels = np.ascontiguousarray(patch[...].transpose(2, 0, 1), np.float32)
        if patch.dtype.kind in "iu":
            pixels /= np.iinfo(patch.dtype).max
        return pixels, patch.name


_patches: Patches  # in a worker


def _start_worker(patches: Patches) -> None:
    global _patches
    _patches = patches


def _load_batch(indices: list[int]) -> Batch:
    items = [_patches[index] for index in indices]
    return np.stack([pixels for pixels, _ in items]), [name for _, name in items]


class Loader:
    """Each pass gives every patch once, in a new order that depends only on the seed."""

    def __init__(
        self, patches: Patches, batch_size: int, workers: int, start: str, seed: int
    ) -> None:
        self.patches, self.batch_size, self.workers = patches, batch_size, workers
        self.context = multiprocessing.get_context(start)
        self.random = np.random.default_rng(seed)

    def __iter__(self) -> Iterator[Batch]:
        order = self.random.permutation(len(self.patches))
        ahead: collections.deque[Future[Batch]] = collections.deque()
        with ProcessPoolExecutor(
            self.workers, self.context, initializer=_start_worker, initargs=(self.patches,)
        ) as pool:
            for first in range(0, len(order), self.batch_size):
                indices = order[first : first + self.batch_size].tolist()
                ahead.append(pool.submit(_load_batch, indices))
                if len(ahead) > 2 * self.workers:  # A slow consumer must not let batches pile up.
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()


def train(loader: Loader, epochs: int) -> None:
    """In place of a model, this learns the mean of each channel."""
    for epoch in range(epochs):
        start, seen, total = time.perf_counter(), 0, np.zeros(3)
        for pixels, names in loader:
            seen += len(names)
            total += pixels.mean(axis=(2, 3), dtype="f8").sum(axis=0)
        rate = seen / (time.perf_counter() - start)
        means = " ".join(f"{mean:.4f}" for mean in total / max(seen, 1))
        print(f"epoch {epoch}: {seen} patches, channel means {means}, {rate:,.0f} patches/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--start", choices=multiprocessing.get_all_start_methods(), default="fork")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if min(args.batch_size, args.workers) < 1 or args.seed < 0:
        parser.error("--batch-size and --workers must be at least 1, and --seed at least 0")
    try:
        patches = Patches(args.dataset)
        train(Loader(patches, args.batch_size, args.workers, args.start, args.seed), args.epochs)
    except sw.Error as error:
        sys.exit(f"patch_loader: {error}")


if __name__ == "__main__":
    main()
