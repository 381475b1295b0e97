"""`read_many`: its errors, its memory, and its use across threads, forks and a cold cache."""

import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, refused, run

import stepwell as sw

PATCHES = np.random.default_rng(0).integers(0, 256, (120, 48, 48, 3), np.uint8)
STEPS = [{f"p{i}": patch} for i, patch in enumerate(PATCHES)]


def names_of(numbers):
    return [f"p{number}" for number in numbers]


def test_out_takes_the_results_whatever_its_layout(store):
    numbers = [5, 119, 5, 0] * 300  # more than go to the C library at once
    with store(*STEPS) as ds:
        padded = np.zeros((len(numbers), 6, 6, 3), "u1")
        wanted = PATCHES[numbers, :4, :4]
        for out in padded[:, 1:5, 1:5], np.empty_like(wanted, order="F"), list(wanted * 0):
            assert ds.read_many(names_of(numbers), np.s_[:4, :4], out) is out
            assert np.array_equal(out, wanted)
        assert padded.sum() == wanted.sum()
        pixels = ds.read_many(iter(names_of(numbers)), (1, 2, 0), np.empty(len(numbers), "u1"))
        assert_same(pixels, PATCHES[numbers, 1, 2, 0])
        assert ds.read_many([]) == []


def test_whole_arrays_go_into_out_only_if_they_have_its_shape_and_type(store):
    odd = {
        "turned": PATCHES[0].reshape(3, 48, 48),
        "flat": PATCHES[0].ravel(),
        "short": PATCHES[0, :47],
        "tall": np.concatenate(PATCHES[:2]),
        "signed": PATCHES[0].view("i1"),
    }
    numbers = [5, 119, 0] * 200
    out = np.empty_like(PATCHES[numbers])
    with store(*STEPS, odd | {"one": 1.5}, {"one": 2.5, "text": "a"}) as ds:
        assert_same(ds.read_many(names_of(numbers), out=out), PATCHES[numbers])
        for name in odd:
            with refused(TypeError if name == "signed" else ValueError, "item 599, ", "out has"):
                ds.read_many([*names_of(numbers[1:]), name], out=out)
        assert ds.read_many(["one"], out=np.empty(1), step=120).tolist() == [1.5]
        assert ds.read_many(["one"], out=np.empty(1, ">f8")).tolist() == [2.5]
        assert ds.read_many(["text"], out=np.empty(1, object)).tolist() == ["a"]
        with refused(ValueError, "item 0, ", "out has shape"):
            ds.read_many(["one"], out=np.empty((1, 1)))


def test_a_step_and_a_fill_apply_to_all_names(create, path):
    with create() as out:
        for value in 1, 2:
            with out.step():
                out.write("a", [value], shape=2)
                out.write("b", [value * 1.5], shape=2, start=1)
    with sw.open(path) as ds:
        found = ds.read_many(["b", "a"], step=0, fill=-1)
        assert [each.tolist() for each in found] == [[-1, 1.5], [1, -1]]
        with refused(sw.GapError, 'item 1, "b"'):
            ds.read_many(["a", "b"], keys=[0, 0])


def test_an_error_names_its_item(store):
    names = names_of(range(120)) * 10
    with store(*STEPS, {"small": [1]}) as ds:
        for name, builtin in ("absent", KeyError), ("small", IndexError), (7, TypeError):
            with refused(builtin, "item 1100, ", str(name)):
                ds.read_many([*names[:1100], name, *names], 3)
        with refused(ValueError, 'item 0, "p0"', "out has shape"):
            ds.read_many(["p0"], out=np.empty((1, 2), "u1"))
        with refused(TypeError, 'item 1, "p1"', "None"):
            ds.read_many(["p0", "p1"], out=[PATCHES[0].copy(), None])
        with pytest.raises(KeyError, match=r'\.sw", variable "absent"'):
            ds.read_many(["absent"])
        with refused(TypeError, "names"):
            ds.read_many("p0")
        with refused(ValueError, "names has length 2", "keys has length 1"):
            ds.read_many(["p0", "p1"], keys=[0])
        with refused(ValueError, "either"):
            ds.read_many(["p0"], 0, keys=[0])
    with refused(sw.OrderError, "closed"):
        ds.read_many(["p0"])


