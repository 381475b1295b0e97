#include "native/format/header.h"

#include <inttypes.h>

#include "kernels/kernels.h"
#include "native/format/files.h"

/* The copies lie in different pages, so that no single write-back can tear both. */
#define COPY_DISTANCE 4096
#define CLOSED 1U
#define HAS_DROPPED_ROWS 2U
#define READ_ATTEMPTS 3
#define REPLACING "replacing" /* the one required feature */

typedef struct copy {
    char magic[8];
    uint32_t version, flags;
    swi_uuid uuid;
    uint64_t sequence, epoch, base_steps, durable_steps;
    swi_ref attributes, settings;
    uint64_t segment_size, first_step;
    char reserved[120];
    char required_features[256];
    uint64_t checksum;
} copy;
_Static_assert(sizeof(copy) == 512, "a copy fills one sector");

uint64_t swi_seed_of(swi_uuid uuid) {
    return swi_hash((sw_string){(const char *)&uuid, sizeof uuid}, 0);
}

static uint64_t checksum_of(const copy *stored) {
    return swi_hash((sw_string){(const char *)stored, offsetof(copy, checksum)}, 0);
}

static bool has_magic(const copy *stored) {
    return memcmp(stored->magic, SWI_MAGIC, sizeof stored->magic) == 0;
}

static bool is_whole(const copy *stored) {
    return has_magic(stored) && stored->checksum == checksum_of(stored);
}

static sw_status read_copies(const sw_file *file, copy copies[2], size_t *size, sw_error *error) {
    char bytes[COPY_DISTANCE + sizeof(copy)] = {0};
    SW_TRY(sw_file_read_some(file, 0, bytes, sizeof bytes, size, error));
    memcpy(&copies[0], bytes, sizeof(copy));
    memcpy(&copies[1], bytes + COPY_DISTANCE, sizeof(copy));
    return SW_OK;
}

static bool is_sane(swi_ref ref) {
    return ref.offset <= INT64_MAX && ref.size <= INT64_MAX;
}

static bool is_segment_size(uint64_t size) {
    return size % (4 * SWI_KIB) == 0 && size <= (uint64_t)1 << 46;
}

static sw_status decode(const copy *stored, swi_header *header, sw_error *error) {
    if (stored->version != SWI_FORMAT)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "it is in format %" PRIu32 ", and this library reads format %d",
                       stored->version, SWI_FORMAT);
    size_t features = strnlen(stored->required_features, sizeof stored->required_features);
    bool replacing =
        swi_equal((sw_string){stored->required_features, features}, swi_string(REPLACING));
    if (features > 0 && !replacing)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "it needs features that this library lacks: %s",
                       sw_quote(stored->required_features, features).text);
    if (stored->epoch > UINT32_MAX || stored->base_steps > UINT64_MAX >> 8 ||
        stored->durable_steps > UINT64_MAX >> 8 || !is_sane(stored->attributes) ||
        !is_sane(stored->settings) || !is_segment_size(stored->segment_size) ||
        (stored->first_step > 0 &&
         (stored->segment_size == 0 ||
          stored->first_step >= swi_min(stored->durable_steps,
                                        stored->flags & CLOSED ? stored->base_steps : UINT64_MAX))))
        return SWI_MALFORMED(error, "file \"header\"");
    *header = (swi_header){.identity = {stored->uuid, stored->segment_size},
                           .sequence = stored->sequence,
                           .epoch = (uint32_t)stored->epoch,
                           .closed = stored->flags & CLOSED,
                           .has_dropped_rows = stored->flags & HAS_DROPPED_ROWS,
                           .replacing = replacing,
                           .base_steps = stored->base_steps,
                           .durable_steps = stored->durable_steps,
                           .first_step = stored->first_step,
                           .attributes = stored->attributes,
                           .settings = stored->settings};
    return SW_OK;
}

/* Nothing reads these bytes, but damage to them is news of a bad disk all the same. */
static sw_status check_padding(const sw_file *file, sw_error *error) {
    static const char zeros[COPY_DISTANCE - sizeof(copy)];
    char padding[sizeof zeros] = {0};
    size_t size;
    SW_TRY(sw_file_read_some(file, sizeof(copy), padding, sizeof padding, &size, error));
    if (memcmp(padding, zeros, sizeof zeros) != 0)
        return SW_FAIL(error, SW_E_CORRUPT, "file \"header\" is damaged between its two copies");
    return SW_OK;
}

