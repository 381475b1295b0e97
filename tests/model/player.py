"""Makes the calls of stories on real ranks, and keeps a copy of what each writer leaves.

Usage: mpirun -n 4 python player.py FOLDER...
Each folder has a story.pickle. It gets after0/, after1/ and so on, and last a file `played`, which
lists the calls that went wrong.
"""

from __future__ import annotations

import contextlib
import pickle
import shutil
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from contents import REMOVED, Attributes, Block, Form
from mpi4py import MPI
from story import Session
from values import Difference, dtype_of, same, same_attributes

import stepwell as sw

WORLD = MPI.COMM_WORLD


@contextlib.contextmanager
def raising(kind: type[Exception]) -> Iterator[None]:
    with contextlib.suppress(kind):
        yield
        raise Difference(f"there was no {kind.__name__}")


class Player:
    """One rank of one writer."""

    def __init__(self, path: Path, session: Session, comm: MPI.Comm) -> None:
        self.path, self.comm = path, comm
        self.out = sw.open(
            path, session.mode, comm=comm if comm.size > 1 else None, **session.params
        )
        self.variables: dict[str, sw.Variable] = {}

    def attrs_of(self, name: str | None) -> sw.Attributes:
        return (self.out if name is None else self.variables[name]).attrs

    def change(self, name: str | None, key: str, value: Any) -> None:
        if value is REMOVED:
            del self.attrs_of(name)[key]
        else:
            self.attrs_of(name)[key] = value

    def expect_attributes(self, name: str | None, expected: Attributes) -> None:
        same_attributes("the writer's", self.attrs_of(name), expected)

    def define(self, name: str, form: Form, attrs: Attributes) -> None:
        layout = {
            "global": {"shape": form.shape, "fill": form.fill},
            "local": {"local": True, "ndim": len(form.shape)},
            "joined": {"join": True, "shape": form.shape[1:]},
        }[form.layout]
        dtype = {"string": str, "bytes": bytes}.get(form.type) or dtype_of(form.type)
        self.variables[name] = self.out.define(name, dtype, attrs=attrs, **layout)

    def undefine(self, name: str) -> None:
        self.out.undefine(self.variables.pop(name))

    def put(self, name: str, block: Block, shape: tuple[int, ...] | None) -> None:
        self.out.put(self.variables[name], block.values, start=block.start, shape=shape)

    def write(self, name: str, form: Form, block: Block, attrs: Attributes) -> None:
        layout = {
            "global": {"shape": form.shape, "start": block.start, "fill": form.fill},
            "local": {"local": True},
            "joined": {"join": True},
        }[form.layout]
        values = block.values
        if values.size == 0 and values.dtype == object:  # It has no element to tell its type.
            values = values.astype("U1" if form.type == "string" else "S1")
        self.out.write(name, values, attrs=attrs, **layout)

    def refuse_write(self, *arguments: Any) -> None:
        with raising(sw.MismatchError):
            self.write(*arguments)

    def flush(self) -> None:
        self.out.flush()

    def sync(self) -> None:
        self.out.sync()

    def begin_step(self, index: int) -> None:
        self.out.begin_step()
        same("step_index", self.out.step_index, index)

    def end_step(self) -> None:
        self.out.end_step()

    def cancel_step(self, ranks: list[int]) -> None:
        if self.comm.rank in ranks:
            self.out.cancel_step()
        else:
            with raising(sw.CancelledError):
                self.out.end_step()

    def expect_first_row(self, name: str, row: int) -> None:
        same("first_row", self.out.first_row(name), row)

    def close(self, in_step: bool) -> None:
        with raising(sw.OrderError) if in_step else contextlib.nullcontext():
            self.out.close()

    def die(self) -> None:
        """Leaves the files as a kill just after a sync would."""
        folder, kept = self.path.parent, self.path.parent.with_name("killed")
        self.out.sync()
        if self.comm.rank == 0:
            shutil.copytree(folder, kept)
        self.comm.barrier()
        self.close(self.out.in_step)
        self.comm.barrier()
        if self.comm.rank == 0:
            shutil.rmtree(folder)
            kept.rename(folder)


def play(path: Path, session: Session, comm: MPI.Comm) -> Iterator[str]:
    """Yield what goes wrong. A rank goes on all the same, as the others would wait for it."""
    try:
        player = Player(path, session, comm)
    except sw.Error as error:
        yield f"open: {error!r}"
        return
    for index, (rank, verb, arguments) in enumerate(session.calls):
        try:
            if rank in (None, comm.rank):
                getattr(player, verb)(*arguments)
        except (sw.Error, Difference, KeyError) as error:
            yield f"call {index}, {verb} on rank {comm.rank}: {error!r}"


def meet() -> None:
    """A barrier that leaves the cores to the ranks that have work."""
    request = WORLD.Ibarrier()
    while not request.Test():
        time.sleep(0.0005)


def main(folders: list[str]) -> None:
    teams = {size: WORLD.Split(WORLD.rank < size) for size in range(1, WORLD.size + 1)}
    for folder in map(Path, folders):
        story, faults = pickle.loads((folder / "story.pickle").read_bytes()), []
        for number, session in enumerate(story.sessions):
            if WORLD.rank < session.ranks:
                found = list(play(folder / "live" / story.file, session, teams[session.ranks]))
                faults += [f"writer {number}, {fault}\n" for fault in found[:1]]
            meet()
            if WORLD.rank == 0 and (folder / "live").exists():
                shutil.copytree(folder / "live", folder / f"after{number}")
            meet()
        if gathered := WORLD.gather(faults):
            (folder / "played").write_text("".join(sorted(chain(*gathered))))


if __name__ == "__main__":
    main(sys.argv[1:])
