/* A reader rank's link to writer rank 0, and the frames that come over it. */
#ifndef SWI_INBOX_H
#define SWI_INBOX_H

#include "net/link.h"
#include "stream/wire.h"

/* All zero but `link` and `timeout` is ready to join. */
typedef struct swi_inbox {
    swi_link link;
    double timeout;
    swi_welcome welcome;

    /* The last step or end that swi_inbox_next gave. Its parts last until the next such call. */
    swi_frame_head head;
    const char *table, *shard;
    uint64_t next_step;

    /* These go by the last frame, whether it was given or not. */
    swi_ref attributes;
    uint64_t log_offset;
    swi_bytes log;

    swi_bytes received;
    size_t used;
    enum {
        SWI_IDLE,
        SWI_FOLLOWING,
        SWI_ASKING,
        SWI_TURNED_AWAY
    } state;
    uint64_t turn;
    bool has_skipped;           /* a step came that was meant for an earlier turn */
    uint64_t released, to_give; /* as the writer knows; and the weight of the steps since */
} swi_inbox;

/* Waits until all `ranks` of the group have joined. With `asks`, it starts as with `latest` below.
 */
sw_status swi_inbox_join(swi_inbox *inbox, uint64_t group, uint64_t ranks, bool asks,
                         sw_error *error);

/* Releases all steps so far, and gets the next, or with `latest` the newest; or else the end.
 * After SW_E_TIMEOUT or SW_E_MEMORY, a later call goes on where this one stopped. */
sw_status swi_inbox_next(swi_inbox *inbox, bool latest, double deadline, sw_error *error);

/* Releases all steps so far. */
void swi_inbox_release(swi_inbox *inbox);

/* Where steps are dealt, tells the writer which ones this reader did get, before it leaves. */
void swi_inbox_sign_off(swi_inbox *inbox);

/* Copies bytes of the log or the table. Returns false if they are not here. */
bool swi_inbox_read_catalog(const swi_inbox *inbox, bool with_table, uint64_t offset, size_t size,
                            char *target);

/* The same for bytes of rank 0's shard that came with the step. */
bool swi_inbox_read_shard(const swi_inbox *inbox, uint64_t offset, size_t size, char *target);

/* Ends the link. The log stays. */
void swi_inbox_leave(swi_inbox *inbox);
void swi_inbox_free(swi_inbox *inbox);

#endif
