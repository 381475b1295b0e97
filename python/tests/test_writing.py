"""Modes, steps, definitions, attributes and parameters, on one rank."""

import contextlib
import json
import warnings

import numpy as np
import pytest
from support import assert_same, refused, run

import stepwell as sw


def add_steps(out, *values):
    for value in values:
        with out.step():
            out.write("x", value)


def stored(path):
    with sw.open(path) as ds:
        return [step["x"][()] for step in ds.steps]


def test_split_is_even_and_exact():
    assert [sw.split(512, 3, i)[1] for i in range(3)].count(171) == 2
    for length, parts in [(0, 1), (2, 5), (2**63 - 1, 7)]:
        pieces = [sw.split(length, parts, i) for i in range(parts)]
        assert [start for start, _ in pieces] + [length] == [0] + [sum(p) for p in pieces]
    with refused(ValueError):
        sw.split(4, 2, 2)
    with refused(ValueError, "length"):
        sw.split(-1, 2, 0)


def test_modes_replace_refuse_and_append(create, path):
    with create(mode="a") as out:
        add_steps(out, 1)
    with create(mode="a") as out:
        assert out.step_index == 1
        add_steps(out, 2)
    with refused(FileExistsError):
        create(mode="x")
    assert stored(path) == [1, 2]
    with create(mode="w") as out:
        add_steps(out, 3)
    assert stored(path) == [3]


def test_restart_drops_the_later_steps(create, path):
    with create() as out:
        add_steps(out, 0, 1, 2, 3)
    with create(mode="a", restart_at=np.int64(2)) as out:
        add_steps(out, 9)
    assert stored(path) == [0, 1, 9]


def test_parent_folders_are_created(tmp_path, engine):
    path = tmp_path / "a" / "b" / "run.sw"
    with sw.open(bytes(path), "x", engine=engine) as out:
        add_steps(out, 1)
    assert stored(path) == [1]


def test_a_second_writer_is_refused(create, path):
    with create() as out:
        add_steps(out, 1)
        with refused(BlockingIOError):
            create()
    assert stored(path) == [1]


def test_put_has_taken_its_data_when_it_returns(create, path):
    rows = np.zeros((2, 3))
    with create() as out, out.step():
        variable = out.define("T", "f8", (4, 3))
        out.put(variable, rows)
        rows += 1
        out.put(variable, rows, start=(2, 0))
        out.flush()
        rows += 1
    with sw.open(path) as ds:
        assert ds.read("T").tolist() == [[0] * 3] * 2 + [[1] * 3] * 2


def test_put_reshapes_and_each_step_keeps_its_shape(create, path):
    values = [np.arange(8), np.arange(3), np.arange(12), np.arange(6).reshape(2, 3)]
    with create() as out:
        variable = out.define("v", "i8", 8)
        for value in values:
            with out.step():
                out.put(variable, value, shape=value.shape)
            assert (variable.shape, variable.ndim) == (value.shape, value.ndim)
    with sw.open(path) as ds:
        for step, value in zip(ds.steps, values, strict=True):
            assert_same(step["v"][...], value)


def test_write_to_a_defined_name_is_a_put(create, path):
    with create() as out:
        variable = out.define("v", "f4", 4, attrs={"units": "K"})
        with out.step():
            out.write("v", [1, 2])
            out.write("v", [3, 4], start=2, attrs={"n": 1})
        with out.step():
            out.write("v", [5], shape=np.array(1))
        with out.step():
            out.put(variable, [6])
    with sw.open(path) as ds:
        assert_same(ds.read("v", step=0), np.array([1, 2, 3, 4], "f4"))
        assert [step["v"][:].tolist() for step in ds.steps[1:]] == [[5], [6]]
        assert ds.steps[2]["v"].attrs == {"units": "K", "n": 1}


def test_local_blocks_stand_alone(create, path):
    blocks = [np.ones((2, 3)), np.zeros((0, 3)), np.arange(4.0).reshape(4, 1)]
    with create() as out, out.step():
        variable = out.define("defined", "f8", local=True, ndim=2)
        for block in blocks:
            out.write("written", block, local=True)
            out.put(variable, block)
    with sw.open(path) as ds:
        for name, array in ds.steps[0].items():
            assert (array.local, array.shape, array.range) == (True, None, (0, 3))
            for block, expected in zip(array.blocks, blocks, strict=True):
                assert_same(np.asarray(block), expected)
            assert_same(ds.read(name, key=np.s_[::-2], block=-1), blocks[-1][::-2])
            with refused(ValueError, "local", "blocks"):
                ds.read(name)


