"""Reading in place takes few round trips, and never gives stale or garbled values."""

import os
import shutil
import subprocess
import threading

import h5py
import numpy as np
import pytest

import stepwell as sw

LATENCY = 0.1  # Long enough for requests that are sent together to overlap on a busy machine.
MIB = 1 << 20


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.sw"


@pytest.fixture
def upload(server, proxy, public_folder, path):
    """Puts the dataset's files, or some of them, where `url` leads."""

    def put(*names):
        for name in names or sorted(os.listdir(path)):
            server.request("PUT", f"{public_folder}/{name}", (path / name).read_bytes())

    return put


@pytest.fixture(params=["s3", "http"])
def any_url(request, proxy, public_folder):
    return f"{'s3:/' if request.param == 's3' else proxy.endpoint}/{public_folder}"


@pytest.fixture
def url(public_folder):
    return f"s3://{public_folder}"


def patch(number, size=300):
    return np.arange(size, dtype="i4") + number


def write_patches(path, numbers, mode="w", size=300, **params):
    with sw.open(path, mode, sync="none", **params) as out:
        for number in numbers:
            with out.step():
                out.write(f"{number}_slide.png", patch(number, size))


def write_series(path, values, mode="w", **params):
    with sw.open(path, mode, sync="none", **params) as out:
        for value in values:
            with out.step():
                out.write("x", value)


@pytest.mark.parametrize("count", [70_000, pytest.param(2_000_000, marks=pytest.mark.slow)])
def test_one_name_among_many_takes_8_round_trips_and_later_ones_4(path, upload, url, proxy, count):
    write_patches(path, range(count), size=4, max_shard_size=32 * MIB)
    upload()
    first, *later = np.random.default_rng(1).integers(count, size=6)
    proxy.set(latency=3 * LATENCY, log=True)
    with sw.open(url) as ds:
        assert np.array_equal(ds.read(f"{first}_slide.png"), patch(first, 4))
        counts = proxy.counts()
        assert counts.round_trips <= 8, counts.log
        proxy.set(latency=LATENCY, log=True)
        for number in later:
            assert np.array_equal(ds.read(f"{number}_slide.png"), patch(number, 4))
            counts = proxy.counts()
            assert counts.round_trips <= 4, counts.log


def test_a_batchs_threads_share_metadata_and_fetch_only_their_patches(path, upload, url, proxy):
    write_patches(path, range(1024), size=7000)
    upload()
    numbers = np.random.default_rng(2).permutation(1024)[:256]
    proxy.set(latency=LATENCY)
    with sw.open(url) as ds:
        found = ds.read_many([f"{number}_slide.png" for number in numbers])
    counts = proxy.counts()
    assert np.array_equal(found, [patch(number, 7000) for number in numbers])
    assert counts.requests <= 256 + 16 and counts.most_in_flight >= 16
    assert counts.bytes_down <= 1.5 * 256 * 28_000


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_neighbouring_chunks_share_a_request(path, upload, url, proxy, compression):
    field = np.random.default_rng(3).integers(1000, size=(160, 160, 160)).astype("f4")
    write_series(path, [field], compression=compression)
    upload()
    keys = [np.s_[...], np.s_[70], np.s_[:, 70], np.s_[..., 70], np.s_[3::50, 5:99:7, 100:]]
    with sw.open(url) as ds:
        array = ds.steps[0]["x"]
        for key in keys:
            proxy.counts()
            assert np.array_equal(array[key], field[key])
            assert proxy.counts().requests <= 32, key


