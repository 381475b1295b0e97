"""`remove` and `set_attrs`, against a model of plain dicts."""

import random

import numpy as np
import pytest

import stepwell as sw

ENGINES = ["flush", "hold", "hdf5"]
LONG = "é" * 2040
NAMES = ["a", "a/b", "ab", "z", "~", "\U0010ffffz", LONG + "1", LONG + "2"]


class Model:
    def __init__(self):
        self.steps, self.series, self.attrs = [], {}, {}

    def play(self, out, rng, missing_ok=False):
        """One step of random calls. It is cancelled now and then."""
        series = {name: list(values) for name, values in self.series.items()}
        attrs, held = dict(self.attrs), {}
        out.begin_step()
        for name in rng.sample(NAMES, rng.randrange(4)):
            value = rng.randrange(1000)
            for call in rng.choice(["w", "w", "r", "s", "rw", "wr", "ws", "rws", "sr"]):
                if call == "w":
                    out.write(name, value, attrs={"label": value, "own": 1})
                    held[name] = value
                    series.setdefault(name, []).append((len(self.steps), value))
                    attrs[name] = {"label": value, "own": 1}
                elif name in series and call == "r":
                    out.remove(name, missing_ok=missing_ok)
                    del series[name], attrs[name]
                elif name in series:
                    changes = {rng.choice(["label", "more"]): -value}
                    out.set_attrs(name, changes, missing_ok=missing_ok)
                    attrs[name] = attrs[name] | changes
        if rng.random() < 0.15:
            out.cancel_step()
            return
        out.end_step()
        self.series, self.attrs = series, attrs
        self.steps.append(held)

    def check(self, ds):
        shown = sorted(self.series, key=str.encode)
        assert list(ds) == shown
        for prefix in ["a", LONG]:
            assert list(ds.names(prefix)) == [name for name in shown if name.startswith(prefix)]
        for name in NAMES:
            assert (name in ds) == (name in shown)
            if name not in shown:
                with pytest.raises(sw.NoVariableError):
                    ds.read(name)
                with pytest.raises(sw.NoVariableError):
                    ds[name]
                continue
            assert list(zip(ds[name].steps, ds[name][:], strict=True)) == self.series[name]
            assert ds.read(name) == self.series[name][-1][1]
            assert ds[name].attrs == self.attrs[name]
        samples = ds.samples()
        assert list(samples) == [self.series[name][-1][1] for name in shown]
        assert [samples.attrs(i) for i in range(len(shown))] == [self.attrs[n] for n in shown]
        assert ds.table(["label", "more"]).to_pylist() == [
            {"name": name, "label": self.attrs[name]["label"], "more": self.attrs[name].get("more")}
            for name in shown
        ]

    def check_steps(self, ds):
        assert len(ds.steps) == len(self.steps)
        for step, held in zip(ds.steps, self.steps, strict=True):
            assert len(step) == len(held) and list(step) == sorted(held, key=str.encode)
            for name, value in held.items():
                assert step[name][()] == step[name].attrs["label"] == value


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("seed", range(4))
def test_reads_by_name_follow_the_corrections_and_steps_do_not(path, engine, seed):
    rng, model = random.Random(seed), Model()
    for _ in range(4):
        with sw.open(path, "a", engine=engine, sync="none") as out:
            for _ in range(12):
                model.play(out, rng)
        with sw.open(path) as ds:
            model.check(ds)
            model.check_steps(ds)


@pytest.mark.parametrize("engine", ["flush", "hdf5"])
@pytest.mark.parametrize("count", [2, 9])
def test_a_later_part_corrects_an_earlier_one(tmp_path, engine, count):
    rng, model = random.Random(count), Model()
    parts = [tmp_path / str(number) for number in range(count)]
    for part in parts:
        with sw.open(part, "w", engine=engine, sync="none") as out:
            for _ in range(rng.choice([0, 5, 9])):
                model.play(out, rng, missing_ok=True)
    with sw.open(parts) as ds:
        for _ in range(2):  # by asking each part, and then by the table of all
            model.check(ds)
        model.check_steps(ds)


def test_a_live_reader_sees_each_correction_with_its_step(path):
    rng, model = random.Random(5), Model()
    with sw.open(path, "w", sync="none") as out, sw.open(path) as ds:
        for _ in range(40):
            model.play(out, rng)
            ds.refresh()
            model.check(ds)


