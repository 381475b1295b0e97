"""Other people's programs, from conda-forge. Each environment is made once, and kept in
.cache/conda, or in the folder that STEPWELL_CONDA_CACHE names.

Usage: conda_forge.py NAME...    makes these ahead of the tests
"""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHON = "python=3.12"
PACKAGES = {
    "adios2": ["adios2=2.12.*=mpi_openmpi*", PYTHON],
    "openpmd": ["openpmd-api=0.17.1=nompi*", "adios2=2.12", PYTHON],
    "seaweedfs": ["seaweedfs=4.18", "rclone=1"],
    # These are large, and only for slow tests.
    "warpx": ["warpx=26", "adios2=2.12"],
    "dolfinx": ["fenics-dolfinx=0.11", "libadios2=2.12.*=mpi_openmpi*", PYTHON],
}


class NoMicromamba(Exception):
    pass


def make(name: str) -> Path:
    """Gives the environment's prefix."""
    cache = Path(os.environ.get("STEPWELL_CONDA_CACHE") or ROOT / ".cache" / "conda").resolve()
    cache.mkdir(parents=True, exist_ok=True)
    prefix, stamp = cache / name, cache / f"{name}.made"
    # An environment holds its own path, so one that has moved is made again.
    wanted = " ".join([str(prefix), *PACKAGES[name]])
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if prefix.is_dir() and stamp.exists() and stamp.read_text() == wanted:
            return prefix
        if not shutil.which("micromamba"):
            raise NoMicromamba(f"needs micromamba, to install {PACKAGES[name][0]}")
        stamp.unlink(missing_ok=True)
        if prefix.exists():
            shutil.rmtree(prefix)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, *PACKAGES[name]], check=True, timeout=1800)
        stamp.write_text(wanted)
    return prefix


def environment(name: str) -> Path:
    """As `make`, for a test: without micromamba it is skipped, but never in CI."""
    import pytest

    try:
        return make(name)
    except NoMicromamba as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(make(name))
