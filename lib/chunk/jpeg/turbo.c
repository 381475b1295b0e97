/* JPEG by libjpeg-turbo. Its accurate transform gives the same pixels on every processor. */
#include <stdio.h>
#include <turbojpeg.h>

#include "chunk/jpeg/part.h"

static bool refuse(const char *cause, swi_jpeg_failure *failure) {
    (void)snprintf(failure->text, sizeof failure->text, "%s", cause);
    return false;
}

/* Frees the handle, which may be NULL. */
static bool finish(tjhandle handle, bool succeeded, swi_jpeg_failure *failure) {
    if (!succeeded)
        refuse(tjGetErrorStr2(handle), failure);
    if (handle)
        (void)tjDestroy(handle);
    return succeeded;
}

static int pixel_format(swi_image image) {
    return image.channels == 1 ? TJPF_GRAY : TJPF_RGB;
}

static int subsampling(swi_image image) {
    return image.channels == 1 ? TJSAMP_GRAY : TJSAMP_420;
}

static bool describe(sw_string file, swi_image *image, swi_jpeg_failure *failure) {
    int sampling = 0, colours = -1;
    *image = (swi_image){0};
    tjhandle handle = tjInitDecompress();
    /* The call also fails, with all that is needed here, for a subsampling that it cannot name. */
    if (handle)
        (void)tjDecompressHeader3(handle, (const unsigned char *)file.data, file.size,
                                  &image->width, &image->height, &sampling, &colours);
    if (!finish(handle, colours >= 0 && image->width > 0 && image->height > 0, failure))
        return false;
    image->channels = colours == TJCS_GRAY ? 1 : 3;
    return colours == TJCS_CMYK || colours == TJCS_YCCK
               ? refuse("it is in CMYK, not grey or RGB", failure)
               : true;
}

/* After a warning, as for a file that is cut short, the library would make up pixels. */
static bool decode(sw_string file, swi_image image, char *pixels, swi_jpeg_failure *failure) {
    const int flags = TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS;
    tjhandle handle = tjInitDecompress();
    return finish(handle,
                  handle && tjDecompress2(handle, (const unsigned char *)file.data, file.size,
                                          (unsigned char *)pixels, image.width, 0, image.height,
                                          pixel_format(image), flags) == 0,
                  failure);
}

static size_t largest_file(swi_image image) {
    return tjBufSize(image.width, image.height, subsampling(image));
}

static bool encode(swi_image image, const char *pixels, int quality, char *file, size_t *size,
                   swi_jpeg_failure *failure) {
    unsigned char *target = (unsigned char *)file;
    unsigned long written = largest_file(image);
    tjhandle handle = tjInitCompress();
    bool succeeded =
        handle && tjCompress2(handle, (const unsigned char *)pixels, image.width, 0, image.height,
                              pixel_format(image), &target, &written, subsampling(image), quality,
                              TJFLAG_ACCURATEDCT | TJFLAG_NOREALLOC) == 0;
    *size = written;
    return finish(handle, succeeded, failure);
}

const swi_jpeg_part swi_jpeg_plugin = {describe, decode, largest_file, encode};
