"""The subcommands that the C command hands over (see tools/python.h).

Each is a module here with `main(arguments: list[str]) -> int`. The C command has the help texts. A
module raises `UsageError`, `CommandError`, `sw.Error` or `OSError`, and `__main__` turns those into
a message and an exit status.
"""

from __future__ import annotations

import argparse
import contextlib
import shlex
import sys
from collections.abc import Iterator
from typing import NoReturn

from stepwell._errors import printable


class CommandError(Exception):
    """The command failed: exit status 1."""


class UsageError(CommandError):
    """The command line is wrong: exit status 2."""


class Interrupted(BaseException):
    """SIGINT, SIGTERM or SIGHUP came. After the clean-up, the process dies by that signal."""


class Parser(argparse.ArgumentParser):
    """Converts the arguments that the C command has sorted out."""

    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(message.removeprefix("argument "))


def complain(message: str) -> None:
    """Print one line on standard error, with nothing in it that a terminal would act on."""
    with contextlib.suppress(OSError):
        print(f"stepwell: {printable(message)}", file=sys.stderr, flush=True)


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
