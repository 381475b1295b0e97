/* An array's range is that of the values read, and a search for values misses none of them. */
#include "support.h"

#define MOST_SIDE 6
#define MOST_ELEMENTS (MOST_SIDE * MOST_SIDE * MOST_SIDE)
#define MOST_BLOCKS 100
#define NOBODY (-1)
#define REALS(low, high)                                                                           \
    (&(sw_range){true, {SW_FLOAT64, {.float64 = (low)}}, {SW_FLOAT64, {.float64 = (high)}}})

static double value_of(sw_number number) {
    return number.type == SW_FLOAT64 ? number.as.float64 : (double)number.as.int64;
}

/* NaN ends stand for a range that is not known. */
static void assert_range(const sw_range *range, double min, double max) {
    assert_int_equal(range->known, !isnan(min));
    assert_true(!range->known || (value_of(range->min) == min && value_of(range->max) == max));
}

static void assert_array_range(const sw_array *array, double min, double max) {
    sw_range range;
    assert_ok(sw_array_range(array, &range, &failure));
    assert_range(&range, min, max);
    if (sw_array_describe(array)->range.known)
        assert_range(&sw_array_describe(array)->range, min, max);
}

TEST(the_fill_value_counts_and_its_gap_is_found) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    assert_ok(sw_write(writer,
                       DEFINITION(.name = "v", .type = SW_INT64, .ndim = 1, .shape = DIMS(4),
                                  .fill = NUMBERS(0), .fill_size = 8),
                       SPAN(0, 2), NUMBERS(5, 5), 16, &failure));
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_range(&sw_array_describe(array)->range, 0, 5);
    sw_blocks *blocks = NULL;
    assert_ok(sw_blocks_open(array, 0, BETWEEN(0, 0), &blocks, &failure));
    const sw_block_info *gap = next_block(blocks);
    assert_true(gap->index == SW_GAP_BLOCK && gap->rank == -1);
    assert_true(gap->start[0] == 2 && gap->count[0] == 2);
    assert_range(&gap->range, 0, 0);
    assert_elements(array, SELECTION(.in_block = true, .block = gap->index), NUMBERS(0, 0), 2);
    assert_null(next_block(blocks));
    sw_blocks_close(blocks);
    sw_array_close(array);
    sw_reader_close(reader);
}

/* Bytes that finding the range reads, in tiles of 128 KiB that rise and overlap by `ghosts`. */
static uint64_t bytes_for_range(uint64_t ghosts) {
    const uint64_t tiles = 80, length = 16384, end = tiles * length + ghosts;
    sw_writer *writer = open_writer(SW_REPLACE, "{\"buffer_size\": \"32MiB\"}");
    sw_variable v = define(writer, ROW("v", end));
    begin_step(writer);
    put_ramp(writer, v, 5, 3, INT64_MAX - 3);
    for (uint64_t start = 0; start < tiles * length; start += length)
        put_ramp(writer, v, start, length + ghosts, (int64_t)start);
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    uint64_t before = bytes_read();
    assert_array_range(array, 0, (double)end - 1);
    uint64_t bytes = bytes_read() - before;
    sw_array_close(array);
    sw_reader_close(reader);
    return bytes;
}

TEST(only_a_partly_hidden_block_with_an_extreme_is_read) {
    assert_in_range(bytes_for_range(0), 0, 100 * KIB);
    assert_in_range(bytes_for_range(2), 1, 2 * MIB);
}

/* ---- Random arrays against a plain model ---- */

typedef struct picture {
    sw_type type;
    int ndim;
    uint64_t shape[3], elements;  /* axes that it lacks have length 1 */
    double values[MOST_ELEMENTS]; /* NaN in a gap with no fill value */
    int owner[MOST_ELEMENTS];     /* the number of the put that is visible there */
    int puts;
} picture;

static double random_value(prng *random, sw_type type) {
    return type == SW_FLOAT64 && one_in(random, 4) ? NAN : (double)random_below(random, 41) - 20;
}

static void encode(sw_type type, double value, void *element) {
    if (type == SW_FLOAT64)
        memcpy(element, &value, 8);
    else
        memcpy(element, NUMBERS((int64_t)value), 8);
}

/* The place in the array of element `index` of a box. */
static uint64_t place_of(const picture *truth, const uint64_t *start, const uint64_t *count,
                         uint64_t index) {
    uint64_t place = 0, span = 1;
    for (int axis = truth->ndim - 1; axis >= 0; axis--) {
        place += span * (start[axis] + index % count[axis]);
        index /= count[axis];
        span *= truth->shape[axis];
    }
    return place;
}

static void put_random_block(sw_writer *writer, sw_variable variable, prng *random, bool small,
                             picture *truth) {
    uint64_t start[3], count[3], data[MOST_ELEMENTS], elements = 1;
    for (int axis = 0; axis < truth->ndim; axis++) {
        start[axis] = random_below(random, truth->shape[axis]);
        uint64_t room = truth->shape[axis] - start[axis];
        count[axis] =
            room == 0 || one_in(random, 30) ? 0 : 1 + random_below(random, small ? 1 : room);
        elements *= count[axis];
    }
    for (uint64_t i = 0; i < elements; i++) {
        uint64_t place = place_of(truth, start, count, i);
        truth->values[place] = random_value(random, truth->type) * (one_in(random, 9) ? 1000 : 1);
        truth->owner[place] = truth->puts;
        encode(truth->type, truth->values[place], &data[i]);
    }
    truth->puts++;
    assert_ok(sw_put(writer, variable, BLOCK(.ndim = truth->ndim, .start = start, .count = count),
                     truth->type, data, 8 * elements, &failure));
}

