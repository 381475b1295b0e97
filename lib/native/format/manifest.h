/* The name index on disk. The manifest, which is the file `names`, lists runs. A run is a table
 * that covers a range of steps, with an entry for each name and interval of steps that contain
 * it. */
#ifndef SWI_MANIFEST_H
#define SWI_MANIFEST_H

#include "native/format/files.h"

typedef struct swi_run {
    uint64_t id;
    uint64_t first_step, end_step; /* its entries count only within these */
    uint64_t anchor;               /* the checksum of its last step's entry in the step index */
    uint64_t tier;                 /* how many merges it has come through */
    uint64_t entries;
    bool after_damage; /* it or an earlier run has steps whose names are lost */
    swi_bytes root;    /* its root page; a run with no other page has no file */
} swi_run;

/* All zero is empty. The runs cover consecutive ranges of steps, from `first_step` on. */
typedef struct swi_manifest {
    uint64_t first_step;
    swi_bytes runs;
    uint64_t checksum; /* of the file that it was read from */
} swi_manifest;

static inline size_t swi_run_count(const swi_manifest *manifest) {
    return manifest->runs.size / sizeof(swi_run);
}

static inline swi_run *swi_run_at(const swi_manifest *manifest, size_t index) {
    return (swi_run *)manifest->runs.data + index;
}

/* The first step that no run covers. */
static inline uint64_t swi_manifest_end(const swi_manifest *manifest) {
    size_t count = swi_run_count(manifest);
    return count ? swi_run_at(manifest, count - 1)->end_step : manifest->first_step;
}

static inline bool swi_manifest_has_damage(const swi_manifest *manifest) {
    size_t count = swi_run_count(manifest);
    return count > 0 && swi_run_at(manifest, count - 1)->after_damage;
}

/* Puts `run`, with a copy of `root`, in place of `count` runs from `first` on. */
sw_status swi_manifest_replace(swi_manifest *manifest, size_t first, size_t count, swi_run run,
                               sw_string root, sw_error *error);

/* Keeps the first `count` runs. */
void swi_manifest_keep(swi_manifest *manifest, size_t count);

/* Forgets the steps before `first_step`, and the runs that cover only those. */
void swi_manifest_start_at(swi_manifest *manifest, uint64_t first_step);

/* A missing file gives an empty manifest. A failure leaves an empty one too. */
sw_status swi_manifest_read(const sw_file *folder, uint64_t seed, swi_manifest *manifest,
                            sw_error *error);

/* Replaces the file atomically. */
sw_status swi_manifest_write(const sw_file *folder, uint64_t seed, const swi_manifest *manifest,
                             sw_error *error);

void swi_manifest_free(swi_manifest *manifest);

/* An entry's key is the name, a NUL and the interval's last step, coded so that keys sort by name
 * and then by step. `key` holds SWI_MAX_KEY bytes. */
sw_string swi_index_key(char *key, sw_string name, uint64_t last_step);

/* `value` holds SWI_MAX_INDEX_VALUE bytes. */
#define SWI_MAX_INDEX_VALUE (2 * SWI_VARINT_MAX)
sw_string swi_index_value(char *value, sw_interval steps);

bool swi_parse_index_entry(sw_string key, sw_string value, sw_string *name, sw_interval *steps);

/* As swi_manifest_read, from the bytes of the file. */
sw_status swi_manifest_parse(sw_string bytes, uint64_t seed, swi_manifest *manifest,
                             sw_error *error);

#endif
