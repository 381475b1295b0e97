#include "types.h"

/* The makers below give a negative identifier if any of their calls fails. */

static hid_t make_bool(void) {
    SCOPED_ID id = H5Tenum_create(H5T_NATIVE_INT8);
    bool made = H5Tenum_insert(id, "FALSE", &(int8_t){0}) >= 0 &&
                H5Tenum_insert(id, "TRUE", &(int8_t){1}) >= 0;
    return made ? take_id(&id) : -1;
}

static hid_t make_half(H5T_order_t order) {
    SCOPED_ID id = H5Tcopy(H5T_IEEE_F32LE);
    bool made = H5Tset_fields(id, 15, 10, 5, 0, 10) >= 0 && H5Tset_size(id, 2) >= 0 &&
                H5Tset_ebias(id, 15) >= 0 && H5Tset_order(id, order) >= 0;
    return made ? take_id(&id) : -1;
}

static hid_t make_complex(sw_type type, const char *real, const char *imaginary) {
    size_t size = sw_type_size(type);
    hid_t part = type == SW_COMPLEX64 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    SCOPED_ID id = H5Tcreate(H5T_COMPOUND, size);
    bool made = H5Tinsert(id, real, 0, part) >= 0 && H5Tinsert(id, imaginary, size / 2, part) >= 0;
    return made ? take_id(&id) : -1;
}

static hid_t make_string(void) {
    SCOPED_ID id = H5Tcopy(H5T_C_S1);
    bool made = H5Tset_size(id, H5T_VARIABLE) >= 0 && H5Tset_cset(id, H5T_CSET_UTF8) >= 0;
    return made ? take_id(&id) : -1;
}

static hid_t make_type(sw_type type) {
    const hid_t predefined[] = {
        [SW_INT8] = H5T_NATIVE_INT8,     [SW_INT16] = H5T_NATIVE_INT16,
        [SW_INT32] = H5T_NATIVE_INT32,   [SW_INT64] = H5T_NATIVE_INT64,
        [SW_UINT8] = H5T_NATIVE_UINT8,   [SW_UINT16] = H5T_NATIVE_UINT16,
        [SW_UINT32] = H5T_NATIVE_UINT32, [SW_UINT64] = H5T_NATIVE_UINT64,
        [SW_FLOAT32] = H5T_NATIVE_FLOAT, [SW_FLOAT64] = H5T_NATIVE_DOUBLE,
    };
    switch (type) {
    case SW_BOOL:
        return make_bool();
    case SW_FLOAT16:
        return make_half(H5T_ORDER_LE);
    case SW_COMPLEX64:
    case SW_COMPLEX128:
        return make_complex(type, "r", "i");
    case SW_STRING:
        return make_string();
    case SW_BYTES:
        return H5Tvlen_create(H5T_NATIVE_UINT8);
    default:
        return H5Tcopy(predefined[type]);
    }
}

static sw_status adopt(sw_type type, element_form form, hid_t id, element_type *element,
                       sw_error *error) {
    CHECK(id, "make a type");
    *element = (element_type){type, form, id, H5Tget_size(id), H5T_STR_ERROR};
    return SW_OK;
}

sw_status element_type_make(sw_type type, element_type *element, sw_error *error) {
    element_form form = type == SW_STRING  ? FORM_TERMINATED
                        : type == SW_BYTES ? FORM_SEQUENCE
                                           : FORM_NUMBER;
    return adopt(type, form, make_type(type), element, error);
}

void element_type_free(element_type *element) {
    release_id(&element->id);
}

/* The recognisers below give 0 for a type that is not theirs. */

static sw_type integer_type(hid_t stored) {
    size_t size = H5Tget_size(stored);
    if (H5Tget_class(stored) != H5T_INTEGER || size > 8 ||
        (size_t)H5Tget_offset(stored) + H5Tget_precision(stored) > 8 * size)
        return 0;
    sw_type smallest = H5Tget_sign(stored) == H5T_SGN_NONE ? SW_UINT8 : SW_INT8;
    return smallest + (size > 1) + (size > 2) + (size > 4);
}

