"""The C conformance suite, with its datasets in a bucket."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NAMES = [path.stem for path in sorted((ROOT / "tests/conformance").glob("test_*.c"))]
# One takes gigabytes, and the other renames a folder, which no bucket can.
LEFT_OUT = ["test_huge", "test_arrival"]
QUICK = [("test_modes", "plain"), ("test_steps", "plain")]
# For each: the engine's parameter file, what is added to it, and the abilities that it then lacks.
# A reader sees only the steps that were synced.
SETTINGS = {
    "plain": ("flush", {}, ["follow"]),
    "synced": ("flush-small-zstd", {"sync": "step"}, []),
}


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        pytest.param(name, kind, marks=[] if (name, kind) in QUICK else pytest.mark.slow)
        for name in NAMES
        for kind in SETTINGS
        if name not in LEFT_OUT
    ],
)
def test_conformance(name, kind, direct, folder, tmp_path):
    engine, more, lacking = SETTINGS[kind]
    params = json.loads((ROOT / f"tests/engines/{engine}.json").read_text())
    (tmp_path / "params.json").write_text(json.dumps(params | more))
    subprocess.run(
        [ROOT / "build/tests" / name, tmp_path / "params.json", *lacking],
        env=os.environ | {"STEPWELL_TEST_URL": f"s3://{folder}/"},
        check=True,
        timeout=1800,
    )
