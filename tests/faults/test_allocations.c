/* Once their buffers have grown, a small step and a small read allocate nothing. */
#include "seam.h"

#define SIDE 64
#define WARM_UP 8

static double values[SIDE * SIDE];

static void write_steps(sw_writer *writer, sw_variable grid) {
    sw_error error;
    for (int step = 0; step < WARM_UP; step++) {
        MUST(sw_begin_step(writer, &error));
        MUST(sw_put(writer, grid, NULL, SW_FLOAT64, values, sizeof values, &error));
        MUST(sw_end_step(writer, &error));
    }
}

static void read_parts(const sw_array *array) {
    sw_error error;
    sw_selection column = {SW_SIZED(sw_selection), .ndim = 2, .count = (uint64_t[]){SIDE, 1}};
    for (int i = 0; i < WARM_UP; i++)
        MUST(sw_get(array, i % 2 ? &column : NULL, SW_FLOAT64, values, sizeof values, &error));
}

int main(void) {
    const struct fault counting = {.kind = NO_MEMORY};
    sw_definition definition = {SW_SIZED(sw_definition), .name = "grid", .type = SW_FLOAT64,
                                .ndim = 2, .shape = (uint64_t[]){SIDE, SIDE}};
    sw_writer *writer;
    sw_reader *reader;
    sw_variable grid;
    sw_array *array;
    sw_error error;
    enter_workroom();
    begin_trial("small steps and reads");
    MUST(sw_writer_open(DATASET, SW_CREATE, NULL, &writer, &error));
    MUST(sw_define(writer, &definition, &grid, &error));
    for (int pass = 0; pass < 3; pass++) {
        arm(counting);
        write_steps(writer, grid);
        uint64_t allocations = disarm().calls;
        REQUIRE(pass == 0 ? allocations > 0 : pass == 1 || allocations == 0);
    }
    MUST(sw_writer_close(writer, &error));

    MUST(sw_reader_open(DATASET, NULL, &reader, &error));
    MUST(sw_array_open(reader, 0, "grid", &array, &error));
    for (int pass = 0; pass < 3; pass++) {
        arm(counting);
        read_parts(array);
        uint64_t allocations = disarm().calls;
        REQUIRE(pass == 0 ? allocations > 0 : pass == 1 || allocations == 0);
    }
    sw_array_close(array);
    sw_reader_close(reader);
    leave_workroom();
    return 0;
}
