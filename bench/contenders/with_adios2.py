"""ADIOS2, through its thin bindings. The settings are "engine" and that engine's parameters."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from adios2.bindings import ADIOS, Mode, StepStatus

from contenders import Array, Index, Settings

DTYPES = {"uint8_t": "u1", "double": "f8"}
SYNC, DEFERRED = Mode.Sync, Mode.Deferred


class Opened:
    def __init__(self, path: str, settings: Settings, mode: Any, comm: Any = None) -> None:
        self.adios = ADIOS() if comm is None else ADIOS(comm)
        self.io = self.adios.DeclareIO("bench")
        parameters = {key: str(value) for key, value in settings.items()}
        self.io.SetEngine(parameters.pop("engine"))
        self.io.SetParameters(parameters)
        self.engine = self.io.Open(path, mode)

    def get(self, variable: Any, shape: Sequence[int]) -> Array:
        value = np.empty(shape, DTYPES[variable.Type()])
        self.engine.Get(variable, value, SYNC)
        return value

    def read(self, name: str) -> Array:
        variable = self.io.InquireVariable(name)
        return self.get(variable, variable.Shape())

    def close(self) -> None:
        self.engine.Close()


class Writer(Opened):
    def __init__(self, path: str, settings: Settings, comm: Any) -> None:
        super().__init__(path, settings, Mode.Write, comm)
        self.reused: dict[str, Any] = {}

    def put_step(self, variable: Any, block: Array) -> None:
        self.engine.BeginStep()
        self.engine.Put(variable, block, DEFERRED)
        self.engine.EndStep()

    def write(self, name: str, block: Array, shape: Index, start: Index) -> None:
        self.put_step(self.io.DefineVariable(name, block, shape, start, block.shape, True), block)

    def append(self, name: str, value: Array) -> None:
        if name not in self.reused:
            shape, start = value.shape, [0] * value.ndim
            self.reused[name] = self.io.DefineVariable(name, value, shape, start, shape, True)
        self.put_step(self.reused[name], value)

    def write_blocks(self, name: str, shape: Index, blocks: Sequence[tuple[Index, Array]]) -> None:
        start, block = blocks[0]
        variable = self.io.DefineVariable(name, block, shape, start, block.shape)
        self.engine.BeginStep()
        for start, block in blocks:
            variable.SetSelection((start, block.shape))
            self.engine.Put(variable, block, SYNC)
        self.engine.EndStep()


class Reader(Opened):
    def __init__(self, path: str, settings: Settings) -> None:
        super().__init__(path, settings, Mode.ReadRandomAccess)

    def visit_names(self, visit: Callable[[str], None]) -> None:
        for name in self.io.AvailableVariables():
            visit(name)

    def series(self, name: str, point: Index) -> Array:
        variable = self.io.InquireVariable(name)
        variable.SetSelection((point, [1] * len(point)))
        variable.SetStepSelection((0, variable.Steps()))
        return self.get(variable, [variable.Steps()])

    def plane(self, name: str, axis: int, index: int) -> Array:
        variable = self.io.InquireVariable(name)
        count = variable.Shape()
        start = [0] * len(count)
        start[axis], count[axis] = index, 1
        variable.SetSelection((start, count))
        return self.get(variable, count).squeeze(axis)


def follow(path: str, settings: Settings, name: str) -> Iterator[Array]:
    stream = Opened(path, settings, Mode.Read)
    while stream.engine.BeginStep() == StepStatus.OK:
        yield stream.read(name)
        stream.engine.EndStep()
    stream.close()
