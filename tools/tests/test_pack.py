"""Resuming, progress and memory. The kinds of image are tested with the examples that read them."""

import contextlib
import errno
import fcntl
import os
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stepwell as sw
from harness import (
    TIMEOUT,
    complaint,
    contents,
    files_in,
    on_terminal,
    peak_mib,
    run,
    run_here,
    save,
    started,
    text_of,
)
from stepwell._commands import CommandError, UsageError

SIZE = 4
MPIRUN = [str(Path(__file__).resolve().parents[2] / "scripts" / "mpirun"), "--timeout", "100", "-n"]
PACK = ["pack", "slides", "out.sw", "--size", SIZE]


def add_images(shapes, seed=0):
    """Returns the pixels by name."""
    random, images = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        Path("slides", name).parent.mkdir(parents=True, exist_ok=True)
        images[name] = random.integers(256, size=(*shape, 3), dtype="u1")
        Image.fromarray(images[name]).save(Path("slides", name))
    return images


def patches_of(images):
    for name, pixels in images.items():
        padded = np.pad(pixels, [(0, SIZE), (0, SIZE), (0, 0)])
        for top in range(0, pixels.shape[0], SIZE):
            for left in range(0, pixels.shape[1], SIZE):
                yield f"{name}/{top}_{left}", padded[top : top + SIZE, left : left + SIZE]


def assert_packed(images, path="out.sw"):
    """Every patch is there once, in order, and nothing else is."""
    with sw.open(path) as ds:
        steps = iter(ds.steps)
        for name, pixels in patches_of(images):
            (patch,) = next(steps).values()
            assert patch.name == name
            assert (patch[...] == pixels).all()
        assert next(steps, None) is None


def pack_here(*arguments, out="out.sw"):
    sized = any(word.startswith("--size") for word in arguments)
    return run_here("pack", *([] if sized else ["--size", SIZE]), *arguments, "--", "slides", out)


@pytest.fixture
def few():
    return add_images({"a.png": (5, 6), "b/c.png": (3, 3), "b/d.png": (2, 9)})


@pytest.mark.parametrize("out", ["out.sw", "out.h5"])
def test_it_resumes_from_every_step(few, out):
    assert pack_here(out=out) == 0
    for kept in range(9):
        interrupt_at(kept, out)
        assert pack_here(out=out) == 0
        assert_packed(few, out)


def assert_whole(images, path="out.sw"):
    """The oldest step with each patch's name has the patch."""
    with sw.open(path) as ds:
        for name, pixels in patches_of(images):
            assert (ds[name][0] == pixels).all()


def reopen(out="out.sw", **params):
    return sw.open(out, "a", engine="hdf5" if out.endswith("h5") else None, **params)


def interrupt_at(step, out="out.sw"):
    reopen(out, restart_at=step).close()


def append_patch(name, like, out="out.sw", **changes):
    """As a user would correct one: other pixels, with the attributes of the patch `like`."""
    with sw.open(out) as ds:
        attrs = {**ds[like].attrs, **changes}
    with reopen(out) as writer, writer.step():
        writer.write(name, np.full((SIZE, SIZE, 3), 7, "u1"), attrs=attrs)


def strip_origins():
    """Leaves the dataset as release 1.0 wrote it."""
    with sw.open("out.sw") as ds, sw.open("old.sw", "w") as old:
        old.attrs.update(ds.attrs)
        for step in ds.steps:
            (patch,) = step.values()
            attrs = {k: v for k, v in patch.attrs.items() if k != "stepwell.origin"}
            with old.step():
                old.write(patch.name, patch[...], attrs=attrs)
    shutil.rmtree("out.sw")
    os.rename("old.sw", "out.sw")


@contextlib.contextmanager
def only_additions(out="out.sw"):
    """All steps and attributes must stay, and no name may be written again."""
    steps, attrs = contents(out)
    yield
    later_steps, later_attrs = contents(out)
    assert (later_steps[: len(steps)], later_attrs) == (steps, attrs)
    added = [name for _, variables in later_steps[len(steps) :] for name in variables]
    assert len(added) == len(set(added) - {name for _, variables in steps for name in variables})


