#include "exec/executor.h"

#include "exec/pool.h"
#include "exec/tasks.h"

/* From the page cache, a request costs about as much as so many bytes more. */
#define REQUEST_COST (4 * SWI_KIB)
/* Decoding a byte costs about as much as reading so many. */
#define DECODING_COST 4
/* A connection to a bucket moves about this much in the time of one round trip. */
#define MOST_MERGED (2 * SWI_MIB)
/* To save a round trip, a read may grow by its own size and this. */
#define LEAST_SLACK (32 * SWI_KIB)
#define MOST_UNDER_WAY (128 * SWI_MIB)

static sw_status run_request(const swi_batch *batch, const swi_request *request,
                             swi_chunk_reader *reader, sw_error *error) {
    const swi_chunk_range *chunks = &request->chunks;
    if (request->target)
        return swi_read_whole_extent(reader, request->block, chunks, request->target)
                   ? SW_OK
                   : swi_read_chunks(reader, request->block, chunks, request->target, error);
    if (batch->skips_decoding && request->block->grid.codec)
        return swi_fetch_chunk(reader, request->block, chunks, error);
    /* This only checks. Neither what is kept nor a read that skips the table tells of the file. */
    if (!batch->deliver) {
        swi_bytes *values = &reader->values.bytes;
        reader->values.chunks.end = 0;
        SW_TRY(swi_bytes_resize(values, swi_raw_size(&request->block->grid, chunks), error));
        return swi_read_chunks(reader, request->block, chunks, values->data, error);
    }
    SW_TRY(swi_load_chunks(reader, request->block, chunks, &reader->values, error));
    batch->deliver(request, reader->values.bytes.data);
    return SW_OK;
}

/* Lets requests that lie near each other in a file ride along with the first of them, whichever
 * blocks and steps they are of. Returns how many reads that leaves, and adds their sizes to *bytes.
 */
static size_t merge_requests(const swi_batch *batch, size_t gap, uint64_t *bytes) {
    size_t reads = 0;
    uint64_t raw_size = 0;
    swi_span merged = {0};
    for (swi_request *at = batch->requests; at < batch->requests + batch->count; at++) {
        swi_span own = swi_guess_span(at->block, &at->chunks);
        size_t size = swi_raw_size(&at->block->grid, &at->chunks);
        at->rides_along = reads > 0 && own.file == merged.file && own.start >= merged.end &&
                          own.start - merged.end <= gap && raw_size + size <= MOST_MERGED &&
                          own.end - merged.start <= MOST_MERGED + MOST_MERGED / 8;
        *bytes += own.end - (at->rides_along ? merged.end : own.start);
        raw_size = size + (at->rides_along ? raw_size : 0);
        merged = (swi_span){own.file, at->rides_along ? merged.start : own.start, own.end};
        reads += !at->rides_along;
    }
    return reads;
}

/* Runs a request and those that ride along with it. *index ends at the one that fails. */
static sw_status run_merged(const swi_batch *batch, size_t *index, swi_chunk_reader *reader,
                            sw_error *error) {
    const swi_request *first = &batch->requests[*index], *last = first;
    if (first->rides_along)
        return SW_OK;
    while (last + 1 < batch->requests + batch->count && last[1].rides_along)
        last++;
    uint64_t size = swi_guess_span(last->block, &last->chunks).end -
                    swi_guess_span(first->block, &first->chunks).start;
    uint64_t slack = LEAST_SLACK + swi_min(size, MOST_MERGED / 2);
    swi_span span = {.file = first->block->file};
    SW_TRY(swi_find_edge(reader, first->block, &first->chunks, false, slack, &span.start, error));
    SW_TRY(swi_find_edge(reader, last->block, &last->chunks, true, slack, &span.end, error));
    reader->source->will_read(reader, span);
    sw_status status;
    while ((status = run_request(batch, &batch->requests[*index], reader, error)) == SW_OK &&
           &batch->requests[*index] < last)
        ++*index;
    reader->source->will_read(reader, (swi_span){0});
    return status;
}

