"""The second reader's named types, written from docs/format.md alone.

A type whose elements are plain numbers becomes a NumPy dtype, and any other a `Leaf` or a `Record`.
"""

import math
import re
from collections import namedtuple

import ml_dtypes
import numpy as np
from plain_fields import TYPES, is_number, require

TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|-?\w+|\S', re.ASCII)
WORDS = {kind.name: kind for kind in TYPES.values() if is_number(kind)}
WORDS |= {"string": str, "bytes": bytes, "bfloat16": np.dtype(ml_dtypes.bfloat16)}
FIXED = {"char": ("S", "u1"), "ucs4": ("<U", "<u4"), "opaque": ("V", "u1")}
# The dtype, the column's type and axes, and where its bytes start in an element.
LONG = {
    "float80": (np.longdouble, "<u2", (5,), (0,)),
    "complex160": (np.clongdouble, "<u2", (2, 5), (0, 16)),
    "quad": (np.longdouble, "<u8", (2,), (0,)),
    "complex_quad": (np.clongdouble, "<u8", (4,), (0,)),
}

Column = namedtuple("Column", "kind shape")
Field = namedtuple("Field", "name type shape offset")
Value = namedtuple("Value", "column offset size")  # The size of a string is None.


class Leaf:
    """A type of one column. A sequence has an `item`, which is a Field."""

    def __init__(self, dtype, kind, shape=(), starts=(0,), item=None):
        self.dtype, self.columns, self.item = np.dtype(dtype), [Column(kind, shape)], item
        self.size = self.dtype.itemsize if is_number(kind) else 16
        size = math.prod(shape) * kind.itemsize // len(starts) if is_number(kind) else None
        self.values = [Value(0, start, size) for start in starts]

    def join(self, columns, shape):
        column = next(columns)
        if self.dtype != object:
            data = np.ascontiguousarray(column).reshape(-1).view("u1")
            data = data.reshape(math.prod(shape), len(self.values), self.values[0].size)
            elements = np.zeros((len(data), self.size), "u1")
            for i, value in enumerate(self.values):
                elements[:, value.offset : value.offset + value.size] = data[:, i]
            return elements.view(self.dtype).reshape(shape)
        for at in np.ndindex(shape) if self.item else ():
            kind = self.item.type
            items = [column[at][i : i + kind.size] for i in range(0, len(column[at]), kind.size)]
            column[at] = from_memory(kind, items).reshape(-1, *self.item.shape)
        return column


class Record:
    item = None

    def __init__(self, fields, size):
        self.fields, self.size, self.columns, self.values = fields, size, [], []
        self.dtype = np.dtype([(field.name, field.type.dtype, field.shape) for field in fields])
        for _, kind, shape, offset in fields:
            for at in range(offset, offset + math.prod(shape) * kind.size, kind.size):
                self.values += [
                    Value(len(self.columns) + v.column, at + v.offset, v.size) for v in kind.values
                ]
            self.columns += [Column(own.kind, shape + own.shape) for own in kind.columns]

    def join(self, columns, shape):
        records = np.zeros(shape, self.dtype)
        for field in self.fields:
            records[field.name] = field.type.join(columns, shape + field.shape)
        return records


def as_leaf(kind):
    if isinstance(kind, (Leaf, Record)):
        return kind
    return Leaf(kind if is_number(kind) else object, kind)


def from_pieces(kind, pieces, shape):
    """Joins the bytes of values, which come in pairs with the number of their column."""
    columns = []
    for number, (plain, axes) in enumerate(kind.columns):
        own = [data for column, data in pieces if column == number]
        if is_number(plain):
            column = np.frombuffer(b"".join(own), plain)
        else:
            column = np.array([data.decode() if plain is str else data for data in own], object)
        columns.append(column.reshape(shape + axes))
    return kind.join(iter(columns), shape)


def from_memory(kind, elements):
    """Each of `elements` is the bytes of one, with its padding."""
    pieces = [(c, data[at : at + size]) for data in elements for c, at, size in kind.values]
    return from_pieces(kind, pieces, (len(elements),))


def from_attribute(kind, fields, shape):
    values = kind.values * math.prod(shape)
    pieces = [(value.column, fields.take(value.size)) for value in values if value.size]
    pieces += [(value.column, fields.blob()) for value in values if not value.size]
    return from_pieces(kind, pieces, shape)


class Name:
    def __init__(self, text):
        self.tokens = [*TOKEN.findall(text), "", ""]

    def take(self):
        return self.tokens.pop(0)

    def accept(self, token):
        return self.tokens[0] == token and self.take()

    def within(self, opening, part, closing):
        require(self.accept(opening), f"a type lacks {opening}")
        inner = part()
        require(self.accept(closing), f"a type lacks {closing}")
        return inner

    def several(self, part):
        parts = [part()]
        while self.accept(","):
            parts.append(part())
        return parts

    def number(self):
        return int(self.take())

    def key(self):
        def unescape(match):
            return chr(int(match[1], 16)) if match[1] else match[2]

        key = self.take()
        require(self.accept(":"), "a type lacks :")
        return re.sub(r"\\x(..)|\\(.)", unescape, key[1:-1]) if key[0] == '"' else key

    def field(self, name=None):
        kind, shape = as_leaf(self.type()), ()
        if self.tokens[0] == "[":
            shape = tuple(self.within("[", lambda: self.several(self.number), "]"))
        return Field(name, kind, shape, self.number() if self.accept("@") else None)

    def record(self):
        fields, ends = [], [0]
        for field in self.several(lambda: self.field(self.key())):
            fields.append(field._replace(offset=ends[-1]) if field.offset is None else field)
            ends.append(fields[-1].offset + math.prod(field.shape) * field.type.size)
        return Record(fields, self.number() if self.accept(";") else max(ends))

    def type(self):
        if self.tokens[0] == "{":
            return self.within("{", self.record, "}")
        word = self.take()
        if word in ("datetime64", "timedelta64"):
            has_unit = self.tokens[0] == "[" and not self.tokens[1].isdigit()
            return np.dtype(f"{word}[{self.within('[', self.take, ']')}]" if has_unit else word)
        if word in FIXED:
            letter, unit = FIXED[word]
            length = self.within("(", self.number, ")")
            return Leaf(f"{letter}{length}", np.dtype(unit), (length,))
        if word in LONG:
            dtype, unit, shape, starts = LONG[word]
            require(np.finfo(dtype).nmant == (112 if "quad" in word else 63), f"no {word} here")
            return Leaf(dtype, np.dtype(unit), shape, starts)
        if word == "sequence":
            return Leaf(object, bytes, item=self.within("<", self.field, ">"))
        if word == "enum":
            base = self.within("<", self.type, ">")
            labels = self.within(
                "{", lambda: self.several(lambda: (self.key(), self.number())), "}"
            )
            return np.dtype(base, metadata={"enum": dict(labels)})
        require(word in WORDS, f"unknown type {word}")
        return WORDS[word]


def named_type(text):
    name = Name(text)
    kind = name.type()
    require(not name.take(), "a type goes on past its end")
    return kind
