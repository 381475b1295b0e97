#include "base/description.h"

#include "base/type_maker.h"
#include "base/types.h"

void swi_add_description(swi_bytes *bytes, const sw_engine_put *put) {
    sw_string fill = {put->fill, put->fill ? put->view->element_size : 0};
    if (put->fill && swi_is_text(put->type))
        fill = *(const sw_string *)put->fill;
    sw_string name = swi_is_named(put->type) ? swi_string(sw_type_name(put->type)) : (sw_string){0};
    char *at = swi_begin_record(bytes, 3 + SW_MAX_DIMS, name.size + fill.size);
    if (!at)
        return;
    *at++ = (char)(name.size ? SWI_NAMED_TYPE : put->type);
    *at++ = (char)((put->layout == SW_LOCAL ? SWI_IS_LOCAL : 0) |
                   (put->layout == SW_JOINED ? SWI_IS_JOINED : 0) | (put->fill ? SWI_HAS_FILL : 0));
    *at++ = (char)put->view->ndim;
    if (put->layout == SW_JOINED)
        at = swi_put_varints(swi_put_varint(at, put->first_row), put->view->ndim - 1,
                             put->shape + 1);
    else if (put->layout == SW_GLOBAL)
        at = swi_put_varints(at, put->view->ndim, put->shape);
    at = name.size ? swi_put_blob(at, name) : at;
    at = put->fill ? swi_put_blob(at, fill) : at;
    if (put->fill && !swi_is_plain(put->type))
        sw_copy_elements(put->type, at - fill.size, put->fill, 1);
    swi_end_record(bytes, at);
}

void swi_add_renumbered(swi_bytes *bytes, sw_string description, uint64_t first_row) {
    swi_parser parser = swi_parse(description);
    swi_add(bytes, swi_take(&parser, SWI_DESCRIPTION_HEAD).data, SWI_DESCRIPTION_HEAD);
    swi_take_varint(&parser);
    swi_add_varint(bytes, first_row);
    swi_add(bytes, parser.at, parser.left);
}

bool swi_grows_into(sw_string earlier, sw_string later) {
    swi_parser before = swi_parse(earlier);
    swi_parser after = swi_parse(later);
    sw_string head = swi_take(&before, SWI_DESCRIPTION_HEAD);
    if (later.size == 0 || swi_equal(earlier, later) ||
        !swi_equal(head, swi_take(&after, SWI_DESCRIPTION_HEAD)))
        return false;
    for (int axis = 0; axis < head.data[2]; axis++)
        if (swi_take_varint(&before) > swi_take_varint(&after))
            return false;
    return swi_equal(swi_take_rest(&before), swi_take_rest(&after));
}

static bool take_fill(swi_parser *parser, swi_description *description) {
    sw_string fill = description->fill.string = swi_take_blob(parser);
    if (swi_is_text(description->type))
        return fill.size <= SW_MAX_FILL && swi_suits_text(description->type, fill);
    if (fill.size != description->element_size || fill.size > SW_MAX_FILL ||
        swi_holds_text(description->type))
        return false;
    if (!swi_has_long_fill(description))
        memcpy(&description->fill, fill.data, fill.size);
    return true;
}

sw_status swi_parse_description(sw_string bytes, swi_description *description, sw_error *error) {
    swi_parser parser = swi_parse(bytes);
    sw_type type = (sw_type)swi_take_u8(&parser);
    unsigned flags = swi_take_u8(&parser);
    description->layout = flags & SWI_IS_LOCAL    ? SW_LOCAL
                          : flags & SWI_IS_JOINED ? SW_JOINED
                                                  : SW_GLOBAL;
    description->has_fill = flags & SWI_HAS_FILL;
    description->ndim = (int)swi_take_at_most(&parser, SW_MAX_DIMS);
    int axes = flags & SWI_IS_LOCAL ? 0 : description->ndim;
    swi_take_varints(&parser, axes, description->shape);
    SW_TRY(swi_complete_type(&parser, description->ndim, &type, error));
    description->type = type;
    description->element_size = sw_type_size(type);
    description->first_row = 0;
    if (flags & SWI_IS_JOINED) {
        if (axes == 0 || description->shape[0] > INT64_MAX)
            return SWI_MALFORMED(error, "the description of a variable");
        description->first_row = description->shape[0];
        description->shape[0] = 0;
    }
    if ((description->has_fill && !take_fill(&parser, description)) || parser.failed ||
        !swi_count_elements(axes, description->shape, description->element_size, &(uint64_t){0}))
        return SWI_MALFORMED(error, "the description of a variable");
    return SW_OK;
}

bool swi_set_rows(swi_description *description, uint64_t rows) {
    description->shape[0] = rows;
    return rows <= INT64_MAX && swi_count_elements(description->ndim, description->shape,
                                                   description->element_size, &(uint64_t){0});
}

void swi_description_info(const swi_description *description, sw_array_info *info) {
    bool local = description->layout == SW_LOCAL;
    const void *fill = &description->fill;
    if (swi_has_long_fill(description))
        fill = description->fill.string.data;
    *info = (sw_array_info){.type = description->type,
                            .layout = local ? SW_LOCAL : SW_GLOBAL,
                            .ndim = description->ndim,
                            .shape = local ? NULL : description->shape,
                            .fill = description->has_fill ? fill : NULL,
                            .joined = description->layout == SW_JOINED,
                            .first_row = description->first_row};
}
