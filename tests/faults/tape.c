#include "tape.h"

#include <fcntl.h>
#include <sys/uio.h>

static int descriptor = -1;

void start_tape(void) {
    descriptor = open(TAPE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    REQUIRE(is_taping());
}

bool is_taping(void) {
    return descriptor >= 0;
}

void tape(struct event event, const void *data) {
    struct iovec pieces[] = {{&event, sizeof event}, {(void *)data, event.size}};
    if (is_taping())
        REQUIRE(writev(descriptor, pieces, 2) == (ssize_t)(sizeof event + event.size));
}
