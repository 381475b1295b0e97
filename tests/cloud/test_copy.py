"""stepwell copy, between folders, buckets and web servers."""

import itertools
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
from command import COMMAND, complaint, run
from compare import check_library, check_plain_reader
from golden_by_name import BY_NAME
from golden_stories import GOLDEN, STORIES
from numbered import check_steps, put_step, write_steps

import stepwell as sw

MIB = 1 << 20
SMALL_SEGMENTS = {"max_shard_size": "16KiB"}


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source.sw"


@pytest.fixture(params=["folder", "bucket"])
def target(request, tmp_path, folder):
    if request.param == "folder":
        return tmp_path / "new" / "target.sw"
    request.getfixturevalue("direct")
    return f"s3://{folder}"


def copy(source, target, *options):
    """Gives the number of new steps."""
    return int(re.search(r"(\d+) new;", run("copy", source, target, *options))[1])


def traffic(counts):
    return counts.bytes_up + counts.bytes_down


def files_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def check_golden(path, name):
    if name in STORIES:
        return check_library(path, STORIES[name]())
    with sw.open(path) as ds:
        assert {each: (ds.read(each), ds[each].attrs) for each in ds} == BY_NAME[name][1]


@pytest.mark.parametrize("name", [name for name in STORIES | BY_NAME if name.endswith(".sw")])
def test_golden_datasets_go_to_a_bucket_and_back(name, direct, folder, tmp_path):
    copy(GOLDEN / name, tmp_path / "near")
    copy(GOLDEN / name, f"s3://{folder}")
    copy(f"s3://{folder}", tmp_path / "back")
    for path in (tmp_path / "near", tmp_path / "back"):
        check_golden(path, name)
        run("verify", path)
        with sw.open(path, "a") as out:
            assert out.lost_steps == 0
    if name in STORIES:
        direct.download(folder, tmp_path / "plain")
        check_plain_reader(tmp_path / "plain", STORIES[name]())


def test_a_local_copy_has_the_same_files(source, tmp_path):
    with sw.open(source, "w") as out, out.step():
        for number in range(5000):
            out.write(f"name/{number}", number)
    assert list(source.glob("names.*"))
    copy(source, tmp_path / "target")
    expected, found = files_of(source), files_of(tmp_path / "target")
    assert len(expected.pop("header")) == len(found.pop("header"))
    assert found == expected


def test_a_bucket_gets_segments_and_can_be_appended_to(source, direct, folder):
    write_steps(source, "w", range(2), size=2_500_000)
    copy(source, f"s3://{folder}")
    sizes = direct.sizes(folder)
    assert sizes["shard.0"] == 32 * MIB
    assert sizes["shard.0"] + sizes["shard.0.1"] == (source / "shard.0").stat().st_size
    write_steps(f"s3://{folder}", "a", [2], writer=1)
    assert copy(f"s3://{folder}", source) == 1
    assert check_steps(source) == [0, 0, 1]
    run("verify", source)


def test_from_a_web_server_to_a_bucket(source, direct, folder, public_folder):
    write_steps(source, "w", range(9), retain_steps=3, **SMALL_SEGMENTS)
    direct.upload(source, public_folder)
    assert copy(f"{direct.endpoint}/{public_folder}", f"s3://{folder}") == 3
    assert check_steps(f"s3://{folder}", first=6) == [0] * 3


