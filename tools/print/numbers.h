/* Numbers to and from text. A printed number is the shortest that reads back, in its own type, as
 * the same value. */
#ifndef TOOLS_NUMBERS_H
#define TOOLS_NUMBERS_H

#include "base/basics.h"

typedef struct number_text {
    char text[40];
} number_text;

/* One element of any type, aligned for all. */
typedef union any_element {
    uint64_t whole;
    double parts[2];
    sw_string string;
} any_element;

/* Gives the type of a complex number's two components, or 0 for any other type. */
sw_type component_type(sw_type type);

/* `type` is bool, an integer or a float. The specials are nan, inf and -inf. */
number_text format_element(sw_type type, const void *element);

/* Formats the least or greatest of some values of `type`, which is 0 if their types differed. */
number_text format_bound(sw_type type, sw_number bound);

/* Gives text such as "1.5 MiB". */
number_text format_size(double bytes);

/* Fails unless `type` can hold the value, a float's rounding aside. A string borrows `text`. */
bool parse_element(sw_type type, const char *text, any_element *element);

#endif