def test_scans_take_few_requests_and_no_listing(path, upload, any_url, proxy):
    texts = [f"text {number} " * 9 for number in range(20_000)]
    with sw.open(path, "w", sync="none", max_shard_size=MIB) as out:
        for number in range(3000):
            with out.step():
                out.write("x", patch(number))
                out.write(f"own/{number}", number)
                if number == 7:
                    out.write("texts", texts)
    upload()

    def run(*words):
        return subprocess.run(["stepwell", *words], check=True, capture_output=True).stdout

    def expect_few():
        counts = proxy.counts()
        assert counts.requests <= 70, counts.log
        assert not any("list-type" in line for line in counts.log)

    proxy.set(log=True)
    for read, wanted in [
        (lambda ds: ds["x"][:, 5].tolist(), list(range(5, 3005))),
        (lambda ds: [step["x"][0] for step in ds.follow()], list(range(3000))),
        (lambda ds: ds.read("texts").tolist(), texts),
        (lambda ds: len(list(ds.names())), 3002),
        (lambda ds: (ds.info.shards, ds.info.data_bytes), sizes_of_shards(path)),
    ]:
        with sw.open(any_url) as ds:
            assert read(ds) == wanted
        expect_few()
    assert run("ls", any_url).count(b"own/") == run("ls", path).count(b"own/") > 0
    expect_few()
    run("verify", any_url)
    expect_few()


def sizes_of_shards(path):
    return 1, sum(file.stat().st_size for file in path.glob("shard.*"))


def test_an_hdf5_file_takes_few_requests(server, proxy, tmp_path, public_folder):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        for number in range(300):
            file.create_dataset(f"g{number % 7}/v{number}", data=patch(number), chunks=(50,))
    write_series(tmp_path / "own.h5", map(patch, range(300)))
    for name in ["other.h5", "own.h5"]:
        server.request("PUT", f"{public_folder}/{name}", (tmp_path / name).read_bytes())
    with sw.open(f"s3://{public_folder}/other.h5") as ds:
        assert sum(int(ds.read(name)[0]) for name in ds.names()) == sum(range(300))
    assert proxy.counts().requests <= 60
    with sw.open(f"{proxy.endpoint}/{public_folder}/own.h5") as ds:
        assert np.array_equal(ds["x"][:], [patch(number) for number in range(300)])
    assert proxy.counts().requests <= 60


def test_shared_bytes_count_as_caches_and_keep_within_the_limit(path, upload, url, proxy):
    write_patches(path, range(2000), size=4000)
    upload()
    with sw.open(url, memory_limit=8 * MIB) as ds:
        for number in range(2000):
            assert np.array_equal(ds.read(f"{number}_slide.png"), patch(number, 4000))
        assert MIB < ds.stats().caches.peak < 3 * MIB
    assert proxy.counts().requests <= 200


def test_garbled_replies_are_read_again(path, upload, url, proxy):
    write_patches(path, range(300), size=7000)
    upload()
    names = [f"{number}_slide.png" for number in range(300)]
    for seed in range(6):
        proxy.set(fault_rate=0.6, at_most=2, faults=["corrupt_reply"], seed=seed)
        with sw.open(url) as ds:
            assert np.array_equal(ds.read(names[seed]), patch(seed, 7000))
    proxy.set(fault_rate=0.05, faults=["corrupt_reply", "cut_reply", "error"])
    with sw.open(url) as ds:
        assert np.array_equal(
            ds.read_many(names[::-2]), [patch(n, 7000) for n in range(299, 0, -2)]
        )
    assert proxy.counts().faults["corrupt_reply"] > 0


@pytest.mark.parametrize("garbled", ["header", "steps", "catalog", "kept"])
def test_garbled_metadata_loses_no_step_and_is_no_damage(path, upload, url, proxy, garbled):
    live = path.with_name("live.sw")
    with sw.open(live, "w", retain_steps=2, max_shard_size=32768) as out:
        outliving = out.define("mesh", "i4", (300,))
        for number in range(6):
            with out.step():
                out.write("x", patch(number))
                if number == 0:
                    out.put(outliving, patch(9))
        shutil.copytree(live, path, ignore=shutil.ignore_patterns("writer.claim"))
    upload()
    for seed in range(4):
        proxy.set(fault_rate=0.7, at_most=2, faults=["corrupt_reply"], only=garbled, seed=seed)
        with sw.open(url) as ds:
            assert len(ds.steps) == 6 and ds.read("x")[0] == 5 and ds.read("mesh")[0] == 9
    proxy.set(fault_rate=0.7, at_most=2, faults=["corrupt_reply"], only=garbled)
    subprocess.run(["stepwell", "verify", url], check=True)


