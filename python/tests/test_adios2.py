"""Where stepwell.adios2 departs from ADIOS2, and what the real package cannot be asked."""

import contextlib
import threading

import numpy as np
import pytest
from support import TIMEOUT, assert_same, refused, run

import stepwell as sw
import stepwell.adios2 as adios2
from stepwell.adios2 import Mode, StepStatus

FIELD = np.arange(12.0).reshape(3, 4)
IN_MEMORY = 1000  # definitions, as the manual says


def declare(*arguments):
    return adios2.ADIOS(*arguments).DeclareIO("io")


@pytest.fixture
def io():
    return declare()


@pytest.fixture
def out(io, path):
    with io.Open(path, Mode.Write) as engine:
        yield engine


# ---- Where ADIOS2 is silently wrong --------------------------------------------------------------


@pytest.mark.parametrize("shape", [(2, 4), (4, 4), (4, 3), (11,), (13, 1), ()])
def test_a_buffer_that_is_not_the_block_is_refused(io, out, shape):
    T = io.DefineVariable("T", FIELD, [3, 4], [0, 0], [3, 4])
    with refused(ValueError, '"T"', "(3, 4)", str(shape)):
        out.Put(T, np.zeros(shape))


@pytest.mark.parametrize(
    "buffer",
    [FIELD.ravel(), np.arange(13.0), FIELD[None], np.asfortranarray(FIELD), FIELD.tolist()],
)
def test_a_buffer_goes_by_its_values_whatever_its_layout(io, out, path, buffer):
    out.Put(io.DefineVariable("T", FIELD, [3, 4], [0, 0], [3, 4]), buffer)
    out.Close()
    assert_same(sw.open(path).read("T"), FIELD)


def test_bad_puts_are_refused_and_change_nothing(io, out, path):
    outside = io.DefineVariable("outside", FIELD, [4, 4], [2, 0], [3, 4])
    with refused(IndexError, '"outside"'):
        out.Put(outside, FIELD)
    number = io.DefineVariable("number", 0)
    with refused(TypeError, '"number"', "int64"):
        out.Put(number, 0.5)
    out.Put(number, 3)
    io.RemoveVariable("number")
    io.DefineVariable("number", 0)
    with refused(ValueError, '"number"', "removed"):
        out.Put(number, 4)
    with refused(ValueError, 'no variable "none"'):
        out.Put(io.InquireVariable("none"), 4)
    out.Close()
    assert dict(sw.open(path).steps[0]) == {"number": 3}


def test_bad_gets_are_refused(io, out, path):
    out.Put(io.DefineVariable("T", FIELD, [4, 4], [0, 0], [3, 4]), FIELD)
    out.Close()
    with io.Open(path, Mode.ReadRandomAccess) as source:
        T = io.InquireVariable("T")
        with pytest.raises(sw.GapError):
            source.Get(T, np.zeros((4, 4)))
        T.SetSelection([[0, 2], [2, 3]])
        with refused(IndexError, '"T"', "(2, 3)", "(4, 4)"):
            source.Get(T, np.zeros((2, 3)))
        T.SetSelection([[0, 1], [2, 3]])
        for shape in (5, (3, 2), (3, 3)):
            with refused(ValueError, '"T"', "(2, 3)"):
                source.Get(T, np.zeros(shape))
        with refused(TypeError, "float64", "float32"):
            source.Get(T, np.zeros((2, 3), "f4"))
        strided, longer = np.zeros((3, 2)).T, np.full(7, -1.0)
        source.Get(T, strided)
        source.Get(T, longer)
    assert_same(strided, FIELD[:2, 1:])
    assert longer.tolist() == [1, 2, 3, 5, 6, 7, -1]


