#include "python/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "print/output.h"
#include "print/progress.h"

#define PROGRESS_MARK '\1'
#define POLL_MILLISECONDS 100

typedef struct relay {
    const char *activity; /* NULL once the progress has begun */
    char line[4096];
    size_t used;
} relay;

static _Noreturn void become_helper(const python_call *call, int output, pid_t parent) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent ||
        dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0)
        _exit(127);
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGTERM, SIG_IGN);
    (void)signal(SIGHUP, SIG_IGN);
    sw_error error;
    (void)become_python(call, &error);
    complain("%s", error.message);
    _exit(1);
}

static void pass_line(relay *self) {
    self->line[self->used] = '\0';
    if (self->line[0] == PROGRESS_MARK) {
        char *rest = self->line + 1;
        uint64_t done = strtoumax(rest, &rest, 10);
        uint64_t total = strtoumax(rest, &rest, 10);
        if (self->activity)
            progress_begin(self->activity, total, "step");
        self->activity = NULL;
        progress_add(0, strtoumax(rest, &rest, 10));
        progress_reach(done);
    } else {
        progress_erase();
        (void)fwrite(self->line, 1, self->used, stderr);
    }
    self->used = 0;
}

static sw_status pass_lines(relay *self, int input, sw_error *error) {
    for (;;) {
        TRY(check_interrupt());
        char text[4096];
        int ready = poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, POLL_MILLISECONDS);
        if (ready == 0)
            continue;
        ssize_t size = ready < 0 ? -1 : read(input, text, sizeof text);
        if (size == 0)
            return SW_OK;
        if (size < 0 && errno != EINTR)
            return FAIL_OS(error, errno, "cannot hear from Python");
        for (ssize_t i = 0; i < size; i++) {
            self->line[self->used++] = text[i];
            if (text[i] == '\n' || self->used == sizeof self->line - 1)
                pass_line(self);
        }
    }
}

static sw_status attend(pid_t helper, int input, const char *activity, sw_error *error) {
    relay lines = {.activity = activity};
    sw_status status = pass_lines(&lines, input, error);
    if (lines.used > 0)
        pass_line(&lines);
    if (status != SW_OK)
        (void)kill(helper, SIGKILL);
    int end = 0;
    while (waitpid(helper, &end, 0) < 0)
        if (errno != EINTR)
            return FAIL_OS(error, errno, "cannot wait for Python");
    TRY(status);
    if (WIFSIGNALED(end))
        return FAIL(error, SW_E_IO, "Python or one of its packages crashed while %s: %s", activity,
                    strsignal(WTERMSIG(end)));
    return WEXITSTATUS(end) == 0 ? SW_OK : REPORTED;
}

sw_status run_helper(const python_call *call, const char *activity, sw_error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL_OS(error, errno, "cannot start Python");
    /* If our parent had this ignored, the exit status would be lost. */
    (void)signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid();
    pid_t helper = fork();
    if (helper == 0)
        become_helper(call, ends[1], parent);
    int cause = errno;
    (void)close(ends[1]);
    sw_status status = helper < 0 ? FAIL_OS(error, cause, "cannot start Python")
                                  : attend(helper, ends[0], activity, error);
    (void)close(ends[0]);
    return status;
}
