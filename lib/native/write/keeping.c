/* Chooses the values that outlive a drop. For each variable that is still defined, or marked with
 * SW_KEEP, that is its newest value among the dropped steps, unless the first kept step has a newer
 * one. So a restart at any kept step finds it. Its corrections stay with it. */
#include "attributes/late_entry.h"
#include "attributes/set.h"
#include "base/interval.h"
#include "base/types.h"
#include "native/names/lookup.h"
#include "native/read/contents.h"
#include "native/read/rows.h"
#include "native/read/table.h"
#include "native/write/journal.h"
#include "sort/sorter.h"

#define MOST_CONTENTS (7 * SWI_MIB) /* The file may hold as much again that is being released. */
/* So that a program which never undefines still frees the disk. */
#define MOST_BY_DEFINITION 10000

typedef struct choice {
    swi_journal *journal;
    swi_dataset *dataset;
    uint64_t from, end; /* the steps that are dropped now */
    bool has_corrections;
    swi_sorter chosen; /* a name's values are added in the order of their steps */
    size_t size, by_definition;
    swi_bytes body, ranges;
    swi_bytes markers; /* the steps of one marker, each a uint64_t */
} choice;

/* ---- Adding to the list ---- */

static sw_status add_value(choice *self, swi_kept_value value, sw_error *error) {
    value.until = 0;
    swi_bytes_clear(&self->body);
    swi_add_kept_body(&self->body, &value);
    SW_TRY(swi_bytes_check(&self->body, error));
    self->size += value.name.size + self->body.size + 2 * SWI_VARINT_MAX;
    if (self->size > MOST_CONTENTS)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "the list of values that are marked to outlive their steps would exceed %zu "
                       "bytes; append with retain_steps \"all\"",
                       MOST_CONTENTS);
    return swi_sorter_add(&self->chosen, value.name, swi_bytes_view(&self->body), error);
}

/* A step needs its entry, the catalog from its floor on, and what it added to each shard. */
static sw_status find_ranges(choice *self, uint64_t step, bool has_data, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SWI_AUTO(swi_bytes_free) swi_bytes before = {0};
    swi_entry entry;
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
    for (uint64_t shard = 0; has_data && ends.left > 0; shard++) {
        uint64_t start = starts.left > 0 ? swi_take_varint(&starts) : 0;
        uint64_t end = swi_take_varint(&ends);
        if (start < end)
            swi_add_range(ranges, (swi_file_range){swi_id(SWI_SHARD, shard), start, end});
    }
    return swi_bytes_check(ranges, error);
}

/* A step that was dropped earlier has its entry in the old list. */
static sw_status add_step(choice *self, const char *name, uint64_t step, uint64_t epoch,
                          sw_error *error) {
    const swi_kept *old = &self->journal->kept;
    swi_kept_value value = {swi_string(name), step, epoch, {0}, 0};
    if (step >= self->from) {
        bool has_data = !sw_is_correction(name) || value.name.size > SWI_LONGEST_WHOLE;
        SW_TRY(find_ranges(self, step, has_data, error));
        value.ranges = swi_bytes_view(&self->ranges);
    }
    const swi_kept_value *at;
    for (size_t i = swi_kept_seek(old, value.name); (at = swi_kept_named(old, i, value.name)); i++)
        if (at->step == step && step < self->from)
            value.ranges = at->ranges;
    return add_value(self, value, error);
}

/* ---- Corrections and marks ---- */

static bool note_steps(void *list, sw_interval steps) {
    for (uint64_t i = 0; i < steps.count; i++)
        swi_add_u64(list, steps.first + i * steps.stride);
    return true;
}

static size_t marker_count(const choice *self) {
    return self->markers.size / sizeof(uint64_t);
}

static uint64_t *marker_steps(const choice *self) {
    return (uint64_t *)self->markers.data;
}

