"""Threads, forks, pickles, dropped objects and memory."""

import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import TIMEOUT, refused, run

import stepwell as sw


@pytest.fixture
def patches(store):
    with store(*[{f"p{i}": np.full((64, 64), i)} for i in range(40)]) as ds:
        yield ds


def test_threads_share_a_reader(patches):
    order = np.random.default_rng(0).integers(40, size=1000).tolist()
    with ThreadPoolExecutor(4) as pool:
        means = pool.map(lambda i: patches.read(f"p{i}").mean(), order)
        assert list(means) == order


def test_closing_during_reads_ends_them_with_an_error(patches, path):
    def read_until_closed(ds, reading):
        array, series = ds.steps[3]["p3"], ds["p5"]
        reading.wait(TIMEOUT)
        while True:
            assert (array[...] == 3).all() and (series[:] == 5).all()
            assert len(list(ds.names())) == 40

    with ThreadPoolExecutor(3) as pool:
        for _ in range(20):
            ds, reading = sw.open(path), threading.Barrier(4)
            readers = [pool.submit(read_until_closed, ds, reading) for _ in range(3)]
            reading.wait(TIMEOUT)
            ds.read("p0")
            ds.close()
            assert [type(reader.exception()) for reader in readers] == [sw.OrderError] * 3


def test_close_releases_the_files_although_arrays_remain(patches, path):
    patches.close()
    before = len(os.listdir("/proc/self/fd"))
    with sw.open(path) as ds:
        array, series, names = ds.steps[1]["p1"], ds["p1"], ds.names()
        assert array[0, 0] == 1
    assert len(os.listdir("/proc/self/fd")) == before
    assert array.shape == (64, 64)
    for use in (lambda: array[0], lambda: series[0], lambda: next(names), lambda: ds.steps):
        with refused(ValueError, "closed"):
            use()


def test_an_array_keeps_an_unclosed_reader_alive(patches, path):
    array = sw.open(path).steps[2]["p2"]
    assert array[0, 0] == 2


def test_pickles_reopen_from_any_folder(patches, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with sw.open(path.name) as ds:
        monkeypatch.chdir("/")
        array = ds.steps[7]["p7"]
        data = pickle.dumps((ds, ds.steps, ds["p7"], ds.steps[7], array, array.blocks[0]))
    ds, steps, series, step, array, block = pickle.loads(data)
    for value in (ds.read("p7"), steps[7]["p7"], series[0], step["p7"], array, block):
        assert value[0, 0] == 7
    assert len(data) < 1000


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes_read_what_the_parent_opened(patches, path, method):
    code = """
        import multiprocessing
        ds = sw.open(path)
        ds.read("p0")
        def inherited(name):
            return ds.read(name)
        with multiprocessing.get_context(sys.argv[2]).Pool(2) as pool:
            read = inherited if sys.argv[2] == "fork" else ds.read
            values = pool.map(read, [f"p{i}" for i in range(40)])
        print(*[int(value.mean()) for value in values])
    """
    assert run(code, path, method).stdout.split() == [str(i) for i in range(40)]


def test_a_fork_while_other_threads_read_leaves_a_usable_reader(patches, path):
    code = """
        ds, stop = sw.open(path), threading.Event()
        def read_on():
            while not stop.is_set():
                ds.read("p1")
        thread = threading.Thread(target=read_on)
        thread.start()
        statuses = set()
        for i in range(40):
            if os.fork() == 0:
                right = ds.read(f"p{i}")[0, 0] == i
                ds.close()
                os._exit(0 if right else 1)
            statuses.add(os.wait()[1])
        stop.set()
        print(statuses)
    """
    assert run(code, path).stdout == "{0}\n"


def test_a_writer_cannot_be_pickled(create):
    with create() as out, refused(TypeError, "pickled"):
        pickle.dumps(out)


def test_threads_take_turns_on_a_writer(create, path):
    def put_and_drop(i):
        out.put(out.define(f"v{i}", "i8", 1000), np.full(1000, i))

    with create() as out, ThreadPoolExecutor(4) as pool:
        for _ in range(2):
            with out.step():
                list(pool.map(put_and_drop, range(200)))
    with sw.open(path) as ds:
        assert all((ds[f"v{i}"][:] == np.full((2, 1000), i)).all() for i in range(200))


def test_a_dropped_writer_closes_and_drops_its_open_step(create, path):
    out = create()
    with out.step():
        out.write("x", 1)
    out.begin_step()
    out.write("x", 2)
    with pytest.warns(ResourceWarning, match="unclosed"):
        del out
    with sw.open(path) as ds:
        assert ds.info.closed and ds["x"][:].tolist() == [1]


def test_a_writer_left_open_at_exit_is_closed(path, engine):
    code = """
        out = sw.open(path, "w", engine=sys.argv[2])
        v = out.define("v", "i8")
        with out.step():
            out.put(v, 1)
        out.attrs["last"] = "words"
    """
    assert run(code, path, engine).stderr == ""
    with sw.open(path) as ds:
        assert ds.info.closed and ds.attrs == {"last": "words"}


def test_a_forked_child_neither_writes_nor_closes_nor_keeps_the_lock(path, engine):
    code = """
        from_parent, to_child = os.pipe()
        from_child, to_parent = os.pipe()
        with sw.open(path, "w", engine=sys.argv[2]) as out, out.step():
            out.write("x", 1)
            if os.fork() == 0:
                try:
                    out.write("child", 1)
                except sw.OrderError as error:
                    print(error, flush=True)
                os.write(to_parent, b".")
                os.read(from_parent, 1)
                sys.exit()
            os.read(from_child, 1)
        with sw.open(path, "a", engine=sys.argv[2]) as out, out.step():
            os.write(to_child, b".")
            assert os.wait()[1] == 0
            out.write("x", 2)
    """
    assert "belongs to the process that opened it" in run(code, path, engine).stdout
    with sw.open(path) as ds:
        assert list(ds) == ["x"] and ds["x"][:].tolist() == [1, 2]


def test_memory_stays_flat_over_unique_names(path):
    code = """
        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        def growth(work):
            for i in range(60_000):
                if i == 20_000:
                    before = resident()
                work(i)
            return resident() - before

        def write(i):
            with out.step():
                out.write(f"w{i}", ["text"], attrs={"i": i})
                out.put(out.define(f"d{i}", "u1", 4, fill=0, attrs={"units": "K"}), [1, 2])

        def read(i):
            step = ds.steps[i]
            assert step[f"w{i}"][0] == "text" and step[f"w{i}"].attrs["i"] == i
            assert step[f"d{i}"].blocks[0][1] == 2

        with sw.open(path, "w", sync="none") as out:
            print(growth(write))
        with sw.open(path) as ds:
            print(growth(read))
    """
    assert max(map(int, run(code, path).stdout.split())) <= 2**20
