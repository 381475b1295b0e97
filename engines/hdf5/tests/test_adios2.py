"""ADIOS2's own HDF5 engine and this one read each other's files."""

import json
from pathlib import Path

import numpy as np
import pytest
from compare_values import assert_copies_lose_nothing
from helpers import FILE, create, run

import conda_forge
import stepwell as sw


@pytest.fixture(scope="module")
def adios2():
    """Runs adios2_peer.py with conda-forge's ADIOS2, since PyPI's has no HDF5 engine."""
    python = conda_forge.environment("adios2") / "bin" / "python"
    script = Path(__file__).with_name("adios2_peer.py")
    return lambda action: run(python, "-I", script, action, FILE)


def as_adios2_shows(step):
    attributes = dict(step.attrs)
    for name, array in step.items():
        attributes |= {f"{name}/{key}": value for key, value in array.attrs.items()}
    shown = {"variables": {name: it[()] for name, it in step.items()}, "attributes": attributes}
    return json.loads(
        json.dumps(shown, default=lambda it: str(it) if isinstance(it, complex) else it.tolist())
    )


def test_its_file_reads_as_it_reads_it(adios2):
    adios2("write")
    expected = json.loads(adios2("read"))
    with sw.open(FILE) as dataset:
        assert [as_adios2_shows(step) for step in dataset.steps] == expected
        assert list(dataset.names()) == ["/abs/y", "T", "label", "late", "mesh/x", "n", "wave"]
        assert dict(dataset["T"].attrs) == {"units": "K"}
        assert dataset.attrs["names"].tolist() == ["a", "bcd"]
    assert_copies_lose_nothing()


def test_it_reads_the_engines_file(adios2):
    names = ["T", "mesh/x", "n" * 49, "mesh/" + "n" * 99]
    with create() as out:
        for number in range(2):
            with out.step():
                out.write("rows", np.arange(2) + number, join=True)
                for name in names:
                    out.write(name, np.arange(3.0) + number, attrs={"scale": 2.5})
    for number, step in enumerate(json.loads(adios2("read"))):
        expected = {name: [number, number + 1, number + 2] for name in names}
        assert step["variables"] == {**expected, "rows": [number, number + 1]}
        assert step["attributes"]["T/scale"] == step["attributes"]["/mesh/x/scale"] == 2.5
