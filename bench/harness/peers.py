"""Installs the peers (most from conda-forge), and builds the C program against them."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from harness.lab import BENCH

PACKAGES = [
    "python=3.12",
    "adios2=2.12.1=mpi_openmpi*",
    "h5py=3.16=mpi_openmpi*",
    "zarr=3.4",
    "python-lmdb",
    "tensorstore=0.1",
    "pip",
    "mpi4py",
    "numpy",
]
LIBRARIES = {"adios2": ["-ladios2_c_mpi", "-ladios2_c"], "hdf5": ["-lhdf5"]}
NAMED = ("adios2", "hdf5", "h5py", "zarr", "python-lmdb", "tensorstore")
# conda-forge lacks the first, and builds the second without SZ3. More can be added to a folder.
FROM_PIP = {"array-record": "0.8.*", "imagecodecs": "2026.*", "obstore": "0.12.*"}


def versions(folder: Path) -> dict[str, str]:
    records = [path for name in NAMED for path in folder.glob(f"conda-meta/{name}-[0-9]*.json")]
    packages = [json.loads(path.read_text("utf-8")) for path in records]
    found = {package["name"]: package["version"] for package in packages}
    for name in FROM_PIP:
        pattern = f"lib/python3.12/site-packages/{name.replace('-', '_')}-*.dist-info"
        for path in folder.glob(pattern):
            found[name] = path.stem.partition("-")[2]
    return found


def install(folder: Path) -> None:
    if not versions(folder).keys() >= set(NAMED):
        create_environment(folder)
    if not versions(folder).keys() >= FROM_PIP.keys():
        pip = [str(folder / "bin/python"), "-m", "pip", "install", "-q"]
        subprocess.run([*pip, *map("==".join, FROM_PIP.items())], check=True, stdout=sys.stderr)
    for library in LIBRARIES:
        build_program(folder, library)
    build_names_program(folder)


def create_environment(folder: Path) -> None:
    if not shutil.which("micromamba"):
        sys.exit("bench/run: installing the peers needs micromamba; --no-peers runs without them")
    if folder.exists() and any(folder.iterdir()):
        sys.exit(f"bench/run: {folder} lacks some peers; remove it, or name another with --peers")
    print(f"Installing the peers in {folder}", file=sys.stderr)
    channel = ["--override-channels", "-c", "conda-forge"]
    command = ["micromamba", "create", "-yq", "-p", str(folder), *channel, *PACKAGES]
    subprocess.run(command, check=True, stdout=sys.stderr)


def build_program(folder: Path, library: str) -> None:
    program = folder / "bench" / f"steps-{library}"
    program.parent.mkdir(exist_ok=True)
    command = [
        *os.environ.get("CC", "cc").split(),
        *("-std=c11", "-O3", "-D_GNU_SOURCE", "-DWITH_PEERS", "-DADIOS2_USE_MPI"),
        *("-isystem", f"{folder}/include", f"-L{folder}/lib", f"-Wl,-rpath,{folder}/lib"),
        *("-o", str(program), "steps.c", f"{library}.c", *LIBRARIES[library], "-lmpi"),
    ]
    subprocess.run(command, check=True, cwd=BENCH / "c")


def build_names_program(folder: Path) -> None:
    command = [
        *os.environ.get("CXX", "c++").split(),
        *("-std=c++17", "-O2", "-DWITH_PEERS", "-isystem", f"{folder}/include"),
        *(f"-L{folder}/lib", f"-Wl,-rpath,{folder}/lib", "-o", f"{folder}/bench/new-names"),
        *("new_names.cpp", "-ladios2_cxx"),
    ]
    subprocess.run(command, check=True, cwd=BENCH / "drop_in")


@cache
def openpmd_python() -> Path:
    """openPMD needs another build of ADIOS2, so it has the environment of its tests."""
    command = [sys.executable, str(BENCH.parent / "tests/support/conda_forge.py"), "openpmd"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return Path(output.splitlines()[-1], "bin/python")
