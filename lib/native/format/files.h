/* The files of a dataset: their kinds, their names, and the operations that go by those. */
#ifndef SWI_FILES_H
#define SWI_FILES_H

#include "storage/storage.h"

#define SWI_HEADER_NAME "header"
#define SWI_MANIFEST_NAME "names"
#define SWI_ROWS_NAME "rows"
#define SWI_KEPT_NAME "kept"
#define SWI_DRAFT_SUFFIX ".new" /* of the three files above, until they are renamed */
#define SWI_NEW_HEADER_NAME "header.new"
#define SWI_CLAIM_NAME "writer.claim"

/* How often a storage that is far away is asked for bytes that fail their checksum. */
#define SWI_FAR_ATTEMPTS 5

typedef enum swi_file_kind {
    SWI_STEPS = 1,
    SWI_CATALOG,
    SWI_SHARD,
    SWI_RUN,
    SWI_HEADER,
    SWI_MANIFEST,
    SWI_ROWS,
    SWI_KEPT,
    SWI_CLAIM,
    SWI_NEW_HEADER,
    SWI_LEFTOVER,    /* a temporary file of a killed writer */
    SWI_REPLACEMENT, /* any file with a replacement's prefix */
    SWI_FOREIGN
} swi_file_kind;

/* Sets of kinds, as bits. The contents are all that makes up a dataset, apart from its header. */
#define SWI_KIND(kind) (1U << (kind))
#define SWI_CONTENTS                                                                               \
    (SWI_KIND(SWI_STEPS) | SWI_KIND(SWI_CATALOG) | SWI_KIND(SWI_SHARD) | SWI_KIND(SWI_RUN) |       \
     SWI_KIND(SWI_MANIFEST) | SWI_KIND(SWI_ROWS) | SWI_KIND(SWI_KEPT))

/* Identifies a file by its kind and a number, such as a shard's, in one word. It is never 0. */
typedef uint64_t swi_file_id;
#define SWI_MAX_FILE_NUMBER (UINT64_MAX >> 4)

static inline swi_file_id swi_id(swi_file_kind kind, uint64_t number) {
    return number << 4 | kind;
}

#define SWI_STEPS_ID swi_id(SWI_STEPS, 0)
#define SWI_CATALOG_ID swi_id(SWI_CATALOG, 0)

static inline swi_file_kind swi_id_kind(swi_file_id id) {
    return (swi_file_kind)(id & 15);
}

static inline uint64_t swi_id_number(swi_file_id id) {
    return id >> 4;
}

/* Under max_shard_size, the step index, the catalog and each shard are split into segments: files
 * of that size, except for the last. Offsets continue from one segment to the next, and segment 0
 * has the id of the whole file. */
#define SWI_SHARD_BITS 20
#define SWI_MAX_SHARDS ((uint64_t)1 << SWI_SHARD_BITS)
#define SWI_MAX_SEGMENT (SWI_MAX_FILE_NUMBER >> SWI_SHARD_BITS)

static inline bool swi_has_segments(swi_file_id id) {
    return swi_id_kind(id) <= SWI_SHARD;
}

static inline swi_file_id swi_segment_id(swi_file_id whole, uint64_t segment) {
    return whole | swi_id(0, segment << SWI_SHARD_BITS);
}

static inline uint64_t swi_id_segment(swi_file_id id) {
    return swi_has_segments(id) ? swi_id_number(id) >> SWI_SHARD_BITS : 0;
}

static inline uint64_t swi_id_shard(swi_file_id id) {
    return swi_id_number(id) % SWI_MAX_SHARDS;
}

typedef struct swi_place {
    swi_file_id file;
    uint64_t segment, offset;
    uint64_t room; /* from there to the end of the segment */
} swi_place;

/* Finds the segment that has an offset of the whole file. A segment size of 0 means no segments. */
static inline swi_place swi_locate(uint64_t segment_size, swi_file_id whole, uint64_t offset) {
    if (segment_size == 0 || !swi_has_segments(whole))
        return (swi_place){whole, 0, offset, UINT64_MAX};
    uint64_t segment = offset / segment_size;
    offset %= segment_size;
    return (swi_place){swi_segment_id(whole, segment), segment, offset, segment_size - offset};
}

typedef struct swi_file_name {
    char text[sizeof((sw_file){0}.name)];
} swi_file_name;

swi_file_name swi_name_of(swi_file_id id);
swi_file_id swi_id_of(const char *name);

static inline swi_file_kind swi_kind_of(const char *name) {
    return swi_id_kind(swi_id_of(name));
}

/* The prefix that the files of a new dataset have until it has replaced the old one. */
sw_prefix swi_replacement_prefix(uint64_t seed, bool falls_back);

/* A file that should exist and is missing gives SW_E_CORRUPT. */
sw_status swi_open_id(const sw_file *folder, swi_file_id id, sw_access access, sw_file *file,
                      sw_error *error);

/* The same for the status of a read, which finds that out under SW_OPEN_LATER. */
sw_status swi_note_missing(sw_status status, swi_file_id id, sw_error *error);

/* As sw_folder_list, for a visitor that renames or removes. In a bucket each of those takes round
 * trips, so it runs on several threads there. */
sw_status swi_change_files(const sw_file *folder, sw_name_visitor change, void *context,
                           sw_error *error);

/* Removes the files of some kinds. The claim, unless NULL, is checked before each. */
sw_status swi_remove_files(const sw_file *folder, unsigned kinds, const sw_claim *claim,
                           sw_error *error);

/* A small file, `names`, `rows` or `kept`, is a checksum and then its contents. It is only ever
 * replaced whole, by a rename. Reading fills *bytes, into which *contents points. A missing file
 * gives SW_E_CORRUPT with ENOENT as the os_errno. */
sw_status swi_small_file_read(const sw_file *folder, const char *name, uint64_t seed,
                              swi_bytes *bytes, sw_string *contents, sw_error *error);

sw_status swi_small_file_parse(const char *name, uint64_t seed, sw_string bytes,
                               sw_string *contents, sw_error *error);

/* Far above what a small file can come to. */
#define SWI_MOST_SMALL_SIZE (16 * SWI_MIB)

/* With `durable`, a power cut leaves the old file or the new one, and after the call the new. */
sw_status swi_small_file_write(const sw_file *folder, const char *name, uint64_t seed,
                               const swi_bytes *contents, bool durable, sw_error *error);

#endif
