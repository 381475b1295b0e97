"""Streams between programs that are started apart: on loopback, and again across hosts."""

import json
import os
import random
import resource
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

import stepwell as sw
from programs import PATIENCE, check_step, row

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE.parents[1] / "scripts"
CANNOT_MAKE_HOSTS = 77
# Set when these tests run on host1 of scripts/mpirun_hosts.
ON_HOSTS = "STEPWELL_TEST_ON_HOSTS" in os.environ
# The settings of that script, without all that its own mpirun has added.
SETTINGS = ("plm", "ras", "rtc", "hwloc", "mpi_yield", "pml", "btl", "osc", "oob", "orte_tmpdir")
KEPT = ("OMPI_ALLOW", *(f"OMPI_MCA_{name}" for name in SETTINGS))

Process = subprocess.Popen[str]
Start = Callable[..., Process]


def launcher(hosts: tuple[int, ...], words: list[str]) -> list[str]:
    """A program has a rank on each of the hosts, or is serial if there is only one."""
    if not ON_HOSTS:
        return [str(SCRIPTS / "mpirun"), "-n", str(len(hosts)), *words] if hosts[1:] else words
    words = ["env", "STEPWELL_INTERFACE=", "OPENBLAS_NUM_THREADS=1", *words]
    if not hosts[1:]:
        return ["/run/login", "--login", f"host{hosts[0]}", f"exec {shlex.join(words)}"]
    names = ",".join(f"host{host}" for host in hosts)
    return ["mpirun", "--host", names, "-n", str(len(hosts)), *words]


@pytest.fixture
def start() -> Iterator[Start]:
    environment = {
        key: value
        for key, value in os.environ.items()
        if not ON_HOSTS or key.startswith(KEPT) or not key.startswith(("OMPI_", "PMIX_"))
    } | {"OPENBLAS_NUM_THREADS": "1", "STEPWELL_CONFIG": ""}

    with ExitStack() as stack:

        def start_program(hosts: tuple[int, ...], *arguments: object) -> Process:
            words = [json.dumps(a) if isinstance(a, dict) else str(a) for a in arguments]
            process = subprocess.Popen(
                launcher(hosts, [sys.executable, str(HERE / "programs.py"), *words]),
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        yield start_program


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "live.sw"


def result(process: Process) -> Any:
    output, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0
    return json.loads(output.splitlines()[-1])


def await_file(path: Path) -> None:
    deadline = time.monotonic() + PATIENCE
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def addresses(path: Path) -> list[tuple[str, int]]:
    await_file(path)
    lines = path.read_text().splitlines()[2:]
    return [(host, int(port)) for host, port in map(str.split, lines)]


def test_four_ranks_reach_a_script_and_a_job_of_three_at_once(start: Start, path: Path) -> None:
    script, job = start((3,), "read", path), start((2, 3, 3), "read", path)
    writer = start((1, 1, 2, 2), "write", path, {"readers": 2, "queue_steps": 4}, 30)
    assert result(script) == {"seen": [list(range(30))], "gone": False}
    assert result(job) == {"seen": [list(range(30))] * 3, "gone": False}
    assert result(writer) == 30
    assert not path.exists()


@pytest.mark.parametrize("kills", [24, pytest.param(200, marks=pytest.mark.slow)])
def test_killed_readers_cost_the_writer_nothing(start: Start, path: Path, kills: int) -> None:
    options = {"readers": 0, "queue_size": "1MiB", "timeout": PATIENCE}
    writer = start((1, 2), "write_until_stopped", path, options)
    assert len({host for host, _ in addresses(path)}) == (2 if ON_HOSTS else 1)
    before_a_step, after = result(start((3,), "kill_readers", path, kills))
    assert before_a_step > 0 and after >= kills // 2

    (seen,) = result(start((3,), "read", path, 5))["seen"]
    assert seen[0] > 0 and seen == list(range(seen[0], seen[0] + 5))
    Path(f"{path}.stop").touch()
    for warm, last in result(writer):
        assert last["files"] <= warm["files"]
        assert last["resident"] - warm["resident"] < 2 << 20


def test_two_programs_stream_to_each_other(start: Start, tmp_path: Path) -> None:
    sea, air = tmp_path / "sea", tmp_path / "air"
    programs = [start((1,), "couple", sea, air, 40), start((2,), "couple", air, sea, 40)]
    assert [result(program) for program in programs] == [list(range(40))] * 2


def is_hung_up_on(peer: socket.socket) -> bool:
    """All that a stranger may get is the zeros that refuse it."""
    peer.settimeout(PATIENCE)
    try:
        with peer.makefile("rb") as answer:
            return answer.read() in (b"", bytes(64))
    except ConnectionResetError:
        return True


def test_strangers_are_refused_while_a_reader_goes_on(start: Start, path: Path) -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    writer = start((2,), "write_until_stopped", path, {"queue_steps": 8})
    reader = start((3,), "read", path)
    (address,) = addresses(path)
    await_file(Path(f"{path}.seen"))
    Path(f"{path}.warm").touch()

    first, secret, rest = path.read_text().split("\n", 2)
    forged = path.with_name("forged")
    forged.write_text(f"{first}\n{int(secret, 16) ^ 1:064x}\n{rest}")
    with pytest.raises(sw.Error, match="another secret"):
        sw.open(forged)

    with ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address)) for _ in range(1000)]
        with sw.open(path) as late:
            check_step(next(late.follow(PATIENCE)))
        chance = random.Random(1)
        for size in (64, 65, 96, 1000, 50_000):
            peer = stack.enter_context(socket.create_connection(address))
            peer.sendall(chance.randbytes(size))
            assert is_hung_up_on(peer)
        assert all(map(is_hung_up_on, idle))

    Path(f"{path}.stop").touch()
    ((warm, last),) = result(writer)
    assert last["files"] <= warm["files"] and last["resident"] - warm["resident"] < 4 << 20
    (seen,) = result(reader)["seen"]
    assert seen == list(range(len(seen)))


