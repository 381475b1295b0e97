/* Reading a selection of numbers or of strings into the caller's memory. */
#include <inttypes.h>

#include "api/read/selection.h"
#include "base/system.h"
#include "base/types.h"
#include "base/view.h"

#define BYTES_PER_THREAD (4 * SWI_MIB)
#define LEAST_READ (4 * SWI_KIB)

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

static sw_status read_numbers(const swi_selected *selected, char *target, sw_error *error) {
    size_t size = sw_type_size(selected->array->info.type);
    bool fill;
    SW_TRY(swi_needs_fill(selected, &fill, error));
    if (fill)
        swi_copy_strided(target, (int64_t)size, selected->fill, 0, selected->elements, size);
    return swi_read_selected(selected, target, false, error);
}

/* One thread's slab of a selection. */
typedef struct share {
    swi_selected selected;
    char *target;
    pthread_t thread;
    bool started;
    sw_status status;
    sw_error error;
} share;

static void *read_share(void *context) {
    share *self = context;
    SWI_READING(self->selected.array->reader);
    self->status = read_numbers(&self->selected, self->target, &self->error);
    return NULL;
}

static sw_status read_in_threads(const swi_selected *selected, char *target, uint64_t bytes,
                                 size_t count, sw_error *error) {
    int axis = 0;
    while (selected->count[axis] == 1)
        axis++;
    count = swi_min(count, selected->count[axis]);
    share *shares = swi_allocate_zeroed(count, sizeof *shares);
    if (!shares)
        return SW_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        uint64_t first = swi_split_selected(selected, axis, count, i, &shares[i].selected);
        shares[i].target = target + first * (bytes / selected->count[axis]);
    }
    /* A share whose thread cannot start is read on this one. */
    for (share *at = shares + 1; at < shares + count; at++)
        at->started = swi_thread_start(&at->thread, read_share, at, &at->error) == SW_OK;
    sw_status status = SW_OK;
    for (share *at = shares; at < shares + count; at++) {
        if (at->started)
            (void)pthread_join(at->thread, NULL);
        else
            read_share(at);
        if (status == SW_OK && (status = at->status) != SW_OK)
            *error = at->error;
    }
    swi_free(shares);
    return status;
}

/* Roughly: a thin slice across rows costs a chunk, or else all, of each. */
static uint64_t bytes_touched(const swi_selected *selected, uint64_t bytes) {
    const sw_array_info *info = &selected->array->info;
    int last = selected->ndim - 1;
    if (last < 1 || !info->shape || bytes == 0 || bytes > UINT32_MAX)
        return bytes;
    uint64_t row = swi_min(info->shape[last] * sw_type_size(info->type), LEAST_READ);
    return swi_max(bytes, selected->elements / selected->count[last] * row);
}

sw_status swi_get(const sw_array *array, const sw_selection *selection, sw_type type, void *data,
                  size_t size, uint64_t *bytes, sw_error *error) {
    swi_selected selected;
    SW_TRY(swi_check_same_type(type, array->info.type, error));
    if (swi_is_text(type))
        return SW_FAIL(error, SW_E_TYPE, "it holds strings; read them with sw_get_strings");
    SW_TRY(swi_select(array, selection, &selected, error));
    SW_TRY(check_room(&selected, data, size, bytes, error));
    size_t threads =
        swi_min(array->reader->threads, bytes_touched(&selected, *bytes) / BYTES_PER_THREAD);
    return threads > 1 ? read_in_threads(&selected, data, *bytes, threads, error)
                       : read_numbers(&selected, data, error);
}

sw_status sw_get(const sw_array *array, const sw_selection *selection, sw_type type, void *data,
                 size_t size, sw_error *error) {
    sw_error cause;
    if (!array)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    return swi_array_report(
        array, swi_get(array, selection, type, data, size, &(uint64_t){0}, &cause), &cause, error);
}

static sw_status measure_strings(const swi_selected *selected, sw_string fill, sw_string *strings,
                                 size_t *needed, sw_error *error) {
    for (uint64_t i = 0; i < selected->elements; i++)
        strings[i] = (sw_string){NULL, fill.size};
    SW_TRY(swi_read_selected(selected, strings, false, error));
    *needed = selected->elements;
    for (uint64_t i = 0; i < selected->elements; i++)
        if (__builtin_add_overflow(*needed, strings[i].size, needed))
            return SW_FAIL(error, SW_E_ARGUMENT, "the selected strings come to 2^64 bytes or more");
    return SW_OK;
}

/* Every string of the fill value's size starts as that; those that were written are overwritten. */
static sw_status read_text(const swi_selected *selected, sw_string fill, sw_string *strings,
                           char *text, sw_error *error) {
    for (uint64_t i = 0; i < selected->elements; i++) {
        strings[i].data = text;
        if (fill.size > 0 && strings[i].size == fill.size)
            memcpy(text, fill.data, fill.size);
        text += strings[i].size;
        *text++ = '\0';
    }
    return swi_read_selected(selected, strings, true, error);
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
