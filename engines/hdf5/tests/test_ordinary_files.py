"""Reading files that other programs wrote."""

import os

import h5py
import numpy as np
import pytest
from helpers import FILE, NUMBER_TYPES, assert_same_bits, create, random_array, run_python

import stepwell as sw


def omissions(attributes):
    return "\n".join(attributes["hdf5_unsupported"])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "options", [{}, {"chunks": (2, 3), "compression": "gzip", "shuffle": True}]
)
def test_numbers_of_either_byte_order_read_as_in_h5py(order, options):
    arrays = {dtype: random_array(dtype, (5, 7)) for dtype in NUMBER_TYPES}
    with h5py.File(FILE, "w") as file:
        for dtype, array in arrays.items():
            swapped = array.astype(array.dtype.newbyteorder(order))
            file.create_dataset(f"all/{dtype}", data=swapped, **options)
    with sw.open(FILE) as dataset:
        (step,) = dataset.steps
        assert list(step) == sorted(f"all/{dtype}" for dtype in arrays)
        for dtype, array in arrays.items():
            assert_same_bits(step[f"all/{dtype}"][...], array)
            assert_same_bits(step[f"all/{dtype}"][1::2, 2:6:3], array[1::2, 2:6:3])


def test_strings_enumerations_links_and_attributes():
    with h5py.File(FILE, "w", userblock_size=1024) as file:
        file["words"] = ["θ", ""]
        file["fixed"] = np.array([b"ab", b"c"], "S4")
        file["opaque"] = np.void(b"\0\1\0")
        file["colour"] = np.array([2, 5], h5py.enum_dtype({"red": 2, "blue": 5}, basetype="u2"))
        file.create_dataset("unwritten", (3,), "i8", chunks=(1,), fillvalue=7)
        file["alias"] = h5py.SoftLink("/words")
        file["group/loop"] = file["/"]
        file.attrs["title"] = "run"
        file["group"].attrs["depth"] = 1
        file["words"].attrs["latin1"] = np.bytes_(b"\xb5m")
    with sw.open(FILE) as dataset:
        values = {name: dataset.read(name) for name in dataset.names()}
        assert {name: np.asarray(value, object).tolist() for name, value in values.items()} == {
            "words": ["θ", ""],
            "alias": ["θ", ""],
            "fixed": ["ab", "c"],
            "opaque": b"\0\1\0",
            "colour": [2, 5],
            "unwritten": [7, 7, 7],
        }
        attributes = dict(dataset.attrs)
        assert attributes.pop("hdf5_unsupported").tolist() == [
            'object "group/loop": a link back to a group that it is in'
        ]
        assert attributes == {"title": "run", "group/depth": 1}
        assert dict(dataset.steps[0]["words"].attrs) == {"latin1": b"\xb5m"}
        for absent in ("group", "/words", "words/", "words/x", "no/such"):
            assert absent not in dataset.steps[0]


def test_what_cannot_be_represented_is_named_and_the_rest_is_read():
    reasons = {
        "table": "references",
        "ragged": "sequences of strings",
        "pointer": "references",
        "dangling": "missing",
        "loop": "loop of links",
    }
    with h5py.File(FILE, "w") as file:
        file["plain"] = [1, 2]
        file.create_dataset("table", (2,), [("x", "i4"), ("y", h5py.ref_dtype)])
        file.create_dataset("ragged", (2,), h5py.vlen_dtype(h5py.string_dtype()))
        file["pointer"] = file["plain"].ref
        file["loop"] = h5py.SoftLink("/loop")
        file["dangling"] = h5py.SoftLink("/gone")
        file[b"latin\xb5"] = 1
        file["plain"].attrs.update(units="m", source=file["table"].ref)
    with sw.open(FILE) as dataset:
        assert list(dataset.steps[0]) == ["plain"]
        assert dataset.read("plain").tolist() == [1, 2]
        assert r'"latin\xb5": a name that is not UTF-8' in omissions(dataset.attrs)
        for name, reason in reasons.items():
            assert any(name in it and reason in it for it in omissions(dataset.attrs).split("\n"))
            with pytest.raises(sw.Error, match=f"{name}.*{reason}"):
                dataset.read(name)
            assert (name in dataset.steps[0], name in dataset) == (False, False)
        attributes = dataset.steps[0]["plain"].attrs
        assert attributes["units"] == "m"
        assert omissions(attributes) == 'attribute "source": references'


def test_only_regular_files_are_opened():
    """Opening the pipe would hang."""
    with h5py.File(FILE, "w") as file:
        file["link"] = h5py.ExternalLink("pipe", "/x")
        file["soft"] = h5py.SoftLink("/link/x")
        file.create_dataset("external", (4,), "u1", external=[("pipe", 0, 4)])
        layout = h5py.VirtualLayout((4,), "u1", maxshape=(None,))
        source = h5py.VirtualSource("pipe", "x", (4,), maxshape=(None,))
        layout[: h5py.h5s.UNLIMITED] = source[: h5py.h5s.UNLIMITED]
        file.create_virtual_dataset("virtual", layout)
    os.mkfifo("pipe")
    output = run_python("""
        import stepwell as sw
        dataset = sw.open("run.h5")
        assert not list(dataset.names())
        for name in "link", "link/x", "soft", "external", "virtual":
            try:
                dataset.read(name)
            except sw.Error as error:
                print(error)
    """)
    reasons = ["missing", "missing", "missing", "raw file", "missing"]
    assert all(reason in line for reason, line in zip(reasons, output.splitlines(), strict=True))


def test_the_layout_of_adios2_opens_as_its_steps():
    with h5py.File(FILE, "w") as file:
        file.attrs["NumSteps"] = np.uint32(2)
        file["Step0/T"], file["Step1/T"] = [1, 2], [3, 4]
    with sw.open(FILE) as dataset:
        assert dataset["T"][:].tolist() == [[1, 2], [3, 4]]
    with h5py.File(FILE, "a") as file:
        file["mesh"] = 0
    with sw.open(FILE) as dataset:
        assert list(dataset.names()) == ["Step0/T", "Step1/T", "mesh"]


def test_it_cannot_be_appended_to_but_can_be_replaced(tmp_path):
    with h5py.File(FILE, "w") as file:
        file["v"] = 1
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(sw.Error, match="Stepwell did not write"):
        create("a")
    assert (tmp_path / FILE).read_bytes() == before
    create().close()
    with sw.open(FILE) as dataset:
        assert len(dataset.steps) == 0


def test_a_file_that_h5py_is_writing_is_left_to_it():
    with h5py.File(FILE, "w") as file:
        file["v"] = 1
        file.flush()
        for attempt in (lambda: sw.open(FILE), create, lambda: create("a")):
            with pytest.raises(sw.Error, match="another program"):
                attempt()
