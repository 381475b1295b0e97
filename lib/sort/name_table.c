#include "sort/name_table.h"

#include "base/interval.h"
#include "kernels/kernels.h"
#include "sort/sorter.h"

/* The most entries that are left unsorted. That is more than a live writer leaves unindexed. */
#define MOST_RECENT 4096
#define LEAST_ALLOWANCE 64
#define ENTRIES_AT_ONCE 64
#define ENTRIES_PER_GUESS 16
#define MOST_GUESSES 6

/* An entry says that some consecutive steps contain a name. Entries sort by their bytes, and so by
 * name and then by step. */
typedef struct entry {
    uint64_t hash[2]; /* stands for the name */
    uint64_t last;    /* big-endian */
    uint64_t count;
} entry;

static entry entry_for(sw_string name, uint64_t last, uint64_t count) {
    return (entry){{swi_hash(name, 1), swi_hash(name, 2)}, __builtin_bswap64(last), count};
}

static sw_interval steps_of(const entry *of) {
    return (sw_interval){__builtin_bswap64(of->last) + 1 - of->count, of->count, 1};
}

static bool same_name(const entry *a, const entry *b) {
    return a->hash[0] == b->hash[0] && a->hash[1] == b->hash[1];
}

static size_t recent_count(const swi_name_table *table) {
    return table->recent.size / sizeof(entry);
}

static const entry *recent_at(const swi_name_table *table, size_t index) {
    return (const entry *)table->recent.data + index;
}

static uint64_t sorted_count(const swi_name_table *table) {
    return table->sorted.size / sizeof(entry);
}

/* Reads up to `most` sorted entries from number `first` on. */
static sw_status read_sorted(const swi_name_table *table, uint64_t first, size_t most,
                             entry *entries, size_t *count, sw_error *error) {
    *count = swi_min(most, sorted_count(table) - first);
    return sw_spool_read(&table->sorted, first * sizeof(entry), entries, *count * sizeof(entry),
                         error);
}

/* ---- Growing ---- */

typedef struct growth {
    swi_name_table *table;
    bool sorts; /* the recent entries have overflowed */
    swi_sorter sorter;
} growth;

static sw_status sort_entries(growth *self, const entry *entries, size_t count, sw_error *error) {
    for (size_t i = 0; i < count; i++)
        SW_TRY(swi_sorter_add(&self->sorter, SWI_BYTES_OF(entries[i]), (sw_string){0}, error));
    return SW_OK;
}

static sw_status add_entry(void *context, sw_string name, sw_interval steps, sw_error *error) {
    growth *self = context;
    swi_name_table *table = self->table;
    entry added = entry_for(name, swi_interval_last(steps), steps.count);
    table->has_damage |= swi_equal(name, SWI_LOST_NAMES);
    self->sorts |= recent_count(table) == MOST_RECENT;
    if (self->sorts)
        return sort_entries(self, &added, 1, error);
    swi_add(&table->recent, &added, sizeof added);
    return swi_bytes_check(&table->recent, error);
}

static sw_status sort_all(growth *self, sw_error *error) {
    swi_name_table *table = self->table;
    entry entries[ENTRIES_AT_ONCE];
    SW_TRY(sort_entries(self, recent_at(table, 0), recent_count(table), error));
    for (size_t at = 0, count; at < sorted_count(table); at += count) {
        SW_TRY(read_sorted(table, at, ENTRIES_AT_ONCE, entries, &count, error));
        SW_TRY(sort_entries(self, entries, count, error));
    }
    swi_bytes_free(&table->recent);
    sw_spool_free(&table->sorted);
    for (;;) {
        SW_TRY(swi_sorter_next(&self->sorter, error));
        if (!self->sorter.merge.source)
            return SW_OK;
        SW_TRY(sw_spool_add(&table->sorted, self->sorter.merge.key.data, sizeof(entry), error));
    }
}

void swi_name_table_clear(swi_name_table *table) {
    swi_bytes_free(&table->recent);
    sw_spool_free(&table->sorted);
    *table = (swi_name_table){.from = table->from, .end = table->from};
}

