/* Scenarios about what programs get away with in ADIOS2. */
#pragma once

/* A reader opens a dataset that has no step yet, and keeps up with its writer. */
static void following() {
    Trip trip("new/folder/following.bp");
    barrier();
    trip.in.SetParameters("OpenTimeoutSecs=10.0");
    trip.reader = trip.in.Open(trip.path, Mode::Read);
    if (engine_type == "BP5") // BP4 would wait for ever
        SEE(trip.reader.BeginStep(StepMode::Read, 0));
    for (size_t step = 0; step < 3; step++) {
        string name = "x" + std::to_string(step);
        auto x = trip.out.DefineVariable<int>(name, {2 * ranks}, {2 * rank}, {2});
        trip.out.DefineAttribute(name + " note", step);
        trip.writer.BeginStep();
        trip.writer.Put(x, ramp<int>(2, 10 * step + 2 * rank).data(), Mode::Sync);
        trip.writer.EndStep();
        trip.adios.FlushAll();
        barrier();
        SEE(trip.reader.BeginStep());
        SEE(trip.in.AvailableVariables(true));
        SEE(trip.in.InquireAttribute<size_t>(name + " note").Data());
        x = trip.in.InquireVariable<int>(name);
        SEE(x.Steps());
        x.SetBlockSelection(rank);
        SEE(fetch(trip.reader, x));
        if (engine_type == "BP4") // BP5 tells the last box instead
            SEE(std::make_pair(x.Start(), x.Count()));
        trip.reader.EndStep();
        SEE(trip.reader.BeginStep(StepMode::Read, 0));
        barrier();
    }
    finish(trip.writer);
    SEE(trip.reader.BeginStep(StepMode::Read, 10));
}

/* BP4 lets a program select once, before the first step. */
static void selecting_once() {
    if (engine_type != "BP4")
        return;
    ADIOS adios = start();
    write_series(adios, "once.bp");
    IO io = declare(adios, "in");
    Engine reader = io.Open("once.bp", Mode::Read);
    auto field = io.InquireVariable<int>("field");
    field.SetSelection({{rank, 1}, {1, 2}});
    while (reader.BeginStep() == StepStatus::OK) {
        SEE(fetch(reader, field));
        SEE(fetch(reader, io.InquireVariable<int>("field")));
        reader.EndStep();
    }
    finish(reader);
}

/* One IO reads a dataset and writes another, with the reader's variables. */
static void copying() {
    ADIOS adios = start();
    write_series(adios, "original.bp");
    IO io = declare(adios, "both");
    Engine writer = io.Open("copy.bp", Mode::Write), reader = io.Open("original.bp", Mode::Read);
    auto extra = io.DefineVariable<int>("extra");
    while (reader.BeginStep() == StepStatus::OK) {
        auto field = io.InquireVariable<int>("field");
        field.SetSelection({{2 * rank, 0}, {2, 3}});
        vector<int> values = fetch(reader, field);
        reader.EndStep();
        writer.BeginStep();
        writer.Put<int>("field", values.data());
        writer.Put(extra, 7);
        writer.EndStep();
    }
    finish(writer);
    finish(reader);
    io = declare(adios, "in");
    reader = io.Open("copy.bp", Mode::ReadRandomAccess);
    SEE(io.AvailableVariables(true));
    auto field = io.InquireVariable<int>("field");
    field.SetStepSelection({0, 4});
    SEE(fetch(reader, field));
    finish(reader);
}

/* One IO writes a file for each output, and then reads them. */
static void reuse() {
    ADIOS adios = start();
    IO io = declare(adios, "io");
    auto x = io.DefineVariable<int>("x", {ranks}, {rank}, {1});
    io.DefineAttribute<string>("title", "all files");
    io.DefineAttribute<string>("units", "m", "x");
    const char *const paths[] = {"first.bp", "second.bp", "first.bp"};
    int number = 0;
    for (const char *path : paths) {
        Engine writer = io.Open(path, Mode::Write);
        writer.Put(x, ++number);
        finish(writer);
    }
    for (const char *path : paths) {
        io.RemoveAllVariables();
        io.RemoveAllAttributes();
        Engine reader = io.Open(path, Mode::ReadRandomAccess);
        SEE(reader.Steps());
        SEE(fetch(reader, io.InquireVariable<int>("x")));
        if (engine_type == "BP4") // BP5 writes an attribute into one file only
            SEE(io.AvailableAttributes());
        finish(reader);
    }
}

