"""Everything works in a folder without mmap, locks, fallocate, O_DIRECT and sync_file_range, and a
real failure there names the file, the call and the cause."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import h5py
import jobs
import numpy as np
import pytest

import stepwell as sw

ROOT = Path(__file__).resolve().parents[2]
JOBS = [sys.executable, jobs.__file__]
COMMAND = ROOT / "build/tools/stepwell"
KERNEL_ENOTSUPP = 524
TRIED = {"fcntl", "flock", "O_DIRECT", "sync_file_range", "renameat2", "link"}


class Folder:
    def __init__(self, parent):
        self.path, self.log = parent / "limited", parent / "refused"
        self.path.mkdir()
        self.log.touch()

    def run(self, *command, status=0, **env):
        result = subprocess.run(
            list(map(str, [ROOT / "scripts/limited", self.path, *command])),
            cwd=self.path,
            env={**os.environ, "STEPWELL_CONFIG": "", "LIMITED_LOG": str(self.log), **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=150,
        )
        assert result.returncode == status, result.stderr
        return result

    def refused(self):
        return set(self.log.read_text().split())


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_the_folder_really_lacks_the_calls(folder):
    code = """if True:
        import ctypes, fcntl, mmap, os
        libc, fd = ctypes.CDLL(None), os.open("file", os.O_RDWR | os.O_CREAT)
        os.write(fd, b"x")
        zero, one = ctypes.c_long(0), ctypes.c_long(1)
        assert libc.fallocate(fd, 0, zero, one) == libc.sync_file_range(fd, zero, one, 0) == -1
        for call in ("mmap.mmap(fd, 1)", "fcntl.flock(fd, 2)", "fcntl.lockf(fd, 2)",
                     "os.posix_fallocate(fd, 0, 1)", "os.open('file', os.O_DIRECT)"):
            try:
                eval(call)
            except OSError as error:
                print(error.errno)
    """
    assert folder.run(sys.executable, "-c", code).stdout.split() == [str(errno.EINVAL)] * 5


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_engine_writes_appends_and_is_followed(folder, ranks):
    mpirun = [ROOT / "scripts/mpirun", "--timeout", 120, "-n", ranks] if ranks > 1 else []
    folder.run(*mpirun, *JOBS, "parallel_lives" if mpirun else "lives", folder.path)
    assert folder.refused() - {"fallocate"} == TRIED  # which is tried only on ext4 and XFS
    for name in jobs.SETTINGS:
        with sw.open(folder.path / name) as ds:
            assert len(ds.steps) == 4
            for step in ds.steps:
                jobs.check_step(step)
    with h5py.File(folder.path / "hdf5") as file:
        assert np.array_equal(file["Step3/field"], jobs.field(3))


def test_every_way_of_refusing_a_call_is_understood(folder):
    causes = [errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOLCK, errno.EPERM, KERNEL_ENOTSUPP]
    folder.run(*JOBS, "each_refusal", folder.path, *causes)
    assert folder.refused() >= TRIED


def test_a_failed_write_back_is_reported_whatever_its_cause(folder):
    job = [*JOBS, "each_refusal", folder.path, errno.ESTALE]
    result = folder.run(*job, status=1, LIMITED_ALLOW="fcntl")
    assert 'sync_file_range failed on file "shard.0"' in result.stderr


def test_a_file_is_created_with_links_where_only_rename_flags_are_lacking(folder):
    folder.run(*JOBS, "each_refusal", folder.path, errno.EINVAL, LIMITED_ALLOW="link")
    assert sorted(os.listdir(folder.path)) == ["direct-22", "hdf5-22"]


def test_real_failures_name_the_file_the_call_and_the_cause(folder):
    cases = {
        "flush a open": 'open failed on "',
        "flush a fcntl": 'fcntl lock failed on file "header"',
        "flush a pread": 'pread failed on file "',
        "flush a pwrite": 'pwrite failed on file "',
        "flush a ftruncate": 'ftruncate failed on file "',
        "flush a sync_file_range": 'sync_file_range failed on file "shard.0"',
        "flush a fdatasync": 'fdatasync failed on file "',
        "flush w fsync": 'fsync failed on "."',
        "flush read open": 'open failed on "',
        "flush read pread": 'pread failed on file "header"',
        "hdf5 a fcntl": "fcntl lock failed on the file",
        "hdf5 w fsync": "fsync failed on the file's folder",
        **{
            f"hdf5 {action} {call}": f"{call} failed on the file"
            for action, calls in {
                "a": "open flock pread pwrite ftruncate fdatasync",
                "w": "open pread pwrite",
                "read": "open pread",
            }.items()
            for call in calls.split()
        },
    }
    results = json.loads(folder.run(*JOBS, "failures", folder.path, *cases).stdout)
    assert list(results) == list(cases)
    for case, (kind, cause, message) in results.items():
        assert issubclass(getattr(sw, kind, OSError), OSError) and cause == errno.EIO, message
        for part in (case.replace(" ", "-"), cases[case], os.strerror(errno.EIO)):
            assert part in message


def test_the_command_works(folder):
    with sw.open(folder.path / "in.sw", "w", sync="none") as out:
        jobs.write_step(out)
    for line in (
        "convert in.sw out.h5",
        "convert out.h5 out.sw --shards 2",
        "convert in.sw out.sw --force",
        "repair out.sw repaired.sw",
        "reindex repaired.sw",
        "verify repaired.sw",
        "verify out.h5",
        "dump out.h5 field -o field.npy",
    ):
        folder.run(COMMAND, *line.split())
    assert np.array_equal(np.load(folder.path / "field.npy"), jobs.field(0))
    assert "note_0" in folder.run(COMMAND, "ls", "repaired.sw", "--follow").stdout
    assert json.loads(folder.run(COMMAND, "info", "out.sw", "--json").stdout)["writer"] == "closed"
    with sw.open(folder.path / "repaired.sw") as ds:
        jobs.check_step(ds.steps[0])


@pytest.mark.parametrize(("lacking", "allowed"), [("mmap", "fallocate"), ("fallocate", "mmap")])
def test_a_block_that_cannot_be_cut_is_converted(folder, tmp_path, lacking, allowed):
    """Its scratch file goes to TMPDIR, and where that is no better, the block stays in memory."""
    block = np.arange(33 * 2**18, dtype="u4")
    with sw.open(folder.path / "in.sw", "w", sync="none") as out, out.step():
        out.write("block", block, local=True)
    scratch = tmp_path if lacking == "mmap" else folder.path
    folder.run(
        COMMAND,
        "convert",
        "in.sw",
        "out.sw",
        "-z",
        "none",
        LIMITED_ALLOW=allowed,
        TMPDIR=str(scratch),
    )
    assert lacking in folder.refused()
    with sw.open(folder.path / "out.sw") as ds:
        assert np.array_equal(ds.read("block", block=0), block)
