/* A copy takes a snapshot of its source, sends the bytes that the target lacks, checks the steps,
 * and publishes them. If a writer has spoilt the snapshot meanwhile, another round begins, which
 * has little left to send.
 *
 * The steps are checked in the target. Only an upload from a local source checks that in its place:
 * a server checks what is put, and reading it back would double the traffic. */
#include "native/copy/copy.h"

#include <inttypes.h>

#include "exec/pool.h"
#include "exec/tasks.h"
#include "native/copy/target.h"
#include "native/copy/transfer.h"
#include "native/read/contents.h"

#define ROUNDS 10
#define FAR_TRANSFERS 16
#define LOCAL_TRANSFERS 4

typedef struct copy {
    const char *source_path, *target_path;
    const sw_copy_options *options;
    sw_copy_info *info;
    swi_snapshot source;
    swi_target target;
    swi_bytes ranges; /* that are being sent, each an swi_file_range */
    size_t marked;    /* so many of them are in the target's note */
} copy;

static const swi_file_range *ranges_in(const swi_bytes *list, size_t *count) {
    *count = list->size / sizeof(swi_file_range);
    return (const swi_file_range *)list->data;
}

static bool checks_source(const copy *self) {
    return swi_uploads(&self->target.folder) && !swi_dataset_is_far(self->source.dataset);
}

static sw_status report(void *context, uint64_t covered, uint64_t sent, sw_error *error) {
    copy *self = context;
    self->info->done += covered;
    self->info->sent_bytes += sent;
    return self->options->progress
               ? self->options->progress(self->options->context, self->info, error)
               : SW_OK;
}

/* Adds self->ranges to the work that is to be done. */
static sw_status plan_transfer(copy *self, swi_transfer *transfer, sw_error *error) {
    bool is_far = swi_uploads(&self->target.folder) || swi_dataset_is_far(self->source.dataset);
    unsigned threads = self->options->transfers;
    *transfer = (swi_transfer){.source = self->source.dataset,
                               .folder = &self->target.folder,
                               .claim = &self->target.claim,
                               .identity = self->target.header.identity,
                               .threads = threads  ? threads
                                          : is_far ? FAR_TRANSFERS
                                                   : LOCAL_TRANSFERS,
                               .on_unit = report,
                               .context = self};
    SW_TRY(swi_bytes_check(&self->ranges, error));
    transfer->ranges = ranges_in(&self->ranges, &transfer->count);
    for (size_t i = 0; i < transfer->count; i++)
        self->info->total += transfer->ranges[i].end - transfer->ranges[i].start;
    return SW_OK;
}

/* ---- Checking steps ---- */

typedef struct checking {
    swi_dataset *dataset;
    uint64_t first;
} checking;

/* If a step was dropped before it was sent, the snapshot is stale, and that is found later. */
static sw_status check_step(void *context, size_t index, sw_error *error) {
    const checking *self = context;
    sw_status status = swi_verify_checksums(self->dataset, self->first + index, error);
    return status == SW_E_DROPPED && !self->dataset->for_writer ? SW_OK : status;
}

/* Moves *step on to the first that fails. */
static sw_status check_steps(const copy *self, swi_dataset *dataset, uint64_t *step,
                             sw_error *error) {
    const swi_header *header = &self->source.header;
    checking job = {dataset, swi_max(*step, header->first_step)};
    unsigned threads = dataset->shared ? FAR_TRANSFERS : (unsigned)swi_processor_count();
    size_t failed;
    sw_status status = swi_run_reads(check_step, &job, header->base_steps - job.first,
                                     (unsigned)swi_min(threads, FAR_TRANSFERS), 0, &failed, error);
    *step = job.first + failed;
    if (status == SW_E_CORRUPT)
        swi_add_context(
            error, "step %" PRIu64 " of the source is damaged (`stepwell repair` saves the rest)",
            *step);
    return status;
}

static sw_status check_source(void *context, sw_error *error) {
    copy *self = context;
    return check_steps(self, self->source.dataset, &(uint64_t){self->target.sent_steps}, error);
}

/* Sends a step's part of each shard again. */
static sw_status mend(copy *self, uint64_t step, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes starts = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes ends = {0};
    swi_dataset *source = self->source.dataset;
    swi_transfer transfer;
    SW_TRY(step > self->source.header.first_step
               ? swi_raise_to_ends(source, step, &starts, error)
               : swi_bytes_assign(&starts, swi_bytes_view(&self->source.starts), error));
    SW_TRY(swi_raise_to_ends(source, step + 1, &ends, error));
    swi_bytes_clear(&self->ranges);
    for (size_t slot = SWI_FIRST_SHARD_SLOT; slot < swi_slot_count(&ends); slot++) {
        swi_file_range range = {swi_file_in_slot(slot), swi_offset_at(&starts, slot),
                                swi_offset_at(&ends, slot)};
        if (range.start < range.end)
            swi_add(&self->ranges, &range, sizeof range);
    }
    SW_TRY(plan_transfer(self, &transfer, error));
    transfer.mends = true;
    return swi_transfer_run(&transfer, error);
}

