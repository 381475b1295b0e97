"""What a path and a parameter file mean to an open."""

import json

import h5py
import pytest
from runs import assert_steps, command, contents, field, write

import stepwell as sw


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def set_file(text, name="io.json"):
        (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        monkeypatch.setenv("STEPWELL_CONFIG", str(tmp_path / name))

    return set_file


def test_restart_at_for_every_output_is_refused(path, configure):
    write(path, 10)
    before = contents(path)
    configure({"restart_at": 8})
    with pytest.raises(sw.ParameterError, match=r'io\.json", line 1: .*under "outputs"'):
        sw.open(path, "a")
    assert contents(path) == before
    assert command("params", path.with_name("io.json")).returncode == 1
    assert_steps(path, [0] * 10)


def test_restart_at_for_one_output_counts_once(path, tmp_path, configure):
    other = tmp_path / "other.sw"
    write(path, 10)
    write(other, 10)
    configure({"outputs": {"run.sw": {"restart_at": 8}}})
    for spelling in (path, tmp_path / "." / "other.sw" / ".." / "run.sw"):
        write(spelling, 2, "a", mark=1)
    write(other, 1, "a", mark=1)
    assert_steps(path, [0] * 8 + [1] * 4)
    assert_steps(other, [0] * 10 + [1])


def test_restart_at_counts_once_from_any_file_and_always_from_code(path, tmp_path):
    write(path, 10)
    (tmp_path / "io.json").write_text('{"restart_at": 8}')
    for mark in (1, 2):
        write(path, 1, "a", mark=mark, config=tmp_path / "io.json")
    assert_steps(path, [0] * 8 + [1, 2])
    for mark in (3, 4):
        write(path, 1, "a", mark=mark, restart_at=8)
    assert_steps(path, [0] * 8 + [4])


def test_restart_at_in_code_counts_once_the_files_has_been_applied(path, configure):
    write(path, 10)
    configure({"outputs": {"run.sw": {"restart_at": 8}}})
    write(path, 5, "a", mark=1)
    write(path, 1, "a", mark=2, restart_at=9)
    assert_steps(path, [0] * 8 + [1, 2])


def test_append_after_steps_needs_the_program_to_name_its_io(path, configure):
    write(path, 10)
    key = '<parameter key="AppendAfterSteps" value="8"/>'
    configure(
        f'<adios-config><io name="f"><engine type="BP5">{key}</engine></io></adios-config>', "a.xml"
    )
    with pytest.raises(sw.ParameterError, match="restart_at"):
        sw.open(path, "a")
    for mark in (1, 2):
        write(path, 1, "a", mark=mark, io="f")
    assert_steps(path, [0] * 8 + [1, 2])


@pytest.mark.parametrize("url", ["gs://b/x.sw", "gs:/b/x.sw", "FTP://host/x.h5", "cache::gs://b/x"])
@pytest.mark.parametrize("mode", ["r", "w", "a"])
def test_a_url_is_never_a_local_path(tmp_path, monkeypatch, url, mode):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sw.UnsupportedError, match="URL"):
        sw.open(url, mode)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["./gs:/x.sw", "12:30/x.sw", "a:b.sw"])
def test_other_paths_with_a_colon_are_local(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(name, 1)
    assert_steps(tmp_path / name, [0])


@pytest.mark.parametrize("name", ["x.h5", "x.HDF5"])
def test_an_hdf5_extension_means_hdf5(tmp_path, name):
    write(tmp_path / name, 1)
    with h5py.File(tmp_path / name) as file:
        assert file["Step0/U"][:].tolist() == field(0).tolist()


@pytest.mark.parametrize(
    ("name", "engine"), [("x.dat", "hdf5"), ("x.sw", "hdf5"), ("x.h5", "flush")]
)
def test_an_append_goes_by_content(tmp_path, name, engine):
    write(tmp_path / name, 1, engine=engine)
    write(tmp_path / name, 1, "a", mark=1)
    assert_steps(tmp_path / name, [0, 1])
    with sw.open(tmp_path / name) as ds:
        assert ds.info.engine == engine


@pytest.mark.parametrize("name", ["run.sw", "run.h5"])
def test_a_path_through_a_missing_folder_reads_back(tmp_path, name):
    path = f"{tmp_path}/missing/../{name}"
    with sw.open(path, "w") as out, out.step():
        out.write("n", 7)
    with sw.open(path) as ds:
        assert ds.read("n") == 7
