#include "attributes/set.h"

#include "base/types.h"
#include "kernels/kernels.h"

void swi_add_attribute(swi_bytes *set, const sw_attribute *attribute) {
    swi_add_blob(set, swi_string(attribute->name));
    if (attribute->type == 0) {
        swi_add_varint(set, 0);
        return;
    }
    const sw_string *strings = attribute->data;
    bool text = swi_is_text(attribute->type);
    size_t string_count = text ? attribute->size / sizeof(sw_string) : 0;
    size_t size = 2 + (text ? 0 : attribute->size);
    for (int axis = 0; axis < attribute->ndim; axis++)
        size += swi_varint_size(attribute->shape[axis]);
    for (size_t i = 0; i < string_count; i++)
        size += swi_varint_size(strings[i].size) + strings[i].size;
    swi_add_varint(set, size);
    swi_add_u8(set, attribute->type);
    swi_add_u8(set, (unsigned)attribute->ndim);
    swi_add_varints(set, attribute->ndim, attribute->shape);
    swi_add(set, attribute->data, text ? 0 : attribute->size);
    for (size_t i = 0; i < string_count; i++)
        swi_add_blob(set, strings[i]);
}

uint64_t swi_record_digest(sw_string name, sw_string value) {
    uint64_t shape[SW_MAX_DIMS];
    swi_parser parser = swi_parse(value);
    sw_type type = (sw_type)swi_take_u8(&parser);
    size_t ndim = swi_take_at_most(&parser, SW_MAX_DIMS);
    swi_take_varints(&parser, (int)ndim, shape);
    uint64_t digest =
        swi_hash((sw_string){(const char *)shape, ndim * sizeof *shape}, swi_hash(name, type));
    if (!swi_is_text(type))
        return swi_hash(swi_take_rest(&parser), digest) | 1;
    while (parser.left > 0)
        digest = swi_hash(swi_take_blob(&parser), digest);
    return digest | 1;
}

bool swi_pair_next(swi_set_pair *at) {
    if (at->a.at_end && at->b.at_end)
        return false;
    int order = at->a.at_end ? 1 : at->b.at_end ? -1 : swi_compare(at->a.name, at->b.name);
    at->name = order <= 0 ? at->a.name : at->b.name;
    at->in_a = order <= 0;
    at->in_b = order >= 0;
    at->of_a = at->in_a ? at->a.value : (sw_string){0};
    at->of_b = at->in_b ? at->b.value : (sw_string){0};
    if (at->in_a)
        swi_set_advance(&at->a);
    if (at->in_b)
        swi_set_advance(&at->b);
    return true;
}

sw_status swi_set_apply(sw_string set, sw_string changes, bool keep_removals, swi_bytes *result,
                        sw_error *error) {
    swi_bytes_clear(result);
    for (swi_set_pair at = swi_pair_start(set, changes); swi_pair_next(&at);) {
        sw_string value = at.in_b ? at.of_b : at.of_a;
        if (value.size > 0 || keep_removals)
            swi_add_record(result, at.name, value);
    }
    return swi_bytes_check(result, error);
}

static sw_string without_start(sw_string bytes, size_t size) {
    return (sw_string){bytes.data + size, bytes.size - size};
}

sw_status swi_set_unite(sw_string a, sw_string b, bool has_timestamps, swi_bytes *result,
                        sw_string *conflict, sw_error *error) {
    size_t skipped = has_timestamps ? sizeof(uint64_t) : 0;
    swi_bytes_clear(result);
    *conflict = (sw_string){0};
    for (swi_set_pair at = swi_pair_start(a, b); swi_pair_next(&at);) {
        bool both = at.in_a && at.in_b;
        if (both && !swi_equal(without_start(at.of_a, skipped), without_start(at.of_b, skipped))) {
            *conflict = at.name;
            break;
        }
        bool takes_a = both && has_timestamps
                           ? swi_load_u64(at.of_a.data) < swi_load_u64(at.of_b.data)
                           : at.in_a;
        swi_add_record(result, at.name, takes_a ? at.of_a : at.of_b);
    }
    return swi_bytes_check(result, error);
}

static void take_elements(swi_parser *parser, sw_type type, uint64_t count, swi_bytes *elements) {
    if (!swi_is_text(type)) {
        sw_string numbers = swi_take(parser, count * sw_type_size(type));
        swi_add(elements, numbers.data, numbers.size);
        return;
    }
    for (uint64_t i = 0; i < count && !parser->failed; i++) {
        sw_string string = swi_take_blob(parser);
        if (type == SW_STRING && !sw_utf8_valid(string.data, string.size))
            swi_reject(parser);
        swi_add(elements, &string, sizeof string);
    }
}

static sw_status visit_one(const swi_set_walk *set, swi_bytes *elements, sw_attribute_visitor visit,
                           void *context, sw_error *error) {
    char name[SW_MAX_NAME + 1];
    uint64_t shape[SW_MAX_DIMS];
    if (set->parser.failed || !swi_is_name(set->name.data, set->name.size))
        return SWI_MALFORMED(error, "the name of an attribute");
    memcpy(name, set->name.data, set->name.size);
    name[set->name.size] = '\0';
    sw_attribute attribute = {.name = name, .shape = shape};
    if (set->value.size == 0)
        return visit(context, &attribute, error);

    swi_parser parser = swi_parse(set->value);
    attribute.type = (sw_type)swi_take_u8(&parser);
    attribute.ndim = (int)swi_take_at_most(&parser, SW_MAX_DIMS);
    swi_take_varints(&parser, attribute.ndim, shape);
    size_t size = sw_type_size(attribute.type);
    uint64_t count;
    if (size == 0 || !swi_count_elements(attribute.ndim, shape, size, &count))
        return SWI_MALFORMED(error, "an attribute");
    swi_bytes_clear(elements);
    take_elements(&parser, attribute.type, count, elements);
    if (parser.failed)
        return SWI_MALFORMED(error, "an attribute");
    SW_TRY(swi_bytes_check(elements, error));
    attribute.data = elements->data;
    attribute.size = elements->size;
    return visit(context, &attribute, error);
}

sw_status swi_set_visit(sw_string set, sw_attribute_visitor visit, void *context, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes elements = {0};
    for (swi_set_walk at = swi_set_start(set); !at.at_end; swi_set_advance(&at))
        SW_TRY(visit_one(&at, &elements, visit, context, error));
    return SW_OK;
}