def write_patches(path):
    with sw.open(path, "w") as out:
        for name, patch in zip(names_of(range(120)), PATCHES, strict=True):
            with out.step():
                out.write(name, patch)


def test_damage_is_blamed_on_its_item(path):
    write_patches(path)
    (shard,) = path.glob("shard*")
    stored = bytearray(shard.read_bytes())
    stored[stored.index(PATCHES[77].tobytes()[:64])] ^= 1
    shard.write_bytes(stored)
    with sw.open(path) as ds, refused(sw.CorruptError, 'item 67, "p77"', "checksum"):
        ds.read_many(names_of(range(10, 120)))


@pytest.mark.parametrize(("setting", "helpers"), [("auto", 31), (2, 1)])
def test_a_cold_batch_keeps_more_reads_in_flight_unless_told_not_to(path, setting, helpers):
    write_patches(path)
    code = f"""
        import resource
        ds = sw.open(path, read_threads={setting!r})
        for name in os.listdir(path):
            with open(os.path.join(path, name)) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        def counts():
            blocks = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
            return np.array([len(os.listdir("/proc/self/task")), blocks])
        before = counts()
        total = np.sum(ds.read_many([f"p{{i * 7 % 120}}" for i in range(120)]))
        print(total, *counts() - before)
        """
    total, started, blocks = map(int, run(code, path).stdout.split())
    assert total == PATCHES.sum()
    if blocks == 0:
        pytest.skip("this filesystem keeps its files in memory")
    assert min(helpers, 8) <= started <= helpers


def test_threads_share_a_dataset(store):
    def check(seed):
        numbers = random.Random(seed).choices(range(120), k=50)
        assert_same(np.stack(ds.read_many(names_of(numbers))), PATCHES[numbers])
        rows = [seed % 48, 3, 40]
        assert_same(ds["p9"][0, rows], PATCHES[9, rows])

    with store(*STEPS) as ds, ThreadPoolExecutor(4) as pool:
        list(pool.map(check, range(40)))


def test_children_read_batches_while_the_parent_does(store, path):
    store(*[{f"p{i}": np.full((8, 900), i) + np.arange(8)[:, None]} for i in range(40)]).close()
    run(
        """
        ds = sw.open(path)
        def check():
            found = ds.read_many([f"p{i}" for i in range(40)])
            assert [each[7, 899] for each in found] == list(range(7, 47))
            assert ds.read("p3", key=([7, 0, 4], 5)).tolist() == [10, 3, 7]
        for _ in range(8):
            check()
            if (child := os.fork()) == 0:
                check()
                os._exit(0)
            check()
            assert os.waitpid(child, 0)[1] == 0
        """,
        path,
    )


def test_an_hdf5_batch_keeps_few_arrays_open(path):
    with sw.open(path, "w", engine="hdf5", sync="none") as out, out.step():
        for number in range(500):
            out.write(f"p{number}", PATCHES[number % 120])
    peaks = []
    for read in lambda ds, names: [*map(ds.read, names)], sw.Dataset.read_many:
        with sw.open(path) as ds:
            assert_same(read(ds, names_of(range(500)))[499], PATCHES[19])
            peaks.append(ds.stats().memory.peak)
    assert peaks[1] < peaks[0] + (1 << 20)


def test_memory_is_bounded_by_the_result(path):
    with sw.open(path, "w", sync="none") as out, out.step():
        out.write("large", np.ones((4096, 2048)))  # 64 MiB
        out.write("small", np.ones(16))
        out.write("texts", ["x" * 50_000] * 400)
    with sw.open(path) as ds:
        large, mask = ds.steps[0]["large"], np.zeros((4096, 2048), bool)
        mask[:, ::8] = True
        for read, most in [
            (lambda: ds.read_many(["large"] * 50, (9, slice(100))), 1 << 20),
            (lambda: np.array(ds.read_many(["small"] * 20_000, 0)), 8 << 20),
            (lambda: ds.read("texts", key=[0, 399]), 1 << 20),
            (lambda: large[mask], (8 + 12) << 20),
            (lambda: large[:, [0, 9, 2047]], 12 << 20),
            (lambda: large[np.arange(4096), np.arange(4096) // 2], 12 << 20),
        ]:
            tracemalloc.start()
            result = read()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert np.all(result) and peak < most
        assert ds.stats().memory.peak < 8 << 20
