/* What one rank says of one name in one step, before it is held against the other ranks.
 *
 * A rank may define and undefine a name several times in a step. The definitions that it put
 * describe the step together. If it put none, its last one does, unless that is from an earlier
 * step and has been undefined. */
#ifndef SWI_REPORT_H
#define SWI_REPORT_H

#include "native/write/stage.h"
#include "native/write/summary.h"

/* All zero is ready to start. */
typedef struct swi_rank_report {
    uint64_t rank;
    swi_whole_put whole; /* its last */
    swi_attribute_news news;
    bool has_put;
    bool current_is_put; /* the definition that has not yet ended */
    swi_bytes parts[SWI_NEWS_PARTS];
    swi_bytes
        earlier; /* the digests of the attributes that a put definition had from earlier steps */
    swi_bytes scratch;
} swi_rank_report;

void swi_report_start(swi_rank_report *report, uint64_t rank);

/* These take the rank's records in the order made. */
void swi_report_block(swi_rank_report *report, const swi_record_head *head);
sw_status swi_report_news(swi_rank_report *report, const swi_record_head *head, sw_string body,
                          sw_error *error);

/* Completes report->news. */
sw_status swi_report_end(swi_rank_report *report, sw_error *error);

/* Empties its buffers, and frees those that were large. */
void swi_report_shed(swi_rank_report *report);

void swi_report_free(swi_rank_report *report);

#endif
