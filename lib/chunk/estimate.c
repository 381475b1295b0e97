/* A codec gains from repeats and from uneven frequencies of bytes. Compressing a sample would miss
 * the repeats that lie far apart. So this picks some places, looks through all bytes for earlier
 * copies of what is there, takes those places to be free, and prices the others by their entropy.
 */
#include "chunk/estimate.h"

#include <math.h>

#define GRAM 5 /* the bytes of the shortest match that pays */
#define PROBE (2 * GRAM - 1)
#define FEWEST_PROBES 16
#define MOST_PROBES 192
#define FILTER_BITS 17
#define SLOT_BITS 11

#define IS_WANTED ((uint64_t)1 << 62)
#define IS_SEEN ((uint64_t)1 << 63)

/* The grams that are looked for. The filter rules out nearly all others with one bit. */
typedef struct search {
    const char *data;
    size_t scanned;
    uint64_t filter[(1 << FILTER_BITS) / 64];
    uint64_t slots[1 << SLOT_BITS];
} search;

/* It loads 8 bytes. */
static inline uint64_t hash_at(const search *self, size_t at) {
    return (swi_load_u64(self->data + at) * (0x9e3779b97f4a7c15U << (64 - 8 * GRAM))) >>
           (64 - FILTER_BITS);
}

static uint64_t gram_at(const search *self, size_t at) {
    return (swi_load_u64(self->data + at) & (((uint64_t)1 << 8 * GRAM) - 1)) | IS_WANTED;
}

/* The slot of the gram at a place, or a free one. */
static uint64_t *slot_at(search *self, size_t at) {
    size_t slot = hash_at(self, at) >> (FILTER_BITS - SLOT_BITS);
    while (self->slots[slot] && (self->slots[slot] & ~IS_SEEN) != gram_at(self, at))
        slot = (slot + 1) % (1 << SLOT_BITS);
    return &self->slots[slot];
}

static void want(search *self, size_t at) {
    uint64_t hash = hash_at(self, at);
    self->filter[hash / 64] |= (uint64_t)1 << hash % 64;
    *slot_at(self, at) = gram_at(self, at);
}

/* Only every GRAM-th place is looked at. A probe has as many grams, so one of them meets any copy
 * of all of it, and most copies of a part. The places of probes must rise. */
static bool repeats(search *self, size_t place) {
    size_t at = self->scanned;
    for (; at < place; at += GRAM) {
        uint64_t hash = hash_at(self, at);
        if (__builtin_expect(!(self->filter[hash / 64] >> hash % 64 & 1), 1))
            continue;
        uint64_t *slot = slot_at(self, at);
        if (!*slot || *slot & IS_SEEN)
            continue;
        *slot |= IS_SEEN;
        self->filter[hash / 64] &= ~((uint64_t)1 << hash % 64);
    }
    self->scanned = at;
    uint64_t seen = 0;
    for (size_t k = 0; k < GRAM; k++)
        seen |= *slot_at(self, place + k);
    return seen & IS_SEEN;
}

/* A probe is all grams that share one byte. Probes are evenly spread, but in step with no period of
 * the data. */
static size_t probe_at(size_t size, size_t probes, size_t index) {
    size_t share = (size - sizeof(uint64_t)) / probes;
    return index * share + (((share - GRAM) * (uint32_t)(index * 0x9e3779b9U)) >> 32);
}

/* In bytes for each byte. */
static double entropy(const uint16_t counts[256], size_t total) {
    double sum = 0;
    for (size_t value = 0; value < 256; value++)
        sum += counts[value] > 1 ? counts[value] * (double)log2f(counts[value]) : 0;
    return total > 0 ? (log2((double)total) - sum / (double)total) / 8 : 0;
}

size_t swi_estimate_compressed(sw_string bytes, size_t planes) {
    search self = {.data = bytes.data};
    size_t probes = swi_min(swi_max(bytes.size / 128, FEWEST_PROBES), MOST_PROBES);
    for (size_t i = 0; i < probes; i++)
        for (size_t k = 0, at = probe_at(bytes.size, probes, i); k < GRAM; k++)
            want(&self, at + k);
    double cost = 0, variance = 0;
    for (size_t plane = 0, i = 0; plane < planes; plane++) {
        uint16_t counts[256] = {0};
        size_t first = i, fresh = 0;
        for (; i < (plane + 1) * probes / planes; i++) {
            size_t at = probe_at(bytes.size, probes, i);
            if (repeats(&self, at))
                continue;
            fresh++;
            for (size_t k = 0; k < PROBE; k++)
                counts[(uint8_t)bytes.data[at + k]]++;
        }
        double each = entropy(counts, fresh * PROBE);
        cost += each * (double)fresh;
        variance += each * each * (double)fresh * (1 - (double)fresh / (double)(i - first));
    }
    /* Less two standard deviations of the sampling, and a probe or two for its bad luck. */
    return (size_t)(fmax(cost - 2 * sqrt(variance) - 2, 0) / (double)probes * (double)bytes.size);
}
