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
def test_each_pass_gives_every_patch_once_in_the_seeded_order(patch_loader, labelled, start):
    loader = patch_loader.Loader(patch_loader.Patches(labelled), 4, 2, start, seed=5)
    random = np.random.default_rng(5)
    with sw.open(labelled) as ds:
        names = list(ds)
        for _ in range(2):
            items = [item for batch in loader for item in zip(*batch, strict=True)]
            for (pixels, label), index in zip(items, random.permutation(18), strict=True):
                patch = ds.read(names[index])
                np.testing.assert_allclose(np.moveaxis(pixels, 0, 2) * 255, patch, rtol=1e-6)
                assert loader.patches.classes[label] == ds[names[index]].attrs["label"]


def test_patches_of_any_form_and_without_labels_are_items(patch_loader, dataset):
    patches = patch_loader.Patches(dataset)
    with sw.open(dataset) as ds:
        for index, name in enumerate(ds):
            patch, (pixels, label) = np.atleast_3d(ds.read(name)), patches[index]
            white = {"uint8": 255, "uint16": 65535, "float32": 1}[patch.dtype.name]
            np.testing.assert_allclose(np.moveaxis(pixels, 0, 2) * white, patch, rtol=1e-6)
            assert patches.classes[label] == ""


def test_the_program_sees_the_patches_of_a_label_in_each_epoch(labelled):
    result = run(LOADER / "patch_loader.py", labelled, "--label", "tumour", "--workers", 1)
    assert result.stdout.count(": 12 patches, means {'tumour'") == 2, result.stderr
