/* Chooses the values that outlive a drop. For each variable that is still defined, or marked with
 * SW_KEEP, that is its newest value among the dropped steps, unless the first kept step has a newer
 * one. So a restart at any kept step finds it. Its corrections stay with it. */
#include "attributes/prefixed_name.h"
#include "base/interval.h"
#include "base/types.h"
#include "native/names/lookup.h"
#include "native/read/contents.h"
#include "native/read/rows.h"
#include "native/read/table.h"
#include "native/write/journal.h"
#include "sort/sorter.h"

#define MOST_CONTENTS (8 * SWI_MIB)

typedef struct choice {
    swi_journal *journal;
    swi_dataset *dataset;
    uint64_t from, end; /* the steps that are dropped now */
    swi_sorter chosen;  /* a name's values are added in the order of their steps */
    size_t size;
    swi_bytes body, ranges;
    uint64_t ranges_of; /* the step that they are of, plus 1 */
} choice;

static sw_status add_value(choice *self, const swi_kept_value *value, sw_error *error) {
    swi_bytes_clear(&self->body);
    swi_add_kept_body(&self->body, value);
    SW_TRY(swi_bytes_check(&self->body, error));
    self->size += value->name.size + self->body.size + 2 * SWI_VARINT_MAX;
    if (self->size > MOST_CONTENTS)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "too many variables are to outlive their steps: their list would exceed "
                       "%zu bytes. Undefine those that are no longer needed",
                       MOST_CONTENTS);
    return swi_sorter_add(&self->chosen, value->name, swi_bytes_view(&self->body), error);
}

/* A step needs its entry, the catalog from its floor on, and what it added to each shard. */
static sw_status find_ranges(choice *self, uint64_t step, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SWI_AUTO(swi_bytes_free) swi_bytes before = {0};
    swi_entry entry;
    if (self->ranges_of == step + 1)
        return SW_OK;
    SW_TRY(swi_cache_take(self->dataset, &cache, error));
    /* If the step before is gone, the ranges are only wider. */
    if (step > 0 && swi_cache_load_step(cache, step - 1, error) == SW_OK)
        SW_TRY(swi_bytes_assign(&before, cache->step.shard_ends, error));
    SW_TRY(swi_cache_entry(cache, step, &entry, error));
    SW_TRY(swi_cache_load_step(cache, step, error));
    swi_bytes *ranges = &self->ranges;
    swi_bytes_clear(ranges);
    swi_add_range(ranges,
                  (swi_file_range){SWI_STEPS_ID, step * sizeof entry, (step + 1) * sizeof entry});
    swi_add_range(ranges,
                  (swi_file_range){SWI_CATALOG_ID, cache->step.floor, entry.offset + entry.size});
    swi_parser starts = swi_parse(swi_bytes_view(&before));
    swi_parser ends = swi_parse(cache->step.shard_ends);
    for (uint64_t shard = 0; ends.left > 0; shard++) {
        uint64_t start = starts.left > 0 ? swi_take_varint(&starts) : 0;
        uint64_t end = swi_take_varint(&ends);
        if (start < end)
            swi_add_range(ranges, (swi_file_range){swi_id(SWI_SHARD, shard), start, end});
    }
    self->ranges_of = ranges->failed ? 0 : step + 1;
    return swi_bytes_check(ranges, error);
}

static sw_status add_new(choice *self, const char *name, uint64_t step, uint64_t epoch,
                         sw_error *error) {
    SW_TRY(find_ranges(self, step, error));
    return add_value(
        self, &(swi_kept_value){swi_string(name), step, epoch, swi_bytes_view(&self->ranges)},
        error);
}

/* Whether a step after `step`, from the dropped ones up to before `end`, holds the name. Damage
 * that hides the answer counts as yes, so that no old value passes for the newest. */
