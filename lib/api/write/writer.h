/* The writer behind the public calls. Each call checks its arguments here, once, so that the engine
 * can trust them. A call that is refused leaves the step as it was. Any other failure fails the
 * step, which all ranks learn in the round that ends it.
 *
 * Attributes reach the engine as updates: what has changed in one definition, or in the dataset,
 * since the last committed step. */
#ifndef SWI_WRITER_H
#define SWI_WRITER_H

#include "api/checks.h"
#include "api/opened.h"
#include "api/placement.h"
#include "api/write/definitions.h"
#include "api/write/removals.h"
#include "base/times.h"

struct sw_writer {
    sw_writer_info info;
    swi_opened opened;
    sw_comm *comm;
    void *state; /* the engine's; NULL once some rank has closed */

    swi_definitions definitions;
    swi_attr_map attributes;      /* the dataset's */
    swi_attr_map inherited_late;  /* an earlier writer's late entries, until a step commits them */
    swi_bytes pointers, released; /* the changes and the released digests of the next update */
    swi_bytes compression_text;   /* the last that a definition gave, and what it came to */
    sw_compression compression;
    swi_removals removals; /* in the open step */

    uint64_t attempt; /* counts the steps begun, whether or not they committed */
    uint64_t small_puts;
    bool failed;      /* the open step has failed on this rank */
    bool broken;      /* no later step can commit, on any rank */
    sw_error failure; /* the cause of either */
};

/* The scope of a call that is not collective. It leaves a reserve of memory for ending the step. */
static inline swi_scope swi_writer_scope(const sw_writer *writer, sw_memory_kind kind) {
    return (swi_scope){writer->opened.meter, kind, .keeps_reserve = true};
}

static inline swi_scope swi_collective_scope(const sw_writer *writer) {
    return (swi_scope){writer->opened.meter, SW_MEMORY_STEP_METADATA, .keeps_reserve = false};
}

/* ---- steps.c ---- */

/* Calls swi_report for a failure of this rank alone. */
sw_status swi_writer_report(sw_writer *writer, sw_status status, sw_error *cause, const char *name,
                            sw_error *error);

/* Makes the open step fail, unless `status` is SW_OK. Returns `status`. */
sw_status swi_fail_step(sw_writer *writer, sw_status status, const sw_error *cause,
                        const char *name);

/* These send the engine an update, and fail the step if they cannot. The first is for a definition
 * that is being undefined. The second is for a name that sw_write has put without a definition,
 * whose attributes are in writer->pointers. */
void swi_send_ending(sw_writer *writer, const swi_definition *definition);
sw_status swi_send_written(sw_writer *writer, sw_string name, sw_error *error);

/* Runs the round that closes the writer, unless another rank's close has come first. */
sw_status swi_last_round(sw_writer *writer, sw_error *error);

/* ---- variables.c ---- */

/* Checks a definition, and leaves its attributes sorted in writer->pointers. */
sw_status swi_check_definition(sw_writer *writer, const sw_definition *given, sw_definition *copy,
                               sw_string *name, sw_error *error);

sw_status swi_refuse_reserved(const char *name, sw_error *error);

/* Sets attributes that have been checked, on a variable or if that is NULL on the dataset. */
sw_status swi_set_attributes(sw_writer *writer, swi_definition *definition,
                             const sw_attribute *attributes, size_t count, sw_error *error);

/* ---- put.c ---- */

/* `what` is the call, for the message. */
sw_status swi_check_in_step(const sw_writer *writer, const char *what, sw_error *error);

/* Puts a marker for the correction's name, with its attributes. */
sw_status swi_write_marker(sw_writer *writer, const char *prefix, const sw_correction *correction,
                           sw_error *error);

/* If this rank has removed the name in the open step, spares that step's value. */
sw_status swi_renew(sw_writer *writer, const char *name, sw_error *error);

/* ---- block.c ---- */

#define SWI_MOST_MARKS 8

/* A put, with the memory that it points to. */
typedef struct swi_checked_put {
    sw_engine_put put;
    sw_view view;
    uint64_t count[SW_MAX_DIMS];
    swi_layout layout;
    swi_bytes *pixels; /* the caller's, for those of a JPEG file */

    /* The variable's attributes, also the caller's: those of either or both; and their marks. */
    const sw_definition *given;
    const swi_definition *defined;
    double marks[SWI_MOST_MARKS];
} swi_checked_put;

/* Checks a block against its variable and its buffer. The caller has set the put's type, layout and
 * shape, and view.ndim, from the definition. This sets the put's start and view, and its new shape
 * if the block has one. */
sw_status swi_check_block(const sw_block *block, const void *data, size_t size,
                          swi_checked_put *checked, sw_error *error);

/* ---- compression.c ---- */

/* The definition's own compression, or else that of the parameters. */
sw_status swi_compression_of(sw_writer *writer, const sw_definition *definition,
                             sw_compression *compression, sw_error *error);

/* Checks a JPEG file against the block's count, and decodes it into checked->pixels. */
sw_status swi_decode_put(const sw_block *block, sw_string file, swi_checked_put *checked,
                         sw_error *error);

/* Sets the two errors, and the marks, of a put that is otherwise complete. */
sw_status swi_set_error_bound(const sw_block *block, swi_checked_put *checked, sw_error *error);

#endif
