"""What the engine makes of records, times and the other named types, and of joined rows."""

import bisect

import h5py
import ml_dtypes
import numpy as np
import pytest
from compare_values import plain
from helpers import FILE, create, run, run_python, store, verify
from samples import samples

import stepwell as sw


def arrays_of(count):
    times = np.arange(count).astype("M8[10ms]")
    times[:1] = "NaT"
    more = {"when": times, "lasts": times - times[-1:]}
    return samples(count) | more | {"wide": np.array([(1, "θx")] * count, "i1,U3")}


def version():
    with sw.open(FILE) as dataset:
        return dataset.info.format


@pytest.mark.parametrize(("count", "compression"), [(0, None), (3, None), (900, "zlib")])
def test_h5py_and_stepwell_read_every_type(count, compression):
    arrays = arrays_of(count)
    with create(compression=compression) as out, out.step():
        for name, array in arrays.items():
            out.attrs[name] = array[:2]
            out.write(name, array, attrs={"few": array[:2]})
    with h5py.File(FILE) as file, sw.open(FILE) as dataset:
        for source, step in (file, file["Step0"]), (dataset, dataset.steps[0]):
            for name, array in arrays.items():
                assert plain(step[name][...]) == plain(array), name
                assert plain(step[name].attrs["few"]) == plain(array[:2]), name
                assert plain(source.attrs[name]) == plain(array[:2]), name
    assert verify()[0] == 0
    assert "H5T_COMPOUND" in run("h5dump", FILE)


def test_bfloat16_is_a_float_to_hdf5():
    values = np.array([1.5, -3e38, 1e-30, np.inf], ml_dtypes.bfloat16)
    store({"v": values})
    with h5py.File(FILE) as file, sw.open(FILE) as dataset:
        assert file["Step0/v"].astype("f4")[:].tolist() == values.astype("f4").tolist()
        assert plain(dataset.read("v")) == plain(values)


def test_a_record_that_looks_like_a_complex_number_stays_a_record():
    values = np.ones(3, [("r", "f8"), ("i", "f8")])
    store({"v": values})
    assert plain(sw.open(FILE).read("v")) == plain(values)


def test_blocks_of_records_with_a_fill_value_an_overlap_and_none_of_either():
    values = samples(4)["padded"]
    with create() as out, out.step():
        variable = out.define("v", values.dtype, (5,), fill=values[3])
        out.put(variable, values[:2], start=(1,))
        out.put(variable, values[2:3], start=(2,))
        out.write("mine", values, local=True)
    with h5py.File(FILE) as file, sw.open(FILE) as dataset:
        for array in file["Step0/v"], dataset.steps[0]["v"]:
            assert plain(array[:]) == plain(values[[3, 0, 2, 3, 3]])
        assert plain(dataset.read("v", block=0)) == plain(values[:2])
        assert plain(dataset.read("mine", block=0)) == plain(file["Step0/mine/0"]) == plain(values)


@pytest.mark.parametrize("field", ["c8", "(2,)f8"])
def test_the_largest_type_that_is_taken_reads_back_and_a_larger_one_is_refused(field):
    def record(fields):
        return np.zeros(1, [(f"{number:x}", field) for number in range(fields)])

    def is_refused(fields):
        with create() as out, out.step():
            try:
                out.write("v", record(fields))
            except sw.UnsupportedError:
                return True
        return False

    most = bisect.bisect(range(1900), False, 900, key=is_refused) - 1
    with create() as out:
        with pytest.raises(sw.UnsupportedError, match=r'"a".*64 KiB'), out.step():
            out.attrs["a"] = record(most + 1)
        with out.step():
            out.attrs["a"] = record(most)
            out.write("v", record(most))
    with h5py.File(FILE) as file:
        assert file.attrs["a"].dtype == file["Step0/v"].dtype == record(most).dtype


TIME = np.datetime64("2020-01-01")
NEEDS_VERSION_2 = {
    "variable": lambda out: out.write("v", TIME),
    "its attribute": lambda out: out.write("v", 1, attrs={"at": TIME}),
    "attribute": lambda out: out.attrs.update(at=TIME),
    "rows": lambda out: out.write("v", [1], join=True),
}


@pytest.mark.parametrize("what", NEEDS_VERSION_2)
def test_version_2_comes_with_the_first_step_that_needs_it(what):
    with create() as out:
        out.begin_step()
        NEEDS_VERSION_2[what](out)
        out.cancel_step()
        with out.step():
            out.write("old", 1)
        assert version() == 1
        with out.step():
            NEEDS_VERSION_2[what](out)
        assert version() == 2
    store({"old": 2}, mode="a")
    assert version() == 2


def test_version_2_comes_with_an_attribute_after_the_last_step():
    with create() as out:
        out.attrs["at"] = TIME
    assert (version(), sw.open(FILE).attrs["at"]) == (2, TIME)


def test_ranks_join_rows_of_every_type_and_an_append_goes_on():
    code = """
        from mpi4py import MPI
        from helpers import create
        from samples import samples
        rank, arrays = MPI.COMM_WORLD.rank, samples(1200)
        if rank == 1:  # Its types get other numbers than on rank 0.
            arrays = dict(reversed(arrays.items()))
        cuts = [[0, 2, 2, 5], [5, 5, 400, 401], [401, 900, 1199, 1200]]
        for mode, steps in ("w", cuts[:2]), ("a", cuts[2:]):
            with create(mode, comm=MPI.COMM_WORLD, buffer_size="64KiB") as out:
                for cut in steps:
                    with out.step():
                        for name, array in arrays.items():
                            out.write(name, array[cut[rank] : cut[rank + 1]], join=True)
                    assert {out.first_row(name) for name in arrays} == {cut[rank]}
    """
    run_python(code, ranks=3)
    with h5py.File(FILE) as file, sw.open(FILE) as dataset:
        for name, array in samples(1200).items():
            assert plain(dataset[name].rows[:]) == plain(array), name
            assert plain(file["Step1"][name][:]) == plain(array[5:401]), name
            assert file["Step2"][name].attrs["stepwell.first_row"] == 401
    assert verify()[0] == 0


def test_rows_go_on_after_a_long_rest_and_a_restart_takes_them_back():
    def add(out, *blocks):
        with out.step():
            for block in blocks:
                out.write("v", np.array(block, "i4").reshape(-1, 2), join=True)
        return out.first_row("v")

    with create() as out:
        assert [add(out, [0, 1], [2, 3, 4, 5]), add(out, [])] == [0, 3]
    store(*[{"other": 1}] * 70, mode="a")
    with create("a") as out:
        assert [add(out, [6, 7]), add(out, [0, 0])] == [3, 4]
    with create("a", restart_at=73) as out:
        assert add(out, [8, 9]) == 4
    assert sw.open(FILE)["v"].rows[:].ravel().tolist() == list(range(10))
