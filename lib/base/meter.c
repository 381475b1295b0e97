#include "base/meter.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/bytes.h"

#define KINDS (SW_MEMORY_QUEUE + 1)
#define COUNTERS (SW_COUNT_SYNC_NANOSECONDS + 1)
#define MOST_RESERVE (4 * SWI_MIB)

typedef struct gauge {
    _Atomic uint64_t now, peak;
} gauge;

/* The counts are atomic, because threads share a reader. The total includes the meter itself until
 * it is released, so whoever lowers the total to 0 frees the meter. */
struct sw_meter {
    uint64_t limit;
    gauge total, kinds[KINDS];
    _Atomic int64_t counters[COUNTERS];
};

static _Thread_local swi_scope current;

/* The last allocation, if memory_limit refused it and no error has reported that yet. */
static _Thread_local sw_charge refused;

swi_scope swi_current_scope(void) {
    return current;
}

swi_scope swi_enter_scope(swi_scope scope) {
    swi_scope outer = current;
    current = scope;
    return outer;
}

void swi_leave_scope(const swi_scope *outer) {
    current = *outer;
}

sw_status swi_meter_new(uint64_t limit, swi_meter **meter, sw_error *error) {
    *meter = calloc(1, sizeof **meter);
    if (!*meter)
        return SW_NO_MEMORY(error);
    (*meter)->limit = limit;
    (*meter)->total.now = sizeof **meter;
    return SW_OK;
}

static void lower_total(swi_meter *meter, uint64_t bytes) {
    if (atomic_fetch_sub(&meter->total.now, bytes) == bytes)
        free(meter);
}

void swi_meter_release(swi_meter *meter) {
    if (meter)
        lower_total(meter, sizeof *meter);
}

static void note_peak(gauge *at, uint64_t value) {
    uint64_t peak = atomic_load_explicit(&at->peak, memory_order_relaxed);
    while (peak < value && !atomic_compare_exchange_weak(&at->peak, &peak, value))
        continue;
}

static uint64_t ceiling_of(const swi_meter *meter) {
    if (meter->limit == 0)
        return UINT64_MAX;
    return meter->limit - (current.keeps_reserve ? swi_min(meter->limit / 4, MOST_RESERVE) : 0);
}

static bool raise_charge(sw_charge *charge, uint64_t more) {
    swi_meter *meter = charge->meter;
    uint64_t ceiling = ceiling_of(meter);
    uint64_t total = meter->total.now;
    do {
        if (more > ceiling - swi_min(total, ceiling)) {
            refused = (sw_charge){meter, more, charge->kind};
            return false;
        }
    } while (!atomic_compare_exchange_weak(&meter->total.now, &total, total + more));
    gauge *kind = &meter->kinds[charge->kind];
    note_peak(&meter->total, total + more);
    note_peak(kind, atomic_fetch_add(&kind->now, more) + more);
    return true;
}

static bool set_charge(sw_charge *charge, sw_memory_kind kind, uint64_t bytes) {
    if (charge->bytes == 0)
        *charge = (sw_charge){current.meter, 0, kind};
    swi_meter *meter = charge->meter;
    if (meter && bytes > charge->bytes && !raise_charge(charge, bytes - charge->bytes))
        return false;
    if (meter && bytes < charge->bytes) {
        meter->kinds[charge->kind].now -= charge->bytes - bytes;
        lower_total(meter, charge->bytes - bytes);
    }
    charge->bytes = bytes;
    return true;
}

sw_status sw_set_charge(sw_charge *charge, sw_memory_kind kind, uint64_t bytes, sw_error *error) {
    if ((unsigned)kind >= KINDS)
        return SW_FAIL(error, SW_E_ARGUMENT, "%d is not a kind of memory", (int)kind);
    return set_charge(charge, kind, bytes) ? SW_OK : SW_NO_MEMORY(error);
}

/* In front of each block: its charge, packed so as to keep malloc's alignment. */
typedef struct prefix {
    swi_meter *meter;
    uint64_t bytes_and_kind;
} prefix;
_Static_assert(sizeof(prefix) % _Alignof(max_align_t) == 0, "blocks stay aligned");

#define KIND_BITS 3
#define MOST_BYTES (SIZE_MAX >> (KIND_BITS + 1))

static sw_charge charge_of(const prefix *block) {
    return block ? (sw_charge){block->meter, block->bytes_and_kind >> KIND_BITS,
                               (sw_memory_kind)(block->bytes_and_kind % (1U << KIND_BITS))}
                 : (sw_charge){0};
}

static void *obtain(prefix *old, size_t size, bool zeroed) {
    sw_charge charge = charge_of(old);
    uint64_t before = charge.bytes;
    size_t bytes = sizeof(prefix) + size;
    if (size > MOST_BYTES || !set_charge(&charge, current.kind, swi_max(bytes, before)))
        return NULL;
    prefix *block = old ? realloc(old, bytes) : zeroed ? calloc(1, bytes) : malloc(bytes);
    (void)set_charge(&charge, charge.kind, block ? bytes : before);
    if (!block)
        return NULL;
    *block = (prefix){charge.meter, charge.bytes << KIND_BITS | charge.kind};
    return block + 1;
}

