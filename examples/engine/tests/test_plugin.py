"""Builds the example engine against an installed library, as a user would, and loads it by name."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import stepwell as sw

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("STEPWELL_BUILD", HERE.parents[2] / "build"))
SOURCE = (HERE.parent / "logbook.c").read_text()


def run(*command, source=None, **env):
    return subprocess.run(
        list(map(str, command)),
        input=source,
        env={**{k: v for k, v in os.environ.items() if not k.startswith("STEPWELL_")}, **env},
        stdout=subprocess.PIPE,
        text=True,
        timeout=120,
        check=True,
    ).stdout


class Installation:
    def __init__(self, root):
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
        (description,) = root.rglob("stepwell.pc")
        self.libdir = description.parents[1]
        self.flags = shlex.split(
            run(
                *("pkg-config", "--cflags", "--libs", "stepwell"),
                PKG_CONFIG_PATH=str(description.parent),
            )
        )
        self.program = root / "probe"
        (self.command,) = root.rglob("bin/stepwell")
        run("cc", HERE / "probe.c", "-o", self.program, *self.flags)

    def build(self, target, source=SOURCE):
        Path(target).parent.mkdir(exist_ok=True)
        options = ("-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-xc", "-")
        run("cc", *options, "-o", target, *self.flags, source=source)

    def probe(self, engine, *folders):
        path = {"STEPWELL_ENGINE_PATH": ":".join(map(str, folders))} if folders else {}
        return run(self.program, engine, LD_LIBRARY_PATH=str(self.libdir), **path).strip()

    def ask(self, *arguments, **params):
        """Return what the command prints as JSON, under these parameters."""
        Path("io.json").write_text(json.dumps(params))
        env = {"STEPWELL_ENGINE_PATH": "engines", "STEPWELL_CONFIG": "io.json"}
        return json.loads(run(self.command, *arguments, LD_LIBRARY_PATH=str(self.libdir), **env))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("installed"))


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log():
    return Path("run.sw/log.txt").read_text()


def test_it_is_loaded_by_name_and_its_dataset_is_read_without_it(installed, tmp_path):
    installed.build("engines/logbook.so")
    assert installed.probe("logbook", tmp_path / "engines") == "written"
    assert log() == "step 0: 1 blocks, 3 elements\nstep 1: 1 blocks, 3 elements\n"
    with sw.open("run.sw") as dataset:
        assert dataset["v"][:].tolist() == [[1, 2, 3]] * 2


DECLARING = SOURCE.replace(
    "const sw_engine sw_engine_plugin = {",
    """
    #include <unistd.h>
    static void fit_settings(const sw_settings *asked, sw_settings *settings) {
        settings->buffer_size = asked->buffer_size / 2;
    }
    static void fit_compression(sw_compression *compression) {
        compression->shuffle = false;
    }
    static sw_recognition recognise(const char *path) {
        char log[4096];
        snprintf(log, sizeof log, "%s/log.txt", path);
        return access(log, F_OK) == 0 ? sw_store_recognise(path) : SW_NOT_MINE;
    }
    const sw_engine sw_engine_plugin = {
        .keys = (const char *const[]){"buffer_size", "variables", NULL},
        .fit_settings = fit_settings,
        .fit_compression = fit_compression,
        .recognise = recognise,
    """,
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [(SOURCE, ("step", 2 << 20, True)), (DECLARING, ("close", 8 << 20, False))],
    ids=["nothing", "all"],
)
def test_the_settings_follow_what_it_declares(installed, source, expected):
    installed.build("engines/logbook.so", source)
    found = installed.ask(
        "params",
        engine="logbook",
        sync="step",
        buffer_size="16MiB",
        memory_limit="8MiB",
        variables={"v": {"compression": "lz4"}},
    )
    shuffle = found["variables"]["v"]["compression"]["shuffle"]
    assert (found["sync"], found["buffer_size"], shuffle) == expected


def test_it_reads_what_it_recognises_if_it_is_named(installed, tmp_path):
    def reader(**params):
        return installed.ask("info", "--json", "run.sw", **params)["engine"]

    installed.build("engines/logbook.so", DECLARING)
    installed.build("engines/silent.so")
    assert installed.probe("logbook", tmp_path / "engines") == "written"
    assert reader(engine="logbook") == "logbook"
    assert reader() == reader(engine="silent") == reader(engine="missing") == "flush"
    Path("run.sw/log.txt").unlink()
    assert reader(engine="logbook") == "flush"


def test_the_search_path_is_taken_in_order_and_before_the_library_s_folder(installed, tmp_path):
    for mark in ("first", "second", "beside"):
        source = SOURCE.replace('"logbook"', '"marked"').replace('"step %"', f'"{mark} %"')
        installed.build(f"{mark}/marked.so", source)
    shutil.copytree("beside", installed.libdir / "stepwell-engines", dirs_exist_ok=True)
    for folders, mark in (
        (["missing", "first", "second"], "first"),
        (["second", "first"], "second"),
        (["missing"], "beside"),
        ([], "beside"),
    ):
        assert installed.probe("marked", *(tmp_path / it for it in folders)) == "written"
        assert log().startswith(mark)


def test_the_working_folder_is_never_searched_unasked(installed):
    installed.build("logbook.so")
    installed.build("stepwell-engines/logbook.so")
    for folders in ([], [""], ["", "/nonexistent", ""]):
        message = installed.probe("logbook", *folders)
        assert "logbook" in message
        assert "STEPWELL_ENGINE_PATH" in message


def test_the_installed_hdf5_engine_needs_no_setting(installed):
    assert installed.probe("hdf5") == "written"
    assert Path("run.sw").read_bytes().startswith(b"\x89HDF")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (".abi = SW_ENGINE_ABI", ".abi = 999", "999"),
        (".abi = SW_ENGINE_ABI", ".abi = 1", "build it again"),
        ("const sw_engine sw_engine_plugin", "const sw_engine other", "sw_engine_plugin"),
        ("sw_store_flush(", "sw_store_gone(", "sw_store_gone"),
        ("SW_CAN_SEEK | ", "", "capabilities"),
    ],
    ids=[
        "a later ABI",
        "the ABI of 1.0.0",
        "no table",
        "a missing function",
        "in order but with no wait",
    ],
)
def test_an_unfit_plugin_is_refused_with_the_cause(installed, tmp_path, old, new, cause):
    declaration = "int sw_store_gone(void *, void *);\n"
    installed.build("engines/logbook.so", declaration + SOURCE.replace(old, new))
    assert cause in installed.probe("logbook", tmp_path / "engines")
    assert not Path("run.sw").exists()


@pytest.mark.parametrize(
    "name", ["sub/logbook", "./logbook", "../engines/logbook", "logbook.so", "{}"]
)
def test_a_name_that_is_a_path_loads_nothing(installed, tmp_path, name):
    noisy = SOURCE + '__attribute__((constructor)) static void tell(void) { puts("LOADED"); }'
    installed.build("engines/logbook.so", noisy)
    installed.build("engines/sub/logbook.so", noisy)
    folder = tmp_path / "engines"
    message = installed.probe(name.format(folder / "logbook"), folder)
    assert "path" in message
    assert "LOADED" not in message
    assert installed.probe("logbook", folder) == "LOADED\nwritten"
