"""Reading datasets that another tool has uploaded."""

import contextlib
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from compare import check_library
from golden_by_name import BY_NAME
from golden_stories import GOLDEN, STORIES
from mock_server import MockServer, s3_error
from numbered import check_steps, field, put_step, write_steps

import stepwell as sw
from http_proxy import Proxy


@pytest.fixture(scope="module")
def golden(server):
    server.upload(GOLDEN, "public/golden")
    return "public/golden"


@pytest.fixture(params=["s3", "http", "https"])
def base(request, direct, certificate, monkeypatch):
    """What comes before "BUCKET/KEY" in a URL."""
    if request.param != "https":
        yield "s3://" if request.param == "s3" else f"{direct.endpoint}/"
        return
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with Proxy(direct.port, certificate) as secure:
        yield f"{secure.endpoint}/"


def check_golden(url, name):
    if name in STORIES:
        return check_library(url, STORIES[name]())
    with sw.open(url) as ds:
        assert {each: (ds.read(each), ds[each].attrs) for each in ds} == BY_NAME[name][1]


# One has thousands of blocks.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name == "groups.sw"))
        for name in STORIES | BY_NAME
    ],
)
def test_golden_datasets_in_a_bucket(name, golden, direct):
    check_golden(f"s3://{golden}/{name}", name)


@pytest.mark.parametrize("name", ["segments.sw", "replacing.sw", "unclosed.sw", "hdf5.h5"])
def test_golden_datasets_by_each_scheme(name, golden, base):
    check_golden(f"{base}{golden}/{name}", name)


@pytest.mark.parametrize("name", ["segments.sw", "replacing.sw", "unclosed.sw", "corrected.sw"])
@pytest.mark.parametrize("scheme", ["s3", "http"])
def test_a_bucket_that_may_not_be_listed_refuses_missing_keys(name, scheme, monkeypatch):
    """AWS then answers 403, and not 404."""
    with MockServer(GOLDEN.parent) as mock:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", mock.endpoint)
        mock.hook = lambda request: (
            None if (GOLDEN.parent / request.path[1:]).is_file() else s3_error(403, "AccessDenied")
        )
        check_golden(f"{'s3:/' if scheme == 's3' else mock.endpoint}/golden/{name}", name)


def test_a_dataset_that_grows(base, server, public_folder, tmp_path):
    local = tmp_path / "run.sw"
    with sw.open(local, "w", max_shard_size="32KiB") as out:
        put_step(out, 0)
        server.upload(local, public_folder)
        ds = sw.open(base + public_folder)
        assert len(ds.steps) == 1
        with pytest.raises(sw.TimedOutError):
            ds.wait(1, timeout=0.05)
        for step in (1, 2, 3):
            put_step(out, step)
        server.upload(local, public_folder)
        assert np.array_equal(ds.wait(3, timeout=30)["field"], field(3))
        assert ds.read("mark/2") == 0
        put_step(out, 4)
    server.upload(local, public_folder)
    with ds:
        assert [step.index for step in ds.follow(timeout=30)] == [0, 1, 2, 3, 4]
    assert check_steps(base + public_folder) == [0] * 5


@pytest.mark.parametrize("seed", range(3))
def test_an_upload_that_is_under_way_gives_right_values_or_an_error(seed, monkeypatch, tmp_path):
    """A tool sends the files in any order."""
    local, served = tmp_path / "run.sw", tmp_path / "site/bucket/run.sw"
    write_steps(local, "w", range(2), max_shard_size="32KiB")
    shutil.copytree(local, served)
    write_steps(local, "a", range(2, 5))
    with MockServer(tmp_path / "site") as mock:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", mock.endpoint)
        with sw.open("s3://bucket/run.sw") as ds:
            for name in np.random.default_rng(seed).permutation(sorted(os.listdir(local))):
                shutil.copy(local / name, served)
                try:
                    for step in range(ds.refresh()):
                        assert np.array_equal(ds.read("field", step=step), field(step))
                except (sw.CorruptError, sw.StorageError):
                    pass
            assert ds.refresh() == 5
            assert np.array_equal(ds["field"][:], [field(step) for step in range(5)])


def test_a_dataset_that_is_replaced_under_a_reader(direct, folder, tmp_path):
    write_steps(tmp_path / "a", "w", range(3), writer=1)
    write_steps(tmp_path / "b", "w", range(3), writer=2)
    direct.upload(tmp_path / "a", folder)
    with sw.open(f"s3://{folder}") as ds:
        assert np.array_equal(ds.read("field", step=0), field(0, 1))
        direct.upload(tmp_path / "b", folder)
        for step in range(3):
            with contextlib.suppress(sw.RewoundError, sw.CorruptError):
                assert np.array_equal(ds.read("field", step=step), field(step, 1))


def read_all(ds):
    for step in list(range(3)) * 5:
        assert np.array_equal(ds.read("field", step=step), field(step, size=100_000))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_children_and_pickles_read_beside_their_parent(base, public_folder):
    write_steps(f"s3://{public_folder}", "w", range(3), size=100_000)
    with sw.open(base + public_folder) as ds:
        read_all(ds)
        fork = multiprocessing.get_context("fork")
        copies = [ds, ds, pickle.loads(pickle.dumps(ds))]
        children = [fork.Process(target=read_all, args=(each,), daemon=True) for each in copies]
        for child in children:
            child.start()
        read_all(ds)
        for child in children:
            child.join(120)
            assert child.exitcode == 0
        read_all(ds)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("forks", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_a_fork_may_come_in_another_threads_tls_handshake(
    forks, mock, certificate, monkeypatch, tmp_path
):
    def answer_and_close(request):
        reply = mock.usual(request)
        reply.headers["Connection"] = "close"
        return reply

    def refresh_until_done():
        while not done.is_set():
            ds.refresh()

    mock.hook, done = answer_and_close, threading.Event()
    (tmp_path / "bundle.pem").write_bytes(certificate.read_bytes() * 20)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "bundle.pem"))
    with (
        Proxy(mock.server_port, certificate) as secure,
        sw.open(f"{secure.endpoint}/bucket/run.sw") as ds,
        ThreadPoolExecutor(3) as pool,
    ):
        threads = [pool.submit(refresh_until_done) for _ in range(3)]
        try:
            for _ in range(forks):
                child = multiprocessing.get_context("fork").Process(target=ds.refresh, daemon=True)
                child.start()
                child.join(60)
                assert child.exitcode == 0
        finally:
            done.set()
        assert [thread.result() for thread in threads] == [None] * 3


def test_connections_leave_room_for_a_programs_own_files(proxy, folder):
    code = """
import os, resource, sys
import stepwell as sw
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
with sw.open(sys.argv[1]) as ds:
    assert len(ds["field"][:, :10]) == 64
    assert len(os.listdir("/proc/self/fd")) < 48
"""
    write_steps(f"s3://{folder}", "w", range(64), max_shard_size="64KiB")
    proxy.set(latency=0.02)
    subprocess.run([sys.executable, "-c", code, f"s3://{folder}"], check=True, timeout=120)
    assert proxy.counts().most_in_flight > 1
