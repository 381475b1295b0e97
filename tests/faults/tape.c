#include "tape.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/uio.h>

static int descriptor = -1;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

void start_tape(void) {
    descriptor = open(TAPE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    REQUIRE(is_taping());
}

bool is_taping(void) {
    return descriptor >= 0;
}

void take_turn(void) {
    REQUIRE(pthread_mutex_lock(&turn) == 0 && (!is_taping() || flock(descriptor, LOCK_EX) == 0));
}

void end_turn(void) {
    REQUIRE((!is_taping() || flock(descriptor, LOCK_UN) == 0) && pthread_mutex_unlock(&turn) == 0);
}

void tape(struct event event, const void *data) {
    struct iovec pieces[] = {{&event, sizeof event}, {(void *)data, event.size}};
    if (is_taping())
        REQUIRE(writev(descriptor, pieces, 2) == (ssize_t)(sizeof event + event.size));
}
