/* Shapes that grow within a step. Before a round, a rank gives its earlier records of such a name
 * the last shape, so that everything after it sees one shape, as in any other step. */
#include "agree/agreement.h"
#include "base/description.h"

/* `last` has the name's last description, or is empty. */
static sw_status restate(swi_sorter *restated, const swi_merge *record, sw_string last,
                         swi_bytes *body, sw_error *error) {
    swi_record_head head;
    swi_parser parser = swi_parse(record->body);
    memcpy(&head, swi_take(&parser, sizeof head).data, sizeof head);
    if (head.kind != SWI_BLOCK_RECORD ||
        !swi_grows_into(swi_take(&parser, head.description_size), last))
        return swi_sorter_add(restated, record->key, record->body, error);
    head.whole = false;
    head.description_size = (uint16_t)last.size;
    swi_bytes_clear(body);
    swi_add(body, &head, sizeof head);
    swi_add(body, last.data, last.size);
    swi_add(body, parser.at, parser.left);
    SW_TRY(swi_bytes_check(body, error));
    return swi_sorter_add(restated, record->key, swi_bytes_view(body), error);
}

/* Both sorters are in the order of the names, and every name that has grown has records. */
static sw_status restate_all(sw_agreement *self, swi_sorter *restated, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes name = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes last = {0};
    const swi_merge *record = &self->records.merge;
    const swi_merge *grown = &self->grown.merge;
    SW_TRY(swi_sorter_next(&self->grown, error));
    for (;;) {
        SW_TRY(swi_sorter_next(&self->records, error));
        if (!record->source)
            return SW_OK;
        while (grown->source && swi_equal(grown->key, record->key)) {
            SW_TRY(swi_bytes_assign(&name, grown->key, error));
            SW_TRY(swi_bytes_assign(&last, grown->body, error));
            SW_TRY(swi_sorter_next(&self->grown, error));
        }
        if (!swi_equal(swi_bytes_view(&name), record->key))
            swi_bytes_clear(&last);
        SW_TRY(restate(restated, record, swi_bytes_view(&last), &self->body, error));
    }
}

/* A sorter cannot be moved, so the records are copied back. */
sw_status swi_settle_shapes(sw_agreement *agreement, sw_error *error) {
    SWI_AUTO(swi_sorter_free) swi_sorter restated = {.folder = agreement->records.folder};
    sw_status status = restate_all(agreement, &restated, error);
    swi_sorter_free(&agreement->records);
    agreement->records.folder = restated.folder;
    for (const swi_merge *record = &restated.merge; status == SW_OK;) {
        SW_TRY(swi_sorter_next(&restated, error));
        if (!record->source)
            break;
        status = swi_sorter_add(&agreement->records, record->key, record->body, error);
    }
    return status;
}
