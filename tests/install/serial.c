/* Built against the installed library by scripts/check_install. Fails unless a value comes back. */
#include <stdio.h>
#include <stepwell.h>

static bool store(double value, sw_error *error) {
    sw_options options = {SW_SIZED(sw_options), .params = "{\"compression\": \"zstd\"}"};
    sw_definition definition = {SW_SIZED(sw_definition), .name = "x", .type = SW_FLOAT64};
    sw_writer *writer = NULL;
    bool stored = sw_writer_open("installed.sw", SW_REPLACE, &options, &writer, error) == SW_OK &&
                  sw_begin_step(writer, error) == SW_OK &&
                  sw_write(writer, &definition, NULL, &value, sizeof value, error) == SW_OK &&
                  sw_end_step(writer, error) == SW_OK;
    return sw_writer_close(writer, stored ? error : NULL) == SW_OK && stored;
}

static bool load(double *value, sw_error *error) {
    sw_reader *reader = NULL;
    bool loaded = sw_reader_open("installed.sw", NULL, &reader, error) == SW_OK &&
                  sw_read(reader, 0, "x", NULL, SW_FLOAT64, value, sizeof *value, error) == SW_OK;
    sw_reader_close(reader);
    return loaded;
}

int main(void) {
    sw_error error = {.message = "another value came back"};
    double value = 0;
    if (store(0.25, &error) && load(&value, &error) && value == 0.25)
        return 0;
    (void)fprintf(stderr, "%s\n", error.message);
    return 1;
}
