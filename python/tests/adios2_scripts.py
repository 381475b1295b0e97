"""ADIOS2 scripts that yield what they see, to be run with the real package and with ours.

`python adios2_scripts.py MODULE` prints, as JSON, the results of those that the module can run.

ADIOS2 checks few bounds, and past them shows whatever is in its memory. So run a new script under
valgrind, with PYTHONMALLOC=malloc; a call that it faults belongs in test_adios2.py instead.
"""

import enum
import functools
import importlib
import json
import re
import sys

import numpy as np

TYPES = "i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()  # noqa: SIM905
FIELD = np.arange(24.0).reshape(4, 6) / 7
SCRIPTS = {}


def script(needs, *variants):
    """Registers a script for the packages that have the name `needs`, once for each variant."""

    def register(function):
        for variant in variants or [None]:
            name = f"{function.__name__}-{variant}" if variants else function.__name__
            run = functools.partial(function, variant=variant) if variants else function
            SCRIPTS[name] = needs, run
        return function

    return register


def plain(value):
    """A value with its type, as JSON can hold it. Only old versions list "Modifiable"."""
    if isinstance(value, (np.ndarray, np.generic)):
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return f"{kind} {value.dtype} {value.shape} {value.tolist()}"
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if key != "Modifiable"}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, enum.Enum) or hasattr(value, "name") else repr(value)


def fails(call, *arguments, kind=Exception, **keywords):
    try:
        call(*arguments, **keywords)
    except kind:
        return True
    return False


def declare(adios2, engine):
    adios = adios2.ADIOS()
    io = adios.DeclareIO("io")
    io.SetEngine(engine)
    return adios, io


def describe(variable):
    calls = "Name Type Sizeof ShapeID Shape Start Count SelectionSize".split()  # noqa: SIM905
    return {call: getattr(variable, call)() for call in calls}


def get(adios2, engine, variable, shape, dtype="f8"):
    buffer = np.zeros(shape, dtype)
    engine.Get(variable, buffer, adios2.Mode.Sync)
    return buffer


# ---- The CamelCase API ---------------------------------------------------------------------------


def write_run(adios2, engine):
    """Three steps of each kind of variable. "rare" is in steps 0 and 2."""
    _adios, io = declare(adios2, engine)
    out = io.Open("run.bp", adios2.Mode.Write)
    T = io.DefineVariable("T", FIELD, [4, 6], [0, 0], [1, 6])
    rare = io.DefineVariable("rare", FIELD, [3], [0], [3], adios2.ConstantDims)
    time = io.DefineVariable("time", np.array(0.0))
    label = io.DefineVariable("label")
    local = io.DefineVariable("local", np.zeros(1, "i4"), [], [], [2])
    each = io.DefineVariable("each", np.zeros(1, "u2"), [adios2.LocalValueDim])
    io.DefineAttribute("title", "heat")
    io.DefineAttribute("units", "K", "T")
    io.DefineAttribute("note", "seldom", "rare")
    for step in range(3):
        out.BeginStep()
        for top, rows in ((0, 1), (1, 3)):
            T.SetSelection([[top, 0], [rows, 6]])
            out.Put(T, FIELD[top : top + rows] + step, adios2.Mode.Sync)
            local.SetSelection([[], [rows + 1]])
            out.Put(local, np.arange(rows + 1, dtype="i4") + 10 * step, adios2.Mode.Sync)
        out.Put(each, np.array([step], "u2"), adios2.Mode.Sync)
        deferred = FIELD[step, :3].copy()
        if step != 1:
            out.Put(rare, deferred)
            out.PerformPuts()
        out.Put(time, np.array([step / 4]), adios2.Mode.Sync)
        out.Put(label, f"step {step}")
        if step == 1:
            io.DefineAttribute("late", np.array([1.5, 2.5]))
        out.EndStep()
    out.Close()


