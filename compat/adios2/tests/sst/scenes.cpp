/* SST programs, each a writer and its readers in processes of their own.
 *
 *     scenes SCENE SECONDS
 *
 * They take turns by signal files. SECONDS is how long each turn then waits, for a library whose
 * messages may still be on their way. Each reader prints one line. */
#include <adios2.h>

#include <csignal>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <sys/wait.h>
#include <unistd.h>

namespace {

double settling;

void pause_for(double seconds) {
    usleep(static_cast<useconds_t>(seconds * 1e6));
}

void give(const std::string &signal) {
    pause_for(settling);
    std::ofstream file(signal);
}

void await(const std::string &signal) {
    while (access(signal.c_str(), F_OK) != 0)
        pause_for(0.002);
}

struct Side {
    adios2::ADIOS adios;
    adios2::IO io = adios.DeclareIO("io");
    adios2::Engine engine;

    Side(adios2::Mode mode, const adios2::Params &params) {
        io.SetEngine("SST");
        io.SetParameters(params);
        io.SetParameters({{"NetworkInterface", "lo"}, {"DataTransport", "WAN"}});
        engine = io.Open("live", mode);
    }
};

struct Writer : Side {
    std::vector<int> values;
    adios2::Variable<int> row;
    int step = 0;

    explicit Writer(const adios2::Params &params, size_t size = 30000)
        : Side(adios2::Mode::Write, params), values(size),
          row(io.DefineVariable<int>("row", {size}, {0}, {size})) {
    }

    void write(int count) {
        for (int end = step + count; step < end; step++) {
            engine.BeginStep();
            if (step == 0)
                io.DefineAttribute<std::string>("title", "sea");
            if (step % 4 == 0)
                io.DefineAttribute<int>("mark", step, "", "/", true);
            values.back() = step;
            engine.Put(row, values.data(), adios2::Mode::Sync);
            engine.EndStep();
        }
    }
};

/* For each step it notes the value, and the attributes. */
struct Reader : Side {
    std::string seen;

    explicit Reader(const adios2::Params &params = {}) : Side(adios2::Mode::Read, params) {
    }

    bool read(float timeout = -1) {
        adios2::StepStatus status = engine.BeginStep(adios2::StepMode::Read, timeout);
        if (status != adios2::StepStatus::OK) {
            seen += status == adios2::StepStatus::EndOfStream ? "end "
                    : status == adios2::StepStatus::NotReady  ? "early "
                                                              : "error ";
            return false;
        }
        adios2::Variable<int> row = io.InquireVariable<int>("row");
        int last = -1;
        row.SetSelection({{row.Shape()[0] - 1}, {1}});
        engine.Get(row, &last);
        adios2::Attribute<std::string> title = io.InquireAttribute<std::string>("title");
        adios2::Attribute<int> mark = io.InquireAttribute<int>("mark");
        std::string noted =
            (title ? title.Data()[0] : "") + (mark ? std::to_string(mark.Data()[0]) : "");
        engine.EndStep();
        seen += std::to_string(last) + ":" + noted + " ";
        return true;
    }

    void finish() {
        while (read())
            continue;
        std::cout << seen << std::endl;
        engine.Close();
    }
};

void start(const std::function<void()> &program) {
    if (fork() != 0)
        return;
    alarm(100);
    program();
    std::exit(0);
}

void slow_reader() {
    const adios2::Params params = {{"OpenTimeoutSecs", "1"}, {"QueueLimit", "1"}};
    start([&] {
        Writer writer(params);
        writer.write(3);
        writer.engine.Close();
    });
    start([&] {
        while (access("live", F_OK) != 0 && access("live.sst", F_OK) != 0)
            pause_for(0.01);
        Reader reader(params);
        pause_for(1.5);
        reader.finish();
    });
}

void late_reader() {
    start([] {
        Writer writer({{"RendezvousReaderCount", "0"},
                       {"ReserveQueueLimit", "2"},
                       {"FirstTimestepPrecious", "true"}});
        writer.write(7);
        give("written");
        /* Real SST lets a reader in only at the writer's next step. */
        if (settling > 0)
            pause_for(2 * settling);
        else
            await("opened");
        writer.write(2);
        writer.engine.Close();
    });
    start([] {
        await("written");
        Reader reader;
        give("opened");
        reader.finish();
    });
}

/* The reader is away for five steps, reads one, is away for five more, and reads the rest. */
void behind(const adios2::Params &for_writer, const adios2::Params &for_reader) {
    start([&] {
        Writer writer(for_writer);
        await("opened");
        writer.write(5);
        give("written");
        await("read");
        writer.write(5);
        give("written again");
        writer.engine.Close();
    });
    start([&] {
        Reader reader(for_reader);
        reader.read(0.01F);
        give("opened");
        await("written");
        reader.read();
        give("read");
        await("written again");
        reader.finish();
    });
}

void two_readers(const std::string &mode) {
    start([&] {
        Writer writer({{"RendezvousReaderCount", "2"}, {"StepDistributionMode", mode}});
        writer.write(6);
        give("written");
        await("second has read");
        writer.engine.Close();
    });
    start([] {
        Reader reader;
        await("written");
        reader.read();
        reader.read();
        give("first has read");
        await("second is done");
        reader.finish();
    });
    start([&] {
        Reader reader;
        await("first has read");
        for (int i = 0; i < (mode == "OnDemand" ? 4 : 1); i++)
            reader.read();
        give("second has read");
        reader.finish();
        give("second is done");
    });
}

void killed_writer() {
    start([] {
        Writer writer({});
        writer.write(1);
        await("read");
        _exit(0);
    });
    start([] {
        Reader reader;
        reader.read();
        give("read");
        reader.finish();
    });
}

void large_step() {
    start([] {
        Writer writer({}, 20000000);
        writer.write(1);
        writer.engine.Close();
    });
    start([] { Reader().finish(); });
}

void no_writer() {
    try {
        Reader reader(adios2::Params{{"OpenTimeoutSecs", "0"}});
    } catch (const std::exception &) {
        std::cout << "refused" << std::endl;
    }
}

} // namespace

int main(int, char **argv) {
    const std::map<std::string, std::function<void()>> scenes = {
        {"slow_reader", slow_reader},
        {"late_reader", late_reader},
        {"latest",
         [] {
             behind({}, {{"AlwaysProvideLatestTimestep", "true"}});
         }},
        {"discard",
         [] {
             behind({{"QueueLimit", "2"}, {"QueueFullPolicy", "Discard"}}, {});
         }},
        {"round_robin", [] { two_readers("RoundRobin"); }},
        {"on_demand", [] { two_readers("OnDemand"); }},
        {"killed_writer", killed_writer},
        {"large_step", large_step},
        {"no_writer", no_writer}};
    settling = std::stod(argv[2]);
    scenes.at(argv[1])();
    int failures = 0;
    for (int status = 0; wait(&status) > 0;)
        failures += status != 0;
    return failures;
}
