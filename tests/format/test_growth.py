"""What both readers do with datasets that a later version might write."""

import struct

import forge
import numpy as np
import plain_reader
import pytest
from compare import check_library, check_plain_reader, exact
from golden_stories import NATIVE, numbered_steps, seldom_rows
from stories import Epoch, Put, Step, Variable, play, values, whole

import stepwell as sw

PLAIN = {"codec": "zstd", "predict": False}
UNKNOWN = b"\xff\x80 a later field"


def check_both(path, story):
    check_library(path, story)
    check_plain_reader(path, story)


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


@pytest.mark.parametrize(
    ("offset", "field", "named"),
    [(8, struct.pack("<I", 7), "format 7"), (248, b"sparse-blocks", "sparse-blocks")],
    ids=["version", "feature"],
)
def test_a_later_version_or_a_required_feature_is_refused_by_name(offset, field, named, copy_of):
    path = copy_of("types.sw")
    forge.set_header(path, offset, field)
    before = contents(path)
    for mode in "ra":
        with pytest.raises(sw.UnsupportedError, match=named):
            sw.open(path, mode)
    with pytest.raises(sw.UnsupportedError, match=named):
        sw.reindex(path)
    assert contents(path) == before
    with pytest.raises(plain_reader.UnsupportedError, match=named):
        plain_reader.Dataset(path)


def test_a_follower_refuses_a_feature_that_a_later_writer_adds(copy_of):
    path = copy_of("unclosed.sw")
    with sw.open(path) as dataset:
        forge.set_header(path, 248, b"sparse-blocks")
        with pytest.raises(sw.UnsupportedError, match="sparse-blocks"):
            dataset.refresh()


@pytest.mark.parametrize("name", ["attributes.sw", "unclosed.sw"])
def test_unknown_flags_and_spare_bytes_in_the_header_are_skipped(name, copy_of):
    path = copy_of(name)
    closed = plain_reader.Dataset(path).closed
    forge.set_header(path, 12, struct.pack("<I", 0xFFFFFFFC | closed))
    forge.set_header(path, 128, b"\xff" * 120)
    check_both(path, NATIVE[name]())
    with sw.open(path) as dataset:
        assert dataset.info.closed == closed


def test_an_append_clears_what_it_does_not_know_in_the_header(copy_of):
    path = copy_of("attributes.sw")
    forge.set_header(path, 12, struct.pack("<I", 0xFFFFFFFD))
    forge.set_header(path, 128, b"\xff" * 120)
    play(path, [Epoch([])])
    assert plain_reader.Dataset(path).header.flags == 1
    assert (path / "header").read_bytes()[180:248] == bytes(68)


def test_unknown_flags_of_a_variable_are_skipped(copy_of):
    path = copy_of("types.sw")
    forge.rewrite(path, description=lambda old: bytes([old[0], old[1] | 0xF8]) + old[2:])
    check_both(path, NATIVE["types.sw"]())


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("step", "types.sw"),
        ("variable", "types.sw"),
        ("description", "types.sw"),
        ("block", "types.sw"),
        ("block", "codecs.sw"),
        ("block", "predicted.sw"),
        ("block", "lossy.sw"),
        ("block", "ranks.sw"),
        ("group", "groups.sw"),
        ("attributes", "attributes.sw"),
        ("value", "attributes.sw"),
    ],
)
def test_unknown_trailing_fields_are_skipped(kind, name, copy_of):
    path, story = copy_of(name), NATIVE[name]()
    forge.rewrite(path, **{kind: lambda old, *_: old + UNKNOWN})
    story.append(Epoch(numbered_steps(0, 1, "new")))
    play(path, story[-1:])
    check_both(path, story)


def test_a_run_with_unknown_trailing_fields_is_still_used(copy_of):
    path = copy_of("history.sw")
    forge.extend_runs(path, UNKNOWN)
    check_both(path, NATIVE["history.sw"]())
    # Without this step's record, only the index can tell of its names.
    forge.overwrite(path / "catalog", plain_reader.Dataset(path).entry(3).record.offset, b"\xff")
    with sw.open(path) as dataset:
        assert list(dataset.names("once/a/3")) == ["once/a/3"]


