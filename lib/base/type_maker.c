#include "base/type_maker.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/type_table.h"
#include "base/types.h"

/* Of spans and strings in an element, which an array of padded records multiplies. */
#define MOST_PARTS 65536

typedef struct draft {
    sw_type_info info;
    sw_parts parts;
    swi_bytes name, spans, strings, columns, sorted;
} draft;

static void free_draft(draft *self) {
    swi_bytes *all[] = {&self->name, &self->spans, &self->strings, &self->columns, &self->sorted};
    for (size_t i = 0; i < sizeof all / sizeof(swi_bytes *); i++)
        swi_bytes_free(all[i]);
}

/* ---- Its name ---- */

static void spell(draft *self, const char *text) {
    if (self->name.size <= SW_MAX_TYPE_NAME)
        swi_add(&self->name, text, strlen(text));
}

__attribute__((format(printf, 2, 3))) static void spell_as(draft *self, const char *format, ...) {
    char text[64];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    spell(self, text);
}

static void spell_key(draft *self, const char *name, size_t index) {
    bool is_word = true;
    for (const char *c = name; *c; c++)
        is_word &= swi_is_word_character(*c);
    spell_as(self, "%s%s", index ? ", " : "", is_word ? "" : "\"");
    for (const char *c = name; *c; c++) {
        if ((uint8_t)*c < ' ' || *c == 0x7f)
            spell_as(self, "\\x%02x", *c);
        else
            spell_as(self, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    spell(self, is_word ? ": " : "\": ");
}

static void spell_field(draft *self, const sw_field *field) {
    spell(self, sw_type_name(field->type));
    for (int axis = 0; axis < field->ndim; axis++)
        spell_as(self, "%s%" PRIu64, axis ? ", " : "[", field->shape[axis]);
    spell(self, field->ndim ? "]" : "");
}

/* ---- Its parts ---- */

static void add_span(draft *self, sw_span span) {
    sw_span *last = self->spans.size ? (sw_span *)(self->spans.data + self->spans.size) - 1 : NULL;
    self->parts.span_bytes += span.size;
    if (last && last->offset + last->size == span.offset)
        last->size += span.size;
    else
        swi_add(&self->spans, &span, sizeof span);
}

static void add_column(draft *self, const sw_column *column) {
    swi_add(&self->columns, column, sizeof *column);
    self->parts.ndim = column->ndim > self->parts.ndim ? column->ndim : self->parts.ndim;
}

static sw_status add_places(draft *self, const sw_field *field, sw_error *error) {
    const sw_type_info *type = sw_type_describe(field->type);
    const sw_parts *parts = type->parts;
    size_t end = field->offset + swi_field_size(field);
    if (parts->span_count == 1 && parts->span_bytes == type->size) {
        add_span(self, (sw_span){field->offset, end - field->offset});
        return SW_OK;
    }
    for (size_t at = field->offset; at < end; at += type->size) {
        for (size_t i = 0; i < parts->span_count; i++)
            add_span(self, (sw_span){at + parts->spans[i].offset, parts->spans[i].size});
        for (size_t i = 0; i < parts->string_count; i++) {
            sw_string_place place = {at + parts->strings[i].offset, parts->strings[i].type};
            swi_add(&self->strings, &place, sizeof place);
        }
        if (self->spans.size / sizeof(sw_span) + self->strings.size / sizeof(sw_string_place) >
            MOST_PARTS)
            return SW_FAIL(error, SW_E_ARGUMENT,
                           "a record holds at most %d strings and stretches between padding",
                           MOST_PARTS);
    }
    return SW_OK;
}

static void add_columns(draft *self, const sw_field *field) {
    const sw_parts *parts = sw_parts_of(field->type);
    for (const sw_column *inner = parts->columns; inner < parts->columns + parts->column_count;
         inner++) {
        sw_column column = {inner->type, field->ndim + inner->ndim, field->offset + inner->offset,
                            .shape = {0}};
        uint64_t stride = sw_type_size(field->type);
        for (int axis = column.ndim - 1; axis >= 0; axis--) {
            bool is_own = axis < field->ndim;
            column.shape[axis] = is_own ? field->shape[axis] : inner->shape[axis - field->ndim];
            column.strides[axis] = is_own ? stride : inner->strides[axis - field->ndim];
            stride *= is_own ? field->shape[axis] : 1;
        }
        add_column(self, &column);
    }
}

static void make_plain(draft *self, sw_kind kind, size_t size) {
    self->info.kind = kind;
    self->info.size = size;
    self->parts.plain = true;
    add_column(self, &(sw_column){0});
    if (kind == SW_KIND_SEQUENCE)
        swi_add(&self->strings, &(sw_string_place){0}, sizeof(sw_string_place));
    else
        add_span(self, (sw_span){0, size});
}

static sw_status finish(draft *self, sw_type *type, sw_error *error) {
    if (self->name.size > SW_MAX_TYPE_NAME)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "the type takes over %d bytes to spell out; give it fewer or shorter names",
                       SW_MAX_TYPE_NAME);
    swi_add_u8(&self->name, 0);
    if (self->name.failed || self->spans.failed || self->strings.failed || self->columns.failed)
        return SW_NO_MEMORY(error);
    sw_parts *parts = &self->parts;
    parts->spans = (const sw_span *)self->spans.data;
    parts->span_count = self->spans.size / sizeof *parts->spans;
    parts->strings = (const sw_string_place *)self->strings.data;
    parts->string_count = self->strings.size / sizeof *parts->strings;
    parts->columns = (const sw_column *)self->columns.data;
    parts->column_count = self->columns.size / sizeof *parts->columns;
    self->info.name = self->name.data;
    self->info.parts = parts;
    return swi_add_type(&self->info, type, error);
}

/* ---- Times, and strings of fixed length ---- */

sw_status swi_make_time(sw_kind kind, uint64_t multiple, sw_string unit, sw_type *type,
                        sw_error *error) {
    static const char *const units[] = {"",   "Y",  "M",  "W",  "D",  "h",  "m", "s",
                                        "ms", "us", "ns", "ps", "fs", "as", NULL};
    SWI_AUTO(free_draft) draft self = {.info = {.number = SW_INT64, .multiple = multiple}};
    for (const char *const *known = units; *known; known++)
        self.info.unit = swi_equal(unit, swi_string(*known)) ? *known : self.info.unit;
    if (!self.info.unit || multiple == 0 || multiple > (unit.size ? INT32_MAX : 1))
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "a time counts from 1 to 2^31 - 1 of Y, M, W, D, h, m, s, ms, us, ns, ps, "
                       "fs or as");
    spell(&self, kind == SW_KIND_DATETIME ? "datetime64" : "timedelta64");
    if (multiple > 1)
        spell_as(&self, "[%" PRIu64 "%s]", multiple, self.info.unit);
    else if (unit.size > 0)
        spell_as(&self, "[%s]", self.info.unit);
    make_plain(&self, kind, sizeof(int64_t));
    return finish(&self, type, error);
}

