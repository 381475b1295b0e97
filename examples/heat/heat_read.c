/* Prints a line for each step that heat.c wrote. It cuts the plate into columns, whatever ranks
 * and rows the writer had.
 *
 *     cc heat_read.c -o heat_read $(pkg-config --cflags --libs stepwell-mpi)
 *     mpirun -n 3 ./heat_read plate.sw [io.json]
 *     mpirun -n 4 ./heat plate.sw stream.json : -n 3 ./heat_read plate.sw stream.json
 *
 * It follows a writer that is still at work, through files or through a stream.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <stepwell_mpi.h>

#include "own_ranks.h"

static MPI_Comm comm;
static int rank, ranks;

static _Noreturn void give_up(const char *cause) {
    (void)fprintf(stderr, "heat_read: %s\n", cause);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

/* The sum of all temperatures, and a checksum of their bits and places that is the same however
 * the plate is cut. */
static sw_status sum_my_columns(const sw_array *plate, double *sum, uint64_t *checksum,
                                sw_error *error) {
    const uint64_t *shape = sw_array_describe(plate)->shape;
    uint64_t start[2] = {0}, count[2] = {shape[0]};
    sw_status status = sw_split(shape[1], ranks, rank, &start[1], &count[1], error);
    if (status != SW_OK || count[0] * count[1] == 0)
        return status;
    double *values = calloc(count[0] * count[1], sizeof *values);
    if (!values)
        give_up("out of memory");
    sw_selection columns = {SW_SIZED(sw_selection), .ndim = 2, .start = start, .count = count};
    status =
        sw_get(plate, &columns, SW_FLOAT64, values, count[0] * count[1] * sizeof *values, error);
    for (uint64_t i = 0; status == SW_OK && i < count[0] * count[1]; i++) {
        uint64_t bits, place = i / count[1] * shape[1] + start[1] + i % count[1];
        memcpy(&bits, &values[i], sizeof bits);
        *checksum += bits * (2 * place + 1);
        *sum += values[i];
    }
    free(values);
    return status;
}

/* Takes over the list. */
static void print_text(sw_attributes *attributes, const char *name) {
    const sw_attribute *text = sw_attributes_find(attributes, name);
    if (text && text->type == SW_STRING && text->ndim == 0)
        printf("%s", ((const sw_string *)text->data)->data);
    sw_attributes_free(attributes);
}

static void report_step(sw_reader *reader, uint64_t step) {
    sw_error error;
    sw_array *plate;
    if (sw_array_open(reader, step, "T", &plate, &error) != SW_OK)
        give_up(error.message);
    const sw_array_info *info = sw_array_describe(plate);
    if (info->layout != SW_GLOBAL || info->ndim != 2 || !info->range.known)
        give_up("T is not a plate");

    double my_sum = 0, sum = 0;
    uint64_t my_checksum = 0, checksum = 0;
    if (sum_my_columns(plate, &my_sum, &my_checksum, &error) != SW_OK)
        give_up(error.message);
    MPI_Reduce(&my_sum, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, comm);
    MPI_Reduce(&my_checksum, &checksum, 1, MPI_UINT64_T, MPI_SUM, 0, comm);

    if (rank == 0) {
        sw_attributes *attributes;
        if (sw_array_attributes(plate, &attributes, &error) != SW_OK)
            give_up(error.message);
        /* The range was stored with the step, so it costs no reading. */
        printf("step %" PRIu64 ": checksum %016" PRIx64 ", mean %.3f, from %.3f to %.3f ", step,
               checksum, sum / (double)(info->shape[0] * info->shape[1]),
               info->range.min.as.float64, info->range.max.as.float64);
        print_text(attributes, "units");
        printf("\n");
    }
    sw_array_close(plate);
}

static void report_title(sw_reader *reader) {
    sw_error error;
    sw_attributes *attributes;
    if (sw_reader_attributes(reader, SW_NEWEST, &attributes, &error) != SW_OK)
        give_up(error.message);
    print_text(attributes, "title");
    printf("\n");
}

static void report(const char *path, const char *config) {
    sw_error error;
    sw_reader *reader;
    int job_ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &job_ranks);
    /* A writer in the same job may not have started yet. */
    sw_options options = {SW_SIZED(sw_options), .config = config,
                          .timeout = job_ranks > ranks ? 60 : 0};
    if (sw_reader_open_mpi(comm, path, &options, &reader, &error) != SW_OK)
        give_up(error.message);
    bool titled = false;
    /* Not from 0: a writer with retain_steps has dropped the oldest. */
    for (uint64_t step = sw_first_step(reader);; step++) {
        sw_status status = sw_wait_step(reader, step, INFINITY, &error);
        if (status == SW_E_WRITER_GONE && rank == 0)
            (void)fprintf(stderr, "heat_read: %s\n", error.message);
        if (status == SW_E_CLOSED || status == SW_E_WRITER_GONE)
            break;
        if (status == SW_E_NO_STEP) /* a full queue discarded it */
            continue;
        if (status != SW_OK)
            give_up(error.message);
        if (!titled && rank == 0)
            report_title(reader);
        titled = true;
        report_step(reader, step);
    }
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    comm = own_ranks();
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    bool understood = (argc == 2 || argc == 3) && argv[1][0] != '-';
    if (understood)
        report(argv[1], argv[2]);
    else if (rank == 0)
        (void)fputs("usage: heat_read DATASET [PARAMETER_FILE]\n", stderr);
    MPI_Finalize();
    return understood ? 0 : 2;
}
