#include "agree/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "agree/live_values.h"
#include "attributes/list.h"
#include "attributes/set.h"
#include "base/description.h"
#include "base/types.h"

void swi_add_summary(swi_bytes *bytes, const swi_summary *summary) {
    const swi_attribute_update *update = &summary->update;
    size_t size = summary->description.size + summary->blocks.size;
    for (int part = 0; update->any && part < SWI_UPDATE_PARTS; part++)
        size += update->parts[part].size;
    char *at = swi_begin_record(bytes, 12 + SWI_UPDATE_PARTS, size);
    if (!at)
        return;
    at = swi_put_blob(at, summary->description);
    at = swi_put_varint(swi_put_varint(at, summary->first_rank), summary->last_rank);
    at = swi_put_varint(at, summary->rows);
    *at++ = (char)summary->whole.any;
    *at++ = (char)update->any;
    at = swi_put_blob(at, summary->blocks);
    if (summary->whole.any)
        at = swi_put(swi_put_varint(at, summary->whole.rank), &summary->whole.digest,
                     sizeof(uint64_t));
    if (update->any) {
        at = swi_put_varints(at, 3,
                             (uint64_t[]){update->rank, update->replaced, update->definitions});
        for (int part = 0; part < SWI_UPDATE_PARTS; part++)
            at = swi_put_blob(at, update->parts[part]);
    }
    swi_end_record(bytes, at);
}

void swi_parse_summary(sw_string bytes, swi_summary *summary) {
    swi_attribute_update *update = &summary->update;
    swi_parser parser = swi_parse(bytes);
    summary->description = swi_take_blob(&parser);
    summary->first_rank = swi_take_varint(&parser);
    summary->last_rank = swi_take_varint(&parser);
    summary->rows = swi_take_varint(&parser);
    summary->whole.any = swi_take_varint(&parser);
    update->any = swi_take_varint(&parser);
    summary->blocks = swi_take_blob(&parser);
    if (summary->whole.any) {
        summary->whole.rank = swi_take_varint(&parser);
        summary->whole.digest = swi_take_u64(&parser);
    }
    if (update->any) {
        update->rank = swi_take_varint(&parser);
        update->replaced = swi_take_varint(&parser);
        update->definitions = swi_take_varint(&parser);
        for (int part = 0; part < SWI_UPDATE_PARTS; part++)
            update->parts[part] = swi_take_blob(&parser);
    }
}

sw_status swi_start_summary(swi_summary_builder *builder, sw_string name, sw_error *error) {
    swi_summary *summary = &builder->summary;
    if (summary->update.any) {
        swi_clear_summary(builder, swi_bytes_reset);
        summary->update = (swi_attribute_update){0};
    }
    summary->description.size = summary->blocks.size = summary->rows = 0;
    summary->whole.any = false;
    /* The copy ends in a NUL, so that it is also a C string. */
    SW_TRY(swi_bytes_resize(&builder->name, name.size + 1, error));
    *swi_put(builder->name.data, name.data, name.size) = '\0';
    summary->name = (sw_string){builder->name.data, name.size};
    return SW_OK;
}

sw_status swi_blame(const swi_summary_builder *builder, uint64_t rank, sw_error *error) {
    sw_string name = builder->summary.name;
    if (name.size > 0)
        swi_add_context(error, "variable %s", sw_quote(name.data, name.size).text);
    error->rank = (int)rank;
    return SW_E_MISMATCH;
}

typedef struct description_text {
    char text[2 * sizeof(sw_quoted) + 64];
} description_text;

static description_text describe(sw_string bytes) {
    swi_description description;
    description_text result = {""};
    if (swi_parse_description(bytes, &description, &(sw_error){0}) != SW_OK)
        return result;
    sw_quoted label = swi_type_label(description.type);
    const char *type = label.text;
    const char *fill = description.has_fill ? " with a fill value" : "";
    if (description.layout == SW_LOCAL)
        (void)snprintf(result.text, sizeof result.text, "%s in local blocks of %d dimensions%s",
                       type, description.ndim, fill);
    else if (description.layout == SW_JOINED)
        (void)snprintf(result.text, sizeof result.text,
                       "%s in joined rows of shape %s, with first_row %" PRIu64, type,
                       swi_format_dims(description.ndim - 1, description.shape + 1).text,
                       description.first_row);
    else
        (void)snprintf(result.text, sizeof result.text, "%s of shape %s%s", type,
                       swi_format_dims(description.ndim, description.shape).text, fill);
    return result;
}

