/* From the name of a type to the type. It takes spaces between any two tokens, and offsets and
 * quotes that type_maker.c would leave out. */
#include "base/type_maker.h"
#include "base/type_table.h"
#include "base/types.h"

typedef struct parser {
    swi_parser text;
    size_t size;
    int depth;
} parser;

/* The fields or labels of one type, with their names and shapes. These move as they grow, so a
 * member points to its own only once all are there. */
typedef struct members {
    swi_bytes list, names, shapes;
} members;

static void free_members(members *self) {
    swi_bytes_free(&self->list);
    swi_bytes_free(&self->names);
    swi_bytes_free(&self->shapes);
}

static sw_status expected(const parser *self, const char *what, sw_error *error) {
    return SW_FAIL(error, SW_E_ARGUMENT, "expected %s at byte %zu", what,
                   self->size - self->text.left);
}

static char peek(parser *self) {
    while (self->text.left > 0 && *self->text.at == ' ')
        swi_take_u8(&self->text);
    return (char)(self->text.left > 0 ? *self->text.at : 0);
}

static bool accept(parser *self, char wanted) {
    return peek(self) == wanted && swi_take_u8(&self->text);
}

static sw_status demand(parser *self, char wanted, sw_error *error) {
    return accept(self, wanted) ? SW_OK : expected(self, (char[]){'"', wanted, '"', 0}, error);
}

static sw_string take_word(parser *self) {
    size_t size = 0;
    for (peek(self); size < self->text.left && swi_is_word_character(self->text.at[size]);)
        size++;
    return swi_take(&self->text, size);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static sw_status take_number(parser *self, uint64_t *number, sw_error *error) {
    if (!is_digit(peek(self)))
        return expected(self, "a number", error);
    for (*number = 0; self->text.left > 0 && is_digit(*self->text.at);)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, swi_take_u8(&self->text) - '0', number))
            return expected(self, "a number below 2^64", error);
    return SW_OK;
}

/* Gives 0 for a bad escape. */
static unsigned take_escaped(swi_parser *text) {
    static const char digits[16] = "0123456789abcdef";
    unsigned c = swi_take_u8(text);
    if (c != 'x')
        return c == '"' || c == '\\' ? c : 0;
    const char *high = memchr(digits, (int)swi_take_u8(text), sizeof digits);
    const char *low = memchr(digits, (int)swi_take_u8(text), sizeof digits);
    return high && low ? (unsigned)((high - digits) * 16 + (low - digits)) : 0;
}

static sw_status take_key(parser *self, swi_bytes *names, sw_error *error) {
    if (accept(self, '"')) {
        for (unsigned c; (c = swi_take_u8(&self->text)) != '"'; swi_add_u8(names, c))
            if (c == 0 || (c == '\\' && !(c = take_escaped(&self->text))))
                return expected(self, "the rest of a quoted name", error);
    } else {
        sw_string word = take_word(self);
        swi_add(names, word.data, word.size);
    }
    swi_add_u8(names, 0);
    return demand(self, ':', error);
}

static sw_status take_type(parser *self, sw_type *type, sw_error *error);

/* NOLINTBEGIN(misc-no-recursion): take_type limits the depth */

static sw_status take_field(parser *self, sw_field *field, uint64_t shape[SW_MAX_FIELD_DIMS],
                            sw_error *error) {
    *field = (sw_field){.shape = shape};
    SW_TRY(take_type(self, &field->type, error));
    if (!accept(self, '['))
        return SW_OK;
    do
        SW_TRY(take_number(self, &shape[field->ndim++], error));
    while (field->ndim < SW_MAX_FIELD_DIMS && accept(self, ','));
    return demand(self, ']', error);
}

static sw_status take_record(parser *self, sw_type *type, sw_error *error) {
    SWI_AUTO(free_members) members all = {0};
    uint64_t next = 0, size = 0, shape[SW_MAX_FIELD_DIMS];
    do {
        sw_field field;
        SW_TRY(take_key(self, &all.names, error));
        SW_TRY(take_field(self, &field, shape, error));
        if (accept(self, '@'))
            SW_TRY(take_number(self, &next, error));
        field.offset = next;
        next += swi_field_size(&field);
        size = swi_max(size, next);
        swi_add(&all.list, &field, sizeof field);
        swi_add(&all.shapes, shape, (size_t)field.ndim * sizeof *shape);
    } while (accept(self, ','));
    if (accept(self, ';'))
        SW_TRY(take_number(self, &size, error));
    SW_TRY(demand(self, '}', error));
    if (all.list.failed || all.names.failed || all.shapes.failed)
        return SW_NO_MEMORY(error);
    sw_field *fields = (sw_field *)all.list.data;
    size_t count = all.list.size / sizeof *fields;
    for (size_t i = 0, name = 0, axes = 0; i < count; axes += (size_t)fields[i++].ndim) {
        fields[i].name = all.names.data + name;
        fields[i].shape = fields[i].ndim ? (const uint64_t *)all.shapes.data + axes : NULL;
        name += strlen(fields[i].name) + 1;
    }
    return sw_record_type(fields, count, size, type, error);
}

