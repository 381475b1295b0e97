#include "native/format/header.h"

#include <inttypes.h>

#include "kernels/kernels.h"
#include "native/format/files.h"

/* The copies lie in different pages, so that no single write-back can tear both. */
#define COPY_DISTANCE 4096
#define CLOSED 1U
#define HAS_DROPPED_ROWS 2U
#define HAS_KEPT 4U
#define IS_COPY 8U
#define READ_ATTEMPTS 3

/* The required features, by their bits: one for a replacement, and then those of swi_feature. */
static const char *const feature_names[] = {"replacing", "array-codecs", "named-types",
                                            "corrections"};
#define FEATURES (sizeof feature_names / sizeof *feature_names)

typedef struct copy {
    char magic[8];
    uint32_t version, flags;
    swi_uuid uuid;
    uint64_t sequence, epoch, base_steps, durable_steps;
    swi_ref attributes, settings;
    uint64_t segment_size, first_step;
    swi_time_spread times;
    char reserved[120 - sizeof(swi_time_spread)];
    char required_features[256];
    uint64_t checksum;
} copy;
_Static_assert(sizeof(copy) == 512, "a copy fills one sector");

static void spell_features(unsigned bits, copy *stored) {
    char *at = stored->required_features;
    for (size_t i = 0; i < FEATURES; i++) {
        if (!(bits >> i & 1))
            continue;
        if (at > stored->required_features)
            *at++ = ' ';
        at = stpcpy(at, feature_names[i]);
    }
}

static bool parse_features(sw_string text, unsigned *bits) {
    for (*bits = 0; *bits < 1U << FEATURES; ++*bits) {
        copy spelt = {0};
        spell_features(*bits, &spelt);
        if (swi_equal(text, swi_string(spelt.required_features)))
            return true;
    }
    return false;
}

uint64_t swi_seed_of(swi_uuid uuid) {
    return swi_hash(SWI_BYTES_OF(uuid), 0);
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
    size_t size = strnlen(stored->required_features, sizeof stored->required_features);
    unsigned features;
    if (!parse_features((sw_string){stored->required_features, size}, &features))
        return SW_FAIL(error, SW_E_UNSUPPORTED, "it needs features that this library lacks: %s",
                       sw_quote(stored->required_features, size).text);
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
                           .has_kept = stored->flags & HAS_KEPT && stored->first_step > 0,
                           .is_copy = stored->flags & IS_COPY,
                           .replacing = features & 1,
                           .features = features >> 1,
                           .base_steps = stored->base_steps,
                           .durable_steps = stored->durable_steps,
                           .first_step = stored->first_step,
                           .attributes = stored->attributes,
                           .settings = stored->settings,
                           .times = stored->times};
    return SW_OK;
}

/* Nothing uses the bytes between the copies, but damage to them still points to a bad disk. */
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

/* As read_copies, by name. A file that is missing, empty or a folder reads as zeros. */
static sw_status read_copies_of(const sw_file *folder, const char *name, copy copies[2],
                                sw_error *error) {
    SWI_AUTO(sw_file_close) sw_file file = {0};
    sw_file_info info;
    memset(copies, 0, 2 * sizeof(copy));
    SW_TRY(sw_file_describe(folder, name, &info, error));
    if (info.size == 0 || info.kind == SW_FOLDER)
        return SW_OK;
    SW_TRY(sw_file_open(folder, name, SW_OPEN_READ, &file, error));
    return read_copies(&file, copies, &(size_t){0}, error);
}

sw_status swi_has_magic(const sw_file *folder, const char *name, bool *found, sw_error *error) {
    copy copies[2];
    SW_TRY(read_copies_of(folder, name, copies, error));
    *found = has_magic(&copies[0]) || has_magic(&copies[1]);
    return SW_OK;
}

/* What the listing of a folder shows, leaving out the claim. */
typedef struct listing {
    const sw_file *folder;
    size_t files;
    unsigned present, filled; /* the kinds of which there is a file, and one that is not empty */
    uint64_t header_size;
} listing;