@pytest.mark.parametrize(("engine", "counts"), [("BP4", [1, 0, 1, 0]), ("BP5", [1, 1, 0, 0])])
def test_there_are_no_blocks_past_a_variables_last_step(io, path, engine, counts):
    with sw.open(path, "w") as out:
        for name in ("rare", "other", "rare"):
            with out.step():
                out.write(name, FIELD)
    io.SetEngine(engine)
    with io.Open(path, Mode.ReadRandomAccess) as source:
        assert [len(source.BlocksInfo("rare", step)) for step in range(4)] == counts


def test_an_array_that_changes_its_size_needs_its_new_shape(path):
    with adios2.Stream(path, "w") as out:
        for step in out.steps(2):
            if step.current_step() == 1:
                with refused(ValueError, '"x"', "(1,)", "(2,)"):
                    out.write("x", np.ones(2))
            size = step.current_step() + 1
            out.write("x", np.ones(size), [size], [0], [size])
    with adios2.FileReader(path) as source:
        assert source.read("x", step_selection=[1, 1]).tolist() == [1, 1]
        with refused(ValueError, '"x"', "step 1"):
            source.read("x", step_selection=[0, 2])


def test_a_new_value_for_an_attribute_is_not_dropped(path):
    with adios2.Stream(path, "w") as out:
        out.write_attribute("time", 0.5)
        with refused(ValueError, '"time"', "another value"):
            out.write_attribute("time", 1.5)
        out.io.remove_attribute("time")
        out.write_attribute("time", 1.5)
    assert sw.open(path).attrs == {"time": 1.5}


def test_an_exception_drops_the_unfinished_step(path):
    with contextlib.suppress(ZeroDivisionError), adios2.Stream(path, "w") as out:
        for _ in out.steps(3):
            out.write("first", 1.0)
            out.write("second", 1 / (1 - out.current_step()))
    assert [list(step) for step in sw.open(path).steps] == [["first", "second"]]


def test_minmax_is_exact(path):
    with adios2.Stream(path, "w") as out:
        out.write("x", np.array([1 / 3, 2 / 3]))
    with adios2.FileReader(path) as source:
        assert source.minmax("x") == (1 / 3, 2 / 3)


# ---- Settings ------------------------------------------------------------------------------------


def test_engine_parameters_and_operations_reach_the_writer(io, path):
    io.SetEngine("BP4")
    io.SetParameters({"NumAggregators": "4", "MaxBufferSize": "20Mb"})
    zeros = np.zeros(10_000)
    packed, raw = (io.DefineVariable(name, zeros, [10_000], [0], [10_000]) for name in ("*", "raw"))
    packed.AddOperation(io.adios().DefineOperator("squeeze", "blosc"), {"clevel": "3"})
    with io.Open(path, Mode.Write) as out:
        out.Put(packed, zeros)
        out.Put(raw, zeros)
    ds = sw.open(path)
    assert ds.info.params["buffer_size"] == 20 * 2**20
    stored = {name: array.blocks[0].stored_bytes for name, array in ds.steps[0].items()}
    assert stored["*"] < 1000 and stored["raw"] >= zeros.nbytes


def test_operations_count_on_a_write_and_after_the_open(path):
    zeros, box = np.zeros(10_000), ([10_000], [0], [10_000])
    with adios2.Stream(path, "w") as out:
        late, given = (out.io.define_variable(name, zeros, *box) for name in ("late", "given"))
        for _ in out.steps(2):
            operations = [("blosc", {})] if out.current_step() else None
            if operations:
                late.add_operation_string("bzip2")
            out.write(late, zeros)
            out.write(given, zeros, operations=operations)
            out.write("named", zeros, *box, operations)
    for step, shrinks in zip(sw.open(path).steps, [False, True], strict=True):
        assert [array.blocks[0].stored_bytes < 1000 for array in step.values()] == [shrinks] * 3


