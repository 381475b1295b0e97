#include "base/description.h"

#include "base/types.h"

void swi_add_description(swi_bytes *bytes, const sw_engine_put *put) {
    sw_string fill = {put->fill, put->fill ? put->view->element_size : 0};
    if (put->fill && swi_is_text(put->type))
        fill = *(const sw_string *)put->fill;
    char *at = swi_begin_record(bytes, 2 + SW_MAX_DIMS, fill.size);
    if (!at)
        return;
    *at++ = (char)put->type;
    *at++ = (char)((put->layout == SW_LOCAL ? SWI_IS_LOCAL : 0) |
                   (put->layout == SW_JOINED ? SWI_IS_JOINED : 0) | (put->fill ? SWI_HAS_FILL : 0));
    *at++ = (char)put->view->ndim;
    if (put->layout == SW_JOINED)
        at = swi_put_varints(swi_put_varint(at, put->first_row), put->view->ndim - 1,
                             put->shape + 1);
    else if (put->layout == SW_GLOBAL)
        at = swi_put_varints(at, put->view->ndim, put->shape);
    swi_end_record(bytes, put->fill ? swi_put_blob(at, fill) : at);
}

void swi_add_renumbered(swi_bytes *bytes, sw_string description, uint64_t first_row) {
    swi_parser parser = swi_parse(description);
    swi_add(bytes, swi_take(&parser, SWI_DESCRIPTION_HEAD).data, SWI_DESCRIPTION_HEAD);
    swi_take_varint(&parser);
    swi_add_varint(bytes, first_row);
    swi_add(bytes, parser.at, parser.left);
}

static bool take_fill(swi_parser *parser, swi_description *description) {
    sw_string fill = swi_take_blob(parser);
    if (swi_is_text(description->type)) {
        description->fill.string = fill;
        return fill.size <= SW_MAX_FILL &&
               (description->type == SW_BYTES || sw_utf8_valid(fill.data, fill.size));
    }
    if (fill.size != description->element_size)
        return false;
    memcpy(&description->fill, fill.data, fill.size);
    return true;
}

bool swi_parse_description(sw_string bytes, swi_description *description) {
    swi_parser parser = swi_parse(bytes);
    description->type = (sw_type)swi_take_u8(&parser);
    unsigned flags = swi_take_u8(&parser);
    description->layout = flags & SWI_IS_LOCAL    ? SW_LOCAL
                          : flags & SWI_IS_JOINED ? SW_JOINED
                                                  : SW_GLOBAL;
    description->has_fill = flags & SWI_HAS_FILL;
    description->ndim = (int)swi_take_at_most(&parser, SW_MAX_DIMS);
    size_t element_size = description->element_size = sw_type_size(description->type);
    int axes = flags & SWI_IS_LOCAL ? 0 : description->ndim;
    swi_take_varints(&parser, axes, description->shape);
    description->first_row = 0;
    if (flags & SWI_IS_JOINED) {
        if (axes == 0 || description->shape[0] > INT64_MAX)
            return false;
        description->first_row = description->shape[0];
        description->shape[0] = 0;
    }
    uint64_t elements;
    return element_size > 0 && (!description->has_fill || take_fill(&parser, description)) &&
           !parser.failed && swi_count_elements(axes, description->shape, element_size, &elements);
}

bool swi_set_rows(swi_description *description, uint64_t rows) {
    description->shape[0] = rows;
    return rows <= INT64_MAX && swi_count_elements(description->ndim, description->shape,
                                                   description->element_size, &(uint64_t){0});
}

void swi_description_info(const swi_description *description, sw_array_info *info) {
    bool local = description->layout == SW_LOCAL;
    *info = (sw_array_info){.type = description->type,
                            .layout = local ? SW_LOCAL : SW_GLOBAL,
                            .ndim = description->ndim,
                            .shape = local ? NULL : description->shape,
                            .fill = description->has_fill ? &description->fill : NULL,
                            .joined = description->layout == SW_JOINED,
                            .first_row = description->first_row};
}
