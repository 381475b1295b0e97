"""convert to and from ADIOS2's BP files, which the real adios2 package writes and reads here."""

import codecs
import contextlib
import json
import os
import resource
import signal
import sys
from pathlib import Path

import adios2
import numpy as np
import pytest
from adios2.bindings import ADIOS, LocalValueDim, Mode

import stepwell as sw
from harness import (
    NUMBER_TYPES,
    TIMEOUT,
    complaint,
    contents,
    exact,
    files_in,
    on_terminal,
    peak_mib,
    random_bits,
    run,
    save,
    started,
)

BP_TYPES = [dtype for dtype in NUMBER_TYPES if dtype not in ("?", "f2")]


class BpWriter:
    def __init__(self, path, engine):
        self.adios = ADIOS()
        self.io = self.adios.DeclareIO("out")
        self.io.SetEngine(engine)
        self.engine = self.io.Open(path, Mode.Write)

    @contextlib.contextmanager
    def step(self):
        self.engine.BeginStep()
        yield
        self.engine.EndStep()
        self.io.RemoveAllVariables()

    def write(self, name, value, shape=None, start=None, local=False):
        """With the arguments of Stepwell's write."""
        if isinstance(value, str):
            return self.engine.Put(self.io.DefineVariable(name), value)
        value = np.array(value)
        shape = [] if local else shape or value.shape
        box = [[] if local else start or [0] * value.ndim, value.shape]
        variable = self.io.InquireVariable(name) or self.io.DefineVariable(name, value, shape, *box)
        if value.ndim:
            variable.SetSelection(box)
        return self.engine.Put(variable, value, Mode.Sync)


def write_steps(out):
    """The same story for either library."""
    generator = np.random.default_rng(3)
    for step in range(4):
        with out.step():
            for dtype in BP_TYPES if step == 0 else ():
                out.write(f"array {dtype}", random_bits(generator, dtype, (3, 5)))
                out.write(f"scalar {dtype}", random_bits(generator, dtype, ()))
            out.write("text", "θ" * step)
            field = generator.normal(size=(4 + step, 3))
            out.write("mesh/T", field[2:], shape=field.shape, start=(2, 0))
            out.write("mesh/T", field[:2], shape=field.shape, start=(0, 0))
            if step % 2:
                out.write("gap", np.arange(4), shape=(10,), start=(3,))
                for length in (3, 0, 5):
                    out.write("local", generator.normal(size=(length, 2)), local=True)


def small_bp(path="in.bp", engine="BP5", steps=5, close=True):
    out = BpWriter(path, engine)
    for step in range(steps):
        with out.step():
            out.write("a", np.full(1000, step))
            out.write("b", step)
    return out.engine.Close() if close else out


def blocks_of(stream, name):
    codecs.register_error("strict", codecs.replace_errors)  # for the ranges of 8-bit blocks
    try:
        return stream.engine.blocks_info(name, stream.current_step())
    finally:
        codecs.register_error("strict", codecs.strict_errors)


def bp_steps(path):
    """What ADIOS2 reads: for each step, the attributes, and each variable's shape and blocks."""
    steps = []
    with adios2.Stream(str(path), "r") as stream:
        for _ in stream.steps():
            io, engine, variables = stream.io.impl, stream.engine.impl, {}
            for name in io.AvailableVariables():
                variable, blocks = io.InquireVariable(name), []
                if variable.Type() == "string":
                    variables[name] = engine.Get(variable)
                    continue
                dtype = {"char": "i1", "float": "f4", "float complex": "c8"}.get(variable.Type())
                dtype = dtype or {"double complex": "c16"}.get(variable.Type())
                for index, info in enumerate(blocks_of(stream, name)):
                    variable.SetBlockSelection(index)
                    values = np.zeros(variable.Count(), dtype or variable.Type().removesuffix("_t"))
                    if values.size:
                        engine.Get(variable, values, Mode.Sync)
                    blocks.append((info["Start"], exact(values)))
                variables[name] = variable.Shape(), blocks
            attributes = {name: stream.read_attribute(name) for name in io.AvailableAttributes()}
            steps.append(({key: exact(value) for key, value in attributes.items()}, variables))
    return steps


