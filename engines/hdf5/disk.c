#include "disk.h"

#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "patches.h"

/* Follows the patches of a journal, and ends the file. */
typedef struct journal_end {
    char magic[8];
    uint64_t start, checksum;
} journal_end;

#define JOURNAL_MAGIC "SWJRNL1"

/* Between checkpoints. These bound the writer's memory, and what a reader sums as it opens. */
#define MAX_LOG_BYTES MIB
#define MAX_UNSYNCED_BYTES (32 * MIB)

#define WRITE_BACK_BYTES (4 * MIB)
#define MAX_LOAD_ATTEMPTS 1000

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

/* Comes before every change to the file, since a lock may hold only within one machine. */
static sw_status check_still_ours(const disk *self, sw_error *error) {
    stamp now;
    TRY(check_call(stamp_read(self->fd, &now), "pread", error));
    /* A new file has no commit yet, though HDF5 may have written its superblock. */
    bool is_unchanged = self->committed == 0 || is_same_commit(&now, &self->seen);
    if (is_unchanged && lock_is_held(self->access->lock))
        return SW_OK;
    return FAIL(error, SW_E_LOCKED, "another writer has taken over the file, or written over it");
}

/* ---- Checkpoints ---- */

static sw_status apply_journal(disk *self, const buffer *patches, uint64_t end, bool durable,
                               sw_error *error) {
    TRY(sync_if(self, durable, error));
    TRY(check_call(patches_apply(patches, self->fd, end), "pwrite", error));
    TRY(sync_if(self, durable && patches->size > 0, error));
    TRY(cut(self, end, error));
    self->logged = (log_record){0};
    self->has_slots = false;
    return check_call(stamp_read(self->fd, &self->seen), "pread", error);
}

/* Applies the patches so that a kill leaves all or none, and cuts the file to `end`. */
static sw_status checkpoint(disk *self, buffer *patches, uint64_t end, bool durable,
                            sw_error *error) {
    if (patches->size == 0)
        return apply_journal(self, patches, end, durable, error);
    /* A journal that reached the disk before the data that it points to would be believed. */
    TRY(sync_if(self, durable, error));
    if (durable)
        TRY(check_still_ours(self, error));
    journal_end last = {JOURNAL_MAGIC, greatest(self->size, self->allocated), 0};
    last.checksum = XXH3_64bits_withSeed(patches->data, patches->size, last.start);
    TRY(buffer_append(patches, &last, sizeof last, error));
    int failure = write_at(self->fd, last.start, patches->data, patches->size);
    patches->size -= sizeof last;
    TRY(check_call(failure, "pwrite", error));
    /* The commit has happened. If the rest fails, the journal must stay for the next writer. */
    sw_status status = apply_journal(self, patches, end, durable, error);
    if (status != SW_OK) {
        self->failure = *error;
        self->access = NULL;
    }
    return status;
}

/* Anything but a whole journal is the remains of a commit that never happened. */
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

/* ---- Logged commits ---- */

static uint64_t end_of_log(const log_record *record) {
    return record->log_at + record->log_size;
}

/* The log goes where the next step is unlikely to reach, and never over the last one. */
static sw_status write_log(disk *self, log_record record, const buffer *patches, sw_error *error) {
    uint64_t end = greatest(self->allocated, self->committed);
    record.log_at = end + least(64 * KIB + 2 * (end - self->committed), MAX_UNSYNCED_BYTES);
    if (record.log_at < end_of_log(&self->logged) &&
        record.log_at + patches->size > self->logged.log_at)
        record.log_at = end_of_log(&self->logged);
    self->size = greatest(self->size, record.log_at + patches->size);
    TRY(check_call(log_write(self->fd, &self->seen, &record, patches), "pwrite", error));
    self->logged = record;
    return SW_OK;
}

/* The patches in memory will not do, as they include those of the open transaction. */
static sw_status read_own_log(const disk *self, buffer *patches, sw_error *error) {
    bool is_whole;
    TRY(log_read(self->fd, &self->logged, patches, &is_whole, error));
    return is_whole ? SW_OK : FAIL_OS(error, EIO, "the file's log has changed under its writer");
}

