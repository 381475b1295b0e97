"""SST's parameters mean on the drop-in what they do in real ADIOS2."""

import re
from pathlib import Path

import pytest

from sides import Side, run

SOURCE = Path(__file__).parent / "sst" / "scenes.cpp"
# Real SST listens on every interface, so it gets a network of its own.
ALONE = ["unshare", "--net", "--map-root-user", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]


def steps(*numbers: int) -> str:
    return "".join(f"{number}:sea{number // 4 * 4} " for number in numbers)


# What each scene's readers print, in order.
SCENES = {
    "slow_reader": [steps(0, 1, 2) + "end"],
    "late_reader": [steps(0, 5, 6, 7, 8) + "end"],
    "latest": ["early " + steps(4, 9) + "end"],
    "discard": ["early " + steps(0, 1, 5) + "end"],
    "round_robin": [steps(0, 2, 4) + "end", steps(1, 3, 5) + "end"],
    "on_demand": [steps(0, 1) + "end", steps(2, 3, 4, 5) + "end"],
    "killed_writer": [steps(0) + "error"],
    "large_step": [steps(0) + "end"],
    "no_writer": ["refused"],
}


def lines(output: str) -> list[str]:
    return sorted(line.strip() for line in output.splitlines())


@pytest.fixture(scope="module")
def rebuilt(ours: Side, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return ours.compile(SOURCE, output=tmp_path_factory.mktemp("sst") / "rebuilt")


@pytest.fixture(scope="module")
def prebuilt(real: Side, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return real.compile(SOURCE, output=tmp_path_factory.mktemp("sst") / "prebuilt")


@pytest.mark.parametrize("scene", SCENES)
def test_readers_get_the_steps_that_the_parameters_say(rebuilt: Path, scene: str) -> None:
    assert lines(run(rebuilt, scene, 0).stdout) == SCENES[scene]


@pytest.mark.slow
@pytest.mark.parametrize("scene", SCENES)
def test_real_sst_does_the_same(prebuilt: Path, scene: str) -> None:
    """But it loses attributes along with steps, and keeps less in reserve than its manual says."""
    expected = [steps(0, 7, 8) + "end"] if scene == "late_reader" else SCENES[scene]
    found = lines(run(*ALONE, prebuilt, scene, 1).stdout)
    assert re.sub(r":\w*", "", str(found)) == re.sub(r":\w*", "", str(expected))
