#include "api/checks.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "attributes/list.h"
#include "base/types.h"
#include "base/view.h"

#define LARGEST_STRUCT 4096

sw_status swi_check_sized(const void *given, const char *type, sw_error *error) {
    size_t size = *(const size_t *)given;
    if (size >= sizeof(size_t) && size <= LARGEST_STRUCT)
        return SW_OK;
    return SW_FAIL(error, SW_E_ARGUMENT, "struct_size is not set; start the %s with SW_SIZED(%s)",
                   type, type);
}

void swi_write_sized(void *given, const void *found, size_t size) {
    size_t given_size = *(const size_t *)given;
    memset(given, 0, given_size);
    memcpy(given, found, swi_min(size, given_size));
    *(size_t *)given = given_size;
}

sw_status swi_read_sized(const void *given, void *copy, size_t size, const char *type,
                         sw_error *error) {
    size_t given_size = given ? *(const size_t *)given : 0;
    if (given_size == size) {
        memcpy(copy, given, size);
        return SW_OK;
    }
    memset(copy, 0, size);
    if (!given)
        return SW_OK;
    SW_TRY(swi_check_sized(given, type, error));
    for (size_t at = size; at < given_size; at++)
        if (((const char *)given)[at] != 0)
            return SW_FAIL(error, SW_E_UNSUPPORTED, "the %s uses members from a later release",
                           type);
    memcpy(copy, given, swi_min(size, given_size));
    return SW_OK;
}

sw_status swi_check_name(const char *what, const char *name, sw_string *checked, sw_error *error) {
    *checked = (sw_string){name, name ? strnlen(name, SW_MAX_NAME + 1) : 0};
    if (checked->size == 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "the %s's name is empty", what);
    if (checked->size > SW_MAX_NAME)
        return SW_FAIL(error, SW_E_ARGUMENT, "the %s's name is longer than %d bytes", what,
                       SW_MAX_NAME);
    if (!sw_utf8_valid(name, checked->size))
        return SW_FAIL(error, SW_E_ARGUMENT, "the %s's name is not valid UTF-8", what);
    return SW_OK;
}

sw_status swi_check_type(sw_type type, sw_error *error) {
    return sw_type_size(type) ? SW_OK
                              : SW_FAIL(error, SW_E_ARGUMENT, "%d is not a type", (int)type);
}

sw_status swi_check_same_type(sw_type given, sw_type expected, sw_error *error) {
    if (given == expected)
        return SW_OK;
    return SW_FAIL(error, SW_E_TYPE, "its type is %s, but the buffer's is %s",
                   swi_type_label(expected).text, swi_type_label(given).text);
}

sw_status swi_check_shape(int ndim, const uint64_t *dims, sw_type type, uint64_t *elements,
                          sw_error *error) {
    int most = SW_MAX_DIMS - (swi_is_named(type) ? sw_parts_of(type)->ndim : 0);
    if (ndim < 0 || ndim > most)
        return SW_FAIL(error, SW_E_ARGUMENT, "it has %d dimensions, and the limit is 0 to %d", ndim,
                       most);
    if (ndim > 0 && !dims)
        return SW_FAIL(error, SW_E_ARGUMENT, "it has %d dimensions, but its shape is null", ndim);
    if (!swi_count_elements(ndim, dims, sw_type_size(type), elements))
        return SW_FAIL(error, SW_E_ARGUMENT, "shape %s is too large: it takes 2^63 bytes or more",
                       swi_format_dims(ndim, dims).text);
    return SW_OK;
}

static sw_status check_string(sw_type type, sw_string string, uint64_t index, sw_error *error) {
    if (string.size > 0 && (!string.data || string.size > INT64_MAX))
        return SW_FAIL(error, SW_E_ARGUMENT, "string %" PRIu64 " is null or has no possible size",
                       index);
    if (swi_suits_text(type, string))
        return SW_OK;
    if (type == SW_STRING)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "string %" PRIu64 " is not valid UTF-8; the bytes type takes any bytes",
                       index);
    return SW_FAIL(error, SW_E_ARGUMENT, "the %zu bytes of element %" PRIu64 " are no whole %s",
                   string.size, index, swi_type_label(type).text);
}

