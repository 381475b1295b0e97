/* Numbers to and from text. A printed number is the shortest that reads back, in its own type, as
 * the same value. */
#ifndef TOOLS_NUMBERS_H
#define TOOLS_NUMBERS_H

#include "base/basics.h"

typedef struct number_text {
    char text[64];
    bool needs_quotes; /* in JSON, which has no such number */
} number_text;

/* One element of any type that parse_element takes, aligned for all. */
typedef union any_element {
    uint64_t whole;
    long double parts[2];
    sw_string string;
} any_element;

/* Gives the type of a complex number's two components, or 0 for any other type. */
sw_type component_type(sw_type type);

/* Whether the type is this machine's long double. */
bool is_long_double(sw_type type);

/* `type` is bool, an integer, an enum, a float or a time. The specials are nan, inf and -inf.
 * Another machine's long double is given exactly, in hexadecimal. */
number_text format_element(sw_type type, const void *element);

/* Formats the least or greatest of some values of `type`, which is 0 if their types differed. */
number_text format_bound(sw_type type, sw_number bound);

/* Gives text such as "1.5 MiB". */
number_text format_size(double bytes);

/* Whether parse_element takes any text for the type. */
bool can_parse(sw_type type);

/* Fails unless `type` can hold the value, a float's rounding aside. A string borrows `text`. The
 * only time that it takes is NaT. */
bool parse_element(sw_type type, const char *text, any_element *element);

#endif
