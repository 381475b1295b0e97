"""Writing to a bucket keeps the promises of writing to a disk."""

import contextlib
import hashlib
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from compare import check_library, check_plain_reader
from golden_stories import GOLDEN, NATIVE, numbered_steps
from mock_server import Reply, s3_error
from numbered import check_steps, field, put_step, write_steps
from stories import Epoch, play

import stepwell as sw

HERE = Path(__file__).parent
MIB = 1 << 20


@contextlib.contextmanager
def running(code, *arguments, ranks=0):
    """A program that has all of `numbered`, and `sys`."""
    launcher = [HERE.parents[1] / "scripts/mpirun", "-n", str(ranks)] if ranks else []
    program = [sys.executable, "-c", f"import sys\nfrom numbered import *\n{code}"]
    command = ["timeout", "--foreground", "200", *launcher, *program] if ranks else program
    with subprocess.Popen(
        [*command, *map(str, arguments)], cwd=HERE, stdout=subprocess.PIPE, text=True
    ) as process:
        watch = threading.Timer(240, process.kill)
        watch.start()
        try:
            yield process
        finally:
            watch.cancel()
            process.kill()


@pytest.fixture
def url(direct, folder):
    return f"s3://{folder}"


def test_modes(url, server, folder):
    with pytest.raises(sw.NoDatasetError):
        sw.open(url)
    write_steps(url, "x", range(3), writer=1)
    with pytest.raises(sw.ExistsError):
        sw.open(url, "x")
    write_steps(url, "a", range(3, 5), writer=2)
    assert check_steps(url) == [1, 1, 1, 2, 2]
    with sw.open(url) as before:
        write_steps(url, "a", range(2, 4), writer=3, restart_at=2)
        with pytest.raises(sw.RewoundError):
            before.refresh()
    assert check_steps(url) == [1, 1, 3, 3]
    write_steps(url, "w", range(1), writer=4)
    assert check_steps(url) == [4]
    assert sum(server.sizes(folder).values()) < 2 * field(0).nbytes


def test_a_replacement_keeps_the_old_dataset_until_it_has_a_step(url, server, folder):
    write_steps(url, "w", range(2), writer=1)
    server.request("PUT", f"{folder}/notes.txt", b"mine")
    names = set(server.sizes(folder))
    with pytest.raises(KeyError), sw.open(url, "w"):
        assert check_steps(url) == [1, 1]
        raise KeyError
    assert check_steps(url) == [1, 1]
    assert set(server.sizes(folder)) == names
    with sw.open(url, "w") as out:
        put_step(out, 0, writer=2)
        out.sync()
        assert check_steps(url) == [2]
    assert check_steps(url) == [2]
    assert server.request("GET", f"{folder}/notes.txt") == b"mine"


def test_a_folder_of_other_objects_is_not_written_into(url, server, folder):
    server.request("PUT", f"{folder}/catalog", b"mine")
    with pytest.raises(sw.Error):
        sw.open(url, "w")
    assert server.sizes(folder) == {"catalog": 4}


def test_a_follower_sees_each_step_once_it_is_synced(url):
    with sw.open(url, "w") as out:
        put_step(out, 0)
        out.sync()
        ds = sw.open(url)
        for step in (1, 2):
            put_step(out, step)
            out.sync()
            assert np.array_equal(ds.wait(step, timeout=30)["field"], field(step))
    with ds, pytest.raises(sw.ClosedError):
        ds.wait(3, timeout=30)


def test_retention_deletes_objects(url, server, folder):
    with sw.open(url, "w", retain_steps=3, sync="step") as out:
        for step in range(24):
            put_step(out, step, size=40_000)
            if step % 8 == 7:
                assert sum(server.sizes(folder).values()) < 8 * 320_000
    write_steps(url, "a", range(24, 26))
    with sw.open(url) as ds:
        assert (ds.first_step, len(ds.steps)) == (23, 26)
        assert np.array_equal(ds.read("field", step=23), field(23, size=40_000))
        assert np.array_equal(ds.read("field"), field(25))


