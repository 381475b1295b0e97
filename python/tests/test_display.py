"""Reprs, as text and as HTML."""

import re
from xml.etree import ElementTree

import numpy as np

import stepwell as sw
from stepwell import _display

AWKWARD = "<script>alert(1)</script>&$x$\x1b[2J\u202e\n"
ESCAPED = "<script>alert(1)</script>&$x$\\x1b[2J\\u202e\\n"


def test_a_dataset_shows_its_variables_and_attributes(create, path):
    with create() as out:
        out.attrs["title"] = "heat"
        with out.step():
            out.write("bits", np.ones(3, "u1"), local=True)
        with out.step():
            out.write("T", [[0.5, 2.0]], dims=("y", "x"), attrs={"units": "K"})
    with sw.open(path) as ds:
        assert repr(ds).splitlines()[1:] == [
            "  VARIABLE  TYPE     SHAPE          STEP  MIN  MAX",
            "  T         float64  (y: 1, x: 2)   1     0.5  2",
            "  bits      uint8    1 local block  0     1    1",
            "  ATTRIBUTE  VALUE",
            '  title      "heat"',
        ]
        assert "bits" not in repr(ds.steps[1])
        assert repr(ds["T"]).endswith('units      "K"')


def test_users_text_stays_text(tmp_path):
    with sw.open(tmp_path / "<b>.sw", "w") as out, out.step():
        out.attrs[AWKWARD] = AWKWARD
        out.write(AWKWARD, [1], dims=AWKWARD, attrs={AWKWARD: [AWKWARD]})
    with sw.open(tmp_path / "<b>.sw") as ds:
        for item in (ds, ds.steps[0], ds[AWKWARD], ds[AWKWARD].at(0)):
            assert all(line.isprintable() for line in repr(item).split("\n"))
            tree = ElementTree.fromstring(item._repr_html_())
            tags = {element.tag for element in tree.iter()}
            assert tags == {"div", "p", "code", "table", "thead", "tbody", "tr", "th", "td"}
            assert ESCAPED in [element.text for element in tree.iter("code")]


def test_a_large_dataset_shows_a_bounded_part_and_says_so(path, monkeypatch):
    with sw.open(path, "w", sync="none") as out:
        out.attrs.update({"a": np.zeros(10**6), "b": "x" * 10**6} | {f"n{i}": i for i in range(99)})
        for step in range(200):
            with out.step():
                for i in range(500 if step == 199 else 1):
                    out.write(f"{step}/{i}/{'long' * 500}", i)
    fetched, fetch = [], sw._sequences.Steps._fetch
    monkeypatch.setattr(
        sw._sequences.Steps, "_fetch", lambda s, i: fetched.append(i) or fetch(s, i)
    )
    with sw.open(path) as ds:
        assert len(repr(ds)) < 3000 and len(fetched) == 2 * _display._STEPS_AT_EACH_END
        assert re.findall(r"\(and .*", repr(ds)) == [
            "(and more; names() gives all)",
            "(and 89 more)",
        ]
        assert "(and 488 more)" in ds.steps[-1]._repr_html_()


def test_closed_and_damaged_datasets_say_so(path):
    with sw.open(path, "w") as out, out.step():
        out.write("needle", 1)
    with sw.open(path) as ds:
        items = ds, ds.steps[0], ds["needle"], ds["needle"].at(0)
    assert all("closed" in item._repr_html_() for item in items)
    catalog = path / "catalog"
    catalog.write_bytes(catalog.read_bytes().replace(b"needle", b"noodle"))
    with sw.open(path) as ds:
        assert "catalog" in repr(ds) and "noodle" not in repr(ds)


def test_dropped_steps_and_row_numbers_show(path):
    with sw.open(path, "w", max_shard_size="1MiB", retain_steps=2) as out:
        for _ in range(30):
            with out.step():
                out.write("log", [1, 2, 3], join=True)
    with sw.open(path) as ds:
        assert repr(ds).splitlines()[2:] == [
            "  log       int64  (3,) from row 87  29    1    3",
            "  (the steps before 28 were dropped)",
        ]
        assert "from row 84" in repr(ds["log"])