/* Sets self->markers to the steps from `since` to before `end` that have a marker for the name. */
static sw_status find_markers(choice *self, const char *prefix, const char *name, uint64_t since,
                              uint64_t end, swi_prefixed_name *marker, sw_error *error) {
    const swi_kept *old = &self->journal->kept;
    const swi_kept_value *at;
    swi_bytes_clear(&self->markers);
    if (!self->has_corrections)
        return SW_OK;
    swi_prefix_name(prefix, swi_string(name), marker);
    sw_string text = swi_string(marker->text);
    for (size_t i = swi_kept_seek(old, text); (at = swi_kept_named(old, i, text)); i++)
        if (swi_kept_counts(at, self->from) && at->step >= since)
            swi_add_u64(&self->markers, at->step);
    SW_TRY(swi_visit_steps(self->dataset, marker->text, swi_max(since, self->from), end, note_steps,
                           &self->markers, error));
    return swi_bytes_check(&self->markers, error);
}

static sw_status visit_stored(choice *self, const char *name, uint64_t step,
                              sw_attribute_visitor visit, void *context, sw_error *error) {
    void *array;
    sw_array_info info;
    SW_TRY(swi_array_open(self->dataset, step, name, 0, &array, &info, error));
    swi_ref attributes = ((const swi_array *)array)->variable.attributes;
    swi_free(array);
    return swi_visit_attributes(self->dataset, step, attributes, visit, context, error);
}

static sw_status note_mark(void *is_marked, const sw_attribute *attribute, sw_error *error) {
    (void)error;
    if (strcmp(attribute->name, SW_KEEP) != 0)
        return SW_OK;
    bool is_whole_number = attribute->type >= SW_BOOL && attribute->type <= SW_UINT64;
    *(bool *)is_marked = false;
    for (size_t i = 0; is_whole_number && i < attribute->size; i++)
        *(bool *)is_marked |= ((const char *)attribute->data)[i] != 0;
    return SW_OK;
}

/* Applies to *is_marked what a reader by name applies to the step's own attributes. */
static sw_status apply_later_marks(choice *self, const char *name, uint64_t step, bool *is_marked,
                                   sw_error *error) {
    const swi_attr_map *dataset = &self->journal->definitions->dataset;
    swi_prefixed_name other;
    sw_string changes;
    if (dataset->late_count > 0) {
        swi_prefix_name(SW_LATE_PREFIX, swi_string(name), &other);
        if (swi_parse_late_entry(swi_attr_map_find(dataset, other.text), &(sw_string){0}, &changes))
            SW_TRY(swi_set_visit(changes, note_mark, is_marked, error));
    }
    SW_TRY(find_markers(self, SWI_RELABELLED, name, step, self->journal->steps, &other, error));
    for (size_t i = 0; i < marker_count(self); i++)
        SW_TRY(visit_stored(self, other.text, marker_steps(self)[i], note_mark, is_marked, error));
    return SW_OK;
}

static sw_status note_key(void *keys, const sw_attribute *attribute, sw_error *error) {
    sw_string key = swi_string(attribute->name);
    return swi_map_find(keys, key) || swi_map_add(keys, key, sizeof(swi_map_node))
               ? SW_OK
               : SW_NO_MEMORY(error);
}

static void free_key(swi_map_node *node) {
    swi_free(node);
}

static void free_keys(swi_map *keys) {
    swi_map_free(keys, free_key);
}

/* A correction goes once later ones have replaced all its attributes. */
static sw_status add_relabels(choice *self, const char *name, uint64_t step, sw_error *error) {
    SWI_AUTO(free_keys) swi_map keys = {0};
    swi_prefixed_name marker;
    SW_TRY(find_markers(self, SWI_RELABELLED, name, step, self->end, &marker, error));
    uint64_t *steps = marker_steps(self);
    for (size_t i = marker_count(self); i-- > 0;) {
        size_t known = keys.count;
        SW_TRY(visit_stored(self, marker.text, steps[i], note_key, &keys, error));
        steps[i] = keys.count > known ? steps[i] : SW_NEWEST;
    }
    for (size_t i = 0; i < marker_count(self); i++)
        if (steps[i] != SW_NEWEST)
            SW_TRY(add_step(self, marker.text, steps[i], 0, error));
    return SW_OK;
}

