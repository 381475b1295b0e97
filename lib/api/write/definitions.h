/* A rank's live definitions, by handle and by name. A step never walks them: it sees only those
 * that have news, so idle ones cost nothing. */
#ifndef SWI_DEFINITIONS_H
#define SWI_DEFINITIONS_H

#include "attributes/map.h"

typedef struct swi_definition swi_definition;
struct swi_definition {
    swi_map_node node; /* its key is the name */
    sw_variable handle;
    sw_type type;
    sw_layout layout;
    int ndim;
    swi_bytes shape;
    uint64_t first_row;
    sw_attribute *fill; /* its data is the value; or NULL */
    sw_compression compression;

    swi_attr_map attributes;
    bool known;                   /* a committed step has told the engine of it */
    bool stored;                  /* this rank has put it in a committed step */
    uint64_t made_at;             /* a timestamp, as swi_timestamp gives */
    uint64_t defined_in, put_in;  /* attempts at a step; 0 for none */
    swi_definition *next, **link; /* in a list, unless link is NULL */
    char name[];
};

typedef struct swi_definitions {
    swi_map by_name;
    swi_bytes slots;
    uint64_t free_slot; /* plus 1; 0 for none */
    uint64_t generation;
    bool shared;             /* there are other ranks */
    bool lacked_memory;      /* a step has failed for that reason since the last was committed */
    swi_definition *changed; /* those that may have news, or that are put for the first time */
    swi_definition *ended;   /* undefined, with news that no step has yet committed */
} swi_definitions;

/* The definition must have been checked. Its attributes are left to the caller. */
sw_status swi_definitions_add(swi_definitions *all, const sw_definition *given,
                              swi_definition **made, sw_error *error);

sw_status swi_definitions_get(const swi_definitions *all, sw_variable handle,
                              swi_definition **found, sw_error *error);

static inline swi_definition *swi_definitions_find(const swi_definitions *all, sw_string name) {
    return (swi_definition *)swi_map_find(&all->by_name, name);
}

/* Frees it, but for what the engine has yet to hear, which stays in all->ended. */
void swi_definitions_remove(swi_definitions *all, swi_definition *definition);

void swi_definitions_note_change(swi_definitions *all, swi_definition *definition);

/* Whether the engine must hear of a live definition at the end of that attempt at a step. */
bool swi_has_update(const swi_definitions *all, const swi_definition *definition, uint64_t attempt);

/* As in sw_engine_attributes. */
uint64_t swi_definition_since(const swi_definition *definition);

/* After a step: settles the changes to attributes. */
void swi_definitions_commit(swi_definitions *all, uint64_t attempt);
void swi_definitions_roll_back(swi_definitions *all, sw_status failure,
                               uint64_t rejected_attribute);

void swi_definitions_free(swi_definitions *all);

#endif
