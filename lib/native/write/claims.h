/* Which values the ranks' definitions of one variable have for its attributes.
 *
 * A claim is an attribute's name and value, with the number of definitions that have that value. It
 * ends with the last of them, so no attribute outlives the definitions that set it. Claims are
 * records sorted by name, and within a name the newest comes first and is the one in force. */
#ifndef SWI_CLAIMS_H
#define SWI_CLAIMS_H

#include "base/bytes.h"

/* How many more definitions have the value with this digest. Sums wrap, so it may be negative. */
typedef struct swi_claim_count {
    uint64_t digest, added;
} swi_claim_count;

/* These add to a list of counts: one more for each value in a set of changes, and one less for each
 * in a set of digests. */
void swi_count_claimed(swi_bytes *counts, sw_string changes);
void swi_count_released(swi_bytes *counts, sw_string digests);

/* Sorts a list of counts, and sums those of one digest. */
void swi_sum_counts(swi_bytes *counts);

/* Replaces *result by the claims after some changes and summed counts. A changed value comes into
 * force, and a removal hides all values of its name. With `keep_unclaimed`, a changed value stays
 * even if no definition has it, as that of a definition which ends in the step must. */
sw_status swi_claims_update(sw_string claims, sw_string changes, sw_string counts,
                            bool keep_unclaimed, swi_bytes *result, sw_error *error);

/* Replaces *set by the attributes in force. */
sw_status swi_claims_in_force(sw_string claims, swi_bytes *set, sw_error *error);

#endif
