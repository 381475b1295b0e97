/* The header says what the dataset is, and how many of its steps can be trusted. The file has two
 * copies of it, and an update finishes one before it touches the other, so that one is always
 * whole. */
#ifndef SWI_HEADER_H
#define SWI_HEADER_H

#include "base/times.h"
#include "chunk/ref.h"
#include "storage/storage.h"

#define SWI_FORMAT 1
#define SWI_MAGIC "STEPWELL"

typedef struct swi_uuid {
    uint64_t words[2];
} swi_uuid;

/* What never changes, and is needed to read anything else. */
typedef struct swi_identity {
    swi_uuid uuid;
    uint64_t segment_size; /* 0 if files have no segments */
} swi_identity;

/* What a reader must know for some step. */
typedef enum swi_feature {
    SWI_ARRAY_CODECS = 1, /* a block may have tiles, methods or an error */
    SWI_NAMED_TYPES = 2,
    SWI_CORRECTIONS = 4
} swi_feature;

typedef struct swi_header {
    swi_identity identity;
    uint64_t sequence;
    uint32_t epoch; /* counts the writers */
    bool closed;
    bool has_dropped_rows;  /* the file `rows` is valid, and must exist */
    bool has_kept;          /* likewise the file `kept` */
    bool is_copy;           /* it is a copy that no writer has had since */
    bool replacing;         /* its files may still have their prefix */
    unsigned features;      /* of swi_feature */
    uint64_t base_steps;    /* the step count at the last open for writing, or close */
    uint64_t durable_steps; /* so many steps have been synced */
    uint64_t first_step;    /* those before it are dropped */
    swi_ref attributes;     /* the dataset's, as they were after base_steps */
    swi_ref settings;
    swi_time_spread times; /* of the writer that closed it */
} swi_header;

/* The seed of the dataset's checksums. */
uint64_t swi_seed_of(swi_uuid uuid);

/* An empty file gives SW_E_NO_DATASET. With `strict`, an empty file and any wrong byte, even in
 * only one copy, give SW_E_CORRUPT. */
sw_status swi_header_read(const sw_file *file, bool strict, swi_header *header, sw_error *error);

/* Whether the header or the catalog with this name has the magic, however damaged it is. */
sw_status swi_has_magic(const sw_file *folder, const char *name, bool *found, sw_error *error);

/* Tells whether a folder has a dataset, which is more than a writer leaves that was killed while
 * creating one. Unless `is_foreign` is NULL, also tells whether it has contents but no
 * sign of being a dataset's folder. */
sw_status swi_examine_folder(const sw_file *folder, bool *has_dataset, bool *is_foreign,
                             sw_error *error);

/* Writes both copies, with header->sequence raised by one. */
sw_status swi_header_write(sw_file *file, swi_header *header, bool durable, sw_error *error);

/* The catalog starts with a copy of the identity, so that a dataset can be salvaged without its
 * header. */
typedef struct swi_preamble {
    char magic[8];
    swi_identity identity;
    uint64_t checksum;
} swi_preamble;

swi_preamble swi_preamble_of(swi_identity identity);
sw_status swi_preamble_read(const sw_file *catalog, swi_identity *identity, sw_error *error);

#endif
