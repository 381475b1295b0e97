/* Short forms of the public calls, which assert success. Numbers are int64, and a row is a 1-D
 * array of them. */
#ifndef SUPPORT_SHORTCUTS_H
#define SUPPORT_SHORTCUTS_H

#include "check.h"
#include "engine.h"

#define DATASET "data.sw"

#define DIMS(...) ((const uint64_t[]){__VA_ARGS__})
#define NUMBERS(...) ((const int64_t[]){__VA_ARGS__})
#define BLOCK(...) (&(sw_block){SW_SIZED(sw_block), __VA_ARGS__})
#define DEFINITION(...) (&(sw_definition){SW_SIZED(sw_definition), __VA_ARGS__})
#define OPTIONS(...) (&(sw_options){SW_SIZED(sw_options), __VA_ARGS__})
#define SELECTION(...) (&(sw_selection){SW_SIZED(sw_selection), __VA_ARGS__})
#define ROW(row_name, length)                                                                      \
    DEFINITION(.name = (row_name), .type = SW_INT64, .ndim = 1, .shape = DIMS(length))
#define SPAN(first, length) BLOCK(.ndim = 1, .start = DIMS(first), .count = DIMS(length))
#define NUMBER_ATTRIBUTE(key, value)                                                               \
    (&(sw_attribute){.name = (key), .type = SW_INT64, .data = NUMBERS(value), .size = 8})
#define BETWEEN(low, high)                                                                         \
    (&(sw_range){true, {SW_INT64, {.int64 = (low)}}, {SW_INT64, {.int64 = (high)}}})

/* What the attribute readers below give for one that is not there. */
#define ABSENT INT64_MIN

/* The name in the test's folder; or below STEPWELL_TEST_URL, which ends in a slash. */
short_text path_for(const char *name);
bool uses_filesystem(void);
uint64_t dataset_bytes(void);

sw_writer *open_writer(sw_mode mode, const char *params);
void close_writer(sw_writer *writer);
void begin_step(sw_writer *writer);
void end_step(sw_writer *writer);
void cancel_step(sw_writer *writer);
sw_variable define(sw_writer *writer, const sw_definition *definition);
void undefine(sw_writer *writer, sw_variable variable);

/* Puts value, value + 1 and so on at `start`. */
void put_ramp(sw_writer *writer, sw_variable row, uint64_t start, uint64_t count, int64_t value);
void write_number(sw_writer *writer, const char *name, int64_t value);
/* A whole step that holds one number. */
void commit_number(sw_writer *writer, const char *name, int64_t value);
/* A dataset of one step that holds one whole variable. */
void store_array(const char *params, const sw_definition *definition, const void *data,
                 size_t size);
void set_attribute(sw_writer *writer, const sw_variable *variable, const char *name, int64_t value);

sw_reader *open_reader(void);
/* Ends the open step, closes the writer and opens a reader. */
sw_reader *finish_and_read(sw_writer *writer);
sw_array *open_array(sw_reader *reader, uint64_t step, const char *name);
sw_series *open_series(sw_reader *reader, const char *name);
/* NULL at the end. */
const sw_block_info *next_block(sw_blocks *blocks);
const char *next_name(sw_names *names);
sw_dataset_info describe_dataset(sw_reader *reader);
uint64_t count_variables(sw_reader *reader, uint64_t step);
int64_t read_number(sw_reader *reader, uint64_t step, const char *name);
int64_t dataset_attribute(sw_reader *reader, uint64_t step, const char *name);
int64_t variable_attribute(sw_reader *reader, uint64_t step, const char *variable,
                           const char *name);
int64_t writer_attribute(sw_writer *writer, const sw_variable *variable, const char *name);

/* The selection holds exactly these elements, of any type, bit for bit. */
void assert_elements(const sw_array *array, const sw_selection *selection, const void *expected,
                     size_t count);
void assert_stored(sw_reader *reader, uint64_t step, const char *name, const void *expected,
                   size_t count);
#define assert_numbers(reader, step, name, ...)                                                    \
    assert_stored(reader, step, name, NUMBERS(__VA_ARGS__), COUNT_OF(NUMBERS(__VA_ARGS__)))
/* The variable is a row of `count` numbers: value, value + 1 and so on. */
void assert_ramp(sw_reader *reader, uint64_t step, const char *name, uint64_t count, int64_t value);
void assert_absent(sw_reader *reader, uint64_t step, const char *name);
/* `expected` is the names with that prefix, each followed by a space. */
void assert_names(sw_reader *reader, const char *prefix, const char *expected);
/* The dataset has one step for each of these values of the number "n". */
void assert_history_is(const int64_t *values, size_t count);
#define assert_history(...) assert_history_is(NUMBERS(__VA_ARGS__), COUNT_OF(NUMBERS(__VA_ARGS__)))

#endif
