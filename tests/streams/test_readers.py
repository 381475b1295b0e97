"""Who gets which step. A thread serves each writer, so a test can also be its readers."""

import contextlib
import hmac
import os
import pickle
import random
import select
import signal
import socket
import stat
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import stepwell as sw

PATIENCE = 100


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "live.sw"


def open_stream(path: Path, params: dict[str, Any] | None = None, **options: Any) -> sw.Writer:
    options = {"readers": 0, "timeout": PATIENCE} | options
    return sw.open(path, "w", engine="stream", engine_options=options, **(params or {}))


def write(out: sw.Writer, count: int = 1, size: int = 3) -> None:
    for _ in range(count):
        with out.step():
            out.write("n", np.full(size, out.step_index))


def take(steps: Iterator[sw.Step], count: int = 1) -> list[int]:
    found = []
    for _ in range(count):
        step = next(steps)
        assert (step["n"][:] == step.index).all()
        found.append(step.index)
    return found


def test_a_late_reader_starts_at_the_next_step_with_the_attributes_in_force(path: Path) -> None:
    with open_stream(path) as out:
        out.attrs["title"] = "first"
        field = out.define("field", "i8", shape=(2,), attrs={"units": "K"})
        for index in range(300):  # enough for the log of attributes to start afresh
            out.attrs["note"] = f"{index:>1000}"
            with out.step():
                out.put(field, [index, 0])
        with sw.open(path) as ds:
            assert ds.first_step == 300
            with out.step():
                out.put(field, [300, 1])
            step = next(ds.follow(PATIENCE))
            assert dict(step.attrs) == {"title": "first", "note": f"{299:>1000}"}
            assert step["field"].attrs["units"] == "K" and step["field"][:].tolist() == [300, 1]
            with pytest.raises(sw.DroppedError):
                ds.wait(299)


def test_readers_get_the_reserve_and_the_first_step(path: Path) -> None:
    with open_stream(path, reserve_steps=2, keep_first=True) as out:
        write(out, 10, size=20_000)
        with sw.open(path) as one, sw.open(path) as other:
            write(out)
            assert take(one.follow(PATIENCE), 4) == [0, 8, 9, 10]
            assert take(other.follow(PATIENCE), 4) == [0, 8, 9, 10]


@pytest.mark.parametrize("engine", ["stream", "flush", "hdf5"])
def test_following_the_latest_skips_ahead(path: Path, engine: str) -> None:
    out = open_stream(path) if engine == "stream" else sw.open(path, "w", engine=engine)
    with out, sw.open(path) as ds:
        steps = ds.follow(PATIENCE, latest=True)
        for count, newest in ((5, 4), (1, 5), (7, 12)):
            write(out, count)
            assert take(steps) == [newest]
        with pytest.raises(sw.TimedOutError):
            next(ds.follow(0, first_step=13, latest=True))
        write(out, 3)
        assert take(ds.follow(PATIENCE, first_step=13), 3) == [13, 14, 15]
        ds.close()


@pytest.mark.parametrize("engine", ["stream", "flush"])
def test_each_new_following_of_the_latest_gives_the_newest(path: Path, engine: str) -> None:
    out = open_stream(path) if engine == "stream" else sw.open(path, "w")
    with out, sw.open(path) as ds:
        for newest in (9, 19, 29):
            write(out, 10)
            assert take(ds.follow(PATIENCE, latest=True)) == [newest]


@pytest.mark.parametrize("before", [0, 5])
@pytest.mark.parametrize("by_option", [False, True])
def test_a_reader_that_skips_gets_the_kept_first_step(
    path: Path, before: int, by_option: bool
) -> None:
    with open_stream(path, keep_first=True) as out:
        write(out, before)
        with sw.open(path, engine_options={"latest": by_option}) as ds:
            write(out, 10 - before)
            assert take(ds.follow(PATIENCE, latest=not by_option), 2) == [0, 9]


@pytest.mark.parametrize("params", [{}, {"engine": "stream"}])
def test_the_option_latest_makes_every_wait_skip(path: Path, params: dict[str, Any]) -> None:
    with open_stream(path) as out, sw.open(path, engine_options={"latest": True}, **params) as ds:
        with pytest.raises(sw.ParameterError, match='nearest valid key is "latest"'):
            sw.open(path, engine_options={"lates": True}, **params)
        write(out, 4)
        with pytest.raises(sw.NoStepError, match="skipped"):
            ds.wait(0, 0)
        assert ds.read("n")[0] == 3


