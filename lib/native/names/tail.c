#include "native/names/tail.h"

#include "base/interval.h"
#include "native/names/scan.h"

/* Entries are searched one by one up to this many, which is more than a live writer leaves. */
#define MOST_RECENT 4096
/* Going through one streak takes about as long as indexing this many names. */
#define NAMES_PER_STREAK 8
#define FREE_STREAKS 4
#define LEAST_CREDIT 64
#define ENTRIES_AT_ONCE 64

/* The steps of one streak hold a name. Entries sort by their bytes, and so by name and step. */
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

static size_t recent_count(const swi_tail *tail) {
    return tail->recent.size / sizeof(entry);
}

static const entry *recent_at(const swi_tail *tail, size_t index) {
    return (const entry *)tail->recent.data + index;
}

static uint64_t sorted_count(const swi_tail *tail) {
    return swi_spool_size(&tail->sorted) / sizeof(entry);
}

/* Reads up to `most` sorted entries from number `first` on. */
static sw_status read_sorted(const swi_tail *tail, uint64_t first, size_t most, entry *entries,
                             size_t *count, sw_error *error) {
    *count = swi_min(most, sorted_count(tail) - first);
    return swi_spool_read(&tail->sorted, first * sizeof(entry), entries, *count * sizeof(entry),
                          error);
}

/* ---- Growing ---- */

typedef struct growth {
    swi_tail *tail;
    bool sorts; /* the recent entries have overflowed */
    swi_sorter sorter;
    swi_merge merge;
} growth;

static sw_status sort_entries(growth *self, const entry *entries, size_t count, sw_error *error) {
    for (size_t i = 0; i < count; i++) {
        SW_TRY(swi_sorter_add(&self->sorter, (sw_string){(const char *)&entries[i], sizeof(entry)},
                              (sw_string){0}, (sw_string){0}, error));
        SW_TRY(swi_sorter_limit(&self->sorter, error));
    }
    return SW_OK;
}

static sw_status add_entry(void *context, sw_string name, sw_interval steps, sw_error *error) {
    growth *self = context;
    swi_tail *tail = self->tail;
    entry added = entry_for(name, swi_interval_last(steps), steps.count);
    tail->has_damage |= swi_equal(name, SWI_LOST_NAMES);
    self->sorts |= recent_count(tail) == MOST_RECENT;
    if (self->sorts)
        return sort_entries(self, &added, 1, error);
    swi_add(&tail->recent, &added, sizeof added);
    return swi_bytes_check(&tail->recent, error);
}

static sw_status sort_all(growth *self, sw_error *error) {
    swi_tail *tail = self->tail;
    entry entries[ENTRIES_AT_ONCE];
    SW_TRY(sort_entries(self, recent_at(tail, 0), recent_count(tail), error));
    for (size_t at = 0, count; at < sorted_count(tail); at += count) {
        SW_TRY(read_sorted(tail, at, ENTRIES_AT_ONCE, entries, &count, error));
        SW_TRY(sort_entries(self, entries, count, error));
    }
    swi_bytes_free(&tail->recent);
    swi_spool_free(&tail->sorted);
    SW_TRY(swi_sorter_drain(&self->sorter, &self->merge, 0, error));
    for (;;) {
        SW_TRY(swi_merge_next(&self->merge, error));
        if (!self->merge.source)
            return SW_OK;
        SW_TRY(swi_spool_add(&tail->sorted, self->merge.key.data, sizeof(entry), error));
    }
}

void swi_tail_clear(swi_tail *tail) {
    swi_bytes_free(&tail->recent);
    swi_spool_free(&tail->sorted);
    *tail = (swi_tail){.from = tail->from, .end = tail->from};
}

void swi_tail_earn(swi_tail *tail, uint64_t streaks) {
    tail->credit += NAMES_PER_STREAK * (streaks - swi_min(streaks, FREE_STREAKS));
}

