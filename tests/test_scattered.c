/* Many blocks that were put in random order cost little more to read than ones put in order. */
#include "support.h"

#include <pthread.h>
#include <stepwell_engine.h>

#define SIDE 110
#define TILES (SIDE * SIDE)
#define FILL (-7)

/* Tile (i, j) starts at (2 i, 2 j). A later tile's numbers are higher. */
typedef struct mosaic {
    uint64_t side;
    int64_t values[2 * SIDE + 1][2 * SIDE + 1];
} mosaic;

/* A ragged mosaic lacks some tiles, and has others that reach into their neighbours. */
static mosaic *store_mosaic(bool ragged) {
    mosaic *truth = allocate(sizeof *truth);
    uint64_t *order = allocate(TILES * sizeof *order);
    prng random = {ragged};
    truth->side = 2 * SIDE + ragged;
    for (uint64_t i = 0; i < truth->side * truth->side; i++)
        truth->values[i / truth->side][i % truth->side] = FILL;
    for (uint64_t i = 0; i < TILES; i++) {
        uint64_t other = random_below(&random, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    sw_writer *writer = open_writer(SW_REPLACE, "{\"buffer_size\": \"32MiB\"}");
    sw_variable v = define(writer, DEFINITION(.name = "v", .type = SW_INT64, .ndim = 2,
                                              .shape = DIMS(truth->side, truth->side),
                                              .fill = NUMBERS(FILL), .fill_size = 8));
    begin_step(writer);
    for (int64_t i = 0; i < TILES; i++) {
        uint64_t top = 2 * (order[i] / SIDE), left = 2 * (order[i] % SIDE);
        uint64_t side = 2 + (ragged && one_in(&random, 200));
        int64_t data[9];
        if (ragged && one_in(&random, 200))
            continue;
        for (uint64_t k = 0; k < side * side; k++)
            data[k] = truth->values[top + k / side][left + k % side] = 9 * i + (int64_t)k;
        assert_ok(sw_put(writer, v,
                         BLOCK(.ndim = 2, .start = DIMS(top, left), .count = DIMS(side, side)),
                         SW_INT64, data, 8 * side * side, &failure));
    }
    end_step(writer);
    close_writer(writer);
    free(order);
    return truth;
}

/* It opens the array afresh, and asserts nothing so that any thread may call it. */
static bool reads_right(sw_reader *reader, const mosaic *truth, const uint64_t *start,
                        const uint64_t *count, uint64_t stride) {
    uint64_t elements = count[0] * count[1];
    int64_t *data = calloc(elements, sizeof *data);
    bool right = data && sw_read(reader, 0, "v",
                                 SELECTION(.ndim = 2, .start = start, .count = count,
                                           .stride = DIMS(stride, stride)),
                                 SW_INT64, data, 8 * elements, NULL) == SW_OK;
    for (uint64_t i = 0; right && i < elements; i++)
        right = data[i] ==
                truth->values[start[0] + i / count[1] * stride][start[1] + i % count[1] * stride];
    free(data);
    return right;
}

static bool reads_tile_right(sw_reader *reader, const mosaic *truth, prng *random) {
    return reads_right(reader, truth,
                       DIMS(2 * random_below(random, SIDE), 2 * random_below(random, SIDE)),
                       DIMS(2, 2), 1);
}

TEST(a_tile_is_found_without_looking_at_the_others) {
    mosaic *truth = store_mosaic(false);
    sw_reader *reader = open_reader();
    prng random = {2};
    for (int i = 0; i < 20; i++)
        assert_true(reads_tile_right(reader, truth, &random));
    uint64_t before = bytes_read();
    for (int i = 0; i < 200; i++)
        assert_true(reads_tile_right(reader, truth, &random));
    /* A walk over all would read some 30 bytes for each. */
    assert_in_range((bytes_read() - before) / 200, 0, 10 * TILES);
    sw_reader_close(reader);
    free(truth);
}

typedef struct worker {
    pthread_t thread;
    sw_reader *reader;
    const mosaic *truth;
    prng random;
    bool right;
} worker;

static void *read_boxes(void *context) {
    worker *self = context;
    self->right = true;
    for (int i = 0; i < 60; i++) {
        uint64_t start[2], count[2], stride = 1 + random_below(&self->random, 3);
        for (int axis = 0; axis < 2; axis++) {
            count[axis] = 1 + random_below(&self->random, 12);
            start[axis] = random_below(&self->random, self->truth->side - count[axis] * stride);
        }
        self->right &= reads_right(self->reader, self->truth, start, count, stride);
    }
    return NULL;
}

TEST(threads_read_overlapping_tiles_in_the_order_put) {
    mosaic *truth = store_mosaic(true);
    sw_reader *reader = open_reader();
    worker workers[3];
    for (uint64_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = (worker){.reader = reader, .truth = truth, .random = {i}};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, read_boxes, &workers[i]), 0);
    }
    for (uint64_t i = 0; i < COUNT_OF(workers); i++)
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    for (uint64_t i = 0; i < COUNT_OF(workers); i++)
        assert_true(workers[i].right);
    sw_reader_close(reader);
    free(truth);
}

/* Under this limit, the boxes of the tiles are too many to hold at once. */
static void check_in_little_memory(bool ragged) {
    mosaic *truth = store_mosaic(ragged);
    sw_reader *reader = NULL;
    assert_ok(sw_reader_open(
        DATASET, OPTIONS(.config = engine_config, .params = "{\"memory_limit\": \"8MiB\"}"),
        &reader, &failure));
    sw_array *array = open_array(reader, 0, "v");
    sw_range range, expected = {0};
    bool covered;
    assert_ok(sw_array_covered(array, &covered, &failure));
    assert_int_equal(covered, !ragged);
    for (uint64_t row = 0; row < truth->side; row++)
        sw_range_add(&expected, SW_INT64, truth->values[row], truth->side);
    assert_ok(sw_array_range(array, &range, &failure));
    assert_int_equal(range.min.as.int64, expected.min.as.int64);
    assert_int_equal(range.max.as.int64, expected.max.as.int64);
    assert_true(reads_right(reader, truth, DIMS(0, 0), DIMS(truth->side, truth->side), 1));
    sw_array_close(array);
    sw_reader_close(reader);
    free(truth);
}

TEST(gaps_and_ranges_are_found_in_little_memory) {
    check_in_little_memory(false);
    check_in_little_memory(true);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_tile_is_found_without_looking_at_the_others),
        scratch_test(threads_read_overlapping_tiles_in_the_order_put),
        scratch_test(gaps_and_ranges_are_found_in_little_memory),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
