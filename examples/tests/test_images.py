import os
import shutil

import numpy as np
import pytest
from PIL import Image

import stepwell as sw
from programs import IMAGES, ROOT, SIZE, pack, run, write_images


def assert_holds(path, pages):
    expected = {}
    for name, pixels in pages.items():
        padded = np.pad(pixels, [(0, SIZE), (0, SIZE), (0, 0)][: pixels.ndim])
        for top in range(0, pixels.shape[0], SIZE):
            for left in range(0, pixels.shape[1], SIZE):
                expected[f"{name}/{top}_{left}"] = padded[top : top + SIZE, left : left + SIZE]
    with sw.open(path) as ds:
        assert sorted(list(step) for step in ds.steps) == sorted([name] for name in expected)
        for name, patch in expected.items():
            native = patch.astype(patch.dtype.newbyteorder("="))
            np.testing.assert_array_equal(ds.read(name), native, name, strict=True)


def test_every_kind_of_image_is_stored_exactly_one_patch_per_step(slides, dataset):
    assert_holds(dataset, slides[1])


def test_the_example_stores_the_same_and_takes_a_parameter_file(slides, tmp_path):
    pages = {
        "ragged.png": slides[1]["ragged.png"],
        "dot.png": np.dstack([slides[1]["dot.png"]] * 3),
    }
    for name in pages:
        shutil.copy(slides[0] / name, tmp_path)
    result = write_images(2, tmp_path, tmp_path / "out.sw", ROOT / "examples/params/hold.json")
    assert result.returncode == 0, result.stderr
    with sw.open(tmp_path / "out.sw") as ds:
        assert (ds.info.params["engine"], ds.info.shards) == ("hold", 2)
        assert ds["ragged.png/32_16"].attrs["box"].tolist() == [32, 16, 1, 5]
    assert_holds(tmp_path / "out.sw", pages)


def test_the_example_ends_the_job_rather_than_clip_deep_grey(slides, tmp_path):
    shutil.copy(slides[0] / "deep.png", tmp_path)
    result = write_images(2, tmp_path, tmp_path / "out.sw")
    assert result.returncode == 1
    assert "'deep.png' has more than 8 bits" in result.stderr


def test_unreadable_files_are_reported_once_and_the_rest_is_stored(slides, tmp_path):
    whole = (slides[0] / "ragged.png").read_bytes()
    (tmp_path / "good.png").write_bytes(whole)
    (tmp_path / "cut.png").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "link.tif").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.png")
    result = pack(2, tmp_path, tmp_path / "out.sw")
    assert result.returncode == 1
    assert "6 patches from 1 file; 4 skipped" in result.stdout
    for file in ("cut.png", "empty.jpg", "link.tif", "pipe.png"):
        assert result.stderr.count(f'skipped "{file}"') == 1
    assert_holds(tmp_path / "out.sw", {"good.png": slides[1]["ragged.png"]})


def test_a_folder_without_images_replaces_nothing(tmp_path):
    result = pack(2, tmp_path, tmp_path / "out.sw")
    assert result.returncode == 1
    assert result.stderr.count("no PNG, JPEG or TIFF file") == 1
    assert not (tmp_path / "out.sw").exists()


def test_a_patch_too_large_for_hold_ends_the_job_with_the_cause(tmp_path):
    Image.new("RGB", (512, 512)).save(tmp_path / "a.png")
    (tmp_path / "io.json").write_text('{"engine": "hold", "buffer_size": "1KiB"}')
    result = pack(2, tmp_path, tmp_path / "out.sw", "--config", tmp_path / "io.json", size=512)
    assert result.returncode == 1
    assert "buffer_size" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_reader_lists_every_step(dataset):
    result = run(IMAGES / "read_images.py", dataset)
    with sw.open(dataset) as ds:
        assert [line.split("'")[0].strip() for line in result.stdout.splitlines()] == [
            str(step.index) for step in ds.steps
        ]
    assert "'ragged.png/32_16'  1x5 uint8" in result.stdout


@pytest.mark.parametrize("name", ["ragged.png", "deep.png", "stack.tif"])
def test_the_reader_puts_an_image_together_again(slides, dataset, tmp_path, name):
    result = run(IMAGES / "read_images.py", dataset, name, "--save", tmp_path / "whole.png")
    assert result.returncode == 0, result.stderr
    with Image.open(tmp_path / "whole.png") as image:
        assert (np.asarray(image) == slides[1][name]).all()


def test_the_reader_names_a_missing_image(dataset):
    result = run(IMAGES / "read_images.py", dataset, "absent.png")
    assert result.returncode == 1
    assert "no patch of the image 'absent.png'" in result.stderr


def test_an_image_is_relabelled_or_removed_in_one_step(labelled, tmp_path):
    path = shutil.copytree(labelled, tmp_path / "copy.sw")
    for change in (["case2.tif", "--label", "new"], ["case3.tif", "--remove"]):
        assert "6 patches" in run(IMAGES / "correct_images.py", path, *change).stdout
    assert "no patch" in run(IMAGES / "correct_images.py", path, "case3.tif", "--remove").stderr
    # A later pack brings back neither the label nor the patches.
    folder = labelled.with_suffix("")
    assert pack(None, folder, path, "--labels", folder / "labels.csv").returncode == 0
    with sw.open(path) as ds:
        assert ds.table(["label"])["label"].to_pylist() == ["tumour"] * 6 + ["new"] * 6
        assert len(ds.steps) == 18 + 2
