"""One codec of imagecodecs, with its outputs end to end in a file. The settings are "codec" and the
encoder's keywords."""

import json
from pathlib import Path
from typing import Any

import imagecodecs

from contenders import Array, Index, Settings


class Writer:
    def __init__(self, path: str, settings: Settings, comm: Any) -> None:
        self.options = dict(settings)
        self.encode = getattr(imagecodecs, f"{self.options.pop('codec')}_encode")
        self.folder = Path(path)
        self.folder.mkdir()
        self.file = (self.folder / "data").open("wb")
        self.places: dict[str, tuple[int, int, Index, str]] = {}

    def write(self, name: str, block: Array, shape: Index, start: Index) -> None:
        at = self.file.tell()
        size = self.file.write(self.encode(block, **self.options))
        self.places[name] = at, size, shape, block.dtype.str

    def close(self) -> None:
        self.file.close()
        (self.folder / "catalog").write_text(json.dumps(self.places))


class Reader:
    def __init__(self, path: str, settings: Settings) -> None:
        self.decode = getattr(imagecodecs, f"{settings['codec']}_decode")
        self.needs_shape = settings["codec"] == "sz3"
        self.file = Path(path, "data").open("rb")  # noqa: SIM115
        self.places = json.loads(Path(path, "catalog").read_text())

    def read(self, name: str) -> Any:
        at, size, shape, dtype = self.places[name]
        self.file.seek(at)
        return self.decode(self.file.read(size), *[tuple(shape), dtype] * self.needs_shape)

    def close(self) -> None:
        self.file.close()
