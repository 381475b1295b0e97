/* Every two features together: each changes one thing about how a table is written. */
#include "support.h"

/* The formatter never settles on one layout for this list. */
// clang-format off
#define FEATURES(X) \
    X(STRINGS) X(LOCAL) X(COMPRESSED) X(GHOST_CELLS) X(TWO_BLOCKS) X(EMPTY_BLOCK) X(GAP) X(LARGE) \
    X(ODD_NAME) X(ATTRIBUTE) X(RESHAPED) X(UNDEFINED) X(FLUSHED) X(SYNCED) X(CANCELLED) X(RESTARTED)
// clang-format on
#define AS_CONSTANT(name) name,
#define AS_TEXT(name) #name,

typedef enum feature {
    FEATURES(AS_CONSTANT) FEATURE_COUNT
} feature;

static const char *const feature_names[] = {FEATURES(AS_TEXT)};
static feature pair[2];

static bool with(feature wanted) {
    return pair[0] == wanted || pair[1] == wanted;
}

#define COLUMNS ((uint64_t)7)

static const char *table_name(void) {
    return with(ODD_NAME) ? "/α//.\n" : "table";
}

static sw_type table_type(void) {
    return with(STRINGS) ? SW_STRING : SW_FLOAT64;
}

static uint64_t table_rows(uint64_t step) {
    return (with(LARGE) ? (with(STRINGS) ? 6000 : 20000) : 6) + (with(RESHAPED) ? step : 0);
}

/* A gap is the last row, which holds the fill value: element 0 of seed 0. */
static char *table_values(uint64_t step, uint64_t seed) {
    size_t width = sw_type_size(table_type()), count = table_rows(step) * COLUMNS;
    char *values = random_elements(seed, table_type(), count);
    void *fill = random_elements(0, table_type(), 1);
    for (size_t i = count - COLUMNS; with(GAP) && i < count; i++)
        memcpy(values + i * width, fill, width);
    free(fill);
    return values;
}

/* Gives the number of blocks. Block i has the rows from cuts[i] to before cuts[i + 1]. */
static size_t cut_rows(uint64_t step, uint64_t cuts[static 4]) {
    size_t blocks = 0;
    cuts[0] = 0;
    if (with(EMPTY_BLOCK))
        cuts[++blocks] = 0;
    if (with(TWO_BLOCKS))
        cuts[++blocks] = 2;
    cuts[++blocks] = table_rows(step) - with(GAP);
    return blocks;
}

static sw_variable find_or_define(sw_writer *writer) {
    sw_variable table;
    if (sw_find_variable(writer, table_name(), &table, NULL) == SW_OK)
        return table;
    bool filled = with(GAP) && !with(LOCAL);
    void *fill = random_elements(0, table_type(), 1);
    table = define(writer,
                   DEFINITION(.name = table_name(), .type = table_type(), .ndim = 2,
                              .layout = with(LOCAL) ? SW_LOCAL : SW_GLOBAL,
                              .shape = DIMS(table_rows(0), COLUMNS), .fill = filled ? fill : NULL,
                              .fill_size = filled ? sw_type_size(table_type()) : 0));
    free(fill);
    return table;
}

static void put_rows(sw_writer *writer, sw_variable table, uint64_t step, const char *values,
                     uint64_t first, uint64_t rows) {
    size_t width = sw_type_size(table_type()), margin = with(GHOST_CELLS);
    const uint64_t start[] = {first, 0}, shape[] = {table_rows(step), COLUMNS};
    const uint64_t padded[] = {rows + 2 * margin, COLUMNS + 2 * margin}, corner[] = {1, 1};
    size_t size = padded[0] * padded[1] * width;
    char *buffer = memset(allocate(size), 0xee, size);
    for (uint64_t row = 0; row < rows; row++)
        memcpy(buffer + ((row + margin) * padded[1] + margin) * width,
               values + (first + row) * COLUMNS * width, COLUMNS * width);
    assert_ok(sw_put(
        writer, table,
        BLOCK(.ndim = 2, .start = with(LOCAL) ? NULL : start, .count = DIMS(rows, COLUMNS),
              .shape = with(RESHAPED) && !with(LOCAL) ? shape : NULL,
              .memory_shape = margin ? padded : NULL, .memory_start = margin ? corner : NULL),
        table_type(), buffer, size, &failure));
    free(buffer);
}