/* ---- Choosing ---- */

/* Whether a later step, up to the first that is kept, holds the name; or a dropped one removes it.
 * A step that was dropped earlier has passed this test for its own time. */
static sw_status is_superseded(choice *self, const char *name, uint64_t step, bool *is_gone,
                               sw_error *error) {
    swi_prefixed_name marker;
    uint64_t newest = 0;
    sw_status status = swi_newest_step(self->dataset, name, self->end + 1, &newest, error);
    if (status != SW_E_NO_VARIABLE)
        SW_TRY(status);
    *is_gone = status == SW_OK && newest > step && newest >= self->from;
    if (*is_gone)
        return SW_OK;
    SW_TRY(find_markers(self, SWI_REMOVED, name, step, self->end, &marker, error));
    size_t removals = marker_count(self);
    *is_gone = removals > 0;
    if (removals != 1 || marker_steps(self)[0] != step)
        return SW_OK;
    SW_TRY(find_markers(self, SWI_RENEWED, name, step, step + 1, &marker, error));
    *is_gone = marker_count(self) == 0;
    return SW_OK;
}

/* `epoch` is as in swi_kept_value. */
static sw_status consider(choice *self, const char *name, uint64_t step, uint64_t epoch,
                          sw_error *error) {
    bool is_gone;
    if (epoch && self->by_definition == MOST_BY_DEFINITION)
        return SW_OK;
    SW_TRY(is_superseded(self, name, step, &is_gone, error));
    if (is_gone)
        return SW_OK;
    self->by_definition += epoch != 0;
    /* These come first, so that damage cannot leave the value with a stale label. */
    SW_TRY(add_relabels(self, name, step, error));
    return add_step(self, name, step, epoch, error);
}

static bool is_defined(const choice *self, const char *name) {
    return swi_is_defined(self->journal->definitions, swi_string(name));
}

/* An earlier writer's definitions are not known, so its values stay until they are replaced. */
static sw_status choose_again(choice *self, const swi_kept_value *value, sw_error *error) {
    char name[SW_MAX_NAME + 1];
    bool is_marked = false;
    *swi_put(name, value->name.data, value->name.size) = '\0';
    if (!swi_kept_counts(value, self->from) || sw_is_correction(name))
        return SW_OK;
    if (value->epoch != self->journal->header.epoch || is_defined(self, name))
        return consider(self, name, value->step, value->epoch, error);
    SW_TRY(apply_later_marks(self, name, value->step, &is_marked, error));
    return is_marked ? consider(self, name, value->step, 0, error) : SW_OK;
}

/* Joined rows are no value that a later one replaces, so they go with their steps. */
static sw_status choose_entry(choice *self, uint64_t step, const swi_cursor *at, sw_error *error) {
    char name[SW_MAX_NAME + 1];
    swi_parser entry = swi_parse(at->value);
    bool is_joined = swi_is_joined(swi_take_blob(&entry));
    swi_ref attributes = swi_take_ref(&entry);
    (void)swi_take_blob(&entry);
    bool was_defined = entry.left > 0 && swi_take_varint(&entry) & SWI_STILL_DEFINED;
    bool is_marked = false;
    if (is_joined || !swi_is_name(at->key.data, at->key.size))
        return SW_OK;
    *swi_put(name, at->key.data, at->key.size) = '\0';
    if (sw_is_correction(name))
        return SW_OK;
    SW_TRY(swi_visit_attributes(self->dataset, step, attributes, note_mark, &is_marked, error));
    SW_TRY(apply_later_marks(self, name, step, &is_marked, error));
    const swi_header *header = &self->journal->header;
    if (is_marked)
        return consider(self, name, step, 0, error);
    if (was_defined && step < header->base_steps)
        return consider(self, name, step, header->epoch - 1, error);
    return is_defined(self, name) ? consider(self, name, step, header->epoch, error) : SW_OK;
}

/* Damage costs the value that it concerns, so that no old one passes for the newest. */
static sw_status despite_damage(sw_status status) {
    return status == SW_E_CORRUPT ? SW_OK : status;
}

