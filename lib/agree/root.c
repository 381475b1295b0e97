/* Rank 0's share in a round: it merges the groups' summaries by name, checks them against each
 * other, and completes each variable with its attributes and its row numbers. */
#include "agree/agreement.h"
#include "base/description.h"

static sw_status take_summary(swi_root *self, sw_error *error) {
    swi_summary *agreed = &self->builder.summary;
    swi_summary summary;
    swi_parse_summary(self->merge.body, &summary);
    if (summary.description.size > 0) {
        /* A put of the whole variable hides all that lower ranks put. */
        bool hidden = agreed->whole.any && agreed->whole.rank > summary.last_rank;
        if (summary.whole.any && summary.whole.rank > agreed->last_rank)
            self->parts.size = 0;
        SW_TRY(swi_agree_on_description(&self->builder, summary.description, summary.first_rank,
                                        summary.last_rank, error));
        SW_TRY(swi_agree_on_whole(&self->builder, summary.whole, error));
        swi_add_rows(agreed, summary.rows);
        char *at = hidden ? NULL : swi_begin_record(&self->parts, 2, summary.blocks.size);
        if (at)
            swi_end_record(&self->parts, swi_put_blob(swi_put_varint(at, self->merge.source->tag),
                                                      summary.blocks));
    }
    return swi_agree_on_update(&self->builder, &summary.update, error);
}

/* The description has the first row that the ranks asked for, and gets the real one. */
static sw_status number_rows(sw_agreement *agreement, swi_agreed_variable *variable,
                             sw_error *error) {
    swi_root *self = agreement->root;
    swi_description joined;
    SW_TRY(swi_parse_description(variable->description, &joined, error));
    if (!swi_set_rows(&joined, variable->rows))
        return SW_FAIL(error, SW_E_ARGUMENT, "variable %s has more rows than an array can hold",
                       swi_quote(variable->name.data).text);
    SW_TRY(swi_count_joined(&self->rows, variable->name, variable->rows, &joined.first_row,
                            agreement->participant->look_up_rows, agreement->self, error));
    swi_bytes_clear(&self->description);
    swi_add_renumbered(&self->description, variable->description, joined.first_row);
    variable->description = swi_bytes_view(&self->description);
    return swi_bytes_check(&self->description, error);
}

static sw_status check_correction(sw_agreement *agreement, const swi_agreed_variable *marker,
                                  sw_error *error) {
    swi_root *self = agreement->root;
    swi_step_lookup look_up = agreement->participant->look_up_step;
    self->has_corrections = true;
    if (!look_up || marker->description.data[1] & SWI_HAS_FILL)
        return SW_OK;
    return swi_check_marker(&self->recent, marker->name.data, self->step - agreement->waiting_steps,
                            look_up, agreement->self, error);
}

static sw_status add_variable(sw_agreement *agreement, swi_agreed_variable *variable,
                              sw_error *error) {
    SW_TRY(swi_bytes_check(&agreement->root->parts, error));
    if (sw_is_correction(variable->name.data))
        SW_TRY(check_correction(agreement, variable, error));
    else
        swi_note_name(&agreement->root->recent, variable->name, agreement->root->step);
    if (swi_is_joined(variable->description))
        SW_TRY(number_rows(agreement, variable, error));
    return agreement->participant->add_variable
               ? agreement->participant->add_variable(agreement->self, variable, error)
               : SW_OK;
}

/* The empty name stands for the dataset. A name with no description has only had its attributes
 * changed, and is not in the step. */
static sw_status merge_name(sw_agreement *agreement, sw_error *error) {
    swi_root *self = agreement->root;
    const swi_summary *agreed = &self->builder.summary;
    swi_bytes_clear(&self->parts);
    SW_TRY(swi_start_summary(&self->builder, self->merge.key, error));
    do {
        SW_TRY(take_summary(self, error));
        SW_TRY(swi_merge_next(&self->merge, error));
    } while (self->merge.source && swi_equal(self->merge.key, agreed->name));
    if (agreed->name.size == 0) {
        self->has_dataset_update = true;
        return swi_track_dataset(&self->attributes, agreed->update.parts[SWI_STEP_CHANGES], error);
    }
    swi_agreed_variable variable = {agreed->name, agreed->description, agreed->rows,
                                    .parts = swi_bytes_view(&self->parts)};
    SW_TRY(swi_track_variable(&self->attributes, agreed, self->step, &variable.attributes, error));
    if (agreed->description.size > 0)
        SW_TRY(add_variable(agreement, &variable, error));
    return swi_track_after_step(agreed, &variable.attributes, error);
}

sw_status swi_root_merge(sw_agreement *agreement, sw_error *error) {
    swi_root *self = agreement->root;
    self->step = agreement->setup->first_step + self->accepted_steps;
    self->has_dataset_update = self->has_corrections = false;
    swi_begin_counting(&self->rows, self->step, self->step - agreement->waiting_steps);
    if (agreement->participant->begin_table)
        SW_TRY(agreement->participant->begin_table(agreement->self, error));
    SW_TRY(swi_merge_next(&self->merge, error));
    while (self->merge.source)
        SW_TRY(merge_name(agreement, error));
    return SW_OK;
}

void swi_root_conclude(swi_root *root, sw_call call, bool accepted) {
    swi_tracker_conclude(&root->attributes, accepted);
    swi_conclude_counting(&root->rows, accepted);
    root->accepted_steps += accepted && call == SW_CALL_END_STEP;
    swi_merge_clear(&root->merge);
    swi_clear_summary(&root->builder, swi_bytes_reset);
}

sw_status swi_root_new(swi_vote *vote, swi_root **root, sw_error *error) {
    *root = swi_allocate_zeroed(1, sizeof **root);
    if (!*root)
        return SW_NO_MEMORY(error);
    (*root)->builder.rejected_attribute = &vote->rejected_attribute;
    (*root)->attributes.rejected_attribute = &vote->rejected_attribute;
    return SW_OK;
}

void swi_root_free(swi_root *root) {
    if (!root)
        return;
    swi_merge_free(&root->merge);
    swi_clear_summary(&root->builder, swi_bytes_free);
    swi_tracker_free(&root->attributes);
    swi_free_row_counter(&root->rows);
    swi_bytes_free(&root->parts);
    swi_bytes_free(&root->description);
    swi_free(root);
}
