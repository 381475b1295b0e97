/* Heat spreading through a plate whose top edge is kept hot. Each rank computes some of the rows.
 *
 *     cc heat.c -o heat $(pkg-config --cflags --libs stepwell-mpi)
 *     mpirun -n 4 ./heat --steps 50 plate.sw [io.json]
 *     mpirun -n 3 ./heat --steps 80 --restart plate.sw [io.json]
 *
 * A restart continues from the last whole step, also after a kill and on another number of ranks,
 * and gives the same bits as an unbroken run.
 */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <stepwell_mpi.h>

#include "own_ranks.h"

#define HOT 400.0
#define COLD 280.0
#define DIFFUSION 0.125 /* per iteration; at most 0.25 is stable */
#define ITERATIONS_PER_STEP 20
#define LARGEST_NUMBER 100000000

static MPI_Comm comm;
static int rank, ranks;
static sw_error error;

static _Noreturn void die(const char *message) {
    (void)fprintf(stderr, "heat: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(sw_status status) {
    if (status != SW_OK)
        die(error.message);
}

/* ---- The simulation ---- */

/* This rank's rows, inside a border of ghost cells one wide. */
typedef struct plate {
    uint64_t shape[2]; /* of the whole plate */
    uint64_t start[2], count[2];
    uint64_t padded[2];
    size_t size; /* of each array, in bytes */
    double *now, *next;
    int64_t iteration;
} plate;

static plate cold_plate(uint64_t rows, uint64_t columns) {
    if (rows < (uint64_t)ranks)
        die("each rank needs at least one row");
    plate p = {.shape = {rows, columns}, .count = {0, columns}};
    check(sw_split(rows, ranks, rank, &p.start[0], &p.count[0], &error));
    p.padded[0] = p.count[0] + 2;
    p.padded[1] = columns + 2;
    p.size = p.padded[0] * p.padded[1] * sizeof(double);
    p.now = malloc(p.size);
    p.next = malloc(p.size);
    if (!p.now || !p.next)
        die("out of memory");
    for (size_t i = 0; i < p.padded[0] * p.padded[1]; i++)
        p.now[i] = p.next[i] = rank == 0 && i < p.padded[1] ? HOT : COLD;
    return p;
}

static double *row_of(const plate *p, uint64_t padded_row) {
    return p->now + padded_row * p->padded[1];
}

static void exchange_ghost_rows(const plate *p) {
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
    int width = (int)p->padded[1];
    MPI_Sendrecv(row_of(p, 1), width, MPI_DOUBLE, above, 0, row_of(p, p->count[0] + 1), width,
                 MPI_DOUBLE, below, 0, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(row_of(p, p->count[0]), width, MPI_DOUBLE, below, 0, row_of(p, 0), width,
                 MPI_DOUBLE, above, 0, comm, MPI_STATUS_IGNORE);
}

static void iterate(plate *p) {
    exchange_ghost_rows(p);
    const size_t width = p->padded[1];
    double *t = p->now;
    for (size_t row = 1; row <= p->count[0]; row++)
        for (size_t i = row * width + 1; i <= row * width + p->count[1]; i++)
            p->next[i] =
                t[i] + DIFFUSION * (t[i - width] + t[i + width] + t[i - 1] + t[i + 1] - 4 * t[i]);
    p->now = p->next;
    p->next = t;
    p->iteration++;
}

/* ---- Input and output ---- */

/* The plate as of the last step. */
static plate restored_plate(const char *path, const sw_options *options) {
    sw_reader *reader;
    sw_array *array;
    check(sw_reader_open_mpi(comm, path, options, &reader, &error));
    check(sw_array_open(reader, SW_NEWEST, "T", &array, &error));
    const sw_array_info *info = sw_array_describe(array);
    if (info->layout != SW_GLOBAL || info->ndim != 2 || info->shape[0] > LARGEST_NUMBER ||
        info->shape[1] > LARGEST_NUMBER)
        die("T is not a plate");
    plate p = cold_plate(info->shape[0], info->shape[1]);
    check(sw_read(reader, info->step, "iteration", NULL, SW_INT64, &p.iteration, sizeof p.iteration,
                  &error));

    double *rows = malloc(p.size);
    if (!rows)
        die("out of memory");
    sw_selection mine = {SW_SIZED(sw_selection), .ndim = 2, .start = p.start, .count = p.count};
    check(sw_get(array, &mine, SW_FLOAT64, rows, p.size, &error));
    for (uint64_t row = 0; row < p.count[0]; row++)
        memcpy(row_of(&p, row + 1) + 1, rows + row * p.count[1], p.count[1] * sizeof(double));
    free(rows);
    sw_array_close(array);
    sw_reader_close(reader);
    return p;
}

static void set_text(sw_writer *writer, const sw_variable *variable, const char *name,
                     const char *text) {
    sw_string value = {text, strlen(text)};
    sw_attribute attribute = {
        .name = name, .type = SW_STRING, .data = &value, .size = sizeof value};
    check(sw_set_attribute(writer, variable, &attribute, &error));
}

static void write_step(sw_writer *writer, sw_variable temperature, const plate *p) {
    sw_block interior = {SW_SIZED(sw_block),        .ndim = 2,
                         .start = p->start,         .count = p->count,
                         .memory_shape = p->padded, .memory_start = (uint64_t[]){1, 1}};
    sw_definition iteration = {SW_SIZED(sw_definition), .name = "iteration", .type = SW_INT64};
    check(sw_begin_step(writer, &error));
    check(sw_put(writer, temperature, &interior, SW_FLOAT64, p->now, p->size, &error));
    check(sw_write(writer, &iteration, NULL, &p->iteration, sizeof p->iteration, &error));
    check(sw_end_step(writer, &error));
}

static void simulate(plate *p, sw_writer *writer, uint64_t steps) {
    sw_variable temperature;
    sw_definition field = {SW_SIZED(sw_definition), .name = "T", .type = SW_FLOAT64, .ndim = 2,
                           .shape = p->shape};
    check(sw_define(writer, &field, &temperature, &error));
    set_text(writer, &temperature, "units", "K");
    set_text(writer, NULL, "title", "Heat in a plate");
    while (sw_writer_describe(writer)->step < steps) {
        for (int i = 0; i < ITERATIONS_PER_STEP; i++)
            iterate(p);
        write_step(writer, temperature, p);
    }
}

/* ---- The command line ---- */

typedef struct arguments {
    const char *path, *config;
    uint64_t rows, columns, steps;
    bool restart;
} arguments;

static bool parse_number(const char *text, uint64_t *number) {
    char *end;
    *number = strtoull(text, &end, 10);
    return *end == '\0' && *number >= 1 && *number <= LARGEST_NUMBER;
}

static bool parse_arguments(int argc, char **argv, arguments *given) {
    static const struct option options[] = {{"rows", required_argument, NULL, 'r'},
                                            {"columns", required_argument, NULL, 'c'},
                                            {"steps", required_argument, NULL, 's'},
                                            {"restart", no_argument, NULL, 'R'},
                                            {0}};
    *given = (arguments){.rows = 256, .columns = 256, .steps = 50};
    opterr = rank == 0;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        uint64_t *number = option == 'r'   ? &given->rows
                           : option == 'c' ? &given->columns
                                           : &given->steps;
        if (option == 'R')
            given->restart = true;
        else if (option == '?' || !parse_number(optarg, number))
            return false;
    }
    given->path = argv[optind];
    given->config = given->path ? argv[optind + 1] : NULL;
    return given->path && argc - optind <= 2;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    comm = own_ranks();
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    arguments given;
    if (!parse_arguments(argc, argv, &given)) {
        if (rank == 0)
            (void)fputs("usage: heat [--rows N] [--columns N] [--steps N] [--restart] DATASET "
                        "[PARAMETER_FILE]\n",
                        stderr);
        MPI_Finalize();
        return 2;
    }

    sw_options options = {SW_SIZED(sw_options), .config = given.config};
    plate p = given.restart ? restored_plate(given.path, &options)
                            : cold_plate(given.rows, given.columns);
    sw_writer *writer;
    check(sw_writer_open_mpi(comm, given.path, given.restart ? SW_APPEND : SW_REPLACE, &options,
                             &writer, &error));
    uint64_t first = sw_writer_describe(writer)->step;
    /* The step just read may have been taken back by restart_at, or lost in a power cut. */
    if ((uint64_t)p.iteration != first * ITERATIONS_PER_STEP)
        die("the dataset now ends at an earlier step; restart again to continue from there");
    simulate(&p, writer, given.steps);
    uint64_t end = sw_writer_describe(writer)->step;
    check(sw_writer_close(writer, &error));
    if (rank == 0)
        printf("%s: wrote %" PRIu64 " of its %" PRIu64 " steps\n", given.path, end - first, end);
    free(p.now);
    free(p.next);
    MPI_Finalize();
    return 0;
}
