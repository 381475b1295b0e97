#include "plan/memo.h"

#include "kernels/kernels.h"

#define WAYS 8
#define MOST_WEIGHT (16 * SWI_MIB)

void *swi_memo_new(size_t size, uint64_t step, const char *name, void (*release)(swi_memo *)) {
    sw_string text = swi_string(name);
    swi_memo *memo = swi_allocate_zeroed(1, size + text.size + 1);
    if (memo)
        *memo = (swi_memo){step, memcpy((char *)memo + size, name, text.size), swi_hash(text, step),
                           0, release};
    return memo;
}

void swi_memo_free(swi_memo *memo) {
    if (memo)
        memo->release(memo);
    swi_free(memo);
}

static size_t slot_of(uint64_t hash, size_t way) {
    return (hash + way) % SWI_MEMO_SLOTS;
}

static swi_memo *replace(swi_memos *memos, size_t slot, swi_memo *memo) {
    if (memo) {
        memos->weight += memo->weight;
        memos->slots[slot].hash = memo->hash;
    }
    swi_memo *old = atomic_exchange(&memos->slots[slot].memo, memo);
    if (old)
        memos->weight -= old->weight;
    return old;
}

void *swi_memo_take(swi_memos *memos, uint64_t step, const char *name) {
    if (memos->weight == 0)
        return NULL;
    uint64_t hash = swi_hash(swi_string(name), step);
    for (size_t way = 0; way < WAYS; way++) {
        size_t slot = slot_of(hash, way);
        /* A slot's hash is only a hint: another thread may be changing the slot. */
        swi_memo *memo = memos->slots[slot].hash == hash ? replace(memos, slot, NULL) : NULL;
        if (memo && memo->step == step && strcmp(memo->name, name) == 0)
            return memo;
        swi_memo_free(memo);
    }
    return NULL;
}

void swi_memo_give(swi_memos *memos, swi_memo *memo, size_t owned) {
    size_t most = swi_min(memos->budget, MOST_WEIGHT);
    memo->weight = (size_t)(memo->name - (char *)memo) + strlen(memo->name) + owned;
    if (memo->weight > most) {
        swi_memo_free(memo);
        return;
    }
    for (size_t i = 0; i < SWI_MEMO_SLOTS && memos->weight + memo->weight > most; i++)
        swi_memo_free(replace(memos, memos->next_victim++ % SWI_MEMO_SLOTS, NULL));
    size_t way = 0;
    while (way + 1 < WAYS && memos->slots[slot_of(memo->hash, way)].memo)
        way++;
    swi_memo_free(replace(memos, slot_of(memo->hash, way), memo));
}

void swi_memos_free(swi_memos *memos) {
    for (size_t slot = 0; slot < SWI_MEMO_SLOTS && memos->weight > 0; slot++)
        swi_memo_free(replace(memos, slot, NULL));
}
