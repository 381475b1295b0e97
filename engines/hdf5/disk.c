#include "disk.h"

#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* Followed by its bytes. Patches may overlap, but then hold the same bytes there. */
typedef struct patch {
    uint64_t offset, size;
} patch;

/* Follows the patches of a journal, and ends the file. */
typedef struct journal_end {
    char magic[8];
    uint64_t start, checksum;
} journal_end;

#define JOURNAL_MAGIC "SWJRNL1"

/* Gives the bytes of the patch at *at and moves on, or gives NULL at the end. */
static char *next_patch(const buffer *patches, size_t *at, patch *found) {
    if (patches->size - *at < sizeof *found)
        return NULL;
    memcpy(found, patches->data + *at, sizeof *found);
    size_t first = *at + sizeof *found;
    if (found->size > patches->size - first || found->offset > (uint64_t)INT64_MAX)
        return NULL;
    *at = first + found->size;
    return patches->data + first;
}

/* Copies the bytes that two ranges of the file share, and counts them. */
static size_t copy_shared(patch to, char *target, patch from, const char *source) {
    uint64_t first = greatest(to.offset, from.offset);
    uint64_t end = least(to.offset + to.size, from.offset + from.size);
    if (first >= end)
        return 0;
    memcpy(target + (first - to.offset), source + (first - from.offset), end - first);
    return end - first;
}

static int hold(disk *self, patch added, const char *data) {
    bool is_held = false;
    patch old;
    char *bytes;
    for (size_t at = 0; (bytes = next_patch(&self->patches, &at, &old));)
        is_held |= copy_shared(old, bytes, added, data) == added.size;
    if (is_held)
        return 0;
    size_t end = self->patches.size;
    if (buffer_resize(&self->patches, end + sizeof added + added.size, NULL) != SW_OK)
        return ENOMEM;
    memcpy(self->patches.data + end, &added, sizeof added);
    memcpy(self->patches.data + end + sizeof added, data, added.size);
    return 0;
}

static sw_status check_call(int failure, const char *call, sw_error *error) {
    return failure ? FAIL_CALL(error, failure, call) : SW_OK;
}

static sw_status sync_if(const disk *self, bool durable, sw_error *error) {
    return durable && sync_data(self->fd) != 0 ? FAIL_CALL(error, errno, "fdatasync") : SW_OK;
}

static sw_status cut(disk *self, uint64_t size, sw_error *error) {
    while (ftruncate(self->fd, (off_t)size) != 0)
        if (errno != EINTR)
            return FAIL_CALL(error, errno, "ftruncate");
    self->size = size;
    return SW_OK;
}

static sw_status write_patches(const disk *self, bool of_superblock, sw_error *error) {
    patch each;
    const char *bytes;
    for (size_t at = 0; (bytes = next_patch(&self->patches, &at, &each));)
        if ((each.offset == 0) == of_superblock)
            TRY(check_call(write_at(self->fd, each.offset, bytes, each.size), "pwrite", error));
    return SW_OK;
}

static sw_status apply_journal(disk *self, uint64_t end, bool durable, sw_error *error) {
    TRY(sync_if(self, durable, error));
    TRY(write_patches(self, true, error));
    TRY(write_patches(self, false, error));
    TRY(sync_if(self, durable, error));
    self->patches.size = 0;
    if (self->patches.capacity > MIB)
        buffer_free(&self->patches);
    return cut(self, end, error);
}

/* Anything but a whole journal is the remains of a step that never committed. */
static sw_status load_journal(disk *self, sw_error *error) {
    journal_end end;
    size_t got = 0;
    if (self->size < sizeof end)
        return SW_OK;
    uint64_t last = self->size - sizeof end;
    TRY(check_call(read_at(self->fd, last, &end, sizeof end, &got), "pread", error));
    if (got < sizeof end || memcmp(end.magic, JOURNAL_MAGIC, sizeof end.magic) != 0 ||
        end.start >= last)
        return SW_OK;
    TRY(buffer_resize(&self->patches, last - end.start, error));
    int failure = read_at(self->fd, end.start, self->patches.data, self->patches.size, &got);
    if (!failure && XXH3_64bits_withSeed(self->patches.data, got, end.start) == end.checksum)
        self->size = end.start;
    else
        buffer_free(&self->patches);
    return check_call(failure, "pread", error);
}

