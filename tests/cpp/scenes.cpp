/* Programs that test_scenes.py runs, and judges by their output, their end and their datasets.
 * Usage: scenes NAME. Those whose names start with "mpi_" need several ranks. */
#include <csignal>
#include <map>

#include <sys/resource.h>

#include "check.hpp"
#include "particle.hpp"

/* After stepwell.hpp, since the example has the other order. */
#include <stepwell_mpi.h>

namespace {

int rank, ranks;

enum class Plain : std::uint16_t {
    one = 1,
    two = 2
};

/* Calls visit(name, values) for each type. test_scenes.py has the same values. */
template <class Visit> void each_type(Visit visit) {
    const auto limits = [&](const char *name, auto zero) {
        using Limits = std::numeric_limits<decltype(zero)>;
        visit(name, std::vector<decltype(zero)>{Limits::lowest(), Limits::max()});
    };
    limits("bool", false);
    limits("signed char", static_cast<signed char>(0));
    limits("unsigned char", static_cast<unsigned char>(0));
    limits("short", short{});
    limits("char16_t", char16_t{});
    limits("int", 0);
    limits("char32_t", char32_t{});
    limits("long", 0L);
    limits("long long", 0LL);
    limits("size_t", std::size_t{});
    limits("float", 0.0F);
    limits("double", 0.0);
    limits("long double", 0.0L);
    visit("char", std::vector<char>{'a', '\xff'});
    visit("byte", std::vector<std::byte>{std::byte{1}, std::byte{255}});
    visit("complex float", std::vector<std::complex<float>>{{1, 2}, {3, -4}});
    visit("complex double", std::vector<std::complex<double>>{{1, 2}, {3, -4}});
    visit("complex long double", std::vector<std::complex<long double>>{{1, 2}, {3, -4}});
    visit("string", std::vector<std::string>{"", "\xcf\x88"});
    visit("plain enum", std::vector<Plain>{Plain::one, Plain::two});
    visit("enum", std::vector<Charge>{Charge::negative, Charge::positive});
    visit("record", std::vector<Particle>{particle(1), particle(2)});
}

void write_types() {
    sw::Writer out("data.sw");
    out.step([&] {
        each_type([&](const char *name, const auto &values) {
            out.write(name, values);
            out.set_attribute(name, values);
        });
    });
}

void read_types() {
    const sw::Reader in("data.sw");
    each_type([&](const char *name, const auto &values) {
        using T = typename std::decay_t<decltype(values)>::value_type;
        check(in[name].read<T>() == values && in.attributes().read<T>(name) == values, name, 0);
        (void)std::printf("%s\n", name);
    });
}

void add_step(sw::Writer &out) {
    out.step([&] { out.write("rank", rank, ranks, {rank, 1}); });
}

/* A writer with a step that is still to be committed, after which no file can grow. */
sw::Writer doomed() {
    sw::Writer out("data.sw", SW_REPLACE, {R"({"commit_every": 9})"});
    out.step([&] { out.write("x", 1); });
    const rlimit nothing{0, 0};
    CHECK(std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &nothing) == 0);
    return out;
}

void failure_in_close() {
    THROWS(SW_E_IO, "File too large", doomed().close());
}

void failure_in_step() {
    sw::Writer out = doomed();
    THROWS(SW_E_IO, "File too large", for (int i = 0; i < 9; i++) out.step([] {}));
}

void failure_in_destructor() {
    doomed();
}

void failure_while_unwinding() {
    THROWS(SW_E_GAP, "own", const sw::Writer out = doomed(); throw sw::Error(SW_E_GAP, "own"));
}

void step_never_ended() {
    sw::Writer("data.sw").begin_step();
}

/* Each way of leaving a step on rank 1 alone, with good steps between. */
void mpi_cancelled_steps() {
    sw::Writer out(MPI_COMM_WORLD, "data.sw");
    const auto spoil = [&](const char *words, const std::function<void()> &fail) {
        const auto step = [&] {
            out.step([&] {
                out.write("spoilt", 1);
                if (rank == 1)
                    fail();
            });
        };
        if (rank != 1)
            CHECK(THROWS(SW_E_CANCELLED, words, step()).rank() == 1);
        else
            try {
                step();
                CHECK(false);
            } catch (const sw::Error &error) {
                CHECK(error.status() == SW_E_ARGUMENT && error.rank() == 1);
            } catch (const std::domain_error &) {
            } catch (int) {
            }
        add_step(out);
    };
    spoil("diverged", [] { throw std::domain_error("diverged"); });
    spoil("an exception", [] { throw 1; });
    spoil("the buffer must have", [&] { out.write("x", std::vector<int>(2), 3); });
    out.close();
    CHECK(sw::Reader(MPI_COMM_WORLD, "data.sw")["rank"].value<int>(rank) == rank);
}

