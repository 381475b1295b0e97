#include "attributes/set.h"

#include "attributes/list.h"
#include "base/type_maker.h"
#include "base/types.h"
#include "kernels/kernels.h"

void swi_add_attribute(swi_bytes *set, const sw_attribute *attribute) {
    swi_add_blob(set, swi_string(attribute->name));
    if (attribute->type == 0) {
        swi_add_varint(set, 0);
        return;
    }
    const sw_type_info *type = sw_type_describe(attribute->type);
    sw_string name = swi_is_named(attribute->type) ? swi_string(type->name) : (sw_string){0};
    size_t count = attribute->size / type->size, strings = count * type->parts->string_count;
    size_t size = 2 + (name.size ? swi_varint_size(name.size) + name.size : 0) +
                  count * type->parts->span_bytes;
    for (int axis = 0; axis < attribute->ndim; axis++)
        size += swi_varint_size(attribute->shape[axis]);
    for (size_t i = 0; i < strings; i++) {
        size_t length = sw_string_at(type, attribute->data, i)->size;
        size += swi_varint_size(length) + length;
    }
    swi_add_varint(set, size);
    (void)swi_bytes_reserve(set, size + SWI_VARINT_MAX);
    swi_add_u8(set, name.size ? SWI_NAMED_TYPE : attribute->type);
    swi_add_u8(set, (unsigned)attribute->ndim);
    swi_add_varints(set, attribute->ndim, attribute->shape);
    if (name.size)
        swi_add_blob(set, name);
    sw_string bytes;
    for (swi_spans at = swi_spans_of(attribute); swi_next_span(&at, &bytes);)
        swi_add(set, bytes.data, bytes.size);
    for (size_t i = 0; i < strings; i++)
        swi_add_blob(set, *sw_string_at(type, attribute->data, i));
}

/* Sets all but the name and the data. The bytes that are left can hold so many elements. */
static sw_status take_head(swi_parser *parser, uint64_t *shape, sw_attribute *attribute,
                           sw_error *error) {
    uint64_t count;
    attribute->type = (sw_type)swi_take_u8(parser);
    attribute->ndim = (int)swi_take_at_most(parser, SW_MAX_DIMS);
    attribute->shape = shape;
    swi_take_varints(parser, attribute->ndim, shape);
    SW_TRY(swi_complete_type(parser, attribute->ndim, &attribute->type, error));
    const sw_type_info *type = sw_type_describe(attribute->type);
    if (!swi_count_elements(attribute->ndim, shape, type->size, &count) ||
        count * (type->parts->span_bytes + type->parts->string_count) > parser->left ||
        count * type->size > SW_MAX_ATTRIBUTE_BYTES)
        return SWI_MALFORMED(error, "an attribute");
    attribute->size = count * type->size;
    return SW_OK;
}

/* Without memory for the type it gives another digest, and so at worst a change that is none. */
uint64_t swi_record_digest(sw_string name, sw_string value) {
    uint64_t shape[SW_MAX_DIMS];
    swi_parser parser = swi_parse(value);
    sw_attribute head = {0};
    sw_error ignored;
    if (value.size > 0 && take_head(&parser, shape, &head, &ignored) != SW_OK)
        return swi_hash(value, 0) | 1;
    uint64_t digest = swi_start_digest(name, head.type, head.ndim, shape);
    sw_string span;
    for (swi_spans at = swi_spans_of(&head); swi_next_span(&at, &span);)
        digest = swi_hash(swi_take(&parser, span.size), digest);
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

static void take_elements(swi_parser *parser, const sw_attribute *attribute) {
    const sw_type_info *type = sw_type_describe(attribute->type);
    const sw_parts *parts = type->parts;
    sw_string span;
    if (!parts->plain)
        memset((char *)attribute->data, 0, attribute->size);
    for (swi_spans at = swi_spans_of(attribute); swi_next_span(&at, &span);)
        memcpy((char *)span.data, swi_take(parser, span.size).data, span.size);
    for (size_t i = 0; i < attribute->size / type->size * parts->string_count; i++) {
        sw_string string = *sw_string_at(type, attribute->data, i) = swi_take_blob(parser);
        if (!swi_suits_text(parts->strings[i % parts->string_count].type, string))
            swi_reject(parser);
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
    SW_TRY(take_head(&parser, shape, &attribute, error));
    max_align_t few[8];
    if (attribute.size > sizeof few)
        SW_TRY(swi_bytes_resize(elements, attribute.size, error));
    attribute.data = attribute.size > sizeof few ? elements->data : (char *)few;
    take_elements(&parser, &attribute);
    return parser.failed ? SWI_MALFORMED(error, "an attribute") : visit(context, &attribute, error);
}

sw_status swi_set_visit(sw_string set, sw_attribute_visitor visit, void *context, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes elements = {0};
    for (swi_set_walk at = swi_set_start(set); !at.at_end; swi_set_advance(&at))
        SW_TRY(visit_one(&at, &elements, visit, context, error));
    return SW_OK;
}
