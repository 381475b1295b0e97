/* Scenarios about the ways to put data. Each reads back what it wrote. */
#pragma once

/* A writer and then a reader of one dataset. */
struct Trip {
    explicit Trip(string name, ArrayOrdering order = ArrayOrdering::Auto)
        : path(std::move(name)), adios(start()), out(declare(adios, "out", order)),
          in(declare(adios, "in")), writer(out.Open(path, Mode::Write)) {
    }
    void turn(Mode mode = Mode::ReadRandomAccess) {
        finish(writer);
        reader = in.Open(path, mode);
    }
    ~Trip() { // NOLINT(bugprone-exception-escape)
        if (reader)
            finish(reader);
    }
    template <class T> vector<T> whole(const string &name) {
        return fetch(reader, in.InquireVariable<T>(name));
    }

    string path;
    ADIOS adios;
    IO out, in;
    Engine writer, reader;
};

template <class T> void put_type(Trip &trip, const string &name) {
    vector<T> values = ramp<T>(3, 60 + 3 * rank);
    trip.writer.Put(trip.out.DefineVariable<T>(name, {3 * ranks}, {3 * rank}, {3}), values.data(),
                    Mode::Sync);
    trip.writer.Put(trip.out.DefineVariable<T>(name + " value"), T(7));
    trip.out.DefineAttribute<T>("pair", ramp<T>(2, 70).data(), 2, name);
}

template <class T> void get_type(Trip &trip, const string &name) {
    Variable<T> variable = trip.in.InquireVariable<T>(name);
    T value{};
    if (name != "char") // BP5 turns such a value into int8_t
        trip.reader.Get(name + " value", value);
    seen << name << ": " << variable.Type() << ' ' << variable.Sizeof() << ' ';
    show(value);
    show(fetch(trip.reader, variable));
    show(trip.in.InquireAttribute<T>("pair", name).Data());
    if (std::is_arithmetic<T>::value && sizeof(T) > 1)
        show(variable.MinMax());
    seen << std::endl;
}

static void types() {
    Trip trip("types.bp");
    trip.writer.BeginStep();
#define PUT_TYPE(T) put_type<T>(trip, #T);
    ADIOS2_FOREACH_PRIMITIVE_TYPE_1ARG(PUT_TYPE)
    trip.writer.Put(trip.out.DefineVariable<string>("text"), string("größe, \"x\""));
    trip.writer.Put(trip.out.DefineVariable<string>("empty"), string());
    trip.writer.EndStep();
    trip.turn();
#define GET_TYPE(T) get_type<T>(trip, #T);
    ADIOS2_FOREACH_PRIMITIVE_TYPE_1ARG(GET_TYPE)
    SEE(trip.whole<string>("text"));
    SEE(trip.whole<string>("empty"));
    SEE(trip.whole<long long>("long int"));
    SEE(bool(trip.in.InquireVariable<char>("signed char")));
    auto all = trip.in.AvailableVariables();
    for (const char *name : {"int", "int value", "unsigned char", "double", "float value", "text"})
        SEE(all.at(name));
}

static void kinds() {
    Trip trip("kinds.bp");
    auto value = trip.out.DefineVariable<int>("value");
    auto each = trip.out.DefineVariable<int>("each", {LocalValueDim});
    auto label = trip.out.DefineVariable<string>("label", {LocalValueDim});
    auto local = trip.out.DefineVariable<int>("local", {}, {}, {1, 2});
    auto joined = trip.out.DefineVariable<int>("joined", {JoinedDim, 2}, {}, {1, 2});
    for (size_t step = 0; step < 2; step++) {
        trip.writer.BeginStep();
        if (rank == 0 || step == 1)
            trip.writer.Put(value, int(step + 5 + rank));
        trip.writer.Put(each, int(10 * step + rank));
        trip.writer.Put(label, "rank " + std::to_string(rank));
        for (size_t rows = 1; rows <= 2; rows++)
            for (Variable<int> array : {local, joined}) {
                array.SetSelection({{}, {rows + step, 2}});
                trip.writer.Put(array, ramp<int>(6, 100 * rank + 10 * rows).data(), Mode::Sync);
            }
        trip.writer.EndStep();
    }
    trip.turn(Mode::Read);
    while (trip.reader.BeginStep() == StepStatus::OK) {
        for (const char *name : {"value", "each", "local", "joined"}) {
            auto variable = trip.in.InquireVariable<int>(name);
            if (variable.ShapeID() == ShapeID::GlobalArray) // BP4 selects no rows of a joined one
                variable.SetSelection({variable.Start(), variable.Shape()});
            describe(variable);
            if (engine_type == "BP5") // BP4 has those of one block for a local array
                SEE(variable.MinMax());
            SEE(fetch(trip.reader, variable));
            show_blocks(trip.reader.BlocksInfo(variable, trip.reader.CurrentStep()));
        }
        SEE(trip.whole<string>("label"));
        local = trip.in.InquireVariable<int>("local");
        local.SetBlockSelection(2 * rank + 1);
        SEE(local.BlockID());
        SEE(local.Count());
        if (engine_type == "BP5") // BP4 still has the box from the last step
            SEE(fetch(trip.reader, local));
        local.SetSelection({{1, 1}, {1, 1}});
        SEE(fetch(trip.reader, local));
        trip.reader.EndStep();
    }
}

