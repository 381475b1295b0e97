"""`samples` and `table`."""

import multiprocessing
import pickle
import random
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
import pytest

import stepwell as sw


def write_named(path, values, per_step=7, mode="w"):
    """`values` maps each name to its value and attributes."""
    items = list(values.items())
    with sw.open(path, mode, sync="none") as out:
        for first in range(0, len(items), per_step):
            with out.step():
                for name, (value, attrs) in items[first : first + per_step]:
                    out.write(name, value, attrs=attrs)


def patches(count):
    return {
        f"{n % 3}.svs/{n}": (np.full((4, 4), n, np.int16), {"label": n % 5}) for n in range(count)
    }


@pytest.mark.parametrize("length", [1, 20, 1000])
def test_samples_are_the_newest_values_however_names_fall_into_steps(store, length):
    rng = random.Random(length)
    names = [
        "".join(rng.choices("ab/é😀", k=rng.randint(1, length))) for _ in range(400)
    ]  # the longest go to disk
    steps = [
        {name: rng.random() for name in rng.sample(names, size)} for size in (1, 0, 300, 90, 2)
    ]
    newest = {name: value for step in steps for name, value in step.items()}
    with store(*steps) as ds:
        for prefix in ["", "a", "missing"]:
            shown = sorted((name for name in newest if name.startswith(prefix)), key=str.encode)
            for samples in ds.samples(prefix), pickle.loads(pickle.dumps(ds.samples(prefix))):
                assert isinstance(samples, Sequence) and len(samples) == len(shown)
                assert [samples.name(i) for i in range(len(shown))] == shown
                assert samples.take(range(len(shown))) == [newest[name] for name in shown]


def test_indices_are_as_in_numpy(path):
    write_named(path, patches(40))
    expected = np.stack([value for _, (value, _) in sorted(patches(40).items())])
    with sw.open(path) as ds:
        samples = ds.samples()
        for key in [0, -1, np.int8(39), np.s_[3:30:4], np.s_[::-1]]:
            assert np.array_equal(samples[key], expected[key])
        for key in [[5, -2, 5], np.array([39], np.uint64), np.arange(40) % 3 == 0]:
            assert np.array_equal(samples.take(key), expected[key])
            out = np.empty_like(expected[key])
            assert samples.take(key, out) is out and np.array_equal(out, expected[key])
        assert samples.take([]) == samples[9:2] == []
        for index in [40, -41, 2**70]:
            with pytest.raises(sw.BoundsError, match="40 samples"):
                samples[index]
        with pytest.raises(sw.BoundsError):
            samples.take([0, 40])
        for indices in [[0.5], [[1]], [True], 3, "a", [[1], [1, 2]]]:
            with pytest.raises(sw.IndexingError):
                samples.take(indices)
        with pytest.raises(sw.IndexingError):
            samples["0.svs/0"]
    with pytest.raises(sw.OrderError):
        samples[0]


def test_a_pickle_serves_what_the_original_did(path):
    write_named(path, {"a": (1, {"label": 1}), "c": (3, {})})
    with sw.open(path) as ds:
        pickled = pickle.dumps((ds, ds.samples()))
    with sw.open(path, "a") as out, out.step():
        out.write("b", 2)
        out.set_attrs("a", {"label": 2})
        out.remove("c")
    ds, samples = pickle.loads(pickled)
    assert list(ds) == ["a", "b"]
    for each in samples, pickle.loads(pickle.dumps(samples)):
        assert list(each) == [1, 3] and each.attrs(0) == {"label": 1}
    write_named(path, {"a": (5, {}), "c": (6, {})})
    with pytest.raises(sw.RewoundError):
        pickle.loads(pickled)[1][0]


def test_a_pickle_keeps_late_attributes(path):
    with sw.open(path, "w") as out:
        variable = out.define("a", int)
        with out.step():
            out.put(variable, 1)
        variable.attrs["label"] = 3
    with sw.open(path) as ds:
        pickled = pickle.dumps(ds.samples())
    write_named(path, {"b": (2, {})}, mode="a")
    assert pickle.loads(pickled).attrs(0) == {"label": 3}


