import functools
from pathlib import Path

import pytest

import stepwell as sw

# Every engine that stores steps and reads them back. Tests that take `create` run on each.
ENGINES = ["flush", "hold", "hdf5", "logbook"]
EXAMPLE_ENGINE = Path(__file__).resolve().parents[2] / "build/examples/engine/logbook.so"


@pytest.fixture(autouse=True)
def _no_outside_parameters(monkeypatch):
    monkeypatch.delenv("STEPWELL_CONFIG", raising=False)


@pytest.fixture(params=ENGINES)
def engine(request, monkeypatch):
    if request.param == "logbook":
        if not EXAMPLE_ENGINE.exists():
            pytest.skip("the example engine is built only in build/")
        monkeypatch.setenv("STEPWELL_ENGINE_PATH", str(EXAMPLE_ENGINE.parent))
    return request.param


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.sw"


@pytest.fixture
def create(path, engine):
    """Opens a writer on `path` with the engine under test."""
    return functools.partial(sw.open, path, mode="w", engine=engine, sync="none")


@pytest.fixture
def store(create, path):
    """Writes one step for each {name: value} given, and returns a reader."""

    def write_steps(*steps, **params):
        with create(**params) as out:
            for values in steps:
                with out.step():
                    for name, value in values.items():
                        out.write(name, value)
        return sw.open(path)

    return write_steps
