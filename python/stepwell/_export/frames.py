"""What the writers for viewers share: the frames to write, and an HDF5 file for their values."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import h5py
from numpy.typing import NDArray

import stepwell as sw
from stepwell._commands import CommandError
from stepwell._errors import quote
from stepwell._export.job import Job, is_mostly_fill, variable_called
from stepwell._meshes.fields import Field
from stepwell._meshes.scene import Mesh, Scene
from stepwell._pieces import Box


class Frame(NamedTuple):
    step: int
    time: float
    meshes: list[Mesh | None]
    scalars: list[Field]


class Frames:
    """The frames of a scene, without the variables that were refused."""

    def __init__(self, job: Job, dataset: sw.Dataset, length: int) -> None:
        picks_step = job.step_picker(length, dataset.first_step)
        self.job = job
        self.scene = scene = Scene(dataset, job.picks, picks_step, job.leave_out, job.tell)
        self.refused: set[str] = set()
        self.length = sum(1 for _ in scene.steps())
        if self.length == 0:
            raise self.nothing_to_show()
        job.expect(self.length)
        for plan in scene.plans:
            for source in plan.sources():
                if is_mostly_fill(source.sample):
                    self.refuse(source.name, "it is too sparse to write its fill value in the gaps")
        for source in scene.scalar_sources:
            written = sum(map(picks_step, source.series.steps))
            shown = sum(source.current(step) is not None for step in scene.steps())
            if shown < written:
                job.tell(f"{variable_called(source.name)} is shown only in the steps with a mesh")

    def nothing_to_show(self) -> CommandError:
        return CommandError(f"{quote(self.job.source)} has no mesh to show in the picked steps")

    def refuse(self, name: str, reason: str) -> None:
        if name not in self.refused:
            self.job.leave_out(variable_called(name), reason)
            self.refused.add(name)

    def pieces(self, field: Field) -> Iterator[tuple[Box, NDArray[Any]]]:
        for box, values in field.pieces():
            yield box, values
            self.job.advance(size=values.nbytes)

    def __iter__(self) -> Iterator[Frame]:
        for step in self.scene.steps():
            meshes = self.scene.meshes(step)
            for mesh in filter(None, meshes):
                mesh.fields[:] = [field for field in mesh.fields if field.name not in self.refused]
            scalars = [f for f in self.scene.scalars(step) if f.name not in self.refused]
            yield Frame(step, self.scene.time(step), meshes, scalars)


@contextlib.contextmanager
def new_hdf5(path: str) -> Iterator[h5py.File]:
    """Pieces are written once and whole, so caches would only grow with the file."""
    with h5py.File(path, "w", rdcc_nbytes=0, locking=False) as file:
        config = file.id.get_mdc_config()
        config.set_initial_size = True
        config.initial_size = config.min_size = config.max_size = 256 << 10
        file.id.set_mdc_config(config)
        yield file
