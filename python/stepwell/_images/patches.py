"""Turns files into patches, in an order that is the same on any number of ranks and threads.

Files pass through up to three stages, which overlap: their headers are read, their tissue is found,
and their patches are decoded. The last two work on regions, so ranks share a large slide. A stage
gives None while it has nothing ready. Everything here is collective.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator

import numpy as np

from stepwell._errors import quote
from stepwell._images import grid, layout
from stepwell._images.cutting import Cutter, File, Patch, Plan, Share, Task
from stepwell._images.output import DamagedTileError, Output
from stepwell._images.pool import MOST_HELD, Pool
from stepwell._images.resume import Stock
from stepwell._images.survey import Survey
from stepwell._images.team import Team

FILES_AT_ONCE = 64


def all_tasks(plan: Plan, cutter: Cutter) -> Iterator[Task]:
    """Yield tasks for the patches with tissue, numbered through the file."""
    has_tissue = itertools.repeat(True) if plan.has_tissue is None else iter(plan.has_tissue)
    parts = itertools.count()
    task = Task(plan, 0, [], is_last=False)
    for plane, outline in enumerate(plan.outlines):
        for region in grid.regions(outline, cutter.settings):
            places = itertools.compress(region.places(), has_tissue)
            if patches := [Patch(*place, next(parts)) for place in places]:
                if task.patches:
                    yield task
                task = Task(plan, plane, patches, is_last=False)
    yield task._replace(is_last=True)


class Packer:
    """Only rank 0's survey is filled."""

    def __init__(
        self, team: Team, survey: Survey, cutter: Cutter, output: Output, stock: Stock
    ) -> None:
        self._team, self._survey, self._cutter = team, survey, cutter
        self._output, self._stock = output, stock
        self._pool = Pool(team)
        self._damaged: str | None = None  # The rest of this file need not be decoded.

    def _files(self) -> Iterator[File]:
        files = self._survey.files_left()
        while batch := self._team.ask_first(lambda: list(itertools.islice(files, FILES_AT_ONCE))):
            yield from batch

    def _plans(self) -> Iterator[Plan | None]:
        # A checksum reads the whole file, which should still be cached when its turn comes.
        def cost(file: File) -> int:
            return min(file.size, MOST_HELD // 2)

        for job in self._pool.map(self._cutter.examine, self._files(), cost):
            yield (job.result or Plan(job.task, error=job.error)) if job else None

    def _tasks(self, plans: Iterator[Plan | None]) -> Iterator[Task | None]:
        for plan in plans:
            yield from all_tasks(plan, self._cutter) if plan else [None]

    def _with_tissue(self, plans: Iterator[Plan | None]) -> Iterator[Plan | None]:
        """Every patch carries the number of its file's patches, so they are all judged first."""
        has_tissue, error = bytearray(), ""
        for job in self._pool.map(self._cutter.find_tissue, self._tasks(plans), self._cutter.cost):
            if job is None:
                yield None
                continue
            has_tissue += bytes(job.result or ())
            error = error or job.error
            if job.task.is_last:
                plan = job.task.plan._replace(has_tissue=np.frombuffer(has_tissue, bool))
                yield Plan(plan.file, error=error) if error else plan
                has_tissue, error = bytearray(), ""

    def _lacking(self, tasks: Iterator[Task | None]) -> Iterator[Task | None]:
        for task in tasks:
            if task and task.plan.file.path == self._damaged:
                task = task._replace(patches=[])
            elif task and task.plan.file.packed.names:
                ask = functools.partial(self._survey.lacking, task)
                task = task._replace(patches=self._team.ask_first(ask))
            yield task

    def _write(self, task: Task, count: int, patches: list[list[Share]], dealer: int) -> None:
        plan, size = task.plan, self._cutter.settings.size
        height, width, *_ = task.outline.shape
        for patch, shares in itertools.zip_longest(task.patches, patches, fillvalue=None):
            assert patch is not None
            name, (top, left, part) = task.name(patch), patch
            numbers = {
                layout.BOX: (top, left, min(size, height - top), min(size, width - left)),
                layout.PART: (part, count),
                layout.ORIGIN: (layout.checksum(name), *plan.stamp),
                **({} if part else {layout.SOURCE: tuple(plan.stamp)}),
            }
            attrs = {key: np.array(value, "i8") for key, value in numbers.items()}
            attrs |= task.outline.attrs | plan.file.labels
            self._output.write(name, task.outline, attrs, shares or [], dealer)

    def _first_step(self, file: File) -> int:
        """Return the step from which all steps are, or will be, this file's patches."""
        step, tail = self._output.writer.step_index, self._stock.tail
        is_continued = tail and (tail.file, tail.end) == (layout.image_name(file.path), step)
        return tail.first_step if tail and is_continued else step

    def _abandon(self, file: File, first_step: int) -> None:
        """A damaged file leaves no patch, so that it can be packed once it is mended."""
        self._damaged = file.path
        if first_step >= self._stock.floor:
            self._output.take_back(first_step)

    def run(self) -> None:
        cutter, settings = self._cutter, self._cutter.settings
        plans = self._with_tissue(self._plans()) if settings.min_tissue else self._plans()
        cut = functools.partial(cutter.cut, ranks=self._team.size)
        jobs = self._pool.map(cut, self._lacking(self._tasks(plans)), cutter.cost, share=False)
        plan = None
        with contextlib.closing(jobs):
            for job in jobs:
                if job is None:
                    self._pool.wait()
                    continue
                if job.task.plan is not plan:
                    plan = job.task.plan
                    first_step, error, written = self._first_step(plan.file), plan.error, 0
                    places = sum(grid.count_patches(it, settings) for it in plan.outlines)
                    count = places if plan.has_tissue is None else int(plan.has_tissue.sum())
                if not error:
                    try:
                        if not (error := job.error):
                            self._write(job.task, count, job.result or [], job.rank)
                            written += len(job.task.patches)
                    except DamagedTileError as damage:
                        error = f"a tile is damaged: {damage}"
                    if error:
                        self._abandon(plan.file, first_step)
                if self._team.rank == 0:
                    self._survey.show(self._output.writer.step_index)
                    if job.task.is_last and error:
                        self._survey.skip_file(f"skipped {quote(plan.file.path)}: {error}")
                    elif job.task.is_last:
                        self._survey.count(plan, written, places - count)
