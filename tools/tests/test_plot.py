"""What is sampled, against NumPy; and what is drawn, by its pixels."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import stepwell as sw
from harness import run, run_here, save
from stepwell._commands import CommandError, UsageError
from stepwell._plot import drawing, pictures
from stepwell._plot.sampling import Request, sample


def sampled(name, key=None, steps=None, block=None, fill=None):
    key = np.index_exp[eval(f"np.s_[{key.strip('[]')}]")] if key else ()
    request = Request(name, key, steps and eval(f"np.s_[{steps}]"), block, fill)
    with sw.open("run.sw") as ds:
        return sample(ds, request)


def drawn(*arguments):
    assert run_here("plot", "run.sw", *arguments, "--force") == 0
    with Image.open("plot.png") as image:
        return np.asarray(image.convert("RGB")), image.info["Title"]


def centre(pixels, colour):
    rows, columns = np.nonzero((pixels == colour).all(axis=2))
    assert len(rows) > 10_000
    return np.median(rows), np.median(columns)


def test_slices_and_steps_pick_what_numpy_picks(heat):
    assert (sampled("T").values == heat[-1]).all()
    assert (sampled("T", "[::-2, 1:-1]", "1").values == heat[1, ::-2, 1:-1]).all()
    assert (sampled("T", "...,-1", "-2").low == heat[-2, :, -1]).all()
    assert (sampled("T", "2", "1::2").values == heat[1::2, 2]).all()
    assert (sampled("T", "1:", "0", block=1).values == heat[0, 3:]).all()
    point = sampled("T", "5,7")
    assert (point.high == heat[:, 5, 7]).all()
    assert point.labels[:2] == ("T[5, 7], 5 steps", "T (K)")


def test_the_slice_and_the_steps_reach_python_as_they_were_spelt(heat):
    assert drawn("T", "[..., -1:0:-2]", "--step", "-2")[1] == "T[..., -1:0:-2], step 3"
    assert drawn("T", "-1,:", "--step", "1::2")[1] == "T[-1, :], 2 steps"


def test_a_series_lies_along_the_steps_that_hold_it(heat):
    assert sampled("mask", "0").along == ("step", [1, 3])


def test_a_long_line_keeps_its_spikes_and_a_large_field_says_that_it_is_thinned():
    line, field = np.zeros(100_001), np.arange(3000 * 10).reshape(3000, 10)
    line[[7, 50_001, -1]] = np.nan, 9, -4
    save(line=line, field=field)
    picture = sampled("line")
    assert len(picture.low) <= pictures.MOST_POINTS
    assert (picture.low.min(), picture.high.max()) == (-4, 9)
    assert 0 <= 50_001 - picture.along.places[picture.high.argmax()] < 100
    assert (sampled("field").values == field[::3]).all()
    assert sampled("field").labels.note == "showing 1 in 3 rows"


def test_a_long_series_keeps_its_spikes(monkeypatch):
    monkeypatch.setattr(pictures, "MOST_POINTS", 4)
    values = np.random.default_rng(3).normal(size=24)
    with sw.open("run.sw", "w") as out:
        for value in values:
            with out.step():
                out.write("e", value)
    picture = sampled("e", steps="::2")
    assert picture.along.places == [0, 6, 12, 18]
    assert (picture.low == values[::2].reshape(4, 3).min(axis=1)).all()
    assert (picture.high == values[::2].reshape(4, 3).max(axis=1)).all()


@pytest.mark.parametrize("most", [1024, 20, 8])
def test_a_packed_image_is_put_together_again(monkeypatch, most):
    monkeypatch.setattr(pictures, "MOST_POINTS", most)
    pixels = np.random.default_rng(2).integers(256, size=(37, 53, 3), dtype="u1")
    Image.fromarray(pixels).save("a.png")
    run_here("pack", ".", "run.sw", "--size=5")
    stride = -(-53 // most)
    np.testing.assert_array_equal(sampled("a.png").values, pixels[::stride, ::stride], strict=True)
    sw.open("run.sw", "a", restart_at=20).close()
    assert "patches are missing" in sampled("a.png").labels.note


def test_a_packed_image_of_any_form_is_drawn():
    pixels = np.random.default_rng(3).integers(20, 200, size=(9, 12, 6), dtype="u1")
    pixels[:4, :4, :3] = 255
    colours = np.arange(768).reshape(256, 3).astype("u1")
    indexed = Image.fromarray(pixels[..., 0])
    indexed.putpalette(colours.tobytes())
    indexed.save("palette.png")
    Image.fromarray(pixels[..., 0]).save("grey.png")
    Image.fromarray(pixels[..., 0] > 99).save("bits.png")
    Image.fromarray(pixels[..., :4]).save("glass.png")
    tifffile.imwrite("six.tif", pixels, photometric="minisblack", planarconfig="contig")
    run_here("pack", ".", "run.sw", "--size=4", "--stride=3", "--min-tissue=0.1")
    glass = pixels[..., :4].copy()
    glass[:3, :3] = 0
    for name, key, values, note in (
        ("palette.png", (), colours[pixels[..., 0]], ""),
        ("grey.png", (), pixels[..., 0], ""),
        ("bits.png", (), pixels[..., 0] > 99, ""),
        ("glass.png", (), glass, "patches are missing"),
        ("six.tif", (), pixels[..., 0], "channel 0 of 6"),
        ("six.tif", (..., -1), pixels[..., 5], "channel 5 of 6"),
    ):
        with sw.open("run.sw") as ds:
            picture = sample(ds, Request(name, key, None, None, None))
        np.testing.assert_array_equal(picture.values, values, strict=True)
        assert picture.labels.note == note
        assert drawing.draw(picture, drawing.Style("gray", None, None)).startswith(b"\x89PNG")


def test_an_image_is_drawn_upright_in_its_colours():
    red, green, blue = np.eye(3, dtype="u1") * 255
    save(image=np.array([[red, green], [blue, blue // 2]]).repeat(200, 0).repeat(200, 1))
    pixels, _ = drawn("image")
    (top, left), (level, right), (bottom, below) = (centre(pixels, c) for c in (red, green, blue))
    assert top == pytest.approx(level, abs=2) and left == pytest.approx(below, abs=2)
    assert right - left == pytest.approx(bottom - top, abs=3) and right > left


def test_a_field_is_drawn_on_its_scale_and_nan_is_grey():
    save(field=np.array([[-5.0, np.nan, 20.0]]))
    done = run(
        "plot", "run.sw", "field", "--colormap", "bwr", "--range", "-1:10", "-o", "new/f.png"
    )
    assert (done.stdout, done.stderr, os.listdir("new")) == (b"", b"", ["f.png"])
    with Image.open("new/f.png") as image:
        pixels = np.asarray(image.convert("RGB"))
    columns = [centre(pixels, c)[1] for c in ((0, 0, 255), (211, 211, 211), (255, 0, 0))]
    assert columns == sorted(columns)


def test_a_link_to_the_output_stays_a_link():
    save(v=1)
    Path("real.png").touch()
    os.symlink("real.png", "plot.png")
    drawn("v")
    assert os.readlink("plot.png") == "real.png"


def test_names_stay_text_whatever_the_users_settings(monkeypatch):
    name = "$\\frac{ $x^2$ θ\x1b\U0010fffd\U00013000"
    with sw.open("run.sw", "w") as out, out.step():
        out.write(name, np.eye(2), dims=("$\\bad$", "$_$"), attrs={"units": "$\\nope$"})
    monkeypatch.setitem(drawing.mpl.rcParams, "text.usetex", True)
    assert drawn(name)[1].startswith("$\\frac{ $x^2$ θ\\x1b\\U0010fffd")


@pytest.mark.parametrize(
    "value", [True, np.full(3, np.nan), np.full((2, 2), np.inf), np.ones((1, 9), "c8")]
)
def test_values_without_a_range_are_drawn(value):
    save(v=value)
    assert drawn("v")[1].startswith("v, ")


@pytest.mark.parametrize(
    ("line", "kind", "cause"),
    [
        ("cube", UsageError, "such as 0,:,:"),
        ("vectors", UsageError, "picks one component"),
        ("text", CommandError, "holds text"),
        ("cube 9", sw.BoundsError, "does not fit"),
        ("cube 0,0,0,0", sw.BoundsError, "does not fit"),
        ("cube 0,3:3", CommandError, "is empty"),
        ("cube 0 --step=:", UsageError, "one more axis"),
        ("cube 0 --step=5:", CommandError, "none of the picked"),
        ("cube 0 --step=1", sw.NoStepError, "no step 1"),
        ("cube 0 --step=::-1", UsageError, "forward range"),
        ("cube 0 --range=2:1", UsageError, "LOW:HIGH"),
        ("cube 0 --range=-1e308:1e308", UsageError, "LOW:HIGH"),
        ("cube 0 --fill=1j", UsageError, "is no float64"),
        ("cube 0 --colormap=--", UsageError, '"--" is no colormap'),
        ("cube 0 --step=0,0", UsageError, "one number or one range"),
        ("cube 0 --block=18446744073709551614", sw.BoundsError, "block"),
        ("cube 0 --output=gs://bucket/a.png", CommandError, "URL"),
        ("-- --", sw.NoVariableError, '"--"'),
        ("cube 0 --range=2:", CommandError, "miss --range"),
        ("cube 0 --colormap=nope", UsageError, "no colormap"),
        ("cube 0 --output=a.pdf", UsageError, "end in .png"),
        ("cube 0 --output=run.sw/a.png --force", CommandError, "inside it"),
        ("cube 0 --output=old.png", CommandError, "--force replaces"),
        ("huge", CommandError, "cannot be drawn"),
        ("absent", sw.NoVariableError, "absent"),
    ],
)
def test_what_cannot_be_drawn_is_refused_and_nothing_is_written(line, kind, cause):
    vectors = np.arange(12.0).reshape(2, 2, 3)
    save(cube=np.ones((5, 5, 5)), vectors=vectors, text="hello", huge=[-1e308, 1e308])
    Path("old.png").write_text("mine")
    with pytest.raises(kind, match=cause):
        run_here("plot", "run.sw", *line.split())
    assert sorted(os.listdir()) == ["old.png", "run.sw"]
    assert Path("old.png").read_text() == "mine"


def test_gaps_local_blocks_and_changing_shapes_need_a_choice(heat):
    with pytest.raises(sw.MismatchError, match=r"\(1,\) in step 1 but \(3,\) in step 3"):
        sampled("mask", steps=":")
    with sw.open("run.sw", "w") as out, out.step():
        out.write("part", [1, 2], shape=3)
        out.write("single", np.ones(1, "f4"), shape=2)
        out.write("local", [4, 5], local=True)
    with pytest.raises(sw.GapError):
        sampled("part")
    with pytest.raises(UsageError, match="--block"):
        sampled("local")
    assert sampled("part", fill=7).low.tolist() == [1, 2, 7]
    assert sampled("single", fill=0.1).low.tolist() == [1, np.float32(0.1)]
    for fill in (0.5, np.nan, 2**63):
        with pytest.raises(UsageError, match="is no int64"):
            sampled("part", fill=fill)
    assert sampled("local", block=0).low.tolist() == [4, 5]


def test_dropped_steps_are_left_out_and_asking_for_them_says_so(capsys):
    with sw.open("run.sw", "w", max_shard_size="1MiB", retain_steps=3) as out:
        for step in range(10):
            with out.step():
                out.write("log", np.arange(step + 1) + step, join=True)
    assert sampled("log").low.tolist() == [*range(9, 19)]
    assert sampled("log", "0").low.tolist() == sampled("log", "0", ":").low.tolist() == [7, 8, 9]
    assert capsys.readouterr().err == ""
    assert sampled("log", "0", "5:9").along.places == [7, 8]
    assert "before 7 were dropped" in capsys.readouterr().err
    for steps in ("6", "2:7"):
        with pytest.raises(sw.DroppedError):
            sampled("log", "0", steps)
