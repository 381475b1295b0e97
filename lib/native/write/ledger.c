#include "native/write/ledger.h"

#include "attributes/list.h"
#include "kernels/kernels.h"
#include "native/format/attribute_set.h"
#include "native/write/late.h"
#include "native/write/live_values.h"

/* What a record of changes costs a reader beyond its bytes: one more read. */
#define RECORD_COST 256

/* ---- Records in the catalog ---- */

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

static bool is_below_floor(const swi_ledger *ledger, const swi_attribute_chain *chain) {
    return chain->ref.size > 0 && chain->floor != ledger->floor;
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
static bool takes_changes(const swi_ledger *ledger, const swi_attribute_chain *chain, size_t size) {
    return !is_below_floor(ledger, chain) && (size == 0 || size + RECORD_COST <= chain->allowance);
}

static sw_status store_changes(swi_ledger *ledger, swi_attribute_chain *chain, sw_string changes,
                               sw_error *error) {
    if (changes.size == 0)
        return SW_OK;
    chain->allowance -= changes.size + RECORD_COST;
    return store(ledger, chain->ref, changes, &chain->ref, error);
}

static sw_status store_whole(swi_ledger *ledger, swi_attribute_chain *chain, sw_string set,
                             sw_error *error) {
    ledger->restored += is_below_floor(ledger, chain) ? set.size : 0;
    *chain = (swi_attribute_chain){.allowance = set.size, .floor = ledger->floor};
    return set.size ? store(ledger, (swi_ref){0}, set, &chain->ref, error) : SW_OK;
}

static sw_status check_size(size_t size, sw_error *error) {
    if (size <= SW_MAX_ATTRIBUTE_BYTES)
        return SW_OK;
    return SW_FAIL(error, SW_E_ARGUMENT, "the ranks' attributes together exceed %zu bytes",
                   SW_MAX_ATTRIBUTE_BYTES);
}

/* ---- The dataset ---- */

static sw_status inherit(void *book, const sw_attribute *attribute, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    return swi_book_set(book, attribute, SWI_COMMITTED, 0, error);
}

sw_status swi_ledger_start(swi_ledger *ledger, sw_string set, swi_ref ref, uint64_t floor,
                           sw_error *error) {
    ledger->floor = floor;
    ledger->dataset_chain = (swi_attribute_chain){.ref = ref, .floor = floor};
    ledger->next_dataset_chain = ledger->dataset_chain;
    return swi_set_visit(set, inherit, &ledger->dataset, error);
}

static sw_status change_dataset(void *context, const sw_attribute *change, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    swi_ledger *ledger = context;
    const sw_attribute *old = swi_book_find(&ledger->dataset, change->name);
    bool is_idle = old ? swi_attribute_digest(old) == swi_attribute_digest(change)
                       : change->type == 0 && !ledger->is_observed;
    return is_idle ? SW_OK : swi_book_set(&ledger->dataset, change, SWI_STAGED, 0, error);
}

sw_status swi_ledger_change_dataset(swi_ledger *ledger, sw_string changes, sw_error *error) {
    size_t before = ledger->dataset.weight;
    SW_TRY(swi_set_visit(changes, change_dataset, ledger, error));
    return ledger->dataset.weight > before ? check_size(ledger->dataset.weight, error) : SW_OK;
}

static sw_status encode_pointers(swi_ledger *ledger, sw_error *error) {
    const sw_attribute **attributes = (const sw_attribute **)ledger->pointers.data;
    swi_bytes_clear(&ledger->changes);
    for (size_t i = 0; i < ledger->pointers.size / sizeof(sw_attribute *); i++)
        swi_add_attribute(&ledger->changes, attributes[i]);
    return swi_bytes_check(&ledger->changes, error);
}

static sw_status store_dataset(swi_ledger *ledger, swi_attribute_chain *chain, sw_error *error) {
    SW_TRY(swi_book_changes(&ledger->dataset, &ledger->pointers, error));
    SW_TRY(encode_pointers(ledger, error));
    if (ledger->dataset.count > 0 && takes_changes(ledger, chain, ledger->changes.size))
        return store_changes(ledger, chain, swi_bytes_view(&ledger->changes), error);
    SW_TRY(swi_book_values(&ledger->dataset, true, &ledger->pointers, error));
    SW_TRY(encode_pointers(ledger, error));
    return store_whole(ledger, chain, swi_bytes_view(&ledger->changes), error);
}

sw_status swi_ledger_store_dataset(swi_ledger *ledger, swi_ref *ref, sw_error *error) {
    swi_attribute_chain *chain = &ledger->next_dataset_chain;
    if (ledger->dataset.changed || is_below_floor(ledger, chain))
        SW_TRY(store_dataset(ledger, chain, error));
    *ref = chain->ref;
    return SW_OK;
}

/* ---- Variables ---- */

typedef struct standing {
    uint64_t definitions; /* on all ranks */
    uint64_t held;        /* the moment of the newest step that holds it; 0 if before the account */
    size_t set_size;      /* of its attributes in that step */
    swi_attribute_chain chain;
} standing;

typedef struct swi_account {
    swi_map_node node;
    swi_live_values values;
    standing committed, staged;
    struct swi_account *next_touched;
} account;

static void free_account(swi_map_node *node) {
    swi_live_free(&((account *)node)->values);
    swi_free(node);
}

static sw_status settle_late(swi_ledger *ledger, const swi_summary *agreed, const account *found,
                             sw_error *error) {
    if (agreed->description.size > 0)
        return ledger->dataset.late_count ? swi_late_clear(&ledger->dataset, agreed->name, error)
                                          : SW_OK;
    if (ledger->drops_late)
        return SW_OK;
    uint64_t moment = found ? found->committed.held : 0;
    swi_last_held held = {moment, moment ? &found->values : NULL};
    return swi_late_add(&ledger->dataset, agreed->name, agreed->news.parts[SWI_LATE_CHANGES], held,
                        ledger->rejected_attribute, error);
}

/* For a variable whose definitions all begin and end in the step. */
static sw_status store_unaccounted(swi_ledger *ledger, sw_string changes,
                                   swi_stored_attributes *stored, sw_error *error) {
    SW_TRY(swi_set_apply((sw_string){0}, changes, false, &ledger->set, error));
    stored->set = swi_bytes_view(&ledger->set);
    SW_TRY(check_size(stored->set.size, error));
    return stored->set.size ? store(ledger, (swi_ref){0}, stored->set, &stored->ref, error) : SW_OK;
}

static sw_status store_variable(swi_ledger *ledger, account *found, swi_stored_attributes *stored,
                                sw_error *error) {
    standing *staged = &found->staged;
    size_t changed = found->values.changed ? swi_live_store(&found->values, &staged->set_size) : 0;
    SW_TRY(check_size(staged->set_size, error));
    bool is_whole =
        !takes_changes(ledger, &staged->chain, changed) || (changed > 0 && staged->set_size == 0);
    if (is_whole || ledger->is_observed) {
        SW_TRY(swi_live_encode(&found->values, false, &ledger->pointers, &ledger->set, error));
        stored->set = swi_bytes_view(&ledger->set);
    }
    if (is_whole) {
        SW_TRY(store_whole(ledger, &staged->chain, stored->set, error));
    } else if (changed > 0) {
        SW_TRY(swi_live_encode(&found->values, true, &ledger->pointers, &ledger->changes, error));
        SW_TRY(store_changes(ledger, &staged->chain, swi_bytes_view(&ledger->changes), error));
    }
    stored->ref = staged->chain.ref;
    return SW_OK;
}

sw_status swi_ledger_settle(swi_ledger *ledger, const swi_summary *agreed, uint64_t step,
                            swi_stored_attributes *stored, sw_error *error) {
    const swi_attribute_news *news = &agreed->news;
    const sw_string *parts = news->parts;
    bool is_held = agreed->description.size > 0;
    account *found = (account *)swi_map_find(&ledger->accounts, agreed->name);
    *stored = (swi_stored_attributes){0};
    SW_TRY(settle_late(ledger, agreed, found, error));
    if (!found && news->definitions == 0)
        return is_held && news->any
                   ? store_unaccounted(ledger, parts[SWI_STEP_CHANGES], stored, error)
                   : SW_OK;
    if (!found) {
        SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
        if (!(found = swi_map_add(&ledger->accounts, agreed->name, sizeof *found)))
            return SW_NO_MEMORY(error);
    }
    found->next_touched = ledger->touched;
    ledger->touched = found;
    found->staged.definitions += news->definitions;
    if (news->any)
        SW_TRY(swi_live_update(&found->values, parts[SWI_STEP_CHANGES], parts[SWI_COUNTS_BEFORE],
                               error));
    if (is_held) {
        /* A definition that replaced a put one is not described by the step that it was made in. */
        found->staged.held = swi_moment(step, !news->replaced);
        SW_TRY(store_variable(ledger, found, stored, error));
    }
    return news->any ? swi_live_update(&found->values, parts[SWI_NEXT_CHANGES],
                                       parts[SWI_COUNTS_AFTER], error)
                     : SW_OK;
}

void swi_ledger_conclude(swi_ledger *ledger, bool committed) {
    while (ledger->touched) {
        account *at = ledger->touched;
        ledger->touched = at->next_touched;
        if (committed)
            at->committed = at->staged;
        else
            at->staged = at->committed;
        if (at->committed.definitions == 0) {
            swi_map_remove(&ledger->accounts, &at->node);
            free_account(&at->node);
        } else if (at->values.changed) {
            swi_live_conclude(&at->values, committed);
        }
    }
    if (committed) {
        swi_book_commit(&ledger->dataset);
        ledger->dataset_chain = ledger->next_dataset_chain;
    } else {
        swi_book_roll_back(&ledger->dataset, (sw_string){"", 0}, 0);
        ledger->next_dataset_chain = ledger->dataset_chain;
        memset(ledger->recent, 0, sizeof ledger->recent);
    }
    swi_bytes_reset(&ledger->set);
    swi_bytes_reset(&ledger->changes);
    swi_bytes_reset(&ledger->pointers);
    swi_bytes_reset(&ledger->record);
}

void swi_ledger_free(swi_ledger *ledger) {
    swi_book_free(&ledger->dataset);
    swi_map_free(&ledger->accounts, free_account);
    swi_bytes_free(&ledger->set);
    swi_bytes_free(&ledger->changes);
    swi_bytes_free(&ledger->pointers);
    swi_bytes_free(&ledger->record);
}
