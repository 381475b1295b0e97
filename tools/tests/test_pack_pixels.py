"""Pixels keep their values, type and channels, whatever the file's layout."""

import io
import itertools
import os
import random
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from slides import (
    assert_images,
    attribute,
    pack,
    slide,
    stored_as_jpeg,
    stored_bytes,
    tissue,
    write_shared_tables,
)

import stepwell as sw
from harness import NUMBER_TYPES, run
from stepwell._images import grid, tiff_planes


def by_tifffile():
    images = {}
    for path in Path("slides").iterdir():
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages[0]
            images[path.name] = np.moveaxis(page.asarray(), 0, 2 * (page.axes[0] == "S"))
    return images


@pytest.mark.parametrize(("size", "stride"), [(32, 32), (20, 13), (9, 25)])
def test_tiffs_of_any_type_order_layout_and_codec(size, stride, monkeypatch):
    monkeypatch.setattr(tiff_planes, "PIECE", 700)
    monkeypatch.setattr(grid, "REGION_BYTES", 5000)
    monkeypatch.setattr(grid, "STRIPED_REGION_BYTES", 5000)
    choose, images = random.Random(size).choice, {}
    codecs = [None, "zlib", "lzw", "packbits", "zstd", "lzma"]
    for number, (dtype, codec) in enumerate(itertools.product(NUMBER_TYPES, codecs)):
        channels = 1 if dtype == "?" else choose([1, 2, 3, 4, 6])
        pixels = images[f"{number}.tif"] = tissue(choose([1, 37, 64]), 45, channels, dtype)
        is_planar = channels > 1 and choose([False, True])
        predicts = codec in ("zlib", "lzw") and dtype not in ("?", "c8", "c16", "i8", "u8")
        tifffile.imwrite(
            slide(f"{number}.tif"),
            np.moveaxis(pixels, 2, 0) if is_planar else pixels,
            byteorder=choose("<>"),
            bigtiff=choose([False, True]),
            compression=codec,
            predictor=predicts and choose([False, True]),
            photometric="rgb" if channels in (3, 4) else "minisblack",
            planarconfig="separate" if is_planar else "contig" if channels > 1 else None,
            **choose([{"tile": (16, 32)}, *({"rowsperstrip": n} for n in (1, 7, 30, 64))]),
        )
    assert pack("--size", size, "--stride", stride) == 0
    assert_images(images, size, stride)


@pytest.mark.parametrize("dtype", ["u1", ">u2", ">i2", "?"])
def test_one_long_deflated_strip_is_read_in_pieces_and_checked(dtype, monkeypatch, capsys):
    monkeypatch.setattr(tiff_planes, "PIECE", 100)
    monkeypatch.setattr(grid, "STRIPED_REGION_BYTES", 1)
    options = {"compression": "zlib", "predictor": dtype != "?", "rowsperstrip": 400}
    tifffile.imwrite(slide("a.tif"), tissue(400, 70, 1, dtype), **options)
    assert pack("--size=32") == 0
    assert_images(by_tifffile(), 32)
    with slide("a.tif").open("r+b") as file:
        file.seek(-2, os.SEEK_END)
        file.write(b"!!")
    assert pack("--force") == 1
    assert "incorrect data check" in capsys.readouterr().err


def test_image_codecs_sparse_tiles_and_packed_bits_are_as_in_tifffile():
    for codec in ("jpeg", "jpeg2000", "webp", "png", "jpegxl"):
        for name, shape in (("tiles", {"tile": (32, 48)}), ("strips", {"rowsperstrip": 16})):
            tifffile.imwrite(
                slide(f"{codec}-{name}.tif"), tissue(70, 100), compression=codec, **shape
            )
    twelve = tissue(40, 40, 1, "u2") >> 4
    tifffile.imwrite(slide("jpeg12.tif"), twelve, compression="jpeg", bitspersample=12)
    tifffile.imwrite(slide("four.tif"), tissue(30, 33, 1) >> 4, bitspersample=4)
    Image.fromarray(tissue(50, 61, 1, "?")).save(slide("fax.tif"), compression="group4")
    for codec in ("zlib", "jpeg"):
        tifffile.imwrite(
            slide(f"sparse-{codec}.tif"),
            iter([tissue(32, 32), None, None, tissue(32, 32)]),
            shape=(50, 64, 3),
            dtype="u1",
            tile=(32, 32),
            compression=codec,
            extratags=[(42113, "s", 0, "7")],
        )
    assert pack("--size=64") == 0
    assert_images(by_tifffile(), 64)


