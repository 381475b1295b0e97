#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_SECONDS 60

sw_error failure;

static const char *flaw_in_failure(sw_status status, const char *const *texts) {
    if (failure.status != status)
        return "the returned status";
    if (failure.message[0] == '\0')
        return "a message";
    for (const char *at = failure.message; *at; at++)
        if ((unsigned char)*at < ' ')
            return "an escape for a control character";
    for (; *texts; texts++)
        if (!strstr(failure.message, *texts))
            return *texts;
    return NULL;
}

void check_status(sw_status actual, sw_status expected, const char *const *texts, const char *file,
                  int line) {
    if (actual != expected) {
        print_error("%s:%d: status %d, not %d: %s\n", file, line, actual, expected,
                    actual == SW_OK ? "success" : failure.message);
        _fail(file, line);
    }
    const char *flaw = actual == SW_OK ? NULL : flaw_in_failure(actual, texts);
    if (flaw) {
        print_error("%s:%d: the error lacks <%s>: %s\n", file, line, flaw, failure.message);
        _fail(file, line);
    }
}

void *allocate(size_t size) {
    void *memory = calloc(size ? size : 1, 1);
    if (!memory)
        abort();
    return memory;
}

short_text formatted(const char *format, ...) {
    short_text result;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    assert_in_range(length, 0, sizeof result.text - 1);
    return result;
}

int start_child(void (*body)(void *context), void *context) {
    assert_int_equal(fflush(NULL), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* Otherwise a failure would jump back into the child's copy of the test runner. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        alarm(CHILD_SECONDS);
        body(context);
        _exit(0);
    }
    return child;
}

void await_child(int child) {
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

void run_in_child(void (*body)(void *context), void *context) {
    await_child(start_child(body, context));
}
