import os
import resource
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import stepwell as sw
from harness import (
    TIMEOUT,
    complaint,
    contents,
    exact,
    files_in,
    json_of,
    peak_mib,
    run,
    save,
    started,
)


@pytest.mark.parametrize(
    "options", ["", "-z zlib", "-z zstd:9 --shards 3", "-z lz4 --no-shuffle --shards 64"]
)
def test_a_copy_keeps_everything(everything, options):
    assert run("convert", everything, "out.sw", *options.split()).stderr == b""
    assert contents("out.sw") == contents(everything)
    assert os.listdir() == ["out.sw"]


def test_native_to_hdf5_to_native_keeps_everything(everything):
    run("convert", everything, "out.h5")
    os.rename("out.h5", "misnamed.sw")
    run("convert", "misnamed.sw", "back.sw")
    assert h5py.is_hdf5("misnamed.sw")
    assert Path("back.sw").is_dir()
    assert contents("back.sw") == contents(everything)


def test_h5py_reads_the_hdf5_copy(heat):
    run("convert", "run.sw", "out", "--format", "hdf5", "--compression", "zlib:4")
    with h5py.File("out") as file:
        for step, field in enumerate(heat):
            assert np.array_equal(file[f"Step{step}/T"], field)
        assert file["Step4/T"].attrs["units"] == "K"
        assert file["Step4/T"].compression == "gzip"


def test_an_ordinary_hdf5_file_becomes_one_step():
    values = np.arange(12, dtype=">i2").reshape(3, 4)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("group/x", data=values).attrs["units"] = "m"
    run("convert", "in.h5", "out.sw")
    with sw.open("out.sw") as dataset:
        assert len(dataset.steps) == 1
        assert exact(dataset.read("group/x")) == exact(values.astype("i2"))
        assert dataset.steps[0]["group/x"].attrs["units"] == "m"


