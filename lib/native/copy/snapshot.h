/* A snapshot is all that a copy must know of its source at one moment: which steps there are, and
 * which bytes of which files they need. A writer changes none of those bytes, unless it takes the
 * steps back or drops them, and the header tells of both. */
#ifndef SWI_SNAPSHOT_H
#define SWI_SNAPSHOT_H

#include "native/read/cache.h"

/* A list of offsets has a uint64_t for each whole file: the step index, the catalog, and then each
 * shard. A file that it does not reach has the offset 0. */
#define SWI_FIRST_SHARD_SLOT 2

static inline size_t swi_slot_of(swi_file_id file) {
    return swi_id_kind(file) - SWI_STEPS + swi_id_shard(file);
}

static inline swi_file_id swi_file_in_slot(size_t slot) {
    return slot >= SWI_FIRST_SHARD_SLOT ? swi_id(SWI_SHARD, slot - SWI_FIRST_SHARD_SLOT)
                                        : swi_id(slot ? SWI_CATALOG : SWI_STEPS, 0);
}

static inline size_t swi_slot_count(const swi_bytes *offsets) {
    return offsets->size / sizeof(uint64_t);
}

static inline uint64_t swi_offset_at(const swi_bytes *offsets, size_t slot) {
    return slot < swi_slot_count(offsets) ? ((const uint64_t *)offsets->data)[slot] : 0;
}

/* A lack of memory shows in offsets->failed. */
void swi_raise_offset(swi_bytes *offsets, size_t slot, uint64_t offset);

/* Raises the offsets to where the files end once they hold so many steps. */
sw_status swi_raise_to_ends(swi_dataset *dataset, uint64_t steps, swi_bytes *offsets,
                            sw_error *error);

/* The checksum of the last of so many steps' entries, which identifies them all; 0 for none. */
sw_status swi_anchor_of(swi_dataset *dataset, uint64_t steps, uint64_t *anchor, sw_error *error);

/* All zero is empty. */
typedef struct swi_snapshot {
    swi_dataset *dataset;
    swi_header header; /* as if its writer had closed it after these steps */
    bool was_closed;
    uint64_t anchor;
    uint64_t last_record_end; /* The next writer may rewrite the catalog from here on. */
    swi_bytes starts, ends;   /* lists of offsets, between which the steps lie */
    swi_manifest manifest;
    swi_kept kept;
    swi_bytes rows; /* the contents of that file */
} swi_snapshot;

sw_status swi_snapshot_take(swi_snapshot *self, const char *path, sw_error *error);
void swi_snapshot_free(swi_snapshot *self);

/* Whether a writer may since have changed bytes of the steps from `step` on, or of the rest. */
sw_status swi_snapshot_is_stale(const swi_snapshot *self, uint64_t step, bool *is_stale,
                                sw_error *error);

/* Whether the snapshot's catalog has the bytes that another copy of the dataset refers to. */
sw_status swi_snapshot_holds(const swi_snapshot *self, swi_ref ref, bool *holds, sw_error *error);

/* Lists what a copy with this segment size needs, each an swi_file_range. No segment is in two of
 * them. The shards come first and the step index last, and within a file they ascend. */
sw_status swi_snapshot_ranges(const swi_snapshot *self, uint64_t segment_size, swi_bytes *ranges,
                              sw_error *error);

/* The order of those ranges, by their starts. */
int swi_compare_ranges(const void *left, const void *right);

/* As swi_small_file_read, but bytes that were garbled on their way are asked for again. */
sw_status swi_fetch_small_file(const sw_file *folder, const char *name, uint64_t seed,
                               swi_bytes *contents, sw_error *error);

#endif
