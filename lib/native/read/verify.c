/* Checks stored bytes without using them. */
#include <inttypes.h>

#include "attributes/list.h"
#include "native/format/dropped_rows.h"
#include "native/read/contents.h"
#include "native/read/table.h"

static sw_status verify_array(swi_array *array, bool decodes, sw_error *error) {
    const sw_block_filter all = {0};
    const sw_block_info *block = NULL;
    void *blocks;
    SW_TRY(swi_visit_attributes(array->dataset, array->step, array->variable.attributes,
                                swi_ignore_attribute, NULL, error));
    SW_TRY(swi_blocks_open(array, &all, &blocks, error));
    sw_status status;
    do {
        status = swi_blocks_next(blocks, &block, error);
        if (status == SW_OK && block)
            status = swi_blocks_check(blocks, decodes, error);
    } while (status == SW_OK && block);
    swi_blocks_close(blocks);
    return status;
}

static sw_status verify_step(swi_dataset *dataset, uint64_t step, bool decodes, sw_error *error) {
    swi_step record;
    SW_TRY(swi_read_step(dataset, step, &record, error));
    for (uint64_t index = 0; index < record.variables; index++) {
        void *array;
        sw_array_info info;
        SW_TRY(swi_array_open(dataset, step, NULL, index, &array, &info, error));
        sw_status status = verify_array(array, decodes, error);
        swi_free(array);
        SW_TRY(status);
    }
    return swi_visit_attributes(dataset, step, record.attributes, swi_ignore_attribute, NULL,
                                error);
}

sw_status swi_verify_contents(swi_dataset *dataset, uint64_t step, sw_error *error) {
    return verify_step(dataset, step, true, error);
}

sw_status swi_verify_checksums(swi_dataset *dataset, uint64_t step, sw_error *error) {
    return verify_step(dataset, step, false, error);
}

sw_status swi_verify_frame(void *dataset, uint64_t step, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    swi_entry entry;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    SW_TRY(swi_cache_entry(cache, step, &entry, error));
    swi_frame frame = {SWI_FRAME_MARKER, entry.size, entry.record_checksum};
    uint64_t checksum = swi_hash(SWI_BYTES_OF(frame), cache->dataset->seed);
    swi_ref ref = {entry.offset - sizeof frame, sizeof frame, checksum};
    return swi_cache_fetch(cache, SWI_CATALOG_ID, ref, &cache->text, error);
}

static sw_status verify_header(swi_dataset *dataset, swi_header *header, sw_error *error) {
    swi_loan loan;
    swi_identity identity;
    swi_header_state seen = {.strict = true};
    SW_TRY(swi_recheck_header(dataset, &seen, error));
    *header = seen.header;
    SW_TRY(swi_files_borrow(&dataset->files, SWI_CATALOG_ID, &loan, error));
    sw_status status =
        swi_note_missing(swi_preamble_read(loan.file, &identity, error), SWI_CATALOG_ID, error);
    swi_files_return(&loan);
    SW_TRY(status);
    return swi_visit_attributes(dataset, header->first_step, header->attributes,
                                swi_ignore_attribute, NULL, error);
}

static sw_status verify_runs(swi_cache *cache, swi_manifest *manifest, sw_error *error) {
    sw_file folder;
    SW_TRY(swi_files_folder(&cache->dataset->files, &folder, error));
    SW_TRY(swi_manifest_read(&folder, cache->dataset->seed, manifest, error));
    for (size_t i = 0; i < swi_run_count(manifest); i++) {
        swi_table table = swi_run_table(cache, swi_run_at(manifest, i));
        swi_cursor cursor;
        SW_TRY(swi_table_at(&table, 0, &cursor, error));
        while (cursor.valid)
            SW_TRY(swi_table_next(&table, &cursor, error));
    }
    return SW_OK;
}

/* A live writer removes the runs that it has merged, so a failure counts only if it is repeated
 * under the same manifest. */
static sw_status verify_index(swi_cache *cache, sw_error *error) {
    SWI_AUTO(swi_manifest_free) swi_manifest manifest = {0};
    sw_status status;
    uint64_t before;
    do {
        before = manifest.checksum;
        status = verify_runs(cache, &manifest, error);
    } while (status == SW_E_CORRUPT && manifest.checksum != before);
    if (status == SW_E_CORRUPT)
        swi_add_context(error, "the name index needs rebuilding");
    return status;
}

