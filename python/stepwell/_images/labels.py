"""Reads a CSV file with a row of labels for each image, and matches its rows with the files.

The delimiter, and the column that names the files, are those under which most files are named.
"""

from __future__ import annotations

import collections
import csv
import itertools
import json
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from stepwell._commands import CommandError
from stepwell._errors import quote
from stepwell._images import layout
from stepwell._images.listing import SUFFIXES
from stepwell._images.scratch import Scratch

DELIMITERS = ",;\t"
MOST_HINTED = 100  # rows in which an example for a message is looked for
RESERVED = ("name", *layout.ATTRIBUTES)  # ds.table() has a column "name" of its own.
MISSING = ("NA", "N/A", "#N/A", "NaN", "nan", "NULL")  # but only among numbers or truth values
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods files start, and .xls
INTEGER = re.compile(r"0|-?[1-9][0-9]*")
DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)?[.,][0-9]+([eE][-+]?[0-9]+)?|-?[0-9][eE][-+][0-9]+")
THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
TYPES: dict[str, Callable[[str], Any]] = {  # from the narrowest
    "bool": lambda text: text.lower() == "true",
    "int": int,
    "float": lambda text: float(text.replace(",", ".")),
    "text": str,
}


def types_of(text: str, delimiter: str) -> set[str]:
    """Return the types that hold a cell without a change."""
    if not text or text in MISSING:
        return set(TYPES)
    if text.lower() in ("true", "false"):
        return {"bool", "text"}
    if len(text) <= 20 and INTEGER.fullmatch(text) and abs(int(text)) < 2**63:
        return {"int", "float", "text"} if abs(int(text)) <= 2**53 else {"int", "text"}
    return {"float", "text"} if DECIMAL.fullmatch(text) and delimiter not in text else {"text"}


def plain(path: str) -> str:
    """Spell a path the same, whichever system it was typed or listed on."""
    path = unicodedata.normalize("NFC", path.replace("\\", "/")).removeprefix("./")
    return path.encode(errors="backslashreplace").decode()


def aliases(file: str) -> Iterator[tuple[int, str]]:
    """Yield the ways in which a row may name a file, each after its rank: 0 is the most exact."""
    for rank, name in ((0, plain(file)), (2, posixpath.basename(plain(file)))):
        stem = posixpath.splitext(name)[0]
        yield from {(rank, name), (rank + 1, stem), (rank + 1, stem.removesuffix(".ome"))}


