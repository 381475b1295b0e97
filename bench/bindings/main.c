/* Compares the CPU time of small steps through each binding with that through C.
 *
 *     bindings PATH [STEPS [ROUNDS]]
 *
 * The languages take turns in one process, and a ratio is the median over the rounds. The engine
 * `null` stores nothing, so it shows a binding's own cost at its largest. PATH is replaced.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <stepwell.h>

#include "steps.h"

#define MOST_ROUNDS 1001

static const struct {
    const char *name;
    void (*run)(const char *path, const char *params, int steps);
} languages[] = {
    {"C", steps_in_c},
    {"C++", steps_in_cpp},
#ifdef WITH_FORTRAN
    {"Fortran", steps_in_fortran},
#endif
};
enum {
    LANGUAGES = sizeof languages / sizeof *languages
};

static sw_error error;

static void die(const char *message) {
    (void)fprintf(stderr, "bindings: %s\n", message);
    exit(1);
}

static void check(sw_status status) {
    if (status != SW_OK)
        die(error.message);
}

void steps_in_c(const char *path, const char *params, int steps) {
    const uint64_t shape[] = {8, 8}, padded[] = {10, 10}, corner[] = {1, 1};
    sw_options options = {SW_SIZED(sw_options), .params = params};
    sw_definition definition = {SW_SIZED(sw_definition), .name = "T", .type = SW_FLOAT64, .ndim = 2,
                                .shape = shape};
    sw_block interior = {SW_SIZED(sw_block), .ndim = 2, .memory_shape = padded,
                         .memory_start = corner};
    double field[10][10] = {{0}};
    sw_writer *out;
    sw_variable variable;
    check(sw_writer_open(path, SW_REPLACE, &options, &out, &error));
    check(sw_define(out, &definition, &variable, &error));
    for (int i = 0; i < steps; i++) {
        double time = field[1][1] = i;
        check(sw_begin_step(out, &error));
        check(sw_put(out, variable, &interior, SW_FLOAT64, field, sizeof field, &error));
        check(sw_write_scalar(out, "time", SW_FLOAT64, &time, &error));
        check(sw_end_step(out, &error));
    }
    check(sw_writer_close(out, &error));
}

static void check_last_step(const char *path, int steps) {
    sw_reader *in;
    double field[8][8], time;
    check(sw_reader_open(path, NULL, &in, &error));
    check(sw_read(in, steps - 1, "T", NULL, SW_FLOAT64, field, sizeof field, &error));
    check(sw_read(in, steps - 1, "time", NULL, SW_FLOAT64, &time, sizeof time, &error));
    sw_reader_close(in);
    if (field[0][0] != steps - 1 || time != steps - 1)
        die("a binding stored other values");
}

static double cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static int compare(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare);
    return values[count / 2];
}

static void measure(const char *path, bool stores, int steps, int rounds) {
    static double seconds[LANGUAGES][MOST_ROUNDS], ratios[LANGUAGES][MOST_ROUNDS];
    for (int round = 0; round < rounds; round++) {
        for (int turn = 0; turn < LANGUAGES; turn++) {
            int at = (round + turn) % LANGUAGES;
            double start = cpu_seconds();
            languages[at].run(path, stores ? "{}" : "{\"engine\": \"null\"}", steps);
            seconds[at][round] = cpu_seconds() - start;
            if (stores)
                check_last_step(path, steps);
        }
        for (int at = 0; at < LANGUAGES; at++)
            ratios[at][round] = seconds[at][round] / seconds[0][round];
    }
    for (int at = 0; at < LANGUAGES; at++)
        printf("%-8s %-8s %8.3f %8.3f\n", stores ? "default" : "null", languages[at].name,
               1e6 * median(seconds[at], rounds) / steps, median(ratios[at], rounds));
}

static int number(const char *word, long most) {
    char *end;
    long value = strtol(word, &end, 10);
    if (*end || value < 1 || value > most)
        die("STEPS is from 1 to 10000000, and ROUNDS from 1 to 1001");
    return (int)value;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 4)
        die("usage: bindings PATH [STEPS [ROUNDS]]");
    int steps = argc > 2 ? number(argv[2], 10000000) : 10000;
    int rounds = argc > 3 ? number(argv[3], MOST_ROUNDS) : 101;
    printf("%-8s %-8s %8s %8s\n", "ENGINE", "LANGUAGE", "US/STEP", "TO C");
    measure(argv[1], true, steps, rounds);
    measure(argv[1], false, steps, rounds);
    return 0;
}
