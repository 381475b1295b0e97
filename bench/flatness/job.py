"""The Python jobs of bench/flat, with the arguments and the datasets of job.c."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from mpi4py import MPI

import stepwell as sw
import stepwell.adios2 as adios2
from flatness.probe import Probe

REUSED = 4


def image_name(item: int) -> str:
    return f"{item * 2654435761 % 2**32:08x}_slide_{item}.png"


def images(out: sw.Writer, count: int, size: int) -> Iterator[None]:
    top, height = sw.split(size, out.ranks, out.rank)
    rows = (np.arange(height * size * 3) % 251).astype("u1").reshape(height, size, 3)
    stamp = rows.reshape(-1)[:8].view("u8")
    for item in range(count):
        stamp[0] = item
        with out.step():
            out.write(image_name(item), rows, shape=(size, size, 3), start=(top, 0, 0))
        yield


def reused(out: sw.Writer, count: int, size: int) -> Iterator[None]:
    shape, start = (out.ranks, size), (out.rank, 0)
    fields = [out.define(f"field_{i}", "u1", shape, attrs={"units": "K"}) for i in range(REUSED)]
    row = np.ones((1, size), "u1")
    stamp = row[0, :8].view("u8")
    for item in range(count):
        stamp[0] = item
        with out.step():
            for field in fields:
                out.put(field, row, start=start)
        yield


def adios2_images(path: Path, count: int, size: int) -> Iterator[None]:
    """The job of examples/adios2, which never removes a variable."""
    comm = MPI.COMM_WORLD
    io = adios2.ADIOS(comm).DeclareIO("patches")
    io.SetEngine("BP4")
    io.SetParameters({"NumAggregators": "4", "InitialBufferSize": "20Mb", "MaxBufferSize": "20Mb"})
    top, height = sw.split(size, comm.size, comm.rank)
    rows = np.ones((height, size, 3), "u1")
    box = (size, size, 3), (top, 0, 0), rows.shape
    with io.Open(path, adios2.Mode.Write) as engine:
        for item in range(count):
            engine.BeginStep()
            name = image_name(item)
            variable = io.InquireVariable(name) or io.DefineVariable(name, rows, *box, True)
            engine.Put(variable, rows, adios2.Mode.Sync)
            engine.EndStep()
            yield
    if not all(io.InquireVariable(image_name(item)) for item in range(0, count, 100)):
        sys.exit("old names are missing")


def walk(ds: sw.Dataset, count: int) -> Iterator[None]:
    if len(ds.steps) != count:
        sys.exit("steps are missing")
    for step in ds.steps:
        stamps = {array[...].tobytes()[:8] for array in step.values()}
        if stamps != {step.index.to_bytes(8, sys.byteorder)}:
            sys.exit(f"step {step.index} lacks its data")
        yield


def watch(probe: Probe, items: Iterator[None]) -> None:
    probe.sample()
    for _ in items:
        probe.tick()


def main(job: str, folder: str, count: str, size: str, params: str) -> None:
    comm, path = MPI.COMM_WORLD, Path(folder, "data.sw")
    probe = Probe(Path(folder), comm.rank, int(count))
    if job == "walk":
        with sw.open(path) as ds:
            watch(probe, walk(ds, int(count)))
    elif job == "adios2":
        watch(probe, adios2_images(path, int(count), int(size)))
    else:
        with sw.open(path, "w", comm=comm, **json.loads(params)) as out:
            watch(probe, {"images": images, "reused": reused}[job](out, int(count), int(size)))
    probe.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
