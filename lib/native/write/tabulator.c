#include "native/write/tabulator.h"

#include "attributes/list.h"
#include "kernels/kernels.h"
#include "native/format/attribute_set.h"
#include "native/format/variable.h"

void swi_tabulator_init(swi_tabulator *self, swi_appender *catalog, uint64_t *rejected_attribute) {
    self->ledger.catalog = self->table.out = catalog;
    self->agreement.rejected_attribute = rejected_attribute;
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

static sw_status show_dataset(swi_tabulator *self, sw_string set, sw_error *error) {
    sw_attributes *list;
    SW_TRY(list_of(set, &list, error));
    sw_status status = self->observer->dataset(self->observer->context, list, error);
    sw_attributes_free(list);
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

static sw_status add_variable(swi_tabulator *self, const swi_attribute_state *attributes,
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
    return self->observer ? show_variable(self, swi_bytes_view(&attributes->set), error) : SW_OK;
}

static sw_status tabulate_name(swi_tabulator *self, swi_step_contents *contents, sw_error *error) {
    const swi_summary *agreed = &self->agreement.summary;
    const swi_attribute_state *attributes;
    swi_bytes_clear(&self->parts);
    SW_TRY(swi_agreement_start(&self->agreement, self->merge.key, error));
    do {
        SW_TRY(take_summary(self, error));
        SW_TRY(swi_merge_next(&self->merge, error));
    } while (self->merge.source && swi_equal(self->merge.key, agreed->name));
    SW_TRY(swi_ledger_settle(&self->ledger, agreed->name, &agreed->news, &attributes, error));
    if (agreed->description.size > 0)
        return add_variable(self, attributes, contents, error);
    if (agreed->name.size > 0)
        return SW_OK;
    contents->attributes = attributes->ref;
    if (self->observer && self->observer->dataset)
        SW_TRY(show_dataset(self, swi_bytes_view(&attributes->set), error));
    return self->observer ? swi_bytes_assign(&self->dataset_changes, agreed->news.changes, error)
                          : SW_OK;
}

sw_status swi_tabulate(swi_tabulator *self, swi_step_contents *contents, sw_error *error) {
    *contents = (swi_step_contents){.floor = self->ledger.floor};
    swi_table_clear(&self->table);
    swi_bytes_reset(&self->dataset_changes);
    SW_TRY(swi_merge_next(&self->merge, error));
    /* News of the dataset, under the empty name, would come first. */
    if (!self->merge.source || self->merge.key.size > 0) {
        const swi_attribute_state *unchanged;
        SW_TRY(swi_ledger_settle(&self->ledger, (sw_string){"", 0}, &(swi_attribute_news){0},
                                 &unchanged, error));
        contents->attributes = unchanged->ref;
    }
    while (self->merge.source)
        SW_TRY(tabulate_name(self, contents, error));
    contents->variables = self->table.count;
    return swi_table_finish(&self->table, &contents->root, error);
}

sw_status swi_tabulator_announce(swi_tabulator *self, sw_call call, sw_error *error) {
    sw_attributes *changes;
    if (!self->observer || !self->observer->commit)
        return SW_OK;
    SW_TRY(list_of(swi_bytes_view(&self->dataset_changes), &changes, error));
    sw_status status = self->observer->commit(self->observer->context, call, changes, error);
    sw_attributes_free(changes);
    return status;
}

void swi_tabulator_shed(swi_tabulator *self) {
    swi_merge_clear(&self->merge);
    swi_agreement_shed(&self->agreement);
    swi_bytes_reset(&self->dataset_changes);
}

void swi_tabulator_free(swi_tabulator *self) {
    swi_merge_free(&self->merge);
    swi_ledger_free(&self->ledger);
    swi_tally_free(&self->tally);
    swi_table_free(&self->table);
    swi_agreement_free(&self->agreement);
    swi_bytes_free(&self->dataset_changes);
    swi_bytes_free(&self->parts);
    swi_bytes_free(&self->renumbered);
    swi_bytes_free(&self->entry);
}
