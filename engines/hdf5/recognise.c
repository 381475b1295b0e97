/* From a type in a file to the library's, and to the HDF5 type in which to read it. */
#include "types.h"

#define MOST_DEPTH 16

/* A type where it may be an array: within a compound or a sequence, or a whole element. */
typedef struct member {
    sw_field field;
    uint64_t shape[SW_MAX_FIELD_DIMS];
    hid_t id;
} member;

static void member_free(member *self) {
    release_id(&self->id);
}

typedef struct reading {
    dialect how;
    bool packs; /* leaves out the padding of compounds, as a sequence needs */
    int depth;
} reading;

static sw_status adopt(member *self, sw_type type, hid_t id, sw_error *error) {
    CHECK(id, "make a type");
    self->field.type = type;
    self->id = id;
    return SW_OK;
}

static sw_status make_or_refuse(member *self, sw_type type, const char *what, sw_error *error) {
    return type ? adopt(self, type, make_type(type), error)
                : FAIL(error, SW_E_UNSUPPORTED, "%s", what);
}

/* Takes the status of making one of the library's types. */
static sw_status within_limits(sw_status status, sw_error *error) {
    if (status != SW_E_ARGUMENT)
        return status;
    sw_error cause = *error;
    return FAIL(error, SW_E_UNSUPPORTED, "a type past a limit: %s", cause.message);
}

static sw_status fixed_type(const char *word, size_t length, sw_type *type, sw_error *error) {
    char name[48];
    (void)snprintf(name, sizeof name, "%s(%zu)", word, length);
    return within_limits(sw_type_named(name, type, error), error);
}

/* ---- Numbers. These give 0 for a type that is not theirs. ---- */

static sw_type by_size(hid_t stored, sw_type smallest) {
    size_t size = H5Tget_size(stored);
    if (size > 8 || (size_t)H5Tget_offset(stored) + H5Tget_precision(stored) > 8 * size)
        return 0;
    return smallest + (size > 1) + (size > 2) + (size > 4);
}

static sw_type integer_type(hid_t stored) {
    if (H5Tget_class(stored) != H5T_INTEGER)
        return 0;
    return by_size(stored, H5Tget_sign(stored) == H5T_SGN_NONE ? SW_UINT8 : SW_INT8);
}

/* The first of these that holds every value. */
static sw_type float_type(hid_t stored) {
    static const struct {
        sw_type type;
        size_t size, exponent, digits;
    } floats[] = {{SW_FLOAT16, 2, 5, 11},  {SW_BFLOAT16, 2, 8, 8},   {SW_FLOAT32, 4, 8, 24},
                  {SW_FLOAT64, 8, 11, 53}, {SW_FLOAT80, 16, 15, 64}, {SW_QUAD, 16, 15, 113}};
    size_t sign_at, exponent_at, exponent, mantissa_at, mantissa, size = H5Tget_size(stored);
    if (H5Tget_class(stored) != H5T_FLOAT || size > 16 ||
        H5Tget_fields(stored, &sign_at, &exponent_at, &exponent, &mantissa_at, &mantissa) < 0 ||
        exponent < 2 || exponent > 15 || sign_at >= 8 * size || exponent_at + exponent > 8 * size ||
        mantissa_at + mantissa > 8 * size)
        return 0;
    size_t digits = mantissa + (H5Tget_norm(stored) == H5T_NORM_IMPLIED);
    size_t bias = H5Tget_ebias(stored);
    for (size_t i = 0; i < sizeof floats / sizeof *floats; i++) {
        size_t most = ((size_t)1 << (floats[i].exponent - 1)) - 1;
        if (size <= floats[i].size && digits <= floats[i].digits && bias <= most &&
            ((size_t)1 << exponent) - 2 <= most + bias)
            return floats[i].type;
    }
    return 0;
}

static sw_type part_type(hid_t compound, const char *name) {
    int index = H5Tget_member_index(compound, name);
    if (index < 0)
        return 0;
    SCOPED_ID part = H5Tget_member_type(compound, (unsigned)index);
    size_t end = H5Tget_member_offset(compound, (unsigned)index) + H5Tget_size(part);
    return end <= H5Tget_size(compound) ? float_type(part) : 0;
}