@pytest.mark.parametrize("operator", ["zfp", "sz", "mgard"])
def test_a_lossy_operator_is_a_bound_for_as_long_as_it_is_there(operator, io, path):
    wave = np.sin(np.arange(5000) / 100)
    box = [5000], [0], [5000]
    with adios2.Stream(io, path, "w") as out:
        for step in out.steps(3):
            accuracy = {"accuracy": [0.1, 1e-6, None][step.current_step()]}
            if accuracy["accuracy"]:
                out.write("T", wave, *box, operations=[(operator, accuracy)])
            else:
                io.InquireVariable("T").RemoveOperations()
                out.write("T", wave, *box)
                with refused(ValueError, '"U"', "accuracy"):
                    out.write("U", wave, *box, operations=[(operator, {"speed": "8"})])
    for step, bound in zip(sw.open(path).steps, [0.1, 1e-6, 0], strict=True):
        assert bound / 2 <= np.abs(step["T"][...] - wave).max() <= bound == step["T"].error


def test_rules_in_the_environment_override_the_operations(io, path, tmp_path, monkeypatch):
    (tmp_path / "exact.json").write_text('{"variables": {}}')
    monkeypatch.setenv("STEPWELL_CONFIG", str(tmp_path / "exact.json"))
    with adios2.Stream(io, path, "w") as out:
        out.write("T", FIELD, [3, 4], [0, 0], [3, 4], operations=[("zfp", {"accuracy": "1"})])
    assert sw.open(path)["T"].error == 0


def test_the_run_time_file_is_read_by_the_name_of_the_io(tmp_path, path):
    config = tmp_path / "adios2.xml"
    config.write_text(
        '<adios-config><io name="other"><engine type="DataMan"/></io>'
        '<io name="io"><engine type="HDF5"/></io></adios-config>'
    )
    with adios2.Stream(declare(config), path, "w") as out:
        out.write("T", FIELD)
    with adios2.open(path, "r", config, "io") as source:
        assert_same(source.read("T"), FIELD)
    assert sw.open(path).info.engine == "hdf5"
    adios2.Stream(adios2.Adios(config).declare_io("unlisted"), tmp_path / "b.bp", "w").close()
    assert sw.open(tmp_path / "b.bp").info.engine != "hdf5"
    with refused(ValueError, "none.xml"):
        adios2.ADIOS(tmp_path / "none.xml")


def test_what_is_unsupported_says_so(io, path):
    T = io.DefineVariable("T", FIELD, [3, 4], [0, 0], [3, 4])
    J = io.DefineVariable("J", FIELD, [3, adios2.JoinedDim], [], [3, 4])
    for call, cause in [
        (lambda: T.AddOperation("sirius", {}), '"sirius"'),
        (lambda: T.store_stats_only(True), "statistics"),
        (lambda: io.DefineDerivedVariable("twice", "x = T\nx + x"), "derived"),
        (lambda: adios2.bindings.Query("query.xml", None), "queries"),
        (lambda: adios2.FileReader(b"metadata", str(path)), "metadata"),
    ]:
        with refused(NotImplementedError, cause):
            call()
    joined = path.with_name("joined.bp")
    with io.Open(joined, Mode.Write) as out, refused(NotImplementedError, "first axis"):
        out.Put(J, FIELD)
    io.SetEngine("DataMan")
    with refused(ValueError, "DataMan"):
        io.Open(path, Mode.Write)
    assert not path.exists()


# ---- Beside Stepwell's own API -------------------------------------------------------------------


def test_attributes_belong_to_their_variables_where_those_are_written(path):
    with adios2.Stream(path, "w") as out:
        for _ in out.steps(2):
            out.write("T", FIELD)
            out.write_attribute("units", "K", "T")
        out.write_attribute("peak", 11.0, "T")
    ds = sw.open(path)
    assert [dict(step["T"].attrs) for step in ds.steps] == [{"units": "K"}] * 2
    assert ds.attrs == {"T/peak": 11.0}


