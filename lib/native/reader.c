/* The native format's sw_reader_ops. */
#include <stdlib.h>

#include "native/names/lookup.h"
#include "native/read/contents.h"
#include "native/read/rows.h"
#include "net/comm.h"

/* What rank 0 finds out about the dataset, and tells the other ranks. */
typedef struct snapshot {
    swi_identity identity;
    uint64_t steps, first_step, epoch, has_prefix, has_corrections, has_kept;
    swi_ending ending;
} snapshot;

static sw_status start(swi_dataset *dataset, const sw_engine_setup *setup, sw_error *error) {
    sw_file folder;
    swi_header header;
    sw_status status = swi_files_folder(&dataset->files, &folder, error);
    if (status != SW_OK && error->os_errno == ENOENT)
        return sw_fail(error, SW_E_NO_DATASET, ENOENT, "there is no dataset");
    if (status != SW_OK && error->os_errno == ENOTDIR)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "it is neither a Stepwell dataset nor an HDF5 file");
    SW_TRY(status);
    dataset->has_corrections = setup->salvage; /* there may be no header to tell */
    if (setup->salvage)
        return swi_dataset_salvage(dataset, setup->set_aside, error);
    status = swi_dataset_start(dataset, &header, error);
    /* An open that may wait does so for the rest of an upload too. */
    if (status == SW_E_CORRUPT && setup->timeout > 0 && swi_may_be_uploading(dataset))
        return error->status = SW_E_NO_DATASET;
    return status;
}

static sw_status share_snapshot(sw_comm *comm, swi_dataset *dataset, sw_error *error) {
    snapshot seen = {dataset->identity,
                     dataset->steps,
                     dataset->first_step,
                     dataset->epoch,
                     dataset->files.prefix.falls_back,
                     dataset->has_corrections,
                     dataset->has_kept,
                     swi_dataset_ending(dataset)};
    SW_TRY(comm->broadcast(comm, 0, &seen, sizeof seen, error));
    swi_dataset_identify(dataset, seen.identity);
    swi_dataset_set_ending(dataset, &seen.ending);
    if (seen.has_prefix)
        swi_dataset_expect_prefix(dataset);
    dataset->has_corrections = seen.has_corrections;
    dataset->has_kept = seen.has_kept;
    dataset->first_step = seen.first_step;
    dataset->epoch = (uint32_t)seen.epoch;
    dataset->steps = seen.steps;
    return SW_OK;
}

static sw_status open_reader(const sw_engine_setup *setup, void **reader, sw_error *error) {
    swi_dataset *dataset = NULL;
    sw_status status = swi_dataset_new(setup->path, false, &dataset, error);
    if (status == SW_OK && setup->shared)
        status = swi_dataset_share(dataset, setup->shared, error);
    if (status == SW_OK)
        status = swi_dataset_share_bytes(dataset, setup->settings, error);
    if (status == SW_OK && (setup->comm->rank == 0 || setup->salvage))
        status = start(dataset, setup, error);
    status = sw_agree(setup->comm, status, error);
    if (status == SW_OK && dataset)
        status = share_snapshot(setup->comm, dataset, error);
    if (status != SW_OK || !dataset) {
        swi_dataset_free(dataset);
        return status;
    }
    if (setup->shared)
        dataset->source.step_offset = setup->steps_before - dataset->first_step;
    *reader = dataset;
    return SW_OK;
}

static void close_reader(void *dataset) {
    swi_dataset_free(dataset);
}

static uint64_t step_count(const void *dataset) {
    return ((const swi_dataset *)dataset)->steps;
}

static uint64_t first_step(const void *dataset) {
    return ((const swi_dataset *)dataset)->first_step;
}

/* A salvaged dataset may have no header, and then gets an empty one. */
static sw_status header_of(swi_dataset *dataset, swi_header *header, sw_error *error) {
    sw_status status = swi_dataset_header(dataset, header, error);
    if (status == SW_OK || !dataset->salvaged_index.storage)
        return status;
    *header = (swi_header){0};
    return SW_OK;
}

typedef struct file_count {
    sw_file folder;
    sw_dataset_info *info;
} file_count;

static sw_status count_file(void *context, const char *name, sw_error *error) {
    file_count *self = context;
    swi_file_id id = swi_id_of(name);
    swi_file_kind kind = swi_id_kind(id);
    uint64_t size;
    if (kind == SWI_FOREIGN)
        return SW_OK;
    SW_TRY(swi_size_of(&self->folder, name, &size, error));
    if (kind == SWI_SHARD)
        self->info->shards = swi_max(self->info->shards, swi_id_shard(id) + 1);
    *(kind == SWI_SHARD ? &self->info->data_bytes : &self->info->metadata_bytes) += size;
    return SW_OK;
}

/* The sizes as the last step knows them. They leave out the name index. */
static sw_status count_by_last_step(swi_dataset *dataset, sw_dataset_info *info, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    swi_entry entry;
    if (dataset->steps == 0)
        return SW_OK;
    uint64_t last = dataset->steps - 1;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    SW_TRY(swi_cache_entry(cache, last, &entry, error));
    SW_TRY(swi_cache_load_step(cache, last, error));
    info->metadata_bytes = entry.offset + entry.size + (last + 1) * sizeof entry;
    for (swi_parser ends = swi_parse(cache->step.shard_ends); ends.left > 0; info->shards++)
        info->data_bytes += swi_take_varint(&ends);
    return SW_OK;
}

