/* The commit protocol. A step's data is written before the record in the catalog that points to it,
 * the record before the step's entry in the step index, and all three before the header counts the
 * step as durable. The entry is what commits it.
 *
 * A step that the ranks have agreed on is accepted, and waits until it is committed. By default
 * that is in the same round; async and commit_every put it off. */
#ifndef SWI_COMMIT_H
#define SWI_COMMIT_H

#include "native/write/journal.h"

/* What one round does. Every rank works it out alike. */
typedef struct swi_commit_plan {
    sw_call call;
    bool commits;    /* it commits the waiting steps, and its own */
    bool defers_own; /* but not its own, whose data may still be on its way */
    bool durable;    /* it syncs what it commits */
} swi_commit_plan;

/* What a step's record says, apart from where the files end. */
typedef struct swi_step_contents {
    swi_ref attributes;
    uint64_t variables, name_bytes, names_digest, floor;
    sw_string root;
} swi_step_contents;

/* Accepts the step and does what the plan says; the shards must be written. A sync or a close has
 * only attributes in its contents. */
sw_status swi_commit(swi_journal *journal, swi_commit_plan plan, const swi_step_contents *contents,
                     sw_error *error);

/* Takes back what was added to the catalog since the last step was accepted. */
void swi_roll_back(swi_journal *journal);

/* Names some of swi_feature in the header, ahead of the first step that needs them. */
sw_status swi_require_features(swi_journal *journal, unsigned features, sw_error *error);

#endif