static sw_status move_log(disk *self, sw_error *error) {
    SCOPED(buffer_free) buffer patches = {0};
    TRY(read_own_log(self, &patches, error));
    return write_log(self, self->logged, &patches, error);
}

static sw_status load_log(disk *self, log_progress *progress, sw_error *error) {
    for (size_t i = 0; i < 2 && self->seen.records[i].sequence; i++) {
        const log_record *record = &self->seen.records[i];
        log_progress further = *progress;
        uint64_t checksum = 0;
        bool is_whole = record->end <= record->log_at && record->log_at <= self->size &&
                        record->log_size <= self->size - record->log_at;
        if (is_whole)
            TRY(log_read(self->fd, record, &self->patches, &is_whole, error));
        if (is_whole)
            TRY(log_sum_data(self->fd, &self->seen, record->end, &further, &checksum, error));
        if (is_whole && checksum == record->data_checksum) {
            *progress = further;
            self->logged = *record;
            return SW_OK;
        }
        self->broken = self->seen.records[0];
    }
    self->patches.size = 0;
    return SW_OK;
}

static bool may_log(const disk *self) {
    /* Each log holds those before it, so together they are about half of this. */
    uint64_t logs = self->logged.sequence * self->patches.size;
    return self->has_slots && self->patches.size <= MAX_LOG_BYTES &&
           self->allocated - log_slots_at(&self->seen) + logs / 2 <= MAX_UNSYNCED_BYTES;
}

static void reserve_slots(disk *self) {
    self->has_slots = self->allocated == log_slots_at(&self->seen);
    if (self->has_slots)
        self->committed = self->allocated += LOG_SLOTS_BYTES;
}

/* ---- The disk ---- */

static sw_status load_once(disk *self, log_progress *progress, sw_error *error) {
    struct stat status;
    self->broken = self->logged = (log_record){0};
    self->patches.size = 0;
    TRY(check_call(stamp_read(self->fd, &self->seen), "pread", error));
    if (fstat(self->fd, &status) != 0)
        return FAIL_CALL(error, errno, "fstat");
    self->size = (uint64_t)status.st_size;
    TRY(load_journal(self, error));
    if (self->patches.size == 0)
        return load_log(self, progress, error);
    if (self->access) {
        TRY(apply_journal(self, &self->patches, self->size, true, error));
        self->patches.size = 0;
    }
    return SW_OK;
}

static sw_status load(disk *self, log_progress *progress, sw_error *error) {
    /* A log also fails its checksum if a live writer has moved on in the meantime. */
    for (int attempt = 0; attempt < MAX_LOAD_ATTEMPTS; attempt++) {
        stamp now;
        TRY(load_once(self, progress, error));
        if (!self->broken.sequence || stamp_read(self->fd, &now) != 0 ||
            is_same_commit(&now, &self->seen))
            break;
    }
    self->committed = self->size;
    return SW_OK;
}