sw_status swi_header_read(const sw_file *file, bool strict, swi_header *header, sw_error *error) {
    if (strict)
        SW_TRY(check_padding(file, error));
    /* A read that races with an update can see a copy torn. */
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        copy copies[2];
        size_t size;
        SW_TRY(read_copies(file, copies, &size, error));
        if (size == 0)
            return SW_FAIL(error, strict ? SW_E_CORRUPT : SW_E_NO_DATASET,
                           "file \"header\" is empty");
        bool whole[2] = {is_whole(&copies[0]), is_whole(&copies[1])};
        bool second = whole[1] && (!whole[0] || copies[1].sequence > copies[0].sequence);
        if (whole[0] + whole[1] > (int)strict)
            return decode(&copies[second], header, error);
    }
    return SW_FAIL(error, SW_E_CORRUPT, "file \"header\" is damaged%s",
                   strict ? " in one of its two copies" : "");
}

sw_status swi_header_recognise(const sw_file *file, bool *recognised, sw_error *error) {
    copy copies[2];
    size_t size;
    SW_TRY(read_copies(file, copies, &size, error));
    *recognised = has_magic(&copies[0]) || has_magic(&copies[1]);
    return SW_OK;
}

typedef struct survey {
    const sw_file *folder;
    bool has_header, has_catalog, has_contents;
} survey;

static sw_status survey_file(void *context, const char *name, sw_error *error) {
    survey *found = context;
    swi_file_kind kind = swi_id_kind(swi_id_of(name));
    uint64_t size = 0;
    if (!found->has_contents && (kind == SWI_HEADER || swi_has_segments(swi_id(kind, 0))))
        SW_TRY(swi_size_of(found->folder, name, &size, error));
    found->has_header |= kind == SWI_HEADER;
    found->has_catalog |= kind == SWI_CATALOG && size > 0;
    found->has_contents |= kind != SWI_CATALOG && size > (kind == SWI_HEADER ? sizeof(copy) : 0);
    if (kind != SWI_HEADER || size != sizeof(copy))
        return SW_OK;
    sw_file file;
    copy copies[2];
    SW_TRY(sw_file_open(found->folder, name, SW_OPEN_READ, &file, error));
    sw_status status = read_copies(&file, copies, &(size_t){0}, error);
    sw_file_close(&file);
    found->has_contents |= status == SW_OK && is_whole(&copies[0]);
    return status;
}

/* A writer makes the header first and empty, starts the catalog, and then fills the header. */
sw_status swi_holds_dataset(const sw_file *folder, bool *holds, sw_error *error) {
    survey found = {.folder = folder};
    SW_TRY(sw_folder_list(folder, survey_file, &found, error));
    *holds = found.has_contents || (found.has_catalog && !found.has_header);
    return SW_OK;
}

sw_status swi_header_write(sw_file *file, swi_header *header, bool durable, sw_error *error) {
    copy stored = {.version = SWI_FORMAT,
                   .flags = (header->closed ? CLOSED : 0) |
                            (header->has_dropped_rows ? HAS_DROPPED_ROWS : 0),
                   .uuid = header->identity.uuid,
                   .sequence = ++header->sequence,
                   .epoch = header->epoch,
                   .base_steps = header->base_steps,
                   .durable_steps = header->durable_steps,
                   .attributes = header->attributes,
                   .settings = header->settings,
                   .segment_size = header->identity.segment_size,
                   .first_step = header->first_step};
    memcpy(stored.magic, SWI_MAGIC, sizeof stored.magic);
    if (header->replacing)
        memcpy(stored.required_features, REPLACING, sizeof REPLACING);
    stored.checksum = checksum_of(&stored);
    sw_string bytes = {(const char *)&stored, sizeof stored};
    /* The copy that the last update left unsynced goes first. */
    uint64_t first = stored.sequence % 2 ? 0 : COPY_DISTANCE;
    SW_TRY(sw_file_write(file, first, bytes, (sw_string){0}, error));
    if (durable)
        SW_TRY(sw_file_sync(file, error));
    return sw_file_write(file, COPY_DISTANCE - first, bytes, (sw_string){0}, error);
}

swi_preamble swi_preamble_of(swi_identity identity) {
    swi_preamble preamble = {.identity = identity};
    memcpy(preamble.magic, SWI_MAGIC, sizeof preamble.magic);
    preamble.checksum =
        swi_hash((sw_string){(const char *)&preamble, offsetof(swi_preamble, checksum)}, 0);
    return preamble;
}

sw_status swi_preamble_read(const sw_file *catalog, swi_identity *identity, sw_error *error) {
    swi_preamble stored;
    SW_TRY(sw_file_read(catalog, 0, &stored, sizeof stored, error));
    swi_preamble expected = swi_preamble_of(stored.identity);
    if (memcmp(&stored, &expected, sizeof stored) != 0 ||
        !is_segment_size(stored.identity.segment_size))
        return SW_FAIL(error, SW_E_CORRUPT, "the start of file \"catalog\" is damaged");
    *identity = stored.identity;
    return SW_OK;
}