void swi_name_table_update(swi_name_table *table, uint64_t from, uint64_t end, swi_name_source read,
                           void *source) {
    if (table->from != from) {
        table->from = from;
        swi_name_table_clear(table);
    }
    /* Growing may sort all entries again, so the allowance has to cover them too. */
    if (table->allowance < swi_max(LEAST_ALLOWANCE, sorted_count(table)) || table->end >= end)
        return;
    growth self = {.table = table};
    sw_error ignored;
    sw_status status = read(source, &table->end, end, table->allowance, add_entry, &self, &ignored);
    if (status == SW_OK && self.sorts)
        status = sort_all(&self, &ignored);
    swi_sorter_free(&self.sorter);
    table->allowance = 0;
    if (status != SW_OK)
        swi_name_table_clear(table);
}

/* ---- Searching ---- */

/* How many sorted entries come before this one. Hashes are spread evenly, so a few guesses mostly
 * find the place; halving takes over where one name has many entries. */
static sw_status count_before(const swi_name_table *table, const entry *wanted, uint64_t *count,
                              sw_error *error) {
    double goal = (double)__builtin_bswap64(wanted->hash[0]), least = 0, most = 0x1p64;
    *count = 0;
    for (uint64_t high = sorted_count(table), guesses = 0; *count < high; guesses++) {
        double share =
            guesses < MOST_GUESSES && most > least ? (goal - least) / (most - least) : 0.5;
        uint64_t middle = *count + (uint64_t)(share * (double)(high - *count));
        uint64_t first = swi_min(middle, high - 1);
        first -= swi_min(first - *count, ENTRIES_PER_GUESS / 2);
        entry found[ENTRIES_PER_GUESS];
        size_t read, before = 0;
        SW_TRY(read_sorted(table, first, swi_min(ENTRIES_PER_GUESS, high - first), found, &read,
                           error));
        while (before < read && memcmp(&found[before], wanted, sizeof *wanted) < 0)
            before++;
        if (before > 0) {
            *count = first + before;
            least = (double)__builtin_bswap64(found[before - 1].hash[0]);
        }
        if (before < read) {
            high = first + before;
            most = (double)__builtin_bswap64(found[before].hash[0]);
        }
    }
    return SW_OK;
}

/* Returns whether to go on. */
static bool visit_entry(const entry *found, uint64_t from, uint64_t end, sw_interval_visitor visit,
                        void *context) {
    sw_interval steps = swi_interval_clip(steps_of(found), from, end);
    return steps_of(found).first < end && (steps.count == 0 || visit(context, steps));
}

sw_status swi_name_table_visit(const swi_name_table *table, sw_string name, uint64_t from,
                               uint64_t end, sw_interval_visitor visit, void *context,
                               sw_error *error) {
    if (table->end == table->from)
        return SW_OK;
    entry wanted = entry_for(name, from, 0);
    entry entries[ENTRIES_AT_ONCE];
    uint64_t at;
    SW_TRY(count_before(table, &wanted, &at, error));
    for (size_t i = ENTRIES_AT_ONCE, count; i == ENTRIES_AT_ONCE; at += count) {
        SW_TRY(read_sorted(table, at, ENTRIES_AT_ONCE, entries, &count, error));
        for (i = 0; i < count && same_name(&entries[i], &wanted); i++)
            if (!visit_entry(&entries[i], from, end, visit, context))
                return SW_OK;
    }
    for (size_t i = 0; i < recent_count(table); i++)
        if (same_name(recent_at(table, i), &wanted) &&
            !visit_entry(recent_at(table, i), from, end, visit, context))
            break;
    return SW_OK;
}

static bool take_last(const entry *found, const entry *wanted, uint64_t end, uint64_t *step) {
    if (!same_name(found, wanted) || steps_of(found).first >= end)
        return false;
    *step = swi_min(swi_interval_last(steps_of(found)), end - 1);
    return true;
}

sw_status swi_name_table_newest(const swi_name_table *table, sw_string name, uint64_t end,
                                uint64_t *step, sw_error *error) {
    entry wanted = entry_for(name, end, 0);
    for (size_t i = recent_count(table); i > 0; i--)
        if (take_last(recent_at(table, i - 1), &wanted, end, step))
            return SW_OK;
    /* The answer is in the last entry that ends before `end`, or in the next if that starts before
     * `end`. */
    entry entries[2];
    uint64_t at;
    size_t count;
    SW_TRY(count_before(table, &wanted, &at, error));
    SW_TRY(read_sorted(table, at - (at > 0), 2, entries, &count, error));
    for (size_t i = 0; i < count; i++)
        take_last(&entries[i], &wanted, end, step);
    return SW_OK;
}