@script("ADIOS", "BP4", "BP5")
def definitions(adios2, variant):
    adios, io = declare(adios2, variant)
    io.SetParameters({"NumAggregators": "1", "InitialBufferSize": "1Mb"})
    io.SetParameter("MaxBufferSize", "20Mb")
    yield "settings", (io.EngineType(), io.Parameters(), adios.AtIO("io").EngineType())
    yield "declared twice", fails(adios.DeclareIO, "io", kind=ValueError)
    yield "not declared", fails(adios.AtIO, "other", kind=ValueError)
    yield "unknown", (bool(io.InquireVariable("x")), bool(io.InquireAttribute("x")))
    yield "use of unknown", fails(io.InquireVariable("x").Shape, kind=ValueError)
    for code in TYPES:
        yield code, describe(io.DefineVariable(code, np.zeros(1, code), [4, 6], [1, 0], [2, 6]))
    yield "value", describe(io.DefineVariable("value", np.array(1.0)))
    yield "local", describe(io.DefineVariable("local", FIELD, [], [], [3, 2]))
    yield "each", describe(io.DefineVariable("each", FIELD, [adios2.LocalValueDim]))
    yield "no box", describe(io.DefineVariable("no box", FIELD, [5, 2]))
    yield "string", io.DefineVariable("string").Type()
    yield "defined twice", fails(io.DefineVariable, "f8", FIELD, kind=ValueError)
    yield "dimensions differ", fails(io.DefineVariable, "bad", FIELD, [4, 6], [0], [4, 6])
    io.InquireVariable("f8").SetShape([8, 6])
    io.InquireVariable("f8").SetSelection([[4, 1], [4, 5]])
    yield "changed", describe(io.InquireVariable("f8"))
    yield "wrong selection", fails(io.InquireVariable("f8").SetSelection, [[0], [1]])
    constant = io.DefineVariable("constant", FIELD, [2], [0], [2], adios2.ConstantDims)
    yield "constant shape", fails(constant.SetShape, [3], kind=ValueError)
    yield "constant box", fails(constant.SetSelection, [[1], [1]], kind=ValueError)
    yield "names", list(io.AvailableVariables())
    yield "removal", (io.RemoveVariable("f8"), io.RemoveVariable("f8"))
    yield "removed", bool(io.InquireVariable("f8"))
    yield "defined anew", describe(io.DefineVariable("f8", np.zeros(1, "f4")))
    io.RemoveAllVariables()
    yield "all removed", io.AvailableVariables()
    yield "IO removed", (adios.RemoveIO("io"), bool(adios.DeclareIO("io")))


@script("ADIOS", "BP4", "BP5")
def selections_made_in_the_first_step(adios2, variant):
    write_run(adios2, variant)
    _adios, io = declare(adios2, variant)
    source = io.Open("run.bp", adios2.Mode.Read)
    while source.BeginStep() == adios2.StepStatus.OK:
        step = source.CurrentStep()
        T, local = map(io.InquireVariable, ["T", "local"])
        if step == 0:
            T.SetSelection([[0, 2], [3, 2]])
            local.SetBlockSelection(1)
        yield f"{step} box", get(adios2, source, T, T.Count())
        yield f"{step} block", get(adios2, source, local, local.Count(), "i4")
        source.EndStep()
    source.Close()


@script("ADIOS", "BP4", "BP5")
def step_by_step(adios2, variant):
    write_run(adios2, variant)
    _adios, io = declare(adios2, variant)
    source = io.Open("run.bp", adios2.Mode.Read)
    while (status := source.BeginStep(adios2.StepMode.Read, 1.0)) == adios2.StepStatus.OK:
        step = source.CurrentStep()
        yield f"{step} names", list(io.AvailableVariables())
        yield f"{step} rare", bool(io.InquireVariable("rare"))
        if step or variant == "BP5":  # BP4 shows attributes before they were defined.
            yield f"{step} attributes", io.AvailableAttributes()
        T, local, each = map(io.InquireVariable, ["T", "local", "each"])
        yield f"{step} T", (T.Shape(), T.ShapeID(), local.Shape(), local.ShapeID(), each.Shape())
        T.SetSelection([[0, 2], [3, 2]])
        flat = np.zeros(6)
        source.Get(T, flat)
        source.PerformGets()
        yield f"{step} box", flat
        T.SetBlockSelection(1)
        yield f"{step} block", (T.Count(), T.BlockID())
        for block in range(2):
            local.SetBlockSelection(block)
            yield f"{step} local {block}", get(adios2, source, local, local.Count(), "i4")
        yield f"{step} each", get(adios2, source, each, 1, "u2")
        yield f"{step} time", get(adios2, source, io.InquireVariable("time"), 1)
        yield f"{step} label", source.Get(io.InquireVariable("label"), adios2.Mode.Sync)
        yield f"{step} blocks", source.BlocksInfo("T", step)
        source.EndStep()
    yield "end", status
    source.Close()
    yield "closed", bool(source)


