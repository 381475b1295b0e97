import os
import subprocess
import sys

import numpy as np
import pytest

import stepwell as sw
from harness import (
    AWKWARD_TEXT,
    TIMEOUT,
    complaint,
    json_of,
    on_terminal,
    run,
    save,
    started,
    strict_json,
    text_of,
)


def variables(*arguments):
    return {entry["name"]: entry for entry in json_of("ls", *arguments)["variables"]}


def test_the_table_has_type_shape_steps_and_range(heat):
    assert [" ".join(line.split()) for line in text_of("ls", "run.sw", "-a").splitlines()] == [
        '@title: string = "heat"',
        "TYPE SHAPE STEPS MIN MAX NAME",
        f"float64 (6, 8) 5 (0..4) {heat.min()} {heat.max()} T",
        '@units: string = "K"',
        "uint8 (3,)* 2 (1..3) 0 2 mask",
        "float64 () 5 (0..4) 0.0 1.0 time",
    ]


def test_json_sums_up_all_steps(heat):
    assert variables("run.sw")["T"] == {
        "name": "T",
        "type": "float64",
        "shape": [6, 8],
        "ndim": 2,
        "steps": 5,
        "first_step": 0,
        "last_step": 4,
        "type_varies": False,
        "shape_varies": False,
        "min": heat.min(),
        "max": heat.max(),
        "error": 0,
        "jpeg": False,
        "block_count": 2,
        "fill": None,
        "attributes": {"units": "K"},
    }


def test_blocks_have_their_place_and_range(heat):
    blocks = variables("run.sw", "--step", "-2", "--blocks")["T"]["blocks"]
    assert [(b["start"], b["count"], b["max"], b["raw_bytes"]) for b in blocks] == [
        ([0, 0], [2, 8], heat[3, :2].max(), 128),
        ([2, 0], [4, 8], heat[3, 2:].max(), 256),
    ]
    assert "block 1: rank 0, start (2, 0), count (4, 8)" in text_of("ls", "run.sw", "T", "--blocks")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [("3", [3]), ("-5", [0]), ("1::2", [1, 3]), ("-2:99", [3, 4]), ("4,0:2,1", [0, 1, 4])],
)
def test_each_picked_step_is_a_line_of_json(heat, steps, expected):
    lines = text_of("ls", "run.sw", "--step", steps, "--json").splitlines()
    listed = [strict_json(line) for line in lines]
    assert [entry["step"] for entry in listed] == expected
    assert [len(entry["variables"]) for entry in listed] == [2 + step % 2 for step in expected]


def test_a_step_or_name_that_is_not_there_is_an_error(heat):
    assert "no step 5" in complaint("ls", "run.sw", "--step", "5")
    assert "no step -6" in complaint("ls", "run.sw", "--step", "-6")
    assert 'no variable matches "tine"' in complaint("ls", "run.sw", "T", "tine")


def test_globs_match_characters_and_names_match_themselves(everything):
    assert list(variables(everything, "array f*")) == ["array f2", "array f4", "array f8"]
    assert list(variables(everything, "温?", "[star]*")) == [
        *sorted(n for n in variables(everything) if n[0] in "star" or n in ("温度", "[star]*")),
    ]


def test_globs_count_characters_and_take_an_unclosed_bracket_literally(everything):
    assert list(variables(everything, "[渡-港]度")) == ["温度"]
    assert list(variables(everything, "[sta*")) == ["[star]*"]
    assert "no variable matches" in complaint("ls", everything, "温???")


def test_changes_and_attribute_history_show(everything):
    listed = variables(everything)
    assert listed["gap"]["type_varies"]
    assert listed["filled"]["fill"] == -2
    assert listed["local"]["shape"] is None
    step = json_of("ls", everything, "kept", "--step", "2")
    assert step["attributes"] == {"title": "changed", "passing": [0, 1, 2]}
    assert step["variables"][0]["attributes"] == {"units": "C"}


def test_a_range_over_steps_of_several_types_is_exact():
    with sw.open("run.sw", "w") as out:
        for value in (2.0**63, np.uint64(2**63 + 1), "text", np.float32(0.5), np.int8(-1)):
            with out.step():
                out.write("x", value)
    entry = variables("run.sw")["x"]
    assert (entry["min"], entry["max"], entry["type_varies"]) == (-1, 2**63 + 1, True)


def test_hdf5_lists_like_native_though_its_names_fill_more_than_one_batch():
    with sw.open("run.sw", "w") as out:
        for step in range(3):
            with out.step():
                for i in range(400 * step, 400 * step + 500):
                    out.write(f"{i:04000}", i + step)
    run("convert", "run.sw", "run.h5")
    assert text_of("ls", "run.h5").splitlines() == text_of("ls", "run.sw").splitlines()


