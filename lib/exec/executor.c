#include "exec/executor.h"

#include <pthread.h>
#include <stdatomic.h>

#include "exec/pool.h"

/* From the page cache, a request costs about as much as so many bytes more; and waking a thread
 * pays only if it then gets that many to read. */
#define REQUEST_COST (4 * SWI_KIB)
#define LEAST_PER_THREAD SWI_MIB

static sw_status run_request(const swi_batch *batch, const swi_request *request,
                             swi_chunk_reader *reader, sw_error *error) {
    const swi_chunk_range *chunks = &request->chunks;
    if (request->target)
        return swi_read_chunks(reader, request->block, chunks, request->target, error);
    SW_TRY(swi_bytes_resize(&reader->raw, chunks->end - chunks->start, error));
    SW_TRY(swi_read_chunks(reader, request->block, chunks, reader->raw.data, error));
    batch->deliver(request, reader->raw.data);
    return SW_OK;
}

typedef struct shared_run {
    const swi_batch *batch;
    const swi_chunk_source *source;
    unsigned threads;
    _Atomic(swi_chunk_reader *) spare_reader; /* the caller's, for whichever thread comes first */
    _Atomic size_t next;

    pthread_mutex_t guard;
    _Atomic size_t end; /* of the requests that still matter: the count, or the first that failed */
    sw_error *error;
} shared_run;

/* Long stretches keep a thread's reads in sequence and its writes on pages of their own. They get
 * shorter towards the end, so that the threads finish together. */
static size_t claim(shared_run *run, size_t *first) {
    for (*first = run->next; *first < run->end;) {
        size_t count = swi_divide_up(run->batch->count - *first, 2 * (uint64_t)run->threads);
        if (atomic_compare_exchange_weak(&run->next, first, *first + count))
            return count;
    }
    return 0;
}

static void note_failure(shared_run *run, size_t index, const sw_error *error) {
    (void)pthread_mutex_lock(&run->guard);
    if (index < run->end) {
        run->end = index;
        *run->error = *error;
    }
    (void)pthread_mutex_unlock(&run->guard);
}

static void work(void *context) {
    shared_run *run = context;
    sw_error error;
    swi_chunk_reader *reader = atomic_exchange(&run->spare_reader, NULL);
    bool borrows = !reader;
    if (borrows && run->source->take(run->source->context, &reader, &error) != SW_OK)
        return;
    for (size_t first, count; (count = claim(run, &first)) > 0;)
        for (size_t i = first; i < first + count && i < run->end; i++)
            if ((error.status = run_request(run->batch, &run->batch->requests[i], reader, &error)))
                note_failure(run, i, &error);
    if (borrows)
        run->source->give(reader);
}

/* A storage that wants requests in flight makes threads wait, and not work. */
static unsigned threads_for(const swi_batch *batch, const swi_chunk_source *source, unsigned most) {
    uint64_t cost = 0;
    if (source->requests_in_flight > 0)
        return (unsigned)swi_min(most, batch->count);
    for (const swi_request *at = batch->requests; at < batch->requests + batch->count; at++)
        cost += at->chunks.end - at->chunks.start + REQUEST_COST;
    return (unsigned)swi_min(most, cost / LEAST_PER_THREAD);
}

sw_status swi_execute(const swi_batch *batch, swi_chunk_reader *reader, unsigned most_threads,
                      const swi_request **failed, sw_error *error) {
    unsigned threads = batch->count == 1 ? 1 : threads_for(batch, reader->source, most_threads);
    if (threads <= 1) {
        for (*failed = batch->requests; *failed < batch->requests + batch->count; ++*failed)
            SW_TRY(run_request(batch, *failed, reader, error));
        return SW_OK;
    }
    shared_run run = {batch,        reader->source, threads, reader, 0, PTHREAD_MUTEX_INITIALIZER,
                      batch->count, error};
    swi_pool_run(threads, work, &run);
    *failed = &batch->requests[run.end];
    return run.end == batch->count ? SW_OK : error->status;
}
