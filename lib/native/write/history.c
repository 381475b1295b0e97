#include "native/write/history.h"

#include "agree/late.h"
#include "attributes/late_entry.h"
#include "attributes/list.h"
#include "base/interval.h"
#include "native/names/lookup.h"
#include "native/read/rows.h"

/* A search back through the steps for the last that joined a name. */
typedef struct search {
    uint64_t *unreadable; /* the swi_history's */
    swi_dataset *dataset;
    sw_string name;
    uint64_t end; /* of the steps still to search */
    uint64_t unreadable_steps;
    bool joined; /* in step `end` - 1, up to `rows` */
    uint64_t rows;
} search;

static sw_status search_streak(search *self, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SW_TRY(swi_cache_take(self->dataset, &cache, error));
    sw_status status =
        swi_rows_in_step(cache, self->end - 1, self->name, &self->joined, &self->rows, error);
    if (status == SW_OK && !self->joined)
        self->end = cache->step.same_since;
    if (status != SW_E_CORRUPT)
        return status;
    self->unreadable[self->unreadable_steps++ % SWI_KNOWN_DAMAGE] = self->end--;
    return SW_OK;
}

static bool note_last(void *end, sw_interval steps) {
    *(uint64_t *)end = swi_interval_last(steps) + 1;
    return true;
}

/* Moves the end to the name's newest step, or to damage that was met before if that is newer. The
 * steps after it can still be asked by name, which spares each new name a walk through them. */
static sw_status skip_to_newest(search *self, sw_error *error) {
    uint64_t step;
    sw_status status = swi_newest_step(self->dataset, self->name.data, self->end, &step, error);
    if (status == SW_OK)
        self->end = step + 1;
    if (status != SW_E_CORRUPT)
        return status;
    uint64_t from = self->dataset->first_step;
    for (size_t i = 0; i < SWI_KNOWN_DAMAGE; i++)
        from = self->unreadable[i] <= self->end ? swi_max(from, self->unreadable[i]) : from;
    if (from == self->dataset->first_step)
        return status;
    uint64_t end = from;
    SW_TRY(
        swi_visit_steps(self->dataset, self->name.data, from, self->end, note_last, &end, error));
    self->end = end;
    return SW_OK;
}

/* Where damage stops the search by name, this one goes on by streaks until it is past that. */
static sw_status search_steps(search *self, sw_error *error) {
    uint64_t first_step = self->dataset->first_step;
    while (self->end > first_step && !self->joined) {
        uint64_t passed = self->unreadable_steps;
        sw_status status = skip_to_newest(self, error);
        if (status == SW_E_NO_VARIABLE)
            break;
        if (status != SW_OK && status != SW_E_CORRUPT)
            return status;
        do
            SW_TRY(search_streak(self, error));
        while (status != SW_OK && self->unreadable_steps == passed && self->end > first_step &&
               !self->joined);
    }
    return SW_OK;
}

sw_status swi_find_rows(swi_history *history, uint64_t steps, sw_string name, uint64_t *rows,
                        sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_CACHES);
    swi_journal *journal = history->journal;
    search found = {history->unreadable, swi_indexer_dataset(journal->indexer), name, .end = steps};
    SW_TRY(search_steps(&found, error));
    sw_status status = swi_load_dropped_rows(journal, error);
    /* What a drop has counted is of no use to a name that a kept step has. */
    if (status == SW_E_CORRUPT && found.joined && journal->header.first_step > 0)
        status = SW_OK;
    if (status == SW_E_CORRUPT)
        swi_add_context(error, "`stepwell repair` makes a copy that can go on");
    SW_TRY(status);
    if (!found.joined || found.end <= journal->dropped_rows.step)
        found.rows = swi_max(found.rows, swi_dropped_rows_end(&journal->dropped_rows, name));
    *rows = swi_skip_rows(found.rows, found.unreadable_steps);
    return SW_OK;
}

sw_status swi_find_step(swi_history *history, uint64_t steps, const char *name, uint64_t *step,
                        sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_CACHES);
    swi_journal *journal = history->journal;
    sw_status status =
        swi_newest_step(swi_indexer_dataset(journal->indexer), name, steps, step, error);
    if (status == SW_OK ? *step >= journal->header.first_step : status != SW_E_NO_VARIABLE)
        return status;
    sw_string wanted = swi_string(name);
    const swi_kept_value *kept;
    *step = SW_NEWEST;
    for (size_t i = swi_kept_seek(&journal->kept, wanted);
         (kept = swi_kept_named(&journal->kept, i, wanted)); i++)
        *step = swi_kept_counts(kept, journal->header.first_step) ? kept->step : *step;
    return *step == SW_NEWEST ? SW_E_NO_VARIABLE : SW_OK;
}

/* A variable that cannot be looked up counts as kept. */
static bool is_dropped(swi_history *history, const sw_attribute *entry, sw_string *variable) {
    char name[SW_MAX_NAME + 1];
    sw_string changes;
    uint64_t step;
    if (!swi_is_late(entry->name) || !swi_parse_late_entry(entry, variable, &changes))
        return false;
    *swi_put(name, variable->data, variable->size) = '\0';
    return swi_find_step(history, history->journal->steps, name, &step, &(sw_error){0}) ==
           SW_E_NO_VARIABLE;
}

/* It waits until the steps that were kept the last time are all dropped, so that each name is
 * looked up about twice. */
sw_status swi_drop_late_attributes(swi_history *history, swi_attr_map *map, sw_error *error) {
    swi_journal *journal = history->journal;
    if (map->late_count == 0 || journal->header.first_step <= history->late_checked_at)
        return SW_OK;
    history->late_checked_at = journal->steps;
    sw_string variable;
    const swi_map_node *cursor = NULL;
    for (const sw_attribute *entry; (entry = swi_attr_map_next(map, &cursor));)
        if (is_dropped(history, entry, &variable))
            SW_TRY(swi_late_clear(map, variable, error));
    return SW_OK;
}