void swi_tail_update(swi_cache *cache, uint64_t end) {
    swi_tail *tail = &cache->tail;
    if (tail->from != swi_manifest_end(&cache->manifest)) {
        tail->from = swi_manifest_end(&cache->manifest);
        swi_tail_clear(tail);
    }
    /* Growing may sort all entries again, so the credit has to cover them too. */
    if (tail->credit < swi_max(LEAST_CREDIT, sorted_count(tail)) || tail->end >= end)
        return;
    growth self = {.tail = tail};
    sw_error ignored;
    sw_status status =
        swi_visit_catalog(cache, (sw_string){"", 0}, &tail->end, end,
                          tail->credit * 2 * SWI_NAME_OVERHEAD, add_entry, &self, &ignored);
    if (status == SW_OK && self.sorts)
        status = sort_all(&self, &ignored);
    swi_merge_free(&self.merge);
    swi_sorter_free(&self.sorter);
    tail->credit = 0;
    /* The catalog still has all the answers. */
    if (status != SW_OK)
        swi_tail_clear(tail);
}

/* ---- Searching ---- */

/* How many sorted entries come before this one. */
static sw_status count_before(const swi_tail *tail, const entry *wanted, uint64_t *count,
                              sw_error *error) {
    *count = 0;
    for (uint64_t high = sorted_count(tail); *count < high;) {
        uint64_t middle = *count + (high - *count) / 2;
        entry found;
        SW_TRY(read_sorted(tail, middle, 1, &found, &(size_t){0}, error));
        if (memcmp(&found, wanted, sizeof found) < 0)
            *count = middle + 1;
        else
            high = middle;
    }
    return SW_OK;
}

/* Returns whether to go on. */
static bool visit_entry(const entry *found, uint64_t from, uint64_t end, sw_interval_visitor visit,
                        void *context) {
    sw_interval steps = swi_interval_clip(steps_of(found), from, end);
    return steps_of(found).first < end && (steps.count == 0 || visit(context, steps));
}

sw_status swi_tail_visit(const swi_tail *tail, sw_string name, uint64_t from, uint64_t end,
                         sw_interval_visitor visit, void *context, sw_error *error) {
    if (tail->end == tail->from)
        return SW_OK;
    entry wanted = entry_for(name, from, 0);
    entry entries[ENTRIES_AT_ONCE];
    uint64_t at;
    SW_TRY(count_before(tail, &wanted, &at, error));
    for (size_t i = ENTRIES_AT_ONCE, count; i == ENTRIES_AT_ONCE; at += count) {
        SW_TRY(read_sorted(tail, at, ENTRIES_AT_ONCE, entries, &count, error));
        for (i = 0; i < count && same_name(&entries[i], &wanted); i++)
            if (!visit_entry(&entries[i], from, end, visit, context))
                return SW_OK;
    }
    for (size_t i = 0; i < recent_count(tail); i++)
        if (same_name(recent_at(tail, i), &wanted) &&
            !visit_entry(recent_at(tail, i), from, end, visit, context))
            break;
    return SW_OK;
}

static bool take_last(const entry *found, const entry *wanted, uint64_t end, uint64_t *step) {
    if (!same_name(found, wanted) || steps_of(found).first >= end)
        return false;
    *step = swi_min(swi_interval_last(steps_of(found)), end - 1);
    return true;
}

sw_status swi_tail_newest(const swi_tail *tail, sw_string name, uint64_t end, uint64_t *step,
                          sw_error *error) {
    if (tail->end == tail->from)
        return SW_OK;
    entry wanted = entry_for(name, end, 0);
    for (size_t i = recent_count(tail); i > 0; i--)
        if (take_last(recent_at(tail, i - 1), &wanted, end, step))
            return SW_OK;
    /* It is the last entry that ends before `end`, unless the next one starts before it. */
    entry entries[2];
    uint64_t at;
    size_t count;
    SW_TRY(count_before(tail, &wanted, &at, error));
    SW_TRY(read_sorted(tail, at - (at > 0), 2, entries, &count, error));
    for (size_t i = 0; i < count; i++)
        take_last(&entries[i], &wanted, end, step);
    return SW_OK;
}
