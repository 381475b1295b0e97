/* The names that an engine has, markers and removed ones included: each once, in byte order, and
 * with its newest step. An engine with an index lists them; other names are sorted here, in bounded
 * memory. */
#ifndef SWI_LISTING_H
#define SWI_LISTING_H

#include "api/read/reader.h"
#include "sort/sorter.h"

/* All zero is empty. */
typedef struct swi_listing {
    const char *name; /* the current one; NULL at the end */
    uint64_t step;

    sw_reader *reader;
    void *state; /* the engine's, or NULL */
    swi_sorter sorter;
    swi_bytes last;
} swi_listing;

/* Of the steps before `end`. Free the listing also after a failure. */
sw_status swi_listing_open(swi_listing *listing, sw_reader *reader, const char *prefix,
                           uint64_t end, sw_error *error);

/* In place of that: adds a name. Its steps must come in rising order. */
sw_status swi_listing_add(swi_listing *listing, const char *name, uint64_t step, sw_error *error);

sw_status swi_listing_next(swi_listing *listing, sw_error *error);
void swi_listing_free(swi_listing *listing);

#endif
