/* What some ranks say of one name in one step, once they are found to agree. An aggregator builds
 * it from its ranks' records, and rank 0 from the aggregators' summaries, by the same rules. */
#ifndef SWI_SUMMARY_H
#define SWI_SUMMARY_H

#include "base/bytes.h"

typedef enum swi_news_part {
    SWI_STEP_CHANGES, /* of the definitions that describe the step */
    SWI_NEXT_CHANGES, /* of those that replaced one which was put; they count from the next step */
    /* Of those that may have described an earlier step, for use if this one lacks the name. Each
     * value starts with a uint64_t, the least `since` of the definitions that made the change. */
    SWI_LATE_CHANGES,
    SWI_COUNTS_BEFORE, /* of values, for the definitions that ended without describing the step */
    SWI_COUNTS_AFTER,  /* for all others */
    SWI_NEWS_PARTS
} swi_news_part;

/* What has happened to the attributes of one name. The dataset has only SWI_STEP_CHANGES. */
typedef struct swi_attribute_news {
    bool any;
    bool replaced; /* some definition counts only from the next step */
    uint64_t rank;
    uint64_t definitions; /* how many more rank 0 is to know of; sums wrap, so it may be negative */
    sw_string parts[SWI_NEWS_PARTS];
} swi_attribute_news;

typedef struct swi_whole_put {
    bool any;
    uint64_t rank, digest;
} swi_whole_put;

typedef struct swi_summary {
    sw_string name;
    sw_string description; /* empty if nobody put a block */
    uint64_t first_rank, last_rank;
    swi_whole_put whole; /* the highest rank's */
    swi_attribute_news news;
    sw_string items; /* of one shard */
} swi_summary;

void swi_add_summary(swi_bytes *bytes, const swi_summary *summary);
void swi_parse_summary(sw_string bytes, swi_summary *summary);

/* A summary in the making, with the memory that it points to. All zero is ready. */
typedef struct swi_agreement {
    swi_summary summary;
    uint64_t *rejected_attribute;
    swi_bytes name, description, parts[SWI_NEWS_PARTS], united;
} swi_agreement;

sw_status swi_agreement_start(swi_agreement *agreement, sw_string name, sw_error *error);

/* Puts the name and a rank into *error, and returns SW_E_MISMATCH. */
sw_status swi_blame(const swi_agreement *agreement, uint64_t rank, sw_error *error);

/* Each fails with SW_E_MISMATCH if it contradicts what came before. */
sw_status swi_agree_on_description(swi_agreement *agreement, sw_string description,
                                   uint64_t first_rank, uint64_t last_rank, sw_error *error);
sw_status swi_agree_on_whole(swi_agreement *agreement, swi_whole_put whole, sw_error *error);
sw_status swi_agree_on_news(swi_agreement *agreement, const swi_attribute_news *news,
                            sw_error *error);

/* Empties its attribute changes, and frees those that were large. */
void swi_agreement_shed(swi_agreement *agreement);

void swi_agreement_free(swi_agreement *agreement);

#endif
