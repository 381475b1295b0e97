/* The steps that one writer rank holds for its readers, which are all that the program's thread and
 * the serving thread share. Every call but the first two needs the lock.
 *
 * Steps leave in the order in which they came. Rank 0 knows which ones readers still need, and
 * tells the other ranks in each round. */
#ifndef SWI_STREAM_QUEUE_H
#define SWI_STREAM_QUEUE_H

#include "base/system.h"
#include "stream/options.h"

#define SWI_NO_STEP UINT64_MAX

/* The attribute records from one offset of the catalog on. */
typedef struct swi_log {
    size_t users;
    uint64_t offset;
    swi_bytes bytes;
} swi_log;

/* What a frame tells, and this rank's shard. It does not change once it is queued. */
typedef struct swi_queued {
    size_t users;
    swi_frame_head head; /* with the whole log as far as the step needs it, and the whole shard */
    swi_log *log;
    const char *shard;
    swi_bytes large; /* holds a large shard; a small one follows the table */
    char table[];
} swi_queued;

typedef struct swi_step_queue {
    pthread_mutex_t lock;
    pthread_cond_t served; /* the serving thread has made a pass */
    const swi_stream_options *options;

    swi_bytes steps; /* pointers, of which those before `gone` have left */
    size_t gone;
    uint64_t weight;
    swi_queued *first; /* under keep_first, once it has left */
    swi_queued *end;   /* the frame that says that the writer has closed; or NULL */
    uint64_t next_step, discarded;
    uint64_t uncounted; /* discards that the writer's stats have yet to show */
    uint64_t shard_end;
    swi_log *log;
    swi_bytes spares; /* each an swi_bytes that a large shard had, kept for another */
    uint64_t spare_size;

    /* The serving thread sets these. */
    uint64_t needed; /* the oldest step that a reader needs, or SWI_NO_STEP */
    uint64_t joined; /* groups so far */
    size_t members;  /* reader ranks that have yet to release a step, or to hear of the end */
} swi_step_queue;

sw_status swi_step_queue_init(swi_step_queue *queue, const swi_stream_options *options,
                              sw_error *error);
void swi_step_queue_free(swi_step_queue *queue);

/* Adds records to the log, which starts anew if `floor` is not where it starts. */
sw_status swi_extend_log(swi_step_queue *queue, uint64_t floor, sw_string records, sw_error *error);

/* Makes a frame with the log as it stands, and room to queue it. It copies a small shard, and takes
 * over the memory of a large one, which *shard then lacks. `shard` may be NULL. */
sw_status swi_queued_new(swi_step_queue *queue, swi_frame_head head, sw_string table,
                         swi_bytes *shard, swi_queued **made, sw_error *error);

/* Ends one use. It accepts NULL. */
void swi_queued_drop(swi_step_queue *queue, swi_queued **step);

/* Takes over a step from swi_queued_new. */
void swi_enqueue(swi_step_queue *queue, swi_queued **step);

/* Gives an empty buffer the memory of an earlier shard, if there is any. */
void swi_take_spare(swi_step_queue *queue, swi_bytes *buffer);
void swi_free_spares(swi_step_queue *queue);

/* Drops the steps before `step`. */
void swi_trim_queue(swi_step_queue *queue, uint64_t step);

/* On rank 0. The first drops what no reader needs, except the reserve. The second gives up the
 * reserve too if need be, and returns whether a step of that weight then fits. */
void swi_drop_released(swi_step_queue *queue);
bool swi_make_room(swi_step_queue *queue, uint64_t weight);

/* The number of the oldest step, apart from `first`; or else of the next. */
uint64_t swi_oldest_step(const swi_step_queue *queue);

/* The oldest from that number on, the newest, and the oldest whose shard ends after that offset;
 * or NULL. */
swi_queued *swi_step_from(const swi_step_queue *queue, uint64_t step);
swi_queued *swi_newest_queued(const swi_step_queue *queue);
swi_queued *swi_step_from_offset(const swi_step_queue *queue, uint64_t offset);

#endif