static sw_type float_type(hid_t stored) {
    if (H5Tequal(stored, H5T_IEEE_F64LE) > 0 || H5Tequal(stored, H5T_IEEE_F64BE) > 0)
        return SW_FLOAT64;
    if (H5Tequal(stored, H5T_IEEE_F32LE) > 0 || H5Tequal(stored, H5T_IEEE_F32BE) > 0)
        return SW_FLOAT32;
    SCOPED_ID half = make_half(H5Tget_order(stored));
    return H5Tequal(stored, half) > 0 ? SW_FLOAT16 : 0;
}

/* Other enumerations are read as their numbers. */
static sw_type enumeration_type(hid_t stored) {
    SCOPED_ID truth = make_bool();
    SCOPED_ID base = H5Tget_super(stored);
    return H5Tequal(stored, truth) > 0 ? SW_BOOL : integer_type(base);
}

static sw_type sequence_type(hid_t stored) {
    SCOPED_ID base = H5Tget_super(stored);
    return integer_type(base) == SW_UINT8 ? SW_BYTES : 0;
}

static sw_type part_type(hid_t compound, const char *name) {
    int index = H5Tget_member_index(compound, name);
    if (index < 0)
        return 0;
    SCOPED_ID part = H5Tget_member_type(compound, (unsigned)index);
    size_t end = H5Tget_member_offset(compound, (unsigned)index) + H5Tget_size(part);
    return end <= H5Tget_size(compound) ? float_type(part) : 0;
}

static sw_status compound_type(hid_t stored, element_type *element, sw_error *error) {
    static const char *const names[][2] = {
        {"r", "i"}, {"re", "im"}, {"real", "imag"}, {"freal", "fimg"}, {"dreal", "dimg"}};
    for (size_t i = 0; H5Tget_nmembers(stored) == 2 && i < sizeof names / sizeof *names; i++) {
        sw_type part = part_type(stored, names[i][0]);
        if (part < SW_FLOAT32 || part != part_type(stored, names[i][1]))
            continue;
        sw_type type = part == SW_FLOAT32 ? SW_COMPLEX64 : SW_COMPLEX128;
        return adopt(type, FORM_NUMBER, make_complex(type, names[i][0], names[i][1]), element,
                     error);
    }
    return FAIL(error, SW_E_UNSUPPORTED, "a compound type");
}

static sw_status string_type(hid_t stored, element_type *element, sw_error *error) {
    element_form form = H5Tis_variable_str(stored) > 0 ? FORM_TERMINATED : FORM_FIXED;
    TRY(adopt(SW_STRING, form, H5Tcopy(stored), element, error));
    element->padding = H5Tget_strpad(stored);
    return SW_OK;
}

static sw_status make_or_refuse(sw_type type, const char *what, element_type *element,
                                sw_error *error) {
    return type ? element_type_make(type, element, error)
                : FAIL(error, SW_E_UNSUPPORTED, "%s", what);
}

sw_status element_type_of(hid_t stored, element_type *element, sw_error *error) {
    CHECK(stored, "read a type");
    switch (H5Tget_class(stored)) {
    case H5T_INTEGER:
        return make_or_refuse(integer_type(stored), "integers of over 64 bits", element, error);
    case H5T_ENUM:
        return make_or_refuse(enumeration_type(stored), "integers of over 64 bits", element, error);
    case H5T_FLOAT:
        return make_or_refuse(float_type(stored), "floats that are not IEEE 16, 32 or 64 bits",
                              element, error);
    case H5T_VLEN:
        return make_or_refuse(sequence_type(stored), "variable-length sequences", element, error);
    case H5T_COMPOUND:
        return compound_type(stored, element, error);
    case H5T_STRING:
        return string_type(stored, element, error);
    case H5T_OPAQUE:
        return adopt(SW_BYTES, FORM_FIXED, H5Tcopy(stored), element, error);
    case H5T_REFERENCE:
        return FAIL(error, SW_E_UNSUPPORTED, "references");
    case H5T_ARRAY:
        return FAIL(error, SW_E_UNSUPPORTED, "an array type");
    case H5T_BITFIELD:
        return FAIL(error, SW_E_UNSUPPORTED, "bit fields");
    default:
        return FAIL(error, SW_E_UNSUPPORTED, "a class of type that has no counterpart");
    }
}

/* ---- Strings ---- */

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
