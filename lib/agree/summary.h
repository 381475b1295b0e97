/* A summary is what several ranks have agreed on about one name in one step. An aggregator builds
 * one from its ranks' reports, and rank 0 builds one from the aggregators' summaries, by the same
 * rules. */
#ifndef SWI_SUMMARY_H
#define SWI_SUMMARY_H

#include "base/bytes.h"

/* The parts of an update. The first three are sets of changes (attributes/set.h), and the other two
 * are arrays of swi_value_count (live_values.h). */
typedef enum swi_update_part {
    /* The changes that apply to this step. */
    SWI_STEP_CHANGES,
    /* The changes of a definition that was made after an earlier one of its name had been put in
     * this step. They apply from the next step on. */
    SWI_NEXT_CHANGES,
    /* The changes that become late attributes if this step lacks the name. Each value starts with a
     * uint64_t: the lowest `since` of the definitions that made the change. */
    SWI_LATE_CHANGES,
    /* The references given up before the step, by definitions that ended without a put in it. */
    SWI_COUNTS_BEFORE,
    /* All other references that definitions gained or gave up. */
    SWI_COUNTS_AFTER,
    SWI_UPDATE_PARTS
} swi_update_part;

/* What has happened to the attributes of one name. The dataset has only SWI_STEP_CHANGES. */
typedef struct swi_attribute_update {
    bool any;
    bool replaced; /* some definition counts only from the next step */
    uint64_t rank;
    uint64_t definitions; /* the change in their number; sums wrap, so it may be negative */
    sw_string parts[SWI_UPDATE_PARTS];
} swi_attribute_update;

/* A put of all of a variable. Ranks that make one must put the same values. */
typedef struct swi_whole_put {
    bool any;
    uint64_t rank, digest;
} swi_whole_put;

typedef struct swi_summary {
    sw_string name;
    sw_string description; /* empty if nobody put a block */
    uint64_t first_rank, last_rank;
    swi_whole_put whole; /* the highest rank's */
    swi_attribute_update update;
    uint64_t rows;    /* of a joined variable */
    sw_string blocks; /* the participant's list of one group's blocks */
} swi_summary;

/* The sum saturates, so that a total too large for any array is still refused later. */
static inline void swi_add_rows(swi_summary *summary, uint64_t rows) {
    if (__builtin_add_overflow(summary->rows, rows, &summary->rows))
        summary->rows = UINT64_MAX;
}

void swi_add_summary(swi_bytes *bytes, const swi_summary *summary);
void swi_parse_summary(sw_string bytes, swi_summary *summary);

/* A summary that is being built, with the buffers that it points into. The owner sets
 * `rejected_attribute` and zeroes the rest. */
typedef struct swi_summary_builder {
    swi_summary summary;
    uint64_t *rejected_attribute;
    swi_bytes name, description, parts[SWI_UPDATE_PARTS], united;
} swi_summary_builder;

sw_status swi_start_summary(swi_summary_builder *builder, sw_string name, sw_error *error);

/* Puts the name and a rank into *error, and returns SW_E_MISMATCH. */
sw_status swi_blame(const swi_summary_builder *builder, uint64_t rank, sw_error *error);

/* These add to the summary, and fail with SW_E_MISMATCH if that contradicts what it has. */
sw_status swi_agree_on_description(swi_summary_builder *builder, sw_string description,
                                   uint64_t first_rank, uint64_t last_rank, sw_error *error);
sw_status swi_agree_on_whole(swi_summary_builder *builder, swi_whole_put whole, sw_error *error);
sw_status swi_agree_on_update(swi_summary_builder *builder, const swi_attribute_update *update,
                              sw_error *error);

/* Calls `clear`, which is swi_bytes_reset or swi_bytes_free, on each of its buffers. */
static inline void swi_clear_summary(swi_summary_builder *builder, void (*clear)(swi_bytes *)) {
    for (int part = 0; part < SWI_UPDATE_PARTS; part++)
        clear(&builder->parts[part]);
    clear(&builder->name);
    clear(&builder->description);
    clear(&builder->united);
}

#endif
