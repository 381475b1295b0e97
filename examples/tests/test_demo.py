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


def test_the_slides_go_the_whole_way_and_nothing_is_left_behind(tmp_path):
    result = demo(tmp_path, "--count", 100, "--ranks", 3, "--engine", "hold")
    assert result.returncode == 0, result.stderr
    assert "Every byte came back: 100 patches.\n" in result.stdout
    assert "rank 2" in result.stdout and "engine hold" in result.stdout
    assert "epoch 0: 50 patches" in result.stdout
    assert [line.split()[1:3] for line in result.stdout.splitlines()[-3:]] == [
        ["001", "tumour"],
        ["002", "tumour"],
        ["004", "normal"],
    ]
    assert "%|" not in result.stderr  # No progress bar goes into a log.
    assert list(tmp_path.iterdir()) == []


def test_a_folder_comes_back_without_its_unreadable_file(slides, tmp_path):
    folder = shutil.copytree(slides[0], tmp_path / "slides")
    (folder / "empty.png").touch()
    result = demo(tmp_path, folder, "--ranks", 2)
    assert f"Every byte came back: {len(slides[1])} patches.\n" in result.stdout, result.stderr
    assert 'skipped "empty.png"' in result.stderr
    assert result.returncode == 1


@pytest.mark.parametrize(("fault", "cause"), [("bit", "differs from"), ("step", "lacks its patch")])
def test_the_check_notices_one_wrong_bit_or_step(module, labelled, tmp_path, fault, cause):
    with sw.open(labelled) as ds, sw.open(tmp_path / "out.sw", "w", sync="none") as out:
        out.attrs.update(ds.attrs)
        for (patch,) in (step.values() for step in ds.steps):
            pixels = patch[...]
            pixels[-1, -1, -1] ^= patch.step == 8
            if patch.step != 8 or fault == "bit":
                with out.step():
                    out.write(patch.name, pixels, attrs=patch.attrs)
    with pytest.raises(module("check").WrongError, match=cause):
        module("check").check(labelled.with_suffix(""), tmp_path / "out.sw", tmp_path)


def test_too_little_disk_is_refused_before_the_run(module, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=10**9))
    monkeypatch.setattr("sys.argv", ["demo", "--full"])
    with pytest.raises(OSError, match=r"needs 9\.4 GB, but .* has 1\.0 GB free"):
        module("run").run(module("run").parse_arguments(), tmp_path)
    assert list(tmp_path.iterdir()) == []
