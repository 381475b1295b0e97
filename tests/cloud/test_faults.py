"""Requests that fail, are cut short or are corrupted give right values, or a clear error."""

import itertools
import subprocess

import numpy as np
import pytest
from numbered import check_steps, field, put_step, write_steps

import stepwell as sw
from http_proxy import FAULTS


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.slow) for n in range(quick, slow))]


def write_history(url):
    write_steps(url, "w", range(2), writer=9)
    write_steps(url, "w", range(5), writer=1, max_shard_size="64KiB", sync="step")
    write_steps(url, "a", range(4, 7), writer=2, restart_at=4)


HISTORY = [1, 1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("seed", seeds(2, 40))
def test_writing_through_one_fault_in_twenty(seed, proxy, server, folder, tmp_path):
    proxy.set(fault_rate=0.05, seed=seed)
    write_history(f"s3://{folder}")
    assert proxy.counts().faults
    server.download(folder, tmp_path / "copy")
    assert check_steps(tmp_path / "copy") == HISTORY
    subprocess.run(["stepwell", "verify", tmp_path / "copy"], check=True, timeout=120)


@pytest.mark.parametrize("seed", seeds(1, 20))
def test_reading_through_one_fault_in_twenty(seed, proxy, folder):
    url = f"s3://{folder}"
    write_history(url)
    proxy.set(fault_rate=0.05, seed=seed)
    for _ in range(20):
        assert check_steps(url) == HISTORY
    assert proxy.counts().faults


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_on_many_puts(fault, proxy, folder):
    url = f"s3://{folder}"
    proxy.set(fault_rate=0.4, faults=[fault], only="^PUT")
    write_steps(url, "w", range(2), size=200_000, sync="step")
    assert proxy.counts().faults
    assert check_steps(url) == [0, 0]


def test_a_reply_whose_headers_break_off_is_not_believed(proxy, folder):
    proxy.set(fault_rate=0.15, faults=["cut_reply"], only="^HEAD")
    write_history(f"s3://{folder}")
    assert check_steps(f"s3://{folder}") == HISTORY


def test_a_key_that_is_garbled_in_a_listing_loses_no_file(relay, folder):
    def garble_every_third(request):
        reply = relay.usual(request)
        if "list-type" in request.query and next(count) % 3 == turn:
            reply.body = reply.body.replace(b"shard.0.1<", b"sharf.0.1<")
        return reply

    url = f"s3://{folder}"
    write_steps(url, "w", range(1))
    relay.hook = garble_every_third
    for turn in range(3):
        count = itertools.count()
        write_steps(url, "w", range(1), writer=turn, max_shard_size="8KiB")
        assert check_steps(url) == [turn]


def test_replies_that_are_always_corrupt_are_an_error(proxy, folder):
    url = f"s3://{folder}"
    write_steps(url, "w", range(1), size=200_000)
    proxy.set(fault_rate=1, faults=["corrupt_reply"], only="shard")
    with sw.open(url) as ds:
        with pytest.raises(sw.CorruptError):
            ds.read("field")
        proxy.set()
        assert np.array_equal(ds.read("field"), field(0, size=200_000))


@pytest.mark.parametrize(("fault", "message"), [("throttle", "503"), ("cut_reply", "tries")])
def test_retries_end_at_their_deadline(fault, message, proxy, folder, monkeypatch):
    url = f"s3://{folder}"
    write_steps(url, "w", range(1))
    monkeypatch.setenv("STEPWELL_RETRY_SECONDS", "0.3")
    proxy.set(fault_rate=1, faults=[fault])
    with pytest.raises(sw.StorageError, match=message):
        sw.open(url)
    assert 2 <= proxy.counts().requests < 200


def test_an_outage_fails_the_sync_and_keeps_what_was_synced(proxy, folder, monkeypatch):
    url = f"s3://{folder}"
    monkeypatch.setenv("STEPWELL_RETRY_SECONDS", "0.1")
    out = sw.open(url, "w")
    put_step(out, 0)
    out.sync()
    put_step(out, 1)
    proxy.set(fault_rate=1, faults=["error"])
    with pytest.raises(sw.StorageError, match="500"):
        out.sync()
    proxy.set()
    with pytest.raises(sw.Error):
        out.close()
    assert check_steps(url) == [0]
    write_steps(url, "a", [1], writer=1)
    assert check_steps(url) == [0, 1]
