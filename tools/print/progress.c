#include "print/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "print/numbers.h"

#define REDRAW_SECONDS 0.1

static struct {
    const char *activity, *unit; /* activity is NULL while there is nothing to show */
    uint64_t total, bytes;
    double done, began, drawn;
    bool visible;
} progress;

/* A line that wraps could not be erased. */
static int usable_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1 : 79;
}

static void draw(void) {
    progress.drawn = seconds_now();
    double seconds = progress.drawn - progress.began;
    double share = progress.total ? progress.done / (double)progress.total : 0;
    char count[48] = "";
    char moved[2 * sizeof(number_text) + 8] = "";
    char left[32] = "";
    if (progress.total)
        (void)snprintf(count, sizeof count, " of %" PRIu64 " (%d%%)", progress.total,
                       share < 1 ? (int)(share * 100) : 100);
    if (progress.bytes && seconds > 0)
        (void)snprintf(moved, sizeof moved, ", %s, %s/s", format_size((double)progress.bytes).text,
                       format_size((double)progress.bytes / seconds).text);
    if (seconds > 1 && share > 0 && share < 1)
        (void)snprintf(left, sizeof left, ", %.0f s left", seconds / share - seconds);
    char line[256];
    (void)snprintf(line, sizeof line, "%s: %s %" PRIu64 "%s%s%s", progress.activity, progress.unit,
                   (uint64_t)progress.done, count, moved, left);
    (void)fprintf(stderr, "\r%.*s\033[K", usable_columns(), line);
    progress.visible = true;
}

void progress_begin(const char *activity, uint64_t total, const char *unit) {
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    progress.activity = activity;
    progress.unit = unit;
    progress.total = total;
    progress.bytes = 0;
    progress.done = 0;
    progress.began = seconds_now();
    draw();
}

void progress_add(double units, uint64_t bytes) {
    progress.done += units;
    progress.bytes += bytes;
    if (progress.activity && seconds_now() - progress.drawn >= REDRAW_SECONDS)
        draw();
}

void progress_reach(uint64_t units) {
    progress.done = (double)units;
    progress_add(0, 0);
}

void progress_erase(void) {
    if (progress.visible)
        (void)fputs("\r\033[K", stderr);
    progress.visible = false;
}

void progress_end(void) {
    progress_erase();
    progress.activity = NULL;
}
