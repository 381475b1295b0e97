"""`retain_steps` for checkpoints: the disk that it takes, and the values that outlive a drop."""

import pickle
import random
import shutil

import numpy as np
import pytest
from support import run

import stepwell as sw

MIB = 1 << 20
KEEP = {"stepwell.keep": True}


def disk_use(path):
    """By the files' sizes or by their blocks, whichever is more."""
    return sum(max(file.stat().st_size, 512 * file.stat().st_blocks) for file in path.iterdir())


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_shard_size": "1GiB"},
        {"max_shard_size": "1MiB"},
        {"engine": "hold"},
        {"async_": True},
    ],
    ids=str,
)
def test_two_checkpoints_take_the_room_of_two(path, params):
    state = np.zeros(4 * MIB, np.uint8)
    with sw.open(path, "w", retain_steps=2, **params) as out:
        for number in range(10):
            with out.step():
                out.write("state", state + number)
            is_being_written = "async_" in params
            assert disk_use(path) < (2.6 + is_being_written) * state.nbytes
    assert disk_use(path) < 2.3 * state.nbytes
    with sw.open(path) as ds:
        assert ds.first_step == 8 and ds["state"][:, -1].tolist() == [8, 9]


def test_a_small_mesh_in_a_first_step_keeps_no_checkpoint(path):
    with sw.open(path, "w", retain_steps=2) as out:
        with out.step():
            out.write("mesh", np.arange(64), attrs=KEEP)
        for _ in range(6):
            with out.step():
                out.write("state", np.zeros(4 * MIB, np.uint8))
    assert disk_use(path) < 9 * MIB and sw.open(path).read("mesh")[-1] == 63


def test_small_steps_do_not_fill_the_disk_either(path):
    with sw.open(path, "w", retain_steps=2) as out:
        for number in range(1200):
            with out.step():
                out.write("state", np.full(4000, number))
        assert disk_use(path) < 18 * MIB
    with sw.open(path) as ds:
        assert ds["state"][:, 0].tolist() == [1198, 1199]


def test_an_append_keeps_the_retention_unless_told_otherwise(path):
    def append(**params):
        with sw.open(path, "a", **params) as out:
            for _ in range(4):
                with out.step():
                    out.write("state", np.zeros(MIB, np.uint8))
            assert disk_use(path) < (out.params.get("retain_steps", 99) + 1.5) * MIB
        with sw.open(path) as ds:
            return len(ds.steps) - ds.first_step

    assert [append(retain_steps=2), append(), append(restart_at=7)] == [2, 2, 2]
    assert [append(retain_steps=3), append(), append(retain_steps="all"), append()] == [3, 3, 7, 11]


def test_retention_cannot_be_added_to_whole_files(path):
    sw.open(path, "w").close()
    with pytest.raises(sw.ParameterError, match="retain_steps needs; `stepwell convert`"):
        sw.open(path, "a", retain_steps=2)


def write_checkpoints(out, count):
    for _ in range(count):
        with out.step():
            out.write("state", np.full(MIB, out.step_index, np.uint8))


def test_a_mesh_outlives_its_step(path):
    mesh = np.arange(50000.0)
    with sw.open(path, "w", retain_steps=2) as out:
        defined, released = out.define("mesh", float, mesh.shape), out.define("released", int)
        defined.attrs["unit"] = "m"
        with out.step():
            out.put(defined, mesh)
            out.put(released, 1)
            out.write("marked", "text", attrs=KEEP)
            out.write("plain", 1)
            out.write("rows", [1], join=True, attrs=KEEP)
        write_checkpoints(out, 4)
        with sw.open(path) as live:
            assert list(live) == ["marked", "mesh", "released", "state"]
        out.undefine(released)
        write_checkpoints(out, 4)
        defined.attrs["late"] = 1
    with sw.open(path, "a", restart_at=8) as out:  # which does not define it
        write_checkpoints(out, 5)
    assert disk_use(path) < 3 * MIB
    with sw.open(path) as ds:
        assert ds.first_step == 11 and list(ds) == ["marked", "mesh", "state"]
        assert ds.read("marked") == "text" and np.array_equal(ds.read("mesh"), mesh)
        for series in ds["mesh"], pickle.loads(pickle.dumps(ds["mesh"])):
            assert list(series.steps) == [0] and np.array_equal(series[:], [mesh])
            assert series.attrs == {"unit": "m"} and series.range == (0, 49999)
        assert pickle.loads(pickle.dumps(ds["mesh"].at(0)))[7] == 7
        assert ds.table(["unit"])["unit"].to_pylist() == [None, "m", None]
        with pytest.raises(sw.DroppedError):
            ds.steps[0]
    with pytest.raises(sw.UnsupportedError, match="outlived"):
        sw.open([path, path])


@pytest.mark.parametrize("seed", range(6))
def test_the_newest_kept_values_and_their_corrections_outlive_any_drops(path, seed):
    rng = random.Random(seed)
    states = [{}]  # before each step: name -> value, label
    params = {"retain_steps": rng.choice([1, 2, 5]), "max_shard_size": "4KiB"}
    first = 0
    for _ in range(5):
        restart = rng.randint(first + 1, len(states) - 1) if len(states) > 1 else 0
        del states[restart + 1 :]
        with sw.open(path, "a", restart_at=restart, **params) as out:
            for _ in range(rng.randint(5, 15)):
                state = dict(states[-1])
                with out.step():
                    out.write("filler", rng.randbytes(rng.choice([1, 3000])))
                    name, number = rng.choice("abcdef"), rng.randrange(1000)
                    for call in rng.choice(["", "", "w", "w", "s", "s", "r", "rw", "wr", "ws"]):
                        if call == "w":
                            out.write(name, np.full(300, number), attrs=KEEP | {"label": 0})
                            state[name] = number, 0
                        elif name in state and call == "r":
                            out.remove(name)
                            del state[name]
                        elif name in state:
                            out.set_attrs(name, {"label": number})
                            state[name] = state[name][0], number
                states.append(state)
        with sw.open(path) as ds:
            first = ds.first_step
            assert first == len(ds.steps) - params["retain_steps"]
            assert list(ds) == [*sorted(states[-1]), "filler"]
            for name in "abcdef":
                found = (ds[name][-1, -1], ds[name].attrs["label"]) if name in ds else None
                assert found == states[-1].get(name)