sw_status swi_agree_on_description(swi_summary_builder *builder, sw_string description,
                                   uint64_t first_rank, uint64_t last_rank, sw_error *error) {
    swi_summary *summary = &builder->summary;
    if (summary->description.size == 0) {
        SW_TRY(swi_bytes_assign(&builder->description, description, error));
        summary->description = swi_bytes_view(&builder->description);
        summary->first_rank = first_rank;
        summary->last_rank = last_rank;
    } else if (!swi_equal(summary->description, description)) {
        sw_fail(error, SW_E_MISMATCH, 0,
                "a step gives a variable one type, shape and fill value, but rank %" PRIu64
                " put %s and rank %" PRIu64 " put %s",
                summary->first_rank, describe(summary->description).text, first_rank,
                describe(description).text);
        return swi_blame(builder, first_rank, error);
    }
    summary->last_rank = swi_max(summary->last_rank, last_rank);
    return SW_OK;
}

sw_status swi_agree_on_whole(swi_summary_builder *builder, swi_whole_put whole, sw_error *error) {
    swi_whole_put *agreed = &builder->summary.whole;
    if (whole.any && agreed->any && whole.digest != agreed->digest) {
        sw_fail(error, SW_E_MISMATCH, 0,
                "rank %" PRIu64 " and rank %" PRIu64 " each put the whole of it, with different "
                "values or compression. Give each rank's block its start and the global shape, or "
                "make the variable local",
                agreed->rank, whole.rank);
        return swi_blame(builder, whole.rank, error);
    }
    if (whole.any && (!agreed->any || whole.rank > agreed->rank))
        *agreed = whole;
    return SW_OK;
}

static sw_status unite(swi_summary_builder *builder, const swi_attribute_update *update,
                       swi_update_part part, sw_error *error) {
    swi_bytes *agreed = &builder->parts[part];
    sw_string added = update->parts[part];
    sw_string conflict;
    if (agreed->size == 0)
        return swi_bytes_assign(agreed, added, error);
    if (part >= SWI_COUNTS_BEFORE) {
        swi_add(agreed, added.data, added.size);
        swi_sum_counts(agreed);
        return swi_bytes_check(agreed, error);
    }
    if (swi_equal(added, swi_bytes_view(agreed)))
        return SW_OK;
    SW_TRY(swi_set_unite(swi_bytes_view(agreed), added, part == SWI_LATE_CHANGES, &builder->united,
                         &conflict, error));
    if (conflict.size == 0) {
        swi_bytes_swap(agreed, &builder->united);
        return SW_OK;
    }
    *builder->rejected_attribute = swi_attribute_id(builder->summary.name, conflict);
    sw_fail(error, SW_E_MISMATCH, 0,
            "rank %" PRIu64 " gives attribute %s a value that differs from another rank's. Store "
            "such values as a variable",
            update->rank, sw_quote(conflict.data, conflict.size).text);
    return swi_blame(builder, update->rank, error);
}

sw_status swi_agree_on_update(swi_summary_builder *builder, const swi_attribute_update *update,
                              sw_error *error) {
    swi_attribute_update *agreed = &builder->summary.update;
    if (!update->any)
        return SW_OK;
    if (!agreed->any)
        agreed->rank = update->rank;
    agreed->any = true;
    agreed->replaced |= update->replaced;
    agreed->definitions += update->definitions;
    for (swi_update_part part = 0; part < SWI_UPDATE_PARTS; part++) {
        if (update->parts[part].size == 0)
            continue;
        SW_TRY(unite(builder, update, part, error));
        agreed->parts[part] = swi_bytes_view(&builder->parts[part]);
    }
    return SW_OK;
}
