"""Levels, stacks and scale; background; and how ranks, threads and later runs share a slide."""

import os
import signal
import threading

import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image
from slides import (
    MPIRUN,
    assert_images,
    assert_patches,
    attribute,
    pack,
    patches_of,
    slide,
    stored_as_jpeg,
    stored_bytes,
    tissue,
    write_ndpi,
    write_svs,
)

import stepwell as sw
from harness import TIMEOUT, contents, files_in, peak_mib, run, started
from stepwell._commands import CommandError, UsageError
from stepwell._images import cutting, grid

PIXELS = tissue(128, 192)
TILED = {"tile": (32, 32), "compression": "zlib"}


def write_pyramid(kind):
    """Its second level is a quarter as wide, and a pixel of the first is half a micron."""
    scale = {"resolution": (20_000, 20_000), "resolutionunit": "centimeter"}
    with tifffile.TiffWriter(slide("a.tif"), ome=kind == "ome") as tiff:
        if kind == "ome":
            sizes = {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
            tiff.write(PIXELS, subifds=1, metadata={"Name": "Jane Doe", **sizes}, **TILED)
            tiff.write(PIXELS[::4, ::4], subfiletype=1, **TILED)
            tiff.write(PIXELS[::2, ::2], metadata={"Name": "thumbnail"})
            tiff.write(PIXELS[:40, :40], metadata={"Name": "label image"}, **TILED)
            return
        layout = {} if kind == "strips" else TILED
        marks = {} if kind == "unmarked" else {"subfiletype": 1}
        if kind == "label first":
            tiff.write(tissue(200, 200), description="label Jane Doe", metadata=None)
        tiff.write(
            PIXELS, subifds=int(kind == "subifds"), description="Jane Doe", **scale, **layout
        )
        tiff.write(PIXELS[::4, ::4], **marks, **layout)
        tiff.write(PIXELS[::2, ::2], metadata={"Name": "thumbnail"} if kind == "strips" else None)
        if kind != "label first":
            tiff.write(PIXELS[:40, :40], **layout)


@pytest.mark.parametrize("kind", ["ome", "subifds", "marked", "unmarked", "strips", "label first"])
def test_only_the_chosen_level_of_a_pyramid_is_packed(kind, capsys):
    write_pyramid(kind)
    for level, factor in enumerate((1, 4)):
        assert pack("--force", "--size=64", "--level", level) == 0
        told = capsys.readouterr()
        unmarked = {"ome": 0, "subifds": 2, "marked": 2, "unmarked": 3 - level}.get(kind, 1)
        assert (f"; {3 - unmarked} other level" in told.out) == (unmarked < 3)
        assert (f'"a.tif": passed over {unmarked} unmarked' in told.err) == (unmarked > 0)
        assert_images({"a.tif": PIXELS[::factor, ::factor]}, 64)
        assert attribute("a.tif/0_0", "microns_per_pixel") == [factor / 2] * 2
        assert b"Jane" not in stored_bytes("out.sw")
    assert pack("--force", "--level=2") == 1
    assert 'skipped "a.tif": it has levels 0 to 1, and no level 2' in capsys.readouterr().err


@pytest.mark.parametrize("level", [0, 1])
def test_an_aperio_slide_reads_as_in_openslide(level):
    write_svs(slide("a.svs"), PIXELS)
    assert pack("--size=96", "--level", level) == 0
    with openslide.OpenSlide("slides/a.svs") as peer:
        pixels = np.asarray(peer.read_region((0, 0), level, peer.level_dimensions[level]))
    assert_images({"a.svs": pixels[..., :3]}, 96)
    assert "a.svs/0_0" in stored_as_jpeg()
    assert attribute("a.svs/0_0", "microns_per_pixel") == [0.499 * 4**level] * 2
    assert b"Jane" not in stored_bytes("out.sw")


def test_vendors_files_are_packed_and_all_else_is_counted(capsys):
    write_ndpi(slide("a.NDPI"), PIXELS)
    tifffile.imwrite(slide("b.ndpi"), PIXELS, **TILED)
    write_svs(slide("c.svslide"), PIXELS)  # The extension hands it to OpenSlide.
    for name in ("notes.txt", ".hidden.png", "sub/scan.vsi"):
        slide(name).touch()
    with Image.open("slides/a.NDPI") as image:
        images = {"a.NDPI": np.asarray(image), "b.ndpi": PIXELS}
    assert pack("--size=100") == 0
    assert_images(images | {"c.svslide": tifffile.imread("slides/c.svslide")}, 100)
    assert capsys.readouterr().out == (
        "12 patches from 3 files; 5 other levels and previews passed over; "
        "3 other files passed over\n"
    )
    scales = [attribute(f"{name}/0_0", "microns_per_pixel") for name in (*images, "c.svslide")]
    assert scales == [[0.5, 0.5], None, [0.499, 0.499]]


def test_every_plane_of_a_stack_is_a_page():
    stack = np.moveaxis(tissue(20, 34, 5, "u2"), 2, 0)
    described = {"resolution": (4, 2), "metadata": {"unit": "um", "axes": "ZYX"}}
    for name, options in {
        "plain.tif": {"metadata": None, "resolution": (300, 300)},
        "tiled.tif": TILED,
        "ome.tif": {"ome": True, "metadata": {"axes": "CYX"}},
        "imagej.tif": {"imagej": True, **described},
        "one-page.tif": {"imagej": True, "truncate": True, "byteorder": ">", **described},
        "shaped.tif": {"truncate": True},
        "volume.tif": {"volumetric": True, "tile": (2, 16, 16)},
    }.items():
        tifffile.imwrite(slide(name), stack, **options)
    pages = ["", *(f"/page{n}" for n in range(2, 6))]
    images = {
        n + page: it for n in os.listdir("slides") for page, it in zip(pages, stack, strict=True)
    }
    with tifffile.TiffWriter(slide("sizes.tif")) as tiff:
        for page, pixels in zip(pages, (stack[0], stack[1, ::2, ::2], PIXELS[:3]), strict=False):
            tiff.write(pixels)
            images[f"sizes.tif{page}"] = pixels
    assert pack("--size=32") == 0
    assert_images(images, 32)
    assert attribute("one-page.tif/page5/0_32", "microns_per_pixel") == [0.5, 0.25]
    assert attribute("plain.tif/0_0", "microns_per_pixel") is None
    for name in ("one-page.tif", "shaped.tif"):
        os.truncate(slide(name), 4000)
    assert pack("--force", "--size=32") == 1
    with sw.open("out.sw") as ds:
        assert not [name for name in ds if name.startswith(("one-page", "shaped"))]


def test_each_channel_and_scene_of_an_ome_slide_has_its_levels():
    channels, scene = np.moveaxis(tissue(64, 96, 2, "u2"), 2, 0), tissue(64, 32)
    with tifffile.TiffWriter(slide("a.ome.tif")) as tiff:
        tiff.write(channels, subifds=1, metadata={"axes": "CYX"}, **TILED)
        tiff.write(channels[:, ::2, ::2], subfiletype=1, **TILED)
        tiff.write(scene, subifds=1, **TILED)
        tiff.write(scene[::2, ::2], subfiletype=1, **TILED)
    assert pack("--size=32", "--level=1") == 0
    names = ("a.ome.tif", "a.ome.tif/page2", "a.ome.tif/page3")
    assert_images({n: p[::2, ::2] for n, p in zip(names, (*channels, scene), strict=True)}, 32)


def test_files_with_further_images_or_unmarked_pages_are_named(capsys):
    with tifffile.TiffWriter(slide("a.ome.tif")) as tiff:
        tiff.write(PIXELS, subifds=1, **TILED)
        tiff.write(PIXELS[::4, ::4], subfiletype=1, **TILED)
        tiff.write(PIXELS[:40, :40], **TILED)
    for name, layout in {"b.tif": TILED, **{f"c{n:02}.tif": {} for n in range(11)}}.items():
        with tifffile.TiffWriter(slide(name)) as tiff:
            tiff.write(PIXELS, metadata=None, **layout)
            tiff.write(PIXELS[:100, :110], metadata=None)
    assert pack("--size=192") == 0
    told = capsys.readouterr()
    assert told.out == (
        "25 patches from 13 files; 1 other level or preview passed over; "
        "1 file with unmarked pages passed over; 12 files with several images\n"
    )
    assert '"a.ome.tif": 2 images are packed' in told.err
    assert '"b.tif": passed over 1 unmarked page' in told.err
    assert told.err.count("images are packed") == 10


def test_the_summary_tells_of_mixed_resolutions_and_types_in_all_runs(capsys):
    def add(name, microns, step):
        with tifffile.TiffWriter(slide(name)) as tiff:
            scale = {"resolution": (1e4 / microns,) * 2, "resolutionunit": "centimeter"}
            tiff.write(PIXELS, **scale, **TILED)
            tiff.write(PIXELS[::step, ::step], subfiletype=1, **TILED)

    add("a.tif", 0.25, 2)
    add("b.tif", 0.27, 2)
    assert pack("--level=1") == 0
    assert "differ" not in capsys.readouterr().out
    add("c.tif", 0.25, 4)
    assert pack() == 0
    assert "; resolutions differ, from 0.5 to 1 microns per pixel\n" in capsys.readouterr().out
    tifffile.imwrite(slide("d.tif"), tissue(9, 9, 1, "u2"))
    for options in (["--force", "--rgb"], []):
        assert pack(*options) == 0
        assert (
            'differ in type or shape: 3 channels of uint8 in "a.tif", '
            '3 channels of uint16 in "d.tif"'
        ) in capsys.readouterr().out


@pytest.fixture
def spotted():
    """A slide with glass and an unscanned corner, and its patches of 32 with half tissue."""
    pixels = np.full((128, 160, 3), 243, "u1")
    pixels[32:112, 40:140] = tissue(80, 100) // 2 + 10
    pixels[:32, :32] = 0
    tifffile.imwrite(slide("a.tif"), pixels, **TILED)
    kept = [
        f"a.tif/{y}_{x}" for y, x in np.ndindex(128, 160) if y in (32, 64) and x in (32, 64, 96)
    ]
    kept += ["a.tif/96_64", "a.tif/96_96"]
    return {name: patch for name, patch in patches_of({"a.tif": pixels}, 32) if name in kept}


def test_background_is_left_out_but_no_part_of_a_mask(spotted, capsys):
    Image.new("RGB", (9, 9), "white").save(slide("glass.png"))
    Image.new("L", (9, 9), 255).save(slide("mask.png"))
    assert pack("--size=32", "--min-tissue=0.5") == 0
    mask = patches_of({"mask.png": np.full((9, 9), 255, "u1")}, 32)
    assert_patches(spotted | dict(mask))
    assert attribute("a.tif/96_96", "part") == [7, 8]
    told = capsys.readouterr()
    assert told.out.startswith("9 patches from 2 files; 13 patches of background left out; ")
    assert '"glass.png": no patch has enough tissue' in told.err


@pytest.mark.parametrize("rgb", [[], ["--rgb"]])
@pytest.mark.parametrize(
    "statement",
    [
        {"bitspersample": 12},
        {"extratags": [(281, "H", 3, (4095,) * 3)]},
        {"ome": True, "metadata": {"SignificantBits": 12}},
    ],
)
def test_colour_is_judged_by_the_bits_that_its_file_states(spotted, statement, rgb, capsys):
    deep = tifffile.imread("slides/a.tif").astype("u2") << 4
    tifffile.imwrite(slide("a.tif"), deep, photometric="rgb", **statement)
    assert pack("--size=32", "--min-tissue=0.5", *rgb) == 0
    assert_patches({name: it if rgb else it.astype("u2") << 4 for name, it in spotted.items()})
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("option", ["--rgb", "--min-tissue=0.5"])
def test_colour_with_other_bits_than_its_file_states_is_named(spotted, option, capsys):
    deep = tifffile.imread("slides/a.tif").astype("u2") << 4
    tifffile.imwrite(slide("a.tif"), deep, photometric="rgb")
    slide("b.png").write_bytes(imagecodecs.png_encode(deep))
    tifffile.imwrite(slide("c.tif"), deep << 4, photometric="rgb")
    tifffile.imwrite(slide("d.tif"), deep << 4, photometric="rgb", extratags=[(281, "H", 1, 4095)])
    assert pack("--size=32", option) == 1
    told = capsys.readouterr()
    assert "; 2 files may have fewer bits than they say" in told.out
    assert '"a.tif": no colour reaches half' in told.err
    assert '"b.png": no colour reaches half' in told.err
    assert 'skipped "d.tif": it says that its values have 12 bits' in told.err
    assert pack("--size=32", "--force") == 0
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("share", ["-0.1", "50", "nan", "half"])
def test_a_share_of_tissue_is_from_0_to_1(spotted, share):
    with pytest.raises(UsageError, match="from 0 to 1"):
        pack(f"--min-tissue={share}")


def test_it_resumes_from_every_step_with_the_options_that_it_was_begun_with(spotted, monkeypatch):
    monkeypatch.setattr(grid, "REGION_BYTES", 1)
    write_svs(slide("b.svs"), tissue(40, 70), tile=16)
    Image.fromarray(tissue(9, 40, 1)).save(slide("c.png"))
    assert pack("--size=48", "--stride=32", "--min-tissue=0.4", "--rgb") == 0
    whole = contents("out.sw")
    for kept in range(1, len(whole[0])):
        sw.open("out.sw", "a", restart_at=kept).close()
        assert pack() == 0
        assert contents("out.sw") == whole


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--stride=16", "--stride 32, not 16"),
        ("--level=1", "--level 0, not 1"),
        ("--min-tissue=0", r"--min-tissue 0\.5, not 0\.0"),
        ("--rgb", "without --rgb"),
    ],
)
def test_a_later_run_cannot_mix_in_other_patches(spotted, option, cause):
    assert pack("--size=32", "--min-tissue=0.5") == 0
    before = files_in("out.sw")
    with pytest.raises(CommandError, match=cause):
        pack(option)
    assert files_in("out.sw") == before