sw_status swi_make_fixed(sw_kind kind, uint64_t length, sw_type *type, sw_error *error) {
    sw_type unit = kind == SW_KIND_UCS4 ? SW_UINT32 : SW_UINT8;
    size_t width = sw_type_size(unit);
    if (length == 0 || length > SW_MAX_ELEMENT / width)
        return SW_FAIL(error, SW_E_ARGUMENT, "a fixed length takes from 1 to %zu bytes",
                       SW_MAX_ELEMENT);
    SWI_AUTO(free_draft) draft self = {.info = {.kind = kind, .size = length * width}};
    spell(&self, kind == SW_KIND_CHAR ? "char" : kind == SW_KIND_UCS4 ? "ucs4" : "opaque");
    spell_as(&self, "(%" PRIu64 ")", length);
    add_span(&self, (sw_span){0, self.info.size});
    add_column(&self, &(sw_column){unit, 1, 0, {length}, {width}});
    return finish(&self, type, error);
}

/* ---- Records and sequences ---- */

size_t swi_field_size(const sw_field *field) {
    uint64_t size = sw_type_size(field->type);
    for (int axis = 0; axis < field->ndim && size <= SW_MAX_ELEMENT; axis++)
        size *= swi_min(field->shape[axis], SW_MAX_ELEMENT + 1);
    return size <= SW_MAX_ELEMENT ? size : 0;
}

