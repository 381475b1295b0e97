#include "native/write/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "attributes/list.h"
#include "native/format/attribute_set.h"
#include "native/format/variable.h"

void swi_add_summary(swi_bytes *bytes, const swi_summary *summary) {
    const swi_attribute_news *news = &summary->news;
    size_t size = summary->description.size + summary->items.size + news->changes.size +
                  news->later_changes.size;
    char *at = swi_begin_record(bytes, 16, size);
    if (!at)
        return;
    at = swi_put_blob(at, summary->description);
    at = swi_put_varint(swi_put_varint(at, summary->first_rank), summary->last_rank);
    *at++ = (char)summary->whole.any;
    *at++ = (char)news->any;
    at = swi_put_blob(at, summary->items);
    if (summary->whole.any)
        at = swi_put(swi_put_varint(at, summary->whole.rank), &summary->whole.digest,
                     sizeof(uint64_t));
    if (news->any) {
        uint64_t counts[] = {news->rank, news->left, news->joined, news->left_later,
                             news->joined_later};
        at = swi_put_blob(swi_put_blob(swi_put_varints(at, 5, counts), news->changes),
                          news->later_changes);
    }
    swi_end_record(bytes, at);
}

void swi_parse_summary(sw_string bytes, swi_summary *summary) {
    swi_attribute_news *news = &summary->news;
    swi_parser parser = swi_parse(bytes);
    summary->description = swi_take_blob(&parser);
    summary->first_rank = swi_take_varint(&parser);
    summary->last_rank = swi_take_varint(&parser);
    summary->whole.any = swi_take_varint(&parser);
    news->any = swi_take_varint(&parser);
    summary->items = swi_take_blob(&parser);
    if (summary->whole.any) {
        summary->whole.rank = swi_take_varint(&parser);
        summary->whole.digest = swi_take_u64(&parser);
    }
    if (news->any) {
        news->rank = swi_take_varint(&parser);
        news->left = swi_take_varint(&parser);
        news->joined = swi_take_varint(&parser);
        news->left_later = swi_take_varint(&parser);
        news->joined_later = swi_take_varint(&parser);
        news->changes = swi_take_blob(&parser);
        news->later_changes = swi_take_blob(&parser);
    }
}

sw_status swi_agreement_start(swi_agreement *agreement, sw_string name, sw_error *error) {
    swi_summary *summary = &agreement->summary;
    if (summary->news.any) {
        swi_agreement_shed(agreement);
        summary->news = (swi_attribute_news){0};
    }
    summary->description.size = summary->items.size = 0;
    summary->whole.any = false;
    /* With a NUL, for whoever wants a C string. */
    SW_TRY(swi_bytes_allot(&agreement->name, name.size + 1, error));
    *swi_put(agreement->name.data, name.data, name.size) = '\0';
    summary->name = (sw_string){agreement->name.data, name.size};
    return SW_OK;
}

static sw_status blame(const swi_agreement *agreement, uint64_t rank, sw_error *error) {
    sw_string name = agreement->summary.name;
    if (name.size > 0)
        swi_add_context(error, "variable %s", sw_quote(name.data, name.size).text);
    error->rank = (int)rank;
    return SW_E_MISMATCH;
}

typedef struct spelt {
    char text[sizeof(sw_quoted) + 64];
} spelt;

static spelt spell(sw_string bytes) {
    swi_description description;
    spelt result = {""};
    if (!swi_parse_description(bytes, &description))
        return result;
    const char *type = sw_type_name(description.type);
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

sw_status swi_agree_on_description(swi_agreement *agreement, sw_string description,
                                   uint64_t first_rank, uint64_t last_rank, sw_error *error) {
    swi_summary *summary = &agreement->summary;
    if (summary->description.size == 0) {
        SW_TRY(swi_bytes_assign(&agreement->description, description, error));
        summary->description = swi_bytes_view(&agreement->description);
        summary->first_rank = first_rank;
        summary->last_rank = last_rank;
    } else if (!swi_equal(summary->description, description)) {
        sw_fail(error, SW_E_MISMATCH, 0,
                "a step gives a variable one type, shape and fill value, but rank %" PRIu64
                " put %s and rank %" PRIu64 " put %s",
                summary->first_rank, spell(summary->description).text, first_rank,
                spell(description).text);
        return blame(agreement, first_rank, error);
    }
    summary->last_rank = swi_max(summary->last_rank, last_rank);
    return SW_OK;
}

sw_status swi_agree_on_whole(swi_agreement *agreement, swi_whole_put whole, sw_error *error) {
    swi_whole_put *agreed = &agreement->summary.whole;
    if (whole.any && agreed->any && whole.digest != agreed->digest) {
        sw_fail(
            error, SW_E_MISMATCH, 0,
            "rank %" PRIu64 " and rank %" PRIu64 " each put the whole of it, with different "
            "values. Give each rank's block its start and the global shape, or make the variable "
            "local",
            agreed->rank, whole.rank);
        return blame(agreement, whole.rank, error);
    }
    if (whole.any && (!agreed->any || whole.rank > agreed->rank))
        *agreed = whole;
    return SW_OK;
}

static sw_status unite(swi_agreement *agreement, swi_bytes *agreed, sw_string changes,
                       uint64_t rank, sw_error *error) {
    sw_string conflict;
    if (changes.size == 0 || swi_equal(changes, swi_bytes_view(agreed)))
        return SW_OK;
    SW_TRY(swi_set_unite(swi_bytes_view(agreed), changes, &agreement->united, &conflict, error));
    if (conflict.size == 0) {
        swi_bytes_swap(agreed, &agreement->united);
        return SW_OK;
    }
    *agreement->rejected_attribute = swi_attribute_id(agreement->summary.name, conflict);
    sw_fail(error, SW_E_MISMATCH, 0,
            "rank %" PRIu64 " gives attribute %s a value that differs from another rank's", rank,
            sw_quote(conflict.data, conflict.size).text);
    return blame(agreement, rank, error);
}

sw_status swi_agree_on_news(swi_agreement *agreement, const swi_attribute_news *news,
                            sw_error *error) {
    swi_attribute_news *agreed = &agreement->summary.news;
    if (!news->any)
        return SW_OK;
    if (!agreed->any)
        agreed->rank = news->rank;
    agreed->any = true;
    agreed->left += news->left;
    agreed->joined += news->joined;
    agreed->left_later += news->left_later;
    agreed->joined_later += news->joined_later;
    SW_TRY(unite(agreement, &agreement->changes, news->changes, news->rank, error));
    SW_TRY(unite(agreement, &agreement->later_changes, news->later_changes, news->rank, error));
    agreed->changes = swi_bytes_view(&agreement->changes);
    agreed->later_changes = swi_bytes_view(&agreement->later_changes);
    return SW_OK;
}

void swi_agreement_shed(swi_agreement *agreement) {
    swi_bytes_reset(&agreement->changes);
    swi_bytes_reset(&agreement->later_changes);
    swi_bytes_reset(&agreement->united);
}

void swi_agreement_free(swi_agreement *agreement) {
    swi_bytes_free(&agreement->name);
    swi_bytes_free(&agreement->description);
    swi_bytes_free(&agreement->changes);
    swi_bytes_free(&agreement->later_changes);
    swi_bytes_free(&agreement->united);
}
