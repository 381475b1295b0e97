/* A rank's definitions, by handle and by name.
 *
 * A step never iterates over all of them. It sees only two lists: the live definitions that have
 * changed, and the undefined ones whose last update no step has committed yet. So an idle
 * definition costs a step nothing. An attempt number counts the steps begun, committed or not. */
#ifndef SWI_DEFINITIONS_H
#define SWI_DEFINITIONS_H

#include <sys/queue.h>

#include "attributes/map.h"

typedef struct swi_definition {
    swi_map_node node; /* its key is the name, with a NUL */
    sw_variable handle;
    sw_type type;
    sw_layout layout;
    int ndim;
    swi_bytes shape;
    uint64_t first_row;
    sw_attribute *fill; /* its data is the fill value; NULL for none */
    sw_compression compression;

    swi_attr_map attributes;
    bool known;                      /* a committed step has sent the engine an update for it */
    bool stored;                     /* this rank has put it in a committed step */
    uint64_t made_at;                /* as swi_timestamp gives */
    uint64_t defined_in, put_in;     /* attempt numbers; 0 for none */
    LIST_ENTRY(swi_definition) link; /* le_prev is NULL while it is in no list */
} swi_definition;

typedef struct swi_definitions {
    swi_map by_name;
    swi_bytes slots;
    uint64_t free_slot; /* the first free one, plus 1; 0 for none */
    uint64_t generation;
    bool shared;        /* there are other ranks, or all definitions are reported */
    bool reports_all;   /* also those that a put shows, since they keep values under retain_steps */
    bool lacked_memory; /* a step has run out of memory since the last commit */
    LIST_HEAD(, swi_definition) changed, ended;

    struct swi_put_value *put_values; /* see swi_remember_put_value */
    uint64_t put_generation;
    size_t put_count;
} swi_definitions;

/* Adds a definition that has been checked. The caller sets its attributes. */
sw_status swi_definitions_add(swi_definitions *all, const sw_definition *given,
                              swi_definition **made, sw_error *error);

sw_status swi_definitions_get(const swi_definitions *all, sw_variable handle,
                              swi_definition **found, sw_error *error);

static inline swi_definition *swi_definitions_find(const swi_definitions *all, sw_string name) {
    return (swi_definition *)swi_map_find(&all->by_name, name);
}

/* Frees the definition, or moves it to all->ended if the engine still needs an update for it. */
void swi_definitions_remove(swi_definitions *all, swi_definition *definition);

void swi_definitions_note_change(swi_definitions *all, swi_definition *definition);

/* Whether the engine needs an update for a live definition at the end of this step. */
bool swi_has_update(const swi_definitions *all, const swi_definition *definition, uint64_t attempt);

/* Returns the `since` of the definition's update. */
uint64_t swi_definition_since(const swi_definition *definition);

/* A rank remembers the attribute values that it has put in the open step with definitions that are
 * gone, so that a later put of the name with another value is refused at once, with SW_E_MISMATCH.
 * Only the most recent values are remembered. The agreement finds any other conflict at the end of
 * the step, which then fails. */
void swi_remember_put_value(swi_definitions *all, sw_string variable, const sw_attribute *value);
sw_status swi_check_put_value(const swi_definitions *all, sw_string variable,
                              const sw_attribute *value, sw_error *error);

/* After a step, these keep or undo the changes to the definitions' attributes. */
void swi_definitions_commit(swi_definitions *all, uint64_t attempt);
void swi_definitions_roll_back(swi_definitions *all, sw_status failure,
                               uint64_t rejected_attribute);

void swi_definitions_free(swi_definitions *all);

#endif