static sw_status take_enum(parser *self, sw_type *type, sw_error *error) {
    SWI_AUTO(free_members) members all = {0};
    sw_type base;
    SW_TRY(demand(self, '<', error));
    SW_TRY(take_type(self, &base, error));
    SW_TRY(demand(self, '>', error));
    SW_TRY(demand(self, '{', error));
    do {
        uint64_t value = 0;
        SW_TRY(take_key(self, &all.names, error));
        bool is_negative = accept(self, '-');
        SW_TRY(take_number(self, &value, error));
        if (is_negative && value > (uint64_t)1 << 63)
            return expected(self, "a number from -2^63 up", error);
        sw_label label = {
            NULL, {is_negative ? SW_INT64 : SW_UINT64, {.uint64 = is_negative ? -value : value}}};
        swi_add(&all.list, &label, sizeof label);
    } while (accept(self, ','));
    SW_TRY(demand(self, '}', error));
    if (all.list.failed || all.names.failed)
        return SW_NO_MEMORY(error);
    sw_label *labels = (sw_label *)all.list.data;
    size_t count = all.list.size / sizeof *labels;
    for (size_t i = 0, name = 0; i < count; name += strlen(labels[i++].name) + 1)
        labels[i].name = all.names.data + name;
    return sw_enum_type(base, labels, count, type, error);
}

static sw_status take_sequence(parser *self, sw_type *type, sw_error *error) {
    uint64_t shape[SW_MAX_FIELD_DIMS];
    sw_field item;
    SW_TRY(demand(self, '<', error));
    SW_TRY(take_field(self, &item, shape, error));
    SW_TRY(demand(self, '>', error));
    return swi_make_sequence(&item, type, error);
}

/* In "datetime64[3]", the brackets are those of an array of times that have no unit. */
static sw_status take_time(parser *self, sw_kind kind, sw_type *type, sw_error *error) {
    parser ahead = *self;
    uint64_t multiple = 1;
    sw_string unit = {"", 0};
    if (accept(&ahead, '[')) {
        if (is_digit(peek(&ahead)))
            SW_TRY(take_number(&ahead, &multiple, error));
        unit = take_word(&ahead);
    }
    if (unit.size > 0) {
        *self = ahead;
        SW_TRY(demand(self, ']', error));
    }
    return swi_make_time(kind, unit.size ? multiple : 1, unit, type, error);
}

static sw_status take_fixed(parser *self, sw_kind kind, sw_type *type, sw_error *error) {
    uint64_t length = 0;
    SW_TRY(demand(self, '(', error));
    SW_TRY(take_number(self, &length, error));
    SW_TRY(demand(self, ')', error));
    return swi_make_fixed(kind, length, type, error);
}

static sw_status take_by_word(parser *self, sw_type *type, sw_error *error) {
    static const char *const words[SW_KIND_RECORD] = {[SW_KIND_DATETIME] = "datetime64",
                                                      [SW_KIND_TIMEDELTA] = "timedelta64",
                                                      [SW_KIND_CHAR] = "char",
                                                      [SW_KIND_UCS4] = "ucs4",
                                                      [SW_KIND_OPAQUE] = "opaque",
                                                      [SW_KIND_SEQUENCE] = "sequence",
                                                      [SW_KIND_ENUM] = "enum"};
    parser before = *self;
    sw_string word = take_word(self);
    sw_kind kind = SW_KIND_DATETIME;
    while (kind < SW_KIND_RECORD && !swi_equal(word, swi_string(words[kind])))
        kind++;
    if (kind == SW_KIND_RECORD)
        return (*type = swi_find_type(word)) ? SW_OK : expected(&before, "a type", error);
    return kind <= SW_KIND_TIMEDELTA  ? take_time(self, kind, type, error)
           : kind <= SW_KIND_OPAQUE   ? take_fixed(self, kind, type, error)
           : kind == SW_KIND_SEQUENCE ? take_sequence(self, type, error)
                                      : take_enum(self, type, error);
}

static sw_status take_type(parser *self, sw_type *type, sw_error *error) {
    if (self->depth++ > SWI_MOST_TYPE_DEPTH + 1)
        return SW_FAIL(error, SW_E_ARGUMENT, "types nest at most %d deep", SWI_MOST_TYPE_DEPTH);
    SW_TRY(accept(self, '{') ? take_record(self, type, error) : take_by_word(self, type, error));
    self->depth--;
    return SW_OK;
}

/* NOLINTEND(misc-no-recursion) */

static sw_status parse(sw_string name, sw_type *type, sw_error *error) {
    parser self = {swi_parse(name), name.size, 0};
    if ((*type = swi_find_type(name)))
        return SW_OK;
    SW_TRY(take_type(&self, type, error));
    peek(&self);
    return self.text.left == 0 ? SW_OK : expected(&self, "the end", error);
}

sw_status sw_type_named(const char *name, sw_type *type, sw_error *error) {
    sw_error cause;
    if (!name || !type)
        return SW_FAIL(error, SW_E_ARGUMENT, "%s: an argument is null", __func__);
    sw_status status = parse(swi_string(name), type, &cause);
    if (status != SW_OK && error) {
        *error = cause;
        swi_add_context(error, "type %s", swi_quote(name).text);
    }
    return status;
}

sw_status swi_complete_type(swi_parser *bytes, int ndim, sw_type *type, sw_error *error) {
    if (*type != SWI_NAMED_TYPE)
        return *type > 0 && !swi_is_named(*type) ? SW_OK : SWI_MALFORMED(error, "a type");
    sw_string name = swi_take_blob(bytes);
    sw_status status = name.size > SW_MAX_TYPE_NAME ? SW_E_ARGUMENT : parse(name, type, error);
    if (status == SW_OK && (!swi_is_named(*type) || ndim + sw_parts_of(*type)->ndim > SW_MAX_DIMS))
        status = SW_E_ARGUMENT;
    return status == SW_E_ARGUMENT ? SWI_MALFORMED(error, "a type") : status;
}
