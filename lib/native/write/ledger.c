#include "native/write/ledger.h"

#include "kernels/kernels.h"
#include "native/format/attribute_set.h"

/* What a record of changes costs a reader beyond its bytes: one more read. */
#define RECORD_COST 256

typedef struct swi_account {
    swi_map_node node;
    swi_attribute_state state, next_state;
    uint64_t holders, next_holders;
    struct swi_account *next_touched;
} account;

static const swi_attribute_state no_attributes;

static void free_account(swi_map_node *node) {
    swi_bytes_free(&((account *)node)->state.set);
    swi_bytes_free(&((account *)node)->next_state.set);
    swi_free(node);
}

sw_status swi_ledger_start(swi_ledger *ledger, sw_string set, swi_ref ref, uint64_t floor,
                           sw_error *error) {
    account *dataset = swi_map_add(&ledger->accounts, (sw_string){"", 0}, sizeof *dataset);
    if (!dataset)
        return SW_NO_MEMORY(error);
    dataset->holders = 1;
    dataset->state.ref = ref;
    dataset->state.floor = ledger->floor = floor;
    return swi_bytes_assign(&dataset->state.set, set, error);
}

/* Large attributes make it wait longer, so that copying them stays a part of what is written. */
void swi_ledger_raise_floor(swi_ledger *ledger) {
    uint64_t segment_size = ledger->catalog->file->segment_size;
    uint64_t end = swi_appender_end(ledger->catalog);
    if (segment_size == 0 || end - ledger->floor < segment_size + 2 * ledger->restored)
        return;
    ledger->floor = end;
    ledger->restored = 0;
    memset(ledger->recent, 0, sizeof ledger->recent);
}

static bool is_below_floor(const swi_ledger *ledger, const swi_attribute_state *state) {
    return state->set.size > 0 && state->floor != ledger->floor;
}

static sw_status store(swi_ledger *ledger, swi_ref earlier, sw_string set, swi_ref *ref,
                       sw_error *error) {
    swi_bytes_reset(&ledger->record);
    swi_add_ref(&ledger->record, earlier);
    swi_add_blob(&ledger->record, set);
    SW_TRY(swi_bytes_check(&ledger->record, error));
    sw_string record = swi_bytes_view(&ledger->record);
    uint64_t checksum = swi_hash(record, ledger->catalog->seed);
    swi_ref *recent = &ledger->recent[checksum % SWI_RECENT_RECORDS];
    if (recent->checksum != checksum || recent->size != record.size)
        SW_TRY(swi_append(ledger->catalog, record, recent, error));
    *ref = *recent;
    return SW_OK;
}

/* Changes are stored alone until they have cost as much as the whole set, which bounds both what is
 * written and what a reader has to follow. */
static sw_status change(swi_ledger *ledger, const swi_attribute_state *from, sw_string changes,
                        swi_attribute_state *to, sw_error *error) {
    swi_bytes_reset(&ledger->effective);
    SW_TRY(swi_set_apply(swi_bytes_view(&from->set), changes, &to->set, &ledger->effective, error));
    if (to->set.size > SW_MAX_ATTRIBUTE_BYTES)
        return SW_FAIL(error, SW_E_ARGUMENT, "the ranks' attributes together exceed %zu bytes",
                       SW_MAX_ATTRIBUTE_BYTES);
    uint64_t cost = ledger->effective.size + RECORD_COST;
    to->ref = to->set.size ? from->ref : (swi_ref){0};
    to->allowance = to->set.size ? from->allowance : 0;
    to->floor = ledger->floor;
    bool restores = is_below_floor(ledger, from);
    if ((ledger->effective.size == 0 && !restores) || to->set.size == 0)
        return SW_OK;
    if (restores || cost > from->allowance) {
        ledger->restored += restores ? to->set.size : 0;
        to->allowance = to->set.size;
        return store(ledger, (swi_ref){0}, swi_bytes_view(&to->set), &to->ref, error);
    }
    to->allowance -= cost;
    return store(ledger, from->ref, swi_bytes_view(&ledger->effective), &to->ref, error);
}

static uint64_t less(uint64_t holders, uint64_t left) {
    return holders - swi_min(holders, left);
}

sw_status swi_ledger_settle(swi_ledger *ledger, sw_string name, const swi_attribute_news *news,
                            const swi_attribute_state **state, sw_error *error) {
    account *found = (account *)swi_map_find(&ledger->accounts, name);
    *state = found ? &found->state : &no_attributes;
    if (!news->any && !is_below_floor(ledger, *state))
        return SW_OK;
    uint64_t holders = less(found ? found->holders : 0, news->left);
    swi_bytes_reset(&ledger->of_step.set);
    SW_TRY(
        change(ledger, holders ? *state : &no_attributes, news->changes, &ledger->of_step, error));
    *state = &ledger->of_step;
    holders = less(holders + news->joined, news->left_later);
    if (!found && holders + news->joined_later == 0)
        return SW_OK;
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    if (!found && !(found = swi_map_add(&ledger->accounts, name, sizeof *found)))
        return SW_NO_MEMORY(error);
    found->next_touched = ledger->touched;
    ledger->touched = found;
    found->next_holders = name.size == 0 ? 1 : holders + news->joined_later;
    return change(ledger, holders ? *state : &no_attributes, news->later_changes,
                  &found->next_state, error);
}

void swi_ledger_conclude(swi_ledger *ledger, bool committed) {
    while (ledger->touched) {
        account *at = ledger->touched;
        ledger->touched = at->next_touched;
        swi_bytes_free(committed ? &at->state.set : &at->next_state.set);
        if (committed) {
            at->state = at->next_state;
            at->holders = at->next_holders;
            at->next_state = no_attributes;
        }
        if (at->holders == 0) {
            swi_map_remove(&ledger->accounts, &at->node);
            free_account(&at->node);
        }
    }
    swi_bytes_reset(&ledger->of_step.set);
    swi_bytes_reset(&ledger->effective);
    swi_bytes_reset(&ledger->record);
    if (!committed)
        memset(ledger->recent, 0, sizeof ledger->recent);
}

void swi_ledger_free(swi_ledger *ledger) {
    swi_map_free(&ledger->accounts, free_account);
    swi_bytes_free(&ledger->of_step.set);
    swi_bytes_free(&ledger->effective);
    swi_bytes_free(&ledger->record);
}
