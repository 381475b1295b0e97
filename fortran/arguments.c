/* The arguments that are not data: text, integers of any kind, and allocatable results. */
#include <inttypes.h>
#include <string.h>

#include "binding.h"

sw_string swf_trim(const char *text, size_t size) {
    while (size >= 8 && memcmp(text + size - 8, "        ", 8) == 0)
        size -= 8;
    while (size > 0 && text[size - 1] == ' ')
        size--;
    return (sw_string){size > 0 ? text : "", size};
}

static bool is_text(swf_argument given) {
    return given->type == CFI_type_char && given->rank == 0 &&
           (given->base_addr || given->elem_len == 0);
}

sw_string swf_text_view(swf_argument given) {
    return given && is_text(given) ? swf_trim(given->base_addr, given->elem_len)
                                   : (sw_string){"", 0};
}

sw_status swf_reserve(swf_scratch *scratch, uint64_t count, size_t size) {
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes))
        scratch->data = bytes <= sizeof scratch->small ? scratch->small : malloc(bytes);
    return scratch->data ? SW_OK : SWF_NO_MEMORY();
}

sw_status swf_text(const char *what, swf_argument given, swf_scratch *text) {
    if (!given)
        return SW_OK;
    if (!is_text(given))
        return SWF_FAIL(SW_E_ARGUMENT, "%s must be one character string", what);
    sw_string trimmed = swf_text_view(given);
    if (memchr(trimmed.data, '\0', trimmed.size))
        return SWF_FAIL(SW_E_ARGUMENT, "%s holds a null character", what);
    SW_TRY(swf_reserve(text, trimmed.size + 1, 1));
    *(char *)mempcpy(text->data, trimmed.data, trimmed.size) = '\0';
    return SW_OK;
}

sw_status swf_setting(const char *what, swf_argument given, swf_scratch *text) {
    bool is_blank = !given || (is_text(given) && swf_text_view(given).size == 0);
    return is_blank ? SW_OK : swf_text(what, given, text);
}

static bool is_integer(swf_argument given) {
    return (given->type & CFI_type_mask) == CFI_type_Integer && given->elem_len <= sizeof(int64_t);
}

static int64_t integer_at(const void *at, size_t size) {
    return size == 4   ? *(const int32_t *)at
           : size == 8 ? *(const int64_t *)at
           : size == 2 ? *(const int16_t *)at
                       : *(const int8_t *)at;
}

static sw_status check_one_integer(const char *what, swf_argument given) {
    if (is_integer(given) && given->rank == 0 && given->base_addr)
        return SW_OK;
    return SWF_FAIL(SW_E_ARGUMENT, "%s must be one integer", what);
}

sw_status swf_unsigned(const char *what, swf_argument given, uint64_t *value) {
    if (!given)
        return SW_OK;
    SW_TRY(check_one_integer(what, given));
    int64_t number = integer_at(given->base_addr, given->elem_len);
    if (number < 0)
        return SWF_FAIL(SW_E_ARGUMENT, "%s is %" PRId64 ", but must be at least 0", what, number);
    *value = (uint64_t)number;
    return SW_OK;
}

sw_status swf_timeout(swf_argument given, double *seconds) {
    if (!given)
        return SW_OK;
    bool is_one = given->rank == 0 && given->base_addr;
    if (is_one && is_integer(given))
        *seconds = (double)integer_at(given->base_addr, given->elem_len);
    else if (is_one && given->type == CFI_type_float)
        *seconds = *(const float *)given->base_addr;
    else if (is_one && given->type == CFI_type_double)
        *seconds = *(const double *)given->base_addr;
    else
        return SWF_FAIL(SW_E_ARGUMENT, "timeout must be one integer, real32 or real64");
    return SW_OK;
}

static sw_status store_integer(const char *what, void *at, size_t size, uint64_t value) {
    if (value >> (8 * size - 1) != 0)
        return SWF_FAIL(SW_E_ARGUMENT,
                        "%s is %" PRIu64 ", which an integer of %zu bits cannot hold", what, value,
                        8 * size);
    size_t skipped = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof value - size : 0;
    memcpy(at, (const char *)&value + skipped, size);
    return SW_OK;
}

