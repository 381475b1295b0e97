/* The writer behind the public calls. They check everything here, once, and then call the engine.
 */
#ifndef SWI_WRITER_H
#define SWI_WRITER_H

#include "api/checks.h"
#include "api/opened.h"
#include "api/write/definitions.h"
#include "api/write/put_values.h"

struct sw_writer {
    sw_writer_info info;
    swi_opened opened;
    sw_comm *comm;
    void *state; /* the engine's; NULL once some rank has closed */

    swi_definitions definitions;
    swi_attr_map attributes;     /* the dataset's */
    swi_attr_map inherited_late; /* on rank 0, until the store has heard of them */
    swi_put_values put_values;
    swi_bytes pointers, released;

    uint64_t attempt; /* counts the steps begun, whether or not they committed */
    bool failed;      /* the open step, on this rank */
    bool broken;      /* every later step, on all ranks */
    sw_error failure;
};

/* For the calls that are not collective. */
static inline swi_scope swi_writer_scope(const sw_writer *writer, sw_memory_kind kind) {
    return (swi_scope){writer->opened.meter, kind, .keeps_reserve = true};
}

static inline swi_scope swi_collective_scope(const sw_writer *writer) {
    return (swi_scope){writer->opened.meter, SW_MEMORY_STEP_METADATA, .keeps_reserve = false};
}

/* Collective unless `alone`. Stores nothing. */
void swi_writer_free(sw_writer *writer, bool alone);

/* swi_report, for a failure of this rank alone. */
sw_status swi_writer_report(sw_writer *writer, sw_status status, sw_error *cause, const char *name,
                            sw_error *error);

/* Unless `status` is SW_OK, makes the open step fail. Returns `status`. */
sw_status swi_fail_step(sw_writer *writer, sw_status status, const sw_error *cause,
                        const char *name);

/* In news.c. These tell the engine about attributes, and a failure fails the step: those of a
 * definition that is undefined now; those in writer->pointers, of a name that was just written
 * once; those of the definitions that ended before the step; and all others. */
void swi_send_ending(sw_writer *writer, const swi_definition *definition);
sw_status swi_send_written(sw_writer *writer, sw_string name, sw_error *error);
void swi_send_ended(sw_writer *writer);
void swi_send_live(sw_writer *writer);

/* All that a close outside a step has to store. */
void swi_send_last(sw_writer *writer);

/* The `restate` of sw_round. */
sw_status swi_restate(void *context, sw_agreement *agreement, uint64_t rejected_attribute,
                      sw_error *error);

/* After a round that ended a step with `status`: keeps or undoes the changes to attributes. */
void swi_conclude_attributes(sw_writer *writer, sw_status status, uint64_t rejected_attribute);

/* The `inherit` of sw_engine_setup. */
sw_status swi_inherit_attribute(void *context, const sw_attribute *attribute, sw_error *error);

/* Frees the definitions, and all else that concerns attributes. */
void swi_free_variables(sw_writer *writer);

/* In variables.c. Checks a definition, and leaves its attributes sorted in writer->pointers. */
sw_status swi_check_definition(sw_writer *writer, const sw_definition *given, sw_definition *copy,
                               sw_string *name, sw_error *error);

/* Visits a definition's attributes with one of the visitors of put_values.h. */
sw_status swi_visit_definition(sw_writer *writer, const swi_definition *definition,
                               sw_attribute_visitor visit, sw_error *error);

/* Sets attributes that have been checked, on a variable or if that is NULL on the dataset. */
sw_status swi_set_attributes(sw_writer *writer, swi_definition *definition,
                             const sw_attribute *attributes, size_t count, sw_error *error);

#endif