@pytest.mark.parametrize("name", ["segments.sw", "dropped.sw"])
def test_an_uploaded_golden_dataset_takes_more_steps(name, url, server, folder, tmp_path):
    server.upload(GOLDEN / name, folder)
    more = [Epoch(numbered_steps(0, 2, "new"))]
    play(url, more)
    check_library(url, NATIVE[name]() + more)
    server.download(folder, tmp_path / name)
    check_plain_reader(tmp_path / name, NATIVE[name]() + more)


def test_a_dataset_without_segments_can_be_replaced_but_not_appended_to(url, server, folder):
    server.upload(GOLDEN / "history.sw", folder)
    with pytest.raises(sw.UnsupportedError, match="stepwell copy"):
        sw.open(url, "a")
    check_library(url, NATIVE["history.sw"]())
    write_steps(url, "w", range(1))
    assert check_steps(url) == [0]


def test_ranks_write_and_append(url, server, folder, tmp_path):
    code = """
from mpi4py import MPI
world = MPI.COMM_WORLD
write_steps(sys.argv[1], "w", range(2), 9, comm=world)
write_steps(sys.argv[1], "w", range(4), 1, 200_000, comm=world, max_shard_size="1MiB")
write_steps(sys.argv[1], "a", range(3, 6), 2, comm=world, restart_at=3, sync="step")
"""
    with running(code, url, ranks=3) as job:
        assert job.wait() == 0
    write_steps(url, "a", [6], writer=3)
    server.download(folder, tmp_path / "copy")
    assert check_steps(url) == check_steps(tmp_path / "copy") == [1, 1, 1, 2, 2, 2, 3]


def test_a_refused_upload_on_one_rank_fails_the_sync_on_all(relay, folder):
    code = """
from mpi4py import MPI
out = sw.open(sys.argv[1], "a", comm=MPI.COMM_WORLD)
put_step(out, 2)
for call in out.sync, out.close:
    try:
        call()
    except sw.Error as error:
        print("refused" if "403" in str(error) else error, flush=True)
"""
    url = f"s3://{folder}"
    write_steps(url, "w", range(2))
    refusal = s3_error(403, "AccessDenied")
    relay.hook = lambda r: refusal if r.method == "PUT" and "shard.1" in r.path and r.body else None
    with running(code, url, ranks=2) as job:
        assert job.stdout.read().count("refused") >= 2
        assert job.wait() == 0
    relay.hook = lambda request: None
    assert check_steps(url) == [0, 0]
    write_steps(url, "a", [2], writer=1)
    assert check_steps(url) == [0, 0, 1]


@pytest.mark.parametrize("mode", "wa")
def test_a_second_writer_is_refused(mode, url):
    with sw.open(url, "w") as out:
        put_step(out, 0, writer=1)
        out.sync()
        with pytest.raises(sw.LockedError):
            sw.open(url, mode)
        put_step(out, 1, writer=1)
    assert check_steps(url) == [1, 1]


def test_of_writers_that_open_together_one_wins(proxy, folder):
    proxy.set(latency=0.01)
    url, barrier = f"s3://{folder}", threading.Barrier(4)

    def attempt(writer):
        barrier.wait(60)
        try:
            out = sw.open(url, "a")
        except sw.LockedError:
            barrier.wait(120)
            return None
        with out:
            barrier.wait(120)
            put_step(out, 0, writer)
        return writer

    with ThreadPoolExecutor(4) as pool:
        winners = [writer for writer in pool.map(attempt, range(4)) if writer is not None]
    assert check_steps(url) == winners and len(winners) == 1


def test_a_writer_that_was_displaced_overwrites_nothing(url, server, folder):
    first = sw.open(url, "w")
    put_step(first, 0, writer=1)
    first.sync()
    server.request("DELETE", f"{folder}/writer.claim")
    write_steps(url, "a", [1, 2], writer=2)
    with pytest.raises(sw.Error, match="another writer"), first:
        put_step(first, 1, writer=1)
        first.sync()
    assert check_steps(url) == [1, 2, 2]