def test_attributes_are_listed_from_their_step_on(path):
    with adios2.Stream(path, "w") as out:
        for _ in out.steps(5):
            out.write(f"v{out.current_step()}", 0)
            out.write_attribute("units", "K", f"v{out.current_step()}")
    with adios2.Stream(path, "r") as source:
        for step in (source.current_step() for _ in source):
            if step not in (0, 2):
                assert list(source.available_attributes()) == [
                    f"v{i}/units" for i in range(step + 1)
                ]


def test_it_reads_what_stepwell_wrote(create, path):
    values = {"flags": np.array([True, False]), "half": np.ones(2, "f2"), "texts": ["a", "b"]}
    with create() as out, out.step():
        for name, value in values.items():
            out.write(name, value, attrs={"units": name})
    with adios2.FileReader(path) as source:
        types = {name: fields["Type"] for name, fields in source.available_variables().items()}
        assert types == {"flags": "bool", "half": "float16", "texts": "string"}
        for name, value in values.items():
            assert source.read(name).tolist() == list(value)
            assert source.read_attribute(f"{name}/units") == name


def test_a_readers_variable_can_be_put_and_kept_across_steps(io, path, tmp_path):
    with adios2.Stream(path, "w") as first:
        for _ in first.steps(3):
            size = first.current_step() + 1
            first.write("T", FIELD[:size], [size, 4], [0, 0], [size, 4])
    T = None
    with io.Open(path, Mode.Read) as source, io.Open(tmp_path / "copy.bp", Mode.Write) as copy:
        while source.BeginStep() == StepStatus.OK:
            T = T or io.InquireVariable("T")
            buffer = np.zeros(T.Shape())
            source.Get(T, buffer)
            copy.Put(T, buffer)
            copy.EndStep()
            source.EndStep()
            with refused(RuntimeError, "outside a step"):
                source.Get(T, buffer)
    copied = sw.open(tmp_path / "copy.bp")["T"]
    assert [rows.tolist() for rows in copied] == [FIELD[:size].tolist() for size in (1, 2, 3)]


def test_a_reader_follows_a_writer(out, path):
    with adios2.Stream(path, "r") as source:
        assert source.begin_step(timeout=0) == StepStatus.NotReady
        out.BeginStep()
        out.EndStep()
        with pytest.warns(RuntimeWarning, match="no step came"):
            assert [step.current_step() for step in source.steps(timeout=0)] == [0]
        assert source.step_status() == StepStatus.NotReady
        out.Close()
        assert source.begin_step() == StepStatus.EndOfStream


def test_a_writer_that_died_is_not_the_end_of_the_stream(path):
    code = """
        import stepwell.adios2 as adios2
        out = adios2.Stream(path, "w")
        out.write("x", 1)
        out.end_step()
        os._exit(0)
    """
    run(code, path)
    with adios2.Stream(path, "r") as source:
        assert next(source).read("x") == 1
        with pytest.raises(sw.WriterGoneError):
            next(source)


def test_the_old_high_level_api(path):
    with adios2.open(path, "w", engine_type="BP4") as out:
        out.set_parameter("MaxBufferSize", "1Mb")
        for step in range(3):
            out.write("label", f"step {step}")
            out.write("each", np.array([step]), local_value=True)
            out.write("local", FIELD[step], [], [], [4])
            out.write("local", FIELD[step, :2], [], [], [2])
            out.write_attribute("units", "K", "local")
            out.write("T", FIELD + step, [3, 4], [0, 0], [3, 4], True)
        with refused(RuntimeError, "before the first write"):
            out.set_parameter("MaxBufferSize", "2Mb")
        with refused(TypeError, "shape, start, count"):
            out.write("T", FIELD, stride=2)
    assert sw.open(path).info.params["buffer_size"] == 2**20
    with adios2.open(path, "r") as source:
        assert_same(source.read("T", [1, 1], [1, 2], 1, 2), np.array([[[6.0, 7]], [[7, 8]]]))
        assert_same(source.read("T"), FIELD)
        assert source.read_string("label", 1, 2) == ["step 1", "step 2"]
        assert source.read_attribute_string("units", "local") == ["K"]
        assert source.available_variables(["shape"])["T"] == {"Shape": "3, 4"}
        seen = [(step.read("each").tolist(), step.read("local", 1).tolist()) for step in source]
    assert seen == [([0], [0, 1]), ([1], [4, 5]), ([2], [8, 9])]


