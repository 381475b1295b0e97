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

/* Gives "(2, 3)" as text, and "[2, 3]" as JSON. */
shape_text format_shape(int ndim, const uint64_t *shape, notation style);

/* JSON has no NaN or infinity, so there they become the strings that JavaScript's Number and
 * Python's float read. */
void print_number(number_text number, notation style);

/* A name of at most 10 characters with no user's text in it: the type's own, or that of its kind.
 */
const char *type_word(sw_type type);

/* Gives the UTF-8 of a string, char or ucs4, which lasts until the next call. It fails for other
 * types, and for a char or ucs4 that is not text. */
bool element_text(sw_type type, const void *element, sw_string *text);

void print_element(sw_type type, const void *element, notation style);

/* Prints a JSON object, or a line of text for each attribute. Those of the dataset's attributes
 * that only carry a variable's late attributes are left out. */
void print_attributes(const sw_attributes *attributes, notation style, bool of_dataset);

#endif
