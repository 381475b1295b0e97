#include "journaled.h"

#include <xxhash.h>

/* Followed by its bytes. Patches may overlap, but then hold the same bytes there. */
typedef struct patch {
    uint64_t offset, size;
} patch;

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

/* Gives 0 or ENOMEM. */
static int patches_add(buffer *patches, uint64_t offset, const void *data, size_t size) {
    patch added = {offset, size}, old;
    bool is_held = false;
    char *bytes;
    for (size_t at = 0; (bytes = next_patch(patches, &at, &old));)
        is_held |= copy_shared(old, bytes, added, data) == size;
    if (is_held)
        return 0;
    size_t end = patches->size;
    if (buffer_resize(patches, end + sizeof added + size, NULL) != SW_OK)
        return ENOMEM;
    memcpy(patches->data + end, &added, sizeof added);
    memcpy(patches->data + end + sizeof added, data, size);
    return 0;
}

/* Applies them to `data`, which was read from the file at `offset`. */
static void patches_overlay(const buffer *patches, uint64_t offset, void *data, size_t size) {
    patch each;
    const char *bytes;
    for (size_t at = 0; (bytes = next_patch(patches, &at, &each));)
        copy_shared((patch){offset, size}, data, each, bytes);
}

/* Applies them to the file, the superblock first. */
static sw_status patches_apply(const buffer *patches, sw_file *file, sw_error *error) {
    patch each;
    const char *bytes;
    for (int pass = 0; pass < 2; pass++)
        for (size_t at = 0; (bytes = next_patch(patches, &at, &each));)
            if ((each.offset == 0) == (pass == 0))
                TRY(write_at(file, each.offset, bytes, each.size, error));
    return SW_OK;
}

/* Follows the patches of a journal, and ends the file. */
typedef struct journal_end {
    char magic[8];
    uint64_t start, checksum;
} journal_end;

#define JOURNAL_MAGIC "SWJRNL1"

/* Up to this size, writing a commit's new bytes twice costs less than a sync of their own. */
#define MAX_CARRIED_BYTES (128 * KIB)

static sw_status sync_if(const journaled_file *self, bool durable, sw_error *error) {
    return durable ? sw_file_sync(self->file, error) : SW_OK;
}

static sw_status cut(journaled_file *self, uint64_t size, sw_error *error) {
    TRY(sw_file_truncate(self->file, size, error));
    self->size = size;
    return SW_OK;
}

sw_status stamp_read(const sw_file *file, stamp *result, sw_error *error) {
    *result = (stamp){0};
    return sw_file_read_some(file, 0, result, sizeof *result, &(size_t){0}, error);
}

/* Comes before every change to the file, since a lock may hold only within one machine. */
static sw_status check_still_ours(const journaled_file *self, sw_error *error) {
    stamp now;
    TRY(stamp_read(self->file, &now, error));
    /* A new file has no commit yet, though HDF5 may have written its superblock. */
    bool is_unchanged = self->committed == 0 || is_same_commit(&now, &self->seen);
    sw_status status = is_unchanged ? sw_claim_hold(self->access->claim, error) : SW_E_LOCKED;
    if (status == SW_OK || (status == SW_E_IO && error->os_errno != ENOENT))
        return status;
    return FAIL(error, SW_E_LOCKED, "another writer has taken over the file, or written over it");
}

/* The journal is on the disk before a committed byte changes, and the patches before it goes. If it
 * comes back after a power cut, it only repeats them. */
static sw_status apply_journal(journaled_file *self, uint64_t end, bool durable, sw_error *error) {
    TRY(sync_if(self, durable, error));
    TRY(patches_apply(&self->patches, self->file, error));
    TRY(sync_if(self, durable, error));
    TRY(cut(self, end, error));
    self->patches.size = 0;
    if (self->patches.capacity > MIB)
        buffer_free(&self->patches);
    return stamp_read(self->file, &self->seen, error);
}

/* A journal that reached the disk before the bytes that it points to would be believed. So they are
 * synced first, unless they are few enough to go into it as one more patch. */
static sw_status sync_or_journal_new_bytes(journaled_file *self, sw_error *error) {
    SCOPED(buffer_free) buffer added = {0};
    uint64_t size = self->allocated - self->committed;
    if (!self->is_synced || size > MAX_CARRIED_BYTES) {
        TRY(sw_file_sync(self->file, error));
        return check_still_ours(self, error);
    }
    TRY(buffer_resize(&added, size, error));
    int failure = journaled_read(self, self->committed, added.data, size);
    if (failure)
        return READ_FAILED(error, failure);
    return patches_add(&self->patches, self->committed, added.data, size) ? NO_MEMORY(error)
                                                                          : SW_OK;
}

static sw_status write_journal(journaled_file *self, bool durable, sw_error *error) {
    buffer *patches = &self->patches;
    if (durable)
        TRY(sync_or_journal_new_bytes(self, error));
    journal_end last = {JOURNAL_MAGIC, greatest(self->size, self->allocated), 0};
    last.checksum = XXH3_64bits_withSeed(patches->data, patches->size, last.start);
    TRY(buffer_append(patches, &last, sizeof last, error));
    return write_at(self->file, last.start, patches->data, patches->size, error);
}