def test_a_server_that_ignores_conditions_is_not_written_to(relay, server, folder):
    def drop_conditions(request):
        """Both are signed, so the put is made anew."""
        if request.method == "PUT":
            server.request("PUT", request.path[1:], request.body)
            return Reply(200, headers={"ETag": f'"{hashlib.md5(request.body).hexdigest()}"'})

    relay.hook = drop_conditions
    with pytest.raises(sw.UnsupportedError, match="ignores If-"):
        sw.open(f"s3://{folder}", "w")
    assert not server.sizes(folder)


def test_only_native_datasets_in_buckets_can_be_written(url, server, folder):
    with pytest.raises(sw.UnsupportedError, match="s3://"):
        sw.open(f"{server.endpoint}/public/new.sw", "w")
    with pytest.raises(sw.UnsupportedError):
        sw.open(url, "w", engine="hdf5")
    assert not server.sizes(folder)


def test_a_forked_child_leaves_the_writer_alone(url):
    code = """
import os
with sw.open(sys.argv[1], "w") as out:
    put_step(out, 0)
    if (child := os.fork()) == 0:
        try:
            put_step(out, 1, writer=7)
        except sw.Error:
            sys.exit(0)
        sys.exit(1)
    assert os.waitpid(child, 0)[1] == 0
    put_step(out, 1)
"""
    with running(code, url) as job:
        assert job.wait() == 0
    assert check_steps(url) == [0, 0]


ENDLESS = """
url, mode, writer, restart = sys.argv[1], sys.argv[2], int(sys.argv[3]), eval(sys.argv[4])
print("ready", flush=True)
with sw.open(url, mode, max_shard_size="64KiB", restart_at=restart) as out:
    while True:
        put_step(out, out.step_index, writer)
        if out.step_index % 3 != 1:
            out.sync()
            print(out.step_index, flush=True)
"""


@pytest.mark.parametrize("kills", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_kills_lose_no_synced_step(kills, url):
    rng = random.Random(kills)
    write_steps(url, "w", range(2), max_shard_size="64KiB")
    before = [0, 0]
    for writer in range(1, kills + 1):
        mode = "w" if writer % 4 == 0 else "a"
        restart = rng.randrange(len(before) + 1) if writer % 4 == 2 else None
        with running(ENDLESS, url, mode, writer, restart) as job:
            assert job.stdout.readline() == "ready\n"
            lines = [job.stdout.readline() for _ in range(rng.choice([0, 1, 1, 2]))]
            time.sleep(rng.uniform(0, 0.25))
            assert job.poll() is None
            job.kill()
            lines += job.stdout.readlines()
        kept = [] if mode == "w" else before[:restart]
        after = check_steps(url)
        if lines or after != before:
            assert after == kept + [writer] * (len(after) - len(kept))
            assert len(after) >= max([mode == "w", *map(int, lines)])
        before = after


@pytest.mark.parametrize("mebibytes", [96, pytest.param(2048, marks=pytest.mark.slow)])
def test_memory_and_the_spool_stay_bounded(mebibytes, proxy, server, folder, monkeypatch):
    """The server is slower than the writer, which must then wait."""
    code = """
import os, pathlib, re
def spooled():
    sizes = []
    for path in pathlib.Path("/proc/self/fd").iterdir():
        try:
            sizes.append(path.stat().st_size if "(deleted)" in os.readlink(path) else 0)
        except FileNotFoundError:
            pass
    return sum(sizes)
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
values, most = np.ones(1 << 20, "u1"), 0
with sw.open(sys.argv[1], "w", max_shard_size="2MiB") as out:
    for step in range(int(sys.argv[2])):
        with out.step():
            out.write("x", values)
        most = max(most, spooled())
        early = peak() if step <= 24 else early
print(most, peak() - early)
"""
    monkeypatch.setenv("STEPWELL_UPLOADS", "4")
    proxy.set(latency=0.02)
    with running(code, f"s3://{folder}", mebibytes) as job:
        spool, growth = map(int, job.stdout.read().split())
    assert 0 < spool < 16 * MIB and growth < 8 * MIB
    with sw.open(f"s3://{folder}") as ds:
        assert len(ds.steps) == mebibytes and ds["x"][:, -1].all()
    server.rclone("purge", f"s3:{folder}")
