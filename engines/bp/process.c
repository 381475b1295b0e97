#include "process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define RECEIVED_BYTES (64 * KIB)

/* What is loaded into every program, such as our drop-in, would take the place of ADIOS2. */
static sw_status copy_environment(buffer *entries, sw_error *error) {
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0 &&
            strncmp(*entry, "LD_AUDIT=", strlen("LD_AUDIT=")) != 0)
            TRY(buffer_append(entries, entry, sizeof *entry, error));
    return buffer_append(entries, &(char *){NULL}, sizeof(char *), error);
}

/* Returns an errno. The child gets a group of its own, so that Ctrl-C is the program's to handle.
 */
static int spawn(process *self, int socket, const char *const *words, char *const *environment) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause)
        return cause;
    if (!(cause = posix_spawnattr_init(&attributes))) {
        cause = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
        for (int target = 0; target <= STDERR_FILENO && !cause; target++)
            cause =
                posix_spawn_file_actions_adddup2(&actions, target ? self->printed : socket, target);
        if (!cause)
            cause = posix_spawnp(&self->id, words[0], &actions, &attributes, (char *const *)words,
                                 environment);
        (void)posix_spawnattr_destroy(&attributes);
    }
    (void)posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* A program that has closed a standard descriptor would get ours in its place. */
static int above_standard(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    (void)close(descriptor);
    return moved;
}

static void release(process *self) {
    (void)close(self->socket);
    (void)close(self->printed);
    buffer_free(&self->received);
    *self = (process){0};
}

sw_status process_start(process *self, const char *const *words, sw_error *error) {
    SCOPED(buffer_free) buffer environment = {0};
    int ends[2];
    TRY(copy_environment(&environment, error));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL_OS(error, errno, "cannot start %s", QUOTED(words[0]));
    int theirs = above_standard(ends[1]);
    *self = (process){.parent = getpid(),
                      .socket = above_standard(ends[0]),
                      .printed = above_standard(memfd_create("printed", MFD_CLOEXEC)),
                      .received.kind = SW_MEMORY_CACHES};
    int cause = theirs < 0 || self->socket < 0 || self->printed < 0
                    ? errno
                    : spawn(self, theirs, words, (char *const *)(void *)environment.data);
    (void)close(theirs);
    if (!cause)
        return SW_OK;
    release(self);
    return FAIL_OS(error, cause, "cannot start %s", QUOTED(words[0]));
}

bool process_is_running(process *self) {
    if (self->id && self->parent != getpid())
        release(self);
    return self->id != 0;
}

static int wait_for(const process *self) {
    int status = 0; /* It stays so if the program itself collects its children. */
    (void)shutdown(self->socket, SHUT_RDWR);
    while (waitpid(self->id, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

int process_stop(process *self) {
    if (!process_is_running(self))
        return 0;
    int status = wait_for(self);
    release(self);
    return status;
}

/* Turns the text into one line without colours, and without what ADIOS2 puts before a message:
 * "[time] [ADIOS2 EXCEPTION] <Engine> <BP5Reader> <Open> : ". Of nested ones, the last is the
 * cause.
 */
static const char *plain(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from == '\033')
            from += strcspn(from, "m") - !strchr(from, 'm');
        else if ((unsigned char)*from > ' ')
            *to++ = *from;
        else if (to > text && to[-1] != ' ')
            *to++ = ' ';
    }
    to[-(to > text && to[-1] == ' ')] = '\0';
    for (char *mark; (mark = strstr(text, "[ADIOS2 ")) && (mark = strstr(mark, "> : "));)
        text = mark + strlen("> : ");
    return text;
}

static sw_status explain_end(process *self, sw_error *error) {
    char text[4 * KIB];
    int status = wait_for(self);
    off_t end = lseek(self->printed, 0, SEEK_END);
    size_t wanted = end > 0 ? least((uint64_t)end, sizeof text - 1) : 0;
    ssize_t size = pread(self->printed, text, wanted, end - (off_t)wanted);
    text[size > 0 ? size : 0] = '\0';
    release(self);
    const char *cause = plain(text);
    if (WIFSIGNALED(status))
        return FAIL(error, SW_E_CORRUPT, "it crashed (%s)%s%s", strsignal(WTERMSIG(status)),
                    *cause ? ": " : "", cause);
    return FAIL(error, SW_E_CORRUPT, "%s", *cause ? cause : "it stopped, and gave no cause");
}

sw_status process_send(process *self, const void *data, size_t size, sw_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(self->socket, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return explain_end(self, error);
        done += sent > 0 ? (size_t)sent : 0;
    }
    return SW_OK;
}

static sw_status receive_some(process *self, char *data, size_t size, size_t *got,
                              sw_error *error) {
    ssize_t result;
    while ((result = recv(self->socket, data, size, 0)) < 0 && errno == EINTR)
        continue;
    if (result <= 0)
        return explain_end(self, error);
    *got = (size_t)result;
    return SW_OK;
}

sw_status process_receive(process *self, void *data, size_t size, sw_error *error) {
    buffer *ahead = &self->received;
    for (size_t done = 0, got = 0; done < size; done += got) {
        char *target = (char *)data + done;
        got = least(size - done, ahead->size - self->taken);
        if (got > 0) {
            memcpy(target, ahead->data + self->taken, got);
            self->taken += got;
        } else if (size - done >= RECEIVED_BYTES) {
            TRY(receive_some(self, target, size - done, &got, error));
        } else {
            self->taken = ahead->size = 0;
            TRY(buffer_reserve(ahead, RECEIVED_BYTES, error));
            TRY(receive_some(self, ahead->data, RECEIVED_BYTES, &ahead->size, error));
        }
    }
    return SW_OK;
}
