"""Writes and reads openPMD series, and prints what it saw as JSON. It checks every array against
what it gave. Usage: series.py ACTION..., each of write, append, read and read-appended."""

import json
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import openpmd_api as io

ENCODINGS = {"file": "file_%03T.bp", "group": "group.bp", "variable": "variable.bp"}
WRITTEN, APPENDED = [0, 10, 20], [30, 40]
TYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "g", "c8", "c16"]
PACKED = {"adios2": {"dataset": {"operators": [{"type": "bzip2"}]}}}


def arrays(index: int) -> dict[str, Any]:
    random = np.random.default_rng(index)
    given = {f"as_{code}": random.integers(0, 100, 5).astype(code) for code in TYPES}
    given |= {name: random.normal(size=(6, 4)) for name in ("pieces", "span")}
    given["packed"] = np.repeat(random.normal(size=(2, 200)), 100, axis=0)
    given["x"] = random.normal(size=3 + index)
    if index % 20:
        given["sometimes"] = random.normal(size=2)
    return given


def write_iteration(series: Any, index: int) -> None:
    iteration = series.snapshots()[index]
    iteration.time = index / 4
    iteration.set_attribute("note", f"iteration {index}")
    iteration.set_attribute("list", [index, 2 * index])
    iteration.set_attribute("words", ["a", "b" * (1 + index)])
    iteration.set_attribute("flag", index == 10)
    electrons = iteration.particles["e"]
    for name, values in arrays(index).items():
        component = electrons["position"]["x"] if name == "x" else iteration.meshes[name]
        options = json.dumps(PACKED if name == "packed" else {})
        component.reset_dataset(io.Dataset(values.dtype, values.shape, options))
        if name == "span":
            for row in (0, 3):
                view = component.store_chunk([row, 0], [3, 4])
                np.asarray(view.current_buffer())[:] = values[row : row + 3]
        elif name == "pieces":
            buffer = np.empty((2, 4))
            for row, target in enumerate(["buffer", "disk", "buffer_override"]):
                buffer[:] = values[2 * row : 2 * row + 2]
                component.store_chunk(buffer, [2 * row, 0], [2, 4])
                series.flush(json.dumps({"adios2": {"engine": {"preferred_flush_target": target}}}))
            buffer[:] = 0
        else:
            component.store_chunk(values)
    offset = electrons["positionOffset"]["x"]
    offset.reset_dataset(io.Dataset(np.dtype("f8"), [3 + index]))
    offset.make_constant(0.5 * index)
    iteration.close()


def write(encoding: str, access: Any, indices: list[int]) -> None:
    options = {"iteration_encoding": f"{encoding}_based"}
    series = io.Series(ENCODINGS[encoding], access, json.dumps(options))
    series.author = "Nobody"
    series.set_attribute("date", "2020-01-01 00:00:00 +0000")
    for index in indices:
        write_iteration(series, index)
    series.close()


def attributes(thing: Any) -> dict[str, str]:
    types = thing.attribute_dtypes
    return {key: f"{thing.get_attribute(key)!r} {types[key]}" for key in thing.attributes}


def look_at(series: Any, index: int, iteration: Any) -> Iterator[tuple[str, object]]:
    iteration.open()
    yield "attributes", attributes(iteration)
    assert (iteration.time, iteration.get_attribute("note")) == (index / 4, f"iteration {index}")
    electrons = iteration.particles["e"]
    components = {**dict(iteration.meshes.items()), "x": electrons["position"]["x"]}
    loaded = {name: component.load_chunk() for name, component in components.items()}
    part = components["pieces"][1:5, 2:4]
    offsets = electrons["positionOffset"]["x"].load_chunk()
    series.flush()
    given = arrays(index)
    assert loaded.keys() == given.keys(), (index, loaded.keys())
    assert np.array_equal(part, given["pieces"][1:5, 2:4])
    assert offsets.tolist() == [0.5 * index] * (3 + index)
    for name, values in loaded.items():
        assert values.dtype == given[name].dtype and np.array_equal(values, given[name]), name
        chunks = [(it.offset, it.extent) for it in components[name].available_chunks()]
        yield (
            name,
            [zlib.crc32(repr(values.tolist()).encode()), chunks, attributes(components[name])],
        )
    iteration.close()


def read(encoding: str, access: Any, indices: list[int]) -> dict[str, object]:
    series = io.Series(ENCODINGS[encoding], access)
    seen: dict[str, object] = {}
    if access == io.Access.read_linear:
        for index, iteration in series.snapshots().items():
            seen[str(index)] = dict(look_at(series, index, iteration))
    else:
        assert list(series.iterations) == indices
        for index in reversed(indices):
            seen[str(index)] = dict(look_at(series, index, series.snapshots()[index]))
    assert sorted(map(int, seen)) == indices
    seen["series"] = attributes(series)
    series.close()
    return seen


def main() -> None:
    seen = {}
    for action in sys.argv[1:]:
        for encoding in ENCODINGS:
            if action == "write":
                write(encoding, io.Access.create_linear, WRITTEN)
            elif action == "append":
                write(encoding, io.Access.append_linear, APPENDED)
            else:
                indices = {"read": WRITTEN, "read-appended": WRITTEN + APPENDED}[action]
                for access in ("read_linear", "read_random_access"):
                    found = read(encoding, getattr(io.Access, access), indices)
                    seen[f"{action} {encoding} {access}"] = found
    print(json.dumps(seen))


main()