/* An exception on rank 1 destroys its writer: inside a step, and then between two. */
void mpi_destroyed_writer() {
    for (const bool inside : {true, false}) {
        const sw_status status = rank == 1 ? SW_E_GAP : inside ? SW_E_CANCELLED : SW_E_MISMATCH;
        THROWS(status, "", {
            sw::Writer out(MPI_COMM_WORLD, "data.sw", SW_APPEND);
            add_step(out);
            if (rank == 1 && inside)
                out.begin_step();
            if (rank == 1)
                throw sw::Error(SW_E_GAP, "own");
            add_step(out);
        });
    }
}

/* Rank 1 throws, while the others wait for it in a call of the program's own. */
void desert(bool inside) {
    sw::Options options;
    options.unwind_timeout = 0.2;
    const auto work = [] {
        if (rank == 1)
            throw sw::Error(SW_E_GAP, "diverged");
        MPI_Barrier(MPI_COMM_WORLD);
    };
    THROWS(SW_E_GAP, "", {
        sw::Writer out(MPI_COMM_WORLD, "data.sw", SW_REPLACE, options);
        add_step(out);
        inside ? out.step(work) : work();
    });
}

/* Rank 1 throws, while the others wait in the first of two writers. Its handler ends the job. */
void desert_two_writers(double timeout, bool inside) try {
    sw::Options options;
    options.unwind_timeout = timeout;
    sw::Writer out(MPI_COMM_WORLD, "data.sw", SW_REPLACE, options);
    const sw::Writer checkpoints(MPI_COMM_WORLD, "checkpoints.sw", SW_REPLACE, options);
    const auto work = [] {
        if (rank == 1)
            throw std::domain_error("diverged");
    };
    add_step(out);
    if (!inside)
        work();
    out.step(work);
} catch (const std::domain_error &error) {
    (void)std::fprintf(stderr, "caught: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

void mpi_closed_too_late() {
    const sw::Writer out(MPI_COMM_WORLD, "data.sw");
    MPI_Finalize();
}

/* Rank 0 streams 100 steps to rank 1, which is busy until step `late` has been written. */
void stream(int late) {
    const sw::Options options{R"({"engine": "stream",
        "engine_options": {"queue_steps": 1, "queue_full": "discard", "timeout": 20}})"};
    if (rank == 0) {
        sw::Writer out(MPI_COMM_SELF, "stream.sw", SW_REPLACE, options);
        for (int i = 0; i < 100; i++) {
            out.step([&] { out.write("n", i); });
            if (i == late)
                MPI_Barrier(MPI_COMM_WORLD);
            if (i >= late)
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        out.close();
        return;
    }
    sw::Reader in(MPI_COMM_SELF, "stream.sw", options);
    MPI_Barrier(MPI_COMM_WORLD);
    for (const sw::Step &step : in.follow(20)) {
        CHECK(static_cast<std::uint64_t>(step["n"].value<int>()) == step.index());
        (void)std::printf("%d\n", step["n"].value<int>());
    }
}

} // namespace

int main(int argc, char **argv) try {
    const std::map<std::string, void (*)()> scenes{
        {"write_types", write_types},
        {"read_types", read_types},
        {"failure_in_close", failure_in_close},
        {"failure_in_step", failure_in_step},
        {"failure_in_destructor", failure_in_destructor},
        {"failure_while_unwinding", failure_while_unwinding},
        {"step_never_ended", step_never_ended},
        {"mpi_cancelled_steps", mpi_cancelled_steps},
        {"mpi_destroyed_writer", mpi_destroyed_writer},
        {"mpi_deserted_step", [] { desert(true); }},
        {"mpi_deserted_writer", [] { desert(false); }},
        {"mpi_two_writers", [] { desert_two_writers(0.2, false); }},
        {"mpi_abandoned_writers", [] { desert_two_writers(0, false); }},
        {"mpi_abandoned_step", [] { desert_two_writers(0, true); }},
        {"mpi_closed_too_late", mpi_closed_too_late},
        {"mpi_stream_with_gap", [] { stream(30); }},
        {"mpi_stream_cut_short", [] { stream(99); }}};
    CHECK(argc == 2);
    const rlimit no_core{0, 0};
    CHECK(setrlimit(RLIMIT_CORE, &no_core) == 0);
    const std::string name = argv[1];
    const bool parallel = name.substr(0, 4) == "mpi_";
    if (parallel) {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    }
    scenes.at(name)();
    return parallel ? MPI_Finalize() : 0;
} catch (const std::exception &error) {
    check(false, error.what(), 0);
}
