/* A program's data: its type, its shape, and where its elements lie. */
#include <inttypes.h>
#include <string.h>

#include "binding.h"

#define KIND(type, kind) (CFI_type_##type + ((kind) << CFI_type_kind_shift))

static sw_type type_of(swf_argument data) {
    switch (data->type) {
    case KIND(Integer, 1):
        return SW_INT8;
    case KIND(Integer, 2):
        return SW_INT16;
    case KIND(Integer, 4):
        return SW_INT32;
    case KIND(Integer, 8):
        return SW_INT64;
    case KIND(Real, 4):
        return SW_FLOAT32;
    case KIND(Real, 8):
        return SW_FLOAT64;
    case KIND(Real, 10):
        return SW_FLOAT80;
    case KIND(Complex, 4):
        return SW_COMPLEX64;
    case KIND(Complex, 8):
        return SW_COMPLEX128;
    case KIND(Complex, 10):
        return SW_COMPLEX160;
#if LDBL_MANT_DIG != 106 /* There, kind 16 is a pair of doubles. */
    case KIND(Real, 16):
        return SW_QUAD;
    case KIND(Complex, 16):
        return SW_COMPLEX_QUAD;
#endif
    case KIND(Character, 1):
        return SW_STRING;
    default:
        return (data->type & CFI_type_mask) == CFI_type_Logical ? SW_BOOL : 0;
    }
}

static sw_status refuse_type(void) {
    return SWF_FAIL(SW_E_TYPE, "the buffer must be integer (of up to 64 bits), real, complex, "
                               "logical or default character; of a derived type, give one "
                               "component, and of a class, select the type");
}

/* Of a logical's bytes, the one that is 0 or 1. The others are 0. */
static size_t value_byte(const swf_buffer *buffer) {
    return buffer->type == SW_BOOL && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? buffer->length - 1
                                                                             : 0;
}

static sw_status take_count(swf_argument count, swf_buffer *buffer) {
    const swf_buffer given = *buffer;
    SW_TRY(swf_lengths("count", count, 0, &buffer->count));
    for (int from = 0, to = 0; from < given.count.ndim || to < buffer->count.ndim;) {
        bool has_from = from < given.count.ndim, has_to = to < buffer->count.ndim;
        if (has_from && has_to && given.count.at[from] == buffer->count.at[to])
            buffer->strides[to++] = given.strides[from++];
        else if (has_from && given.count.at[from] == 1)
            from++;
        else if (has_to && buffer->count.at[to] == 1)
            buffer->strides[to++] = 0;
        else
            return SWF_FAIL(SW_E_ARGUMENT, "count is %s, but the buffer's shape is %s",
                            swf_show(buffer->count.ndim, buffer->count.at, 0).text,
                            swf_show(given.count.ndim, given.count.at, 0).text);
    }
    return SW_OK;
}

sw_status swf_buffer_of(swf_argument data, swf_argument count, swf_buffer *buffer) {
    buffer->type = type_of(data);
    if (!buffer->type)
        return refuse_type();
    buffer->first = data->base_addr;
    buffer->length = data->elem_len;
    buffer->count.ndim = (unsigned char)data->rank;
    buffer->elements = 1;
    for (int axis = 0; axis < data->rank; axis++) {
        const CFI_dim_t *dim = &data->dim[data->rank - 1 - axis];
        if (axis == 0 && dim->extent == -1)
            return SWF_FAIL(SW_E_ARGUMENT,
                            "the buffer has an assumed size, or its last upper bound is 2 below "
                            "the lower; give a section such as a(:, 1:n), with n at least 0");
        buffer->count.at[axis] = dim->extent > 0 ? (uint64_t)dim->extent : 0;
        buffer->strides[axis] = dim->sm;
        buffer->elements *= buffer->count.at[axis];
    }
    if (!buffer->first && buffer->elements > 0)
        return SWF_FAIL(SW_E_ARGUMENT, "the buffer is not allocated");
    return count ? take_count(count, buffer) : SW_OK;
}

