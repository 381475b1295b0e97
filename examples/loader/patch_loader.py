"""Feed shuffled patches to a training loop from several worker processes.

    python patch_loader.py patches.sw --workers 4 --label tumour

The dataset is one that `stepwell pack` wrote. `Patches` is all that PyTorch needs:

    torch.utils.data.DataLoader(Patches("patches.sw"), batch_size=32, shuffle=True, num_workers=4)

A batch needs patches of one shape, so pack a mix of grey and colour with --rgb.
`Loader` stands in for that DataLoader, so that this program runs without PyTorch.
"""

import argparse
import collections
import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

import stepwell as sw

Item = tuple[NDArray[np.float32], int]
Batch = tuple[NDArray[np.float32], list[int]]
Transform = Callable[[NDArray[Any]], NDArray[np.float32]]


def channels_first(patch: NDArray[Any]) -> NDArray[np.float32]:
    """Integers become 0 to 1."""
    pixels = np.ascontiguousarray(np.atleast_3d(patch).transpose(2, 0, 1), np.float32)
    if patch.dtype.kind in "iu":
        pixels /= np.iinfo(patch.dtype).max
    return pixels


class Patches:
    """An item is a patch, as `transform` gives it, and the number of its label in `classes`.

    With `labels`, only the patches that have one of those are items. The reader is opened once: a
    forked worker goes on using it, and a spawned one opens it again when it is unpickled.
    """

    def __init__(
        self, path: str, labels: Sequence[str] = (), transform: Transform = channels_first
    ) -> None:
        ds = sw.open(path)
        self.samples, self.transform = ds.samples(), transform
        # Row i of the table is about sample i. Patches without a label are the class "".
        column = ds.table(["label"])["label"].cast("string").fill_null("")
        self.classes: list[str] = list(labels) or sorted(column.unique().to_pylist())
        self.numbers = (
            pc.index_in(column, pa.array(self.classes, "string")).fill_null(-1).to_numpy()
        )
        self.chosen = np.flatnonzero(self.numbers >= 0)

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, index: int) -> Item:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: list[int]) -> list[Item]:
        """The DataLoader calls this, so a batch is one read."""
        chosen = self.chosen[indices]
        patches = map(self.transform, self.samples.take(chosen))
        return list(zip(patches, self.numbers[chosen].tolist(), strict=True))


_patches: Patches  # in a worker


def _start_worker(patches: Patches) -> None:
    global _patches
    _patches = patches


def _load_batch(indices: list[int]) -> Batch:
    items = _patches.__getitems__(indices)
    return np.stack([pixels for pixels, _ in items]), [label for _, label in items]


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
    """In place of a model, this learns the mean brightness of each class."""
    classes = loader.patches.classes
    for epoch in range(epochs):
        start, (seen, total) = time.perf_counter(), np.zeros((2, len(classes)))
        for pixels, labels in loader:
            np.add.at(seen, labels, 1)
            np.add.at(total, labels, pixels.mean(axis=(1, 2, 3), dtype="f8"))
        rate = seen.sum() / (time.perf_counter() - start)
        means = dict(zip(classes, (total / seen.clip(1)).round(4).tolist(), strict=True))
        print(f"epoch {epoch}: {seen.sum():.0f} patches, means {means}, {rate:,.0f} patches/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("--label", action="append", default=[], help="take only this; may repeat")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--start", choices=multiprocessing.get_all_start_methods(), default="fork")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if min(args.batch_size, args.workers) < 1 or args.seed < 0:
        parser.error("--batch-size and --workers must be at least 1, and --seed at least 0")
    try:
        patches = Patches(args.dataset, args.label)
        train(Loader(patches, args.batch_size, args.workers, args.start, args.seed), args.epochs)
    except (ValueError, sw.Error) as error:
        sys.exit(f"patch_loader: {error}")


if __name__ == "__main__":
    main()