sw_status swi_check_strings(sw_type type, const sw_view *view, sw_error *error) {
    if (!swi_holds_text(type))
        return SW_OK;
    const sw_parts *parts = sw_parts_of(type);
    for (uint64_t i = 0; i < view->elements; i++) {
        const char *element = sw_view_element(view, i);
        for (size_t k = 0; k < parts->string_count; k++) {
            sw_string string;
            memcpy(&string, element + parts->strings[k].offset, sizeof string);
            SW_TRY(check_string(parts->strings[k].type, string, i, error));
        }
    }
    return SW_OK;
}

static sw_view dense_view(sw_type type, const void *data, uint64_t elements) {
    return (sw_view){
        .data = data, .element_size = sw_type_size(type), .elements = elements, .contiguous = true};
}

sw_status swi_check_fill(sw_type type, const void *fill, size_t size, sw_error *error) {
    if (!fill)
        return SW_OK;
    if (size != sw_type_size(type))
        return SW_FAIL(error, SW_E_ARGUMENT, "the fill value has %zu bytes, but one %s takes %zu",
                       size, swi_type_label(type).text, sw_type_size(type));
    if (swi_holds_text(type) && !swi_is_text(type))
        return SW_FAIL(error, SW_E_ARGUMENT, "a record that holds strings takes no fill value");
    if ((swi_is_text(type) ? ((const sw_string *)fill)->size : size) > SW_MAX_FILL)
        return SW_FAIL(error, SW_E_ARGUMENT, "the fill value is longer than %d bytes", SW_MAX_FILL);
    sw_view view = dense_view(type, fill, 1);
    return swi_check_strings(type, &view, error);
}

static sw_status check_value(const sw_attribute *attribute, sw_error *error) {
    uint64_t elements;
    SW_TRY(swi_check_type(attribute->type, error));
    SW_TRY(swi_check_shape(attribute->ndim, attribute->shape, attribute->type, &elements, error));
    sw_view view = dense_view(attribute->type, attribute->data, elements);
    size_t size = attribute->data ? attribute->size : 0;
    if (size != elements * view.element_size)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "%s of shape %s takes %" PRIu64 " bytes, but the buffer has %zu",
                       swi_type_label(attribute->type).text,
                       swi_format_dims(attribute->ndim, attribute->shape).text,
                       elements * view.element_size, size);
    if (size != attribute->size)
        return SW_FAIL(error, SW_E_ARGUMENT, "the buffer is null");
    if (swi_attribute_weight(attribute) > SW_MAX_ATTRIBUTE_BYTES)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "it exceeds the limit of %zu bytes; store it as a variable",
                       SW_MAX_ATTRIBUTE_BYTES);
    return swi_check_strings(attribute->type, &view, error);
}

sw_status swi_check_attribute(const sw_attribute *attribute, sw_error *error) {
    sw_string name;
    SW_TRY(swi_check_name("attribute", attribute->name, &name, error));
    if (check_value(attribute, error) != SW_OK)
        return swi_add_context(error, "attribute %s", swi_quote(attribute->name).text);
    return SW_OK;
}

static bool is_number(sw_number number) {
    return number.type == SW_INT64 || number.type == SW_UINT64 ||
           (number.type == SW_FLOAT64 && !isnan(number.as.float64));
}

sw_status swi_check_range(const sw_range *range, sw_error *error) {
    if (!range->known || !is_number(range->min) || !is_number(range->max))
        return SW_FAIL(
            error, SW_E_ARGUMENT,
            "the range must be known, with int64, uint64 or float64 ends that are not NaN");
    if (!swi_ranges_meet(range, range))
        return SW_FAIL(error, SW_E_ARGUMENT, "the range's min is above its max");
    return SW_OK;
}

sw_status swi_report(sw_status status, const sw_error *cause, const char *path, uint64_t step,
                     const char *name, sw_error *error) {
    if (status == SW_OK || !error)
        return status;
    char at_step[32] = "";
    char at_rank[32] = "";
    if (step != SW_NEWEST)
        (void)snprintf(at_step, sizeof at_step, ", step %" PRIu64, step);
    if (cause->rank >= 0)
        (void)snprintf(at_rank, sizeof at_rank, ", rank %d", cause->rank);
    *error = *cause;
    error->status = status;
    if (!path)
        return status;
    return swi_add_context(error, "dataset %s%s%s%s%s", swi_quote(path).text, at_step,
                           name ? ", variable " : "", name ? swi_quote(name).text : "", at_rank);
}
