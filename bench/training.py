"""Measures samples, tables, parts, and how much of a writer's time its statistics account for.

Usage: python bench/training.py [FOLDER]    It needs about 3 GiB there.
"""

import hashlib
import random
import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

import stepwell as sw


def best(call: Callable[[], object], tries: int = 5) -> float:
    times = []
    for _ in range(tries):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def patch_name(number: int) -> str:
    return f"slide{number // 10_000:04}.svs/{number // 100 % 100 * 256}_{number % 100 * 256}"


def hashed_name(number: int) -> str:
    return hashlib.md5(str(number).encode()).hexdigest()


def write(path: Path, numbers: range, name_of: Callable[[int], str], side: int = 1) -> None:
    pixels = np.ones((side, side, 3), np.uint8)
    with sw.open(path, "w", sync="none") as out:
        for number in numbers:
            box = np.array([number // 100, number % 100, side, side])
            with out.step():
                out.write(name_of(number), pixels, attrs={"label": number % 9, "box": box})


def readiness(folder: Path, name_of: Callable[[int], str]) -> str:
    write(folder / "names.sw", range(2_000_000), name_of)
    with sw.open(folder / "names.sw") as ds:
        before, start = resident(), perf_counter()
        samples = ds.samples()
        seconds = perf_counter() - start
        return f"{seconds:.2f} s, {(resident() - before) / len(samples):.1f} bytes each"


def table(folder: Path, name_of: Callable[[int], str]) -> str:
    write(folder / "table.sw", range(200_000), name_of)
    with sw.open(folder / "table.sw") as ds:
        one_by_one = best(lambda: [dict(ds[name].attrs) for name in ds], 1)
        return f"{best(lambda: ds.table(['label', 'box'])):.3f} s; name by name {one_by_one:.2f} s"


def batch_rates(ds: sw.Dataset, side: int) -> tuple[float, float]:
    """Samples a second through `take`, and through `read_many`."""
    samples = ds.samples()
    order = random.Random(0).sample(range(len(samples)), 12_288)
    batches = [order[at : at + 256] for at in range(0, len(order), 256)]
    names = [[samples.name(index) for index in batch] for batch in batches]
    out = np.ones((256, side, side, 3), np.uint8)
    # They take turns batch by batch, on different batches, so that both meet the same machine.
    others = names[len(names) // 2 :] + names[: len(names) // 2]
    pairs = [
        (
            best(partial(samples.take, batch, out), 1),
            best(partial(ds.read_many, other, out=out), 1),
        )
        for batch, other in zip(batches * 20, others * 20, strict=True)
    ]
    taking, by_name = 256 / np.median(pairs, axis=0)
    return taking, by_name


def take(folder: Path, side: int) -> str:
    write(folder / "patches.sw", range(20_000), patch_name, side)
    with sw.open(folder / "patches.sw") as ds:
        taking, by_name = batch_rates(ds, side)
    return f"{taking:,.0f} a second, {taking / by_name:.2f} of read_many"


def parts(folder: Path) -> str:
    paths = [folder / f"part{number}.sw" for number in range(1000)]
    for number, path in enumerate(paths):
        write(path, range(number, 20_000, 1000), patch_name, 96)
    opening = best(lambda: sw.open(paths).close())
    with sw.open(paths) as ds:
        rate, stats = batch_rates(ds, 96)[0], ds.stats()
    return (
        f"open in {opening * 1e3:.0f} ms; {rate:,.0f} patches a second; "
        f"{stats.descriptors} descriptors, {stats.memory.peak >> 20} MiB"
    )


def accounted(folder: Path, compression: str) -> str:
    axis = np.linspace(0, 9, 128)
    field = np.sin(axis)[:, None, None] * np.cos(axis)[:, None] + np.sqrt(axis)
    start = perf_counter()
    with sw.open(folder / f"{compression}.sw", "w", compression=compression) as out:
        for _ in range(20):
            with out.step():
                out.write("field", field)
        out.sync()
        elapsed, stats = perf_counter() - start, out.stats()
    kinds = ["copy", "compress", "io", "wait", "metadata"]
    return f"{sum(getattr(stats, f'{kind}_seconds') for kind in kinds) / elapsed:.1%}"


def main() -> None:
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as name:
        folder = Path(name)
        for kind, name_of in {"patches": patch_name, "hashes": hashed_name}.items():
            print(f"samples() of 2,000,000 {kind}:", readiness(folder, name_of))
        for kind, name_of in {"patches": patch_name, "hashes": hashed_name}.items():
            print(f"table of 200,000 {kind}:", table(folder, name_of))
        for side in (32, 96):
            print(f"take of {side}x{side}x3:", take(folder, side))
        print("1,000 parts:", parts(folder))
        for compression in ("none", "zstd"):
            print(f"time accounted for, {compression}:", accounted(folder, compression))


if __name__ == "__main__":
    main()