def test_only_what_is_new_is_sent(source, proxy, folder, tmp_path):
    write_steps(source, "w", range(8), size=MIB // 8, max_shard_size="1MiB")
    for one, other in ((source, f"s3://{folder}"), (f"s3://{folder}", tmp_path / "back")):
        assert copy(one, other) == 8
        proxy.set(log=True)
        assert copy(one, other) == 0
        counts = proxy.counts()
        assert all("writer.claim" in line for line in counts.log if " PUT " in line)
        assert traffic(counts) < MIB / 8
    write_steps(source, "a", [8], size=MIB // 8)
    for one, other in ((source, f"s3://{folder}"), (f"s3://{folder}", tmp_path / "back")):
        assert copy(one, other) == 1
        assert MIB < traffic(proxy.counts()) < 1.5 * MIB
    assert check_steps(tmp_path / "back") == [0] * 9


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 20))]
)
@pytest.mark.parametrize("params", [{}, SMALL_SEGMENTS], ids=["whole", "segments"])
def test_it_follows_any_history(seed, params, source, target):
    chance = random.Random(seed)
    writers, first = [], 0
    for writer in range(10):
        start = len(writers)
        settings = dict(params)
        if writers and chance.random() < 0.4:
            start = settings["restart_at"] = chance.randint(first + (first > 0), len(writers))
        if params:
            settings["retain_steps"] = chance.choice(["all", "all", 2, 5])
        writers[start:] = [writer] * chance.randint(0, 4)
        with sw.open(source, "a", **settings) as out:
            for step in range(start, len(writers)):
                put_step(out, step, writer)
            out.attrs["writer"] = writer
        with sw.open(source) as ds:
            first = ds.first_step
        if chance.random() < 0.8:
            copy(source, target)
            assert check_steps(target, first) == writers[first:]
            run("verify", target)
            with sw.open(target) as ds:
                assert ds.attrs["writer"] == writer


def test_kept_values_come_along_and_dropped_segments_go(source, tmp_path):
    target = tmp_path / "target"
    with sw.open(source, "w", retain_steps=3, **SMALL_SEGMENTS) as out:
        mesh = out.define("mesh", "i8", shape=(9000,))
        for step in range(24):
            with out.step():
                out.write("field", np.full(5000, step))
                if step in (1, 11):
                    out.put(mesh, np.arange(9000) + step)
            if step % 2:
                copy(source, target)
                run("verify", target)
                with sw.open(target) as ds:
                    assert ds.read("mesh")[0] == (1 if step < 11 else 11)
    copy(source, target)
    assert set(files_of(target)) <= set(files_of(source))


@pytest.mark.parametrize(
    "params", [{}, {"retain_steps": 200, **SMALL_SEGMENTS}], ids=["all", "some"]
)
def test_a_live_dataset_gives_whole_steps(params, source, target):
    stop, started = threading.Event(), threading.Event()

    def write():
        with sw.open(source, "w", **params) as out:
            while not stop.wait(0.03 if started.is_set() else 0):
                put_step(out, out.step_index, size=300)
                if out.step_index > 220:
                    started.set()

    thread = threading.Thread(target=write)
    thread.start()
    try:
        assert started.wait(120)
        for _ in range(3):
            assert "is not closed" in complaint("copy", source, target, status=0)
            with sw.open(target) as ds:
                first = ds.first_step
            assert len(check_steps(target, first)) >= 200
            run("verify", target)
    finally:
        stop.set()
        thread.join()


def test_steps_that_only_the_catalog_tells_of_get_their_entries(source, target, tmp_path):
    with sw.open(tmp_path / "live", "w") as out:
        for step in range(5):
            put_step(out, step)
        shutil.copytree(tmp_path / "live", source)
    os.truncate(source / "steps", 2 * 32)
    copy(source, target)
    assert check_steps(target) == [0] * 5
    run("verify", target)


def test_large_segments_with_gaps_are_cut_anew(source, direct, folder):
    url, layout = f"s3://{folder}", {"max_shard_size": "100MiB", "retain_steps": 2}
    for end in (3, 4):
        write_steps(source, "a", range(0 if end == 3 else 3, end), size=400_000, **layout)
        copy(source, url)
        assert check_steps(url, end - 2) == [0, 0]
    write_steps(url, "a", [4])
    assert check_steps(url, 3) == [0, 0]
    run("verify", url)


def test_an_unfinished_copy_is_no_source(source, proxy, folder, tmp_path, monkeypatch):
    write_steps(source, "w", range(1))
    monkeypatch.setenv("STEPWELL_RETRY_SECONDS", "0.1")
    proxy.set(fault_rate=1, faults=["corrupt_request"], only="PUT.*shard")
    complaint("copy", source, f"s3://{folder}")
    assert "not yet whole" in complaint("copy", f"s3://{folder}", source, "--force")


