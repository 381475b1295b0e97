"""Give each record in a folder of JSON Lines files an ID: 0, 1, 2 and so on, in one pass.

    mpirun -n 4 python give_ids.py corpus/ corpus.sw

Nobody counts the lines first. In each step a rank joins its next batch, however large, and a
record's ID is its row number:

    ds["text"].rows[id]                 # the line
    file, line = ds["origin"].rows[id]  # where it was; ds["files"].rows[file] is the name

The same files on the same number of ranks get the same IDs. A bad line or file is named and gets
none, and the exit status is then 1.
"""

import argparse
import codecs
import itertools
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, NoReturn

import numpy as np
from mpi4py import MPI

import stepwell as sw

BATCH_BYTES = 1 << 20
RECORD_OVERHEAD = 200  # Python's, so that a batch of tiny records is no larger
LONGEST_LINE = 16 << 20
TOLD_FOR_EACH_FILE = 10
COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"BZh", b"\xfd7zXZ", b"PK\x03\x04")


class Record(NamedTuple):
    file: int
    line: int
    text: str


def refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=refuse_constant)


def checked(line: bytes) -> str:
    """Return a line's text. A ValueError says why it is not a record."""
    if len(line) > LONGEST_LINE:
        raise ValueError(f"it is longer than {LONGEST_LINE >> 20} MiB")
    try:
        text = line.rstrip(b"\r\n").decode()
        if not isinstance(DECODER.decode(text), dict):
            raise ValueError("it is not a JSON object")
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start + 1} is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"bad JSON in column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return text


def lines_of(stream: BinaryIO) -> Iterator[bytes]:
    """Of a line that is too long, yield only enough to tell."""
    start = stream.read(8)
    if start.startswith(COMPRESSED):
        raise ValueError("it is compressed; unpack it first")
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in start:
        raise ValueError("it is binary, UTF-16 or UTF-32; save it as UTF-8")
    stream.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
    while line := stream.readline(LONGEST_LINE + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = stream.readline(BATCH_BYTES)


class Source:
    """The records of some files, and a count of what was wrong with them."""

    def __init__(self, files: Iterable[tuple[int, Path]]) -> None:
        self.files, self.faults = files, 0

    def __iter__(self) -> Iterator[Record]:
        for number, path in self.files:
            try:
                yield from self.read(number, path)
            except (OSError, ValueError) as error:
                self.faults += 1
                tell(f"{path.name!r}: {error.strerror if isinstance(error, OSError) else error}")

    def read(self, number: int, path: Path) -> Iterator[Record]:
        if not path.is_file():  # Opening a pipe would wait for ever.
            raise ValueError("it is not a regular file")
        bad = 0
        with path.open("rb") as stream:
            for place, line in enumerate(lines_of(stream), 1):
                try:
                    if len(line) > LONGEST_LINE or not line.isspace():
                        yield Record(number, place, checked(line))
                except ValueError as error:
                    bad += 1
                    self.faults += 1
                    if bad <= TOLD_FOR_EACH_FILE:
                        tell(f"{path.name!r}, line {place}: {error}")
        if bad > TOLD_FOR_EACH_FILE:
            tell(f"{path.name!r}: {bad - TOLD_FOR_EACH_FILE:,} more bad lines")


def tell(message: str) -> None:
    sys.stderr.write(f"give_ids: {message}\n")


def next_batch(records: Iterator[Record]) -> list[Record]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record.text) + RECORD_OVERHEAD
        if size >= BATCH_BYTES:
            break
    return batch


def give_ids(out: sw.Writer, comm: MPI.Comm, source: Source) -> Iterator[range]:
    """Collective. Write a step for as long as any rank has records, and yield this rank's IDs."""
    text = out.define("text", str, (), join=True)
    origin = out.define("origin", np.int64, (2,), join=True)
    records = iter(source)
    while comm.allreduce(len(batch := next_batch(records))):
        with out.step():
            if batch:
                out.put(text, [record.text for record in batch])
                out.put(origin, np.array([record[:2] for record in batch], np.int64))
        first = out.first_row("text")
        yield range(first, first + len(batch))


def list_files(folder: Path) -> list[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        tell(f"cannot list {str(folder)!r}: {error.strerror}")
        return []
    files = [path for path in paths if {".jsonl", ".ndjson"} & set(map(str.lower, path.suffixes))]
    if not files:
        tell(f"no .jsonl or .ndjson file is in {str(folder)!r}")
    return files


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("dataset", type=Path, help="must not exist, as IDs are for good")
    args = parser.parse_args()
    comm = MPI.COMM_WORLD
    files = comm.bcast(list_files(args.folder) if comm.rank == 0 else None)
    if not files:
        return 1
    source = Source(itertools.islice(enumerate(files), comm.rank, None, comm.size))
    try:
        out = sw.open(args.dataset, "x", comm=comm)
    except sw.Error as error:  # on all ranks
        if comm.rank == 0:
            tell(str(error))
        return 1
    with out:
        with out.step():
            if comm.rank == 0:
                out.write("files", [os.fsencode(path.name) for path in files], join=True)
        given = sum(map(len, give_ids(out, comm, source)))
    given, faults = comm.allreduce(given), comm.allreduce(source.faults)
    if comm.rank == 0:
        print(f"{given:,} IDs" + (f"; {faults:,} lines or files left out" if faults else ""))
    comm.barrier()  # The first rank that fails ends the job.
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
