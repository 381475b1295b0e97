/* The agreement as the public interface offers it, for an engine that keeps the data itself. */
#include "agree/agreement.h"
#include "attributes/list.h"
#include "attributes/set.h"
#include "base/description.h"
#include "base/types.h"
#include "base/view.h"
#include "kernels/kernels.h"

#define HASHED_AT_ONCE (16 * SWI_KIB)

typedef struct observed {
    sw_agreement agreement;
    sw_observer observer;
    swi_participant participant;
    bool may_be_outdated; /* the dataset's attributes, as last shown, are those of a failed round */
    bool broken;
} observed;

static sw_status show_variable(void *context, const swi_agreed_variable *variable,
                               sw_error *error) {
    observed *self = context;
    swi_description description;
    sw_array_info info;
    sw_attributes *list;
    sw_string set;
    if (!self->observer.variable)
        return SW_OK;
    SW_TRY(swi_parse_description(variable->description, &description, error));
    if (description.layout == SW_JOINED)
        (void)swi_set_rows(&description, variable->rows);
    swi_description_info(&description, &info);
    info.name = variable->name.data;
    info.step = self->agreement.root->step;
    SW_TRY(swi_encode_attributes(&variable->attributes, false, &set, error));
    SW_TRY(swi_attributes_new(&list, error));
    SW_TRY(swi_attributes_finish(&list, swi_set_visit(set, swi_attributes_add, list, error)));
    sw_status status = self->observer.variable(self->observer.context, &info, list, error);
    sw_attributes_free(list);
    return status;
}

/* Late attributes wait for the close, or a step that changes one would cost as much as all do. */
static sw_status show_dataset(observed *self, bool closing, sw_error *error) {
    const swi_root *root = self->agreement.root;
    const swi_attr_map *map = &root->attributes.dataset;
    bool is_due =
        root->has_dataset_update || (closing && (self->may_be_outdated || map->late_count > 0));
    if (!self->observer.dataset || !is_due)
        return SW_OK;
    SWI_AUTO(swi_bytes_free) swi_bytes pointers = {0};
    self->may_be_outdated = true;
    SW_TRY(swi_attr_map_values(map, closing, &pointers, error));
    return self->observer.dataset(self->observer.context, &(sw_attributes){pointers}, error);
}

static sw_status commit(void *context, sw_call call, sw_error *error) {
    observed *self = context;
    sw_attributes changes = {0};
    SW_TRY(show_dataset(self, call == SW_CALL_CLOSE, error));
    if (!self->observer.commit)
        return SW_OK;
    sw_status status =
        swi_attr_map_changes(&self->agreement.root->attributes.dataset, &changes.pointers, error);
    if (status == SW_OK) {
        self->may_be_outdated = false;
        status = self->observer.commit(self->observer.context, call, &changes, error);
        self->broken = status != SW_OK;
    }
    swi_bytes_free(&changes.pointers);
    return status;
}

static bool is_broken(const void *context) {
    return ((const observed *)context)->broken;
}

static sw_status look_up_rows(void *context, sw_string name, uint64_t *rows, sw_error *error) {
    const sw_observer *observer = &((observed *)context)->observer;
    return observer->rows(observer->context, name.data, rows, error);
}

static sw_status look_up_step(void *context, const char *name, uint64_t *step, sw_error *error) {
    const sw_observer *observer = &((observed *)context)->observer;
    return observer->newest_step(observer->context, name, step, error);
}

sw_status sw_agreement_open(const sw_engine_setup *setup, sw_agreement **agreement,
                            sw_error *error) {
    observed *self = swi_allocate_zeroed(1, sizeof *self);
    sw_status status = sw_agree(setup->comm, self ? SW_OK : SW_NO_MEMORY(error), error);
    if (status == SW_OK && self) {
        self->participant = (swi_participant){
            .add_variable = show_variable, .commit = commit, .is_broken = is_broken};
        status = swi_agreement_init(&self->agreement, setup, setup->settings->aggregators,
                                    &self->participant, self, error);
    }
    if (status != SW_OK || !self) {
        sw_agreement_free((sw_agreement *)self, false);
        return status;
    }
    if (self->agreement.root)
        self->agreement.root->attributes.ignores_late = true;
    *agreement = &self->agreement;
    return SW_OK;
}

void sw_agreement_observe(sw_agreement *agreement, const sw_observer *observer) {
    observed *self = (observed *)agreement;
    memcpy(&self->observer, observer, swi_min(observer->struct_size, sizeof *observer));
    self->participant.look_up_rows = self->observer.rows ? look_up_rows : NULL;
    self->participant.look_up_step = self->observer.newest_step ? look_up_step : NULL;
    if (agreement->root) {
        agreement->root->attributes.ignores_late = false;
        agreement->root->attributes.is_incomplete = true;
    }
}

/* It is the same however the elements lie in memory. */
static uint64_t add_to_digest(const sw_engine_put *put, uint64_t digest) {
    const sw_view *view = put->view;
    uint64_t most = swi_is_text(put->type) ? 1 : HASHED_AT_ONCE / view->element_size;
    char copy[HASHED_AT_ONCE];
    for (uint64_t first = 0; first < view->elements; first += most) {
        uint64_t count = swi_min(most, view->elements - first);
        sw_string bytes = {copy, count * view->element_size};
        if (swi_is_text(put->type))
            bytes = swi_view_string(view, first);
        else if (view->contiguous)
            bytes.data = view->data + first * view->element_size;
        else
            sw_view_copy(view, first, count, copy);
        digest = swi_hash(bytes, digest);
    }
    return digest;
}

sw_status sw_agreement_put(sw_agreement *agreement, const sw_engine_put *put, sw_error *error) {
    bool is_compared = put->whole && agreement->world->size > 1;
    swi_block_record block = {0};
    sw_column_put room;
    for (size_t i = 0; is_compared && i < sw_parts_of(put->type)->column_count; i++)
        block.digest = add_to_digest(sw_put_of_column(put, i, &room), block.digest);
    return swi_record_put(agreement, put, &block, error);
}

void sw_agreement_free(sw_agreement *agreement, bool alone) {
    if (agreement)
        swi_agreement_free(agreement, alone);
    swi_free(agreement);
}
