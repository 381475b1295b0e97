"""`~` is the home folder in every path, and a URL is no path."""

import os
from pathlib import Path

import pytest
from support import refused

import stepwell as sw
from stepwell import adios2

xr = pytest.importorskip("xarray")


@pytest.fixture(autouse=True)
def _nothing_appears_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setenv("HOME", str(tmp_path))
    yield
    assert os.listdir() == []


@pytest.mark.parametrize("form", [str, os.fsencode, Path])
def test_a_tilde_is_the_home_folder(tmp_path, form):
    (tmp_path / "io.json").write_text('{"sync": "none"}')
    with sw.open(form("~/run"), "w", config=form("~/io.json")) as out, out.step():
        assert (out.params["sync"], out.path) == ("none", "~/run")
        out.write("v", 1)
    sw.reindex(form("~/run"))
    with sw.open(form("~/run")) as ds, xr.open_dataset("~/run") as view:
        assert ds.read("v") == view.v.item() == 1
    io = adios2.Adios(form("~/io.json")).declare_io("io")
    adios2.Stream(io, form("~/other"), "w").close()
    assert (tmp_path / "run").is_dir() and (tmp_path / "other").is_dir()


@pytest.mark.parametrize("form", [str, Path, os.path.normpath])
def test_a_url_is_refused_even_after_it_lost_a_slash(form):
    url = form("gs://b/x.sw")
    for use in (
        lambda: sw.open(url, "w"),
        lambda: sw.open(url),
        lambda: xr.open_dataset(url, engine="stepwell"),
        lambda: adios2.Stream(url, "w"),
    ):
        with refused(sw.Error, "URL"):
            use()
