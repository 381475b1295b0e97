/* What one round does, which every rank works out alike.
 *
 * A step that the ranks have agreed on is accepted, and waits until it is committed. By default
 * that is in the same round; async and commit_every put it off. */
#ifndef SWI_PLAN_H
#define SWI_PLAN_H

#include <stepwell_engine.h>

typedef struct swi_plan {
    sw_call call;
    bool takes_stage; /* a sync in mid-step leaves that step alone */
    bool commits;     /* the waiting steps, with this round's own... */
    bool trails;      /* ...unless its data may still be on its way */
    bool durable;
} swi_plan;

/* With `replaces`, an older dataset goes once this round has committed, so that must last. */
static inline swi_plan swi_plan_round(const sw_settings *settings, sw_call call, uint64_t waiting,
                                      bool sync_due, bool replaces) {
    swi_plan plan = {.call = call, .takes_stage = call != SW_CALL_SYNC, .commits = true};
    if (call != SW_CALL_END_STEP) {
        plan.durable = call == SW_CALL_SYNC || settings->sync != SW_SYNC_NONE ||
                       settings->retain_steps > 0 || replaces;
    } else if (settings->sync == SW_SYNC_STEP || sync_due || replaces) {
        plan.durable = true;
    } else {
        plan.trails = settings->async;
        plan.commits = waiting + !plan.trails >= settings->commit_every;
    }
    return plan;
}

#endif