@pytest.mark.parametrize("out", ["out.sw", "out.h5"])
def test_jpeg_tiles_are_kept_and_show_nothing_beyond_the_edge(out):
    pixels = tissue(101, 75)
    for colours in ("rgb", "ycbcr"):
        with tifffile.TiffWriter(slide(f"tables-{colours}.tif")) as tiff:
            write_shared_tables(tiff, pixels, 32, colours)
    jpeg = {"compression": "jpeg", "tile": (32, 16)}
    for across, down in ((1, 1), (2, 1), (2, 2), (4, 1)):
        path = slide(f"{across}{down}.tif")
        tifffile.imwrite(path, pixels, subsampling=(across, down), **jpeg | {"tile": (32, 32)})
    tifffile.imwrite(slide("rgb.tif"), pixels, compressionargs={"outcolorspace": "rgb"}, **jpeg)
    tifffile.imwrite(slide("grey.tif"), pixels[..., 0], **jpeg)
    assert pack("--size=64", "--stride=32", out=out) == 0
    images = by_tifffile()
    assert np.abs(images["tables-rgb.tif"].astype(int) - pixels).mean() < 5
    assert_images(images, 64, 32, out)
    with sw.open(out) as ds:
        assert stored_as_jpeg(out) == (set(ds) if out == "out.sw" else set())


@pytest.mark.parametrize("copy", [["copy.sw"], ["copy.sw", "--shards=3"], ["copy.h5"]])
def test_a_copy_shows_nothing_beyond_the_edge_either(copy):
    with tifffile.TiffWriter(slide("a.tif")) as tiff:
        write_shared_tables(tiff, tissue(101, 75), 32)
    assert pack("--size=64") == 0
    run("convert", "out.sw", *copy)
    assert_images(by_tifffile(), 64, path=copy[0])


def test_the_default_size_fits_the_tiles_and_the_output_is_as_small_as_the_source(capsys):
    Image.new("L", (1, 1)).save(slide("a.png"))
    with tifffile.TiffWriter(slide("b.tif")) as tiff:
        write_shared_tables(tiff, tissue(1001, 1203), 240)
    images = {"a.png": np.zeros((1, 1), "u1"), "b.tif": tifffile.imread("slides/b.tif")}
    assert pack() == 0
    assert_images(images, 480)
    assert len(stored_bytes("out.sw")) < 1.1 * len(stored_bytes("slides"))
    assert pack("--force", "--size=512") == 0
    assert "its JPEG tiles of 240 x 240 do not fit" in capsys.readouterr().err
    assert_images(images, 512)
    assert pack("--force", "--compression=none") == 0
    assert stored_as_jpeg() == set()


def test_blank_tiles_do_not_each_pay_for_the_shared_tables():
    pixels = np.full((720, 1200, 3), 243, "u1")
    pixels[:240, :720] = tissue(240, 720)
    with tifffile.TiffWriter(slide("a.tif")) as tiff:
        write_shared_tables(tiff, pixels, 240, "ycbcr")
    assert pack() == 0
    assert_images(by_tifffile(), 480)
    assert len(stored_bytes("out.sw")) < 1.1 * len(stored_bytes("slides"))


def test_the_output_is_smaller_than_png_sources():
    Image.fromarray(tissue(512, 512)).save(slide("a.png"), optimize=True)
    assert pack() == 0
    assert len(stored_bytes("out.sw")) < 0.9 * len(stored_bytes("slides"))


def test_a_jpeg_file_within_a_patch_is_kept_without_its_text():
    image, exif = Image.fromarray(tissue(30, 32)), Image.Exif()
    exif[315], exif[274] = "Jane Doe", 6
    image.save(slide("plain.jpg"))
    image.save(slide("named.jpg"), exif=exif, comment="Jane Doe", progressive=True)
    image.save(slide("rgb.jpg"), keep_rgb=True)
    image.save(slide("preview.jpg"), "MPO", save_all=True, append_images=[image.rotate(180)])
    image.convert("L").save(slide("grey.jpg"))
    plain = slide("plain.jpg").read_bytes()
    slide("trailer.jpg").write_bytes(plain + b"Jane Doe")
    kept = {f"{name}/0_0" for name in os.listdir("slides")}
    image.convert("CMYK").save(slide("cmyk.jpg"))
    image.resize((33, 30)).save(slide("wide.jpg"))
    slide("stray.jpg").write_bytes(plain[:-2] + bytes(range(1, 40)) + plain[-2:])
    assert pack("--size=32") == 0
    assert_images({name: by_pillow(name) for name in os.listdir("slides")}, 32)
    assert stored_as_jpeg() == kept
    assert b"Jane" not in stored_bytes("out.sw")
    with sw.open("out.sw") as ds:
        assert ds.steps[3]["plain.jpg/0_0"].blocks[0].read_jpeg() == plain


