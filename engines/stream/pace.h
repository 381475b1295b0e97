/* Waiting. MPI has no wait with a timeout, so both sides poll: at full speed while things move,
 * since many transports move data only inside a call, and with growing sleeps once they do not. */
#ifndef STREAM_PACE_H
#define STREAM_PACE_H

#include <math.h>
#include <sched.h>

#include "../common/basics.h"

#define YIELD_SECONDS 0.00005
#define SPIN_SECONDS 0.002
#define URGENT_SPIN_SECONDS 0.2
#define LONGEST_SLEEP 0.001

static inline double stream_now(void) {
    return (double)nanoseconds() * 1e-9;
}

static inline void stream_count_wait(double seconds) {
    sw_add_to_counter(SW_COUNT_WAIT_NANOSECONDS, (int64_t)(seconds * 1e9));
}

/* For less than a second. Callers look at the clock again, so waking early is harmless. */
static inline void stream_sleep(double seconds) {
    (void)nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}

typedef struct stream_pace {
    double moved_at, quiet; /* quiet: the seconds since then */
    bool urgent;            /* data is on its way, so sleeping would slow it down */
} stream_pace;

static inline stream_pace stream_pace_start(void) {
    return (stream_pace){.moved_at = stream_now()};
}

static inline void stream_rest(stream_pace *pace, bool moved) {
    /* The other side may be waiting for this very processor. */
    if (!moved && pace->quiet > YIELD_SECONDS)
        (void)sched_yield();
    if (!moved && pace->quiet > (pace->urgent ? URGENT_SPIN_SECONDS : SPIN_SECONDS))
        stream_sleep(fmin(pace->quiet / 32, LONGEST_SLEEP));
    double now = stream_now();
    if (moved)
        pace->moved_at = now;
    else
        stream_count_wait(now - pace->moved_at - pace->quiet);
    pace->quiet = now - pace->moved_at;
}

#endif
