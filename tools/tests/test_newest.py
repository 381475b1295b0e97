"""convert --newest, whose output is searched byte by byte for what must be gone."""

import random
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image

import stepwell as sw
from harness import by_name, complaint, exact_array, peak_mib, run, run_here, write_corrected

SECRET = np.frombuffer(b"secret!!", "i8")[0]


def raw_bytes(path: str) -> bytes:
    files = Path(path).iterdir() if Path(path).is_dir() else [Path(path)]
    return b"".join(file.read_bytes() for file in files)


def write_secrets(path: str) -> None:
    rules: dict[str, Any] = {"secret patient/*": {"compression": "none"}}
    with sw.open(path, "w", variables=rules) as out:
        out.attrs.update({"title": "secret title", "secret key": 1})
        gone = out.define("secret patient/late", "i8", ())
        late = out.define("late", "i8", (), attrs={"note": "secret note"})
        with out.step():
            out.put(gone, SECRET)
            out.put(late, 1)
            out.write("secret patient/rows", [SECRET] * 4, join=True)
            out.write("replaced", [SECRET] * 4, attrs={"secret attribute": 1})
            out.write("relabelled", 2, attrs={"label": "secret label", "own": 3})
            out.write("renewed", [SECRET] * 3, join=True)
            out.write("rows", [1, 2], join=True, attrs={"of": "secret of rows"})
            for start, values in [(0, [1, 1, SECRET]), (5, [SECRET]), (2, [2] * 4), (8, [3])]:
                out.write("overlap", values, shape=(10,), start=(start,), fill=-1)
            out.write("whole", [SECRET], shape=(2,), start=(0,))
            out.write("whole", [4, 5], shape=(2,), start=(0,))
        gone.attrs["note"] = "secret late entry"
        late.attrs["note"] = "late"
        with out.step():
            out.write("secret patient/only", SECRET)
        out.attrs["title"] = "title"
        del out.attrs["secret key"]
        with out.step():
            for name in ("late", "rows", "only"):
                out.remove(f"secret patient/{name}")
            out.write("replaced", [6, 7])
            out.remove("renewed")
            out.write("renewed", [8], join=True)
            out.write("rows", [3], join=True, attrs={"of": "rows"})
        with out.step():
            out.set_attrs("relabelled", {"label": "label"})


@pytest.mark.parametrize("source", ["run.sw", "run.h5"])
@pytest.mark.parametrize("target", ["out.sw", "out.sw --shards 2", "out.h5"])
def test_no_byte_tells_of_what_is_gone(source: str, target: str) -> None:
    write_secrets(source)
    assert not run("convert", source, *target.split(), "--newest").stderr
    target = target.split()[0]
    assert b"secret" in raw_bytes(source) and b"secret" not in raw_bytes(target)
    with sw.open(target) as ds:
        assert len(ds.steps) == 2 and ds.attrs == ds.steps[0].attrs == {"title": "title"}
        assert {name: (ds.read(name).tolist(), dict(ds[name].attrs)) for name in ds} == {
            "late": (1, {"note": "late"}),
            "overlap": ([1, 1, 2, 2, 2, 2, -1, -1, 3, -1], {}),
            "relabelled": (2, {"label": "label", "own": 3}),
            "renewed": ([8], {}),
            "replaced": ([6, 7], {}),
            "rows": ([3], {"of": "rows"}),
            "whole": ([4, 5], {}),
        }
        assert ds.steps[0]["rows"][...].tolist() == [1, 2]
        assert [ds.steps[1][name].first_row for name in ("rows", "renewed")] == [2, 3]
    with sw.open(target, "a") as out:
        with out.step():
            out.write("rows", [0], join=True)
        assert out.first_row("rows") == 3


def test_reserved_rows_do_not_name_what_was_removed() -> None:
    with sw.open("run.sw", "w") as out:
        for _ in range(2):
            with out.step():
                out.write("secret", [1], join=True)
                out.write("rows", [1], join=True)
    run("convert", "run.sw", "some.sw", "-s", "0")
    with sw.open("some.sw", "a") as out, out.step():
        out.remove("secret")
    run("convert", "some.sw", "out.sw", "--newest")
    assert b"secret" in raw_bytes("some.sw/rows") and b"secret" not in raw_bytes("out.sw")
    with sw.open("out.sw", "a") as out:
        with out.step():
            out.write("rows", [0], join=True)
        assert out.first_row("rows") == 2


