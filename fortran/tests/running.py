"""Builds and runs programs against the libraries in build/."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
ENVIRONMENT = os.environ | {
    "PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled"),
    "LD_LIBRARY_PATH": f"{BUILD / 'fortran'}:{BUILD / 'lib'}",
    "STEPWELL_CONFIG": "",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


def run(
    folder: Path, *command: object, ranks: int = 0, status: int = 0
) -> subprocess.CompletedProcess[str]:
    launcher = [ROOT / "scripts" / "mpirun", "--timeout", 100, "-n", ranks] if ranks else []
    done = subprocess.run(
        [str(word) for word in (*launcher, *command)],
        cwd=folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def build(folder: Path, source: Path) -> Path:
    """Compiles a serial Fortran or C++ program."""
    compiler, package = {
        ".f90": (["gfortran", "-std=f2018", "-ffree-line-length-none"], "stepwell-fortran"),
        ".cpp": (["g++", "-std=c++17"], "stepwell"),
    }[source.suffix]
    flags = run(folder, "pkg-config", "--cflags", "--libs", package).stdout.split()
    program = folder / f"{source.stem}-{source.suffix[1:]}"
    run(folder, *compiler, source, "-o", program, *flags)
    return program


def build_text(folder: Path, lines: list[str]) -> Path:
    source = folder / "program.f90"
    source.write_text("\n".join(["use stepwell", "implicit none", *lines, "end", ""]))
    return build(folder, source)
