/* Questions about names. An engine with an index answers them; for any other, the steps are looked
 * through here, in bounded memory. */
#include <inttypes.h>

#include "api/read/reader.h"
#include "sort/sorter.h"

static sw_status step_holds(sw_reader *reader, uint64_t step, const char *name, bool *holds,
                            sw_error *error) {
    sw_array array;
    sw_status status = swi_open_array(reader, step, name, 0, &array, error);
    *holds = status == SW_OK;
    if (*holds)
        swi_close_array(&array);
    return status == SW_E_NO_VARIABLE ? SW_OK : status;
}

static sw_status search_newest(sw_reader *reader, const char *name, uint64_t end, uint64_t *step,
                               sw_error *error) {
    if (swi_ops(reader)->newest_step)
        return swi_ops(reader)->newest_step(reader->state, name, end, step, error);
    for (bool holds; end > sw_first_step(reader); end--) {
        SW_TRY(step_holds(reader, end - 1, name, &holds, error));
        if (holds) {
            *step = end - 1;
            return SW_OK;
        }
    }
    return SW_E_NO_VARIABLE;
}

sw_status swi_no_step_holds(const sw_reader *reader, uint64_t end, sw_error *error) {
    uint64_t first = sw_first_step(reader);
    if (first == 0)
        return SW_FAIL(error, SW_E_NO_VARIABLE, "no step holds it");
    /* A search that has fallen so far behind knows nothing of the steps that are kept. */
    if (first >= end)
        return swi_dropped(first, error);
    return SW_FAIL(error, SW_E_NO_VARIABLE,
                   "no step from %" PRIu64 " on holds it, and those before were dropped", first);
}

sw_status swi_find_newest(sw_reader *reader, const char *name, uint64_t *step, sw_error *error) {
    uint64_t end = sw_step_count(reader);
    sw_status status = search_newest(reader, name, end, step, error);
    bool missing = status == SW_E_NO_VARIABLE || status == SW_E_DROPPED;
    return missing ? swi_no_step_holds(reader, end, error) : status;
}

sw_status swi_find_steps(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                         sw_interval_visitor visit, void *context, sw_error *error) {
    if (swi_ops(reader)->visit_steps)
        return swi_ops(reader)->visit_steps(reader->state, name, from, end, visit, context, error);
    for (bool holds; from < end; from++) {
        SW_TRY(step_holds(reader, from, name, &holds, error));
        if (holds && !visit(context, (sw_interval){from, 1, 1}))
            break;
    }
    return SW_OK;
}

struct sw_names {
    sw_reader *reader;
    void *state; /* the engine's, or NULL */
    swi_sorter sorter;
    swi_merge merge;
    swi_bytes last;
    sw_error failure; /* going on after one would skip names */
};

static sw_status gather_step(sw_names *names, uint64_t step, sw_string prefix, sw_error *error) {
    sw_reader *reader = names->reader;
    uint64_t count;
    SW_TRY(swi_ops(reader)->variable_count(reader->state, step, &count, error));
    for (uint64_t index = 0; index < count; index++) {
        sw_array array;
        SW_TRY(swi_open_array(reader, step, NULL, index, &array, error));
        sw_string name = {array.info.name, strlen(array.info.name) + 1};
        sw_status status =
            swi_starts_with(name, prefix)
                ? swi_sorter_add(&names->sorter, name, (sw_string){0}, (sw_string){0}, error)
                : SW_OK;
        swi_close_array(&array);
        SW_TRY(status);
        SW_TRY(swi_sorter_limit(&names->sorter, error));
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
        SW_TRY(gather_step(names, step, swi_string(prefix), error));
    return swi_sorter_drain(&names->sorter, &names->merge, 0, error);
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
    if (names->state)
        return swi_ops(names->reader)->names_next(names->state, name, error);
    do
        SW_TRY(swi_merge_next(&names->merge, error));
    while (names->merge.source && swi_equal(names->merge.key, swi_bytes_view(&names->last)));
    if (!names->merge.source)
        return SW_OK;
    SW_TRY(swi_bytes_assign(&names->last, names->merge.key, error));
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
    swi_merge_free(&names->merge);
    swi_sorter_free(&names->sorter);
    swi_bytes_free(&names->last);
    swi_free(names);
}