@pytest.mark.parametrize("engine", ["BP3", "BP4", "BP5"])
def test_bp_comes_in_as_if_stepwell_had_written_it(engine):
    out = BpWriter("in.bp", engine)
    write_steps(out)
    out.engine.Close()
    with sw.open("expected.sw", "w") as expected:
        write_steps(expected)
    assert complaint("convert", "in.bp", "out.sw", status=0) == ""
    assert contents("out.sw") == contents("expected.sw")


@pytest.mark.parametrize("engine", ["BP4", "BP5"])
def test_bp_goes_out_as_if_adios2_had_written_it(engine):
    with sw.open("in.sw", "w") as out:
        write_steps(out)
    expected = BpWriter("expected.bp", engine)
    write_steps(expected)
    expected.engine.Close()
    assert complaint("convert", "in.sw", "out.bp", "--format", engine.lower(), status=0) == ""
    assert bp_steps("out.bp") == bp_steps("expected.bp")


@pytest.mark.parametrize("engine", ["BP4", "BP5"])
def test_attributes_reach_their_owners_and_come_back(engine):
    out = BpWriter("in.bp", engine)
    given = {
        "title": "heat",
        "names": ["a", "é"],
        "pair": np.ones(2, "f4"),
        "mesh/origin": np.array(2**63, "u8"),
        "late/x/units": "K",
        "late/x/a/b": np.arange(3, dtype="i1"),
    }
    for step in range(3):
        with out.step():
            for name, value in given.items() if step == 0 else ():
                out.io.DefineAttribute(name, value)
            ranks = out.io.DefineVariable("ranks", np.zeros(1), [LocalValueDim], [], [])
            out.engine.Put(ranks, np.array(step + 0.5), Mode.Sync)
            if step:
                out.write("late/x", [step])
    out.engine.Close()
    run("convert", "in.bp", "out.sw")
    with sw.open("out.sw") as dataset:
        found = dict(dataset.steps[0].attrs)
        found |= {f"late/x/{key}": value for key, value in dataset["late/x"].at(1).attrs.items()}
        assert len(dataset.attrs) == 4
        assert dataset["ranks"][:].tolist() == [[0.5], [1.5], [2.5]]
    given["names"] = np.array(given["names"], object)
    assert {key: exact(value) for key, value in found.items()} == {
        key: exact(value) for key, value in given.items()
    }
    run("convert", "out.sw", f"back.{engine.lower()}")
    assert bp_steps(f"back.{engine.lower()}")[-1][0] == bp_steps("in.bp")[-1][0]


@pytest.mark.parametrize("engine", ["bp4", "bp5"])
def test_what_bp_cannot_hold_is_named_and_the_rest_is_kept(everything, engine):
    said = complaint("convert", everything, "out.bp", "--format", engine, "--allow-loss", status=0)
    run("convert", "out.bp", "back.sw")
    assert 'variable "array ?" is stored as uint8' in said
    assert 'left out variable "bytes": ADIOS2 has no byte strings' in said
    assert "\x1b" not in said
    with sw.open(everything) as original, sw.open("back.sw") as back:
        steps = [step for step in original.steps if step or engine == "bp5"]
        assert len(steps) == len(back.steps)
        for old, new in zip(steps, back.steps, strict=True):
            for name, array in old.items():
                if name not in new:
                    assert f'left out variable "{name}"' in said
                elif array.local:
                    assert [exact(b[...]) for b in new[name].blocks] == [
                        exact(b[...]) for b in array.blocks
                    ]
                else:
                    options = {} if array.covered or array.fill is not None else {"fill": 77}
                    wider = {"bool": "u1", "float16": "f4"}.get(array.type)
                    expected = np.asarray(array.read(**options), wider)
                    assert exact(new[name].read(**options)) == exact(expected)
        units = [step["kept"].attrs["units"] for step in back.steps if "kept" in step]
    assert units == ["K", *(["K", "K"] if engine == "bp4" else ["C", "C"])]
    assert ('left out a change to attribute "kept/units"' in said) == (engine == "bp4")
    assert 'left out the removal of attribute "kept/old"' in said


