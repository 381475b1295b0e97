"""Compiles and runs programs on either side: real ADIOS2, or Stepwell's drop-in."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
# By suffix: the library, the compiler, MPI's wrapper of it, and the variable that joins those two.
LANGUAGES = {
    ".c": ("c", "gcc", "mpicc", "OMPI_CC"),
    ".cpp": ("cxx", "g++", "mpicxx", "OMPI_CXX"),
    ".f90": ("fortran", "gfortran", "mpifort", "OMPI_FC"),
}


def run(
    *command: object,
    status: int | None = 0,
    env: Mapping[str, object] | None = None,
    cwd: Path | str | None = None,
    timeout: float = 120,
) -> subprocess.CompletedProcess[str]:
    """Runs a command, with `env` added to the environment. A `status` of None is any failure."""
    words = [str(word) for word in command]
    with subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        cwd=cwd,
        text=True,
        errors="replace",
    ) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            # Asked this way, mpirun ends its ranks.
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(10)
            finally:
                process.kill()
            raise
    expected = process.returncode != 0 if status is None else process.returncode == status
    assert expected, f"{' '.join(words)} ended with {process.returncode}:\n{output}{errors}"
    return subprocess.CompletedProcess(words, process.returncode, output, errors)


@dataclass(frozen=True)
class Side:
    """An ADIOS2, with the MPI that it was built for."""

    name: str
    root: Path  # ADIOS2_ROOT
    mpi_bin: Path
    launcher: Sequence[object] = ()  # comes before each program that is run

    def compile(
        self, *sources: Path, output: Path | str, mpi: bool = False, flags: Sequence[object] = ()
    ) -> Path:
        """Gives the program. The first source's suffix chooses the language."""
        library, compiler, wrapper, variable = LANGUAGES[sources[0].suffix.lower()]
        program, lib = Path(output).resolve(), self.root / "lib"
        options = [f"-I{self.root}/include", f"-L{lib}", f"-Wl,-rpath,{lib}"]
        if library == "fortran":
            options += [f"-I{self.root}/include/adios2/fortran", "-cpp", f"-J{program.parent}"]
        if mpi:
            options += ["-DADIOS2_USE_MPI", "-DOMPI_SKIP_MPICXX", f"-ladios2_{library}_mpi"]
        driver = self.mpi_bin / wrapper if mpi else compiler
        line = [driver, "-O0", "-o", program, *sources, *options, f"-ladios2_{library}", *flags]
        run(*line, env={variable: compiler}, timeout=600)
        return program

    def run(
        self,
        *command: object,
        ranks: int = 0,
        status: int | None = 0,
        env: Mapping[str, object] | None = None,
        cwd: Path | str | None = None,
        timeout: float = 120,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a program by itself, or under mpirun if `ranks` is given."""
        mpirun = [ROOT / "scripts" / "mpirun", "-n", ranks] if ranks else []
        env = {"PATH": f"{self.mpi_bin}:{os.environ['PATH']}", **(env or {})} if ranks else env
        line = [*mpirun, *self.launcher, *command]
        return run(*line, status=status, env=env, cwd=cwd, timeout=timeout)
