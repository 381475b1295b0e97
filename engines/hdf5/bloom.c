#include "bloom.h"

#include <xxhash.h>

/* Where each level's filter begins, and the last ends, in words. */
static const size_t starts[BLOOM_LEVELS + 1] = {0, 128, 17 * 128, 273 * 128};

/* A name's bits all lie in one word, so that one small read answers for it. */
typedef struct probe {
    size_t word;
    uint64_t bits;
} probe;

static probe probe_for(const char *name, int level) {
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), (uint64_t)level);
    probe result = {starts[level] + (hash >> 32) % (starts[level + 1] - starts[level]), 0};
    for (int i = 0; i < 4; i++, hash >>= 6)
        result.bits |= (uint64_t)1 << (hash & 63);
    return result;
}

static size_t bytes_of(int level) {
    return (starts[level + 1] - starts[level]) * sizeof(uint64_t);
}

uint64_t bloom_span(int level) {
    return (uint64_t)32 << 5 * level;
}

void bloom_start(bloom_filters *self, uint64_t number) {
    /* A span that an earlier writer began may hold any name. */
    for (int level = 0; level < BLOOM_LEVELS; level++)
        if (number % bloom_span(level) != 0)
            memset(self->words + starts[level], 0xff, bytes_of(level));
}

void bloom_add(bloom_filters *self, const char *name) {
    for (int level = 0; level < BLOOM_LEVELS; level++) {
        probe added = probe_for(name, level);
        self->words[added.word] |= added.bits;
    }
}

sw_status bloom_store(bloom_filters *self, uint64_t number, table *contents, sw_error *error) {
    for (int level = 0; level < BLOOM_LEVELS && (number + 1) % bloom_span(level) == 0; level++) {
        TRY(table_append(contents, self->words + starts[level], bytes_of(level), error));
        memset(self->words + starts[level], 0, bytes_of(level));
    }
    return SW_OK;
}

uint64_t bloom_size(uint64_t number) {
    uint64_t size = 0;
    for (int level = 0; level < BLOOM_LEVELS && (number + 1) % bloom_span(level) == 0; level++)
        size += bytes_of(level);
    return size;
}

sw_status bloom_may_hold(stored_step *step, int level, const char *name, bool *may_hold,
                         sw_error *error) {
    probe wanted = probe_for(name, level);
    uint64_t word;
    uint64_t at = step->record.offsets_at + (step->record.variables + wanted.word) * sizeof word;
    TRY(table_read(&step->contents, &at, &word, sizeof word, error));
    *may_hold = (word & wanted.bits) == wanted.bits;
    return SW_OK;
}
