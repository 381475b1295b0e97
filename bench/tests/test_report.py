"""Verdicts, and the tables in the docs."""

from xml.etree import ElementTree

import pytest

from harness import report, saving
from harness.model import Figure, Standing, times
from harness.rows import ROWS


def record(role, key, *samples, error=None):
    return {"role": role, "settings": {}, "samples": {key: list(samples)}, "error": error}


def small_steps(ours, bare):
    return {
        "Stepwell": record("ours", "unsynced", 1, ours, 10_000),
        "BP4": record("peer", "unsynced", 50),
        "BP5": record("peer", "unsynced", 100),
        "BP5, tuned": record("peer", "unsynced", 9_000, error="wrong values were read back"),
        "HDF5": record("peer", "unsynced", 125),
        "bare cached": record("bare", "unsynced", bare),
    }


@pytest.mark.parametrize(
    ("ours", "bare", "verdict"),
    [(250, 1_000, "met"), (249, 1_000, "**missed**"), (170, 200, "met"), (169, 200, "**missed**")],
)
def test_a_median_is_judged_against_the_best_named_rival_or_bare_io(ours, bare, verdict):
    figure = Figure("unsynced", "unsynced", "steps/s", times(2.5, "ADIOS2", "BP").or_near_bare())
    assert report.verdict(Standing(figure, small_steps(ours, bare))) == verdict


def test_a_ratio_above_one_favours_stepwell_where_less_is_better():
    records = {
        "Stepwell": record("ours", "ms", 2),
        "BP4": record("peer", "ms", 6),
        "h5py": record("peer", "ms", 60),
    }
    assert Standing(ROWS["series-small"].figures[0], records).ratio("peer") == 3


def test_a_target_is_not_met_for_want_of_a_rival():
    records = {"Stepwell": record("ours", "ms", 2)}
    assert report.verdict(Standing(ROWS["series-small"].figures[0], records)) == "not judged"


def test_updating_the_docs_replaces_only_the_rows_measured(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(f"Before\n{saving.BEGIN}{saving.END}After\n")

    def update(row, ours):
        saving.update_docs(page, {row: {"setting": "here", "records": small_steps(ours, 1_000)}})

    update("small-1", 111)
    update("small-2", 222)
    update("small-1", 375)
    text = page.read_text("utf-8")
    assert text.startswith("Before\n") and text.endswith("After\n")
    assert "| 375 steps/s | HDF5 | 3x | 38% |" in text
    assert "222 (1 to 10,000)" in text and "111" not in text
    labels = list(ElementTree.parse(page.with_suffix(".svg")).getroot().itertext())
    assert {"small-1, unsynced", "3x", "small-2, unsynced", "1.78x"} <= set(labels)
