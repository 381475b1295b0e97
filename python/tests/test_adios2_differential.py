"""The same scripts under the real ADIOS2 and under stepwell.adios2.

ADIOS2_PYTHON names an interpreter with another ADIOS2. Only one up to 2.9 has `adios2.open`.
"""

import importlib.util
import json
import os
import subprocess
import sys

import adios2_scripts
import pytest
from support import TIMEOUT

import stepwell.adios2


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    python = os.environ.get("ADIOS2_PYTHON")
    if not python and not importlib.util.find_spec("adios2"):
        pytest.skip("needs the adios2 package")
    command = [python or sys.executable, adios2_scripts.__file__, "adios2"]
    folder = tmp_path_factory.mktemp("real")
    return json.loads(subprocess.check_output(command, cwd=folder, timeout=TIMEOUT))


@pytest.mark.parametrize("name", adios2_scripts.SCRIPTS)
def test_a_script_sees_the_same_as_under_adios2(real, name, tmp_path, monkeypatch):
    expected = real["seen"][name]
    if expected is None or (real["old"] and "BP5" in name):
        pytest.skip("this generation of ADIOS2 lacks the API, or a finished BP5")
    monkeypatch.chdir(tmp_path)
    seen = adios2_scripts.results(stepwell.adios2, name)
    if real["old"]:  # Where the generations differ, the present one is followed.
        for label in filter(lambda label: label.startswith(("listing ", "steps ")), list(seen)):
            del seen[label], expected[label]
    assert seen == expected


def test_every_method_of_adios2_is_there(real):
    assert real["methods"]
    assert set(real["methods"]) - adios2_scripts.methods(stepwell.adios2) == set()


def test_there_is_no_method_that_adios2_lacks(real):
    if real["old"]:
        pytest.skip("it lacks the snake_case API")
    # Here ADIOS and Adios have each other's methods, and File is of the older generation.
    older = "File.", "bindings."
    ours, theirs = (
        {name.replace("Adios.", "ADIOS.") for name in names if not name.startswith(older)}
        for names in (adios2_scripts.methods(stepwell.adios2), real["methods"])
    )
    assert ours - theirs == set()
