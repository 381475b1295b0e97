#include "types.h"

/* The makers give a negative identifier if any of their calls fails. */

static hid_t make_bool(void) {
    SCOPED_ID id = H5Tenum_create(H5T_NATIVE_INT8);
    bool made = H5Tenum_insert(id, "FALSE", &(int8_t){0}) >= 0 &&
                H5Tenum_insert(id, "TRUE", &(int8_t){1}) >= 0;
    return made ? take_id(&id) : -1;
}

static hid_t make_float(size_t size, size_t exponent, size_t mantissa, H5T_norm_t norm) {
    SCOPED_ID id = H5Tcopy(H5T_IEEE_F64LE);
    bool made = H5Tset_size(id, 16) >= 0 && H5Tset_precision(id, 128) >= 0 &&
                H5Tset_fields(id, exponent + mantissa, mantissa, exponent, 0, mantissa) >= 0 &&
                H5Tset_precision(id, exponent + mantissa + 1) >= 0 && H5Tset_size(id, size) >= 0 &&
                H5Tset_ebias(id, ((size_t)1 << (exponent - 1)) - 1) >= 0 &&
                H5Tset_norm(id, norm) >= 0;
    return made ? take_id(&id) : -1;
}

static hid_t make_string(size_t size) {
    SCOPED_ID id = H5Tcopy(H5T_C_S1);
    bool made = H5Tset_size(id, size) >= 0 &&
                (size == H5T_VARIABLE ? H5Tset_cset(id, H5T_CSET_UTF8)
                                      : H5Tset_strpad(id, H5T_STR_NULLPAD)) >= 0;
    return made ? take_id(&id) : -1;
}

static hid_t make_opaque(const sw_type_info *type) {
    char tag[64] = "";
    if (type->kind == SW_KIND_UCS4)
        (void)snprintf(tag, sizeof tag, NUMPY_TAG "<U%zu", type->size / sizeof(uint32_t));
    else if (type->unit)
        (void)snprintf(tag, sizeof tag, NUMPY_TAG "<%c8%s",
                       type->kind == SW_KIND_DATETIME ? 'M' : 'm',
                       type->name + strcspn(type->name, "["));
    SCOPED_ID id = H5Tcreate(H5T_OPAQUE, type->size);
    return H5Tset_tag(id, tag) >= 0 ? take_id(&id) : -1;
}

hid_t make_array(hid_t item, const sw_field *field) {
    hsize_t shape[SW_MAX_FIELD_DIMS];
    for (int axis = 0; axis < field->ndim; axis++)
        shape[axis] = field->shape[axis];
    return field->ndim ? H5Tarray_create2(item, (unsigned)field->ndim, shape) : H5Tcopy(item);
}

/* NOLINTBEGIN(misc-no-recursion): types nest only so deep */

hid_t make_complex(sw_type type, const char *real, const char *imaginary) {
    size_t size = sw_type_size(type);
    SCOPED_ID part = make_type(sw_type_describe(type)->base);
    SCOPED_ID id = H5Tcreate(H5T_COMPOUND, size);
    bool made = H5Tinsert(id, real, 0, part) >= 0 && H5Tinsert(id, imaginary, size / 2, part) >= 0;
    return made ? take_id(&id) : -1;
}

static hid_t make_field(const sw_field *field) {
    SCOPED_ID item = make_type(field->type);
    return make_array(item, field);
}

static hid_t make_enum(const sw_type_info *type) {
    SCOPED_ID base = make_type(type->base);
    SCOPED_ID id = H5Tenum_create(base);
    for (size_t i = 0; i < type->label_count; i++)
        if (H5Tenum_insert(id, type->labels[i].name, &type->labels[i].value.as) < 0)
            return -1;
    return take_id(&id);
}

static hid_t make_record(const sw_type_info *type) {
    SCOPED_ID id = H5Tcreate(H5T_COMPOUND, type->size);
    for (const sw_field *field = type->fields; field < type->fields + type->field_count; field++) {
        SCOPED_ID member = make_field(field);
        if (H5Tinsert(id, field->name, field->offset, member) < 0)
            return -1;
    }
    return take_id(&id);
}

