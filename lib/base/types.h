/* Element types, names, ranges of values, and boxes. A box is a start and a count on each axis. */
#ifndef SWI_TYPES_H
#define SWI_TYPES_H

#include <stepwell_engine.h>

/* Whether files and messages hold the type by its name, and this byte in place of its number. */
static inline bool swi_is_named(sw_type type) {
    return type > SW_BYTES;
}
#define SWI_NAMED_TYPE 255

/* Whether an element is one sw_string. */
static inline bool swi_is_text(sw_type type) {
    return swi_is_named(type) ? sw_type_describe(type)->kind == SW_KIND_SEQUENCE
                              : type >= SW_STRING;
}

/* Whether it is, or has any among its fields. */
static inline bool swi_holds_text(sw_type type) {
    return swi_is_named(type) ? sw_parts_of(type)->string_count > 0 : type >= SW_STRING;
}

static inline bool swi_is_plain(sw_type type) {
    return !swi_is_named(type) || sw_parts_of(type)->plain;
}

/* The type's name for a message, shortened if it is long. */
sw_quoted swi_type_label(sw_type type);

/* Whether some bytes can be an element of SW_STRING, SW_BYTES or a sequence. */
bool swi_suits_text(sw_type type, sw_string bytes);

/* Whether the text can name a variable or an attribute. */
bool swi_is_name(const char *text, size_t size);

/* The type of sw_number that holds an element exactly, or 0 if the type has no order. */
static inline sw_type swi_number_type(sw_type type) {
    return sw_type_describe(type)->number;
}

/* Counts the elements of a shape. Returns false if they would take 2^63 bytes or more. */
static inline bool swi_count_elements(int ndim, const uint64_t *dims, size_t element_size,
                                      uint64_t *elements) {
    /* Empty axes count as 1 here, so that strides over the other axes cannot overflow either. */
    int64_t bytes = (int64_t)element_size;
    *elements = 1;
    for (int axis = 0; axis < ndim; axis++) {
        if (dims[axis] > 0 && __builtin_mul_overflow(bytes, dims[axis], &bytes))
            return false;
        *elements *= dims[axis];
    }
    return true;
}

/* Whether two ranges overlap. False if either is not known. */
bool swi_ranges_meet(const sw_range *a, const sw_range *b);

/* Whether two boxes share an element. */
bool swi_boxes_meet(int ndim, const uint64_t *a_start, const uint64_t *a_count,
                    const uint64_t *b_start, const uint64_t *b_count);

bool swi_box_is_empty(int ndim, const uint64_t *count);

/* Widens a box, which may start as all zero, so that it contains another. */
void swi_box_include(int ndim, uint64_t *start, uint64_t *count, const uint64_t *other_start,
                     const uint64_t *other_count);

/* Joins two sums of sw_tiling_add. */
uint64_t swi_tiling_merge(uint64_t a, uint64_t b);

extern const uint64_t swi_origin[SW_MAX_DIMS];

#endif