static sw_status comes_later(choice *self, const char *name, uint64_t step, uint64_t end,
                             bool *later, sw_error *error) {
    uint64_t newest = 0;
    sw_status status = swi_newest_step(self->dataset, name, end, &newest, error);
    *later = status == SW_E_CORRUPT || (status == SW_OK && newest > step && newest >= self->from);
    return status == SW_E_NO_VARIABLE || status == SW_E_CORRUPT ? SW_OK : status;
}

static sw_status add_markers(choice *self, const char *marker, uint64_t since, sw_error *error) {
    const swi_kept *old = &self->journal->kept;
    const swi_kept_value *value;
    sw_string name = swi_string(marker);
    for (size_t i = swi_kept_seek(old, name); (value = swi_kept_named(old, i, name)); i++)
        if (value->step >= since && value->step < self->from)
            SW_TRY(add_value(self, value, error));
    for (uint64_t from = swi_max(since, self->from); from < self->end; from++) {
        uint64_t next = self->end;
        SW_TRY(swi_visit_steps(self->dataset, marker, from, self->end, swi_note_first_step, &next,
                               error));
        if ((from = next) < self->end)
            SW_TRY(add_new(self, marker, from, 0, error));
    }
    return SW_OK;
}

/* Keeps a value unless it is replaced or removed. `old` is its entry, or NULL if it has none yet.
 */
static sw_status consider(choice *self, const char *name, uint64_t step, uint64_t epoch,
                          const swi_kept_value *old, sw_error *error) {
    static const char *const prefixes[] = {SWI_REMOVED, SWI_RENEWED, SWI_RELABELLED};
    bool has_corrections = self->journal->header.features & SWI_CORRECTIONS;
    swi_prefixed_name marker;
    bool is_gone;
    SW_TRY(comes_later(self, name, step, self->end + 1, &is_gone, error));
    swi_prefix_name(SWI_REMOVED, swi_string(name), &marker);
    if (!is_gone && has_corrections)
        SW_TRY(comes_later(self, marker.text, step, self->end, &is_gone, error));
    if (is_gone)
        return SW_OK;
    SW_TRY(old ? add_value(self, old, error) : add_new(self, name, step, epoch, error));
    for (size_t i = 0; has_corrections && i < sizeof prefixes / sizeof *prefixes; i++) {
        swi_prefix_name(prefixes[i], swi_string(name), &marker);
        SW_TRY(add_markers(self, marker.text, step, error));
    }
    return SW_OK;
}

static bool is_defined(const choice *self, sw_string name) {
    return swi_is_defined(self->journal->definitions, name);
}

/* An earlier writer's definitions are not known, so its values stay until they are replaced. */
static sw_status choose_old(choice *self, sw_error *error) {
    const swi_kept *old = &self->journal->kept;
    for (size_t i = 0; i < swi_kept_count(old); i++) {
        const swi_kept_value *value = swi_kept_at(old, i);
        char name[SW_MAX_NAME + 1];
        *swi_put(name, value->name.data, value->name.size) = '\0';
        bool is_released =
            value->epoch == self->journal->header.epoch && !is_defined(self, value->name);
        if (value->step < self->from && !is_released && !sw_is_correction(name))
            SW_TRY(consider(self, name, value->step, value->epoch, value, error));
    }
    return SW_OK;
}

static sw_status note_mark(void *is_marked, const sw_attribute *attribute, sw_error *error) {
    (void)error;
    bool is_whole_number = attribute->type >= SW_BOOL && attribute->type <= SW_UINT64;
    for (size_t i = 0; is_whole_number && i < attribute->size; i++)
        if (((const char *)attribute->data)[i] && strcmp(attribute->name, SW_KEEP) == 0)
            *(bool *)is_marked = true;
    return SW_OK;
}

