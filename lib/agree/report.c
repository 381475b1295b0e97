#include "agree/report.h"

#include "agree/live_values.h"
#include "attributes/list.h"
#include "attributes/set.h"

void swi_report_start(swi_rank_report *report, uint64_t rank) {
    if (report->update.any) {
        swi_report_clear(report, swi_bytes_reset);
        report->update = (swi_attribute_update){0};
    }
    report->rank = report->update.rank = rank;
    report->whole.any = report->has_put = report->current_is_put = false;
}

void swi_report_block(swi_rank_report *report, const swi_record_head *head) {
    if (!report->has_put) {
        swi_bytes_clear(&report->parts[SWI_STEP_CHANGES]);
        swi_bytes_clear(&report->parts[SWI_LATE_CHANGES]);
    }
    report->has_put = true;
    report->current_is_put = !head->ends;
    if (head->whole)
        report->whole = (swi_whole_put){true, report->rank, head->digest};
}

/* Checks a definition's changes against the values that the rank's earlier definitions of the name
 * kept from former steps. Then adds this one's kept values, for the definitions that may follow. */
static sw_status check_kept_values(swi_rank_report *report, sw_string changes, sw_string released,
                                   sw_error *error) {
    swi_set_pair at = swi_pair_start(swi_bytes_view(&report->earlier), changes);
    while (!at.a.at_end && swi_pair_next(&at))
        if (at.in_a && at.in_b && swi_load_u64(at.of_a.data) != swi_record_digest(at.name, at.of_b))
            return swi_refuse_differing(at.name, error);
    for (at = swi_pair_start(released, changes); !at.a.at_end && swi_pair_next(&at);)
        if (!at.in_b)
            swi_add_record(&report->earlier, at.name, at.of_a);
    return swi_bytes_check(&report->earlier, error);
}

static sw_status add_put_definition(swi_rank_report *report, sw_string changes, sw_string released,
                                    sw_error *error) {
    swi_bytes *all = &report->parts[SWI_STEP_CHANGES];
    sw_string conflict;
    if (report->earlier.size > 0 || released.size > 0)
        SW_TRY(check_kept_values(report, changes, released, error));
    if (all->size == 0)
        return swi_bytes_assign(all, changes, error);
    SW_TRY(swi_set_unite(swi_bytes_view(all), changes, false, &report->scratch, &conflict, error));
    if (conflict.size > 0)
        return swi_refuse_differing(conflict, error);
    swi_bytes_swap(all, &report->scratch);
    return SW_OK;
}

static void add_late_changes(swi_bytes *late, sw_string changes, uint64_t since) {
    for (swi_set_walk at = swi_set_start(changes); !at.at_end; swi_set_advance(&at)) {
        swi_add_blob(late, at.name);
        swi_add_varint(late, sizeof since + at.value.size);
        swi_add_u64(late, since);
        swi_add(late, at.value.data, at.value.size);
    }
}

sw_status swi_report_update(swi_rank_report *report, const swi_record_head *head, sw_string body,
                            sw_error *error) {
    swi_bytes *parts = report->parts;
    swi_parser parser = swi_parse(body);
    sw_string released = swi_take_blob(&parser);
    sw_string changes = swi_take_rest(&parser);
    bool is_live = head->state == SW_DEFINITION_LIVE;
    bool is_new = head->since == SWI_NEW_DEFINITION;
    bool is_put = report->current_is_put;
    report->current_is_put = false;
    report->update.any = true;
    report->update.definitions += (uint64_t)is_live - head->known;
    swi_count_released(&parts[is_live || is_put ? SWI_COUNTS_AFTER : SWI_COUNTS_BEFORE], released);
    if (is_live && !head->of_dataset)
        swi_count_set(&parts[SWI_COUNTS_AFTER], changes);
    if (is_put)
        return add_put_definition(report, changes, is_live ? (sw_string){0} : released, error);
    if (report->has_put) {
        report->update.replaced |= is_live;
        return is_live ? swi_bytes_assign(&parts[SWI_NEXT_CHANGES], changes, error) : SW_OK;
    }
    if (!is_new)
        add_late_changes(&parts[SWI_LATE_CHANGES], changes, head->since);
    return is_live || is_new ? swi_bytes_assign(&parts[SWI_STEP_CHANGES], changes, error) : SW_OK;
}

sw_status swi_report_end(swi_rank_report *report, sw_error *error) {
    for (int part = 0; report->update.any && part < SWI_UPDATE_PARTS; part++) {
        SW_TRY(swi_bytes_check(&report->parts[part], error));
        report->update.parts[part] = swi_bytes_view(&report->parts[part]);
    }
    return SW_OK;
}
