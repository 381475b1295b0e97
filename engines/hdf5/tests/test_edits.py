"""What another program adds to a file, or changes in it, is never passed over in silence."""

import lzma
import random
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from golden_files import GOLDEN, STORIES
from helpers import BUILD, FILE, add_steps, create, in_killed_child, run, verify

import stepwell as sw

HINT = 'delete its root attribute "stepwell"'


def command(*arguments: str) -> tuple[int, str]:
    line = [str(BUILD / "tools" / "stepwell"), *arguments]
    done = subprocess.run(line, capture_output=True, text=True, timeout=60, check=False)
    return done.returncode, done.stdout + done.stderr


def write_sample() -> None:
    with create() as out:
        out.attrs.update(title="heat", NumSteps="taken", sizes=[1, 2])
        local = out.define("parts", "f8", local=True)
        tiles = out.define("tiles", str, shape=(4,))
        for _ in range(2):
            with out.step():
                out.write("T", np.arange(4.0), attrs={"units": "K", "scale": 2.0})
                out.write("s", "old")
                out.write("mesh/x", np.arange(1000))
                out.write("words", [f"a\0{number}" for number in range(600)])
                out.write("long", "text\0" * 20_000)
                out.write("blob", b"\0\1")
                out.put(local, np.ones(2))
                out.put(tiles, ["a", "b", "c"], start=(0,))
                out.put(tiles, ["d", "e"], start=(2,))
        out.attrs["late"] = ["", "x"]


EDITS = {
    'added "/mesh"': lambda file: file.create_group("mesh"),
    'added "/Step2"': lambda file: file.create_group("Step2"),
    'added "/Step0/extra"': lambda file: file.create_dataset("Step0/extra", data=[1]),
    'added "/Step1/mesh/y"': lambda file: file.create_dataset("Step1/mesh/y", data=[1]),
    'added "/Step1/parts/1"': lambda file: file.create_dataset("Step1/parts/1", data=[1]),
    'added the attribute "note" of "/"': lambda file: file.attrs.create("note", "hi"),
    'added the attribute "a" of "/Step0/"': lambda file: file["Step0"].attrs.create("a", 1),
    'added the attribute "a" of "/Step0/T"': lambda file: file["Step0/T"].attrs.create("a", 1),
    '"a" of "/Step0/mesh"': lambda file: file["Step0/mesh"].attrs.create("a", 1),
    '"a" of "/Step0/parts/0"': lambda file: file["Step0/parts/0"].attrs.create("a", 1),
    'changed the attribute "title"': lambda file: file.attrs.modify("title", "cold"),
    'changed the attribute "units"': lambda file: file["Step1/T"].attrs.create("units", "C"),
    'changed the attribute "scale"': lambda file: file["Step1/T"].attrs.modify("scale", 3.0),
    'removed the attribute "sizes"': lambda file: file.attrs.pop("sizes"),
    'changed "/Step0/s"': lambda file: file["Step0/s"].__setitem__((), "new"),
    'changed "/Step1/words"': lambda file: file["Step1/words"].__setitem__(599, "z"),
    'changed "/Step1/tiles"': lambda file: file["Step1/tiles"].__setitem__(1, "z"),
    'removed "/Step0/s"': lambda file: file.__delitem__("Step0/s"),
}


@pytest.mark.parametrize("finding", EDITS)
def test_verify_names_an_edit(finding):
    write_sample()
    with h5py.File(FILE, "r+") as file:
        EDITS[finding](file)
    status, output = verify()
    assert (status, f"{finding}; " in output or f"{finding} of" in output) == (1, True), output
    assert HINT in output


def test_a_copy_does_not_succeed_without_what_was_added():
    write_sample()
    with h5py.File(FILE, "r+") as file:
        for number in range(100):
            file[f"Step0/extra{number}"] = number
    status, output = command("convert", FILE, "copy.sw")
    assert (status, HINT in output, " more; " in output) == (1, True, True)
    assert not Path("copy.sw").exists()
    status, output = command("repair", FILE, "saved.sw")
    assert (status, HINT in output) == (1, True)
    status, output = command("convert", "--allow-loss", FILE, "copy.sw")
    assert (status, "/Step0/extra" in output) == (0, True)
    with h5py.File(FILE, "r+") as file:
        del file.attrs["stepwell"]
    with sw.open(FILE) as dataset:
        assert dataset.steps[0]["extra7"][()] == 7


def test_changed_compact_values_are_refused():
    write_sample()
    with h5py.File(FILE, "r+") as file:
        file["Step0/T"][3] = 7
    with sw.open(FILE) as dataset:
        for part in slice(None), slice(1):
            with pytest.raises(sw.CorruptError, match=HINT):
                dataset.steps[0]["T"][part]
        assert dataset.steps[1]["T"][1:].tolist() == [1, 2, 3]
    assert verify()[0] == command("convert", FILE, "copy.sw")[0] == 1


@pytest.mark.parametrize("flags", [[], ["--latest"], ["-f", "GZIP=1"], ["-l", "CONTI"]])
def test_a_repacked_copy_is_not_edited(flags):
    write_sample()
    run("h5repack", *flags, FILE, "packed.h5")
    assert command("verify", "packed.h5") == (0, "packed.h5: intact, 2 steps\n")


@pytest.mark.parametrize("name", STORIES)
def test_a_golden_file_is_not_edited(name):
    Path(FILE).write_bytes(lzma.decompress((GOLDEN / f"{name}.h5.xz").read_bytes()))
    assert verify()[0] == 0


def test_restarts_cancels_and_kills_are_no_edits():
    def restart():
        out = add_steps(create("a", restart_at=1), 1)
        out.begin_step()
        out.attrs["title"] = "cancelled"
        out.write("v", 2)
        out.sync()
        out.cancel_step()
        return add_steps(out, 3)

    write_sample()
    assert verify() == (0, f"{FILE}: intact, 2 steps\n")
    in_killed_child(restart)
    assert verify() == (0, f"{FILE}: intact, 3 steps; not closed\n")


def test_a_damaged_heap_of_strings_is_survived():
    with create() as out, out.step():
        out.write("words", ["one", "two" * 9], attrs={"units": "K"})
    intact, dice = Path(FILE).read_bytes(), random.Random(0)
    statuses = set()
    for at in range(0, 128, 4):
        damaged = bytearray(intact)
        damaged[intact.index(b"GCOL") + at] ^= 1 << dice.randrange(8)
        Path(FILE).write_bytes(damaged)
        statuses.add(verify()[0])
    assert statuses == {0, 1}