def test_undefining_or_dropping_frees_the_name_and_keeps_the_data(create, path):
    with create() as out:
        for step in range(4):
            with out.step():
                variable = out.define("v", "i8", attrs={f"only{step}": step})
                out.put(variable, step)
                with refused(ValueError, "defined"):
                    out.define("v", "i8")
                if step % 2:
                    out.undefine(variable)
                else:
                    del variable
    with sw.open(path) as ds:
        assert ds["v"][:].tolist() == [0, 1, 2, 3]
        assert [list(step["v"].attrs) for step in ds.steps] == [[f"only{i}"] for i in range(4)]


def test_stale_and_foreign_handles_are_refused(create, tmp_path):
    with create() as out, sw.open(tmp_path / "other", "w") as other, out.step():
        old, foreign = out.define("v", "i8"), other.define("v", "i8")
        out.undefine(old)
        new = out.define("v", "i8")
        for variable in (old, foreign):
            with pytest.raises(sw.StaleError):
                out.put(variable, 1)
            with pytest.raises(sw.StaleError):
                out.undefine(variable)
        del old, variable
        out.put(new, 1)


def test_a_refused_call_changes_nothing(create, path):
    with create() as out, out.step():
        variable = out.define("v", "i8", (2, 2))
        good = np.arange(4).reshape(2, 2)
        for builtin, call in [
            (ValueError, lambda: out.put(variable, good, start=(1, 0))),
            (ValueError, lambda: out.put(variable, good, start=(-1, 0))),
            (ValueError, lambda: out.put(variable, good, start=(2**64, 0))),
            (ValueError, lambda: out.put(variable, good, start=(0,))),
            (ValueError, lambda: out.put(variable, good, count=(2, 1))),
            (ValueError, lambda: out.put(variable, good, shape=(1, 1))),
            (ValueError, lambda: out.put(variable, good.ravel())),
            (TypeError, lambda: out.put(variable, good, start=(0.0, 0))),
            (TypeError, lambda: out.put("v", good)),
            (TypeError, lambda: out.write(b"w", 1)),
            (ValueError, lambda: out.write("", 1)),
            (ValueError, lambda: out.write("w\0", 1)),
            (ValueError, lambda: out.write("w" * 4097, 1)),
            (ValueError, lambda: out.write("w", good, start=(1, 1))),
            (ValueError, lambda: out.write("w", good, shape=(2, 2), local=True)),
            (TypeError, lambda: out.write("w", [[1]], shape={4, 3})),
            (TypeError, lambda: out.write("w", 1, attrs={"a": None})),
            (TypeError, lambda: out.write("w", 1, fill=0.5)),
            (TypeError, lambda: out.define("w", object)),
            (TypeError, lambda: out.define("w", None)),
            (ValueError, lambda: out.define("w", "f8", (1,) * 33)),
            (ValueError, lambda: out.define("w", "f8", local=True, ndim=33)),
            (RuntimeError, out.begin_step),
        ]:
            with refused(builtin, "run.sw"):
                call()
        out.put(variable, good)
    with sw.open(path) as ds:
        assert list(ds) == ["v"]
        assert_same(ds.read("v"), good)


def test_calls_outside_a_step_or_after_close_are_refused(create):
    with create() as out:
        variable = out.define("v", "i8")
        for call in (out.end_step, lambda: out.put(variable, 1)):
            with pytest.raises(sw.OrderError):
                call()
    assert out.closed
    out.close()
    for call in (out.begin_step, out.sync, lambda: out.put(variable, 1), lambda: len(out.attrs)):
        with refused(ValueError, "closed"):
            call()


def test_an_exception_or_a_cancel_drops_only_that_step(create, path):
    with create() as out:
        add_steps(out, 1)
        with pytest.raises(ZeroDivisionError), out.step():
            out.write("lost", 1)
            out.write("x", 1 / 0)
        with out.step():
            out.write("lost", 2)
            out.cancel_step("no good")
        add_steps(out, 2)
        out.sync()
    assert stored(path) == [1, 2]
    assert list(sw.open(path)) == ["x"]


def test_an_exception_in_an_open_step_still_closes_the_writer(create, path):
    with pytest.raises(KeyboardInterrupt), create() as out:
        add_steps(out, 1)
        out.begin_step()
        raise KeyboardInterrupt
    assert stored(path) == [1]
    assert sw.open(path).info.closed


@pytest.mark.parametrize("cancelled", [False, True])
def test_closing_inside_a_step_keeps_ended_steps_and_earlier_attributes(create, path, cancelled):
    out = create(commit_every=10)
    out.attrs["stored"] = 1
    add_steps(out, 1, 2)
    out.attrs["pending"] = 2
    out.begin_step()
    out.write("x", 3)
    if cancelled:
        out.cancel_step()
    with contextlib.nullcontext() if cancelled else refused(sw.OrderError, "inside a step"):
        out.close()
    assert out.closed and stored(path) == [1, 2]
    assert list(sw.open(path).attrs) == ["pending", "stored"]


