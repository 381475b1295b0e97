"""Runs `convert` and `repair` with random options, and compares their outputs with the model."""

from __future__ import annotations

import glob
import os
import shlex
import shutil
import subprocess
import sysconfig
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from compare import at, compare
from compare_h5py import compare_with_h5py
from contents import REMOVED, Block, Contents, Form, Step
from story import CODECS
from values import require, same
from writer_model import WriterModel, copy_of

import stepwell as sw

COMMAND = os.environ.get("STEPWELL_COMMAND") or f"{sysconfig.get_path('scripts')}/stepwell"
STEP_OFFSET = "stepwell.step_offset"
LOST, DAMAGED_STEPS = "stepwell.lost", "stepwell.damaged_steps"


def run(*arguments: str, statuses: tuple[int, ...] = (0,)) -> tuple[int, str]:
    done = subprocess.run([COMMAND, *arguments], capture_output=True, timeout=120, check=False)
    said = (done.stdout + done.stderr).decode(errors="replace")
    require(done.returncode in statuses, f"{arguments[0]} gave status {done.returncode}: {said}")
    return done.returncode, said


def check(path: str, contents: Contents, random: Random) -> int:
    """Return the dataset's first step."""
    first_step = compare(path, contents, random)
    if os.path.isfile(path):
        compare_with_h5py(path, contents)
    run("verify", path)
    return first_step


def output_options(random: Random, out: str) -> list[str]:
    """Return the output with its options."""
    is_hdf5 = random.random() < 0.35
    options = [f"{out}.h5" if is_hdf5 else f"{out}.sw"]
    if random.random() < 0.2:
        options = [out, f"--format={'hdf5' if is_hdf5 else 'native'}"]
    if random.random() < 0.5:
        options += [f"--compression={random.choice([*CODECS, 'zstd:9', 'lz4:4'])}"]
        options += random.choice([[], ["--no-shuffle"]])
    if not is_hdf5:
        options += random.choice([[], [f"--shards={random.randint(1, 4)}"]])
        options += random.choice([[], [f"--max-shard-size={random.choice(['4K', '64K', 'none'])}"]])
    return options


def copied(source: Contents, first: int, steps: list[int], names: set[str]) -> Contents:
    """What a copy of these steps and names holds. The source's `first` step is its oldest."""

    def attributes(attrs: dict, skipped: int) -> dict:
        if first or STEP_OFFSET in attrs:
            return attrs | {STEP_OFFSET: np.uint64(int(attrs.get(STEP_OFFSET, 0)) + skipped)}
        return attrs

    ends = {name: end for name, end in source.row_ends().items() if name in names}
    copy = Contents(is_copy=True, used_rows=ends)
    for number, index in enumerate(steps):
        step = source.steps[index]
        arrays = {name: array for name, array in step.arrays.items() if name in names}
        copy.attrs = attributes(step.attrs, index - number)
        copy.steps.append(Step(copy.attrs, arrays, {}))
    # What was set after the last step of the dataset, or of a name, is copied if that step is.
    end = len(source.steps)
    if end == 0 or end - 1 in steps:
        copy.attrs = attributes(source.attrs, end - len(steps))
    newest = {name: index for index, step in enumerate(source.steps) for name in step.arrays}
    copy.late = {
        n: late for n, late in source.late.items() if n in names and newest.get(n) in steps
    }
    return copy


def append_rows(path: str, copy: Contents, may_skip: bool) -> Contents:
    """No row number may be given again. Return the contents with one more step."""
    ends = copy.used_rows
    model = WriterModel(copy_of(copy), 1)
    model.begin_step()
    with sw.open(path, "a", sync="none") as out:
        with out.step():
            for name in ends:
                form, rows = Form("int64", "joined", (0,)), np.arange(2)
                out.write(name, rows, join=True)
                model.put(model.define(0, name, form), form, Block(0, None, rows))
        model.end_step()
        arrays = model.contents.steps[-1].arrays
        for name, end in ends.items():
            first_row = out.first_row(name)
            if not (may_skip and first_row > end):
                same(f"an append's first row of {name!r}", first_row, end)
            arrays[name] = replace(arrays[name], first_row=first_row)
    return model.contents


