/* The writer behind the public calls. They check everything here, once, and then call the engine.
 */
#ifndef SWI_WRITER_H
#define SWI_WRITER_H

#include "api/checks.h"
#include "api/opened.h"
#include "api/write/definitions.h"

struct sw_writer {
    sw_writer_info info;
    swi_opened opened;
    sw_comm *comm;
    void *state; /* the engine's; NULL once some rank has closed */

    swi_definitions definitions;
    swi_attribute_book attributes; /* the dataset's */
    swi_bytes pointers;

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

/* Tells the engine how an owner stands, with the changes in `book`, or if that is NULL with those
 * in writer->pointers. A failure fails the step. */
sw_status swi_send_news(sw_writer *writer, sw_engine_attributes news,
                        const swi_attribute_book *book, sw_error *error);

/* In variables.c. Checks a definition, and leaves its attributes sorted in writer->pointers. */
sw_status swi_check_definition(sw_writer *writer, const sw_definition *given, sw_definition *copy,
                               sw_string *name, sw_error *error);

/* Sets attributes that have been checked, on a variable or if that is NULL on the dataset. */
sw_status swi_set_attributes(sw_writer *writer, swi_definition *definition,
                             const sw_attribute *attributes, size_t count, sw_error *error);

#endif
