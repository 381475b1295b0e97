#include "put_log.h"

#include <xxhash.h>

#define BLOCK_HEAD_BYTES offsetof(logged_block, place)

void put_log_clear(put_log *self) {
    sw_spool_clear(&self->bytes);
    memset(self->buckets, 0xff, sizeof self->buckets);
}

static size_t bucket_of(sw_string name) {
    return XXH3_64bits(name.data, name.size) % PUT_LOG_BUCKETS;
}

sw_status put_log_find(const put_log *self, sw_string name, logged_variable *variable,
                       sw_error *error) {
    char stored[SW_MAX_NAME];
    for (uint64_t at = self->buckets[bucket_of(name)]; at != NONE; at = variable->next_in_bucket) {
        TRY(sw_spool_read(&self->bytes, at, variable, sizeof *variable, error));
        if (variable->record.name_size != name.size)
            continue;
        TRY(sw_spool_read(&self->bytes, at + sizeof *variable, stored, name.size, error));
        if (memcmp(stored, name.data, name.size) == 0)
            return SW_OK;
    }
    variable->at = NONE;
    return SW_OK;
}

sw_status put_log_add(put_log *self, sw_string name, logged_variable *variable, sw_error *error) {
    uint64_t *bucket = &self->buckets[bucket_of(name)];
    variable->at = self->bytes.size;
    variable->next_in_bucket = *bucket;
    variable->record.name_size = (uint16_t)name.size;
    TRY(sw_spool_add(&self->bytes, variable, sizeof *variable, error));
    TRY(sw_spool_add(&self->bytes, name.data, name.size, error));
    *bucket = variable->at;
    return SW_OK;
}

sw_status put_log_update(put_log *self, const logged_variable *variable, sw_error *error) {
    return sw_spool_overwrite(&self->bytes, variable->at, variable, sizeof *variable, error);
}

sw_status put_log_add_block(put_log *self, logged_variable *variable, logged_block *block,
                            sw_error *error) {
    int ndim = variable->record.ndim;
    size_t axes = (size_t)ndim * sizeof(uint64_t);
    block->at = self->bytes.size;
    block->end = block->at + BLOCK_HEAD_BYTES + 4 * axes;
    block->previous = variable->last_block;
    block->next = NONE;
    block->bounds = block->place;
    if (block->previous != NONE) {
        logged_block previous;
        TRY(put_log_read_block(self, block->previous, ndim, &previous, error));
        enclose(ndim, &block->bounds, &previous.bounds);
        previous.next = block->at;
        TRY(put_log_update_block(self, &previous, error));
    } else {
        variable->first_block = block->at;
    }
    variable->last_block = block->at;
    variable->record.blocks++;
    const uint64_t *parts[] = {block->place.start, block->place.count, block->bounds.start,
                               block->bounds.count};
    TRY(sw_spool_add(&self->bytes, block, BLOCK_HEAD_BYTES, error));
    for (size_t i = 0; i < 4; i++)
        TRY(sw_spool_add(&self->bytes, parts[i], axes, error));
    return SW_OK;
}

sw_status put_log_read_block(const put_log *self, uint64_t at, int ndim, logged_block *block,
                             sw_error *error) {
    size_t axes = (size_t)ndim * sizeof(uint64_t);
    char stored[sizeof *block];
    TRY(sw_spool_read(&self->bytes, at, stored, BLOCK_HEAD_BYTES + 4 * axes, error));
    memcpy(block, stored, BLOCK_HEAD_BYTES);
    uint64_t *parts[] = {block->place.start, block->place.count, block->bounds.start,
                         block->bounds.count};
    for (size_t i = 0; i < 4; i++)
        memcpy(parts[i], stored + BLOCK_HEAD_BYTES + i * axes, axes);
    return SW_OK;
}

sw_status put_log_update_block(put_log *self, const logged_block *block, sw_error *error) {
    return sw_spool_overwrite(&self->bytes, block->at, block, BLOCK_HEAD_BYTES, error);
}