static void shapes() {
    Trip trip("shapes.bp");
    auto grows = trip.out.DefineVariable<int>("grows", {ranks, 1});
    auto part = trip.out.DefineVariable<int>("part", {2 * ranks}, {2 * rank}, {0});
    for (size_t step = 0; step < 3; step++) {
        trip.writer.BeginStep();
        for (size_t column = 0; column <= step; column++) {
            grows.SetShape({ranks, column + 1});
            grows.SetSelection({{rank, column}, {1, 1}});
            trip.writer.Put(grows, ramp<int>(1, 100 * step + 10 * rank + column).data(),
                            Mode::Sync);
        }
        part.SetSelection({{2 * rank}, {0}});
        trip.writer.Put(part, static_cast<const int *>(nullptr));
        part.SetSelection({{2 * rank}, {1}});
        trip.writer.Put(part, ramp<int>(1, 1 + rank).data(), Mode::Sync);
        trip.writer.EndStep();
    }
    trip.turn();
    grows = trip.in.InquireVariable<int>("grows");
    for (size_t step = 0; step < 3; step++) {
        SEE(grows.Shape(step));
        grows.SetStepSelection({step, 1});
        SEE(grows.Shape());
        grows.SetSelection({{0, 0}, grows.Shape()});
        SEE(fetch(trip.reader, grows));
    }
    part = trip.in.InquireVariable<int>("part");
    part.SetSelection({{2 * rank}, {1}});
    SEE(fetch(trip.reader, part));
}

static void deferred() {
    Trip trip("deferred.bp");
    const size_t many = DefaultMinDeferredSize / sizeof(int) + 1;
    vector<int> large(many, 1), small(2, 1);
    auto first = trip.out.DefineVariable<int>("first", {many * ranks}, {many * rank}, {many});
    auto second = trip.out.DefineVariable<int>("second", {many * ranks}, {many * rank}, {many});
    auto little = trip.out.DefineVariable<int>("little", {2 * ranks}, {2 * rank}, {2});
    trip.writer.BeginStep();
    trip.writer.Put(first, large.data());
    trip.writer.Put(little, small.data());
    trip.writer.Put(trip.out.DefineVariable<int>("value"), small[0]);
    large[0] = small[0] = 2;
    trip.writer.PerformPuts();
    trip.writer.Put<int>("second", large.data());
    large[0] = small[0] = 3;
    trip.writer.EndStep();
    large[0] = 4;

    trip.turn(Mode::Read);
    trip.reader.BeginStep();
    vector<int> heads(3, -1), resized;
    int value = -1;
    first = trip.in.InquireVariable<int>("first");
    second = trip.in.InquireVariable<int>("second");
    first.SetSelection({{0}, {1}});
    trip.reader.Get(first, &heads[0]);
    first.SetSelection({{1}, {1}});
    trip.reader.Get(first, &heads[1]);
    trip.reader.Get("little", resized);
    trip.reader.Get("value", &value);
    SEE(heads);
    SEE(resized);
    SEE(value);
    trip.reader.PerformGets();
    SEE(heads);
    SEE(resized);
    second.SetSelection({{0}, {1}});
    trip.reader.Get(second, &heads[2]);
    trip.reader.EndStep();
    SEE(heads);
}

