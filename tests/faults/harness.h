/* What the fault tests share. They fork, kill and run on MPI ranks, so they are plain programs that
 * abort on the first broken promise, naming the trial that broke it. */
#ifndef FAULTS_HARNESS_H
#define FAULTS_HARNESS_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <stepwell.h>
#include <string.h>

#define DATASET "run.sw"
#define LENGTH(array) (sizeof(array) / sizeof(array)[0])
#define KIB ((size_t)1024)

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* Says what is being tried, and gives it a time limit, so that a hang is a failure. */
void begin_trial(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1);
void print_to(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : give_up("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

/* For a call whose last argument is a local `error`. */
#define MUST(call)                                                                                 \
    ((call) == SW_OK ? (void)0 : give_up("%s:%d: %s", __FILE__, __LINE__, error.message))

uint64_t number_argument(int argc, char **argv, int index);

/* Seeded bits, the same on every machine. */
uint64_t mix(uint64_t a, uint64_t b);

struct dice {
    uint64_t seed, throws;
};

/* From 0 to sides - 1. */
uint64_t roll(struct dice *dice, uint64_t sides);

/* A new working folder under TMPDIR. A failed test leaves it behind, to be looked at. */
void enter_workroom(void);
void leave_workroom(void);
void remove_dataset(void);

struct blob {
    char *data;
    size_t size, capacity;
};

/* What it gains is zeros. */
void resize_blob(struct blob *bytes, size_t size);
struct blob load_file(const char *path);
void save_file(const char *path, const void *data, size_t size);

#define MOST_FILES 2048
#define FILE_NAME_SIZE 48

/* The files of DATASET, in memory and in order of name. */
struct snapshot {
    size_t count;
    char names[MOST_FILES][FILE_NAME_SIZE];
    struct blob files[MOST_FILES];
};

void take_snapshot(struct snapshot *copy);
void restore_snapshot(const struct snapshot *copy);
void free_snapshot(struct snapshot *copy);
void save_in_dataset(const char *name, const void *data, size_t size);
void remove_from_dataset(const char *name);

#endif
