/* Writing one of the dataset's files by offset, whichever segments the offsets fall in (see
 * files.h). One segment is open at a time, and the next is created when a write reaches it. An
 * appender adds a buffer in front of that. */
#ifndef SWI_SEGMENTED_H
#define SWI_SEGMENTED_H

#include "chunk/ref.h"
#include "native/format/files.h"

/* The caller sets the members up to `bulk`, and zeroes the rest. */
typedef struct swi_segmented {
    const sw_file *folder;
    swi_file_id id;
    uint64_t segment_size;
    const sw_claim *claim;   /* checked before each change, unless NULL */
    const sw_settings *bulk; /* the settings that tune a shard's writes; NULL for other files */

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

/* Tells the storage that small writes will follow from `end` on. */
void swi_segmented_will_trickle(swi_segmented *self, uint64_t end);

/* Syncs everything before `end`, whichever rank wrote it. The caller syncs the folder. */
sw_status swi_segmented_sync(swi_segmented *self, uint64_t end, sw_error *error);

/* Whether a write that seemed to succeed has failed since, in any segment. */
static inline bool swi_segmented_has_lost_writes(const swi_segmented *self) {
    return self->file.lost_errno != 0;
}

/* Truncates the file from its length, `end`, to `size`. Segments are emptied and not removed, since
 * other ranks may have them open. */
sw_status swi_segmented_truncate(swi_segmented *self, uint64_t size, uint64_t end, sw_error *error);

/* Fails if the open segment was deleted or replaced, or if a segment is missing that this writer
 * has filled before `end`. Segments that are already synced are checked only with `all`. */
sw_status swi_segmented_check(const swi_segmented *self, uint64_t end, bool all, sw_error *error);

/* As sw_file_finish and sw_file_close. */
sw_status swi_segmented_finish(swi_segmented *self, sw_error *error);
void swi_segmented_close(swi_segmented *self);

/* Adds to the end of a file through a buffer, so that a small step costs one write. If the file has
 * no folder, as in a stream, all stays in the buffer. */
typedef struct swi_appender {
    swi_segmented *file;
    uint64_t seed;
    uint64_t offset; /* where the buffer goes */
    swi_bytes buffer;
} swi_appender;

static inline uint64_t swi_appender_end(const swi_appender *appender) {
    return appender->offset + appender->buffer.size;
}

/* Unless `ref` is NULL, it gets the place and the checksum of the bytes. */
sw_status swi_append(swi_appender *appender, sw_string bytes, swi_ref *ref, sw_error *error);

sw_status swi_appender_flush(swi_appender *appender, sw_error *error);

/* Moves the end to `offset`. If that lies in the buffer, the bytes before it are kept; otherwise
 * the buffer is emptied. */
void swi_appender_restart(swi_appender *appender, uint64_t offset);

#endif
