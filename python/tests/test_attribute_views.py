"""Attributes as the writer, the reader and xarray show them, and the ranges beside them."""

import pickle
import tracemalloc

import numpy as np
import pytest
from support import refused
from test_mpi import mpirun
from test_mpi import pytestmark as needs_mpi

import stepwell as sw
from stepwell import adios2

xr = pytest.importorskip("xarray")


def allocated(look_up):
    tracemalloc.start()
    try:
        look_up()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_one_attribute_is_looked_up_without_copying_the_others(path):
    many = {f"a{i}": [i, i] for i in range(2000)}
    with sw.open(path, "w") as out, out.step():
        variable = out.define("v", "i8", attrs=many)
        out.put(variable, 1)
        out.attrs.update(many, gone=1)
        for attrs in (out.attrs, variable.attrs):
            look_ups = lambda a=attrs: (a["a7"], "b" in a, 7 in a, len(a), a.pop("gone", 0))  # noqa: E731
            assert allocated(look_ups) < 10_000
            assert (attrs["a7"].tolist(), len(attrs), attrs.get("\0")) == ([7, 7], 2000, None)
    with sw.open(path) as ds:
        for owner in (ds, ds.steps[0], ds.steps[0]["v"], ds["v"]):
            owner.attrs["a7"][0] = -1
            assert allocated(lambda owner=owner: owner.attrs["a7"]) < 10_000
            assert (owner.attrs | {})["a7"].tolist() == [7, 7]


def test_a_long_list_of_attributes_is_read_again_after_a_refresh(path):
    with sw.open(path, "w") as out:
        with out.step():
            out.attrs.update({f"a{i}": 0 for i in range(100)})
        with sw.open(path) as ds:
            for value, catch_up in ((1, ds.refresh), (2, lambda: ds.wait(2))):
                assert ds.attrs["a0"] == value - 1
                with out.step():
                    out.attrs["a0"] = value
                catch_up()
                assert ds.attrs["a0"] == value


@pytest.mark.parametrize("engine", ["flush", "hdf5"])
@pytest.mark.parametrize("dropped", [False, True])
def test_changes_after_the_last_step_show_on_the_variable(path, engine, dropped):
    with sw.open(path, "w", engine=engine) as out:
        variable = out.define("T", "i2", attrs={"scale_factor": 0.5, "draft": 1})
        for value in (2, 4):
            with out.step():
                out.put(variable, value)
        variable.attrs.update(units="K", scale_factor=100.0)
        del variable.attrs["draft"]
        if dropped:
            del variable
    with sw.open(path) as ds:
        assert ds["T"].attrs == {"scale_factor": 100, "units": "K"}
        assert ds["T"].at(-1).attrs == {"scale_factor": 0.5, "draft": 1}
        assert (ds.attrs, "stepwell.late" in repr(ds), "units" in repr(ds["T"])) == ({}, 0, 1)
    with xr.open_dataset(path, engine="stepwell") as view:
        assert (view["T"].attrs, view["T"].values.tolist()) == ({"units": "K"}, [1, 2])
        assert view.attrs == {}
    with adios2.FileReader(path) as source:
        assert source.read_attribute("T/units") == "K"


@pytest.mark.parametrize(
    ("usual", "odd"),
    [("a", "b"), (b"a", b"a\0"), (2.0**53, 2**53 + 1), ([1, 2], [[1, 2]]), (1, None), (None, 1)],
)
def test_xarray_shows_no_attribute_that_differs_in_any_step(path, usual, odd):
    with sw.open(path, "w", sync="none") as out:
        for step in range(1000):
            value = odd if step == 502 else usual
            with out.step():
                out.write("v", step, attrs={"kept": 1} | ({} if value is None else {"a": value}))
    with pytest.warns(RuntimeWarning, match=r"\['a'\]"), xr.open_dataset(path) as view:
        assert view.v.attrs == {"kept": 1}
    with xr.open_dataset(path, steps=502) as view:
        assert np.array_equal(view.v.attrs.get("a"), odd)


@pytest.mark.parametrize("engine", ["flush", "hdf5"])
def test_ranges_and_find_go_by_the_values_that_a_read_returns(path, engine):
    with sw.open(path, "w", engine=engine) as out, out.step():
        out.write("gaps", [5, 5], shape=4, fill=0)
        for start in range(100):
            out.write("hidden", [1.0, 1e30], shape=101, start=start)
        out.write("hidden", [2.0], shape=101, start=100)
    with sw.open(path) as ds:
        step = ds.steps[0]
        assert step["gaps"].range == ds["gaps"].range == (0, 5)
        assert step["hidden"].range == ds["hidden"].range == (1, 2)
        assert (list(ds["gaps"].find(0, 0)), list(step["hidden"].find(3))) == ([0], [])
        (gaps,) = step["gaps"].find(0, 0)
        assert (gaps.rank, gaps.start, "gaps" in repr(gaps)) == (-1, (2,), True)
        assert pickle.loads(pickle.dumps(gaps))[...].tolist() == [0, 0]
        with refused(IndexError):
            step["gaps"].blocks[gaps.index]


def test_adios2_finds_an_attribute_that_only_a_middle_run_defined(path):
    for run in range(3):
        with adios2.Stream(path, "a") as out:
            for _ in out.steps(2):
                out.write("T", 1.0)
                if run == 1:
                    out.write_attribute("units", "K", "T")
    with adios2.FileReader(path) as source:
        assert source.read_attribute("T/units") == "K"
    with adios2.Stream(path, "r") as source:
        known = [bool(source.inquire_attribute("T/units")) for _ in source.steps()]
        assert known == [False] * 2 + [True] * 4


@needs_mpi
def test_adios2_stores_the_attributes_that_were_defined_in_a_failed_step(path):
    code = """
        from stepwell import adios2
        with adios2.Stream(path, "w", comm) as out:
            for step in range(3):
                out.begin_step()
                out.write("T", rank if step == 1 else 0)
                if step == 1:
                    out.write_attribute("units", "K", "T")
                    out.define_variable("never put")
                    out.write_attribute("note", "none", "never put")
                assert all(errors_of(out.end_step)) == (step == 1)
    """
    mpirun(2, code, path)
    with sw.open(path) as ds:
        assert (ds["T"].at(1).attrs, ds.attrs) == ({"units": "K"}, {"never put/note": "none"})