sw_status swf_set_integer(const char *what, swf_argument target, uint64_t value) {
    if (!target)
        return SW_OK;
    SW_TRY(check_one_integer(what, target));
    return store_integer(what, target->base_addr, target->elem_len, value);
}

sw_status swf_set_dims(const char *what, swf_argument target, int ndim, const uint64_t *dims,
                       uint64_t origin) {
    if (!target)
        return SW_OK;
    if (!is_integer(target) || target->dim[0].extent != ndim || (ndim > 0 && !target->base_addr))
        return SWF_FAIL(SW_E_ARGUMENT, "it has %d dimensions, so %s must be as many integers", ndim,
                        what);
    for (int i = 0; i < ndim; i++)
        SW_TRY(store_integer(what, (char *)target->base_addr + i * target->dim[0].sm,
                             target->elem_len, (dims ? dims[ndim - 1 - i] : 0) + origin));
    return SW_OK;
}

sw_status swf_lengths(const char *what, swf_argument given, int least, swf_dims *dims) {
    if (!given)
        return SW_OK;
    CFI_index_t ndim = given->dim[0].extent;
    if (!is_integer(given) || ndim < 0 || ndim > CFI_MAX_RANK || (ndim > 0 && !given->base_addr))
        return SWF_FAIL(SW_E_ARGUMENT, "%s must be an array of up to %d integers", what,
                        CFI_MAX_RANK);
    dims->ndim = (int)ndim;
    for (int i = 0; i < ndim; i++) {
        int64_t number =
            integer_at((const char *)given->base_addr + i * given->dim[0].sm, given->elem_len);
        if (number < least)
            return SWF_FAIL(SW_E_BOUNDS, "%s(%d) is %" PRId64 ", but must be at least %d", what,
                            i + 1, number, least);
        dims->at[ndim - 1 - i] = (uint64_t)number;
    }
    return SW_OK;
}

sw_status swf_start(swf_argument given, int ndim, swf_dims *start) {
    if (!given)
        return SW_OK;
    SW_TRY(swf_lengths("start", given, 1, start));
    if (start->ndim != ndim)
        return SWF_FAIL(SW_E_ARGUMENT, "it has %d dimensions, but start has %d", ndim, start->ndim);
    for (int axis = 0; axis < ndim; axis++)
        start->at[axis]--;
    return SW_OK;
}

sw_status swf_allocate(CFI_cdesc_t *target, int ndim, const uint64_t *shape, size_t length) {
    if (target->rank != ndim)
        return SWF_FAIL(SW_E_ARGUMENT, "it has %d dimensions, but the buffer has %d", ndim,
                        target->rank);
    CFI_index_t lower[CFI_MAX_RANK], upper[CFI_MAX_RANK];
    CFI_index_t bytes = (CFI_index_t)(target->type == CFI_type_char ? length : target->elem_len);
    for (int i = 0; i < ndim; i++) {
        lower[i] = 1;
        upper[i] = (CFI_index_t)shape[ndim - 1 - i];
        if (__builtin_mul_overflow(bytes, upper[i], &bytes))
            return SWF_NO_MEMORY();
    }
    return CFI_allocate(target, lower, upper, length) == CFI_SUCCESS ? SW_OK : SWF_NO_MEMORY();
}

static sw_status split(swf_argument length, swf_argument parts, swf_argument part,
                       swf_argument start, swf_argument count) {
    uint64_t whole = 0, ways = 0, index = 0, first, taken;
    SW_TRY(swf_unsigned("length", length, &whole));
    SW_TRY(swf_unsigned("parts", parts, &ways));
    SW_TRY(swf_unsigned("part", part, &index));
    SW_TRY(sw_split(whole, ways, index, &first, &taken, swf_error()));
    SW_TRY(swf_set_integer("start", start, first + 1));
    return swf_set_integer("count", count, taken);
}

SW_API void sw_fortran_split(swf_argument length, swf_argument parts, swf_argument part,
                             swf_argument start, swf_argument count, int *status) {
    SWF_FINISH(split(length, parts, part, start, count), status, 0);
}
