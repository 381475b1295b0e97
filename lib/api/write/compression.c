/* What a put asks of compression: a definition's own, an error bound, or a JPEG file to keep. */
#include <math.h>

#include "api/write/writer.h"
#include "base/types.h"
#include "chunk/jpeg.h"
#include "chunk/quantise.h"

sw_status swi_compression_of(sw_writer *writer, const sw_definition *definition,
                             sw_compression *compression, sw_error *error) {
    if (!definition->compression) {
        *compression = swi_params_compression(writer->opened.params, definition->name);
        return SW_OK;
    }
    /* Programs give the same text with every write, and parsing it costs more than a small one. */
    sw_string text = {definition->compression, strlen(definition->compression) + 1};
    if (!swi_equal(text, swi_bytes_view(&writer->compression_text))) {
        swi_bytes_clear(&writer->compression_text);
        SW_TRY(swi_params_parse_compression(writer->opened.params, text.data, &writer->compression,
                                            error));
        SW_TRY(swi_bytes_assign(&writer->compression_text, text, error));
    }
    *compression = writer->compression;
    return SW_OK;
}

static int shape_of(swi_image image, uint64_t shape[3]) {
    shape[0] = (uint64_t)image.height;
    shape[1] = (uint64_t)image.width;
    shape[2] = (uint64_t)image.channels;
    return image.channels > 1 ? 3 : 2;
}

sw_status sw_jpeg_shape(const void *data, size_t size, int *ndim, uint64_t shape[3],
                        sw_error *error) {
    sw_error cause;
    swi_image image;
    if ((!data && size > 0) || !ndim || !shape)
        return SWI_NULL_ARGUMENT(error);
    sw_status status = swi_describe_jpeg((sw_string){data, size}, &image, &cause);
    if (status == SW_OK)
        *ndim = shape_of(image, shape);
    else if (error)
        *error = cause;
    return status;
}

static bool fits_image(const sw_view *view, swi_image image) {
    uint64_t shape[3];
    int ndim = shape_of(image, shape);
    bool fits = false;
    for (; ndim <= 3 && ndim <= view->ndim; ndim++)
        fits |= !memcmp(view->count + view->ndim - ndim, shape, (size_t)ndim * sizeof *shape);
    return fits && view->elements == swi_image_size(image);
}

/* Decoding proves the file whole, and gives its range, and its pixels to engines without JPEG. */
sw_status swi_decode_put(const sw_block *block, sw_string file, swi_checked_put *checked,
                         sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_BUFFERS);
    swi_image image;
    uint64_t shape[3];
    if (checked->put.type != SW_UINT8)
        return SW_FAIL(error, SW_E_TYPE, "a JPEG file holds uint8, not %s",
                       swi_type_label(checked->put.type).text);
    if (block->memory_shape || block->memory_start || block->memory_strides || block->memory_offset)
        return SW_FAIL(error, SW_E_ARGUMENT, "a JPEG file takes no place in memory");
    SW_TRY(swi_describe_jpeg(file, &image, error));
    if (!fits_image(&checked->view, image))
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "the JPEG file has shape %s, but the block has count %s",
                       swi_format_dims(shape_of(image, shape), shape).text,
                       swi_format_dims(checked->view.ndim, checked->count).text);
    SW_TRY(swi_bytes_resize(checked->pixels, swi_image_size(image), error));
    checked->put.jpeg = file;
    return swi_decode_jpeg(file, image, checked->pixels->data, error);
}

/* False if there is no room for them all. */
static bool add_marks(swi_checked_put *checked, sw_type given, const char *data, size_t size) {
    const sw_type_info *type = sw_type_describe(given);
    sw_type real = type->kind == SW_KIND_COMPLEX ? type->base : given;
    for (size_t at = 0; swi_number_type(real) && at < size; at += sw_type_size(real)) {
        sw_range found = {0};
        sw_range_add(&found, real, data + at, 1);
        if (!found.known)
            continue;
        if (checked->put.mark_count == SWI_MOST_MARKS)
            return false;
        sw_number number = found.min;
        double mark = number.type == SW_FLOAT64 ? number.as.float64
                      : number.type == SW_INT64 ? (double)number.as.int64
                                                : (double)number.as.uint64;
        bool is_narrowed = swi_float_width(checked->put.type) == 4 && fabs(mark) <= FLT_MAX;
        checked->marks[checked->put.mark_count++] = is_narrowed ? (float)mark : mark;
    }
    return true;
}

static const sw_attribute *find_attribute(const swi_checked_put *checked, const char *name) {
    for (size_t i = 0; checked->given && i < checked->given->attribute_count; i++)
        if (strcmp(checked->given->attributes[i].name, name) == 0)
            return &checked->given->attributes[i];
    return checked->defined ? swi_attr_map_find(&checked->defined->attributes, name) : NULL;
}

/* The fill value, and those by which xarray and netCDF's readers mask. */
static bool find_marks(swi_checked_put *checked) {
    static const char *const names[] = {"_FillValue", "missing_value"};
    sw_engine_put *put = &checked->put;
    put->marks = checked->marks;
    bool has_all =
        add_marks(checked, put->type, put->fill, put->fill ? put->view->element_size : 0);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const sw_attribute *found = find_attribute(checked, names[i]);
        has_all &= !found || add_marks(checked, found->type, found->data, found->size);
    }
    return has_all;
}

sw_status swi_set_error_bound(const sw_block *block, swi_checked_put *checked, sw_error *error) {
    sw_engine_put *put = &checked->put;
    const sw_compression *asked = put->compression;
    if (block->error == 0 && asked->error == 0 && asked->relative_error == 0)
        return SW_OK;
    bool has_floats = swi_float_width(put->type) > 0;
    if (!isfinite(block->error) || block->error < 0 || (block->error > 0 && !has_floats))
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "a block's error is for floats, finite and not negative");
    if (!has_floats || put->view->elements == 0)
        return SW_OK;
    put->earlier_error = block->error;
    if (put->view->ndim == 0 || !find_marks(checked))
        return SW_OK;
    put->error =
        asked->relative_error > 0 ? swi_absolute_error(put, asked->relative_error) : asked->error;
    if (asked->error > 0 && asked->error < put->error)
        put->error = asked->error;
    /* Rounding more finely than before would only add error. */
    if (put->error <= put->earlier_error || isinf(put->error + put->earlier_error))
        put->error = 0;
    return SW_OK;
}
