#include "inbox.h"

/* A reader that waits for fewer seconds is only polling, and no writer should stop for it. */
#define LEAST_WAIT 0.05

sw_status swi_stream_inbox_start(stream_inbox *inbox, sw_link *link, double timeout,
                                 sw_error *error) {
    inbox->link = link;
    inbox->timeout = timeout;
    inbox->window.bytes.kind = inbox->memory.kind = SW_MEMORY_CACHES;
    TRY(buffer_resize(&inbox->memory, (size_t)link->peers * sizeof *inbox->sources, error));
    inbox->sources = (stream_source *)inbox->memory.data;
    for (int writer = 0; writer < link->peers; writer++)
        inbox->sources[writer] = (stream_source){.bytes.kind = SW_MEMORY_QUEUE};
    return SW_OK;
}

stream_header swi_stream_header_of(const stream_source *source) {
    stream_header header = {0};
    if (source->bytes.size >= sizeof header)
        memcpy(&header, source->bytes.data, sizeof header);
    return header;
}

stream_trailer swi_stream_trailer_of(const stream_source *source) {
    stream_header header = swi_stream_header_of(source);
    const char *attributes = source->bytes.data + header.size - header.attributes_size;
    const char *table = attributes - header.table_size;
    return (stream_trailer){{table - header.index_size, header.index_size},
                            {table, header.table_size},
                            {attributes, header.attributes_size}};
}

static sw_status tell_all(const stream_inbox *inbox, int request, sw_error *error) {
    for (int writer = 0; writer < inbox->link->peers; writer++)
        TRY(inbox->link->send(inbox->link, writer, request, NULL, 0, false, NULL, error));
    return SW_OK;
}

/* ---- Packed steps ---- */

static bool has_step(const stream_source *source) {
    return source->bytes.size > 0 && source->bytes.size >= swi_stream_header_of(source).size;
}

/* Starts to receive a piece. The first one's size takes a probe; its header tells the others'. */
static sw_status begin_piece(sw_link *link, int writer, stream_source *source, bool *moved,
                             sw_error *error) {
    buffer *bytes = &source->bytes;
    sw_envelope first = {.found = true};
    if (bytes->size == 0)
        TRY(link->probe(link, writer, TAG_STEP, &first, error));
    if (!first.found)
        return SW_OK;
    size_t rest = bytes->size == 0 ? first.size : swi_stream_header_of(source).size - bytes->size;
    *moved = true;
    source->ended = rest == 0;
    if (source->ended)
        return stream_receive_found(link, &first, NULL, 0, error);
    TRY(stream_reserve(bytes, bytes->size + rest, error));
    source->coming = least(rest, PIECE_SIZE);
    return link->receive(link, writer, TAG_STEP, bytes->data + bytes->size, source->coming,
                         &source->transfer, error);
}

static sw_status take_piece(sw_link *link, int writer, stream_source *source, bool *moved,
                            sw_error *error) {
    if (source->coming == 0)
        TRY(begin_piece(link, writer, source, moved, error));
    TRY(link->test(link, &source->transfer, error));
    if (source->coming > 0 && !source->transfer) {
        source->bytes.size += source->coming;
        source->coming = 0;
        *moved = true;
    }
    return SW_OK;
}

static sw_status take_pieces(stream_inbox *inbox, bool *moved, bool *complete, sw_error *error) {
    bool has_all = true;
    for (int writer = 0; writer < inbox->link->peers; writer++) {
        stream_source *source = &inbox->sources[writer];
        if (!has_step(source))
            TRY(take_piece(inbox->link, writer, source, moved, error));
        if (source->ended)
            return FAIL(error, SW_E_WRITER_GONE,
                        "the writer is gone: it gave up the stream after a failure");
        has_all &= has_step(source);
    }
    *complete = has_all;
    return SW_OK;
}

static bool is_receiving(const stream_inbox *inbox) {
    for (int writer = 0; writer < inbox->link->peers; writer++)
        if (inbox->sources[writer].transfer)
            return true;
    return false;
}

