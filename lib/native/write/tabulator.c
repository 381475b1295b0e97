#include "native/write/tabulator.h"

#include "kernels/kernels.h"
#include "native/format/attribute_set.h"
#include "native/format/variable.h"
#include "native/write/late.h"

void swi_tabulator_init(swi_tabulator *self, swi_appender *catalog, uint64_t *rejected_attribute) {
    self->ledger.catalog = self->table.out = catalog;
    self->agreement.rejected_attribute = self->ledger.rejected_attribute = rejected_attribute;
}

static sw_status take_summary(swi_tabulator *self, sw_error *error) {
    swi_agreement *agreement = &self->agreement;
    const swi_summary *agreed = &agreement->summary;
    swi_summary summary;
    swi_parse_summary(self->merge.body, &summary);
    if (summary.description.size > 0) {
        /* A put of the whole variable hides all that lower ranks put. */
        bool hidden = agreed->whole.any && agreed->whole.rank > summary.last_rank;
        if (summary.whole.any && summary.whole.rank > agreed->last_rank)
            self->parts.size = 0;
        SW_TRY(swi_agree_on_description(agreement, summary.description, summary.first_rank,
                                        summary.last_rank, error));
        SW_TRY(swi_agree_on_whole(agreement, summary.whole, error));
        if (!hidden)
            swi_add_part(&self->parts, (swi_part){self->merge.source->tag, summary.items});
    }
    return swi_agree_on_news(agreement, &summary.news, error);
}

static sw_status list_of(sw_string set, sw_attributes **list, sw_error *error) {
    SW_TRY(swi_attributes_new(list, error));
    return swi_attributes_finish(list, swi_set_visit(set, swi_attributes_add, *list, error));
}

static sw_status show_variable(swi_tabulator *self, sw_string set, sw_error *error) {
    swi_variable variable;
    sw_array_info info;
    sw_attributes *list;
    SW_TRY(swi_parse_variable(swi_bytes_view(&self->entry), &variable, &info, error));
    info.name = self->agreement.summary.name.data;
    info.step = self->step;
    SW_TRY(list_of(set, &list, error));
    sw_status status = self->observer->variable(self->observer->context, &info, list, error);
    sw_attributes_free(list);
    return status;
}

/* Late attributes wait for the close, or a step that changes one would cost as much as all do. */
static sw_status show_dataset(swi_tabulator *self, bool closing, sw_error *error) {
    if (!self->observer || !self->observer->dataset)
        return SW_OK;
    sw_attributes all = {0};
    sw_status status = swi_book_values(&self->ledger.dataset, closing, &all.pointers, error);
    self->has_shown_dataset = true;
    if (status == SW_OK)
        status = self->observer->dataset(self->observer->context, &all, error);
    swi_bytes_free(&all.pointers);
    return status;
}

static sw_status make_entry(swi_tabulator *self, sw_string description, swi_ref attributes,
                            sw_error *error) {
    swi_bytes_clear(&self->entry);
    swi_add_variable(&self->entry, description, attributes, swi_bytes_view(&self->parts));
    return swi_bytes_check(&self->entry, error);
}

/* The entry has the first row that the ranks asked for, and gets the real one. */
static sw_status number_rows(swi_tabulator *self, swi_ref attributes, sw_error *error) {
    const swi_summary *agreed = &self->agreement.summary;
    swi_variable variable;
    sw_array_info info;
    if (swi_parse_variable(swi_bytes_view(&self->entry), &variable, &info, error) != SW_OK)
        return SW_FAIL(error, SW_E_ARGUMENT, "variable %s has more rows than an array can hold",
                       swi_quote(agreed->name.data).text);
    SW_TRY(swi_tally_add(&self->tally, agreed->name, info.shape[0], &info.first_row, error));
    swi_bytes_clear(&self->renumbered);
    swi_add_renumbered(&self->renumbered, agreed->description, info.first_row);
    SW_TRY(swi_bytes_check(&self->renumbered, error));
    return make_entry(self, swi_bytes_view(&self->renumbered), attributes, error);
}