/* Joined rows are no value that a later one replaces, so they go with their steps. */
static sw_status choose_entry(choice *self, uint64_t step, const swi_cursor *at, sw_error *error) {
    char name[SW_MAX_NAME + 1];
    swi_parser entry = swi_parse(at->value);
    bool is_joined = swi_is_joined(swi_take_blob(&entry));
    swi_ref attributes = swi_take_ref(&entry);
    bool is_marked = false;
    if (is_joined || !swi_is_name(at->key.data, at->key.size))
        return SW_OK;
    *swi_put(name, at->key.data, at->key.size) = '\0';
    if (sw_is_correction(name))
        return SW_OK;
    SW_TRY(swi_visit_attributes(self->dataset, step, attributes, note_mark, &is_marked, error));
    if (!is_marked && !is_defined(self, at->key))
        return SW_OK;
    return consider(self, name, step, is_marked ? 0 : self->journal->header.epoch, NULL, error);
}

static sw_status choose_in_step(choice *self, swi_cache *cache, uint64_t step, sw_error *error) {
    swi_table table = swi_step_table(cache);
    swi_cursor cursor;
    SW_TRY(swi_table_at(&table, 0, &cursor, error));
    while (cursor.valid) {
        sw_status status = choose_entry(self, step, &cursor, error);
        if (status != SW_E_CORRUPT)
            SW_TRY(status);
        SW_TRY(swi_table_next(&table, &cursor, error));
    }
    return SW_OK;
}

/* Only the last step of a streak can have a name's newest value. */
static sw_status choose_new(choice *self, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SW_TRY(swi_cache_take(self->dataset, &cache, error));
    SW_TRY(swi_cache_load_step(cache, self->end, error));
    for (uint64_t end = cache->step.same_since; end > self->from;) {
        uint64_t step = --end;
        sw_status status = swi_cache_load_step(cache, step, error);
        if (status == SW_OK) {
            end = cache->step.same_since;
            status = choose_in_step(self, cache, step, error);
        }
        if (status != SW_OK && !swi_is_unreadable(self->dataset, status, error))
            return status;
    }
    return SW_OK;
}

static sw_status store_choice(choice *self, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes contents = {0};
    SWI_AUTO(swi_kept_free) swi_kept chosen = {0};
    swi_journal *journal = self->journal;
    const swi_merge *at = &self->chosen.merge;
    do {
        SW_TRY(swi_sorter_next(&self->chosen, error));
        if (at->source)
            swi_add_record(&contents, at->key, at->body);
    } while (at->source);
    SW_TRY(swi_kept_take(&chosen, &contents, error));
    if (swi_equal(chosen.contents, journal->kept.contents) && !journal->kept_is_damaged)
        return SW_OK;
    SW_TRY(sw_claim_hold(journal->claim, error));
    SW_TRY(swi_small_file_write(journal->folder, SWI_KEPT_NAME, journal->catalog.seed,
                                &chosen.bytes, true, error));
    swi_kept old = journal->kept;
    journal->kept = chosen;
    chosen = old;
    journal->header.has_kept = true;
    journal->kept_is_damaged = false;
    return SW_OK;
}

sw_status swi_choose_kept(swi_journal *journal, uint64_t end, sw_error *error) {
    choice self = {journal, swi_indexer_dataset(journal->indexer), journal->header.first_step, end,
                   .chosen.folder = journal->folder};
    sw_status status = choose_old(&self, error);
    if (status == SW_OK)
        status = choose_new(&self, error);
    if (status == SW_OK)
        status = store_choice(&self, error);
    swi_sorter_free(&self.chosen);
    swi_bytes_free(&self.body);
    swi_bytes_free(&self.ranges);
    return status;
}

/* With a damaged list the values cannot be found any more, and the next drop starts a new one. */
sw_status swi_inherit_kept(swi_journal *journal, sw_error *error) {
    if (!journal->header.has_kept)
        return SW_OK;
    sw_status status = swi_kept_read(journal->folder, swi_seed_of(journal->header.identity.uuid),
                                     &journal->kept, error);
    journal->kept_is_damaged = status == SW_E_CORRUPT;
    return journal->kept_is_damaged ? SW_OK : status;
}
