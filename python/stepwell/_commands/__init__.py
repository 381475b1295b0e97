"""The subcommands that the C command hands over (see tools/python/python.h).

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

    def parse_args(self, args: list[str]) -> argparse.Namespace:  # type: ignore[override]
        # Before Python 3.13, argparse drops a value that is "--". No real one holds a NUL.
        end = args.index("--") if "--" in args else len(args)
        for option, _, value in (word.partition("=") for word in args[:end]):
            if value == "--":
                raise UsageError(f"{option} needs a value")
        operands = ["\0" if word == "--" else word for word in args[end + 1 :]]
        given = vars(super().parse_args([*args[: end + 1], *operands]))
        return argparse.Namespace(**{k: "--" if v == "\0" else v for k, v in given.items()})

    def error(self, message: str) -> NoReturn:
        raise UsageError(message.removeprefix("argument "))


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
