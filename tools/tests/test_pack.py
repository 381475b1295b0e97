"""Resuming, progress and memory. The kinds of image are tested with the examples that read them."""

import contextlib
import errno
import fcntl
import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stepwell as sw
from harness import TIMEOUT, complaint, files_in, on_terminal, peak_mib, run, save, started, text_of
from stepwell._commands import CommandError, UsageError, pack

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


def assert_packed(images, path="out.sw"):
    """Every patch is there once, in order, and nothing else is."""
    with sw.open(path) as ds:
        steps = iter(ds.steps)
        for name, pixels in images.items():
            padded = np.pad(pixels, [(0, SIZE), (0, SIZE), (0, 0)])
            for top in range(0, pixels.shape[0], SIZE):
                for left in range(0, pixels.shape[1], SIZE):
                    (patch,) = next(steps).values()
                    assert patch.name == f"{name}/{top}_{left}"
                    assert (patch[...] == padded[top : top + SIZE, left : left + SIZE]).all()
        assert next(steps, None) is None


def pack_here(*arguments, out="out.sw"):
    """In this process, which spares starting Python."""
    engine = ['--params={"engine": "hdf5"}'] if out.endswith(".h5") else []
    return pack.main([f"--size={SIZE}", *engine, *arguments, "--", "slides", out])


@pytest.fixture
def few():
    return add_images({"a.png": (5, 6), "b/c.png": (3, 3), "b/d.png": (2, 9)})


@pytest.mark.parametrize("out", ["out.sw", "out.h5"])
def test_it_resumes_from_every_step(few, out):
    assert pack_here(out=out) == 0
    engine = "hdf5" if out.endswith("h5") else None
    for kept in range(9):
        sw.open(out, "a", restart_at=kept, engine=engine).close()
        assert pack_here(out=out) == 0
        assert_packed(few, out)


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
