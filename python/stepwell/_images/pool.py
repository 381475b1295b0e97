"""Runs tasks on the threads of all ranks, and gives their results in order.

Every rank iterates over the same tasks and keeps the same account of who has which, so nobody is a
master. A task goes to the rank with the least work left. While one task is slow the others go on
with later ones, until the results that wait fill their share of memory. Threads never call MPI.
"""

from __future__ import annotations

import collections
import dataclasses
import os
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from stepwell._images.team import Team

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

MOST_THREADS = 8  # One thread writes, and cannot keep up with more.
MOST_HELD = 64 << 20  # bytes of a rank's results, unless it has fewer tasks than threads
LEAST_COST = 128 << 10
LEAST_QUEUED = 1 << 20  # Small tasks are dealt in numbers, so that they last until the next round.


@dataclasses.dataclass
class Job(Generic[_Task, _Result]):
    task: _Task
    rank: int
    cost: int
    future: Future[_Result] | None = None
    is_done: bool = False
    result: _Result | None = None
    error: str = ""  # what the task raised


@dataclasses.dataclass
class Load:
    """A rank's tasks: those that have not been taken from it, and those that are not done."""

    held: int = 0
    held_cost: int = 0
    queued: int = 0
    queued_cost: int = 0

    def has_room(self, cost: int, threads: int) -> bool:
        return (self.queued < 2 * threads or self.queued_cost < LEAST_QUEUED) and (
            self.held < threads or self.held_cost + cost <= MOST_HELD
        )


class Pool:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._threads = 1 if team.size > 1 else min(len(os.sched_getaffinity(0)), MOST_THREADS)
        self._news = threading.Event()

    def wait(self) -> None:
        """Sleep until a task may be done. Waiting inside MPI would take a core from the threads."""
        self._news.wait(0.002 if self._team.size > 1 else 1)
        self._news.clear()

    def map(
        self,
        work: Callable[[_Task], _Result],
        tasks: Iterator[_Task | None],
        cost_of: Callable[[_Task], int],
        share: bool = True,
    ) -> Generator[Job[_Task, _Result] | None]:
        """Collective. Yield each job when it is done, and None while the next one is not.

        `tasks` may likewise give None, so one map can feed another. A cost is the bytes of memory
        that a task needs. Unless results are to `share`, only the job's rank has one.
        """
        team = self._team
        loads = [Load() for _ in range(team.size)]
        jobs: collections.deque[Job[_Task, _Result]] = collections.deque()
        running: dict[int, Job[_Task, _Result]] = {}
        finished: collections.deque[int] = collections.deque()
        task, number, has_more = None, 0, True

        def start(job: Job[_Task, _Result], number: int) -> None:
            def announce(_: object) -> None:
                finished.append(number)
                self._news.set()

            job.future = executor.submit(work, job.task)
            job.future.add_done_callback(announce)

        def report() -> Iterator[tuple[int, _Result | None, str]]:
            while finished:
                job = running[number := finished.popleft()]
                future, job.future = job.future, None
                assert future is not None
                if isinstance(error := future.exception(), Exception):
                    yield number, None, str(error) or type(error).__name__
                else:
                    job.result = future.result()
                    yield number, job.result if share else None, ""

        executor = ThreadPoolExecutor(self._threads)
        try:
            while has_more or jobs:
                for reports in team.allgather(list(report())):
                    for done, result, error in reports:
                        job = running.pop(done)
                        job.is_done, job.error = True, error
                        job.result = result if share else job.result
                        loads[job.rank].queued -= 1
                        loads[job.rank].queued_cost -= job.cost
                while has_more:
                    if task is None:
                        try:
                            task = next(tasks)
                        except StopIteration:
                            has_more = False
                        if task is None:
                            break
                        cost = max(cost_of(task), LEAST_COST)
                    free = [
                        (load.queued_cost, load.held_cost, rank)
                        for rank, load in enumerate(loads)
                        if load.has_room(cost, self._threads)
                    ]
                    if not free:
                        break
                    job = running[number] = Job(task, min(free)[2], cost)
                    jobs.append(job)
                    load = loads[job.rank]
                    load.held, load.held_cost = load.held + 1, load.held_cost + cost
                    load.queued, load.queued_cost = load.queued + 1, load.queued_cost + cost
                    if job.rank == team.rank:
                        start(job, number)
                    task, number = None, number + 1
                if jobs and jobs[0].is_done:
                    job = jobs.popleft()
                    yield job
                    job.result = None
                    loads[job.rank].held -= 1
                    loads[job.rank].held_cost -= job.cost
                elif has_more or jobs:
                    yield None
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
