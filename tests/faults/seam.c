#include "seam.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

static struct fault armed = {.kind = NO_FAULT};
static struct strike struck;

void arm(struct fault fault) {
    armed = fault;
    struck = (struct strike){0};
}

struct strike disarm(void) {
    armed.kind = NO_FAULT;
    return struck;
}

static fault_kind count_call(unsigned ways, const char *call, const char *file) {
    if (!(ways & CAN(armed.kind)) || ++struck.calls < armed.at || armed.at == 0)
        return NO_FAULT;
    uint64_t since = struck.calls - armed.at;
    if (since == 0) {
        print_to(struck.call, sizeof struck.call, "%s", call);
        print_to(struck.file, sizeof struck.file, "%.*s", FILE_NAME_SIZE - 1, file);
    }
    /* A call that is interrupted every time would never end. */
    bool again = armed.lasting && (armed.kind != INTERRUPTION || since % 2 == 0);
    return since == 0 || again ? armed.kind : NO_FAULT;
}

fault_kind consult(unsigned ways, const char *call, const char *file) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    REQUIRE(pthread_mutex_lock(&turn) == 0);
    fault_kind kind = count_call(ways, call, file);
    REQUIRE(pthread_mutex_unlock(&turn) == 0);
    return kind;
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *options, void *(*run)(void *), void *context)) {
    if (consult(CAN(IO_ERROR), "pthread_create", "") != NO_FAULT)
        return EIO;
    return real_pthread_create(thread, options, run, context);
}

void die(void) {
    save_file(LAST_WORDS, &struck, sizeof struck);
    (void)raise(SIGKILL);
    abort();
}