def test_another_dataset_needs_force(source, target):
    write_steps(source, "w", range(2), writer=1)
    write_steps(target, "w", range(3), writer=2, **SMALL_SEGMENTS)
    assert "another dataset; --force" in complaint("copy", source, target)
    assert check_steps(target) == [2] * 3
    copy(source, target, "--force")
    assert check_steps(target) == [1] * 2
    run("verify", target)
    assert copy(source, target) == 0


@pytest.mark.parametrize("appends", [0, 1, 3])
@pytest.mark.parametrize("own", ["step", "attribute"])
def test_what_a_writer_added_to_the_copy_needs_force(own, appends, source, tmp_path):
    target = tmp_path / "target"
    write_steps(source, "w", range(2))
    copy(source, target)
    with sw.open(target, "a") as out:
        out.attrs["own"] = 1
        if own == "step":
            put_step(out, 2, writer=7)
    for step in range(2, 2 + appends):
        write_steps(source, "a", [step])
    before = files_of(target)
    assert "that the source lacks; --force" in complaint("copy", source, target)
    assert files_of(target) == before
    copy(source, target, "--force")
    assert check_steps(target) == [0] * (2 + appends)


def test_an_old_copy_does_not_shorten_a_newer_one(source, tmp_path):
    with sw.open(source, "w") as out:
        for step in range(2):
            put_step(out, step)
            copy(source, tmp_path / str(step))
    assert "--force" in complaint("copy", tmp_path / "0", tmp_path / "1")
    assert check_steps(tmp_path / "1") == [0, 0]


def test_refusals_name_their_cause(source, tmp_path):
    target = tmp_path / "target"
    assert "the source: there is no dataset" in complaint("copy", source, target)
    assert "not a native dataset" in complaint("copy", GOLDEN / "hdf5.h5", target)
    assert not target.exists()
    write_steps(source, "w", range(1))
    assert "the same dataset" in complaint("copy", source, f"{source}/.", "--force")
    assert "holds other files" in complaint("copy", source, tmp_path, "--force")
    with sw.open(target, "w"):
        assert "another writer" in complaint("copy", source, target, "--force")


def test_a_web_server_cannot_be_written(source, mock):
    write_steps(source, "w", range(1))
    assert "s3://" in complaint("copy", source, f"{mock.endpoint}/bucket/new.sw")


def test_a_damaged_source_is_refused_and_the_old_dataset_stays(source, target):
    write_steps(target, "w", range(1), writer=5)
    write_steps(source, "w", range(3), compression="zstd")
    shard = source / "shard.0"
    whole = shard.read_bytes()
    middle = len(whole) // 2
    shard.write_bytes(whole[:middle] + b"damage" + whole[middle + 6 :])
    assert "step 1 of the source is damaged" in complaint("copy", source, target, "--force")
    assert check_steps(target) == [5]
    shard.write_bytes(whole)
    copy(source, target, "--force")
    assert check_steps(target) == [0] * 3


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 30))]
)
def test_faults_in_transit_change_no_byte(seed, source, proxy, folder, tmp_path):
    write_steps(source, "w", range(20), **SMALL_SEGMENTS)
    hops = [source, f"s3://{folder}", f"s3://{folder}.again", tmp_path / "back"]
    proxy.set(fault_rate=0.05, seed=seed)
    for one, other in itertools.pairwise(hops):
        copy(one, other)
    assert proxy.counts().faults
    assert check_steps(hops[-1]) == [0] * 20
    assert files_of(hops[-1]) | {"header": b""} == files_of(source) | {"header": b""}


@pytest.mark.parametrize("file", ["shard", "catalog", "steps"])
def test_corrupt_downloads_are_mended_or_reported(file, proxy, folder, tmp_path):
    write_steps(f"s3://{folder}", "w", range(4), **SMALL_SEGMENTS)
    corrupt = {"fault_rate": 1, "faults": ["corrupt_reply"], "only": f"GET.*{file}"}
    proxy.set(**corrupt)
    complaint("copy", f"s3://{folder}", tmp_path / "never")
    proxy.set(**corrupt, at_most=3)
    copy(f"s3://{folder}", tmp_path / "mended")
    assert check_steps(tmp_path / "mended") == [0] * 4