static sw_status check_target(copy *self, sw_error *error) {
    for (uint64_t step = self->target.shared_steps, mended = UINT64_MAX;; mended = step) {
        swi_dataset *dataset = NULL;
        sw_status status = swi_target_preview(&self->target, &dataset, error);
        if (status == SW_OK)
            status = check_steps(self, dataset, &step, error);
        swi_dataset_free(dataset);
        if (status != SW_E_CORRUPT || step == mended)
            return status;
        SW_TRY(mend(self, step, error));
    }
}

/* ---- Sending ---- */

static swi_file_id file_of(const swi_run *run) {
    bool is_only_root = run->root.size == 0 || run->root.data[0] == 0;
    return is_only_root ? 0 : swi_id(SWI_RUN, run->id);
}

/* A live writer deletes the runs that it has merged. The index then ends before such a run. */
static sw_status send_index(copy *self, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes sizes = {0};
    swi_manifest *manifest = &self->source.manifest;
    const sw_file *target = &self->target.folder;
    swi_transfer transfer;
    sw_file source;
    uint64_t size;
    SW_TRY(swi_files_folder(&self->source.dataset->files, &source, error));
    swi_bytes_clear(&self->ranges);
    for (size_t i = 0; i < swi_run_count(manifest); i++) {
        swi_file_range run = {file_of(swi_run_at(manifest, i)), 0, 0};
        if (!run.file)
            continue;
        SW_TRY(swi_size_of(&source, swi_name_of(run.file).text, &run.end, error));
        SW_TRY(swi_size_of(target, swi_name_of(run.file).text, &size, error));
        if (run.end == 0)
            swi_manifest_keep(manifest, i);
        else if (run.end != size)
            swi_add(&self->ranges, &run, sizeof run);
        if (run.end != size)
            swi_raise_offset(&sizes, i, run.end);
    }
    SW_TRY(swi_bytes_check(&sizes, error));
    SW_TRY(plan_transfer(self, &transfer, error));
    SW_TRY(swi_transfer_run(&transfer, error));
    for (size_t i = 0; i < swi_run_count(manifest); i++) {
        if (swi_offset_at(&sizes, i) == 0)
            continue;
        SW_TRY(
            swi_size_of(target, swi_name_of(file_of(swi_run_at(manifest, i))).text, &size, error));
        if (size != swi_offset_at(&sizes, i))
            swi_manifest_keep(manifest, i);
    }
    return SW_OK;
}

static sw_status mark(void *context, size_t range, uint64_t offset, sw_error *error) {
    copy *self = context;
    size_t count;
    const swi_file_range *all = ranges_in(&self->ranges, &count);
    for (; self->marked < range; self->marked++)
        swi_raise_offset(&self->target.sent, swi_slot_of(all[self->marked].file),
                         all[self->marked].end);
    if (range < count)
        swi_raise_offset(&self->target.sent, swi_slot_of(all[range].file), offset);
    return swi_target_note(&self->target, &self->source, error);
}

static void list_unsent(copy *self) {
    size_t count;
    const swi_file_range *all = ranges_in(&self->target.ranges, &count);
    swi_bytes_clear(&self->ranges);
    self->marked = 0;
    for (size_t i = 0; i < count; i++) {
        swi_file_range range = all[i];
        range.start =
            swi_max(range.start, swi_offset_at(&self->target.sent, swi_slot_of(range.file)));
        if (range.start < range.end || range.end == 0)
            swi_add(&self->ranges, &range, sizeof range);
    }
}

/* A writer that died may have left steps whose entries follow only from the catalog. */
static sw_status send_missing_entries(copy *self, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SWI_AUTO(swi_segmented_close)
    swi_segmented index = {.folder = &self->target.folder,
                           .id = SWI_STEPS_ID,
                           .segment_size = self->target.header.identity.segment_size,
                           .claim = &self->target.claim};
    swi_ending ending = swi_dataset_ending(self->source.dataset);
    uint64_t end = swi_min(ending.recorded, self->source.header.base_steps);
    swi_entry entry;
    if (ending.indexed >= end)
        return SW_OK;
    SW_TRY(swi_cache_take(self->source.dataset, &cache, error));
    SW_TRY(swi_segmented_open(&index, ending.indexed * sizeof entry, SW_OPEN_CREATE, error));
    for (uint64_t step = ending.indexed; step < end; step++) {
        SW_TRY(swi_cache_entry(cache, step, &entry, error));
        SW_TRY(swi_segmented_write(&index, step * sizeof entry, SWI_BYTES_OF(entry), (sw_string){0},
                                   error));
    }
    return swi_segmented_sync(&index, end * sizeof entry, error);
}

