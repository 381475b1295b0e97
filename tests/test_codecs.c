/* Compression in the native format. */
#include <fenv.h>
#include <math.h>

#include "support.h"

static const char *const settings[] = {
    "\"zlib\"",
    "\"zstd\"",
    "\"lz4\"",
    "{\"codec\": \"zlib\", \"level\": 9, \"shuffle\": false}",
    "{\"codec\": \"zstd\", \"level\": 1, \"shuffle\": false}",
    "{\"codec\": \"lz4\", \"level\": 4, \"shuffle\": false}",
};

static sw_writer *start_compressed_step(const char *setting) {
    sw_writer *writer = open_writer(
        SW_REPLACE, formatted("{\"sync\": \"none\", \"compression\": %s}", setting).text);
    begin_step(writer);
    return writer;
}

/* The sizes of the variable's first block. */
static sw_block_info sizes_of(sw_reader *reader, const char *name) {
    sw_array *array = open_array(reader, 0, name);
    sw_blocks *blocks = NULL;
    assert_ok(sw_blocks_open(array, 0, NULL, &blocks, &failure));
    sw_block_info block = *next_block(blocks);
    sw_blocks_close(blocks);
    sw_array_close(array);
    return block;
}

static void write_row(sw_writer *writer, const char *name, sw_type type, const void *values,
                      size_t count) {
    assert_ok(sw_write(writer,
                       DEFINITION(.name = name, .type = type, .ndim = 1, .shape = DIMS(count)),
                       NULL, values, count * sw_type_size(type), &failure));
}

/* Random elements that repeat, so that every codec gains. */
static char *repetitive_elements(sw_type type, size_t count) {
    char *elements = random_elements(type, type, count);
    for (size_t period = 13 * sw_type_size(type), i = period; i < count * sw_type_size(type); i++)
        elements[i] = elements[i - period];
    return elements;
}

TEST(every_codec_shrinks_and_restores_every_type) {
    const size_t count = 70001;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        char *values[SW_BYTES + 1];
        sw_writer *writer = start_compressed_step(settings[i]);
        for (sw_type type = SW_BOOL; type <= SW_BYTES; type++) {
            values[type] = repetitive_elements(type, count);
            write_row(writer, sw_type_name(type), type, values[type], count);
        }
        sw_reader *reader = finish_and_read(writer);
        for (sw_type type = SW_BOOL; type <= SW_BYTES; type++) {
            assert_stored(reader, 0, sw_type_name(type), values[type], count);
            sw_block_info block = sizes_of(reader, sw_type_name(type));
            assert_in_range(block.stored_bytes, 1, block.raw_bytes / 4);
            free(values[type]);
        }
        assert_in_range(bytes_in_files(DATASET), 1, MIB);
        sw_reader_close(reader);
    }
}

TEST(a_chunk_that_would_grow_is_stored_raw) {
    int32_t *values = random_elements(1, SW_INT32, 16);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        sw_writer *writer = start_compressed_step(settings[i]);
        for (size_t count = 1; count <= 16; count++)
            write_row(writer, formatted("%zu", count).text, SW_INT32, values, count);
        sw_reader *reader = finish_and_read(writer);
        for (size_t count = 1; count <= 16; count++) {
            assert_stored(reader, 0, formatted("%zu", count).text, values, count);
            assert_int_equal(sizes_of(reader, formatted("%zu", count).text).stored_bytes,
                             4 * count);
        }
        sw_reader_close(reader);
    }
    free(values);
}

TEST(a_block_may_mix_raw_and_compressed_chunks) {
    const size_t count = 700000;
    int64_t *values = random_elements(2, SW_INT64, count);
    memset(values + 200000, 0, 300000 * sizeof *values);
    for (size_t i = 0; i < 3; i++) {
        sw_writer *writer = start_compressed_step(settings[i]);
        write_row(writer, "v", SW_INT64, values, count);
        sw_reader *reader = finish_and_read(writer);
        assert_stored(reader, 0, "v", values, count);
        assert_in_range(sizes_of(reader, "v").stored_bytes, 8 * 400000, 8 * 420000);
        sw_array *array = open_array(reader, 0, "v");
        assert_elements(array, SELECTION(.ndim = 1, .start = DIMS(450001), .count = DIMS(240000)),
                        values + 450001, 240000);
        sw_array_close(array);
        sw_reader_close(reader);
    }
    free(values);
}