static bool has_step_data(const listing *found) {
    return found->filled & (SWI_KIND(SWI_STEPS) | SWI_KIND(SWI_SHARD));
}

static sw_status note_file(void *context, const char *name, sw_error *error) {
    listing *found = context;
    swi_file_kind kind = swi_kind_of(name);
    uint64_t size = 1;
    if (kind == SWI_CLAIM || has_step_data(found)) /* no other file can change the answers */
        return SW_OK;
    if (kind != SWI_FOREIGN)
        SW_TRY(swi_size_of(found->folder, name, &size, error));
    found->files++;
    found->present |= SWI_KIND(kind);
    found->filled |= size > 0 ? SWI_KIND(kind) : 0;
    found->header_size = kind == SWI_HEADER ? size : found->header_size;
    return SW_OK;
}

/* A new dataset gets an empty header, step index and catalog, then the catalog's first bytes, and
 * then the header's first copy. It exists once that copy is whole. */
sw_status swi_examine_folder(const sw_file *folder, bool *has_dataset, bool *is_foreign,
                             sw_error *error) {
    const unsigned header = SWI_KIND(SWI_HEADER);
    const unsigned catalog = SWI_KIND(SWI_CATALOG);
    listing found = {.folder = folder};
    SW_TRY(sw_folder_list(folder, note_file, &found, error));
    *has_dataset = has_step_data(&found) || found.header_size > sizeof(copy) ||
                   ((found.filled & catalog) && !(found.present & header));
    if (!*has_dataset && found.header_size == sizeof(copy)) {
        copy copies[2];
        SW_TRY(read_copies_of(folder, SWI_HEADER_NAME, copies, error));
        *has_dataset = is_whole(&copies[0]);
    }
    if (!is_foreign)
        return SW_OK;
    /* A crash can leave the catalog's first bytes as garbage. */
    bool is_ours = found.filled == 0 || (found.files == 3 && found.filled == catalog &&
                                         found.present == (header | catalog | SWI_KIND(SWI_STEPS)));
    if (!is_ours)
        SW_TRY(swi_has_magic(folder, SWI_HEADER_NAME, &is_ours, error));
    if (!is_ours)
        SW_TRY(swi_has_magic(folder, swi_name_of(SWI_CATALOG_ID).text, &is_ours, error));
    *is_foreign = !is_ours;
    return SW_OK;
}

sw_status swi_header_write(sw_file *file, swi_header *header, bool durable, sw_error *error) {
    copy stored = {.version = SWI_FORMAT,
                   .flags = (header->closed ? CLOSED : 0) |
                            (header->has_dropped_rows ? HAS_DROPPED_ROWS : 0) |
                            (header->has_kept ? HAS_KEPT : 0) | (header->is_copy ? IS_COPY : 0),
                   .uuid = header->identity.uuid,
                   .sequence = ++header->sequence,
                   .epoch = header->epoch,
                   .base_steps = header->base_steps,
                   .durable_steps = header->durable_steps,
                   .attributes = header->attributes,
                   .settings = header->settings,
                   .segment_size = header->identity.segment_size,
                   .first_step = header->first_step,
                   .times = header->times};
    memcpy(stored.magic, SWI_MAGIC, sizeof stored.magic);
    spell_features(header->replacing | header->features << 1, &stored);
    stored.checksum = checksum_of(&stored);
    sw_string bytes = {(const char *)&stored, sizeof stored};
    /* The copy that the last update left unsynced goes first. */
    uint64_t first = stored.sequence % 2 ? 0 : COPY_DISTANCE;
    SW_TRY(sw_file_write(file, first, bytes, (sw_string){0}, error));
    /* An upload cannot be torn, and nothing after it would take the second copy along. */
    if (durable && !swi_uploads(file))
        SW_TRY(sw_file_sync(file, error));
    SW_TRY(sw_file_write(file, COPY_DISTANCE - first, bytes, (sw_string){0}, error));
    return durable && swi_uploads(file) ? sw_file_sync(file, error) : SW_OK;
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
