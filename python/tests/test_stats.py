"""stats() against what the system says, and memory_limit."""

import ctypes
import os
import time

import numpy as np
import pytest
from support import refused

import stepwell as sw

MIB = 1 << 20
KINDS = ["buffers", "definitions", "step_metadata", "caches", "queue"]


class _MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def allocated():
    """Bytes that malloc has handed out, from its heaps and as mappings."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = _MallocInfo
    counts = mallinfo2().counts
    return counts[7] + counts[4]


def open_descriptors():
    return len(os.listdir("/proc/self/fd"))


def size_on_disk(path):
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))


def test_the_kinds_add_up_to_what_malloc_has_handed_out(path):
    block = np.ones(100_000, "u1")
    names = [f"v{i}" for i in range(10_000)]
    before = allocated()
    with sw.open(path, "w") as out:
        out.attrs["notes"] = np.ones(3 * MIB, "u1")
        with out.step():
            for name in names[:100]:
                out.write(name, block)
            stats = out.stats()
            grown = allocated() - before
    assert sum(getattr(stats, kind).now for kind in KINDS) == stats.memory.now
    assert stats.buffers.now >= 100 * block.nbytes
    assert 3 * MIB < stats.definitions.now < 4 * MIB
    assert stats.memory.now == pytest.approx(grown, rel=0.03)


def test_undefining_lowers_the_definitions_and_leaves_their_peak(create):
    with create() as out:
        held = [out.define(f"v{i}", "f8", attrs={"note": "x" * 1000}) for i in range(1000)]
        full = out.stats()
        del held
        empty = out.stats()
    assert (full.variables, empty.variables) == (1000, 0)
    assert full.definitions.now > 1_000_000 > 20 * empty.definitions.now
    assert empty.definitions.peak >= full.definitions.now


@pytest.mark.parametrize("settings", [{}, {"engine": "hold", "async": True}, {"engine": "hdf5"}])
def test_descriptors_disk_and_time_of_a_writer_and_a_reader(path, settings):
    before = open_descriptors()
    with sw.open(path, "w", **settings) as out:
        for i in range(300):
            with out.step():
                out.write(f"{i:0500}", np.arange(1000))
        out.sync()
        stats = out.stats()
        assert stats.descriptors == open_descriptors() - before > 0
        assert stats.disk_bytes == size_on_disk(path) > 300 * 8000
        assert stats.io_seconds > 0
    with sw.open(path) as ds:
        array, series = ds.steps[7][f"{7:0500}"], ds[f"{8:0500}"]
        assert array[5] == series[0, 5] == 5
        stats = ds.stats()
        assert stats.descriptors == open_descriptors() - before > 0
        assert (stats.variables, stats.disk_bytes) == (2, size_on_disk(path))
        assert stats.io_seconds > 0 == stats.wait_seconds
        assert stats.caches.now > 0


def test_a_reader_counts_its_wait_for_a_step(path):
    with sw.open(path, "w"), sw.open(path) as ds:
        with refused(TimeoutError):
            ds.wait(0, timeout=0.2)
        assert ds.stats().wait_seconds > 0


def test_two_writers_are_counted_apart(path):
    with sw.open(path, "w") as one, sw.open(path.with_name("other.sw"), "w") as other:
        before = other.stats().memory
        with one.step():
            one.write("x", np.ones(10_000))
        assert other.stats().memory == before
        assert one.stats().buffers.peak >= 80_000


def test_the_limit_names_definitions_and_undefining_lets_the_run_go_on(create, path):
    held = []
    with create(memory_limit="8MiB") as out:
        with out.step():
            out.write("first", 1)
        with refused(MemoryError, "memory_limit", "in definitions", "undefine"):
            while True:
                held.append(out.define(f"{len(held):01000}", "f8"))
        assert len(held) > 3000
        with out.step():  # Definitions cannot take what a step needs to end.
            pass
        held.clear()
        with out.step():
            out.write("last", 2)
        assert out.stats().memory.peak <= 8 * MIB
    with sw.open(path) as ds:
        assert [list(step) for step in ds.steps] == [["first"], [], ["last"]]


@pytest.mark.parametrize("engine", ["flush", "hdf5"])
def test_a_flushing_engine_stays_under_a_limit_below_its_buffer(path, engine):
    values = np.arange(4_000_000).reshape(400, -1)
    with sw.open(path, "w", engine=engine, memory_limit="8MiB", sync="none") as out:
        with out.step():
            for i, row in enumerate(values):
                out.write("x", row[None], shape=values.shape, start=(i, 0))
        assert out.stats().memory.peak <= 8 * MIB
    with sw.open(path, memory_limit="8MiB") as ds:
        assert np.array_equal(ds.read("x"), values)


@pytest.mark.parametrize(
    "settings", [{"engine": "hold"}, {"compression": {"codec": "zstd", "level": 22}}]
)
def test_the_limit_names_buffers(path, settings):
    with sw.open(path, "w", memory_limit="8MiB", **settings) as out:
        with refused(MemoryError, "in buffers", "lower buffer_size"), out.step():
            out.write("x", np.arange(2_000_000))
        with out.step():
            out.write("x", 1)
        assert out.stats().memory.peak <= 8 * MIB
    with sw.open(path) as ds:
        assert ds["x"][:].tolist() == [1]


def test_a_readers_limit_names_what_is_open(path):
    with sw.open(path, "w") as out, out.step():
        out.write("n" * 4000, 1)
    with sw.open(path, memory_limit="8MiB") as ds:
        held = []
        with refused(MemoryError, "in caches", "close the arrays"):
            while True:
                held.append(ds.steps[0]["n" * 4000])
        held.clear()
        assert ds.read("n" * 4000) == 1


def test_each_kind_of_work_has_its_time(path):
    kinds = ["copy", "compress", "io", "wait", "metadata"]
    values = np.random.default_rng(0).random(1 << 18)
    start = time.perf_counter()
    with sw.open(path, "w") as out:
        with out.step():
            out.write("raw", values)
        before = out.stats()
        with out.step():
            out.write("packed", values, compression="zstd")
        out.sync()
        after = out.stats()
    elapsed = time.perf_counter() - start
    assert before.compress_seconds == 0 < after.compress_seconds
    assert 0 < before.copy_seconds < after.copy_seconds
    assert 0 < before.metadata_seconds < after.metadata_seconds
    assert before.sync_seconds < after.sync_seconds < after.io_seconds
    assert sum(getattr(after, f"{kind}_seconds") for kind in kinds) < elapsed  # none counts twice
    with sw.open(path) as ds:
        stored = ds.info.seconds
    assert list(stored) == ["copy", "compress", "write", "sync", "wait", "metadata"]
    assert stored["compress"] == pytest.approx([after.compress_seconds] * 2)
    assert stored["sync"].max > after.sync_seconds
    with sw.open(path, "a"), sw.open(path) as ds:
        assert ds.info.seconds is None
