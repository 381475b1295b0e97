"""What a step of 100,000 ranks costs rank 0. many_ranks.c runs it."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import stepwell as sw
from flatness.report import Row, memory
from flatness.runs import MIB, ROOT
from scaling.common import expect, file_sizes


def one_step(
    dataset: Path, nodes: int, per_node: int, variables: int, placement: str
) -> Iterator[Row]:
    ranks = nodes * per_node
    job = f"{ranks:,} ranks x {variables} variables on {nodes:,} shards, placement: {placement}"
    command = [ROOT / "build/bench/scaling/many_ranks", dataset, nodes, per_node, variables]
    seen = json.loads(subprocess.check_output([*map(str, command), placement]))
    with sw.open(dataset) as ds:
        blocks = ds.steps[0]["field_000"].blocks
        expect([block.rank for block in blocks] == list(range(ranks)), "a block for each rank")
    shards = file_sizes(dataset, "shard.*")
    expect(len(shards) == nodes and min(shards) > 0, "a shard for each node")
    yield memory(job, "rank 0: peak of the whole process", seen["peak"], 32 * MIB)
    yield Row(job, "rank 0: CPU time of `end_step`", f"{seen['end_step_seconds'] * 1e3:.0f} ms")
    for key, senders in (("from_aggregators", "the aggregators"), ("from_members", "its node")):
        yield Row(job, f"rank 0: messages; bytes from {senders}", "{:,}; {:,}".format(*seen[key]))
    catalog = file_sizes(dataset, "catalog")[0]
    yield Row(job, "bytes in the catalog; in the shards", f"{catalog:,}; {sum(shards):,}")
    each = seen["read_seconds"] / variables
    yield Row(job, "CPU time to read a whole variable", f"{each * 1e3:.0f} ms")
    shutil.rmtree(dataset)


def ranks(folder: Path, quick: bool) -> Iterator[Row]:
    # Rank 0's load goes by the shards, so the quick run keeps them all once.
    yield from one_step(folder / "ranks.sw", 1000, 2 if quick else 100, 100, "blocks")
    yield from one_step(folder / "ranks.sw", 10 if quick else 1000, 100, 10, "round-robin")
