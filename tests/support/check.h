/* cmocka, and assertions on the library's statuses and messages. */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stepwell.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The error to give to every call under assert_ok or assert_fails. For the main thread only. */
extern sw_error failure;

#define assert_ok(call) check_status((call), SW_OK, (const char *[]){NULL}, __FILE__, __LINE__)

/* The call fails with `status`, and its one-line message holds each of the texts that follow. */
#define assert_fails(call, status, ...)                                                            \
    check_status((call), (status), (const char *[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)

void check_status(sw_status actual, sw_status expected, const char *const *texts, const char *file,
                  int line);

/* Zeroed memory, never NULL. Release it with free. */
void *allocate(size_t size) __attribute__((returns_nonnull, malloc));

/* A short formatted text, by value. */
typedef struct short_text {
    char text[256];
} short_text;
short_text formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Runs `body` in a forked child, where a failed assertion ends the child and fails the test. */
void run_in_child(void (*body)(void *context), void *context);

/* The same in two halves, so that the parent can work meanwhile. */
int start_child(void (*body)(void *context), void *context);
void await_child(int child);

#endif
