#include "base/type_table.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/types.h"
#include "kernels/kernels.h"

#define FIRST_MADE 256
#define MOST_TYPES ((size_t)65536)
#define MOST_BYTES (64 * SWI_MIB)
#define LONGEST_LABEL 100

#define SPANS(...)                                                                                 \
    .spans = (const sw_span[]){__VA_ARGS__},                                                       \
    .span_count = sizeof(sw_span[]){__VA_ARGS__} / sizeof(sw_span)
#define COLUMN(...) .columns = &(const sw_column){__VA_ARGS__}, .column_count = 1

#define NUMBER(id, text, sort, bytes, ...)                                                         \
    [id] = {text, sort, bytes, __VA_ARGS__,                                                        \
            .parts = &(const sw_parts){SPANS({0, bytes}), .span_bytes = (bytes),                   \
                                       COLUMN(.type = (id)), .plain = true}}
#define STRING(id, text)                                                                           \
    [id] = {text, SW_KIND_STRING, sizeof(sw_string),                                               \
            .parts = &(const sw_parts){.strings = &(const sw_string_place){0, id},                 \
                                       .string_count = 1,                                          \
                                       COLUMN(.type = (id)),                                       \
                                       .plain = true}}

static const sw_type_info fixed[] = {
    NUMBER(SW_BOOL, "bool", SW_KIND_BOOL, 1, SW_UINT64),
    NUMBER(SW_INT8, "int8", SW_KIND_INTEGER, 1, SW_INT64),
    NUMBER(SW_INT16, "int16", SW_KIND_INTEGER, 2, SW_INT64),
    NUMBER(SW_INT32, "int32", SW_KIND_INTEGER, 4, SW_INT64),
    NUMBER(SW_INT64, "int64", SW_KIND_INTEGER, 8, SW_INT64),
    NUMBER(SW_UINT8, "uint8", SW_KIND_INTEGER, 1, SW_UINT64),
    NUMBER(SW_UINT16, "uint16", SW_KIND_INTEGER, 2, SW_UINT64),
    NUMBER(SW_UINT32, "uint32", SW_KIND_INTEGER, 4, SW_UINT64),
    NUMBER(SW_UINT64, "uint64", SW_KIND_INTEGER, 8, SW_UINT64),
    NUMBER(SW_FLOAT16, "float16", SW_KIND_FLOAT, 2, SW_FLOAT64),
    NUMBER(SW_FLOAT32, "float32", SW_KIND_FLOAT, 4, SW_FLOAT64),
    NUMBER(SW_FLOAT64, "float64", SW_KIND_FLOAT, 8, SW_FLOAT64),
    NUMBER(SW_COMPLEX64, "complex64", SW_KIND_COMPLEX, 8, .base = SW_FLOAT32),
    NUMBER(SW_COMPLEX128, "complex128", SW_KIND_COMPLEX, 16, .base = SW_FLOAT64),
    STRING(SW_STRING, "string"),
    STRING(SW_BYTES, "bytes"),
    NUMBER(SW_BFLOAT16, "bfloat16", SW_KIND_FLOAT, 2, SW_FLOAT64),
    /* No sw_number holds these exactly, and no codec takes numbers so wide. */
    [SW_FLOAT80] = {"float80", SW_KIND_FLOAT, 16,
                    .parts = &(const sw_parts){SPANS({0, 10}), .span_bytes = 10,
                                               COLUMN(SW_UINT16, 1, 0, {5}, {2}), .ndim = 1}},
    [SW_QUAD] = {"quad", SW_KIND_FLOAT, 16,
                 .parts = &(const sw_parts){SPANS({0, 16}), .span_bytes = 16,
                                            COLUMN(SW_UINT64, 1, 0, {2}, {8}), .ndim = 1}},
    [SW_COMPLEX160] = {"complex160", SW_KIND_COMPLEX, 32, .base = SW_FLOAT80,
                       .parts =
                           &(const sw_parts){SPANS({0, 10}, {16, 10}), .span_bytes = 20,
                                             COLUMN(SW_UINT16, 2, 0, {2, 5}, {16, 2}), .ndim = 2}},
    [SW_COMPLEX_QUAD] = {"complex_quad", SW_KIND_COMPLEX, 32, .base = SW_QUAD,
                         .parts = &(const sw_parts){SPANS({0, 32}), .span_bytes = 32,
                                                    COLUMN(SW_UINT64, 1, 0, {4}, {8}), .ndim = 1}},
};

#define FIXED_COUNT (sizeof fixed / sizeof *fixed)

typedef struct entry {
    sw_type_info info;
    sw_parts parts;
    sw_type type;
} entry;

static entry *_Atomic by_number[MOST_TYPES];
static entry *_Atomic by_name[2 * MOST_TYPES];
static _Atomic size_t numbers_taken, bytes_taken;

const sw_type_info *sw_type_describe(sw_type type) {
    if ((size_t)type < FIXED_COUNT)
        return type ? &fixed[type] : NULL;
    size_t index = (size_t)type - FIRST_MADE;
    const entry *found = index < MOST_TYPES ? by_number[index] : NULL;
    return found ? &found->info : NULL;
}

size_t sw_type_size(sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    return info ? info->size : 0;
}

const char *sw_type_name(sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    return info ? info->name : NULL;
}

