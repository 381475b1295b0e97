#include "base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
static atomic_int noted, running_child;

static void note(int number) {
    noted = number;
    if (running_child)
        (void)kill(running_child, SIGKILL);
}

void defer_interrupts(void) {
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        /* What nohup ignores stays ignored. */
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        action = (struct sigaction){.sa_handler = note, .sa_flags = SA_RESTART | SA_RESETHAND};
        (void)sigaction(numbers[i], &action, NULL);
    }
}

void kill_on_interrupt(pid_t child) {
    running_child = child;
    if (noted)
        note(noted);
}

void block_interrupts(void) {
    sigset_t blocked;
    (void)sigemptyset(&blocked);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        (void)sigaddset(&blocked, numbers[i]);
    (void)sigprocmask(SIG_BLOCK, &blocked, NULL);
}

sw_status check_interrupt(void) {
    return noted ? STOPPED : SW_OK;
}

void die_if_interrupted(void) {
    if (!noted)
        return;
    (void)raise(noted);
    _Exit(1);
}
