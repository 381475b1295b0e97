"""What test_hosts.py runs across hosts: python job.py FOLDER.

A launch is dear, so one does everything. Rank 0 leaves what each rank saw in FOLDER/seen.json."""

import contextlib
import json
import resource
import socket
import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI
from plan import AGGREGATORS, ENGINES, FOLLOWED, STEPS, large_row, small_row

import stepwell as sw

world = MPI.COMM_WORLD
folder = Path(sys.argv[1])
host = socket.gethostname()


def write_step(out):
    """A small block goes by way of the aggregator; a large one the rank writes by itself."""
    with out.step():
        for name, make in (("small", small_row), ("large", large_row)):
            row = make(out.rank, out.step_index)
            out.write(name, row[None], shape=(out.ranks, len(row)), start=(out.rank, 0))


def failure_of(call):
    try:
        call()
    except sw.Error as error:
        return {"rank": error.rank, "errno": getattr(error, "errno", None), "text": str(error)}
    except ZeroDivisionError:
        return "its own"
    return None


def shards(aggregators):
    path = folder / f"shards-{aggregators}"
    with sw.open(path, "w", comm=world, aggregators=aggregators, sync="none") as out:
        write_step(out)
        return out.params["aggregators"]


def write_and_read(engine):
    """The append has the ranks in reverse, so that each shard, and rank 0, changes its host."""
    path, reverse = folder / engine, world.Split(0, -world.rank)
    with sw.open(path, "w", comm=world, engine=engine) as out:
        for _ in range(STEPS - 1):
            write_step(out)
    if engine == "null":
        return out.step_index
    with sw.open(path, "a", comm=reverse, engine=engine) as out:
        write_step(out)
    with sw.open(path, comm=world) as ds:
        other = (world.rank + 1) % world.size
        return [
            np.array_equal(step["large"][other], large_row(other, step.index)) for step in ds.steps
        ]


def step_with_a_bug(out):
    with out.step():
        out.write("lost", 1 / (host != "host3"))


def follow(engine):
    """The first host reads while the others write. One step fails on the last host."""
    reads = host == "host1"
    side, path = world.Split(reads), folder / f"followed-{engine}"
    if not reads:
        with sw.open(path, "w", comm=side, engine=engine, sync="none") as out:
            failure = failure_of(lambda: step_with_a_bug(out))
            for _ in range(STEPS):
                write_step(out)
        return failure
    writers = range(world.size - side.size)
    with sw.open(path, comm=side, engine=engine, timeout=100) as ds:
        return [
            sorted(step) == ["large", "small"]
            and np.array_equal(step["large"], [large_row(rank, step.index) for rank in writers])
            for step in ds.follow(timeout=100)
        ]


@contextlib.contextmanager
def full_disk_on(name):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if host == name:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def fail(engine):
    """Between two good steps, the last host has a bug and then a full disk."""

    def step_on_a_full_disk():
        out.begin_step()
        with full_disk_on("host3"):
            with contextlib.suppress(sw.StorageError):
                out.write("lost", large_row(out.rank, 0), local=True)
            out.end_step()

    # With hdf5, only a rank whose buffer overflows writes a file.
    buffer = "64KiB" if engine == "hdf5" else None
    with sw.open(
        folder / f"failed-{engine}", "w", comm=world, engine=engine, buffer_size=buffer
    ) as out:
        write_step(out)
        seen = {"bug": failure_of(lambda: step_with_a_bug(out))}
        if engine != "null":
            seen["disk"] = failure_of(step_on_a_full_disk)
        write_step(out)
    return seen


seen = {
    "host": host,
    "shards": {count: shards(count) for count in AGGREGATORS},
    "unshared": failure_of(lambda: sw.open("/run/local/run.sw", "w", comm=world)),
    "read": {engine: write_and_read(engine) for engine in ENGINES},
    "followed": {case: follow(case) for case in FOLLOWED},
    "failed": {engine: fail(engine) for engine in ENGINES},
}
if everyone := world.gather(seen):
    (folder / "seen.json").write_text(json.dumps(everyone))