void *swi_allocate(size_t size) {
    return obtain(NULL, size, false);
}

void *swi_allocate_zeroed(size_t count, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? NULL : obtain(NULL, bytes, true);
}

void *swi_reallocate(void *memory, size_t size) {
    return obtain(memory ? (prefix *)memory - 1 : NULL, size, false);
}

void swi_free(void *memory) {
    if (!memory)
        return;
    prefix *block = (prefix *)memory - 1;
    sw_charge charge = charge_of(block);
    free(block);
    (void)set_charge(&charge, charge.kind, 0);
}

void swi_describe_no_memory(sw_error *error) {
    static const struct {
        const char *name, *remedy;
    } holders[KINDS] = {
        [SW_MEMORY_BUFFERS] = {"buffers", "lower buffer_size or the compression level, or use the "
                                          "flush engine"},
        [SW_MEMORY_DEFINITIONS] = {"definitions", "undefine the variables that are no longer "
                                                  "needed, or use write, which keeps none"},
        [SW_MEMORY_STEP_METADATA] = {"step metadata", "put fewer blocks or attributes in a step, "
                                                      "or lower commit_every"},
        [SW_MEMORY_CACHES] = {"caches", "close the arrays and iterators that are no longer needed, "
                                        "or read on fewer threads"},
        [SW_MEMORY_QUEUE] = {"the queue", "lower queue_size, or put less in a step"}};
    sw_charge request = refused;
    const swi_meter *meter = current.meter;
    refused = (sw_charge){0};
    if (!meter || request.meter != meter) {
        sw_fail(error, SW_E_MEMORY, 0, "out of memory");
        return;
    }
    size_t largest = 0;
    uint64_t most = 0;
    for (size_t kind = 0; kind < KINDS; kind++) {
        uint64_t bytes = meter->kinds[kind].now + (kind == request.kind ? request.bytes : 0);
        largest = bytes > most ? kind : largest;
        most = swi_max(most, bytes);
    }
    sw_fail(error, SW_E_MEMORY, 0,
            "memory_limit is reached: %" PRIu64 " bytes more do not fit beside the %" PRIu64
            " held, of %" PRIu64 " allowed here. The most, %" PRIu64 ", would be in %s: %s; or "
            "raise memory_limit",
            request.bytes, (uint64_t)meter->total.now, ceiling_of(meter), most,
            holders[largest].name, holders[largest].remedy);
}

static _Thread_local int64_t time_counted;

int64_t swi_time_counted(void) {
    return time_counted;
}

void sw_add_to_counter(sw_counter counter, int64_t amount) {
    if (counter >= SW_COUNT_IO_NANOSECONDS && counter < SW_COUNT_SYNC_NANOSECONDS)
        time_counted += amount;
    if (current.meter && (unsigned)counter < COUNTERS)
        current.meter->counters[counter] += amount;
}

static sw_held read_gauge(const gauge *at, uint64_t uncounted) {
    uint64_t now = at->now - uncounted;
    return (sw_held){now, swi_max(swi_max(at->peak, uncounted) - uncounted, now)};
}

void swi_meter_read(const swi_meter *meter, sw_stats *stats) {
    stats->memory = read_gauge(&meter->total, sizeof *meter);
    stats->buffers = read_gauge(&meter->kinds[SW_MEMORY_BUFFERS], 0);
    stats->definitions = read_gauge(&meter->kinds[SW_MEMORY_DEFINITIONS], 0);
    stats->step_metadata = read_gauge(&meter->kinds[SW_MEMORY_STEP_METADATA], 0);
    stats->caches = read_gauge(&meter->kinds[SW_MEMORY_CACHES], 0);
    stats->queue = read_gauge(&meter->kinds[SW_MEMORY_QUEUE], 0);
    stats->descriptors = (uint64_t)meter->counters[SW_COUNT_DESCRIPTORS];
    stats->discarded_steps = (uint64_t)meter->counters[SW_COUNT_DISCARDED_STEPS];
    stats->io_seconds = (double)meter->counters[SW_COUNT_IO_NANOSECONDS] * 1e-9;
    stats->wait_seconds = (double)meter->counters[SW_COUNT_WAIT_NANOSECONDS] * 1e-9;
    stats->sync_seconds = (double)meter->counters[SW_COUNT_SYNC_NANOSECONDS] * 1e-9;
    stats->copy_seconds = (double)meter->counters[SW_COUNT_COPY_NANOSECONDS] * 1e-9;
    stats->compress_seconds = (double)meter->counters[SW_COUNT_COMPRESS_NANOSECONDS] * 1e-9;
    stats->metadata_seconds = (double)meter->counters[SW_COUNT_METADATA_NANOSECONDS] * 1e-9;
}
