"""The programs that test_jobs.py starts: `programs.py ROLE PATH ARGUMENT...`.

Each prints its result as the last line, in JSON. The path with `.NAME` added is a signal.
"""

import itertools
import json
import os
import random
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import stepwell as sw

PATIENCE = 200


def world() -> Any:
    """The job's communicator, or None for a program that is not under mpirun."""
    if "OMPI_COMM_WORLD_SIZE" not in os.environ:
        return None
    from mpi4py import MPI

    return MPI.COMM_WORLD


def row(rank: int, step: int) -> np.ndarray:
    """Every third step is too large to be sent unasked."""
    return np.arange(40_000 if step % 3 == 2 else 100) + 1000 * step + rank


def write_step(out: sw.Writer, comm: Any) -> None:
    rank, ranks = (comm.rank, comm.size) if comm else (0, 1)
    values = row(rank, out.step_index)
    with out.step():
        out.write("rows", values[None], shape=(ranks, len(values)), start=(rank, 0))


def check_step(step: sw.Step, part: int = 0, parts: int = 1) -> int:
    rows = step["rows"]
    for rank in range(part, rows.shape[0], parts):
        assert np.array_equal(rows[rank], row(rank, step.index)), (step.index, rank)
    return step.index


def usage() -> dict[str, int]:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return {"resident": pages * os.sysconf("SC_PAGE_SIZE"), "files": len(os.listdir("/dev/fd"))}


def has_signal(path: str, name: str, comm: Any) -> bool:
    found = os.path.exists(f"{path}.{name}")
    return comm.bcast(found) if comm else found


def write(path: str, options: str, steps: str) -> Any:
    comm = world()
    with sw.open(path, "w", comm=comm, engine="stream", engine_options=json.loads(options)) as out:
        for _ in range(int(steps)):
            write_step(out, comm)
    return int(steps)


def write_until_stopped(path: str, options: str) -> Any:
    """Gives each rank's usage at the signals `warm` and `stop`."""
    comm, marks = world(), []
    with sw.open(path, "w", comm=comm, engine="stream", engine_options=json.loads(options)) as out:
        for name in ("warm", "stop"):
            while not has_signal(path, name, comm):
                write_step(out, comm)
                time.sleep(0.001)
            time.sleep(0.2)  # for the last reader's links to end
            marks.append(usage())
    return comm.gather(marks) if comm else [marks]


def read(path: str, most: str = "", latest: str = "") -> Any:
    """Gives the steps that each rank saw, and whether the writer died."""
    comm, seen, gone = world(), [], False
    share = (comm.rank, comm.size) if comm else ()
    with sw.open(path, comm=comm, timeout=PATIENCE) as ds:
        steps = ds.follow(PATIENCE, latest=bool(latest))
        try:
            for step in itertools.islice(steps, int(most) if most else None):
                seen.append(check_step(step, *share))
                Path(f"{path}.seen").touch()
                time.sleep(random.uniform(0, 0.03) if latest else 0)
        except sw.WriterGoneError:
            gone = True
    return {"seen": comm.gather(seen) if comm else [seen], "gone": gone}


def kill_readers(path: str, count: str) -> Any:
    """Gives how many were killed before their first step, and how many after."""
    chance, fates = random.Random(int(count)), [0, 0]
    for number in range(int(count)):
        if number == int(count) // 4:
            Path(f"{path}.warm").touch()
        news, sender = os.pipe()
        if (child := os.fork()) == 0:
            try:
                with sw.open(path, timeout=PATIENCE) as ds:
                    for step in ds.follow(PATIENCE, latest=number % 4 == 0):
                        os.write(sender, b".")
                        check_step(step)
            finally:
                os._exit(1)
        os.close(sender)
        has_read = number % 2 == 0 and os.read(news, 1) == b"."
        time.sleep(chance.uniform(0, 0.02 if has_read else 0.003))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "a reader failed by itself"
        fates[has_read or os.read(news, 1) == b"."] += 1
        os.close(news)
    return fates


def couple(path: str, other: str, steps: str) -> Any:
    """Writes a step, and reads the other program's, in turn."""
    comm, options = world(), {"readers": 0, "queue_steps": 2, "reserve_steps": 1}
    with (
        sw.open(path, "w", comm=comm, engine="stream", engine_options=options) as out,
        sw.open(other, comm=comm, timeout=PATIENCE) as ds,
    ):
        seen = []
        for index in range(int(steps)):
            write_step(out, comm)
            seen.append(check_step(ds.wait(index, PATIENCE)))
        ds.close()
    return seen


def write_and_die(path: str) -> Any:
    out = sw.open(path, "w", engine="stream")
    write_step(out, None)
    while not has_signal(path, "seen", None):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGKILL)


def write_and_tell_of_close(path: str) -> Any:
    result = write(path, "{}", "3")
    Path(f"{path}.closed").touch()
    return result


if __name__ == "__main__":
    role: Callable[..., Any] = globals()[sys.argv[1]]
    result = role(*sys.argv[2:])
    if not world() or world().rank == 0:
        print(json.dumps(result))