static void spans() {
    Trip trip("spans.bp");
    auto variable = trip.out.DefineVariable<double>("x", {6 * ranks});
    for (size_t step = 0; step < 2; step++) {
        trip.writer.BeginStep();
        vector<Variable<double>::Span> all;
        variable.SetSelection({{6 * rank}, {3}});
        all.push_back(trip.writer.Put(variable));
        variable.SetSelection({{6 * rank + 3}, {3}});
        all.push_back(trip.writer.Put(variable, true, 0.5));
        std::iota(all[0].begin(), all[0].end(), 10 * step + rank);
        all[1][0] = -1;
        all[1].at(1) += 20;
        SEE(all[1].size());
        TRY(all[1].at(4));
        trip.writer.EndStep();
    }
    trip.turn();
    variable = trip.in.InquireVariable<double>("x");
    variable.SetStepSelection({0, 2});
    SEE(fetch(trip.reader, variable));
    for (const auto &blocks : variable.AllStepsBlocksInfo())
        show_blocks(blocks);
}

static void memory() {
    Trip trip("memory.bp");
    auto field = trip.out.DefineVariable<int>("field", {2 * ranks, 3}, {2 * rank, 0}, {2, 3});
    vector<int> padded = ramp<int>(20, 100 * rank);
    field.SetMemorySelection({{1, 1}, {4, 5}});
    trip.writer.BeginStep();
    trip.writer.Put(field, padded.data());
    trip.writer.EndStep();
    field.SetMemorySelection();
    trip.writer.BeginStep();
    trip.writer.Put(field, padded.data());
    trip.writer.EndStep();
    trip.turn(Mode::Read);
    while (trip.reader.BeginStep() == StepStatus::OK) {
        field = trip.in.InquireVariable<int>("field");
        field.SetSelection({{0, 0}, field.Shape()});
        SEE(fetch(trip.reader, field));
        SEE(field.MinMax());
        vector<int> frame(12, -1);
        field.SetSelection({{0, 1}, {2, 2}});
        field.SetMemorySelection({{1, 1}, {3, 4}});
        trip.reader.Get(field, frame.data(), Mode::Sync);
        SEE(frame);
        field.SetMemorySelection();
        trip.reader.EndStep();
    }
}

static void attributes() {
    Trip trip("attributes.bp");
    IO io = trip.out;
    const string words[] = {"one", "two, too"};
    auto variable = io.DefineVariable<int>("x");
    auto title = io.DefineAttribute<string>("title", "run");
    io.DefineAttribute("words", words, 2);
    io.DefineAttribute("units", words[0], "x");
    io.DefineAttribute("scale", 0.25, "x", "::");
    if (engine_type == "BP5") // BP4 turns it into a value
        io.DefineAttribute("single", ramp<int>(1, 4).data(), 1);
    io.DefineAttribute("rank " + std::to_string(rank), int(rank));
    SEE(ToString(title));
    SEE(title.IsValue());
    TRY(io.DefineAttribute<string>("title", "run"));
    TRY(io.DefineAttribute<string>("title", "other"));
    TRY(io.DefineAttribute("units", 1, "missing"));
    for (int step = 0; step < 3; step++) {
        trip.writer.BeginStep();
        trip.writer.Put(variable, step);
        io.DefineAttribute("time", 0.5 * step, "", "/", true);
        io.DefineAttribute("since " + std::to_string(step), step);
        trip.writer.EndStep();
    }
    TRY(io.DefineAttribute("time", 1, "", "/", true));
    trip.turn(Mode::Read);
    io = trip.in;
    while (trip.reader.BeginStep() == StepStatus::OK) {
        if (engine_type == "BP5") // BP4 has the last value in every step
            SEE(io.InquireAttribute<double>("time").Data());
        if (engine_type == "BP5")
            SEE(io.AvailableAttributes());
        trip.reader.EndStep();
    }
    finish(trip.reader);
    io = declare(trip.adios, "again");
    trip.reader = io.Open(trip.path, Mode::ReadRandomAccess);
    for (const auto &entry : io.AvailableAttributes())
        SEE(entry);
    SEE(io.AvailableAttributes("x"));
    SEE(io.AvailableAttributes("x", "::", true));
    SEE(io.InquireAttribute<string>("words").Data());
    SEE(io.InquireAttribute<string>("units", "x").Name());
    if (engine_type == "BP5")
        SEE(io.InquireAttribute<int>("single").IsValue());
    SEE(io.AttributeType("x::scale"));
    SEE(bool(io.InquireAttribute<int>("title")));
    SEE(trip.out.RemoveAttribute("title"));
    SEE(trip.out.RemoveAttribute("title"));
    trip.out.RemoveAllAttributes();
    SEE(trip.out.AvailableAttributes());
}