static sw_status choose_in_step(choice *self, swi_cache *cache, uint64_t step, sw_error *error) {
    swi_table table = swi_step_table(cache);
    swi_cursor cursor;
    SW_TRY(swi_table_at(&table, 0, &cursor, error));
    while (cursor.valid) {
        SW_TRY(despite_damage(choose_entry(self, step, &cursor, error)));
        SW_TRY(swi_table_next(&table, &cursor, error));
    }
    return SW_OK;
}

/* Only the last step of a streak can have a name's newest value. */
static sw_status choose_all(choice *self, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    const swi_kept *old = &self->journal->kept;
    for (size_t i = 0; i < swi_kept_count(old); i++)
        SW_TRY(despite_damage(choose_again(self, swi_kept_at(old, i), error)));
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

/* ---- Storing ---- */

/* Adds the old values that come before `next`, or all if that is NULL, as released. */
static void add_released(choice *self, const swi_kept_value *next, size_t *index,
                         swi_bytes *contents) {
    const swi_kept *old = &self->journal->kept;
    for (; *index < swi_kept_count(old); ++*index) {
        swi_kept_value value = *swi_kept_at(old, *index);
        int order = next ? swi_compare_kept(&value, next) : -1;
        if (order > 0)
            return;
        if (order == 0 || !swi_kept_counts(&value, self->from))
            continue;
        value.until = self->end;
        swi_bytes_clear(&self->body);
        swi_add_kept_body(&self->body, &value);
        contents->failed |= self->body.failed;
        swi_add_record(contents, value.name, swi_bytes_view(&self->body));
    }
}

static sw_status store_choice(choice *self, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes contents = {0};
    SWI_AUTO(swi_kept_free) swi_kept chosen = {0};
    swi_journal *journal = self->journal;
    const swi_merge *at = &self->chosen.merge;
    size_t released = 0;
    SW_TRY(swi_sorter_next(&self->chosen, error));
    while (at->source) {
        swi_parser body = swi_parse(at->body);
        swi_kept_value next = {.name = at->key, .step = swi_take_varint(&body)};
        add_released(self, &next, &released, &contents);
        swi_add_record(&contents, at->key, at->body);
        SW_TRY(swi_sorter_next(&self->chosen, error));
    }
    add_released(self, NULL, &released, &contents);
    SW_TRY(swi_kept_take(&chosen, &contents, error));
    if (swi_equal(chosen.contents, journal->kept.contents))
        return SW_OK;
    SW_TRY(sw_claim_hold(journal->claim, error));
    SW_TRY(swi_small_file_write(journal->folder, SWI_KEPT_NAME, journal->catalog.seed,
                                &chosen.bytes, true, error));
    swi_kept old = journal->kept;
    journal->kept = chosen;
    chosen = old;
    journal->header.has_kept = true;
    return SW_OK;
}

sw_status swi_choose_kept(swi_journal *journal, uint64_t end, sw_error *error) {
    choice self = {journal,
                   swi_indexer_dataset(journal->indexer),
                   journal->header.first_step,
                   end,
                   .has_corrections = journal->header.features & SWI_CORRECTIONS,
                   .chosen.folder = journal->folder};
    sw_status status = choose_all(&self, error);
    if (status == SW_OK)
        status = store_choice(&self, error);
    swi_sorter_free(&self.chosen);
    swi_bytes_free(&self.body);
    swi_bytes_free(&self.ranges);
    swi_bytes_free(&self.markers);
    return status;
}

/* Without the list, the next drop would delete the values. */
sw_status swi_inherit_kept(swi_journal *journal, sw_error *error) {
    if (!journal->header.has_kept)
        return SW_OK;
    sw_status status = swi_kept_read(journal->folder, swi_seed_of(journal->header.identity.uuid),
                                     &journal->kept, error);
    if (status == SW_E_CORRUPT)
        swi_add_context(error, "cannot go on without the list of values that have outlived their "
                               "steps (`stepwell repair` saves the rest)");
    return status;
}
