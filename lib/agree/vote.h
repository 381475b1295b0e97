/* What a rank says of a round apart from its records. Votes are merged on the way to rank 0. */
#ifndef SWI_VOTE_H
#define SWI_VOTE_H

#include "net/comm.h"

#define SWI_CALLS 3

typedef struct swi_vote {
    int64_t callers[SWI_CALLS];  /* for each sw_call, the lowest rank that made it, or SWI_NOBODY */
    uint64_t rejected_attribute; /* as in sw_round */
    uint64_t broken;             /* likewise */
} swi_vote;

swi_vote swi_vote_of(sw_call call, int rank, bool broken);
void swi_merge_votes(swi_vote *own, const swi_vote *other);

/* SW_E_MISMATCH if the ranks made different calls. */
sw_status swi_check_calls(const swi_vote *vote, sw_error *error);

#endif
