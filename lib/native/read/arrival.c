/* A tool that uploads a dataset sends its files in any order. So in a bucket, the header and the
 * step index can be ahead of the rest. */
#include "exec/tasks.h"
#include "native/read/contents.h"

typedef struct arrival {
    swi_dataset *dataset;
    swi_bytes before, after; /* each shard's size */
} arrival;

static uint64_t size_in(const swi_bytes *sizes, size_t shard) {
    size_t at = shard * sizeof(uint64_t);
    return at < sizes->size ? swi_load_u64(sizes->data + at) : 0;
}

static sw_status load_sizes(swi_cache *cache, uint64_t step, swi_bytes *sizes, sw_error *error) {
    SW_TRY(swi_cache_load_step(cache, step, error));
    for (swi_parser ends = swi_parse(cache->step.shard_ends); ends.left > 0;)
        swi_add_u64(sizes, swi_take_at_most(&ends, INT64_MAX));
    return swi_bytes_check(sizes, error);
}

static sw_status probe_shard(void *context, size_t shard, sw_error *error) {
    const arrival *self = context;
    swi_file_id file = swi_id(SWI_SHARD, shard);
    uint64_t end = size_in(&self->after, shard);
    size_t got = 1;
    for (uint64_t at = size_in(&self->before, shard); at < end && got > 0;) {
        at += swi_min(end - at, swi_dataset_locate(self->dataset, file, at).room);
        SW_TRY(swi_dataset_read_shared(self->dataset, file, at - 1, &(char){0}, 1, &got, error));
    }
    return got > 0 ? SW_OK : SW_FAIL(error, SW_E_CORRUPT, "a shard is cut short");
}

static sw_status probe_step(swi_dataset *dataset, uint64_t step, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    arrival self = {.dataset = dataset};
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = load_sizes(cache, step, &self.after, error);
    if (status == SW_OK && step > dataset->first_step)
        status = load_sizes(cache, step - 1, &self.before, error);
    if (status == SW_OK)
        status = swi_run_reads(probe_shard, &self, self.after.size / sizeof(uint64_t),
                               dataset->in_flight, 0, &(size_t){0}, error);
    swi_bytes_free(&self.before);
    swi_bytes_free(&self.after);
    return status;
}

/* A segment may end early in a dataset that is whole, so a failed probe is not yet the answer. Any
 * other failure is left for the reads to meet. */
bool swi_is_on_its_way(void *reader, uint64_t step) {
    swi_dataset *dataset = reader;
    sw_error ignored;
    return dataset->shared && probe_step(dataset, step, &ignored) != SW_OK &&
           swi_may_be_uploading(dataset) &&
           swi_verify_contents(dataset, step, &ignored) == SW_E_CORRUPT;
}