static sw_type complex_of(sw_type part) {
    return part == SW_FLOAT32   ? SW_COMPLEX64
           : part == SW_FLOAT64 ? SW_COMPLEX128
           : part == SW_FLOAT80 ? SW_COMPLEX160
           : part == SW_QUAD    ? SW_COMPLEX_QUAD
                                : 0;
}

/* Leaves *self alone unless the compound is a complex number. */
static sw_status recognise_pair(hid_t stored, member *self, sw_error *error) {
    static const char *const names[][2] = {{"r", "i"},        {"re", "im"},
                                           {"real", "imag"},  {"freal", "fimg"},
                                           {"dreal", "dimg"}, {"ldreal", "ldimg"}};
    for (size_t i = 0; H5Tget_nmembers(stored) == 2 && i < sizeof names / sizeof *names; i++) {
        sw_type part = part_type(stored, names[i][0]), type = complex_of(part);
        if (type && part == part_type(stored, names[i][1]))
            return adopt(self, type, make_complex(type, names[i][0], names[i][1]), error);
    }
    return SW_OK;
}

/* HDF5 converts bit fields only to others, and PyTables keeps a bool in one. */
static sw_status recognise_bits(const reading *how, hid_t stored, member *self, sw_error *error) {
    const hid_t ids[] = {H5T_NATIVE_B8, H5T_NATIVE_B16, H5T_NATIVE_B32, H5T_NATIVE_B64};
    sw_type type = by_size(stored, SW_UINT8);
    if (!type)
        return FAIL(error, SW_E_UNSUPPORTED, "bit fields of over 64 bits");
    return adopt(self, type == SW_UINT8 && how->how.pytables ? SW_BOOL : type,
                 H5Tcopy(ids[type - SW_UINT8]), error);
}

/* Only PyTables writes times: seconds in 32 bits, or in 64 those above the microseconds. */
static herr_t convert_time(hid_t from, hid_t to, H5T_cdata_t *call, size_t count, size_t stride,
                           size_t background_stride, void *data, void *background, hid_t transfer) {
    (void)background_stride, (void)background, (void)transfer;
    if (call->command == H5T_CONV_FREE)
        return 0;
    size_t size = H5Tget_size(from);
    if (call->command == H5T_CONV_INIT) {
        call->need_bkg = H5T_BKG_NO;
        hid_t native = size == 4 ? H5T_NATIVE_INT32 : H5T_NATIVE_DOUBLE;
        return size == H5Tget_size(native) && H5Tequal(to, native) > 0 ? 0 : -1;
    }
    bool is_swapped = H5Tget_order(from) == H5T_ORDER_BE;
    for (char *at = data; count > 0; count--, at += stride ? stride : size) {
        uint64_t bits = 0;
        memcpy(&bits, at, size);
        bits = is_swapped ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
        double seconds = 1e-6 * (int32_t)bits + (int32_t)(bits >> 32);
        memcpy(at, size == 4 ? (void *)&bits : &seconds, size);
    }
    return 0;
}

static sw_status recognise_time(hid_t stored, member *self, sw_error *error) {
    size_t size = H5Tget_size(stored);
    TRY(make_or_refuse(self,
                       size == 4   ? SW_INT32
                       : size == 8 ? SW_FLOAT64
                                   : 0,
                       "times of neither 32 nor 64 bits", error));
    if (!H5Tfind(stored, self->id, &(H5T_cdata_t *){NULL}))
        CHECK(H5Tregister(H5T_PERS_SOFT, "stepwell time", stored, self->id, convert_time),
              "register a conversion");
    return SW_OK;
}

/* ---- Types with names in them ---- */

static void free_names(buffer *names) {
    for (size_t i = 0; i < names->size / sizeof(char *); i++)
        (void)H5free_memory(((char **)names->data)[i]);
    buffer_free(names);
}

/* The name lasts as long as `names`. */
static sw_status take_name(hid_t stored, unsigned index, buffer *names, const char **name,
                           sw_error *error) {
    TRY(buffer_reserve(names, names->size + sizeof *name, error));
    if (!(*name = H5Tget_member_name(stored, index)))
        return library_failure("read a type", error);
    return buffer_append(names, name, sizeof *name, error);
}

