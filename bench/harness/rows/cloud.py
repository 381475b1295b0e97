"""Rows in a bucket of the tests' S3 server, behind a proxy that adds 30 ms to each request."""

import importlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any
from unittest.mock import patch

from harness.contenders import STEPWELL, Contender
from harness.lab import BENCH, Lab, Measures, measures_in
from harness.model import BARE_SHARE, Figure, Row, share_of_bare, times

LATENCY = 0.03
SIDE = 96
MIB = 1 << 20
TENSORSTORE = Contender("TensorStore", "peer", "tensorstore")
ZARR = Contender("zarr with obstore", "peer", "zarr")


class Bucket:
    """The server while a row runs, and the folders that it has."""

    server: Any
    folders: set[str]


@contextmanager
def serving(lab: Lab) -> Iterator[None]:
    with patch.object(sys, "path", [*sys.path, str(BENCH.parent / "tests/support")]):
        servers, proxies = map(importlib.import_module, ["s3_server", "http_proxy"])
    others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    # Each arena of a thread would reserve address space, which is capped.
    others["MALLOC_ARENA_MAX"] = "4"
    with (
        servers.s3_server(lab.scratch / "server") as server,
        proxies.Proxy(server.port, latency=LATENCY) as proxy,
        patch.dict(os.environ, others | servers.variables(proxy.endpoint), clear=True),
    ):
        Bucket.server, Bucket.folders = server, set()
        yield


def folder_of(contender: Contender) -> str:
    """Contenders that read the same layout share one dataset."""
    layout = [f"{key}{contender.settings.get(key, '')}" for key in ("rows", "chunk", "shard")]
    return "-".join(["private/zarr" if contender.is_foreign else "private/stepwell", *layout])


def url_of(contender: Contender) -> str:
    return f"s3://{folder_of(contender)}"


def upload(lab: Lab, writer: Contender, workload: str, **arguments: Any) -> None:
    if folder_of(writer) not in Bucket.folders:
        lab.run_python(writer, workload, **arguments)
        source, target = lab.dataset(writer), f"s3:{folder_of(writer)}"
        Bucket.server.rclone("copy", "--transfers=16", "--no-check-dest", source, target)
        Bucket.folders.add(folder_of(writer))


def bare(*threads: int, **settings: int) -> list[Contender]:
    note = "".join(f" of {size} MiB" for size in settings.values())
    return [
        Contender(f"bare, {n} requests{note}", "bare", "bare", settings | {"threads": n})
        for n in threads
    ]


def run_bare(lab: Lab, contender: Contender, action: str, name: str, *numbers: int) -> float:
    """A get reads an object of Stepwell's dataset. The numbers are those of c/transfers.c."""
    folder = folder_of(STEPWELL) if action == "get" else "private"
    url = f"{os.environ['AWS_ENDPOINT_URL']}/{folder}/{name}"
    command = [lab.build / "bench/transfers", action, url, *numbers, contender.settings["threads"]]
    return measures_in(lab.launch(command))["seconds"]


def batch_sizes(lab: Lab, contender: Contender) -> dict[str, int]:
    count = lab.size(contender.limit or 12_288, 32)
    return {"count": count, "batch": lab.size(256, 8), "runs": lab.size(6, 2)}


def prepare_batches(lab: Lab, contender: Contender) -> None:
    if contender.library != "bare":
        writer = TENSORSTORE.using(**contender.settings) if contender.is_foreign else contender
        upload(lab, writer, "batches.write", count=batch_sizes(lab, contender)["count"], side=SIDE)
        lab.discard(writer)


def read_batches(lab: Lab, contender: Contender, first: bool) -> Measures:
    sizes = batch_sizes(lab, contender)
    if contender.library == "bare":
        numbers = sizes["count"], SIDE * SIDE * 3, sizes["batch"], sizes["runs"]
        return {"rate": sizes["batch"] / run_bare(lab, contender, "get", "shard.0", *numbers)}
    done = lab.run_python(
        contender, "cloud.read_batches", 1, url=url_of(contender), side=SIDE, **sizes
    )
    return {"rate": sizes["batch"] / done["seconds"]}


def prepare_field(lab: Lab, contender: Contender) -> None:
    samples = lab.scratch / "field.npz"
    if not samples.exists():
        lab.run_python(STEPWELL, "samples.turbulence", samples=str(samples), side=lab.size(256, 32))
    if contender.library != "bare":
        writer = ZARR.but(contender.label, **contender.settings)
        writer = writer if contender.is_foreign else contender
        upload(lab, writer, "cloud.write_field", samples=str(samples))