def test_a_gap_reads_as_zeros_on_request(io, out, path, monkeypatch):
    out.Put(io.DefineVariable("T", FIELD, [3], [1], [1]), [7.0])
    out.Close()
    with adios2.FileReader(path) as source, refused(sw.GapError, "STEPWELL_GAPS=zero"):
        source.read("T")
    monkeypatch.setenv("STEPWELL_GAPS", "zero")
    with adios2.FileReader(path) as source:
        assert source.read("T").tolist() == [0, 7, 0]


# ---- Python's own --------------------------------------------------------------------------------


def test_the_package_can_stand_in_under_the_name_adios2(path):
    code = """
        import stepwell.adios2
        sys.modules["adios2"] = stepwell.adios2
        import adios2.bindings as bindings
        from adios2.adios import Adios
        from adios2.file_reader import FileReader
        from adios2.stream import Stream
        assert (Stream, bindings.Mode) == (stepwell.adios2.Stream, stepwell.adios2.Mode)
        with Stream(Adios().declare_io("io"), path, "w") as out:
            out.write("x", 3)
        print(FileReader(path).read("x"))
    """
    assert run(code, path).stdout == "3\n"


def test_an_engine_outlives_its_io_and_its_adios(path):
    adios = adios2.ADIOS()
    out = adios.DeclareIO("io").Open(path, Mode.Write)
    x = adios.AtIO("io").DefineVariable("x", 0)
    adios.RemoveAllIOs()
    del adios
    out.Put(x, 3)
    out.Close()
    with refused(sw.OrderError, "closed"):
        out.Put(x, 4)
    assert sw.open(path).read("x") == 3


def test_a_dropped_writer_keeps_its_finished_steps_and_frees_the_path(path):
    out = adios2.Stream(path, "w")
    out.write("x", 1)
    out.end_step()
    out.write("x", 2)
    with pytest.warns(ResourceWarning, match="unclosed"):
        del out
    with adios2.Stream(path, "a") as out:
        out.write("x", 3)
    assert sw.open(path)["x"][:].tolist() == [1, 3]


def test_a_forked_child_leaves_the_writer_alone(path):
    code = """
        import stepwell.adios2 as adios2
        with adios2.Stream(path, "w") as out:
            out.write("x", 1)
            if os.fork() == 0:
                try:
                    out.write("y", 2)
                except sw.OrderError as error:
                    print(error)
                sys.exit()
            assert os.wait()[1] == 0
            out.write("z", 3)
    """
    assert "belongs to the process" in run(code, path).stdout
    assert list(sw.open(path)) == ["x", "z"]


def test_threads_take_turns_with_one_io(io, out, path):
    def work(thread):
        for index in range(200):
            out.Put(io.DefineVariable(f"{thread}/{index}", FIELD, [12]), np.full(12, index))

    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    out.Close()
    seen = {name: array[0] for name, array in sw.open(path).steps[0].items()}
    assert seen == {f"{thread}/{index}": index for thread in range(4) for index in range(200)}


def test_a_waiting_reader_lets_another_thread_write_on_its_io(io, out, path):
    writing = threading.Timer(0.05, out.Put, [io.DefineVariable("x", 0), 3])
    closing = threading.Thread(target=lambda: (writing.join(), out.Close()))
    with io.Open(path, Mode.Read) as source:
        writing.start()
        closing.start()
        assert source.BeginStep(timeoutSeconds=TIMEOUT) == StepStatus.OK
        closing.join()
        assert source.Get(io.InquireVariable("x")) == 3


