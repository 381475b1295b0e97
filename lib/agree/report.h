/* A report sums up one rank's records for one name in one step, so that the aggregator can compare
 * the rank with the others.
 *
 * A rank may define and undefine a name several times in a step. The step then gets the attributes
 * of all the definitions that were put. If none was put, it gets those of the last definition,
 * unless that one was made in an earlier step and has been undefined. */
#ifndef SWI_REPORT_H
#define SWI_REPORT_H

#include "agree/summary.h"

typedef enum swi_record_kind {
    SWI_BLOCK_RECORD,
    SWI_ATTRIBUTE_RECORD
} swi_record_kind;

/* The start of each record's body. In a block record, the description follows, and then
 * the block's details. In an attribute record, the digests of the values that the definition gave
 * up follow as a blob, and then a set of changes. */
typedef struct swi_record_head {
    uint64_t offset; /* as in swi_block_record, like `is_inline` and `digest` */
    union {
        uint64_t digest;
        uint64_t rows;  /* of a joined block */
        uint64_t since; /* as in sw_engine_attributes, like `state` and `known` */
    };
    uint16_t description_size; /* a fill value is at most SW_MAX_FILL of it */
    uint8_t kind, is_inline;
    uint8_t whole, ends; /* as in sw_engine_put */
    uint8_t state;
    bool known : 1, of_dataset : 1;
} swi_record_head;

/* All zero is ready to start. */
typedef struct swi_rank_report {
    uint64_t rank;
    swi_whole_put whole; /* the rank's last put of the whole variable */
    swi_attribute_update update;
    bool has_put;
    bool current_is_put; /* the current definition has been put */
    swi_bytes parts[SWI_UPDATE_PARTS];
    swi_bytes earlier; /* digests of the values that put definitions kept from earlier steps */
    swi_bytes scratch;
} swi_rank_report;

void swi_report_start(swi_rank_report *report, uint64_t rank);

/* These add the rank's records, in the order in which it made them. */
void swi_report_block(swi_rank_report *report, const swi_record_head *head);
sw_status swi_report_update(swi_rank_report *report, const swi_record_head *head, sw_string body,
                            sw_error *error);

/* Completes report->update. */
sw_status swi_report_end(swi_rank_report *report, sw_error *error);

/* Calls `clear`, which is swi_bytes_reset or swi_bytes_free, on each of its buffers. */
static inline void swi_report_clear(swi_rank_report *report, void (*clear)(swi_bytes *)) {
    for (int part = 0; part < SWI_UPDATE_PARTS; part++)
        clear(&report->parts[part]);
    clear(&report->earlier);
    clear(&report->scratch);
}

#endif