def by_pillow(name, mode=None):
    with Image.open(io.BytesIO(slide(name).read_bytes())) as image:
        return np.asarray(image.convert("RGBA").convert(mode) if mode else image)


def test_pngs_keep_their_bits_and_channels():
    images = {"bits.png": tissue(9, 21, 1, "?"), "palette.png": tissue(9, 21, 1) % 3}
    for channels, dtype in itertools.product((1, 2, 3, 4), ("u1", "u2")):
        images[name := f"{channels}{dtype}.png"] = tissue(20, 17, channels, dtype)
        slide(name).write_bytes(imagecodecs.png_encode(images[name]))
    Image.fromarray(images["bits.png"]).save(slide("bits.png"))
    mask = Image.fromarray(images["palette.png"])
    mask.putpalette(range(9))
    mask.save(slide("palette.png"), transparency=1)
    images["keyed.png"] = images["1u2.png"]
    Image.fromarray(images["keyed.png"]).save(slide("keyed.png"), transparency=5)
    images["z.png"], images["z.png/page2"] = tissue(5, 6), tissue(5, 6)[::-1]
    later = [Image.fromarray(images["z.png/page2"])]
    Image.fromarray(images["z.png"]).save(slide("z.png"), save_all=True, append_images=later)
    assert pack("--size=16") == 0
    assert_images(images, 16)
    assert attribute("palette.png/0_16", "palette") == [
        [0, 1, 2, 255],
        [3, 4, 5, 0],
        [6, 7, 8, 255],
    ]


def test_a_lossy_codec_spares_the_indices_of_a_palette():
    mask = Image.fromarray(indices := tissue(64, 64, 1) % 5)
    mask.putpalette(range(15))
    mask.save(slide("a.png"))
    assert pack("--size=64", "--compression=jpeg") == 0
    assert_images({"a.png": indices}, 64)


@pytest.mark.parametrize(
    ("params", "loss"),
    [
        ('{"compression": "jpeg"}', "; stored with loss, as JPEG"),
        ('{"variables": {"a*": {"compression": "jpeg"}}}', "; stored with loss, as JPEG"),
        (
            '{"compression": {"codec": "zstd", "error": 0.1}}',
            "; floats stored with loss, within an error bound",
        ),
        ('{"compression": "zlib"}', ""),
    ],
)
def test_the_summary_tells_of_a_lossy_codec(params, loss, capsys):
    Image.fromarray(tissue(64, 64, 1) % 5).save(slide("a.png"))
    Path("io.json").write_text(params)
    assert pack("--config=io.json") == 0
    assert capsys.readouterr().out == f"1 patch from 1 file{loss}\n"


def test_what_gives_values_their_meaning_is_an_attribute():
    grey, colours = tissue(8, 9, 1), np.arange(768, dtype="u2").reshape(3, 256) * 85
    tifffile.imwrite(slide("palette.tif"), grey, colormap=colours)
    tifffile.imwrite(slide("white.tif"), grey, photometric="miniswhite")
    assert pack("--size=8") == 0
    assert_images({"palette.tif": grey, "white.tif": grey}, 8)
    assert attribute("palette.tif/0_8", "palette") == colours.T.tolist()
    assert attribute("white.tif/0_8", "photometric") == "miniswhite"


@pytest.mark.parametrize("options", [[], ["--rgb"]])
def test_an_orientation_is_recorded_and_never_applied(options):
    image, exif = Image.fromarray(pixels := tissue(10, 14)), Image.Exif()
    exif[274] = 6
    for name in ("a.png", "a.jpg"):
        image.save(slide(name), exif=exif)
    for name, codec in (("a.tif", None), ("b.tif", "lzw")):
        tifffile.imwrite(slide(name), pixels, compression=codec, extratags=[(274, "H", 1, 6)])
    images = dict.fromkeys(os.listdir("slides"), pixels) | {"a.jpg": by_pillow("a.jpg")}
    assert pack("--size=16", *options) == 0
    assert_images(images, 16)
    assert [attribute(f"{name}/0_0", "orientation") for name in images] == [6] * 4


