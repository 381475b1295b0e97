"""--force replaces only what nobody writes, keeps its permissions, and always leaves one output."""

import errno
import itertools
import json
import os
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import h5py
import pytest

import stepwell as sw
from harness import COMMAND, TIMEOUT, complaint, contents, files_in, run, save

ROOT = Path(__file__).resolve().parents[2]


def mishap(**settings: object) -> dict[str, str]:
    """The environment for mishap.c."""
    named = {f"MISHAP_{key.upper()}": str(value) for key, value in settings.items()}
    return {**os.environ, **named, "LD_PRELOAD": str(ROOT / "build/tools/mishap.so")}


def modes(path: str) -> tuple[int, set[int]]:
    inside = Path(path).iterdir() if Path(path).is_dir() else ()
    return os.stat(path).st_mode & 0o7777, {file.stat().st_mode & 0o7777 for file in inside}


@pytest.mark.parametrize("locks", [True, False])
@pytest.mark.parametrize(("name", "engine"), [("out.sw", "flush"), ("out.h5", "hdf5")])
@pytest.mark.parametrize("mode", ["w", "a"])
def test_a_live_output_is_spared(name: str, engine: str, mode: str, locks: bool) -> None:
    save(x=1)
    run("convert", "run.sw", name)
    launcher = () if locks else (ROOT / "scripts/limited", ".")
    with sw.open(name, mode, engine=engine) as out:
        for step in range(2):
            before = files_in(".")
            said = complaint("convert", "run.sw", name, "--force", launcher=launcher)
            assert "a writer has it open" in said
            assert files_in(".") == before
            with out.step():
                out.write("y", step)
    with sw.open(name):
        run("convert", "run.sw", name, "--force", launcher=launcher)
    assert contents(name) == contents("run.sw")


def test_without_locks_a_live_replacement_with_a_long_name_is_spared() -> None:
    save(x=1)
    name = "long" * 30 + ".h5"
    run("convert", "run.sw", name)
    with sw.open(name, "w"):
        line = ["convert", "run.sw", name, "--force"]
        assert "a writer has it open" in complaint(*line, launcher=(ROOT / "scripts/limited", "."))


def test_an_output_goes_where_links_and_missing_folders_lead() -> None:
    save(x=1)
    os.symlink("far/away", "folder")
    os.symlink("folder/../out.sw", "link")
    expected = Path(os.path.realpath("missing/../link"))
    run("convert", "run.sw", "missing/../link")
    assert contents(str(expected)) == contents("run.sw")
    assert (sorted(os.listdir()), os.listdir("far")) == (
        ["far", "folder", "link", "run.sw"],
        ["out.sw"],
    )
    os.symlink("loop", "loop")
    assert "symbolic links" in complaint("convert", "run.sw", "loop/out.sw")


def test_replacing_a_dataset_follows_no_link_in_it() -> None:
    save(x=1)
    run("convert", "run.sw", "out.sw")
    Path("out.sw/shard.0").rename("kept")
    os.symlink("../kept", "out.sw/shard.0")
    run("convert", "run.sw", "out.sw", "--force")
    assert sorted(os.listdir()) == ["kept", "out.sw", "run.sw"]


@pytest.mark.parametrize("name", ["out.sw", "out.h5"])
def test_access_lists_are_kept(name: str) -> None:
    save(x=1)
    run("convert", "run.sw", name)
    # The owner, user 12345, the group, the mask and everyone: a tag, rights and an id for each.
    entries = [(1, 7, -1), (2, 5, 12345), (4, 0, -1), (16, 5, -1), (32, 0, -1)]
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(name, "system.posix_acl_access", rights)
    except OSError as error:
        pytest.skip(f"access lists cannot be used here: {error}")
    run("convert", "run.sw", name, "--force")
    assert os.getxattr(name, "system.posix_acl_access") == rights
    sw.open(name, "w").close()
    assert os.getxattr(name, "system.posix_acl_access") == rights


@pytest.mark.parametrize("swmr", [False, True])
def test_a_file_that_h5py_writes_is_spared(swmr: bool) -> None:
    save(x=1)
    with h5py.File("out.h5", "w", libver="latest" if swmr else None) as file:
        if swmr:
            file.swmr_mode = True
        assert "has it open" in complaint("convert", "run.sw", "out.h5", "--force")
        line = ["dump", "run.sw", "x", "-o", "out.h5", "--format", "npy", "--force"]
        assert "has it open" in complaint(*line)
    with h5py.File("out.h5"):
        run("convert", "run.sw", "out.h5", "--force")


