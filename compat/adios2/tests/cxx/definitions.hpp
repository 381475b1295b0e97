/* Scenarios that need no dataset. */
#pragma once

/* With these equal, a program passes and returns the class as the library expects. */
template <class T> string layout() {
    return std::to_string(sizeof(T)) + " aligned " + std::to_string(alignof(T)) +
           (std::is_trivially_destructible<T>::value ? "" : " destructor") +
           (std::is_trivially_move_constructible<T>::value ? "" : " move") +
           (std::is_copy_constructible<T>::value ? " copies" : "");
}

static void layouts() {
    SEE(layout<ADIOS>());
    SEE(layout<IO>());
    SEE(layout<Engine>());
    SEE(layout<Variable<int>>());
    SEE(layout<Variable<int>::Span>());
    SEE(layout<Variable<char>::Info>());
    SEE(layout<Variable<long double>::Info>());
    SEE(layout<Variable<string>::Info>());
    SEE(layout<VariableNT>());
    SEE(layout<VariableNT::T>());
    SEE(layout<VariableNT::Info>());
    SEE(layout<StructDefinition>());
    SEE(layout<Attribute<int>>());
    SEE(layout<Operator>());
    SEE(layout<Selection>());
    SEE(layout<Group>());
    SEE(layout<QueryWorker>());
    SEE(layout<adios2::fstream>());
}

template <class Enum> vector<string> names_of(int count) {
    vector<string> all(count);
    for (int i = 0; i < count; i++)
        all[i] = ToString(Enum(i));
    return all;
}

static void names() {
    SEE(ADIOS2_VERSION / 100);
    SEE(names_of<DataType>(17));
    SEE(names_of<ShapeID>(7));
    SEE(names_of<Mode>(4));
    SEE(Mode::Deferred);
    SEE(names_of<StepMode>(3));
    SEE(names_of<StepStatus>(4));
    SEE(names_of<SelectionType>(3));
    SEE(names_of<MemorySpace>(2));
    SEE(names_of<TimeUnit>(5));
    for (int i = 0; i < 17; i++)
        seen << TypeElementSize(DataType(i)) << ' ' << TypeHasMinMax(DataType(i)) << ' '
             << GetDataTypeSize(DataType(i)) << '\n';
    SEE(ToString(Box<Dims>{{1, 2}, {}}));
    SEE(GetTotalSize({2, 3}, 4));
    SEE(Dims{JoinedDim, LocalValueDim, UnknownDim, DefaultMinDeferredSize, DefaultMaxShmSize});
    SEE(vector<string>{ops::LossyZFP, ops::zfp::key::rate, ops::bzip2::value::blockSize100k_7,
                       ops::png::value::color_type_RGBA});
#define SHOW_TYPE(T) show(GetType<T>());
    ADIOS2_FOREACH_TYPE_1ARG(SHOW_TYPE)
    ADIOS2_FOREACH_STDTYPE_1ARG(SHOW_TYPE)

    Selection all = Selection::All(), same = all;
    same.SetBlock(3);
    SEE(all.WithSteps(1, 2).WithMemory({1}, {5}).WithAccuracy(0.5, 2, true).ToString());
    SEE(all.ToString());
    SEE(Selection::BoundingBox({1, 2}, {3, 4}).SetMemory({0}, {1}).ClearMemory().ToString());
}

static void settings() {
    ADIOS adios = start();
    IO io = adios.DeclareIO("io"), none;
    SEE(ToString(io));
    SEE(io.EngineType());
    SEE(io.InConfigFile());
    SEE(bool(none));
    SEE(none.Name());
    TRY(adios.DeclareIO("io"));
    TRY(adios.AtIO("other"));
    adios.AtIO("io").SetEngine("bpFile");
    SEE(io.EngineType());
    io.SetEngine("");
    SEE(io.EngineType());
    io.SetParameter("Threads", "2");
    io.SetParameters({{"Profile", "Off"}, {"StatsLevel", "1"}});
    SEE(io.Parameters());
    io.SetParameters("Threads = 3, verbose=0");
    SEE(io.Parameters());
    TRY(io.SetParameters("Threads"));
    io.ClearParameters();
    SEE(io.Parameters());
    SEE(io.AddTransport("File", {{"Library", "POSIX"}}));
    TRY(io.SetTransportParameter(0, "Library", "stdio"));
    TRY(io.SetTransportParameter(1, "Library", "stdio"));

    ADIOS moved = std::move(adios);
    SEE(bool(adios)); // NOLINT(bugprone-use-after-move)
    TRY(adios.DeclareIO("late"));
    SEE(moved.RemoveIO("io"));
    SEE(moved.RemoveIO("io"));
    SEE(moved.DeclareIO("io").Parameters());
    moved.RemoveAllIOs();
    TRY(moved.AtIO("io"));
}

