#include "print/output.h"

#include <poll.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "print/numbers.h"
#include "print/progress.h"

static int target = STDOUT_FILENO; /* or -1 once that is not the output any more */
static const char *file_path;
static sw_file file; /* takes the output while it is open */
static uint64_t file_size;
static int failure;
static size_t used;
static char pending[1 << 16];

static void write_all(const char *data, size_t size) {
    if (file.storage) {
        sw_error cause;
        if (!failure && write_at(&file, file_size, data, size, &cause) != SW_OK)
            failure = cause.os_errno;
        file_size += size;
        return;
    }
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

sw_status output_redirect(const char *path, sw_error *error) {
    output_flush();
    if (sw_file_open(NULL, path, SW_OPEN_NEW, &file, error) != SW_OK)
        return FAIL_OS(error, error->os_errno, "cannot create %s", QUOTED(path));
    file_path = path;
    target = -1;
    return SW_OK;
}

sw_status output_check_room(double bytes, sw_error *error) {
    struct statvfs disk;
    /* Some filesystems do not know their size. */
    if ((file_path ? statvfs(file_path, &disk) : fstatvfs(target, &disk)) != 0 ||
        disk.f_blocks == 0)
        return SW_OK;
    double room = (double)disk.f_bfree * (double)disk.f_frsize;
    if (bytes <= room)
        return SW_OK;
    return FAIL_OS(error, ENOSPC, "the output needs at least %s, and its disk has %s free",
                   format_size(bytes).text, format_size(room).text);
}

bool output_is_terminal(void) {
    return isatty(target);
}

bool output_is_file(void) {
    struct stat status;
    return file.storage || (fstat(target, &status) == 0 && S_ISREG(status.st_mode));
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
    sw_error cause;
    if (sw_file_finish(&file, &cause) != SW_OK && !failure)
        failure = cause.os_errno;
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