def test_text_that_is_not_utf8_comes_in_as_bytes():
    out = BpWriter("in.bp", "BP5")
    with out.step():
        out.write("text", "caf#")
        out.io.DefineAttribute("note", "caf#")
    out.engine.Close()
    metadata = Path("in.bp/md.0")
    metadata.write_bytes(metadata.read_bytes().replace(b"caf#", b"caf\xe9"))
    run("convert", "in.bp", "out.sw")
    with sw.open("out.sw") as dataset:
        assert dataset.read("text") == dataset.attrs["note"] == b"caf\xe9"


def test_bp_is_copied_to_bp_and_to_shards():
    small_bp(engine="BP4")
    run("convert", "in.bp", "out.bp5")
    run("convert", "in.bp", "out.sw", "--shards=2")
    assert Path("out.bp5/mmd.0").exists()
    assert contents("out.bp5") == contents("out.sw") == contents("in.bp")


def test_a_name_for_each_step_goes_to_bp4():
    with sw.open("in.sw", "w") as out:
        for step in range(300):
            with out.step():
                out.write(f"patch {step}", np.full(3, step), attrs={"row": step})
    assert "writing BP4" in complaint("convert", "in.sw", "out.bp", status=0)
    assert not Path("out.bp/mmd.0").exists()
    run("convert", "out.bp", "back.sw")
    assert contents("back.sw") == contents("in.sw")


def test_steps_names_and_settings_are_picked():
    small_bp()
    run("convert", "in.bp", "out.bp", "--format=native", "[!b]", "-s", "[1::3, -5]", "-z", "zstd")
    with sw.open("out.bp") as dataset:
        assert list(dataset.names()) == ["a"]
        assert dataset["a"][:, 0].tolist() == [0, 1, 4]
        assert dataset.info.params["compression"]["codec"] == "zstd"
    run("convert", "out.bp", "plain.h5")  # by content, it is ours
    run("convert", "plain.h5", "last.bp", "--step=-1")
    assert [blocks["a"][1] for _, blocks in bp_steps("last.bp")] == [
        [("0", exact(np.full(1000, 4)))]
    ]
    assert 'no variable matches "c"' in complaint("convert", "in.bp", "no.sw", "c")
    assert "no step 5" in complaint("convert", "in.bp", "no.sw", "--step=5")
    assert sorted(os.listdir()) == ["in.bp", "last.bp", "out.bp", "plain.h5"]


def test_the_kept_steps_of_an_endless_run_go_out_and_none_is_dropped_coming_in():
    endless = {"max_shard_size": "1MiB", "retain_steps": 3, "sync": "none"}
    with sw.open("in.sw", "w", **endless) as out:
        for step in range(12):
            with out.step():
                out.write("field", np.full(50_000, step))
                out.write("rows", np.full((2, 3), step), join=True)
    Path("io.json").write_text(json.dumps(endless | {"retain_steps": 1}))
    run("convert", "in.sw", "out.bp")
    run("convert", "out.bp", "back.sw", "--config=io.json")
    with sw.open("in.sw") as original, sw.open("back.sw") as back:
        kept = list(range(original.first_step, 12))
        assert kept == [9, 10, 11] and back.first_step == 0
        assert back.attrs["stepwell.step_offset"] == 9
        assert [step["rows"].attrs["stepwell.first_row"] for step in back.steps] == [18, 20, 22]
        assert back["field"][:, -1].tolist() == kept
        assert back["rows"][:].tolist() == [[[step] * 3] * 2 for step in kept]


def test_options_that_do_not_apply_are_refused():
    save(x=1)
    for option in ["--compression=zstd", "--shards=2", "--config=io.json", "--max-shard-size=1G"]:
        assert option.split("=")[0] in complaint("convert", "run.sw", "out.bp", option, status=2)
    assert os.listdir() == ["run.sw"]


def test_bp_is_replaced_only_if_asked_closed_and_nothing_else_is_in_it():
    save("ours.sw", x=1)
    Path("ours.sw/profiling.json").write_text("mine")
    save(x=1)
    assert "profiling.json" in complaint("convert", "run.sw", "ours.sw", "--force")
    for engine in ("BP4", "BP5"):
        live = small_bp("out.bp", engine, close=False)
        assert "is writing it" in complaint("convert", "run.sw", "out.bp", "--force")
        assert "5 whole steps" in complaint("convert", "out.bp", f"{engine}.sw", status=0)
        live.engine.Close()
    assert "--force" in complaint("convert", "run.sw", "out.bp")
    Path("out.bp/notes.txt").write_text("mine")
    assert "notes.txt" in complaint("convert", "run.sw", "out.bp", "--force")
    assert len(bp_steps("out.bp")) == 5
    os.remove("out.bp/notes.txt")
    assert "converting: step" in on_terminal("convert", "run.sw", "out.bp", "--force")
    assert [list(variables) for _, variables in bp_steps("out.bp")] == [["x"]]