def test_a_dataset_of_release_1_0_goes_on_in_its_form(capsys):
    grey = tissue(8, 20, 1)
    Image.fromarray(grey).save(slide("a.png"))
    tifffile.imwrite(slide("b.tif"), grey, extratags=[(274, "H", 1, 3)])
    Image.fromarray(tissue(8, 8)).save(slide("c.jpg"))
    assert pack("--size=8", "--rgb", out="new.sw") == 0
    with sw.open("new.sw") as new, sw.open("out.sw", "w") as old:
        old.attrs["stepwell.patch_size"] = 8
        for (patch,) in (new.steps[number].values() for number in (0, 3)):
            attrs = {key: patch.attrs[key] for key in ("box", "part", "source")}
            with old.step():
                old.write(patch.name, patch[...], attrs=attrs)
    assert pack() == 1
    assert 'skipped "b.tif": release 1.0 began it, turned' in capsys.readouterr().err
    with sw.open("out.sw") as ds:
        assert (ds.read("a.png/0_8") == grey[:, 8:16, None]).all()
        assert [ds.read(name).shape for name in ds] == [(8, 8, 3)] * 5
        assert ds.info.params["compression"]["codec"] == "none"
        assert list(ds.attrs) == ["stepwell.patch_size"]
    assert stored_as_jpeg() == set()