static sw_status ask_for_next(stream_inbox *inbox, int request, sw_error *error) {
    if (inbox->is_asking)
        return SW_OK;
    inbox->is_asking = true;
    inbox->window.is_filled = false;
    for (int writer = 0; writer < inbox->link->peers; writer++) {
        buffer *bytes = &inbox->sources[writer].bytes;
        /* An oversized buffer is freed, or ranks that took turns at sending much would each keep
         * the memory for it. */
        if (bytes->capacity - bytes->size > bytes->size + 4 * KIB)
            buffer_free(bytes);
        bytes->size = 0;
    }
    return tell_all(inbox, request, error);
}

sw_status swi_stream_inbox_fill(stream_inbox *inbox, double deadline, bool *complete,
                                sw_error *error) {
    stream_backoff backoff = stream_backoff_start();
    TRY(ask_for_next(inbox, deadline > backoff.moved_at + LEAST_WAIT ? TAG_WAITING : TAG_POLLING,
                     error));
    /* One look that finds nothing lets MPI take in messages, which only the next look sees. */
    for (int misses = 0; misses < 2 || backoff.moved_at + backoff.quiet < deadline;) {
        bool moved = false;
        TRY(take_pieces(inbox, &moved, complete, error));
        inbox->is_asking = !*complete;
        if (*complete)
            break;
        backoff.urgent = is_receiving(inbox);
        misses = moved ? 0 : (int)least((uint64_t)misses + 1, 2);
        stream_back_off(&backoff, moved);
    }
    return SW_OK;
}

/* ---- Data ---- */

static sw_status report_silence(const stream_inbox *inbox, sw_error *error) {
    return FAIL(error, SW_E_TIMEOUT,
                "timed out: the step exceeds queue_size, so its data stays with the writer, which "
                "made no call to hand it out for %g s",
                inbox->timeout);
}

static sw_status await_answer(const stream_inbox *inbox, int writer, sw_error *error) {
    for (stream_backoff backoff = stream_backoff_start();; stream_back_off(&backoff, false)) {
        sw_envelope answer;
        TRY(inbox->link->probe(inbox->link, writer, TAG_PULLED_BYTES, &answer, error));
        if (answer.found)
            return SW_OK;
        if (backoff.quiet >= inbox->timeout)
            return report_silence(inbox, error);
    }
}

static sw_status await_transfers(const stream_inbox *inbox, sw_transfer transfers[2],
                                 double timeout, sw_error *error) {
    for (stream_backoff backoff = stream_backoff_start();; stream_back_off(&backoff, false)) {
        TRY(inbox->link->test(inbox->link, &transfers[0], error));
        TRY(inbox->link->test(inbox->link, &transfers[1], error));
        if (!transfers[0] && !transfers[1])
            return SW_OK;
        if (backoff.quiet >= timeout)
            return report_silence(inbox, error);
    }
}

/* The byte range comes to `target`, or if that is NULL to the window.
 *
 * MPI cannot be relied on to take back a receive, so after a timeout its memory is left to MPI. The
 * window can be; the caller's memory cannot, and is offered only once the answer is on its way. */
static sw_status pull_bytes(stream_inbox *inbox, int writer, stream_pull pull, char *target,
                            sw_error *error) {
    sw_link *link = inbox->link;
    stream_window *window = &inbox->window;
    sw_transfer transfers[2] = {0};
    window->is_filled = false;
    TRY(buffer_resize(&window->bytes, sizeof pull + pull.size, error));
    char *request = memcpy(window->bytes.data, &pull, sizeof pull);
    TRY(link->send(link, writer, TAG_PULL, request, sizeof pull, false, &transfers[0], error));
    sw_status status = target ? await_answer(inbox, writer, error) : SW_OK;
    /* The receive is posted also after a failure, or the next pull would get this one's answer. */
    sw_status posted = link->receive(
        link, writer, TAG_PULLED_BYTES, target && status == SW_OK ? target : request + sizeof pull,
        pull.size, &transfers[1], status == SW_OK ? error : &(sw_error){0});
    if (status == SW_OK)
        status = posted == SW_OK
                     ? await_transfers(inbox, transfers, target ? INFINITY : inbox->timeout, error)
                     : posted;
    window->source = writer;
    window->is_filled = status == SW_OK && !target;
    if (status != SW_OK) {
        link->forget(link, &transfers[0], buffer_detach(&window->bytes));
        link->forget(link, &transfers[1], NULL);
        inbox->may_get_messages = true;
    }
    return status;
}

