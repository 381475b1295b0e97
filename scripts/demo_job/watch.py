"""Runs a command on MPI ranks, and watches their memory from outside."""

import contextlib
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

MPIRUN = Path(__file__).resolve().parents[1] / "mpirun"
# Each rank notes its process id in a file, and then becomes the command.
ANNOUNCE = 'echo $$ >"$0/pid.${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" && exec "$@"'


class Mark(NamedTuple):
    seconds: float
    peaks: list[int]  # the most that each rank has had resident, in bytes


def peak_bytes(pid_file: Path) -> int:
    with contextlib.suppress(OSError, ValueError, IndexError):  # It has not begun, or has ended.
        status = Path(f"/proc/{int(pid_file.read_text())}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
    return 0


def watch(
    command: list[object], ranks: int, scratch: Path, environment: Mapping[str, str]
) -> tuple[int, list[Mark]]:
    """Return the exit status, and a mark for each tenth of the time."""
    line = list(map(str, [MPIRUN, "-q", "-n", ranks, "sh", "-c", ANNOUNCE, scratch, *command]))
    start, marks = time.perf_counter(), [Mark(0, [0] * ranks)]
    # In a session of its own, mpirun gets one signal and not two, so it has time to end its ranks.
    with subprocess.Popen(
        line, stdin=subprocess.DEVNULL, env=environment, start_new_session=True
    ) as mpirun:
        try:
            while mpirun.poll() is None:
                time.sleep(0.05)
                now = [peak_bytes(scratch / f"pid.{rank}") for rank in range(ranks)]
                marks.append(
                    Mark(time.perf_counter() - start, list(map(max, marks[-1].peaks, now)))
                )
        finally:
            mpirun.terminate()
            mpirun.wait()
    return mpirun.returncode, [marks[(len(marks) - 1) * tenth // 10] for tenth in range(1, 11)]