def test_ranks_share_a_slide_and_store_what_one_process_does():
    write_svs(slide("a.svs"), tissue(300, 700), tile=64)
    tifffile.imwrite(slide("b.tif"), tissue(300, 200), **TILED)
    whole = slide("a.svs").read_bytes()
    with tifffile.TiffFile("slides/a.svs") as tiff:
        end = tiff.pages[0].dataoffsets[24]
    slide("ab.svs").write_bytes(whole[: end - 400] + b"\xff\xd9" * 200 + whole[end:])
    options = ["--size=128", "--min-tissue=0.1"]
    assert pack(*options, out="one.sw") == 1
    done = run("pack", "slides", "out.sw", *options, launcher=[*MPIRUN, "3"], status=1)
    assert done.stderr.count(b'skipped "ab.svs": a tile is damaged') == 1
    assert contents("out.sw") == contents("one.sw")
    with sw.open("out.sw") as ds:
        for file in ("a.svs", "b.tif"):
            patches = [ds[name].at(ds[name].steps[0]) for name in ds.names(file)]
            assert {block.rank for patch in patches for block in patch.blocks} == {0, 1, 2}


def test_other_threads_go_on_while_a_file_is_slow(monkeypatch):
    images = {f"{number:02}.png": tissue(4, 5 + number) for number in range(30)}
    for name, pixels in images.items():
        Image.fromarray(pixels).save(slide(name))
    last_is_cut, cut = threading.Event(), cutting.Cutter.cut

    def slowly(self, task, ranks):
        if task.plan.file.path == "29.png":
            last_is_cut.set()
        assert task.plan.file.path != "00.png" or last_is_cut.wait(20)
        return cut(self, task, ranks)

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(cutting.Cutter, "cut", slowly)
    assert pack("--size=64") == 0
    assert_images(images, 64)