/* It is read as integers, since HDF5 would turn a value that has no name into another. */
static sw_status recognise_enum(hid_t stored, member *self, sw_error *error) {
    SCOPED(free_names) buffer names = {0};
    SCOPED(buffer_free) buffer labels = {0};
    SCOPED_ID truth = make_type(SW_BOOL);
    SCOPED_ID base = H5Tget_super(stored);
    if (H5Tequal(stored, truth) > 0)
        return adopt(self, SW_BOOL, take_id(&truth), error);
    TRY(make_or_refuse(self, integer_type(base), "integers of over 64 bits", error));
    sw_type number = sw_type_describe(self->field.type)->number;
    int count = H5Tget_nmembers(stored);
    for (int i = 0; i < count; i++) {
        sw_label label = {.value.type = number};
        TRY(take_name(stored, (unsigned)i, &names, &label.name, error));
        CHECK(H5Tget_member_value(stored, (unsigned)i, &label.value.as), "read a type");
        CHECK(H5Tconvert(base, number == SW_INT64 ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64, 1,
                         &label.value.as, NULL, H5P_DEFAULT),
              "read a type");
        TRY(buffer_append(&labels, &label, sizeof label, error));
    }
    return count <= 0 ? SW_OK
                      : within_limits(sw_enum_type(self->field.type, (sw_label *)labels.data,
                                                   (size_t)count, &self->field.type, error),
                                      error);
}

/* The type that h5py's tag stands for, or 0. */
static sw_type tagged_type(hid_t stored) {
    char *tag = H5Tget_tag(stored), name[64] = "";
    const char *code =
        tag && !strncmp(tag, NUMPY_TAG "<", sizeof NUMPY_TAG) ? tag + sizeof NUMPY_TAG : "";
    if (code[0] == 'U')
        (void)snprintf(name, sizeof name, "ucs4(%.20s)", code + 1);
    else if ((code[0] == 'M' || code[0] == 'm') && code[1] == '8')
        (void)snprintf(name, sizeof name, "%s64%.20s", code[0] == 'M' ? "datetime" : "timedelta",
                       code + 2);
    (void)H5free_memory(tag);
    sw_type type = 0;
    return name[0] && sw_type_named(name, &type, NULL) == SW_OK &&
                   sw_type_size(type) == H5Tget_size(stored)
               ? type
               : 0;
}

static sw_status recognise_opaque(hid_t stored, member *self, sw_error *error) {
    sw_type type = tagged_type(stored);
    if (!type)
        TRY(fixed_type("opaque", H5Tget_size(stored), &type, error));
    return adopt(self, type, H5Tcopy(stored), error);
}

static sw_status recognise_string(const reading *how, hid_t stored, member *self, sw_error *error) {
    TRY(adopt(self, how->how.bytes ? SW_BYTES : SW_STRING, H5Tcopy(stored), error));
    if (H5Tis_variable_str(stored) > 0)
        return SW_OK;
    CHECK(H5Tset_strpad(self->id, H5T_STR_NULLPAD), "make a type");
    return fixed_type("char", H5Tget_size(stored), &self->field.type, error);
}

/* ---- Types within types ---- */

static sw_status recognise(reading how, hid_t stored, member *self, sw_error *error);

/* NOLINTBEGIN(misc-no-recursion): recognise limits the depth */

static sw_status recognise_array(reading how, hid_t stored, member *self, sw_error *error) {
    hsize_t shape[H5S_MAX_RANK];
    int ndim = H5Tget_array_dims2(stored, shape);
    CHECK(ndim, "read a type");
    if (self->field.ndim + ndim > SW_MAX_FIELD_DIMS)
        return FAIL(error, SW_E_UNSUPPORTED, "an array type of over %d dimensions",
                    SW_MAX_FIELD_DIMS);
    for (int axis = 0; axis < ndim; axis++)
        self->shape[self->field.ndim++] = shape[axis];
    SCOPED_ID base = H5Tget_super(stored);
    TRY(recognise(how, base, self, error));
    if (count_elements(self->field.ndim, self->shape) >
        SW_MAX_ELEMENT / sw_type_size(self->field.type))
        return FAIL(error, SW_E_UNSUPPORTED, "an array type of over %zu bytes", SW_MAX_ELEMENT);
    SCOPED_ID item = take_id(&self->id);
    return adopt(self, self->field.type, H5Tarray_create2(item, (unsigned)ndim, shape), error);
}

