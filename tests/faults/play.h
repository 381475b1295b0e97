/* Writing the story as a careful user would, and keeping its history. */
#ifndef FAULTS_PLAY_H
#define FAULTS_PLAY_H

#include "story.h"

/* One writer, from open to close. */
struct scene {
    sw_mode mode;
    bool restarts;
    uint64_t restart_at;
    const char *sync; /* NULL: "close" */
    bool holds;       /* the engine is hold, not flush */
    bool async, direct;
    int batch;       /* commit_every, less one */
    int aggregators; /* 0: two */
    int segment_kib; /* max_shard_size. With it, takes always join and are titled */
    bool retains;    /* only RETAINED steps */
    bool joins;

    /* What it does, a letter each:  . a plain step    L one with a large block
     *   f one with a few crowd names    c one that cuts a run    S one that spills
     *   x a cancelled step    y sw_sync    ! abandon, in place of close
     *   p the prologue, if there is no step yet    t new attributes after the last step */
    const char *acts;
};

struct player {
    struct history history;
    bool may_skip_rows; /* an append has set damaged steps aside */
    /* Called whenever the history has changed; may be NULL. */
    void (*record)(const struct history *history);
    /* Called on every rank after each collective call. NULL demands success. */
    void (*review)(sw_status status, const sw_error *error);
};

/* Collective. A failed step is passed over; a writer that cannot go on is closed. */
void play(struct player *self, const struct scene *scene);

/* A dataset that is yet to be made: for half of the seeds with segments, of one of two sizes. */
struct history choose_dataset(uint64_t seed);

/* Some scene that can follow the history. */
struct scene improvise(struct dice *dice, const struct history *history);

#endif
