"""The subcommands, or their parts, that are written in Python.

The C command declares and parses all options, and hands over a request (tools/python/handover.h).
Each subcommand is a module here with `main(given: Arguments) -> int`. It raises `UsageError`,
`CommandError`, `sw.Error` or `OSError`, which become a message and an exit status.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import json
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from types import EllipsisType, SimpleNamespace
from typing import Any, NoReturn

from stepwell._errors import Error, printable, quote


class CommandError(Exception):
    """The command failed: exit status 1."""


class UsageError(CommandError):
    """The command line is wrong: exit status 2."""


class FatalError(CommandError):
    """A library would crash as it shuts down, so the process ends without that: exit status 1."""


class Interrupted(BaseException):
    """SIGINT, SIGTERM or SIGHUP came. After the clean-up, the process dies by that signal."""


class Arguments(SimpleNamespace):
    """A parsed command line. An option such as --allow-loss is the attribute `allow_loss`.

    A flag is a bool, and any other option is None if it was not given. `step` and `slice` are
    tuples of what NumPy takes as an index.
    """

    def __init__(self, options: str, *operands: str) -> None:
        values = {key.replace("-", "_"): value for key, value in json.loads(options).items()}
        for key in ("step", "slice"):
            if values.get(key) is not None:
                values[key] = tuple(map(_as_index, values[key]))
        super().__init__(operands=operands, **values)


def _as_index(item: Any) -> int | slice | EllipsisType:
    return ... if item == "..." else item if isinstance(item, int) else slice(*item)


def complain(message: str) -> None:
    """Print one line on standard error, with nothing in it that a terminal would act on."""
    with contextlib.suppress(OSError):
        print(f"stepwell: {printable(message)}", file=sys.stderr, flush=True)


def write_output(text: str) -> None:
    """Write to standard output at once. A closed pipe stays a BrokenPipeError, which is quiet."""
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandError(f"cannot write the output: {error.strerror}") from None


@contextlib.contextmanager
def needing(purpose: str, *packages: str) -> Iterator[None]:
    """Around imports: turn a failed one into advice to install `packages`."""
    try:
        yield
    except ImportError as error:
        install = shlex.join([sys.executable, "-m", "pip", "install", *packages])
        raise CommandError(
            f"{purpose} needs {' and '.join(packages)} ({error}). Run: {install}"
        ) from None


def run(name: str, *words: str) -> int:
    """Run a request, and return its exit status. Failures are raised."""
    module = f"{__name__}.{name}"
    if not importlib.util.find_spec(module):  # The executable may be of a later release.
        raise UsageError(f"the Python package has no command {quote(name)}")
    status: int = importlib.import_module(module).main(Arguments(*words))
    write_output("")
    return status


def _interrupt(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_DFL)  # A second one does not wait for the clean-up.
    raise Interrupted(number)


def _report(error: Exception) -> int:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again as it exits, and change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(error, BrokenPipeError):
        return 0
    complain(str(error))
    return 2 if isinstance(error, UsageError) else 1


def end_at_once(error: FatalError) -> NoReturn:
    """The C command removes what was written."""
    os._exit(_report(error))


def main(request: list[str]) -> int:
    """Run a request as the rest of this process, which then ends as the C command does."""
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # What nohup ignores stays ignored.
                signal.signal(number, _interrupt)
        return run(*request)
    except FatalError as error:
        end_at_once(error)
    except (CommandError, Error, OSError) as error:
        return _report(error)
    except Interrupted as interruption:
        signal.raise_signal(interruption.args[0])
        return 1
