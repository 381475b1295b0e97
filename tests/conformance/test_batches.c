/* Many reads in one call, and reads into a part of the caller's memory. */
#include "support.h"

#include <fcntl.h>
#include <unistd.h>

#define ITEMS 300
#define LENGTH 1500 /* several chunks */
#define UNTOUCHED (-7)

static void drop_from_page_cache(const char *path) {
    int fd = open(path, O_RDONLY);
    assert_true(fd >= 0 && fsync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
    assert_int_equal(close(fd), 0);
}

/* Step i holds "v<i>", the ramp from i * LENGTH. A batch finds it cold, and so adds threads. */
static sw_reader *store_ramps(const char *params) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (int i = 0; i < ITEMS; i++) {
        sw_variable v = define(writer, ROW(formatted("v%d", i).text, LENGTH));
        begin_step(writer);
        put_ramp(writer, v, 0, LENGTH, (int64_t)i * LENGTH);
        end_step(writer);
        undefine(writer, v);
    }
    close_writer(writer);
    for_each_file(DATASET "/*", drop_from_page_cache);
    sw_reader *reader;
    assert_ok(sw_reader_open(path_for(DATASET).text,
                             OPTIONS(.config = engine_config, .params = params), &reader,
                             &failure));
    return reader;
}

static short_text texts[ITEMS];
static const char *names[ITEMS];
static sw_read_item items[ITEMS];
static int64_t results[ITEMS][LENGTH];

static int shuffled(int i) {
    return i * 7 % ITEMS;
}

static void ask_for_all(void) {
    memset(results, 0, sizeof results);
    for (int i = 0; i < ITEMS; i++) {
        texts[i] = formatted("v%d", shuffled(i));
        names[i] = texts[i].text;
        items[i] = (sw_read_item){SW_SIZED(sw_read_item), .name = names[i], .type = SW_INT64,
                                  .data = results[i], .size = sizeof results[i]};
    }
}

static void assert_read(int count) {
    for (int i = 0; i < count; i++)
        for (int k = 0; k < LENGTH; k++)
            assert_int_equal(results[i][k], shuffled(i) * LENGTH + k);
}

TEST(a_batch_takes_names_and_open_arrays) {
    sw_reader *reader = store_ramps(NULL);
    sw_array *arrays[ITEMS];
    size_t failed = 0;
    ask_for_all();
    assert_ok(sw_array_open_many(reader, SW_NEWEST, names, ITEMS, arrays, &failed, &failure));
    assert_int_equal(failed, ITEMS);
    for (int i = 0; i < ITEMS; i += 2) {
        items[i].name = NULL;
        items[i].array = arrays[i];
    }
    assert_ok(sw_read_many(reader, SW_NEWEST, items, ITEMS, NULL, &failure));
    assert_read(ITEMS);
    items[1].selection = SELECTION(.ndim = 1, .start = DIMS(LENGTH - 1));
    assert_ok(sw_read_many(reader, 7, items, 2, NULL, &failure));
    assert_int_equal(results[1][0], 8 * LENGTH - 1);
    assert_ok(sw_read_many(reader, SW_NEWEST, NULL, 0, &failed, &failure));
    assert_int_equal(failed, 0);
    for (int i = 0; i < ITEMS; i++)
        sw_array_close(arrays[i]);
    sw_reader_close(reader);
}

TEST(an_item_can_insist_on_a_shape) {
    sw_reader *reader = store_ramps(NULL);
    size_t failed;
    ask_for_all();
    const uint64_t *right = DIMS(LENGTH, 1);
    for (int i = 0; i < ITEMS; i++) {
        items[i].ndim = 1;
        items[i].shape = right;
    }
    assert_ok(sw_read_many(reader, SW_NEWEST, items, ITEMS, NULL, &failure));
    assert_read(ITEMS);
    items[9].ndim = 2;
    assert_fails(sw_read_many(reader, SW_NEWEST, items, ITEMS, &failed, &failure), SW_E_MISMATCH,
                 "the item expects");
    assert_int_equal(failed, 9);
    items[4].shape = DIMS(LENGTH + 1);
    assert_fails(sw_read_many(reader, SW_NEWEST, items, ITEMS, &failed, &failure), SW_E_MISMATCH,
                 "the item expects");
    assert_int_equal(failed, 4);
    sw_reader_close(reader);
}

TEST(the_first_item_that_fails_is_named_and_those_before_it_are_read) {
    sw_reader *reader = store_ramps("{\"read_threads\": 4}");
    sw_array *arrays[ITEMS];
    size_t failed;
    for (int bad = 0; bad < ITEMS - 1; bad += 37) {
        ask_for_all();
        items[bad].name = names[bad] = "absent";
        items[bad + 1].size = 1;
        assert_fails(sw_read_many(reader, SW_NEWEST, items, ITEMS, &failed, &failure),
                     SW_E_NO_VARIABLE, "\"absent\"");
        assert_int_equal(failed, bad);
        assert_read(bad);
        assert_fails(sw_array_open_many(reader, SW_NEWEST, names, ITEMS, arrays, &failed, &failure),
                     SW_E_NO_VARIABLE, "\"absent\"");
        assert_int_equal(failed, bad);
        for (int i = 0; i < ITEMS; i++)
            assert_null(arrays[i]);
    }
    ask_for_all();
    items[5].name = NULL;
    assert_fails(sw_read_many(reader, SW_NEWEST, items, ITEMS, NULL, &failure), SW_E_ARGUMENT,
                 "item 5");
    items[3].struct_size = 0;
    assert_fails(sw_read_many(reader, SW_NEWEST, items, ITEMS, NULL, &failure), SW_E_ARGUMENT,
                 "item 3", "SW_SIZED");
    sw_reader_close(reader);
}

