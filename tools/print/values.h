/* Printing elements, shapes and attributes, as text or as JSON. */
#ifndef TOOLS_VALUES_H
#define TOOLS_VALUES_H

#include "print/numbers.h"

typedef enum notation {
    AS_TEXT,
    AS_JSON
} notation;

typedef struct shape_text {
    char text[SW_MAX_DIMS * 22 + 4];
} shape_text;

/* "(2, 3)" or "[2, 3]" */
shape_text format_shape(int ndim, const uint64_t *shape, notation style);

/* JSON has no NaN or infinity, so there they become the strings that JavaScript's Number and
 * Python's float read. */
void print_numeral(numeral number, notation style);

void print_element(sw_type type, const void *element, notation style);

/* As a JSON object, or as a line of text for each. The dataset's late ones are hidden. */
void print_attributes(const sw_attributes *attributes, notation style, bool of_dataset);

#endif