/* The type in which the library gives the elements of a stored type. */
static sw_type plain_type(sw_type stored) {
    const sw_type_info *info = sw_type_describe(stored);
    return info->kind == SW_KIND_STRING || info->kind == SW_KIND_CHAR ? SW_STRING
           : info->kind == SW_KIND_ENUM                               ? info->base
                                                                      : stored;
}

static bool is_unsigned(sw_type type) {
    return type >= SW_UINT8 && type <= SW_UINT64;
}

sw_status swf_check_type(swf_argument data, sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    if (!type_of(data))
        return refuse_type();
    sw_type plain = plain_type(type);
    if (type_of(data) == (is_unsigned(plain) ? plain - SW_UINT8 + SW_INT8 : plain))
        return SW_OK;
    return SWF_FAIL(
        SW_E_TYPE, "its type is %s, but the buffer's is %s%s",
        info->kind < SW_KIND_SEQUENCE ? info->name : sw_quote(info->name, strlen(info->name)).text,
        sw_type_name(type_of(data)),
        info->kind == SW_KIND_RECORD ? "; choose one field of a variable with field=" : "");
}

sw_status swf_check_rank(const swf_buffer *buffer, int ndim) {
    if (buffer->count.ndim == ndim)
        return SW_OK;
    return SWF_FAIL(SW_E_ARGUMENT, "it has %d dimensions, but the buffer has %d", ndim,
                    buffer->count.ndim);
}

sw_status swf_check_shape(const swf_buffer *buffer, int ndim, const uint64_t *shape) {
    SW_TRY(swf_check_rank(buffer, ndim));
    for (int axis = 0; axis < ndim; axis++)
        if (buffer->count.at[axis] != shape[axis])
            return SWF_FAIL(SW_E_ARGUMENT, "the whole of it has shape %s, but the buffer has %s",
                            swf_show(ndim, shape, 0).text,
                            swf_show(ndim, buffer->count.at, 0).text);
    return SW_OK;
}

void swf_reverse(swf_buffer *buffer) {
    if (buffer->count.ndim != 1 || buffer->elements == 0)
        return;
    buffer->first += buffer->strides[0] * (int64_t)(buffer->elements - 1);
    buffer->strides[0] = -buffer->strides[0];
}

swf_span swf_span_of(const swf_buffer *buffer) {
    if (buffer->elements == 0)
        return (swf_span){0};
    int64_t size = buffer->type == SW_BOOL ? 1 : (int64_t)buffer->length;
    int64_t below = 0, above = size;
    bool dense = true;
    for (int axis = buffer->count.ndim - 1; axis >= 0; axis--) {
        int64_t reach = buffer->strides[axis] * (int64_t)(buffer->count.at[axis] - 1);
        dense &= reach == 0 || buffer->strides[axis] == above;
        *(reach < 0 ? &below : &above) += reach;
    }
    return (swf_span){buffer->first + value_byte(buffer) + below, (size_t)(above - below),
                      dense ? NULL : buffer->strides, (uint64_t)-below};
}

/* Visits a buffer's elements in Fortran's order, and then returns to the first. */
typedef struct cursor {
    const swf_buffer *buffer;
    int64_t offset;
    uint64_t index[CFI_MAX_RANK];
} cursor;

static char *next_element(cursor *self) {
    const swf_buffer *buffer = self->buffer;
    char *element = buffer->first + self->offset;
    for (int axis = buffer->count.ndim - 1; axis >= 0; axis--) {
        self->offset += buffer->strides[axis];
        if (++self->index[axis] < buffer->count.at[axis])
            break;
        self->offset -= buffer->strides[axis] * (int64_t)self->index[axis];
        self->index[axis] = 0;
    }
    return element;
}

static bool is_negative(const char *integer, size_t size) {
    return (integer[__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0 : size - 1] & 0x80) != 0;
}

sw_status swf_check_signs(const swf_buffer *buffer, sw_type type) {
    if (!is_unsigned(plain_type(type)))
        return SW_OK;
    cursor at = {.buffer = buffer};
    for (uint64_t i = 0; i < buffer->elements; i++)
        if (is_negative(next_element(&at), buffer->length))
            return SWF_FAIL(SW_E_TYPE,
                            "its type is %s, and value %" PRIu64
                            " of those read is too large for the buffer's %s",
                            sw_type_name(plain_type(type)), i + 1, sw_type_name(buffer->type));
    return SW_OK;
}