/* Two steps of "u", of shape (3, 4), with 100 * step + 10 * i + j in its first two rows. */
static sw_reader *store_grid(void) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable u =
        define(writer, DEFINITION(.name = "u", .type = SW_INT64, .ndim = 2, .shape = DIMS(3, 4),
                                  .fill = NUMBERS(-1), .fill_size = 8));
    for (int64_t step = 0; step < 2; step++) {
        begin_step(writer);
        for (uint64_t j = 0; j < 4; j += 2) {
            int64_t first = 100 * step + (int64_t)j;
            assert_ok(sw_put(writer, u, BLOCK(.ndim = 2, .start = DIMS(0, j), .count = DIMS(2, 2)),
                             SW_INT64, NUMBERS(first, first + 1, first + 10, first + 11), 32,
                             &failure));
        }
        end_step(writer);
    }
    close_writer(writer);
    return open_reader();
}

static int64_t memory[2][5][6];

static void clear_memory(void) {
    for (size_t i = 0; i < sizeof memory / sizeof(int64_t); i++)
        ((int64_t *)memory)[i] = UNTOUCHED;
}

static void assert_interior(int step, bool is_transposed) {
    for (int row = 0; row < 5; row++)
        for (int column = 0; column < 6; column++) {
            int i = (is_transposed ? column : row) - 1, j = (is_transposed ? row : column) - 1;
            bool is_inside = i >= 0 && i < 3 && j >= 0 && j < 4;
            assert_int_equal(memory[step][row][column], !is_inside ? UNTOUCHED
                                                        : i == 2   ? -1
                                                                   : 100 * step + 10 * i + j);
        }
}

static sw_status read_into_memory(sw_reader *reader, const sw_selection *selection) {
    clear_memory();
    return sw_read(reader, 0, "u", selection, SW_INT64, memory[0], sizeof memory[0], &failure);
}

TEST(a_read_fills_the_interior_and_leaves_ghost_cells_alone) {
    sw_reader *reader = store_grid();
    const sw_selection *interior =
        SELECTION(.ndim = 2, .memory_shape = DIMS(5, 6), .memory_start = DIMS(1, 1));
    assert_ok(read_into_memory(reader, interior));
    assert_interior(0, false);
    assert_ok(read_into_memory(
        reader, SELECTION(.ndim = 2, .memory_strides = NUMBERS(8, 48), .memory_offset = 56)));
    assert_interior(0, true);

    sw_series *series = open_series(reader, "u");
    clear_memory();
    assert_fails(
        sw_get_series(series, 0, 2, 1, interior, SW_INT64, memory, sizeof memory - 1, &failure),
        SW_E_ARGUMENT, "240 bytes each");
    assert_ok(sw_get_series(series, 0, 2, 1, interior, SW_INT64, memory, sizeof memory, &failure));
    assert_interior(0, false);
    assert_interior(1, false);
    assert_fails(sw_get_series(series, 0, 2, 1,
                               SELECTION(.ndim = 2, .memory_strides = NUMBERS(32, 8)), SW_INT64,
                               memory, sizeof memory, &failure),
                 SW_E_ARGUMENT, "memory_strides");
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(a_place_outside_the_buffer_or_with_overlaps_is_refused) {
    sw_reader *reader = store_grid();
    const struct {
        const sw_selection *selection;
        sw_status status;
        const char *cause;
    } cases[] = {
        {SELECTION(.ndim = 2, .memory_shape = DIMS(6, 6)), SW_E_ARGUMENT, "288 bytes"},
        {SELECTION(.ndim = 2, .memory_shape = DIMS(5, 6), .memory_start = DIMS(3, 0)), SW_E_BOUNDS,
         "memory_shape"},
        {SELECTION(.memory_shape = DIMS(5, 6)), SW_E_ARGUMENT, "dimensions"},
        {SELECTION(.ndim = 2, .memory_start = DIMS(1, 1)), SW_E_ARGUMENT, "needs memory_shape"},
        {SELECTION(.memory_offset = 8), SW_E_ARGUMENT, "needs memory_strides"},
        {SELECTION(.ndim = 2, .memory_strides = NUMBERS(112, 8)), SW_E_ARGUMENT, "outside"},
        {SELECTION(.ndim = 2, .memory_strides = NUMBERS(INT64_MAX, 8)), SW_E_ARGUMENT, "outside"},
        {SELECTION(.ndim = 2, .memory_strides = NUMBERS(24, 8)), SW_E_ARGUMENT, "overlap"},
        {SELECTION(.ndim = 2, .memory_strides = NUMBERS(0, 8)), SW_E_ARGUMENT, "overlap"},
        {SELECTION(.ndim = 2, .memory_strides = NUMBERS(32, -8), .memory_offset = 24),
         SW_E_ARGUMENT, "negative"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(read_into_memory(reader, cases[i].selection), cases[i].status, cases[i].cause);
        assert_int_equal(memory[0][0][0], UNTOUCHED);
    }
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_batch_takes_names_and_open_arrays),
        scratch_test(an_item_can_insist_on_a_shape),
        scratch_test(the_first_item_that_fails_is_named_and_those_before_it_are_read),
        scratch_test(a_read_fills_the_interior_and_leaves_ghost_cells_alone),
        scratch_test(a_place_outside_the_buffer_or_with_overlaps_is_refused),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