typedef struct shared_run {
    const swi_batch *batch;
    const swi_chunk_source *source;
    _Atomic(swi_chunk_reader *) spare_reader; /* the caller's, for whichever thread comes first */
    swi_tasks tasks;
} shared_run;

static void work(void *context) {
    shared_run *run = context;
    sw_error error;
    swi_chunk_reader *reader = atomic_exchange(&run->spare_reader, NULL);
    bool borrows = !reader;
    if (borrows && run->source->take(run->source->context, &reader, &error) != SW_OK)
        return;
    swi_stretch own = {0};
    for (size_t index; swi_next_task(&run->tasks, &own, &index);) {
        sw_status status =
            run->source->will_read
                ? run_merged(run->batch, &index, reader, &error)
                : run_request(run->batch, &run->batch->requests[index], reader, &error);
        if (status != SW_OK)
            swi_task_failed(&run->tasks, index, status, &error);
    }
    if (borrows)
        run->source->give(reader);
}

/* A storage that wants requests in flight makes threads wait, and not work. */
static unsigned threads_for(const swi_batch *batch, const swi_chunk_source *source, unsigned most) {
    uint64_t cost = 0;
    if (source->requests_in_flight > 0)
        return (unsigned)swi_min(most, batch->count);
    for (const swi_request *at = batch->requests; at < batch->requests + batch->count; at++)
        cost += swi_raw_size(&at->block->grid, &at->chunks) *
                    (at->block->grid.codec ? DECODING_COST : 1) +
                REQUEST_COST;
    return (unsigned)swi_min(most, cost / SWI_LEAST_PER_THREAD);
}

/* See `cold` in swi_chunk_reader. */
static bool goes_in_order(const swi_request *request, const swi_chunk_reader *reader) {
    return reader->cold > 0 && reader->source->requests_in_flight == 0 &&
           request->chunks.end - request->chunks.start > SWI_MOST_PER_READ;
}

/* A thread takes one read at a time, so that none is held up behind another. */
static sw_status execute_far(const swi_batch *batch, swi_chunk_reader *reader, unsigned threads,
                             const swi_request **failed, sw_error *error) {
    uint64_t bytes = 1;
    size_t reads = merge_requests(batch, reader->source->merge_gap, &bytes);
    threads = (unsigned)swi_min(swi_min(threads, reads), reads * MOST_UNDER_WAY / bytes);
    shared_run run = {batch, reader->source, reader, SWI_TASKS(batch->count, batch->count, error)};
    if (threads > 1)
        swi_pool_run(threads, work, &run);
    else
        work(&run);
    *failed = &batch->requests[run.tasks.end];
    return swi_tasks_status(&run.tasks);
}

sw_status swi_execute(const swi_batch *batch, swi_chunk_reader *reader, unsigned most_threads,
                      const swi_request **failed, sw_error *error) {
    if (reader->source->will_read)
        return execute_far(batch, reader, most_threads, failed, error);
    swi_batch rest = *batch;
    for (; rest.count > 0 && goes_in_order(rest.requests, reader); rest.requests++, rest.count--)
        SW_TRY(run_request(batch, *failed = rest.requests, reader, error));
    unsigned threads = rest.count <= 1 ? 1 : threads_for(&rest, reader->source, most_threads);
    if (threads <= 1) {
        for (*failed = rest.requests; *failed < rest.requests + rest.count; ++*failed)
            SW_TRY(run_request(batch, *failed, reader, error));
        return SW_OK;
    }
    /* Long stretches keep a thread's reads in sequence and its writes on pages of their own. They
     * get shorter towards the end, so that the threads finish together. */
    shared_run run = {&rest, reader->source, reader,
                      SWI_TASKS(rest.count, 2 * (size_t)threads, error)};
    swi_pool_run(threads, work, &run);
    *failed = &rest.requests[run.tasks.end];
    return swi_tasks_status(&run.tasks);
}
