/* Two ways for many ranks to write one HDF5 file, and the hdf5 engine, which takes the second:
 *
 *     collective  every rank creates each dataset and writes its part through MPI-IO
 *     funnel      rank 0 alone has the file, and the others send it their parts in pieces
 *
 * Usage: mpirun -n RANKS hdf5_funnel FOLDER
 * It prints the median steps per second. Every step has a group of its own and is flushed, except
 * in the column "unflushed": a flush through MPI-IO is also an fsync. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <stepwell_mpi.h>

#define PIECE_ELEMENTS ((hsize_t)1 << 17)
#define CHUNK_ELEMENTS ((hsize_t)1 << 16)
#define ROUNDS 5

typedef struct workload {
    const char *title;
    int steps, variables;
    hsize_t elements; /* doubles in each rank's block */
} workload;

typedef enum method {
    COLLECTIVE,
    UNFLUSHED,
    FUNNEL,
    ENGINE,
    METHODS
} method;

static int rank, ranks;
static char path[4096];
static double *block, *piece;

static hid_t must(hid_t result) {
    if (result < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return result;
}

static hsize_t least(hsize_t a, hsize_t b) {
    return a < b ? a : b;
}

static hid_t create_dataset(hid_t group, int variable, hsize_t elements, bool checksummed) {
    char name[16];
    (void)snprintf(name, sizeof name, "v%d", variable);
    hid_t space = must(H5Screate_simple(1, &(hsize_t){elements * (hsize_t)ranks}, NULL));
    hid_t options = must(H5Pcreate(H5P_DATASET_CREATE));
    if (checksummed) {
        must(H5Pset_chunk(options, 1, &(hsize_t){least(elements, CHUNK_ELEMENTS)}));
        must(H5Pset_fletcher32(options));
    }
    hid_t dataset =
        must(H5Dcreate2(group, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, options, H5P_DEFAULT));
    must(H5Pclose(options));
    must(H5Sclose(space));
    return dataset;
}

static void write_part(hid_t dataset, hid_t transfer, hsize_t start, hsize_t count,
                       const double *data) {
    hid_t memory = must(H5Screate_simple(1, &count, NULL));
    hid_t space = must(H5Dget_space(dataset));
    must(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &count, NULL));
    must(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, transfer, data));
    must(H5Sclose(space));
    must(H5Sclose(memory));
}

static void funnel_variable(hid_t dataset, hsize_t elements) {
    if (rank == 0)
        write_part(dataset, H5P_DEFAULT, 0, elements, block);
    for (int from = 1; from < ranks; from++)
        for (hsize_t done = 0; done < elements; done += PIECE_ELEMENTS) {
            hsize_t count = least(elements - done, PIECE_ELEMENTS);
            if (rank == from)
                MPI_Ssend(block + done, (int)count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
            if (rank != 0)
                continue;
            MPI_Recv(piece, (int)count, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            write_part(dataset, H5P_DEFAULT, (hsize_t)from * elements + done, count, piece);
        }
}

static void run_hdf5(const workload *work, method way, bool checksummed) {
    bool has_file = way != FUNNEL || rank == 0;
    hid_t access = must(H5Pcreate(H5P_FILE_ACCESS));
    hid_t transfer = must(H5Pcreate(H5P_DATASET_XFER));
    must(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
    if (way != FUNNEL)
        must(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    hid_t file = has_file ? must(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access)) : 0;
    for (int step = 0; step < work->steps; step++) {
        char name[32];
        (void)snprintf(name, sizeof name, "Step%d", step);
        hid_t group =
            file ? must(H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)) : 0;
        for (int variable = 0; variable < work->variables; variable++) {
            hid_t dataset = file ? create_dataset(group, variable, work->elements, checksummed) : 0;
            if (way == FUNNEL)
                funnel_variable(dataset, work->elements);
            else
                write_part(dataset, transfer, (hsize_t)rank * work->elements, work->elements,
                           block);
            must(file ? H5Dclose(dataset) : 0);
        }
        must(file ? H5Gclose(group) : 0);
        must(file && way != UNFLUSHED ? H5Fflush(file, H5F_SCOPE_LOCAL) : 0);
    }
    must(file ? H5Fclose(file) : 0);
    must(H5Pclose(transfer));
    must(H5Pclose(access));
}

static void check(sw_status status, const sw_error *error) {
    if (status == SW_OK)
        return;
    (void)fprintf(stderr, "%s\n", error->message);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void run_engine(const workload *work) {
    sw_error error;
    sw_writer *writer;
    sw_options options = {SW_SIZED(sw_options),
                          .params = "{\"engine\":\"hdf5\",\"sync\":\"none\"}"};
    uint64_t count = work->elements, start = count * (uint64_t)rank,
             shape = count * (uint64_t)ranks;
    char name[16];
    sw_definition array = {SW_SIZED(sw_definition), name, SW_FLOAT64, .ndim = 1, .shape = &shape};
    sw_block part = {SW_SIZED(sw_block), .ndim = 1, .start = &start, .count = &count};
    check(sw_writer_open_mpi(MPI_COMM_WORLD, path, SW_REPLACE, &options, &writer, &error), &error);
    for (int step = 0; step < work->steps; step++) {
        check(sw_begin_step(writer, &error), &error);
        for (int variable = 0; variable < work->variables; variable++) {
            (void)snprintf(name, sizeof name, "v%d", variable);
            check(sw_write(writer, &array, &part, block, count * sizeof *block, &error), &error);
        }
        check(sw_end_step(writer, &error), &error);
    }
    check(sw_writer_close(writer, &error), &error);
}

static double steps_per_second(const workload *work, method way, bool checksummed) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    if (way == ENGINE)
        run_engine(work);
    else
        run_hdf5(work, way, checksummed);
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = MPI_Wtime() - start;
    must(rank == 0 ? remove(path) : 0);
    return work->steps / seconds;
}

static int compare(const void *one, const void *other) {
    double a = *(const double *)one, b = *(const double *)other;
    return (a > b) - (a < b);
}

static void measure(const workload *work, bool checksummed) {
    double rates[METHODS][ROUNDS];
    method end = checksummed ? METHODS : ENGINE; /* the engine always has checksums */
    for (int round = 0; round < ROUNDS; round++)
        for (method way = 0; way < end; way++)
            rates[way][round] = steps_per_second(work, way, checksummed);
    if (rank != 0)
        return;
    printf("%-14s %-9s", work->title, checksummed ? "yes" : "no");
    for (method way = 0; way < end; way++) {
        qsort(rates[way], ROUNDS, sizeof(double), compare);
        printf(" %10.1f", rates[way][ROUNDS / 2]);
    }
    printf("\n");
}

int main(int argc, char **argv) {
    static const workload workloads[] = {
        {"10 x 1 KiB", 100, 10, 128},
        {"1 x 384 KiB", 100, 1, 49152},
        {"4 x 8 MiB", 4, 4, 1 << 20},
    };
    if (argc != 2 || snprintf(path, sizeof path, "%s/funnel.h5", argv[1]) >= (int)sizeof path) {
        (void)fprintf(stderr, "usage: mpirun -n RANKS hdf5_funnel FOLDER\n");
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    static double values[1 << 20], received[PIECE_ELEMENTS];
    block = values;
    piece = received;
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = (double)i + rank;
    if (rank == 0)
        printf("%-14s %-9s %10s %10s %10s %10s\n", "each rank", "checksums", "collective",
               "unflushed", "funnel", "engine");
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        measure(&workloads[i], false);
        measure(&workloads[i], true);
    }
    MPI_Finalize();
    return 0;
}
