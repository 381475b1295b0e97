"""Many names, steps, blocks and ranks."""

import json

import h5py
import numpy as np
import pytest
from helpers import FILE, create, run_python, store

import stepwell as sw


@pytest.mark.parametrize("per_step", [1, 20_000])
def test_memory_levels_off_over_20000_names(per_step):
    output = run_python(f"""
        import numpy as np
        from helpers import create
        def mib(field):
            return int(open("/proc/self/status").read().split(field)[1].split()[0]) / 1024
        patch = np.zeros((32, 32, 3), "u1")
        sizes = [mib("VmRSS:")]
        with create(buffer_size="1MiB") as out:
            for first in range(0, 20_000, {per_step}):
                with out.step():
                    for number in range(first, first + {per_step}):
                        out.write(f"{{number}}_slide.png", patch)
                        if number == 10_000:
                            sizes.append(mib("VmHWM:"))
        print(sizes + [mib("VmHWM:")])
    """)
    before, halfway, after = json.loads(output)
    assert after - before < 1 + 32
    assert after - halfway < 4
    with sw.open(FILE) as dataset:
        assert dataset["12345_slide.png"].steps[0] == 12345 // per_step


def test_a_search_by_name_misses_no_step_across_appends():
    steps = [{f"own{number}": number} for number in range(2200)]
    rare = [0, 31, 32, 1023, 1024, 1040, 1500, 2047, 2199]
    for number in rare:
        steps[number]["rare"] = number
    store(*steps[:1100])
    store(*steps[1050:], mode="a", restart_at=1050)
    with sw.open(FILE) as dataset:
        assert list(dataset["rare"].steps) == rare
        assert all(dataset.read(f"own{number}") == number for number in range(0, 2200, 37))
        with pytest.raises(KeyError):
            dataset.read("absent")


def test_blocks_in_random_order_each_keep_their_values():
    places = np.random.default_rng(0).permutation(4200).tolist()
    places += places[:3]
    expected = np.empty(4200, int)
    with create(buffer_size="1MiB") as out, out.step():
        for index, place in enumerate(places):
            out.write("v", [index], shape=(4200,), start=(place,))
            expected[place] = index
    with h5py.File(FILE) as file, sw.open(FILE) as dataset:
        assert np.array_equal(file["Step0/v"], expected)
        assert np.array_equal(dataset.read("v"), expected)
        blocks = dataset.steps[0]["v"].blocks
        assert [block[...][0] for block in blocks] == list(range(len(places)))


def test_ranks_spill_steps_larger_than_their_buffers(tmp_path):
    run_python(
        """
        import numpy as np, stepwell as sw
        from mpi4py.MPI import COMM_WORLD as comm
        from helpers import create
        lo, n = sw.split(1001, comm.size, comm.rank)
        field = np.arange(1001 * 700.0).reshape(1001, 700)
        packed = {"z*": {"compression": "lz4"}}
        with create(comm=comm, buffer_size="64KiB", variables=packed) as out:
            for step in range(2):
                with out.step():
                    out.write("rows", field[lo : lo + n] + step, shape=field.shape, start=(lo, 0))
                    out.flush()
                    out.write("zcolumns", field.T[:, lo : lo + n], shape=(700, 1001), start=(0, lo))
                    out.write(f"own/{comm.rank}", ["θ" * 700_000 * comm.rank, "end"])
        """,
        ranks=3,
    )
    field = np.arange(1001 * 700.0).reshape(1001, 700)
    with h5py.File(FILE) as file:
        for step in range(2):
            group = file[f"Step{step}"]
            assert sorted(group) == ["own", "rows", "zcolumns"]
            assert np.array_equal(group["rows"], field + step)
            assert np.array_equal(group["zcolumns"], field.T)
            assert group["own/2"].asstr()[:].tolist() == ["θ" * 1_400_000, "end"]
    assert [path.name for path in tmp_path.iterdir()] == [FILE]
