"""The example, against a solution in NumPy, across restarts, and built as its users would."""

import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from launch import BUILD, ROOT, run
from numpy.typing import NDArray

import stepwell as sw

PROGRAM = BUILD / "examples" / "gray_scott" / "gray_scott"
SOURCES = ROOT / "examples" / "gray_scott"
SIDE, ITERATIONS = 19, 5


def solution(outputs: int) -> NDArray[np.float64]:
    """By output, and then U or V."""
    places = np.moveaxis(np.indices((SIDE,) * 3), 0, -1)
    centres = np.array([[4, 4, 4], [2, 5, 3], [5, 2, 6]]) / 8 * SIDE
    drops = np.any([np.linalg.norm(places - at, axis=-1) <= SIDE / 10 for at in centres], axis=0)
    states = [np.array([np.where(drops, 0.5, 1), np.where(drops, 0.25, 0)])]
    for _ in range((outputs - 1) * ITERATIONS):
        u, v = now = states[-1]
        neighbours = [np.roll(now, way, axis) for way in (-1, 1) for axis in (1, 2, 3)]
        du, dv = np.sum(neighbours, axis=0) - 6 * now
        change = [0.14 * du - u * v**2 + 0.03 * (1 - u), 0.07 * dv + u * v**2 - 0.09 * v]
        states.append(now + change)
    return np.array(states[::ITERATIONS])


def fields(path: str) -> NDArray[np.float64]:
    with sw.open(path) as ds:
        return np.stack([ds["U"][:], ds["V"][:]], axis=1)


def assert_solved(outputs: int) -> None:
    exact = solution(outputs)
    assert 1e-5 < np.abs(fields("pattern.sw") - exact).max() <= 1e-4 + 1e-12
    np.testing.assert_allclose(fields("checkpoint.sw"), exact[::4][-2:], rtol=0, atol=1e-12)
    with sw.open("pattern.sw") as ds:
        assert ds["time"][:].tolist() == [ITERATIONS * i for i in range(outputs)]
        assert list(ds.attrs["origin"]) == [0, 0, 0]
        assert list(ds.attrs["spacing"]) == [0.01] * 3


def test_a_restart_on_other_ranks_is_bit_identical_to_a_right_run() -> None:
    run(PROGRAM, "start", SIDE, 13, ITERATIONS, ranks=1)
    assert_solved(13)
    unbroken = [fields(path).tobytes() for path in ("pattern.sw", "checkpoint.sw")]

    # Eight ranks split all three axes. Two outputs come after their last checkpoint.
    run(PROGRAM, "start", SIDE, 7, ITERATIONS, ranks=8)
    assert_solved(7)
    run(PROGRAM, "restart", SIDE, 13, ITERATIONS, ranks=3)
    assert_solved(13)
    assert [fields(path).tobytes() for path in ("pattern.sw", "checkpoint.sw")] == unbroken

    assert "shape (19, 19, 19)" in run(PROGRAM, "restart", 8, 20, ranks=1, succeeds=False)
    assert_solved(13)


@pytest.mark.parametrize(
    ("words", "message"),
    [("start 8x 2", "'8x' is not"), ("go 8 2", "start|restart"), ("restart 8 2", "no dataset")],
)
def test_a_bad_command_is_refused_before_anything_is_written(words: str, message: str) -> None:
    assert message in run(PROGRAM, *words.split(), ranks=1, succeeds=False)
    assert not list(Path().iterdir())


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    staged = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", staged)
    (header,) = staged.rglob("include/stepwell.hpp")
    return header.parents[1]


def test_it_builds_with_cmake_against_an_installation(prefix: Path) -> None:
    shutil.copytree(SOURCES, "project")
    run("cmake", "-G", "Ninja", "-S", "project", "-B", "made", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "made")
    run("made/gray_scott", "start", SIDE, 5, ITERATIONS, ranks=2)
    assert_solved(5)


def test_its_own_pkg_config_line_builds_it_with_clang(
    prefix: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (library,) = prefix.rglob("libstepwell.so")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(library.parent / "pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent), prepend=os.pathsep)
    source = Path(shutil.copy(SOURCES / "gray_scott.cpp", "."))
    (line,) = (line for line in source.read_text().splitlines() if "pkg-config" in line)
    strict = shlex.join(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-O0"])
    run("bash", "-c", f"clang++-14 {line.partition('c++ ')[2]} {strict}")
    run("./gray_scott", "start", SIDE, 5, ITERATIONS, ranks=2)
    assert_solved(5)
