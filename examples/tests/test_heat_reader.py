"""mpi_tests/check_heat.py checks the numbers; this is the reader on what is left of a run."""

import shutil
import subprocess

import numpy as np

import stepwell as sw
from programs import ROOT


def test_it_starts_at_the_oldest_kept_step_and_tells_of_a_writer_that_died(tmp_path):
    out = sw.open(tmp_path / "plate.sw", "w", max_shard_size="1MiB", retain_steps=2, sync="step")
    out.attrs["title"] = "a plate"
    for step in range(5):
        with out.step():
            out.write("T", np.full((2, 2), float(step)))
    # A copy has no writer, and was never closed.
    shutil.copytree(tmp_path / "plate.sw", tmp_path / "copy.sw")
    out.close()
    reader = [ROOT / "scripts/mpirun", "-n", "1", ROOT / "build/examples/heat/heat_read"]
    done = subprocess.run(
        [*reader, tmp_path / "copy.sw"], capture_output=True, text=True, timeout=120, check=True
    )
    said = [line.partition(":")[0] for line in done.stdout.splitlines()]
    with sw.open(tmp_path / "copy.sw") as ds:
        assert ds.first_step > 0
        assert said == ["a plate", *(f"step {step}" for step in range(ds.first_step, 5))]
    assert "without closing" in done.stderr
