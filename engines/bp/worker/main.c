/* bp-worker LIBRARY PATH ENGINE. The bp engine starts it; it is not for people to run. */
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker.h"

static FILE *answers;

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputc('\n', stderr);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void check(int status) {
    if (status != 0)
        _exit(EXIT_FAILURE);
}

void *need(void *handle) {
    check(handle == NULL);
    return handle;
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        fail("out of memory");
    return memory;
}

void send_bytes(const void *data, size_t size) {
    check(size > 0 && fwrite_unlocked(data, size, 1, answers) != 1);
}

void send_header(message_kind kind, const char *name, size_t size) {
    message header = {kind, strlen(name) + 1, size};
    send_bytes(&header, sizeof header);
    send_bytes(name, header.name_size);
}

/* Ends the worker with its reader, whatever ADIOS2 is doing. */
static void *watch_reader(void *unused) {
    (void)unused;
    while (poll(&(struct pollfd){STDIN_FILENO, POLLRDHUP, 0}, 1, -1) < 1)
        continue;
    _exit(EXIT_SUCCESS);
}

/* The program's other descriptors may be locks, or pipes whose end someone waits for. */
static void close_inherited(void) {
#ifdef SYS_close_range
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) == 0)
        return;
#endif
    for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor-- > STDERR_FILENO + 1;)
        (void)close((int)descriptor);
}

int main(int count, char **words) {
    static char pending[1 << 16];
    static request asked;
    pthread_t watcher;
    if (count != 4)
        fail("this program is a part of Stepwell's engine bp\n");
    close_inherited();
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    check(setenv("HOME", "/", false)); /* ADIOS2 crashes without one. */
    answers = fdopen(STDIN_FILENO, "w");
    if (!answers || setvbuf(answers, pending, _IOFBF, sizeof pending) != 0 ||
        pthread_create(&watcher, NULL, watch_reader, NULL) != 0)
        fail("the worker cannot start: too little memory, or too many threads");
    load_adios2(words[1]);
    send_header(READY, "", 0);
    const bp_data data = {words[2], words[3]};
    while (fflush(answers) == 0 && fread(&asked, sizeof asked, 1, stdin) == 1)
        (asked.kind == SURVEY ? survey : read_region)(&data, &asked);
    _exit(EXIT_SUCCESS);
}
