/* Giving the output the input's definitions and attributes. An attribute is stored once per change
 * only while its definition lives, so definitions that have any are kept from step to step, as far
 * as a fixed budget allows. */
#ifndef TOOLS_DEFINITIONS_H
#define TOOLS_DEFINITIONS_H

#include "command.h"

typedef struct definitions definitions;

sw_status definitions_create(sw_writer *writer, definitions **kept, sw_error *error);
void definitions_free(definitions *kept);

/* The array's definition, without its attributes. It borrows from `info`. */
sw_definition definition_of(const sw_array_info *info);

/* Gives a variable like `array`, with its attributes; only its shape may be out of date. */
sw_status definitions_take(definitions *kept, const sw_array *array, sw_variable *variable,
                           sw_error *error);

/* Ends the use of the variable taken last. */
sw_status definitions_return(definitions *kept, sw_error *error);

/* Makes the attributes of `variable`, or of the dataset, equal `wanted`, by the fewest changes. */
sw_status match_attributes(sw_writer *writer, const sw_variable *variable,
                           const sw_attributes *wanted, sw_error *error);

#endif