/* Anything but a whole journal is the remains of a commit that never happened. */
static sw_status load_journal(journaled_file *self, sw_error *error) {
    journal_end end;
    size_t got = 0;
    if (self->size < sizeof end)
        return SW_OK;
    uint64_t last = self->size - sizeof end;
    TRY(sw_file_read_some(self->file, last, &end, sizeof end, &got, error));
    if (got < sizeof end || memcmp(end.magic, JOURNAL_MAGIC, sizeof end.magic) != 0 ||
        end.start >= last)
        return SW_OK;
    TRY(buffer_resize(&self->patches, last - end.start, error));
    TRY(sw_file_read_some(self->file, end.start, self->patches.data, self->patches.size, &got,
                          error));
    if (XXH3_64bits_withSeed(self->patches.data, got, end.start) == end.checksum)
        self->size = end.start;
    else
        buffer_free(&self->patches);
    return SW_OK;
}

static sw_status load(journaled_file *self, sw_error *error) {
    TRY(stamp_read(self->file, &self->seen, error));
    TRY(sw_file_size(self->file, &self->size, error));
    TRY(load_journal(self, error));
    if (self->access && self->patches.size > 0)
        TRY(apply_journal(self, self->size, true, error));
    self->committed = self->size;
    return SW_OK;
}

sw_status journaled_open(journaled_access *access, journaled_file **result, sw_error *error) {
    journaled_file *self = malloc(sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    *self = (journaled_file){.users = 1, .borrowed = *access->file, .is_detached = !access->claim};
    self->access = access->claim ? access : NULL;
    self->file = access->claim ? access->file : &self->borrowed;
    sw_status status = load(self, error);
    if (status == SW_OK && access->is_far)
        status = sw_byte_cache_new(access->memory_limit, &self->cache, error);
    if (status == SW_OK)
        *result = self;
    else
        journaled_release(self);
    return status;
}

void journaled_release(journaled_file *self) {
    if (!self || --self->users > 0)
        return;
    buffer_free(&self->patches);
    sw_byte_cache_free(self->cache);
    free(self);
}

void journaled_start_writing(journaled_file *self) {
    self->committed = least(self->committed, self->allocated);
    if (self->committed > 0)
        self->has_moved_end = false;
}

static sw_status fetch(void *context, uint64_t offset, void *data, size_t size, size_t *got,
                       sw_error *error) {
    journaled_file *self = context;
    self->has_fetched = true;
    return sw_file_read_some(self->file, offset, data, size, got, error);
}

int journaled_read(const journaled_file *self, uint64_t offset, void *data, size_t size) {
    size_t got;
    sw_error cause;
    sw_far_file far = {1, fetch, (journaled_file *)self};
    if ((self->cache ? sw_byte_cache_read(self->cache, &far, offset, data, size, &got, &cause)
                     : sw_file_read_some(self->file, offset, data, size, &got, &cause)) != SW_OK)
        return cause.os_errno ? cause.os_errno : EIO;
    /* Zeros would pass Fletcher's checksum, so they must not stand in for lost bytes. */
    if (got < size && offset + got < least(self->committed, self->allocated))
        return ENODATA;
    memset((char *)data + got, 0, size - got);
    patches_overlay(&self->patches, offset, data, size);
    return 0;
}

static sw_status write_through(journaled_file *self, uint64_t offset, const void *data, size_t size,
                               sw_error *error) {
    TRY(check_still_ours(self, error));
    self->size = greatest(self->size, offset + size);
    return write_at(self->file, offset, data, size, error);
}

int journaled_write(journaled_file *self, uint64_t offset, const void *data, size_t size) {
    bool may_write = self->failure.status == SW_OK && !self->is_detached;
    size_t held = !may_write ? size : least(size, greatest(self->committed, offset) - offset);
    if (held < size && write_through(self, offset + held, (const char *)data + held, size - held,
                                     &self->failure) != SW_OK)
        held = size;
    return held > 0 ? patches_add(&self->patches, offset, data, held) : 0;
}

int journaled_append(journaled_file *self, const void *data, size_t size, uint64_t *offset) {
    *offset = self->allocated;
    self->allocated += size;
    return journaled_write(self, *offset, data, size);
}

static sw_status check_writable(const journaled_file *self, sw_error *error) {
    TRY(repeat_failure(&self->failure, error));
    return check_still_ours(self, error);
}

sw_status journaled_commit(journaled_file *self, bool durable, sw_error *error) {
    TRY(check_writable(self, error));
    self->has_moved_end = false;
    size_t patches_size = self->patches.size;
    sw_status status = write_journal(self, durable, error);
    self->patches.size = patches_size;
    TRY(status);
    /* The commit has happened. If the rest fails, the journal must stay for the next writer. */
    status = apply_journal(self, self->allocated, durable, error);
    if (status != SW_OK) {
        self->failure = *error;
        self->access = NULL;
        return status;
    }
    self->committed = self->allocated;
    self->is_synced = durable;
    return SW_OK;
}

sw_status journaled_sync(journaled_file *self, sw_error *error) {
    TRY(check_still_ours(self, error));
    return sw_file_sync(self->file, error);
}

void journaled_detach(journaled_file *self) {
    if (!self)
        return;
    self->is_detached = true;
    self->checksums = NULL;
}

sw_status journaled_roll_back(journaled_file *self, sw_error *error) {
    if (!self->access)
        return check_writable(self, error);
    TRY(check_still_ours(self, error));
    self->allocated = self->committed;
    return cut(self, self->committed, error);
}
