"""What ls, dump and convert do with tiles, an error bound and JPEG."""

import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data

import stepwell as sw
from harness import complaint, json_of, npy_of, run, text_of

AXIS = np.linspace(0, 3, 130)
FIELD = np.sin(AXIS[:, None, None] * AXIS[:, None]) + np.cos(AXIS * 2)
PHOTO = (Path(data.__file__).parent / "rocket.jpg").read_bytes()


def arrays(path):
    return dict(sw.open(path).steps[0])


def size_of(array):
    return sum(block.stored_bytes for block in array.blocks)


@pytest.fixture
def rounded():
    params = {"codec": "zstd", "error": 3e-4}
    with sw.open("run.sw", "w", compression=params) as out, out.step():
        out.write("T", FIELD)
        masked = np.where(FIELD > 1, np.nan, FIELD)[:9].astype("f4")
        out.write("masked", masked, compression={"codec": "lz4", "relative_error": 1e-3})
        out.write("exact", FIELD[0], compression="zstd")
    return arrays("run.sw")


def test_ls_shows_the_bound_and_the_chunks(rounded):
    assert text_of("ls", "run.sw", "T").endswith("T\n    lossy: error at most 0.0003\n")
    assert "in chunks of (26, 26, 26), error at most 0.0003" in text_of("ls", "run.sw", "--blocks")
    assert "lossy" not in text_of("ls", "run.sw", "exact")
    listed = json_of("ls", "run.sw", "--json")["variables"]
    assert {row["name"]: row["error"] for row in listed} == {n: a.error for n, a in rounded.items()}


def test_dump_gives_the_values_as_read(rounded):
    assert np.array_equal(npy_of("run.sw", "T"), rounded["T"][...])


@pytest.mark.parametrize("options", ["", "--shards 3", "-z zlib:1", "--error 1e-4"])
def test_a_copy_has_the_same_values_and_bound_and_stays_small(options, rounded):
    run("convert", "run.sw", "copy.sw", "T", "masked", *options.split())
    for name, copy in arrays("copy.sw").items():
        assert copy[...].tobytes() == rounded[name][...].tobytes()
        assert copy.error == rounded[name].error
        assert size_of(copy) < 1.3 * size_of(rounded[name])


def test_a_copy_rounds_nothing_that_was_exact(rounded):
    run("convert", "run.sw", "copy.sw")
    copy = arrays("copy.sw")["exact"]
    assert copy.error == 0 and np.array_equal(copy[...], FIELD[0])


@pytest.mark.parametrize("command", ["convert", "repair", "convert -z zstd"])
@pytest.mark.parametrize(
    "params",
    [
        {"compression": {"codec": "zstd", "error": 0.1}},
        {"variables": {"m*": {"compression": "jpeg"}}},
    ],
)
def test_the_parameter_file_of_the_run_adds_no_loss(command, params, rounded, monkeypatch):
    Path("io.json").write_text(json.dumps(params))
    monkeypatch.setenv("STEPWELL_CONFIG", "io.json")
    assert "STEPWELL_CONFIG sets a lossy" in complaint(*command.split(), "run.sw", "copy.sw")
    assert not Path("copy.sw").exists()


def test_the_same_relative_error_again_changes_nothing():
    rng = np.random.default_rng(5)
    params = {"codec": "zstd", "relative_error": 0.01}
    with sw.open("run.sw", "w", compression=params) as out, out.step():
        for name in "abcdefgh":
            out.write(name, rng.normal(size=(64, 64)))
    run("convert", "run.sw", "copy.sw", "--relative-error", "0.01")
    for name, array in arrays("run.sw").items():
        copy = arrays("copy.sw")[name]
        assert copy.error == array.error and np.array_equal(copy[...], array[...])


def test_missing_values_stay_missing_on_every_shard():
    with sw.open("run.sw", "w") as out, out.step():
        for name in "abc":
            values = np.where(FIELD[0] > 1, -999.9, FIELD[0])
            out.write(name, values, attrs={"_FillValue": -999.9})
    run("convert", "run.sw", "copy.sw", "--error", "0.01", "--shards", "3")
    for array in arrays("copy.sw").values():
        assert array.error == 0.01 and np.array_equal(array[...] == -999.9, FIELD[0] > 1)
    assert "codec" in complaint("convert", "run.sw", "x.sw", "-z", "none", "--error=1", status=2)


