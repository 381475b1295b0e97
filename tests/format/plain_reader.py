"""A second reader of the native format, written from docs/format.md alone.

It shares no code with the library. It is slow and strict: besides every checksum, it checks each
rule that the page states, so that the page and the writer cannot drift apart unnoticed.
"""

import json
import math
import os
import struct
from collections import namedtuple
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import plain_chunks
import xxhash
from plain_fields import TYPES, Cursor, Ref, UnsupportedError, is_number, require
from plain_types import Leaf, Record, as_leaf, from_attribute, from_memory, from_pieces, named_type

MAGIC = b"STEPWELL"
FRAME_MAGIC = 0x50545389
HEADER_OFFSETS = (0, 4096)
NAMED = 255
FEATURES = {"replacing", "array-codecs", "named-types", "corrections"}
MARKER = "\U0010ffffstepwell."

Header = namedtuple(
    "Header",
    "version flags uuid sequence epoch base_steps durable_steps attrs settings "
    "segment_size first_step features",
)
Entry = namedtuple("Entry", "record epoch anchor")
Run = namedtuple("Run", "id first end anchor tier entries root")
Interval = namedtuple("Interval", "name last count stride")


def xxh3(data, seed):
    return xxhash.xxh3_64_intdigest(data, seed)


def is_composed(kind):
    return isinstance(kind, (Leaf, Record))


def to_text(data, kind):
    return data.decode() if kind is str else data


def text_array(texts, kind, shape):
    return np.array([to_text(text, kind) for text in texts], object).reshape(shape)


def union(ranges):
    known = [bounds for bounds in ranges if bounds]
    return (min(low for low, _ in known), max(high for _, high in known)) if known else None


