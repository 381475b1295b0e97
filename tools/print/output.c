#include "print/output.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "print/progress.h"

static int target = STDOUT_FILENO;
static int failure;
static size_t used;
static char pending[1 << 16];

static void write_all(const char *data, size_t size) {
    if (size > 0 && target == STDOUT_FILENO && !output_is_file())
        progress_erase();
    while (size > 0 && !failure) {
        ssize_t written = write(target, data, size);
        if (written > 0) {
            data += written;
            size -= (size_t)written;
        } else if (written == 0) {
            failure = EIO;
        } else if (errno == EAGAIN) {
            (void)poll(&(struct pollfd){.fd = target, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            failure = errno;
        }
    }
}

void output_flush(void) {
    write_all(pending, used);
    used = 0;
}

void print_bytes(const void *data, size_t size) {
    if (size > sizeof pending - used)
        output_flush();
    if (size > sizeof pending) {
        write_all(data, size);
    } else if (size > 0) {
        memcpy(pending + used, data, size);
        used += size;
    }
}

void print_text(const char *text) {
    print_bytes(text, strlen(text));
}

void print(const char *format, ...) {
    char text[2048];
    va_list values;
    va_start(values, format);
    int size = vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (size >= 0 && (size_t)size < sizeof text)
        print_bytes(text, (size_t)size);
    else if (!failure)
        failure = EOVERFLOW;
}

void output_redirect(int descriptor) {
    output_flush();
    target = descriptor;
}

int output_descriptor(void) {
    return target;
}

bool output_is_terminal(void) {
    return isatty(target);
}

bool output_is_file(void) {
    struct stat status;
    return fstat(target, &status) == 0 && S_ISREG(status.st_mode);
}

sw_status output_check(void) {
    return failure ? STOPPED : check_interrupt();
}

sw_status output_check_idle(void) {
    output_flush();
    struct pollfd watched = {.fd = target};
    if (!failure && poll(&watched, 1, 0) > 0 && (watched.revents & (POLLERR | POLLHUP)))
        failure = EPIPE;
    return output_check();
}

int output_close(void) {
    output_flush();
    /* On NFS a full disk may first show here. */
    if (target >= 0 && close(target) != 0 && errno != EINTR && !failure)
        failure = errno;
    target = -1;
    return failure;
}

void complain(const char *format, ...) {
    char text[2048];
    va_list values;
    va_start(values, format);
    int size = vsnprintf(text, sizeof text, format, values);
    va_end(values);
    progress_erase();
    (void)fprintf(stderr, "stepwell: %s\n", size < 0 ? format : text);
}
