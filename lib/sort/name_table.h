/* A reader's own index of which steps contain which name, for steps that no stored index covers. A
 * large one spills to disk.
 *
 * Building it is amortised. A slow lookup adds the time that it took to the table's allowance, and
 * the table grows only as far as the allowance pays for. So a single lookup pays nothing for the
 * table, and many lookups take near-linear time together. */
#ifndef SWI_NAME_TABLE_H
#define SWI_NAME_TABLE_H

#include "storage/storage.h"

/* A pseudo-name that is listed for steps too damaged to give their names. It is not UTF-8, so no
 * variable has it, and it sorts after all real names. */
#define SWI_LOST_NAMES ((sw_string){"\xff", 1})

/* All zero is empty. */
typedef struct swi_name_table {
    uint64_t from, end; /* the steps that it covers */
    uint64_t allowance; /* in names that may be added */
    bool has_damage;    /* it has SWI_LOST_NAMES */
    sw_spool sorted;
    swi_bytes recent; /* of later steps than the sorted entries, and in their order */
} swi_name_table;

typedef sw_status (*swi_name_visitor)(void *context, sw_string name, sw_interval steps,
                                      sw_error *error);

/* Visits the names of consecutive steps from *from on, and advances that, until step `end` or until
 * the allowance is spent. */
typedef sw_status (*swi_name_source)(void *source, uint64_t *from, uint64_t end, uint64_t allowance,
                                     swi_name_visitor visit, void *context, sw_error *error);

/* Makes the table start at step `from`, and extends it towards `end` if the allowance is large
 * enough. The table only saves time, so a failure just leaves it empty. */
void swi_name_table_update(swi_name_table *table, uint64_t from, uint64_t end, swi_name_source read,
                           void *source);

/* Visits, in order, the steps from `from` to before `end` that contain a name. */
sw_status swi_name_table_visit(const swi_name_table *table, sw_string name, uint64_t from,
                               uint64_t end, sw_interval_visitor visit, void *context,
                               sw_error *error);

/* Finds the last step before `end` that contains a name. Leaves *step unchanged if there is
 * none. */
sw_status swi_name_table_newest(const swi_name_table *table, sw_string name, uint64_t end,
                                uint64_t *step, sw_error *error);

/* Frees its memory, and leaves it empty. */
void swi_name_table_clear(swi_name_table *table);

#endif
