#include "checksums.h"

#include <xxhash.h>

int checksums_add(checksums *self, journaled_file *file, uint64_t address, const void *data,
                  size_t size) {
    chunk_checksum added = {address, XXH3_64bits(data, size)};
    if (buffer_append(&self->run, &added, sizeof added, NULL) != SW_OK)
        return ENOMEM;
    return self->run.size < CHECKSUMS_PER_RUN * sizeof added ? 0 : checksums_end_run(self, file);
}

static int compare_addresses(const void *one, const void *other) {
    uint64_t a = ((const chunk_checksum *)one)->address,
             b = ((const chunk_checksum *)other)->address;
    return (a > b) - (a < b);
}

int checksums_end_run(checksums *self, journaled_file *file) {
    chunk_checksum *all = (chunk_checksum *)self->run.data;
    size_t size = self->run.size, count = size / sizeof *all;
    if (count == 0)
        return 0;
    qsort(all, count, sizeof *all, compare_addresses);
    run_record run = {all[0].address, all[count - 1].address, 0, count, XXH3_64bits(all, size)};
    self->run.size = 0;
    int failure = journaled_append(file, all, size, &run.offset);
    return failure || buffer_append(&self->runs, &run, sizeof run, NULL) == SW_OK ? failure
                                                                                  : ENOMEM;
}

/* A chunk that was written twice to one place has two checksums. */
static bool run_holds(const buffer *run, chunk_checksum wanted) {
    const chunk_checksum *all = (const chunk_checksum *)run->data;
    for (size_t i = 0; i < run->size / sizeof *all && all[i].address <= wanted.address; i++)
        if (all[i].address == wanted.address && all[i].checksum == wanted.checksum)
            return true;
    return false;
}

static int read_run(checksums *self, const journaled_file *file, const run_record *run) {
    if (run->count > CHECKSUMS_PER_RUN || run->offset > INT64_MAX / 2)
        return ENODATA;
    if (buffer_resize(&self->run, run->count * sizeof(chunk_checksum), NULL) != SW_OK)
        return ENOMEM;
    int failure = journaled_read(file, run->offset, self->run.data, self->run.size);
    if (failure || XXH3_64bits(self->run.data, self->run.size) != run->checksum)
        self->run.size = 0;
    return failure;
}

static int find_mark(checksums *self, const journaled_file *file) {
    sw_fingerprint mark;
    int failure = journaled_read(file, self->writer.mark_at, &mark, sizeof mark);
    if (failure && failure != ENODATA)
        return failure;
    bool is_there = !failure && memcmp(&mark, &self->writer.id, sizeof mark) == 0;
    self->state = is_there ? CHECKSUMS_VALID : CHECKSUMS_LEFT_BEHIND;
    return 0;
}

int checksums_check(checksums *self, const journaled_file *file, uint64_t address, const void *data,
                    size_t size) {
    int failure = self->state == CHECKSUMS_UNTRIED ? find_mark(self, file) : 0;
    if (failure || self->state == CHECKSUMS_LEFT_BEHIND)
        return failure;
    chunk_checksum wanted = {address, XXH3_64bits(data, size)};
    const run_record *runs = (const run_record *)self->runs.data;
    bool is_found = run_holds(&self->run, wanted);
    for (size_t i = 0; !is_found && !failure && i < self->runs.size / sizeof *runs; i++)
        if (runs[i].first <= address && address <= runs[i].last) {
            failure = read_run(self, file, &runs[i]);
            is_found = run_holds(&self->run, wanted);
        }
    self->has_failed = !is_found && (!failure || failure == ENODATA);
    return self->has_failed ? ENODATA : failure;
}

void checksums_free(checksums *self) {
    buffer_free(&self->runs);
    buffer_free(&self->run);
}
