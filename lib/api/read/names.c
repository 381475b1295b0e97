/* Listing names. An engine with an index does it; for any other, the steps are looked through here,
 * in bounded memory. */
#include "api/read/reader.h"
#include "sort/sorter.h"

struct sw_names {
    sw_reader *reader;
    void *state; /* the engine's, or NULL */
    swi_sorter sorter;
    swi_bytes last;
    sw_error failure; /* going on after one would skip names */
};

static sw_status add_names(sw_names *names, uint64_t step, sw_string prefix, sw_error *error) {
    sw_reader *reader = names->reader;
    uint64_t count;
    SW_TRY(swi_ops(reader)->variable_count(reader->state, step, &count, error));
    for (uint64_t index = 0; index < count; index++) {
        sw_array array;
        SW_TRY(swi_open_array(reader, step, NULL, index, &array, error));
        sw_string name = {array.info.name, strlen(array.info.name) + 1};
        sw_status status = swi_starts_with(name, prefix)
                               ? swi_sorter_add(&names->sorter, name, (sw_string){0}, error)
                               : SW_OK;
        swi_close_array(&array);
        SW_TRY(status);
    }
    return SW_OK;
}

static sw_status start(sw_names *names, const char *prefix, sw_error *error) {
    sw_reader *reader = names->reader;
    uint64_t end = sw_step_count(reader);
    if (strnlen(prefix, SW_MAX_NAME + 1) > SW_MAX_NAME)
        return SW_OK;
    if (swi_ops(reader)->names_open)
        return swi_ops(reader)->names_open(reader->state, prefix, end, &names->state, error);
    for (uint64_t step = sw_first_step(reader); step < end; step++)
        SW_TRY(add_names(names, step, swi_string(prefix), error));
    return SW_OK;
}

sw_status sw_names_open(sw_reader *reader, const char *prefix, sw_names **result, sw_error *error) {
    sw_error cause;
    if (!reader || !result)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_names *names = swi_allocate_zeroed(1, sizeof *names);
    if (names)
        names->reader = reader;
    sw_status status = names ? start(names, prefix ? prefix : "", &cause) : SW_NO_MEMORY(&cause);
    *result = status == SW_OK ? names : NULL;
    if (status != SW_OK)
        sw_names_close(names);
    return swi_reader_report(reader, status, &cause, SW_NEWEST, NULL, error);
}

static sw_status advance(sw_names *names, const char **name, sw_error *error) {
    const swi_merge *next = &names->sorter.merge;
    if (names->state)
        return swi_ops(names->reader)->names_next(names->state, name, error);
    do
        SW_TRY(swi_sorter_next(&names->sorter, error));
    while (next->source && swi_equal(next->key, swi_bytes_view(&names->last)));
    if (!next->source)
        return SW_OK;
    SW_TRY(swi_bytes_assign(&names->last, next->key, error));
    *name = names->last.data;
    return SW_OK;
}

sw_status sw_names_next(sw_names *names, const char **name, sw_error *error) {
    if (!names || !name)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(names->reader);
    *name = NULL;
    if (names->failure.status == SW_OK)
        names->failure.status = advance(names, name, &names->failure);
    return swi_reader_report(names->reader, names->failure.status, &names->failure, SW_NEWEST, NULL,
                             error);
}

void sw_names_close(sw_names *names) {
    if (!names)
        return;
    SWI_READING(names->reader);
    if (names->state)
        swi_ops(names->reader)->names_close(names->state);
    swi_sorter_free(&names->sorter);
    swi_bytes_free(&names->last);
    swi_free(names);
}
