"""Several datasets read as one."""

import os
import pickle
import random
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stepwell as sw


def write(path, steps, **params):
    with sw.open(path, "w", sync="none", **params) as out:
        for step in steps:
            with out.step():
                for name, value in step.items():
                    out.write(name, value, join=name.startswith("rows"))
    return path


@pytest.mark.parametrize("params", [{}, {"compression": "zstd"}, {"engine": "hdf5"}], ids=str)
@pytest.mark.parametrize("count", [2, 40])
def test_parts_read_as_if_one_writer_had_written_them(tmp_path, params, count):
    rng = np.random.default_rng(count)

    def make_step():
        step = {
            "field": rng.integers(9, size=(40, 300)),
            "rows": rng.random((rng.integers(4), 2)),
            "rows of text": np.array(["é" * n for n in rng.integers(5, size=2)], object),
            "records": rng.integers(9, size=4).view("i8,i8"),
            f"patch/{rng.integers(30)}": rng.random(3),
        }
        return {name: value for name, value in step.items() if rng.random() < 0.7}

    shares = [[make_step() for _ in range(rng.choice([0, 2, 5]) if n else 8)] for n in range(count)]
    shares[-1] += [make_step() for _ in range(8)]
    parts = [write(tmp_path / str(n), share, **params) for n, share in enumerate(shares)]
    steps = [step for share in shares for step in share]
    with sw.open(parts) as ds:
        assert list(ds) == sorted({name for step in steps for name in step})
        assert [list(step) for step in ds.steps] == [sorted(step) for step in steps]
        for name in [*ds, *ds]:
            held = {number: step[name] for number, step in enumerate(steps) if name in step}
            assert list(ds[name].steps) == list(held)
            assert np.array_equal(ds.read(name), held[max(held)])
            if name.startswith("rows"):
                rows = np.concatenate(list(held.values()))
                assert ds[name].rows.shape == rows.shape
                assert np.array_equal(ds[name].rows[::-1], rows[::-1])
            else:
                assert np.array_equal(ds[name][:], list(held.values()))
        assert "missing" not in ds and ds.info.closed and ds.info.steps == len(steps)
        assert [step.index for step in ds.follow()] == list(range(len(steps)))


def test_a_thousand_parts_share_a_few_descriptors_and_caches(tmp_path):
    def share(part):
        return [{f"{part}/{n}": np.full(9000, part + n), "rows": [part]} for n in range(2)]

    parts = [write(tmp_path / str(n), share(n), compression="zstd") for n in range(1000)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 64, limits[1]))
    try:
        with sw.open(parts, read_threads=2) as ds, ThreadPoolExecutor(3) as pool:
            samples = ds.samples()
            order = random.Random(0).sample(range(2000), 2000)
            batches = pool.map(samples.take, np.reshape(order, (-1, 100)))
            assert [value[-1] for batch in batches for value in batch] == [
                sum(map(int, samples.name(index).split("/"))) for index in order
            ]
            assert np.array_equal(ds["rows"].rows, np.repeat(range(1000), 2))
            assert ds.stats().memory.peak < 40 << 20
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_later_parts_win_attributes(tmp_path):
    for number, attrs in enumerate([{"a": 1, "b": 1}, {"b": 2}]):
        with sw.open(tmp_path / str(number), "w") as out:
            out.attrs.update(attrs)
            variables = [out.define(name, int) for name in ["x", "y"][: 2 - number]]
            with out.step():
                for variable in variables:
                    out.put(variable, number)
            for variable in variables if number == 0 else []:
                variable.attrs["late"] = True
    with sw.open([tmp_path / "0", tmp_path / "1"]) as ds:
        assert ds.attrs == {"a": 1, "b": 2} and ds.steps[0].attrs == {"a": 1, "b": 1}
        assert ds["x"].attrs == {} and ds["y"].attrs == {"late": True}


def test_a_part_gives_the_steps_that_it_has_kept(tmp_path):
    steps = [{"x": np.full(2000, n), "rows": [n]} for n in range(30)]
    short = write(tmp_path / "a", steps, retain_steps=3, max_shard_size="64KiB")
    with sw.open(short) as ds:
        kept = list(range(ds.first_step, 30))
    with sw.open([short, short]) as ds:
        assert kept[0] > 0 and ds["x"][:, 0].tolist() == kept * 2
        assert ds["rows"].rows[[29, 59]].tolist() == [29, 29]


def test_errors_name_the_part(tmp_path):
    first = write(tmp_path / "first.sw", [{"x": np.arange(5000)}] * 2)
    second = write(tmp_path / "second.sw", [{"x": np.arange(5000)}])
    with pytest.raises(sw.NoDatasetError, match=r"part .*third"):
        sw.open([first, tmp_path / "third"])
    other = write(tmp_path / "other.h5", [{"x": 1}])
    for parts in [first, other], [other, first]:
        with pytest.raises(sw.UnsupportedError, match="another format"):
            sw.open(parts)
    with pytest.raises(sw.ArgumentError, match="empty"):
        sw.open([])
    with pytest.raises(sw.ArgumentError, match="readers only"):
        sw.open([first], "w")
    with (second / "shard.0").open("r+b") as shard:
        shard.write(b"damage")
    with sw.open([first, second]) as ds:
        assert ds["x"][:2, 7].tolist() == [7, 7]
        with pytest.raises(sw.CorruptError, match=r"step 2.*part .*second\.sw.*shard\.0"):
            ds["x"][:]


def test_parts_are_a_snapshot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = [write(name, [{"x": n}]) for n, name in enumerate("ab")]
    with sw.open(parts) as ds:
        pickled = pickle.dumps(ds["x"])
    monkeypatch.chdir("/")
    assert pickle.loads(pickled)[:].tolist() == [0, 1]
    with sw.open(tmp_path / "a", "a") as out, sw.open([tmp_path / "a", tmp_path / "b"]) as ds:
        with out.step():
            out.write("x", 5)
        assert ds.refresh() == 2 and ds["x"][:].tolist() == [0, 1]
        with pytest.raises(sw.UnsupportedError, match="cannot be followed"):
            list(ds.follow())
    with pytest.raises(sw.RewoundError):
        pickle.loads(pickled)[:]
