/* A memo is something that a reader has worked out about a variable and may need again. The memos
 * are a cache of bounded size. A thread takes a memo out and gives it back, so none is shared and
 * nothing needs a lock. */
#ifndef SWI_MEMO_H
#define SWI_MEMO_H

#include <stdatomic.h>

#include "base/bytes.h"

#define SWI_MEMO_SLOTS 512

/* The first member of a larger struct. */
typedef struct swi_memo {
    uint64_t step; /* SW_NEWEST for a memo about all steps */
    const char *name;
    uint64_t hash;
    size_t weight;                          /* in bytes of memory */
    void (*release)(struct swi_memo *memo); /* frees what the larger struct points to */
} swi_memo;

/* All zero but `budget` is empty. */
typedef struct swi_memos {
    size_t budget; /* the most memory for all memos, or for any buffer whose size is free */
    _Atomic size_t weight, next_victim;
    struct {
        _Atomic uint64_t hash;
        _Atomic(swi_memo *) memo;
    } slots[SWI_MEMO_SLOTS];
} swi_memos;

/* A zeroed struct of `size` bytes, with a copy of the name; NULL without memory. */
void *swi_memo_new(size_t size, uint64_t step, const char *name, void (*release)(swi_memo *));
void swi_memo_free(swi_memo *memo);

/* NULL if there is none. */
void *swi_memo_take(swi_memos *memos, uint64_t step, const char *name);

/* Puts a memo back. `owned` is the size of what it points to. It or other memos may be freed to
 * make room. */
void swi_memo_give(swi_memos *memos, swi_memo *memo, size_t owned);

void swi_memos_free(swi_memos *memos);

#endif
