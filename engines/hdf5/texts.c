#include "texts.h"

static sw_status pack_bytes(const sw_string *strings, size_t count, buffer *packed,
                            sw_error *error) {
    TRY(buffer_resize(packed, count * sizeof(hvl_t), error));
    hvl_t *sequences = (hvl_t *)packed->data;
    for (size_t i = 0; i < count; i++)
        sequences[i] = (hvl_t){strings[i].size, (void *)strings[i].data};
    return SW_OK;
}

sw_status texts_pack(sw_type type, const sw_string *strings, size_t count, buffer *packed,
                     sw_error *error) {
    if (type == SW_BYTES)
        return pack_bytes(strings, count, packed, error);
    size_t most = count * sizeof(char *);
    for (size_t i = 0; i < count; i++)
        most += 2 * strings[i].size + 1;
    TRY(buffer_resize(packed, most, error));
    char **pointers = (char **)packed->data;
    char *out = (char *)(pointers + count);
    for (size_t i = 0; i < count; i++) {
        pointers[i] = out;
        for (size_t at = 0; at < strings[i].size; at++) {
            if (strings[i].data[at])
                *out++ = strings[i].data[at];
            else
                out = stpcpy(out, ESCAPED_NUL);
        }
        *out++ = '\0';
    }
    return SW_OK;
}

/* HDF5 allocates what it reads with plain malloc. */
static void drop_elements(texts *self) {
    for (size_t i = 0; i < self->count; i++) {
        if (self->element->form == FORM_TERMINATED)
            free(((char **)self->raw.data)[i]);
        else if (self->element->form == FORM_SEQUENCE)
            free(((hvl_t *)self->raw.data)[i].p);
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

sw_string texts_take(texts *self, size_t index) {
    const element_type *element = self->element;
    if (element->form == FORM_FIXED)
        return unpad(self->raw.data + index * element->size, element->size, element->padding);
    if (element->form == FORM_SEQUENCE) {
        hvl_t sequence = ((hvl_t *)self->raw.data)[index];
        return sequence.p ? (sw_string){sequence.p, sequence.len} : (sw_string){"", 0};
    }
    char *text = ((char **)self->raw.data)[index];
    return text ? unescape(text) : (sw_string){"", 0};
}

void texts_free(texts *self) {
    drop_elements(self);
    buffer_free(&self->raw);
}
