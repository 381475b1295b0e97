/* Chunks that are JPEG files. The part that codes them is loaded when it is first needed. */
#ifndef SWI_CHUNK_JPEG_H
#define SWI_CHUNK_JPEG_H

#include "base/bytes.h"
#include "chunk/jpeg/part.h"

#define SWI_LARGEST_JPEG ((size_t)1 << 30) /* in bytes, of a file and of its pixels */

static inline size_t swi_image_size(swi_image image) {
    return (size_t)image.height * (size_t)image.width * (size_t)image.channels;
}

/* SW_E_UNSUPPORTED if the part is missing. */
sw_status swi_load_jpeg(sw_error *error);

/* These two give SW_E_ARGUMENT for a bad file. */
sw_status swi_describe_jpeg(sw_string file, swi_image *image, sw_error *error);
sw_status swi_decode_jpeg(sw_string file, swi_image image, char *pixels, sw_error *error);

/* Replaces *file. */
sw_status swi_encode_jpeg(swi_image image, const char *pixels, int quality, swi_bytes *file,
                          sw_error *error);

#endif