@script("ADIOS", "BP4", "BP5")
def all_steps_at_once(adios2, variant):
    write_run(adios2, variant)
    _adios, io = declare(adios2, variant)
    source = io.Open("run.bp", adios2.Mode.ReadRandomAccess)
    yield "engine", (source.Name(), source.Type(), source.Steps())
    for name, fields in io.AvailableVariables().items():
        if variant == "BP5" or name != "each":  # BP4 lists this array as a single value.
            yield f"listing {name}", fields
        yield f"steps {name}", io.InquireVariable(name).Steps()
        if variant == "BP4" or name in ("T", "rare"):  # BP5 makes up a start for the others.
            yield f"blocks {name}", source.BlocksInfo(name, 0)
    steps = 2 if variant == "BP5" else 3  # BP5 counts those that hold the variable.
    yield "blocks by step", [source.BlocksInfo("rare", step) for step in range(steps)]
    T, rare, time, local = map(io.InquireVariable, ["T", "rare", "time", "local"])
    yield "kinds", [describe(variable) for variable in (T, time, local)]
    yield "first step", get(adios2, source, T, (4, 6))
    T.SetStepSelection([1, 2])
    T.SetSelection([[1, 1], [2, 3]])
    yield "two steps", (describe(T), get(adios2, source, T, (2, 2, 3)))
    rare.SetStepSelection([1, 1])
    yield "its own second step", get(adios2, source, rare, 3)
    time.SetStepSelection([0, 3])
    yield "series", get(adios2, source, time, 3)
    local.SetStepSelection([2, 1])
    local.SetBlockSelection(1)
    yield "local", (local.Count(), get(adios2, source, local, 4, "i4"))
    local.SetSelection([[1], [2]])
    yield "within a block", get(adios2, source, local, 2, "i4")
    T.SetStepSelection([2, 2])
    yield "past the last step", fails(get, adios2, source, T, (2, 2, 3), kind=ValueError)
    source.Close()


@script("ADIOS", "BP4", "BP5")
def attributes(adios2, variant):
    _adios, io = declare(adios2, variant)
    out = io.Open("attributes.bp", adios2.Mode.Write)
    out.Put(io.DefineVariable("a/b", FIELD, [4, 6], [0, 0], [4, 6]), FIELD, adios2.Mode.Sync)
    io.DefineVariable("unwritten", FIELD)
    for code in TYPES:
        io.DefineAttribute(code, np.array([1, 100], code))
    io.DefineAttribute("text", "some words")
    io.DefineAttribute("texts", ["a", "b c"])
    io.DefineAttribute("units", "K", "a/b")
    io.DefineAttribute("units", "K", "a/b")
    io.DefineAttribute("deep/er", "yes", "a/b")
    io.DefineAttribute("a/b/direct", "yes")
    io.DefineAttribute("other", "separator", "a/b", "::")
    io.DefineAttribute("reason", "none", "unwritten")
    yield "no such variable", fails(io.DefineAttribute, "units", "K", "none", kind=ValueError)
    out.Close()
    yield "removal", (io.RemoveAttribute("a/b/units"), io.RemoveAttribute("a/b/units"))
    yield "defined", io.AvailableAttributes()
    _adios, io = declare(adios2, variant)
    source = io.Open("attributes.bp", adios2.Mode.ReadRandomAccess)
    yield "stored", io.AvailableAttributes()
    for name in io.AvailableAttributes():
        found = io.InquireAttribute(name)
        data = found.DataString() if found.Type() == "string" else found.Data()
        yield name, (found.Name(), found.Type(), data)
    source.Close()


