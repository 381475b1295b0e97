"""Writing to a bucket keeps the promises of writing to a disk."""

import contextlib
import hashlib
import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xxhash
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
        watch = threading.Timer(240, process.terminate)
        watch.start()
        try:
            yield process
        finally:
            watch.cancel()
            process.terminate()  # which mpirun passes on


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


def test_retention_after_a_restart_keeps_what_other_ranks_have_added(url):
    """Rank 0 cuts their shards short, and must not go by those sizes later."""
    code = """
from mpi4py import MPI
params = dict(comm=MPI.COMM_WORLD, max_shard_size="64KiB", sync="step", retain_steps=4)
write_steps(sys.argv[1], "w", range(3), size=10_000, **params)
with sw.open(sys.argv[1], "a", restart_at=2, **params) as out:
    for step in range(2, 9):
        put_step(out, step, size=10_000)
        if out.rank == 0:
            with sw.open(sys.argv[1]) as ds:
                kept = [field(each.index, size=10_000) for each in ds.steps]
                assert np.array_equal(ds["field"][:], kept)
"""
    with running(code, url, ranks=2) as job:
        assert job.wait() == 0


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


@pytest.mark.parametrize("mode", "wxa")
def test_an_object_of_the_same_name_is_not_hidden(mode, server, folder, direct):
    server.request("PUT", folder, b"notes")
    with pytest.raises(sw.ExistsError, match="in the way"):
        sw.open(f"s3://{folder}", mode)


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
import os
url, mode, (writer, restart, ranks) = sys.argv[1], sys.argv[2], eval(sys.argv[3])
comm, victim = None, os.getpid()
if ranks:
    from mpi4py.MPI import COMM_WORLD as comm
    victim = comm.bcast(victim, writer % ranks)
say = lambda what: print(what, flush=True) if not comm or comm.rank == 0 else None
say(victim)
with sw.open(url, mode, comm=comm, max_shard_size="64KiB", restart_at=restart) as out:
    while True:
        put_step(out, out.step_index, writer, size=3000 * (1 + ranks))
        if out.step_index % 3 != 1:
            out.sync()
            say(out.step_index)
"""


@pytest.mark.parametrize(
    ("kills", "ranks"),
    [(4, 0), *(pytest.param(*each, marks=pytest.mark.slow) for each in [(100, 0), (40, 3)])],
)
def test_kills_lose_no_synced_step(kills, ranks, url):
    rng = random.Random(kills)
    write_steps(url, "w", range(2), max_shard_size="64KiB")
    before = [0, 0]
    for writer in range(1, kills + 1):
        mode = "w" if writer % 4 == 0 else "a"
        restart = rng.randrange(len(before) + 1) if writer % 4 == 2 else None
        with running(ENDLESS, url, mode, (writer, restart, ranks), ranks=ranks) as job:
            victim = int(job.stdout.readline())
            lines = [job.stdout.readline() for _ in range(rng.choice([0, 0, 1, 2]))]
            time.sleep(rng.uniform(0, 0.25))
            assert job.poll() is None
            os.kill(victim, signal.SIGKILL)
            lines += job.stdout.readlines()
            job.wait()
        kept = [] if mode == "w" else before[:restart]
        after = check_steps(url)
        if lines or after != before:
            assert after == kept + [writer] * (len(after) - len(kept))
            assert len(after) >= max([mode == "w", *map(int, lines)])
        before = after


@pytest.mark.parametrize("mebibytes", [64, pytest.param(2048, marks=pytest.mark.slow)])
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


def test_a_spool_that_cannot_be_made_is_named(url, monkeypatch, tmp_path):
    write_steps(url, "w", range(2))
    with monkeypatch.context() as patch:
        patch.setenv("TMPDIR", str(tmp_path / "absent"))
        with pytest.raises(sw.StorageError, match="TMPDIR"):
            write_steps(url, "w", range(1), writer=1)
    assert check_steps(url) == [0, 0]


def test_credentials_that_only_read_change_nothing(relay, folder):
    url = f"s3://{folder}"
    write_steps(url, "w", range(2))
    relay.hook = lambda r: s3_error(403, "AccessDenied") if r.method in ("PUT", "DELETE") else None
    for mode in "wa":
        with pytest.raises(PermissionError, match="AccessDenied"):
            sw.open(url, mode)
    assert check_steps(url) == [0, 0]


@pytest.mark.slow
def test_a_writer_on_another_machine_is_told_from_a_dead_one_by_its_heartbeat(relay, folder):
    def hide_the_machine(request):
        reply = relay.usual(request)
        if request.method == "GET" and request.path.endswith("claim") and reply.status == 206:
            claimant = reply.body[:8] + bytes(8) + reply.body[16:32]
            reply.body = claimant + xxhash.xxh3_64_digest(claimant)[::-1] + reply.body[40:]
        return reply

    url = f"s3://{folder}"
    code = "out = sw.open(sys.argv[1], 'w'); put_step(out, 0); out.sync(); print(flush=True)\n"
    relay.hook = hide_the_machine
    with running(f"{code}import signal; signal.pause()", url) as job:
        assert job.stdout.readline() == "\n"
        with pytest.raises(sw.LockedError):
            sw.open(url, "a")
    with sw.open(url) as ds, pytest.raises(sw.WriterGoneError):
        ds.wait(1, timeout=120)
    write_steps(url, "a", [1], writer=1)
    assert check_steps(url) == [0, 1]


@pytest.mark.slow
def test_kills_of_one_rank_among_faults_under_retention(proxy, folder):
    code = """
import os
from mpi4py import MPI
world = MPI.COMM_WORLD
victim = world.bcast(os.getpid(), int(sys.argv[2]) % 3)
with sw.open(sys.argv[1], "a", comm=world, retain_steps=4, max_shard_size="64KiB") as out:
    while True:
        put_step(out, out.step_index, size=30_000)
        if out.step_index % 3 != 1:
            out.sync()
            if out.rank == 0:
                print(victim, out.step_index, flush=True)
"""
    url, rng = f"s3://{folder}", random.Random(0)
    for turn in range(15):
        proxy.set(fault_rate=0.05, seed=turn)
        with running(code, url, turn, ranks=3) as job:
            lines = [job.stdout.readline() for _ in range(2)]
            time.sleep(rng.uniform(0, 0.5))
            os.kill(int(lines[0].split()[0]), signal.SIGKILL)
            lines += job.stdout.readlines()
            job.wait()
        with sw.open(url) as ds:
            assert len(ds.steps) >= int(lines[-1].split()[1])
            assert ds.first_step <= max(0, len(ds.steps) - 4)
            for step in ds.steps:
                assert np.array_equal(step["field"].read(), field(step.index, size=30_000))
