"""The drop-in's C API, against real ADIOS2's."""

import re
from pathlib import Path

import pytest

import tours
from sides import Side, run

HERE = Path(__file__).parent / "c"


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_program_sees_the_same_when_rebuilt_or_swapped(
    real: Side, ours: Side, swapped: Side, tmp_path: Path, ranks: int
) -> None:
    prebuilt = real.compile(HERE / "tour.c", output="prebuilt", mpi=ranks > 0)
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    rebuilt = ours.compile(HERE / "tour.c", output="rebuilt", mpi=ranks > 0, flags=strict)
    expected = tours.take(real, prebuilt, tmp_path / "real", ranks)
    assert (tmp_path / "real/steps-BP5.bp/md.idx").exists()
    for side, program in (ours, rebuilt), (swapped, prebuilt):
        assert tours.take(side, program, tmp_path / side.name, ranks) == expected
        assert not (tmp_path / side.name / "steps-BP5.bp/md.idx").exists()


@pytest.mark.parametrize("library", ["libadios2_c.so.2.12", "libadios2_c_mpi.so.2.12"])
def test_the_same_functions_are_exported(real: Side, ours: Side, library: str) -> None:
    def exported(side: Side) -> set[str]:
        path = side.root / "lib" / library
        assert f"soname: [{library}]" in run("readelf", "-d", path).stdout
        names = run("nm", "-Dj", "--defined-only", path).stdout.split()
        return {name for name in names if not name.startswith("_")}

    assert exported(ours) == exported(real) != set()


def test_the_headers_declare_the_same_functions_and_constants(real: Side, ours: Side) -> None:
    def declared(side: Side) -> tuple[set[str], dict[str, str]]:
        Path("all.c").write_text("#include <adios2_c.h>\n")
        options = ["-DADIOS2_USE_MPI", f"-I{side.root}/include", "-aux-info", "all.txt"]
        options += ["-g", "-fno-eliminate-unused-debug-types"]
        run(side.mpi_bin / "mpicc", "-c", "all.c", *options, env={"OMPI_CC": "gcc"})
        prototypes = re.findall(r"extern (.*\badios2_\w+ \(.*)", Path("all.txt").read_text())
        types = run("readelf", "--debug-dump=info", "all.o").stdout
        return (
            # A const on an argument that is passed by value is no part of the function's type.
            {re.sub(r"const (\w+) *([,)])", r"\1\2", line) for line in prototypes},
            dict(re.findall(r": (adios2_\w+)\n.*DW_AT_const_value *: (\S+)", types)),
        )

    functions, constants = declared(real)
    assert len(functions) > 100
    assert constants["adios2_mode_sync"] == "5"
    our_functions, our_constants = declared(ours)
    assert our_functions == functions
    assert our_constants == constants


def test_what_cannot_be_done_fails_and_says_why(ours: Side) -> None:
    result = ours.run(ours.compile(HERE / "refusals.c", output="refusals"))
    *refusals, block, text = result.stdout.splitlines()
    assert (block, text) == ("data: 1 2", "data: two")
    refusals.remove("status: -1")
    reasons = result.stderr.splitlines()
    assert len(refusals) == len(reasons) == 15
    for refusal, reason in zip(refusals, reasons, strict=True):
        assert re.search(r": ([1-4]|NULL)$", refusal)
        assert reason.startswith(refusal.partition("(")[0] + ": ")
