"""IDs for a lopsided corpus, with examples/ids. As a program, this file is one rank of that job."""

import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import stepwell as sw
from flatness.report import Row, memory
from flatness.runs import MIB
from scaling.common import expect, peak

MPIRUN = Path(__file__).resolve().parents[2] / "scripts" / "mpirun"
RANKS = 4
SKEW = 100
BUFFER = 4 * MIB
BOUND = BUFFER + 8 * MIB  # that docs/memory.md promises
BATCHES = 4 * MIB  # the example's own


def line(file: int, number: int) -> str:
    return f'{{"file": {file}, "line": {number}, "text": "{"word " * (number * 7 % 180)}"}}'


def run_rank(folder: Path) -> None:
    """Rank 0 prints what each rank saw."""
    from mpi4py import MPI

    import give_ids

    comm = MPI.COMM_WORLD
    source = give_ids.Source([(comm.rank, folder / f"{comm.rank}.jsonl")])
    comm.allreduce(0)
    before, costs = peak(), []
    with sw.open(folder / "corpus.sw", "w", comm=comm, buffer_size=BUFFER, aggregators=1) as out:
        start = time.thread_time()
        for given in give_ids.give_ids(out, comm, source):
            costs.append((time.thread_time() - start, len(given)))
            start = time.thread_time()
        held = out.stats().memory.peak
    seen = comm.gather({"resident": peak() - before, "held": held, "costs": costs})
    if comm.rank == 0:
        print(json.dumps(seen))


def check_ids(dataset: Path, counts: list[int]) -> None:
    with sw.open(dataset) as ds:
        text, origin = ds["text"], ds["origin"]
        done = [0] * RANKS
        for step in origin.steps:
            files, lines = origin.at(step)[...].T
            for file in range(RANKS):
                own = lines[files == file]
                expect(np.array_equal(own, done[file] + 1 + np.arange(len(own))), "lines in order")
                done[file] += len(own)
        texts, origins = text.rows, origin.rows
        expect(done == counts and len(texts) == sum(counts), "one ID for each line")
        for row in random.Random(0).sample(range(len(texts)), 200):
            expect(texts[row] == line(*origins[row]), f"the text of ID {row}")


def ids(parent: Path, quick: bool) -> Iterator[Row]:
    folder, light = parent / "ids", 400 if quick else 20_000
    folder.mkdir()
    counts = [SKEW * light, *[light] * (RANKS - 1)]
    for file, count in enumerate(counts):
        with (folder / f"{file}.jsonl").open("w") as stream:
            stream.writelines(f"{line(file, number)}\n" for number in range(1, count + 1))
    size = (folder / "0.jsonl").stat().st_size
    job = f"IDs on {RANKS} ranks: {size / MIB:,.0f} MiB on rank 0, 1/{SKEW} of that on each other"
    command = [str(MPIRUN), "-n", str(RANKS), sys.executable, __file__, str(folder)]
    heavy, *others = json.loads(subprocess.check_output(command, timeout=250 if quick else 900))
    check_ids(folder / "corpus.sw", counts)
    shutil.rmtree(folder)

    for who, group in (("rank 0", [heavy]), ("the worst other rank", others)):
        yield memory(job, f"{who}: peak by stats()", max(r["held"] for r in group), BOUND)
        resident = max(rank["resident"] for rank in group)
        yield memory(job, f"{who}: peak resident", resident, BOUND + BATCHES)
    tenths = np.array_split(np.array(heavy["costs"]), 10)
    early, late = (float(np.divide(*tenths[i].sum(axis=0))) for i in (1, -1))
    figure = "rank 0's CPU time for a record: second tenth; last"
    times = f"{early * 1e6:.1f} µs; {late * 1e6:.1f} µs"
    yield (
        Row(job, figure, times) if quick else Row(job, figure, times, "≤ 1.2x", late <= 1.2 * early)
    )


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    """The cost of finding a row, as the steps grow."""
    dataset = folder / "rows.sw"
    for steps in (100, 3000) if quick else (1000, 30_000, 1_000_000):
        with sw.open(dataset, "a") as out:
            end, numbers = 0, out.define("numbers", np.int64, (), join=True)
            for step in range(steps):
                start, end = end, end + step % 7
                if step >= out.step_index:
                    with out.step():
                        out.put(numbers, np.arange(start, end))
        wanted = random.Random(0).choices(range(end), k=2000)
        with sw.open(dataset) as ds:
            began = time.process_time()
            found = ds["numbers"].rows
            opened = time.process_time()
            expect([found[row] for row in wanted] == wanted, "each row's own number")
            each = (time.process_time() - opened) / len(wanted)
        times = f"{(opened - began) * 1e3:.2f} ms; {each * 1e6:.0f} µs"
        yield Row(f"Joined rows in {steps:,} steps", "CPU time of `.rows`; of `rows[k]`", times)
    shutil.rmtree(dataset)


if __name__ == "__main__":
    run_rank(Path(sys.argv[1]))
