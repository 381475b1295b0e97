/* Reading a selection of numbers or of strings into the caller's memory. */
#include <inttypes.h>

#include "api/placement.h"
#include "api/read/reader.h"
#include "base/types.h"
#include "base/view.h"
#include "plan/plan.h"

static bool is_placed(const sw_selection *selection) {
    return selection->memory_shape || selection->memory_start || selection->memory_strides ||
           selection->memory_offset;
}

/* `what` says what takes the bytes, and has those dimensions. */
static sw_status check_room(const char *what, const uint64_t *dims, const sw_array *array,
                            uint64_t bytes, size_t size, sw_error *error) {
    if (bytes <= size)
        return SW_OK;
    return SW_FAIL(error, SW_E_ARGUMENT,
                   "the buffer is too short: %s %s of %s takes %" PRIu64 " bytes, but it has %zu",
                   what, swi_format_dims(array->info.ndim, dims).text,
                   swi_type_label(array->info.type).text, bytes, size);
}

static sw_status check_dense_room(const swi_selected *selected, size_t size, uint64_t *bytes,
                                  sw_error *error) {
    *bytes = selected->elements * sw_type_size(selected->array->info.type);
    return check_room("a selection with count", selected->count, selected->array, *bytes, size,
                      error);
}

/* Elements that shared a byte would overwrite each other. */
static sw_status check_apart(const sw_view *view, const int64_t *strides, sw_error *error) {
    for (int axis = 0; axis < view->ndim; axis++) {
        uint64_t inner = view->element_size;
        for (int other = 0; other < view->ndim; other++)
            if (other != axis && strides[other] >= 0 && strides[other] <= strides[axis])
                inner += (view->count[other] - 1) * (uint64_t)strides[other];
        if (view->count[axis] > 1 && (strides[axis] < 0 || (uint64_t)strides[axis] < inner))
            return SW_FAIL(error, SW_E_ARGUMENT,
                           "on axis %d, the memory stride %" PRId64
                           " is negative, or so small that elements would overlap",
                           axis, strides[axis]);
    }
    return SW_OK;
}

static sw_status place(const sw_selection *selection, swi_selected *selected, size_t size,
                       swi_layout *layout, sw_error *error) {
    sw_type type = selected->array->info.type;
    sw_view view = {.element_size = sw_type_size(type),
                    .ndim = selected->ndim,
                    .count = selected->count,
                    .elements = selected->elements};
    SW_TRY(swi_lay_out("selection", SWI_PLACEMENT_OF(selection), type, &view, size, layout, error));
    selected->target_strides = (const uint64_t *)layout->strides;
    if (selection->memory_strides)
        return view.elements > 0 ? check_apart(&view, layout->strides, error) : SW_OK;
    return check_room("memory_shape", selection->memory_shape, selected->array, layout->bytes, size,
                      error);
}

static void put_fill(const swi_selected *selected, char *target) {
    size_t size = sw_type_size(selected->array->info.type);
    const uint64_t *strides = selected->target_strides;
    int last = selected->ndim - 1;
    if (!strides || last < 0) {
        swi_copy_strided(target, (int64_t)size, selected->fill, 0, selected->elements, size);
        return;
    }
    uint64_t index[SW_MAX_DIMS] = {0};
    do
        swi_copy_strided(target + swi_dot(last, index, strides), (int64_t)strides[last],
                         selected->fill, 0, selected->count[last], size);
    while (swi_next_index(last, selected->count, index));
}

static sw_status plan_get(const sw_array *array, const sw_selection *selection, void *data,
                          size_t size, sw_plan *plan, uint64_t *bytes, sw_error *error) {
    swi_selected selected;
    swi_layout layout;
    bool needs_fill = false;
    if (swi_holds_text(array->info.type))
        return SW_FAIL(error, SW_E_TYPE, "it holds strings; read them with sw_get_strings");
    SW_TRY(swi_select(array, selection, &selected, error));
    if (is_placed(selection)) {
        SW_TRY(place(selection, &selected, data ? size : 0, &layout, error));
        *bytes = layout.bytes;
        data = selected.elements > 0 ? (char *)data + layout.offset : NULL;
    } else {
        SW_TRY(check_dense_room(&selected, data ? size : 0, bytes, error));
    }
    if (selected.fill)
        SW_TRY(swi_has_gap(&selected, &needs_fill, error));
    if (needs_fill)
        put_fill(&selected, data);
    return swi_read_selected(&selected, data, false, plan, error);
}

