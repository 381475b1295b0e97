/* Numbers to and from text. A printed number is the shortest that reads back, in its own type, as
 * the same value. */
#ifndef TOOLS_NUMBERS_H
#define TOOLS_NUMBERS_H

#include "base/basics.h"

typedef struct numeral {
    char text[40];
} numeral;

/* One element of any type, aligned for all. */
typedef union any_element {
    uint64_t whole;
    double parts[2];
    sw_string string;
} any_element;

/* The type of a complex number's parts, or 0 for any other type. */
sw_type part_type(sw_type type);

/* `type` is bool, an integer or a float. The specials are nan, inf and -inf. */
numeral format_element(sw_type type, const void *element);

/* A bound of the range of values of `type`, which is 0 if they had several types. */
numeral format_bound(sw_type type, sw_number bound);

/* "1.5 MiB" */
numeral format_size(double bytes);

/* Fails unless `type` can hold the value, a float's rounding aside. A string borrows `text`. */
bool parse_element(sw_type type, const char *text, any_element *element);

#endif
