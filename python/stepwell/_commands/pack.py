"""stepwell pack"""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import stepwell as sw
from stepwell._commands import Arguments, CommandError, complain, needing, write_output
from stepwell._errors import quote
from stepwell._images import layout
from stepwell._images.listing import Listing
from stepwell._images.team import Team
from stepwell._parallel import is_launched

with needing("pack", "pillow", "tqdm"):
    from tqdm import tqdm

    from stepwell._images.files import is_unchanged
    from stepwell._images.inventory import Inventory, Packed
    from stepwell._images.patches import Stored, store_files
    from stepwell._images.resume import CHANGED, Earlier, decode_rest, find_earlier, take_stock

DEFAULT_SIZE = 512


def is_watched() -> bool:
    """Whether errors go to a terminal. A rank's go through a pipe to its launcher, so ask that."""
    if os.environ.get("TERM") == "dumb":
        return False
    if is_launched():
        with contextlib.suppress(OSError):
            return os.readlink(f"/proc/{os.getppid()}/fd/2").startswith(("/dev/pts/", "/dev/tty"))
    return sys.stderr.isatty()


def terminal_width() -> int:
    with contextlib.suppress(OSError):
        return os.get_terminal_size(2).columns or 80
    return 80


class Survey:
    """Rank 0's account of the job: which files are left, and what became of the others."""

    def __init__(self, given: Arguments, resources: contextlib.ExitStack) -> None:
        self.folder, self.path = Path(given.operands[0]), given.operands[1]
        self.resources = resources
        self.files = self.patches = self.earlier = self.skipped = 0
        self.show_progress = given.progress or is_watched()

    def list_folder(self) -> None:
        listing = Listing(self.folder, self.skip)
        self.listing = self.resources.enter_context(contextlib.closing(listing))
        self.inventory = self.resources.enter_context(contextlib.closing(Inventory()))
        self.bar = self.resources.enter_context(
            tqdm(
                desc="packing",
                total=len(listing),
                unit=" files",
                leave=False,
                ncols=terminal_width() - 1,
                nrows=24,  # tqdm draws nothing on a terminal that reports no size.
                disable=not self.show_progress,
            )
        )

    def tell(self, message: str) -> None:
        with tqdm.external_write_mode(sys.stderr):
            complain(message)

    def skip(self, message: str) -> None:
        self.skipped += 1
        self.tell(message)

    def take_stock(self) -> int | None:
        return take_stock(self.path, self.inventory, self.folder, self.listing)

    def files_left(self) -> Iterator[tuple[str, Packed]]:
        for file in self.listing:
            packed = self.inventory.find(layout.image_name(file))
            self.inventory.forget(layout.image_name(file))
            try:
                if packed.stamp and not is_unchanged(self.folder / file, packed.stamp):
                    self.skip(f"skipped {quote(file)}: {CHANGED}")
                elif packed.is_finished:
                    self.earlier += 1
                else:
                    yield file, packed
                    continue
            except OSError as error:
                self.skip(f"skipped {quote(file)}: {error}")
            self.bar.update()
        for file in self.inventory.unfinished_files():
            self.skip(f"{quote(file)} stays unfinished: it is not in {quote(str(self.folder))}")

    def count(self, file: Stored) -> None:
        self.patches += file.patches
        self.files += file.patches > 0
        self.skipped += not file.is_whole
        if file.remark:
            self.tell(file.remark)
        self.bar.update()

    def summary(self) -> str:
        patches = f"{self.patches} patch{'' if self.patches == 1 else 'es'}"
        parts = [f"{patches} from {self.files} file{'' if self.files == 1 else 's'}"]
        if self.earlier:
            parts.append(f"{self.earlier} packed earlier")
        if self.skipped:
            parts.append(f"{self.skipped} skipped")
        return "; ".join(parts)


def open_output(given: Arguments, team: Team, survey: Survey) -> tuple[sw.Writer, int]:
    """Collective. Return the writer and the patch size, with the survey's inventory filled."""
    earlier = Earlier() if given.force else team.ask_first(lambda: find_earlier(survey.path))
    if earlier.size and given.size not in (None, earlier.size):
        raise CommandError(
            f"{quote(survey.path)} has patches of size {earlier.size}, not {given.size}; "
            "--force replaces it"
        )

    params = given.params | ({"engine": earlier.engine} if earlier.engine else {})

    def open_writer(restart_at: int | None) -> sw.Writer:
        return sw.open(
            survey.path,
            "w" if given.force else "a",
            comm=team.comm,
            config=given.config,
            # As a keyword, None would not turn a setting off.
            outputs={"*": params | {"restart_at": restart_at}},
        )

    # Appending comes first: it takes the lock, and cuts off what a loss of power damaged.
    with contextlib.ExitStack() as unreturned:
        out = unreturned.enter_context(open_writer(None))
        if given.force:
            # After a cancelled step, closing keeps the old dataset unless a patch was stored.
            out.begin_step()
            out.cancel_step()
        restart_at = team.ask_first(survey.take_stock) if out.step_index else None
        unreturned.pop_all()
    if restart_at is not None:
        out.close()
        out = open_writer(restart_at)
    return out, earlier.size or given.size or DEFAULT_SIZE


def pack(given: Arguments, team: Team) -> int:
    with contextlib.ExitStack() as resources:
        survey = Survey(given, resources)
        team.ask_first(survey.list_folder)
        out, size = open_output(given, team, survey)
        with out:
            if out.step_index == 0:
                out.attrs[layout.PATCH_SIZE] = size
            load = functools.partial(decode_rest, survey.folder)
            for file in store_files(out, team, survey.files_left(), load, size):
                if team.rank == 0:
                    survey.count(file)
    if team.rank == 0:
        try:
            write_output(f"{survey.summary()}\n")
        except BrokenPipeError:
            if survey.skipped:  # A closed pipe would otherwise end the command with status 0.
                raise CommandError(survey.summary()) from None
            raise
    return 1 if survey.skipped else 0


def main(given: Arguments) -> int:
    team = Team()
    if is_launched():
        with needing("pack under an MPI launcher", "mpi4py"):
            from mpi4py import MPI
        team = Team(MPI.COMM_WORLD)
        # A clean-up would wait for ranks that are gone, and a killed job resumes just as well.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
    try:
        return pack(given, team)
    except (CommandError, sw.Error):
        # All ranks get these together, and one message is enough.
        if team.rank == 0:
            raise
        return 1
