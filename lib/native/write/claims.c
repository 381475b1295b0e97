#include "native/write/claims.h"

#include <stdlib.h>

#include "native/format/attribute_set.h"
#include "sort/merge.h"

typedef struct claim {
    uint64_t digest, definitions;
    sw_string value; /* empty once a removal has hidden it */
} claim;

void swi_count_claimed(swi_bytes *counts, sw_string changes) {
    for (swi_set_walk at = swi_set_start(changes); !at.at_end; swi_set_advance(&at))
        if (at.value.size > 0)
            swi_add(counts, &(swi_claim_count){swi_record_digest(at.name, at.value), 1},
                    sizeof(swi_claim_count));
}

void swi_count_released(swi_bytes *counts, sw_string digests) {
    for (swi_set_walk at = swi_set_start(digests); !at.at_end; swi_set_advance(&at))
        swi_add(counts, &(swi_claim_count){swi_load_u64(at.value.data), UINT64_MAX},
                sizeof(swi_claim_count));
}

static int compare_digests(const void *a, const void *b) {
    uint64_t first = ((const swi_claim_count *)a)->digest;
    uint64_t second = ((const swi_claim_count *)b)->digest;
    return (first > second) - (first < second);
}

void swi_sum_counts(swi_bytes *counts) {
    swi_claim_count *all = (swi_claim_count *)counts->data;
    size_t count = counts->size / sizeof *all;
    size_t last = 0;
    if (count < 2)
        return;
    qsort(all, count, sizeof *all, compare_digests);
    for (size_t i = 1; i < count; i++) {
        if (all[i].digest == all[last].digest)
            all[last].added += all[i].added;
        else
            all[++last] = all[i];
    }
    counts->size = (last + 1) * sizeof *all;
}

static uint64_t added_to(sw_string counts, uint64_t digest) {
    if (counts.size == 0)
        return 0;
    const swi_claim_count *found =
        bsearch(&(swi_claim_count){digest, 0}, counts.data, counts.size / sizeof *found,
                sizeof *found, compare_digests);
    return found ? found->added : 0;
}

static claim parse_claim(sw_string body) {
    swi_parser parser = swi_parse(body);
    claim result = {.digest = swi_take_u64(&parser)};
    result.definitions = swi_take_varint(&parser);
    result.value = swi_take_rest(&parser);
    return result;
}

static void add_claim(swi_bytes *claims, sw_string name, claim added) {
    swi_add_blob(claims, name);
    swi_add_varint(claims,
                   sizeof added.digest + swi_varint_size(added.definitions) + added.value.size);
    swi_add_u64(claims, added.digest);
    swi_add_varint(claims, added.definitions);
    swi_add(claims, added.value.data, added.value.size);
}

static bool is_at(const swi_set_walk *walk, sw_string name) {
    return !walk->at_end && swi_equal(walk->name, name);
}

/* The claim for a value that has just been set, with the definitions that had it already. */
static claim renewed(swi_set_walk old, sw_string name, sw_string value) {
    claim result = {swi_record_digest(name, value), 0, value};
    for (; is_at(&old, name); swi_set_advance(&old))
        if (parse_claim(old.value).digest == result.digest)
            result.definitions = parse_claim(old.value).definitions;
    return result;
}

sw_status swi_claims_update(sw_string claims, sw_string changes, sw_string counts,
                            bool keep_unclaimed, swi_bytes *result, sw_error *error) {
    swi_set_walk old = swi_set_start(claims);
    swi_set_walk change = swi_set_start(changes);
    swi_bytes_clear(result);
    while (!old.at_end || !change.at_end) {
        bool changed = old.at_end || (!change.at_end && swi_compare(change.name, old.name) <= 0);
        bool removed = changed && change.value.size == 0;
        sw_string name = changed ? change.name : old.name;
        claim newest = {0};
        if (changed && !removed) {
            newest = renewed(old, name, change.value);
            newest.definitions += added_to(counts, newest.digest);
            if (newest.definitions > 0 || keep_unclaimed)
                add_claim(result, name, newest);
        }
        for (; is_at(&old, name); swi_set_advance(&old)) {
            claim older = parse_claim(old.value);
            older.definitions += added_to(counts, older.digest);
            older.value.size = removed ? 0 : older.value.size;
            if (older.definitions > 0 && older.digest != newest.digest)
                add_claim(result, name, older);
        }
        if (changed)
            swi_set_advance(&change);
    }
    return swi_bytes_check(result, error);
}

sw_status swi_claims_in_force(sw_string claims, swi_bytes *set, sw_error *error) {
    sw_string last = {0};
    swi_bytes_clear(set);
    for (swi_set_walk at = swi_set_start(claims); !at.at_end; swi_set_advance(&at)) {
        sw_string value = parse_claim(at.value).value;
        if (value.size > 0 && !swi_equal(at.name, last))
            swi_add_record(set, at.name, value);
        last = at.name;
    }
    return swi_bytes_check(set, error);
}