def page_entries(page):
    """Returns the level of a table's page, and its keys and values."""
    head = Cursor(page)
    level, count = head.uint(1), head.varint()
    restarts = [0, *(head.uint(2) for _ in range((count - 1) // 16))]
    body, key, entries = Cursor(page[head.at :]), b"", []
    for i in range(count):
        at, shared = body.at, body.varint()
        require(i % 16 or (at, shared) == (restarts[i // 16], 0), "a search cannot start here")
        require(shared <= len(key), "a key shares more than there is")
        key = key[:shared] + body.blob()
        entries.append((key, body.blob()))
    require(not body, "a page is longer than its entries")
    return level, entries


def read_table(page, fetch, ordinal=0, above=256):
    """Returns every key and value under `page`. `fetch` gives the bytes of a ref."""
    level, entries = page_entries(page)
    require(level < above, "a child page is not lower than its parent")
    if level:
        children, entries = entries, []
        for key, value in children:
            fields = Cursor(value)
            first = fields.varint()
            require(first == ordinal + len(entries), "a wrong ordinal")
            below = read_table(fetch(fields.ref()), fetch, first, level)
            require(below and below[0][0] == key, "a child does not start with its key")
            entries += below
    require(all(a[0] < b[0] for a, b in pairwise(entries)), "keys are out of order")
    return entries


class Payload:
    """The values of a block, or of one of its columns."""

    def __init__(self, block, kind, shape, fields):
        self.variable, self.shard, self.base = block.variable, block.shard, block.base
        self.kind, self.shape = kind, shape
        self.range, self.error, self.jpeg = fields.summary(kind)
        self.codec_at = fields.at
        self.codec, self.shuffle, chunk_shift, extent_shift = fields.take(4)
        width = kind.itemsize if is_number(kind) else 1
        require(self.shuffle in (0, 1, width), "a wrong shuffle width")
        self.size = fields.varint()
        self.tile = None if chunk_shift else fields.varints(len(shape))
        if self.tile:
            self.sizes = [width * math.prod(s.stop - s.start for s in box) for box in self.boxes()]
        else:
            require(10 <= chunk_shift <= 20 and chunk_shift <= extent_shift <= 24, "a wrong shift")
            most = 1 << chunk_shift
            self.sizes = [min(most, self.size - at) for at in range(0, self.size, most)]
        self.chunks_per_extent = 1 << extent_shift - chunk_shift
        self.extents = [fields.ref() for _ in self.sizes[:: self.chunks_per_extent]]
        require(self.jpeg == (self.codec == plain_chunks.JPEG), "a wrong flag for JPEG")
        has_feature = "array-codecs" in self.variable.dataset.header.features
        require(has_feature or not (self.tile or self.error or not self.shuffle), "no feature")

    def boxes(self):
        axes = zip(self.shape, self.tile, strict=True)
        return product(*([slice(a, min(a + t, n)) for a in range(0, n, t)] for n, t in axes))

    def chunks(self):
        """Yields each chunk as stored, with its raw size."""
        dataset = self.variable.dataset
        for i, ref in enumerate(self.extents):
            sizes = self.sizes[i * self.chunks_per_extent : (i + 1) * self.chunks_per_extent]
            extent = dataset.bytes_at(self.shard, self.base + ref.offset, ref.size)
            if len(sizes) == 1:
                yield dataset.checked(extent, ref.checksum, self.shard), sizes[0]
                continue
            table_at = ref.size - len(sizes) * (12 if self.codec else 8)
            table = Cursor(dataset.checked(extent[table_at:], ref.checksum, self.shard))
            checksums = [table.uint(8) for _ in sizes]
            at = 0
            for size, checksum in zip(sizes, checksums, strict=True):
                end = table.uint(4) if self.codec else at + size
                yield dataset.checked(extent[at:end], checksum, self.shard), size
                at = end
            require(at == table_at, "an extent's table does not follow its chunks")

    def read(self):
        chunks = [plain_chunks.decode(self.codec, self.shuffle, *each) for each in self.chunks()]
        kind, count = self.kind, math.prod(self.shape)
        if self.tile:
            values = np.empty(self.shape, kind)
            for box, chunk in zip(self.boxes(), chunks, strict=True):
                values[box] = np.frombuffer(chunk, kind).reshape(values[box].shape)
            return values
        payload = b"".join(chunks)
        if is_number(kind):
            require(len(payload) == count * kind.itemsize, "a payload has the wrong size")
            return np.frombuffer(payload, kind).reshape(self.shape)
        ends, text = [0, *struct.unpack_from(f"<{count}Q", payload)], payload[8 * count :]
        require(ends == sorted(ends) and ends[-1] == len(text), "strings do not end in the text")
        return text_array([text[a:b] for a, b in pairwise(ends)], kind, self.shape)


class Block(Payload):
    def __init__(self, variable, shard, fields):
        self.variable, self.shard, kind = variable, shard, variable.type
        self.rank, self.base = fields.varints(2)
        if variable.joined:  # the start follows from the blocks before it
            self.start, self.shape = None, (fields.varint(), *variable.described[1:])
        else:
            self.start = None if variable.local else fields.varints(variable.ndim)
            self.shape = fields.varints(variable.ndim)
        if not is_composed(kind) or kind.item:
            super().__init__(self, bytes if is_composed(kind) else kind, self.shape, fields)
            self.columns = [super()]
            return
        self.range, self.error, self.jpeg = summary = fields.summary(kind)
        require(not any(summary), "a block of columns has a summary of its own")
        self.columns = [
            Payload(self, plain, self.shape + axes, Cursor(fields.blob()))
            for plain, axes in kind.columns
        ]

    def read(self):
        kind, columns = self.variable.type, (column.read() for column in self.columns)
        return kind.join(columns, self.shape) if is_composed(kind) else next(columns)


class Variable:
    def __init__(self, dataset, entry):
        self.dataset = dataset
        fields = Cursor(entry)
        self.describe(Cursor(fields.blob()))
        self.attrs_ref = fields.ref()
        self.parts = Cursor(fields.blob()).repeat(lambda part: (part.varint(), part.blob()))
        self.levels = set()  # of the items that `blocks` has walked

    def describe(self, fields):
        number, flags, self.ndim = fields.take(3)
        require(self.ndim <= 32, "too many dimensions")
        self.local, self.joined = bool(flags & 1), bool(flags & 4)
        require(not self.joined or (self.ndim and not self.local), "it cannot be joined")
        self.described = None if self.local else fields.varints(self.ndim)
        self.first_row = self.described[0] if self.joined else None
        self.type, self.fill = self.dataset.type(number, fields), None
        if flags & 2 and is_composed(self.type) and self.type.item:
            self.fill = from_pieces(self.type, [(0, fields.blob())], ())[()]
        elif flags & 2 and is_composed(self.type):
            (self.fill,) = from_memory(self.type, [fields.blob()])
        elif flags & 2 and is_number(self.type):
            (self.fill,) = np.frombuffer(fields.blob(), self.type)
        elif flags & 2:
            self.fill = to_text(fields.blob(), self.type)

    @property
    def shape(self):
        return (count_rows(self.blocks), *self.described[1:]) if self.joined else self.described

    def walk(self, shard, items, pages, above=41):
        blocks = []
        for fields in map(Cursor, Cursor(items).repeat(Cursor.blob)):
            level = fields.uint(1)
            require(level < above, "an item is not lower than its group")
            self.levels.add(level)
            if level:
                blocks += self.group(shard, fields, pages, level)
            else:
                blocks.append(Block(self, shard, fields))
        return blocks

    def group(self, shard, fields, pages, level):
        ranks = fields.varints(2)
        rows = fields.varint() if self.joined else None
        boxed = not self.local and not self.joined
        box = (fields.varints(self.ndim), fields.varints(self.ndim)) if boxed else None
        summary, count, page = fields.summary(self.type), fields.varint(), fields.ref()
        blocks = self.walk(shard, self.dataset.fetch(shard, page), pages, level)
        pages.append(page.offset)
        require(count == len(blocks), "a group miscounts its blocks")
        require(ranks == (blocks[0].rank, blocks[-1].rank), "a group has the wrong ranks")
        ranges, errors, jpegs = zip(*((b.range, b.error, b.jpeg) for b in blocks), strict=True)
        require(summary == (union(ranges), max(errors), any(jpegs)), "a group has a wrong summary")
        require(rows is None or rows == count_rows(blocks), "a group miscounts its rows")
        if box:
            require(all(inside(block, *box) for block in blocks), "a block leaves its group's box")
        return blocks

    @cached_property
    def blocks(self):
        blocks = []
        for shard, items in self.parts:
            pages = []
            part = self.walk(f"shard.{shard}", items, pages)
            ranks = [block.rank for block in part]
            require(ranks and ranks == sorted(ranks), "a part is not in the order of ranks")
            require(pages == sorted(set(pages)), "pages are not in the order of the walk")
            require(not {block.rank for block in blocks} & set(ranks), "a rank is in two parts")
            blocks += part
        blocks.sort(key=lambda block: block.rank)
        row = 0
        for block in blocks if self.joined else ():
            block.start = (row, *[0] * (self.ndim - 1))
            row += block.shape[0]
        return blocks

    @property
    def attrs(self):
        return self.dataset.read_attributes(self.attrs_ref)

    def read(self):
        values = np.zeros(self.shape, as_leaf(self.type).dtype)
        known = np.full(values.shape, self.fill is not None)
        if self.fill is not None:
            values.fill(self.fill)
        for block in self.blocks:
            require(inside(block, [0] * self.ndim, values.shape), "a block leaves its variable")
            box = (*(slice(a, a + n) for a, n in zip(block.start, block.shape, strict=True)), ...)
            values[box], known[box] = block.read(), True
        if not known.all():
            raise LookupError("nobody wrote some of the elements")
        return values


def count_rows(blocks):
    return sum(block.shape[0] for block in blocks)


def inside(block, start, shape):
    axes = zip(block.start, block.shape, start, shape, strict=True)
    return 0 in block.shape or all(low <= a and a + n <= low + size for a, n, low, size in axes)


class Step(dict):
    """Maps each name to its Variable."""

    def __init__(self, dataset, index):
        self.dataset, self.entry = dataset, dataset.entry(index)
        require(self.entry, f"steps: entry {index} is damaged")
        record = self.entry.record
        frame = struct.pack("<IIQ", FRAME_MAGIC, record.size, record.checksum)
        require(dataset.bytes_at("catalog", record.offset - 16, 16) == frame, "a wrong frame")
        fields = Cursor(dataset.fetch("catalog", record))
        self.index, self.streak = fields.varints(2)
        require(self.index == index, "a record belongs to another step")
        self.attrs_ref = fields.ref()
        self.shard_sizes = Cursor(fields.blob()).repeat(Cursor.varint)
        count, self.root, self.floor = fields.varint(), fields.blob(), fields.varint()
        self.pages = []
        table = read_table(self.root, self.fetch_page)
        require(len(table) == count, "a step miscounts its variables")
        super().__init__((name.decode(), Variable(dataset, entry)) for name, entry in table)

    def fetch_page(self, ref):
        self.pages.append(ref)
        return self.dataset.fetch("catalog", ref)

    @property
    def joins(self):
        return {name: variable.joined for name, variable in self.items()}

    @property
    def reach(self):
        """The lowest offset in the catalog that it needs."""
        chains = [self.attrs_ref, *(variable.attrs_ref for variable in self.values())]
        records = [ref for last in chains for ref, _ in self.dataset.attribute_chain(last)]
        return min(ref.offset for ref in [self.entry.record, *self.pages, *records])

    @property
    def attrs(self):
        return self.dataset.read_attributes(self.attrs_ref)


def interval(key, value):
    name, _, last = key.partition(b"\0")
    require(last and len(last) == 1 + last[0] and last[1:2] != b"\0", "a wrong key in a run")
    count, stride = Cursor(value).varints(2) if value else (1, 1)
    return Interval(name.decode(), int.from_bytes(last[1:], "big"), count, stride)


def whole_header(copy):
    """Returns one copy of the header, or None unless it is whole."""
    if copy[:8] != MAGIC or copy[504:] != struct.pack("<Q", xxh3(copy[:504], 0)):
        return None
    fields = struct.unpack_from("<II16s12Q", copy, 8)
    attrs, settings = (Ref(*ref) if ref[1] else None for ref in (fields[7:10], fields[10:13]))
    features = copy[248:504].partition(b"\0")[0].decode().split()
    return Header(*fields[:7], attrs, settings, *fields[13:], features)


class Dataset:
    def __init__(self, path):
        self.path = Path(path)
        data = (self.path / "header").read_bytes()
        copies = [whole_header(data[at : at + 512]) for at in HEADER_OFFSETS]
        require(any(copies), "header: neither copy is whole")
        self.header = max(filter(None, copies), key=lambda copy: copy.sequence)
        if self.header.version != 1:
            raise UnsupportedError(f"format {self.header.version}")
        if not {*self.header.features} <= FEATURES:
            raise UnsupportedError(f"features {self.header.features}")
        self.closed = bool(self.header.flags & 1)
        self.seed = xxh3(self.header.uuid, 0)
        self.segment_size, self.first_step = self.header.segment_size, self.header.first_step
        require(self.segment_size % 4096 == 0, "header: a wrong segment size")
        require(self.first_step < max(self.header.durable_steps, 1), "header: a wrong first step")
        start = MAGIC + self.header.uuid + struct.pack("<Q", self.segment_size)
        start += struct.pack("<Q", xxh3(start, 0))
        require(self.bytes_at("catalog", 0, 40) == start, "catalog: it is another dataset's")
        self.step_count = self.count_steps()

    def segment(self, file, number):
        """Returns a segment's path and size."""
        path = self.path / (f"{file}.{number}" if number else file)
        prefixed = path.with_name(f"new-{self.seed:016x}.{path.name}")
        if "replacing" in self.header.features and prefixed.exists():
            path = prefixed
        return path, path.stat().st_size if path.exists() else 0

    def bytes_at(self, file, offset, size):
        limit = (not file.startswith("names") and self.segment_size) or 2**64
        require(offset >= 0, f"{file}: a negative offset")
        data = b""
        while len(data) < size:
            number, at = divmod(offset + len(data), limit)
            path, length = self.segment(file, number)
            part = min(size - len(data), limit - at)
            require(length <= limit, f"{path.name}: longer than a segment")
            require(at + part <= length, f"{path.name}: cut short")
            with open(path, "rb") as stream:
                data += os.pread(stream.fileno(), part, at)
        return data

    def checked(self, data, checksum, file):
        require(xxh3(data, self.seed) == checksum, f"{file}: a wrong checksum")
        return data

    def fetch(self, file, ref):
        require(ref, f"{file}: a missing reference")
        return self.checked(self.bytes_at(file, ref.offset, ref.size), ref.checksum, file)

    def entry(self, index):
        """Returns an entry of the step index, or None if its own checksum is wrong."""
        data = self.bytes_at("steps", 32 * index, 32)
        offset, size, epoch, checksum, own = struct.unpack("<QIIQQ", data)
        whole = own == xxh3(data[:24], self.seed ^ index)
        return Entry(Ref(offset, size, checksum), epoch, own) if whole else None

    def count_steps(self):
        if self.closed:
            return self.header.base_steps
        least = max(self.header.base_steps, self.header.durable_steps)
        limit = self.segment_size or 2**64
        number = 32 * least // limit
        while (length := self.segment("steps", number)[1]) == limit:
            number += 1
        for count in range((number * limit + length) // 32, least, -1):
            entry = self.entry(count - 1)
            if entry and entry.epoch == self.header.epoch:
                return count
        return least

    @cached_property
    def steps(self):
        """Those that are kept."""
        steps = [Step(self, index) for index in range(self.first_step, self.step_count)]
        for before, step in pairwise(steps):
            same = before.joins == step.joins and step.streak <= before.streak + 1
            require(same or not step.streak, "a streak spans different names")
        floor, ends = 0, {}
        for step in steps:
            floor = max(floor, step.floor)
            require(step.reach >= floor, "a step refers to what is below the floor")
            for name, variable in step.items():
                if variable.joined:
                    require(variable.first_row >= ends.get(name, 0), "rows are numbered twice")
                    ends[name] = variable.first_row + variable.shape[0]
        return steps

    @property
    def settings(self):
        return json.loads(self.fetch("catalog", self.header.settings))

    @property
    def attrs(self):
        if self.step_count == self.header.base_steps:
            return self.read_attributes(self.header.attrs)
        return self.steps[-1].attrs

    def attribute_chain(self, ref):
        """Returns the ref and the pairs of each record that leads up to `ref`, oldest first."""
        records = []
        while ref:
            fields = Cursor(self.fetch("catalog", ref))
            earlier = fields.ref()
            require(not earlier or earlier.offset < ref.offset, "attributes refer forwards")
            pairs = Cursor(fields.blob()).repeat(lambda pair: (pair.blob(), pair.blob()))
            require(all(a[0] < b[0] for a, b in pairwise(pairs)), "attributes are out of order")
            records.insert(0, (ref, pairs))
            ref = earlier
        return records

    def type(self, number, fields):
        if number != NAMED:
            require(number in TYPES, f"unknown type {number}")
            return TYPES[number]
        require("named-types" in self.header.features, "no feature")
        return named_type(fields.blob().decode())

    def attribute_value(self, data):
        fields = Cursor(data)
        number = fields.uint(1)
        shape = fields.varints(fields.uint(1))
        return from_attribute(as_leaf(self.type(number, fields)), fields, shape)

    def read_attributes(self, ref):
        values = dict(pair for _, pairs in self.attribute_chain(ref) for pair in pairs)
        return {name.decode(): self.attribute_value(data) for name, data in values.items() if data}

    def sealed(self, file):
        """Returns the contents of a file that starts with their checksum."""
        fields = Cursor((self.path / file).read_bytes())
        return Cursor(self.checked(fields.data[8:], fields.uint(8), file))

    @property
    def dropped_rows(self):
        """Returns where the dropped rows of each listed name end, and those of all others."""
        if not self.header.flags & 2:
            return {}, 0
        fields = self.sealed("rows")
        others = fields.varint()
        return dict(Cursor(fields.blob()).repeat(lambda f: (f.blob().decode(), f.varint()))), others

    @cached_property
    def runs(self):
        """The runs of the name index that may be used."""
        if "replacing" in self.header.features or not (self.path / "names").exists():
            return []
        runs = []
        for fields in map(Cursor, self.sealed("names").repeat(Cursor.blob)):
            first = runs[-1].end if runs else self.first_step
            number, end, anchor = *fields.varints(2), fields.uint(8)
            if not runs and 0 < end <= first:
                continue
            require(first < end, "names: a run covers no step")
            runs.append(Run(number, first, end, anchor, *fields.varints(2), fields.blob()))
        while runs and not self.is_anchored(runs[-1]):
            runs.pop()
        return runs

    def is_anchored(self, run):
        entry = run.end <= self.step_count and self.entry(run.end - 1)
        return entry and entry.anchor == run.anchor

    def intervals(self, run):
        table = read_table(run.root, lambda ref: self.fetch(f"names.{run.id:015x}", ref))
        require(len(table) == run.entries, "names: a run miscounts its entries")
        return [interval(key, value) for key, value in table]

    def names(self):
        """Maps each name to its steps: by the name index, and past its end by the catalog."""
        found = []
        for run in self.runs:
            for name, last, count, stride in self.intervals(run):
                steps = (last - i * stride for i in range(count))
                found += [(name, step) for step in steps if run.first <= step < run.end]
        for step in self.steps[self.runs[-1].end - self.first_step if self.runs else 0 :]:
            found += [(name, step.index) for name in step]
        names = {}
        for name, step in sorted(found):
            names.setdefault(name, []).append(step)
        return names

    @property
    def kept(self):
        """The names and steps of the values that have outlived their steps."""
        values = self.sealed("kept").repeat(kept_value) if self.header.flags & 4 else []
        require(values == sorted(set(values)), "kept: the values are out of order")
        return [
            (name.decode(), step) for name, step, until in values if step < self.first_step < until
        ]

    def by_name(self):
        """Maps each name that is not removed to its newest value, and its corrected attributes."""
        steps = self.names()
        for name, step in reversed(self.kept):
            steps.setdefault(name, []).insert(0, step)
        markers = {name for name in steps if name.startswith(MARKER)}
        require(not markers or "corrections" in self.header.features, "no feature")
        found = {}
        for name in steps.keys() - markers:
            newest = steps[name][-1]
            removed, renewed, relabelled = (
                [step for step in steps.get(marker(kind, name), []) if step >= newest]
                for kind in ("removed", "renewed", "attrs")
            )
            if removed in ([], [newest] if newest in renewed else []):
                variable = Step(self, newest)[name]
                attrs = variable.attrs
                for step in relabelled:
                    attrs |= Step(self, step)[marker("attrs", name)].attrs
                found[name] = variable.read()[()], attrs
        return found


def kept_value(record):
    name, fields = record.blob(), Cursor(record.blob())
    step, _epoch, _ranges = fields.varint(), fields.varint(), fields.blob()
    return name, step, fields.varint() if fields else math.inf


def marker(kind, name):
    data = name.encode()
    if len(data) > 4000:
        name = f"{data[:4000].decode(errors='ignore')}{xxh3(data, 0):016x}"
    return f"{MARKER}{kind}:{name}"
