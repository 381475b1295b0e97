/* Where a writer's time goes. A timer counts a block of code, less what the timers inside it have
 * counted, so no moment counts twice. */
#ifndef SWI_TIMES_H
#define SWI_TIMES_H

#include "base/system.h"

typedef struct swi_timer {
    sw_counter counter;
    unsigned weight; /* how many calls this one stands for; 0 if it is not timed */
    double start;
    int64_t counted; /* by its thread, at the start */
} swi_timer;

static inline swi_timer swi_start_timer(sw_counter counter, unsigned weight) {
    return weight ? (swi_timer){counter, weight, swi_now(), swi_time_counted()} : (swi_timer){0};
}

static inline void swi_stop_timer(const swi_timer *timer) {
    if (timer->weight == 0)
        return;
    int64_t own =
        (int64_t)((swi_now() - timer->start) * 1e9) - (swi_time_counted() - timer->counted);
    sw_add_to_counter(timer->counter, own > 0 ? own * timer->weight : 0);
}

/* Times the rest of the block. It comes after SWI_SCOPE, which names the meter. */
#define SWI_TIMED(counter, weight)                                                                 \
    SWI_AUTO(swi_stop_timer) const swi_timer timer_ = swi_start_timer(counter, weight)

#define SWI_TIMES (sizeof(sw_times) / sizeof(double))

/* The least and the greatest of each sw_times over some ranks. All zero is that of none. */
typedef struct swi_time_spread {
    uint32_t is_known;
    float least[SWI_TIMES], greatest[SWI_TIMES];
} swi_time_spread;

void swi_spread_merge(swi_time_spread *spread, const swi_time_spread *other);

/* Adds the times so far of the writer that this thread is in. */
void swi_spread_add_own(swi_time_spread *spread);

void swi_show_spread(const swi_time_spread *spread, sw_dataset_info *info);

#endif
