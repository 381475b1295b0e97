/* An interval is some evenly spaced steps. The steps that contain a name are stored as
 * intervals. */
#ifndef SWI_INTERVAL_H
#define SWI_INTERVAL_H

#include "base/bytes.h"

static inline uint64_t swi_interval_last(sw_interval interval) {
    return interval.first + (interval.count - 1) * interval.stride;
}

/* How many of its steps come before `step`. */
static inline uint64_t swi_interval_before(sw_interval interval, uint64_t step) {
    if (step <= interval.first)
        return 0;
    return swi_min(interval.count, swi_divide_up(step - interval.first, interval.stride));
}

/* The part from step `from` to before step `end`; its count may be 0. */
static inline sw_interval swi_interval_clip(sw_interval interval, uint64_t from, uint64_t end) {
    uint64_t skipped = swi_interval_before(interval, from);
    uint64_t kept = swi_max(swi_interval_before(interval, end), skipped) - skipped;
    return (sw_interval){interval.first + skipped * interval.stride, kept, interval.stride};
}

/* Extends `interval` by the later `next` if the steps stay evenly spaced. */
static inline bool swi_interval_join(sw_interval *interval, sw_interval next) {
    uint64_t gap = next.first - swi_interval_last(*interval);
    if ((interval->count > 1 && interval->stride != gap) || (next.count > 1 && next.stride != gap))
        return false;
    interval->count += next.count;
    interval->stride = gap;
    return true;
}

/* Two sw_interval_visitors that set a uint64_t: to the first step that they see, and to the last.
 */
static inline bool swi_note_first_step(void *step, sw_interval steps) {
    *(uint64_t *)step = steps.first;
    return false;
}

static inline bool swi_note_last_step(void *step, sw_interval steps) {
    *(uint64_t *)step = swi_interval_last(steps);
    return true;
}

#endif