def test_the_way_through_hdf5_adds_no_error(rounded):
    run("convert", "run.sw", "copy.h5", "masked")
    run("convert", "copy.h5", "back.sw")
    back = arrays("back.sw")["masked"]
    assert back[...].tobytes() == rounded["masked"][...].tobytes()
    assert back.error == rounded["masked"].error
    assert size_of(back) < size_of(rounded["masked"])


def test_an_error_that_is_asked_for_adds_to_the_earlier_one(rounded):
    run("convert", "run.sw", "copy.sw", "--error", "0.01")
    copy = arrays("copy.sw")
    assert (copy["T"].error, copy["exact"].error) == (0.01 + 3e-4, 0.01)
    assert 0.005 < np.abs(copy["T"][...] - FIELD).max() <= copy["T"].error
    for option in "--error=-1", "--relative-error=2", "--error=small":
        assert option.partition("=")[0] in complaint("convert", "run.sw", "x.sw", option, status=2)


def test_a_copy_compresses_what_only_its_definition_did():
    with sw.open("run.sw", "w") as out, out.step():
        out.write("packed", FIELD[0], compression="zstd")
        out.write("raw", FIELD[0])
    run("convert", "run.sw", "copy.sw")
    assert list(map(size_of, arrays("copy.sw").values())) == list(
        map(size_of, arrays("run.sw").values())
    )


@pytest.fixture
def images():
    tissue = data.immunohistochemistry()
    with sw.open("run.sw", "w", compression="jpeg:80") as out, out.step():
        out.write("file", sw.JPEG(PHOTO))
        out.write("tiles", tissue[:500, :401])
        out.write("rows", tissue.reshape(16, 128, 128, 3), join=True)
        out.write("local", tissue, local=True)
        out.write("mask", tissue[..., 0] // 64, compression="zstd")
    return arrays("run.sw")


def pixels(array):
    return (array.blocks[0] if array.local else array)[...].tobytes()


@pytest.mark.parametrize("output", ["copy.sw", "copy.sw --shards 2", "copy.sw -z lz4", "copy.h5"])
def test_a_copy_has_the_same_pixels(output, images):
    run("convert", "run.sw", *output.split())
    copy = arrays(output.split()[0])
    assert {n: pixels(a) for n, a in copy.items()} == {n: pixels(a) for n, a in images.items()}
    if output.endswith((".sw", "2")):
        assert copy["file"].blocks[0].read_jpeg() == PHOTO
        assert all(size_of(copy[name]) <= size_of(images[name]) for name in ("tiles", "rows"))


@pytest.mark.parametrize("option", ["--error=0.1", "--config=io.json"])
def test_options_that_name_no_codec_leave_jpeg_files_alone(option, images):
    Path("io.json").write_text('{"sync": "none"}')
    run("convert", "run.sw", "copy.sw", option)
    assert arrays("copy.sw")["file"].blocks[0].read_jpeg() == PHOTO


def test_ls_and_verify_know_jpeg(images):
    assert text_of("ls", "run.sw", "file").endswith("    lossy: JPEG\n")
    run("verify", "run.sw")
    shard = Path("run.sw/shard.0")
    shard.write_bytes(shard.read_bytes().replace(PHOTO[5000:5020], bytes(20)))
    assert '"file"' in run("verify", "run.sw", status=1).stdout.decode() + "\n"


def test_a_block_of_many_pieces_is_copied_in_whole_chunks():
    wide = np.add.outer(np.arange(40, dtype="f4"), np.arange(600 * 600, dtype="f4") % 977)
    with sw.open("run.sw", "w", compression="lz4") as out, out.step():
        out.write("global", wide.reshape(40, 600, 600))
        out.write("joined", wide[:9].reshape(9, 600, 600), join=True)
    run("convert", "run.sw", "copy.sw", "-z", "lz4")
    chunk = arrays("run.sw")["global"].blocks[0].chunk
    starts = [block.start for block in arrays("copy.sw")["global"].blocks]
    assert len(starts) > 4 and not np.any(np.mod(starts, chunk))
    for name, array in arrays("run.sw").items():
        assert np.array_equal(arrays("copy.sw")[name][...], array[...])
