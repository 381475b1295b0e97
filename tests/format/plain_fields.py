"""The second reader's notation of docs/format.md, and its errors."""

import struct
from collections import namedtuple

import numpy as np

NUMBERS = "? i1 <i2 <i4 <i8 u1 <u2 <u4 <u8 <f2 <f4 <f8 <c8 <c16"
TYPES = dict(enumerate([*map(np.dtype, NUMBERS.split()), str, bytes], start=1))

Ref = namedtuple("Ref", "offset size checksum")
Summary = namedtuple("Summary", "range error jpeg")


class FormatError(Exception):
    """The bytes break a rule of the format."""


class UnsupportedError(FormatError):
    """The bytes need something that version 1 lacks."""


def require(condition, rule):
    if not condition:
        raise FormatError(rule)


class Cursor:
    """Takes the fields of the page's notation off the front of some bytes."""

    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def take(self, size):
        require(size <= len(self.data) - self.at, "a field runs past its record")
        self.at += size
        return self.data[self.at - size : self.at]

    def uint(self, size):
        return int.from_bytes(self.take(size), "little")

    def varint(self):
        value = 0
        for shift in range(0, 70, 7):
            byte = self.uint(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        require(byte < 0x80 and value < 2**64, "a varint is too large")
        return value

    def varints(self, count):
        return tuple(self.varint() for _ in range(count))

    def blob(self):
        return self.take(self.varint())

    def ref(self):
        size = self.varint()
        return Ref(self.varint(), size, self.uint(8)) if size else None

    def repeat(self, field):
        """Applies `field` until nothing is left."""
        values = []
        while self:
            values.append(field(self))
        return values

    def summary(self, kind):
        flags = self.uint(1)
        require(flags < 8, "a wrong kind of summary")
        bounds = self.range(kind) if flags & 1 else None
        (error,) = struct.unpack("<d", self.take(8)) if flags & 2 else (0.0,)
        return Summary(bounds, error, bool(flags & 4))

    def range(self, kind):
        require(is_number(kind) and kind.kind != "c", "a range of values that have no order")
        if kind.kind in "fV":  # NumPy takes bfloat16 for "V"
            return struct.unpack("<2d", self.take(16))
        bounds = self.varints(2)
        signed = tuple(x >> 1 ^ -(x & 1) for x in bounds)
        if kind.kind in "Mm":
            return tuple(np.array(signed, "i8").view(kind))
        return signed if kind.kind == "i" else bounds


def is_number(kind):
    return isinstance(kind, np.dtype)
