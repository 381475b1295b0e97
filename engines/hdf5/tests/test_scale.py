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


def test_a_step_may_hold_more_text_than_memory_limit():
    texts = {f"s{number}": str(number % 10) * 50_000 for number in range(200)}
    store(texts, memory_limit="8MiB")
    with sw.open(FILE) as dataset:
        assert {name: dataset.read(name) for name in texts} == texts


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


def growth_in_mib(preparation, action):
    """How far `action` raises the peak memory of a new process."""
    output = run_python(f"""
        import numpy as np, stepwell as sw
        from helpers import FILE, create
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
        {preparation}
        before = peak()
        {action}
        print(peak() - before)
    """)
    return float(output)


def test_chunks_that_are_touched_in_part_do_not_pile_up():
    """A row makes the chunks 512 KiB, and a column then touches 100 of them."""
    writing = growth_in_mib(
        "out = create(); out.begin_step(); v = out.define('v', 'f8', shape=(101, 65536))",
        "out.put(v, np.ones((1, 65536)), start=(0, 0)); "
        "out.put(v, np.ones((100, 1)), start=(1, 0)); "
        "out.end_step(); out.close()",
    )
    reading = growth_in_mib("v = sw.open(FILE).steps[0]['v']", "assert v[:, 0].sum() == 101")
    assert max(writing, reading) < 16


def test_tiny_chunks_of_another_program_are_read_a_bounded_number_at_a_time():
    values = np.arange(301 * 203).reshape(301, 203)
    with h5py.File(FILE, "w") as file:
        file.create_dataset("v", data=values, chunks=(2, 1))
    assert growth_in_mib("v = sw.open(FILE).steps[0]['v']", "v[...]") < 32
    with sw.open(FILE) as dataset:
        for key in np.s_[...], np.s_[1::3, 5::2], np.s_[7:60, 1:]:
            assert np.array_equal(dataset.steps[0]["v"][key], values[key])
