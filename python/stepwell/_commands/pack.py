"""stepwell pack"""

from __future__ import annotations

import contextlib
import math
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import Literal

import stepwell as sw
from stepwell._commands import Arguments, CommandError, UsageError, needing, write_output
from stepwell._errors import quote
from stepwell._images.settings import Settings
from stepwell._images.team import Team
from stepwell._parallel import is_launched

with needing("pack", "imagecodecs", "pillow", "tifffile", "tqdm"):
    from stepwell._images.cutting import Cutter
    from stepwell._images.output import Output
    from stepwell._images.patches import Packer
    from stepwell._images.resume import Earlier, Stock, find_earlier, is_stale, take_stock
    from stepwell._images.survey import Survey


def is_watched() -> bool:
    """Whether errors go to a terminal. A rank's go through a pipe to its launcher, so ask that."""
    if os.environ.get("TERM") == "dumb":
        return False
    if is_launched():
        with contextlib.suppress(OSError):
            return os.readlink(f"/proc/{os.getppid()}/fd/2").startswith(("/dev/pts/", "/dev/tty"))
    return sys.stderr.isatty()


def share(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise UsageError(f"--min-tissue takes a share from 0 to 1, not {quote(text)}")
    return value


def choose_settings(given: Arguments, survey: Survey, earlier: Earlier) -> Settings:
    path, stored = given.operands[1], earlier.settings
    columns = None
    if given.labels is not None:
        types = stored.columns if stored and earlier.has_steps else None
        columns = survey.read_labels(given.labels, types)
    elif stored and stored.columns:
        raise CommandError(f"{quote(path)} was begun with --labels; give that file again")
    tissue = None if given.min_tissue is None else share(given.min_tissue)
    options = {"size": given.size, "stride": given.stride, "level": given.level}
    options |= {"min_tissue": tissue, "rgb": given.rgb or None, "columns": columns}
    options = {field: value for field, value in options.items() if value is not None}
    if stored is None:
        size = given.size or survey.choose_size(given.level or 0, given.stride)
        stored = Settings(size, size)
    elif earlier.has_steps:
        stored.require(path, options)
    if stored.stride == stored.size and given.size:
        options.setdefault("stride", given.size)
    return stored._replace(**options)


def open_output(given: Arguments, team: Team, settings: Settings, earlier: Earlier) -> Output:
    """Collective. Opening takes the lock, and cuts off what a loss of power damaged."""
    is_chosen = given.config is not None or settings.is_old
    params = ({} if is_chosen else {"compression": "zstd"}) | given.params
    params |= {"engine": earlier.engine} if earlier.engine else {}

    def open_writer(path: str, mode: Literal["w", "a"], restart_at: int | None) -> sw.Writer:
        # As a keyword, None would not turn a setting off.
        outputs = {"*": params | {"restart_at": restart_at}}
        return sw.open(path, mode, comm=team.comm, config=given.config, outputs=outputs)

    output = Output(given.operands[1], open_writer, team, settings)
    output.open(given.force, earlier.has_steps)
    return output


def find_stock(path: str, survey: Survey, settings: Settings) -> tuple[Stock, bool]:
    """Also return whether the unfinished file must be taken back at once."""
    stock = take_stock(path, survey.inventory, settings.columns or ())
    if stock.tail and is_stale(stock.tail, survey.folder, survey.listing):
        survey.inventory.forget(stock.tail.file)
        return stock._replace(tail=None), True
    return stock, False


def store(given: Arguments, team: Team, survey: Survey, resources: contextlib.ExitStack) -> str:
    """Collective. Return the summary."""
    path = given.operands[1]
    own = [file for file in (path, given.labels, given.config) if file]
    team.ask_first(lambda: survey.list_folder(own, given.progress or is_watched()))
    earlier = Earlier() if given.force else team.ask_first(lambda: find_earlier(path))
    settings = team.ask_first(lambda: choose_settings(given, survey, earlier))
    output = open_output(given, team, settings, earlier)
    resources.push(lambda *failure: output.writer.__exit__(*failure))  # It may be reopened.
    stock = Stock()
    if output.writer.step_index:
        stock, must_go = team.ask_first(lambda: find_stock(path, survey, settings))
        if must_go:
            output.take_back(stock.floor)
    is_native = output.writer.params["engine"] != "hdf5"
    keeps_jpeg = is_native and not settings.is_old and given.compression != "none"
    Packer(team, survey, Cutter(survey.folder, settings, keeps_jpeg), output, stock).run()
    return team.ask_first(lambda: survey.summary(output.loss))


def pack(given: Arguments, team: Team) -> int:
    with contextlib.ExitStack() as resources:
        # The decoders warn of metadata that is not stored, and could print some of it.
        resources.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="PIL|tifffile")
        survey = Survey(Path(given.operands[0]), resources)
        summary = store(given, team, survey, resources)
    if team.rank == 0:
        try:
            write_output(f"{summary}\n")
        except BrokenPipeError:
            if survey.has_skipped:  # A closed pipe would otherwise end the command with status 0.
                raise CommandError(summary) from None
            raise
    return 1 if survey.has_skipped else 0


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
