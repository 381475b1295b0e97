#include "read/dataset.h"

#include "print/numbers.h"

/* An output of up to this many bytes may be any part fill. */
#define LARGE_OUTPUT 0x1p34
/* Zstandard shrinks a chunk of zeros by about 8,000 times. */
#define MOST_COMPRESSION 10000

sw_status visit_array(sw_reader *reader, uint64_t step, const char *name, uint64_t index,
                      array_visitor visit, void *context, sw_error *error) {
    OWNED(sw_array) array = NULL;
    TRY(name ? sw_array_open(reader, step, name, &array, error)
             : sw_array_open_at(reader, step, index, &array, error));
    return visit(context, array, error);
}

sw_status visit_arrays(sw_reader *reader, uint64_t step, array_visitor visit, void *context,
                       sw_error *error) {
    uint64_t count = 0;
    TRY(sw_variable_count(reader, step, &count, error));
    for (uint64_t index = 0; index < count; index++)
        TRY(visit_array(reader, step, NULL, index, visit, context, error));
    return SW_OK;
}

sw_status visit_blocks(const sw_array *array, uint64_t first, uint64_t count, block_visitor visit,
                       void *context, sw_error *error) {
    OWNED(sw_blocks) blocks = NULL;
    TRY(sw_blocks_open(array, first, NULL, &blocks, error));
    for (const sw_block_info *block; count > 0; count--) {
        TRY(sw_blocks_next(blocks, &block, error));
        if (!block)
            break;
        TRY(visit(context, block, error));
    }
    return SW_OK;
}

sw_status visit_names(sw_reader *reader, const char *prefix, name_visitor visit, void *context,
                      sw_error *error) {
    OWNED(sw_names) names = NULL;
    TRY(sw_names_open(reader, prefix, &names, error));
    for (const char *name;;) {
        TRY(sw_names_next(names, &name, error));
        if (!name)
            return SW_OK;
        TRY(visit(context, name, error));
    }
}

sw_status visit_kept_values(sw_reader *reader, array_visitor visit, void *context,
                            sw_error *error) {
    OWNED(sw_names) names = NULL;
    uint64_t first = sw_first_step(reader);
    if (first == 0)
        return SW_OK;
    TRY(sw_names_open(reader, NULL, &names, error));
    for (const char *name;;) {
        TRY(sw_names_next(names, &name, error));
        if (!name)
            return SW_OK;
        if (sw_names_step(names) < first)
            TRY(visit_array(reader, SW_NEWEST, name, 0, visit, context, error));
    }
}

sw_status find_writer_state(sw_reader *reader, sw_writer_state *state, sw_error *error) {
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    TRY(sw_reader_describe(reader, &info, NULL, error));
    sw_status status = SW_E_CLOSED;
    if (!info.closed)
        status = sw_wait_step(reader, sw_step_count(reader), 0, error);
    if (status == SW_OK || status == SW_E_TIMEOUT)
        *state = SW_WRITER_ACTIVE;
    else if (status == SW_E_CLOSED)
        *state = SW_WRITER_CLOSED;
    else if (status == SW_E_WRITER_GONE || status == SW_E_UNSUPPORTED)
        *state = SW_WRITER_GONE;
    else
        return status;
    return SW_OK;
}

uint64_t kept_from(const sw_reader *reader, uint64_t step) {
    uint64_t first = sw_first_step(reader);
    return greatest(first, step);
}

uint64_t count_kept(const sw_reader *reader) {
    return kept_from(reader, sw_step_count(reader)) - sw_first_step(reader);
}

sw_dataset_info describe_dataset(sw_reader *reader) {
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    bool known = sw_reader_describe(reader, &info, NULL, NULL) == SW_OK;
    return known ? info : (sw_dataset_info){.engine = ""};
}

sw_status check_mostly_data(sw_reader *reader, double bytes, sw_error *error) {
    if (bytes <= LARGE_OUTPUT)
        return SW_OK;
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    TRY(sw_reader_describe(reader, &info, NULL, error));
    double stored = (double)(info.data_bytes + info.metadata_bytes);
    if (bytes <= MOST_COMPRESSION * stored)
        return SW_OK;
    return FAIL(error, SW_E_UNSUPPORTED,
                "the input is sparse: its %s would become %s, nearly all of it the fill value; "
                "pick a part",
                format_size(stored).text, format_size(bytes).text);
}

bool is_damage(sw_status status, const sw_error *error) {
    return status == SW_E_CORRUPT || (status == SW_E_IO && error->os_errno == EIO);
}

bool has_late_attributes(sw_reader *reader) {
    OWNED(sw_attributes) attributes = NULL;
    (void)sw_reader_attributes(reader, SW_NEWEST, &attributes, NULL);
    for (size_t i = 0; i < sw_attributes_count(attributes); i++)
        if (starts_with(sw_attributes_at(attributes, i)->name, SW_LATE_PREFIX))
            return true;
    return false;
}
