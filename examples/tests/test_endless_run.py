import re

import stepwell as sw
from programs import ROOT, run

PROGRAM = ROOT / "examples" / "endless" / "endless.py"


def test_two_runs_keep_the_newest_steps_in_the_same_space(tmp_path):
    line = [PROGRAM, tmp_path / "run.sw", "--steps", 1000, "--keep", 200, "--segment", "128KiB"]
    said = run(*line).stdout + run(*line).stdout
    assert said.endswith("2,000 steps, of which the first 1,800 are dropped\n")
    sizes = [float(size) for size in re.findall(r"([\d.]+) MiB on disk", said)]
    assert len(sizes) == 10 and 0.4 <= min(sizes) <= max(sizes) <= 1.2  # of 4.3 MiB written
    with sw.open(tmp_path / "run.sw") as ds:
        events = [step for step in range(2000) for _ in range(step % 4)]
        assert ds["events"].rows[2700:].tolist() == events[2700:]