def test_dropped_rows_with_unknown_trailing_fields_are_still_used(copy_of):
    path, story = copy_of("dropped.sw"), NATIVE["dropped.sw"]()
    forge.seal(path, "rows", plain_reader.Dataset(path).sealed("rows").data + UNKNOWN)
    story.append(Epoch([Step({"rare": seldom_rows()})]))
    play(path, story[-1:])
    check_both(path, story)


def recode(item, block):
    """Gives all blocks but the first a codec that nobody knows."""
    if block.start == (0,):
        return item
    return item[: block.codec_at] + bytes([200]) + item[block.codec_at + 1 :]


def test_an_append_does_not_take_an_unknown_codec_in_unsynced_steps_for_damage(tmp_path):
    path = tmp_path / "run.sw"
    puts = [Put(np.full(500, i), (500 * i,)) for i in range(2)]
    play(path, [Epoch([Step({"x": Variable("int64", (1000,), puts)})], {"compression": PLAIN})])
    forge.rewrite(path, block=recode)
    forge.set_header(path, 12, bytes(4))  # not closed
    forge.set_header(path, 48, bytes(16))  # no base steps, and none synced
    before = contents(path)
    with pytest.raises(sw.UnsupportedError, match="codec 200"):
        sw.open(path, "a")
    assert contents(path) == before


def test_an_unknown_codec_fails_only_the_reads_that_need_it(tmp_path):
    path = tmp_path / "run.sw"
    known, unknown, raw = np.full(500, 1), np.full(500, 2), values(0, "int64", (500,))
    puts = [Put(array, (500 * i,)) for i, array in enumerate([known, unknown, raw])]
    step = Step({"x": Variable("int64", (1500,), puts), "y": whole(known)})
    play(path, [Epoch([step], {"compression": PLAIN})])
    forge.rewrite(path, block=recode)
    with sw.open(path) as dataset:
        plain = plain_reader.Dataset(path)
        for reader, error in (dataset, sw.UnsupportedError), (plain, plain_reader.UnsupportedError):
            x, y = reader.steps[0].values()
            for unreadable in x, x.blocks[1]:
                with pytest.raises(error, match=r"codec.* 200"):
                    unreadable.read()
            assert exact(x.blocks[0].read()) == exact(y.read()) == exact(known)
            assert exact(x.blocks[2].read()) == exact(raw)
        assert exact(dataset.read("x", key=slice(500))) == exact(known)


@pytest.mark.parametrize(
    ("compression", "array", "features"),
    [
        ("none", np.arange(100_000), []),
        ("zstd", values(0, "uint8", (5000,)) // 64, []),
        (PLAIN, np.arange(100_000), []),
        (PLAIN, np.arange(100_000).reshape(100, -1), ["array-codecs"]),
        ("zstd", np.arange(1000), ["array-codecs"]),
        ({"codec": "zstd", "error": 1}, np.ones(1), ["array-codecs"]),
    ],
)
def test_a_dataset_names_the_array_codecs_once_a_step_needs_them(
    compression, array, features, copy_of
):
    path = copy_of("types.sw")
    with sw.open(path, "a", compression=compression) as out:
        with out.step():
            out.write("x", array)
            out.cancel_step()
        assert plain_reader.Dataset(path).header.features == []
        with out.step():
            out.write("x", array)
        assert plain_reader.Dataset(path).header.features == features
    play(path, [Epoch(numbered_steps(0, 1, "new"))])
    assert plain_reader.Dataset(path).header.features == features


@pytest.mark.parametrize("where", ["variable", "its attribute", "last attribute"])
def test_a_dataset_names_the_feature_once_it_holds_a_named_type(where, copy_of):
    path, day = copy_of("types.sw"), np.datetime64("2001-02-03")
    with sw.open(path, "a") as out:
        with out.step():
            out.write("x", 1)
        assert plain_reader.Dataset(path).header.features == []
        if where == "last attribute":
            out.attrs["day"] = day
        else:
            with out.step():
                value, attrs = (day, {}) if where == "variable" else (1, {"day": day})
                out.write("x", value, attrs=attrs)
            assert plain_reader.Dataset(path).header.features == ["named-types"]
    play(path, [Epoch(numbered_steps(0, 1, "new"))])
    assert plain_reader.Dataset(path).header.features == ["named-types"]