@pytest.mark.parametrize("seed", range(4))
def test_random_overlapping_blocks_read_the_same_from_any_number_of_shards(seed):
    generator = np.random.default_rng(seed)
    expected = np.full((6, 5, 4), -1)
    with sw.open("run.sw", "w") as out:
        for step, field in enumerate(expected):
            with out.step():
                for _ in range(generator.integers(1, 12)):
                    i, j = generator.integers(3, size=2)
                    part = field[i : generator.integers(i, 8), j : generator.integers(j, 8)]
                    part[...] = generator.integers(100, size=part.shape)
                    attrs = {"pair": step // 2}
                    out.write("x", part, shape=field.shape, start=(i, j), fill=-1, attrs=attrs)
    run("convert", "run.sw", "out.sw", "--shards", seed + 2)
    assert contents("out.sw") == contents("run.sw")
    with sw.open("out.sw") as dataset:
        assert np.array_equal(dataset["x"][:], expected)


def test_resharding_spreads_one_large_block_evenly_and_back():
    values = np.random.default_rng(7).normal(size=(4096, 1024))
    save(x=values)
    run("convert", "run.sw", "four.sw", "--shards", "4")
    assert json_of("info", "four.sw")["shards"] == 4
    sizes = sorted(path.stat().st_size for path in Path("four.sw").iterdir())
    assert [size >> 20 for size in sizes[-4:]] == [8] * 4
    run("convert", "four.sw", "one.sw")
    assert json_of("info", "one.sw")["shards"] == 1
    with sw.open("one.sw") as dataset:
        assert np.array_equal(dataset.read("x"), values)


def test_compression_is_kept_unless_another_is_asked_for():
    save(zeros=np.zeros(100_000))
    Path("io.json").write_text('{"outputs": {"d.sw": {"compression": "lz4", "aggregators": 2}}}')
    run("convert", "run.sw", "a.sw", "--compression", "zstd:7")
    run("convert", "a.sw", "b.sw")
    run("convert", "b.sw", "c.sw", "--compression", "none")
    run("convert", "a.sw", "d.sw", "--config", "io.json")
    a, b, c, d = (json_of("info", f"{name}.sw") for name in "abcd")
    assert a["stored_bytes"] == b["stored_bytes"] < 8000
    assert b["params"]["compression"]["level"] == 7
    assert c["stored_bytes"] >= 800_000
    assert (d["params"]["compression"]["codec"], d["shards"]) == ("lz4", 2)


@pytest.mark.parametrize("shards", [1, 3])
def test_an_unchanged_attribute_is_stored_once(shards):
    with sw.open("run.sw", "w") as out:
        out.attrs["grid"] = np.arange(10_000)
        variable = out.define("x", "i8", shape=(), attrs={"grid": np.arange(10_000)})
        for step in range(50):
            with out.step():
                out.put(variable, step)
    run("convert", "run.sw", "out.sw", "--shards", shards)
    info = json_of("info", "out.sw")
    assert info["data_bytes"] + info["metadata_bytes"] < 4 * 80_000
    assert contents("out.sw") == contents("run.sw")


def test_more_attributes_than_are_kept_live_are_all_copied():
    with sw.open("run.sw", "w") as out:
        for step in range(2):
            with out.step():
                for i in range(2500):
                    out.write(f"v{i}", i, attrs={f"a{step}": np.full(1000 * (i % 2), i)})
    run("convert", "run.sw", "out.sw")
    assert contents("out.sw") == contents("run.sw")


def test_picked_steps_and_names_keep_their_attributes(everything):
    run("convert", everything, "out.sw", "kept", "fil*", "--step", "2,0")
    steps, _ = contents(everything)
    expected = [(a, {n: arrays[n] for n in ("kept", "filled")}) for a, arrays in steps[0:3:2]]
    assert contents("out.sw") == (expected, steps[2][0])


def test_a_dataset_without_steps_keeps_its_attributes():
    with sw.open("run.sw", "w") as out:
        out.attrs["title"] = "none yet"
    run("convert", "run.sw", "new/folders/out.sw/")
    assert contents("new/folders/out.sw") == ([], {"title": exact("none yet")})


@pytest.mark.parametrize("pick", ["T tine", "mask --step 0", "--step 5", "--step 7:"])
def test_picking_what_is_not_there_leaves_no_output(heat, pick):
    assert "no" in complaint("convert", "run.sw", "out.sw", *pick.split())
    assert os.listdir() == ["run.sw"]


@pytest.mark.parametrize("name", ["out.sw", "out.h5"])
def test_an_output_is_replaced_only_when_asked_and_whole(heat, name):
    run("convert", "run.sw", name, "time")
    before = files_in(".")
    assert "--force" in complaint("convert", "run.sw", name)
    complaint("convert", "run.sw", name, "mask", "--step", "0", "--force")
    assert files_in(".") == before
    run("convert", "run.sw", name, "--force")
    assert contents(name) == contents("run.sw")
    assert sorted(os.listdir()) == [name, "run.sw"]


@pytest.mark.parametrize(
    "target", ["run.sw", "./run.sw/", "new/../run.sw", "link", "link/inner.sw", "run.sw/a/b", "."]
)
def test_the_input_is_never_the_output(heat, target):
    os.symlink("run.sw", "link")
    before = files_in(".")
    assert "the input" in complaint("convert", "run.sw", target, "--force")
    assert files_in(".") == before


def test_force_spares_other_files_and_live_datasets(heat):
    Path("papers").mkdir()
    Path("papers/thesis.tex").write_text("years of work")
    shutil.copytree("run.sw", "annotated.sw")
    Path("annotated.sw/notes.txt").write_text("mine")
    os.mkfifo("pipe")
    with sw.open("live.sw", "w"):
        for name in ("catalog2024", "shard.", "names.abc", "steps.1.2"):
            Path(shutil.copytree("run.sw", f"with {name}"), name).touch()
            assert "no part of" in complaint("convert", "run.sw", f"with {name}", "--force")
        before = files_in(".")
        assert "thesis.tex" in complaint("convert", "run.sw", "papers", "--force")
        assert "notes.txt" in complaint("convert", "run.sw", "annotated.sw", "--force")
        assert "not a plain file" in complaint("convert", "run.sw", "pipe", "--force")
        assert "a writer has it open" in complaint("convert", "run.sw", "live.sw", "--force")
        assert files_in(".") == before


def test_the_environment_cannot_turn_the_output_into_something_else(heat, monkeypatch):
    Path("null.json").write_text('{"outputs": {"out*": {"engine": "null"}}}')
    monkeypatch.setenv("STEPWELL_CONFIG", "null.json")
    assert "STEPWELL_CONFIG" in complaint("convert", "run.sw", "out.h5")
    assert "stored nothing" in complaint("convert", "run.sw", "out")
    assert sorted(os.listdir()) == ["null.json", "run.sw"]


@pytest.mark.parametrize(
    "line",
    [
        "convert run.sw out.sw",
        "convert run.sw out.sw --shards 3",
        "convert run.sw out.h5",
        "dump run.sw x -o out.npy",
    ],
)
def test_a_full_disk_leaves_no_output(line):
    save(x=np.arange(500_000))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "too large" in complaint(*line.split(), preexec_fn=limit)
    assert os.listdir() == ["run.sw"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_copy_leaves_the_old_output(number):
    with sw.open("run.sw", "w") as out:
        noise = np.random.default_rng(8).integers(16, size=1 << 20, dtype="u1")
        for _ in range(60):
            with out.step():
                out.write("noise", noise)
    save("out.sw", old=1)
    before = files_in("out.sw")
    arguments = ["convert", "run.sw", "out.sw", "--force", "-z", "zstd:19", "--shards", "2"]
    with started(*arguments, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as process:
        while process.poll() is None and not list(Path().glob("stepwell-partial-*/out.sw/*")):
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(TIMEOUT) == -number
    assert files_in("out.sw") == before
    assert len(os.listdir()) == 2 + (number == signal.SIGKILL)


@pytest.mark.parametrize("local", [False, True])
def test_memory_is_far_below_the_size_of_a_block(local):
    values = np.broadcast_to(np.arange(4096.0), (8192, 4096))
    with sw.open("run.sw", "w", compression="lz4") as out, out.step():
        out.write("x", values, local=local)
    assert peak_mib("convert", "run.sw", "out.sw") < 128
    assert peak_mib("dump", "run.sw", "x", "--format", "npy") < 64
    assert json_of("info", "out.sw")["raw_bytes"] == 256 << 20
    with sw.open("out.sw") as dataset:
        array = dataset.steps[0]["x"]
        assert np.array_equal((array.blocks[0] if local else array)[::61], values[::61])
