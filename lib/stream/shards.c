#include "stream/shards.h"

#include <inttypes.h>

#define MOST_LINKS 256
/* While reads follow each other with gaps of at most NEAR, each asks for more of what follows. */
#define NEAR (8 * SWI_KIB)
#define LEAST_AHEAD (4 * SWI_KIB)

typedef struct swi_remote_shard {
    uint64_t rank;
    swi_link link;
    bool expects_next; /* the answer to an SWI_READ_NEXT is still to be received */
    uint64_t last_end, ahead;
    uint64_t window_offset;
    swi_bytes window;
} shard;

static bool copy_from_window(const shard *from, uint64_t offset, size_t size, char *target) {
    return swi_copy_from((swi_range){from->window_offset, from->window.size}, from->window.data,
                         offset, size, target);
}

/* A reader that wants a rank's small shard will probably want the next too. Asked for now, that
 * comes as early as the step's frame does. The link's failure can wait until it is next used. */
static void ask_for_next(shard *from, double timeout) {
    swi_message request = {.kind = SWI_READ_NEXT, .at = from->window_offset + from->window.size};
    sw_error ignored;
    (void)swi_link_send_all(&from->link, SWI_BYTES_OF(request), timeout, &ignored);
    from->expects_next = true;
}

static sw_status fill_window(shard *from, swi_range range, double timeout, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_QUEUE);
    if (range.size > 2 * SWI_MOST_AHEAD || range.offset >= SWI_TABLE_OFFSET)
        return SWI_MALFORMED(error, "an answer from the writer");
    from->window_offset = range.offset;
    SW_TRY(swi_bytes_resize(&from->window, range.size, error));
    return swi_link_receive_all(&from->link, from->window.data, range.size, timeout, error);
}

static sw_status request(shard *from, swi_message wanted, char *target, double timeout,
                         sw_error *error) {
    swi_answer answer;
    SW_TRY(swi_link_send_all(&from->link, SWI_BYTES_OF(wanted), timeout, error));
    SW_TRY(swi_link_receive_all(&from->link, &answer, sizeof answer, timeout, error));
    if (!answer.is_whole && answer.range.offset == wanted.at && answer.range.size == wanted.size)
        return swi_link_receive_all(&from->link, target, wanted.size, timeout, error);
    SW_TRY(fill_window(from, answer.range, timeout, error));
    if (!copy_from_window(from, wanted.at, wanted.size, target))
        return SW_FAIL(error, SW_E_DROPPED, "the writer no longer has the step's data");
    if (answer.is_whole)
        ask_for_next(from, timeout);
    return SW_OK;
}

static sw_status fetch(const swi_remote_shards *shards, shard *from, uint64_t offset, size_t size,
                       char *target, sw_error *error) {
    double timeout = shards->timeout;
    if (!swi_link_is_open(&from->link)) {
        from->expects_next = false;
        SW_TRY(swi_call_writer(&shards->contact.secret, from->rank,
                               swi_contact_address(&shards->contact, from->rank), timeout,
                               &from->link, error));
    }
    if (from->expects_next) {
        swi_answer answer;
        from->expects_next = false;
        SW_TRY(swi_link_receive_all(&from->link, &answer, sizeof answer, timeout, error));
        SW_TRY(fill_window(from, answer.range, timeout, error));
        if (copy_from_window(from, offset, size, target)) {
            ask_for_next(from, timeout);
            return SW_OK;
        }
    }
    bool is_near = offset >= from->last_end && offset - from->last_end <= NEAR;
    from->ahead = is_near ? swi_min(swi_max(2 * from->ahead, LEAST_AHEAD), SWI_MOST_AHEAD) : 0;
    swi_message wanted = {SWI_READ, offset, size, size <= from->ahead / 2 ? from->ahead : 0};
    return request(from, wanted, target, timeout, error);
}

static void forget(shard *slot) {
    swi_link_close(&slot->link);
    swi_bytes_free(&slot->window);
    *slot = (shard){.rank = slot->rank};
}

sw_status swi_remote_read(swi_remote_shards *shards, uint64_t rank, uint64_t offset, size_t size,
                          char *target, sw_error *error) {
    size_t ranks = swi_contact_ranks(&shards->contact);
    if (rank >= ranks || offset >= SWI_TABLE_OFFSET || size >= SWI_WIRE_LIMIT)
        return SWI_MALFORMED(error, "a reference to a writer rank's data");
    if (!shards->slots) {
        size_t count = swi_min(swi_min(ranks, MOST_LINKS), swi_max(swi_descriptor_limit() / 4, 1));
        if (!(shards->slots = swi_allocate_zeroed(count, sizeof(shard))))
            return SW_NO_MEMORY(error);
        shards->count = count;
    }
    shard *from = &shards->slots[rank % shards->count];
    if (from->rank != rank)
        forget(from);
    from->rank = rank;
    sw_status status = copy_from_window(from, offset, size, target)
                           ? SW_OK
                           : fetch(shards, from, offset, size, target, error);
    from->last_end = offset + size;
    /* The rest of an answer must not pass for the next one. */
    if (status != SW_OK)
        forget(from);
    return status == SW_E_TIMEOUT
               ? SW_FAIL(error, status, "timed out: writer rank %" PRIu64 " sent nothing for %g s",
                         rank, shards->timeout)
               : status;
}

void swi_remote_shards_free(swi_remote_shards *shards) {
    for (size_t i = 0; i < shards->count; i++)
        forget(&shards->slots[i]);
    swi_free(shards->slots);
    swi_contact_free(&shards->contact);
    *shards = (swi_remote_shards){0};
}
