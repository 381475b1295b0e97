"""A dataset as the groups of named arrays that xarray sees, for netCDF and Zarr to store.

The values and their CF attributes stay as they were written, for the reader to decode.
"""

from __future__ import annotations

import abc
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xarray.backends import CachingFileManager

import stepwell as sw
from stepwell._commands import CommandError
from stepwell._errors import quote
from stepwell._export.job import Job, is_mostly_fill, variable_called
from stepwell._meshes.fields import Source
from stepwell._pieces import Box, boxes, piece_shape
from stepwell._types import DType, is_number, metadata_of
from stepwell._xarray.assembly import Assembly, Entry, listed_coordinates
from stepwell._xarray.choice import MOST_NAMES
from stepwell._xarray.columns import Column, Steps, as_steps, steps_holding, steps_shown
from stepwell._xarray.layout import STEP, group_path, lay_out, sort_into_groups

TIME = "time"
STRING_BYTES = 4096  # allowed for each string in a piece
TIME_UNITS = {"D": "days", "h": "hours", "m": "minutes", "s": "seconds"}
TIME_UNITS |= {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


@dataclass
class Variable:
    source: str  # its name in the dataset
    type: str  # and its type there
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: DType  # to store; `read` gives values that this holds
    read: Callable[[Box], NDArray[Any]]
    attrs: dict[str, Any] = field(default_factory=dict)
    masked: Any = None  # the attribute _FillValue, which both formats keep apart

    @property
    def sides(self) -> tuple[int, ...]:
        return piece_shape(
            self.shape, STRING_BYTES if self.dtype == object else self.dtype.itemsize
        )


class Store(abc.ABC):
    """An output. The methods that end in `obstacle` say why it cannot hold something."""

    title: str

    @abc.abstractmethod
    def name_obstacle(self, name: str) -> str | None: ...

    @abc.abstractmethod
    def attribute_obstacle(self, name: str, values: NDArray[Any]) -> str | None: ...

    def values_obstacle(self, variable: Variable) -> str | None:
        return None

    @abc.abstractmethod
    def add_group(self, path: str, attrs: Mapping[str, Any]) -> None: ...

    @abc.abstractmethod
    def add_variable(self, path: str, name: str, variable: Variable) -> Any:
        """Return what takes the values, by assignment to a box. Coordinates come first."""


def from_entry(entry: Entry) -> Variable:
    column = entry.column

    def read(box: Box) -> NDArray[Any]:
        return column.read((0, *box) if entry.static else box)

    shape, attrs = column.shape[entry.static :], column.form.constant_attrs()
    return Variable(column.name, column.form.type, entry.dims, shape, column.dtype, read, attrs)


def from_field(source: Source, entry: Entry, records: Variable) -> Variable:
    """One field of records. If it is an array, its axes come last."""
    sample, steps = source.sample, entry.column.steps
    shape = (*records.shape, *sample.shape[len(entry.column.form.shape) :])
    unnamed = [f"dim{axis}_{length}" for axis, length in enumerate(sample.shape)]
    dims = (*records.dims, *unnamed[len(entry.column.form.shape) :])

    def read(box: Box) -> NDArray[Any]:
        if entry.static:
            return np.asarray(sample[box], sample.dtype)
        return np.array([source.at(step)[box[1:]] for step in steps[box[0]]], sample.dtype)

    return Variable(source.name, sample.type, dims, shape, sample.dtype, read, dict(records.attrs))


def step_numbers(dim: str, steps: Steps) -> Variable:
    return Variable(
        STEP, "int64", (dim,), (len(steps),), np.dtype("i8"), lambda box: np.array(steps[box[0]])
    )


def rises(variable: Variable) -> bool:
    """Tell whether it is a row of numbers or times, each greater than the last."""
    if len(variable.shape) != 1 or variable.dtype.kind not in "iufmM":
        return False
    for (span,) in boxes(variable.shape, variable.sides):
        values = variable.read((slice(max(span.start - 1, 0), span.stop),))
        if not (values[1:] > values[:-1]).all() or values[0] != values[0]:
            return False
    return True


class Exporter:
    def __init__(self, job: Job, dataset: sw.Dataset, length: int, store: Store) -> None:
        self.job, self.dataset, self.store = job, dataset, store
        self.files = CachingFileManager(lambda: dataset)
        steps = as_steps(job.picked_steps(length, dataset.first_step))
        picked = (name for name in dataset.names() if job.picks(name))
        held = (name for name in picked if len(steps_shown(dataset, dataset[name], steps)))
        names = dict.fromkeys(itertools.islice(held, MOST_NAMES + 1), False)
        if len(names) > MOST_NAMES:
            raise CommandError(
                f"that would be over {MOST_NAMES} variables; pick some with --step or by name, "
                f"such as {quote(min(names))}"
            )
        for pattern in set(job.patterns).difference(*map(job.matching, names)):
            raise CommandError(f"no variable in the picked steps matches {quote(pattern)}")
        self.groups = sort_into_groups(self.files, dataset, steps, names, set())
        lay_out(self.groups)
        self.time_axes = self.find_time_axes()

    # ---- The time axis ---------------------------------------------------------------------------

    def find_time_axes(self) -> dict[str, tuple[str, Variable]]:
        """Return a name and values for each dimension of steps in all of which the time rises."""
        source = self.groups[0].prefix + TIME
        if source not in self.dataset:
            return {}
        series, own = self.dataset[source], self.groups[0].placed.get(TIME)
        placed = [(name, entry) for group in self.groups for name, entry in group.placed.items()]
        taken = {name for name, entry in placed if entry is not own}
        taken.update(*(entry.dims for _, entry in placed))
        axes = {}
        for dim, steps in {e.dims[0]: e.column.steps for _, e in placed if not e.static}.items():
            name = TIME if own and own.dims[:1] == (dim,) else TIME + dim.removeprefix(STEP)
            if name in taken or len(steps_holding(series, steps)) < len(steps):
                continue
            try:
                column = Column(self.files, self.dataset, series, steps)
                times = from_entry(Entry(column, (name,), static=False))
                if rises(times) and not (own and name == TIME and own.dims != (dim,)):
                    axes[dim] = name, times
            except (sw.MismatchError, sw.GapError):
                continue
        if not axes:
            self.job.tell(
                f"there is no time axis: {quote(source)} is not one rising scalar for all"
            )
        return axes

    def variables(self, group: Assembly) -> dict[str, Variable]:
        variables = {}
        for name, entry in group.placed.items():
            if not self.is_whole(entry.column):
                continue
            variable = variables[name] = from_entry(entry)
            if entry.static:
                continue
            dim, *others = entry.dims
            axis, times = self.time_axes.get(dim, (dim, None))
            variable.dims = (axis, *others)
            variables[dim] = step_numbers(axis, entry.column.steps)
            if times:
                listed = [n for n in listed_coordinates(variable.attrs) if n not in (TIME, dim)]
                variable.attrs["coordinates"] = " ".join([*listed, dim])
                variables[axis] = replace(times, attrs={**times.attrs, "coordinates": dim})
        for name, entry in group.placed.items():
            if name in variables and entry.column.dtype.names:
                self.split_records(name, entry, variables)
        return variables

    def split_records(self, name: str, entry: Entry, variables: dict[str, Variable]) -> None:
        """Put a variable `name.field` for each field in the place of the records."""
        records = variables.pop(name)
        for source in Source(self.dataset[records.source], entry.column.steps[0]).split():
            part = from_field(source, entry, records)
            if variables.setdefault(f"{name}.{source.field}", part) is not part:
                self.job.leave_out(f"field {quote(source.name)}", "a variable has that name")

    # ---- What the output can hold ----------------------------------------------------------------

    def is_whole(self, column: Column) -> bool:
        series, what = self.dataset[column.name], variable_called(column.name)
        for array in map(series.at, column.steps):
            if array.fill is None and not array.covered:
                self.job.leave_out(what, f"it has gaps in step {array.step}, and no fill value")
                return False
            if is_mostly_fill(array):
                self.job.leave_out(what, "it is too sparse to write its fill value in the gaps")
                return False
        return True

    def encode(self, variable: Variable) -> str | None:
        """Choose the type to store, or return why there is none."""
        dtype, what = variable.dtype, variable_called(variable.source)
        if dtype.kind in "mM":
            unit, count = np.datetime_data(dtype)
            if unit not in TIME_UNITS or count != 1 or "units" in variable.attrs:
                return f"xarray could not read {dtype} back, or it has units of its own"
            variable.dtype, variable.attrs["units"] = np.dtype("i8"), TIME_UNITS[unit]
            if dtype.kind == "M":
                variable.attrs["units"] += " since 1970-01-01"
                variable.attrs["calendar"] = "proleptic_gregorian"
            else:  # Without this, xarray takes them for plain numbers.
                variable.attrs["dtype"] = f"timedelta64[{unit if unit.endswith('s') else 's'}]"
        elif is_number(dtype) and dtype.char not in "gG":
            if "enum" in metadata_of(dtype):
                self.job.leave_out(f"the labels of {what}", "xarray has no enumerations")
            is_half = dtype.kind not in "biuc" and dtype.itemsize == 2
            variable.dtype = np.dtype("f4" if is_half else dtype.str)
        elif variable.type != "string":
            return f"{self.store.title} has no type {quote(variable.type)} that xarray reads"
        return self.store.values_obstacle(variable)

    def fit_attributes(self, owner: str, attrs: Mapping[str, Any]) -> dict[str, Any]:
        """Return those that can be stored, as arrays of numbers or of str."""
        kept = {}
        for name, value in attrs.items():
            is_text = isinstance(value, (str, bytes, list))
            values = np.asarray(value, object if is_text else None)
            if values.dtype == object and all(isinstance(item, str) for item in values.flat):
                reason = self.store.attribute_obstacle(name, values)
            elif is_number(values.dtype) and values.dtype.char not in "gGFD":
                is_half = values.dtype.kind not in "biu" and values.dtype.itemsize == 2
                values = values.astype("f4" if is_half else values.dtype.str)
                reason = self.store.attribute_obstacle(name, values)
            else:
                reason = "it is neither text nor real numbers"
            if reason:
                self.job.leave_out(f"attribute {quote(name)}{owner}", reason)
            else:
                kept[name] = values
        return kept

    def fit(self, path: str, name: str, variable: Variable) -> bool:
        what = variable_called(variable.source)
        parts = (*filter(None, path.split("/")), name, *variable.dims)
        obstacles = filter(None, map(self.store.name_obstacle, parts))
        if reason := next(obstacles, None) or self.encode(variable):
            self.job.leave_out(what, reason)
            return False
        if "_FillValue" in variable.attrs:
            given = np.asarray(variable.attrs.pop("_FillValue"))
            is_numeric = given.size == 1 and {given.dtype.kind, variable.dtype.kind} <= set("iuf")
            with np.errstate(all="ignore"):
                masked = given.astype(variable.dtype) if is_numeric else None
            if masked is not None and np.array_equal(masked, given, equal_nan=True):
                variable.masked = masked.flat[0]
            else:
                self.job.leave_out(f'attribute "_FillValue" of {what}', "it is not of that type")
        variable.attrs = self.fit_attributes(f" of {what}", variable.attrs)
        return True

    # ---- Writing ---------------------------------------------------------------------------------

    def run(self) -> None:
        """Every refusal comes before the first value is written."""
        contents = {}
        for group in self.groups:
            path = group_path(group)
            for name, reason in group.left_out.items():
                self.job.leave_out(variable_called(group.prefix + name), reason)
            fitting = {n: v for n, v in self.variables(group).items() if self.fit(path, n, v)}
            if not any(map(self.store.name_obstacle, filter(None, path.split("/")))):
                contents[path] = self.fit_attributes("", group.attrs), fitting
        # Progress is shown in steps, of which each piece stands for an even share.
        everything = (v for _, variables in contents.values() for v in variables.values())
        pieces = sum(1 for v in everything for _ in boxes(v.shape, v.sides))
        steps, done = len(self.groups[0].steps), 0
        for path, (attrs, variables) in contents.items():
            self.store.add_group(path, attrs)
            for name, variable in sorted(variables.items(), key=lambda v: v[0] not in v[1].dims):
                target = self.store.add_variable(path, name, variable)
                for box in boxes(variable.shape, variable.sides):
                    values = variable.read(box).astype(variable.dtype, copy=False)
                    target[box] = values
                    share = (done + 1) * steps // pieces - done * steps // pieces
                    self.job.advance(steps=share, size=values.nbytes)
                    done += 1
