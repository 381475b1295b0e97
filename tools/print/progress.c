#include "print/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "print/numbers.h"

#define REDRAW_SECONDS 0.1

static struct {
    const char *activity, *unit; /* activity is NULL while there is nothing to show */
    uint64_t total, bytes;
    double done, began, drawn;
    bool visible;
} meter;

static double now(void) {
    struct timespec time = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* A line that wraps could not be erased. */
static int usable_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1 : 79;
}

static void draw(void) {
    meter.drawn = now();
    double seconds = meter.drawn - meter.began;
    double share = meter.total ? meter.done / (double)meter.total : 0;
    char count[48] = "";
    char moved[96] = "";
    char left[32] = "";
    if (meter.total)
        (void)snprintf(count, sizeof count, " of %" PRIu64 " (%d%%)", meter.total,
                       share < 1 ? (int)(share * 100) : 100);
    if (meter.bytes && seconds > 0)
        (void)snprintf(moved, sizeof moved, ", %s, %s/s", format_size((double)meter.bytes).text,
                       format_size((double)meter.bytes / seconds).text);
    if (seconds > 1 && share > 0 && share < 1)
        (void)snprintf(left, sizeof left, ", %.0f s left", seconds / share - seconds);
    char line[256];
    (void)snprintf(line, sizeof line, "%s: %s %" PRIu64 "%s%s%s", meter.activity, meter.unit,
                   (uint64_t)meter.done, count, moved, left);
    (void)fprintf(stderr, "\r%.*s\033[K", usable_columns(), line);
    meter.visible = true;
}

void progress_begin(const char *activity, uint64_t total, const char *unit) {
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    meter.activity = activity;
    meter.unit = unit;
    meter.total = total;
    meter.bytes = 0;
    meter.done = 0;
    meter.began = now();
    draw();
}

void progress_add(double units, uint64_t bytes) {
    meter.done += units;
    meter.bytes += bytes;
    if (meter.activity && now() - meter.drawn >= REDRAW_SECONDS)
        draw();
}

void progress_reach(uint64_t units) {
    meter.done = (double)units;
    progress_add(0, 0);
}

void progress_erase(void) {
    if (meter.visible)
        (void)fputs("\r\033[K", stderr);
    meter.visible = false;
}

void progress_end(void) {
    progress_erase();
    meter.activity = NULL;
}
