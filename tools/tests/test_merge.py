"""merge gives what the parts show when they are opened together."""

import random
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
from skimage import data

import stepwell as sw
from harness import by_name, complaint, contents, files_in, run, save, write_corrected

RECORD = np.dtype([("id", "i4"), ("pos", "f4", (3,)), ("tag", object)])


def write_part(path: str, seed: int) -> None:
    rng = np.random.default_rng(seed)
    field = np.cumsum(rng.normal(size=(70, 70, 70)), axis=2)
    tissue = data.immunohistochemistry()[seed:]
    records = np.array([(i, rng.normal(size=3), "x" * i) for i in range(300)], RECORD)
    with sw.open(path, "w", sync="none") as out:
        out.attrs.update({"part": seed, f"of {seed}": True})
        late = out.define(f"late {seed % 2}", "i8", (), attrs={"note": "early"})
        with out.step():
            out.put(late, seed)
            out.write("raw", field, attrs={"seed": seed})
            out.write("tiles", field, compression="zstd:7")
            out.write("rounded", field, compression={"codec": "lz4", "error": 0.01})
            out.write("jpeg", tissue, compression="jpeg:70")
            out.write("records", records, join=True, compression="zlib")
            out.write("long text", np.array(["ab" * 900_000, "c"], object), compression="zstd")
            out.write("local", field[0], local=True, compression="zstd")
            out.write("no records", records[:0])
        with out.step():
            out.write("records", records[: seed + 1], join=True)
        late.attrs[f"note {seed}"] = "late"


def stored(source: Any) -> list[Any]:
    with sw.open(source) as ds:
        return [
            (array.first_row, [(b.stored_bytes, b.chunk, b.error, b.jpeg) for b in array.blocks])
            for step in ds.steps
            for array in step.values()
        ]


def test_blocks_are_copied_as_they_are_and_the_result_takes_more() -> None:
    parts = ["a.sw", "b.sw", "empty.sw", "c.sw"]
    for seed, part in enumerate(parts):
        write_part(part, seed)
    sw.open("empty.sw", "w").close()
    assert run("merge", *parts, "-o", "all.sw").stderr.endswith(b"names of earlier parts\n")
    assert contents("all.sw") == contents(parts) and by_name("all.sw") == by_name(parts)
    assert stored("all.sw") == stored(parts)
    run("verify", "all.sw")
    with sw.open("all.sw", "a") as out:
        with out.step():
            out.write("records", np.array([(0, 0, "")], RECORD), join=True)
        assert out.first_row("records") == 301 + 302 + 304


@pytest.mark.parametrize("output", ["all.sw", "all.h5"])
def test_every_kind_of_array_survives(everything: Path, output: str) -> None:
    run("merge", everything, everything, "-o", output)
    assert contents(output) == contents([everything, everything])


@pytest.mark.parametrize(("ending", "output"), [("sw", "all.sw"), ("sw", "all.h5"), ("h5", "a.sw")])
@pytest.mark.parametrize("seed", range(3))
def test_a_later_part_corrects_an_earlier_one(ending: str, output: str, seed: int) -> None:
    rng = random.Random(seed)
    parts = [f"{number}.{ending}" for number in range(5)]
    for part in parts:
        write_corrected(part, rng, steps=rng.randrange(6))
    run("merge", *parts, "-o", output)
    assert contents(output) == contents(parts) and by_name(output) == by_name(parts)


def test_a_thousand_parts_need_few_descriptors() -> None:
    parts = [f"{number}.sw" for number in range(1000)]
    for number, part in enumerate(parts):
        with sw.open(part, "w", sync="none") as out, out.step():
            out.write("rows", [number], join=True)
    run("merge", *parts, "-o", "all.sw", launcher=["prlimit", "--nofile=256"])
    with sw.open("all.sw") as ds:
        assert ds["rows"].rows[:].tolist() == list(range(1000))


@pytest.mark.parametrize("output", ["a.sw", "b.sw", "link.sw", "b.sw/inner.sw"])
def test_no_part_can_be_the_output(output: str) -> None:
    save("a.sw", a=1)
    save("b.sw", b=2)
    Path("link.sw").symlink_to("b.sw")
    before = files_in(".")
    assert "change the input" in complaint("merge", "a.sw", "b.sw", "-o", output, "--force")
    assert files_in(".") == before


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_a_damaged_part_is_named_and_leaves_no_output(compression: str) -> None:
    save("a.sw", a=1)
    with sw.open("b.sw", "w", compression=compression) as out, out.step():
        out.write("b", np.random.default_rng(0).integers(99, size=300_000))
    shard = bytearray(Path("b.sw/shard.0").read_bytes())
    shard[len(shard) // 2] ^= 1
    Path("b.sw/shard.0").write_bytes(shard)
    said = complaint("merge", "a.sw", "b.sw", "-o", "all.sw")
    assert "b.sw" in said and "checksum" in said and "all.sw" not in said
    assert sorted(path.name for path in Path().iterdir()) == ["a.sw", "b.sw"]


def test_mistakes_and_unfinished_parts_are_told() -> None:
    save("a.sw", a=1)
    save("b.h5", b=2)
    assert "needs --output" in complaint("merge", "a.sw", "a.sw", status=2)
    assert "absent.sw" in complaint("merge", "a.sw", "absent.sw", "-o", "all.sw")
    assert "another format" in complaint("merge", "a.sw", "b.h5", "-o", "all.sw")
    save("c.sw", a=3, c=4)
    save("d.sw", d=5)
    assert "1 name of earlier" in complaint("merge", "a.sw", "c.sw", "-o", "ac.sw", status=0)
    assert complaint("merge", "a.sw", "d.sw", "-o", "ad.sw", status=0) == ""
    with sw.open("live.sw", "w"):
        said = complaint("merge", "a.sw", "live.sw", "-o", "all.sw", status=0)
    assert '"live.sw" is still being written' in said


def test_what_a_foreign_part_would_lose_is_refused() -> None:
    save("a.h5", a=1)
    with h5py.File("b.h5", "w") as file:
        file["b"] = np.arange(4)
        file.create_dataset("region", (1,), h5py.regionref_dtype)[0] = file["b"].regionref[:2]
    assert '"b.h5" has data that a copy' in complaint("merge", "a.h5", "b.h5", "-o", "all.sw")
    run("merge", "a.h5", "b.h5", "-o", "all.sw", "--allow-loss")
    assert list(by_name("all.sw")) == ["a", "b"]
