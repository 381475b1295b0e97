#include "api/read/listing.h"

sw_status swi_listing_add(swi_listing *self, const char *name, uint64_t step, sw_error *error) {
    return swi_sorter_add(&self->sorter, (sw_string){name, strlen(name) + 1}, SWI_BYTES_OF(step),
                          error);
}

static sw_status add_names(swi_listing *self, uint64_t step, sw_string prefix, sw_error *error) {
    sw_reader *reader = self->reader;
    uint64_t count;
    SW_TRY(swi_ops(reader)->variable_count(reader->state, step, &count, error));
    for (uint64_t index = 0; index < count; index++) {
        sw_array array;
        SW_TRY(swi_open_array(reader, step, NULL, index, &array, error));
        sw_status status = swi_starts_with(swi_string(array.info.name), prefix)
                               ? swi_listing_add(self, array.info.name, step, error)
                               : SW_OK;
        swi_close_array(&array);
        SW_TRY(status);
    }
    return SW_OK;
}

sw_status swi_listing_open(swi_listing *self, sw_reader *reader, const char *prefix, uint64_t end,
                           sw_error *error) {
    self->reader = reader;
    if (strnlen(prefix, SW_MAX_NAME + 1) > SW_MAX_NAME)
        return SW_OK;
    if (swi_ops(reader)->names_open)
        return swi_ops(reader)->names_open(reader->state, prefix, end, &self->state, error);
    for (uint64_t step = sw_first_step(reader); step < end; step++)
        SW_TRY(add_names(self, step, swi_string(prefix), error));
    return SW_OK;
}

static sw_status ask_engine(swi_listing *self, sw_error *error) {
    const sw_reader_ops *ops = swi_ops(self->reader);
    SW_TRY(ops->names_next(self->state, &self->name, error));
    if (self->name && !ops->names_step)
        return swi_find_newest(self->reader, self->name, &self->step, error);
    self->step = self->name ? ops->names_step(self->state) : 0;
    return SW_OK;
}

/* The sorter stays at the first record of the next name. */
sw_status swi_listing_next(swi_listing *self, sw_error *error) {
    const swi_merge *next = &self->sorter.merge;
    self->name = NULL;
    if (self->state)
        return ask_engine(self, error);
    if (!self->sorter.merging)
        SW_TRY(swi_sorter_next(&self->sorter, error));
    if (!next->source)
        return SW_OK;
    SW_TRY(swi_bytes_assign(&self->last, next->key, error));
    do {
        self->step = swi_load_u64(next->body.data);
        SW_TRY(swi_sorter_next(&self->sorter, error));
    } while (next->source && swi_equal(next->key, swi_bytes_view(&self->last)));
    self->name = self->last.data;
    return SW_OK;
}

void swi_listing_free(swi_listing *self) {
    if (self->state)
        swi_ops(self->reader)->names_close(self->state);
    swi_sorter_free(&self->sorter);
    swi_bytes_free(&self->last);
}