def read_planes(lab: Lab, contender: Contender, first: bool) -> Measures:
    """A plane lies in an eighth of Stepwell's stored bytes: in one range, in 8, or in 64."""
    if contender.library == "bare":
        eighth = (lab.dataset(STEPWELL) / "shard.0").stat().st_size // 8
        return {
            f"axis{axis}_ms": 1e3
            * run_bare(lab, contender, "get", "shard.0", 8 * n, eighth // n, n, 4)
            for axis, n in enumerate([4, 8, 64])
        }
    samples = str(lab.scratch / "field.npz")
    return lab.run_python(contender, "cloud.read_planes", url=url_of(contender), samples=samples)


def bulk_size(lab: Lab) -> int:
    return lab.size(256, 32) * MIB


def move_bulk(lab: Lab, contender: Contender, writes: bool) -> Measures:
    size = bulk_size(lab)
    if contender.library == "bare":
        piece = contender.settings["piece"] * MIB
        action = ("put", "pieces") if writes else ("get", "shard.0")
        seconds = run_bare(lab, contender, *action, size // piece, piece, size // piece, 1)
    else:
        workload = "cloud.write_bulk" if writes else "cloud.read_bulk"
        seconds = lab.run_python(contender, workload, url=url_of(contender), size=size)["seconds"]
    return {"rate": size / seconds / 1e6}


def prepare_bulk(lab: Lab, contender: Contender) -> None:
    if contender.library != "bare":
        path = str(lab.dataset(contender))
        upload(lab, contender, "cloud.write_bulk", url=path, size=bulk_size(lab))


def write_bulk(lab: Lab, contender: Contender, first: bool) -> Measures:
    measures = move_bulk(lab, contender, writes=True)
    if first and contender.library != "bare":
        move_bulk(lab, contender, writes=False)
    Bucket.server.rclone("delete", "s3:private")
    return measures


def copy_bulk(lab: Lab, contender: Contender, writes: bool) -> Measures:
    """Times the whole command. A download ends on the disk, checked and synced."""
    if contender.library == "bare":
        measures = move_bulk(lab, contender, writes)
    else:
        url, back = url_of(contender), lab.folder(contender) / "back"
        ends = (lab.dataset(contender), f"{url}/copy") if writes else (url, back)
        began = perf_counter()
        lab.launch([lab.build / "tools/stepwell", "copy", *ends])
        measures = {"rate": bulk_size(lab) / (perf_counter() - began) / 1e6}
        shutil.rmtree(back, ignore_errors=True)
    if writes:
        Bucket.server.rclone("delete", f"s3:{folder_of(STEPWELL)}")
    return measures


def prepare_upload(lab: Lab, contender: Contender) -> None:
    if contender.library != "bare":
        path = str(lab.dataset(contender))
        lab.run_python(contender, "cloud.write_bulk", url=path, size=bulk_size(lab))


AHEAD = times(1.5).or_near_bare()
BULK = [Figure("rate", "rate", "MB/s", share_of_bare(BARE_SHARE))]
ROWS = [
    Row(
        "cloud-batches",
        "In a bucket, 30 ms away: shuffled batches of 256 from 12,288 patches of 96x96x3, Python",
        [Figure("rate", "rate", "patches/s", AHEAD)],
        [
            STEPWELL,
            TENSORSTORE.up_to(1536, "patches"),  # An object for each takes long to upload.
            TENSORSTORE.but("sharded", shard=1024),
            ZARR.up_to(1536, "patches"),
            ZARR.but("sharded", shard=1024),
            *bare(64, 256),
        ],
        read_batches,
        prepare_batches,
        rounds=2,
        surroundings=serving,
    ),
    Row(
        "cloud-plane",
        "In a bucket, 30 ms away: a plane of a compressed field of 256x256x256 float32, Python",
        [Figure(f"axis{i}_ms", f"axis {i}", "ms", AHEAD, less_is_better=True) for i in range(3)],
        [
            STEPWELL.using(compression="zstd"),
            *(peer.but("chunks of 64", chunk=64) for peer in (TENSORSTORE, ZARR)),
            *(peer.but("chunks of 32", chunk=32) for peer in (TENSORSTORE, ZARR)),
            *(peer.but("32 in a shard", chunk=32, shard=True) for peer in (TENSORSTORE, ZARR)),
            *bare(64),
        ],
        read_planes,
        prepare_field,
        rounds=2,
        surroundings=serving,
    ),
    Row(
        "cloud-read",
        "In a bucket, 30 ms away: reading 256 MiB, Python",
        BULK,
        [STEPWELL, *bare(64, piece=2), *bare(16, 32, piece=8)],
        lambda lab, contender, first: move_bulk(lab, contender, writes=False),
        prepare_bulk,
        surroundings=serving,
    ),
    Row(
        "cloud-write",
        "In a bucket, 30 ms away: writing 256 MiB, from open to close, Python; bare sends no MD5",
        BULK,
        [STEPWELL, *bare(16, piece=8), *bare(4, piece=32)],
        write_bulk,
        rounds=2,
        disk_gb=5,
        surroundings=serving,
    ),
    Row(
        "cloud-copy-down",
        "In a bucket, 30 ms away: stepwell copy of 256 MiB to a disk; bare only fills memory",
        BULK,
        [STEPWELL, *bare(16, 64, piece=8)],
        lambda lab, contender, first: copy_bulk(lab, contender, writes=False),
        prepare_bulk,
        surroundings=serving,
    ),
    Row(
        "cloud-copy-up",
        "In a bucket, 30 ms away: stepwell copy of 256 MiB from a disk; bare sends no MD5",
        BULK,
        [STEPWELL, *bare(16, piece=8), *bare(16, piece=32)],
        lambda lab, contender, first: copy_bulk(lab, contender, writes=True),
        prepare_upload,
        rounds=2,
        disk_gb=5,
        surroundings=serving,
    ),
]