def test_json_is_exact_and_valid_for_every_value():
    attrs = {
        "grid": np.arange(24).reshape(2, 3, 4),
        "none": np.zeros((0, 2)),
        "nan": np.nan,
        "z": 1 - 2j,
        "raw": b"\x00\xff",
        "flag": True,
    }
    with sw.open("run.sw", "w") as out, out.step():
        out.write("wide", np.array([2**53 + 1, 2**64 - 1], "u8"), attrs=attrs)
        out.write("endless", np.array([np.nan, -np.inf, np.inf]))
        out.write("nothing", np.array([np.nan]))
        out.write("single", np.float32(0.1))
    listed = variables("run.sw")
    assert {name: (entry["min"], entry["max"]) for name, entry in listed.items()} == {
        "wide": (2**53 + 1, 2**64 - 1),
        "endless": ("-Infinity", "Infinity"),
        "nothing": (None, None),
        "single": (0.1, 0.1),
    }
    assert listed["wide"]["attributes"] == {
        "grid": attrs["grid"].tolist(),
        "none": [],
        "nan": "NaN",
        "z": [1, -2],
        "raw": "0x00ff",
        "flag": True,
    }


def test_awkward_text_survives_json(everything):
    listed = variables(everything)
    for text in AWKWARD_TEXT:
        assert listed[text]["attributes"] == {text: text}


@pytest.mark.parametrize("options", [["-a"], ["--json"], ["-a", "--blocks", "--step", "0"]])
def test_awkward_text_cannot_drive_a_terminal(everything, options):
    shown = on_terminal("ls", everything, *options)
    assert "温度" in shown
    assert '"line\\nbreak"' in shown
    assert shown.replace("\r\n", "").isprintable()


def test_a_dataset_without_steps_lists_as_empty():
    sw.open("run.sw", "w").close()
    expected = {"steps": 0, "first_step": 0, "attributes": {}, "variables": []}
    assert json_of("ls", "run.sw") == expected


def test_follow_prints_each_step_as_it_comes_and_ends_with_the_writer():
    with started("ls", "run.sw", "--follow", "--json", "--timeout", TIMEOUT) as process:
        with sw.open("run.sw", "w") as out:
            for step in range(3):
                with out.step():
                    out.write("x", step)
                assert strict_json(process.stdout.readline())["variables"][0]["max"] == step
        assert process.wait(TIMEOUT) == 0


def test_follow_can_start_at_the_newest_step(heat):
    assert json_of("ls", "run.sw", "--follow", "--step", "-1:")["step"] == 4


def test_follow_stops_at_a_closed_pipe_or_a_timeout_while_idle():
    with sw.open("run.sw", "w") as out:
        with out.step():
            out.write("x", 1)
        with started("ls", "run.sw", "--follow", "--json") as process:
            process.stdout.readline()
            process.stdout.close()
            assert process.wait(TIMEOUT) == 0
        assert b"step 0" in run("ls", "run.sw", "--follow", "--timeout", "0", status=1).stdout
        assert json_of("info", "run.sw")["writer"] == "active"


def test_a_writer_that_died_is_told_apart():
    script = (
        "import os, stepwell; out = stepwell.open('run.sw', 'w');"
        "out.begin_step(); out.write('x', 1); out.end_step(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=TIMEOUT)
    done = run("ls", "run.sw", "--follow", status=1)
    assert b"step 0" in done.stdout
    assert b"without closing" in done.stderr
    info = json_of("info", "run.sw")
    assert (info["closed"], info["writer"], info["steps"]) == (False, "gone", 1)
    assert "never closed" in complaint("convert", "run.sw", "out.sw", status=0)


def test_info_counts_steps_and_bytes():
    with sw.open("run.sw", "w", compression="zstd") as out:
        for _ in range(3):
            with out.step():
                out.write("zeros", np.zeros(100_000))
    info = json_of("info", "run.sw")
    assert (info["steps"], info["variable_count"], info["block_count"]) == (3, 1, 3)
    assert (info["shards"], info["closed"]) == (1, True)
    assert info["raw_bytes"] == 2_400_000
    assert 0 < info["stored_bytes"] < 24_000
    on_disk = sum(os.path.getsize(f"{top}/{n}") for top, _, all in os.walk("run.sw") for n in all)
    assert info["data_bytes"] + info["metadata_bytes"] == on_disk
    assert info["params"]["compression"]["codec"] == "zstd"
    least, greatest = info["seconds"]["compress"]
    assert 0 < least == greatest and "greatest" in text_of("info", "run.sw")
    assert "raw         2.3 MiB (2400000 bytes)\n" in text_of("info", "run.sw")
    assert "raw_bytes" not in json_of("info", "run.sw", "--quick")


@pytest.mark.parametrize("engine", ["flush", "hdf5"])
@pytest.mark.parametrize("asked", [4, "auto"])
def test_info_shows_the_aggregators_that_were_in_effect(engine, asked):
    sw.open("run", "w", engine=engine, aggregators=asked).close()
    assert json_of("info", "run")["params"]["aggregators"] == 1


def test_a_path_that_is_not_utf8_gives_valid_json():
    save(x=1)
    os.rename("run.sw", "\udcff.sw")
    assert json_of("info", "\udcff.sw")["path"] == "\ufffd.sw"
