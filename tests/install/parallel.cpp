// Built against the installed libraries by scripts/check_install. Each rank stores its number.
#include <cstdio>

#include <stepwell_mpi.h>

static bool store(int32_t rank, uint64_t ranks, sw_error *error) {
    sw_definition numbers{};
    numbers.struct_size = sizeof numbers;
    numbers.name = "ranks";
    numbers.type = SW_INT32;
    numbers.ndim = 1;
    numbers.shape = &ranks;

    const uint64_t start = rank, count = 1;
    sw_block mine{};
    mine.struct_size = sizeof mine;
    mine.ndim = 1;
    mine.start = &start;
    mine.count = &count;

    sw_writer *writer = nullptr;
    if (sw_writer_open_mpi(MPI_COMM_WORLD, "installed.sw", SW_REPLACE, nullptr, &writer, error))
        return false;
    return sw_begin_step(writer, error) == SW_OK &&
           sw_write(writer, &numbers, &mine, &rank, sizeof rank, error) == SW_OK &&
           sw_end_step(writer, error) == SW_OK && sw_writer_close(writer, error) == SW_OK;
}

int main(int argc, char **argv) {
    int rank = 0, ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    sw_error error{};
    if (!store(rank, ranks, &error)) {
        std::fprintf(stderr, "%s\n", error.message);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}
