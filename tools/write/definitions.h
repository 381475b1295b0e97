/* A cache of the output's variable definitions. The library stores an attribute once for each
 * change only while its definition lives; a new definition stores all anew. So definitions that
 * have attributes are kept from step to step, as far as a fixed budget of memory allows. */
#ifndef TOOLS_DEFINITIONS_H
#define TOOLS_DEFINITIONS_H

#include "base/basics.h"

typedef struct definitions definitions;

sw_status definitions_create(sw_reader *reader, sw_writer *writer, definitions **cache,
                             sw_error *error);
void definitions_free(definitions *cache);

/* Gives a variable of rank 0 that is defined like `array`, with the attributes of `labelled`; only
 * its global shape may be out of date. *definition, which borrows from `array`, is for the other
 * ranks. `compression` is NULL or a constant. */
sw_status definitions_take(definitions *cache, const sw_array *array, const sw_array *labelled,
                           const char *compression, sw_variable *variable,
                           sw_definition *definition, sw_error *error);

/* Undefines all, for use after a cancelled step, whose rows and attributes do not count. */
sw_status definitions_clear(definitions *cache, sw_error *error);

/* Ends the use of the variable that was taken last, and undefines it unless it is worth keeping. */
sw_status definitions_return(definitions *cache, sw_error *error);

#endif
