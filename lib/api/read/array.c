/* Opening arrays. */
#include "api/read/reader.h"

sw_status sw_variable_count(sw_reader *reader, uint64_t step, uint64_t *count, sw_error *error) {
    swi_markers markers;
    sw_error cause;
    if (!reader || !count)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_status status = swi_resolve_step(reader, &step, &cause);
    if (status == SW_OK && (status = swi_find_markers(reader, step, &markers, &cause)) == SW_OK)
        *count = markers.variables - (markers.end - markers.first);
    return swi_reader_report(reader, status, &cause, step, NULL, error);
}

/* The caller's index leaves the markers out. */
static sw_status open_at(sw_reader *reader, uint64_t step, uint64_t index, sw_array *array,
                         sw_error *error) {
    swi_markers markers;
    SW_TRY(swi_open_array(reader, step, NULL, index, array, error));
    if (!swi_has_corrections(reader) || strcmp(array->info.name, SW_CORRECTION_PREFIX) < 0)
        return SW_OK;
    swi_close_array(array);
    SW_TRY(swi_find_markers(reader, step, &markers, error));
    return swi_open_array(reader, step, NULL, index + (markers.end - markers.first), array, error);
}

static sw_status find_array(sw_reader *reader, uint64_t *step, const char *name, uint64_t index,
                            sw_array *array, sw_error *error) {
    sw_string checked;
    if (name)
        SW_TRY(swi_check_name("variable", name, &checked, error));
    bool by_name = name && *step == SW_NEWEST;
    array->steps_seen = by_name ? sw_step_count(reader) : 0;
    SW_TRY(by_name ? swi_find_shown(reader, name, step, error)
                   : swi_resolve_step_of(reader, name, step, error));
    SW_TRY(name ? swi_open_array(reader, *step, name, 0, array, error)
                : open_at(reader, *step, index, array, error));
    array->by_name = by_name;
    return SW_OK;
}

static sw_status open_new(sw_reader *reader, uint64_t step, const char *name, uint64_t index,
                          sw_array **result, sw_error *error) {
    SWI_READING(reader);
    sw_error cause;
    sw_array *array = swi_allocate(sizeof *array);
    sw_status status =
        array ? find_array(reader, &step, name, index, array, &cause) : SW_NO_MEMORY(&cause);
    *result = status == SW_OK ? array : NULL;
    if (status == SW_OK) {
        reader->variables++;
        swi_refine_range(array);
    } else {
        swi_free(array);
    }
    return swi_reader_report(reader, status, &cause, step, name, error);
}

sw_status sw_array_open(sw_reader *reader, uint64_t step, const char *name, sw_array **array,
                        sw_error *error) {
    return reader && name && array ? open_new(reader, step, name, 0, array, error)
                                   : SWI_NULL_ARGUMENT(error);
}

sw_status sw_array_open_at(sw_reader *reader, uint64_t step, uint64_t index, sw_array **array,
                           sw_error *error) {
    return reader && array ? open_new(reader, step, NULL, index, array, error)
                           : SWI_NULL_ARGUMENT(error);
}

sw_status sw_array_field(const sw_array *array, const char *field, sw_array **result,
                         sw_error *error) {
    sw_error cause;
    if (!array || !field || !result)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    SWI_AUTO(swi_bytes_free) swi_bytes paths = {0};
    swi_add(&paths, array->paths.data, array->paths.size);
    swi_add(&paths, field, strlen(field) + 1);
    SW_TRY(open_new(array->reader, array->info.step, array->info.name, 0, result, error));
    sw_array *made = *result;
    sw_status status = swi_bytes_check(&paths, &cause);
    if (status == SW_OK)
        status = swi_narrow_by_all(made, swi_bytes_view(&paths), &cause);
    if (status != SW_OK) {
        sw_array_close(made);
        *result = NULL;
        return swi_array_report(array, status, &cause, error);
    }
    swi_bytes_swap(&made->paths, &paths);
    made->by_name = array->by_name;
    made->steps_seen = array->steps_seen;
    made->range_is_exact = false;
    swi_refine_range(made);
    return SW_OK;
}

void sw_array_close(sw_array *array) {
    if (!array)
        return;
    array->reader->variables--;
    swi_close_array(array);
    swi_free(array);
}

const sw_array_info *sw_array_describe(const sw_array *array) {
    return array ? &array->info : NULL;
}

sw_status swi_read_by_name(sw_reader *reader, uint64_t step, const sw_read_item *item,
                           unsigned threads, sw_error *error) {
    sw_array array;
    sw_error cause;
    sw_status status = find_array(reader, &step, item->name, 0, &array, &cause);
    if (status == SW_OK) {
        status = swi_get(&array, item, threads, &cause);
        swi_close_array(&array);
    }
    return swi_reader_report(reader, status, &cause, step, item->name, error);
}

sw_status sw_read(sw_reader *reader, uint64_t step, const char *name, const sw_selection *selection,
                  sw_type type, void *data, size_t size, sw_error *error) {
    if (!reader || !name)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_read_item item = {.name = name, .selection = selection, type, data, size};
    return swi_read_by_name(reader, step, &item, reader->reading.threads, error);
}