@pytest.mark.parametrize("flags", [True, False])
def test_permissions_are_kept(flags: bool) -> None:
    save(x=[1, 2])
    options = {"env": mishap(no_flags=int(not flags))}
    run("convert", "run.sw", "out")
    for file in Path("out").iterdir():
        file.chmod(0o600)
    Path("out").chmod(0o700)
    run("convert", "run.sw", "out", "--force", "--shards", 3, **options)
    assert modes("out") == (0o700, {0o600})
    for file in Path("out").iterdir():
        file.chmod(0o644)
    run("repair", "run.sw", "out", "--force", "--format", "hdf5", **options)
    assert modes("out") == (0o600, set())
    Path("out").chmod(0o640)
    run("convert", "run.sw", "out", "--force", "--format", "native", **options)
    assert modes("out") == (0o750, {0o640})
    assert sorted(os.listdir()) == ["out", "run.sw"]


@pytest.mark.parametrize(
    "line", ["convert run.sw o.h5", "dump run.sw x -o o.npy", "plot run.sw x -o o.png"]
)
def test_a_private_file_stays_private(line: str) -> None:
    save(x=[1, 2])
    Path(line.split()[-1]).touch(0o600)
    run(*line.split(), "--force")
    assert modes(line.split()[-1]) == (0o600, set())


@pytest.mark.parametrize("flags", [True, False])
@pytest.mark.parametrize("name", ["out.sw", "out.h5"])
def test_a_kill_at_any_move_leaves_the_old_output_or_the_new(name: str, flags: bool) -> None:
    save(x=1)
    save("old.sw", old=2)
    old, new, seen = contents("old.sw"), contents("run.sw"), []
    run("convert", "old.sw", f"pristine/{name}", *(["--shards", "2"] if name == "out.sw" else []))
    for call in itertools.count(1):
        output = str(Path(shutil.copytree("pristine", str(call)), name))
        environment = mishap(kill_at=call, no_flags=int(not flags))
        line = [COMMAND, "convert", "run.sw", output, "--force"]
        status = subprocess.run(line, env=environment, timeout=TIMEOUT, check=False).returncode
        seen.append(contents(output))
        assert seen[-1] in (old, new), call
        run("verify", output)
        if status != -signal.SIGKILL:
            break
        if not flags and call % 3 == 0:
            run("convert", "old.sw", output, "--force", env=mishap(no_flags=1))
            assert contents(output) == old
    assert (status, seen[0], seen[-1]) == (0, old, new)


@pytest.mark.parametrize("cause", [errno.EOPNOTSUPP, errno.ENOSYS, 524])
def test_folders_need_not_sync(cause: int) -> None:
    save(x=1)
    environment = mishap(folder_sync=cause)
    for name in ("new/out.sw", "out.h5", *(["out.bp"] if cause == errno.EOPNOTSUPP else [])):
        run("convert", "run.sw", name, env=environment)
    run("dump", "run.sw", "x", "-o", "out.npy", env=environment)
    assert contents("new/out.sw") == contents("out.h5") == contents("run.sw")


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("convert run.sw out.sw", "shard.0"),
        ("convert run.sw out.h5", "out.h5"),
        ("dump run.sw x -o out.npy", "out.npy"),
    ],
)
def test_a_failure_at_close_leaves_no_output(line: str, file: str) -> None:
    save(x=1)
    assert "quota" in complaint(*line.split(), env=mishap(close=file))
    assert os.listdir() == ["run.sw"]


@pytest.mark.parametrize("config", [{"restart_at": 1}, {"outputs": {"*": {"restart_at": 1}}}])
def test_a_restart_in_the_environment_hurts_no_command(heat: object, config: object) -> None:
    Path("io.json").write_text(json.dumps(config))
    environment = {**os.environ, "STEPWELL_CONFIG": "io.json"}
    before = files_in("run.sw")
    for line in ("ls run.sw", "verify run.sw"):
        run(*line.split(), env=environment)
    for line in ("convert run.sw out.sw", "repair run.sw out.h5"):
        assert "restart_at" in complaint(*line.split(), env=environment)
        run(*line.split(), "--config", "io.json")
    assert files_in("run.sw") == before
    assert contents("out.sw") == contents("out.h5") == contents("run.sw")
