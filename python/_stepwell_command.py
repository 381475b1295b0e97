"""Starts the `stepwell` command, a C program that lives in the package beside its library.

It is outside the package so that starting the command does not import NumPy.
"""

import importlib.util
import os
import signal
import sys


def main() -> None:
    """Replace this process by the command."""
    package = importlib.util.find_spec("stepwell")
    if package is None or package.origin is None:
        sys.exit("stepwell: the package is not installed")
    program = os.path.join(os.path.dirname(package.origin), "stepwell")
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # For the subcommands that come back to this package.
    os.environ["STEPWELL_PYTHON"] = sys.executable
    try:
        os.execv(program, ["stepwell", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"stepwell: cannot run {program}: {error.strerror}")
