"""Stepwell. The settings are its parameters."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import stepwell as sw
from contenders import Array, Index, Settings, plane_key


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


def follow(path: str, settings: Settings, name: str) -> Iterator[Array]:
    with sw.open(path, "r", **settings) as dataset:
        for step in dataset.follow():
            yield step[name][...]
