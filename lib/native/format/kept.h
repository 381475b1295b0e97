/* The file `kept` lists the values that outlive their dropped steps. Such a step's entry, tables
 * and data stay where they are, so the value is read like any other. */
#ifndef SWI_KEPT_H
#define SWI_KEPT_H

#include "native/format/files.h"

/* The bytes from `start` to before `end` of a whole file. */
typedef struct swi_file_range {
    swi_file_id file;
    uint64_t start, end;
} swi_file_range;

typedef struct swi_kept_value {
    sw_string name;
    uint64_t step;
    uint64_t epoch;   /* of the writer whose definition keeps it; 0 if it does not depend on one */
    sw_string ranges; /* of what its step needs, for swi_take_range */
    uint64_t until; /* it counts only while the first step is below this; 0 if it is not released */
} swi_kept_value;

/* The file is replaced before the header, so it must suit the first step of both. */
static inline bool swi_kept_counts(const swi_kept_value *value, uint64_t first_step) {
    return value->step < first_step && (value->until == 0 || first_step < value->until);
}

/* All zero is empty. */
typedef struct swi_kept {
    swi_bytes bytes;
    sw_string contents; /* within those */
    swi_bytes values; /* each an swi_kept_value that points into them; by name, and then by step */
} swi_kept;

static inline size_t swi_kept_count(const swi_kept *kept) {
    return kept->values.size / sizeof(swi_kept_value);
}

static inline const swi_kept_value *swi_kept_at(const swi_kept *kept, size_t index) {
    return (const swi_kept_value *)kept->values.data + index;
}

/* The index of the first value whose name is not less. */
size_t swi_kept_seek(const swi_kept *kept, sw_string name);

/* The value at an index if it has that name; or NULL. */
static inline const swi_kept_value *swi_kept_named(const swi_kept *kept, size_t index,
                                                   sw_string name) {
    return index < swi_kept_count(kept) && swi_equal(swi_kept_at(kept, index)->name, name)
               ? swi_kept_at(kept, index)
               : NULL;
}

int swi_compare_kept(const swi_kept_value *a, const swi_kept_value *b);

void swi_add_range(swi_bytes *ranges, swi_file_range range);
swi_file_range swi_take_range(swi_parser *ranges);

/* The contents are a record for each value, in order, with its name as the key and this body. */
void swi_add_kept_body(swi_bytes *body, const swi_kept_value *value);

/* Both leave *kept empty after a failure. The second takes over `contents`. */
sw_status swi_kept_read(const sw_file *folder, uint64_t seed, swi_kept *kept, sw_error *error);
sw_status swi_kept_take(swi_kept *kept, swi_bytes *contents, sw_error *error);

void swi_kept_free(swi_kept *kept);

#endif