def stop_when(is_far_enough, number, *line):
    with subprocess.Popen([COMMAND, "copy", *line, "--transfers", "1"]) as process:
        while process.poll() is None and not is_far_enough():
            time.sleep(0.02)
        process.send_signal(number)
    assert process.returncode == -number


@pytest.mark.parametrize("way", ["up", "down"])
@pytest.mark.parametrize(
    ("before", "number"),
    [
        pytest.param("nothing", signal.SIGINT, marks=pytest.mark.slow),
        ("earlier", signal.SIGKILL),
        pytest.param("another", signal.SIGKILL, marks=pytest.mark.slow),
    ],
)
def test_a_killed_copy_leaves_the_last_state_and_goes_on(
    way, before, number, source, server, proxy, folder
):
    ends = [source, f"s3://{folder}"]
    source, target = ends if way == "up" else ends[::-1]
    layout = {"size": 2000, **SMALL_SEGMENTS}
    write_steps(source, "w", range(1), **layout)
    if before == "earlier":
        copy(source, target)
    if before == "another":
        write_steps(target, "w", range(2), writer=3)
    write_steps(source, "a", range(1, 48), writer=1, **layout)

    def is_far_enough():
        names = server.sizes(folder) if way == "up" else target.glob("*")
        return any(str(name).endswith("shard.0.32") for name in names)

    proxy.set(latency=0.03)
    stop_when(is_far_enough, number, source, target, "--force")
    proxy.set()
    assert check_steps(target) == {"nothing": [], "earlier": [0], "another": [3, 3]}[before]
    write_steps(source, "a", [48], writer=2)
    proxy.set(log=True)
    copy(source, target, "--force")
    moved = r"PUT \S*/new-\w+\." if (way, before) == ("up", "another") else r"(PUT|GET) \S*/"
    assert 0 < sum(bool(re.search(moved + "shard", line)) for line in proxy.counts().log) < 40
    assert check_steps(target) == [0, *[1] * 47, 2]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_kills_at_any_moment_leave_a_state_of_the_source(seed, source, target, tmp_path):
    chance = random.Random(seed)
    write_steps(source, "w", range(3), **SMALL_SEGMENTS)
    began = time.monotonic()
    copy(source, target)
    usual = time.monotonic() - began
    writers, last = [0] * 3, {0: 0, 1: 0, 2: 0}
    for writer in range(1, 30):
        with sw.open(source) as ds:
            first = ds.first_step
        mode = "w" if chance.random() < 0.1 else "a"
        start = 0 if mode == "w" else chance.randint(max(first + 1, len(writers) - 2), len(writers))
        writers[start:] = [writer] * 3
        settings = {"restart_at": start} if mode == "a" else {}
        settings |= SMALL_SEGMENTS | {"retain_steps": 8}
        write_steps(source, mode, range(start, start + 3), writer, **settings)
        with sw.open(source) as ds:
            now = dict(list(enumerate(writers))[ds.first_step :])
        with subprocess.Popen([COMMAND, "copy", source, target, "--force"]) as process:
            time.sleep(chance.uniform(0, 2 * usual))
            process.kill()
        with sw.open(target) as ds:
            first = ds.first_step
        found = dict(enumerate(check_steps(target, first), first))
        spared = {
            step: who for step, who in last.items() if step >= len(writers) or writers[step] == who
        }
        assert found in (now, last) or spared.items() & now.items() <= found.items() <= last.items()
        last = found
    copy(source, target, "--force")
    assert check_steps(target, min(now)) == list(now.values())
    run("verify", target)


def test_many_transfers_are_in_flight(source, proxy, folder, tmp_path):
    write_steps(source, "w", range(30), **SMALL_SEGMENTS)
    for one, other in ((source, f"s3://{folder}"), (f"s3://{folder}", tmp_path / "back")):
        proxy.set(latency=0.03)
        copy(one, other)
        assert proxy.counts().most_in_flight >= 8


def test_a_terminal_sees_progress(source, tmp_path):
    write_steps(source, "w", range(1))
    ours, theirs = pty.openpty()
    line = [COMMAND, "copy", source, tmp_path / "target"]
    subprocess.run(line, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True, timeout=120)
    assert b"copying: MiB 0 of 1" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
