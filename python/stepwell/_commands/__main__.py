"""Runs a subcommand, and ends as the C command does."""

from __future__ import annotations

import importlib
import importlib.util
import os
import signal
import sys

from stepwell._commands import CommandError, Interrupted, UsageError, complain, write_output
from stepwell._errors import Error, quote


def interrupt(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_DFL)  # A second one does not wait for the clean-up.
    raise Interrupted(number)


def run(name: str, arguments: list[str]) -> int:
    module = f"stepwell._commands.{name}"
    if not name.isidentifier() or name.startswith("_") or not importlib.util.find_spec(module):
        raise UsageError(f"the Python package has no command {quote(name)}")
    status: int = importlib.import_module(module).main(arguments)
    write_output("")
    return status


def conclude(name: str, error: Exception) -> int:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again as it exits, and change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(error, BrokenPipeError):
        return 0
    complain(str(error))
    if not isinstance(error, UsageError):
        return 1
    print(f"Try 'stepwell {name} --help'.", file=sys.stderr)
    return 2


def main() -> int:
    name, *arguments = sys.argv[1:] or [""]
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # What nohup ignores stays ignored.
                signal.signal(number, interrupt)
        return run(name, arguments)
    except (CommandError, Error, OSError) as error:
        return conclude(name, error)
    except Interrupted as interruption:
        signal.raise_signal(interruption.args[0])
        return 1


if __name__ == "__main__":
    sys.exit(main())
