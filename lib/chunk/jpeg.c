#include "chunk/jpeg.h"

#include "storage/storage.h"

static const swi_jpeg_part *_Atomic part;

sw_status swi_load_jpeg(sw_error *error) {
    const void *table = part;
    if (table)
        return SW_OK;
    SW_TRY(swi_load_plugin("jpeg.codec", "swi_jpeg_plugin", "plug-in", &table, error));
    if (!table)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "Stepwell was built without JPEG, or " SWI_PLUGIN_FOLDER
                       "/jpeg.codec.so is gone; install libjpeg-turbo with its headers "
                       "(libturbojpeg0-dev), then reinstall Stepwell");
    part = table;
    return SW_OK;
}

static sw_status refuse(const char *cause, sw_error *error) {
    return SW_FAIL(error, SW_E_ARGUMENT, "the JPEG file cannot be decoded: %s", cause);
}

sw_status swi_describe_jpeg(sw_string file, swi_image *image, sw_error *error) {
    swi_jpeg_failure failure;
    SW_TRY(swi_load_jpeg(error));
    if (file.size == 0 || file.size > SWI_LARGEST_JPEG)
        return refuse(file.size ? "it is larger than the limit of 1 GiB" : "it is empty", error);
    if (!part->describe(file, image, &failure))
        return refuse(failure.text, error);
    if (swi_image_size(*image) > SWI_LARGEST_JPEG)
        return refuse("its pixels take more than the limit of 1 GiB", error);
    return SW_OK;
}

sw_status swi_decode_jpeg(sw_string file, swi_image image, char *pixels, sw_error *error) {
    swi_jpeg_failure failure;
    SW_TRY(swi_load_jpeg(error));
    return part->decode(file, image, pixels, &failure) ? SW_OK : refuse(failure.text, error);
}

sw_status swi_encode_jpeg(swi_image image, const char *pixels, int quality, swi_bytes *file,
                          sw_error *error) {
    swi_jpeg_failure failure;
    SW_TRY(swi_load_jpeg(error));
    SW_TRY(swi_bytes_resize(file, part->largest_file(image), error));
    if (!part->encode(image, pixels, quality, file->data, &file->size, &failure))
        return SW_FAIL(error, SW_E_MEMORY, "cannot encode a JPEG: %s", failure.text);
    return SW_OK;
}
