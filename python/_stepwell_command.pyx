"""The `stepwell` command as pip installs it: the C command, linked in (see tools/run.h).

It is outside the package, so that the subcommands that are written in C do not import NumPy.
"""

from libc cimport errno
from libc.signal cimport SIG_DFL, SIG_IGN, SIGINT, signal
from libc.stdlib cimport calloc
from posix.types cimport pid_t
from posix.unistd cimport fork

import os
import sys


cdef extern from "Python.h":
    void PyOS_BeforeFork()
    void PyOS_AfterFork_Parent()
    void PyOS_AfterFork_Child()


cdef extern from "run.h":
    int run_command(int argc, char **argv, pid_t (*fork_process)() noexcept, char ***request)


cdef pid_t fork_interpreter() noexcept:
    PyOS_BeforeFork()
    cdef pid_t child = fork()
    cdef int cause = errno.errno
    if child == 0:
        PyOS_AfterFork_Child()
    else:
        PyOS_AfterFork_Parent()
    errno.errno = cause
    return child


cdef leave_current_folder_off_the_path():
    """Python takes an empty entry, as PYTHONPATH=$PYTHONPATH:more leaves, for that folder."""
    entries = os.environ.get("PYTHONPATH", "").split(":")
    if len(entries) > 1 and "" in entries:
        try:
            here = os.getcwd()
        except FileNotFoundError:
            return
        if here not in map(os.path.abspath, filter(None, entries)):
            sys.path[:] = [entry for entry in sys.path if entry != here]


cdef open_closed_streams():
    """Python would drop what is printed to a stream that was closed when it started.

    The C command has since given it a descriptor on which writes fail, as they should.
    """
    sys.stdout = sys.stdout or open(1, "w", closefd=False)
    sys.stderr = sys.stderr or open(2, "w", errors="backslashreplace", closefd=False)


def main():
    """Run the command line, and return the exit status."""
    words = [os.fsencode(word) for word in sys.argv]
    cdef char **argv = <char **>calloc(len(words) + 1, sizeof(char *))
    if argv == NULL:
        raise MemoryError
    for i, word in enumerate(words):
        argv[i] = word
    # Python's handler would put Ctrl-C off until the C code returns.
    if signal(SIGINT, SIG_DFL) == SIG_IGN:
        signal(SIGINT, SIG_IGN)

    cdef char **request = NULL
    status = run_command(len(words), argv, fork_interpreter, &request)
    if request == NULL:
        return status

    parsed = []
    while request[len(parsed)] != NULL:
        parsed.append(os.fsdecode(request[len(parsed)]))
    leave_current_folder_off_the_path()
    open_closed_streams()
    from stepwell import _commands
    return _commands.main(parsed)