static void never_closed() {
    for (int steps : {0, 2}) {
        {
            ADIOS adios = start();
            IO io = declare(adios, "out");
            Engine writer = io.Open("open.bp", Mode::Write);
            auto x = io.DefineVariable<int>("x", {ranks}, {rank}, {1});
            for (int step = 0; step < steps; step++) {
                writer.BeginStep();
                writer.Put(x, step);
                writer.EndStep();
            }
        }
        barrier();
    }
    ADIOS adios = start();
    IO io = declare(adios, "in");
    Engine reader = io.Open("open.bp", Mode::ReadRandomAccess);
    SEE(reader.Steps());
}

/* Some ranks put nothing, an empty block, or names of their own. */
static void idle_ranks() {
    Trip trip("idle.bp");
    string own = "rank " + std::to_string(rank);
    auto x = trip.out.DefineVariable<int>("x", {ranks, 2});
    auto each = trip.out.DefineVariable<int>("each", {LocalValueDim});
    auto local = trip.out.DefineVariable<int>("local", {}, {}, {1});
    auto mine = trip.out.DefineVariable<int>(own);
    trip.out.DefineAttribute("about", own, own);
    for (size_t step = 0; step < 2; step++) {
        trip.writer.BeginStep();
        x.SetSelection({{2 * rank + 9, 0}, {0, 2}});
        trip.writer.Put(x, static_cast<const int *>(nullptr), Mode::Sync);
        trip.writer.PerformDataWrite();
        if (rank == step % ranks) {
            x.SetSelection({{0, 0}, {ranks, 2}});
            trip.writer.Put(x, ramp<int>(2 * ranks, step + 1).data(), Mode::Sync);
            trip.writer.Put(mine, 5);
        }
        trip.writer.Put(each, int(rank + 10 * step));
        local.SetSelection({{}, {(rank + step) % 2}});
        trip.writer.Put(local, ramp<int>(1, rank).data(), Mode::Sync);
        trip.writer.EndStep();
    }
    trip.turn(Mode::Read);
    while (trip.reader.BeginStep() == StepStatus::OK) {
        SEE(trip.in.AvailableVariables(true));
        SEE(trip.whole<int>("x"));
        x = trip.in.InquireVariable<int>("x");
        SEE(trip.reader.BlocksInfo(x, trip.reader.CurrentStep()).size());
        x.SetSelection({{ranks, 0}, {0, 2}});
        SEE(fetch(trip.reader, x));
        local = trip.in.InquireVariable<int>("local");
        for (const auto &block : trip.reader.BlocksInfo(local, trip.reader.CurrentStep()))
            SEE(block.Count.empty() ? 0 : block.Count[0]); // BP4 has no count for an empty one
        if (trip.in.InquireVariable<int>(own))
            SEE(trip.in.InquireAttribute<string>("about", own).Data());
        if (engine_type == "BP5") { // BP4 keeps selections from step to step
            vector<int> all;
            each = trip.in.InquireVariable<int>("each");
            trip.reader.Get(each, all);
            SEE(all);
            each.SetBlockSelection(ranks - 1);
            trip.reader.Get(each, all.data());
            SEE(all);
        }
        trip.reader.EndStep();
    }
}

static void put_numbered(IO io, Engine writer, size_t count) {
    for (size_t i = 0; i < count; i++) {
        writer.BeginStep();
        io.DefineAttribute("a" + std::to_string(writer.CurrentStep()), writer.CurrentStep());
        writer.Put<size_t>("x", 10 * writer.CurrentStep() + i);
        writer.EndStep();
    }
    finish(writer);
}

static void see_numbered(IO io, const string &path) {
    Engine reader = io.Open(path, Mode::ReadRandomAccess);
    auto x = io.InquireVariable<size_t>("x");
    x.SetStepSelection({0, reader.Steps()});
    SEE(fetch(reader, x));
    SEE(io.InquireAttribute<size_t>("a1").Data());
    finish(reader);
}

/* BP4 ignores the parameter. */
static void flattened() {
    ADIOS adios = start();
    IO io = declare(adios, "out");
    io.SetParameter("FlattenSteps", "on");
    auto x = io.DefineVariable<size_t>("x", {3 * ranks});
    Engine writer = io.Open("flat.bp", Mode::Write);
    for (size_t step = 0; step < 3; step++) {
        writer.BeginStep();
        SEE(writer.CurrentStep());
        io.DefineAttribute("last", step, "", "/", true);
        x.SetSelection({{3 * rank + step}, {1}});
        writer.Put(x, 10 * rank + step);
        writer.EndStep();
    }
    finish(writer);
    io = declare(adios, "in");
    Engine reader = io.Open("flat.bp", Mode::ReadRandomAccess);
    SEE(reader.Steps());
    if (engine_type == "BP5")
        SEE(fetch(reader, io.InquireVariable<size_t>("x")));
    SEE(io.InquireAttribute<size_t>("last").Data());
    finish(reader);
}

