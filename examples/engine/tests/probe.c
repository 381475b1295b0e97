/* probe ENGINE: writes two steps to run.sw with that engine, or prints why it cannot. */
#include <stdio.h>
#include <stepwell.h>

static sw_status write_steps(const char *params, sw_error *error) {
    const double values[] = {1, 2, 3};
    const uint64_t length = 3;
    sw_definition row = {SW_SIZED(sw_definition), "v", SW_FLOAT64, .ndim = 1, .shape = &length};
    sw_options options = {SW_SIZED(sw_options), .params = params};
    sw_writer *writer = NULL;
    sw_status status = sw_writer_open("run.sw", SW_REPLACE, &options, &writer, error);
    for (int step = 0; status == SW_OK && step < 2; step++) {
        status = sw_begin_step(writer, error);
        if (status == SW_OK)
            status = sw_write(writer, &row, NULL, values, sizeof values, error);
        if (status == SW_OK)
            status = sw_end_step(writer, error);
    }
    sw_status closed = sw_writer_close(writer, status == SW_OK ? error : NULL);
    return status == SW_OK ? closed : status;
}

int main(int argc, char **argv) {
    char params[4096];
    sw_error error;
    if (argc != 2 || snprintf(params, sizeof params, "{\"engine\": \"%s\"}", argv[1]) < 0)
        return 2;
    puts(write_steps(params, &error) == SW_OK ? "written" : error.message);
    return 0;
}
