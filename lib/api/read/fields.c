/* Narrowing an array of records to one field, or to the fields of another record. */
#include "api/read/reader.h"
#include "base/types.h"
#include "base/view.h"
#include "plan/columns.h"

/* The search starts at `hint`, since two records mostly have their fields in one order. */
static const sw_field *find_field(const sw_type_info *record, sw_string name, size_t hint) {
    for (size_t i = 0; record->kind == SW_KIND_RECORD && i < record->field_count; i++) {
        const sw_field *field = &record->fields[(hint + i) % record->field_count];
        if (swi_equal(name, swi_string(field->name)))
            return field;
    }
    return NULL;
}

static size_t columns_before(const sw_type_info *record, const sw_field *field) {
    size_t columns = 0;
    for (const sw_field *earlier = record->fields; earlier < field; earlier++)
        columns += sw_parts_of(earlier->type)->column_count;
    return columns;
}

static sw_status no_such_field(sw_type type, const char *name, sw_error *error) {
    return SW_FAIL(error, SW_E_TYPE, "its type %s has no field %s", swi_type_label(type).text,
                   swi_quote(name).text);
}

/* A fill value is one element, so an array field has one only if all its elements are alike. */
static sw_status narrow_fill(sw_array *array, const sw_field *field, uint64_t elements,
                             sw_error *error) {
    size_t size = sw_type_size(field->type);
    const char *values = (const char *)array->info.fill + field->offset;
    array->info.fill = NULL;
    if (memcmp(values, values + size, (elements - 1) * size) != 0)
        return SW_OK;
    void *fill = swi_allocate(size);
    if (!fill)
        return SW_NO_MEMORY(error);
    array->info.fill = memcpy(fill, values, size);
    swi_free(array->own_fill);
    array->own_fill = fill;
    return SW_OK;
}

static sw_status enter_field(sw_array *array, const sw_field *field, sw_error *error) {
    sw_array_info *info = &array->info;
    uint64_t elements = 1;
    if (info->shape && info->shape != array->shape)
        info->shape = memcpy(array->shape, info->shape, (size_t)info->ndim * sizeof *info->shape);
    for (int axis = 0; axis < field->ndim; axis++)
        elements *= array->shape[info->ndim++] = field->shape[axis];
    array->stored.first_column += columns_before(sw_type_describe(info->type), field);
    info->type = field->type;
    info->range = (sw_range){0};
    info->ranges_stored = false; /* The engine's filter and its summary know nothing of fields. */
    return info->fill ? narrow_fill(array, field, elements, error) : SW_OK;
}

/* A name with dots is a field's own, or else a path to one. */
sw_status swi_narrow(sw_array *array, const char *path, sw_error *error) {
    sw_type outermost = array->info.type;
    for (const char *rest = path;;) {
        const sw_type_info *record = sw_type_describe(array->info.type);
        sw_string name = swi_string(rest);
        const sw_field *field = find_field(record, name, 0);
        if (field)
            return enter_field(array, field, error);
        for (const char *dot; !field && (dot = memrchr(rest, '.', name.size));) {
            name.size = (size_t)(dot - rest);
            field = find_field(record, name, 0);
        }
        if (!field)
            return no_such_field(outermost, path, error);
        SW_TRY(enter_field(array, field, error));
        rest += name.size + 1;
    }
}

sw_status swi_narrow_by_all(sw_array *array, sw_string paths, sw_error *error) {
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1)
        SW_TRY(swi_narrow(array, paths.data + at, error));
    return SW_OK;
}

static bool reads_as(sw_type stored, sw_type wanted) {
    const sw_type_info *info = sw_type_describe(stored);
    return stored == wanted || (info->kind == SW_KIND_ENUM && info->base == wanted);
}

/* Adds, for each column of `wanted`, the number of its twin among those that `stored` has from
 * `first` on. */
/* NOLINTNEXTLINE(misc-no-recursion): types nest only so deep */
static sw_status match(sw_type stored, sw_type wanted, size_t first, swi_bytes *map,
                       sw_error *error) {
    const sw_type_info *has = sw_type_describe(stored), *wants = sw_type_describe(wanted);
    if (reads_as(stored, wanted)) {
        for (size_t i = 0; i < has->parts->column_count; i++)
            swi_add_u64(map, first + i);
        return swi_bytes_check(map, error);
    }
    if (!wants || wants->kind != SW_KIND_RECORD || has->kind != SW_KIND_RECORD)
        return swi_check_same_type(wanted, stored, error);
    for (size_t i = 0; i < wants->field_count; i++) {
        const sw_field *own = &wants->fields[i], *twin = find_field(has, swi_string(own->name), i);
        if (!twin)
            return no_such_field(stored, own->name, error);
        size_t axes = (size_t)own->ndim * sizeof *own->shape;
        sw_status status =
            own->ndim == twin->ndim && (axes == 0 || memcmp(own->shape, twin->shape, axes) == 0)
                ? match(twin->type, own->type, first + columns_before(has, twin), map, error)
                : SW_FAIL(error, SW_E_TYPE, "its shape is %s, but the buffer's is %s",
                          swi_format_dims(twin->ndim, twin->shape).text,
                          swi_format_dims(own->ndim, own->shape).text);
        if (status != SW_OK)
            return swi_add_context(error, "field %s", swi_quote(own->name).text);
    }
    return SW_OK;
}

sw_status swi_view_as(const sw_array **array, sw_type type, swi_array_view *room, sw_error *error) {
    const sw_array_info *info = &(*array)->info;
    if (reads_as(info->type, type))
        return SW_OK;
    SW_TRY(match(info->type, type, 0, &room->map, error));
    room->array = **array;
    room->array.info.type = type;
    room->array.stored.map = (const size_t *)room->map.data;
    *array = &room->array;
    if (!info->fill)
        return SW_OK;
    const sw_parts *parts = sw_parts_of(type);
    SW_TRY(swi_bytes_resize(&room->fill, sw_type_size(type), error));
    room->array.info.fill = memset(room->fill.data, 0, room->fill.size);
    for (size_t i = 0; i < parts->column_count; i++)
        swi_copy_column(room->fill.data, &parts->columns[i], info->fill,
                        &sw_parts_of(info->type)->columns[room->array.stored.map[i]]);
    return SW_OK;
}
