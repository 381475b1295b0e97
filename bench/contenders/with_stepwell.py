"""Stepwell. The settings are its parameters."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import stepwell as sw
from contenders import Array, Index, Sample, Settings, plane_key


class Writer:
    def __init__(self, path: str, settings: Settings, comm: Any) -> None:
        self.out = sw.open(path, "x", comm=comm, **settings)
        self.reused: dict[str, sw.Variable] = {}

    def write(self, name: str, block: Array, shape: Index, start: Index) -> None:
        with self.out.step():
            self.out.write(name, block, shape=shape, start=start)

    def append(self, name: str, value: Array) -> None:
        if name not in self.reused:
            self.reused[name] = self.out.define(name, value.dtype, value.shape)
        with self.out.step():
            self.out.put(self.reused[name], value)

    def write_blocks(self, name: str, shape: Index, blocks: Sequence[tuple[Index, Array]]) -> None:
        with self.out.step():
            for start, block in blocks:
                self.out.write(name, block, shape=shape, start=start)

    def close(self) -> None:
        self.out.close()


def read_field(path: str, settings: Settings, name: str, field: str) -> Any:
    with sw.open(path, "r", **settings) as dataset:
        return dataset.read(name, fields=field)


class Reader:
    def __init__(self, path: str, settings: Settings) -> None:
        self.dataset = sw.open(path, "r", **settings)

    def read(self, name: str) -> Any:
        return self.dataset.read(name)

    def visit_names(self, visit: Callable[[str], None]) -> None:
        for name in self.dataset.names():
            visit(name)

    def series(self, name: str, point: Index) -> Any:
        return self.dataset[name][(slice(None), *point)]

    def plane(self, name: str, axis: int, index: int) -> Any:
        return self.dataset.read(name, key=plane_key(axis, index))

    def close(self) -> None:
        self.dataset.close()


class Samples:
    """A step and a name for each sample, or with the setting "rows", so many rows in a step."""

    @staticmethod
    def write(path: str, settings: Settings, count: int, sample: Sample) -> None:
        params = dict(settings)
        rows = params.pop("rows", 0)
        with sw.open(path, "x", **params) as out:
            for first in range(0, count, rows or 1):
                with out.step():
                    if rows:
                        numbers = range(first, min(first + rows, count))
                        out.write("rows", [sample(i)[1].copy() for i in numbers], join=True)
                    else:
                        out.write(*sample(first))

    def __init__(self, path: str, settings: Settings) -> None:
        params = dict(settings)
        by_row = params.pop("rows", 0)
        self.dataset = sw.open(path, "r", **params)
        self.rows = self.dataset["rows"].rows if by_row else None

    def read(self, numbers: list[int], names: list[str], out: Array) -> Any:
        if self.rows is None:
            return self.dataset.read_many(names, out=out)
        return self.rows.read(numbers, out=out)


def follow(path: str, settings: Settings, name: str) -> Iterator[Array]:
    with sw.open(path, "r", **settings) as dataset:
        for step in dataset.follow():
            yield step[name][...]
