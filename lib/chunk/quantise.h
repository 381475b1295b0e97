/* Rounding floats within an error bound, to whole numbers of one step: their levels.
 *
 * The step has so few digits that every level times it is exactly a value of the stored type, so
 * decoding rounds nothing. Each value is checked against the bound all the same. One that has no
 * level, such as NaN or a huge number, is kept bit for bit as a patch. The levels count from zero,
 * so values that were rounded once come through a second time unchanged. */
#ifndef SWI_CHUNK_QUANTISE_H
#define SWI_CHUNK_QUANTISE_H

#include "chunk/codec.h"

/* The width of the floats that a type is made of, or 0. */
size_t swi_float_width(sw_type type);

/* The error that a `relative_error` allows in a put: that share of the range of its finite values,
 * without its marks; for complex numbers, of the part that has the wider one. */
double swi_absolute_error(const sw_engine_put *put, double relative_error);

typedef struct swi_quantised {
    double step;    /* 0 if the bound is too fine for the type, and nothing was done */
    size_t patches; /* how many floats have one */
    bool too_large; /* some finite value may have had too many steps */
    sw_range range; /* of the values as they will be read */
} swi_quantised;

/* Rounds some of a put's elements within its `error`, or without one finds the levels that its
 * `earlier_error` gave. Sets codecs->levels and, if there are any, codecs->patches: zero for each
 * float that has a level. */
sw_status swi_quantise(swi_codecs *codecs, const sw_engine_put *put, sw_string values,
                       swi_quantised *result, sw_error *error);

/* Turns levels into values. `patches` may be NULL. */
void swi_dequantise(char *data, size_t size, size_t width, double step, const char *patches);

#endif
