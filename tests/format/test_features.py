"""Each feature of the format really occurs in the golden datasets."""

import math
import shutil

import plain_reader
import pytest
from compare import check_plain_reader
from forge import overwrite
from golden_stories import GOLDEN, NATIVE, RANKS
from plain_chunks import CODECS, CONSTANT, PREDICTED, ROUNDED, SHUFFLED
from plain_fields import TYPES, Cursor, FormatError
from stories import Epoch, Step, play

import stepwell as sw


def golden(name):
    return plain_reader.Dataset(GOLDEN / f"{name}.sw")


def test_every_type_is_an_array_a_scalar_a_fill_and_an_attribute():
    types = golden("types")
    assert len({(v.type, v.ndim) for v in types.steps[0].values()}) == 2 * len(TYPES) == 32
    assert {v.type for v in types.steps[1].values() if v.fill is not None} == {*TYPES.values()}
    attributes = golden("attributes")
    ((_, pairs),) = attributes.attribute_chain(attributes.steps[0].attrs_ref)
    assert {tuple(value[:2]) for _, value in pairs} == {(t, n) for t in TYPES for n in (0, 2)}


def test_there_are_odd_shapes_and_an_empty_step():
    *_, empty, step = golden("types").steps
    assert not empty
    assert step["32 dimensions"].ndim == 32
    assert [block.extents for block in step["empty"].blocks] == [[]]
    assert [block.start for block in step["local"].blocks] == [None] * 3
    assert [block.start for block in step["overlap"].blocks] == [(0, 0), (2, 2), (1, 1)]
    assert [block.range for block in step["only NaN"].blocks] == [None]
    assert max(map(len, step)) == 4096


def test_ranks_share_shards_and_an_append_adds_one():
    steps = golden("ranks").steps
    assert [len(step.shard_sizes) for step in steps] == [2, 2, 3]
    assert [len(step["rows"].parts) for step in steps] == [2, 2, 3]
    assert [block.rank for block in steps[0]["rows"].blocks] == list(range(RANKS))
    assert [shard for shard, _ in steps[0]["last rank"].parts] == [1]


def test_there_are_groups_of_groups_and_local_groups():
    (step,) = golden("groups").steps
    assert all(variable.blocks for variable in step.values())
    assert (step["deep"].levels, step["local"].levels) == ({0, 1, 2}, {0, 1})


