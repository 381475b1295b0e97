/* Compression in the native format. */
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

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_codec_shrinks_and_restores_every_type),
        scratch_test(a_chunk_that_would_grow_is_stored_raw),
        scratch_test(a_block_may_mix_raw_and_compressed_chunks),
        scratch_test(each_variable_gets_the_compression_that_its_name_matches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