def test_kills_in_the_middle_of_a_slide_change_nothing():
    write_svs(slide("a.svs"), tissue(500, 700), tile=16)
    assert pack("--size=16", out="whole.sw") == 0
    for step in (1, 300, 900):
        with started("pack", "slides", "out.sw", "--size=16") as process:
            while process.poll() is None and steps_in("out.sw") < step:
                pass
            process.kill()
            assert process.wait(TIMEOUT) in (0, -signal.SIGKILL)
    assert pack() == 0
    assert contents("out.sw") == contents("whole.sw")


def steps_in(path):
    try:
        with sw.open(path) as ds:
            return len(ds.steps)
    except sw.NoDatasetError:
        return 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "layout",
    [
        {"tile": (256, 256), "compression": "zstd"},
        {},
        {"rowsperstrip": 2**20, "compression": "zlib"},
    ],
)
def test_memory_does_not_grow_with_a_slide(layout):
    peaks = []
    for height in (8_000, 32_000):
        pixels = np.broadcast_to(tissue(1, 8_000), (height, 8_000, 3))
        tifffile.imwrite(slide("a.tif"), pixels, **layout)
        peaks.append(peak_mib("pack", "slides", "out.sw", "--force"))
    assert peaks[1] < min(peaks[0] + 40, 300), peaks  # The pixels take 730 MiB.
