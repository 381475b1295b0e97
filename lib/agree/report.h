/* One rank's records of one name in one step, summed up before they are compared with other ranks'.
 *
 * A rank may define and undefine a name several times in a step. The step then has the attributes
 * of all the definitions that were put. If none was, it has those of the last definition, unless
 * that was made in an earlier step and has been undefined. */
#ifndef SWI_REPORT_H
#define SWI_REPORT_H

#include "agree/summary.h"

typedef enum swi_record_kind {
    SWI_BLOCK_RECORD,
    SWI_ATTRIBUTE_RECORD
} swi_record_kind;

/* Starts each record's body. A block's goes on with its description, as a blob, and its details;
 * the other kind with the digests of the released values, as a blob, and a set of changes. */
typedef struct swi_record_head {
    uint64_t offset; /* as in swi_block_record, like `is_inline` and `digest` */
    union {
        uint64_t digest;
        uint64_t rows;  /* of a joined block */
        uint64_t since; /* as in sw_engine_attributes, like `state` and `known` */
    };
    uint8_t kind, is_inline;
    uint8_t whole, ends; /* as in sw_engine_put */
    uint8_t state, known, of_dataset;
    uint8_t unused;
} swi_record_head;

/* All zero is ready to start. */
typedef struct swi_rank_report {
    uint64_t rank;
    swi_whole_put whole; /* its last */
    swi_attribute_update update;
    bool has_put;
    bool current_is_put; /* the definition that has not yet ended */
    swi_bytes parts[SWI_UPDATE_PARTS];
    swi_bytes earlier; /* digests of what the definitions that were put had from earlier steps */
    swi_bytes scratch;
} swi_rank_report;

void swi_report_start(swi_rank_report *report, uint64_t rank);

/* These take the rank's records in the order made. */
void swi_report_block(swi_rank_report *report, const swi_record_head *head);
sw_status swi_report_update(swi_rank_report *report, const swi_record_head *head, sw_string body,
                            sw_error *error);

/* Completes report->update. */
sw_status swi_report_end(swi_rank_report *report, sw_error *error);

/* Empties its buffers, and frees those that were large. */
void swi_report_trim(swi_rank_report *report);

void swi_report_free(swi_rank_report *report);

#endif