static sw_status add_variable(swi_tabulator *self, const swi_stored_attributes *attributes,
                              swi_step_contents *contents, sw_error *error) {
    const swi_summary *agreed = &self->agreement.summary;
    SW_TRY(swi_bytes_check(&self->parts, error));
    SW_TRY(make_entry(self, agreed->description, attributes->ref, error));
    bool joined = swi_is_joined(agreed->description);
    if (joined)
        SW_TRY(number_rows(self, attributes->ref, error));
    contents->names_digest = swi_hash(agreed->name, contents->names_digest + joined);
    contents->name_bytes += agreed->name.size;
    SW_TRY(swi_table_add(&self->table, agreed->name, swi_bytes_view(&self->entry), error));
    return self->observer ? show_variable(self, attributes->set, error) : SW_OK;
}

static sw_status tabulate_name(swi_tabulator *self, swi_step_contents *contents, sw_error *error) {
    const swi_summary *agreed = &self->agreement.summary;
    swi_stored_attributes attributes;
    swi_bytes_clear(&self->parts);
    SW_TRY(swi_agreement_start(&self->agreement, self->merge.key, error));
    do {
        SW_TRY(take_summary(self, error));
        SW_TRY(swi_merge_next(&self->merge, error));
    } while (self->merge.source && swi_equal(self->merge.key, agreed->name));
    if (agreed->name.size == 0) {
        SW_TRY(
            swi_ledger_change_dataset(&self->ledger, agreed->news.parts[SWI_STEP_CHANGES], error));
        return show_dataset(self, false, error);
    }
    SW_TRY(swi_ledger_settle(&self->ledger, agreed, self->step, &attributes, error));
    return agreed->description.size > 0 ? add_variable(self, &attributes, contents, error) : SW_OK;
}

/* It waits until the steps of the last sweep are all dropped, so a name is looked up about twice.
 */
static sw_status sweep_late(swi_tabulator *self, sw_error *error) {
    swi_journal *journal = self->tally.journal;
    if (!journal || self->ledger.dataset.late_count == 0 ||
        journal->header.first_step <= self->swept_step || self->tally.committed_steps < self->step)
        return SW_OK;
    self->swept_step = self->step;
    return swi_late_sweep(&self->ledger.dataset, journal, error);
}

sw_status swi_tabulate(swi_tabulator *self, swi_step_contents *contents, sw_error *error) {
    *contents = (swi_step_contents){.floor = self->ledger.floor};
    self->ledger.is_observed = self->observer != NULL;
    self->ledger.drops_late = !self->observer && !self->tally.journal;
    swi_table_clear(&self->table);
    SW_TRY(sweep_late(self, error));
    SW_TRY(swi_merge_next(&self->merge, error));
    while (self->merge.source)
        SW_TRY(tabulate_name(self, contents, error));
    SW_TRY(self->observer
               ? swi_book_changes(&self->ledger.dataset, &self->dataset_changes.pointers, error)
               : swi_ledger_store_dataset(&self->ledger, &contents->attributes, error));
    contents->variables = self->table.count;
    return swi_table_finish(&self->table, &contents->root, error);
}

sw_status swi_tabulator_announce(swi_tabulator *self, sw_call call, sw_error *error) {
    /* What the observer was last shown may have been that of a round which failed. */
    if (call == SW_CALL_CLOSE && (self->has_shown_dataset || self->ledger.dataset.late_count > 0))
        SW_TRY(show_dataset(self, true, error));
    self->has_shown_dataset = false;
    if (!self->observer || !self->observer->commit)
        return SW_OK;
    return self->observer->commit(self->observer->context, call, &self->dataset_changes, error);
}

void swi_tabulator_shed(swi_tabulator *self) {
    swi_merge_clear(&self->merge);
    swi_agreement_shed(&self->agreement);
    swi_bytes_reset(&self->dataset_changes.pointers);
}

void swi_tabulator_free(swi_tabulator *self) {
    swi_merge_free(&self->merge);
    swi_ledger_free(&self->ledger);
    swi_tally_free(&self->tally);
    swi_table_free(&self->table);
    swi_agreement_free(&self->agreement);
    swi_bytes_free(&self->dataset_changes.pointers);
    swi_bytes_free(&self->parts);
    swi_bytes_free(&self->renumbered);
    swi_bytes_free(&self->entry);
}
