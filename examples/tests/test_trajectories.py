import numpy as np

import stepwell as sw
from programs import ROOT, run

PROGRAM = ROOT / "examples" / "trajectories" / "trajectories.py"


def test_runs_add_up_and_replay_notices_a_wrong_episode(tmp_path):
    path = tmp_path / "episodes.sw"
    assert run(PROGRAM, "log", path, "--episodes", 7).stdout == "7 episodes\n"
    assert run(PROGRAM, "log", path, "--episodes", 5).stdout == "12 episodes\n"
    assert run(PROGRAM, "replay", path).stdout == "12 episodes\n"
    with sw.open(path, "a") as out, out.step():
        out.write("episode_12/observations", np.zeros(3))
    assert "episode 12 has other observations" in run(PROGRAM, "replay", path).stderr
