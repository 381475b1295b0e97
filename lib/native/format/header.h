/* The header: what the dataset is, and how far it can be trusted. It is kept twice, and an update
 * finishes one copy before it touches the other, so that one is always whole. */
#ifndef SWI_HEADER_H
#define SWI_HEADER_H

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
    uint64_t segment_size; /* 0: files are not cut */
} swi_identity;

typedef struct swi_header {
    swi_identity identity;
    uint64_t sequence;
    uint32_t epoch; /* counts the writers */
    bool closed;
    bool has_dropped_rows; /* their file counts, and must be there */
    bool replacing;        /* its files may still have their prefix */
    uint64_t base_steps;   /* the steps when the last writer opened, or closed */
    uint64_t durable_steps;
    uint64_t first_step; /* those before it are dropped */
    swi_ref attributes;  /* the dataset's, at that time */
    swi_ref settings;
} swi_header;

/* The seed of the dataset's checksums. */
uint64_t swi_seed_of(swi_uuid uuid);

/* SW_E_NO_DATASET if the file is empty. With `strict`, that and any wrong byte are damage. */
sw_status swi_header_read(const sw_file *file, bool strict, swi_header *header, sw_error *error);

/* Whether either copy starts as a header does, whole or not. */
sw_status swi_header_recognise(const sw_file *file, bool *recognised, sw_error *error);

/* Whether a folder holds more than a creation leaves that never ended. */
sw_status swi_holds_dataset(const sw_file *folder, bool *holds, sw_error *error);

/* Advances header->sequence. */
sw_status swi_header_write(sw_file *file, swi_header *header, bool durable, sw_error *error);

/* The catalog starts with a copy of the identity, without which a lost header would lose all. */
typedef struct swi_preamble {
    char magic[8];
    swi_identity identity;
    uint64_t checksum;
} swi_preamble;

swi_preamble swi_preamble_of(swi_identity identity);
sw_status swi_preamble_read(const sw_file *catalog, swi_identity *identity, sw_error *error);

#endif
