"""One rank of the demo: the image job, watched. Usage: rank.py JOB OUTCOME (both are pickles)"""

import functools
import pickle
import sys
import time
from pathlib import Path

from mpi4py import MPI
from tqdm import tqdm

import stepwell as sw
from demo.job import Job, Outcome, resident_bytes
from demo.samples import Samples
from image_files import decode
from write_images import write_images


def run(job: Job, comm: MPI.Comm) -> Outcome:
    tenths = {job.images * tenth // 10 for tenth in range(1, 11)}
    samples = None if job.folder else Samples(job.size)
    marks: list[tuple[int, float]] = []
    memory: list[int] = []
    done = 0

    def on_image() -> None:
        nonlocal done
        done += 1
        bar.update()
        if done in tenths:
            marks.append((done, time.perf_counter() - start))
            memory.append(resident_bytes())

    comm.barrier()
    start = time.perf_counter()
    with (
        sw.open(job.dataset, "w", comm=comm, config=job.config, engine=job.engine) as out,
        tqdm(desc="write", total=job.images, unit=" images", disable=comm.rank > 0) as bar,
    ):
        params = out.params
        if samples:
            write_images(out, comm, range(job.images), samples.load, job.size, on_image)
        elif job.folder:
            load = functools.partial(decode, job.folder)
            write_images(out, comm, job.files, load, job.size, on_image)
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