sw_quoted swi_type_label(sw_type type) {
    const char *name = sw_type_name(type) ? sw_type_name(type) : "unknown";
    size_t size = strnlen(name, LONGEST_LABEL);
    while (!sw_utf8_valid(name, size))
        size--;
    sw_quoted label;
    (void)snprintf(label.text, sizeof label.text, "%.*s%s", (int)size, name,
                   name[size] ? "..." : "");
    return label;
}

bool swi_suits_text(sw_type type, sw_string bytes) {
    if (!swi_is_named(type))
        return type == SW_BYTES || sw_utf8_valid(bytes.data, bytes.size);
    const sw_field *item = sw_type_describe(type)->fields;
    size_t size = sw_type_size(item->type);
    for (int axis = 0; axis < item->ndim; axis++)
        size *= item->shape[axis];
    return bytes.size % size == 0;
}

void sw_copy_elements(sw_type type, void *target, const void *source, size_t count) {
    const sw_type_info *info = sw_type_describe(type);
    const sw_parts *parts = info->parts;
    if (count == 0)
        return;
    if (parts->span_bytes + parts->string_count * sizeof(sw_string) == info->size) {
        memcpy(target, source, count * info->size);
        return;
    }
    memset(target, 0, count * info->size);
    for (size_t at = 0; at < count * info->size; at += info->size)
        for (const sw_span *span = parts->spans; span < parts->spans + parts->span_count; span++)
            swi_put((char *)target + at + span->offset, (const char *)source + at + span->offset,
                    span->size);
    for (size_t i = 0; i < count * parts->string_count; i++)
        *sw_string_at(info, target, i) = *sw_string_at(info, source, i);
}

/* The slot that has the name, or else the free one where it would go. */
static entry *_Atomic *slot_of(sw_string name, entry **found) {
    for (size_t at = swi_hash(name, 0);; at++) {
        entry *_Atomic *slot = &by_name[at % (2 * MOST_TYPES)];
        *found = *slot;
        if (!*found || swi_equal(name, swi_string((*found)->info.name)))
            return slot;
    }
}

sw_type swi_find_type(sw_string name) {
    entry *found;
    slot_of(name, &found);
    for (sw_type type = SW_BOOL; !found && type < FIXED_COUNT; type++)
        if (swi_equal(name, swi_string(fixed[type].name)))
            return type;
    return found ? found->type : 0;
}

/* An entry and all that it points to are one allocation. Without a `start` this only measures. */
typedef struct arena {
    char *start;
    size_t size;
} arena;

static void *keep(arena *self, const void *data, size_t size) {
    void *copy = self->start && size > 0 ? memcpy(self->start + self->size, data, size) : NULL;
    self->size += swi_divide_up(size, sizeof(uint64_t)) * sizeof(uint64_t);
    return copy;
}

static const char *keep_text(arena *self, const char *text) {
    return text ? keep(self, text, strlen(text) + 1) : NULL;
}

static void copy_draft(const sw_type_info *draft, sw_type type, arena *room) {
    entry own = {*draft, *draft->parts, type};
    sw_parts *parts = &own.parts;
    room->size = sizeof own;
    own.info.name = keep_text(room, draft->name);
    sw_field *fields = keep(room, draft->fields, draft->field_count * sizeof *fields);
    sw_label *labels = keep(room, draft->labels, draft->label_count * sizeof *labels);
    sw_column *columns = keep(room, parts->columns, parts->column_count * sizeof *columns);
    sw_string_place *strings = keep(room, parts->strings, parts->string_count * sizeof *strings);
    parts->spans = keep(room, parts->spans, parts->span_count * sizeof *parts->spans);
    for (size_t i = 0; i < draft->field_count; i++) {
        sw_field field = draft->fields[i];
        field.name = keep_text(room, field.name);
        field.shape = keep(room, field.shape, (size_t)field.ndim * sizeof *field.shape);
        if (fields)
            fields[i] = field;
    }
    for (size_t i = 0; i < draft->label_count; i++) {
        const char *name = keep_text(room, draft->labels[i].name);
        if (labels)
            labels[i].name = name;
    }
    if (!room->start)
        return;
    /* A draft cannot know its own number. */
    if (parts->plain && columns)
        columns->type = type;
    if (parts->plain && strings)
        strings->type = type;
    own.info.fields = fields;
    own.info.labels = labels;
    parts->columns = columns;
    parts->strings = strings;
    entry *made = (entry *)(void *)room->start;
    own.info.parts = &made->parts;
    *made = own;
}

sw_status swi_add_type(const sw_type_info *draft, sw_type *type, sw_error *error) {
    sw_string name = swi_string(draft->name);
    if ((*type = swi_find_type(name)))
        return SW_OK;
    arena room = {0};
    copy_draft(draft, 0, &room);
    size_t index = bytes_taken + room.size > MOST_BYTES ? MOST_TYPES : numbers_taken++;
    if (index >= MOST_TYPES)
        return SW_FAIL(error, SW_E_MEMORY,
                       "a process holds at most %zu different types, in %zu MiB, and this one has "
                       "used that up",
                       MOST_TYPES, MOST_BYTES / SWI_MIB);
    if (!(room.start = malloc(room.size)))
        return SW_NO_MEMORY(error);
    bytes_taken += room.size;
    copy_draft(draft, (sw_type)(FIRST_MADE + index), &room);
    entry *made = (entry *)(void *)room.start, *found;
    by_number[index] = made;
    /* If another thread is first with the name, this entry's number is never given out. */
    for (entry *_Atomic *slot; slot = slot_of(name, &found), !found;)
        (void)atomic_compare_exchange_strong(slot, &found, made);
    *type = found->type;
    return SW_OK;
}