/* Far away, a look at each file takes too long. It is only the way if steps have been dropped, or
 * the last one cannot be read. */
static sw_status count_files(swi_dataset *dataset, sw_dataset_info *info, sw_error *error) {
    file_count files = {.info = info};
    if (dataset->shared && dataset->first_step == 0 &&
        count_by_last_step(dataset, info, error) == SW_OK)
        return SW_OK;
    SW_TRY(swi_files_folder(&dataset->files, &files.folder, error));
    sw_status status = sw_folder_list(&files.folder, count_file, &files, error);
    return status == SW_E_UNSUPPORTED ? count_by_last_step(dataset, info, error) : status;
}

static sw_status read_settings(swi_dataset *dataset, const swi_header *header, char **params,
                               sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SWI_AUTO(swi_bytes_free) swi_bytes text = {0};
    SW_TRY(swi_cache_take(dataset, &cache, error));
    cache->for_step = header->first_step;
    SW_TRY(swi_cache_fetch(cache, SWI_CATALOG_ID, header->settings, &text, error));
    *params = strndup(text.data, text.size);
    return *params ? SW_OK : SW_NO_MEMORY(error);
}

static sw_status describe(void *reader, sw_dataset_info *info, char **params, sw_error *error) {
    swi_dataset *dataset = reader;
    swi_header header;
    sw_status status;
    int attempts = 0;
    /* A writer moves the settings before it drops the steps around them. */
    do {
        SW_TRY(header_of(dataset, &header, error));
        status =
            params && header.settings.size ? read_settings(dataset, &header, params, error) : SW_OK;
    } while (status == SW_E_DROPPED && ++attempts < 8);
    SW_TRY(status);
    info->format = SWI_FORMAT;
    info->closed = header.closed;
    swi_show_spread(&header.times, info);
    info->max_shard_size = dataset->identity.segment_size;
    info->durable_steps = swi_min(header.durable_steps, dataset->steps);
    status = count_files(dataset, info, error);
    if (status != SW_OK && params) {
        free(*params);
        *params = NULL;
    }
    return status;
}

static sw_status dataset_attributes(void *reader, uint64_t step, sw_attribute_visitor visit,
                                    void *context, sw_error *error) {
    swi_dataset *dataset = reader;
    swi_step record = {0};
    if (step == SW_NEWEST) {
        swi_header header;
        uint64_t steps = dataset->steps;
        SW_TRY(header_of(dataset, &header, error));
        if (header.base_steps == steps && header.first_step < swi_max(steps, 1))
            return swi_visit_attributes(dataset, header.first_step, header.attributes, visit,
                                        context, error);
        if (steps == 0)
            return SW_OK;
        step = steps - 1;
    }
    SW_TRY(swi_read_step(dataset, step, &record, error));
    return swi_visit_attributes(dataset, step, record.attributes, visit, context, error);
}

static sw_status variable_count(void *dataset, uint64_t step, uint64_t *count, sw_error *error) {
    swi_step record;
    SW_TRY(swi_read_step(dataset, step, &record, error));
    *count = record.variables;
    return SW_OK;
}

/* An entry's checksum depends on all of its step, on the entry before, and on the epoch, which a
 * writer raises when it takes steps back. */
static sw_status fingerprint(void *reader, uint64_t step, sw_fingerprint *result, sw_error *error) {
    swi_dataset *dataset = reader;
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    swi_entry entry = {0};
    *result = (sw_fingerprint){{dataset->seed, 0}};
    if (step == SW_NEWEST)
        return SW_OK;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = swi_cache_entry(cache, step, &entry, error);
    result->words[1] = entry.checksum;
    return status;
}

static sw_status array_attributes(void *state, sw_attribute_visitor visit, void *context,
                                  sw_error *error) {
    const swi_array *array = state;
    return swi_visit_attributes(array->dataset, array->step, array->variable.attributes, visit,
                                context, error);
}

static bool has_corrections(const void *dataset) {
    return ((const swi_dataset *)dataset)->has_corrections;
}

static void *blocks_stored(void *blocks) {
    return blocks;
}

const sw_reader_ops sw_store_reader = {
    SW_SIZED(sw_reader_ops),
    .open = open_reader,
    .close = close_reader,
    .step_count = step_count,
    .refresh = swi_dataset_refresh,
    .describe = describe,
    .attributes = dataset_attributes,
    .variable_count = variable_count,
    .array_open = swi_array_open,
    .array_close = swi_free,
    .array_attributes = array_attributes,
    .blocks_open = swi_blocks_open,
    .blocks_next = swi_blocks_next,
    .blocks_read = swi_blocks_read,
    .blocks_close = swi_blocks_close,
    .newest_step = swi_newest_step,
    .visit_steps = swi_visit_steps,
    .names_open = swi_names_open,
    .names_next = swi_names_next,
    .names_close = swi_names_close,
    .verify_step = swi_verify_frame,
    .verify_files = swi_verify_files,
    .blocks_jpeg = swi_blocks_jpeg,
    .verify_block = swi_blocks_verify,
    .first_step = first_step,
    .fingerprint = fingerprint,
    .attribute_changes = swi_attribute_changes,
    .used_rows = swi_used_rows,
    .blocks_column = swi_blocks_column,
    .names_step = swi_names_step,
    .has_corrections = has_corrections,
    .blocks_stored = blocks_stored,
    .visit_kept = swi_visit_kept,
    .is_on_its_way = swi_is_on_its_way,
};