class Labels:
    """`columns` maps each label to its type's name. An `earlier` type stays if the values fit."""

    def __init__(self, path: str, files: Iterable[str], earlier: Mapping[str, str] | None) -> None:
        self._path = path
        self._scratch = Scratch(
            "CREATE TABLE aliases (alias, rank, file, PRIMARY KEY (alias, rank, file)) "
            "WITHOUT ROWID",
            "CREATE TABLE rows (file PRIMARY KEY, line, cells) WITHOUT ROWID",
            "CREATE TABLE strays (line, name)",
            "CREATE TABLE spellings (name, kind, value, cell, PRIMARY KEY (name, kind, cell)) "
            "WITHOUT ROWID",
        )
        try:
            with open(path, "rb") as stream:
                if stream.read(4) in WORKBOOKS:
                    raise self._refusal("it is a workbook or an archive; save it as CSV UTF-8")
            for file in files:
                for rank, alias in aliases(file):
                    row = (alias, rank, layout.image_name(file))
                    self._scratch.run("INSERT INTO aliases VALUES (?,?,?)", *row)
            self._read(*self._find_layout(), earlier or {})
        except BaseException:
            self.close()
            raise

    def _refusal(self, cause: str, line: int | None = None) -> CommandError:
        return CommandError(f"{quote(self._path)}{f', line {line}' if line else ''}: {cause}")

    def _rows(self, delimiter: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
        with open(self._path, encoding="utf-8-sig", newline="") as stream:
            reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
            try:
                for row in reader:
                    if any(cells := [cell.strip() for cell in row]):
                        yield reader.line_num, cells
            except UnicodeDecodeError:
                raise self._refusal("it is not UTF-8; save it as CSV UTF-8") from None
            except csv.Error as error:
                if strict:
                    raise self._refusal(f"it is not CSV: {error}", reader.line_num) from None

    def _files(self, name: str) -> list[tuple[int, str]]:
        """Return up to two of the files that a cell names most exactly."""
        query = "SELECT rank, file FROM aliases WHERE alias = ? ORDER BY rank LIMIT 2"
        found = self._scratch.run(query, plain(name))
        return [(rank, file) for rank, file in found if rank == found[0][0]]

    def _find_layout(self) -> tuple[str, int]:
        run = self._scratch.run
        run("CREATE TABLE named (delimiter, place, file, rank, UNIQUE (delimiter, place, file))")
        for delimiter in DELIMITERS:
            for _, cells in self._rows(delimiter, strict=False):
                for place, cell in enumerate(cells if len(cells) > 1 else ()):
                    for rank, file in self._files(cell)[:1]:
                        row = (delimiter, place, file, rank)
                        run("INSERT OR IGNORE INTO named VALUES (?,?,?,?)", *row)
        # Numbers such as an index may match files by chance, so whole names come first.
        best = run(
            "SELECT delimiter, place FROM named GROUP BY delimiter, place "
            "ORDER BY sum(rank = 0) DESC, count(*) DESC, place LIMIT 1"
        )
        if not best:
            raise self._refusal(f"no row names one of the images beside a label; {self._hint()}")
        return best[0][0], best[0][1]

    def _hint(self) -> str:
        """Show a name that a row has, beside one that it could have."""
        example = ""
        for delimiter in DELIMITERS:
            for line, cells in itertools.islice(self._rows(delimiter, strict=False), MOST_HINTED):
                for cell in cells if len(cells) > 1 else ():
                    for _, file in self._files(posixpath.basename(plain(cell))):
                        return f"line {line} has {quote(cell)}, where {quote(file)} is expected"
                    if line > 1 and not example:
                        example = f"line {line} starts with {quote(cell)}, and "
        for (file,) in self._scratch.run("SELECT file FROM aliases LIMIT 1"):
            return f"{example}a row should be like {quote(f'{file},tumour')}"
        return "the folder has no image"

    def _header(self, rows: Iterator[tuple[int, list[str]]], key: int) -> list[str]:
        """Return the labels' names, with "" for other columns. A title has only one cell."""
        for line, cells in rows:
            if key < len(cells) and self._files(cells[key]):
                raise self._refusal("a row of column names must come first", line)
            if key < len(cells) and (sum(map(bool, cells)) > 1 or (key == 0 and not cells[0])):
                break
        cells[key] = ""
        for name, count in collections.Counter(filter(None, cells)).items():
            if name in RESERVED or name.startswith("stepwell.") or count > 1:
                raise self._refusal(f"the name {quote(name)} is taken; rename that column", line)
        if not any(cells):
            raise self._refusal("no column of labels has a name", line)
        return cells

    def _read(self, delimiter: str, key: int, earlier: Mapping[str, str]) -> None:
        rows = self._rows(delimiter)
        header = self._header(rows, key)
        fitting = {name: set(TYPES) for name in header if name}
        shared = {name: set(TYPES) for name in fitting}  # by jobs that pack the other rows' files
        filled, sure = set(), set()
        doubtful: dict[str, tuple[int, str]] = {}
        for line, cells in rows:
            for place, cell in enumerate(cells):
                # An unnamed first column is the index that pandas and R write.
                if cell and place not in (0, key) and not any(header[place : place + 1]):
                    raise self._refusal(f"{quote(cell)} is in a column without a name", line)
            cells += [""] * (len(header) - len(cells))
            labels = {
                name: cell for name, cell in zip(header, cells, strict=False) if name and cell
            }
            self._add_spellings(labels, delimiter)
            if not self._add(line, cells[key], labels):
                for name, cell in labels.items() if cells[key].lower().endswith(SUFFIXES) else ():
                    shared[name] &= types_of(cell, delimiter)
                continue
            for name, cell in labels.items():
                filled.add(name)
                fitting[name] &= types_of(cell, delimiter)
                if THOUSANDS.fullmatch(cell) and (delimiter == ";" or "," in cell):
                    doubtful.setdefault(name, (line, cell))
                elif DECIMAL.fullmatch(cell):
                    sure.add((name, "," in cell))
        merged = "SELECT name, kind FROM spellings GROUP BY name, kind, value HAVING count(*) > 1"
        for name, kind in self._scratch.each(merged):
            fitting[name].discard(kind)
        self.columns: dict[str, str] = {}
        for name, kinds in fitting.items():
            usual = [kind for kind in TYPES if kind in shared[name]] if name in filled else ["text"]
            order = [earlier.get(name, ""), *usual]
            self.columns[name] = next(kind for kind in order if kind in kinds)
        for name, (line, cell) in doubtful.items():
            if self.columns[name] == "float" and (name, "," in cell) not in sure:
                raise self._refusal(
                    f"{quote(cell)} may be thousands or a fraction; save it without a separator, "
                    "or with another number of decimals",
                    line,
                )

    def _add_spellings(self, labels: dict[str, str], delimiter: str) -> None:
        """Note each cell's value in each type, to find those that a type would make equal.

        Rows without a file count too, since a later run or another job may pack theirs.
        """
        for name, cell in labels.items():
            for kind in () if cell in MISSING else types_of(cell, delimiter) & {"bool", "float"}:
                row = (name, kind, TYPES[kind](cell), cell)
                self._scratch.run("INSERT OR IGNORE INTO spellings VALUES (?,?,?,?)", *row)

    def _add(self, line: int, name: str, labels: dict[str, str]) -> bool:
        """Return whether the row is about an image, and not a note or a total."""
        files = [file for _, file in self._files(name)]
        if len(files) > 1:
            both = " or ".join(map(quote, files))
            raise self._refusal(f"{quote(name)} may be {both}; give its whole path", line)
        if not files:
            self._scratch.run("INSERT INTO strays VALUES (?,?)", line, name)
            return False
        cells = json.dumps(labels)
        self._scratch.run("INSERT OR IGNORE INTO rows VALUES (?,?,?)", files[0], line, cells)
        ((first, kept),) = self._scratch.run("SELECT line, cells FROM rows WHERE file = ?", *files)
        if kept != cells:
            raise self._refusal(f"{quote(name)} has other labels in line {first}", line)
        return True

    def of(self, file: str) -> dict[str, Any] | None:
        """Return a file's labels without the empty ones, or None if it has no row."""
        rows = self._scratch.run("SELECT cells FROM rows WHERE file = ?", layout.image_name(file))
        if not rows:
            return None
        return {
            name: TYPES[self.columns[name]](cell)
            for name, cell in json.loads(rows[0][0]).items()
            if cell not in MISSING or self.columns[name] == "text"
        }

    def strays(self) -> Iterator[tuple[int, str]]:
        """Yield the line and the name of each row that matches no file."""
        return self._scratch.each("SELECT line, name FROM strays")

    def close(self) -> None:
        self._scratch.close()
