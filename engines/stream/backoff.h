/* Waiting with backoff. MPI has no wait with a timeout, so both sides poll: at full speed while
 * things move, since many transports move data only inside a call, and with growing sleeps once
 * they do not. */
#ifndef STREAM_BACKOFF_H
#define STREAM_BACKOFF_H

#include <math.h>
#include <sched.h>

#include "../common/basics.h"

#define YIELD_SECONDS 0.00005
#define SPIN_SECONDS 0.002
#define URGENT_SPIN_SECONDS 0.2
#define LONGEST_SLEEP 0.001

static inline void stream_count_wait(double seconds) {
    sw_add_to_counter(SW_COUNT_WAIT_NANOSECONDS, (int64_t)(seconds * 1e9));
}

/* For less than a second. Callers look at the clock again, so waking early is harmless. */
static inline void stream_sleep(double seconds) {
    (void)nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}

typedef struct stream_backoff {
    double moved_at, quiet; /* when data last moved, and the seconds since then */
    bool urgent;            /* data is on its way, so sleeping would slow it down */
} stream_backoff;

static inline stream_backoff stream_backoff_start(void) {
    return (stream_backoff){.moved_at = seconds_now()};
}

static inline void stream_back_off(stream_backoff *backoff, bool moved) {
    /* The other side may be waiting for this very processor. */
    if (!moved && backoff->quiet > YIELD_SECONDS)
        (void)sched_yield();
    if (!moved && backoff->quiet > (backoff->urgent ? URGENT_SPIN_SECONDS : SPIN_SECONDS))
        stream_sleep(fmin(backoff->quiet / 32, LONGEST_SLEEP));
    double now = seconds_now();
    if (moved)
        backoff->moved_at = now;
    else
        stream_count_wait(now - backoff->moved_at - backoff->quiet);
    backoff->quiet = now - backoff->moved_at;
}

#endif
