#include "native/format/files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

swi_file_name swi_name_of(swi_file_id id) {
    static const char *const fixed[SWI_FOREIGN + 1] = {[SWI_STEPS] = "steps",
                                                       [SWI_CATALOG] = "catalog",
                                                       [SWI_HEADER] = SWI_HEADER_NAME,
                                                       [SWI_MANIFEST] = SWI_MANIFEST_NAME,
                                                       [SWI_ROWS] = SWI_ROWS_NAME,
                                                       [SWI_CLAIM] = SWI_CLAIM_NAME,
                                                       [SWI_NEW_HEADER] = SWI_NEW_HEADER_NAME};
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

/* What follows `word` and 16 hex digits, or NULL if the name does not start so. */
static const char *after_tag(const char *name, const char *word) {
    size_t start = strlen(word);
    bool has_tag =
        strncmp(name, word, start) == 0 && strspn(name + start, "0123456789abcdef") == 16;
    return has_tag ? name + start + 16 : NULL;
}

static bool is_scratch(const char *name) {
    const char *rest = after_tag(name, "scratch.");
    return rest && !*rest;
}

sw_prefix swi_replacement_prefix(uint64_t seed, bool falls_back) {
    sw_prefix prefix = {.falls_back = falls_back};
    (void)snprintf(prefix.text, sizeof prefix.text, "new-%016" PRIx64 ".", seed);
    return prefix;
}

static bool is_of_replacement(const char *name) {
    const char *rest = after_tag(name, "new-");
    return rest && *rest == '.';
}

static bool is_draft(const char *name) {
    return strcmp(name, SWI_MANIFEST_NAME SWI_DRAFT_SUFFIX) == 0 ||
           strcmp(name, SWI_ROWS_NAME SWI_DRAFT_SUFFIX) == 0;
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
    if (is_of_replacement(name))
        return swi_id(SWI_REPLACEMENT, 0);
    return swi_id(is_scratch(name) || is_draft(name) ? SWI_LEFTOVER : SWI_FOREIGN, 0);
}

bool sw_store_owns_file(const char *name) {
    return name && swi_id_kind(swi_id_of(name)) != SWI_FOREIGN;
}

sw_status swi_open_id(const sw_file *folder, swi_file_id id, sw_access access, sw_file *file,
                      sw_error *error) {
    swi_file_name name = swi_name_of(id);
    sw_status status = sw_file_open(folder, name.text, access, file, error);
    if (status != SW_OK && error->os_errno == ENOENT && access < SW_OPEN_CREATE)
        return SW_FAIL(error, SW_E_CORRUPT, "file \"%s\" is missing", name.text);
    return status;
}