@pytest.mark.parametrize(
    ("engine", "part"),
    [
        ("BP3", "in.bp.dir/in.bp.0"),
        ("BP4", "in.bp/data.0"),
        ("BP4", "in.bp/md.0"),
        ("BP5", "in.bp/data.0"),
        ("BP5", "in.bp/md.0"),
    ],
)
def test_bp_that_is_cut_short_fails_and_leaves_nothing(engine, part):
    small_bp(engine=engine)
    os.truncate(part, os.path.getsize(part) // 2)
    before = files_in(".")
    said = complaint("convert", "in.bp", "out.sw")
    assert '"in.bp"' in said and "Traceback" not in said and "\x1b" not in said
    assert files_in(".") == before


@pytest.mark.parametrize("engine", ["bp4", "bp5"])
def test_a_failed_write_leaves_no_output(engine):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    save(x=np.zeros(10_000))
    said = complaint("convert", "run.sw", f"out.{engine}", preexec_fn=limit)
    assert "File too large" in said and "Traceback" not in said
    assert os.listdir() == ["run.sw"]


@pytest.mark.slow
def test_a_large_local_block_stays_whole():
    values = np.arange(5 << 20)
    with sw.open("in.sw", "w") as out, out.step():
        out.write("mine", values, local=True)
    assert "--format bp5" in complaint("convert", "in.sw", "out.bp4")
    run("convert", "in.sw", "out.bp")
    run("convert", "out.bp", "back.sw")
    assert contents("back.sw") == contents("in.sw")


def use_fake_adios2(monkeypatch, source):
    os.mkdir("fake")
    Path("fake/adios2.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("fake"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    save(x=1)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("raise ModuleNotFoundError('no adios2')", f"{sys.executable} -m pip install adios2"),
        ("import os; os.kill(os.getpid(), 9)", "crashed while converting: Killed"),
    ],
)
def test_a_missing_or_crashing_package_is_reported(monkeypatch, source, message):
    use_fake_adios2(monkeypatch, source)
    assert message in complaint("convert", "run.sw", "out.bp")
    assert sorted(os.listdir()) == ["fake", "run.sw"]


def test_an_interrupt_ends_python_and_leaves_nothing(monkeypatch):
    source = (
        "import os, sys, time; print(os.getpid(), file=sys.stderr, flush=True); time.sleep(999)"
    )
    use_fake_adios2(monkeypatch, source)
    with started("convert", "run.sw", "out.bp") as process:
        helper = int(process.stderr.readline())
        process.terminate()
        assert process.wait(TIMEOUT) == -signal.SIGTERM
    assert not os.path.exists(f"/proc/{helper}")
    assert sorted(os.listdir()) == ["fake", "run.sw"]


@pytest.mark.parametrize(
    ("engine", "mib"),
    [
        ("bp5", 33),
        *(pytest.param(engine, 512, marks=pytest.mark.slow) for engine in ("bp4", "bp5")),
    ],
)
def test_a_large_block_moves_in_pieces(engine, mib):
    values = np.arange(mib << 17).reshape(4, -1, 1024)
    save(big=values)
    out = BpWriter("in.bp", engine)
    with out.step():
        out.write("big", values)
    out.engine.Close()
    inward = peak_mib("convert", "in.bp", "in.sw")
    outward = peak_mib("convert", "run.sw", "out.bp", "--format", engine)
    if mib > 200:
        assert inward < 150 and outward < 200
    with sw.open("in.sw") as dataset, adios2.FileReader("out.bp") as stream:
        assert max(block.raw_bytes for block in dataset.steps[0]["big"].blocks) <= 8 << 20
        assert np.array_equal(dataset.read("big"), values)
        assert np.array_equal(stream.read("big"), values)
