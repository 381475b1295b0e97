"""The scenes of scenes.cpp: data shared with Python, failures, and exceptions among ranks."""

from typing import Any

import numpy as np
import pytest
from launch import BUILD, run
from numpy.typing import NDArray

import stepwell as sw

CHARGE = np.dtype("i1", metadata={"enum": {"negative": -1, "positive": 1}})
PARTICLE = np.dtype(
    {
        "names": ["id", "position", "species", "cell", "charge"],
        "formats": ["i4", ("f8", 3), "S4", [("i", "i2"), ("j", "i2")], CHARGE],
        "offsets": [0, 8, 32, 36, 40],
        "itemsize": 48,
    }
)
INTEGERS = {
    "signed char": "i1",
    "unsigned char": "u1",
    "short": "i2",
    "char16_t": "u2",
    "int": "i4",
    "char32_t": "u4",
    "long": "i8",
    "long long": "i8",
    "size_t": "u8",
}
FLOATS = {"float": "f", "double": "d", "long double": "g"}
VALUES: dict[str, NDArray[Any]] = {
    **{name: np.array([np.iinfo(t).min, np.iinfo(t).max], t) for name, t in INTEGERS.items()},
    **{name: np.array([np.finfo(t).min, np.finfo(t).max], t) for name, t in FLOATS.items()},
    **{f"complex {name}": np.array([1 + 2j, 3 - 4j], t.upper()) for name, t in FLOATS.items()},
    "bool": np.array([False, True]),
    "char": np.array([97, -1], "i1"),
    "byte": np.array([1, 255], "u1"),
    "string": np.array(["", "ψ"], np.dtype(object, metadata={"vlen": str})),
    "plain enum": np.array([1, 2], "u2"),
    "enum": np.array([-1, 1], CHARGE),
    "record": np.array(
        [(1, (1.5, 1, 2), b"He", (1, 9), -1), (2, (2.5, 1, 2), b"He", (2, 9), 1)], PARTICLE
    ),
}


def play(scene: str, ranks: int = 0, succeeds: bool = True) -> str:
    return run(BUILD / "tests" / "cpp" / "scenes", scene, ranks=ranks, succeeds=succeeds)


def assert_only_good_steps(count: int) -> None:
    with sw.open("data.sw") as ds:
        assert list(ds) == ["rank"]
        assert ds["rank"][:].tolist() == [[0, 1, 2]] * count


def test_python_reads_every_type() -> None:
    assert play("write_types") == ""
    with sw.open("data.sw") as ds:
        assert sorted(ds) == sorted(VALUES)
        for name, values in VALUES.items():
            found = ds.read(name)
            assert (found.dtype, found.dtype.metadata) == (values.dtype, values.dtype.metadata)
            assert np.array_equal(found, values), name
            assert np.array_equal(ds.attrs[name], values), name


def test_every_type_is_read_from_python() -> None:
    with sw.open("data.sw", "w") as out, out.step():
        for name, values in VALUES.items():
            out.write(name, values)
            out.attrs[name] = values
    assert sorted(play("read_types").splitlines()) == sorted(VALUES)


def test_a_failed_commit_is_thrown_by_close() -> None:
    assert play("failure_in_close") == ""


@pytest.mark.parametrize(
    ("scene", "goes_on", "cause"),
    [
        ("failure_in_destructor", False, "File too large"),
        ("step_never_ended", False, "not stored"),
        ("failure_while_unwinding", True, "File too large"),
        ("failure_in_step", True, "File too large"),
    ],
)
def test_a_destructor_prints_a_failure_and_aborts_if_nothing_else_tells(
    scene: str, goes_on: bool, cause: str
) -> None:
    printed = play(scene, succeeds=goes_on)
    assert 'in the destructor of a writer: dataset "data.sw"' in printed
    assert cause in printed


def test_an_exception_on_one_rank_cancels_the_step_on_all() -> None:
    assert play("mpi_cancelled_steps", 3) == ""
    assert_only_good_steps(3)


def test_an_exception_that_destroys_one_ranks_writer_reaches_the_others() -> None:
    assert play("mpi_destroyed_writer", 3) == ""
    assert_only_good_steps(2)


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ("mpi_deserted_step", "diverged"),
        ("mpi_deserted_writer", "destroyed the writer"),
        ("mpi_two_writers", "waiting in another writer"),
    ],
)
def test_the_job_ends_if_the_other_ranks_wait_elsewhere(scene: str, cause: str) -> None:
    printed = play(scene, 3, succeeds=False)
    assert "rank 1: ending the job" in printed
    assert cause in printed
    assert_only_good_steps(1)


@pytest.mark.parametrize("scene", ["mpi_abandoned_writers", "mpi_abandoned_step"])
def test_without_a_timeout_an_exception_goes_straight_to_its_handler(scene: str) -> None:
    printed = play(scene, 3, succeeds=False)
    assert "caught: diverged" in printed
    assert "ending the job" not in printed
    assert_only_good_steps(1)


def test_a_writer_that_outlives_mpi_says_so() -> None:
    assert "finalised already" in play("mpi_closed_too_late", 2, succeeds=False)


@pytest.mark.parametrize("scene", ["mpi_stream_with_gap", "mpi_stream_cut_short"])
def test_following_a_stream_passes_over_discarded_steps(scene: str) -> None:
    steps = [int(line) for line in play(scene, 2).split()]
    assert steps == sorted(set(steps))
    assert steps[0] == 0
    assert len(steps) < 100
