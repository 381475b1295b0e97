"""max_shard_size and retain_steps, against a model of what was written."""

import random
import threading

import numpy as np
import pytest
from support import refused

import stepwell as sw

KIB = 1024


def sizes(path):
    return {file.name: file.stat().st_size for file in path.iterdir()}


def write_numbered(out, count, elements=100):
    for _ in range(count):
        step = out.step_index
        with out.step():
            out.write("x", np.full(elements, step))
            out.write(f"{step:0200}", step)


@pytest.mark.parametrize(
    "settings",
    [{}, {"engine": "hold"}, {"async": True}, {"io_path": "direct"}, {"compression": "lz4"}],
)
def test_no_file_exceeds_the_size_even_within_one_block(path, settings):
    values = np.random.default_rng(1).random(500_000)
    with sw.open(path, "w", max_shard_size="300KiB", **settings) as out:
        for _ in range(2):
            with out.step():
                out.write("x", values)
    assert max(sizes(path).values()) == 300 * KIB
    assert len(sizes(path)) > 2 * values.nbytes / (300 * KIB)
    with sw.open(path) as ds:
        assert np.array_equal(ds["x"][:], [values, values])
        assert (ds.first_step, ds.info.shards) == (0, 1)


def test_disk_use_levels_off_and_steps_keep_their_numbers(path):
    used = []
    with sw.open(path, "w", max_shard_size="64KiB", retain_steps=700, sync="none") as out:
        out.attrs["title"] = "set before the first step"
        for _ in range(12):
            write_numbered(out, 1000, elements=10)
            used.append(out.stats().disk_bytes)
    assert max(used) < 1_000_000
    with sw.open(path) as ds:
        assert (ds.first_step, len(ds.steps)) == (11_300, 12_000)
        assert [step.index for step in ds.steps] == list(range(11_300, 12_000))
        assert ds["x"][:, 0].tolist() == list(ds["x"].steps) == list(range(11_300, 12_000))
        assert list(ds.names()) == [*(f"{step:0200}" for step in range(11_300, 12_000)), "x"]
        assert ds.steps[11_300].attrs == ds.attrs == {"title": "set before the first step"}
        assert ds.info.params["retain_steps"] == 700
        for ask in (
            lambda: ds.steps[11_299],
            lambda: list(ds.steps[:3]),
            lambda: ds.read("x", step=0),
            lambda: ds["x"].at(5),
            lambda: ds.wait(5),
            lambda: next(ds.follow(first_step=0)),
        ):
            with refused(sw.DroppedError, "dropped", "11300"):
                ask()
        with refused(KeyError, "dropped", "11300"):
            ds.read(f"{11_299:0200}")


@pytest.mark.parametrize("seed", range(6))
def test_random_appends_restarts_and_cancels_agree_with_a_model(path, seed):
    rng = random.Random(seed)
    model, attrs, first = [], {}, 0
    for _ in range(6):
        restart = rng.randint(first + 1, len(model)) if model and rng.random() < 0.4 else None
        if restart is not None:
            del model[restart:]
            attrs = model[-1][0]
        settings = rng.choice([{}, {"async": True}, {"commit_every": 7}, {"engine": "hold"}])
        retain = rng.choice([None, 1, 5, 40])
        with sw.open(
            path,
            "a",
            max_shard_size="4KiB",
            retain_steps=retain or "all",
            restart_at=restart,
            **settings,
        ) as out:
            units = "u" * rng.choice([1, 6000])
            kept = out.define("kept", "i8", attrs={"units": units})
            for _ in range(rng.randint(1, 60)):
                values = {f"v{rng.randrange(30)}": np.arange(rng.randrange(900)) + len(model)}
                changes = {rng.choice("ab"): rng.random()} if rng.random() < 0.1 else {}
                out.begin_step()
                out.attrs.update(changes)
                for name, value in values.items():
                    out.write(name, value)
                if rng.random() < 0.3:
                    out.put(kept, values.setdefault("kept", len(model)))
                if rng.random() < 0.2:
                    out.flush()
                    out.sync()
                if rng.random() < 0.1 and model:
                    out.cancel_step()
                    continue
                out.end_step()
                attrs = attrs | changes
                model.append((attrs, values, units))
        first = max(first, len(model) - (retain or len(model)))
        with sw.open(path) as ds:
            assert (ds.first_step, len(ds.steps)) == (first, len(model))
            for step, (attrs_then, values, units) in zip(ds.steps, model[first:], strict=True):
                assert step.attrs == attrs_then and sorted(step) == sorted(values)
                assert all(np.array_equal(step[name][()], values[name]) for name in values)
                assert "kept" not in step or step["kept"].attrs == {"units": units}
            names = sorted({name for _, values, _ in model[first:] for name in values})
            assert set(ds.names()) - {"kept"} <= set(names) <= set(ds.names())
            if "kept" in ds:  # which may have outlived its step
                assert ds.read("kept") == max(i for i, at in enumerate(model) if "kept" in at[1])
            for name in names:
                steps = [i for i in range(first, len(model)) if name in model[i][1]]
                assert ds[name].steps == steps
        assert max(size for name, size in sizes(path).items() if "names" not in name) <= 4608


