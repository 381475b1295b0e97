"""Records the calls of random writers, and checks what a kill or a power cut leaves at each.

LD_PRELOAD=build/engines/hdf5/faults.so python engines/hdf5/tests/power_cuts.py SEED STORIES [CUTS]

A story is a few writers in turn, which create, append, restart or replace, and then close or are
killed. CUTS limits how many of a story's calls are tried; by default all are.
"""

import ctypes
import json
import os
import random
import struct
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import stepwell as sw

FILE = "run.h5"
HEAD = struct.Struct("<4Q")
SIZES = [1, 1, 700, 700, 5000, 30_000]

# A file's state is the token of each of its steps, or None if there is no file.
State = list[int] | None


def values(token: int) -> Any:
    return np.arange(SIZES[token % len(SIZES)]) + token


def fill_step(out: Any, token: int) -> None:
    out.attrs[f"a{token % 11}"] = values(token)[:700]
    out.write("v", values(token))
    out.write("s", f"text {token}")


class Teller:
    """Plays one writer, and puts what it may leave and what it has promised on the tape."""

    def __init__(self, tape: int, dice: random.Random, state: State) -> None:
        self.tape, self.dice, self.state = tape, dice, state

    def note(self, kind: str, state: State) -> None:
        """M: the state may be found from now on. D: it is committed. P: it is synced.
        X: until the next P, commits are not synced, so a power cut may damage the file."""
        text = json.dumps(state).encode()
        os.write(self.tape, HEAD.pack(ord(kind), 0, 0, len(text)) + text)
        self.state = self.state if kind == "M" else state

    def play(self) -> None:
        dice, old = self.dice, self.state
        how = dice.choice(["a", "a", "restart", "w"]) if old else dice.choice("aw")
        params: dict[str, Any] = dice.choice([{}, {}, {}, {}, {"sync": "step"}])
        if dice.random() < 0.1:
            params = {"sync": "none"}
        steps = [] if how == "w" or not old else old
        if how == "restart":
            params["restart_at"] = dice.randrange(len(steps))
            steps = steps[: params["restart_at"]]
        replacing = how == "w" and old is not None
        self.note("M", old if replacing else steps)
        never = params.get("sync") == "none"
        syncs = params.get("sync") == "step" or (not never and how != "w" and old is not None)
        if not syncs and not replacing:
            self.note("X", old)
        out = sw.open(FILE, how[0].replace("r", "a"), engine="hdf5", **params)
        self.note("P" if syncs and not replacing else "D", old if replacing else steps)

        def note_sync() -> None:
            nonlocal syncs
            syncs = not never
            if not replacing:
                self.note("P", steps)
                if never:
                    self.note("X", steps)

        failed = False
        for _ in range(dice.choice([0, 2, 5, 12])):
            token = dice.randrange(1 << 30)
            out.begin_step()
            fill_step(out, token)
            if dice.random() < 0.12:
                out.sync()
                note_sync()
            if dice.random() < 0.15:
                out.cancel_step()
                failed = True
                continue
            steps = [*steps, token]
            self.note("M", steps)
            out.end_step()
            self.note("D", steps)
            if replacing or syncs:
                replacing = False
                note_sync()
            if dice.random() < 0.15:
                out.sync()
                note_sync()
        if dice.random() < 0.6:
            kept = replacing and failed
            self.note("M", old if kept else steps)
            out.close()
            if not kept:
                self.note("D" if never and not replacing else "P", steps)
        os._exit(0)


@dataclass
class Call:
    kind: str
    file: int
    offset: int
    data: bytes


def read_tape() -> list[Call]:
    tape, at, calls, files = Path("tape").read_bytes(), 0, [], {}
    while at < len(tape):
        kind, inode, offset, size = HEAD.unpack_from(tape, at)
        at += HEAD.size + size
        if chr(kind) == "C":
            files[inode] = at  # inodes are reused
        calls.append(Call(chr(kind), files.get(inode, 0), offset, tape[at - size : at]))
    return calls


def allowed(calls: list[Call], floor: str) -> list[State]:
    """The last state with one of the marks in `floor`, and all that may have followed."""
    states: list[State] = [None]
    for call in calls:
        if call.kind in "MDP":
            states = ([] if call.kind in floor else states) + [json.loads(call.data)]
    return states


