"""Sharing a process with other users of HDF5."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import BUILD, FILE, history, run, run_python, store

import stepwell as sw


@pytest.mark.parametrize("first", ["import h5py", "pass"])
def test_h5py_may_be_imported_before_or_after(first):
    run_python(f"""
        {first}
        from helpers import FILE, history, store
        store({{"v": 1}})
        import h5py
        with h5py.File(FILE) as file:
            assert file["Step0/v"][()] == 1 and history("v") == [1]
        store({{"v": 2}}, mode="a")
        assert history("v") == [1, 2]
    """)


def test_hdf5_is_loaded_only_when_needed_and_brings_no_mpi():
    run_python("""
        from helpers import store
        assert "libhdf5" not in open("/proc/self/maps").read()
        store({"v": 1})
        loaded = open("/proc/self/maps").read()
        assert "libhdf5" in loaded and ("libmpi" not in loaded or "libhdf5_openmpi" in loaded)
    """)


def test_a_program_keeps_its_own_hdf5_settings():
    store({"v": 1})
    Path("damaged.h5").write_bytes(Path(FILE).read_bytes()[:100])
    run(BUILD / "engines" / "hdf5" / "host")


def test_threads_may_write_and_read_at_once():
    store(*({"v": np.full(2000, number)} for number in range(40)))

    def copy(path):
        with sw.open(path, "w", engine="hdf5", sync="none") as out:
            for step in shared.steps:
                with out.step():
                    out.write("v", step["v"][:])
        with sw.open(path) as dataset:
            return dataset["v"][:, -1].tolist()

    with sw.open(FILE) as shared, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(copy, ["a", "b", "c", "d"])) == [list(range(40))] * 4


def test_a_program_with_another_series_of_hdf5_gets_an_error():
    store({"v": 1})
    Path("old.c").write_text(
        "int H5get_libversion(unsigned *major, unsigned *minor, unsigned *release) {"
        "*major = 1, *minor = 8, *release = 23; return 0; }"
    )
    run("cc", "-shared", "-fPIC", "old.c", "-o", "old.so")
    run_python(
        """
        import pytest, stepwell as sw
        from helpers import FILE, create
        for attempt in (lambda: sw.open(FILE), create):
            with pytest.raises(sw.UnsupportedError, match="has loaded HDF5 1.8.23"):
                attempt()
        """,
        env={"LD_PRELOAD": str(Path("old.so").resolve())},
    )
    assert history("v") == [1]
