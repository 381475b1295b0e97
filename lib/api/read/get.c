/* Reading a selection of numbers or of strings into the caller's memory. */
#include <inttypes.h>

#include "api/read/reader.h"
#include "base/types.h"
#include "base/view.h"
#include "plan/plan.h"

static sw_status check_room(const swi_selected *selected, const void *data, size_t size,
                            uint64_t *bytes, sw_error *error) {
    sw_type type = selected->array->info.type;
    *bytes = selected->elements * sw_type_size(type);
    if (*bytes <= (data ? size : 0))
        return SW_OK;
    return SW_FAIL(error, SW_E_ARGUMENT,
                   "the buffer is too short: a selection with count %s of %s takes %" PRIu64
                   " bytes, but it has %zu",
                   swi_format_dims(selected->ndim, selected->count).text, sw_type_name(type),
                   *bytes, data ? size : 0);
}

sw_status swi_plan_get(const sw_array *array, const sw_selection *selection, sw_type type,
                       void *data, size_t size, sw_plan *plan, uint64_t *bytes, sw_error *error) {
    swi_selected selected;
    bool needs_fill = false;
    SW_TRY(swi_check_same_type(type, array->info.type, error));
    if (swi_is_text(type))
        return SW_FAIL(error, SW_E_TYPE, "it holds strings; read them with sw_get_strings");
    SW_TRY(swi_select(array, selection, &selected, error));
    SW_TRY(check_room(&selected, data, size, bytes, error));
    if (selected.fill)
        SW_TRY(swi_has_gap(&selected, &needs_fill, error));
    if (needs_fill)
        swi_copy_strided(data, (int64_t)sw_type_size(type), selected.fill, 0, selected.elements,
                         sw_type_size(type));
    return swi_read_selected(&selected, data, false, plan, error);
}

sw_status swi_get(const sw_array *array, const sw_selection *selection, sw_type type, void *data,
                  size_t size, sw_error *error) {
    sw_plan plan;
    swi_plan_init(&plan, array->reading->threads);
    sw_status status =
        swi_plan_get(array, selection, type, data, size, &plan, &(uint64_t){0}, error);
    return swi_plan_finish(&plan, NULL, status, error);
}

sw_status sw_get(const sw_array *array, const sw_selection *selection, sw_type type, void *data,
                 size_t size, sw_error *error) {
    sw_error cause;
    if (!array)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    return swi_array_report(array, swi_get(array, selection, type, data, size, &cause), &cause,
                            error);
}

static sw_status measure_strings(const swi_selected *selected, sw_string fill, sw_string *strings,
                                 size_t *needed, sw_error *error) {
    for (uint64_t i = 0; i < selected->elements; i++)
        strings[i] = (sw_string){NULL, fill.size};
    SW_TRY(swi_read_selected(selected, strings, false, NULL, error));
    *needed = selected->elements;
    for (uint64_t i = 0; i < selected->elements; i++)
        if (__builtin_add_overflow(*needed, strings[i].size, needed))
            return SW_FAIL(error, SW_E_ARGUMENT, "the selected strings come to 2^64 bytes or more");
    return SW_OK;
}

/* A string of the fill value's size is first set to the fill value, and the read then overwrites
 * those that were written. */
static sw_status read_text(const swi_selected *selected, sw_string fill, sw_string *strings,
                           char *text, sw_error *error) {
    for (uint64_t i = 0; i < selected->elements; i++) {
        strings[i].data = text;
        if (fill.size > 0 && strings[i].size == fill.size)
            memcpy(text, fill.data, fill.size);
        text += strings[i].size;
        *text++ = '\0';
    }
    return swi_read_selected(selected, strings, true, NULL, error);
}

static sw_status get_strings(const sw_array *array, const sw_selection *selection,
                             sw_string *strings, size_t strings_size, char *text, size_t text_size,
                             size_t *needed, sw_error *error) {
    swi_selected selected;
    if (!swi_is_text(array->info.type))
        return swi_check_same_type(SW_STRING, array->info.type, error);
    SW_TRY(swi_select(array, selection, &selected, error));
    SW_TRY(check_room(&selected, strings, strings_size, &(uint64_t){0}, error));
    sw_string fill = selected.fill ? *(const sw_string *)selected.fill : (sw_string){0};
    SW_TRY(measure_strings(&selected, fill, strings, needed, error));
    if (text && text_size < *needed)
        return SW_FAIL(
            error, SW_E_ARGUMENT,
            "the buffer is too short: the text takes %zu bytes with its NULs, but it has %zu",
            *needed, text_size);
    return text ? read_text(&selected, fill, strings, text, error) : SW_OK;
}

sw_status sw_get_strings(const sw_array *array, const sw_selection *selection, sw_string *strings,
                         size_t strings_size, char *text, size_t text_size, size_t *needed,
                         sw_error *error) {
    sw_error cause;
    size_t unwanted;
    if (!array)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    sw_status status = get_strings(array, selection, strings, strings_size, text, text_size,
                                   needed ? needed : &unwanted, &cause);
    return swi_array_report(array, status, &cause, error);
}
