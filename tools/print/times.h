/* Dates and spans of time as text. */
#ifndef TOOLS_TIMES_H
#define TOOLS_TIMES_H

#include "print/numbers.h"

static inline bool is_time(sw_type type) {
    return type && sw_type_describe(type)->unit;
}

/* Gives a date in ISO 8601 down to its unit, as NumPy does; a span such as "50ms"; or "NaT". */
number_text format_time(sw_type type, int64_t count);

#endif