stamp stamp_of(int fd) {
    stamp now = {0};
    size_t got;
    return read_at(fd, 0, &now, sizeof now, &got) == 0 ? now : (stamp){0};
}

static sw_status load(disk *self, sw_error *error) {
    struct stat status;
    self->opened = stamp_of(self->fd);
    if (fstat(self->fd, &status) != 0)
        return FAIL_CALL(error, errno, "fstat");
    self->size = (uint64_t)status.st_size;
    TRY(load_journal(self, error));
    if (self->writer && self->patches.size > 0)
        TRY(apply_journal(self, self->size, true, error));
    self->committed = self->size;
    return SW_OK;
}

sw_status disk_open(int fd, bool writable, disk **result, sw_error *error) {
    disk *self = malloc(sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    *self = (disk){.fd = fd, .users = 1, .writer = writable ? getpid() : 0};
    sw_status status = load(self, error);
    if (status == SW_OK)
        *result = self;
    else
        disk_release(self);
    return status;
}

void disk_release(disk *self) {
    if (!self || --self->users > 0)
        return;
    buffer_free(&self->patches);
    free(self);
}

int disk_read(const disk *self, uint64_t offset, void *data, size_t size) {
    size_t got;
    int failure = read_at(self->fd, offset, data, size, &got);
    if (failure)
        return failure;
    /* Zeros would pass Fletcher's checksum, so they must not stand in for lost bytes. */
    if (got < size && offset + got < least(self->committed, self->allocated))
        return ENODATA;
    memset((char *)data + got, 0, size - got);
    patch each;
    const char *bytes;
    for (size_t at = 0; (bytes = next_patch(&self->patches, &at, &each));)
        copy_shared((patch){offset, size}, data, each, bytes);
    return 0;
}

int disk_write(disk *self, uint64_t offset, const void *data, size_t size) {
    /* HDF5 flushes its files when a process exits, even if that is a forked child. */
    bool may_write = !self->write_failure && self->writer == getpid();
    size_t held = !may_write ? size : least(size, greatest(self->committed, offset) - offset);
    if (held < size) {
        self->write_failure =
            write_at(self->fd, offset + held, (const char *)data + held, size - held);
        self->size = greatest(self->size, offset + size);
        if (self->write_failure)
            held = size;
    }
    return held > 0 ? hold(self, (patch){offset, held}, data) : 0;
}

sw_status disk_commit(disk *self, bool durable, sw_error *error) {
    TRY(check_call(self->write_failure, "pwrite", error));
    /* A journal that reached the disk before the data that it points to would be believed. */
    TRY(sync_if(self, durable, error));
    buffer *journal = &self->patches;
    journal_end end = {JOURNAL_MAGIC, greatest(self->size, self->allocated), 0};
    end.checksum = XXH3_64bits_withSeed(journal->data, journal->size, end.start);
    TRY(buffer_append(journal, &end, sizeof end, error));
    int failure = write_at(self->fd, end.start, journal->data, journal->size);
    journal->size -= sizeof end;
    TRY(check_call(failure, "pwrite", error));
    /* The commit has happened. If the rest fails, the journal must stay for the next writer. */
    self->committed = end.start + journal->size + sizeof end;
    TRY(apply_journal(self, self->allocated, durable, error));
    self->committed = self->allocated;
    return SW_OK;
}

void disk_detach(disk *self) {
    if (self)
        self->writer = 0;
}

sw_status disk_roll_back(disk *self, sw_error *error) {
    return cut(self, self->committed, error);
}
