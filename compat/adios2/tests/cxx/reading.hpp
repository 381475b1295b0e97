/* Scenarios about the ways to read. */
#pragma once

/* Four steps. "field" is in all of them, and "odd" in the second and the fourth. */
static void write_series(ADIOS &adios, const string &path) {
    IO io = declare(adios, "series");
    auto field = io.DefineVariable<int>("field", {2 * ranks, 3}, {2 * rank, 0}, {2, 3});
    auto odd = io.DefineVariable<double>("odd", {ranks}, {rank}, {1});
    auto local = io.DefineVariable<int>("local", {}, {}, {2});
    auto time = io.DefineVariable<double>("time");
    Engine writer = io.Open(path, Mode::Write);
    SEE(ToString(writer));
    for (size_t step = 0; step < 4; step++) {
        seen << writer.CurrentStep();
        writer.BeginStep(StepMode::Append);
        seen << writer.CurrentStep() << ' ';
        writer.Put(field, ramp<int>(6, 100 * step + 6 * rank).data(), Mode::Sync);
        writer.Put(local, ramp<int>(2, 10 * step + rank).data(), Mode::Sync);
        if (step % 2)
            writer.Put(odd, double(step + rank));
        if (rank == 0)
            writer.Put(time, 0.5 * double(step));
        writer.EndStep();
    }
    finish(writer);
    SEE(bool(writer));
}

static void streaming() {
    ADIOS adios = start();
    write_series(adios, "streaming.bp");
    IO io = declare(adios, "in");
    Engine reader = io.Open("streaming.bp", Mode::Read);
    SEE(ToString(reader));
    SEE(reader.Steps());
    while (reader.BeginStep(StepMode::Read, 10) == StepStatus::OK) {
        SEE(reader.CurrentStep());
        SEE(reader.BetweenStepPairs());
        SEE(io.AvailableVariables(true));
        SEE(io.VariableType("odd"));
        auto field = io.InquireVariable<int>("field");
        SEE(field.MinMax());
        field.SetSelection({{1, 1}, {1, 2}});
        SEE(fetch(reader, field));
        show_blocks(reader.BlocksInfo(field, reader.CurrentStep()));
        if (auto odd = io.InquireVariable<double>("odd"))
            SEE(fetch(reader, odd));
        reader.EndStep();
        SEE(reader.BetweenStepPairs());
    }
    SEE(reader.BeginStep());
    finish(reader);
}

static void random_access() {
    ADIOS adios = start();
    write_series(adios, "random.bp");
    IO io = declare(adios, "in");
    Engine reader = io.Open("random.bp", Mode::ReadRandomAccess);
    SEE(reader.Steps());
    for (const auto &entry : io.AvailableVariables())
        SEE(entry);
    auto field = io.InquireVariable<int>("field");
    describe(field);
    SEE(field.MinMax());
    if (engine_type == "BP5") // BP4 ignores the step
        SEE(field.Max(2));
    field.SetStepSelection({1, 2});
    field.SetSelection({{0, 1}, {2, 1}});
    SEE(field.SelectionSize());
    SEE(fetch(reader, field));
    field.SetAccuracy({0.1, Linf_norm, true});
    SEE(fetch(reader, field));
    Accuracy accuracy = field.GetAccuracy();
    SEE(vector<double>{accuracy.error, accuracy.norm, double(accuracy.relative)});

    auto odd = io.InquireVariable<double>("odd");
    SEE(odd.Steps());
    SEE(odd.StepsStart());
    SEE(reader.GetAbsoluteSteps(odd));
    show_blocks(reader.BlocksInfo(odd, 1));
    for (const auto &blocks : odd.AllStepsBlocksInfo()) {
        if (engine_type == "BP5") // BP4 counts all steps here
            SEE(blocks.at(0).Step);
        show_blocks(blocks);
    }
    for (const auto &entry : reader.AllStepsBlocksInfo(odd)) {
        SEE(entry.first);
        show_blocks(entry.second);
    }
    odd.SetStepSelection({1, 1});
    SEE(odd.StepsStart());
    SEE(fetch(reader, odd));

    auto time = io.InquireVariable<double>("time");
    time.SetStepSelection({1, 3});
    SEE(fetch(reader, time));
    auto local = io.InquireVariable<int>("local");
    local.SetBlockSelection(ranks - 1);
    local.SetStepSelection({2, 2});
    vector<int> at_close;
    reader.Get(local, at_close);
    finish(reader);
    SEE(at_close);
}