static void write_picture(sw_writer *writer, prng *random, picture *truth) {
    *truth = (picture){.type = one_in(random, 2) ? SW_INT64 : SW_FLOAT64,
                       .ndim = (int)random_below(random, 4),
                       .elements = 1};
    for (int axis = 0; axis < truth->ndim; axis++)
        truth->elements *= truth->shape[axis] =
            one_in(random, 40) ? 0 : 1 + random_below(random, MOST_SIDE);
    bool has_fill = !one_in(random, 3), small = one_in(random, 3);
    double fill = has_fill ? 2 * random_value(random, truth->type) : NAN;
    uint64_t element = 0;
    if (has_fill)
        encode(truth->type, fill, &element);
    for (uint64_t i = 0; i < truth->elements; i++) {
        truth->values[i] = fill;
        truth->owner[i] = NOBODY;
    }
    sw_variable variable =
        define(writer, DEFINITION(.name = "v", .type = truth->type, .ndim = truth->ndim,
                                  .shape = truth->shape, .fill = has_fill ? &element : NULL,
                                  .fill_size = has_fill ? 8 : 0));
    begin_step(writer);
    for (uint64_t left = 1 + random_below(random, one_in(random, 6) ? MOST_BLOCKS : 6); left;
         left--)
        put_random_block(writer, variable, random, small, truth);
    end_step(writer);
    undefine(writer, variable);
}

/* Whether the values that one put, or NOBODY, has left visible span any from `low` to `high`. */
static bool can_hold(const picture *truth, int owner, double low, double high) {
    double min = NAN, max = NAN;
    for (uint64_t i = 0; i < truth->elements; i++)
        if (truth->owner[i] == owner) {
            min = fmin(min, truth->values[i]);
            max = fmax(max, truth->values[i]);
        }
    return min <= high && low <= max;
}

static void check_gap_block(const sw_array *array, const picture *truth, const sw_block_info *gap) {
    uint64_t expected[MOST_ELEMENTS], elements = gap->raw_bytes / 8, gaps = 0;
    for (uint64_t i = 0; i < truth->elements; i++)
        gaps += truth->owner[i] == NOBODY;
    assert_int_equal(gap->range.known, gaps == elements);
    for (uint64_t i = 0; i < elements; i++) {
        uint64_t place = place_of(truth, gap->start, gap->count, i);
        encode(truth->type, truth->values[place], &expected[i]);
        gaps -= truth->owner[place] == NOBODY;
    }
    assert_int_equal(gaps, 0);
    assert_elements(array, SELECTION(.in_block = true, .block = gap->index), expected, elements);
}

/* Returns whether any block was found. */
static bool check_search(const sw_array *array, const picture *truth, double low, double high) {
    /* A put of the whole array may have taken the earlier ones off the list. */
    int unlisted = truth->puts - (int)sw_array_describe(array)->blocks;
    sw_blocks *blocks = NULL;
    bool found = false;
    assert_ok(sw_blocks_open(array, 0, REALS(low, high), &blocks, &failure));
    for (int put = 0; put <= truth->puts; put++) {
        if (!can_hold(truth, put < truth->puts ? put : NOBODY, low, high))
            continue;
        const sw_block_info *block = next_block(blocks);
        assert_non_null(block);
        assert_int_equal(block->index,
                         put < truth->puts ? (uint64_t)(put - unlisted) : SW_GAP_BLOCK);
        if (put == truth->puts)
            check_gap_block(array, truth, block);
        found = true;
    }
    assert_null(next_block(blocks));
    sw_blocks_close(blocks);
    return found;
}

TEST(ranges_and_searches_agree_with_the_values) {
    const uint64_t steps = seed_count(150);
    picture *models = allocate(steps * sizeof *models);
    prng random = {1};
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (uint64_t step = 0; step < steps; step++)
        write_picture(writer, &random, &models[step]);
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_series *series = open_series(reader, "v");
    double least = NAN, greatest = NAN;
    for (uint64_t step = 0; step < steps; step++) {
        const picture *truth = &models[step];
        sw_array *array = open_array(reader, step, "v");
        double min = NAN, max = NAN;
        for (uint64_t i = 0; i < truth->elements; i++) {
            min = fmin(min, truth->values[i]);
            max = fmax(max, truth->values[i]);
        }
        assert_array_range(array, min, max);
        least = fmin(least, min);
        greatest = fmax(greatest, max);
        for (int query = 0; query < 4; query++) {
            double low = query == 0 ? 100 : (double)random_below(&random, 81) - 40;
            double high = query == 0 ? INFINITY : low + (double)random_below(&random, 15);
            uint64_t position;
            assert_ok(sw_series_find(series, step, REALS(low, high), &position, &failure));
            assert_int_equal(position == step, check_search(array, truth, low, high));
        }
        sw_array_close(array);
    }
    sw_range range;
    assert_ok(sw_series_range(series, &range, &failure));
    assert_range(&range, least, greatest);
    sw_series_close(series);
    sw_reader_close(reader);
    free(models);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_fill_value_counts_and_its_gap_is_found),
        scratch_test(only_a_partly_hidden_block_with_an_extreme_is_read),
        scratch_test(ranges_and_searches_agree_with_the_values),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
