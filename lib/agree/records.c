/* The records that a rank keeps during a step. */
#include "agree/agreement.h"
#include "attributes/set.h"
#include "base/description.h"
#include "base/types.h"

sw_status swi_spill_records(sw_agreement *agreement, sw_error *error) {
    agreement->placed_records = 0;
    return swi_sorter_spill(&agreement->records, error);
}

/* The record is agreement->body followed by `tail`. */
static sw_status add_record(sw_agreement *agreement, sw_string name, sw_string tail,
                            sw_error *error) {
    const swi_participant *participant = agreement->participant;
    SW_TRY(swi_bytes_check(&agreement->body, error));
    SW_TRY(swi_sorter_append(&agreement->records, name, swi_bytes_view(&agreement->body), tail,
                             error));
    if (swi_sorter_size(&agreement->records) <= SWI_SORTER_BUDGET)
        return SW_OK;
    return participant->limit_records ? participant->limit_records(agreement->self, error)
                                      : swi_spill_records(agreement, error);
}

sw_status swi_record_put(sw_agreement *agreement, const sw_engine_put *put,
                         const swi_block_record *block, sw_error *error) {
    swi_record_head head = {.offset = block->offset,
                            .digest = block->digest,
                            .kind = SWI_BLOCK_RECORD,
                            .is_inline = block->is_inline,
                            .whole = put->whole,
                            .ends = put->ends};
    if (put->layout == SW_JOINED) {
        head.rows = put->view->count[0];
        SW_TRY(swi_add_own_rows(&agreement->rows, put->name, head.rows, error));
    }
    agreement->has_named_types |= swi_is_named(put->type);
    swi_bytes *body = &agreement->body;
    SW_TRY(swi_bytes_resize(body, sizeof head, error));
    swi_add_description(body, put);
    head.description_size = (uint16_t)(body->size - sizeof head);
    memcpy(body->data, &head, sizeof head);
    agreement->has_grown |= put->grows;
    if (put->grows)
        SW_TRY(swi_sorter_add(&agreement->grown, put->name,
                              (sw_string){body->data + sizeof head, head.description_size}, error));
    return add_record(agreement, put->name, block->details, error);
}

sw_status sw_agreement_attributes(sw_agreement *agreement, const sw_engine_attributes *update,
                                  sw_error *error) {
    swi_record_head head = {.since = update->since,
                            .kind = SWI_ATTRIBUTE_RECORD,
                            .state = (uint8_t)update->state,
                            .known = update->known,
                            .of_dataset = update->owner.size == 0};
    swi_bytes_clear(&agreement->body);
    swi_add(&agreement->body, &head, sizeof head);
    swi_add_blob(&agreement->body, update->released);
    for (size_t i = 0; i < update->count; i++) {
        swi_add_attribute(&agreement->body, update->changes[i]);
        agreement->has_named_types |= swi_is_named(update->changes[i]->type);
    }
    sw_status status = add_record(agreement, update->owner, (sw_string){0}, error);
    swi_bytes_reset(&agreement->body);
    return status;
}

void swi_place_inline(sw_agreement *agreement, uint64_t offset) {
    while (agreement->placed_records < swi_sorter_count(&agreement->records)) {
        char *body = swi_sorter_body(&agreement->records, agreement->placed_records++);
        char *is_inline = body + offsetof(swi_record_head, is_inline);
        char *place = body + offsetof(swi_record_head, offset);
        uint64_t placed = swi_load_u64(place) + (*is_inline ? offset : 0);
        memcpy(place, &placed, sizeof placed);
        *is_inline = false;
    }
}

sw_status sw_agreement_first_row(sw_agreement *agreement, const char *name, uint64_t *row,
                                 sw_error *error) {
    return swi_own_first_row(&agreement->rows, swi_string(name), row, error);
}