@script("ADIOS", "BP4", "BP5")
def appending_and_reusing_an_io(adios2, variant):
    _adios, io = declare(adios2, variant)
    x = io.DefineVariable("x", FIELD, [1], [0], [1])
    io.DefineAttribute("units", "m", "x")
    io.DefineAttribute("title", "both files")
    modes = adios2.Mode.Write, adios2.Mode.Write, adios2.Mode.Append
    for length, (name, mode) in enumerate(zip(["a.bp", "b.bp", "a.bp"], modes, strict=True), 1):
        out = io.Open(name, mode)
        out.BeginStep()
        x.SetShape([length])
        x.SetSelection([[0], [length]])
        out.Put(x, FIELD[length, :length].copy(), adios2.Mode.Sync)
        out.Close()  # in an open step
    for name, lengths in ("a.bp", [1, 3]), ("b.bp", [2]):
        _reader, io = declare(adios2, variant)
        source = io.Open(name, adios2.Mode.ReadRandomAccess)
        x = io.InquireVariable("x")
        yield f"steps {name}", x.Steps()
        yield name, io.AvailableAttributes()
        for step, length in enumerate(lengths):
            x.SetStepSelection([step, 1])
            x.SetSelection([[0], [length]])
            yield f"{name} {step}", (x.Shape(step), get(adios2, source, x, length))
        source.Close()
    yield "missing", fails(io.Open, "missing.bp", adios2.Mode.ReadRandomAccess, kind=RuntimeError)


@script("ADIOS", *range(8))
def random_blocks_and_selections(adios2, variant):
    random = np.random.default_rng(variant)
    shape = random.integers(2, 7, random.integers(1, 4)).tolist()
    dtype = random.choice(TYPES)
    _adios, io = declare(adios2, "BP4")
    out = io.Open("random.bp", adios2.Mode.Write)
    variable = io.DefineVariable("v", np.zeros(1, dtype), shape, [0] * len(shape), shape)
    for _ in range(4):
        out.BeginStep()
        axis = random.integers(len(shape))
        cut = int(random.integers(1, shape[axis]))
        for low, high in random.permutation([(0, cut), (cut, shape[axis])]).tolist():
            start, count = [0] * len(shape), list(shape)
            start[axis], count[axis] = low, high - low
            variable.SetSelection([start, count])
            out.Put(variable, random.integers(100, size=count).astype(dtype), adios2.Mode.Sync)
        out.EndStep()
    out.Close()
    _adios, io = declare(adios2, "BP4")
    source = io.Open("random.bp", adios2.Mode.ReadRandomAccess)
    variable = io.InquireVariable("v")
    for turn in range(20):
        start = random.integers([4, *shape])
        count = random.integers(1, [4, *shape] - start, endpoint=True).tolist()
        variable.SetStepSelection([int(start[0]), count[0]])
        variable.SetSelection([start[1:].tolist(), count[1:]])
        yield f"selection {turn}", get(adios2, source, variable, count, dtype)
    source.Close()


# ---- The API of 2.10 and later -------------------------------------------------------------------


def write_stream(adios2):
    with adios2.Stream("stream.bp", "w") as out:
        for _ in out.steps(3):
            step = out.current_step()
            if step == 0:
                out.write("once", 7)
            out.write("time", step / 4)
            out.write("z", 1j * step)
            out.write("small", np.array(step, "f4"))
            out.write("label", f"step {step}")
            out.write("list", [step, 2, 3])
            out.write("T", FIELD[:1] + step, [4, 6], [0, 0], [1, 6])
            out.write("T", FIELD[1:] + step, [4, 6], [1, 0], [3, 6])
            out.write("grows", np.arange(step + 1), [step + 1], [0], [step + 1])
            out.write("local", np.arange(2, dtype="u1"), [], [], [2])
            out.write("local", np.arange(3, dtype="u1") + step, [], [], [3])
            out.write_attribute("units", "K", "T")
        out.write_attribute("last", "outside any step")


