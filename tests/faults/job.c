#include "job.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool run(char **command, bool quietly) {
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status;
    REQUIRE(command[0] && posix_spawn_file_actions_init(&actions) == 0);
    /* A launcher has much to say about a killed rank. */
    if (quietly)
        REQUIRE(posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "stderr",
                                                 O_WRONLY | O_CREAT | O_TRUNC, 0666) == 0 &&
                posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO) == 0);
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    REQUIRE(posix_spawnp(&child, command[0], &actions, NULL, command, environ) == 0);
    REQUIRE(posix_spawn_file_actions_destroy(&actions) == 0);
    REQUIRE(waitpid(child, &status, 0) == child);
    /* A launcher can exit before the ranks that it has killed, which hold the lock until then. */
    while (wait(NULL) > 0) {
    }
    return status == 0;
}

bool run_actor(char **command, const struct cue *cue, struct history *latest) {
    save_file(CUE, cue, sizeof *cue);
    save_file(PROGRESS, NULL, 0);
    bool succeeded = run(command, cue->kill_at > 0);
    struct blob progress = load_file(PROGRESS);
    *latest = cue->past;
    for (size_t at = 0; at + sizeof(struct history) <= progress.size; at += PAGE) {
        struct history of_rank;
        memcpy(&of_rank, progress.data + at, sizeof of_rank);
        if (of_rank.events > latest->events)
            *latest = of_rank;
    }
    free(progress.data);
    return succeeded;
}
