"""Chunks have strong checksums, and are decoded once."""

import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import FILE, create, history, run, run_python, store, verify, with_faults

import stepwell as sw


def overwrite(offset, data):
    with Path(FILE).open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("harm", ["zeroed", "0xFFFF for 0"])
def test_damage_that_passes_fletcher32_is_an_error(harm):
    expected = np.arange(600 * 8192, dtype="u2").reshape(600, 8192)
    with create() as out, out.step():
        for row in range(600):
            out.write("v", expected[row : row + 1], shape=expected.shape, start=(row, 0))
    with h5py.File(FILE) as file:
        chunk = file["Step0/v"].id.get_chunk_info_by_coord((400, 0))
    overwrite(chunk.byte_offset, bytes(chunk.size) if harm == "zeroed" else b"\xff\xff")
    with h5py.File(FILE) as file:
        assert not np.array_equal(file["Step0/v"][400], expected[400])
    with sw.open(FILE) as dataset:
        array = dataset.steps[0]["v"]
        for _ in range(2):
            with pytest.raises(sw.CorruptError, match="checksum"):
                array[400]
        assert np.array_equal(array[:400], expected[:400])
        assert np.array_equal(array[401:], expected[401:])


def test_damage_to_the_index_of_a_huge_array_is_an_error():
    with create() as out, out.step():
        out.write("v", np.ones(2048), shape=(1 << 40,), start=(4096,))
    with sw.open(FILE) as dataset:
        assert dataset.steps[0]["v"][4096] == 1
    stored = Path(FILE).read_bytes()
    overwrite(stored.index(struct.pack("<Q", 4096), stored.index(b"TREE")), struct.pack("<Q", 6144))
    with sw.open(FILE) as dataset, pytest.raises(sw.CorruptError, match="checksum"):
        dataset.steps[0]["v"][4096]


def test_chunks_that_h5repack_has_moved_still_read():
    store({"v": np.arange(9000)})
    run("h5repack", "-f", "GZIP=1", FILE, "packed")
    Path("packed").replace(FILE)
    store({"v": np.arange(9001)}, mode="a", sync="close")
    assert history("v") == [list(range(9000)), list(range(9001))]


@pytest.mark.parametrize("chunks", [(40, 64, 64), (40, 300, 250), (1, 300, 7)])
def test_another_programs_chunks_are_read_once(chunks):
    expected = np.random.default_rng(0).integers(0, 9, (40, 300, 250), "i8")
    with h5py.File(FILE, "w") as file:
        file.create_dataset("v", data=expected, chunks=chunks, compression=1)
    code = """
        import stepwell as sw
        from helpers import fault
        with sw.open("run.h5") as dataset:
            before = fault("bytes_read").value
            dataset.steps[0]["v"][:]
            print(fault("bytes_read").value - before)
    """
    assert int(run_python(code, env=with_faults())) < 1.1 * Path(FILE).stat().st_size
    with sw.open(FILE) as dataset:
        for part in np.s_[:], np.s_[3::7, 60:290:3, 249::-5]:
            assert np.array_equal(dataset.steps[0]["v"][part], expected[part])


@pytest.mark.parametrize("place", ["dataset", "/", "g", "g/v", "type", "taken name"])
def test_verify_names_what_it_cannot_read(place):
    with h5py.File(FILE, "w") as file:
        file["g/v"], file["type"] = 1, np.dtype("i4")
        odd = file["g"].ref
        if place == "dataset":
            file["odd"] = odd
        elif place == "taken name":
            file.attrs["g/odd"], file["g"].attrs["odd"] = 1, 2
        else:
            file[place].attrs["odd"] = odd
    status, output = verify()
    assert (status != 0, 'odd"' in output) == (True, True)