@script("Stream")
def streaming(adios2):
    write_stream(adios2)
    with adios2.Stream("stream.bp", "r") as source:
        for _ in source.steps():
            step = source.current_step()
            yield f"{step} state", (source.loop_index(), source.step_status(), source.mode)
            for name, fields in source.available_variables().items():
                yield f"{step} {name}", source.read(name)
                yield f"{step} listing {name}", fields
            yield f"{step} absent", source.inquire_variable("none")
            yield f"{step} box", source.read("T", [1, 2], [2, 2])
            yield f"{step} block", source.read("local", block_id=1)
            yield f"{step} units", source.read_attribute("units", "T")
            yield f"{step} of T", source.available_attributes("T")
            yield f"{step} steps", fails(source.read, "T", step_selection=[0, 1], kind=RuntimeError)
        yield "end", (source.step_status(), source.num_steps())
        yield "again", fails(source.steps, kind=RuntimeError)
    with adios2.Stream("stream.bp", "a") as out:
        yield "endless", fails(out.steps, kind=RuntimeError)
        out.begin_step()
        out.write("time", 9.0)
        yield "appended", (out.current_step(), out.begin_step())
        out.end_step()
    with adios2.Stream("stream.bp", "r") as source:
        yield "first two", [step.read("time") for step in source.steps(2)]
    with adios2.Stream("stream.bp", "r") as source:
        yield "plain loop", [step.read("time") for step in source]
    yield "mode", fails(adios2.Stream, "stream.bp", "x", kind=ValueError)


@script("Stream")
def file_reader(adios2):
    write_stream(adios2)
    with adios2.FileReader("stream.bp") as source:
        yield "steps", source.num_steps()
        for name, fields in source.available_variables().items():
            variable = source.inquire_variable(name)
            yield name, source.read(name)
            yield f"listing {name}", fields
            if variable.type() != "string":
                yield f"{name} has", adios2.type_adios_to_numpy(variable.type()).__name__
            yield f"{name} is", (variable.type(), variable.steps(), variable.single_value())
        yield "series", source.read("time", step_selection=[0, 3])
        yield "stacked", source.read("T", [0, 1], [2, 2], step_selection=[1, 2])
        yield "the selection lasts", source.read("T")
        yield "label", source.read("label", step_selection=[2, 1])
        yield "block", source.read("local", block_id=1, step_selection=[2, 1])
        yield "shape", source.inquire_variable("grows").shape(2)
        yield "blocks", source.all_blocks_info("T")
        yield "minmax", (source.minmax("list"), source.minmax("list", 1), source.minmax("none"))
        buffer = np.zeros((2, 3))
        source.read_in_buffer("T", buffer, [0, 0], [2, 3], step_selection=[2, 1])
        yield "buffer", buffer
        yield "wrong buffer", fails(source.read_in_buffer, "T", buffer.astype("f4"))
        later = source.read("list", step_selection=[1, 1], defer_read=True)
        source.read_complete()
        yield "deferred", later
        yield "no variable", fails(source.read, "none", kind=ValueError)
        yield "no attribute", fails(source.read_attribute, "none", kind=KeyError)
        yield "no loop", fails(source.steps, kind=RuntimeError)


@script("JoinedDim")
def joined_rows(adios2):
    with adios2.Stream("joined.bp", "w") as out:
        table = out.io.define_variable("table", FIELD, [adios2.JoinedDim, 6], [], [1, 6])
        for _ in out.steps(2):
            for rows in (FIELD[3:], FIELD[: out.current_step() + 1]):
                table.set_selection([[], rows.shape])
                out.write(table, rows)
    with adios2.Stream("joined.bp", "r") as source:
        for _ in source.steps():
            shape = source.inquire_variable("table").shape()
            yield f"step {source.current_step()}", (shape, source.read("table"))


@script("Stream")
def stream_attributes(adios2):
    values = {
        "int": 3,
        "float": 0.1,
        "complex": 1 + 2j,
        "text": "words",
        "texts": ["a", "b"],
        "ints": [1, 2],
        "floats": [0.5, 2.0],
        "tuple": (1.5, 2.5),
        "array": np.arange(3, dtype="u2"),
        "one": np.array([1 / 3]),
        "matrix": np.eye(2),
        "scalar": np.float32(2.5),
    }
    with adios2.Stream("attributes.bp", "w") as out:
        for name, value in values.items():
            out.write_attribute(name, value)
    with adios2.FileReader("attributes.bp") as source:
        yield "steps", source.num_steps()
        for name in values:
            yield name, source.read_attribute(name)
            yield f"listing {name}", source.available_attributes()[name]
            yield f"single {name}", source.inquire_attribute(name).single_value()
        yield "as text", source.read_attribute_string("texts")