static sw_status recognise_sequence(reading how, hid_t stored, member *self, sw_error *error) {
    SCOPED(member_free) member item = {0};
    SCOPED(buffer_free) buffer name = {0};
    SCOPED_ID base = H5Tget_super(stored);
    how.packs = true;
    TRY(recognise(how, base, &item, error));
    if (sw_parts_of(item.field.type)->span_bytes != sw_type_size(item.field.type))
        return FAIL(error, SW_E_UNSUPPORTED, "sequences of strings, sequences or long doubles");
    const char *inner = sw_type_name(item.field.type);
    TRY(buffer_resize(&name, strlen(inner) + 32 * (size_t)(SW_MAX_FIELD_DIMS + 1), error));
    char *end = stpcpy(stpcpy(name.data, "sequence<"), inner);
    for (int axis = 0; axis < item.field.ndim; axis++)
        end += snprintf(end, 32, "%c%" PRIu64, axis ? ',' : '[', item.shape[axis]);
    (void)stpcpy(end, item.field.ndim ? "]>" : ">");
    TRY(adopt(self, 0, H5Tvlen_create(item.id), error));
    return within_limits(sw_type_named(name.data, &self->field.type, error), error);
}

static void free_members(buffer *members) {
    for (size_t i = 0; i < members->size / sizeof(member); i++)
        member_free((member *)members->data + i);
    buffer_free(members);
}

/* The fields stay where they are, as h5py has them, unless one of them changes its size. */
static size_t lay_out(const reading *how, hid_t stored, sw_field *fields, size_t count) {
    bool moves = how->packs, has_text = false;
    for (size_t i = 0; i < count; i++) {
        SCOPED_ID own = H5Tget_member_type(stored, (unsigned)i);
        fields[i].offset = H5Tget_member_offset(stored, (unsigned)i);
        has_text |= holds_text(fields[i].type);
        moves |= has_text || size_of_field(&fields[i]) != H5Tget_size(own);
    }
    if (!moves)
        return H5Tget_size(stored);
    size_t end = 0, unit = has_text ? _Alignof(sw_string) : 1;
    for (size_t i = 0; i < count; i++) {
        fields[i].offset = holds_text(fields[i].type) ? divide_up(end, unit) * unit : end;
        end = fields[i].offset + size_of_field(&fields[i]);
    }
    return divide_up(end, unit) * unit;
}

static sw_status recognise_compound(reading how, hid_t stored, member *self, sw_error *error) {
    SCOPED(free_names) buffer names = {0};
    SCOPED(free_members) buffer members = {0};
    SCOPED(buffer_free) buffer list = {0};
    TRY(recognise_pair(stored, self, error));
    if (self->id)
        return SW_OK;
    int found = H5Tget_nmembers(stored);
    CHECK(found, "read a type");
    size_t count = (size_t)found;
    TRY(buffer_resize(&list, count * sizeof(sw_field), error));
    TRY(buffer_resize(&members, count * sizeof(member), error));
    member *all = memset(members.data, 0, members.size);
    sw_field *fields = (sw_field *)list.data;
    for (size_t i = 0; i < count; i++) {
        SCOPED_ID own = H5Tget_member_type(stored, (unsigned)i);
        TRY(recognise(how, own, &all[i], error));
        if (H5Tget_member_offset(stored, (unsigned)i) + H5Tget_size(own) > H5Tget_size(stored))
            return FAIL(error, SW_E_CORRUPT, "a field reaches past its compound type");
        fields[i] = all[i].field;
        TRY(take_name(stored, (unsigned)i, &names, &fields[i].name, error));
    }
    size_t size = lay_out(&how, stored, fields, count);
    TRY(within_limits(sw_record_type(fields, count, size, &self->field.type, error), error));
    CHECK(self->id = H5Tcreate(H5T_COMPOUND, size), "make a type");
    for (size_t i = 0; i < count; i++)
        CHECK(H5Tinsert(self->id, fields[i].name, fields[i].offset, all[i].id), "make a type");
    return SW_OK;
}