def test_an_open_reader_is_told_of_a_drop_and_never_of_damage(path):
    with sw.open(path, "w", max_shard_size="4KiB", retain_steps=5) as out:
        write_numbered(out, 3, elements=2000)
        with sw.open(path) as ds:
            step, array, series = ds.steps[0], ds.steps[1]["x"], ds["x"]
            write_numbered(out, 100, elements=2000)
            for ask in (lambda: array[:], lambda: step["x"], lambda: series[:], lambda: step.attrs):
                with refused(sw.DroppedError, "dropped"):
                    ask()
            assert ds.refresh() == 103
            assert [step["x"][0] for step in ds.steps] == list(range(98, 103))


def test_a_reader_that_races_the_drops_gets_the_right_values_or_is_told(path):
    out = sw.open(path, "w", max_shard_size="4KiB", retain_steps=8)
    write_numbered(out, 1)
    writing = threading.Thread(target=lambda: (write_numbered(out, 400), out.close()))
    writing.start()
    read = 0
    with sw.open(path) as ds:
        while writing.is_alive() or not read:
            ds.refresh()
            try:
                series = ds["x"]
                assert series[:, 0].tolist() == list(series.steps)
                assert all(int(name) >= series.steps[0] for name in ds.names("0"))
                read += 1
            except sw.DroppedError:
                pass
            except sw.NoVariableError as error:
                assert "dropped" in str(error)
    writing.join()


def test_settings_that_cannot_be_kept_are_refused_before_anything_changes(path):
    with sw.open(path, "w", max_shard_size="8KiB", retain_steps=3) as out:
        write_numbered(out, 10)
    before = sizes(path)
    for mode, settings, kind, words in [
        ("w", {"retain_steps": 3, "engine": "hdf5"}, NotImplementedError, "for retain_steps"),
        ("w", {"max_shard_size": 100}, ValueError, "4KiB"),
        ("w", {"max_shard_size": "8KiB", "engine": "hdf5"}, NotImplementedError, "no shards"),
        ("a", {"max_shard_size": "16KiB"}, ValueError, "of 8192, not 16384"),
        ("a", {"restart_at": 7}, sw.DroppedError, "which is 7"),
    ]:
        with refused(kind, words):
            sw.open(path, mode, **settings)
    assert sizes(path) == before


def test_replacing_a_dataset_removes_its_segments(path):
    with sw.open(path, "w", max_shard_size="4KiB", retain_steps=3) as out:
        write_numbered(out, 200)
    with sw.open(path, "w") as out:
        write_numbered(out, 1)
    assert sorted(sizes(path)) == ["catalog", "header", "names", "shard.0", "steps"]


def test_a_missing_segment_is_damage_to_its_steps_alone(path):
    with sw.open(path, "w", max_shard_size="8KiB") as out:
        write_numbered(out, 30)
    (path / "shard.0.1").unlink()
    with sw.open(path) as ds:
        with refused(sw.CorruptError, '"shard.0.1" is missing'):
            ds.read("x", step=15)
        assert ds.read("x", step=29)[0] == 29
