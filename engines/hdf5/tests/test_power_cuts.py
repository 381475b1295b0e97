"""Later steps leave the synced ones alone, and every program sees all that have ended."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import (
    FILE,
    add_steps,
    create,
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
    cuts, rest = output.split(" ", 1)
    assert (int(cuts) > 36, rest) == (True, "power cuts and 72 kills in 6 stories\n")


def test_steps_are_synced_only_in_a_file_that_holds_synced_ones():
    code = """
        import numpy as np
        from helpers import add_steps, create, fault

        def count(out, value=1):
            before = fault("syncs").value
            add_steps(out, *[value] * 10)
            print(fault("syncs").value - before)

        with create(sync="close") as out:
            count(out)
            out.sync()
            count(out)
        with create("a", sync="close") as out:
            count(out)
            count(out, np.ones(20_000))
        with create("a", sync="none") as out:
            count(out)
        for sync in "close", "none":
            with add_steps(create(sync=sync), 0) as out:
                count(out)
    """
    assert run_python(code, env=with_faults()).split() == ["0", "20", "20", "30", "0", "20", "0"]


@pytest.mark.parametrize("earlier", [0, 5])
def test_h5py_sees_and_keeps_every_step_of_a_killed_writer(earlier):
    if earlier:
        add_steps(create(sync="close"), *range(earlier)).close()
    in_killed_child(lambda: add_steps(create("a", sync="close"), *range(earlier, 35)))
    with h5py.File(FILE, "a") as file:
        assert [file[f"Step{n}/v"][()] for n in range(file.attrs["NumSteps"])] == list(range(35))
        file.attrs["note"] = "seen"
    assert history("v") == list(range(35))


def test_a_cancelled_step_gives_its_space_back():
    with add_steps(create(sync="close"), 1) as out:
        out.begin_step()
        out.write("v", np.ones(2 << 20))
        out.cancel_step()
        assert Path(FILE).stat().st_size < 1 << 20
        assert history("v") == [1]


def test_a_flipped_bit_costs_a_killed_writer_only_that_step():
    arrays = [np.arange(1000) + 7000 * number for number in range(9)]
    store(*({"v": array} for array in arrays[:5]), sync="close")
    in_killed_child(lambda: add_steps(create("a", sync="close"), *arrays[5:]))
    stored = bytearray(Path(FILE).read_bytes())
    stored[stored.index(arrays[6].tobytes()) + 99] ^= 1
    Path(FILE).write_bytes(stored)
    status, output = verify()
    assert (status, "step 6" in output, "1 of 9 steps" in output) == (1, True, True)
    with sw.open(FILE) as dataset:
        for number in 5, 7, 8:
            assert np.array_equal(dataset.steps[number]["v"][:], arrays[number])