def check_convert(path: str, source: Contents, first: int, random: Random, again: bool) -> None:
    options = output_options(random, f"{path}-converted")
    steps = list(range(first, len(source.steps)))
    names = all_names = {name for step in source.steps for name in step.arrays} | {
        *source.used_rows
    }
    if kept := sorted({name for index in steps for name in source.steps[index].arrays}):
        if random.random() < 0.3:
            names = set(random.sample(kept, random.randint(1, len(kept))))
        if random.random() < 0.35:
            holders = [[i for i in steps if n in source.steps[i].arrays] for n in sorted(names)]
            steps = sorted({random.choice(some or steps) for some in [*holders, steps, steps]})
            options.append(f"--step={','.join(map(str, steps))}")
        if names != all_names:
            options += map(glob.escape, sorted(names))
    with at(shlex.join(["convert", path, *options])):
        run("convert", path, *options)
        copy = copied(source, first, steps, names)
        check(options[0], copy, random)
        if again:
            check_convert(options[0], copy, 0, random, again=False)
        # HDF5 keeps one number for all names that lack rows.
        may_skip = os.path.isfile(path) or os.path.isfile(options[0])
        compare(options[0], append_rows(options[0], copy, may_skip), random)


def damage(path: str, random: Random) -> Path:
    """Flip a bit in a file, or remove an index. Return the file."""
    file = random.choice([file for file in sorted(Path(path).iterdir()) if file.stat().st_size])
    if file.name.startswith("names") and random.random() < 0.3:
        file.unlink()
    else:
        content = bytearray(file.read_bytes())
        content[random.randrange(len(content))] ^= 1 << random.randrange(8)
        file.write_bytes(content)
    return file


def take_out_losses(path: str, copy: Contents, is_catalog: bool) -> list[int]:
    """Return the steps that are marked as damaged, whose losses `copy` then shares."""
    damaged = []
    with sw.open(path) as ds:
        same("steps", len(ds.steps), len(copy.steps))
        for found, step in zip(ds.steps, list(copy.steps), strict=True):
            if mark := found.attrs.get(LOST):
                damaged.append(found.index)
                arrays = {name: array for name, array in step.arrays.items() if name in found}
                lost = len(step.arrays) - len(arrays)
                counted = (
                    f"{lost} of {len(step.arrays)} " if is_catalog else f"1 of {len(arrays) + 1} "
                )
                require(mark.startswith((counted, "all ")), f"step {found.index} lost {mark}")
                has_attrs = is_catalog and ("attributes" in mark or mark.startswith("all "))
                attrs = dict(found.attrs) if has_attrs else step.attrs | {LOST: mark}
                copy.steps[found.index] = Step(attrs, arrays, step.late)
                for name in step.arrays.keys() - arrays.keys():
                    if not any(name in later.arrays for later in copy.steps[found.index :]):
                        copy.late = {n: c for n, c in copy.late.items() if n != name}
    if damaged:
        copy.attrs = copy.attrs | {DAMAGED_STEPS: np.uint64(len(damaged))}
    return damaged


def take_last_attributes(path: str, copy: Contents) -> None:
    """Where they are reported as lost, the copy may have older ones."""
    with sw.open(path) as ds:
        copy.attrs = dict(ds.attrs)
        copy.late = {
            name: dict.fromkeys(ds[name].at(ds[name].steps[-1]).attrs, REMOVED)
            | dict(ds[name].attrs)
            for name in ds
        }


def check_repair(original: str, source: Contents, first: int, random: Random) -> None:
    path = shutil.copytree(original, f"{original}-damaged")
    file = damage(path, random).name if random.random() < 0.8 else "nothing"
    options = output_options(random, f"{original}-repaired")
    with at(f"{shlex.join(['repair', path, *options])}, after damage to {file}"):
        is_catalog = file.startswith("catalog")
        may_lose = is_catalog or file.startswith(("shard", "rows"))
        status, said = run("repair", path, *options, statuses=(0, 1) if may_lose else (0,))
        names = {name for step in source.steps for name in step.arrays}
        copy = copied(source, first, list(range(first, len(source.steps))), names)
        if status:
            damaged = take_out_losses(options[0], copy, is_catalog)
            require(is_catalog or len(damaged) <= 1, f"one bit cost the steps {damaged}")
            if is_catalog and "last attributes" in said:
                take_last_attributes(options[0], copy)
        check(options[0], copy, random)
        may_skip = file.startswith(("catalog", "rows")) or os.path.isfile(options[0])
        compare(options[0], append_rows(options[0], copy, may_skip), random)
