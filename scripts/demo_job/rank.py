"""One rank of the demo: the job of `stepwell pack`, watched.

Usage: rank.py JOB OUTCOME (both are pickles)
"""

import functools
import pickle
import sys
import time
from pathlib import Path

from mpi4py import MPI
from tqdm import tqdm

import stepwell as sw
from demo_job.job import Job, Outcome, resident_bytes
from demo_job.samples import Samples
from stepwell._errors import printable
from stepwell._images.files import decode
from stepwell._images.patches import store_files
from stepwell._images.team import Team


def run(job: Job, comm: MPI.Comm) -> Outcome:
    tenths = {job.images * tenth // 10 for tenth in range(1, 11)}
    samples = None if job.folder else Samples(job.size)
    marks: list[tuple[int, float]] = []
    memory: list[int] = []
    hidden = comm.rank > 0 or not job.watched

    comm.barrier()
    start = time.perf_counter()
    with (
        sw.open(job.dataset, "w", comm=comm, config=job.config, engine=job.engine) as out,
        tqdm(desc="write", total=job.images, unit=" images", disable=hidden) as bar,
    ):
        params = out.params
        if samples:
            files = store_files(out, Team(comm), iter(range(job.images)), samples.load, job.size)
        elif job.folder:
            load = functools.partial(decode, job.folder)
            files = store_files(out, Team(comm), iter(job.files), load, job.size)
        for done, file in enumerate(files, 1):
            bar.update()
            if file.remark and comm.rank == 0:
                bar.write(printable(file.remark), sys.stderr)
            if done in tenths:
                marks.append((done, time.perf_counter() - start))
                memory.append(resident_bytes())
    return Outcome(params, time.perf_counter() - start, marks, comm.allgather(memory))


def main(job: Path, outcome: Path) -> int:
    comm = MPI.COMM_WORLD
    try:
        result = run(pickle.loads(job.read_bytes()), comm)
    except sw.Error as error:
        if comm.rank == 0:
            print(f"demo: {error}", file=sys.stderr)
        return 1
    if comm.rank == 0:
        outcome.write_bytes(pickle.dumps(result))
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
