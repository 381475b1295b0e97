#include "exec/executor.h"

#include "exec/pool.h"
#include "exec/tasks.h"

/* From the page cache, a request costs about as much as so many bytes more. */
#define REQUEST_COST (4 * SWI_KIB)
/* Decoding a byte costs about as much as reading so many. */
#define DECODING_COST 4

static sw_status run_request(const swi_batch *batch, const swi_request *request,
                             swi_chunk_reader *reader, sw_error *error) {
    const swi_chunk_range *chunks = &request->chunks;
    if (request->target)
        return swi_read_whole_extent(reader, request->block, chunks, request->target)
                   ? SW_OK
                   : swi_read_chunks(reader, request->block, chunks, request->target, error);
    SW_TRY(swi_load_chunks(reader, request->block, chunks, &reader->values, error));
    batch->deliver(request, reader->values.bytes.data);
    return SW_OK;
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
        sw_status status = run_request(run->batch, &run->batch->requests[index], reader, &error);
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

sw_status swi_execute(const swi_batch *batch, swi_chunk_reader *reader, unsigned most_threads,
                      const swi_request **failed, sw_error *error) {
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
