/* Giving the output the input's definitions and attributes. An attribute is stored once per change
 * only while its definition lives, so definitions that have any are kept from step to step, as far
 * as a fixed budget allows. */
#ifndef TOOLS_DEFINITIONS_H
#define TOOLS_DEFINITIONS_H

#include "base/basics.h"

typedef struct definitions definitions;

/* `joins` tells whether the writer's engine can join rows. */
sw_status definitions_create(sw_reader *reader, sw_writer *writer, bool joins, definitions **kept,
                             sw_error *error);
void definitions_free(definitions *kept);

/* Gives a variable like `array`, with its attributes; only a global shape may be out of date.
 * *definition is the same for other ranks, without attributes, and borrows from the array. */
sw_status definitions_take(definitions *kept, const sw_array *array, sw_variable *variable,
                           sw_definition *definition, sw_error *error);

/* Ends all definitions after a step was cancelled, as its rows and attributes then do not count. */
sw_status definitions_clear(definitions *kept, sw_error *error);

/* Ends the use of the variable taken last. */
sw_status definitions_return(definitions *kept, sw_error *error);

#endif
