"""Launches the measured programs, under a memory cap and a timeout."""

import json
import mmap
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

from harness.contenders import Contender

BENCH = Path(__file__).resolve().parents[1]
MEMORY_CAP = 3_000_000 * 1024  # bytes of address space in each process
TOUCHED_BYTES = 512 << 20
TIMED_OUT = 124  # the exit status of timeout(1)
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm,rdma",  # SSC needs the second
    "STEPWELL_INTERFACE": "lo",
    "FI_PROVIDER": "tcp",
    "OPENBLAS_NUM_THREADS": "1",
}

Measures = dict[str, float]
T = TypeVar("T")


class TrialError(Exception):
    """A program failed, ran out of time, or read back wrong values."""


class Steps(NamedTuple):
    """The size of a job for c/steps.c."""

    ranks: int
    steps: int
    variables: int
    block_bytes: int

    @property
    def gigabytes(self) -> float:
        return self.ranks * self.steps * self.variables * self.block_bytes / 1e9


@dataclass(frozen=True)
class Lab:
    scratch: Path
    build: Path
    python: Path  # has Stepwell
    peers: Path
    params: dict[str, Any]  # for Stepwell, over a row's own
    quick: bool
    timeout: int
    verbose: bool

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def names(self, contender: Contender, full: int) -> int:
        return min(self.size(full, 60), contender.limit or full)

    def steps(self, contender: Contender, full: Steps) -> Steps:
        if self.quick:
            return full._replace(steps=3, block_bytes=min(full.block_bytes, 1 << 20))
        return full._replace(steps=contender.limit or full.steps)

    def folder(self, contender: Contender) -> Path:
        folder = self.scratch / re.sub(r"\W+", "-", contender.label)
        folder.mkdir(exist_ok=True)
        return folder

    def dataset(self, contender: Contender) -> Path:
        return self.folder(contender) / "dataset"

    def discard(self, contender: Contender) -> None:
        shutil.rmtree(self.folder(contender))

    def settle(self) -> None:
        """Keep earlier trials' writes and deletions out of the next one's time.

        A virtual machine hands idle memory back to its host, and pays for touching it again. Only a
        trial that closely follows a deletion would be spared that, so all get some touched memory.
        """
        if not self.quick:
            os.sync()
            flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE
            mmap.mmap(-1, TOUCHED_BYTES, flags).close()

    def open_files(self, contender: Contender) -> Iterator[BinaryIO]:
        for path in filter(Path.is_file, self.folder(contender).rglob("*")):
            with path.open("rb") as file:
                yield file

    def evict(self, contender: Contender) -> None:
        """Drop a synced dataset from the page cache."""
        for file in self.open_files(contender):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def warm(self, contender: Contender) -> None:
        """Bring a dataset into the page cache, which its writer may have gone around."""
        for file in self.open_files(contender):
            while file.read(1 << 20):
                pass

    def warm_and_cold(self, contender: Contender, read: Callable[[], T]) -> tuple[T, T]:
        """The cold read comes second, so that it gets memory that was touched a moment ago."""
        self.warm(contender)
        warm = read()
        self.evict(contender)
        cold = read()
        self.evict(contender)
        return warm, cold

    def settings(self, contender: Contender) -> dict[str, Any]:
        ours = contender.library == "stepwell" or contender.swapped
        return self.params | contender.settings if ours else contender.settings

    def c_settings(self, contender: Contender) -> str:
        settings = dict(self.settings(contender))
        if contender.library == "stepwell":
            return json.dumps(settings)
        if contender.library == "adios2":
            engine = settings.pop("engine")
            return f"{engine} {','.join(f'{key}={settings[key]}' for key in settings)}".strip()
        return " ".join(settings)

    def mpirun(self, contender: Contender, ranks: int) -> list[object]:
        program = self.peers / "bin/mpirun" if contender.is_foreign else "mpirun"
        return [program, "--oversubscribe", "--bind-to", "none", "-n", ranks]

    def launcher(self, contender: Contender) -> list[object]:
        return [self.build / "tools/stepwell", "exec", "--"] if contender.swapped else []

    def run_c(self, contender: Contender, action: str, job: Steps, *more: int) -> Measures:
        folder = self.peers if contender.is_foreign else self.build
        command = [
            *self.mpirun(contender, job.ranks),
            *self.launcher(contender),
            folder / "bench" / f"steps-{contender.library}",
            *(action, self.dataset(contender), self.c_settings(contender)),
            *(job.steps, job.variables, job.block_bytes // 8, *more),
        ]
        return measures_in(self.launch(command))

    def run_python(
        self, contender: Contender, workload: str, ranks: int = 1, **arguments: object
    ) -> Measures:
        command = [
            *(self.mpirun(contender, ranks) if ranks > 1 else []),
            self.peers / "bin/python" if contender.is_foreign else self.python,
            *("-m", "workloads", workload, contender.library, self.dataset(contender)),
            *(json.dumps(self.settings(contender)), ranks, json.dumps(arguments)),
        ]
        return measures_in(self.launch(command))

    def launch(self, command: list[object]) -> str:
        limits = ["timeout", "--foreground", "-k5", self.timeout, "prlimit", f"--as={MEMORY_CAP}"]
        if self.verbose:
            print(shlex.join(map(str, command)), file=sys.stderr)
        environment = ENVIRONMENT | dict(os.environ)
        environment.pop("STEPWELL_CONFIG", None)
        with subprocess.Popen(
            [str(word) for word in limits + command],
            cwd=BENCH,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        ) as done:
            try:
                output, complaints = done.communicate()
            finally:
                # On an interruption: unlike a kill, this is passed on to the ranks.
                done.terminate()
                done.wait()
        if done.returncode == TIMED_OUT:
            raise TrialError(f"not done in {self.timeout} s")
        if done.returncode != 0:
            causes = re.findall(r"^\S*(?:error|Error): (.+)", complaints, re.MULTILINE)
            if self.verbose or not causes:
                print(complaints, file=sys.stderr)
            raise TrialError(causes[0] if causes else f"exit status {done.returncode}")
        return output


def measures_in(output: str) -> Measures:
    measures: Measures = json.loads(output.splitlines()[-1])
    return measures
