/* One step of a simulated job, with a shard for each node. Prints what it cost rank 0, as JSON, and
 * reads every element back.
 *
 *     many_ranks DATASET NODES RANKS_PER_NODE VARIABLES blocks|round-robin
 *
 * Each rank puts one row of each variable. The rows are short because only their number matters to
 * rank 0, which sees no other node's data. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "simulation.h"

#define COLUMNS 4

static const char *path;
static int variables;
static char params[64];
static double end_step_seconds;
static sw_error error;

static void check(sw_status status) {
    if (status != SW_OK)
        die(error.message);
}

static double processor_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static uint64_t peak_bytes(void) {
    char line[256];
    uint64_t kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            kib = strtoull(line + strlen("VmHWM:"), NULL, 10);
    if (kib == 0 || fclose(status) != 0)
        die("cannot read /proc/self/status");
    return kib * 1024;
}

typedef struct name {
    char text[24];
} name;

static name name_of(int variable) {
    name result;
    (void)snprintf(result.text, sizeof result.text, "field_%03d", variable);
    return result;
}

static double value_at(int variable, uint64_t element) {
    return (double)element * variables + variable;
}

static void write_row(sw_writer *writer, int variable, uint64_t rank, uint64_t ranks) {
    double row[COLUMNS];
    for (uint64_t column = 0; column < COLUMNS; column++)
        row[column] = value_at(variable, rank * COLUMNS + column);
    name field = name_of(variable);
    sw_definition definition = {SW_SIZED(sw_definition), .name = field.text, .type = SW_FLOAT64,
                                .ndim = 2, .shape = (uint64_t[]){ranks, COLUMNS}};
    sw_block block = {SW_SIZED(sw_block), .ndim = 2, .start = (uint64_t[]){rank, 0},
                      .count = (uint64_t[]){1, COLUMNS}};
    check(sw_write(writer, &definition, &block, row, sizeof row, &error));
}

/* Nobody closes, since that would take a second round. The step is committed all the same. */
static void run_rank(sw_comm *world) {
    uint64_t rank = (uint64_t)world->rank, ranks = (uint64_t)world->size;
    sw_options options = {SW_SIZED(sw_options), .params = params};
    sw_writer *writer;
    check(sw_writer_open_on(world, path, SW_CREATE, &options, &writer, &error));
    check(sw_begin_step(writer, &error));
    for (int variable = 0; variable < variables; variable++)
        write_row(writer, variable, rank, ranks);
    double start = rank == 0 ? processor_seconds() : 0;
    sw_status status = sw_end_step(writer, &error);
    check(rank > 0 && status == SW_E_TIMEOUT ? SW_OK : status);
    if (rank == 0)
        end_step_seconds = processor_seconds() - start;
    sw_writer_abandon(writer);
}

static void read_back(uint64_t ranks) {
    size_t size = ranks * COLUMNS * sizeof(double);
    double *values = malloc(size);
    if (!values)
        die("out of memory");
    sw_reader *reader;
    check(sw_reader_open(path, NULL, &reader, &error));
    for (int variable = 0; variable < variables; variable++) {
        check(sw_read(reader, 0, name_of(variable).text, NULL, SW_FLOAT64, values, size, &error));
        for (uint64_t element = 0; element < ranks * COLUMNS; element++)
            if (values[element] != value_at(variable, element))
                die("wrong values were read back");
    }
    sw_reader_close(reader);
    free(values);
}

static int number(const char *text) {
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > 40000)
        die("a count must be from 1 to 40000");
    return (int)value;
}

int main(int argc, char **argv) {
    if (argc != 6 || (strcmp(argv[5], "blocks") != 0 && strcmp(argv[5], "round-robin") != 0))
        die("expected DATASET NODES RANKS_PER_NODE VARIABLES blocks|round-robin");
    simulation job = {.nodes = number(argv[2]),
                      .ranks_per_node = number(argv[3]),
                      .round_robin = strcmp(argv[5], "round-robin") == 0,
                      .run_rank = run_rank};
    path = argv[1];
    variables = number(argv[4]);
    (void)snprintf(params, sizeof params, "{\"aggregators\": %d}", job.nodes);
    simulate(&job);
    uint64_t peak = peak_bytes();
    double start = processor_seconds();
    read_back((uint64_t)job.nodes * (uint64_t)job.ranks_per_node);
    printf("{\"peak\": %" PRIu64 ", \"end_step_seconds\": %.6f, \"read_seconds\": %.6f,\n"
           " \"from_members\": [%" PRIu64 ", %" PRIu64 "],"
           " \"from_aggregators\": [%" PRIu64 ", %" PRIu64 "]}\n",
           peak, end_step_seconds, processor_seconds() - start, job.from_members.messages,
           job.from_members.bytes, job.from_aggregators.messages, job.from_aggregators.bytes);
    return 0;
}