@pytest.mark.parametrize("way", ["set_attrs", "late"])
def test_a_mark_counts_however_it_was_set(path, way):
    with sw.open(path, "w", retain_steps=3) as out:
        mesh = out.define("mesh", int)
        with out.step():
            out.put(mesh, 5)
        with out.step():
            out.set_attrs("mesh", KEEP) if way == "set_attrs" else mesh.attrs.update(KEEP)
    with sw.open(path, "a") as out:
        write_checkpoints(out, 6)
    with sw.open(path) as ds:
        assert ds.first_step == 5 and ds.read("mesh") == 5


def test_corrections_keep_no_checkpoint_on_the_disk(path):
    with sw.open(path, "w", retain_steps=2) as out:
        with out.step():
            out.write("mesh", 5, attrs=KEEP)
        for number in range(30):
            with out.step():
                out.write("state", np.zeros(MIB, np.uint8), attrs=KEEP)
                out.remove("state")
                out.set_attrs("mesh", {"t": number} | ({} if number else {"first": 1}))
    assert disk_use(path) < 3.5 * MIB and (path / "kept").stat().st_size < 400
    with sw.open(path) as ds:
        assert list(ds) == ["mesh"] and ds["mesh"].attrs == KEEP | {"first": 1, "t": 29}


def test_a_program_that_never_undefines_still_frees_the_disk(path):
    with sw.open(path, "w", retain_steps=1) as out:
        held = []
        for number in range(16):
            held += [out.define(f"{number:02}/{n}", "u1", 300) for n in range(1000)]
            with out.step():
                for variable in held[-1000:]:
                    out.put(variable, np.full(300, number, np.uint8))
    assert disk_use(path) < 12 * 300_000 + 2 * MIB
    with sw.open(path) as ds:
        assert len(ds.samples()) == 11_000 and ds.read("00/7")[0] == 0


def test_a_crash_before_the_header_follows_the_list_loses_no_mesh(path, tmp_path):
    with sw.open(path, "w", retain_steps=2, max_shard_size="1GiB") as out:
        for number in range(7):
            with out.step():
                out.write("state", np.zeros(MIB, np.uint8))
                if number in (0, 6):
                    out.write("mesh", number, attrs=KEEP)
    crashed = shutil.copytree(path, tmp_path / "crashed.sw")
    with sw.open(path, "a") as out:
        write_checkpoints(out, 1)
    shutil.copy(path / "kept", crashed)
    sw.open(crashed, "a", restart_at=6).close()
    with sw.open(crashed) as ds, sw.open(path) as whole:
        assert ds.read("mesh") == 0 and whole["mesh"][:].tolist() == [6]
    (crashed / "kept").unlink()
    with pytest.raises(sw.CorruptError, match="outlived"):
        sw.open(crashed, "a")


def test_a_reader_that_follows_finds_the_mesh(path):
    with sw.open(path, "w", retain_steps=1) as out, sw.open(path) as ds:
        with out.step():
            out.write("mesh", [1, 2], attrs=KEEP)
        for _ in range(4):
            write_checkpoints(out, 1)
            ds.refresh()
            assert ds.read("mesh").tolist() == ds["mesh"][0].tolist() == [1, 2]
        assert ds.first_step == 4


@pytest.mark.parametrize("end", ["out.close()", "out.sync(); os._exit(0)"])
def test_a_restart_keeps_a_mesh_whose_step_the_first_run_did_not_drop(path, end):
    code = f"""
    out = sw.open(path, "w", retain_steps=2)
    mesh = out.define("mesh", "i8", shape=9999)
    with out.step():
        out.put(mesh, np.arange(9999))
        out.write("note", 1)
    {end}
    """
    run(code, path)
    for _ in range(2):
        with sw.open(path, "a") as out:
            for _ in range(5):
                with out.step():
                    out.write("state", np.full(40000, out.step_index))
        with sw.open(path) as ds:
            assert ds.first_step > 0 and list(ds.names()) == ["mesh", "state"]
            assert ds.read("mesh").tolist() == list(range(9999))


def test_a_killed_writer_leaves_the_mesh_and_a_checkpoint(path):
    code = """
    import itertools, random
    timer = threading.Timer(random.Random(sys.argv[2]).uniform(0.01, 0.1), os._exit, [9])
    # Every other run is sure of two steps, however busy the machine is.
    spared = int(sys.argv[2]) % 2
    if not spared:
        timer.start()
    out = sw.open(path, "a", retain_steps=2)
    for done in itertools.count():
        if spared and done == 2:
            timer.start()
        with out.step():
            if out.step_index % 7 == 0:
                out.write("mesh", np.full(9999, out.step_index), attrs={"stepwell.keep": 1})
            out.write("state", np.full(40000, out.step_index))
    """
    with sw.open(path, "w", retain_steps=2) as out, out.step():
        out.write("mesh", np.zeros(9999, int), attrs=KEEP)
        out.write("state", np.zeros(40000, int))
    for seed in range(8):
        run(code, path, seed, check=False)
        with sw.open(path) as ds:
            last = len(ds.steps) - 1
            assert (ds.read("state") == last).all() and (ds.read("mesh") == last - last % 7).all()
    assert last > 7
