#include "native/write/tally.h"

#include "base/interval.h"
#include "native/names/lookup.h"
#include "native/read/rows.h"
#include "native/write/retention.h"
#include "sort/merge.h"

#define SWEEP_WEIGHT (64 * SWI_KIB)

typedef struct swi_row_count {
    swi_map_node node;
    uint64_t rows, next_rows;
    uint64_t step; /* the last that tried to add any */
    struct swi_row_count *next_touched;
} row_count;

static size_t weight_of(const row_count *count) {
    return sizeof *count + count->node.key.size;
}

/* Only a committed step can be looked up again, and the last one's names are likely to recur. */
static void sweep(swi_tally *tally) {
    for (swi_map_node *node = swi_map_next(&tally->counts, NULL), *next; node; node = next) {
        row_count *count = (row_count *)node;
        next = swi_map_next(&tally->counts, node);
        if (count->step >= tally->committed_steps || count->step + 1 == tally->step)
            continue;
        tally->weight -= weight_of(count);
        swi_map_remove(&tally->counts, node);
        swi_free(count);
    }
    tally->kept_weight = tally->weight;
}

void swi_tally_begin(swi_tally *tally, uint64_t step, uint64_t committed_steps) {
    tally->step = step;
    tally->committed_steps = committed_steps;
    tally->names = 0;
    swi_bytes_reset(&tally->first_rows);
    if (tally->weight > 2 * tally->kept_weight + SWEEP_WEIGHT)
        sweep(tally);
}

/* A search back through the steps for the last that joined a name. */
typedef struct search {
    uint64_t *unreadable; /* the tally's */
    swi_dataset *history;
    sw_string name;
    uint64_t end; /* of the steps still to search */
    uint64_t unreadable_steps;
    bool joined; /* in step `end` - 1, up to `rows` */
    uint64_t rows;
} search;

static sw_status search_streak(search *self, sw_error *error) {
    swi_cache *cache;
    SW_TRY(swi_cache_take(self->history, &cache, error));
    sw_status status =
        swi_rows_in_step(cache, self->end - 1, self->name, &self->joined, &self->rows, error);
    if (status == SW_OK && !self->joined)
        self->end = cache->step.same_since;
    swi_cache_give(cache);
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
static sw_status leap(search *self, sw_error *error) {
    uint64_t step;
    sw_status status = swi_newest_step(self->history, self->name.data, self->end, &step, error);
    if (status == SW_OK)
        self->end = step + 1;
    if (status != SW_E_CORRUPT)
        return status;
    uint64_t from = self->history->first_step;
    for (size_t i = 0; i < SWI_KNOWN_DAMAGE; i++)
        from = self->unreadable[i] <= self->end ? swi_max(from, self->unreadable[i]) : from;
    if (from == self->history->first_step)
        return status;
    uint64_t end = from;
    SW_TRY(
        swi_visit_steps(self->history, self->name.data, from, self->end, note_last, &end, error));
    self->end = end;
    return SW_OK;
}

/* Where damage stops the search by name, this one goes on by streaks until it is past that. */
static sw_status search_steps(search *self, sw_error *error) {
    uint64_t first_step = self->history->first_step;
    while (self->end > first_step && !self->joined) {
        uint64_t passed = self->unreadable_steps;
        sw_status status = leap(self, error);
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

static sw_status look_up(swi_tally *tally, sw_string name, uint64_t *rows, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_CACHES);
    swi_journal *journal = tally->journal;
    *rows = 0;
    if (!journal)
        return SW_OK;
    search found = {tally->unreadable, swi_indexer_dataset(journal->indexer), name,
                    .end = tally->committed_steps};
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

static sw_status start_count(swi_tally *tally, sw_string name, row_count **result,
                             sw_error *error) {
    uint64_t rows;
    if (look_up(tally, name, &rows, error) != SW_OK)
        return swi_add_context(error, "variable %s: cannot find how many rows it has",
                               swi_quote(name.data).text);
    row_count *count = swi_map_add(&tally->counts, name, sizeof *count);
    if (!count)
        return SW_NO_MEMORY(error);
    count->rows = rows;
    tally->weight += weight_of(count);
    *result = count;
    return SW_OK;
}

sw_status swi_tally_add(swi_tally *tally, sw_string name, uint64_t rows, uint64_t *first_row,
                        sw_error *error) {
    if (++tally->names > SW_MAX_JOINED)
        return SW_FAIL(error, SW_E_ARGUMENT, "the ranks together join more than %d variables",
                       SW_MAX_JOINED);
    row_count *count = (row_count *)swi_map_find(&tally->counts, name);
    if (!count)
        SW_TRY(start_count(tally, name, &count, error));
    *first_row = swi_max(*first_row, count->rows);
    if (*first_row > INT64_MAX - rows)
        return SW_FAIL(error, SW_E_ARGUMENT, "variable %s would have 2^63 rows or more",
                       swi_quote(name.data).text);
    count->step = tally->step;
    count->next_rows = *first_row + rows;
    count->next_touched = tally->touched;
    tally->touched = count;
    swi_add_record(&tally->first_rows, name,
                   (sw_string){(const char *)first_row, sizeof *first_row});
    return swi_bytes_check(&tally->first_rows, error);
}

void swi_tally_conclude(swi_tally *tally, bool accepted) {
    for (row_count *count = tally->touched; count && accepted; count = count->next_touched)
        count->rows = count->next_rows;
    tally->touched = NULL;
}

void swi_tally_free(swi_tally *tally) {
    swi_map_free(&tally->counts, swi_free_node);
    swi_bytes_free(&tally->first_rows);
}