def serve(samples, indices, results):
    results.put([int(value[0, 0]) for value in samples.__getitems__(indices)])


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_read_batches(path, method):
    write_named(path, patches(60))
    context = multiprocessing.get_context(method)
    results = context.Queue()
    with sw.open(path) as ds:
        samples = ds.samples()
        worker = context.Process(target=serve, args=(samples, [59, 0, 31], results))
        worker.start()
        assert results.get(timeout=60) == [int(samples.name(i)[6:]) for i in (59, 0, 31)]
        worker.join(60)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pytorch_takes_samples_as_they_are(path, method):
    data = pytest.importorskip("torch.utils.data", reason="needs: pip install torch")
    write_named(path, patches(1000))
    with sw.open(path) as ds:
        wanted = np.flatnonzero(pc.equal(ds.table(["label"])["label"], 2)).tolist()
        for source, numbers in [
            (ds.samples(), range(1000)),
            (data.Subset(ds.samples(), wanted), range(2, 1000, 5)),
        ]:
            loader = data.DataLoader(
                source, 64, shuffle=True, num_workers=2, multiprocessing_context=method, timeout=120
            )
            batches = list(loader)
            assert batches[0].shape == (64, 4, 4)
            assert sorted(n for batch in batches for n in batch[:, 0, 0].tolist()) == list(numbers)


def test_the_table_has_a_row_for_each_sample(path):
    rng = random.Random(1)
    makers = {
        "label": lambda: rng.randrange(-5, 5),
        "score": lambda: np.float32(rng.random()),
        "box": lambda: np.array([rng.randrange(99) for _ in range(4)]),
        "matrix": lambda: np.full((2, 3), rng.random()),
        "none": lambda: np.zeros(0),
        "flag": lambda: rng.random() < 0.5,
        "text": lambda: "é\0" * rng.randrange(3),
        "blob": lambda: rng.randbytes(2),
        "ragged": lambda: np.arange(rng.randrange(3)),
        "number": lambda: rng.choice([1, 2.5, np.int8(3)]),
        "words": lambda: ["a", "bc"][: rng.randint(1, 2)],
        "when": lambda: np.datetime64(rng.randrange(10**9), "s"),
    }
    values = {
        f"{rng.random()}": (n, {key: make() for key, make in makers.items() if rng.random() < 0.8})
        for n in range(300)
    }
    write_named(path, values)
    with sw.open(path) as ds:
        table = ds.table()
        assert table.column_names == ["name", *sorted(makers)]
        assert table.to_pylist() == [
            {"name": name}
            | {
                key: np.array(attrs.get(key), object if key in ("text", "blob") else None).tolist()
                for key in makers
            }
            for name, (_, attrs) in sorted(values.items())
        ]
        assert [str(table[key].type) for key in ("name", "label", "score", "box")] == [
            "string",
            "int64",
            "float",
            "fixed_size_list<item: int64>[4]",
        ]
        some = ds.table(["text", "absent"], prefix="0.5")
        assert some.column_names == ["name", "text", "absent"]
        assert some["name"].to_pylist() == list(ds.names("0.5"))
        assert some["absent"].null_count == len(some) > 0
        assert ds.table(["label"], prefix="x").shape == (0, 2) and ds.table([]).shape == (300, 1)
        assert ds.table(["name", "label"]).column_names == ["name", "label"]
        attrs = ds.samples().attrs(0)
        assert pickle.loads(pickle.dumps(attrs)).keys() == ds[table["name"][0].as_py()].attrs.keys()
        chosen = ds.samples().take(pc.fill_null(pc.equal(table["label"], 3), False))
        assert sorted(chosen) == [n for n, attrs in values.values() if attrs.get("label") == 3]


@pytest.mark.parametrize(
    "pair", [(1, "one"), ("a", b"a"), (True, 0.5), (2**53 + 1, 0.5), (1j, 2j), (1, [1, 2])], ids=str
)
def test_a_column_that_would_change_a_value_is_refused(path, pair):
    write_named(path, {str(n): (0, {"label": value, "good": n}) for n, value in enumerate(pair)})
    with sw.open(path) as ds:
        with pytest.raises(sw.TypeMismatchError, match="label"):
            ds.table()
        assert ds.table("good")["good"].to_pylist() == [0, 1]


def test_a_large_table_is_put_together_from_its_shares(path):
    count = 40_000
    with sw.open(path, "w", sync="none") as out:
        for step in range(count // 100):
            with out.step():
                for n in range(step, count, count // 100):
                    attrs = {"n": n, "text": str(n), "mixed": n if step < 200 else n + 0.5}
                    out.write(f"{n:05}", 0, attrs=attrs | ({"late": n} if step > 300 else {}))
    with sw.open(path) as ds:
        assert ds.table().to_pydict() == {
            "name": [f"{n:05}" for n in range(count)],
            "late": [n if n % 400 > 300 else None for n in range(count)],
            "mixed": [n if n % 400 < 200 else n + 0.5 for n in range(count)],
            "n": list(range(count)),
            "text": list(map(str, range(count))),
        }


def test_an_attribute_called_name_keeps_its_own_column(path):
    write_named(path, {"a": (0, {"name": "Ann", "stepwell.origin": 1})})
    with sw.open(path) as ds:
        assert ds.table().to_pylist() == [{"name": "a", "attrs.name": "Ann"}]
