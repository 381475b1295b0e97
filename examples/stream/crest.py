"""Half of the ranks compute a travelling wave, and the others find its crest as it goes.

mpirun -n 4 python crest.py wave.sw ../params/stream.json    # from ranks to ranks
mpirun -n 4 python crest.py wave.sw ../params/flush.json     # the same, through files
"""

import sys

import numpy as np
from mpi4py import MPI

import stepwell as sw

ROWS, COLUMNS, STEPS = 64, 360, 10
SPEED = 30  # columns in a step


def simulate(comm: MPI.Comm, path: str, config: str) -> None:
    """Each rank writes some rows."""
    top, rows = sw.split(ROWS, comm.size, comm.rank)
    with sw.open(path, "x", comm=comm, config=config) as out:
        height = out.define("height", "f8", shape=(ROWS, COLUMNS), attrs={"units": "m"})
        for step in range(STEPS):
            wave = np.cos(np.radians(np.arange(COLUMNS) - SPEED * step))
            with out.step():
                out.put(height, np.tile(wave, (rows, 1)), start=(top, 0))


def analyse(comm: MPI.Comm, path: str, config: str) -> None:
    """Each rank reads some columns."""
    left, columns = sw.split(COLUMNS, comm.size, comm.rank)
    with sw.open(path, comm=comm, config=config, timeout=60) as ds:
        for step in ds.follow():
            profile = np.mean(step["height"][:, left : left + columns], axis=0)
            height, column = max(comm.allgather((profile.max(), left + profile.argmax())))
            if comm.rank == 0:
                units = step["height"].attrs["units"]
                print(f"step {step.index}: a crest of {height:.1f} {units} at column {column}")


def main() -> None:
    world = MPI.COMM_WORLD
    if len(sys.argv) != 3 or world.size < 2:
        sys.exit("usage: mpirun -n 2 python crest.py DATASET PARAMETER_FILE")
    writes = world.rank < world.size / 2
    (simulate if writes else analyse)(world.Split(writes), *sys.argv[1:])


if __name__ == "__main__":
    main()
