"""The drop-in's Fortran module, against real ADIOS2's."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest

import stepwell as sw
import tours
from sides import Side

HERE = Path(__file__).parent / "fortran"
# What exchange.f90 prints of arange(24) in the shape (2, 3, 4).
ROWS_IN_FORTRAN = ["4 3 2", " ".join(map(str, range(24))), "19 23", "[two words   ]"]


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_program_sees_the_same(real: Side, ours: Side, tmp_path: Path, ranks: int) -> None:
    def seen(side: Side) -> list[str]:
        program = side.compile(HERE / "tour.F90", output=f"on-{side.name}", mpi=ranks > 0)
        return tours.take(side, program, tmp_path / side.name, ranks)

    assert seen(ours) == seen(real)
    with sw.open("ours/steps-BP5.bp") as ds:
        assert ds["grid"][3].shape == (2 * (ranks or 1), 3)


def test_the_module_has_every_name_that_is_meant_for_programs(real: Side, ours: Side) -> None:
    def names(side: Side) -> set[str]:
        module = gzip.decompress((side.root / "include/adios2/fortran/adios2.mod").read_bytes())
        return set(re.findall(r"'(adios2_\w+)'", module.decode()))

    # ADIOS2 also shows its inner modules, its helpers, and the procedures behind generic names.
    inner = re.compile(
        r"_(mod|f2c|check_type|logicaltoint|typec2f|stringc2f|comm|mpi|serial)$"
        r"|_(integer\d|real|dp|complex|string)(_dp)?(_\dd)?$|_(begin_step|define_variable)_"
    )
    wanted = {name for name in names(real) if "adios2_type" in name[:12] or not inner.search(name)}
    assert {"adios2_put", "adios2_type_dp", "adios2_steps", "adios2_null_dims"} < wanted
    assert wanted - names(ours) <= {"adios2_typec2f"}


def test_c_and_fortran_see_each_others_axes_reversed(
    real: Side, ours: Side, tmp_path: Path
) -> None:
    def seen_in_c(side: Side) -> str:
        folder = tmp_path / side.name
        folder.mkdir()
        partner = side.compile(HERE / "partner.c", output=folder / "partner")
        exchange = side.compile(HERE / "exchange.f90", output=folder / "exchange")
        side.run(partner, cwd=folder)
        assert side.run(exchange, cwd=folder).stdout.splitlines() == ROWS_IN_FORTRAN
        return side.run(partner, "out.bp", cwd=folder).stdout

    expected = seen_in_c(real)
    assert "shape 4 3 2" in expected
    assert "FAILED" not in expected
    assert seen_in_c(ours) == expected


def test_python_and_fortran_see_each_others_axes_reversed(ours: Side) -> None:
    with sw.open("in.bp", "w") as out, out.step():
        out.write("rows", np.arange(24, dtype=np.int16).reshape(2, 3, 4))
        out.write("text", "two words")
    exchange = ours.compile(HERE / "exchange.f90", output="exchange")
    assert ours.run(exchange).stdout.splitlines() == ROWS_IN_FORTRAN
    i, j, k = np.ogrid[1:3, 1:4, 1:5]
    with sw.open("out.bp") as ds:
        np.testing.assert_array_equal(ds["columns"][0], (100 * i + 10 * j + k).T)
        assert list(ds["columns"].attrs["axes"]) == ["x", "yy", "zzz"]
        assert ds["text"][0] == "two words"


@pytest.mark.parametrize("flag", ["-fcheck=bounds", "-O2"])
def test_sections_and_temporaries_are_safe_in_deferred_calls(ours: Side, flag: str) -> None:
    program = ours.compile(HERE / "arguments.f90", output="arguments", flags=[flag])
    result = ours.run(program, env={"MALLOC_PERTURB_": 165})
    assert [" ".join(line.split()) for line in result.stdout.splitlines()] == [
        "too few: 1",
        "another type: 1",
        "no such name: 1",
        "too few dimensions: 1",
        "too long: 4",
        "derived: T F",
        "put: 6 4 2",
        "put: 2 4 6",
        "put: 5 1 3",
        "put: 2 5 8",
        "put: 10 20 30",
        "put: 7 9 4",
        "put: 7 8 9",
        "put: 20 30 40",
        "got: 1 40 3 30 5 20 1 20 3 4 30 6 7 40 9 0 20 30 40 10 20 30 40",
        "got: 0 0 0 40 0 0 20 0 30 0 20 30 40 20 30 40 40",
        "no room: 1",
        "text: [a lon] [a longer text]",
        "text: [longe] [longer ]",
        "text: [two! ] [two! ]",
        "text: [ ] [ ]",
        "odd: 1 3 5",
        "no room: 1",
        "words: [two six ]",
        "finalized twice: 1",
    ]
    assert 'adios2_put: "numbers" needs 3 elements, but the data has 2' in result.stderr
    assert 'adios2_get: "text" needs 13 characters, but the data has 5' in result.stderr