TEST(each_variable_gets_the_compression_that_its_name_matches) {
    const char *const names[] = {"mask_land", "plain", "shuffled"};
    sw_writer *writer = open_writer(
        SW_REPLACE, "{\"compression\": \"lz4\", \"variables\": {"
                    "\"mask*\": {\"compression\": \"none\"},"
                    "\"plain\": {\"compression\": {\"codec\": \"lz4\", \"shuffle\": false}}}}");
    begin_step(writer);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        put_ramp(writer, define(writer, ROW(names[i], 50000)), 0, 50000, 0);
    sw_reader *reader = finish_and_read(writer);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_ramp(reader, 0, names[i], 50000, 0);
    assert_in_range(sizes_of(reader, "mask_land").stored_bytes, 400000, 401000);
    assert_in_range(sizes_of(reader, "plain").stored_bytes, 100000, 300000);
    assert_in_range(sizes_of(reader, "shuffled").stored_bytes, 1, 20000);
    sw_reader_close(reader);
}

static double *wave(size_t count) {
    double *values = allocate(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = sin((double)i / 300) + cos((double)(i % 500) / 70);
    return values;
}

static double greatest_difference(sw_reader *reader, const char *name, const double *put,
                                  size_t count) {
    double *read = allocate(count * sizeof *read), greatest = 0;
    assert_ok(sw_read(reader, 0, name, NULL, SW_FLOAT64, read, count * sizeof *read, &failure));
    for (size_t i = 0; i < count; i++)
        greatest = fmax(greatest, fabs(read[i] - put[i]));
    free(read);
    return greatest;
}

#define FIELD(field_name, text)                                                                    \
    DEFINITION(.name = (field_name), .type = SW_FLOAT64, .ndim = 2, .shape = DIMS(400, 500),       \
               .compression = (text))

TEST(a_definition_overrides_the_parameters_and_a_write_its_definition) {
    const size_t count = 200000, size = count * sizeof(double);
    double *values = wave(count);
    sw_writer *writer = start_compressed_step("{\"codec\": \"zstd\", \"error\": 0.5}");
    sw_variable fine = define(writer, FIELD("fine", "{\"codec\": \"lz4:3\", \"error\": 1e-6}"));
    assert_ok(sw_put(writer, fine, NULL, SW_FLOAT64, values, size, &failure));
    define(writer, FIELD("exact", NULL));
    assert_ok(sw_write(writer, FIELD("exact", "zstd:9"), NULL, values, size, &failure));
    assert_ok(sw_write(writer, FIELD("raw", " \"none\""), NULL, values, size, &failure));
    assert_ok(sw_write(writer, FIELD("coarse", NULL), NULL, values, size, &failure));
    assert_fails(sw_write(writer, FIELD("bad", "zstd:23"), NULL, values, size, &failure),
                 SW_E_PARAMETER, "\"bad\"", "compression", "1 to 22");
    assert_fails(sw_write(writer, FIELD("bad", NULL), BLOCK(.error = -1), values, size, &failure),
                 SW_E_ARGUMENT, "error");
    sw_reader *reader = finish_and_read(writer);
    const char *const names[] = {"fine", "coarse", "exact", "raw"};
    const double bounds[] = {1e-6, 0.5, 0, 0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        double found = greatest_difference(reader, names[i], values, count);
        assert_true(found <= bounds[i] && found >= 0.9 * bounds[i]);
        assert_true(sizes_of(reader, names[i]).error == bounds[i]);
    }
    assert_in_range(sizes_of(reader, "raw").stored_bytes, size, 2 * size);
    assert_absent(reader, 0, "bad");
    sw_reader_close(reader);
    free(values);
}

TEST(the_bound_holds_in_a_program_that_traps_and_rounds_upwards) {
    const size_t count = 200000;
    double *values = wave(count);
    values[7] = 1e308;
    sw_writer *writer = start_compressed_step("{\"codec\": \"zstd\", \"error\": 1e-9}");
    fenv_t before;
    assert_int_equal(fegetenv(&before), 0);
    assert_int_equal(fesetround(FE_UPWARD), 0);
    (void)feenableexcept(FE_OVERFLOW);
    sw_status status =
        sw_write(writer, FIELD("v", NULL), NULL, values, count * sizeof *values, &failure);
    int rounding = fegetround();
    assert_int_equal(fesetenv(&before), 0);
    assert_ok(status);
    assert_int_equal(rounding, FE_UPWARD);
    sw_reader *reader = finish_and_read(writer);
    assert_true(greatest_difference(reader, "v", values, count) <= 1e-9);
    assert_in_range(sizes_of(reader, "v").stored_bytes, 1, count * 3);
    sw_reader_close(reader);
    free(values);
}

TEST(threads_change_nothing_that_is_stored) {
    const size_t count = 200000;
    double *values = wave(count);
    uint64_t sizes[2];
    for (int i = 0; i < 2; i++) {
        sw_writer *writer =
            open_writer(SW_REPLACE, formatted("{\"write_threads\": %d}", 1 + 3 * i).text);
        begin_step(writer);
        const char *small = "{\"codec\": \"zstd\", \"chunk_size\": \"16K\"}";
        assert_ok(
            sw_write(writer, FIELD("v", small), NULL, values, count * sizeof *values, &failure));
        sw_reader *reader = finish_and_read(writer);
        assert_stored(reader, 0, "v", values, count);
        sizes[i] = sizes_of(reader, "v").stored_bytes;
        sw_reader_close(reader);
    }
    assert_int_equal(sizes[0], sizes[1]);
    free(values);
}

TEST(a_jpeg_file_that_was_read_can_be_put_again) {
    static uint8_t pixels[40][56][3], decoded[sizeof pixels];
    static char file[8192], again[sizeof file];
    for (size_t i = 0; i < sizeof pixels; i++)
        ((uint8_t *)pixels)[i] = (uint8_t)(i / 50 + i % 3 * 20);
    sw_definition *image =
        DEFINITION(.name = "i", .type = SW_UINT8, .ndim = 3, .shape = DIMS(40, 56, 3));
    store_array("{\"compression\": \"jpeg:95\"}", image, pixels, sizeof pixels);
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 0, "i");
    size_t size = 0;
    assert_true(sw_array_describe(array)->jpeg);
    assert_fails(sw_get_jpeg(array, 0, 0, file, 10, &size, &failure), SW_E_ARGUMENT, "too short");
    assert_fails(sw_get_jpeg(array, 0, 1, NULL, 0, NULL, &failure), SW_E_BOUNDS, "no chunk 1");
    assert_fails(sw_get_jpeg(array, 1, 0, NULL, 0, NULL, &failure), SW_E_BOUNDS, "no block 1");
    assert_ok(sw_get_jpeg(array, 0, 0, file, size, NULL, &failure));
    assert_ok(sw_get(array, NULL, SW_UINT8, decoded, sizeof decoded, &failure));
    sw_array_close(array);
    sw_reader_close(reader);

    int ndim;
    uint64_t shape[3];
    assert_ok(sw_jpeg_shape(file, size, &ndim, shape, &failure));
    assert_int_equal(ndim, 3);
    assert_memory_equal(shape, image->shape, sizeof shape);
    sw_writer *writer = start_compressed_step("null");
    sw_definition *turned =
        DEFINITION(.name = "i", .type = SW_UINT8, .ndim = 3, .shape = DIMS(56, 40, 3));
    assert_fails(sw_write(writer, turned, BLOCK(.jpeg = true), file, size, &failure), SW_E_ARGUMENT,
                 "(40, 56, 3)", "(56, 40, 3)");
    assert_ok(sw_write(writer, image, BLOCK(.jpeg = true), file, size, &failure));
    reader = finish_and_read(writer);
    assert_stored(reader, 0, "i", decoded, sizeof decoded);
    array = open_array(reader, 0, "i");
    assert_ok(sw_get_jpeg(array, 0, 0, again, sizeof again, NULL, &failure));
    assert_memory_equal(again, file, sizeof file);
    sw_array_close(array);
    sw_reader_close(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_codec_shrinks_and_restores_every_type),
        scratch_test(a_chunk_that_would_grow_is_stored_raw),
        scratch_test(a_block_may_mix_raw_and_compressed_chunks),
        scratch_test(each_variable_gets_the_compression_that_its_name_matches),
        scratch_test(a_definition_overrides_the_parameters_and_a_write_its_definition),
        scratch_test(the_bound_holds_in_a_program_that_traps_and_rounds_upwards),
        scratch_test(threads_change_nothing_that_is_stored),
        scratch_test(a_jpeg_file_that_was_read_can_be_put_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
