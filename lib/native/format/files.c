#include "native/format/files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "exec/pool.h"
#include "exec/tasks.h"
#include "kernels/kernels.h"

#define NAMES_AT_ONCE 256
#define CHANGES_IN_FLIGHT 16

swi_file_name swi_name_of(swi_file_id id) {
    static const char *const fixed[SWI_FOREIGN + 1] = {
        [SWI_STEPS] = "steps",          [SWI_CATALOG] = "catalog",
        [SWI_HEADER] = SWI_HEADER_NAME, [SWI_MANIFEST] = SWI_MANIFEST_NAME,
        [SWI_ROWS] = SWI_ROWS_NAME,     [SWI_KEPT] = SWI_KEPT_NAME,
        [SWI_CLAIM] = SWI_CLAIM_NAME,   [SWI_NEW_HEADER] = SWI_NEW_HEADER_NAME};
    swi_file_name name = {""};
    swi_file_kind kind = swi_id_kind(id);
    if (kind == SWI_SHARD)
        (void)snprintf(name.text, sizeof name.text, "shard.%" PRIu64, swi_id_shard(id));
    else if (kind == SWI_RUN)
        (void)snprintf(name.text, sizeof name.text, "names.%015" PRIx64, swi_id_number(id));
    else if (fixed[kind])
        (void)snprintf(name.text, sizeof name.text, "%s", fixed[kind]);
    size_t used = strlen(name.text);
    if (swi_id_segment(id) > 0)
        (void)snprintf(name.text + used, sizeof name.text - used, ".%" PRIu64, swi_id_segment(id));
    return name;
}

/* Returns what follows `word` and 16 hex digits, or NULL if the name does not start with them. */
static const char *after_tag(const char *name, const char *word) {
    size_t start = strlen(word);
    bool has_tag =
        strncmp(name, word, start) == 0 && strspn(name + start, "0123456789abcdef") == 16;
    return has_tag ? name + start + 16 : NULL;
}

sw_prefix swi_replacement_prefix(uint64_t seed, bool falls_back) {
    sw_prefix prefix = {.falls_back = falls_back};
    (void)snprintf(prefix.text, sizeof prefix.text, "new-%016" PRIx64 ".", seed);
    return prefix;
}

/* The id that the name's numbers would give a file of this kind. */
static swi_file_id guess_id(swi_file_kind kind, const char *name) {
    char *rest = strchr(name, '.');
    uint64_t number = 0;
    if (rest && (kind == SWI_SHARD || kind == SWI_RUN))
        number = strtoull(rest + 1, &rest, kind == SWI_RUN ? 16 : 10);
    swi_file_id id = swi_id(kind, number);
    if (rest && *rest == '.' && swi_has_segments(id))
        return swi_segment_id(id, strtoull(rest + 1, NULL, 10));
    return id;
}

swi_file_id swi_id_of(const char *name) {
    for (swi_file_kind kind = SWI_STEPS; kind < SWI_LEFTOVER; kind++) {
        swi_file_id id = guess_id(kind, name);
        if (strcmp(swi_name_of(id).text, name) == 0)
            return id;
    }
    const char *rest = after_tag(name, "new-");
    if (rest && *rest == '.')
        return swi_id(SWI_REPLACEMENT, 0);
    rest = after_tag(name, "scratch.");
    bool is_temporary = (rest && !*rest) || strcmp(name, SWI_MANIFEST_NAME SWI_DRAFT_SUFFIX) == 0 ||
                        strcmp(name, SWI_ROWS_NAME SWI_DRAFT_SUFFIX) == 0 ||
                        strcmp(name, SWI_KEPT_NAME SWI_DRAFT_SUFFIX) == 0;
    return swi_id(is_temporary ? SWI_LEFTOVER : SWI_FOREIGN, 0);
}

bool sw_store_owns_file(const char *name) {
    return name && swi_kind_of(name) != SWI_FOREIGN;
}

sw_status swi_note_missing(sw_status status, swi_file_id id, sw_error *error) {
    if (status != SW_OK && error->os_errno == ENOENT)
        return SW_FAIL(error, SW_E_CORRUPT, "file \"%s\" is missing", swi_name_of(id).text);
    return status;
}

sw_status swi_open_id(const sw_file *folder, swi_file_id id, sw_access access, sw_file *file,
                      sw_error *error) {
    sw_status status = sw_file_open(folder, swi_name_of(id).text, access, file, error);
    return access < SW_OPEN_CREATE || access == SW_OPEN_LATER ? swi_note_missing(status, id, error)
                                                              : status;
}

typedef struct changes {
    sw_name_visitor change;
    void *context;
    swi_bytes names; /* each an swi_stored_name */
} changes;