def test_rgb_gives_the_colours_that_pillow_shows(capsys):
    image = Image.fromarray(tissue(20, 21, 4))
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
        for suffix in ("png", "tif"):
            image.convert("RGB" if mode == "P" else mode).convert(mode).save(
                slide(f"{mode}.{suffix}")
            )
    for suffix in ("jpg", "tif"):
        image.convert("CMYK").save(slide(f"cmyk.{suffix}"))
    grey = tissue(20, 21, 1)
    tifffile.imwrite(slide("white.tif"), grey, photometric="miniswhite")
    tifffile.imwrite(slide("fax.tif"), grey > 128, photometric="miniswhite")
    tifffile.imwrite(slide("four.tif"), grey >> 4, bitspersample=4)
    tifffile.imwrite(slide("deep.tif"), tissue(20, 21, 3, "u2"), photometric="rgb")
    tifffile.imwrite(slide("multiplied.tif"), tissue(20, 21, 4), extrasamples=["assocalpha"])
    slide("deep.png").write_bytes(imagecodecs.png_encode(tissue(20, 21, 3, "u2")))
    images = {name: by_pillow(name, "RGB") for name in os.listdir("slides")}
    for name, dtype in (("grey.png", "u2"), ("float.tif", "f4"), ("signed.tif", "i2")):
        images[name] = np.dstack([deep := tissue(20, 21, 1, dtype)] * 3)
        if name.endswith("png"):
            Image.fromarray(deep).save(slide(name))
        else:
            tifffile.imwrite(slide(name), deep, byteorder=">", compression="zlib")
    tifffile.imwrite(
        slide("six.tif"), tissue(4, 4, 6), photometric="minisblack", planarconfig="contig"
    )
    assert pack("--size=16", "--rgb") == 1
    assert 'skipped "six.tif": its 6 channels of uint8 have no form' in capsys.readouterr().err
    assert_images(images, 16)


@pytest.mark.parametrize("damage", ["cut", "chain", "jpeg", "zlib"])
def test_a_damaged_file_leaves_no_patch_and_is_packed_once_mended(damage, monkeypatch, capsys):
    monkeypatch.setattr(grid, "REGION_BYTES", 1)
    for name in ("a.tif", "b.tif", "c.tif"):
        codec = "jpeg" if damage == "jpeg" else "zlib"
        tifffile.imwrite(slide(name), tissue(64, 64), tile=(32, 32), compression=codec)
    images, whole = by_tifffile(), slide("b.tif").read_bytes()
    with tifffile.TiffFile("slides/b.tif") as tiff:
        link, end = tiff.pages.next_page_offset, tiff.pages[0].dataoffsets[3]
    slide("b.tif").write_bytes(
        {
            "cut": whole[:-9],
            "chain": whole[:link] + struct.pack("<I", 10**6) + whole[link + 4 :],
        }.get(damage, whole[: end - 90] + b"\xff\xd9" * 45 + whole[end:])
    )
    assert pack("--size=32") == 1
    told = capsys.readouterr()
    assert told.out == "8 patches from 2 files; 1 skipped\n"
    assert told.err.count("\n") == told.err.count('skipped "b.tif"') == 1
    mended = images.pop("b.tif")
    assert_images(images, 32)
    slide("b.tif").unlink()
    slide("d.tif").write_bytes(whole)
    assert pack() == 0
    assert_images(images | {"d.tif": mended}, 32)


def test_taking_back_a_damaged_file_never_undoes_what_others_set(monkeypatch):
    monkeypatch.setattr(grid, "REGION_BYTES", 1)
    Image.new("L", (1, 1)).save(slide("a.png"))
    assert pack("--size=32") == 0
    with sw.open("out.sw", "a") as out:
        out.attrs["checked"] = "by me"
    tifffile.imwrite(slide("b.tif"), tissue(64, 64), tile=(32, 32), compression="zlib")
    slide("b.tif").write_bytes(slide("b.tif").read_bytes()[:-9] + bytes(9))
    assert pack() == 1
    with sw.open("out.sw") as ds:
        assert ds.attrs["checked"] == "by me"