@pytest.mark.parametrize("wait", ["io.Open(path + '.never', Mode.Read)", "source.BeginStep()"])
def test_a_signal_ends_a_wait(out, path, wait):
    code = f"""
        import signal
        from stepwell.adios2 import ADIOS, Mode
        io = ADIOS().DeclareIO("io")
        io.SetParameter("OpenTimeoutSecs", "1000")
        source = io.Open(path, Mode.Read)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            {wait}
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run(code, path).stdout == "interrupted\n"


def test_a_name_with_a_nul_is_not_cut_short(io):
    io.DefineVariable("a", 0)
    for call in (io.DefineVariable, io.InquireVariable, io.RemoveVariable, io.InquireAttribute):
        with refused(ValueError, "NUL"):
            call("a\0b")


# ---- Definitions on disk -------------------------------------------------------------------------


def test_old_definitions_keep_their_state_and_attributes(io, out, path):
    count = 2 * IN_MEMORY + 10
    first = io.DefineVariable("first", FIELD, [4], [0], [1])
    first.SetSelection([[2], [2]])
    for index in range(count):
        out.Put(io.DefineVariable(f"ψ{index}", np.array(0, "u2")), index)
        io.DefineAttribute("index", index, f"ψ{index}")
    assert len(io.AvailableVariables()) == count + 1
    assert io.InquireVariable("ψ3").Type() == "uint16_t" and not io.InquireVariable("ψ")
    assert io.InquireAttribute("ψ4/index").data() == 4
    with refused(ValueError, "defined", "already"):
        io.DefineVariable("ψ5", FIELD)
    out.Put(first, [1, 2])
    out.EndStep()
    out.Put(io.InquireVariable("ψ6"), 7)
    out.Close()
    ds = sw.open(path)
    assert ds.read("first", fill=0).tolist() == [0, 0, 1, 2]
    assert all(ds[f"ψ{index}"].attrs == {"index": index} for index in range(count))
    assert ds["ψ6"][:].tolist() == [6, 7] and not ds.attrs


@pytest.mark.parametrize("seed", range(3))
def test_definitions_act_as_a_dict_beyond_their_memory(seed, io):
    random, model = np.random.default_rng(seed), {}
    for turn in range(1, 15 * IN_MEMORY):
        name, action = f"'é{random.integers(3 * IN_MEMORY)}", random.integers(100)
        if action < 60 and name in model:
            model[name][0].SetShape([turn])
            model[name] = model[name][0], turn
        elif action < 60:
            model[name] = io.DefineVariable(name, FIELD, [turn]), turn
        elif action < 70:
            assert io.RemoveVariable(name) == (model.pop(name, None) is not None)
        else:
            found = io.InquireVariable(name)
            assert (found.Shape() if found else None) == (
                [model[name][1]] if name in model else None
            )
        if turn == 5 * IN_MEMORY:
            io.RemoveAllVariables()
            model.clear()
    assert len(model) > 2 * IN_MEMORY
    shapes = [(name, fields["Shape"]) for name, fields in io.AvailableVariables().items()]
    assert shapes == sorted((name, str(length)) for name, (_, length) in model.items())


def test_a_full_scratch_disk_is_an_error_that_spares_the_dataset(path):
    code = """
        import resource
        import stepwell.adios2 as adios2
        out = adios2.Stream(path, "w")
        out.write("kept", 1)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**18, resource.RLIM_INFINITY))
        try:
            for index in range(100_000):
                out.io.DefineVariable(f"{index:0100}", 0)
        except sw.StorageError as error:
            print(error)
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        try:
            out.io.InquireVariable(f"{0:0100}")
        except sw.StorageError as error:
            print(error)
        out.close()
    """
    assert run(code, path).stdout.count("scratch table") == 2
    assert sw.open(path).read("kept") == 1