static sw_status change_one(void *context, size_t index, sw_error *error) {
    const changes *self = context;
    return self->change(self->context, ((swi_stored_name *)self->names.data)[index].text, error);
}

static sw_status change_all(changes *self, sw_error *error) {
    swi_pool_add_user();
    sw_status status = swi_run_reads(change_one, self, self->names.size / sizeof(swi_stored_name),
                                     CHANGES_IN_FLIGHT, 0, &(size_t){0}, error);
    swi_pool_remove_user();
    self->names.size = 0;
    return status;
}

static sw_status change_later(void *context, const char *name, sw_error *error) {
    changes *self = context;
    swi_stored_name copy = {""};
    if (swi_kind_of(name) == SWI_FOREIGN)
        return self->change(self->context, name, error);
    (void)snprintf(copy.text, sizeof copy.text, "%s", name);
    swi_add(&self->names, &copy, sizeof copy);
    SW_TRY(swi_bytes_check(&self->names, error));
    return self->names.size < NAMES_AT_ONCE * sizeof copy ? SW_OK : change_all(self, error);
}

sw_status swi_change_files(const sw_file *folder, sw_name_visitor change, void *context,
                           sw_error *error) {
    if (!swi_uploads(folder))
        return sw_folder_list(folder, change, context, error);
    changes self = {.change = change, .context = context};
    sw_status status = sw_folder_list(folder, change_later, &self, error);
    if (status == SW_OK)
        status = change_all(&self, error);
    swi_bytes_free(&self.names);
    return status;
}

typedef struct removal {
    const sw_file *folder;
    unsigned kinds;
    const sw_claim *claim;
} removal;

static sw_status remove_if_listed(void *context, const char *name, sw_error *error) {
    const removal *self = context;
    if (!(self->kinds & SWI_KIND(swi_kind_of(name))))
        return SW_OK;
    SW_TRY(sw_claim_hold(self->claim, error));
    return sw_file_remove(self->folder, name, error);
}

sw_status swi_remove_files(const sw_file *folder, unsigned kinds, const sw_claim *claim,
                           sw_error *error) {
    return swi_change_files(folder, remove_if_listed, &(removal){folder, kinds, claim}, error);
}

sw_status swi_small_file_read(const sw_file *folder, const char *name, uint64_t seed,
                              swi_bytes *bytes, sw_string *contents, sw_error *error) {
    SWI_AUTO(sw_file_close) sw_file file = {0};
    uint64_t size;
    sw_status status = sw_file_open(folder, name, SW_OPEN_READ, &file, error);
    if (status != SW_OK)
        return error->status = error->os_errno == ENOENT ? SW_E_CORRUPT : status;
    SW_TRY(sw_file_size(&file, &size, error));
    SW_TRY(swi_bytes_resize(bytes, swi_min(size, SWI_MOST_SMALL_SIZE), error));
    int attempts = swi_uploads(&file) ? SWI_FAR_ATTEMPTS : 1;
    do {
        SW_TRY(sw_file_read(&file, 0, bytes->data, bytes->size, error));
        status = swi_small_file_parse(name, seed, swi_bytes_view(bytes), contents, error);
    } while (status != SW_OK && --attempts > 0);
    return status;
}

sw_status swi_small_file_parse(const char *name, uint64_t seed, sw_string bytes,
                               sw_string *contents, sw_error *error) {
    swi_parser parser = swi_parse(bytes);
    uint64_t checksum = swi_take_u64(&parser);
    *contents = swi_take_rest(&parser);
    if (parser.failed || checksum != swi_hash(*contents, seed))
        return SW_FAIL(error, SW_E_CORRUPT, "file \"%s\" is damaged", name);
    return SW_OK;
}

sw_status swi_small_file_write(const sw_file *folder, const char *name, uint64_t seed,
                               const swi_bytes *contents, bool durable, sw_error *error) {
    SWI_AUTO(sw_file_close) sw_file file = {0};
    swi_file_name draft;
    SW_TRY(swi_bytes_check(contents, error));
    uint64_t checksum = swi_hash(swi_bytes_view(contents), seed);
    (void)snprintf(draft.text, sizeof draft.text, "%s" SWI_DRAFT_SUFFIX, name);
    SW_TRY(sw_file_open(folder, draft.text, SW_OPEN_CREATE, &file, error));
    SW_TRY(sw_file_write(&file, 0, SWI_BYTES_OF(checksum), swi_bytes_view(contents), error));
    SW_TRY(sw_file_truncate(&file, sizeof checksum + contents->size, error));
    if (durable)
        SW_TRY(sw_file_sync(&file, error));
    SW_TRY(sw_file_finish(&file, error));
    SW_TRY(sw_file_rename(folder, draft.text, name, error));
    return durable ? sw_folder_sync(folder, 0, error) : SW_OK;
}