static void append() {
    ADIOS adios = start();
    for (int run = 0; run < 3; run++) {
        IO io = declare(adios, "run " + std::to_string(run));
        auto x = io.DefineVariable<int>("x", {ranks}, {rank}, {1});
        Engine writer = io.Open("append.bp", Mode::Append);
        SEE(writer.OpenMode());
        for (int step = 0; step < 2; step++) {
            writer.BeginStep();
            SEE(writer.CurrentStep());
            writer.Put(x, 10 * run + step);
            writer.EndStep();
        }
        finish(writer);
    }
    IO io = declare(adios, "in");
    Engine reader = io.Open("append.bp", Mode::ReadRandomAccess);
    auto x = io.InquireVariable<int>("x");
    x.SetStepSelection({0, x.Steps()});
    SEE(fetch(reader, x));
    finish(reader);
}

static void operators() {
    Trip trip("operators.bp");
    Operator op = trip.adios.DefineOperator("packer", "bzip2", {{"blockSize100k", "3"}});
    SEE(op.Type());
    op.SetParameter("blockSize100k", "5");
    SEE(trip.adios.InquireOperator("packer").Parameters());
    SEE(bool(trip.adios.InquireOperator("missing")));
    TRY(trip.adios.DefineOperator("packer", "bzip2"));
    trip.out.AddOperation("early", "bzip2");
    vector<double> values = ramp<double>(4000, 0);
    for (double &value : values)
        value = std::sin(std::floor(value / 10));
    const char *const all[] = {"exact", "early", "lossy"};
    for (const char *name : all)
        trip.out.DefineVariable<double>(name, {4000 * ranks}, {4000 * rank}, {4000});
    auto exact = trip.out.InquireVariable<double>("exact");
    SEE(trip.out.InquireVariable<double>("early").Operations().at(0).Type());
    TRY(exact.AddOperation(Operator()));
    SEE(exact.AddOperation(op, {{"blockSize100k", "9"}}));
    SEE(exact.Operations().at(0).Type());
    SEE(exact.Operations().at(0).Parameters().begin()->second);
    exact.RemoveOperations();
    SEE(exact.Operations().size());
    exact.AddOperation(op);
    trip.out.InquireVariable<double>("lossy").AddOperation("zfp", {{"accuracy", "0.01"}});
    TRY(trip.adios.DefineOperator("unknown", "squeezer"));
    trip.writer.BeginStep();
    TRY(trip.writer.Put(exact));
    for (const char *name : all)
        trip.writer.Put<double>(name, values.data());
    trip.writer.EndStep();
    trip.turn();
    for (const char *name : all) {
        vector<double> read = trip.whole<double>(name);
        double error = 0;
        for (size_t i = 0; i < read.size(); i++)
            error = std::max(error, std::abs(read[i] - values[i % 4000]));
        seen << name << ' ' << read.size()
             << (error == 0      ? " exact"
                 : error <= 0.01 ? " near"
                                 : " far")
             << '\n';
    }
}

static void column_major() {
    Trip trip("columns.bp", ArrayOrdering::ColumnMajor);
    auto field = trip.out.DefineVariable<int>("field", {3, 2 * ranks}, {0, 2 * rank}, {3, 2});
    trip.writer.Put(field, ramp<int>(6, 10 * rank).data(), Mode::Sync);
    trip.turn();
    for (IO io : {trip.in, declare(trip.adios, "same", ArrayOrdering::ColumnMajor)}) {
        Engine reader =
            io.Name() == "in" ? trip.reader : io.Open(trip.path, Mode::ReadRandomAccess);
        field = io.InquireVariable<int>("field");
        SEE(field.Shape());
        SEE(fetch(reader, field));
        show_blocks(reader.BlocksInfo(field, 0));
        SEE(reader.BlocksInfo(field, 0).at(0).IsReverseDims);
        field.SetSelection({{1, 0}, {1, 2}});
        SEE(fetch(reader, field));
        if (io.Name() != "in")
            finish(reader);
    }
}

static void communicators() {
    if (!parallel)
        return;
    MPI_Comm passing;
    MPI_Comm_dup(MPI_COMM_WORLD, &passing);
    ADIOS adios(passing);
    MPI_Comm_free(&passing);
    IO io = declare(adios, "out");
    Engine own = io.Open("own" + std::to_string(rank) + ".bp", Mode::Write, MPI_COMM_SELF);
    own.Put(io.DefineVariable<int>("rank"), int(rank));
    finish(own);
    io = declare(adios, "in");
    Engine last = io.Open("own" + std::to_string(ranks - 1) + ".bp", Mode::ReadRandomAccess);
    SEE(fetch(last, io.InquireVariable<int>("rank")));
    finish(last);
}
