"""Steps that are not synced leave the synced ones alone."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import (
    FILE,
    add_steps,
    create,
    files,
    history,
    in_killed_child,
    run,
    run_python,
    store,
    verify,
    with_faults,
)

import stepwell as sw


def test_synced_steps_survive_kills_and_power_cuts():
    script = Path(__file__).parent / "power_cuts.py"
    output = run(sys.executable, script, 0, 6, 12, env=with_faults())
    assert output == "72 power cuts and 72 kills in 6 stories\n"


def test_small_steps_are_seldom_synced():
    code = """
        from helpers import add_steps, create, fault
        add_steps(create(sync="close"), *range(500)).close()
        print(fault("syncs").value)
    """
    assert 0 < int(run_python(code, env=with_faults())) < 100


def test_an_append_shows_other_programs_the_steps_of_a_killed_writer():
    in_killed_child(lambda: add_steps(create(sync="close"), 0, 1, 2))
    assert history("v") == [0, 1, 2]
    in_killed_child(lambda: create("a", sync="close"))
    with h5py.File(FILE) as file:
        assert [step["v"][()] for step in file.values()] == [0, 1, 2]


def test_a_cancelled_step_gives_its_space_back():
    with add_steps(create(sync="close"), 1) as out:
        out.begin_step()
        out.write("v", np.ones(2 << 20))
        out.cancel_step()
        assert Path(FILE).stat().st_size < 1 << 20
        assert history("v") == [1]


def test_steps_behind_a_damaged_unsynced_one_are_reported_and_set_aside():
    arrays = [np.arange(1000) + 7000 * number for number in range(44)]
    store(*({"v": array} for array in arrays[:40]), sync="close")

    def append():
        out = create("a", sync="close")
        out.attrs["title"] = "heat"
        return add_steps(out, *arrays[40:])

    in_killed_child(append)
    with h5py.File(FILE) as file:
        if len(file) > 40:
            pytest.skip("the machine was so slow that the steps had a checkpoint")
    stored = bytearray(Path(FILE).read_bytes())
    stored[stored.index(arrays[41].tobytes()) + 99] ^= 1
    Path(FILE).write_bytes(stored)
    with sw.open(FILE) as dataset:
        assert len(dataset.steps) == 40
    status, output = verify()
    assert (status != 0, "steps 40 to 43" in output) == (True, True)
    with pytest.warns(Warning, match="lost 4"):
        store({"v": 0}, mode="a")
    assert history("v") == [*(array.tolist() for array in arrays[:40]), 0]
    assert files() == [FILE, f"{FILE}.lost.0"]
    with sw.open(f"{FILE}.lost.0") as aside, h5py.File(f"{FILE}.lost.0") as file:
        assert aside.attrs["title"] == "heat"
        for number in 40, 42, 43:
            assert np.array_equal(aside.steps[number]["v"][:], arrays[number])
            assert np.array_equal(file[f"Step{number}/v"], arrays[number])
