/* Running actor.c as a job of its own, in the working folder. */
#ifndef FAULTS_JOB_H
#define FAULTS_JOB_H

#include "story.h"

enum script {
    IMPROVISED,
    SYNCS,       /* 4 scenes that are most at risk from a power cut */
    REPLACEMENTS /* REPLACEMENT_SCENES that each replace what the one before has left */
};
#define REPLACEMENT_SCENES 7

/* What the job is to do, in the file CUE. */
#define CUE "cue"
struct cue {
    struct history past;
    uint64_t seed, scenes;
    uint64_t script;
    uint64_t victim;  /* a rank, modulo their number */
    uint64_t kill_at; /* the victim's change to a file at which it dies; 0 tapes the job instead */
};

/* Each rank keeps its history in a page of this file. */
#define PROGRESS "progress"
#define PAGE (16 * KIB)

/* Runs the command and returns whether it succeeded. *latest gets the history of the rank that came
 * furthest. */
bool run_actor(char **command, const struct cue *cue, struct history *latest);

#endif
