#include "agree/vote.h"

#include <inttypes.h>

swi_vote swi_vote_of(sw_call call, int rank, bool broken) {
    swi_vote vote = {{SWI_NOBODY, SWI_NOBODY, SWI_NOBODY}, .broken = broken};
    vote.callers[call] = rank;
    return vote;
}

void swi_merge_votes(swi_vote *own, const swi_vote *other) {
    for (int call = 0; call < SWI_CALLS; call++)
        if (other->callers[call] < own->callers[call])
            own->callers[call] = other->callers[call];
    own->broken |= other->broken;
    if (!own->rejected_attribute)
        own->rejected_attribute = other->rejected_attribute;
}

sw_status swi_check_calls(const swi_vote *vote, sw_error *error) {
    static const char *const names[SWI_CALLS] = {"end_step or cancel_step", "sync", "close"};
    const int64_t *callers = vote->callers;
    for (int a = 0; a < SWI_CALLS; a++)
        for (int b = a + 1; b < SWI_CALLS; b++) {
            if (callers[a] == SWI_NOBODY || callers[b] == SWI_NOBODY)
                continue;
            sw_fail(error, SW_E_MISMATCH, 0,
                    "ranks made different collective calls: rank %" PRId64
                    " called %s, but rank %" PRId64 " called %s",
                    callers[a], names[a], callers[b], names[b]);
            error->rank = (int)callers[b];
            return SW_E_MISMATCH;
        }
    return SW_OK;
}

sw_status sw_round_agree(sw_comm *comm, sw_round *round, sw_error *error) {
    swi_vote vote = swi_vote_of(round->call, comm->rank, false);
    int64_t lowest[SWI_CALLS + 1];
    memcpy(lowest, vote.callers, sizeof vote.callers);
    lowest[SWI_CALLS] = round->failure ? comm->rank : SWI_NOBODY;
    SW_TRY(comm->minimum(comm, lowest, SWI_CALLS + 1, error));
    memcpy(vote.callers, lowest, sizeof vote.callers);
    round->closed = vote.callers[SW_CALL_CLOSE] != SWI_NOBODY;
    SW_TRY(swi_check_calls(&vote, error));
    if (round->failure)
        *error = *round->failure;
    return swi_spread_failure(comm, lowest[SWI_CALLS], error);
}
