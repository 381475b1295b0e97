"""Reads an HDF5 file with h5py, by the layout that docs/engines.md describes."""

from __future__ import annotations

import re
from typing import Any

import h5py
import numpy as np
from compare import at
from contents import Array, Contents
from values import TEXTS, dtype_of, same, same_attributes, same_values

ESCAPES = {"%25": "%", "%2F": "/", "%2E": ".", "%00": ""}


def unescape(path: str) -> str:
    return re.sub("|".join(ESCAPES), lambda match: ESCAPES[match[0]], path)


def bfloat16_bits(source: Any) -> np.ndarray:
    """h5py widens these to float32, and not every NaN survives that."""
    bits = np.empty(source.shape, "u2")
    spaces = [h5py.h5s.ALL] * 2 if isinstance(source, h5py.h5d.DatasetID) else []
    if bits.size:
        source.read(*spaces, bits, mtype=source.get_type())
    return bits.view(dtype_of("bfloat16"))


def decode(stored: Any, source: Any) -> np.ndarray:
    """h5py gives a string with a NUL in a form of its own, and a byte string as an array."""
    dtype = source.dtype
    if dtype == np.float32 and source.get_type().get_size() == 2:
        return bfloat16_bits(source)
    if dtype.kind != "O":
        return np.asarray(stored)
    is_text = h5py.check_string_dtype(dtype) is not None

    def element(item: Any) -> str | bytes:
        data = item.encode(errors="surrogateescape") if isinstance(item, str) else bytes(item)
        return data.replace(b"\xc0\x80", b"\0").decode() if is_text else data

    if not (isinstance(stored, np.ndarray) and stored.dtype == object):
        return np.array(element(stored), object)
    return np.array([element(item) for item in stored.flat], object).reshape(stored.shape)


def attributes(owner: h5py.HLObject) -> dict[str, Any]:
    """All are read, also those that are Stepwell's own."""
    stored = {key: decode(owner.attrs[key], owner.attrs.get_id(key)) for key in owner.attrs}
    return {
        unescape(key): value
        for key, value in stored.items()
        if not re.fullmatch(r"NumSteps|ADIOSName|stepwell(\.\d+|\.late\..*)?", key, re.DOTALL)
    }


def compare_array(found: h5py.HLObject, array: Array) -> None:
    attrs = attributes(found)
    same("first row", attrs.pop("stepwell.first_row", None), array.first_row)
    same_attributes("in its step", attrs, array.attrs)
    if array.form.layout == "local":
        same("blocks", len(found), len(array.blocks))
        for index, block in enumerate(array.blocks):
            stored = found[str(index)]
            same_values(f"block {index}", decode(stored[()], stored.id), block.values)
    else:
        # Only a number has a fill value in HDF5.
        fill = TEXTS[array.form.type][0] if array.form.type in TEXTS else None
        same_values("values", decode(found[()], found.id), array.read(fill))


def compare_with_h5py(path: str, contents: Contents) -> None:
    with h5py.File(path) as file, at(f"{path} in h5py"):
        same("NumSteps", file.attrs["NumSteps"], len(contents.steps))
        same("groups", set(file), {f"Step{index}" for index in range(len(contents.steps))})
        same_attributes("root", attributes(file), contents.attrs)
        for index, step in enumerate(contents.steps):
            group, paths = file[f"Step{index}"], []
            group.visit(paths.append)
            # Sorted, "a%00" comes after the group "a" that has its name.
            named = {unescape(path): path for path in sorted(paths)}
            for name, array in step.arrays.items():
                with at(f"step {index}, {name!r}"):
                    compare_array(group[named[name]], array)
