#include "seam.h"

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

fault_kind consult(unsigned ways, const char *call, const char *file) {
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

void die(void) {
    save_file(LAST_WORDS, &struck, sizeof struck);
    (void)raise(SIGKILL);
    abort();
}