/* The source is checked first if its bytes may be late, as a live writer's are on a network
 * filesystem, or if the transfer could not tell a segment that is late from one that is short. */
static sw_status send_steps(copy *self, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes checked_from = {0};
    const swi_snapshot *source = &self->source;
    uint64_t first = source->header.first_step;
    swi_transfer transfer;
    list_unsent(self);
    SW_TRY(plan_transfer(self, &transfer, error));
    /* Values that have outlived their steps are not checked, and lie before the first one's end. */
    SW_TRY(swi_raise_to_ends(source->dataset, first > 0 ? first + 1 : 0, &checked_from, error));
    transfer.checked_from = &checked_from;
    transfer.on_mark = mark;
    SW_TRY(report(self, 0, 0, error));
    if (checks_source(self) && source->was_closed && source->header.identity.segment_size == 0)
        transfer.beside = check_source;
    else if (checks_source(self))
        SW_TRY(check_source(self, error));
    SW_TRY(swi_transfer_run(&transfer, error));
    SW_TRY(send_missing_entries(self, error));
    self->target.sent_steps = source->header.base_steps;
    return mark(self, transfer.count, 0, error);
}

/* ---- Rounds ---- */

static sw_status open_target(copy *self, sw_error *error) {
    sw_file folder;
    bool is_itself;
    SW_TRY(swi_files_folder(&self->source.dataset->files, &folder, error));
    SW_TRY(sw_file_is_named(NULL, self->target_path, &folder, &is_itself, error));
    if (is_itself)
        return SW_FAIL(error, SW_E_ARGUMENT, "they are the same dataset");
    sw_status status = swi_target_open(&self->target, self->target_path, error);
    return status == SW_OK ? SW_OK : swi_add_context(error, "the destination");
}

/* *unsent gets the first step whose bytes are read in this round. */
static sw_status send(copy *self, uint64_t *unsent, sw_error *error) {
    const swi_header *header = &self->source.header;
    sw_copy_info *info = self->info;
    sw_status status =
        swi_target_prepare(&self->target, &self->source, self->options->force, error);
    info->needs_force = status == SW_E_EXISTS;
    SW_TRY(status);
    *unsent = self->target.sent_steps;
    info->total = info->done;
    info->first_step = header->first_step;
    info->steps = header->base_steps;
    info->new_steps = info->steps - swi_max(info->first_step, self->target.shared_steps);
    info->was_closed = self->source.was_closed;
    SW_TRY(send_index(self, error));
    return swi_target_is_current(&self->target) ? SW_OK : send_steps(self, error);
}

static bool may_be_stale(sw_status status) {
    return status == SW_E_CORRUPT || status == SW_E_DROPPED || status == SW_E_REWOUND;
}

static sw_status run_round(copy *self, bool *is_stale, sw_error *error) {
    uint64_t unsent = 0;
    sw_error cause;
    sw_status status = send(self, &unsent, error);
    if (status == SW_OK)
        SW_TRY(swi_snapshot_is_stale(&self->source, unsent, is_stale, error));
    if (status == SW_OK && !*is_stale && !checks_source(self))
        status = check_target(self, error);
    if (status == SW_OK)
        return *is_stale ? SW_OK : swi_target_publish(&self->target, &self->source, error);
    if (may_be_stale(status) &&
        swi_snapshot_is_stale(&self->source, 0, is_stale, &cause) == SW_OK && *is_stale)
        return SW_OK;
    /* What was sent may have the damage too, and the source may yet be restored. */
    if (status == SW_E_CORRUPT)
        (void)swi_target_forget(&self->target, &cause);
    return status;
}

static sw_status run(copy *self, sw_error *error) {
    for (int round = 0; round < ROUNDS; round++) {
        bool is_stale = false;
        if (swi_snapshot_take(&self->source, self->source_path, error) != SW_OK)
            return swi_add_context(error, "the source");
        SW_TRY(round == 0 ? open_target(self, error) : SW_OK);
        SW_TRY(run_round(self, &is_stale, error));
        if (!is_stale)
            return SW_OK;
    }
    return SW_FAIL(error, SW_E_DROPPED,
                   "the source's writer drops or takes back steps faster than they can be sent");
}

sw_status swi_copy_dataset(const char *source, const char *destination,
                           const sw_copy_options *options, sw_copy_info *info, sw_error *error) {
    copy self = {
        .source_path = source, .target_path = destination, .options = options, .info = info};
    swi_pool_add_user();
    sw_status status = run(&self, error);
    swi_target_close(&self.target);
    swi_snapshot_free(&self.source);
    swi_bytes_free(&self.ranges);
    swi_pool_remove_user();
    return status;
}