static void config_file() {
    try {
        start("missing.xml");
    } catch (const std::logic_error &) {
        seen << "missing" << std::endl;
    }
    const Params faulty = {
        {"engines.xml", "<adios-config><io name='a'><engine type='BP4'/><engine type='BP5'/></io>"
                        "</adios-config>"},
        {"cut.xml", "<adios-config><io name="}};
    for (const auto &file : faulty) {
        string path = std::to_string(rank) + file.first;
        std::ofstream(path) << file.second;
        REPORT(file.first, (ADIOS(path), seen << "done"));
    }
    for (const char *path : {"../config.xml", "../config.yaml"}) {
        ADIOS adios = start(path);
        TRY(adios.AtIO("out"));
        IO io = adios.DeclareIO("out");
        SEE(io.InConfigFile());
        SEE(io.EngineType());
        SEE(io.Parameters());
        SEE(adios.DeclareIO("other").InConfigFile());
        Engine writer = io.Open("configured.bp", Mode::Write);
        SEE(writer.Type());
        auto packed = io.DefineVariable<double>("packed", {400 * ranks}, {400 * rank}, {400});
        for (const Operator &op : packed.Operations())
            SEE(op.Type());
        writer.Put(packed, ramp<double>(400, rank).data(), Mode::Sync);
        finish(writer);
        Engine reader = adios.AtIO("other").Open("configured.bp", Mode::ReadRandomAccess);
        SEE(fetch(reader, adios.AtIO("other").InquireVariable<double>("packed")).back());
        finish(reader);
    }
}

static void definitions() {
    ADIOS adios = start();
    IO io = declare(adios, "io");
    describe(io.DefineVariable<int>("value"));
    describe(io.DefineVariable<int>("each", {LocalValueDim}));
    describe(io.DefineVariable<int>("local", {}, {}, {2, 3}));
    describe(io.DefineVariable<int>("joined", {JoinedDim, 3}, {}, {2, 3}));
    describe(io.DefineVariable<int>("columns", {3, JoinedDim}, {0, 0}, {3, 2}));
    auto later = io.DefineVariable<int>("later", {4, 6});
    later.SetSelection({{1, 2}, {3, 4}});
    describe(later);
    auto fixed = io.DefineVariable<int>("fixed", {4}, {0}, {4}, ConstantDims);
    TRY(fixed.SetSelection({{0}, {2}}));
    TRY(fixed.SetShape({5}));
    TRY(later.SetSelection({{1}, {3}}));
    TRY(io.InquireVariable<int>("value").SetSelection({{0}, {1}}));
    TRY(io.InquireVariable<int>("local").SetShape({5, 5}));
    TRY(io.DefineVariable<int>("value"));
    TRY(io.DefineVariable<int>("bad", {}, {1}, {2}));
    TRY(io.DefineVariable<int>("bad", {4, LocalValueDim}, {0, 0}, {4, 1}));
    TRY(io.DefineVariable<int>("bad", {JoinedDim, JoinedDim}, {}, {4, 1}));
    TRY(io.DefineVariable<int>("bad", {JoinedDim, 4}, {0, 1}, {4, 4}));
    TRY(io.DefineVariable<string>("bad", {}, {}, {1}));
    SEE(io.VariableType("value"));
    SEE(io.VariableType("bad"));
    SEE(io.InquireVariableType("value"));
    SEE(bool(io.InquireVariable<float>("value")));
    SEE(io.AvailableVariables(true));
    SEE(later.Steps());
    SEE(later.Min());
    SEE(later.GetMemorySpace());
    later.SetMemorySpace(MemorySpace::Host);
    SEE(later.GetMemorySpace());
    SEE(io.RemoveVariable("value"));
    SEE(io.RemoveVariable("value"));
    describe(io.DefineVariable<float>("value"));
    io.RemoveAllVariables();
    SEE(io.AvailableVariables());
    SEE(Variable<int>().Name());
}
