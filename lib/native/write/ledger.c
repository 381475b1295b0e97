#include "native/write/ledger.h"

#include "attributes/list.h"
#include "kernels/kernels.h"
#include "native/format/attribute_set.h"
#include "native/write/claims.h"
#include "native/write/late.h"

/* What a record of changes costs a reader beyond its bytes: one more read. */
#define RECORD_COST 256
/* The buffers of a spare standing may end up in any account, so they must be small. */
#define LARGEST_SPARE 512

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

typedef struct swi_standing {
    swi_stored_attributes stored; /* by the newest step that holds the variable */
    swi_bytes claims;
    uint64_t definitions; /* on all ranks */
    bool is_current;      /* the stored attributes are known to be those in force */
} standing;

typedef struct swi_account {
    swi_map_node node;
    standing now;
    standing *next;           /* once the round is over; NULL if it changes nothing */
    uint64_t held, next_held; /* the moment of that step; 0 if it was before the account */
    struct swi_account *next_touched;
} account;

static const swi_stored_attributes no_attributes;

static void empty_standing(standing *self) {
    swi_bytes_free(&self->stored.set);
    swi_bytes_free(&self->claims);
}

static void free_standing(standing *self) {
    if (self)
        empty_standing(self);
    swi_free(self);
}

static standing *new_standing(swi_ledger *ledger) {
    standing *spare = ledger->spare;
    ledger->spare = NULL;
    return spare ? spare : swi_allocate_zeroed(1, sizeof *spare);
}

static void retire_standing(swi_ledger *ledger, standing *old) {
    if (ledger->spare || old->claims.capacity + old->stored.set.capacity > LARGEST_SPARE)
        free_standing(old);
    else
        ledger->spare = old;
}

static void free_account(swi_map_node *node) {
    account *self = (account *)node;
    empty_standing(&self->now);
    free_standing(self->next);
    swi_free(self);
}

static sw_status settle_late(swi_ledger *ledger, const swi_summary *agreed, const account *found,
                             sw_error *error) {
    if (agreed->description.size > 0)
        return ledger->dataset.late_count ? swi_late_clear(&ledger->dataset, agreed->name, error)
                                          : SW_OK;
    if (ledger->drops_late)
        return SW_OK;
    sw_string set = swi_bytes_view(found ? &found->now.stored.set : &no_attributes.set);
    swi_last_held held = {found ? found->held : 0, found && found->held ? &set : NULL};
    return swi_late_add(&ledger->dataset, agreed->name, agreed->news.parts[SWI_LATE_CHANGES], held,
                        ledger->rejected_attribute, error);
}

/* to->set is there already. */
static sw_status store_set(swi_ledger *ledger, const swi_stored_attributes *from,
                           swi_stored_attributes *to, sw_error *error) {
    sw_string set = swi_bytes_view(&to->set);
    SW_TRY(check_size(set.size, error));
    to->chain = from->chain;
    if (set.size == 0 || from->set.size == 0)
        return store_whole(ledger, &to->chain, set, error);
    SW_TRY(swi_set_difference(swi_bytes_view(&from->set), set, &ledger->changes, error));
    return takes_changes(ledger, &to->chain, ledger->changes.size)
               ? store_changes(ledger, &to->chain, swi_bytes_view(&ledger->changes), error)
               : store_whole(ledger, &to->chain, set, error);
}

static sw_status work_out_next(swi_ledger *ledger, account *found, const swi_attribute_news *news,
                               bool is_held, sw_error *error) {
    const sw_string *parts = news->parts;
    SW_TRY(swi_claims_update(swi_bytes_view(&found->now.claims), parts[SWI_STEP_CHANGES],
                             parts[SWI_COUNTS_BEFORE], true, &ledger->claims, error));
    sw_string of_step = swi_bytes_view(&ledger->claims);
    standing *next;
    {
        SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
        if (!(next = found->next = new_standing(ledger)))
            return SW_NO_MEMORY(error);
        SW_TRY(swi_claims_update(of_step, parts[SWI_NEXT_CHANGES], parts[SWI_COUNTS_AFTER], false,
                                 &next->claims, error));
        if (is_held)
            SW_TRY(swi_claims_in_force(of_step, &next->stored.set, error));
    }
    next->definitions = found->now.definitions + news->definitions;
    /* News can end claims that the step still had, so the step after it looks once more. */
    next->is_current = !news->any;
    return is_held ? store_set(ledger, &found->now.stored, &next->stored, error) : SW_OK;
}

sw_status swi_ledger_settle(swi_ledger *ledger, const swi_summary *agreed, uint64_t step,
                            const swi_stored_attributes **stored, sw_error *error) {
    const swi_attribute_news *news = &agreed->news;
    bool is_held = agreed->description.size > 0;
    account *found = (account *)swi_map_find(&ledger->accounts, agreed->name);
    *stored = &no_attributes;
    SW_TRY(settle_late(ledger, agreed, found, error));
    if (!found && news->definitions == 0) {
        if (!is_held || !news->any)
            return SW_OK;
        *stored = &ledger->of_step;
        SW_TRY(swi_set_apply((sw_string){0}, news->parts[SWI_STEP_CHANGES], false,
                             &ledger->of_step.set, error));
        return store_set(ledger, &no_attributes, &ledger->of_step, error);
    }
    if (!found) {
        SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
        if (!(found = swi_map_add(&ledger->accounts, agreed->name, sizeof *found)))
            return SW_NO_MEMORY(error);
    }
    found->next_touched = ledger->touched;
    ledger->touched = found;
    /* A definition that replaced a put one is not described by the step in which it was made. */
    found->next_held = is_held ? swi_moment(step, !news->replaced) : found->held;
    if (news->any || !found->now.is_current || is_below_floor(ledger, &found->now.stored.chain))
        SW_TRY(work_out_next(ledger, found, news, is_held, error));
    *stored = found->next ? &found->next->stored : &found->now.stored;
    return SW_OK;
}

static void advance(account *self) {
    standing *next = self->next;
    if (next) {
        standing old = self->now;
        self->now = *next;
        if (self->next_held == self->held) {
            self->now.stored = old.stored;
            old.stored = next->stored;
        }
        *next = old;
    }
    self->held = self->next_held;
}

void swi_ledger_conclude(swi_ledger *ledger, bool committed) {
    while (ledger->touched) {
        account *at = ledger->touched;
        ledger->touched = at->next_touched;
        if (committed)
            advance(at);
        if (at->next)
            retire_standing(ledger, at->next);
        at->next = NULL;
        if (at->now.definitions == 0) {
            swi_map_remove(&ledger->accounts, &at->node);
            free_account(&at->node);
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
    swi_bytes_reset(&ledger->of_step.set);
    swi_bytes_reset(&ledger->claims);
    swi_bytes_reset(&ledger->changes);
    swi_bytes_reset(&ledger->pointers);
    swi_bytes_reset(&ledger->record);
}

void swi_ledger_free(swi_ledger *ledger) {
    swi_book_free(&ledger->dataset);
    swi_map_free(&ledger->accounts, free_account);
    free_standing(ledger->spare);
    swi_bytes_free(&ledger->of_step.set);
    swi_bytes_free(&ledger->claims);
    swi_bytes_free(&ledger->changes);
    swi_bytes_free(&ledger->pointers);
    swi_bytes_free(&ledger->record);
}
