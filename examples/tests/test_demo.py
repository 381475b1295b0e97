import importlib
import shutil
import types

import pytest

import stepwell as sw
from programs import ROOT, run

SCRIPTS = ROOT / "scripts"


def demo(scratch, *args):
    return run(SCRIPTS / "demo_job/run.py", *args, PYTHONPATH=str(SCRIPTS), TMPDIR=str(scratch))


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return lambda name: importlib.import_module(f"demo_job.{name}")


def test_the_samples_come_back_and_nothing_is_left_behind(tmp_path):
    result = demo(tmp_path, "--count", 100, "--ranks", 3, "--engine", "hold")
    assert "Every byte came back: 100 patches, 100 distinct" in result.stdout, result.stderr
    assert "rank 2" in result.stdout and "engine hold" in result.stdout
    assert "%|" not in result.stderr  # No progress bar goes into a log.
    assert list(tmp_path.iterdir()) == []


def test_a_folder_comes_back_without_its_unreadable_file(slides, tmp_path):
    folder = shutil.copytree(slides[0], tmp_path / "slides")
    (folder / "empty.png").touch()
    result = demo(tmp_path, folder, "--ranks", 2)
    assert f"Every byte came back: {len(slides[1])} patches" in result.stdout, result.stderr
    assert 'skipped "empty.png"' in result.stderr


@pytest.mark.parametrize(
    ("steps", "flip", "cause"),
    [(3, 1, "differs from its source"), (2, 0, "is missing"), (4, 0, "should be 3 steps")],
)
def test_the_check_notices_one_wrong_bit_or_step(module, tmp_path, steps, flip, cause):
    job = module("job").Job(None, [], 3, 8, tmp_path / "out.sw", None, None)
    samples = module("samples").Samples(job.size)
    with sw.open(job.dataset, "w", sync="none") as out:
        for index in range(steps):
            ((name, pixels),) = samples.load(index).pages.items()
            patch = pixels.copy()
            patch[-1, -1, -1] ^= flip * (index == 2)
            with out.step():
                out.write(f"{name}/0_0", patch)
    with pytest.raises(module("check").WrongError, match=cause):
        module("check").check(job)


def test_too_little_disk_is_refused_before_the_run(module, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=10**10))
    job = module("job").Job(None, [], 20_000, 512, tmp_path / "new" / "out.sw", None, None)
    with pytest.raises(OSError, match=r"needs 16\.1 GB, but .* has 10\.0 GB free"):
        module("run").require_space(job)