static hid_t make_named(const sw_type_info *type) {
    SCOPED_ID item = type->kind == SW_KIND_SEQUENCE ? make_field(type->fields) : 0;
    return item                           ? H5Tvlen_create(item)
           : type->kind == SW_KIND_RECORD ? make_record(type)
           : type->kind == SW_KIND_ENUM   ? make_enum(type)
           : type->kind == SW_KIND_CHAR   ? make_string(type->size)
                                          : make_opaque(type);
}

hid_t make_type(sw_type type) {
    const hid_t predefined[] = {
        [SW_INT8] = H5T_NATIVE_INT8,     [SW_INT16] = H5T_NATIVE_INT16,
        [SW_INT32] = H5T_NATIVE_INT32,   [SW_INT64] = H5T_NATIVE_INT64,
        [SW_UINT8] = H5T_NATIVE_UINT8,   [SW_UINT16] = H5T_NATIVE_UINT16,
        [SW_UINT32] = H5T_NATIVE_UINT32, [SW_UINT64] = H5T_NATIVE_UINT64,
        [SW_FLOAT32] = H5T_NATIVE_FLOAT, [SW_FLOAT64] = H5T_NATIVE_DOUBLE,
    };
    if (kind_of(type) == SW_KIND_COMPLEX)
        return make_complex(type, "r", "i");
    switch (type) {
    case SW_BOOL:
        return make_bool();
    case SW_FLOAT16:
        return make_float(2, 5, 10, H5T_NORM_IMPLIED);
    case SW_BFLOAT16:
        return make_float(2, 8, 7, H5T_NORM_IMPLIED);
    case SW_FLOAT80:
        return make_float(16, 15, 64, H5T_NORM_NONE);
    case SW_QUAD:
        return make_float(16, 15, 112, H5T_NORM_IMPLIED);
    case SW_STRING:
        return make_string(H5T_VARIABLE);
    case SW_BYTES:
        return H5Tvlen_create(H5T_NATIVE_UINT8);
    default:
        return is_named(type) ? make_named(sw_type_describe(type)) : H5Tcopy(predefined[type]);
    }
}

/* No less than what the type takes in a file: each has a head of 8 bytes, and then its details. */
static size_t encoded_size(sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    size_t size = 8;
    for (size_t i = 0; i < info->label_count; i++)
        size += strlen(info->labels[i].name) + 1 + info->size;
    for (size_t i = 0; i < info->field_count; i++) {
        const sw_field *field = &info->fields[i];
        size += field->name ? strlen(field->name) + 4 : 0;
        size += (field->ndim ? 9 + 4 * (size_t)field->ndim : 0) + encoded_size(field->type);
    }
    return size + (info->field_count               ? 0
                   : info->kind == SW_KIND_INTEGER ? 4
                   : info->kind == SW_KIND_FLOAT   ? 12
                                                   : 48);
}

/* NOLINTEND(misc-no-recursion) */

/* HDF5 keeps that size in 16 bits, and for an attribute lets it wrap around. */
sw_status check_type_fits(sw_type type, sw_error *error) {
    return !is_named(type) || encoded_size(type) <= 65000
               ? SW_OK
               : FAIL(error, SW_E_UNSUPPORTED,
                      "HDF5 describes a type in at most 64 KiB; give it fewer or shorter names");
}

sw_status element_type_make(sw_type type, element_type *element, sw_error *error) {
    element_form form = type == SW_STRING  ? FORM_TERMINATED
                        : is_text(type)    ? FORM_SEQUENCE
                        : holds_text(type) ? FORM_RECORD
                                           : FORM_NUMBER;
    hid_t id = make_type(type);
    CHECK(id, "make a type");
    *element = (element_type){type, form, id, H5Tget_size(id), H5T_STR_ERROR, false};
    return SW_OK;
}

void element_type_free(element_type *element) {
    release_id(&element->id);
}