def test_round_robin_gives_each_step_to_one_reader_in_turn(path: Path) -> None:
    with open_stream(path, distribution="round_robin") as out, sw.open(path) as one:
        with sw.open(path) as other:
            write(out, 6)
            assert take(other.follow(PATIENCE), 3) == [1, 3, 5]
            assert take(one.follow(PATIENCE), 3) == [0, 2, 4]
        write(out, 4)
        assert take(one.follow(PATIENCE, first_step=5), 2)[0] == 6


@pytest.mark.parametrize("taken", [0, 1, 3, 5])
def test_the_backlog_of_a_reader_that_leaves_counts_as_discarded(path: Path, taken: int) -> None:
    out = open_stream(path, distribution="round_robin")
    with out, sw.open(path) as leaver, sw.open(path) as other:
        write(out, 10)
        steps = other.follow(PATIENCE)
        got = take(steps, 5) + take(leaver.follow(PATIENCE), taken)
        leaver.close()
        sw.open(path).close()  # By its answer, the writer has heard of the leaving.
        out.sync()
        assert out.stats().discarded_steps == 10 - len(got)
        out.close()
        assert list(steps) == []
        assert other.stats().discarded_steps == 10 - len(got)


@pytest.mark.parametrize("call", ["open", "end_step", "close"])
def test_ctrl_c_ends_a_writers_wait(path: Path, call: str) -> None:
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), contextlib.ExitStack() as stack:
        stack.callback(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
        if call != "open":
            out = stack.enter_context(open_stream(path, queue_steps=2))
            stack.enter_context(sw.open(path))
            write(out, 2)
        waits: dict[str, Callable[[], object]] = {
            "open": lambda: open_stream(path, readers=1),
            "end_step": lambda: write(out),
            "close": lambda: out.close(),
        }
        timer.start()
        waits[call]()
    assert time.monotonic() - start < PATIENCE / 2 and not path.exists()


def test_mistakes_are_told_what_to_do(path: Path) -> None:
    mistakes: list[tuple[dict[str, Any], str]] = [
        ({"engine": "stream", "readers": 0}, 'inside "engine_options"'),
        ({"engine": "stream", "timeout": 1}, "in engine_options"),
        ({"engine": "SST"}, 'counterpart is "stream"'),
    ]
    for params, advice in mistakes:
        with pytest.raises(sw.Error, match=advice):
            sw.open(path, "w", **params)
    with open_stream(path, step_size="1KiB") as out:
        with pytest.raises(sw.Error, match=r"1024 bytes\. Raise step_size"):
            write(out, size=1000)
        write(out, 2)
        with sw.open(path) as ds:
            with pytest.raises(sw.DroppedError, match="when this reader joined, at step 2"):
                ds.wait(0, 0)
            write(out)
            step = ds.wait(2, PATIENCE)
            for handle in (ds, step, step["n"]):
                with pytest.raises(sw.UnsupportedError, match="cannot be pickled"):
                    pickle.dumps(handle)


def test_on_demand_gives_each_step_to_the_first_that_waits(path: Path) -> None:
    with (
        open_stream(path, distribution="on_demand") as out,
        sw.open(path) as one,
        sw.open(path) as other,
    ):
        with pytest.raises(sw.TimedOutError):
            one.wait(0, 0)
        write(out, 6, size=20_000)
        ones, others = one.follow(PATIENCE), other.follow(PATIENCE)
        assert [take(others, 2), take(ones, 3), take(others)] == [[0, 1], [2, 3, 4], [5]]


def test_a_stalled_reader_costs_a_discarding_writer_only_its_queue(path: Path) -> None:
    with open_stream(path, queue_full="discard", queue_size="1MiB") as out:
        with sw.open(path):
            write(out, 500, size=20_000)
            stats = out.stats()
            assert stats.discarded_steps == 494 and stats.queue.peak < 2 << 20
        with sw.open(path) as ds:
            write(out)
            assert take(ds.follow(PATIENCE)) == [500]


@pytest.mark.parametrize("seed", range(6))
def test_readers_that_come_and_go_at_random_see_the_right_steps(path: Path, seed: int) -> None:
    chance = random.Random(seed)
    readers: dict[sw.Dataset, int] = {}
    history: list[tuple[np.ndarray, dict[str, str]]] = []
    attrs: dict[str, str] = {}
    params = {"compression": "lz4"} if seed % 2 else {}
    with open_stream(path, params, reserve_steps=seed % 3) as out, contextlib.ExitStack() as stack:
        for _ in range(600):
            action = chance.choice(["write"] * 5 + ["next"] * 6 + ["latest"] * 2 + ["join", "go"])
            ds = chance.choice(list(readers)) if readers else None
            if action == "write":
                key = chance.choice("abc")
                out.attrs[key] = attrs[key] = str(len(history)) * chance.choice([1, 3000])
                values = np.arange(chance.choice([0, 9, 5000, 9000, 70_000])) * len(history)
                with out.step():
                    out.write("n", values)
                history.append((values, dict(attrs)))
            elif action == "join" or ds is None:
                ds = stack.enter_context(sw.open(path))
                assert ds.first_step <= max(len(history) - seed % 3, 0)
                readers[ds] = ds.first_step
            elif action == "go":
                del readers[ds]
                ds.close()
            elif readers[ds] == len(history):
                with pytest.raises(sw.TimedOutError):
                    next(ds.follow(0, first_step=readers[ds], latest=action == "latest"))
            else:
                step = next(ds.follow(PATIENCE, first_step=readers[ds], latest=action == "latest"))
                assert step.index == (len(history) - 1 if action == "latest" else readers[ds])
                readers[ds] = step.index + 1
                values, expected = history[step.index]
                part = slice(chance.randrange(6000), None, chance.choice([1, 7, 4000]))
                assert np.array_equal(step["n"][part], values[part])
                assert dict(step.attrs) == expected


def test_records_joined_rows_and_codecs_travel(path: Path) -> None:
    records = np.array([(1, 2.5), (3, 4.5)], [("id", "i4"), ("mass", "f8")])
    field = np.sin(np.arange(200_000) / 100).reshape(400, 500)
    with open_stream(path) as out, sw.open(path) as ds:
        for index in range(3):
            with out.step():
                out.write("rows", [index, index], join=True)
                out.write("particles", records)
                out.write("field", field, compression={"codec": "zstd", "error": 1e-3})
            step = ds.wait(index, PATIENCE)
            assert step["rows"].first_row == 2 * index
            assert ds.read("particles", fields="mass").tolist() == [2.5, 4.5]
            assert 0 < np.abs(step["field"][:] - field).max() <= 1e-3


class Tunnel(contextlib.ExitStack):
    """Forwards a copy of a contact file to its writer. It counts and can damage what comes back."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        first, secret, address = path.read_text().splitlines()
        self.secret, self.writer = secret, (address.split()[0], int(address.split()[1]))
        self.listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.path = path.with_name("tunnel")
        self.path.write_text(f"{first}\n{secret}\n127.0.0.1 {self.listener.getsockname()[1]}\n")
        self.traffic, self.damages, self.stops = bytearray(), False, False
        thread = threading.Thread(target=self.run)
        thread.start()
        self.callback(thread.join)
        self.callback(setattr, self, "stops", True)

    def run(self) -> None:
        partners: dict[socket.socket, socket.socket] = {}
        with contextlib.ExitStack() as stack:
            while not self.stops:
                for end in select.select([self.listener, *partners], [], [], 0.02)[0]:
                    if end is self.listener:
                        near = stack.enter_context(end.accept()[0])
                        far = stack.enter_context(socket.create_connection(self.writer))
                        partners |= {near: far, far: near}
                    elif end in partners:
                        self.forward(end, partners)

    def forward(self, end: socket.socket, partners: dict[socket.socket, socket.socket]) -> None:
        with contextlib.suppress(ConnectionError):
            if data := bytearray(end.recv(1 << 16)):
                if self.damages and len(data) > 1000:
                    data[-1] ^= 1
                self.traffic += data
                partners[end].sendall(data)
                return
        other = partners.pop(end)
        del partners[other]
        other.close()


def test_only_the_selected_chunks_cross_a_tunnel_and_they_are_checked(path: Path) -> None:
    field = np.arange(4_000_000.0).reshape(2000, 2000)
    with open_stream(path) as out, Tunnel(path) as tunnel, sw.open(tunnel.path) as ds:
        with out.step():
            out.write("field", field)
        array = ds.wait(0, PATIENCE)["field"]
        assert array[1234, 56] == field[1234, 56] and len(tunnel.traffic) < 16 << 10
        assert np.array_equal(array[500:600], field[500:600])
        assert len(tunnel.traffic) < 1.1 * field[500:600].nbytes
        assert bytes.fromhex(tunnel.secret) not in tunnel.traffic
        assert tunnel.secret.encode() not in tunnel.traffic
        tunnel.damages = True
        with pytest.raises(sw.CorruptError, match="checksum"):
            array[1000:1100]


def test_a_crowd_that_is_slow_to_prove_itself_gets_in_and_a_replay_does_not(path: Path) -> None:
    """This is the exchange as lib/stream/proof.h describes it, with Python's own HMAC."""

    def tag(place: int, nonce: bytes, other: bytes = bytes(32)) -> bytes:
        message = struct.pack("<QQ", place, 0) + nonce + other
        return hmac.digest(bytes.fromhex(secret), message, "sha256")

    def knock(nonce: bytes) -> socket.socket:
        peer = stack.enter_context(socket.create_connection((host, int(port)), PATIENCE))
        peer.sendall(nonce + tag(0, nonce))
        return peer

    with open_stream(path), contextlib.ExitStack() as stack:
        secret, host, port = path.read_text().split()[-3:]
        nonces = [bytes([number]) * 32 for number in range(200)]
        for number, peer in enumerate(list(map(knock, nonces))):
            answer = peer.recv(64)
            assert answer[32:] == tag(1, nonces[number], answer[:32])
            said = tag(2, nonces[number], answer[:32]) + struct.pack("<4Q", 1, number, 1, 0)
            peer.sendall(said)
            assert peer.recv(100)
        replay = knock(nonces[-1])
        assert len(replay.recv(64)) == 64
        replay.sendall(said)
        assert replay.recv(100) == b""


def test_threads_and_a_forked_child_read_the_step_in_hand(path: Path) -> None:
    field = np.arange(800_000).reshape(8, -1)
    with open_stream(path) as out, sw.open(path) as ds:
        with out.step():
            out.write("field", field)
        array = ds.wait(0, PATIENCE)["field"]
        with ThreadPoolExecutor(4) as pool:
            assert np.array_equal(list(pool.map(array.__getitem__, range(8))), field)
        if (child := os.fork()) == 0:
            try:
                with pytest.raises(sw.UnsupportedError, match="forked child"):
                    ds.wait(1, 0)
                os._exit(0 if np.array_equal(array[3], field[3]) else 1)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        assert np.array_equal(array[5], field[5])


@pytest.mark.parametrize(("access", "mode"), [("owner", 0o600), ("group", 0o640)])
def test_the_contact_file_is_private_and_a_second_writer_is_refused(
    path: Path, access: str, mode: int
) -> None:
    with open_stream(path, access=access):
        assert stat.S_IMODE(path.stat().st_mode) == mode
        with pytest.raises(sw.LockedError):
            open_stream(path)
        assert os.listdir(path.parent) == [path.name]
    assert os.listdir(path.parent) == []


def test_a_writer_counts_its_readers(path: Path) -> None:
    with ThreadPoolExecutor() as pool:
        reader = pool.submit(sw.open, path, timeout=PATIENCE)
        while not reader.done():
            with pytest.raises(sw.TimedOutError, match=r"of 2 readers|no reader") as failure:
                open_stream(path, readers=2, timeout=0.2)
            if "only 1 of 2" in str(failure.value):
                break
        with reader.result() as ds, pytest.raises(sw.WriterGoneError):
            ds.wait(0, PATIENCE)


def test_what_needs_all_steps_at_once_refuses_a_stream(path: Path) -> None:
    import xarray

    from stepwell.vtk._timeline import Timeline

    with open_stream(path):
        for words in (["ls", path], ["convert", path, path.with_name("copy.sw")]):
            done = subprocess.run(
                ["stepwell", *words], capture_output=True, text=True, timeout=PATIENCE
            )
            assert done.returncode == 1 and "contact file of a stream" in done.stderr
        with pytest.raises(sw.UnsupportedError, match="only be followed"):
            Timeline(str(path), [])
        with pytest.raises(sw.UnsupportedError, match="only be followed"):
            xarray.open_dataset(path, engine="stepwell")
