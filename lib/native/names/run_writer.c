#include "native/names/run_writer.h"

#include "base/interval.h"

/* Bounds the appender's buffer, of which each merge under way has one. */
#define FLUSH_SIZE (32 * SWI_KIB)

sw_status swi_run_writer_start(swi_run_writer *writer, const sw_file *folder, uint64_t seed,
                               swi_run run, sw_error *error) {
    writer->run = run;
    writer->file = (swi_segmented){.folder = folder, .id = swi_id(SWI_RUN, run.id)};
    writer->out = (swi_appender){.file = &writer->file, .seed = seed};
    writer->table.out = &writer->out;
    return swi_segmented_open(&writer->file, 0, SW_OPEN_CREATE, error);
}

static sw_status add_entry(swi_run_writer *writer, sw_error *error) {
    char key[SWI_MAX_KEY];
    char value[SWI_MAX_INDEX_VALUE];
    if (writer->name.size == 0)
        return SW_OK;
    SW_TRY(swi_table_add(
        &writer->table,
        swi_index_key(key, swi_bytes_view(&writer->name), swi_interval_last(writer->steps)),
        swi_index_value(value, writer->steps), error));
    return writer->out.buffer.size < FLUSH_SIZE ? SW_OK : swi_appender_flush(&writer->out, error);
}

static sw_status finish(swi_run_writer *writer, sw_error *error) {
    SW_TRY(add_entry(writer, error));
    SW_TRY(swi_table_finish(&writer->table, &writer->root, error));
    SW_TRY(swi_appender_flush(&writer->out, error));
    SW_TRY(swi_segmented_finish(&writer->file, error));
    writer->run.entries = writer->table.count;
    writer->finished = true;
    return writer->out.offset > 0
               ? SW_OK
               : sw_file_remove(writer->file.folder, writer->file.file.name, error);
}

sw_status swi_run_writer_work(swi_run_writer *writer, uint64_t *budget, sw_error *error) {
    const swi_merge *merge = &writer->merge;
    for (; *budget > 0; (*budget)--) {
        sw_interval steps;
        SW_TRY(swi_merge_next(&writer->merge, error));
        if (!merge->source)
            return finish(writer, error);
        memcpy(&steps, merge->body.data, sizeof steps);
        if (swi_equal(merge->key, swi_bytes_view(&writer->name)) &&
            steps.first > swi_interval_last(writer->steps) &&
            swi_interval_join(&writer->steps, steps))
            continue;
        SW_TRY(add_entry(writer, error));
        SW_TRY(swi_bytes_assign(&writer->name, merge->key, error));
        writer->steps = steps;
    }
    return SW_OK;
}

void swi_run_writer_free(swi_run_writer *writer) {
    swi_segmented_close(&writer->file);
    swi_merge_free(&writer->merge);
    swi_table_free(&writer->table);
    swi_bytes_free(&writer->out.buffer);
    swi_bytes_free(&writer->name);
    *writer = (swi_run_writer){0};
}