/* ADIOS2 has these gets only for BP5. */
static void selections() {
    if (engine_type != "BP5")
        return;
    ADIOS adios = start();
    write_series(adios, "selections.bp");
    IO io = declare(adios, "in");
    Engine reader = io.Open("selections.bp", Mode::ReadRandomAccess);
    auto field = io.InquireVariable<int>("field"), local = io.InquireVariable<int>("local");
    vector<int> values, frame(6, -1);
    for (const Selection &selection : {Selection::All().WithSteps(2, 2), Selection::All(),
                                       Selection::BoundingBox({1, 1}, {1, 2})}) {
        SEE(field.SelectionSize(selection));
        reader.Get(field, values, selection, Mode::Sync);
        SEE(values);
    }
    reader.Get(local, values, Selection::Block(ranks - 1).WithSteps(3, 1));
    reader.Get(field, frame.data(),
               Selection::BoundingBox({1, 1}, {1, 2}).WithMemory({1, 0}, {2, 3}));
    reader.PerformGets();
    SEE(values);
    SEE(frame);
    finish(reader);
}

static void untyped() {
    ADIOS adios = start();
    IO io = declare(adios, "out");
    VariableNT array = io.DefineVariable(DataType::Int16, "array", {2 * ranks}, {2 * rank}, {2});
    VariableNT text = io.DefineVariable(DataType::String, "text");
    Engine writer = io.Open("untyped.bp", Mode::Write);
    writer.BeginStep();
    writer.Put(array, ramp<int16_t>(2, 3 + 2 * rank).data(), Mode::Sync);
    writer.Put(text, string("words"));
    writer.EndStep();
    finish(writer);
    io = declare(adios, "in");
    Engine reader = io.Open("untyped.bp", Mode::ReadRandomAccess);
    array = io.InquireVariable("array");
    text = io.InquireVariable("text");
    SEE(bool(io.InquireVariable("missing")));
    SEE(array.Type());
    SEE(array.Shape());
    SEE(text.Sizeof());
    SEE(array.Max().Int16);
    SEE(array.MinMaxDouble());
    vector<int16_t> values;
    string words;
    reader.Get(array, values, Mode::Sync);
    reader.Get(text, words);
    SEE(values);
    SEE(words);
    for (const auto &block : reader.BlocksInfo(array, 0))
        SEE(std::make_pair(block.Start, block.Count));
    SEE(reader.AllStepsBlocksInfo(array).size());
    finish(reader);
}

static void groups() {
    ADIOS adios = start();
    IO io = declare(adios, "out");
    Engine writer = io.Open("groups.bp", Mode::Write);
    for (const char *name : {"top", "a/x", "a/b/y", "a/b/z", "ab/w"})
        writer.Put(io.DefineVariable<int>(name), int(strlen(name)));
    finish(writer);
    io = declare(adios, "in");
    Engine reader = io.Open("groups.bp", Mode::ReadRandomAccess);
    Group root = io.InquireGroup('/');
    SEE(root.InquirePath());
    SEE(root.AvailableGroups());
    SEE(root.AvailableVariables());
    SEE(fetch(reader, root.InquireVariable<int>("top")));
    Group a = root.InquireGroup("a");
    SEE(a.InquirePath());
    SEE(a.AvailableGroups());
    SEE(a.AvailableVariables());
    SEE(fetch(reader, a.InquireVariable<int>("x")));
    SEE(bool(a.InquireVariable<int>("y")));
    a.setPath("a/b");
    SEE(a.AvailableVariables());
    finish(reader);
}

