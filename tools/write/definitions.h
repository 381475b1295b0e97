/* Giving the output the input's definitions and attributes. An attribute is stored once per change
 * only while its definition lives, so definitions that have any are kept from step to step, as far
 * as a fixed budget allows. */
#ifndef TOOLS_DEFINITIONS_H
#define TOOLS_DEFINITIONS_H

#include "cli/command.h"

/* The attribute that stands in for a joined array's row numbers, where the output has none. */
#define FIRST_ROW "stepwell.first_row"

typedef struct definitions definitions;

/* `joins` tells whether the writer's engine can join rows. */
sw_status definitions_create(sw_writer *writer, bool joins, definitions **kept, sw_error *error);
void definitions_free(definitions *kept);

/* Gives a variable like `array`, with its attributes; only a global shape may be out of date.
 * *definition is the same for other ranks, without attributes, and borrows from the array. */
sw_status definitions_take(definitions *kept, const sw_array *array, sw_variable *variable,
                           sw_definition *definition, sw_error *error);

/* To be called when a step is cancelled, as its rows then do not count. */
void definitions_forget_rows(definitions *kept);

/* Ends the use of the variable taken last. */
sw_status definitions_return(definitions *kept, sw_error *error);

/* Makes the attributes of `variable`, or of the dataset, equal `wanted`, by the fewest changes.
 * `extra`, unless it is NULL, counts as one of `wanted`, in place of any of its name. */
sw_status match_attributes(sw_writer *writer, const sw_variable *variable,
                           const sw_attributes *wanted, const sw_attribute *extra, sw_error *error);

/* It borrows both arguments. */
sw_attribute number_attribute(const char *name, const uint64_t *value);

#endif