sw_status swf_pack(const swf_buffer *buffer, swf_scratch *packed) {
    size_t size = sw_type_size(buffer->type);
    SW_TRY(swf_reserve(packed, buffer->elements, size));
    cursor from = {.buffer = buffer};
    for (uint64_t i = 0; i < buffer->elements; i++) {
        const char *element = next_element(&from);
        if (buffer->type == SW_STRING)
            ((sw_string *)packed->data)[i] = swf_trim(element, buffer->length);
        else
            memcpy((char *)packed->data + i * size, element + value_byte(buffer), size);
    }
    return SW_OK;
}

static void set_logical(const swf_buffer *buffer, char *element, bool value) {
    memset(element, 0, buffer->length);
    element[value_byte(buffer)] = (char)value;
}

sw_status swf_unpack(const void *packed, const swf_buffer *buffer) {
    cursor to = {.buffer = buffer};
    for (uint64_t i = 0; i < buffer->elements; i++) {
        char *element = next_element(&to);
        if (buffer->type == SW_STRING) {
            const sw_string *stored = (const sw_string *)packed + i;
            sw_string text = swf_trim(stored->data, stored->size);
            if (text.size > buffer->length)
                return SWF_FAIL(SW_E_ARGUMENT,
                                "string %" PRIu64 " has length %zu, but the buffer's is %zu", i + 1,
                                text.size, buffer->length);
            memset(mempcpy(element, text.data, text.size), ' ', buffer->length - text.size);
        } else if (buffer->type == SW_BOOL) {
            set_logical(buffer, element, ((const char *)packed)[i]);
        } else {
            memcpy(element, (const char *)packed + i * buffer->length, buffer->length);
        }
    }
    return SW_OK;
}

sw_status swf_fill(swf_argument given, sw_type type, swf_scratch *fill) {
    swf_buffer buffer;
    if (!given)
        return SW_OK;
    if (given->rank != 0 || !given->base_addr || type_of(given) != type)
        return SWF_FAIL(SW_E_TYPE, "fill must be one %s", sw_type_name(type));
    SW_TRY(swf_buffer_of(given, NULL, &buffer));
    return swf_pack(&buffer, fill);
}

/* The library takes no negative strides for a read, and stores a logical in one byte. So it reads
 * into the same elements in rising order, and they are then widened and swapped in place. */
sw_status swf_get(const sw_array *array, sw_selection selection, const swf_buffer *buffer) {
    sw_type type = plain_type(sw_array_describe(array)->type);
    if (is_unsigned(type) && selection.fill && is_negative(selection.fill, buffer->length))
        return SWF_FAIL(SW_E_ARGUMENT, "its type is %s, so fill cannot be negative",
                        sw_type_name(type));
    swf_buffer rising = *buffer;
    for (int axis = 0; axis < buffer->count.ndim && buffer->elements > 0; axis++)
        if (buffer->strides[axis] < 0) {
            rising.first += buffer->strides[axis] * (int64_t)(buffer->count.at[axis] - 1);
            rising.strides[axis] = -buffer->strides[axis];
        }
    swf_span span = swf_span_of(&rising);
    selection.memory_strides = span.strides;
    SW_TRY(sw_get(array, &selection, type, span.data, span.size, swf_error()));

    cursor read = {.buffer = &rising}, wanted = {.buffer = buffer};
    for (uint64_t i = 0; buffer->type == SW_BOOL && i < buffer->elements; i++) {
        char *element = next_element(&read);
        set_logical(buffer, element, element[value_byte(buffer)]);
    }
    for (uint64_t i = 0; rising.first != buffer->first && i < buffer->elements; i++) {
        char *one = next_element(&read), *other = next_element(&wanted), held[32];
        if (one < other) {
            memcpy(held, one, buffer->length);
            memcpy(one, other, buffer->length);
            memcpy(other, held, buffer->length);
        }
    }
    return swf_check_signs(buffer, type);
}