static void put_table(sw_writer *writer, uint64_t seed) {
    uint64_t step = sw_writer_describe(writer)->step, cuts[4];
    sw_variable table = find_or_define(writer);
    char *values = table_values(step, seed);
    for (size_t i = 0, blocks = cut_rows(step, cuts); i < blocks; i++) {
        put_rows(writer, table, step, values, cuts[i], cuts[i + 1] - cuts[i]);
        if (with(FLUSHED))
            assert_ok(sw_flush(writer, &failure));
    }
    free(values);
    if (with(ATTRIBUTE))
        set_attribute(writer, &table, "seed", (int64_t)seed);
    if (with(UNDEFINED))
        undefine(writer, table);
}

static void write_step(sw_writer *writer, uint64_t seed) {
    if (with(CANCELLED)) {
        begin_step(writer);
        put_table(writer, 99);
        cancel_step(writer);
    }
    begin_step(writer);
    put_table(writer, seed);
    end_step(writer);
    if (with(SYNCED))
        assert_ok(sw_sync(writer, &failure));
}

static void check_step(sw_reader *reader, uint64_t step, uint64_t seed) {
    char *values = table_values(step, seed);
    size_t row_size = COLUMNS * sw_type_size(table_type());
    uint64_t cuts[4];
    sw_array *array = open_array(reader, step, table_name());
    for (size_t i = 0, blocks = cut_rows(step, cuts); with(LOCAL) && i < blocks; i++)
        assert_elements(array, SELECTION(.in_block = true, .block = i), values + cuts[i] * row_size,
                        (cuts[i + 1] - cuts[i]) * COLUMNS);
    sw_array_close(array);
    if (!with(LOCAL))
        assert_stored(reader, step, table_name(), values, table_rows(step) * COLUMNS);
    assert_int_equal(variable_attribute(reader, step, table_name(), "seed"),
                     with(ATTRIBUTE) ? (int64_t)seed : ABSENT);
    free(values);
}

static void check_pair(void **state) {
    (void)state;
    if (with(RESTARTED))
        require(CAN_APPEND);
    const char *compression = with(COMPRESSED) ? "\"compression\": \"zlib\"," : "";
    sw_writer *writer =
        open_writer(SW_REPLACE, formatted("{%s \"sync\": \"none\"}", compression).text);
    write_step(writer, 1);
    if (with(RESTARTED)) {
        write_step(writer, 98);
        close_writer(writer);
        writer = open_writer(SW_APPEND, formatted("{%s \"restart_at\": 1}", compression).text);
    }
    write_step(writer, 2);
    close_writer(writer);
    sw_reader *reader = open_reader();
    assert_int_equal(sw_step_count(reader), 2);
    check_step(reader, 0, 1);
    check_step(reader, 1, 2);
    sw_reader_close(reader);
}

static int choose_pair(void **state) {
    memcpy(pair, *state, sizeof pair);
    return enter_scratch(state);
}

int main(int argc, char **argv) {
    enum {
        PAIRS = FEATURE_COUNT * (FEATURE_COUNT - 1) / 2
    };
    static feature pairs[PAIRS][2];
    static short_text names[PAIRS];
    static struct CMUnitTest tests[PAIRS];
    size_t count = 0;
    for (feature a = 0; a < FEATURE_COUNT; a++)
        for (feature b = a + 1; b < FEATURE_COUNT; b++, count++) {
            pairs[count][0] = a;
            pairs[count][1] = b;
            names[count] = formatted("%s with %s", feature_names[a], feature_names[b]);
            tests[count] = (struct CMUnitTest){names[count].text, check_pair, choose_pair,
                                               leave_scratch, pairs[count]};
        }
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
