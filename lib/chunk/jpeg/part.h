/* What the core asks of jpeg.codec.so, which alone links libjpeg-turbo. Both come from one build.
 */
#ifndef SWI_JPEG_PART_H
#define SWI_JPEG_PART_H

#include <stepwell.h>

/* Pixels of 8 bits in row-major order, with 1 channel or with red, green and blue. */
typedef struct swi_image {
    int height, width, channels;
} swi_image;

typedef struct swi_jpeg_failure {
    char text[256];
} swi_jpeg_failure;

/* The calls return whether they have succeeded. */
typedef struct swi_jpeg_part {
    bool (*describe)(sw_string file, swi_image *image, swi_jpeg_failure *failure);
    bool (*decode)(sw_string file, swi_image image, char *pixels, swi_jpeg_failure *failure);
    /* The room that `encode` needs. */
    size_t (*largest_file)(swi_image image);
    bool (*encode)(swi_image image, const char *pixels, int quality, char *file, size_t *size,
                   swi_jpeg_failure *failure);
} swi_jpeg_part;

SW_API extern const swi_jpeg_part swi_jpeg_plugin;

#endif