def tiling_term(block, shape):
    def h(axis, x):
        if x in (0, shape[axis]):
            return int(x > 0)
        z = (x + (axis + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return (z ^ z >> 31) >> 3

    box = enumerate(zip(block.start, block.shape, strict=True))
    return math.prod(h(axis, start + count) - h(axis, start) for axis, (start, count) in box)


def test_a_group_ends_with_its_tiling_sum():
    (step,) = golden("tiles").steps
    for name, variable in step.items():
        ((_, items),) = variable.parts
        (group,) = Cursor(items).repeat(Cursor.blob)
        total = sum(tiling_term(block, variable.shape) for block in variable.blocks) % (2**61 - 1)
        assert int.from_bytes(group[-8:], "little") == total
        assert (total == 1) == (name == "tiled")


def test_a_table_has_several_pages_with_restarts():
    dataset = golden("history")
    level, children = plain_reader.page_entries(dataset.steps[0].root)
    assert level > 0 and len(children) > 1
    child = Cursor(children[0][1])
    child.varint()
    assert len(plain_reader.page_entries(dataset.fetch("catalog", child.ref()))[1]) > 16


def test_each_codec_has_long_blocks_with_and_without_shuffle_and_a_raw_chunk():
    blocks = [variable.blocks[0] for variable in golden("codecs").steps[0].values()]
    seen = set()
    for block in blocks:
        shrank = [len(stored) < size for stored, size in block.chunks()]
        seen.add((block.codec, block.shuffle > 1, len(shrank) > 1, all(shrank)))
    assert (0, False, True, False) in seen
    for codec in CODECS:
        assert {(codec, True, True, True), (codec, False, True, True)} <= seen
        assert {(codec, True, False, True), (codec, True, False, False)} <= seen
    assert max(len(block.extents) for block in blocks) > 1


def test_attributes_are_shared_changed_removed_and_set_after_the_last_step():
    dataset = golden("attributes")
    for refs in zip(*((s.attrs_ref, s["x"].attrs_ref) for s in dataset.steps), strict=True):
        assert refs[0] == refs[1] and refs[5] is None
        _, (_, change), (_, removal) = dataset.attribute_chain(refs[3])
        assert [name for name, _ in change] == [b"time"]
        assert removal == [(b"array/int8", b"")]
    assert dataset.header.attrs is not None


def test_there_are_several_epochs():
    dataset = golden("history")
    epochs = [step.entry.epoch for step in dataset.steps]
    assert len(set(epochs)) == dataset.header.epoch == 6


def test_the_name_index_has_merged_runs_a_file_and_strides():
    dataset = golden("history")
    run = dataset.runs[0]
    assert len(dataset.runs) > 1 and dataset.runs[-1].end == dataset.step_count
    assert run.tier > 0 and (dataset.path / f"names.{run.id:015x}").exists()
    intervals = dataset.intervals(run)
    assert {(i.count > 1, i.stride) for i in intervals} >= {(False, 1), (True, 1), (True, 3)}
    assert {i.last.bit_length() + 7 >> 3 for i in intervals} == {0, 1}


def test_a_rewind_has_shortened_a_run():
    dataset = golden("rewound")
    assert any(i.last >= dataset.runs[0].end for i in dataset.intervals(dataset.runs[0]))
    assert any(i.last > 255 for i in dataset.intervals(dataset.runs[0]))


def test_the_unclosed_dataset_has_a_torn_tail_and_steps_past_its_index():
    dataset = golden("unclosed")
    assert not dataset.closed
    assert 0 < dataset.header.durable_steps <= dataset.header.base_steps < dataset.step_count
    assert dataset.entry(dataset.step_count) is None
    assert (dataset.path / "steps").stat().st_size % 32
    assert (dataset.path / "shard.0").stat().st_size > dataset.steps[-1].shard_sizes[0]
    assert dataset.runs[-1].end < dataset.step_count
    assert dataset.steps[-1].streak > 0


def test_rows_are_joined_across_shards_in_groups_and_after_a_rewind():
    steps = golden("rows").steps
    groups = steps[1]["groups"]
    assert groups.shape == (300, 2) and groups.levels == {0, 1} and len(groups.parts) == 2
    assert steps[1]["points"].shape == (0, 2, 3)
    assert [step["text"].first_row for step in steps if step] == [0, 3, 7, 12]
    assert len({step.entry.epoch for step in steps}) == 3


def test_data_attributes_and_the_step_index_lie_across_segments():
    dataset = golden("segments")
    first = dataset.steps[0]
    assert first["x"].blocks[0].extents[0].size > 2 * dataset.segment_size
    assert first.attrs_ref.size > dataset.segment_size
    assert 32 * dataset.step_count > dataset.segment_size


def test_dropping_has_deleted_segments_and_stored_unchanged_attributes_again():
    dataset = golden("dropped")
    sizes = {path.name: path.stat().st_size for path in dataset.path.iterdir()}
    assert (sizes["steps"], sizes["catalog"]) == (32, 40)
    assert "shard.0" not in sizes and "catalog.1" not in sizes
    assert dataset.steps[0].floor > 2 * dataset.segment_size
    assert dataset.runs[0].first == dataset.first_step == 247


def test_dropped_rows_are_noted_and_numbered_on():
    dataset = golden("dropped")
    log = dataset.steps[0]["log"].first_row
    assert dataset.dropped_rows == ({"log": log, "rare": 5, "seldom": 5}, 0)
    assert dataset.steps[255 - dataset.first_step]["seldom"].first_row == 5


def test_steps_are_counted_across_segments_where_the_writer_did_not_close(tmp_path):
    def count():
        dataset = plain_reader.Dataset(tmp_path / "run.sw")
        assert (dataset.closed, dataset.header.durable_steps, dataset.step_count) == (False, 0, end)

    for end in (127, 128, 129, 260):
        shutil.rmtree(tmp_path / "run.sw", ignore_errors=True)
        story = [Epoch([Step({})] * end, {"max_shard_size": 4096})]
        play(tmp_path / "run.sw", story, before_close=count)


@pytest.mark.parametrize("file", ["steps", "catalog", "shard.0", "names"])
def test_the_plain_reader_notices_damage(file, copy_of):
    path = copy_of("codecs.sw")
    last = (path / file).read_bytes()[-1]
    overwrite(path / file, (path / file).stat().st_size - 1, bytes([last ^ 1]))
    with pytest.raises(FormatError, match=file):
        check_plain_reader(path, NATIVE["codecs.sw"]())


def methods(block):
    """Each method and width among its chunks, with None for one that is stored as it is."""
    return {None if len(data) == size else divmod(data[0], 32) for data, size in block.chunks()}


def test_there_are_tiles_and_every_lossless_method():
    (step,) = golden("predicted").steps
    blocks = {name: variable.blocks[0] for name, variable in step.items()}
    found = set().union(*(methods(block) for block in blocks.values() if block.shuffle == 0))
    assert found >= {None, (SHUFFLED, 1), (CONSTANT, 8), *((PREDICTED, w) for w in (1, 2, 4, 8))}
    volumes = [blocks[f"{codec}/volume"] for codec in ("zlib", "zstd", "lz4")]
    assert [(block.codec, len(block.tile)) for block in volumes] == [(1, 3), (2, 3), (3, 3)]
    assert all((PREDICTED, 4) in methods(block) for block in volumes)
    channels, subtracted = next(blocks["colour"].chunks())[0][1:3]
    assert channels == 3 and subtracted
    assert blocks["unpredicted"].tile and blocks["unpredicted"].shuffle == 4
    assert not blocks["row"].tile and (PREDICTED, 8) in methods(blocks["text"])
    assert len(blocks["extents"].extents) == 2


def test_there_are_rounded_floats_and_jpeg_tiles():
    rounded, images = golden("lossy").steps
    for width in 2, 4, 8:
        assert methods(rounded[f"f{width}"].blocks[0]) == {(ROUNDED, width)}
    assert {block.error for variable in rounded.values() for block in variable.blocks} == {0.25}
    assert 1 in rounded["group"].levels
    assert [len(images[name].blocks[0].sizes) for name in ("grey", "colour")] == [1, 4]
    for name in "lossy.sw", "lossy.h5":
        with sw.open(GOLDEN / name) as dataset:
            assert {array.error for array in dataset.steps[0].values()} == {0.25}
