import sys

import numpy as np
import pytest

import stepwell as sw
from harness import write_everything


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STEPWELL_CONFIG", raising=False)
    monkeypatch.setenv("STEPWELL_PYTHON", sys.executable)


@pytest.fixture
def heat():
    """run.sw: T and time in all five steps, mask in steps 1 and 3. Gives T's values."""
    fields = np.random.default_rng(1).normal(size=(5, 6, 8))
    with sw.open("run.sw", "w") as out:
        out.attrs["title"] = "heat"
        variable = out.define("T", "f8", shape=(6, 8), attrs={"units": "K"})
        for step, field in enumerate(fields):
            with out.step():
                out.put(variable, field[:2], start=(0, 0))
                out.put(variable, field[2:], start=(2, 0))
                out.write("time", step / 4)
                if step % 2:
                    out.write("mask", np.arange(step, dtype="u1"))
    return fields


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """The path of a dataset with every feature, which tests must leave alone."""
    path = tmp_path_factory.mktemp("shared") / "everything.sw"
    write_everything(path)
    return path
