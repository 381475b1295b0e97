import re

import numpy as np

import stepwell as sw
from programs import ROOT, run

JOB = ROOT / "examples" / "adios2" / "write_patches.py"
DATASET = "clinical_patches/npArray.bp"


def assert_whole(patches, side):
    with sw.open(DATASET) as ds:
        assert ds.info.params["buffer_size"] == 20 * 2**20
        assert [list(step) for step in ds.steps] == [[f"{i}_slide.png"] for i in range(patches)]
        for index in range(patches):
            patch = np.random.default_rng(index).integers(256, size=(side, side, 3), dtype="u1")
            assert np.array_equal(ds.read(f"{index}_slide.png"), patch)


def test_the_job_stores_every_patch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(JOB, 1100, 9, ranks=2)
    assert result.returncode == 0, result.stderr
    assert_whole(1100, 9)


def test_its_wrong_split_is_refused_and_the_manuals_fix_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(JOB, 2, 512, ranks=3)
    assert result.returncode != 0
    assert (
        'rank 1, variable "0_slide.png": count is (170, 512, 3), but the value has shape '
        "(171, 512, 3)"
    ) in result.stderr
    assert len(sw.open(DATASET).steps) == 0

    manual = (ROOT / "docs" / "adios2.md").read_text()
    fix = re.search(r"^top, height = stepwell.split.*\n.*\n", manual, re.MULTILINE)[0]
    fix = "; ".join(["import stepwell", *fix.splitlines()])
    fixed = tmp_path / "fixed.py"
    fixed.write_text(re.sub(r"rows = patch.*", fix, JOB.read_text()))
    result = run(fixed, 2, 512, ranks=3)
    assert result.returncode == 0, result.stderr
    assert_whole(2, 512)
