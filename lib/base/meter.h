/* What one writer or reader takes: memory by kind, descriptors and time.
 *
 * A public call names its meter for as long as it runs, so that code at any depth is counted
 * without being handed one. Outside such a call nothing is counted or limited. */
#ifndef SWI_METER_H
#define SWI_METER_H

#include "base/error.h"

typedef struct sw_meter swi_meter;

/* `limit` is 0 for none. */
sw_status swi_meter_new(uint64_t limit, swi_meter **meter, sw_error *error);

/* The meter itself lasts until all memory charged to it is freed. Accepts NULL. */
void swi_meter_release(swi_meter *meter);

/* Fills the members of *stats that the meter counts. */
void swi_meter_read(const swi_meter *meter, sw_stats *stats);

/* The nanoseconds that this thread has counted, on any meter. */
int64_t swi_time_counted(void);

/* Where the calling thread's costs go. */
typedef struct swi_scope {
    swi_meter *meter;
    sw_memory_kind kind; /* of what it allocates */
    bool keeps_reserve;  /* allocations stop short of the limit, so that a step can still end */
} swi_scope;

swi_scope swi_current_scope(void);

/* Returns the scope that it replaces. */
swi_scope swi_enter_scope(swi_scope scope);
void swi_leave_scope(const swi_scope *outer);

/* These set the scope until the end of the enclosing block. */
#define SWI_SCOPE(...)                                                                             \
    __attribute__((cleanup(swi_leave_scope), unused)) swi_scope outer_scope_ =                     \
        swi_enter_scope(__VA_ARGS__)
#define SWI_SCOPE_KIND(kind) SWI_SCOPE(swi_with_kind(swi_current_scope(), kind))

static inline swi_scope swi_with_kind(swi_scope scope, sw_memory_kind kind) {
    scope.kind = kind;
    return scope;
}

/* As malloc, calloc, realloc and free, which must not be mixed with them. A block stays on the
 * meter and the kind that it was first allocated under. */
void *swi_allocate(size_t size);
void *swi_allocate_zeroed(size_t count, size_t size);
void *swi_reallocate(void *memory, size_t size);
void swi_free(void *memory);

#endif
