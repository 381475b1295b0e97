"""What test_limited.py runs inside a limited folder: python jobs.py JOB ARGUMENT..."""

import json
import os
import sys
from pathlib import Path

import numpy as np

import stepwell as sw

ROWS, COLUMNS = 6, 2**19  # A step is 3 MiB, so that a few pass a write-behind window.
SETTINGS = {
    "flush": {},
    "direct": {"io_path": "direct", "aggregators": 1},
    "async": {"async": True, "max_shard_size": "10MiB"},
    "hold": {"engine": "hold", "compression": "lz4"},
    "hdf5": {"engine": "hdf5", "buffer_size": "64KiB"},  # so that other ranks spill
}


def field(step):
    return np.random.default_rng(step).integers(256, size=(ROWS, COLUMNS), dtype="u1")


def write_step(out):
    top, rows = sw.split(ROWS, out.ranks, out.rank)
    step = out.step_index
    with out.step():
        out.write("field", field(step)[top : top + rows], shape=(ROWS, COLUMNS), start=(top, 0))
        out.write(f"note_{step}", str(step))


def check_step(step):
    assert np.array_equal(step["field"], field(step.index))
    assert step[f"note_{step.index}"][()] == str(step.index)


def expect_no_step(ds):
    """With no lock to test, a reader must take the writer for alive."""
    try:
        ds.wait(len(ds.steps), timeout=0)
    except sw.TimedOutError:
        return
    raise AssertionError("a step came that nobody wrote")


def life(path, comm, settings):
    """Create, follow, replace, append, restart and read. It leaves 4 steps."""
    with sw.open(path, "x", comm=comm, **settings):
        pass
    with sw.open(path, "w", comm=comm, **settings) as out, sw.open(path, comm=comm) as live:
        for step in range(4):
            expect_no_step(live)
            if comm:
                comm.Barrier()
            write_step(out)
            out.sync()
            check_step(live.wait(step, timeout=60))
    with sw.open(path, "a", comm=comm, restart_at=3, **settings) as out:
        write_step(out)
    with sw.open(path, comm=comm) as ds:
        assert [step.index for step in ds.follow()] == [0, 1, 2, 3]
        check_step(ds.steps[3])
        assert ds.read("note_1") == "1"


def lives(folder, comm=None):
    for name, settings in SETTINGS.items():
        life(Path(folder, name), comm, settings)
    with sw.open(Path(folder, "null"), "w", comm=comm, engine="null") as out:
        write_step(out)


def parallel_lives(folder):
    from mpi4py import MPI

    lives(folder, MPI.COMM_WORLD)
    reads = MPI.COMM_WORLD.rank == 0
    side = MPI.COMM_WORLD.Split(reads)
    with sw.open(Path(folder, "stream"), "r" if reads else "w", comm=side, engine="stream") as end:
        if reads:
            check_step(end.wait(0, timeout=60))
        else:
            write_step(end)


def each_refusal(folder, *causes):
    for cause in causes:
        os.environ["LIMITED_ERRNO"] = cause
        for name in ("direct", "hdf5"):
            path = Path(folder, f"{name}-{cause}")
            with sw.open(path, "w", sync="none", **SETTINGS[name]) as out, sw.open(path) as live:
                expect_no_step(live)
                with out.step():
                    out.write("zeros", np.zeros(9 * 2**20, "u1"))
                assert not live.wait(0, timeout=60)["zeros"][-9:].any()


def failures(folder, *cases):
    """Each case is "settings action call". Print what each gave."""
    results = {}
    for case in cases:
        name, action, call = case.split()
        path = Path(folder, case.replace(" ", "-"))
        with sw.open(path, "w", sync="none", **SETTINGS[name]) as out, out.step():
            out.write("kept", np.arange(5000))
        os.environ["LIMITED_BREAK"] = call
        try:
            if action == "read":
                with sw.open(path) as ds:
                    ds.read("kept")
            else:
                with sw.open(path, action, **SETTINGS[name]) as out, out.step():
                    out.write(
                        "zeros", np.zeros(9 * 2**20 if call == "sync_file_range" else 9, "u1")
                    )
        except sw.Error as error:
            results[case] = [type(error).__name__, getattr(error, "errno", None), str(error)]
        del os.environ["LIMITED_BREAK"]
        if action != "w":
            with sw.open(path) as ds:
                assert np.array_equal(ds.read("kept"), np.arange(5000)), case
    print(json.dumps(results))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
