/* A reader's own index of which steps hold which name, for steps that no stored index covers. A
 * large one is on disk. Slow lookups earn it credit to grow, so a single one pays nothing for it,
 * and many take near-linear time together. */
#ifndef SWI_NAME_TABLE_H
#define SWI_NAME_TABLE_H

#include "storage/storage.h"

/* Stands for the names of steps that are too damaged to tell. It is not UTF-8, so it is no name,
 * and it sorts after all. */
#define SWI_LOST_NAMES ((sw_string){"\xff", 1})

/* All zero is empty. */
typedef struct swi_name_table {
    uint64_t from, end; /* the steps that it covers */
    uint64_t credit;    /* how many names could have been added in the time that lookups wasted */
    bool has_damage;    /* it has SWI_LOST_NAMES */
    sw_spool sorted;
    swi_bytes recent; /* of later steps than the sorted entries, and in their order */
} swi_name_table;

typedef sw_status (*swi_name_visitor)(void *context, sw_string name, sw_interval steps,
                                      sw_error *error);

/* Visits the names of consecutive steps from *from on, and advances that, until step `end` or until
 * the credit is spent. */
typedef sw_status (*swi_name_source)(void *source, uint64_t *from, uint64_t end, uint64_t credit,
                                     swi_name_visitor visit, void *context, sw_error *error);

/* Makes it start at step `from`, and grows it towards `end` if it has credit enough. It only saves
 * time, so a failure just leaves it empty. */
void swi_name_table_update(swi_name_table *table, uint64_t from, uint64_t end, swi_name_source read,
                           void *source);

/* Visits, in order, the steps from `from` to before `end` that hold a name. */
sw_status swi_name_table_visit(const swi_name_table *table, sw_string name, uint64_t from,
                               uint64_t end, sw_interval_visitor visit, void *context,
                               sw_error *error);

/* The last of them before `end`. It leaves *step alone if there is none. */
sw_status swi_name_table_newest(const swi_name_table *table, sw_string name, uint64_t end,
                                uint64_t *step, sw_error *error);

/* Frees all that it holds. */
void swi_name_table_clear(swi_name_table *table);

#endif