def test_a_reader_sees_growth_and_never_a_step_that_was_taken_back(path, upload, any_url):
    write_series(path, range(5))
    upload()
    write_series(path, range(5, 10), "a")
    upload("steps", "catalog", "shard.0")
    with sw.open(any_url) as ds:
        assert ds["x"][:].tolist() == list(range(5))
        write_series(path, range(50, 55), "a", restart_at=5)
        write_patches(path, [1], "a")
        upload()
        ds.refresh()
        assert ds["x"][:].tolist() == [*range(5), *range(50, 55)]
        assert np.array_equal(ds.read("1_slide.png"), patch(1))
        write_series(path, range(20))
        upload()
        with pytest.raises(sw.RewoundError):
            ds.refresh()


@pytest.mark.parametrize("last", ["steps", "catalog", "shard.0.1"])
def test_a_follower_waits_for_the_rest_of_an_upload(path, upload, any_url, last):
    write_series(path, map(patch, range(100)), max_shard_size=32768)
    upload(*(name for name in os.listdir(path) if name != last))
    with sw.open(any_url) as ds:
        found = []
        with pytest.raises(TimeoutError):
            found.extend(step["x"][0] for step in ds.follow(timeout=0))
        with pytest.raises(sw.CorruptError, match=last):
            ds["x"][:]
        rest = threading.Timer(0.3, upload, [last])
        rest.start()
        found.extend(step["x"][0] for step in ds.follow(timeout=60, first_step=len(found)))
        rest.join()
    assert found == list(range(100))


def test_an_unclosed_dataset_is_followed_over_plain_http(path, upload, proxy, public_folder):
    live = path.with_name("live.sw")

    def publish(*names):
        shutil.copytree(live, path, dirs_exist_ok=True)
        upload(*names)

    with sw.open(live, "w", max_shard_size=32768) as out:
        with out.step():
            out.write("x", patch(0))
        publish()
        with sw.open(f"{proxy.endpoint}/{public_folder}") as ds:
            assert ds.read("x")[0] == 0
            with out.step():
                out.write("x", patch(1))
            publish("steps", "catalog")
            with pytest.raises(TimeoutError):
                ds.wait(1, timeout=0)
            publish()
            assert ds.wait(1, timeout=60)["x"][0] == 1


def test_an_open_with_a_timeout_waits_for_the_header(path, upload, any_url):
    write_series(path, range(3))
    upload("catalog", "shard.0")
    rest = threading.Timer(0.3, upload)
    rest.start()
    with sw.open(any_url, timeout=60) as ds:
        assert [step["x"][()] for step in ds.follow(timeout=60)] == [0, 1, 2]
    rest.join()


def test_plain_http_tells_that_there_is_no_dataset(proxy, public_folder):
    with pytest.raises(FileNotFoundError):
        sw.open(f"{proxy.endpoint}/{public_folder}")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_reads_what_was_on_its_way_at_the_fork(path, upload, url, proxy):
    write_patches(path, range(100))
    upload()
    with sw.open(url) as ds:
        proxy.set(latency=3 * LATENCY)
        other = threading.Thread(target=ds.read, args=["3_slide.png"])
        other.start()
        while proxy.counts().requests == 0:
            other.join(0.01)
        if (child := os.fork()) == 0:
            status = 1
            try:
                threading.Timer(60, os._exit, [2]).start()
                status = int(not np.array_equal(ds.read("3_slide.png"), patch(3)))
            finally:
                os._exit(status)
        other.join()
        assert os.waitpid(child, 0)[1] == 0