def test_corrections_are_found_through_the_index_and_without_it(path):
    with sw.open(path, "w", sync="none") as out:
        for number in range(6000):
            with out.step():
                out.write(f"patch/{number:05}", number, attrs={"label": 0})
                if number % 3 == 2:
                    out.remove(f"patch/{number // 2:05}")
    kept = sorted(set(range(6000)) - {number // 2 for number in range(2, 6000, 3)})
    for _ in range(2):
        with sw.open(path) as ds:
            assert ds.samples()[:] == kept
        (path / "names").unlink(missing_ok=True)


def test_a_restart_takes_corrections_back(path):
    with sw.open(path, "w") as out:
        with out.step():
            out.write("a", 1, attrs={"label": 1})
            out.write("b", 2)
        with out.step():
            out.remove("b")
            out.set_attrs("a", {"label": 2})
    sw.open(path, "a", restart_at=1).close()
    with sw.open(path) as ds:
        assert list(ds) == ["a", "b"] and ds["a"].attrs == {"label": 1}


@pytest.mark.parametrize(
    "params", [{}, {"engine": "hdf5"}, {"async_": True}, {"commit_every": 50}], ids=str
)
def test_a_misspelt_name_fails_its_step(path, params):
    with sw.open(path, "w", **params) as out:
        with out.step():
            out.write("patient", 1)
            out.write("other", 2)
        with pytest.raises(sw.NoVariableError, match='remove variable "pateint"'), out.step():
            out.remove("other")
            out.remove("pateint")
        with pytest.raises(sw.NoVariableError, match='attributes of variable "x"'), out.step():
            out.set_attrs("x", {"label": 1})
        with out.step():
            out.remove("patient")
            out.remove("pateint", missing_ok=True)
        out.sync()
        with pytest.raises(sw.NoVariableError, match="removed in step 1"), out.step():
            out.set_attrs("patient", {"label": 1})
    with sw.open(path) as ds:
        assert list(ds) == ["other"] and len(ds.steps) == 2
        with pytest.raises(sw.NoVariableError, match="removed in step 1"):
            ds.read("patient")


def test_a_refused_correction_changes_nothing(path):
    with sw.open(path, "w") as out:
        with pytest.raises(sw.OrderError, match="correction outside a step"):
            out.remove("a")
        with out.step():
            out.write("a", 1, attrs={"label": 1})
        with out.step():
            with pytest.raises(sw.TypeMismatchError):
                out.set_attrs("a", {"label": object()})
            with pytest.raises(sw.TypeMismatchError, match="mapping"):
                out.set_attrs("a", None)
            with pytest.raises(sw.ArgumentError, match="reserved"):
                out.write("\U0010ffffstepwell.removed:a", 1)
            out.set_attrs("a", {"label": 2})
            with pytest.raises(sw.MismatchError, match="label"):
                out.set_attrs("a", {"label": 3})
        with out.step():
            out.remove("b")
            out.write("b", 1)
            with pytest.raises(sw.OrderError, match="put again"):
                out.remove("b")
    with sw.open(path) as ds:
        assert list(ds) == ["a", "b"] and ds["a"].attrs == {"label": 2}


def test_a_correction_is_on_top_of_late_attributes_and_writes_no_data(path):
    with sw.open(path, "w") as out:
        image = out.define("a", np.uint8, (1000,))
        with out.step():
            out.put(image, np.arange(1000) % 256)
        image.attrs.update(label=1, note="late")
    size = (path / "shard.0").stat().st_size
    with sw.open(path, "a") as out, out.step():
        out.set_attrs("a", {"label": 2})
    assert (path / "shard.0").stat().st_size == size
    with sw.open(path) as ds:
        assert ds["a"].attrs == {"label": 2, "note": "late"}
        assert ds.table().to_pylist() == [{"name": "a", "label": 2, "note": "late"}]


def test_only_a_corrected_dataset_needs_the_feature(path, tmp_path):
    for corrected in (False, True):
        for target in (path, tmp_path / "run.h5"):
            with sw.open(target, "a") as out, out.step():
                out.write("a", 1)
                if corrected:
                    out.remove("a")
        assert (b"corrections" in (path / "header").read_bytes()) == corrected
        with sw.open(tmp_path / "run.h5") as ds:
            assert ds.info.format == (3 if corrected else 1)
