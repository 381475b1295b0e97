#include "probe.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PAGES_AT_ONCE 16384

void die(const char *message) {
    (void)fprintf(stderr, "flat_job: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void require(bool succeeded) {
    if (!succeeded)
        die(strerror(errno));
}

static double seconds(clockid_t clock) {
    struct timespec now;
    require(clock_gettime(clock, &now) == 0);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static uint64_t field_bytes(const char *path, const char *field) {
    char text[4096];
    int file = open(path, O_RDONLY);
    ssize_t size = read(file, text, sizeof text - 1);
    require(size > 0 && close(file) == 0);
    text[size] = '\0';
    const char *found = strstr(text, field);
    if (!found)
        die("/proc lacks a figure");
    return strtoull(found + strlen(field), NULL, 10) * 1024;
}

static uint64_t sum_over(const char *path, uint64_t (*measure)(int folder, const char *name)) {
    uint64_t sum = 0;
    DIR *folder = opendir(path);
    if (!folder) {
        require(errno == ENOENT);
        return 0;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            sum += measure(dirfd(folder), entry->d_name);
    require(closedir(folder) == 0);
    return sum;
}

static uint64_t one(int folder, const char *name) {
    (void)folder, (void)name;
    return 1;
}

/* A mapping that is never touched brings nothing into memory. */
static uint64_t cached_bytes(int folder, const char *name) {
    unsigned char resident[PAGES_AT_ONCE];
    size_t page = (size_t)sysconf(_SC_PAGESIZE), window = page * PAGES_AT_ONCE;
    uint64_t cached = 0;
    struct stat status;
    int file = openat(folder, name, O_RDONLY);
    require(file >= 0 && fstat(file, &status) == 0);
    for (off_t at = 0; at < status.st_size; at += (off_t)window) {
        size_t left = (size_t)(status.st_size - at), size = left < window ? left : window;
        void *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, file, at);
        require(mapped != MAP_FAILED && mincore(mapped, size, resident) == 0);
        require(munmap(mapped, size) == 0);
        for (size_t i = 0; i * page < size; i++)
            cached += (resident[i] & 1) * page;
    }
    require(close(file) == 0);
    return cached;
}

static uint64_t cached_of_index(int folder, const char *name) {
    return strncmp(name, "names", strlen("names")) == 0 ? cached_bytes(folder, name) : 0;
}

static uint64_t cached_of_rest(int folder, const char *name) {
    return strncmp(name, "names", strlen("names")) != 0 ? cached_bytes(folder, name) : 0;
}

void probe_sample(probe *self) {
    uint64_t columns[] = {self->done,
                          field_bytes("/proc/self/smaps_rollup", "Rss:"),
                          field_bytes("/proc/self/smaps_rollup", "Anonymous:"),
                          field_bytes("/proc/self/status", "VmHWM:"),
                          sum_over("/proc/self/fd", one),
                          self->dataset ? sum_over(self->dataset, cached_of_rest) : 0,
                          self->dataset ? sum_over(self->dataset, cached_of_index) : 0};
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        require(fprintf(self->samples, "%" PRIu64 " ", columns[i]) > 0);
    require(fputc('\n', self->samples) != EOF);
    self->elapsed = seconds(CLOCK_MONOTONIC);
    self->processor = seconds(CLOCK_THREAD_CPUTIME_ID);
}

static FILE *create(const char *folder, const char *name, int rank) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s.%d", folder, name, rank);
    if (length < 0 || (size_t)length >= sizeof path)
        die("the path is too long");
    FILE *file = fopen(path, "w");
    require(file != NULL);
    return file;
}

void probe_start(probe *self, const char *folder, const char *dataset, int rank, uint64_t count) {
    *self = (probe){.dataset = rank == 0 ? dataset : NULL, .count = count};
    self->times = calloc(count, 2 * sizeof(float));
    require(self->times != NULL);
    memset(self->times, 0xff, count * 2 * sizeof(float)); /* resident before the baseline */
    self->samples = create(folder, "samples", rank);
    self->times_file = create(folder, "times", rank);
    int peak = open("/proc/self/clear_refs", O_WRONLY);
    require(write(peak, "5", 1) == 1 && close(peak) == 0);
    probe_sample(self);
}

void probe_tick(probe *self) {
    double elapsed = seconds(CLOCK_MONOTONIC), processor = seconds(CLOCK_THREAD_CPUTIME_ID);
    self->times[2 * self->done] = (float)(elapsed - self->elapsed);
    self->times[2 * self->done + 1] = (float)(processor - self->processor);
    self->elapsed = elapsed;
    self->processor = processor;
    self->done++;
    if (self->done == 2000 || self->done * 100 % self->count < 100)
        probe_sample(self);
}

void probe_finish(probe *self) {
    probe_sample(self);
    require(fwrite(self->times, 2 * sizeof(float), self->done, self->times_file) == self->done);
    require(fclose(self->times_file) == 0 && fclose(self->samples) == 0);
    free(self->times);
}