sw_status swi_plan_get(const sw_array *array, const sw_selection *selection, sw_type type,
                       void *data, size_t size, sw_plan *plan, uint64_t *bytes, sw_error *error) {
    if (type == array->info.type)
        return plan_get(array, selection, data, size, plan, bytes, error);
    SWI_AUTO(swi_array_view_free) swi_array_view view = {0};
    SW_TRY(swi_view_as(&array, type, &view, error));
    return plan_get(array, selection, data, size, plan, bytes, error);
}

static sw_status check_shape(const sw_array_info *info, int ndim, const uint64_t *shape,
                             sw_error *error) {
    SW_TRY(swi_check_shape(ndim, shape, info->type, &(uint64_t){0}, error));
    if (info->layout == SW_LOCAL)
        return SW_FAIL(error, SW_E_MISMATCH, "it is local, and so has no shape to compare");
    if (ndim == info->ndim &&
        (ndim == 0 || !memcmp(shape, info->shape, (size_t)ndim * sizeof *shape)))
        return SW_OK;
    return SW_FAIL(error, SW_E_MISMATCH, "its shape is %s, but the item expects %s",
                   swi_format_dims(info->ndim, info->shape).text,
                   swi_format_dims(ndim, shape).text);
}

sw_status swi_get(const sw_array *array, const sw_read_item *item, unsigned threads,
                  sw_error *error) {
    sw_selection selection;
    sw_plan plan;
    SW_TRY(SWI_READ_SIZED(sw_selection, item->selection, &selection, error));
    if (item->shape)
        SW_TRY(check_shape(&array->info, item->ndim, item->shape, error));
    swi_plan_init(&plan, threads);
    sw_status status = swi_plan_get(array, &selection, item->type, item->data, item->size, &plan,
                                    &(uint64_t){0}, error);
    return swi_plan_finish(&plan, NULL, status, error);
}

sw_status sw_get(const sw_array *array, const sw_selection *selection, sw_type type, void *data,
                 size_t size, sw_error *error) {
    sw_error cause;
    if (!array)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    sw_read_item item = {.selection = selection, type, data, size};
    return swi_array_report(array, swi_get(array, &item, array->reading->threads, &cause), &cause,
                            error);
}

static sw_status measure_strings(const swi_selected *selected, sw_string fill, sw_string *strings,
                                 size_t *needed, sw_error *error) {
    const sw_type_info *type = sw_type_describe(selected->array->info.type);
    uint64_t count = selected->elements * type->parts->string_count;
    for (uint64_t i = 0; i < count; i++)
        *sw_string_at(type, strings, i) = (sw_string){NULL, fill.size};
    SW_TRY(swi_read_selected(selected, strings, false, NULL, error));
    *needed = count;
    for (uint64_t i = 0; i < count; i++)
        if (__builtin_add_overflow(*needed, sw_string_at(type, strings, i)->size, needed))
            return SW_FAIL(error, SW_E_ARGUMENT, "the selected strings come to 2^64 bytes or more");
    return SW_OK;
}

/* A string of the fill value's size is first set to the fill value, and the read then overwrites
 * those that were written. */
static sw_status read_text(const swi_selected *selected, sw_string fill, sw_string *strings,
                           char *text, sw_error *error) {
    const sw_type_info *type = sw_type_describe(selected->array->info.type);
    for (uint64_t i = 0; i < selected->elements * type->parts->string_count; i++) {
        sw_string *string = sw_string_at(type, strings, i);
        string->data = text;
        if (fill.size > 0 && string->size == fill.size)
            memcpy(text, fill.data, fill.size);
        text += string->size;
        *text++ = '\0';
    }
    return swi_read_selected(selected, strings, true, NULL, error);
}

static sw_status get_strings(const sw_array *array, const sw_selection *given, sw_string *strings,
                             size_t strings_size, char *text, size_t text_size, size_t *needed,
                             sw_error *error) {
    sw_selection selection;
    swi_selected selected;
    if (!swi_holds_text(array->info.type))
        return swi_check_same_type(SW_STRING, array->info.type, error);
    SW_TRY(SWI_READ_SIZED(sw_selection, given, &selection, error));
    if (is_placed(&selection))
        return SW_FAIL(error, SW_E_ARGUMENT, "a selection of strings takes no place in memory");
    SW_TRY(swi_select(array, &selection, &selected, error));
    SW_TRY(check_dense_room(&selected, strings ? strings_size : 0, &(uint64_t){0}, error));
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
