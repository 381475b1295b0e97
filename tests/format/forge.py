"""Changes a dataset as a later version might have written it, with every checksum right."""

import struct

from plain_reader import (
    FRAME_MAGIC,
    HEADER_OFFSETS,
    Block,
    Cursor,
    Dataset,
    Ref,
    Variable,
    read_table,
    xxh3,
)


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def blob(data):
    return varint(len(data)) + data


def ref(to):
    return varint(to.size) + varint(to.offset) + struct.pack("<Q", to.checksum) if to else b"\0"


def leaf(entries):
    body, restarts = b"", b""
    for i, (key, value) in enumerate(entries):
        if i and i % 16 == 0:
            restarts += struct.pack("<H", len(body))
        body += varint(0) + blob(key) + blob(value)
    return b"\0" + varint(len(entries)) + restarts + body


def overwrite(file, offset, data):
    with open(file, "r+b") as stream:
        stream.seek(offset)
        stream.write(data)


def set_header(path, offset, data):
    for at in HEADER_OFFSETS:
        copy = bytearray((path / "header").read_bytes()[at : at + 504])
        copy[offset : offset + len(data)] = data
        overwrite(path / "header", at, copy + struct.pack("<Q", xxh3(copy, 0)))


def seal(path, file, contents):
    (path / file).write_bytes(struct.pack("<Q", xxh3(contents, Dataset(path).seed)) + contents)


def extend_runs(path, extra):
    runs = Dataset(path).sealed("names").repeat(Cursor.blob)
    seal(path, "names", b"".join(blob(run + extra) for run in runs))


class Forger:
    """Writes every step's metadata again. `edits` maps a kind of record to a change of its bytes.

    A "block" edit is also given the parsed block.
    """

    def __init__(self, path, **edits):
        self.path, self.dataset, self.edits = path, Dataset(path), edits
        self.edited = set()

    def edit(self, kind, data, *context):
        changed = self.edits[kind](data, *context) if kind in self.edits else data
        if changed != data:
            self.edited.add(kind)
        return changed

    def append(self, file, data):
        with open(self.path / file, "ab") as stream:
            offset = stream.tell()
            stream.write(data)
        return Ref(offset, len(data), xxh3(data, self.dataset.seed))

    def attributes(self, old):
        new = None
        for _, pairs in self.dataset.attribute_chain(old):
            body = b"".join(
                blob(name) + blob(value and self.edit("value", value)) for name, value in pairs
            )
            new = self.append("catalog", self.edit("attributes", ref(new) + blob(body)))
        return new

    def item(self, variable, shard, item):
        """Only the items in the catalog change, not those in a group's page."""
        if item[0]:
            return self.edit("group", item)
        fields = Cursor(item)
        fields.take(1)
        return self.edit("block", item, Block(variable, shard, fields))

    def variable(self, entry):
        variable, parts = Variable(self.dataset, entry), b""
        for shard, items in variable.parts:
            items = [self.item(variable, shard, i) for i in Cursor(items).repeat(Cursor.blob)]
            parts += varint(shard) + blob(b"".join(map(blob, items)))
        description = self.edit("description", Cursor(entry).blob())
        attrs = self.attributes(variable.attrs_ref)
        return self.edit("variable", blob(description) + ref(attrs) + blob(parts))

    def step(self, step):
        table = read_table(step.root, lambda page: self.dataset.fetch("catalog", page))
        root = leaf([(name, self.variable(entry)) for name, entry in table])
        record = varint(step.index) + varint(step.streak) + ref(self.attributes(step.attrs_ref))
        record += blob(b"".join(map(varint, step.shard_sizes))) + varint(len(table)) + blob(root)
        record = self.edit("step", record + varint(step.floor))
        checksum = xxh3(record, self.dataset.seed)
        self.append("catalog", struct.pack("<IIQ", FRAME_MAGIC, len(record), checksum))
        offset = self.append("catalog", record).offset
        entry = struct.pack("<QIIQ", offset, len(record), step.entry.epoch, checksum)
        entry += struct.pack("<Q", xxh3(entry, self.dataset.seed ^ step.index))
        overwrite(self.path / "steps", 32 * step.index, entry)


def rewrite(path, **edits):
    forger = Forger(path, **edits)
    for step in forger.dataset.steps:
        forger.step(step)
    assert forger.edited == set(edits), "an edit found nothing to change"