def record_story(seed: int) -> list[Call]:
    dice = random.Random(seed)
    tape = os.open("tape", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for _ in range(4):
        state, writer_seed = allowed(read_tape(), "DP")[-1], dice.random()
        if os.fork() == 0:
            try:
                ctypes.c_int.in_dll(ctypes.CDLL(None), "tape").value = tape
                Teller(tape, random.Random(writer_seed), state).play()
            finally:
                traceback.print_exc()
                os._exit(1)
        assert os.wait()[1] == 0
    os.close(tape)
    return read_tape()


def lengthen(content: bytearray, size: int, filler: int = 0) -> None:
    content.extend(bytes([filler]) * (size - len(content)))


def surviving_parts(call: Call, dice: random.Random, luck: float, unit: int) -> Iterator[range]:
    end = call.offset + len(call.data)
    for page in range(call.offset // unit * unit, end, unit):
        part = range(max(page, call.offset), min(page + unit, end))
        if dice.random() < luck:
            yield part[: dice.randrange(len(part))] if dice.random() < 0.01 else part


def replay(calls: list[Call], dice: random.Random | None) -> dict[str, bytearray]:
    """The folder after the calls. With dice, what was not synced is kept, lost or torn."""
    synced = {(call.kind, call.file): at for at, call in enumerate(calls) if call.kind in "SF"}
    luck, unit = (dice.choice([0, 0.5, 0.9, 0.99, 1]), dice.choice([512, 4096])) if dice else (1, 0)
    contents: dict[int, bytearray] = {}
    names: dict[str, int] = {}
    moved: dict[str, int] = {}  # the names if nothing is lost
    for at, call in enumerate(calls):
        sync = ("S", call.file) if call.kind in "WT" else ("F", 0)
        risk = dice if at > synced.get(sync, -1) else None
        content = contents.setdefault(call.file, bytearray())
        if call.kind == "W":
            parts = [range(call.offset, call.offset + len(call.data))]
            if risk:
                if risk.random() < 0.5:
                    lengthen(content, parts[0].stop, risk.choice([0, 0xA5]))
                parts = list(surviving_parts(call, risk, luck, unit))
            for part in parts:
                lengthen(content, part.stop)
                first = part.start - call.offset
                content[part.start : part.stop] = call.data[first : first + len(part)]
        elif call.kind == "T" and (not risk or risk.random() < 0.5):
            lengthen(content, call.offset)
            del content[call.offset :]
        elif call.kind in "CRU":
            old, new = (Path(name).name for name in call.data.decode().split("\n"))
            file = call.file if call.kind == "C" else moved.pop(old)
            target = {"C": old, "R": new}.get(call.kind)
            for folder in [moved] + [names] * (not risk or risk.random() < 0.6):
                folder.pop(old, None)
                folder.update({target: file} if target else {})
    return {name: contents[file] for name, file in names.items()}


def read_with_stepwell() -> State:
    if not Path(FILE).exists():
        return None
    with sw.open(FILE) as dataset:
        tokens = [int(step["s"][()].split()[1]) for step in dataset.steps]
        for step, token in zip(dataset.steps, tokens, strict=True):
            assert np.array_equal(step["v"][:], values(token))
        return tokens


def read_with_h5py() -> State:
    with h5py.File(FILE) as file:
        attrs = dict(file.attrs)
        steps = [file[f"Step{number}"] for number in range(attrs["NumSteps"])]
        tokens = [int(step["s"][()].split()[1]) for step in steps]
        for step, token in zip(steps, tokens, strict=True):
            assert np.array_equal(step["v"][:], values(token))
        for name, token in {f"a{token % 11}": token for token in tokens}.items():
            assert np.array_equal(attrs[name], values(token)[:700])
        return tokens


def check(folder: dict[str, bytearray], states: list[State]) -> None:
    for path in Path().iterdir():
        path.unlink()
    for name, content in folder.items():
        Path(name).write_bytes(content)
    found = read_with_stepwell()
    assert found in states, (found, states)
    if found is not None and folder[FILE][-24:-16] != b"SWJRNL1\0":
        assert read_with_h5py() == found
    with sw.open(FILE, "a", engine="hdf5") as out, out.step():
        fill_step(out, 2)
    assert read_with_stepwell() == read_with_h5py() == [*(found or []), 2]
    assert not list(Path().glob(".*"))


def try_story(seed: int, most_cuts: int, counts: Counter[str]) -> None:
    calls, dice = record_story(seed), random.Random(seed)
    ends = [at + 1 for at, call in enumerate(calls) if call.kind != "M"]
    for end in dice.sample(ends, min(most_cuts, len(ends))):
        done, synced = calls[:end], allowed(calls[:end], "P")
        try:
            if [call.kind for call in done if call.kind in "PX"][-1:] != ["X"]:
                check(replay(done, dice), synced)
                counts["power cuts"] += 1
            if (last := done[-1]).kind == "W":
                done[-1] = Call("W", last.file, last.offset, last.data[: len(last.data) // 2])
            check(replay(done, None), allowed(done, "DP"))
        except BaseException:
            print(f"seed {seed}, after call {end} of {len(calls)}", file=sys.stderr)
            raise
        counts["kills"] += 1


def main(first: int, stories: int, most_cuts: int = sys.maxsize) -> None:
    os.environ.pop("STEPWELL_CONFIG", None)
    counts: Counter[str] = Counter()
    for seed in range(first, first + stories):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try_story(seed, most_cuts, counts)
    print(f"{counts['power cuts']} power cuts and {counts['kills']} kills in {stories} stories")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