@pytest.mark.parametrize("kind", ["out.sw", "out.h5", "release 1.0"])
def test_what_others_appended_stays_wherever_it_was_interrupted(few, kind):
    out = kind if kind.startswith("out") else "out.sw"
    for kept in range(1, 9):
        assert pack_here("--force", out=out) == 0
        interrupt_at(kept, out)
        if kind != out:
            strip_origins()
        with sw.open(out) as ds:
            (corrected,) = ds.steps[(kept - 1) // 2 if kept % 2 else -1]
        with reopen(out) as writer:
            writer.attrs["checked"] = kept
            with writer.step():
                writer.write("notes", "fine", attrs={"part": "one"})
                writer.write("b/d.png/9_9", 1.5, attrs={"part": (0, 2), "source": "me"})
        append_patch(corrected, corrected, out)
        with only_additions(out):
            assert pack_here(out=out) == 0
        assert_whole(few, out)


def test_a_correction_stays_on_several_ranks(few):
    assert pack_here() == 0
    interrupt_at(6)
    append_patch("a.png/4_0", "a.png/4_0")
    with only_additions():
        run(*PACK, launcher=[*MPIRUN, "3"])
    assert_whole(few)


@pytest.mark.parametrize("name", ["b/d.png/0_0", "b/d.png/0_4"])
def test_a_name_that_another_writer_took_is_left_to_it_and_named(few, name, capsys):
    assert pack_here() == 0
    interrupt_at(5)
    append_patch(name, "a.png" + name[-4:], part=(int(name[-1]) // SIZE, 3))
    for _ in range(2):
        with only_additions():
            assert pack_here() == 1
        assert f'left out "{name}": another writer' in capsys.readouterr().err
    with sw.open("out.sw") as ds:
        assert len(list(ds.names("b/d.png/"))) == 3


def test_patches_that_are_missing_between_others_are_added(few):
    assert pack_here(out="all.sw") == 0
    run("convert", "all.sw", "out.sw", "--step", "1,3,4,5,7")
    with only_additions():
        assert pack_here() == 0
    assert_whole(few)


@pytest.mark.parametrize("out", ["out.sw", "out.h5"])
@pytest.mark.parametrize("kept", [2, 7])
def test_its_own_unfinished_file_is_taken_back_if_that_changed_or_went(few, out, kept):
    name = "a.png" if kept == 2 else "b/d.png"
    assert pack_here(out=out) == 0
    interrupt_at(kept, out)
    few |= add_images({name: (9, 2)}, seed=1)
    assert pack_here(out=out) == 0
    assert_packed(few, out)
    interrupt_at(kept, out)
    os.remove(f"slides/{name}")
    del few[name]
    assert pack_here(out=out) == 0
    assert_packed(few, out)


@pytest.mark.parametrize(
    "other", ["correction", "next patch", "attribute", "earlier attribute", "release 1.0"]
)
def test_an_unfinished_file_that_changed_or_went_is_named_if_more_would_go(few, other, capsys):
    assert pack_here() == 0
    if other == "earlier attribute":
        with reopen(restart_at=5) as writer:
            writer.attrs["checked"] = True
        assert pack_here() == 0
    with reopen(restart_at=6) as writer:
        if other == "attribute":
            writer.attrs["checked"] = True
    if other == "correction":
        append_patch("b/d.png/0_0", "b/d.png/0_0")
    elif other == "next patch":
        append_patch("b/d.png/0_4", "b/d.png/0_0", part=(1, 3), box=(0, 4, 2, 4))
    elif other == "release 1.0":
        strip_origins()
    before = contents("out.sw")
    add_images({"b/d.png": (9, 2)}, seed=1)
    assert pack_here() == 1
    assert 'skipped "b/d.png": it changed' in capsys.readouterr().err
    os.remove("slides/b/d.png")
    assert pack_here() == 1
    assert '"b/d.png" stays unfinished' in capsys.readouterr().err
    assert contents("out.sw") == before


@pytest.mark.parametrize("is_set_late", [False, True])
def test_taking_back_spares_what_was_appended_before_the_file(few, is_set_late):
    assert pack_here() == 0
    with reopen(restart_at=5) as writer:
        notes = writer.define("notes", str)
        with writer.step():
            writer.put(notes, "fine")
        if is_set_late:
            notes.attrs["by"] = "me"
    assert pack_here() == 0
    interrupt_at(7)
    few |= add_images({"b/d.png": (9, 2)}, seed=1)
    assert pack_here() == int(is_set_late)
    with sw.open("out.sw") as ds:
        assert (ds.read("notes"), "by" in ds["notes"].attrs) == ("fine", is_set_late)
    if not is_set_late:
        assert_whole(few)


def test_a_file_is_not_finished_from_other_content_of_the_same_size_and_time(capsys):
    add_images({"a.tif": (5, 6)})
    assert pack_here() == 0
    interrupt_at(2)
    time = os.stat("slides/a.tif").st_mtime_ns
    add_images({"a.tif": (5, 6)}, seed=1)
    os.utime("slides/a.tif", ns=(time, time))
    assert pack_here() == 1
    assert 'skipped "a.tif": it changed' in capsys.readouterr().err


@pytest.mark.parametrize(
    "params",
    [
        '{"outputs": {"out*": {"restart_at": 4}}}',
        '{"adios2": {"parameters": {"AppendAfterSteps": 4}}}',
    ],
)
def test_parameters_cannot_make_it_take_steps_back(few, params):
    assert pack_here() == 0
    Path("io.json").write_text(params)
    run(*PACK, "--config", "io.json")
    assert "restart_at" in complaint(*PACK, env=os.environ | {"STEPWELL_CONFIG": "io.json"})
    assert_packed(few)


def test_a_closed_pipe_does_not_hide_a_skipped_file(few):
    Path("slides/z.png").touch()
    ours, theirs = os.pipe()
    os.close(ours)
    with open(theirs, "wb") as closed:
        assert "1 skipped" in complaint(*PACK, stdout=closed)


@contextlib.contextmanager
def full_pipe():
    """Whoever writes to it waits for good."""
    ours, theirs = os.pipe()
    try:
        os.write(theirs, bytes(fcntl.fcntl(theirs, fcntl.F_GETPIPE_SZ)))
        yield theirs
    finally:
        os.close(ours)
        os.close(theirs)


def test_it_resumes_after_signals_and_on_other_ranks():
    images = add_images({f"{i}.png": (60, 60) for i in range(5)})
    # Naming this file blocks, so that no run can end before its signal.
    Path("slides/z.png").touch()
    for number, step in ((signal.SIGKILL, 100), (signal.SIGTERM, 700)):
        with full_pipe() as stderr, started(*PACK, stderr=stderr) as process:
            while True:
                with contextlib.suppress(sw.WriterGoneError, sw.ClosedError, sw.RewoundError):
                    with sw.open("out.sw", timeout=TIMEOUT) as ds:
                        ds.wait(step, TIMEOUT)
                    break
                assert process.poll() is None
            process.send_signal(number)
            assert process.wait(TIMEOUT) == -number
    os.remove("slides/z.png")
    images |= add_images({"y.png": (9, 9)})
    shown = on_terminal("pack", "slides", "out.sw", launcher=[*MPIRUN, "3"])
    assert "packing:" in shown
    assert shown.count("packed earlier") == 1
    assert_packed(images)


@pytest.mark.parametrize("out", ["out.sw", "out.h5"])
@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_kill_as_soon_as_the_output_exists_loses_no_option(few, out, force):
    Path("slides/0.png").touch()  # Naming it blocks, so no patch is stored.
    line = ["pack", "slides", out, "--size", SIZE, *force]
    with full_pipe() as stderr, started(*line, stderr=stderr) as process:
        while not os.path.exists(out):
            assert process.poll() is None
        process.kill()
        process.wait(TIMEOUT)
    os.remove("slides/0.png")
    assert run_here("pack", "slides", out) == 0
    assert_packed(few, out)
    assert sorted(os.listdir()) == [out, "slides"]


@pytest.mark.parametrize("out", ["out.sw", "out.h5"])
def test_taking_back_every_step_keeps_the_options(few, out, monkeypatch):
    def look(_):
        with sw.open(out) as ds:
            assert (len(ds.steps), ds.attrs["stepwell.patch_size"]) == (0, SIZE)

    assert pack_here(out=out) == 0
    interrupt_at(2, out)
    os.remove("slides/a.png")
    monkeypatch.setattr("stepwell._images.patches.Packer.run", look)
    assert pack_here(out=out) == 0


def test_options_can_change_until_there_is_a_patch(few, capsys):
    sw.open("out.sw", "w").close()
    assert pack_here("--size=9", "--level=1") == 1
    assert '"out.sw" remembers no options' in capsys.readouterr().err
    assert pack_here("--level=0") == 0
    assert_packed(few)


def test_it_resumes_after_a_full_disk():
    images = add_images({f"{i}.png": (40, 40) for i in range(3)})
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))}
    assert os.strerror(errno.EFBIG) in complaint(*PACK, **limited)
    with sw.open("out.sw") as ds:
        assert 0 < len(ds.steps) < 300
    assert pack_here() == 0
    assert_packed(images)


