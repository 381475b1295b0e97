/* Writes one of the dataset's files by its offsets, whichever segments they fall in. It holds one
 * segment open, and creates the next when a write reaches it. */
#ifndef SWI_SEGMENTED_H
#define SWI_SEGMENTED_H

#include "native/format/files.h"

/* The caller sets the first group of members, and zeroes the rest. */
typedef struct swi_segmented {
    const sw_file *folder;
    swi_file_id id;
    uint64_t segment_size;
    const sw_claim *claim;   /* checked before each change, unless NULL */
    const sw_settings *bulk; /* for a shard, what it is tuned by */

    bool open;
    uint64_t segment, opened_at;
    sw_file file;    /* its lost_errno is that of all the segments */
    uint64_t synced; /* no segment that ends before this needs a sync */
} swi_segmented;

/* Opens the segment in which writing will start. */
sw_status swi_segmented_open(swi_segmented *self, uint64_t offset, sw_access access,
                             sw_error *error);

sw_status swi_segmented_write(swi_segmented *self, uint64_t offset, sw_string first,
                              sw_string second, sw_error *error);

/* As swi_will_trickle. */
void swi_segmented_will_trickle(swi_segmented *self, uint64_t end);

/* Syncs all before `end`, whoever wrote it. The folder is left to the caller. */
sw_status swi_segmented_sync(swi_segmented *self, uint64_t end, sw_error *error);

/* Whether a write that seemed to succeed has failed since, in any segment. */
static inline bool swi_segmented_has_lost_writes(const swi_segmented *self) {
    return self->file.lost_errno != 0;
}

/* Cuts it from `end` back to `size`. Segments are emptied and not removed, since other ranks may
 * have them open. */
sw_status swi_segmented_truncate(swi_segmented *self, uint64_t size, uint64_t end, sw_error *error);

/* Fails if the open segment was deleted or replaced, or if one is missing that this writer has
 * filled before `end` and not yet synced; with `all`, also one that it has. */
sw_status swi_segmented_check(const swi_segmented *self, uint64_t end, bool all, sw_error *error);

/* As sw_file_finish and sw_file_close. */
sw_status swi_segmented_finish(swi_segmented *self, sw_error *error);
void swi_segmented_close(swi_segmented *self);

#endif
