/* Writes, recovers, reads and verifies a dataset under `ulimit -v` of 256 MiB. Its first step alone
 * is half of it, and the others bring ever new names.
 *
 *   test_small_memory MEBIBYTES */
#include <sys/resource.h>

#include "harness.h"

#define ADDRESS_SPACE (256 * KIB * KIB)
#define ROW (KIB * KIB / sizeof(uint64_t))
#define NAMES_PER_STEP 100

static uint64_t row[ROW];

static void put_row(sw_writer *writer, uint64_t number, uint64_t at, uint64_t rows) {
    sw_definition definition = {SW_SIZED(sw_definition), .name = "rows", .type = SW_UINT64,
                                .ndim = 2, .shape = (uint64_t[]){rows, ROW}};
    sw_block block = {SW_SIZED(sw_block), .ndim = 2, .start = (uint64_t[]){at, 0},
                      .count = (uint64_t[]){1, ROW}};
    sw_error error;
    begin_trial("writing row %" PRIu64, number);
    for (uint64_t i = 0; i < ROW; i++)
        row[i] = number * ROW + i;
    MUST(sw_write(writer, &definition, &block, row, sizeof row, &error));
}

static void write_dataset(uint64_t half) {
    sw_writer *writer;
    sw_error error;
    char name[32];
    sw_definition scalar = {SW_SIZED(sw_definition), .name = name, .type = SW_UINT64};
    MUST(sw_writer_open(DATASET, SW_CREATE, NULL, &writer, &error));
    MUST(sw_begin_step(writer, &error));
    for (uint64_t number = 0; number < half; number++)
        put_row(writer, number, number, half);
    MUST(sw_end_step(writer, &error));
    sw_writer_abandon(writer);
    MUST(sw_writer_open(DATASET, SW_APPEND, NULL, &writer, &error));
    for (uint64_t step = 0; step < half; step++) {
        MUST(sw_begin_step(writer, &error));
        put_row(writer, half + step, 0, 1);
        for (uint64_t i = step * NAMES_PER_STEP; i < (step + 1) * NAMES_PER_STEP; i++) {
            print_to(name, sizeof name, "name %" PRIu64, i);
            MUST(sw_write(writer, &scalar, NULL, &i, sizeof i, &error));
        }
        MUST(sw_end_step(writer, &error));
    }
    MUST(sw_writer_close(writer, &error));
}

static void read_dataset(uint64_t half) {
    sw_reader *reader;
    sw_error error;
    MUST(sw_reader_open(DATASET, NULL, &reader, &error));
    REQUIRE(sw_step_count(reader) == half + 1);
    for (uint64_t number = 0; number < 2 * half; number++) {
        sw_selection selection = {SW_SIZED(sw_selection), .ndim = 2,
                                  .start = (uint64_t[]){number < half ? number : 0, 0},
                                  .count = (uint64_t[]){1, ROW}};
        begin_trial("reading row %" PRIu64, number);
        MUST(sw_read(reader, number < half ? 0 : number - half + 1, "rows", &selection, SW_UINT64,
                     row, sizeof row, &error));
        for (uint64_t i = 0; i < ROW; i++)
            REQUIRE(row[i] == number * ROW + i);
    }
    for (uint64_t i = 0; i < half * NAMES_PER_STEP; i += 7) {
        char name[32];
        print_to(name, sizeof name, "name %" PRIu64, i);
        MUST(sw_read(reader, SW_NEWEST, name, NULL, SW_UINT64, row, sizeof row, &error));
        REQUIRE(row[0] == i);
    }
    MUST(sw_verify(reader, 0, half + 1, NULL, NULL, &error));
    MUST(sw_verify_files(reader, NULL, NULL, &error));
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    uint64_t half = number_argument(argc, argv, 1) / 2;
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){ADDRESS_SPACE, ADDRESS_SPACE}) == 0);
    enter_workroom();
    write_dataset(half);
    read_dataset(half);
    printf("MiB written and read in 256 MiB of address space: %" PRIu64 "\n", 2 * half);
    leave_workroom();
    return 0;
}
