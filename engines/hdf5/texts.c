#include "texts.h"

/* Where HDF5 has the string number `index` of some elements, and whether as a pointer. */
typedef struct slot {
    void *at;
    sw_type type;
    bool is_pointer;
} slot;

/* In another program's record, SW_BYTES is a string that is not UTF-8. */
static bool is_pointer(sw_type type, bool reads) {
    return type == SW_STRING || (reads && type == SW_BYTES);
}

/* A pointer is half of an sw_string, so those of an array field lie closer together. */
/* NOLINTNEXTLINE(misc-no-recursion): types nest only so deep */
static size_t offset_in_record(const sw_type_info *record, size_t offset, bool reads) {
    const sw_field *field = record->fields;
    while (offset - field->offset >= size_of_field(field))
        field++;
    const sw_type_info *type = sw_type_describe(field->type);
    size_t index = (offset - field->offset) / type->size,
           start = field->offset + index * type->size;
    if (type->kind == SW_KIND_RECORD)
        return start + offset_in_record(type, offset - start, reads);
    return is_pointer(field->type, reads) ? field->offset + index * sizeof(char *) : offset;
}

static slot slot_at(const element_type *element, char *raw, size_t index, bool reads) {
    const sw_type_info *type = sw_type_describe(element->type);
    size_t each = type->parts->string_count;
    sw_string_place place = type->parts->strings[index % each];
    char *start = raw + index / each * element->size;
    if (element->form != FORM_RECORD)
        return (slot){start, place.type, element->form == FORM_TERMINATED};
    return (slot){start + offset_in_record(type, place.offset, reads), place.type,
                  is_pointer(place.type, reads)};
}

static size_t item_size(sw_type type) {
    return is_named(type) ? size_of_field(sw_type_describe(type)->fields) : 1;
}

static char *escape(sw_string string, char *out) {
    for (size_t at = 0; at < string.size; at++) {
        if (string.data[at])
            *out++ = string.data[at];
        else
            out = stpcpy(out, ESCAPED_NUL);
    }
    *out++ = '\0';
    return out;
}

sw_status texts_pack(const element_type *element, const void *elements, size_t count,
                     buffer *packed, sw_error *error) {
    sw_type type = element->type;
    size_t strings = count * sw_parts_of(type)->string_count, size = count * element->size;
    size_t most = size;
    for (size_t i = 0; element->form != FORM_SEQUENCE && i < strings; i++)
        most += 2 * nth_string(type, elements, i)->size + 1;
    TRY(buffer_resize(packed, most, error));
    if (element->form == FORM_RECORD)
        sw_copy_elements(type, packed->data, elements, count);
    for (size_t i = 0; element->form == FORM_RECORD && i < strings; i++)
        *nth_string(type, packed->data, i) = (sw_string){0};
    char *out = packed->data + size;
    for (size_t i = 0; i < strings; i++) {
        sw_string string = *nth_string(type, elements, i);
        slot place = slot_at(element, packed->data, i, false);
        if (place.is_pointer)
            out = escape(string, *(char **)place.at = out);
        else
            *(hvl_t *)place.at = (hvl_t){string.size / item_size(place.type), (void *)string.data};
    }
    return SW_OK;
}

static size_t strings_in(const texts *self) {
    return self->count ? self->count * sw_parts_of(self->element->type)->string_count : 0;
}

/* HDF5 allocates what it reads with plain malloc. */
static void drop_elements(texts *self) {
    for (size_t i = 0, count = strings_in(self); i < count && self->element->form != FORM_FIXED;
         i++) {
        slot place = slot_at(self->element, self->raw.data, i, true);
        free(place.is_pointer ? *(char **)place.at : ((hvl_t *)place.at)->p);
    }
    self->count = 0;
}

sw_status texts_prepare(texts *self, const element_type *element, size_t count, sw_error *error) {
    size_t size;
    drop_elements(self);
    if (__builtin_mul_overflow(count, element->size, &size))
        return NO_MEMORY(error);
    TRY(buffer_resize(&self->raw, size, error));
    memset(self->raw.data, 0, size);
    self->element = element;
    self->count = count;
    return SW_OK;
}

static sw_string unescape(char *text) {
    char *out = strstr(text, ESCAPED_NUL);
    if (!out)
        return (sw_string){text, strlen(text)};
    for (const char *in = out; *in; out++) {
        bool is_nul = strncmp(in, ESCAPED_NUL, 2) == 0;
        *out = (char)(is_nul ? 0 : *in);
        in += is_nul ? 2 : 1;
    }
    return (sw_string){text, (size_t)(out - text)};
}

static sw_string unpad(const char *text, size_t size, H5T_str_t padding) {
    if (padding == H5T_STR_NULLTERM)
        return (sw_string){text, strnlen(text, size)};
    char pad = padding == H5T_STR_SPACEPAD ? ' ' : '\0';
    while (padding != H5T_STR_ERROR && size > 0 && text[size - 1] == pad)
        size--;
    return (sw_string){text, size};
}

static sw_string take(const element_type *element, slot place) {
    if (element->form == FORM_FIXED)
        return unpad(place.at, element->size, element->padding);
    if (place.is_pointer) {
        char *text = *(char **)place.at;
        if (!text)
            return (sw_string){"", 0};
        /* In text that is not UTF-8, the escape is two letters like any others. */
        return place.type == SW_STRING ? unescape(text) : (sw_string){text, strlen(text)};
    }
    hvl_t sequence = *(hvl_t *)place.at;
    return sequence.p ? (sw_string){sequence.p, sequence.len * item_size(place.type)}
                      : (sw_string){"", 0};
}

sw_status texts_unpack(texts *self, sw_error *error) {
    sw_type type = self->element->type;
    TRY(buffer_resize(&self->unpacked, self->count * sw_type_size(type), error));
    if (self->element->form == FORM_RECORD)
        sw_copy_elements(type, self->unpacked.data, self->raw.data, self->count);
    self->is_utf8 = true;
    for (size_t i = 0, count = strings_in(self); i < count; i++) {
        slot place = slot_at(self->element, self->raw.data, i, true);
        sw_string text = *nth_string(type, self->unpacked.data, i) = take(self->element, place);
        self->is_utf8 &= place.type != SW_STRING || sw_utf8_valid(text.data, text.size);
    }
    return SW_OK;
}

void texts_free(texts *self) {
    drop_elements(self);
    buffer_free(&self->raw);
    buffer_free(&self->unpacked);
}
