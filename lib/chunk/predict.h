/* Lossless prediction. Each element is replaced by its difference from the one a `lag` before it,
 * for several lags in turn: 1 for its neighbour in a row, a row's length for the one above, and so
 * on. Floats count as the integers that their bits make. What is left is small numbers, whose bytes
 * are compressed plane by plane.
 *
 * The differences run on across the ends of rows. That costs under 1% in size, and makes every loop
 * a flat one, and the decoder needs no shape. */
#ifndef SWI_CHUNK_PREDICT_H
#define SWI_CHUNK_PREDICT_H

#include "chunk/codec.h"

#define SWI_MOST_CHANNELS 4 /* a last axis up to this long holds colours, or components */
#define SWI_PREDICTED_AXES 4

/* Unsigned integers of 1, 2, 4 or 8 bytes. */
typedef struct swi_integers {
    sw_string bytes;
    size_t width;
    size_t channels;                    /* so many in a row belong to one place */
    size_t strides[SWI_PREDICTED_AXES]; /* of the innermost axes, in places; then zeros */
} swi_integers;

/* Describes elements of that shape, each of which is `parts` integers. */
swi_integers swi_integers_of(sw_string bytes, size_t width, size_t parts, int ndim,
                             const uint64_t *shape);

/* Adds the prediction and its compressed residuals to `out`. It adds nothing if neighbours are no
 * more alike than distant elements, unless `always`. */
sw_status swi_predict(swi_codecs *codecs, swi_effort effort, const swi_integers *integers,
                      bool always, swi_bytes *out, sw_error *error);

/* The inverse. */
sw_status swi_unpredict(swi_codecs *codecs, sw_codec codec, size_t width, sw_string stored,
                        char *target, size_t size, sw_error *error);

static inline bool swi_is_constant(sw_string bytes, size_t width) {
    return memcmp(bytes.data, bytes.data + width, bytes.size - width) == 0;
}

#endif