def test_a_killed_writer_is_reported_and_its_path_can_be_used_again(
    start: Start, path: Path
) -> None:
    start((1,), "write_and_die", path)
    assert result(start((2,), "read", path)) == {"seen": [[0]], "gone": True}
    with pytest.raises(sw.NoDatasetError, match="writer is gone"):
        sw.open(path)
    writer = start((1,), "write", path, {}, 3)
    assert result(start((2,), "read", path))["seen"] == [[0, 1, 2]]
    assert result(writer) == 3


def test_ranks_that_skip_ahead_get_the_same_steps(start: Start, path: Path) -> None:
    writer = start((1,), "write_until_stopped", path, {})
    seen = result(start((2, 3), "read", path, 12, "latest"))["seen"]
    assert seen[0] == seen[1] == sorted(set(seen[0])) and seen[0][-1] - seen[0][0] > 12
    Path(f"{path}.warm").touch()
    Path(f"{path}.stop").touch()
    result(writer)


def test_a_reader_calls_only_the_ranks_it_selects_even_after_their_close(
    start: Start, path: Path
) -> None:
    writer = start((1, 2, 3), "write_and_tell_of_close", path)
    await_file(path)
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        lines = path.read_text().splitlines()
        lines[3] = f"127.0.0.1 {nobody.getsockname()[1]}"
        path.with_name("copy").write_text("\n".join(lines) + "\n")
        with sw.open(path.with_name("copy")) as ds:
            rows = ds.wait(2, PATIENCE)["rows"]
            await_file(Path(f"{path}.closed"))
            assert [rows[rank].tolist() for rank in (0, 2)] == [list(row(r, 2)) for r in (0, 2)]
            with pytest.raises(sw.WriterGoneError, match="writer rank 1 at"):
                rows[1]
    assert result(writer) == 3


@pytest.mark.slow
@pytest.mark.skipif(not ON_HOSTS, reason="it runs within the next test")
def test_both_sides_notice_a_network_that_falls_silent(start: Start, path: Path) -> None:
    writer = start((2,), "write_until_stopped", path, {"queue_steps": 2, "timeout": PATIENCE})
    reader = start((3,), "read", path)
    await_file(Path(f"{path}.seen"))
    subprocess.run(["ip", "-n", "host3", "link", "set", "eth0", "down"], check=True)
    try:
        time.sleep(1)
        Path(f"{path}.warm").touch()
        Path(f"{path}.stop").touch()
        assert result(reader)["gone"]
        result(writer)
    finally:
        subprocess.run(["ip", "-n", "host3", "link", "set", "eth0", "up"], check=True)


@pytest.mark.skipif(ON_HOSTS, reason="this is that run")
@pytest.mark.parametrize(
    "choice",
    [["-k", "four_ranks"], pytest.param(["-m", "slow or not slow"], marks=pytest.mark.slow)],
    ids=["one", "all"],
)
def test_the_same_across_hosts(choice: list[str], tmp_path: Path) -> None:
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, *choice]
    tests.append("--durations=0")
    done = subprocess.run(
        [SCRIPTS / "mpirun_hosts", "1,1,1", "-n", "1", *tests, "--basetemp", tmp_path / "inside"],
        env=os.environ | {"STEPWELL_TEST_ON_HOSTS": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
    )
    if done.returncode == CANNOT_MAKE_HOSTS:
        pytest.skip(done.stderr.strip())
    print(done.stdout)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
