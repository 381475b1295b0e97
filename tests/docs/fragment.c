/* The program around a C snippet that has no main. The snippet gets a writer inside a step, with
 * the variable "T" of 4 x 6 doubles defined, and a reader of one such step. No call of it may fail.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <stepwell.h>

static sw_error error;
static sw_writer *writer;
static sw_variable temperature;
static sw_reader *reader;

static void check(sw_status status) {
    if (status != SW_OK) {
        (void)fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void snippet(void) {
#ifdef SNIPPET
#include SNIPPET
#endif
}

int main(void) {
    double zeros[4][6] = {{0}};
    sw_definition definition = {SW_SIZED(sw_definition), .name = "T", .type = SW_FLOAT64, .ndim = 2,
                                .shape = (uint64_t[]){4, 6}};
    check(sw_writer_open("fragment.sw", SW_REPLACE, NULL, &writer, &error));
    check(sw_define(writer, &definition, &temperature, &error));
    check(sw_begin_step(writer, &error));
    check(sw_put(writer, temperature, NULL, SW_FLOAT64, zeros, sizeof zeros, &error));
    check(sw_end_step(writer, &error));
    check(sw_reader_open("fragment.sw", NULL, &reader, &error));
    check(sw_begin_step(writer, &error));
    snippet();
    check(error.status);
    check(sw_end_step(writer, &error));
    sw_reader_close(reader);
    check(sw_writer_close(writer, &error));
    return 0;
}
