"""Late attributes are stored as docs/format.md says."""

import plain_reader
import pytest
import xxhash
from plain_reader import Cursor

import stepwell as sw

LONG = "x" + "é" * 2047


@pytest.mark.parametrize(
    ("name", "suffix"),
    [("T", "T"), (LONG, LONG[:2000] + xxhash.xxh3_64_hexdigest(LONG.encode()))],
    ids=["short", "long"],
)
def test_an_entry_holds_the_name_and_the_changes(tmp_path, name, suffix):
    with sw.open(tmp_path / "a.sw", "w") as out:
        variable = out.define(name, "i8", attrs={"kept": 1, "removed": 2})
        with out.step():
            out.put(variable, 0)
        variable.attrs["units"] = "K"
        del variable.attrs["removed"]
    dataset = plain_reader.Dataset(tmp_path / "a.sw")
    ((key, value),) = dataset.attrs.items()
    assert (key, value.dtype, value.ndim) == ("stepwell.late." + suffix, "u1", 1)
    fields = Cursor(value.tobytes())
    assert fields.blob() == name.encode()
    removed, units = Cursor(fields.blob()).repeat(lambda pair: (pair.blob(), pair.blob()))
    assert removed == (b"removed", b"")
    assert (units[0], dataset.attribute_value(units[1])) == (b"units", "K")