@pytest.mark.parametrize("seed", range(6))
def test_each_name_has_its_last_value_and_attributes(seed: int) -> None:
    write_corrected("run.sw", random.Random(seed))
    run("convert", "run.sw", "out.sw", "--newest")
    last = {name: (values[-1:], attrs) for name, (values, attrs) in by_name("run.sw").items()}
    assert by_name("out.sw") == last
    assert b"corrections" not in raw_bytes("out.sw/header")
    with sw.open("out.sw") as ds:
        assert all(len(step) for step in ds.steps)


def test_every_kind_of_array_keeps_its_values(everything: Path) -> None:
    run("convert", everything, "out.sw", "--newest")
    with sw.open(everything) as old, sw.open("out.sw") as new:
        assert list(new) == list(old)
        for name in old:
            assert exact_array(new[name].at(new[name].steps[0])) == exact_array(
                old[name].at(old[name].steps[-1])
            )


@pytest.mark.parametrize(("seed", "blocks"), [(0, 3), (1, 8), (2, 30), (3, 1100)])
def test_no_block_has_a_hidden_value(seed: int, blocks: int) -> None:
    rng = np.random.default_rng(seed)
    expected = np.zeros((40, 40), "i8")
    with sw.open("run.sw", "w", compression="lz4") as out, out.step():
        for value in range(1, blocks + 1):
            (top, left), (rows, columns) = rng.integers(25, size=2), rng.integers(15, size=2)
            expected[top : top + rows, left : left + columns] = value
            out.write("a", np.full((rows, columns), value), shape=(40, 40), start=(top, left))
    run("convert", "run.sw", "out.sw", "--newest")
    with sw.open("out.sw") as ds:
        array = ds.steps[0]["a"]
        assert np.array_equal(array.read(fill=0), expected)
        for block in array.blocks:
            box = tuple(slice(at, at + n) for at, n in zip(block.start, block.shape, strict=True))
            assert np.array_equal(block[...], expected[box])


def test_names_can_be_picked_and_all_may_be_gone() -> None:
    write_secrets("run.sw")
    run("convert", "run.sw", "out.sw", "--newest", "rel*")
    with sw.open("out.sw", "a") as out, out.step():
        out.remove("relabelled")
    run("convert", "out.sw", "none.sw", "--newest")
    with sw.open("none.sw") as ds:
        assert len(ds.steps) == 0 and ds.attrs == {"title": "title"}


@pytest.mark.parametrize("rest", ["out.bp", "out.nc", "out.sw --step 0"])
def test_what_it_cannot_do_is_refused(rest: str) -> None:
    write_secrets("run.sw")
    assert "--newest" in complaint("convert", "run.sw", *rest.split(), "--newest", status=2)
    assert [path.name for path in Path().iterdir()] == ["run.sw"]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_names() -> None:
    peaks = []
    for count in (100_000, 400_000):
        with sw.open("run.sw", "w", sync="none") as out:
            for number in range(count):
                with out.step():
                    out.write(f"patch/{number}", number, attrs={"label": 0})
                    if number % 4 == 3:
                        out.remove(f"patch/{number - 1}")
        peaks.append(peak_mib("convert", "run.sw", "out.sw", "--newest", "--force"))
    assert peaks[1] < peaks[0] + 8


def test_pack_goes_on_with_the_copy() -> None:
    Path("images").mkdir()

    def add_image(name: str) -> None:
        pixels = np.random.default_rng(len(name)).integers(256, size=(16, 16, 3), dtype="u1")
        Image.fromarray(pixels).save(f"images/{name}.png")

    add_image("a")
    add_image("secret")
    assert run_here("pack", "images", "run.sw", "--size", "8") == 0
    with sw.open("run.sw") as ds:
        gone = list(ds.names("secret"))
    with sw.open("run.sw", "a") as out, out.step():
        for name in gone:
            out.remove(name)
    run("convert", "run.sw", "out.sw", "--newest")
    Path("images/secret.png").unlink()
    add_image("later")
    assert run_here("pack", "images", "out.sw") == 0
    with sw.open("out.sw") as ds:
        files = [name.partition("/")[0] for step in ds.steps for name in step]
    assert files == ["a.png"] * 4 + ["later.png"] * 4 and b"secret" not in raw_bytes("out.sw")
