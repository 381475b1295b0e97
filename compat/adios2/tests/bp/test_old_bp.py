"""A restart under the drop-in meets what real ADIOS2 has written, and its data goes back there."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import adios2
import pytest

import conda_forge
import stepwell as sw
from sides import Side, run

HERE = Path(__file__).parent
SERIES = HERE.parent / "apps" / "series.py"


@pytest.fixture(scope="module")
def program(real, tmp_path_factory):
    output = tmp_path_factory.mktemp("restart") / "restart"
    return real.compile(HERE / "restart.cpp", output=output, mpi=True, flags=["-std=c++17"])


@pytest.fixture
def stepwell(prefix):
    return lambda *words, **options: run(prefix / "bin/stepwell", *words, **options)


def files_in(folder):
    paths = Path(folder).rglob("*")
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize(
    ("engine", "task"),
    [
        ("BP5", "steps"),
        ("BP5", "random"),
        ("BP4", "random"),
        pytest.param("BP4", "steps", marks=pytest.mark.slow),
        pytest.param("BP3", "steps", marks=pytest.mark.slow),
    ],
)
def test_old_data_reads_as_on_adios2(real, swapped, program, engine, task):
    real.run(program, "write", "old.bp", engine, ranks=2)
    expected = real.run(program, task, "old.bp", engine, ranks=2).stdout
    assert "chars char 4; a A a B;" in expected
    assert swapped.run(program, task, "old.bp", engine, ranks=2).stdout == expected


@pytest.mark.slow
def test_a_program_that_was_rebuilt_reads_old_data_too(real, ours, program):
    rebuilt = ours.compile(HERE / "restart.cpp", output="rebuilt", mpi=True, flags=["-std=c++17"])
    real.run(program, "write", "old.bp", "BP5", ranks=2)
    expected = real.run(program, "random", "old.bp", "BP5", ranks=2).stdout
    done = ours.run(rebuilt, "random", "old.bp", "BP5", ranks=2, env={"CONDA_PREFIX": real.root})
    assert done.stdout == expected


def configure(engine, **keys):
    parameters = "".join(f'<parameter key="{k}" value="{v}"/>' for k, v in keys.items())
    io = f'<io name="restart"><engine type="{engine}">{parameters}</engine></io>'
    Path("adios2.xml").write_text(f"<adios-config>{io}</adios-config>")


@pytest.mark.parametrize(
    ("writer", "engine", "keys"),
    [("real", "FileStream", {}), ("swapped", "BP5", {"OpenTimeoutSecs": 100})],
)
def test_a_reader_that_starts_first_waits(request, real, swapped, program, writer, engine, keys):
    configure(engine, SelectSteps="0:n:2", **keys)
    real.run(program, "write", "same.bp", "BP5")
    expected = real.run(program, "steps", "same.bp", "xml").stdout
    assert "step 1\n" in expected and "step 2\n" not in expected
    line = [*swapped.launcher, program, "steps", "run.bp", "xml"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as reader:
        try:
            seen = reader.stdout.readline()
            request.getfixturevalue(writer).run(program, "write", "run.bp", "BP5")
            seen += reader.communicate(timeout=120)[0]
        finally:
            reader.kill()
    assert arrays_in(seen) == arrays_in(expected)


def arrays_in(listing):
    """ADIOS2 misses the attributes of steps that are not selected."""
    return [line for line in listing.splitlines() if not line.startswith("odd/")]


@pytest.mark.slow
@pytest.mark.parametrize("keep", [0, 1, 7, -1, -2, -9])
def test_an_append_keeps_the_steps_that_adios2_does(real, swapped, program, keep):
    configure("BP5", AppendAfterSteps=keep)
    for side in (real, swapped):
        side.run(program, "write", f"{side.name}.bp", "BP5")
        side.run(program, "append", f"{side.name}.bp", "xml")
    with sw.open("real.bp") as theirs, sw.open("swapped.bp") as ours:
        assert ours["step"][:].tolist() == theirs["step"][:].tolist()


def test_thousands_of_old_attributes_read_as_on_adios2(real, swapped, program):
    real.run(program, "many", "old.bp", "BP5")
    expected = real.run(program, "steps", "old.bp", "BP5").stdout
    assert expected.count("/many/") == 5000 + 2 * 6000
    assert swapped.run(program, "steps", "old.bp", "BP5").stdout == expected


def test_an_append_says_how_to_go_on_and_that_works(real, swapped, program, stepwell):
    real.run(program, "write", "run.bp", "BP5", ranks=2)
    before = files_in("run.bp")
    refused = swapped.run(program, "append", "run.bp", "BP5", ranks=2, status=None)
    assert '" NEW --format native --drop-in' in refused.stderr
    assert files_in("run.bp") == before

    os.rename("run.bp", "old.bp")
    stepwell("convert", "old.bp", "run.bp", "--format", "native", "--drop-in")
    for side, path in [(real, "old.bp"), (swapped, "run.bp")]:
        side.run(program, "append", path, "BP5", "AppendAfterSteps=2", ranks=2)
    expected = real.run(program, "steps", "old.bp", "BP5", ranks=2).stdout
    assert "step 4\n" in expected
    assert swapped.run(program, "steps", "run.bp", "BP5", ranks=2).stdout == expected


@pytest.mark.parametrize(("engine", "ranks"), [("BP3", 0), ("BP5", 2)])
def test_data_that_a_writer_replaces_is_kept_beside_it(real, swapped, program, engine, ranks):
    os.mkdir("out")
    real.run(program, "write", "out/run.bp", engine)
    before = files_in("out")
    Path("out/run.bp.adios2").write_text("a user's")
    said = swapped.run(program, "write", "out/run.bp", engine, ranks=ranks).stderr
    assert said.count("run.bp.adios2.2") == 1
    assert files_in("out/run.bp.adios2.2") == before
    with sw.open("out/run.bp") as new, sw.open("out/run.bp.adios2.2/run.bp") as old:
        assert (new.info.engine, old.info.engine) == ("flush", "bp")
        assert new["step"][:].tolist() == old["step"][:].tolist() == [0, 1, 2]


def test_a_linked_output_stays_where_the_link_points(real, swapped, program):
    real.run(program, "write", "scratch/run.bp", "BP5")
    os.symlink("scratch/run.bp", "run.bp")
    swapped.run(program, "write", "run.bp", "BP5")
    assert sorted(os.listdir("scratch")) == ["run.bp", "run.bp.adios2"]
    with sw.open("scratch/run.bp") as new:
        assert new.info.engine == "flush"


def test_the_drop_in_is_never_taken_for_adios2(real, ours, program, stepwell):
    real.run(program, "write", "old.bp", "BP5")
    library = ours.root / "lib/libadios2_c.so"
    said = stepwell("ls", "old.bp", env={"STEPWELL_ADIOS2_LIBRARY": library}, status=1).stderr
    assert "drop-in" in said and "pip install" in said
    first = {"LD_LIBRARY_PATH": library.parent, "LD_PRELOAD": library, "CONDA_PREFIX": ours.root}
    assert "field" in stepwell("ls", "old.bp", env=first).stdout


@pytest.mark.parametrize(
    ("engine", "lacking"), [("BP4", ["hosts"]), ("BP5", ["differs", "hosts", "(structs)"])]
)
def test_what_only_cxx_and_fortran_write_is_read_or_named(
    real, swapped, program, stepwell, monkeypatch, engine, lacking
):
    monkeypatch.setenv("STEPWELL_ADIOS2_LIBRARY", str(real.root / "lib/libadios2_c.so"))  # bzip2
    real.run(program, "odd", "old.bp", engine, ranks=2)
    with sw.open("old.bp") as dataset:
        step = dataset.steps[0]
        assert step["packed"][:].tolist() == list(range(2000))
        assert step["fortran"][:].tolist() == [[0, 1, 2], [3, 4, 5]]
        assert step["differs"][()] == 0
        omitted = [text.split('"')[1] for text in dataset.attrs["bp_unsupported"]]
    assert omitted == lacking
    assert '"hosts"' in stepwell("convert", "old.bp", "new.sw", status=1).stderr
    assert '"hosts"' in swapped.run(program, "steps", "old.bp", engine).stderr


def test_char_and_thousands_of_attributes_go_back_to_bp(swapped, program, stepwell):
    swapped.run(program, "many", "run.bp", "BP5")
    with sw.open("run.bp") as dataset:
        assert 1 in dataset["adios2.attributes"].steps
    for options in [[], ["chars", "--step=-1"]]:
        stepwell("convert", "run.bp", "back.bp", "--force", *options)
        with adios2.FileReader("back.bp") as file:
            assert list(file.available_variables()) == ["chars"]
            assert file.inquire_variable("chars").type() == "char"
            assert file.read("chars", step_selection=[0, 1]).tobytes() == b"a\0"
            assert len(file.available_attributes()) == 6000 + 3
            assert file.inquire_attribute("letter").type() == "char"
            assert file.read_attribute("letter") == ord("q")
            assert file.read_attribute("chars/note") == file.read_attribute("late/note") == 2
            assert all(file.read_attribute(f"/many/{i}") == i for i in range(0, 6000, 37))


def test_openpmd_reads_its_old_series_as_on_adios2(prefix):
    root = conda_forge.environment("openpmd")
    real = Side("real", root, root / "bin")
    swapped = replace(real, launcher=(prefix / "bin/stepwell", "exec", "--"))
    expected = json.loads(real.run(root / "bin/python", SERIES, "write", "read").stdout)
    assert Path("group.bp/md.idx").exists() and len(expected) == 6
    assert json.loads(swapped.run(root / "bin/python", SERIES, "read").stdout) == expected
