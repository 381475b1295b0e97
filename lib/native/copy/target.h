/* The folder that a copy goes to. The copy owns it as a writer would.
 *
 * If it holds an earlier state of the source, the new bytes are added in place, where its header
 * does not yet refer to them. Otherwise they grow beside it, as a writer's replacement does. Either
 * way the header comes last. Meanwhile a note says how far each file has got, so that a copy which
 * was killed goes on from there. Any writer deletes that note. */
#ifndef SWI_TARGET_H
#define SWI_TARGET_H

#include "native/copy/snapshot.h"
#include "native/write/journal.h"

/* All zero is closed. While it is open it must not move. */
typedef struct swi_target {
    sw_engine_setup setup;
    sw_settings settings;
    sw_file folder; /* with the prefix, if it replaces */
    sw_claim claim;
    double claim_valid_until;
    swi_journal journal;

    /* swi_target_prepare sets the rest. */
    swi_header old, header; /* what it has, if that is updated in place, and what it will have */
    bool replaces;
    uint64_t shared_steps; /* so many of its steps are the source's too */
    uint64_t sent_steps;   /* so many have all their bytes there, published or not */
    swi_bytes sent;        /* a list of offsets, before which it has all that is needed */
    swi_bytes ranges;      /* all that is needed, from swi_snapshot_ranges */
} swi_target;

sw_status swi_target_open(swi_target *self, const char *path, sw_error *error);
void swi_target_close(swi_target *self);

/* Compares the folder with the snapshot, and makes it ready for the bytes after `sent`. Without
 * `force`, it gives SW_E_EXISTS and changes nothing if that would lose what is not the source's to
 * take away. */
sw_status swi_target_prepare(swi_target *self, const swi_snapshot *source, bool force,
                             sw_error *error);

/* Stores `sent` and `sent_steps` in the note, or deletes the note. */
sw_status swi_target_note(swi_target *self, const swi_snapshot *source, sw_error *error);
sw_status swi_target_forget(swi_target *self, sw_error *error);

/* The files as they will be once they are published. Free *dataset also after a failure. */
sw_status swi_target_preview(swi_target *self, swi_dataset **dataset, sw_error *error);

/* In publish.c: writes the small files and the header, and deletes what is no longer needed. */
sw_status swi_target_publish(swi_target *self, const swi_snapshot *source, sw_error *error);

/* Whether the folder's header already says all that the new one would. */
static inline bool swi_target_is_current(const swi_target *self) {
    const swi_header *old = &self->old, *new = &self->header;
    return !self->replaces && old->closed && old->epoch == new->epoch &&
           old->base_steps == new->base_steps && self->shared_steps == new->base_steps &&
           old->first_step == new->first_step && old->features == new->features &&
           old->has_kept == new->has_kept &&
           old->has_dropped_rows ==
               new->has_dropped_rows &&memcmp(&old->attributes, &new->attributes,
                                              sizeof(swi_ref)) == 0 &&
           memcmp(&old->settings, &new->settings, sizeof(swi_ref)) == 0;
}

#endif