sw_status disk_open(disk_access *access, disk **result, sw_error *error) {
    disk *self = malloc(sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    *self = (disk){.fd = access->fd, .copy_fd = access->copy_fd, .users = 1};
    if (access->lock) {
        self->access = access;
        self->writer = getpid();
    }
    sw_status status = load(self, &access->progress, error);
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

void disk_start_writing(disk *self) {
    self->written_back = self->committed = least(self->committed, self->allocated);
    self->has_slots = self->logged.sequence > 0;
    if (self->committed == 0)
        return;
    self->has_moved_end = false;
    if (!self->has_slots)
        reserve_slots(self);
}

int disk_read(const disk *self, uint64_t offset, void *data, size_t size) {
    size_t got;
    int failure = read_at(self->fd, offset, data, size, &got);
    if (!failure && self->copy_fd)
        failure = write_at(self->copy_fd, offset, data, got);
    if (failure)
        return failure;
    /* Zeros would pass Fletcher's checksum, so they must not stand in for lost bytes. */
    if (got < size && offset + got < least(self->committed, self->allocated))
        return ENODATA;
    memset((char *)data + got, 0, size - got);
    patches_overlay(&self->patches, offset, data, size);
    return 0;
}

static sw_status write_through(disk *self, uint64_t offset, const void *data, size_t size,
                               sw_error *error) {
    uint64_t end = offset + size;
    TRY(check_still_ours(self, error));
    if (self->logged.sequence && end > self->logged.log_at)
        TRY(move_log(self, error));
    self->size = greatest(self->size, end);
    TRY(check_call(write_at(self->fd, offset, data, size), "pwrite", error));
    /* A hint, so that the next checkpoint has little to wait for. Its sync reports any failure. */
    if (self->has_slots && end >= self->written_back + WRITE_BACK_BYTES) {
        TIMED_IO;
        (void)sync_file_range(self->fd, (off_t)self->written_back,
                              (off_t)(end - self->written_back), SYNC_FILE_RANGE_WRITE);
        self->written_back = end;
    }
    return SW_OK;
}

int disk_write(disk *self, uint64_t offset, const void *data, size_t size) {
    /* HDF5 flushes its files when a process exits, even if that is a forked child. */
    bool may_write = self->failure.status == SW_OK && self->writer == getpid();
    size_t held = !may_write ? size : least(size, greatest(self->committed, offset) - offset);
    if (held < size && write_through(self, offset + held, (const char *)data + held, size - held,
                                     &self->failure) != SW_OK)
        held = size;
    return held > 0 ? patches_add(&self->patches, offset, data, held) : 0;
}

int disk_append(disk *self, const void *data, size_t size, uint64_t *offset) {
    *offset = self->allocated;
    self->allocated += size;
    return disk_write(self, *offset, data, size);
}

static sw_status check_writable(const disk *self, sw_error *error) {
    if (self->failure.status != SW_OK)
        *error = self->failure;
    TRY(self->failure.status);
    return check_still_ours(self, error);
}

sw_status disk_commit(disk *self, commit_kind kind, uint64_t steps, sw_error *error) {
    TRY(check_writable(self, error));
    self->has_moved_end = false;
    if (kind == COMMIT_LOGGED && may_log(self)) {
        log_record record = {self->logged.sequence, steps, .end = self->allocated};
        TRY(log_sum_data(self->fd, &self->seen, record.end, &self->access->progress,
                         &record.data_checksum, error));
        TRY(write_log(self, record, &self->patches, error));
        self->committed = self->allocated;
        return SW_OK;
    }
    TRY(checkpoint(self, &self->patches, self->allocated, kind != COMMIT_UNSYNCED, error));
    self->patches.size = 0;
    if (self->patches.capacity > MIB)
        buffer_free(&self->patches);
    self->written_back = self->committed = self->allocated;
    if (kind != COMMIT_UNSYNCED)
        reserve_slots(self);
    return SW_OK;
}

sw_status disk_sync(disk *self, sw_error *error) {
    SCOPED(buffer_free) buffer patches = {0};
    TRY(check_still_ours(self, error));
    if (!self->logged.sequence)
        return sync_if(self, true, error);
    /* The open transaction lies where the slots would, so it will end in a checkpoint. */
    TRY(read_own_log(self, &patches, error));
    return checkpoint(self, &patches, self->size, true, error);
}

void disk_detach(disk *self) {
    if (!self)
        return;
    self->writer = 0;
    self->sums = NULL;
}

sw_status disk_roll_back(disk *self, sw_error *error) {
    if (!self->access)
        return check_writable(self, error);
    TRY(check_still_ours(self, error));
    self->allocated = self->committed;
    if (!self->logged.sequence) {
        TRY(cut(self, self->has_slots ? log_slots_at(&self->seen) : self->committed, error));
        self->seen.records[0] = (log_record){0};
        return SW_OK;
    }
    /* A large step has pushed the log ahead of it. If it cannot move back, only space is lost. */
    if (self->logged.log_at > self->committed + 4 * MAX_LOG_BYTES || self->failure.status != SW_OK)
        (void)move_log(self, error);
    return cut(self, end_of_log(&self->logged), error);
}