static sw_status check_field(draft *self, const sw_field *field, sw_error *error) {
    if (!sw_type_describe(field->type))
        return SW_FAIL(error, SW_E_ARGUMENT, "%d is not a type", (int)field->type);
    const sw_parts *parts = sw_parts_of(field->type);
    if (field->ndim < 0 || field->ndim > SW_MAX_FIELD_DIMS - parts->ndim ||
        (field->ndim > 0 && !field->shape))
        return SW_FAIL(error, SW_E_ARGUMENT, "it needs a shape of at most %d dimensions",
                       SW_MAX_FIELD_DIMS - parts->ndim);
    if (swi_field_size(field) == 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "it must take from 1 to %zu bytes", SW_MAX_ELEMENT);
    if (parts->depth >= SWI_MOST_TYPE_DEPTH)
        return SW_FAIL(error, SW_E_ARGUMENT, "types nest at most %d deep", SWI_MOST_TYPE_DEPTH);
    self->parts.depth = (int)swi_max((uint64_t)self->parts.depth, (uint64_t)parts->depth + 1);
    return SW_OK;
}

sw_status swi_make_sequence(const sw_field *item, sw_type *type, sw_error *error) {
    SWI_AUTO(free_draft) draft self = {.info = {.fields = item, .field_count = 1}};
    SW_TRY(check_field(&self, item, error));
    if (sw_parts_of(item->type)->span_bytes != sw_type_size(item->type))
        return SW_FAIL(error, SW_E_ARGUMENT, "the items of a sequence hold no padding or strings");
    spell(&self, "sequence<");
    spell_field(&self, item);
    spell(&self, ">");
    make_plain(&self, SW_KIND_SEQUENCE, sizeof(sw_string));
    return finish(&self, type, error);
}

/* Both sw_field and sw_label start with their name. */
static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Leaves a copy of the members in self->sorted. */
static sw_status check_names(draft *self, const char *what, const void *members, size_t count,
                             size_t size, sw_error *error) {
    if (!members || count == 0 || count > SW_MAX_TYPE_NAME)
        return SW_FAIL(error, SW_E_ARGUMENT, "the type has no %s, or too many to spell out", what);
    SW_TRY(swi_bytes_assign(&self->sorted, (sw_string){members, count * size}, error));
    for (size_t i = 0; i < count; i++) {
        const char *name = *(const char **)(self->sorted.data + i * size);
        if (!name || !swi_is_name(name, strnlen(name, SW_MAX_NAME + 1)))
            return SW_FAIL(error, SW_E_ARGUMENT, "%s %zu needs a name of 1 to %d bytes of UTF-8",
                           what, i, SW_MAX_NAME);
    }
    qsort(self->sorted.data, count, size, compare_names);
    for (const char *at = self->sorted.data; --count > 0; at += size)
        if (compare_names(at, at + size) == 0)
            return SW_FAIL(error, SW_E_ARGUMENT, "%s %s is given twice", what,
                           swi_quote(*(const char *const *)at).text);
    return SW_OK;
}

static int compare_offsets(const void *a, const void *b) {
    size_t left = ((const sw_field *)a)->offset, right = ((const sw_field *)b)->offset;
    return (left > right) - (left < right);
}

static sw_status check_place(draft *self, const sw_field *field, size_t *end, sw_error *error) {
    size_t size = self->info.size;
    SW_TRY(check_field(self, field, error));
    if (field->offset < *end)
        return SW_FAIL(error, SW_E_ARGUMENT, "it overlaps another field");
    if (field->offset > size || swi_field_size(field) > size - field->offset)
        return SW_FAIL(error, SW_E_ARGUMENT, "it reaches past the record's %zu bytes", size);
    if (sw_parts_of(field->type)->string_count && (field->offset | size) % alignof(sw_string))
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "it holds an sw_string, so its offset and the record's size must be "
                       "multiples of %zu",
                       alignof(sw_string));
    *end = field->offset + swi_field_size(field);
    return SW_OK;
}

