"""The ranks of a job, or one process that needs no MPI."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar, cast

from stepwell._commands import CommandError
from stepwell._errors import Error

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

_Item = TypeVar("_Item")


class Team:
    """Every method is collective."""

    def __init__(self, comm: Comm | None = None) -> None:
        self.comm = comm
        self.rank, self.size = (0, 1) if comm is None else (comm.rank, comm.size)

    def scatter(self, items: Sequence[_Item] | None, root: int) -> _Item:
        if self.comm is None:
            return cast("Sequence[_Item]", items)[0]
        return cast("_Item", self.comm.scatter(items, root))

    def allgather(self, item: _Item) -> list[_Item]:
        return [item] if self.comm is None else self.comm.allgather(item)

    def ask_first(self, question: Callable[[], _Item]) -> _Item:
        """Call `question` on rank 0 alone. All ranks get its answer, or raise its error."""
        answer: _Item | Exception | None = None
        if self.rank == 0:
            try:
                answer = question()
            except (CommandError, Error) as error:
                answer = error
            except OSError as error:
                answer = CommandError(str(error))
        if self.comm is not None:
            answer = self.comm.bcast(answer)
        if isinstance(answer, Exception):
            raise answer
        return cast("_Item", answer)