static void open_stream(adios2::fstream &stream, adios2::fstream::openmode mode) {
    if (parallel)
        stream.open("fstream.bp", mode, MPI_COMM_WORLD, engine_type);
    else
        stream.open("fstream.bp", mode, engine_type);
}

static void file_streams() {
    adios2::fstream stream;
    SEE(bool(stream));
    for (auto mode : {adios2::fstream::out, adios2::fstream::app}) {
        open_stream(stream, mode);
        TRY(open_stream(stream, mode));
        stream.set_parameter("Profile", "Off");
        for (size_t step = 2 * size_t(mode != stream.out), end = step + 2; step < end; step++) {
            vector<int> values = ramp<int>(2, 10 * step + 2 * rank);
            stream.write("x", values.data(), {2 * ranks}, {2 * rank}, {2});
            stream.write("local", values.data(), {}, {}, {2});
            stream.write("packed", vector<int>(500, 1).data(), {}, {}, {500}, {{"bzip2", {}}});
            stream.write("each", int(rank), LocalValue);
            stream.write_attribute<string>("units", "m");
            stream.write_attribute<string>("units", "K", "x");
            SEE(stream.current_step());
            stream.write("text", "step " + std::to_string(step), GlobalValue, end_step);
        }
        TRY(stream.end_step());
        stream.close();
        barrier();
    }
    open_stream(stream, adios2::fstream::in);
    SEE(stream.steps());
    for (fstep step; getstep(stream, step);) {
        string text;
        step.read("text", text);
        SEE(std::make_pair(step.current_step(), text));
        SEE(step.read<int>("x", Dims{1}, Dims{1}));
        SEE(step.read<int>("local", Dims{0}, Dims{2}, ranks - 1));
        SEE(step.read<int>("each"));
        SEE(step.read<int>("packed", Dims{498}, Dims{2}));
        SEE(step.read<int>("missing"));
        SEE(step.read<float>("x"));
        SEE(step.read_attribute<string>("units", "x"));
    }
    stream.close();
    open_stream(stream, adios2::fstream::in_random_access);
    SEE(stream.read<int>("x", 1, 3));
    SEE(stream.read<int>("x", Dims{0}, Dims{1}, 2, 2));
    SEE(stream.read<int>("x", Dims{0}, Dims{1}, 1));
    SEE(stream.read<int>("x", Dims{0}, Dims{1}, 3, 2));
    stream.close();
    SEE(bool(stream));
}

static void mistakes() {
    ADIOS adios = start();
    write_series(adios, "mistakes.bp");
    IO io = declare(adios, "out");
    int one = 1;
    auto x = io.DefineVariable<int>("x", {ranks}, {rank}, {1});
    TRY(Engine().BeginStep());
    Engine writer = io.Open("other.bp", Mode::Write);
    TRY(io.Open("other.bp", Mode::Write));
    TRY(io.Open("other.bp", Mode::ReadRandomAccess));
    writer.BeginStep();
    TRY(writer.Put(Variable<int>(), &one));
    TRY(writer.Put<int>("missing", &one));
    TRY(writer.Put("x", 1.0));
    TRY(writer.Put(x, static_cast<int *>(nullptr)));
    TRY(writer.Put(x, &one, Mode::Read));
    TRY(writer.Get(x, &one));
    writer.Put(x, &one);
    writer.EndStep();
    finish(writer);
    TRY(writer.Close());

    io = declare(adios, "in");
    TRY(io.Open("missing.bp", Mode::ReadRandomAccess));
    Engine reader = io.Open("mistakes.bp", Mode::ReadRandomAccess);
    auto field = io.InquireVariable<int>("field"), local = io.InquireVariable<int>("local");
    int *pointer = nullptr;
    TRY(reader.Get(field, &pointer));
    TRY(reader.Put(field, &one));
    TRY(field.SetStepSelection({0, 0}));
    field.SetStepSelection({3, 2});
    SEE(fetch(reader, field));
    local.SetBlockSelection(ranks);
    SEE(fetch(reader, local));
    finish(reader);
}