#if H5_VERSION_GE(2, 0, 0)
static sw_status recognise_complex(hid_t stored, member *self, sw_error *error) {
    SCOPED_ID base = H5Tget_super(stored);
    sw_type type = complex_of(float_type(base));
    if (!type)
        return FAIL(error, SW_E_UNSUPPORTED, "complex numbers of 16-bit floats");
    SCOPED_ID part = make_type(float_type(base));
    return adopt(self, type, H5Tcomplex_create(part), error);
}
#endif

static sw_status recognise(reading how, hid_t stored, member *self, sw_error *error) {
    CHECK(stored, "read a type");
    self->field.shape = self->shape;
    if (how.depth++ > MOST_DEPTH)
        return FAIL(error, SW_E_UNSUPPORTED, "types that nest over %d deep", MOST_DEPTH);
    switch (H5Tget_class(stored)) {
    case H5T_INTEGER:
        return make_or_refuse(self, integer_type(stored), "integers of over 64 bits", error);
    case H5T_FLOAT:
        return make_or_refuse(self, float_type(stored), "floats that no IEEE type holds", error);
    case H5T_BITFIELD:
        return recognise_bits(&how, stored, self, error);
    case H5T_TIME:
        return recognise_time(stored, self, error);
    case H5T_ENUM:
        return recognise_enum(stored, self, error);
    case H5T_OPAQUE:
        return recognise_opaque(stored, self, error);
    case H5T_STRING:
        return recognise_string(&how, stored, self, error);
    case H5T_ARRAY:
        return recognise_array(how, stored, self, error);
    case H5T_VLEN:
        return recognise_sequence(how, stored, self, error);
    case H5T_COMPOUND:
        return recognise_compound(how, stored, self, error);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
        return recognise_complex(stored, self, error);
#endif
    case H5T_REFERENCE:
        return FAIL(error, SW_E_UNSUPPORTED, "references");
    default:
        return FAIL(error, SW_E_UNSUPPORTED, "a class of type that has no counterpart");
    }
}

/* NOLINTEND(misc-no-recursion) */

/* ---- Whole elements ---- */

/* Outside records, a fixed length means nothing to the reader. But netCDF's users know an array of
 * characters as such. */
static bool is_lone_text(hid_t stored, dialect how) {
    H5T_class_t class = H5Tget_class(stored);
    return class == H5T_STRING ? !(how.netcdf && H5Tget_size(stored) == 1)
                               : class == H5T_OPAQUE && !tagged_type(stored);
}

sw_status element_type_of(hid_t stored, dialect how, element_type *element, sw_error *error) {
    SCOPED(member_free) member found = {0};
    element_type own = {.padding = H5T_STR_ERROR};
    CHECK(stored, "read a type");
    if (is_lone_text(stored, how)) {
        bool is_string = H5Tget_class(stored) == H5T_STRING;
        TRY(adopt(&found, is_string && !how.bytes ? SW_STRING : SW_BYTES, H5Tcopy(stored), error));
        own.form = is_string && H5Tis_variable_str(stored) > 0 ? FORM_TERMINATED : FORM_FIXED;
        own.padding = is_string ? H5Tget_strpad(stored) : H5T_STR_ERROR;
    } else {
        TRY(recognise((reading){.how = how}, stored, &found, error));
        own.is_array = found.field.ndim > 0;
        own.form = !holds_text(found.field.type)                ? FORM_NUMBER
                   : is_text(found.field.type) && !own.is_array ? FORM_SEQUENCE
                                                                : FORM_RECORD;
    }
    own.type = found.field.type;
    if (own.form == FORM_SEQUENCE && !how.netcdf &&
        !strcmp(sw_type_name(own.type), "sequence<uint8>"))
        own.type = SW_BYTES;
    found.field.name = ARRAY_FIELD;
    if (own.is_array)
        TRY(within_limits(
            sw_record_type(&found.field, 1, size_of_field(&found.field), &own.type, error), error));
    own.size = H5Tget_size(found.id);
    own.id = take_id(&found.id);
    *element = own;
    return SW_OK;
}
