import importlib

import numpy as np
import pytest

import stepwell as sw
from programs import ROOT, run

LOADER = ROOT / "examples" / "loader"


@pytest.fixture
def patch_loader(monkeypatch):
    monkeypatch.syspath_prepend(LOADER)
    return importlib.import_module("patch_loader")


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")  # NumPy's idle threads
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_each_pass_gives_every_patch_once_in_the_seeded_order(patch_loader, dataset, start):
    loader = patch_loader.Loader(patch_loader.Patches(dataset), 3, 2, start, seed=5)
    random = np.random.default_rng(5)
    with sw.open(dataset) as ds:
        stored = [name for step in ds.steps for name in step]
        for _ in range(2):
            items = [item for batch in loader for item in zip(*batch, strict=True)]
            assert [name for _, name in items] == [
                stored[i] for i in random.permutation(len(stored))
            ]
            for pixels, name in items:
                patch = ds.read(name)
                white = {"uint8": 255, "uint16": 65535, "float32": 1}[patch.dtype.name]
                np.testing.assert_allclose(np.moveaxis(pixels, 0, 2) * white, patch, rtol=1e-6)


def test_dropped_steps_are_no_items(patch_loader, tmp_path):
    with sw.open(tmp_path / "run.sw", "w", max_shard_size="1MiB", retain_steps=2) as out:
        for name in "abcde":
            with out.step():
                out.write(name, np.zeros((1, 1, 3), "u1"))
    patches = patch_loader.Patches(tmp_path / "run.sw")
    assert [patches[index][1] for index in range(len(patches))] == ["d", "e"]


def test_the_program_sees_all_patches_in_each_epoch(dataset):
    result = run(LOADER / "patch_loader.py", dataset, "--start", "spawn", "--workers", 1)
    with sw.open(dataset) as ds:
        assert result.stdout.count(f": {len(ds.steps)} patches") == 2, result.stderr