@pytest.mark.parametrize("action", ["always", "error"])
def test_an_append_warns_of_lost_steps_and_does_not_stay_open_if_that_raises(path, action):
    code = """
        out = sw.open(path, "w")
        for text in ("synced", "intact", "harmed"):
            with out.step():
                out.write("x", text * 1000)
            if text == "synced":
                out.sync()
        os._exit(0)
    """
    run(code, path)
    shard = path / "shard.0"
    shard.write_bytes(shard.read_bytes().replace(b"harmed", b"broken"))
    expect = pytest.raises if action == "error" else pytest.warns
    # What is caught keeps the frames alive, and would keep their writer.
    with expect(RuntimeWarning, match="lost 1 .* at step 2") as caught:
        warnings.simplefilter(action)
        with sw.open(path, "a") as out:
            assert (out.lost_steps, out.closed) == (1, False)
    with sw.open(path, "a") as out:
        assert (out.step_index, out.lost_steps) == (2, 0)
    del caught


def test_hold_refuses_a_put_that_does_not_fit_and_goes_on(path):
    with sw.open(path, "w", engine="hold", buffer_size="1MiB") as out, out.step():
        with refused(BufferError, "buffer_size", "flush"):
            out.write("x", np.zeros(2**20))
        out.write("x", 1)
    assert stored(path) == [1]


def test_attributes_change_from_a_step_on(create, path):
    with create() as out:
        out.attrs.update(title="heat", grid=np.arange(6, dtype="i2").reshape(2, 3).T, raw=b"\xff")
        variable = out.define("T", "f8", attrs={"units": "K"})
        with out.step():
            out.put(variable, 1.0)
        variable.attrs["units"] = "°C"
        del out.attrs["raw"]
        with out.step():
            out.put(variable, 2.0)
        out.attrs["labels"] = ["a", "b"]
        assert (list(out.attrs), variable.attrs) == (["grid", "labels", "title"], {"units": "°C"})
        with refused(KeyError, "raw"):
            del out.attrs["raw"]
    with sw.open(path) as ds:
        assert [step["T"].attrs["units"] for step in ds.steps] == ["K", "°C"]
        assert [step.attrs.get("raw") for step in ds.steps] == [b"\xff", None]
        assert_same(ds.attrs["grid"], np.arange(6, dtype="i2").reshape(2, 3).T)
        assert (ds.attrs["title"], list(ds.attrs["labels"])) == ("heat", ["a", "b"])
        with pytest.raises(TypeError):
            ds.attrs["title"] = "lost"


def test_later_sources_of_parameters_win(path, tmp_path, monkeypatch):
    config, override = tmp_path / "io.json", tmp_path / "override.json"
    config.write_text(json.dumps({"engine": "hold", "sync": "step", "buffer_size": "2MiB"}))
    override.write_text(json.dumps({"engine": "null"}))
    with sw.open(path, "w", config=config, sync="none", aggregators=None) as out:
        assert (out.params["engine"], out.params["sync"]) == ("hold", "none")
    monkeypatch.setenv("STEPWELL_CONFIG", str(override))
    with sw.open(path, "w", config=config, engine="flush") as out:
        assert (out.params["engine"], out.params["sync"]) == ("null", "step")


@pytest.mark.parametrize("given", [True, False, None])
def test_async_can_be_spelt_with_an_underscore(path, given):
    with sw.open(path, "w", async_=given) as out:
        assert out.params["async"] is bool(given)


def test_bad_arguments_to_open_name_the_cause_and_create_nothing(path, tmp_path):
    config = tmp_path / "io.json"
    config.write_text('{"aggregators": "four"}')
    for builtin, fragments, arguments in [
        (ValueError, ["agregators", "aggregators"], {"agregators": 4}),
        (ValueError, ["io.json", "aggregators"], {"config": config}),
        (ValueError, ["buffer_size"], {"buffer_size": float("nan")}),
        (ValueError, ["async_"], {"async": True, "async_": True}),
        (ValueError, ["mode"], {"mode": "r+"}),
        (FileNotFoundError, ["absent.json"], {"config": tmp_path / "absent.json"}),
        (TypeError, ["path"], {"config": 4}),
        (TypeError, ["mpi4py"], {"comm": "world"}),
    ]:
        with refused(builtin, *fragments):
            sw.open(path, **{"mode": "w", **arguments})
    assert not path.exists()