/* BP4 lacks the parameters of these two. */
static void restart() {
    if (engine_type != "BP5")
        return;
    for (const char *kept : {"0", "1", "5", "-1", "-2", "-9"}) {
        ADIOS adios = start();
        IO io = declare(adios, "out");
        io.DefineVariable<size_t>("x", {ranks}, {rank}, {1});
        put_numbered(io, io.Open("restart.bp", Mode::Write), 3);
        io.SetParameter("AppendAfterSteps", kept);
        put_numbered(io, io.Open("restart.bp", Mode::Append), 2);
        see_numbered(declare(adios, "in"), "restart.bp");
    }
}

static void chosen_steps() {
    if (engine_type != "BP5")
        return;
    ADIOS adios = start();
    IO io = declare(adios, "out");
    io.DefineVariable<size_t>("x", {ranks}, {rank}, {1});
    put_numbered(io, io.Open("chosen.bp", Mode::Write), 8);
    for (string choice : {"1:5:2", "1:n:3 0:n:6", "1 4"}) {
        io = declare(adios, choice);
        io.SetParameter("SelectSteps", choice);
        see_numbered(io, "chosen.bp");
        io = declare(adios, "in order " + choice);
        io.SetParameter("selectsteps", choice);
        Engine reader = io.Open("chosen.bp", Mode::Read);
        while (reader.BeginStep() == StepStatus::OK) {
            SEE(std::make_pair(reader.CurrentStep(),
                               fetch(reader, io.InquireVariable<size_t>("x"))));
            reader.EndStep();
        }
        finish(reader);
    }
}

/* No setting changes what is read, and programs give readers those of writers too. */
static void tuning() {
    for (const char *list :
         {"AggregationType=TwoLevelShm, AsyncWrite=Guided", "AsyncWrite=Naive, NumAggregators=0",
          "AggregationType=DataSizeBased, NumSubFiles=7, EnableWriterRerouting=false",
          "NumAggregators=5, Threads=1, verbose=0", "AggregatorRatio=1, Threads=2, Profile=OFF",
          "FlushStepsCount=1, CollectiveMetadata=On, ProfileUnits=Microseconds",
          "StripeSize=9999, BufferChunkSize=7111, DirectIOAlignOffset=4096, StatsLevel=0",
          "MaxBufferSize=20Mb, InitialBufferSize=1Mb, BufferGrowthFactor=2, SubStreams=1"}) {
        ADIOS adios = start();
        IO out = declare(adios, "out"), in = declare(adios, "in");
        for (IO io : {out, in}) {
            io.SetParameters(string(list));
            io.AddTransport("file");
        }
        out.DefineVariable<size_t>("x", {ranks}, {rank}, {1});
        put_numbered(out, out.Open("tuned.bp", Mode::Write), 3);
        see_numbered(in, "tuned.bp");
    }
    ADIOS adios = start();
    IO io = adios.DeclareIO("nowhere");
    io.SetEngine("BP3");
    io.AddTransport("file", {{"Library", "null"}});
    io.DefineVariable<size_t>("x", {ranks}, {rank}, {1});
    TRY(put_numbered(io, io.Open("nowhere.bp", Mode::Write), 2));
}

static void out_of_order() {
    ADIOS adios = start();
    write_series(adios, "order.bp");
    IO io = declare(adios, "in");
    io.SetParameter("StreamReader", "true");
    Engine reader = io.Open("order.bp", Mode::Read);
    if (engine_type == "BP4") // BP5 ends the program
        SEE(bool(io.InquireVariable<int>("field")));
    TRY(reader.EndStep());
    reader.BeginStep();
    TRY(reader.BeginStep());
    vector<double> time;
    reader.Get("time", time);
    finish(reader);
    SEE(time);

    io = declare(adios, "again");
    reader = io.Open("order.bp", Mode::ReadRandomAccess);
    TRY(reader.EndStep());
    auto field = io.InquireVariable<int>("field");
    vector<int> values(100);
    field.SetStepSelection({2, 3});
    TRY(reader.Get(field, values.data()));
    finish(reader);
}