def test_a_later_run_adds_new_and_mended_files_and_names_changed_ones(few, capsys):
    Path("slides/0\x1b[2J.png").write_text("not yet an image")
    assert pack_here() == 1
    assert 'skipped "0\\x1b[2J.png"' in capsys.readouterr().err
    added = add_images({"0\x1b[2J.png": (2, 2), "b/0.png": (5, 2)})
    os.utime("slides/a.png", (0, 0))
    content = bytearray(Path("slides/b/c.png").read_bytes())
    content[-20] ^= 1
    Path("slides/b/c.png").write_bytes(content)
    os.utime("slides/b/c.png", (0, 0))
    assert pack_here() == 1
    told = capsys.readouterr()
    assert told.out == "3 patches from 2 files; 2 packed earlier; 1 skipped\n"
    assert 'skipped "b/c.png": it changed' in told.err
    assert_packed(few | added)


def test_a_folder_that_cannot_be_listed_is_named(few, monkeypatch, capsys):
    def scandir(path, real=os.scandir):  # No permission stops root.
        return real(b"slides/a.png" if path == b"slides/b" else path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert pack_here() == 1
    assert 'skipped the folder "b": Not a directory' in capsys.readouterr().err
    assert_packed({"a.png": few["a.png"]})


def test_other_data_and_other_sizes_are_refused_untouched_until_forced(few):
    save("out.sw", T=1.0)
    for arguments, cause in (([], "other data"), (["--size=5"], "size 4, not 5")):
        before = files_in("out.sw")
        with pytest.raises(CommandError, match=cause):
            pack_here(*arguments)
        assert files_in("out.sw") == before
        assert pack_here("--force") == 0
        assert_packed(few)


@pytest.mark.parametrize("out", ["out.sw", "out.h5"])
def test_force_keeps_the_old_dataset_until_a_patch_is_stored(few, out, monkeypatch):
    assert pack_here(out=out) == 0
    for name in few:
        Path("slides", name).write_text("no image")
    assert pack_here("--force", out=out) == 1
    assert_packed(few, out)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(Image, "open", interrupt)
    with pytest.raises(KeyboardInterrupt):
        pack_here("--force", out=out)
    assert_packed(few, out)


def test_an_output_that_it_cannot_write_is_refused(few):
    assert "cannot write .vtu" in complaint("pack", "slides", "out.vtu", status=2)
    assert "URL" in complaint("pack", "slides", "gs://bucket/out.sw")
    assert os.listdir() == ["slides"]


@pytest.mark.parametrize("wrong", ["--size=0", "--size=²"])
def test_wrong_usage_writes_nothing(few, wrong):
    with pytest.raises(UsageError):
        pack_here(wrong)
    assert os.listdir() == ["slides"]


@pytest.mark.parametrize(
    ("out", "engine", "cut"), [("out.sw", "flush", 4096), ("o.H5", "hdf5", None)]
)
def test_the_output_gets_its_settings_as_in_convert(few, out, engine, cut, monkeypatch):
    Path("io.json").write_text('{"engine": "null", "max_shard_size": "4KiB", "retain_steps": 2}')
    line = ["pack", "slides", out, "--size", SIZE, "--config", "io.json"]
    assert "level" in complaint(*line, "--compression", "zstd:99", status=2)
    assert not os.path.exists(out)
    run(*line, "--compression", "zlib:5")
    assert_packed(few, out)
    with sw.open(out) as ds:
        params = ds.info.params
    assert (params["engine"], params.get("max_shard_size")) == (engine, cut)
    assert params["compression"]["level"] == 5
    Path("site.json").write_text('{"max_shard_size": "4KiB", "retain_steps": 2}')
    monkeypatch.setenv("STEPWELL_CONFIG", "site.json")
    assert "STEPWELL_CONFIG sets retain_steps" in complaint(*PACK)


def test_a_failed_write_is_a_failure(few):
    with open("/dev/full", "wb") as full:
        assert complaint(*PACK, stdout=full).endswith("output: No space left on device\n")


def test_progress_shows_on_a_terminal_only(few):
    assert "0/3" in on_terminal(*PACK)
    done = run(*PACK, launcher=[*MPIRUN, "1"])
    assert (done.stdout.strip(), done.stderr) == (b"0 patches from 0 files; 3 packed earlier", b"")


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_files():
    add_images({f"{i}.png": (2, 2) for i in range(10)})
    peaks = []
    for first, end in ((10, 15_000), (15_000, 45_000)):
        for i in range(first, end):
            os.link(f"slides/{i % 10}.png", f"slides/{i:0240}.png")
        peaks.append(peak_mib(*PACK, "--force"))
    assert peaks[1] - peaks[0] < 3, peaks  # The names alone would take 9 MiB.
    assert text_of(*PACK) == "0 patches from 0 files; 45000 packed earlier\n"
