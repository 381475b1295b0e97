/* Uses the C++ API as programs do, and writes all that it sees to seen.RANK.
 * Usage: scenarios ENGINE serial|mpi [SCENARIO] */
#include "see.hpp"

#include <algorithm>
#include <cstring>

static string engine_type;
static bool parallel = false;
static size_t rank = 0, ranks = 1;

static ADIOS start(const string &config = "") {
    return parallel ? ADIOS(config, MPI_COMM_WORLD) : ADIOS(config);
}

static IO declare(ADIOS &adios, const string &name, ArrayOrdering order = ArrayOrdering::Auto) {
    IO io = adios.DeclareIO(name, order);
    io.SetEngine(engine_type);
    return io;
}

static void barrier() {
    if (parallel)
        MPI_Barrier(MPI_COMM_WORLD);
}

/* A close returns on some ranks before the others have finished the files. */
static void finish(Engine &engine) {
    engine.Close();
    barrier();
}

template <class Info> void show_blocks(const vector<Info> &blocks) {
    for (const Info &block : blocks) {
        if (engine_type == "BP5") // BP4 tells the number of a file instead
            seen << "  writer " << block.WriterID;
        seen << "  block " << block.BlockID << ": " << block.Start << block.Count << ' ';
        show(block.IsValue ? std::make_pair(block.Value, block.Value)
                           : std::make_pair(block.Min, block.Max));
        seen << std::endl;
    }
}

template <class Any> void describe(Any variable) {
    SEE(ToString(variable));
    SEE(variable.ShapeID());
    SEE(variable.Shape());
    SEE(variable.Start());
    SEE(variable.Count());
    SEE(variable.SelectionSize());
}

#include "definitions.hpp"
#include "reading.hpp"
#include "writing.hpp"
/* These use what is above. */
#include "habits.hpp"
#include "random.hpp"

static void run(const char *name, void scenario()) {
    seen << "== " << name << std::endl;
    try {
        scenario();
        seen << "finished" << std::endl;
    } catch (const std::exception &error) {
        seen << "failed: " << error.what() << std::endl;
        if (parallel) // the others would wait for ever
            MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape)
    engine_type = argv[1];
    parallel = string(argv[2]) == "mpi";
    if (parallel) {
        int own, all;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &own);
        MPI_Comm_size(MPI_COMM_WORLD, &all);
        rank = own;
        ranks = all;
    }
    seen.open("seen." + std::to_string(rank));
#define RUN(scenario)                                                                              \
    if (argc < 4 || !strcmp(argv[3], #scenario))                                                   \
        run(#scenario, scenario);
    RUN(layouts)
    RUN(names)
    RUN(settings)
    RUN(config_file)
    RUN(definitions)
    RUN(types)
    RUN(kinds)
    RUN(shapes)
    RUN(deferred)
    RUN(spans)
    RUN(memory)
    RUN(attributes)
    RUN(append)
    RUN(operators)
    RUN(column_major)
    RUN(streaming)
    RUN(random_access)
    RUN(selections)
    RUN(untyped)
    RUN(groups)
    RUN(file_streams)
    RUN(mistakes)
    RUN(communicators)
    RUN(following)
    RUN(selecting_once)
    RUN(copying)
    RUN(reuse)
    RUN(never_closed)
    RUN(idle_ranks)
    RUN(flattened)
    RUN(restart)
    RUN(chosen_steps)
    RUN(tuning)
    RUN(out_of_order)
    RUN(random_programs)
    /* Many programs let these outlive MPI. */
    ADIOS adios = start();
    write_series(adios, "last.bp");
    declare(adios, "in").Open("last.bp", Mode::Read).BeginStep();
    if (parallel)
        MPI_Finalize();
}