static sw_status make_record(draft *self, sw_type *type, sw_error *error) {
    const sw_field *fields = self->info.fields;
    size_t count = self->info.field_count, end = 0;
    SW_TRY(check_names(self, "field", fields, count, sizeof *fields, error));
    if (self->info.size > SW_MAX_ELEMENT)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "a record takes at most %zu bytes; store its large fields as variables",
                       SW_MAX_ELEMENT);
    sw_field *sorted = (sw_field *)self->sorted.data;
    qsort(sorted, count, sizeof *sorted, compare_offsets);
    for (size_t i = 0; i < count; i++)
        if (check_place(self, &sorted[i], &end, error) != SW_OK)
            return swi_add_context(error, "field %s", swi_quote(sorted[i].name).text);
    spell(self, "{");
    for (size_t i = 0, next = 0; i < count && self->name.size <= SW_MAX_TYPE_NAME; i++) {
        spell_key(self, fields[i].name, i);
        spell_field(self, &fields[i]);
        if (fields[i].offset != next)
            spell_as(self, " @ %zu", fields[i].offset);
        next = fields[i].offset + swi_field_size(&fields[i]);
        SW_TRY(add_places(self, &fields[i], error));
        add_columns(self, &fields[i]);
    }
    if (end != self->info.size)
        spell_as(self, "; %zu", self->info.size);
    spell(self, "}");
    return finish(self, type, error);
}

sw_status sw_record_type(const sw_field *fields, size_t count, size_t size, sw_type *type,
                         sw_error *error) {
    sw_error cause;
    if (!type)
        return SW_FAIL(error, SW_E_ARGUMENT, "%s: an argument is null", __func__);
    SWI_AUTO(free_draft)
    draft self = {
        .info = {.kind = SW_KIND_RECORD, .size = size, .fields = fields, .field_count = count}};
    sw_status status = make_record(&self, type, &cause);
    if (status != SW_OK && error)
        *error = cause;
    return status;
}

/* ---- Enumerations ---- */

static int compare_values(const void *a, const void *b) {
    sw_number left = ((const sw_label *)a)->value, right = ((const sw_label *)b)->value;
    if (left.type == SW_INT64)
        return (left.as.int64 > right.as.int64) - (left.as.int64 < right.as.int64);
    return (left.as.uint64 > right.as.uint64) - (left.as.uint64 < right.as.uint64);
}

static bool holds(const sw_type_info *base, sw_number value) {
    bool is_negative = value.type == SW_INT64 && value.as.int64 < 0;
    uint64_t most = UINT64_MAX >> (64 - 8 * base->size + (base->number == SW_INT64));
    if (is_negative)
        return base->number == SW_INT64 && ~value.as.uint64 <= most;
    return (value.type == SW_INT64 || value.type == SW_UINT64) && value.as.uint64 <= most;
}

static sw_status make_enum(draft *self, const sw_label *given, sw_type *type, sw_error *error) {
    const sw_type_info *base = sw_type_describe(self->info.base);
    size_t count = self->info.label_count;
    if (!base || base->kind != SW_KIND_INTEGER)
        return SW_FAIL(error, SW_E_ARGUMENT, "an enum is of integers, not of %s",
                       swi_type_label(self->info.base).text);
    SW_TRY(check_names(self, "label", given, count, sizeof *given, error));
    sw_label *labels = (sw_label *)self->sorted.data;
    for (size_t i = 0; i < count; i++) {
        if (!holds(base, labels[i].value))
            return SW_FAIL(error, SW_E_ARGUMENT, "%s cannot hold the value of label %s", base->name,
                           swi_quote(labels[i].name).text);
        labels[i].value.type = base->number;
    }
    qsort(labels, count, sizeof *labels, compare_values);
    spell_as(self, "enum<%s>{", base->name);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_values(&labels[i - 1], &labels[i]) == 0)
            return SW_FAIL(error, SW_E_ARGUMENT, "labels %s and %s have the same value",
                           swi_quote(labels[i - 1].name).text, swi_quote(labels[i].name).text);
        spell_key(self, labels[i].name, i);
        if (base->number == SW_INT64)
            spell_as(self, "%" PRId64, labels[i].value.as.int64);
        else
            spell_as(self, "%" PRIu64, labels[i].value.as.uint64);
    }
    spell(self, "}");
    self->info.labels = labels;
    self->info.number = base->number;
    make_plain(self, SW_KIND_ENUM, base->size);
    return finish(self, type, error);
}

sw_status sw_enum_type(sw_type base, const sw_label *labels, size_t count, sw_type *type,
                       sw_error *error) {
    sw_error cause;
    if (!type)
        return SW_FAIL(error, SW_E_ARGUMENT, "%s: an argument is null", __func__);
    SWI_AUTO(free_draft) draft self = {.info = {.base = base, .label_count = count}};
    sw_status status = make_enum(&self, labels, type, &cause);
    if (status != SW_OK && error)
        *error = cause;
    return status;
}