@script("Stream")
def snake_case_objects(adios2):
    adios = adios2.Adios()
    io = adios.declare_io("out")
    yield "default engine", io.engine_type()
    io.set_engine("BP5")
    io.set_parameters({"NumAggregators": "1"})
    yield "transport", io.add_transport("File", {"Library": "POSIX"})
    yield "same IO", adios.at_io("out") == io
    T = io.define_variable("T", FIELD, [4, 6], [0, 0], [4, 6], True)
    count, label = io.define_variable("count", 1), io.define_variable("label")
    yield "T", (T.name(), T.shape(), T.start(), T.count(), T.shape_id(), T.sizeof())
    yield "same variable", (io.inquire_variable("T") == T, count.type(), count.single_value())
    yield "attribute", io.define_attribute("scale", 2.0, "T").data()
    with io.open("objects.bp", adios2.Mode.Write) as out:
        yield "begun", (out.begin_step(), out.between_step_pairs(), out.current_step())
        out.put(T, FIELD)
        out.perform_data_write()
        out.put(count, 5)
        out.put(label, "text")
        out.end_step()
        yield "ended", out.between_step_pairs()
    io = adios.declare_io("in")
    with io.open("objects.bp", adios2.Mode.ReadRandomAccess) as source:
        buffer = np.zeros((4, 6))
        source.get(io.inquire_variable("T"), buffer)
        yield "read", (buffer, source.get(io.inquire_variable("label")), source.steps())
        yield "scale", io.inquire_attribute("scale", "T").data()
    with adios2.FileReader(adios.declare_io("again"), "objects.bp") as source:
        yield "through an IO", source.read(source.inquire_variable("count"))


@script("Stream")
def submodules(adios2):
    names = "Adios Attribute DerivedVariable Engine FileReader IO Operator Stream Variable"
    for name in names.split():
        file = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
        module = importlib.import_module(f"{adios2.__name__}.{file}")
        yield name, getattr(module, name) is getattr(adios2, name)
    for name in "Write Read Append Sync Deferred OK LocalValue L2_norm Linf_norm".split():  # noqa: SIM905
        yield name, getattr(adios2.bindings, name)


@script("Stream")
def longer_buffers(adios2):
    room = np.arange(10, dtype="i2")
    with adios2.Stream("longer.bp", "w") as out:
        first = out.io.define_variable("first", room)
        for _ in out.steps(2):
            used = 4 + out.current_step()
            out.write(first, room + used)
            out.write("local", room, [], [], [used])
            out.write("list", [0.5, 1.5, 2.5, 3.5, 4.5, 5.5], [], [], [used])
            out.write("rows", room, [2, used], [0, 0], [2, used])
    with adios2.Stream("longer.bp", "r") as source:
        for _ in source.steps():
            for name in source.available_variables():
                yield f"{source.current_step()} {name}", source.read(name)
            (block,) = source.engine.blocks_info("first", 0)
            yield f"{source.current_step()} block", (block["IsValue"], block["Min"])


@script("Stream")
def local_values(adios2):
    with adios2.Stream("each.bp", "w") as out:
        out.write("each", [5], [adios2.LocalValueDim])
    with adios2.FileReader("each.bp") as source:
        yield "all", (source.read("each"), source.minmax("each"))
        yield "one", source.read("each", block_id=0)


@script("Stream")
def operators_and_accuracy(adios2):
    adios = adios2.Adios()
    one, other = (adios.define_operator(name, "null") for name in ("one", "other"))
    one.set_parameter("speed", "best")
    yield "equal", (one == other, adios.inquire_operator("one") == one)
    yield "parameters", adios.inquire_operator("one").get_parameters()
    with adios2.Stream(adios.declare_io("out"), "null.bp", "w") as out:
        T = out.io.define_variable("T", FIELD, [4, 6], [0, 0], [4, 6])
        yield "added", T.add_operation(other)
        T.set_accuracy(0.5, adios2.bindings.Linf_norm, True)
        for label in ("GetAccuracy", "GetAccuracyRequested"):
            found = getattr(T.impl, label)()
            yield label, (found.error, found.norm, found.relative)
        out.write(T, FIELD)
    with adios2.FileReader("null.bp") as source:
        T = source.inquire_variable("T")
        T.add_operation(other)
        T.set_accuracy(0.5, adios2.bindings.Linf_norm, True)
        yield "read", (source.read(T), T.get_accuracy().error, T.get_accuracy().relative)


