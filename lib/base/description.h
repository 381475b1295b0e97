/* A variable's type, layout, shape and fill value as bytes. Ranks compare them in this form, and
 * the native format stores them in it. */
#ifndef SWI_DESCRIPTION_H
#define SWI_DESCRIPTION_H

#include "base/bytes.h"
#include "base/types.h"

typedef struct swi_description {
    sw_type type;
    size_t element_size;
    sw_layout layout;
    int ndim;
    uint64_t shape[SW_MAX_DIMS]; /* unused with SW_LOCAL; see swi_set_rows for SW_JOINED */
    uint64_t first_row;
    bool has_fill;
    union {
        sw_string string; /* it points into the bytes; also for a long one */
        long double number;
    } fill;
} swi_description;

/* Whether the fill value stays among the bytes, where it is not aligned. */
static inline bool swi_has_long_fill(const swi_description *description) {
    return description->has_fill && description->element_size > sizeof description->fill;
}

void swi_add_description(swi_bytes *bytes, const sw_engine_put *put);

sw_status swi_parse_description(sw_string bytes, swi_description *description, sw_error *error);

/* The bytes start with the type, these flags and the number of dimensions. */
enum {
    SWI_IS_LOCAL = 1,
    SWI_HAS_FILL = 2,
    SWI_IS_JOINED = 4,
    SWI_DESCRIPTION_HEAD = 3
};

static inline bool swi_is_joined(sw_string description) {
    return description.size > SWI_DESCRIPTION_HEAD && description.data[1] & SWI_IS_JOINED;
}

static inline bool swi_may_have_long_fill(sw_string description) {
    return description.size > SWI_DESCRIPTION_HEAD &&
           (uint8_t)description.data[0] == SWI_NAMED_TYPE && description.data[1] & SWI_HAS_FILL;
}

/* Copies the description of a joined variable, with another first row. */
void swi_add_renumbered(swi_bytes *bytes, sw_string description, uint64_t first_row);

/* Whether two descriptions differ only in that the later one's shape is larger on some axes. */
bool swi_grows_into(sw_string earlier, sw_string later);

/* Completes the shape of a joined variable, whose bytes do not say how many rows it has. False if
 * an array cannot hold so many. */
bool swi_set_rows(swi_description *description, uint64_t rows);

/* Fills the members of *info that the description gives, and zeroes the rest. *info points into the
 * description. */
void swi_description_info(const swi_description *description, sw_array_info *info);

#endif
