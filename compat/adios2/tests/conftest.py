import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import conda_forge
from sides import BUILD, Side, run


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STEPWELL_CONFIG", raising=False)
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """build/ as it is, installed away from the prefix that it was configured with."""
    folder = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", folder)
    return next(folder.glob("**/bin/stepwell")).parents[1]


@pytest.fixture(scope="session")
def ours(prefix: Path) -> Side:
    """For programs that are built with the drop-in."""
    mpirun = shutil.which("mpirun")
    assert mpirun
    return Side("ours", next(prefix.glob("**/stepwell/adios2")), Path(mpirun).parent)


@pytest.fixture(scope="session")
def real() -> Side:
    root = conda_forge.environment("adios2")
    return Side("real", root, root / "bin")


@pytest.fixture(scope="session")
def swapped(real: Side, prefix: Path) -> Side:
    """For programs that are built with real ADIOS2, and run under `stepwell exec`."""
    return replace(real, name="swapped", launcher=(prefix / "bin" / "stepwell", "exec", "--"))