static sw_status verify_value(swi_dataset *dataset, const swi_kept_value *value, sw_error *error) {
    char name[SW_MAX_NAME + 1];
    void *array;
    sw_array_info info;
    *swi_put(name, value->name.data, value->name.size) = '\0';
    SW_TRY(swi_array_open(dataset, value->step, name, 0, &array, &info, error));
    sw_status status = verify_array(array, true, error);
    swi_free(array);
    return status;
}

/* A read may take bad bytes in a dropped step for deleted ones. They are damage unless a writer has
 * dropped more steps meanwhile. */
static sw_status verify_kept(swi_cache *cache, sw_error *error) {
    SW_TRY(swi_load_kept(cache, error));
    for (size_t i = 0; i < swi_kept_count(&cache->kept); i++) {
        const swi_kept_value *value = swi_kept_at(&cache->kept, i);
        sw_status status = swi_kept_counts(value, cache->kept_for)
                               ? verify_value(cache->dataset, value, error)
                               : SW_OK;
        if (status != SW_E_DROPPED && status != SW_E_NO_VARIABLE)
            SW_TRY(status);
        else if (!swi_is_dropped_by_now(cache->dataset, cache->kept_for))
            return SW_FAIL(error, SW_E_CORRUPT,
                           "variable %s, which has outlived step %" PRIu64 ", is damaged",
                           sw_quote(value->name.data, value->name.size).text, value->step);
    }
    return SW_OK;
}

/* Readers work around a missing end of an unclosed dataset, but a verify reports it. */
static sw_status verify_ending(swi_dataset *dataset, const swi_header *header, sw_error *error) {
    swi_ending ending = swi_dataset_ending(dataset);
    uint64_t steps = dataset->steps;
    if (ending.epoch != header->epoch || header->closed || dataset->salvaged_index.storage)
        return SW_OK;
    if (ending.short_file && ending.recorded > steps)
        return SW_FAIL(
            error, SW_E_CORRUPT,
            "steps %" PRIu64 " to %" PRIu64 " are not counted, because file \"%s\" "
            "ends before their bytes, as after a power cut or in a copy of a live dataset",
            steps, ending.recorded - 1, swi_name_of(ending.short_file).text);
    if (ending.index_is_damaged)
        return SW_FAIL(
            error, SW_E_CORRUPT,
            "file \"%s\" lacks the entries of steps %" PRIu64 " to %" PRIu64
            ", which were found in the catalog; an append restores them",
            swi_name_of(
                swi_dataset_locate(dataset, SWI_STEPS_ID, ending.indexed * sizeof(swi_entry)).file)
                .text,
            ending.indexed, ending.recorded - 1);
    return SW_OK;
}

/* A header never changes its size, so a tool that compares sizes may not have copied the newest. */
static sw_status verify_header_is_newest(swi_dataset *dataset, sw_error *error) {
    swi_entry next;
    swi_header header;
    bool valid;
    SW_TRY(swi_dataset_entry(dataset, dataset->steps, &next, &valid, error));
    if (!valid)
        return SW_OK;
    SW_TRY(swi_dataset_header(dataset, &header, error));
    if (next.epoch <= header.epoch)
        return SW_OK;
    return SW_FAIL(error, SW_E_CORRUPT,
                   "file \"header\" is older than the other files, and hides step %" PRIu64
                   " and later ones",
                   (uint64_t)dataset->steps);
}

sw_status swi_verify_files(void *reader, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SWI_AUTO(swi_dropped_rows_free) swi_dropped_rows rows = {0};
    swi_dataset *dataset = reader;
    swi_header header = {0};
    sw_file folder;
    sw_status status;
    int attempts = swi_dataset_is_far(dataset) ? SWI_FAR_ATTEMPTS : 1;
    while ((status = verify_header(dataset, &header, error)) == SW_E_CORRUPT && --attempts > 0)
        continue;
    SW_TRY(status);
    SW_TRY(verify_ending(dataset, &header, error));
    SW_TRY(verify_header_is_newest(dataset, error));
    SW_TRY(swi_files_folder(&dataset->files, &folder, error));
    if (header.has_dropped_rows)
        SW_TRY(swi_dropped_rows_read(&folder, dataset->seed, &rows, error));
    SW_TRY(swi_cache_take(dataset, &cache, error));
    cache->for_step = header.first_step;
    if (header.settings.size > 0)
        SW_TRY(swi_cache_fetch(cache, SWI_CATALOG_ID, header.settings, &cache->text, error));
    SW_TRY(verify_kept(cache, error));
    /* Until a replacement's files have their names, the index may be the old dataset's. */
    return header.replacing ? SW_OK : verify_index(cache, error);
}
