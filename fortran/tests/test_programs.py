"""Fortran programs beside those of other languages, and how they end when they fail."""

import re
from pathlib import Path

import numpy as np
import pytest
from running import BUILD, ROOT, build, build_text, run

import stepwell as sw

HERE = Path(__file__).parent
HEAT_C = BUILD / "examples" / "heat" / "heat"
HEAT = HEAT_C.with_name("heat_fortran")
PLATE = ("--rows", 23, "--columns", 17)


def test_three_languages_read_each_other(tmp_path: Path) -> None:
    k, j, i = np.indices((2, 3, 4))
    arrays = {
        "field": i + 10.0 * j + 100 * k,
        "ids": np.arange(1, 7).reshape(3, 2),
        "wave": np.array(1 - 2j, "c8"),
        "flags": np.array([True, False]),
        "species": np.array(["H", "He"], object),
    }
    dims = {"field": ["z", "y", "x"], "ids": ["edge", "end"]}
    with sw.open(tmp_path / "python.sw", "w") as out, out.step():
        out.attrs["origin"] = [0.5, 1.5]
        for name, array in arrays.items():
            out.write(name, array, attrs={"units": "°C"}, dims=dims.get(name))

    fortran, cpp = (build(tmp_path, HERE / f"exchange.{suffix}") for suffix in ("f90", "cpp"))
    run(tmp_path, cpp)
    for program, others in [(fortran, ["cpp.sw", "python.sw"]), (cpp, ["fortran.sw", "python.sw"])]:
        assert run(tmp_path, program, *others).stdout.split() == others
    for path in ("fortran.sw", "cpp.sw"):
        with sw.open(tmp_path / path) as dataset:
            for name, array in arrays.items():
                assert np.asarray(dataset.read(name)).tolist() == array.tolist()
            assert dataset["field"].attrs["units"] == "°C"
            assert list(dataset.attrs["origin"]) == [0.5, 1.5]
            assert list(dataset["field"].attrs["stepwell.dims"]) == dims["field"]
    with sw.open(tmp_path / "fortran.sw") as dataset:
        assert list(dataset["ids"].attrs["stepwell.dims"]) == dims["ids"]


def contents(path: Path) -> object:
    with sw.open(path) as dataset:
        plates = dataset["T"][:]
        assert plates.shape == (5, 23, 17)
        attributes = dict(dataset.attrs), dict(dataset["T"].attrs)
        return plates.tobytes(), dataset["iteration"][:].tolist(), attributes


@pytest.fixture(scope="module")
def plate_from_c(tmp_path_factory: pytest.TempPathFactory) -> object:
    folder = tmp_path_factory.mktemp("c")
    run(folder, HEAT_C, *PLATE, "--steps", 5, "plate.sw", ranks=2)
    return contents(folder / "plate.sw")


def test_heat_gives_the_bits_of_the_c_example(tmp_path: Path, plate_from_c: object) -> None:
    config = ROOT / "examples" / "params" / "compressed.json"
    done = run(tmp_path, HEAT, *PLATE, "--steps", 5, "plate.sw", config, ranks=4)
    assert done.stdout == "plate.sw: wrote 5 of its 5 steps\n"
    assert contents(tmp_path / "plate.sw") == plate_from_c


def test_heat_restarts_on_other_ranks_and_from_c(tmp_path: Path, plate_from_c: object) -> None:
    run(tmp_path, HEAT, *PLATE, "--steps", 1, "plate.sw", ranks=2)
    for steps, program, ranks in [(2, HEAT, 3), (3, HEAT_C, 2), (5, HEAT, 1)]:
        done = run(tmp_path, program, "--restart", "--steps", steps, "plate.sw", ranks=ranks)
    assert done.stdout == "plate.sw: wrote 2 of its 5 steps\n"
    assert contents(tmp_path / "plate.sw") == plate_from_c


def test_one_ranks_failure_stops_the_job(tmp_path: Path) -> None:
    done = run(tmp_path, BUILD / "fortran" / "tests" / "parallel", "fail", ranks=3, status=1)
    assert re.search(r'stepwell: .*"outside", rank 2: a put outside a step', done.stderr)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ('call sw_open(reader, "absent.sw")', 'dataset "absent.sw"'),
        ("print *, sw_step_count(reader)", "the reader is not open"),
    ],
)
def test_a_serial_failure_stops_the_program(tmp_path: Path, mistake: str, message: str) -> None:
    lines = ["type(sw_reader) :: reader", 'print *, "before"', mistake, 'print *, "after"']
    done = run(tmp_path, build_text(tmp_path, lines), status=1)
    assert done.stdout.split() == ["before"]
    assert done.stderr.startswith(f"stepwell: {message}")


def test_the_constants_are_those_of_c() -> None:
    header = (ROOT / "include" / "stepwell.h").read_text()
    enums = re.findall(r"typedef enum sw_(?:status|type|layout|mode) \{(.*?)\}", header, re.DOTALL)
    constant = re.compile(r"(SW_\w+) = (\d+)")
    module = (ROOT / "fortran" / "stepwell.f90").read_text()
    assert len(enums) == 4
    assert sorted(constant.findall(module)) == sorted(constant.findall("".join(enums)))
