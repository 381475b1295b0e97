"""ADIOS2's settings where they need the command, Python or an engine that is loaded."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import stepwell as sw
from harness import complaint, strict_json, text_of

XML = """<adios-config>
  <io name="fields">
    <engine type="BP4">
      <parameter key="MaxBufferSize" value="20Mb"/><parameter key="Profile" value="Off"/>
    </engine>
  </io>
  <io name="plain">
    <engine type="HDF5"/>
    <variable name="T[0]">
      <operation type="blosc"><parameter key="compressor" value="zstd"/></operation>
    </variable>
  </io>
  <io name="wan"><engine type="DataMan"/></io>
</adios-config>"""


@pytest.fixture(autouse=True)
def adios2_xml(scratch_folder):
    Path("adios2.xml").write_text(XML)


def test_params_shows_one_io_and_what_it_ignores():
    settings = strict_json(text_of("params", "adios2.xml", "--io", "fields"))
    assert (settings["buffer_size"], settings["adios2"]) == (20 << 20, {"ignored": ["Profile"]})
    assert '"fields", "plain", "wan"' in complaint("params", "adios2.xml")
    assert 'no IO "field"' in complaint("params", "adios2.xml", "--io=field")
    assert 'line 13: IO "wan"' in complaint("params", "adios2.xml", "--io=wan")


def test_python_names_the_io_also_for_the_environments_file(monkeypatch):
    monkeypatch.setenv("STEPWELL_CONFIG", os.path.abspath("adios2.xml"))
    with sw.open("run", "w", io="plain") as out, out.step():
        out.write("T[0]", np.zeros(1 << 20))
    assert Path("run").read_bytes().startswith(b"\x89HDF")
    assert os.path.getsize("run") < 1 << 20
    with sw.open("run", io="fields") as dataset, pickle.loads(pickle.dumps(dataset)) as copy:
        assert len(copy.steps) == 1
    with pytest.raises(sw.ArgumentError, match="io must be"):
        sw.open("run", io="a\0b")


@pytest.mark.parametrize(
    ("path", "given", "engine"),
    [
        ("a.h5", None, "hdf5"),
        ("a.h5", "File", "hdf5"),
        ("a.h5", "BP5", "flush"),
        ("a", "", "flush"),
    ],
)
def test_the_engine_file_goes_by_the_extension(path, given, engine):
    with sw.open(path, "w", adios2={"engine": given}) as out:
        assert out.params["engine"] == engine