@script("ADIOS")
def the_null_engine(adios2):
    _adios, io = declare(adios2, "NULL")
    out = io.Open("nothing.bp", adios2.Mode.Write)
    yield "writer", (out.Type(), out.BeginStep())
    out.Put(io.DefineVariable("T", FIELD, [4, 6], [0, 0], [4, 6]), FIELD)
    out.EndStep()
    out.Close()
    _adios, io = declare(adios2, "null")
    source = io.Open("nothing.bp", adios2.Mode.Read)
    yield "reader", (source.Type(), source.BeginStep(), bool(io.InquireVariable("T")))
    source.PerformGets()
    source.EndStep()
    source.Close()


# ---- The high-level API up to 2.9 ----------------------------------------------------------------


@script("open")
def old_files(adios2):
    with adios2.open("old.bp", "w", "BP4") as out:
        out.set_parameters({"NumAggregators": "1"})
        out.write("once", np.array(7))
        out.write_attribute("title", "heat")
        out.write_attribute("levels", np.array([1, 2], "i2"))
        for step in range(3):
            out.write("label", f"step {step}")
            out.write("time", np.array([step / 4]))
            out.write("each", np.array([step], "u2"), True)
            out.write("local", np.arange(3.0) + step, [], [], [3])
            out.write("local", np.arange(3.0) - step, [], [], [3])
            out.write("T", FIELD[:1] + step, [4, 6], [0, 0], [1, 6])
            out.write_attribute("units", ["K", "kelvin"], "T")
            out.write("T", FIELD[1:] + step, [4, 6], [1, 0], [3, 6], end_step=True)
    with adios2.open("old.bp", "r") as source:
        yield "steps", source.steps()
        yield "variables", list(source.available_variables())
        yield "attributes", source.available_attributes()
        for name in ("once", "time", "each", "local", "T"):
            yield name, source.read(name)
        yield "box", source.read("T", [1, 2], [2, 2])
        yield "over steps", source.read("T", [1, 2], [2, 2], 1, 2)
        yield "one step", source.read("T", start=[0, 0], count=[1, 2], step_start=2, step_count=1)
        yield "series", source.read("time", [], [], 0, 3)
        yield "labels", source.read_string("label", 1, 2)
        yield "levels", source.read_attribute("levels")
        yield "units", source.read_attribute_string("units", "T")
    with adios2.open("old.bp", "r") as source:
        for step in source:
            index = step.current_step()
            yield f"{index} names", list(step.available_variables())
            yield f"{index} values", (step.read("T"), step.read("time"), step.read("each"))
            yield f"{index} block", step.read("local", 1)
            yield f"{index} label", step.read_string("label")


def results(adios2, name):
    """Runs a script in the current folder. Gives None if the package lacks its API."""
    needs, run = SCRIPTS[name]
    module = getattr(adios2, "bindings", adios2) if needs == "ADIOS" else adios2
    return {label: plain(value) for label, value in run(module)} if hasattr(module, needs) else None


def methods(adios2):
    """The public members of each class, in both spellings."""
    classes = "ADIOS Adios Attribute Engine File FileReader IO Operator Stream Variable"
    return {
        f"{name}.{member}"
        for module in (adios2, getattr(adios2, "bindings", adios2))
        for name in classes.split()
        for member in dir(getattr(module, name, None))
        if not member.startswith("_")
    } | {f"bindings.{name}" for name in dir(getattr(adios2, "bindings", None)) if name[0].isupper()}


if __name__ == "__main__":
    package = importlib.import_module(sys.argv[1])
    seen = {name: results(package, name) for name in SCRIPTS}
    print(
        json.dumps({"old": hasattr(package, "open"), "seen": seen, "methods": [*methods(package)]})
    )
