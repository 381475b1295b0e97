"""What writing costs in a folder that lacks all that scripts/limited takes away."""

import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from flatness.report import Row
from flatness.runs import CACHED, MIB, ROOT, Launcher

ROUNDS = 3


def environment(folder: Path) -> dict[str, str]:
    shim = ROOT / "build/tests/limited/limited.so"
    return {"LD_PRELOAD": str(shim), "LIMITED_FOLDER": str(folder.resolve())}


def synced_seconds(folder: Path, is_limited: bool, size: tuple[int, int, int]) -> float:
    dataset = folder / "steps.sw"

    def launch(action: str) -> float:
        program = [
            ROOT / "scripts/mpirun",
            "--timeout",
            600,
            "-n",
            1,
            ROOT / "build/bench/steps-stepwell",
        ]
        output = subprocess.check_output(
            list(map(str, [*program, action, dataset, "{}", *size])),
            stdin=subprocess.DEVNULL,
            env={**os.environ, **(environment(folder) if is_limited else {})},
        )
        return float(json.loads(output)["seconds"])

    seconds = launch("write")
    launch("check")
    shutil.rmtree(dataset)
    return seconds


def page_cache(folder: Path, is_limited: bool, mebibytes: int) -> float:
    # The probe has to map the files to see what is cached. The library never does.
    changes = {**environment(folder), "LIMITED_ALLOW": "mmap"} if is_limited else {}
    launch = Launcher(folder)
    with mock.patch.dict(os.environ, changes):
        run = launch("C", "bulk", 1, mebibytes, MIB)
    shutil.rmtree(launch.dataset)
    return run.above_baseline(CACHED)


def limited(folder: Path, quick: bool) -> Iterator[Row]:
    cut = 64 if quick else 1
    for steps, variables, elements in ((512 // cut, 1, 2**19), (200_000 // cut, 10, 16)):
        job = f"{steps:,} steps of {variables} x {elements * 8:,} bytes, synced"
        times: dict[bool, list[float]] = {False: [], True: []}
        for turn in range(1 if quick else ROUNDS):
            for is_limited in (turn % 2 == 0, turn % 2 != 0):
                times[is_limited].append(
                    synced_seconds(folder, is_limited, (steps, variables, elements))
                )
        measured = "; ".join(f"{statistics.median(each):.2f} s" for each in times.values())
        yield Row(job, "time: ordinary folder; limited", measured)
    size = 2048 // cut
    cached = (page_cache(folder, is_limited, size) for is_limited in (False, True))
    measured = "; ".join(f"{each / MIB:,.0f} MiB" for each in cached)
    yield Row(f"One step of {size:,} MiB", "page cache: ordinary folder; limited", measured)
