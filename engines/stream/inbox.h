/* One reader rank's end of the link: one step, as each writer rank has packed it. */
#ifndef STREAM_INBOX_H
#define STREAM_INBOX_H

#include "protocol.h"

/* What has come from one writer rank. */
typedef struct stream_source {
    buffer bytes; /* of its packed step, as far as that has come */
    sw_transfer transfer;
    size_t coming; /* the size of that transfer */
    bool ended;    /* its last message has come */
} stream_source;

/* A cache of the bytes that were pulled last. */
typedef struct stream_window {
    buffer bytes; /* a stream_pull, and then what it asked for */
    int source;
    bool is_filled;
} stream_window;

typedef struct stream_inbox {
    sw_link *link;
    buffer memory; /* of the sources */
    stream_source *sources;
    bool is_asking; /* it has released the last step, and the next is not all here */
    bool has_left;
    bool may_get_messages; /* so the link must not be freed */
    double timeout;        /* for a pull */
    stream_window window;
} stream_inbox;

/* Takes over the link, also on failure. */
sw_status swi_stream_inbox_start(stream_inbox *inbox, sw_link *link, double timeout,
                                 sw_error *error);

/* Releases the packed steps that it has, and takes in the next until they are `complete` or the
 * deadline has passed. Then, as after SW_E_MEMORY, the next call goes on where this one stopped. */
sw_status swi_stream_inbox_fill(stream_inbox *inbox, double deadline, bool *complete,
                                sw_error *error);

stream_header swi_stream_header_of(const stream_source *source);

/* The records of a packed step that is complete. */
typedef struct stream_trailer {
    sw_string index, table, attributes;
} stream_trailer;

stream_trailer swi_stream_trailer_of(const stream_source *source);

/* Gives a writer's data from `offset` on: at least `fewest` bytes, which must be few, and none past
 * `end`. They last until the next call. */
sw_status swi_stream_inbox_view(stream_inbox *inbox, int source, uint64_t offset, size_t fewest,
                                uint64_t end, sw_string *view, sw_error *error);

/* Brings a long byte range of a writer's data to `target`. If it is pulled, that takes no copy. */
sw_status swi_stream_inbox_fetch(stream_inbox *inbox, int source, uint64_t offset, uint64_t size,
                                 char *target, sw_error *error);

/* Tells the writers that this rank wants no more, and throws away what they have sent. */
void swi_stream_inbox_leave(stream_inbox *inbox);

/* With `alone`, it makes no call to MPI. */
void swi_stream_inbox_free(stream_inbox *inbox, bool alone);

#endif