sw_status swi_stream_inbox_fetch(stream_inbox *inbox, int source, uint64_t offset, uint64_t size,
                                 char *target, sw_error *error) {
    const stream_source *from = &inbox->sources[source];
    if (swi_stream_header_of(from).kind == STEP_PUSHED) {
        memcpy(target, from->bytes.data + offset, size);
        return SW_OK;
    }
    for (uint64_t done = 0; done < size; done += PIECE_SIZE)
        TRY(pull_bytes(inbox, source, (stream_pull){offset + done, least(size - done, PIECE_SIZE)},
                       target + done, error));
    return SW_OK;
}

sw_status swi_stream_inbox_view(stream_inbox *inbox, int source, uint64_t offset, size_t fewest,
                                uint64_t end, sw_string *view, sw_error *error) {
    const stream_source *from = &inbox->sources[source];
    const stream_window *window = &inbox->window;
    if (swi_stream_header_of(from).kind == STEP_PUSHED) {
        *view = (sw_string){from->bytes.data + offset, end - offset};
        return SW_OK;
    }
    stream_pull held = {0};
    if (window->is_filled && window->source == source)
        memcpy(&held, window->bytes.data, sizeof held);
    if (offset < held.offset || offset + fewest > held.offset + held.size) {
        held = (stream_pull){offset, least(end - offset, PIECE_SIZE)};
        TRY(pull_bytes(inbox, source, held, NULL, error));
    }
    *view = (sw_string){window->bytes.data + sizeof held + (offset - held.offset),
                        least(end, held.offset + held.size) - offset};
    return SW_OK;
}

/* ---- Leaving ---- */

/* Discards what the writers still send. Emptying a source makes it probe for each message. */
static sw_status drain(stream_inbox *inbox, bool *drained, sw_error *error) {
    for (stream_backoff backoff = stream_backoff_start();
         !*drained && backoff.quiet < CLOSING_SECONDS;) {
        bool moved = false;
        *drained = true;
        for (int writer = 0; writer < inbox->link->peers; writer++) {
            stream_source *source = &inbox->sources[writer];
            source->bytes.size = 0;
            if (!source->ended)
                TRY(take_piece(inbox->link, writer, source, &moved, error));
            *drained &= source->ended;
        }
        stream_back_off(&backoff, moved);
    }
    return SW_OK;
}

void swi_stream_inbox_leave(stream_inbox *inbox) {
    sw_error ignored;
    bool drained = false;
    if (inbox->has_left)
        return;
    inbox->has_left = true;
    inbox->may_get_messages |= tell_all(inbox, TAG_CLOSING, &ignored) != SW_OK || !inbox->sources ||
                               drain(inbox, &drained, &ignored) != SW_OK || !drained;
}

void swi_stream_inbox_free(stream_inbox *inbox, bool alone) {
    sw_link *link = inbox->link;
    if (!link)
        return;
    if (!alone)
        swi_stream_inbox_leave(inbox);
    for (int writer = 0; inbox->sources && writer < link->peers; writer++) {
        stream_source *source = &inbox->sources[writer];
        if (source->transfer && !alone)
            link->forget(link, &source->transfer, buffer_detach(&source->bytes));
        else
            buffer_free(&source->bytes);
    }
    link->release(link, alone || inbox->may_get_messages);
    buffer_free(&inbox->window.bytes);
    buffer_free(&inbox->memory);
}
