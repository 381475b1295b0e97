"""One job over TCP across three hosts, which scripts/mpirun_hosts makes from namespaces."""

import collections
import errno
import json
import os
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from plan import AGGREGATORS, ENGINES, FOLLOWED, STEPS, STORING, large_row, small_row

import stepwell as sw

HERE = Path(__file__).resolve().parent
LAUNCHER = HERE.parents[1] / "scripts/mpirun_hosts"
CANNOT_MAKE_HOSTS = 77
Job = collections.namedtuple("Job", "folder slots ranks hosts")


def launch(slots, *arguments):
    """Ranks are dealt to the hosts in turn, so that those of a shard are not neighbours."""
    command = [LAUNCHER, ",".join(map(str, slots)), "--map-by", "node", "--timeout", 580]
    return subprocess.Popen(
        list(map(str, [*command, "-n", sum(slots), *arguments])),
        env={
            **os.environ,
            "STEPWELL_CONFIG": "",
            "STEPWELL_INTERFACE": "",
            "OPENBLAS_NUM_THREADS": "1",
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    try:
        _, complaints = process.communicate(timeout=600)
    finally:
        process.kill()
    if process.returncode == CANNOT_MAKE_HOSTS:
        pytest.skip(complaints.strip())
    assert process.returncode == 0, complaints


@pytest.fixture(
    scope="module",
    params=[(2, 3, 1), pytest.param((21, 32, 11), marks=pytest.mark.slow)],
    ids=lambda slots: f"{sum(slots)} ranks",
)
def job(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    with launch(request.param, sys.executable, HERE / "job.py", folder) as process:
        finish(process)
    ranks = json.loads((folder / "seen.json").read_text())
    return Job(folder, request.param, ranks, [rank["host"] for rank in ranks])


def assert_steps(path, count, ranks):
    with sw.open(path) as ds:
        assert [sorted(step) for step in ds.steps] == [["large", "small"]] * count
        for step in ds.steps:
            for name, make in (("small", small_row), ("large", large_row)):
                assert np.array_equal(step[name], [make(rank, step.index) for rank in range(ranks)])


def the_one(failures):
    assert failures[0] and all(failure == failures[0] for failure in failures), failures
    return failures[0]


def test_the_ranks_are_on_three_hosts(job):
    assert collections.Counter(job.hosts) == {f"host{i + 1}": n for i, n in enumerate(job.slots)}
    assert len(set(job.hosts[:3])) == 3


@pytest.mark.parametrize("wanted", AGGREGATORS)
def test_a_shard_never_spans_hosts(job, wanted):
    """Goes by the bytes in the files, not by what the library says of them."""
    path, count = job.folder / f"shards-{wanted}", max(wanted, 3)
    assert {rank["shards"][str(wanted)] for rank in job.ranks} == {count}
    members = []
    for shard in path.glob("shard.*"):
        stored = shard.read_bytes()
        small, large = (
            [rank for rank in range(len(job.ranks)) if make(rank, 0)[:32].tobytes() in stored]
            for make in (small_row, large_row)
        )
        assert small == large and len({job.hosts[rank] for rank in small}) == 1
        members.append(small)
    assert len(members) == count
    assert sorted(rank for shard in members for rank in shard) == list(range(len(job.ranks)))
    assert_steps(path, 1, len(job.ranks))


@pytest.mark.parametrize("engine", STORING)
def test_what_hosts_write_and_append_is_read_on_all(job, engine):
    assert the_one([rank["read"][engine] for rank in job.ranks]) == [True] * STEPS
    assert_steps(job.folder / engine, STEPS, len(job.ranks))


def test_null_counts_steps_and_stores_nothing(job):
    assert the_one([rank["read"]["null"] for rank in job.ranks]) == STEPS - 1
    assert not (job.folder / "null").exists()


@pytest.mark.parametrize("case", FOLLOWED)
def test_one_host_follows_the_others_and_never_sees_their_failed_step(job, case):
    def seen_on(host):
        return the_one([rank["followed"][case] for rank in job.ranks if rank["host"] == host])

    assert seen_on("host1") == [True] * STEPS
    assert "division by zero" in seen_on("host2")["text"]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_exception_on_one_host_reaches_all(job, engine):
    failure = the_one([r["failed"][engine]["bug"] for r in job.ranks if r["host"] != "host3"])
    assert job.hosts[failure["rank"]] == "host3" and "division by zero" in failure["text"]


@pytest.mark.parametrize("engine", STORING)
def test_a_full_disk_on_one_host_reaches_all_and_costs_one_step(job, engine):
    failure = the_one([rank["failed"][engine]["disk"] for rank in job.ranks])
    assert job.hosts[failure["rank"]] == "host3" and failure["errno"] == errno.EFBIG
    assert "pwrite failed" in failure["text"]
    assert_steps(job.folder / f"failed-{engine}", 2, len(job.ranks))


def test_a_folder_that_is_not_shared_is_an_error_on_all(job):
    failure = the_one([rank["unshared"] for rank in job.ranks])
    assert job.hosts[failure["rank"]] != "host1" and failure["errno"] == errno.ENOENT


def test_killing_the_launcher_leaves_no_process(tmp_path):
    """With the last process go the namespaces. Each rank holds a pipe open until it ends."""
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    rank = ["sh", "-c", 'exec 3>"$0"; echo; exec sleep 600', tmp_path / "pipe"]
    with launch((1, 1, 1), *rank) as process:
        if not all(process.stdout.readline() for _ in range(3)):
            finish(process)
        process.kill()
    assert select.select([pipe], [], [], 100)[0] and os.read(pipe, 1) == b""
    os.close(pipe)
