#include "native/write/step_table.h"

#include "kernels/kernels.h"
#include "native/format/variable.h"

/* What a record of changes costs a reader beyond its bytes: one more read. */
#define RECORD_COST 256

_Static_assert(sizeof(swi_attribute_chain) <= SWI_NOTE_SIZE, "a variable's chain is its note");

void swi_step_table_init(swi_step_table *self, swi_appender *catalog, swi_ref attributes,
                         uint64_t floor) {
    self->catalog = self->table.out = catalog;
    self->floor = floor;
    self->dataset = self->accepted_dataset = (swi_attribute_chain){attributes, .floor = floor};
}

/* Large attributes make the floor wait longer, so that copying them stays a small part of what is
 * written. */
void swi_step_table_begin(swi_step_table *self, sw_call call) {
    uint64_t segment_size = self->catalog->file->segment_size;
    uint64_t end = swi_appender_end(self->catalog);
    if (call == SW_CALL_END_STEP && segment_size > 0 &&
        end - self->floor >= segment_size + 2 * self->stored_again) {
        self->floor = end;
        self->stored_again = 0;
        memset(self->recent, 0, sizeof self->recent);
    }
    self->contents = (swi_step_contents){.floor = self->floor};
    swi_table_clear(&self->table);
}

static bool is_below_floor(const swi_step_table *self, const swi_attribute_chain *chain) {
    return chain->ref.size > 0 && chain->floor != self->floor;
}

/* Changes are stored alone until they have cost as much as the whole set, which bounds both what is
 * written and what a reader has to follow. */
static bool takes_changes(const swi_step_table *self, const swi_attribute_chain *chain,
                          size_t size) {
    return !is_below_floor(self, chain) && (size == 0 || size + RECORD_COST <= chain->allowance);
}

/* Adds a set of changes to a chain, or starts the chain anew with a whole set. */
static sw_status extend(swi_step_table *self, swi_attribute_chain *chain, bool only_changes,
                        sw_string set, sw_error *error) {
    if (!only_changes) {
        self->stored_again += is_below_floor(self, chain) ? set.size : 0;
        *chain = (swi_attribute_chain){.allowance = set.size, .floor = self->floor};
    }
    if (set.size == 0)
        return SW_OK;
    chain->allowance -= only_changes ? set.size + RECORD_COST : 0;
    swi_bytes_reset(&self->entry);
    swi_add_ref(&self->entry, chain->ref);
    swi_add_blob(&self->entry, set);
    SW_TRY(swi_bytes_check(&self->entry, error));
    sw_string record = swi_bytes_view(&self->entry);
    uint64_t checksum = swi_hash(record, self->catalog->seed);
    swi_ref *recent = &self->recent[checksum % SWI_RECENT_RECORDS];
    if (recent->checksum != checksum || recent->size != record.size)
        SW_TRY(swi_append(self->catalog, record, recent, error));
    chain->ref = *recent;
    return SW_OK;
}

static sw_status store_attributes(swi_step_table *self, const swi_step_attributes *attributes,
                                  swi_ref *ref, sw_error *error) {
    swi_attribute_chain *chain = attributes->note ? attributes->note : &(swi_attribute_chain){0};
    size_t changed = attributes->note ? attributes->changes_size : attributes->size;
    bool only_changes =
        takes_changes(self, chain, changed) && (changed == 0 || attributes->size > 0);
    if (changed > 0 || !only_changes) {
        sw_string set;
        SW_TRY(swi_encode_attributes(attributes, only_changes, &set, error));
        SW_TRY(extend(self, chain, only_changes, set, error));
    }
    *ref = chain->ref;
    return SW_OK;
}

sw_status swi_step_table_add(swi_step_table *self, const swi_agreed_variable *variable,
                             sw_error *error) {
    swi_step_contents *contents = &self->contents;
    swi_ref attributes;
    SW_TRY(store_attributes(self, &variable->attributes, &attributes, error));
    swi_bytes_clear(&self->entry);
    swi_add_variable(&self->entry, variable->description, attributes, variable->parts);
    /* A later writer may be the one to drop this step, and cannot know this one's definitions. */
    if (variable->attributes.note && self->catalog->file->segment_size > 0)
        swi_add_varint(&self->entry, SWI_STILL_DEFINED);
    SW_TRY(swi_bytes_check(&self->entry, error));
    contents->names_digest =
        swi_hash(variable->name, contents->names_digest + swi_is_joined(variable->description));
    contents->name_bytes += variable->name.size;
    return swi_table_add(&self->table, variable->name, swi_bytes_view(&self->entry), error);
}

static sw_status store_dataset(swi_step_table *self, swi_attribute_tracker *tracker,
                               sw_error *error) {
    sw_string set;
    SW_TRY(swi_encode_dataset(tracker, true, &set, error));
    bool only_changes = tracker->dataset.count > 0 && takes_changes(self, &self->dataset, set.size);
    if (!only_changes)
        SW_TRY(swi_encode_dataset(tracker, false, &set, error));
    return extend(self, &self->dataset, only_changes, set, error);
}

sw_status swi_step_table_finish(swi_step_table *self, swi_attribute_tracker *tracker,
                                sw_error *error) {
    if (tracker->dataset.changed || is_below_floor(self, &self->dataset))
        SW_TRY(store_dataset(self, tracker, error));
    self->contents.attributes = self->dataset.ref;
    self->contents.variables = self->table.count;
    return swi_table_finish(&self->table, &self->contents.root, error);
}

void swi_step_table_conclude(swi_step_table *self, bool accepted) {
    if (accepted) {
        self->accepted_dataset = self->dataset;
    } else {
        self->dataset = self->accepted_dataset;
        memset(self->recent, 0, sizeof self->recent);
    }
    swi_bytes_reset(&self->entry);
}

void swi_step_table_free(swi_step_table *self) {
    swi_table_free(&self->table);
    swi_bytes_free(&self->entry);
}
